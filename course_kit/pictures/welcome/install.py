"""Whether this kernel has what the lessons need. Nothing slow, such as torch, is imported."""

import platform
import re
from importlib import metadata

from course_kit.browser import IN_BROWSER
from course_kit.drawing.tables import NotebookTable, table
from course_kit.editor import in_colab

# A package, its oldest version that serves (as in pyproject.toml), and what it is for.
NEEDS = (
    ("numpy", "2.0", "every lesson"),
    ("ipywidgets", "7.7.1", "the widgets"),
    ("matplotlib", "3.9", "some pictures"),
    ("torch", "2.9", "lessons from 06 on"),
    ("safetensors", "0.5", "saved models"),
    ("tokenizers", "0.21", "lessons from 13 on"),
    ("huggingface_hub", "0.34", "published models"),
)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:2]]


def _installed(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return ""


def _verdict(version: str, oldest: str) -> str:
    if not version:
        return "✗ missing"
    return "✓ ready" if _numbers(version) >= _numbers(oldest) else f"✗ needs {oldest} or newer"


def install_report() -> NotebookTable:
    """A row for Python and each package, under a title that says whether all is well."""
    found = [("Python", platform.python_version(), "3.11", "every lesson")]
    needs = NEEDS[:2] if IN_BROWSER else NEEDS
    found += [(package, _installed(package), oldest, use) for package, oldest, use in needs]
    rows = [(name, use, version, _verdict(version, old)) for name, version, old, use in found]
    lacking = [name for name, *_, verdict in rows if verdict.startswith("✗")]
    advice = "Close JupyterLab and run python course.py in the course's folder."
    if in_colab():
        advice = "Run the cell that installs the course, then choose Runtime ▸ Restart session."
    title = f"Not ready: {', '.join(lacking)}. {advice}" if lacking else "Everything is installed."
    if IN_BROWSER and not lacking:
        title = "Ready for every notebook that has a Run button. The others need the install."
    return table(["part", "needed for", "version", "state"], rows, title=title)
