"""Reads the instructor's own gradebook from Canvas, Moodle, Blackboard or Brightspace."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from course_kit.files import assumed_encoding
from course_lib.errors import CourseError
from course_tools.grading.intake.owners import TEAM_WORD, Layout, Person, squashed
from course_tools.grading.intake.roster import Roster
from course_tools.grading.spreadsheet import (
    IsHeader,
    Row,
    Spreadsheet,
    fold,
    from_text,
    parse_amount,
    read_table,
)
from course_tools.grading.wording import Say, listed

_ASSIGNMENT_ID = re.compile(r"\s*\(\d+\)\s*$")
_AFTER_THE_TITLE = re.compile(r"\s*(\(\d+\)|\[total pts.*|\|\d+|points grade.*)\s*$")
_PARTICIPANT = re.compile(r"(\D+?)(\d+)\s*")
_BLACKBOARD = re.compile(r"(?:\[Total Pts: (up to )?([\d.,]+) ([^\]]+)\])?\s*\|\d+\s*$", re.I)
_BRIGHTSPACE = re.compile(r" Points Grade\s*(?:<Numeric MaxPoints:([\d.,]+).*>|<.*>)?\s*$", re.I)
_LOGINS = (
    *("sis login id", "sis user id", "login_id", "user_id", "email address", "email", "username"),
    *("id number", "student id", "orgdefinedid", "identifier"),
)
_NO_GROUP = ("", "none", "na", "nogroup", "noteam", "unassigned", "solo", "individual", "alone")
END_OF_LINE = "End-of-Line Indicator"

People = list[tuple[Person, Row]]


@dataclass
class Gradebook:
    name: str
    layout: Layout
    table: Spreadsheet
    people: People
    grade: int  # the column to fill
    possible: str  # the points possible, as the file writes them
    kept: list[int | str]  # the upload's columns: one of the file's, or the heading of a new one
    comments: int | None = None
    locked: set[str] = field(default_factory=set)  # the ids whose grade cannot be changed
    blind: str = ""

    def roster(self) -> Roster:
        people = [person for person, _ in self.people]
        return Roster(self.name, self.layout, people, bool(self.table.assumed_encoding), self.blind)


def read_gradebook(path: Path, column: str | None, encoding: str | None = None) -> Gradebook:
    if not path.is_file():
        raise CourseError(f"There is no gradebook at {path}.")
    return parse_gradebook(path.read_bytes(), path.name, column, encoding)


def parse_gradebook(data: bytes, name: str, column: str | None, encoding: str | None) -> Gradebook:
    kinds = {
        _is_canvas: _canvas,
        _is_brightspace: _brightspace,
        _is_blackboard: _blackboard,
        _is_moodle: _moodle,
    }
    for is_header, read in kinds.items():
        if table := read_table(data, name, is_header, encoding):
            book = read(name, table, column)
            ids = [person.id for person, _ in book.people]
            if len(set(ids)) < len(ids):
                twice = next(id for id in ids if ids.count(id) > 1)
                raise CourseError(f"{name} has two rows for {twice}; export it again.")
            return book
    raise CourseError(
        f"{name} is not a gradebook from Canvas (with the columns Student and ID), Moodle (an "
        "Identifier such as Participant 12), Blackboard (Username, and headings that end in a "
        "number such as |1234) or Brightspace (OrgDefinedId or Username, and Points Grade)."
    )


def read_people(data: bytes, name: str, encoding: str | None, say: Say) -> Roster:
    """Those in a gradebook, whatever its assignments, or in any sheet with a column `student`."""

    def is_from_canvas(header: Row, first: Row) -> bool:
        is_marked = any(re.match("sis |section$|lastname$", fold(cell)) for cell in header)
        return _is_canvas(header, first) and (is_marked or any(map(_ASSIGNMENT_ID.search, header)))

    kinds: list[tuple[Layout, IsHeader, Callable[[Spreadsheet], People]]] = [
        ("canvas", is_from_canvas, _canvas_people),
        ("brightspace", _is_brightspace, _brightspace_people),
        ("blackboard", _is_blackboard, _blackboard_people),
        ("plain", lambda header, _: "student" in map(fold, header), partial(_plain_people, name)),
        ("moodle", _is_moodle, _moodle_people),
    ]
    for layout, is_header, read in kinds:
        if table := read_table(data, name, is_header, encoding):
            if table.assumed_encoding:
                say(assumed_encoding(name, table.assumed_encoding))
            return Roster(name, layout, [person for person, _ in read(table)])
    raise CourseError(
        f"{name} needs a column called student, or must be a gradebook from Canvas, Moodle, "
        "Blackboard or Brightspace."
    )


def _plain_people(file: str, table: Spreadsheet) -> People:
    people = []
    for number, row in enumerate(table.rows, table.first_row):
        table.require_no_stray_cells(row, f"Row {number} of {file}", "a name")
        logins = tuple(filter(None, (_first(table, row, "id"), *_logins(table, row))))
        name = " ".join(from_text(_first(table, row, "student")).split())
        if logins and not name:
            raise CourseError(f"Row {number} of {file} names no student.")
        if squashed(name) not in ("", "pointspossible"):
            people.append((Person(name, "", logins), row))
    return people


def _canvas_people(table: Spreadsheet) -> People:
    names, ids = _canvas_names(table), table.column("ID") or 0
    return [
        # A data frame writes the ids as 1001.0, as the row of points leaves a gap in their column.
        (
            _person(table, row, ", ".join(row[at].strip() for at in names), id.removesuffix(".0")),
            row,
        )
        for row in table.rows
        if (id := row[ids].strip())
    ]


def _canvas_names(table: Spreadsheet) -> list[int]:
    return [at for h in ("Student", "LastName", "FirstName") if (at := table.column(h)) is not None]


def _blackboard_people(table: Spreadsheet) -> People:
    return _people_by(table, "username")


def _brightspace_people(table: Spreadsheet) -> People:
    return _people_by(table, "orgdefinedid", "username")


def _people_by(table: Spreadsheet, *keys: str) -> People:
    return [
        (_person(table, row, _full_name(table, row) or id, id), row)
        for row in table.rows
        if (id := _first(table, row, *keys))
    ]


def _moodle_people(table: Spreadsheet) -> People:
    """Without "Participant 12" among their logins, since that is for one assignment alone."""
    return [
        (Person(_moodle_name(table, row), match[2], _logins(table, row, but=match.string)), row)
        for match, row in _participants(table)
    ]


def _participants(table: Spreadsheet) -> list[tuple[re.Match[str], Row]]:
    ids = table.column("Identifier") or 0
    return [(match, row) for row in table.rows if (match := _PARTICIPANT.fullmatch(row[ids]))]


def _moodle_name(table: Spreadsheet, row: Row) -> str:
    return _first(table, row, "full name") or row[1].strip()


def read_groups(path: Path, encoding: str | None) -> Roster:
    """Canvas's export of groups, GitHub Classroom's roster, or any sheet of `student,group`."""

    def is_group(heading: str) -> bool:
        is_an_id = re.search(r"(\b|_)(id|set)\b", fold(heading))
        return fold(heading) == "github_username" or bool(
            TEAM_WORD.search(heading) and not is_an_id
        )

    def is_header(row: Row, _first: Row) -> bool:
        return any(map(is_group, row)) and bool(
            {"student", "name", "id", *_LOGINS} & {*map(fold, row)}
        )

    if not path.is_file():
        raise CourseError(f"There is no file of groups at {path}.")
    table = read_table(path.read_bytes(), path.name, is_header, encoding)
    if table is None:
        raise CourseError(f"{path.name} needs the columns student and group.")
    group = next(at for at, heading in enumerate(table.header) if is_group(heading))
    people = []
    for row in table.rows:
        logins = _logins(table, row)
        name = _first(table, row, "student", "name") or _full_name(table, row)
        id = _first(table, row, "canvas_user_id", "id") or next(iter(logins), name)
        if id and squashed(row[group]) not in _NO_GROUP:
            people.append(Person(name or id, id, logins, (row[group].strip(),)))
    if not people:
        raise CourseError(f"{path.name} puts no student in a group.")
    layout: Layout = "plain" if table.column("canvas_user_id") is None else "canvas"
    return Roster(path.name, layout, people, bool(table.assumed_encoding))


def _is_canvas(header: Row, _first: Row) -> bool:
    headings = set(map(fold, header))
    return "id" in headings and ("student" in headings or {"lastname", "firstname"} <= headings)


def _is_brightspace(header: Row, _first: Row) -> bool:
    has_key = {"orgdefinedid", "username"} & set(map(fold, header))
    is_marked = fold(END_OF_LINE) in map(fold, header) or any(map(_BRIGHTSPACE.search, header))
    return bool(has_key and is_marked)


def _is_blackboard(header: Row, _first: Row) -> bool:
    has_grades = any(_BLACKBOARD.search(cell) or "[Total Pts" in cell for cell in header)
    return "username" in map(fold, header) and has_grades


def _is_moodle(header: Row, first: Row) -> bool:
    """The headings are translated, so the row below them is what tells."""
    if min(len(header), len(first)) < 3 or not all(cell.strip() for cell in header[:3]):
        return False
    at = next((at for at, cell in enumerate(header[: len(first)]) if fold(cell) == "identifier"), 0)
    return bool(_PARTICIPANT.fullmatch(first[at])) and not _PARTICIPANT.fullmatch(header[at])


def _canvas(name: str, table: Spreadsheet, column: str | None) -> Gradebook:
    header, ids, section = table.header, table.column("ID") or 0, table.column("Section")
    names = _canvas_names(table)
    blank = [""] * len(header)
    points = next((row for row in table.rows if "points possible" in map(fold, row)), blank)
    keys = [
        at for at, h in enumerate(header) if re.match("sis |integration id|root account", fold(h))
    ]
    last_key = max(*names, ids, *keys, section or 0)
    writable = [
        at
        for at, heading in enumerate(header)
        if ((at > last_key and heading.strip()) or _ASSIGNMENT_ID.search(heading))
        and "read only" not in fold(points[at])
    ]
    assignments = [at for at in writable if _ASSIGNMENT_ID.search(header[at])] or writable
    grade = _choose(name, table, column, writable, assignments)
    people = _canvas_people(table)
    kept: list[int | str] = [*names, ids, *keys, "Section" if section is None else section, grade]
    return Gradebook(name, "canvas", table, people, grade, points[grade], kept)


def _blackboard(name: str, table: Spreadsheet, column: str | None) -> Gradebook:
    grades = {at: match for at, h in enumerate(table.header) if (match := _BLACKBOARD.search(h))}
    if not grades:
        raise CourseError(
            f"The headings in {name} have lost their numbers, such as |1234, so Blackboard would "
            "make a new column. Download the gradebook again."
        )
    grade = _choose(name, table, column, [*grades], [at for at in grades if not grades[at][1]])
    calculated, possible, shown_as = grades[grade].groups()
    if calculated or fold(shown_as or "score") != "score":
        cause = (
            "is calculated by Blackboard"
            if calculated
            else f"is shown as {shown_as}, not as a score"
        )
        raise CourseError(f"{table.header[grade]!r} in {name} {cause}, so it cannot take points.")
    people = _blackboard_people(table)
    kept: list[int | str] = [
        at for at in range(len(table.header)) if at < min(grades) or at == table.column("Username")
    ]
    return Gradebook(name, "blackboard", table, people, grade, possible or "", [*kept, grade])


def _brightspace(name: str, table: Spreadsheet, column: str | None) -> Gradebook:
    grades = {at: match for at, h in enumerate(table.header) if (match := _BRIGHTSPACE.search(h))}
    grade = _choose(name, table, column, [*grades], [*grades])
    people = _brightspace_people(table)
    keys = [at for h in ("OrgDefinedId", "Username") if (at := table.column(h)) is not None]
    kept: list[int | str] = [*keys, grade, END_OF_LINE]
    return Gradebook(name, "brightspace", table, people, grade, grades[grade][1] or "", kept)


def _moodle(name: str, table: Spreadsheet, column: str | None) -> Gradebook:
    rows = _participants(table)
    grade, most = table.column("Grade"), table.column("Maximum Grade")
    is_translated, last = grade is None, len(table.header) - 1
    if most is None and is_translated:  # it is the same number for all, and follows the grade
        constant = [
            at
            for at in range(3, last + 1)
            if len({row[at] for _, row in rows}) == 1
            and parse_amount(rows[0][1][at], table.delimiter)
        ]
        most = constant[-1] if constant else None
    if table.column("Scale") is not None or (most is None and is_translated):
        raise CourseError(
            f"{name} has no maximum grade, so the assignment uses a scale such as Fail/Pass, and "
            "Moodle would skip every number. Set its grade type to Point, and export it again."
        )
    if column is not None:
        grade = _choose(name, table, column, list(range(1, last + 1)), [])
    elif grade is None:
        grade = (most or 1) - 1
    comments = table.column("Feedback comments")
    # Comments come last. Without them the last is "Last modified", a date or a dash.
    if is_translated and last >= (most or 0) + 4 and not any(row[last].strip() for _, row in rows):
        comments = last
    people = [
        (
            Person(
                _moodle_name(table, row),
                match[2],
                _logins(table, row),
                (_first(table, row, "group"), *map(str.strip, row[2:grade])),  # a team's is one
                draft=_first(table, row, "status").startswith("Draft"),
            ),
            row,
        )
        for match, row in rows
    ]
    maxima = {row[most] for _, row in rows} if most is not None else set()
    possible = maxima.pop() if len(maxima) == 1 else ""
    locked = {p.id for p, row in people if _first(table, row, "grade can be changed") == "No"}
    kept: list[int | str] = [*range(last + 1)]
    return Gradebook(
        name, "moodle", table, people, grade, possible, kept, comments, locked, rows[0][0][1]
    )


def _first(table: Spreadsheet, row: Row, *headings: str) -> str:
    """The first of these cells that is filled. Brightspace puts a # before its keys."""
    cells = (row[at].strip() for h in headings if (at := table.column(h)) is not None)
    return next(filter(None, (cell.removeprefix("#") for cell in cells)), "")


