"""Runs the notebooks that no earlier run has graded on the same terms."""

import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

import course_kit
import course_lib
from course_tools import sandbox
from course_tools.grading.folder import GradeFolder
from course_tools.grading.intake.archives import digest_of
from course_tools.grading.intake.submissions import Course, File
from course_tools.sandbox.coordinator.doubts import NEEDS
from course_tools.sandbox.coordinator.pool import grade_work
from course_tools.sandbox.limits import Limits
from course_tools.sandbox.work import Graded, Work

Item = TypeVar("Item")


class Grades:
    wants_values = False

    def __init__(self, folder: GradeFolder, sheets: Course, limits: Limits) -> None:
        self.folder, self.sheets, self.limits = folder, sheets, limits
        grader = _grader_digest()
        self.terms = {name: _digest([grader, limits, sheet]) for name, sheet in sheets.items()}
        self.done: dict[str, Graded] = {}
        self.reused: set[str] = set()

    def id_of(self, sheet: str, file: File) -> str:
        """A digest of all that the grade depends on."""
        return _digest([self.terms[sheet], file.cells, file.beside, file.saved])

    def of(self, sheet: str, file: File) -> Graded:
        return self.done[self.id_of(sheet, file)]

    def run(
        self, files: Iterable[tuple[str, File]], jobs: int, fresh: bool, private: list[Path]
    ) -> None:
        needed = {self.id_of(sheet, file): (sheet, file) for sheet, file in files}
        self.done = {
            id: graded
            for id, graded in ({} if fresh else self.folder.finished_work()).items()
            # A package that was missing may have been installed since.
            if id in needed and not any(why.startswith(NEEDS) for why in graded.reasons.values())
        }
        self.reused = set(self.done)
        waiting = {id: pair for id, pair in needed.items() if id not in self.done}
        work = (
            Work(
                id,
                sheet,
                file.cells,
                {p: self.folder.kept(d) for p, d in file.beside.items()},
                file.saved,
                self.wants_values,
            )
            for id, (sheet, file) in waiting.items()
        )
        with self.folder.journal(list(self.done.values())) as record:
            stream = grade_work(work, self.sheets, jobs=jobs, limits=self.limits, private=private)
            for graded in progress(stream, len(waiting), "Grading"):
                record(graded)
                self.done[graded.id] = graded


@cache
def _grader_digest() -> str:
    """A grade is reused only while the code that gave it, or that answers call, is the same."""
    folders = [Path(package.__path__[0]) for package in (course_lib, course_kit, sandbox)]
    return _digest([path.read_bytes() for each in folders for path in sorted(each.rglob("*.py"))])


def _digest(data: object) -> str:
    return digest_of(msgspec.msgpack.encode(data))


def progress(items: Iterable[Item], total: int, doing: str) -> Iterable[Item]:
    """Nothing for a run of a second or two; then a bar, redrawn seldom if it goes to a log."""
    from tqdm import tqdm

    every = 0.2 if sys.stderr.isatty() else 5
    return tqdm(
        items, doing, total, leave=False, unit=" files", delay=2, mininterval=every, miniters=1
    )
