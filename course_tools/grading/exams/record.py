"""What `exam.json` holds. Every paper is drawn from it, and graded by it."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from course_kit.questions import Family, Form, Part, Variant
from course_kit.questions.question import distance
from course_kit.stored import read_stored
from course_lib.errors import CourseError
from course_tools.grading.intake.owners import Layout, Person

VERSION = 1
RECORD = "exam.json"
SHEET = "exam"  # in a grade folder, it stands where a worksheet's name would
ALL_PARTS = ""
CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # they make no word, and no number in a spreadsheet


class Source(Struct, frozen=True):
    """A file of families, as it was. Following through needs their code."""

    file: str
    text: str


class Question(Struct):
    """What is the same on every paper."""

    number: int
    family: str
    title: str
    minutes: int
    lesson: str
    section: str
    source: str  # a key of `Exam.sources`
    forms: dict[str, Form]
    points: dict[str, float]
    chance: dict[str, float]  # that two papers have one answer to a part, or to ALL_PARTS

    @property
    def name(self) -> str:
        """As an exercise, in grades.csv and the report."""
        return f"q{self.number}_{self.family}"

    @property
    def variables(self) -> dict[str, str]:
        """By part: what holds its answer in a notebook."""
        return {part: f"q{self.number}_{part}" for part in self.forms}

    @property
    def worth(self) -> float:
        return sum(self.points.values())


class Asked(Struct):
    text: str
    value: Any
    tolerance: float
    working: str


class Drawn(Struct):
    """One student's variant of a question."""

    seed: str
    statement: str
    parts: dict[str, Asked]

    @classmethod
    def of(cls, variant: Variant) -> "Drawn":
        parts = {
            part.name: Asked(
                part.text, np.asarray(part.value).tolist(), part.tolerance, part.working
            )
            for part in variant.parts
        }
        return cls(str(variant.seed), variant.statement, parts)

    @property
    def wording(self) -> tuple[str, ...]:
        return self.statement, *(f"{name} {part.text}" for name, part in self.parts.items())


class Paper(Struct):
    person: Person
    layout: Layout  # whose id the person has
    file: str  # without its suffix
    code: str  # printed on it; nothing can be worked out from it
    questions: list[Drawn]


class Exam(Struct):
    version: int
    title: str
    secret: str
    sources: dict[str, Source]
    questions: list[Question]
    papers: list[Paper] = []

    @property
    def points(self) -> float:
        return sum(question.worth for question in self.questions)

    @property
    def identity(self) -> tuple[str, ...]:
        """Two exams that differ in any of these have unrelated papers."""
        return self.secret, self.title, *(question.name for question in self.questions)

    @property
    def minutes(self) -> int:
        return sum(question.minutes for question in self.questions)

    def variants(self, paper: Paper) -> Iterator[tuple[Question, Variant]]:
        return ((question, self.stored(question, paper)) for question in self.questions)

    def family(self, question: Question) -> Family:
        """It runs the stored code, and only when it is drawn from."""
        source = self.sources[question.source]

        def make(rng: Any) -> Any:
            return _families_in(source)[question.family].make(rng)

        about = question.minutes, "", question.lesson, question.section
        return Family(question.family, question.title, SHEET, *about, make)

    def stored(self, question: Question, paper: Paper) -> Variant:
        """From data alone. It knows the right values, but no mistakes and no way between parts."""
        drawn, parts = paper.questions[question.number - 1], []
        for name, asked in drawn.parts.items():
            value = np.array(asked.value) if isinstance(asked.value, list) else asked.value
            about = question.forms[name], asked.tolerance, question.points[name], asked.working
            parts.append(Part(name, asked.text, value, *about, [value], {}))
        return Variant(self.family(question), drawn.seed, drawn.statement, parts)

    def redrawn(self, question: Question, paper: Paper) -> Variant | None:
        """From the stored code, if that still runs and gives the very same question."""
        then = paper.questions[question.number - 1]
        try:
            variant = self.family(question).draw(then.seed)
        except Exception:  # the code may need what this computer, or this release, lacks
            return None
        is_same = Drawn.of(variant).wording == then.wording and all(
            distance(part.value, then.parts[part.name].value) <= part.tolerance / 100
            for part in variant.parts
        )
        return variant if is_same else None


@cache
def _families_in(source: Source) -> dict[str, Family]:
    namespace: dict[str, Any] = {"__name__": "__questions__", "__file__": source.file}
    exec(compile(source.text, source.file, "exec"), namespace)
    return {each.name: each for each in namespace.values() if isinstance(each, Family)}


def read_exam(path: Path) -> Exam:
    if not path.is_file():
        raise CourseError(f"There is no {path}. Name the folder that `course exam` wrote.")
    return read_stored(path, Exam, VERSION, "Restore it from a backup; no paper can be made again.")
