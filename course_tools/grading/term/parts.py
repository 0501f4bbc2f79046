"""Reads a term's grade folders. It changes none of them, and refuses one that is out of date."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from course_lib.errors import CourseError
from course_tools.grading import migration
from course_tools.grading.folder import GradeFolder
from course_tools.grading.intake.canvas import is_group_name
from course_tools.grading.intake.owners import Layout, Person
from course_tools.grading.intake.roster import match_class
from course_tools.grading.lms.export import OpenExport
from course_tools.grading.marks.log import PATIENCE, MarkLog
from course_tools.grading.marks.marking import Marking
from course_tools.grading.marks.scores import unmarked
from course_tools.grading.records import Mark, Results, Student
from course_tools.grading.spreadsheet import fold
from course_tools.grading.state import Class

HEADINGS = ("student", "percent")  # of term.csv, so no folder's column may have one


@dataclass(eq=False)
class Entry:
    """One person as one grade folder, or the term's gradebook, knows them."""

    source: str  # the part's name, or "" for the gradebook
    label: str  # as in grades.csv
    names: list[tuple[Layout, Person]]  # by the download, by a gradebook, or both
    percent: float | None = None
    held: str = ""  # why work that was handed in has no percent
    excused: bool = False
    flags: list[str] = field(default_factory=list)
    mistakes: set[str] = field(default_factory=set)
    feedback: Path | None = None
    hides_members: bool = False  # a team whose members are not all known


@dataclass
class Part:
    """One grade folder. It keeps only what the term needs, as a large class's results are large."""

    name: str
    path: Path
    sheets: list[str]
    entries: list[Entry]
    unmarked: int
    is_exam: bool
    explanations: dict[str, Counter[tuple[str, str]]]  # by mistake: exercise and diagnosis


def read_parts(paths: Sequence[Path], notices: list[str]) -> list[Part]:
    parts = [_part(name, path, notices) for name, path in zip(_names(paths), paths, strict=True)]
    homes: dict[str, str] = {}
    for part in parts:
        for sheet in () if part.is_exam else part.sheets:
            if homes.setdefault(sheet, part.name) != part.name:
                notices.append(f"{sheet} counts twice: in {homes[sheet]} and in {part.name}.")
    if list(homes) != sorted(homes):
        notices.append(
            "The folders are not in the order of their worksheets. A list of --weights, and what "
            "the page calls recent, go by the order in which you gave them."
        )
    return parts


def _names(paths: Sequence[Path]) -> list[str]:
    """A folder's own name, with as many of its parents as it takes to tell it from the others."""
    for at, path in enumerate(paths):
        if not (path / "results.json").is_file() or not (path / ".state/class.json").is_file():
            raise CourseError(
                f"{path} is not a grade folder: give what `course grade --out` wrote."
            )
        if same := next((other for other in paths[:at] if other.samefile(path)), None):
            raise CourseError(
                f"{same} and {path} are one folder. To make it count double, use --weights."
            )
    full = [(path.resolve() if ".." in path.parts else path.absolute()).parts for path in paths]

    def name(own: tuple[str, ...]) -> str:
        for depth in range(1, len(own)):
            text = "/".join(own[-depth:])
            is_shared = sum(other[-depth:] == own[-depth:] for other in full) > 1
            if not is_shared and fold(text) not in HEADINGS:
                return text
        return Path(*own).as_posix()

    return [name(own) for own in full]


