"""Where the lessons, worksheets and solutions are."""

from pathlib import Path


def content_root() -> Path:
    """The folder that holds `notebooks/`, `exercises/` and, unless withheld, `solutions/`."""
    beside = Path(__file__).resolve().parent.parent
    packaged = beside / "course_content"  # a wheel's copy
    return packaged if packaged.is_dir() else beside
