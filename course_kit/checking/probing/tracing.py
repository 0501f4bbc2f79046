"""Runs an answer on one case, and records every array and number on the way."""

import ast
import linecache
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from types import CodeType, FrameType
from typing import Any

import numpy as np
from msgspec.structs import replace

from course_kit.checking.data.keys import Case, Probe
from course_kit.checking.data.observations import Site, Trace
from course_kit.checking.data.plain import Array
from course_kit.checking.probing.cases import is_library, run_cases
from course_kit.checking.probing.instrument import RECORD, Place, instrumented, original
from course_kit.checking.probing.reading import working_lines
from course_kit.checking.probing.scope import names_reached, own_functions, replaced

MOST_ENTRIES = 1500  # of one value, and of all that one site keeps
MOST_VALUES = 20_000  # then recording stops, so that tracing a slow loop stays quick


@dataclass
class _Kept:
    filename: str
    number: int
    name: str
    hidden: bool
    node: Any
    runs: list[np.ndarray] = field(default_factory=list)


class Recorder:
    """Takes values from instrumented expressions, and from the variables of all other code."""

    def __init__(self, places: list[Place], watched: set[CodeType]) -> None:
        self.places, self.watched = places, watched
        self.kept: dict[tuple[Any, ...], _Kept] = {}
        self.last: dict[ast.AST, Any] = {}
        self.operands: dict[str, tuple[int, ...]] = {}
        self.count = 0
        self.complete = True

    def __call__(self, number: int, value: Any) -> Any:
        place = self.places[number]
        self.last[place.node] = value
        self._keep(number, value, place.filename, place.node.lineno, place.names, node=place.node)
        return value

    def _keep(
        self,
        key: Any,
        value: Any,
        filename: str,
        number: int,
        names: list[str],
        hidden: bool = False,
        node: Any = None,
    ) -> None:
        self.count += 1
        if self.count > MOST_VALUES:
            self.complete = False
            return
        items = value[:4] if isinstance(value, tuple) else [value]
        for item, array in enumerate(map(numbers_in, items)):
            if array is not None:
                name = names[item] if len(names) > max(item, 1) else "".join(names[:1])
                new = _Kept(filename, number, name, hidden, node)
                runs = self.kept.setdefault((key, item, array.shape), new).runs
                runs[max(MOST_ENTRIES // array.size, 2) - 1 :] = [array]  # the last one always

    def on_call(self, frame: FrameType, event: str, _: Any) -> Callable[..., Any] | None:
        """For `sys.settrace`. What a library computes belongs to the line that called it."""
        code = frame.f_code
        if not is_library(frame.f_globals):
            if RECORD in code.co_names or code in self.watched:
                frame.f_trace_lines = False
                return self._on_exception
            if code.co_name.startswith("<") and code.co_name != "<lambda>":
                return None
            self.complete = False
            return self._variables(frame, None)
        is_ours = str(frame.f_globals.get("__name__")).startswith("course_lib.")
        if not is_ours and code.co_name != "forward":
            return None
        caller = frame.f_back
        while caller and is_library(caller.f_globals) and caller.f_code is not run_cases.__code__:
            caller = caller.f_back
        if caller is None or caller.f_code is run_cases.__code__:
            return None
        frame.f_trace_lines = False
        return self._variables(frame, caller)

    def _variables(self, start: FrameType, caller: FrameType | None) -> Callable[..., Any]:
        """A tracer that keeps each variable as it changes, or inside a library as it ends up."""
        seen = {} if caller else {name: _state(value) for name, value in start.f_locals.items()}
        line = start.f_lineno

        def tracer(frame: FrameType, event: str, result: Any) -> Callable[..., Any]:
            nonlocal line
            values = frame.f_locals | ({"return": result} if event == "return" else {})
            filename = (caller or frame).f_code.co_filename
            number = caller.f_lineno if caller else line
            for name, value in values.items() if self.count <= MOST_VALUES else ():
                if (state := _state(value)) != seen.get(name):
                    seen[name] = state
                    key = frame.f_code, caller and caller.f_lasti, number, name
                    self._keep(key, value, filename, number, [name], hidden=bool(caller))
            line = frame.f_lineno
            return tracer

        return tracer

    def _on_exception(self, frame: FrameType, event: str, detail: Any) -> Callable[..., Any]:
        """Note the shapes around an exception, in the student's innermost frame."""
        if event == "exception" and detail[1] is not self.last.get(_RAISED):
            self.last[_RAISED] = detail[1]
            self.operands = dict(islice(self._shapes(frame), 4))
        return self._on_exception

    def _shapes(self, frame: FrameType) -> Iterator[tuple[str, tuple[int, ...]]]:
        filename = frame.f_code.co_filename
        span = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
        here = [p.node for p in self.places if p.filename == filename]
        failed = [n for n in here if (n.end_lineno, n.end_col_offset) == (span[1], span[3])]
        failed = [n for n in failed if n.col_offset == span[2]] or failed[:1]
        on_the_line = [n for n in here if n.lineno == frame.f_lineno]
        for node in _operands(failed[0]) if failed else _names_and_last(on_the_line, frame):
            value = (
                frame.f_locals.get(node.id) if isinstance(node, ast.Name) else self.last.get(node)
            )
            if shape := tuple(getattr(value, "shape", ())):
                yield (getattr(node, "id", None) or _source(filename, node))[:80], shape

    def sites(self, home: str) -> list[Site]:
        found: dict[Any, Site] = {}
        for kept in self.kept.values():
            runs = np.stack(kept.runs)
            line = linecache.getline(kept.filename, kept.number).strip()[:300]
            packed = Array("float64", runs.shape, runs.tobytes())
            site = Site(kept.number, line, packed, kept.name, kept.hidden, kept.filename != home)
            site.text = _source(kept.filename, kept.node) if kept.node else ""
            same = kept.number, packed.shape, packed.data
            known = found.get(same)
            if known is None or (not site.hidden and (site.name or known.hidden)):
                found[same] = site
        return list(found.values())


_RAISED = ast.Pass()  # the key under which the last exception is kept


def traces(
    probe: Probe, cases: list[Case], answer: Callable[..., Any], scope: dict[str, Any]
) -> Iterator[Trace]:
    places: list[Place] = []
    reached = [answer, *map(scope.get, sorted(names_reached(answer, scope)))]
    functions = {function for thing in reached for function in own_functions(thing)}
    home = next((f.__code__.co_filename for f in own_functions(answer)), "")
    lines = working_lines(answer, home)
    with ExitStack() as undo:
        for function in functions:
            if code := instrumented(function.__code__, places):
                undo.callback(setattr, function, "__code__", function.__code__)
                function.__code__ = code
        for case in cases:
            recorder = Recorder(places, {f.__code__ for f in functions if f.__name__ == "__init__"})
            with ExitStack() as recording:
                for function in functions:
                    recording.enter_context(replaced(function.__globals__, {RECORD: recorder}))
                recording.enter_context(tracing(recorder.on_call))
                [outcome] = run_cases(replace(probe, cases=[case]), answer)
            operands = recorder.operands if outcome.failure else {}
            yield Trace(outcome, recorder.sites(home), recorder.complete, operands, lines)


@contextmanager
def tracing(on_call: Callable[..., Any]) -> Iterator[None]:
    before = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(before)


def _source(filename: str, node: Any) -> str:
    """On one line. `ast.get_source_segment` would split the whole file for each node."""
    lines = [
        line.encode() for line in linecache.getlines(filename)[node.lineno - 1 : node.end_lineno]
    ]
    end = sum(map(len, lines[:-1])) + node.end_col_offset
    return " ".join(b"".join(lines)[node.col_offset : end].decode(errors="replace").split())[:500]


def _operands(node: ast.AST) -> Iterator[Any]:
    for child in map(original, ast.iter_child_nodes(node)):
        is_method = isinstance(child, ast.Attribute) and child is getattr(node, "func", None)
        if is_method or isinstance(child, ast.List | ast.Tuple | ast.keyword):
            yield from _operands(child)
        else:
            yield child


def _names_and_last(nodes: list[ast.AST], frame: FrameType) -> list[Any]:
    """For an assignment that failed: the variables on its line, and the value being assigned."""
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
    words = "".join(c if c.isalnum() or c == "_" else " " for c in line.partition("=")[0]).split()
    if not nodes:  # such as `a, b = x.shape`
        words = "".join(c if c.isalnum() or c == "_" else " " for c in line).split()
    return [*(ast.Name(word) for word in words), *nodes[-2:]]


def numbers_in(value: Any) -> np.ndarray | None:
    """A copy as float64, if it is a small array in any spelling."""
    if isinstance(value, list | bytes | bytearray) and 0 < len(value) <= MOST_ENTRIES:
        value = [_untied(item) for item in value]
    elif type(value) is int:  # it may be too large for NumPy's own
        value = float(value) if value.bit_length() < 1000 else np.inf
    elif not isinstance(value, int | float) and not hasattr(value, "dtype"):
        return None
    try:
        array = np.asarray(_untied(value))
    except Exception:  # ragged, or a tensor that holds no data
        return None
    fits = array.dtype.kind in "biuf" and 0 < array.size <= MOST_ENTRIES and array.ndim < 8
    return array.astype(float) if fits else None


def _untied(value: Any) -> Any:
    return value.detach() if hasattr(value, "detach") else value


def _state(value: Any) -> Any:
    array = numbers_in(value)
    return id(value) if array is None else (array.shape, array.tobytes())