def _part(name: str, path: Path, notices: list[str]) -> Part:
    folder = GradeFolder(path)
    results, state = folder.last_results(), folder.load_class()
    assert results is not None and state is not None
    if isinstance(state, migration.OldClass):
        state = migration.upgraded(state, results)
    _require_current(folder, results, state)
    if not results.worksheets:
        raise CourseError(f"Nothing in {path} was recognised as a worksheet, so it has no grades.")
    saved, graded = ((path / f).stat().st_mtime for f in (".state/class.json", "results.json"))
    if saved > graded + 5:
        notices.append(
            f"The last run in {name} may not have finished: `course grade --out {path}`."
        )
    explanations: dict[str, Counter[tuple[str, str]]] = {}
    for result in (result for student in results.students for result in student.results):
        for mistake, text in result.diagnoses.items():
            explanations.setdefault(mistake, Counter())[result.name, text] += 1
    entries = [*_entries(name, path, results, state), *_excused(name, folder, state)]
    waiting = sum(map(len, unmarked(results).values()))
    sheets = [sheet.name for sheet in results.worksheets]
    return Part(name, path, sheets, entries, waiting, state.exam is not None, explanations)


def _require_current(folder: GradeFolder, results: Results, state: Class) -> None:
    """Merges the spreadsheets as the next run would, but into a copy of the log."""
    path = folder.path / "marks.sqlite"
    again = f"`course grade --out {folder.path}`"
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
        try:
            if path.exists():
                with closing(sqlite3.connect(path, PATIENCE)) as stored:
                    stored.backup(copy)
            marking = Marking(folder, MarkLog(copy, str(path)), None, [])
            marking.begin(results)
        except (sqlite3.DatabaseError, CourseError) as error:
            cause = str(error).rstrip(".")
            raise CourseError(f"The marks in {folder.path} cannot be read: {cause}.") from None
    if marking.problems:
        raise CourseError(f"In {folder.path}, {marking.problems[0]} Correct it, and run {again}.")
    if _scores(marking.log.marks()) != _scores(results.marks):
        raise CourseError(f"{folder.path} has marks that are newer than its grades. Run {again}.")
    if {each.student for each in state.submissions} != {each.student for each in results.students}:
        raise CourseError(f"The last run in {folder.path} did not finish. Run {again}.")


def _scores(marks: list[Mark]) -> set[tuple[object, ...]]:
    return {(m.place, m.points, bool(m.conflict)) for m in marks if m.points is not None}


def _entries(source: str, path: Path, results: Results, state: Class) -> Iterator[Entry]:
    """A team's grade goes to each member who is known."""
    matches = match_class(state.submissions, state.roster, state.groups, [])
    owners = {each.student: each.owner for each in state.submissions}
    roster, marks = state.roster or state.groups, results.marks_by_student()
    for student in results.students:
        match, owner = matches[student.student], owners[student.student]
        people = [*match.people, *match.contested]
        layout = roster.layout if roster else owner.layout
        own = (owner.layout, owner.named)
        if match.is_team and people:
            named = [(person.label, [(layout, person)]) for person in people]
        else:
            named = [(student.student, [own, *((layout, person) for person in people)])]
        is_disputed = any(mark.conflict for mark in marks[student.student].values())
        doubts = {flag.reason for flag in match.flags} - {"not in the gradebook"}
        is_held = student.total is None or is_disputed or bool(doubts and not match.people)
        is_unknown_team = not people and is_group_name(owner.named.name) and owner.layout != "plain"
        for label, names in named:
            yield Entry(
                source,
                label,
                names,
                None if is_held else 100 * (student.total or 0) / (student.max or 1),
                student.status if is_held else "",
                flags=student.open_flags,
                mistakes=_mistakes(student),
                feedback=path / student.feedback,
                hides_members=is_unknown_team or (match.is_team and not match.is_whole),
            )


def _mistakes(student: Student) -> set[str]:
    """Without those that a marker has overruled."""
    lost = (r for r in student.results if (student.points.get(r.name) or 0) < r.max_score)
    return {mistake for result in lost for mistake in result.mistakes}


def _excused(source: str, folder: GradeFolder, state: Class) -> Iterator[Entry]:
    """Those who have Canvas's EX in this assignment's column of the folder's gradebook."""
    if state.export:
        book = OpenExport(state.export, folder.kept(state.export.digest)).book
        for person, row in book.people:
            if fold(row[book.grade]) == "ex":
                yield Entry(source, person.label, [(book.layout, person)], excused=True)
