"""Follows an answer's intermediate values to the first step of the solution that is not among them.

A step is looked for by its numbers, so names, the order of axes and loops make no difference.
A step that is found vouches for all that it is computed from, which allows for other routes.
"""

import re
from dataclasses import dataclass, field
from itertools import product
from math import prod

import numpy as np

from course_kit.checking.data.compare import same
from course_kit.checking.data.keys import Step, Study
from course_kit.checking.data.observations import Failure, Site, Trace
from course_kit.checking.judging.dependencies import first_use, lines_after, suspects, unrecorded
from course_kit.checking.judging.matching import HIDDEN, Value, matching, of_its_shape, values_in

RESULT = "the result"
SURE = 0.75  # the least likeness of a value that is shown as the answer's attempt at a step


@dataclass
class Divergence:
    """Where an answer leaves the solution, on one case."""

    case: int
    index: int  # of the step; the result comes after the last
    step: str | None  # None if an error stopped the code and any of several steps may be next
    stopped: Failure | None
    right_step: str = ""  # the last one before it that is right, and where
    right_site: Site | None = None
    site: Site | None = None  # the answer's attempt at it, if that is clear
    yours: np.ndarray | None = None
    expected: np.ndarray | None = None
    skipped: bool = False  # there is no attempt, and the site goes on from the step before
    transposed: bool = False  # the right step has its last two axes the other way round
    has_gap: bool = False  # a step in between was not found, and may be the wrong one
    suspects: list[int] = field(default_factory=list)  # other lines that may be at fault
    is_sure: bool = False  # more than its likeness shows that the site is the attempt


def divergence(study: Study, case: int, trace: Trace, given: list[np.ndarray]) -> Divergence | None:
    at, steps, stop = study.traced.index(case), study.steps, trace.outcome.failure
    forms = [[form.numpy() for form in step.values[at]] for step in steps]
    values = values_in(trace)
    matches = [
        matching(step, each, of_its_shape(each, [forms[m] for m in step.after], values))
        for step, each in zip(steps, forms, strict=True)
    ]
    taken = {v.site.runs.data for each in matches for v in each if not v.masked_early}
    untaken = [value for value in values if value.site.runs.data not in taken]
    attempts = _attempts(steps, forms, _computed(values, given, forms), matches, taken, stop)
    ready = _in_order(attempts, steps, stopped=stop is not None)
    index = ready[0] if ready else len(steps)
    attempt = attempts.get(index)
    inputs = steps[index].after if ready else range(index)
    sure = [n for n in inputs if not all(value.loose for value in matches[n])]
    last = max(sure or [n for n in inputs if matches[n]], default=-1)

    found = Divergence(case, index, steps[index].name if ready else RESULT, stop)
    found.expected = forms[index][0] if ready else None
    found.has_gap = any(n > last and forms[n] for n in inputs)
    changed = None
    if last >= 0:
        found.right_step, found.right_site = steps[last].name, _shown(matches[last]).site
        found.transposed = all(_is_transposed(value, forms[last]) for value in matches[last])
        if not any(each and _is_scaled(each[0], forms[last][0]) for each in forms[last + 1 :]):
            changed = _scaled_again(matches[last], untaken, attempt)
            changed = changed or (None if ready else _spoilt(steps[last], matches[last], untaken))
    if changed:
        found.index, found.step, found.expected = last, steps[last].name, forms[last][0]
        found.site, found.yours, found.is_sure = changed.site, changed.array, True
    elif attempt and attempt.site.runs.data in taken and not _is_reshaped(attempt, forms, index):
        found.site, found.skipped, found.is_sure = first_use(attempt.site, trace.sites), True, True
    elif attempt:
        found.site, found.yours = attempt.site, attempt.array
        found.is_sure = _is_called(attempt.site, steps[index])
    elif stop:
        if len(ready) > 1 or (last < 0 and any(matches)):
            found.step = None  # it was on its way to any of several
    elif not ready:
        found.site = _source_of_result(trace.sites, found.right_site)
    elif found.right_site and found.right_site.line.startswith("return"):
        found.right_site = None  # it is computed last, so it bounds nothing
    if found.site:
        found.suspects = _other_lines(found, found.site, matches, trace)
    if not trace.complete and (found.site is None or found.skipped):
        return None  # the step may be in an expression that was not recorded
    return found if last >= 0 or (ready and found.step) else None


