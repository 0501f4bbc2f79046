"""The warm process: imports the libraries once, then forks a worker whenever it is asked.

A notebook goes straight from the coordinator to its worker, so nothing of one student's is in
the memory that the next one inherits.
"""

import gc
import os
import shutil
import signal
import socket
from contextlib import suppress
from typing import NoReturn

from msgspec import json

from course_tools.sandbox.child import worker
from course_tools.sandbox.confinement.confine import Confinement, die_with_parent
from course_tools.sandbox.messages import (
    END,
    FORK,
    PLAN,
    REQUEST,
    STATUS,
    Job,
    Plan,
    Ready,
    Setting,
    line,
    receive_exactly,
)
from course_tools.sandbox.outline import ParsedSheet


class Host:
    def __init__(self, control: socket.socket, setting: Setting) -> None:
        self.runner = worker.prepare(setting)
        self.control = control
        self.confinement = Confinement(setting)
        self.slowness = worker.slowness()
        self.worksheets: dict[str, ParsedSheet] = {}
        # A worker is reaped only once the coordinator is done with it, so its id stays its own.
        self.running: set[int] = set()
        self.ending: set[int] = set()

    def serve(self) -> None:
        while True:
            request, descriptors, _, _ = socket.recv_fds(self.control, REQUEST.size, 1)
            if not request:
                return
            kind, number = REQUEST.unpack(request)
            if kind == PLAN:
                plan = json.decode(receive_exactly(self.control, number), type=Plan)
                self.worksheets[plan.sheet.name] = worksheet = worker.load(plan)
                worker.warm_caches(worksheet)
                self.confinement.measure()
                gc.freeze()  # or each worker's collector would copy every page
            elif kind == FORK:
                if not (pid := os.fork()):
                    self._become_worker(descriptors[0])
                self.running.add(pid)
                os.close(descriptors[0])
            elif kind in (END, STATUS):
                self._end(number, report=kind == STATUS)

    def end_all(self) -> None:
        for pid in self.running:
            _kill(pid)
        for pid in self.running | self.ending:
            os.waitpid(pid, 0)

    def _end(self, pid: int, report: bool) -> None:
        _kill(pid)
        self.running.remove(pid)
        if report:
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            self.control.sendall(REQUEST.pack(STATUS, status))
        else:
            self.ending.add(pid)
        self.ending = {pid for pid in self.ending if not os.waitpid(pid, os.WNOHANG)[0]}

    def _become_worker(self, descriptor: int) -> NoReturn:
        try:
            self.control.close()
            os.setsid()
            die_with_parent()
            gc.enable()
            channel = socket.socket(fileno=descriptor)
            with channel.makefile("rb") as incoming:
                job = json.decode(incoming.readline(), type=Job)
            gate = self.confinement.apply(job.scratch, gated=True)
            socket.send_fds(channel, [line(Ready(os.getpid(), self.slowness))], gate)
            for listener in gate:
                os.close(listener)
            worker.silence(2)
            worker.serve(self.runner, self.worksheets[job.sheet], job, descriptor, descriptor)
        except Exception as error:
            os.write(2, f"{error}\n".encode())
        finally:
            os._exit(1)


def _kill(pid: int) -> None:
    for kill in (os.killpg, os.kill):  # the second, in case it has not yet made its group
        with suppress(ProcessLookupError):
            kill(pid, signal.SIGKILL)


def main() -> None:
    control = socket.socket(fileno=os.dup(0))
    worker.silence(0, 1)
    _, size = REQUEST.unpack(receive_exactly(control, REQUEST.size))
    setting = json.decode(receive_exactly(control, size), type=Setting)
    host = Host(control, setting)
    try:
        host.serve()
    finally:  # the coordinator has finished, or has been killed
        host.end_all()
        shutil.rmtree(setting.scratch, ignore_errors=True)
    os._exit(0)
