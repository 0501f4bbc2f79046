"""The coordinator's side of workers that are spawned, one Python each."""

import os
import queue
import signal
import sys
import tempfile
import threading
from contextlib import suppress
from subprocess import PIPE, TimeoutExpired

import psutil
from msgspec import DecodeError, json

from course_tools.sandbox.coordinator.launch import failed_start, launch
from course_tools.sandbox.messages import Job, Plan, Ready, Setting, line


class Spawner:
    def __init__(self, setting: Setting) -> None:
        self.setting = setting

    def start(self, plan: Plan, job: Job) -> "Spawned":
        return Spawned(self.setting, plan, job)

    def close(self) -> None:
        """Nothing is kept between workers."""


class Spawned:
    def __init__(self, setting: Setting, plan: Plan, job: Job) -> None:
        with tempfile.TemporaryFile() as log:
            self.process = launch("cold", job.scratch, stdin=PIPE, stdout=PIPE, stderr=log)
            assert self.process.stdin and self.process.stdout
            self.orders, self.output = self.process.stdin, self.process.stdout
            self.tell(line(setting) + line(plan) + line(job))
            try:
                ready = json.decode(self.output.readline(), type=Ready)
            except DecodeError as error:
                self.process.kill()
                self.process.communicate()
                raise failed_start(log) from error
        # On Windows a virtual environment's Python is a launcher, and this is its child's id.
        self.pid, self.slowness = ready.pid, ready.slowness
        self.said: queue.Queue[bytes] = queue.Queue(maxsize=16)
        self.ended = self.wants_to_fork = False
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        """Windows cannot wait on a pipe for a limited time, but it can on a queue."""
        with self.output:
            while not self.ended:
                chunk = self.output.read1(1 << 16)  # type: ignore[attr-defined]
                self.said.put(chunk)
                if not chunk:
                    return

    def read(self, seconds: float) -> bytes | None:
        try:
            return self.said.get(timeout=seconds)
        except queue.Empty:
            return None

    def tell(self, data: bytes) -> None:
        with suppress(OSError):
            self.orders.write(data)
            self.orders.flush()

    def admit(self) -> None:
        """A spawned worker does not ask: its processes are counted after they start."""

    def end(self, report: bool) -> int:
        self.ended = True
        if sys.platform == "win32":
            with suppress(TimeoutExpired):
                self.process.wait(0.2 if report else 0)
            with suppress(psutil.Error):
                for child in psutil.Process(self.process.pid).children(recursive=True):
                    with suppress(psutil.Error):
                        child.kill()
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
        self.process.kill()
        with suppress(OSError):
            self.orders.close()
        while not self.said.empty():
            self.said.get()
        return self.process.wait()
