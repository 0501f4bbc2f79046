"""Makes a key's study: the fingerprints of its mistakes in combination, its steps and its parts."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import permutations
from types import FrameType, SimpleNamespace
from typing import Any

import numpy as np
from msgspec.structs import replace

from course_kit.checking.data.compare import same
from course_kit.checking.data.fingerprints import (
    MOST_MEMBERS,
    NOBODY,
    RAISED,
    RIGHT,
    fingerprint,
    store,
)
from course_kit.checking.data.keys import Case, Growth, Key, Step, Study
from course_kit.checking.data.plain import Array
from course_kit.checking.judging.trial import trials_of
from course_kit.checking.probing.cases import quietly, run_cases
from course_kit.checking.probing.growth import coefficients
from course_kit.checking.probing.tracing import numbers_in, tracing
from course_lib.attention import softmax
from course_lib.errors import CourseError
from course_tools.authoring.exercise import Function, StepSpec
from course_tools.authoring.sheets import SheetSource

METHOD = 4  # raise it when a change to the code makes stored studies useless
TOOLS = {"np": np, "softmax": softmax, "array": numbers_in}  # for the expressions of steps
MOST_TRIPLES = 500  # beyond this many they are left out, and found by their pairs and steps


def digest(source: SheetSource, exercise: Function) -> str:
    made_from = (
        METHOD,
        source.sheet().given,
        exercise.solution,
        [
            mistake.made_by if isinstance(mistake.made_by, dict) else mistake.id
            for mistake in exercise.mistakes
        ],
        exercise.traced,
        exercise.steps,
        exercise.units,
        exercise.parts,
    )
    return hashlib.sha256(repr(made_from).encode()).hexdigest()[:16]


def combined(exercise: Function, size: int) -> dict[str, tuple[int, ...]]:
    """Each cell that so many mistakes' edits make together, with the numbers of those mistakes."""
    edits = {
        n: m.made_by
        for n, m in enumerate(exercise.mistakes[:NOBODY])
        if isinstance(m.made_by, dict)
    }
    cells: dict[str, tuple[int, tuple[int, ...]]] = {}
    for members in permutations(edits, size):
        cell, lost = exercise.solution, 0
        for old, new in (pair for n in members for pair in edits[n].items()):
            if old not in cell:  # the other mistake has replaced it
                break
            lost += max(exercise.solution.count(old) - cell.count(old), 0)
            cell = cell.replace(old, new)
        else:  # of two ways to one cell, the truer is that whose edits are made in full
            way = lost, tuple(sorted(members))
            cells[cell] = min(cells.get(cell, way), way)
    return {cell: members for cell, (_, members) in cells.items()}


def make_study(source: SheetSource, exercise: Function, key: Key) -> Study:
    names = [case.name for case in key.probe.cases]
    for name in set(exercise.traced) - set(names):
        raise CourseError(f"{exercise.name} has no case called {name!r} to trace.")
    if (exercise.steps or exercise.parts) and not exercise.traced:
        raise CourseError(f"{exercise.name} needs `KEY.trace(...)` to name its small cases.")
    study = Study(digest(source, exercise), b"", b"")
    traced = [names.index(name) for name in exercise.traced]
    if exercise.parts:
        _add_parts(study, exercise, key, traced, source.namespace[exercise.name])
    else:
        study.traced = traced
    cases = [key.probe.cases[n] for n in study.traced]
    solution = source.define(exercise.name, exercise.solution)
    right = [list(_step_values(exercise, key, case, *solution, strict=True)) for case in cases]
    study.steps = _steps(exercise, right)

    singles = list(exercise.wrong_sources().values())[:NOBODY]
    rows: list[tuple[str, tuple[int, ...]]] = [(cell, (n,)) for n, cell in enumerate(singles)]
    triples = combined(exercise, 3)
    rows += [
        *combined(exercise, 2).items(),
        *(triples.items() if len(triples) <= MOST_TRIPLES else ()),
    ]
    members, table = [], []
    for cell, who in rows:
        try:
            answer, namespace = source.define(exercise.name, cell)
        except SyntaxError:
            continue
        trials = trials_of(key, run_cases(key.probe, answer))
        row = [
            RAISED if t.outcome.failure else RIGHT if t.right else fingerprint(t.got)
            for t in trials
        ]
        for number, case, wanted in zip(study.traced, cases, right, strict=True):
            found = (
                [] if row[number] == RIGHT else _step_values(exercise, key, case, answer, namespace)
            )
            row += _step_prints(list(found), wanted)
        members.append([*who, *[NOBODY] * (MOST_MEMBERS - len(who))])
        table.append(row)
    if table:
        study.members, study.fingerprints = store(members, "u1"), store(table, "<u4")
    return study


