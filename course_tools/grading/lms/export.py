"""The gradebook that a grade folder keeps, so that every run can fill it in again."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from course_lib.errors import CourseError
from course_tools.grading.intake.archives import digest_of
from course_tools.grading.intake.roster import Match
from course_tools.grading.lms.gradebook import parse_gradebook
from course_tools.grading.lms.upload import fill, points_possible
from course_tools.grading.records import Results
from course_tools.grading.state import Export
from course_tools.grading.wording import number


def read_export(path: Path) -> tuple[Export, bytes]:
    if not path.is_file():
        raise CourseError(f"There is no gradebook at {path}.")
    data, saved = path.read_bytes(), datetime.fromtimestamp(path.stat().st_mtime)
    name = path.name.encode(errors="replace").decode()
    return Export(name, digest_of(data), f"{saved:%Y-%m-%d %H:%M}"), data


@dataclass
class OpenExport:
    export: Export
    data: bytes

    def __post_init__(self) -> None:
        export = self.export
        self.book = parse_gradebook(self.data, export.file, export.column, export.encoding)
        self.possible = points_possible(self.book, export.points_possible, export.scale)

    def filled(self, results: Results, matches: dict[str, Match]) -> tuple[bytes, list[str]]:
        """`upload.csv`, and what there is to say about it."""
        table, lines = fill(self.book, results, matches, self.possible, self.export.scale)
        flags = " ".join(_flags(self.export))
        source = (
            f"The gradebook is {self.export.file}, saved on {self.export.saved}"
            f"{f', with {flags}' * bool(flags)}. If the class or this column has changed in the "
            "LMS since then, give --gradebook a new export."
        )
        return table.encode(), [lines[0], source, *lines[1:]]


def lapsed_options(old: Export | None, new: Export) -> list[str]:
    """A new export has only the options that come with it, which may change every grade."""
    given = {flag.split()[0] for flag in _flags(new)}
    lapsed = [flag for flag in _flags(old) if flag.split()[0] not in given] if old else []
    return [f"The last gradebook had {flag}, and this one does not." for flag in lapsed]


def _flags(export: Export) -> Iterator[str]:
    if not export.scale:
        yield "--no-scale"
    if export.points_possible:
        yield f"--points-possible {number(export.points_possible)}"
