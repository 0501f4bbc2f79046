"""What the progress board shows of the saved worksheets.

Grading a saved file means running it, which must not happen in the lesson's kernel. The kit has no
sandbox, so it uses the grader that the installed course registers as an entry point.
"""

from importlib.metadata import entry_points
from pathlib import Path

import msgspec

from course_lib.errors import CourseError

DONE = ("passed", "written")


class ExerciseReport(msgspec.Struct):
    name: str
    status: str
    score: float = 0
    max_score: float = 0
    message: str = ""


class SheetReport(msgspec.Struct):
    """One worksheet. If it has a `problem`, it has no exercises."""

    name: str
    title: str
    score: float
    max_score: float
    exercises: list[ExerciseReport]
    problem: str = ""

    @property
    def label(self) -> str:
        return self.title.removeprefix("Worksheet ")


def saved_progress(workspace: Path | None = None) -> list[SheetReport]:
    """Grade a workspace: by default the one whose worksheets this lesson's links open."""
    if workspace is None and (Path.cwd().parent / "exercises").is_dir():
        workspace = Path.cwd().parent
    for grader in entry_points(group="transformer_course", name="progress"):
        try:
            return msgspec.convert(grader.load()(workspace)["sheets"], list[SheetReport])
        except OSError as error:
            raise CourseError(f"The check gave no result: {error}.") from None
    raise CourseError(
        "The course's grader is not installed in this Python. Close JupyterLab, and run "
        "python course.py in the course's folder."
    )
