"""The dates in Moodle's grading worksheet, as text. Its headings may be in any language."""

import re
from typing import NamedTuple

from course_tools.grading.lms.gradebook import Gradebook
from course_tools.grading.spreadsheet import Row

_DATE = re.compile(r"20\d\d\D.*\d([:.h]|時 ?)\d\d")


class Dates(NamedTuple):
    handed_in: str = ""
    due: str = ""  # their own, with any override
    extension: str = ""


def moodle_dates(book: Gradebook) -> dict[str, Dates]:
    """By participant. A draft has a time too, but has not been handed in."""
    if book.layout != "moodle":
        return {}
    table, rows = book.table, [row for _, row in book.people]
    handed_in, due = table.column("Last modified (submission)"), table.column("Due date")
    status = table.column("Status")
    if table.column("Grade") is None:
        after = range(book.grade + 1, len(table.header))
        dated = [at for at in after if _holds_dates(rows, at, "-")]
        handed_in = dated[0] if len(dated) > 1 else None  # the other is the time of grading
        # The due date lies between two other dates, which come after the status.
        dated = [at for at in range(2, book.grade) if _holds_dates(rows, at, "")]
        starts = (at for at in dated if {at + 1, at + 2} <= {*dated} and at - 1 not in dated)
        due = next((at + 1 for at in starts if any(row[at + 1] for row in rows)), None)

    def cell(row: Row, at: int | None) -> str:
        return "" if at is None else row[at].strip().strip("-")

    return {
        person.id: Dates(
            "" if person.draft else cell(row, handed_in),
            cell(row, due),
            _extension(row[2 : book.grade] if status is None else [row[status]]),
        )
        for person, row in book.people
    }


def _holds_dates(rows: list[Row], at: int, blank: str) -> bool:
    cells = (row[at].strip() for row in rows)
    return all(cell == blank or (_DATE.search(cell) and " - " not in cell) for cell in cells)


def _extension(cells: Row) -> str:
    """The status ends with it: "Submitted for grading - Extension granted until: Friday, ..."."""
    parts = (part for cell in cells for part in re.split(r"\s[-–—]\s", cell)[1:])
    return next((re.split(": |：", p)[-1].strip(" -–—") for p in parts if _DATE.search(p)), "")
