"""What can be told about a notebook without running it."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec import Struct

from course_kit.checking.probing.starter import is_starter
from course_tools.sandbox.help_calls import without_help
from course_tools.sandbox.messages import Plan
from course_tools.sandbox.statements import Statement, read_cell, transformer


class Placed(Struct, eq=False):
    """A statement in a notebook. Cells are the code cells, counted from 1."""

    statement: Statement
    cell: int
    id: str
    starts: str = ""  # the exercise whose untouched starter this is


class ParsedSheet:
    """A worksheet's own cells, read once for a whole class."""

    def __init__(self, plan: Plan) -> None:
        transformer()
        sheet = plan.sheet
        self.probes = {probe.name: probe for probe in plan.probes}
        self.public, self.growth = self.probes | plan.public, plan.growth
        self.twins = {name: twin for probe in plan.probes for name, twin in probe.twins.items()}
        marks = [
            source
            for name in self.probes
            for source in (f'check("{name}", {name})', f'hint("{name}")')
        ]
        self.cells = {
            source.strip(): read_cell(source, f"<cell {number} of {sheet.name}>")
            for number, source in enumerate([*sheet.given, *sheet.demonstrations, *marks], 1)
        }
        self.given = [part for source in sheet.given for part in self.cells[source.strip()]]
        self.demonstrations = {
            part.source
            for source in [*sheet.demonstrations, *marks]
            for part in self.cells[source.strip()]
        } - {part.source for part in self.given}
        self.starter_names = {
            name: {part.reads - {"__doc__"} for part in read_cell(probe.starter, "<starter>")}
            for name, probe in self.probes.items()
        }

    def is_starter(self, statement: Statement, name: str) -> bool:
        """Most attempts are told by the names that they use, without comparing syntax trees."""
        return (
            statement.code is not None
            and statement.reads - {"__doc__"} in self.starter_names.get(name, ())
            and is_starter(statement.source, self.probes[name])
        )


class Outline:
    """A notebook's statements, and which of them each answer rests on."""

    def __init__(
        self,
        worksheet: ParsedSheet,
        cells: list[str],
        read: Callable[[str, int], list[Statement]] | None = None,
    ) -> None:
        self.worksheet = worksheet
        self.placed: list[Placed] = []
        self.writers: dict[str, list[Placed]] = defaultdict(list)
        for number, source in enumerate(cells, 1):
            statements = worksheet.cells.get(source.strip())
            if statements is None:
                statements = read(source, number) if read else read_cell(source, f"<cell {number}>")
            for index, statement in enumerate(statements):
                self.placed.append(self._place(statement, number, index))
        self._restore_given()
        self.needed = self.behind(worksheet.probes)
        self.last_checks = {name: part for part in self.placed for name in part.statement.checks}

    def behind(self, names: Iterable[str]) -> set[str]:
        """These names, and all that their definitions may read, directly or not."""
        found: set[str] = set()
        waiting = list(names)
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                for writer in self.writers.get(name, ()):
                    if not writer.statement.imports:
                        waiting += writer.statement.reads
        return found

    def attempts(self, name: str) -> list[Placed]:
        """The statements of the student's own that define an exercise's name."""
        return [
            part
            for part in self.writers.get(name, ())
            if name in part.statement.binds and not part.starts and not part.statement.imports
        ]

    def has_starter(self, name: str) -> bool:
        return any(part.starts == name for part in self.writers.get(name, ()))

    def is_blank(self) -> bool:
        """Whether every starter is there, and no statement that the worksheet did not come with."""
        sheet = self.worksheet
        handed_out = sheet.demonstrations | {statement.source for statement in sheet.given}
        return all(map(self.has_starter, sheet.probes)) and all(
            part.starts
            or part.statement.source in handed_out
            or not without_help(part.statement.source)
            or any(sheet.is_starter(part.statement, name) for name in sheet.probes)
            for part in self.placed
        )

    def is_needed(self, part: Placed) -> bool:
        statement = part.statement
        return not (
            self.needed.isdisjoint(statement.binds) and self.needed.isdisjoint(statement.alters)
        )

    def _place(self, statement: Statement, cell: int, index: int) -> Placed:
        part = Placed(statement, cell, f"cell {cell}.{index}")
        for name in statement.binds | statement.alters:
            self.writers[name].append(part)
            if self.worksheet.is_starter(statement, name):
                part.starts = name
        return part

    def _restore_given(self) -> None:
        """Put back what answers use of a given cell that was deleted after it had run."""
        bound = {name for part in self.placed for name in part.statement.binds}
        for index, statement in reversed(list(enumerate(self.worksheet.given))):
            lost = statement.binds - bound
            if lost and lost & self.behind(self.worksheet.probes):
                self.placed.insert(0, self._place(statement, 0, index))
