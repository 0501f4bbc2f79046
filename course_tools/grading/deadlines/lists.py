"""The instructor's lists of extensions and of late days."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from course_kit.files import assumed_encoding
from course_lib.errors import CourseError
from course_tools.grading.deadlines.times import Time, is_day_first, read_time
from course_tools.grading.spreadsheet import Row, fold, from_text, parse_number, read_table
from course_tools.grading.wording import Say, listed

Value = TypeVar("Value")
_DUE = ("due", "due date", "new due date", "deadline", "extension")
_DAYS = ("days", "days late", "late days", "late_days")


def read_extensions(
    path: Path, encoding: str | None, zone: str, say: Say
) -> list[tuple[str, Time]]:
    rows = _rows(path, _DUE, encoding, say)
    order = is_day_first(cell for _, _, cell in rows)
    advice = " Excel rewrites the dates in a CSV file, but not in a workbook (.xlsx)."
    found = _values(path, rows, lambda cell: read_time(cell, zone, order), advice)
    if order is not None:
        say(f"The dates in {path.name} were read with the {'day' if order else 'month'} first.")
    if midnight := [
        name for name, due in found if due.unit != "day" and f"{due.at:%H%M}" == "0000"
    ]:
        say(f"In {path.name}, 00:00 is the start of that day, not its end: {listed(midnight)}.")
    return found


def read_days(path: Path, encoding: str | None, say: Say) -> list[tuple[str, float]]:
    def days(cell: str) -> float:
        number = parse_number(re.sub(r"(?i)\s*days?$", "", cell))
        if number is None or not 0 <= number <= 366:
            raise CourseError(f"{cell!r} is not a number of days from 0 to 366.")
        return number

    return _values(path, _rows(path, _DAYS, encoding, say), days)


def _rows(
    path: Path, headings: tuple[str, ...], encoding: str | None, say: Say
) -> list[tuple[int, str, str]]:
    """The number of each row that is filled, its student and its value."""

    def is_header(row: Row, _first: Row) -> bool:
        return "student" in map(fold, row) and any(fold(cell) in headings for cell in row)

    if not path.is_file():
        raise CourseError(f"There is no file at {path}.")
    table = read_table(path.read_bytes(), path.name, is_header, encoding)
    if table is None:
        raise CourseError(f"{path.name} needs the columns student and {headings[0]}.")
    if table.assumed_encoding:
        say(assumed_encoding(path.name, table.assumed_encoding))
    names = table.column("student") or 0
    values = next(at for heading in headings if (at := table.column(heading)) is not None)
    found = []
    for number, row in enumerate(table.rows, table.first_row):
        name, cell = from_text(row[names].strip()), row[values].strip()
        table.require_no_stray_cells(row, f"Row {number} of {path.name}", "a name or a date")
        if cell and not name:
            raise CourseError(f"Row {number} of {path.name} names no student.")
        found += [(number, name, cell)] * bool(cell)
    if blank := [row[names] for row in table.rows if row[names] and not row[values].strip()]:
        say(f"Left out, as {path.name} has nothing under {headings[0]}: {listed(blank, 5)}.")
    return found


def _values(
    path: Path, rows: list[tuple[int, str, str]], read: Callable[[str], Value], advice: str = ""
) -> list[tuple[str, Value]]:
    found: dict[str, tuple[str, Value]] = {}
    for number, name, cell in rows:
        try:
            value = read(cell)
        except CourseError as error:
            raise CourseError(f"Row {number} of {path.name}: {error}{advice}") from None
        if found.setdefault(fold(name), (name, value))[1] != value:
            raise CourseError(f"{path.name} has two different rows for {name}; keep one.")
    return list(found.values())
