"""Keeps the grades, the feedback and the upload up to date while the marking goes on."""

import subprocess
import sys
import threading
import time
from pathlib import Path

QUIET = 2.0  # seconds without a mark, after which the grader runs
LONGEST_WAIT = 30.0  # however busy the markers are; also between tries that fail


class Publisher:
    """Runs `course grade` in a process of its own, so that the page never waits for it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.runs = 0
        self.summary = self.problem = ""  # what the last run printed, and what it complained of
        self._changes, self._published = 0, -1
        self._changed_at = self._ran_at = time.monotonic()
        self._running, self._closing = threading.Lock(), threading.Event()

    @property
    def is_current(self) -> bool:
        return self._published == self._changes

    def note_change(self) -> None:
        self._changes, self._changed_at = self._changes + 1, time.monotonic()

    def publish(self, *options: str) -> None:
        """Return once the files hold every change so far, or a problem says why they do not."""
        with self._running:
            if self.is_current and not self.problem and not options:
                return
            changes = self._changes
            command = [sys.executable, "-X", "utf8", "-P", "-m", "course_tools", "grade"]
            done = subprocess.run(
                [*command, "--out", self.folder, *options],
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,  # Ctrl+C stops the server, and lets this finish
            )
            self.summary = done.stdout
            self.problem = (done.stderr.strip() or "The grader failed.") if done.returncode else ""
            self._published, self._ran_at, self.runs = changes, time.monotonic(), self.runs + 1

    def start(self) -> None:
        threading.Thread(target=self._follow, daemon=True).start()

    def close(self) -> None:
        self._closing.set()
        self.publish()

    def _follow(self) -> None:
        while not self._closing.wait(0.25):
            now = time.monotonic()
            is_quiet = not self.is_current and now - self._changed_at > QUIET
            if is_quiet or now - self._ran_at > LONGEST_WAIT:
                self.publish()
                self._ran_at = time.monotonic()
