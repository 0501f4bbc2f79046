"""Keeps `jobs` workers busy, with only a few notebooks in memory at a time."""

import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import closing, suppress
from pathlib import Path

from course_kit.checking.data.keys import Key, Sheet
from course_lib.errors import CourseError
from course_tools.sandbox.coordinator.forked import Forker
from course_tools.sandbox.coordinator.launch import Starter
from course_tools.sandbox.coordinator.spawned import Spawner
from course_tools.sandbox.coordinator.supervisor import Supervisor
from course_tools.sandbox.coordinator.verdicts import Verdicts
from course_tools.sandbox.limits import Limits
from course_tools.sandbox.messages import Plan, Setting
from course_tools.sandbox.work import Graded, Work

AHEAD = 4  # notebooks queued for each job, so that a slow consumer leaves no core idle
TORCH = re.compile(r"^[ \t]*(?:import|from) .*\b(?:torch|course_lib\.models)\b", re.MULTILINE)


def can_fork() -> bool:
    """macOS's own libraries are not safe after a fork, and Windows has none."""
    return sys.platform == "linux" and os.environ.get("COURSE_WORKERS") != "spawn"


def grade_work(
    work: Iterable[Work],
    sheets: dict[str, tuple[Sheet, list[Key]]],
    *,
    jobs: int,
    limits: Limits,
    private: list[Path],
) -> Iterator[Graded]:
    """Grade each notebook, lazily and in any order. Workers cannot read the `private` folders."""
    if jobs < 1:
        raise CourseError("The number of jobs must be 1 or more.")
    with closing(Pool(sheets, limits, private)) as pool:
        threads = ThreadPoolExecutor(jobs)
        pending: set[Future[Graded]] = set()
        try:
            for notebook in work:
                pending.add(threads.submit(pool.grade, notebook))
                patience = None if len(pending) >= AHEAD * jobs else 0
                finished, pending = wait(pending, patience, FIRST_COMPLETED)
                for future in finished:
                    yield future.result()
            for future in as_completed(pending):
                yield future.result()
        finally:
            pool.stop.set()
            threads.shutdown(cancel_futures=True)


class Pool:
    def __init__(
        self, sheets: dict[str, tuple[Sheet, list[Key]]], limits: Limits, private: list[Path]
    ) -> None:
        self.sheets, self.limits = sheets, limits
        self.private = [str(path.resolve()) for path in private]
        self.starters: dict[bool, tuple[Starter, str]] = {}
        self.lock = threading.Lock()
        self.stop = threading.Event()
        self.verdicts = Verdicts()

    def grade(self, work: Work) -> Graded:
        sheet, keys = self.sheets[work.sheet]
        plan = Plan(sheet, [key.probe for key in keys])
        cells = [cell.encode(errors="replace").decode() for cell in work.cells]
        torch = any(probe.needs_torch for probe in plan.probes) or any(
            "import" in cell and TORCH.search(cell) and cell not in sheet.demonstrations
            for cell in [*sheet.given, *cells]
        )
        findings = Supervisor(plan, self.limits, self.stop).run(cells, *self._starter(torch))
        return Graded(
            work.id,
            [self.verdicts.on(key, findings.get(key.name)) for key in keys],
            {name: found.step.code for name, found in findings.items() if found.step.code},
            {name: found.step.note for name, found in findings.items() if found.step.note},
        )

    def close(self) -> None:
        for starter, folder in self.starters.values():
            starter.close()
            with suppress(RecursionError):
                shutil.rmtree(folder, ignore_errors=True)

    def _starter(self, torch: bool) -> tuple[Starter, str]:
        """One with torch and one without, which forks several times faster."""
        with self.lock:
            if torch not in self.starters:
                folder = os.path.realpath(tempfile.mkdtemp(prefix="course-workers-"))
                setting = Setting(self.limits, folder, self.private, os.getpid(), torch)
                self.starters[torch] = (Forker if can_fork() else Spawner)(setting), folder
            return self.starters[torch]
