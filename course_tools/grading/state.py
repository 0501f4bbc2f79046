"""What a grade folder remembers between runs, apart from its marks and its keys."""

from msgspec import Struct, field

from course_tools.grading.deadlines.terms import Calendar
from course_tools.grading.intake.archives import FileLimits
from course_tools.grading.intake.roster import Roster
from course_tools.grading.intake.submissions import Submission
from course_tools.sandbox.limits import Limits


class Export(Struct):
    """The last `--gradebook`, with its options. The folder holds its bytes under the digest."""

    file: str
    digest: str
    saved: str  # the file's date
    column: str | None = None
    scale: bool = True
    points_possible: float | None = None
    encoding: str | None = None


class KeptExam(Struct):
    """The last `--exam`. The grade folder holds a copy of its record under the digest."""

    folder: str
    digest: str


class Class(Struct):
    """Every download so far, as code, and the choices that later runs keep."""

    format: int
    seed: int
    worksheets: list[str] = []  # named with --worksheet, in place of `due`
    delimiter: str = ","
    submissions: list[Submission] = []
    ignored: list[str] = []
    limits: Limits = Limits()
    file_limits: FileLimits = FileLimits()
    due: list[str] = []  # the worksheets that most of the class has handed in, at any time
    dropped: list[str] = []
    pattern: str = ""
    roster: Roster | None = None  # the people in the last gradebook
    groups: Roster | None = None
    export: Export | None = None
    calendar: Calendar = field(default_factory=Calendar)
    exam: KeptExam | None = None

    @property
    def graded_sheets(self) -> list[str]:
        return self.worksheets or self.due
