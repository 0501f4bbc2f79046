"""A worker loads what is shared, takes one notebook, confines itself, runs it and exits."""

import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import NoReturn

from msgspec import Struct, json

from course_kit.checking.probing.observe import observe
from course_kit.checking.probing.starter import is_starter
from course_tools.sandbox.child import stand_ins
from course_tools.sandbox.child.runner import Runner
from course_tools.sandbox.messages import (
    FOLDERS,
    Begun,
    Done,
    Job,
    Loading,
    Plan,
    Setting,
    Spent,
    Wanted,
    line,
)
from course_tools.sandbox.outline import ParsedSheet
from course_tools.sandbox.statements import transformer

TORCH_PACKAGES = ("course_lib.models", "course_lib.training", "course_kit.weights")
USUAL_SECONDS = 0.02  # for `slowness`'s sum: about twice what an ordinary machine takes


def prepare(setting: Setting) -> type[Runner]:
    """Everything that need not wait for a worksheet. Returns what is to run the notebooks."""
    runner = Runner
    if setting.shell:
        from course_tools.sandbox.child.shell import ShellRunner

        runner = ShellRunner
        # `%run` on a notebook would spend seconds of the time limit on this optional checker.
        sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
        import_module("matplotlib").use("agg")
        import_module("matplotlib.pyplot")
    if sys.platform == "linux":
        from course_tools.sandbox.child import semaphores

        semaphores.install()
    transformer()
    warnings.simplefilter("ignore")
    stand_ins.install(real_libraries=setting.shell)
    import_module("numpy.random")
    if setting.torch:
        with suppress(ImportError):  # the notebook that needs it will say so
            import_module("torch").set_num_threads(1)
    sys.setswitchinterval(0.0005)  # a busy thread left by one cell must not stall the answers
    return runner


def load(plan: Plan) -> ParsedSheet:
    """Read a worksheet, and import what its notebooks and probes will."""
    worksheet = ParsedSheet(plan)
    for statement in worksheet.given:
        if statement.imports and statement.code:
            with suppress(Exception):
                exec(statement.code, {})
    ready_made = [path for probe in plan.probes for path in probe.ready_made]
    for path in [*worksheet.twins.values(), *ready_made]:
        library = path.replace(":", ".").partition(".")[0]
        needs_torch = path.startswith(TORCH_PACKAGES)
        if ("torch" if needs_torch else library) in sys.modules:
            with suppress(Exception):
                resolve_name(path)
    return worksheet


def warm_caches(worksheet: ParsedSheet) -> None:
    """Fill the caches that every worker would otherwise fill, and throw away, for itself."""
    for probe in worksheet.probes.values():
        is_starter(probe.starter, probe)
        if probe.kind in ("function", "module"):
            with suppress(Exception):
                observe(probe, lambda *args, **kwargs: args, {})


def slowness() -> float:
    """By how much to stretch the time limit on this machine."""
    start = time.process_time()
    sum(number * number for number in range(150_000))
    return max(1.0, (time.process_time() - start) / USUAL_SECONDS)


def serve(
    runner: type[Runner], worksheet: ParsedSheet, job: Job, channel: int, orders: int
) -> NoReturn:
    """Run a student's code. The process must be confined by now."""
    send = _sender(channel)
    leave = os._exit
    try:
        os.chdir(job.scratch)
        os.environ.update(dict.fromkeys(FOLDERS, job.scratch))
        tempfile.tempdir = job.scratch
        lay_out(job.files)
        sys.path.append(os.getcwd())
        sys.argv = [""]
        sys.stdout = sys.stderr = stand_ins.Sink()
        stand_ins.IMPORTER.on_load = lambda: send(Loading())
        if sys.platform == "linux":
            import resource

            send(Begun(1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
        notebook = runner(worksheet, job, send)
        notebook.run()
        send(Done())
        with open(orders, "rb", closefd=False) as incoming:
            wanted = json.decode(incoming.readline(), type=Wanted)
        for name, request in wanted.requests.items():
            with suppress(Exception):  # the feedback is then that of the first look
                notebook.look_closer(name, request)
        send(Done())
    except MemoryError:
        send(Spent())
    finally:
        leave(1)


def lay_out(files: dict[str, bytes]) -> None:
    for name, data in files.items():
        with suppress(OSError, ValueError):  # an answer that needs it is then flagged
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(data)


def silence(*descriptors: int) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(nowhere, descriptor)
    os.close(nowhere)


def _sender(channel: int) -> Callable[[Struct], None]:
    write, getpid, leave = os.write, os.getpid, os._exit
    pid = getpid()

    def send(message: Struct) -> None:
        if getpid() != pid:  # a copy that the notebook forked
            if isinstance(message, Loading):
                return
            leave(0)
        data = memoryview(line(message))
        while data:
            data = data[write(channel, data) :]
        if isinstance(message, Spent):
            leave(0)

    return send
