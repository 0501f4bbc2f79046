"""Measures a running worker from outside, where the notebook cannot interfere."""

import math
import os
import sys
import time
from contextlib import suppress

import psutil

from course_tools.sandbox.limits import Limits

TICK = 0.05
MB = 1 << 20
IMPORT_SECONDS = 60.0  # that a worker may spend on loading libraries, beyond the limit
WAITING_SHARE = 0.02  # of time spent waiting for a core or a disk is charged, so that all ends
MOST_THREADS = 256
MOST_FILES = 2000
SCRATCH_FILES = 4  # all of a notebook's files together may be so many times the largest


class Meter:
    """Counts the time that a step computes or sleeps, and only a little of its wait for a core."""

    def __init__(self, pid: int, limits: Limits, slowness: float, scratch: str) -> None:
        self.pid, self.limits, self.scratch = pid, limits, scratch
        self.allowed = limits.seconds * slowness
        self.total = 0.0  # in units of the time limit
        self.charged = 0.0
        self.forgivable = IMPORT_SECONDS * slowness
        self.read_at = time.monotonic()
        self.computed: float | None = None
        self.at_start = math.inf  # bytes held before the notebook ran: the least that is known
        self.measured = False
        self.gone = False

    def restart(self) -> None:
        """A new step has begun. Its first tick is free, which spares quick steps any measuring."""
        self.charged, self.computed = 0.0, None

    def forgive(self) -> None:
        """The step has been loading a library."""
        forgiven = min(self.charged, self.forgivable)
        self.forgivable -= forgiven
        self.charged -= forgiven
        self.total -= forgiven / self.allowed

    def is_due(self) -> bool:
        return time.monotonic() - self.read_at >= TICK

    def excess(self, starting: bool) -> str:
        """What the step has done beyond its limits, to follow its name; or nothing.

        `starting` says that it is waiting to start one more process.
        """
        limits = self.limits
        try:
            worker = psutil.Process(self.pid)
            with worker.oneshot():
                status, threads = worker.status(), worker.num_threads()
                computed = sum(worker.cpu_times()[:2])
                memory = worker.memory_info().rss
        except psutil.Error:
            self.gone = True
            return ""
        self.gone = status == psutil.STATUS_ZOMBIE
        # A step that has only just begun is not blamed for a little too much left by another.
        slack = 2 if self.computed is None else 1
        self._charge(computed, status)
        others = _started_by(worker)
        for other in others:
            with suppress(psutil.Error):
                memory += other.memory_full_info().uss
        if not self.measured:
            self.at_start, self.measured = min(self.at_start, memory), True
        most_written = SCRATCH_FILES * limits.output_mb
        if self.charged > self.allowed:
            return f"was stopped at the time limit of {limits.seconds:g} s"
        if memory - self.at_start > slack * limits.memory_mb * MB:
            return out_of_memory(limits)
        if len(others) + starting > (1 if starting else slack) * limits.processes:
            return f"started more processes than the limit of {limits.processes}"
        if threads > slack * MOST_THREADS:
            return f"started more threads than the limit of {MOST_THREADS}"
        if _is_overfull(self.scratch, slack * MOST_FILES, slack * most_written * MB):
            return f"wrote more than the limit of {most_written} MB or {MOST_FILES} files"
        return ""

    def _charge(self, computed: float, status: str) -> None:
        now = time.monotonic()
        # A long gap means that the coordinator itself was held up, or the laptop was shut.
        passed, self.read_at = min(now - self.read_at, 4 * TICK), now
        if self.computed is not None:
            busy = computed - self.computed
            # Only Linux tells sleeping from waiting for a core.
            asleep = status == psutil.STATUS_SLEEPING if sys.platform == "linux" else not busy
            charge = max(busy, passed * (1 if asleep else WAITING_SHARE))
            self.charged += charge
            self.total += charge / self.allowed
        self.computed = computed


def out_of_memory(limits: Limits) -> str:
    return f"needed more memory than the limit of {limits.memory_mb} MB"


def _started_by(worker: psutil.Process) -> list[psutil.Process]:
    found: list[psutil.Process] = []
    if sys.platform == "win32":
        with suppress(psutil.Error):
            found = worker.children(recursive=True)
    else:  # by group, which finds orphans too
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if pid not in (0, worker.pid) and os.getpgid(pid) == worker.pid:
                    found.append(psutil.Process(pid))
    return found


def _is_overfull(folder: str, most_files: int, most_bytes: int) -> bool:
    waiting, files, size = [folder], 0, 0
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                files += 1
                size += entry.stat(follow_symlinks=False).st_size
                if files > most_files or size > most_bytes:
                    return True
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
    return False