def _add_parts(study: Study, exercise: Function, key: Key, cases: list[int], solution: Any) -> None:
    study.parts, study.growth = exercise.parts, Growth(cases, exercise.units, 2)
    if any("**3" in sizes for sizes in exercise.parts):
        study.growth.degree = 3
    for case in cases:
        found = coefficients(key.probe, key.probe.cases[case], study.growth, solution)
        if not found:
            raise CourseError(f"The solution of {exercise.name} is no polynomial in those sizes.")
        for sizes in {sizes for each in found for sizes in each} - exercise.parts.keys():
            raise CourseError(f"{exercise.name} has a term in {sizes!r}, and no part for it.")
        study.coefficients.append(found)


def _steps(exercise: Function, right: list[list[list[np.ndarray]]]) -> list[Step]:
    steps: list[Step] = []
    for number, spec in enumerate(exercise.steps):
        known = {step.name: n for n, step in enumerate(steps)}
        for name in set(spec.after or ()) - known.keys():
            raise CourseError(
                f"In {exercise.name}, no step before {spec.name!r} is called {name!r}."
            )
        direct = known.values() if spec.after is None else [known[name] for name in spec.after]
        after = sorted({m for n in direct for m in (n, *steps[n].after)})
        values = [[_packed(form) for form in case[number]] for case in right]
        steps.append(
            Step(
                spec.name,
                values,
                after,
                spec.called.split(),
                spec.optional,
                spec.shift,
                spec.any_order,
                spec.exact,
            )
        )
    return steps


def _packed(form: np.ndarray) -> Array:
    return Array("float32", form.shape, form.astype("float32").tobytes())


def _step_prints(found: list[list[np.ndarray]], right: list[list[np.ndarray]]) -> list[int]:
    """A value that some step of the solution has is evidence of nothing."""
    usual = [form for forms in right for form in forms]
    prints = [
        fingerprint(forms[0].ravel())
        if forms and not any(same(forms[0], form, 1e-4) for form in usual)
        else RIGHT
        for forms in found
    ]
    return prints or [RIGHT] * len(right)


def _step_values(
    exercise: Function,
    key: Key,
    case: Case,
    answer: Any,
    namespace: dict[str, Any],
    strict: bool = False,
) -> Iterator[list[np.ndarray]]:
    """Each step's forms as this answer has them. Only the solution must have them all."""
    variables = _variables(key, case, answer) if exercise.steps else {}
    for spec in exercise.steps:
        yield _forms(spec, {**namespace, **TOOLS, **variables}, strict)


def _forms(spec: StepSpec, scope: dict[str, Any], strict: bool) -> list[np.ndarray]:
    forms = []
    with quietly(), suppress(*() if strict else (Exception,)):
        for expression in spec.forms if strict else spec.forms[:1]:
            if (value := numbers_in(eval(expression, scope))) is not None:
                forms.append(value)
    return forms


def _variables(key: Key, case: Case, answer: Any) -> dict[str, Any]:
    """The answer's variables as it ends and, under `first`, each as it was when first set."""
    code = getattr(answer, "forward", answer).__code__
    first: dict[str, Any] = {}
    last: dict[str, Any] = {}

    def watch(frame: FrameType, event: str, _: Any) -> Callable[..., Any] | None:
        if frame.f_code is not code:
            return None
        last.update(frame.f_locals)
        for name in last.keys() - first.keys():
            value = last[name]
            first[name] = value.copy() if isinstance(value, np.ndarray | list) else value
            if hasattr(value, "detach"):
                first[name] = value.detach().clone()
        return watch

    with tracing(watch):
        run_cases(replace(key.probe, cases=[case]), answer)
    return {**last, "first": SimpleNamespace(**first)}
