"""Runs one notebook to its end, starting a new worker after each hang or crash."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress

from msgspec import DecodeError, Struct, json

from course_kit.checking.data.observations import Request
from course_tools.sandbox.coordinator.launch import Starter, Worker
from course_tools.sandbox.coordinator.meter import MB, TICK, Meter, out_of_memory
from course_tools.sandbox.limits import Limits
from course_tools.sandbox.messages import (
    Begun,
    Done,
    Job,
    Loading,
    Looked,
    Message,
    Plan,
    Seen,
    Spent,
    Step,
    Wanted,
    line,
)
from course_tools.sandbox.work import Work

MOST_WORKERS = 40  # for one notebook
MOST_TIME = 60  # for one worker, in units of the time limit
MOST_EARLIER = 5  # replaced definitions of one exercise that are judged
MOST_MESSAGES = 200_000
CRASHED = "crashed"
GARBLED = "interfered with the grader"

_decode = json.Decoder(Message).decode


class Finding(Struct):
    """What the workers found of one exercise."""

    step: Step
    observation: bytes = b""
    fault: str = ""
    earlier: "list[Finding]" = []  # of the definitions that this one replaced
    closer: bytes = b""


class Supervisor:
    def __init__(
        self,
        plan: Plan,
        limits: Limits,
        stop: threading.Event,
        wanted: Callable[[dict[str, Finding]], dict[str, Request]],
    ) -> None:
        self.plan, self.limits, self.stop, self.wanted = plan, limits, stop, wanted
        self.findings: dict[str, Finding] = {}
        self.cut_short: dict[str, Finding] = {}  # by step: probes that ended their worker
        self.faults: dict[str, str] = {}
        self.step = Step("start")

    def run(self, work: Work, starter: Starter, folder: str) -> dict[str, Finding]:
        cells = [cell.encode(errors="replace").decode() for cell in work.cells]
        for _ in range(MOST_WORKERS):
            scratch = tempfile.mkdtemp(dir=folder)
            try:
                job = Job(self.plan.sheet.name, cells, scratch, self.faults, work.files)
                fault = self._attend(starter.start(self.plan, job), scratch)
            finally:
                _remove(scratch)
            if not fault:
                break
            if finding := self.findings.get(self.step.exercise):
                finding.fault = finding.fault or fault
                self.cut_short[self.step.id] = finding
            if self.step.id in self.faults:  # skipping it did not help
                break
            self.faults[self.step.id] = fault
        return self.findings

    def _attend(self, worker: Worker, scratch: str) -> str:
        """What ended the worker before its time, or nothing."""
        fault = ""
        self.step = Step("start")
        try:
            meter = Meter(worker.pid, self.limits, worker.slowness, scratch)
            fault = self._listen(worker, meter, self._hear)
            if not fault and (requests := self.wanted(self.findings)):
                # The requests show which answers are wrong, so nothing that follows may count.
                worker.tell(line(Wanted(requests)))
                meter.restart()
                self._listen(worker, meter, self._hear_closer)
        finally:
            status = worker.end(report=bool(fault))
        return _describe_exit(status) if fault == CRASHED else fault

    def _listen(
        self, worker: Worker, meter: Meter, hear: Callable[[Message, Meter], str | None]
    ) -> str:
        unfinished = bytearray()
        heard = 0
        while not self.stop.is_set():
            chunk = worker.read(TICK)
            if chunk == b"" or (chunk is None and meter.gone):
                return CRASHED
            if chunk:
                unfinished += chunk
                lines = unfinished.split(b"\n") if b"\n" in chunk else [unfinished]
                unfinished = lines[-1]
                for number, text in enumerate(lines, 1):
                    if len(text) > self.limits.output_mb * MB:
                        return f"returned more than the limit of {self.limits.output_mb} MB"
                    if number == len(lines):
                        break
                    try:
                        message = _decode(text)
                    except (DecodeError, RecursionError, UnicodeError):
                        return GARBLED
                    if (ending := hear(message, meter)) is not None:
                        return ending
                heard += len(lines)
            if chunk is None or meter.is_due():
                if excess := meter.excess(worker.wants_to_fork):
                    return excess
                if meter.total > MOST_TIME or heard > MOST_MESSAGES:
                    return "was stopped because the notebook as a whole ran for too long"
                worker.admit()
        raise CancelledError

    def _hear(self, message: Message, meter: Meter) -> str | None:
        """Take in one message. If it is the last, say what went wrong, if anything did."""
        match message:
            case Begun():
                meter.at_start = min(meter.at_start, message.memory)
            case Step():
                if message.exercise in self.plan.sheet.exercises:
                    finding = self.cut_short.get(message.id) or Finding(message)
                    if (last := self.findings.get(message.exercise)) and last is not finding:
                        finding.earlier, last.earlier = [*last.earlier, last][-MOST_EARLIER:], []
                    self.findings[message.exercise] = finding
                self.step = message
                meter.restart()
            case Seen():
                if self.step.exercise not in self.findings:
                    return GARBLED
                self.findings[self.step.exercise].observation = bytes(message.observation)
                meter.restart()
            case Loading():
                meter.forgive()
            case Spent():
                return out_of_memory(self.limits)
            case Done():
                return ""
        return None

    def _hear_closer(self, message: Message, meter: Meter) -> str | None:
        if isinstance(message, Loading):
            meter.forgive()
            return None
        finding = self.findings.get(message.exercise) if isinstance(message, Looked) else None
        if finding is None or finding.closer or not isinstance(message, Looked):
            return ""
        finding.closer = bytes(message.look)
        meter.restart()
        return None


def _describe_exit(status: int) -> str:
    if status >= 0:
        return f"ended Python itself, with exit status {status}"
    with suppress(ValueError):
        return f"crashed Python ({signal.Signals(-status).name})"
    return "crashed Python"


def _remove(scratch: str) -> None:
    try:
        os.rmdir(scratch)
    except OSError:
        with suppress(RecursionError):
            shutil.rmtree(scratch, ignore_errors=True)