def _other_lines(
    found: Divergence, wrong: Site, matches: list[list[Value]], trace: Trace
) -> list[int]:
    # A site in a loop is cleared only if it was right every time.
    whole = [v for each in matches for v in each if v.array.size == prod(v.site.runs.shape)]
    right = [v.site for v in whole if not (v.loose or v.masked_early)]
    lines = suspects(wrong, right, trace.sites)
    if found.step == RESULT:
        lines |= lines_after(found.right_site, trace.sites)
    last = {site.number for site in [found.right_site] if site and not site.elsewhere}
    here = set() if wrong.elsewhere else {wrong.number}
    lines |= unrecorded(trace, lines | last | here, from_the_top=not last)
    return sorted((lines | last if found.transposed else lines) - here)


def _is_reshaped(attempt: Value, forms: list[list[np.ndarray]], index: int) -> bool:
    """Whether an earlier step's numbers were put into a shape that only this step has."""
    before = {
        each[0].shape for each in forms[:index] if each and each[0].size == attempt.array.size
    }
    return attempt.array.shape == forms[index][0].shape and before != {attempt.array.shape}


def _computed(
    values: list[Value], given: list[np.ndarray], forms: list[list[np.ndarray]]
) -> list[Value]:
    """Leave out copies of an argument, unless some step is one too."""

    def entries(array: np.ndarray) -> bytes:
        return np.sort(array, None).astype("float32").tobytes()

    copies = {*map(entries, given)} - {entries(each[0]) for each in forms if each}
    return [value for value in values if entries(value.array) not in copies]


def _in_order(attempts: dict[int, Value | None], steps: list[Step], stopped: bool) -> list[int]:
    """The wrong steps that do not depend on each other, the surest first."""
    if stopped:  # one without an attempt may be yet to come
        return [n for n, attempt in attempts.items() if attempt] or list(attempts)
    # One that starts a branch may be left out by another route.
    return sorted(
        attempts, key=lambda n: not (steps[n].after or _has_its_name(attempts[n], steps[n]))
    )


def _attempts(
    steps: list[Step],
    forms: list[list[np.ndarray]],
    values: list[Value],
    matches: list[list[Value]],
    taken: set[bytes],
    stop: Failure | None,
) -> dict[int, Value | None]:
    """Each wrong step that is computed from right ones, with the answer's attempt at it."""
    right = {m for n, step in enumerate(steps) if matches[n] for m in (n, *step.after)}
    returned = values[-1].site if values and values[-1].site.name == "return" else None
    attempts: dict[int, Value | None] = {}
    for n, step in enumerate(steps):
        if forms[n] and n not in right and attempts.keys().isdisjoint(step.after):
            attempt = _attempt(step, forms[n][0], values, taken, [matches[m] for m in step.after])
            is_meant = attempt is not None and _is_meant(attempt, step, forms[n][0], taken)
            if stop and attempt and (attempt.site.line == stop.line or not is_meant):
                attempt, is_meant = None, False  # it may be only on the way to the step
            if attempt and attempt.site is returned and any(forms[n + 1 :]):
                attempt = None  # the result is no attempt at an early step
            if is_meant or not step.optional:
                attempts[n] = attempt
    return attempts


def _source_of_result(sites: list[Site], after: Site | None) -> Site | None:
    """Where the value that is returned first appears."""
    own = [site for site in sites if not site.hidden]
    returned = [site for site in own if site.name == "return"][-1:]
    start = own.index(after) + 1 if after in own else 0
    alike = (site for site in own[start:] for each in returned if site.runs == each.runs)
    return next(alike, returned[0] if returned else None)


def _shown(matches: list[Value]) -> Value:
    """The earliest in the student's own cell or, on its line, the one that a variable holds."""
    first = min(matches, key=lambda value: (value.site.hidden, value.site.elsewhere, value.order))
    held = (v for v in matches if v.site.line == first.site.line and not v.site.is_partway)
    return next(held, first)


def _scaled_again(right: list[Value], untaken: list[Value], attempt: Value | None) -> Value | None:
    """A step that was right, and is then multiplied by a constant before the next step."""
    for was, value in product(right, untaken):
        is_kept = value.site.number == was.site.number and value.site.name not in ("", "return")
        is_before = value.order <= attempt.order if attempt else is_kept
        is_between = was.order < value.order and is_before and not value.site.hidden
        if is_between and _is_scaled(value.array, was.array):
            return value
    return None


