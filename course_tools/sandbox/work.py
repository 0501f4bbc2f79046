"""What goes into grading, and what comes out."""

from msgspec import Struct

from course_kit.checking.data.plain import Plain
from course_kit.checking.data.results import Result


class Work(Struct):
    """The source of each code cell of one notebook, to be graded as the worksheet `sheet`."""

    id: str
    sheet: str
    cells: list[str]
    files: dict[str, bytes] = {}  # the student's own, to lie beside it, by relative path
    saved: dict[str, float] = {}  # by exercise: the share of the points on its saved card
    wants_values: bool = False  # they are judged elsewhere, as an exam's are


class Graded(Struct):
    """A result for each of the sheet's exercises, in the sheet's order."""

    id: str
    results: list[Result]
    code: dict[str, str]  # by exercise: the definition that was graded
    notes: dict[str, str]  # by exercise, where one is needed: a sentence on which cell that was
    reasons: dict[str, str] = {}  # by exercise: the result's doubt in a few words
    values: dict[str, list[Plain]] = {}  # if wanted: each that an answer had, the graded one last
