"""Fills in the instructor's own Canvas gradebook or Moodle grading worksheet."""

import html
import re
from dataclasses import dataclass
from pathlib import Path

from course_kit.files import assumed_encoding
from course_lib.errors import CourseError
from course_tools.grading.intake.layouts import Layout
from course_tools.grading.marks.scores import unmarked
from course_tools.grading.records import Results, Student
from course_tools.grading.spreadsheet import Row, Spreadsheet, fold, parse_number, read_table
from course_tools.grading.wording import counted, listed, number

_ASSIGNMENT_ID = re.compile(r"\s*\(\d+\)\s*$")
_PARTICIPANT = re.compile(r"\D+?(\d+)\s*")
_LOGINS = ("SIS Login ID", "SIS User ID", "Email address", "Username", "ID number", "Full name")


@dataclass
class Gradebook:
    name: str
    layout: Layout
    table: Spreadsheet
    people: list[tuple[str, str, Row]]  # each one's id, name and row
    grade: int  # the column to fill
    possible: float | None
    decimal_comma: bool
    comments: int | None = None


def read_gradebook(path: Path, column: str | None, encoding: str | None = None) -> Gradebook:
    if not path.is_file():
        raise CourseError(f"There is no gradebook at {path}.")
    data = path.read_bytes()
    if table := read_table(data, path.name, _is_canvas, encoding):
        return _canvas(path.name, table, column)
    if table := read_table(data, path.name, _is_moodle, encoding):
        return _moodle(path.name, table, column)
    raise CourseError(
        f"{path.name} is neither a Canvas gradebook (with Student and ID columns) nor a Moodle "
        "grading worksheet (with an Identifier such as Participant 12 in the first column)."
    )


def _is_canvas(header: Row, _first: Row) -> bool:
    return {"student", "id"} <= set(map(fold, header))


def _is_moodle(header: Row, first: Row) -> bool:
    """The headings are translated, so the row below them is what tells."""
    if min(len(header), len(first)) < 3 or not all(cell.strip() for cell in header[:3]):
        return False
    return bool(_PARTICIPANT.fullmatch(first[0])) and not _PARTICIPANT.fullmatch(header[0])


def _canvas(name: str, table: Spreadsheet, column: str | None) -> Gradebook:
    student, number_at = table.column("Student") or 0, table.column("ID") or 0
    blank = [""] * len(table.header)
    points = next((row for row in table.rows if fold(row[student]) == "points possible"), blank)
    section = table.column("Section") or max(student, number_at)
    writable = [
        index
        for index, heading in enumerate(table.header)
        if ((index > section and heading.strip()) or _ASSIGNMENT_ID.search(heading))
        and "read only" not in fold(points[index])
    ]
    assignments = [i for i in writable if _ASSIGNMENT_ID.search(table.header[i])] or writable
    if column is not None:
        grade = _find_column(name, table, column, writable)
    elif len(assignments) == 1:
        (grade,) = assignments
    elif assignments:
        choices = listed([repr(table.header[index]) for index in assignments], 40)
        raise CourseError(f"Say which assignment of {name} to fill, with --column: {choices}.")
    else:
        raise CourseError(
            f"{name} has no assignment's column; make the assignment, and export again."
        )
    # A data frame writes the ids as 1001.0, as the row of points leaves a gap in their column.
    people = [
        (row[number_at].strip().removesuffix(".0"), row[student].strip(), row) for row in table.rows
    ]
    people = [person for person in people if person[0]]
    comma = _uses_decimal_comma(table, points[grade])
    return Gradebook(name, "canvas", table, people, grade, parse_number(points[grade]), comma)


def _moodle(name: str, table: Spreadsheet, column: str | None) -> Gradebook:
    people = [
        (match[1], row[1].strip(), row)
        for row in table.rows
        if (match := _PARTICIPANT.fullmatch(row[0]))
    ]
    most = table.column("Maximum Grade")
    if most is None:  # in any language, it is the same number for all, and follows the grade
        constant = [
            index
            for index in range(3, len(table.header))
            if len({row[index] for *_, row in people}) == 1 and parse_number(people[0][2][index])
        ]
        most = constant[-1] if constant else None
    grade = table.column("Grade")
    if column is not None:
        grade = _find_column(name, table, column, list(range(1, len(table.header))))
    elif grade is None and most is not None:
        grade = most - 1
    if grade is None:
        choices = listed([repr(heading) for heading in table.header], 40)
        raise CourseError(f"Say which column of {name} holds the grade, with --column: {choices}.")
    comments = table.column("Feedback comments")
    last = len(table.header) - 1
    # Comments come last. Without them the last is "Last modified", a date or a dash.
    translated = table.column("Grade") is None and most is not None and last > most
    if translated and not any(row[last].strip() for *_, row in people):
        comments = last if last >= (most or 0) + 4 else None
    possible = "" if most is None else people[0][2][most]
    comma = _uses_decimal_comma(table, possible)
    return Gradebook(name, "moodle", table, people, grade, parse_number(possible), comma, comments)


