"""What the progress board shows of the saved worksheets."""

from pathlib import Path

from course_kit.browser import IN_BROWSER, saved_files
from course_kit.editor import in_colab
from course_kit.progress import DONE, ExerciseReport, SheetReport, grade_saved
from course_lib.errors import CourseError

__all__ = ["DONE", "ExerciseReport", "SheetReport", "saved_progress"]


def saved_progress(workspace: Path | None = None) -> list[SheetReport]:
    """Grade a workspace: by default the one whose worksheets this lesson's links open."""
    if workspace is None and in_colab():
        raise CourseError(
            "There is no progress board in Colab, which keeps your worksheets where this notebook "
            "cannot read them. In each worksheet, the checks show your points."
        )
    if workspace is None and IN_BROWSER:
        workspace = saved_files()
    if workspace is None and (Path.cwd().parent / "exercises").is_dir():
        workspace = Path.cwd().parent
    return grade_saved(workspace)
