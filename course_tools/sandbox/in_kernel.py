"""Grades a student's own notebooks in their own kernel, where no process can be started.

This takes the pool's place in the browser edition, and is used nowhere else. It confines nothing:
it only keeps a notebook from changing the kernel's names, and stops a loop that does not end.
"""

import builtins
import random
import sys
import tempfile
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from types import CodeType
from typing import Any

import numpy as np
from msgspec import Struct, json

import course_kit
from course_kit.checking.assess import assess, first_look
from course_kit.checking.data.keys import Key, Sheet
from course_kit.checking.data.observations import CloserLook, Observation
from course_tools.sandbox.child import stand_ins, worker
from course_tools.sandbox.child.runner import Runner
from course_tools.sandbox.limits import Limits
from course_tools.sandbox.messages import Job, Looked, Plan, Seen, Step
from course_tools.sandbox.statements import transformer
from course_tools.sandbox.work import Graded, Work

_TOOL = 4  # one of the numbers that `sys.monitoring` leaves free


def grade_work(
    work: Iterable[Work],
    sheets: dict[str, tuple[Sheet, list[Key]]],
    *,
    limits: Limits,
    **_: object,
) -> Iterator[Graded]:
    seconds = limits.seconds * worker.slowness()
    for notebook in work:
        yield _Grading(*sheets[notebook.sheet], seconds).grade(notebook)


class _Grading:
    def __init__(self, sheet: Sheet, keys: list[Key], seconds: float) -> None:
        self.sheet, self.keys, self.seconds = sheet, keys, seconds
        self.step, self.deadline = Step("start"), time.monotonic() + seconds
        self.steps: dict[str, Step] = {}
        self.seen: dict[str, Observation] = {}
        self.looks: dict[str, CloserLook] = {}

    def grade(self, work: Work) -> Graded:
        growth = {key.name: key.study.growth for key in self.keys if key.study and key.study.growth}
        plan = Plan(self.sheet, [key.probe for key in self.keys], {}, growth)
        with _set_apart() as scratch, self._time_limit():
            worker.lay_out(work.files)
            job = Job(work.sheet, work.cells, scratch, {})
            runner = Runner(worker.load(plan), job, self._hear)
            runner.run()
            for key in self.keys:
                if request := first_look(key, self.seen[key.name])[1]:
                    self._hear(Step("closer look"))
                    with suppress(Exception):  # the feedback is then that of the first look
                        runner.look_closer(key.name, request)
        return Graded(
            work.id,
            [assess(key, self.seen[key.name], self.looks.get(key.name)) for key in self.keys],
            {name: step.code for name, step in self.steps.items() if step.code},
            {name: step.note for name, step in self.steps.items() if step.note},
        )

    def _hear(self, message: Struct) -> None:
        self.deadline = time.monotonic() + self.seconds
        match message:
            case Step():
                self.step = message
                if message.exercise:
                    self.steps[message.exercise] = message
                    cause = f"Your `{message.exercise}` ran out of memory."  # unless more is heard
                    self.seen[message.exercise] = Observation(cause=cause)
            case Seen():
                self.seen[self.step.exercise] = json.decode(message.observation, type=Observation)
            case Looked():
                self.looks[message.exercise] = json.decode(message.look, type=CloserLook)

    @contextmanager
    def _time_limit(self) -> Iterator[None]:
        """Look at the clock in each of the notebook's loops and calls. A page has no signals."""
        monitoring = vars(sys)["monitoring"]  # new in Python 3.12

        def look(code: CodeType, *_: int) -> Any:
            if not code.co_filename.startswith("<cell "):
                return monitoring.DISABLE
            if time.monotonic() > self.deadline:
                raise TimeoutError(f"it ran for more than {self.seconds:.0f} seconds")

        events = (monitoring.events.JUMP, monitoring.events.PY_START)
        monitoring.use_tool_id(_TOOL, "course")
        for event in events:
            monitoring.register_callback(_TOOL, event, look)
        monitoring.set_events(_TOOL, sum(events))
        try:
            yield
        finally:
            monitoring.set_events(_TOOL, 0)
            monitoring.free_tool_id(_TOOL)


@contextmanager
def _set_apart() -> Iterator[str]:
    """Give a notebook a worker's stand-ins and an empty folder, and then put everything back."""
    transformer()  # while IPython is still the real one
    with ExitStack() as stack:
        stack.callback(np.random.set_state, np.random.get_state())
        stack.callback(random.setstate, random.getstate())
        stack.callback(_restore_modules, dict(sys.modules))
        for names in (vars(builtins), vars(course_kit), vars(stand_ins.IMPORTER)):
            stack.callback(_restore, names, dict(names))
        for name in ("meta_path", "path", "breakpointhook"):
            stack.callback(setattr, sys, name, getattr(sys, name))
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(chdir(scratch))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(np.printoptions())
        stack.enter_context(np.errstate())
        sink: Any = stand_ins.Sink()
        stack.enter_context(redirect_stdout(sink))
        stack.enter_context(redirect_stderr(sink))

        sys.meta_path, sys.path = list(sys.meta_path), [*sys.path, scratch]
        stand_ins.checked.clear()
        stand_ins.install(real_libraries=False)
        emptied = tuple(f"{name}." for name in stand_ins.IMPORTER.emptied)
        for name in [name for name in sys.modules if f"{name}.".startswith(emptied)]:
            del sys.modules[name]
        for name, thing in list(vars(course_kit).items()):
            home = getattr(thing, "__module__", None) or f"course_kit.{name}"
            if f"{home}.".startswith(emptied):
                del vars(course_kit)[name]
        yield scratch


def _restore(names: dict[str, Any], before: dict[str, Any]) -> None:
    for name in names.keys() - before.keys():
        del names[name]
    names.update(before)


def _restore_modules(before: dict[str, Any]) -> None:
    """A module that was loaded meanwhile may hold a stand-in. NumPy's cannot be loaded twice."""
    for name in sys.modules.keys() - before.keys():
        if name.partition(".")[0] not in {"numpy", *sys.stdlib_module_names}:
            package, _, module = name.rpartition(".")
            if getattr(before.get(package), "__dict__", {}).get(module) is sys.modules[name]:
                delattr(before[package], module)
            del sys.modules[name]
    sys.modules.update(before)
