"""Each student's row of the term: a cell for each folder, and a total unless one is in doubt."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from course_tools.grading.spreadsheet import Spreadsheet, as_text
from course_tools.grading.term.parts import Entry, Part
from course_tools.grading.term.people import Individual
from course_tools.grading.term.weights import Scheme
from course_tools.grading.wording import listed


@dataclass
class Cell:
    state: Literal["scored", "missing", "held", "excused"]
    percent: float | None = None
    why: str = ""  # it is held
    entry: Entry | None = None


@dataclass
class Row:
    person: Individual
    cells: dict[str, Cell]
    percent: float | None
    dropped: list[str]
    held: list[str]  # why there is no percent

    @property
    def label(self) -> str:
        return self.person.label

    @property
    def flags(self) -> list[str]:
        """Of grades that are counted all the same."""
        counted = ((name, c.entry) for name, c in self.cells.items() if c.state == "scored")
        return [f"{name}: {'; '.join(e.flags)}" for name, e in counted if e and e.flags]

    @property
    def has_work(self) -> bool:
        return any(cell.entry for cell in self.cells.values())


def rows_of(
    people: Sequence[Individual],
    parts: Sequence[Part],
    scheme: Scheme,
    excused: Collection[tuple[Individual, str]],
) -> list[Row]:
    unknown_teams = {part.name for part in parts if any(e.hides_members for e in part.entries)}
    rows = []
    for person in people:
        cells = {
            name: Cell("excused")
            if (person, name) in excused
            else _cell(person, name, name in unknown_teams)
            for name in scheme.weights
        }
        held: dict[str, list[str]] = {}
        for name in (name for name, cell in cells.items() if cell.why and scheme.weights[name]):
            held.setdefault(cells[name].why, []).append(name)
        reasons = [f"{listed(names, 3)}: {why}" for why, names in held.items()]
        scores = {name: cell.percent for name, cell in cells.items() if cell.percent is not None}
        percent, dropped = (None, []) if held else scheme.total(scores)
        if percent is None and not held:
            reasons = ["excused from everything"]
        rows.append(Row(person, cells, percent, dropped, reasons))
    return rows


def _cell(person: Individual, part: str, has_unknown_teams: bool) -> Cell:
    own = [entry for entry in person.entries if entry.source == part]
    if any(entry.excused for entry in own):
        return Cell("excused")
    if len(own) > 1:
        advice = "drop one with `course grade --forget`"
        return Cell("held", None, f"{len(own)} submissions count for them; {advice}", own[0])
    if own:
        return Cell("held" if own[0].held else "scored", own[0].percent, own[0].held, own[0])
    if others := [other.label for other in person.may_be if part in other.sources]:
        return Cell("held", why=f"may be {' or '.join(others[:3])}; say so with --same or --apart")
    is_team = all(entry.hides_members for entry in person.entries)
    if has_unknown_teams and not is_team:
        return Cell("held", why="may be in a team there; give `course grade` its --groups")
    return Cell("missing", 0.0)


def term_table(rows: Sequence[Row], parts: Sequence[Part], delimiter: str) -> Spreadsheet:
    table = Spreadsheet(["student", *(as_text(p.name) for p in parts), "percent"], [], delimiter)
    for row in rows:
        cells = (
            "EX" if c.state == "excused" else table.number(c.percent) for c in row.cells.values()
        )
        table.rows.append([as_text(row.label), *cells, table.number(row.percent)])
    return table