def _spoilt(step: Step, matches: list[Value], untaken: list[Value]) -> Value | None:
    """The step's own variable, where it is right only partway through the line that sets it."""
    right = _shown(matches)
    there = (value for value in untaken if value.site.number == right.site.number)
    spoilt = (value for value in there if _is_meant(value, step, right.array, set()))
    return next(spoilt, None) if right.site.is_partway else None


def _is_scaled(a: np.ndarray, b: np.ndarray) -> bool:
    ratios = (a / b)[np.isfinite(a / b)] if a.shape == b.shape else np.empty(0)
    if len(ratios) < 3 or np.ptp(ratios) > 1e-5:
        return False
    return bool(abs(ratios[0]) > 1e-5 and abs(abs(ratios[0]) - 1) > 1e-3)


def _is_transposed(value: Value, forms: list[np.ndarray]) -> bool:
    got = value.array
    if got.ndim == len(value.site.runs.shape):  # a loop's values, which were stacked by us
        return False
    turned = [f for f in forms if f.ndim > 1 and f.mT.shape == got.shape and min(f.shape[-2:]) > 1]
    return any(same(got.mT, form, 1e-3) and not same(got, form, 1e-3) for form in turned)


def _has_its_name(attempt: Value | None, step: Step) -> bool:
    return attempt is not None and _is_called(attempt.site, step)


def _attempt(
    step: Step, want: np.ndarray, values: list[Value], taken: set[bytes], before: list[list[Value]]
) -> Value | None:
    """The value that is most plainly meant to be this step, if one stands out."""
    inputs = [each for each in before if each]
    start = max((min(value.order for value in each) for each in inputs), default=0)
    previous = {value.site.runs.data for value in inputs[-1]} if inputs else set()
    scored = []
    for value in values:
        data = value.site.runs.data
        if value.order < start or (data in taken and data not in previous):
            continue
        is_called = _is_called(value.site, step)
        likeness = _likeness(value.array, want)
        if is_called or (likeness and want.size > 1):
            merit = (
                likeness + 0.45 * is_called + 0.1 * bool(value.site.name) - 0.15 * (data in taken)
            )
            scored.append((merit - 0.05 * value.site.hidden - 0.5 * value.site.elsewhere, value))
    if not scored:
        return None
    merit, best = max(scored, key=lambda pair: round(pair[0], 2))
    lines = {value.site.number for _, value in scored if value.site.runs.data not in taken}
    is_anchored = bool(inputs) or _is_called(best.site, step)  # or any later value may look alike
    signs = [merit >= SURE, is_anchored, lines == {best.site.number}]
    return best if sum(signs) >= 2 else None


def _is_called(site: Site, step: Step) -> bool:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", site.name).lower()
    return not site.hidden and not {name, *re.findall(r"[a-z]+", name)}.isdisjoint(step.called)


def _is_meant(attempt: Value, step: Step, want: np.ndarray, taken: set[bytes]) -> bool:
    """Whether the answer has a wrong value with this step's own name and size."""
    if attempt.site.runs.data in taken:
        return False
    return _is_called(attempt.site, step) and attempt.array.size == want.size


def _likeness(got: np.ndarray, want: np.ndarray) -> float:
    """From 0, for another size, to 1: how much two arrays look like two tries at one thing."""
    if got.size != want.size:
        return 0.0
    a, b = (np.where(np.isfinite(x) & (x > HIDDEN), x, np.nan).ravel() for x in (got, want))
    both = ~np.isnan(a + b)
    likeness = 0.3 if got.squeeze().shape == want.squeeze().shape else 0.15
    if (np.isnan(a).any(), np.isnan(b).any()) == (True, True):
        likeness += 0.2
    if both.sum() < 3:
        return likeness
    a, b = a[both], b[both]
    spread = np.abs(np.sort(a) - np.sort(b)).mean() / (np.abs(a).mean() + np.abs(b).mean() + 1e-30)
    a, b = a - a.mean(), b - b.mean()
    fit = (a @ b) ** 2 / ((a @ a) * (b @ b) + 1e-300)
    return likeness + 0.25 * (1 - spread) + 0.3 * np.nan_to_num(fit) ** 2