def _uses_decimal_comma(table: Spreadsheet, sample: str) -> bool:
    return "," in sample or ("." not in sample and table.delimiter == ";")


def _find_column(name: str, table: Spreadsheet, wanted: str, among: list[int]) -> int:
    headings = {index: fold(table.header[index]) for index in among}
    text = fold(wanted)
    found = (
        [index for index in among if headings[index] == text]
        or [index for index in among if _ASSIGNMENT_ID.sub("", headings[index]) == text]
        or [index for index in among if re.search(rf"\b{re.escape(text)}\b", headings[index])]
    )
    if len(found) == 1:
        return found[0]
    choices = listed([repr(table.header[index]) for index in found or among], 40)
    how_many = "several columns" if found else "no column"
    raise CourseError(f"{name} has {how_many} called {wanted!r}; choose from {choices}.")


def fill(book: Gradebook, results: Results, *, scale: bool = True) -> list[str]:
    """Enter the totals in `book.table`, and say all that the instructor should know of it."""
    out_of = _out_of(results, book.possible)
    factor = book.possible / out_of if scale and book.possible and out_of else 1.0
    matches = _match(book, results.students)
    marks = results.marks_by_student()
    lists: dict[str, list[str]] = {"excused": [], "no score": [], "replaced": [], "absent": []}
    filled = 0
    for identifier, name, row in book.people:
        student, before = matches.get(identifier), row[book.grade].strip()
        if fold(before) == "ex":
            lists["excused"].append(name)
        elif student is None:
            lists["absent"].append(f"{name} ({identifier})")
        elif student.total is None:
            lists["no score"].append(f"{student.student} ({student.status})")
        else:
            # A total that was entered whole is out of everything, marked or not.
            grade = number(student.total * factor * min(1, out_of / (student.max or 1)))
            if factor == 1:
                grade = number(student.total)
            if before not in ("", "-") and parse_number(before) != float(grade):
                lists["replaced"].append(f"{name} (had {before})")
            row[book.grade] = grade.replace(".", ",") if book.decimal_comma else grade
            if book.comments is not None and not row[book.comments].strip():
                own = marks[student.student].values()
                said = (f"{mark.exercise}: {mark.comment}" for mark in own if mark.comment)
                row[book.comments] = html.escape(" ".join(said), quote=False)
            filled += 1

    lines = [f"Filled {counted(filled, 'grade')} into {book.table.header[book.grade]!r}."]
    if encoding := book.table.assumed_encoding:
        lines.append(assumed_encoding(book.name, encoding))
    if factor != 1:
        lines.append(
            f"Scaled from {number(out_of)} points to the gradebook's {number(book.possible)}; "
            "--no-scale enters the points as they are."
        )
    if waiting := sum(map(len, unmarked(results).values())):
        lines.append(f"Not final: no mark yet for {counted(waiting, 'written answer')}.")
    matched = {student.student for student in matches.values()}
    strangers = [student.student for student in results.students if student.student not in matched]
    for heading, names in (
        (f"Handed in, but not in {book.name}", strangers),
        (f"In {book.name}, but handed nothing in, so left as they were", lists["absent"]),
        ("Without a score, so left as they were", lists["no score"]),
        ("Excused, so left as they were", lists["excused"]),
        ("Had another grade, now replaced", lists["replaced"]),
    ):
        if names:
            lines.append(f"{heading} ({len(names)}): {'; '.join(names)}")
    return lines


def _out_of(results: Results, possible: float | None) -> float:
    """One denominator for the whole class, or a skipped question would raise a student's share."""
    if possible == results.full_marks:
        return possible
    return sum(
        exercise.points
        for exercise in results.exercises()
        if not exercise.written
        or any(s.points[exercise.name] is not None for s in results.students)
    )


def _match(book: Gradebook, students: list[Student]) -> dict[str, Student]:
    """By the LMS's id or, for files named some other way, by a login that only one person has."""
    known = {identifier for identifier, *_ in book.people}
    columns = [index for heading in _LOGINS if (index := book.table.column(heading)) is not None]
    logins: dict[str, set[str]] = {}
    for identifier, name, row in book.people:
        cells = [identifier, name, *(row[index] for index in columns)]
        for login in {*cells, *(cell.partition("@")[0] for cell in cells)} - {""}:
            logins.setdefault(fold(login), set()).add(identifier)
    matches = {s.id: s for s in students if s.layout == book.layout and s.id in known}
    claims: dict[str, list[Student]] = {}
    for student in students:
        if not student.id and len(found := logins.get(fold(student.student), set())) == 1:
            claims.setdefault(min(found), []).append(student)
    return {key: claim[0] for key, claim in claims.items() if len(claim) == 1} | matches
