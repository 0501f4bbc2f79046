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
from functools import partial
from pathlib import Path

from course_kit.checking.data.keys import Key, Sheet
from course_kit.checking.data.results import Result
from course_lib.errors import CourseError
from course_tools.sandbox.coordinator.doubts import NOT_RUN_AGAIN, doubt_about, shows_more
from course_tools.sandbox.coordinator.forked import Forker
from course_tools.sandbox.coordinator.launch import Starter
from course_tools.sandbox.coordinator.spawned import Spawner
from course_tools.sandbox.coordinator.supervisor import Finding, Supervisor
from course_tools.sandbox.coordinator.verdicts import Verdicts, values_of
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
        self.plans = {name: _plan(*sheet) for name, sheet in sheets.items()}
        self.private = [str(path.resolve()) for path in private]
        self.starters: dict[tuple[bool, bool], tuple[Starter, str]] = {}
        self.lock = threading.Lock()
        self.stop = threading.Event()
        self.verdicts = Verdicts()

    def grade(self, work: Work) -> Graded:
        keys = self.sheets[work.sheet][1]
        findings = self._run(work, shell=False)
        results = self.verdicts.on_all(keys, findings)
        untried = {r.name for r in results if _deserves_a_shell(r, findings.get(r.name), work)}
        if untried:
            again = self._run(work, shell=True)
            untried -= again.keys()
            for at, result in enumerate(self.verdicts.on_all(keys, again)):
                if result.name in again and _merit(result) > _merit(results[at]):
                    results[at], findings[result.name] = result, again[result.name]
                elif result.name in again.keys() & findings.keys():
                    findings[result.name].step.causes += again[result.name].step.causes
        graded = Graded(
            work.id,
            results,
            {name: found.step.code for name, found in findings.items() if found.step.code},
            {name: found.step.note for name, found in findings.items() if found.step.note},
        )
        for key, result in zip(keys, results, strict=True):
            finding = findings.get(key.name)
            if finding and key.probe.kind != "written" and not result.passed:
                best = max((self.verdicts.on(key, old).score for old in finding.earlier), default=0)
                doubt = doubt_about(result, finding, best, work.saved.get(key.name))
                if doubt := doubt or (NOT_RUN_AGAIN if key.name in untried else None):
                    graded.reasons[key.name], result.doubt = doubt
        if work.wants_values:
            graded.values = {name: values_of(name, found) for name, found in findings.items()}
        return graded

    def _run(self, work: Work, shell: bool) -> dict[str, Finding]:
        sheet, keys = self.sheets[work.sheet]
        plan = self.plans[work.sheet]
        torch = any(probe.needs_torch for probe in plan.probes) or any(
            "import" in cell and TORCH.search(cell) and cell not in sheet.demonstrations
            for cell in [*sheet.given, *work.cells]
        )
        supervisor = Supervisor(plan, self.limits, self.stop, partial(self.verdicts.requests, keys))
        return supervisor.run(work, *self._starter(torch, shell))

    def close(self) -> None:
        for starter, folder in self.starters.values():
            starter.close()
            with suppress(RecursionError):
                shutil.rmtree(folder, ignore_errors=True)

    def _starter(self, torch: bool, shell: bool) -> tuple[Starter, str]:
        """One for each need, since a process with fewer libraries forks several times faster."""
        with self.lock:
            if (torch, shell) not in self.starters:
                folder = os.path.realpath(tempfile.mkdtemp(prefix="course-workers-"))
                setting = Setting(self.limits, folder, self.private, os.getpid(), torch, shell)
                self.starters[torch, shell] = (Forker if can_fork() else Spawner)(setting), folder
            return self.starters[torch, shell]


def _plan(sheet: Sheet, keys: list[Key]) -> Plan:
    studies = {key.name: (key.public or key).study for key in keys}
    return Plan(
        sheet,
        [key.probe for key in keys],
        {key.name: key.public.probe for key in keys if key.public},
        {name: study.growth for name, study in studies.items() if study and study.growth},
    )


def _deserves_a_shell(result: Result, finding: Finding | None, work: Work) -> bool:
    """Whether points were lost that a real kernel may give."""
    if finding is None or result.status in ("passed", "written"):
        return False
    return (
        finding.step.imitated or bool(work.files) or shows_more(work.saved.get(result.name), result)
    )


def _merit(result: Result) -> tuple[float, bool, bool, bool]:
    """Of two runs with one score, the one that tells the student more."""
    was_tried = bool(result.cases) or result.status == "ready_made"
    return result.score, bool(result.text), result.mistake is not None, was_tried