def _logins(table: Spreadsheet, row: Row, but: str = "") -> tuple[str, ...]:
    cells = (_first(table, row, heading) for heading in _LOGINS)
    return tuple(cell for cell in cells if cell not in ("", but.strip()))


def _full_name(table: Spreadsheet, row: Row) -> str:
    return f"{_first(table, row, 'first name')} {_first(table, row, 'last name')}".strip()


def _person(table: Spreadsheet, row: Row, name: str, id: str) -> Person:
    groups = (
        cell.strip()
        for heading, cell in zip(table.header, row, strict=False)
        if TEAM_WORD.search(heading)
        and not re.search(r"(?i)\(\d+\)|\|\d|score|points|grade", heading)
    )
    return Person(name, id, _logins(table, row), tuple(filter(None, groups)))


def _choose(
    name: str, table: Spreadsheet, wanted: str | None, among: list[int], usual: list[int]
) -> int:
    """The column that --column names `among` these, or else the only `usual` one."""
    headings, text = {at: fold(table.header[at]) for at in among}, fold(wanted or "")
    found = usual
    if wanted is not None:
        found = (
            [at for at in among if headings[at] == text]
            or [at for at in among if _AFTER_THE_TITLE.sub("", headings[at]) == text]
            or [
                at
                for at in among
                if re.search(rf"\b{re.escape(text)}\b", _AFTER_THE_TITLE.sub("", headings[at]))
            ]
            or [at for at in among if re.search(rf"[(|]{re.escape(text)}\)?$", headings[at])]
        )
    if len(found) == 1:
        return found[0]
    choices = listed([repr(table.header[at]) for at in found or among], 40)
    if not among or (wanted is None and not found):
        raise CourseError(
            f"{name} has no assignment's column; make the assignment, and export again."
        )
    if wanted is None:
        raise CourseError(f"Say which assignment of {name} to fill, with --column: {choices}.")
    how_many = "several columns" if found else "no column"
    raise CourseError(f"{name} has {how_many} called {wanted!r}; choose from {choices}.")
