"""The class at a glance: the figures behind the report and the command's summary."""

import math
import statistics
from collections import Counter
from dataclasses import dataclass, field

from course_kit.checking.data.results import Result
from course_tools.grading.marks.scores import unmarked
from course_tools.grading.records import Exercise, Results, Student


@dataclass
class Group:
    """The students who went wrong in one way, with the first one's result to show."""

    result: Result
    way: str  # a mistake's id, the first wrong step, or what their outputs share
    students: list[Student] = field(default_factory=list)


@dataclass
class Tally:
    """How one exercise went, among those who handed in its worksheet."""

    exercise: Exercise
    counts: Counter[str]  # by `standing`
    mean: float | None

    @property
    def size(self) -> int:
        return self.counts.total()


@dataclass
class Section:
    """A heading of a lesson, and the wrong answers that were sent to it."""

    sheet: str
    heading: str
    lost: float = 0.0  # points
    students: set[str] = field(default_factory=set)
    exercises: set[str] = field(default_factory=set)


@dataclass
class Overview:
    scored: int
    median: float | None
    mean: float | None
    out_of: float
    spread: list[tuple[float, float, int]]  # the scores from, to, and how many have them
    tallies: dict[str, Tally]
    mistakes: list[Group]
    unnamed: list[Group]
    flagged: list[Student]
    blank: list[Student]
    unmarked: int


def standing(student: Student, exercise: Exercise) -> str:
    """One of full, part, zero, blank and waiting."""
    points, result = student.points[exercise.name], student.result(exercise.name)
    if not points and (result is None or result.status == "not_attempted"):
        return "blank"
    if points is None:
        return "waiting"
    return "full" if points >= exercise.points - 1e-9 else "part" if points else "zero"


def rereading(students: list[Student]) -> list[Section]:
    """The sections behind these students' wrong answers, the costliest first."""
    sections: dict[tuple[str, str], Section] = {}
    for student in students:
        for result in student.results:
            lost = result.max_score - (student.points[result.name] or 0)
            is_lost = lost > 1e-9 and result.sheet not in student.overridden
            if result.status == "failed" and result.section and is_lost:
                place = (result.lesson or result.sheet, result.section)
                section = sections.setdefault(place, Section(*place))
                section.lost += lost
                section.students.add(student.student)
                section.exercises.add(result.name)
    return sorted(sections.values(), key=lambda section: -section.lost)


def survey(results: Results) -> Overview:
    students = results.students
    totals = [student.total for student in students if student.total is not None]
    out_of = max((student.max for student in students), default=0.0)
    mistakes: dict[tuple[str, str], Group] = {}
    unnamed: dict[tuple[str, str], Group] = {}
    for student in students:
        for result in student.results:
            is_overruled = (student.points[result.name] or 0) >= result.max_score
            if result.status not in ("failed", "ready_made") or is_overruled:
                continue
            ways = [(mistakes, mistake) for mistake in result.mistakes]
            if not result.mistakes or (result.step and not result.leads_with_name):
                ways.append((unnamed, result.step or result.signature or result.message))
            for groups, way in ways:
                group = groups.setdefault((result.name, way), Group(result, way))
                group.students.append(student)
    return Overview(
        scored=len(totals),
        median=statistics.median(totals) if totals else None,
        mean=statistics.fmean(totals) if totals else None,
        out_of=out_of,
        spread=_spread(totals, out_of),
        tallies={each.name: _tally(each, students) for each in results.exercises()},
        mistakes=sorted(mistakes.values(), key=lambda group: -len(group.students)),
        unnamed=sorted(unnamed.values(), key=lambda group: -len(group.students)),
        flagged=sorted(
            (student for student in students if student.flags),
            key=lambda student: (student.total is not None, student.flags == ["late"]),
        ),
        blank=[s for s in students if {r.status for r in s.results} == {"not_attempted"}],
        unmarked=sum(map(len, unmarked(results).values())),
    )


def _tally(exercise: Exercise, students: list[Student]) -> Tally:
    own = [student for student in students if student.result(exercise.name)]
    points = [value for student in own if (value := student.points[exercise.name]) is not None]
    counts = Counter(standing(student, exercise) for student in own)
    return Tally(exercise, counts, statistics.fmean(points) if points else None)


def _spread(totals: list[float], out_of: float) -> list[tuple[float, float, int]]:
    """Bins of whole points, so that none is emptier for holding fewer possible scores."""
    if not totals:
        return []
    top = max(out_of, *totals)
    width = max(1, math.ceil(top / 24))
    counts = Counter(int(total // width) for total in totals)
    return [(i * width, (i + 1) * width, counts[i]) for i in range(int(top // width) + 1)]
