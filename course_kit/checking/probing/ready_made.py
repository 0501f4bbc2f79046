"""Finds out whether a library does an answer's work, by changing what the library returns.

Calling a ready-made version is allowed: a student may print it beside their own result. Only
an output that moves with it is borrowed.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType, FunctionType
from typing import Any

import numpy as np

from course_kit.checking.data.keys import Probe
from course_kit.checking.data.observations import CaseRun
from course_kit.checking.probing.cases import run_cases
from course_kit.checking.probing.scope import replaced


def watched_run(probe: Probe, answer: Callable[..., Any], scope: dict[str, Any]) -> CaseRun:
    """Run the cases, and once more for each ready-made version that they turn out to call."""
    while True:
        loaded = _loaded(probe.ready_made)
        called: list[str] = []
        with _spying(loaded, scope, answer, called, disturb="") as watched:
            outcomes = run_cases(probe, watched)
        if _loaded(probe.ready_made).keys() <= loaded.keys():  # else the answer just imported one
            break
    run = CaseRun(outcomes)
    for path in dict.fromkeys(called):
        with _spying(loaded, scope, answer, [], disturb=path) as watched:
            disturbed = run_cases(probe, watched)
        pairs = [(a, b) for a, b in zip(outcomes, disturbed, strict=True) if not a.failure]
        if any(not b.failure and a.value != b.value for a, b in pairs):
            return CaseRun(outcomes, borrowed=path)
        if any(b.failure for _, b in pairs):
            run.doubt = path
    return run


def _loaded(paths: list[str]) -> dict[str, tuple[Any, str]]:
    """The owner and attribute of each version whose module is imported. No other can be in use."""
    found = {}
    for path in paths:
        *steps, attribute = path.split(".")
        owner: Any = None
        for end, step in enumerate(steps, 1):
            owner = sys.modules.get(".".join(steps[:end])) or getattr(owner, "__dict__", {}).get(
                step
            )
        if owner is not None and callable(getattr(owner, attribute, None)):
            found[path] = owner, attribute
    return found


@contextmanager
def _spying(
    loaded: dict[str, tuple[Any, str]], scope: dict, answer: Any, called: list[str], disturb: str
) -> Iterator[Callable[..., Any]]:
    """Put a spy in each version's place, and give the answer as it should then be called."""

    def spy_on(path: str, real: Callable[..., Any]) -> Callable[..., Any]:
        def spy(*args: Any, **kwargs: Any) -> Any:
            result = real(*args, **kwargs)
            if _called_by_the_course(sys._getframe(1)):
                return result
            called.append(path)
            return _disturbed(result) if path == disturb else result

        return spy

    with ExitStack() as undo:
        for path, (owner, attribute) in loaded.items():
            real = getattr(owner, attribute)
            if isinstance(real, FunctionType) and not real.__closure__:
                # Changing the function itself reaches every alias of it, wherever that is kept.
                twin = FunctionType(real.__code__, real.__globals__, None, real.__defaults__)
                twin.__kwdefaults__ = real.__kwdefaults__
                _set(undo, real, "__code__", _forward.__code__)
                _set(undo, real, "__kwdefaults__", {"_spy": spy_on(path, twin)})
            else:
                spy = spy_on(path, real)
                _set(undo, owner, attribute, spy)
                undo.enter_context(replaced(scope, {k: spy for k, v in scope.items() if v is real}))
                answer = spy if answer is real else answer
        yield answer


def _forward(*args: Any, _spy: Callable[..., Any], **kwargs: Any) -> Any:
    return _spy(*args, **kwargs)


def _set(undo: ExitStack, owner: Any, attribute: str, value: Any) -> None:
    if isinstance(owner, type) and attribute not in vars(owner):  # inherited
        undo.callback(delattr, owner, attribute)
    else:
        undo.callback(setattr, owner, attribute, getattr(owner, attribute))
    setattr(owner, attribute, value)


def _called_by_the_course(frame: FrameType | None) -> bool:
    """Whether the call came through a given import or a twin, which may use what they like."""
    while frame is not None and frame.f_code is not run_cases.__code__:
        module = str(frame.f_globals.get("__name__"))
        ours = module.startswith(("course_lib.", "course_kit.")) and ".checking." not in module
        if ours and frame.f_code is not _forward.__code__:
            return True
        frame = frame.f_back
    return False


def _disturbed(thing: Any) -> Any:
    if isinstance(thing, tuple | list):
        items = [_disturbed(item) for item in thing]
        return tuple(items) if isinstance(thing, tuple) else items
    if isinstance(thing, dict):
        return {key: _disturbed(item) for key, item in thing.items()}
    if isinstance(thing, str):
        return thing + "?"
    if isinstance(thing, bool):
        return not thing
    if isinstance(thing, int | float) or hasattr(thing, "dtype"):
        kind = str(getattr(thing, "dtype", type(thing).__name__))
        if "bool" in kind:
            return np.logical_not(thing) if isinstance(thing, np.ndarray) else ~thing
        return thing * 1.25 + 0.375 if "float" in kind else thing + 1
    return thing
