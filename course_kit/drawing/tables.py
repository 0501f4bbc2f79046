"""A table that the notebook's own theme styles, and whose text the tests compare."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from course_kit.drawing.text import number, printable
from course_lib.errors import CourseError
from course_lib.tables import Line, Table

_STARTS_AS_NUMBER = re.compile(r"[-−+×x$~]?\s?[\d∞]|NaN$|$")


@dataclass(frozen=True, repr=False)
class NotebookTable:
    """Rows of text that show as a table when they end a cell. Made by `table`."""

    header: list[str]
    rows: list[list[str]]
    title: str
    total: bool

    def _laid_out(self, show: Callable[[str], str]) -> Table:
        text_columns = tuple(
            index
            for index in range(len(self.header))
            if not all(_STARTS_AS_NUMBER.match(row[index]) for row in self.rows)
        )
        lines = [
            Line(tuple(map(show, row)), is_header=self.total and place == len(self.rows))
            for place, row in enumerate(self.rows, start=1)
        ]
        return Table(show(self.title), tuple(map(show, self.header)), 0, lines, (), text_columns)

    def __repr__(self) -> str:
        return self._laid_out(str).text()

    def _repr_html_(self) -> str:
        return self._laid_out(printable).html_table("font-size:13px")


def _cell(value: object, fmt: str) -> str:
    if isinstance(value, Integral) and not isinstance(value, bool):
        return number(int(value), ",")
    if isinstance(value, Real) and not isinstance(value, bool):
        return number(float(value), fmt)
    return "" if value is None else str(value)


def table(
    header: Sequence[object],
    rows: Iterable[Iterable[object]],
    *,
    title: str = "",
    fmt: str = ",.2f",
    total: bool = False,
) -> NotebookTable:
    """Whole numbers get commas and other numbers `fmt`. With `total`, the last row is bold."""
    cells = [[_cell(value, fmt) for value in row] for row in rows]
    if any(len(row) != len(header) for row in cells):
        raise CourseError(f"Every row of this table needs {len(header)} cells, like its header.")
    return NotebookTable([str(name) for name in header], cells, title, total)
