"""The coordinator's side of the warm process, and of the workers that it forks."""

import os
import select
import socket
import tempfile
import threading
from contextlib import suppress

from msgspec import json

from course_tools.sandbox.confinement import seccomp
from course_tools.sandbox.coordinator.launch import failed_start, launch
from course_tools.sandbox.messages import (
    END,
    FORK,
    PLAN,
    REQUEST,
    SETTING,
    STATUS,
    Job,
    Plan,
    Ready,
    Setting,
    line,
    receive_exactly,
)


class Forker:
    def __init__(self, setting: Setting) -> None:
        self.control, theirs = socket.socketpair()
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self.process = launch("warm", setting.scratch, stdin=theirs, stderr=self.log)
        self.lock = threading.Lock()
        self.planned: set[str] = set()
        self._send(SETTING, json.encode(setting))

    def start(self, plan: Plan, job: Job) -> "Forked":
        ours, theirs = socket.socketpair()
        try:
            with theirs, self.lock:
                if job.sheet not in self.planned:
                    self._send(PLAN, json.encode(plan))
                    self.planned.add(job.sheet)
                socket.send_fds(self.control, [REQUEST.pack(FORK, 0)], [theirs.fileno()])
            ours.sendall(line(job))
            said, gate, _, _ = socket.recv_fds(ours, 1 << 16, 1)
            if not said:
                raise ConnectionResetError
        except OSError as error:
            ours.close()
            raise failed_start(self.log) from error
        return Forked(self, ours, said, gate)

    def end(self, pid: int, report: bool) -> int:
        try:
            with self.lock:
                self.control.sendall(REQUEST.pack(STATUS if report else END, pid))
                if report:
                    return REQUEST.unpack(receive_exactly(self.control, REQUEST.size))[1]
        except OSError as error:
            raise failed_start(self.log) from error
        return 0

    def close(self) -> None:
        self.control.close()
        self.process.wait()
        self.log.close()

    def _send(self, kind: int, data: bytes) -> None:
        self.control.sendall(REQUEST.pack(kind, len(data)) + data)


class Forked:
    def __init__(
        self, forker: Forker, channel: socket.socket, said: bytes, gate: list[int]
    ) -> None:
        first, _, self.unread = said.partition(b"\n")
        ready = json.decode(first, type=Ready)
        self.pid, self.slowness = ready.pid, ready.slowness
        self.forker, self.channel, self.gate = forker, channel, gate
        self.wants_to_fork = False
        self.events = select.poll()
        for descriptor in (channel.fileno(), *gate):
            self.events.register(descriptor, select.POLLIN)

    def read(self, seconds: float) -> bytes | None:
        if self.unread:
            unread, self.unread = self.unread, b""
            return unread
        events = dict(self.events.poll(seconds * 1000))
        if self.channel.fileno() in events:
            try:
                return self.channel.recv(1 << 18)
            except ConnectionError:
                return b""
        self.wants_to_fork = any(event & select.POLLIN for event in events.values())
        return None

    def tell(self, data: bytes) -> None:
        with suppress(OSError):
            self.channel.sendall(data)

    def admit(self) -> None:
        if self.wants_to_fork:
            self.wants_to_fork = False
            seccomp.admit(self.gate[0])

    def end(self, report: bool) -> int:
        try:
            return self.forker.end(self.pid, report)
        finally:
            self.channel.close()
            for listener in self.gate:
                os.close(listener)
