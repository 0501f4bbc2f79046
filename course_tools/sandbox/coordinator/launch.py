"""Starts a fresh Python that knows nothing of the instructor's environment."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import IO, Any, Protocol

import course_lib
from course_lib.errors import CourseError
from course_tools.sandbox.messages import FOLDERS, Job, Plan

# What Python needs in order to start and find its libraries.
KEPT = ("SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME", "PYTHONUSERBASE")
FIXED = {
    # With more threads a fork hangs once its parent has computed, and sums vary in their last bits.
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "CUDA_VISIBLE_DEVICES": "",
    "HF_HUB_OFFLINE": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "USER": "student",
    "PATH": os.defpath,
}
BOOT = """\
import gc, json, sys
gc.disable()
sys.path[:] = json.loads(sys.argv[1])
from course_tools.sandbox.child.{module} import main
main()
"""


class Worker(Protocol):
    """What the coordinator can do with one worker."""

    pid: int
    slowness: float
    wants_to_fork: bool  # it is waiting for permission to start a process

    def read(self, seconds: float) -> bytes | None:
        """What it has said, b"" if it has gone, or None if there is nothing yet."""

    def tell(self, data: bytes) -> None:
        """Send it one line, short enough that this cannot block. It may have gone."""

    def admit(self) -> None:
        """Let it start the process that it is waiting to start, if any."""

    def end(self, report: bool) -> int:
        """Kill it and all that it started. With `report`, wait and give its exit status."""


class Starter(Protocol):
    """Makes workers. Several threads may ask at once."""

    def start(self, plan: Plan, job: Job) -> Worker: ...

    def close(self) -> None: ...


def launch(module: str, folder: str, **streams: Any) -> subprocess.Popen[bytes]:
    """Run `main` of one of the child's modules."""
    ours = str(Path(course_lib.__file__).resolve().parent.parent)
    # The current folder may be the one with the submissions, and must shadow no library.
    paths = [os.path.abspath(path) for path in sys.path if os.path.abspath(path) != os.getcwd()]
    environment = FIXED | {name: os.environ[name] for name in KEPT if name in os.environ}
    environment |= dict.fromkeys(FOLDERS, folder)
    if sys.platform == "win32":  # conda finds its libraries by PATH
        environment["PATH"] = os.environ.get("PATH", "")
    return subprocess.Popen(
        [sys.executable, "-P", "-c", BOOT.format(module=module), json.dumps([*paths, ours])],
        cwd=folder,
        env=environment,
        start_new_session=True,
        **streams,
    )


def failed_start(log: IO[bytes]) -> CourseError:
    log.seek(0)
    said = log.read().decode(errors="replace").strip().splitlines()
    why = f" ({said[-1]})" if said else ""
    return CourseError(f"The process that runs the notebooks stopped{why}; run the command again.")
