"""What `results.json` holds. Every other output of a run is drawn from it."""

from collections.abc import Iterator

from msgspec import Struct

from course_kit.checking.data.keys import Kind
from course_kit.checking.data.results import Result
from course_tools.grading.intake.owners import Layout

FORMAT = 3
TOTAL = "total"  # in place of an exercise's name, marks the whole submission
ADJUSTMENT = "adjustment"  # likewise, adds to the total or takes from it
FLAG = "flag: "  # likewise, before a flag: a marker has looked into it, and accepts the grade
ANOTHERS_PAPER = "another student's paper"  # the one flag on a file that a total settles

Place = tuple[str, str]  # a student and an exercise


class Exercise(Struct):
    name: str
    kind: Kind
    points: float
    question: str = ""
    guide: str = ""

    @property
    def written(self) -> bool:
        return self.kind == "written"


class Worksheet(Struct):
    name: str
    title: str
    exercises: list[Exercise]

    @property
    def points(self) -> float:
        return round(sum(exercise.points for exercise in self.exercises), 2)


class Item(Struct):
    """One line of a written question's rubric."""

    id: str
    text: str  # markdown
    worth: float  # may be negative
    removed: bool = False


class Mark(Struct):
    """What the instructor entered for one student and exercise."""

    student: str
    exercise: str
    points: float | None
    comment: str = ""
    answer: str = ""  # a digest of the answer that the points were given for
    changed: bool = False  # the student's answer is no longer that one
    sheets: list[str] = []  # for a total or an adjustment: the worksheets that it was given for
    out_of: float | None = None
    encoding: str = ""  # the one that the comment was read in, if that was a guess
    conflict: str = ""  # the points that different markers gave, until one is chosen
    ticks: list[str] = []  # the rubric items that make up the points; none if they were typed

    @property
    def place(self) -> Place:
        return self.student, self.exercise

    @property
    def is_blank(self) -> bool:
        return self.points is None and not self.comment and not self.conflict


class Lateness(Struct, omit_defaults=True):
    """When the attempt that counts for one worksheet came, and what that costs."""

    days: int | None = 0  # started days after the student's own deadline, if that is known
    percent: float = 0.0  # for each day
    due: str = ""  # this and the next are in words
    handed_in: str = ""
    extended: bool = False
    grace: float = 0.0  # minutes

    @property
    def share(self) -> float:
        """Of the score, what is taken."""
        return min(1, (self.days or 0) * self.percent / 100)


class Student(Struct):
    student: str
    status: str = "ok"
    total: float | None = None
    max: float = 0.0
    points: dict[str, float | None] = {}  # as in grades.csv, with marks and overrides
    late: bool = False
    layout: Layout = "plain"
    id: str = ""
    files: dict[str, str] = {}  # worksheet -> the file that was graded
    flags: list[str] = []  # the parts of the status
    remarks: list[str] = []  # sentences on their files
    feedback: str = ""  # their page, relative to the folder
    results: list[Result] = []  # as judged, before any mark
    code: dict[str, str] = {}
    notes: dict[str, str] = {}
    reasons: dict[str, str] = {}  # by exercise: its result's doubt, in a few words
    advice: list[str] = []  # sentences on their flags, for the instructor alone
    members: list[str] = []  # of a team
    pictures: dict[str, list[str]] = {}  # by written exercise, as digests
    subtotals: dict[str, float | None] = {}  # by worksheet
    overridden: list[str] = []  # the worksheets whose points the instructor gave as a whole
    acceptable: list[str] = []  # flags that a marker may accept; those accepted leave `flags`
    lateness: dict[str, Lateness] = {}  # by worksheet, where it has a deadline
    penalty: float = 0.0  # points; `total` is after it, and `points` and `subtotals` are before
    questions: dict[str, str] = {}  # by exercise, where an exam gave them one of their own
    worked: dict[str, str] = {}  # the answers to those, for the marker alone
    known_as: str = ""  # their name in the gradebook, where it is another

    @property
    def label(self) -> str:
        return f"{self.student} ({self.status})"

    @property
    def open_flags(self) -> list[str]:
        """Lateness is a fact, and leaves a marker nothing to settle."""
        return [flag for flag in self.flags if flag != "late"]

    def answered(self, question: str) -> bool:
        result = self.result(question)
        return bool(result and result.text)

    def result(self, name: str) -> Result | None:
        return next((result for result in self.results if result.name == name), None)


class Results(Struct):
    format: int
    seed: int
    worksheets: list[Worksheet]
    students: list[Student]
    marks: list[Mark] = []
    ignored: list[str] = []  # files in the download that are no student's
    rubrics: dict[str, list[Item]] = {}  # by written exercise, once it is marked with one

    def exercises(self) -> Iterator[Exercise]:
        return (exercise for sheet in self.worksheets for exercise in sheet.exercises)

    def marks_by_student(self) -> dict[str, dict[str, Mark]]:
        """The marks that count now. Others are for work that has since been left out."""
        due = {sheet.name for sheet in self.worksheets}
        names = {TOTAL, ADJUSTMENT, *due, *(exercise.name for exercise in self.exercises())}
        marks: dict[str, dict[str, Mark]] = {student.student: {} for student in self.students}
        for mark in self.marks:
            if mark.exercise in names and (not mark.sheets or due.intersection(mark.sheets)):
                marks.setdefault(mark.student, {})[mark.exercise] = mark
        return marks

    @property
    def full_marks(self) -> float:
        return round(sum(exercise.points for exercise in self.exercises()), 2)
