"""A spawned worker, for systems without a safe fork: it imports, then runs one notebook."""

import gc
import os
import signal
import sys
import threading
import time

from msgspec import json

from course_tools.sandbox.child import worker
from course_tools.sandbox.confinement.confine import Confinement
from course_tools.sandbox.messages import Job, Plan, Ready, Setting, line


def main() -> None:
    channel = os.dup(1)
    worker.silence(1)
    setting = json.decode(sys.stdin.buffer.readline(), type=Setting)
    plan = json.decode(sys.stdin.buffer.readline(), type=Plan)
    job = json.decode(sys.stdin.buffer.readline(), type=Job)
    orders = os.dup(0)
    worker.silence(0)
    runner = worker.prepare(setting)
    worksheet = worker.load(plan)
    gc.freeze()
    gc.enable()
    Confinement(setting).apply(job.scratch, gated=False)
    threading.Thread(target=_follow, args=[setting.coordinator], daemon=True).start()
    os.write(channel, line(Ready(os.getpid(), worker.slowness())))
    worker.silence(2)
    worker.serve(runner, worksheet, job, channel, orders)


def _follow(coordinator: int) -> None:
    """End when the coordinator does, however that comes about."""
    try:
        if sys.platform == "win32":
            import psutil

            psutil.Process(coordinator).wait()
        else:
            parent = os.getppid()
            while os.getppid() == parent != 1:
                time.sleep(0.2)
            os.killpg(0, signal.SIGKILL)
    finally:
        os._exit(1)
