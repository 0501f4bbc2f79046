"""Follows an answer's intermediate values to the first step of the solution that is not among them.

A step is looked for by its numbers, so names, the order of axes and loops make no difference.
A step that is found vouches for all that it is computed from, which allows for other routes.
"""

import re
from dataclasses import dataclass, field, replace
from itertools import permutations, product

import numpy as np

from course_kit.checking.data.keys import Step, Study
from course_kit.checking.data.observations import Failure, Site, Trace

RESULT = "the result"
HIDDEN = -1e5  # a score below this stands for minus infinity
MOST_SITES = 2000
SURE = 0.75  # the least likeness of a value that is shown as the answer's attempt at a step


@dataclass(eq=False)
class Value:
    site: Site
    array: np.ndarray
    order: int
    sorted: np.ndarray = field(init=False)
    masked_early: bool = False  # it matches a step only where it is not hidden

    def __post_init__(self) -> None:
        self.sorted = np.sort(self.array, axis=None)


@dataclass
class Divergence:
    """Where an answer leaves the solution, on one case."""

    case: int
    index: int  # of the step; the result comes after the last
    step: str | None  # None if an error stopped the code and any of several steps may be next
    stopped: bool  # by an error
    right_step: str = ""  # the last one before it that is right, and where
    right_site: Site | None = None
    site: Site | None = None  # the answer's attempt at it, if that is clear
    yours: np.ndarray | None = None
    expected: np.ndarray | None = None
    skipped: bool = False  # the attempt is still the step before
    is_sure: bool = False  # more than its likeness shows that the site is the attempt


def divergence(study: Study, case: int, trace: Trace) -> Divergence | None:
    at, steps, stop = study.traced.index(case), study.steps, trace.outcome.failure
    forms = [[form.numpy() for form in step.values[at]] for step in steps]
    values = _values(trace)
    matches = [
        _matches(step, each, _of_its_shape(each, [forms[m] for m in step.after], values))
        for step, each in zip(steps, forms, strict=True)
    ]
    taken = {v.site.runs.data for each in matches for v in each if not v.masked_early}
    attempts = _attempts(steps, forms, values, matches, taken, stop)
    ready = list(attempts)
    if stop:  # a step without an attempt may be yet to come
        ready = [n for n in ready if attempts[n]] or ready
    else:  # or be left out by another route, unless it follows from one that is there
        ready.sort(key=lambda n: not (steps[n].after or _has_its_name(attempts[n], steps[n])))
    index = ready[0] if ready else len(steps)
    found = Divergence(case, index, steps[index].name if ready else RESULT, stop is not None)
    found.expected = forms[index][0] if ready else None
    attempt = attempts.get(index)
    before = [n for n in (steps[index].after if ready else range(index)) if matches[n]]
    if before:
        last = max(before)
        found.right_step, found.right_site = steps[last].name, _shown(matches[last]).site
        again = attempt and _scaled_again(matches[last], values, taken, attempt)
        if again and not _is_scaled(forms[index][0], forms[last][0]):
            found.index, found.step, found.expected = last, steps[last].name, forms[last][0]
            attempt = again
    if attempt:
        found.site, found.yours = attempt.site, attempt.array
        found.skipped = attempt.site.runs.data in taken
        found.is_sure = found.skipped or _is_called(attempt.site, steps[found.index])
    elif stop and (len(ready) > 1 or (not before and any(matches))):
        found.step = None  # it was on its way to any of several
    elif not ready and not stop:
        found.site = _source_of_result(trace.sites, found.right_site)
    if not trace.complete and (found.site is None or found.skipped):
        return None  # the step may be in an expression that was not recorded
    return found if before or (ready and found.step) else None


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
    attempts: dict[int, Value | None] = {}
    for n, step in enumerate(steps):
        if forms[n] and n not in right and attempts.keys().isdisjoint(step.after):
            attempt = _attempt(step, forms[n][0], values, taken, [matches[m] for m in step.after])
            is_meant = attempt is not None and _is_meant(attempt, step, forms[n][0], taken)
            if stop and attempt and (attempt.site.line == stop.line or not is_meant):
                attempt, is_meant = None, False  # it may be only on the way to the step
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


def _values(trace: Trace) -> list[Value]:
    """For a site in a loop: its first few values, its last, and all of them together."""
    values = []
    for order, site in enumerate(trace.sites[:MOST_SITES]):
        runs = site.runs.numpy()
        if runs.ndim and len(runs):
            arrays = [runs[0]] if len(runs) == 1 else [*runs[:-1][:3], runs[-1], runs]
            values += [Value(site, np.asarray(array), order) for array in arrays if array.size]
    return values


def _shown(matches: list[Value]) -> Value:
    return min(matches, key=lambda value: (value.site.hidden, value.site.elsewhere, value.order))


def _scaled_again(
    right: list[Value], values: list[Value], taken: set[bytes], attempt: Value
) -> Value | None:
    """A step that was right, and is then multiplied by a constant before the next step."""
    for was, value in product(right, values):
        is_between = was.order < value.order < attempt.order and not value.site.hidden
        if is_between and value.site.runs.data not in taken and _is_scaled(value.array, was.array):
            return value
    return None


def _is_scaled(a: np.ndarray, b: np.ndarray) -> bool:
    ratios = (a / b)[np.isfinite(a / b)] if a.shape == b.shape else np.empty(0)
    if len(ratios) < 3 or np.ptp(ratios) > 1e-5:
        return False
    return bool(abs(ratios[0]) > 1e-5 and abs(abs(ratios[0]) - 1) > 1e-3)


def _has_its_name(attempt: Value | None, step: Step) -> bool:
    return attempt is not None and _is_called(attempt.site, step)


def _of_its_shape(
    forms: list[np.ndarray], before: list[list[np.ndarray]], values: list[Value]
) -> list[Value]:
    """For a step that only cuts an axis of an earlier one, the values that are cut so."""
    for want, earlier in product(forms[:1], [each[0] for each in before if each]):
        is_cut = len(_sizes(want)) > len(_sizes(earlier))
        if is_cut and np.array_equal(np.sort(want, None), np.sort(earlier, None)):
            return [value for value in values if _sizes(value.array) == _sizes(want)]
    return values


def _sizes(array: np.ndarray) -> list[int]:
    return sorted(array.squeeze().shape)


def _matches(step: Step, forms: list[np.ndarray], values: list[Value]) -> list[Value]:
    found = []
    for want in forms:
        want = _shifted(want) if step.shift else want
        wanted = np.sort(want, axis=None)
        slack = 1e-5 * np.abs(want[np.isfinite(want)]).max(initial=0)
        is_plain = bool((want == np.rint(want)).all())  # few different numbers prove little
        alike, arranged, misarranged = [], [], False
        for value in values:
            got, ordered = value.array, value.sorted
            if step.shift:
                if got.size < 2:
                    continue
                got = _shifted(got)
                ordered = np.sort(got, axis=None)
            elif got.shape == want.shape and ordered[0] < HIDDEN < ordered[-1]:  # masked early
                visible = got > HIDDEN
                if visible.sum() > 3 and _near(got, want, slack)[visible].all():
                    arranged.append(replace(value, masked_early=True))
            if not _same_numbers(ordered, wanted, slack):
                continue
            alike.append(value)
            if got.size == want.size and _is_arranged(got, want, slack):
                arranged.append(value)
            misarranged |= _sizes(got) == _sizes(want)
        is_loose = step.any_order or not (is_plain or misarranged)
        found += arranged or (alike if is_loose else [])
    return found


def _shifted(scores: np.ndarray) -> np.ndarray:
    scores = np.where(scores < HIDDEN, -np.inf, scores)
    return scores - scores.max(axis=-1, keepdims=True)


def _near(a: np.ndarray, b: np.ndarray, slack: float) -> np.ndarray:
    return (a == b) | ((np.abs(a - b) <= 1e-4 * np.abs(b) + slack) & np.isfinite(b))


def _same_numbers(got: np.ndarray, want: np.ndarray, slack: float) -> bool:
    """Whether two sorted arrays hold the same numbers, however often each."""
    for a, b in ((got.item(0), want.item(0)), (got.item(-1), want.item(-1))):
        if a != b and not abs(a - b) <= 1e-4 * abs(b) + slack < np.inf:
            return False
    for some, others in ((got, want), (want, got)):
        above = np.searchsorted(others, some).clip(max=len(others) - 1)
        below = (above - 1).clip(min=0)
        if not (_near(others[above], some, slack) | _near(others[below], some, slack)).all():
            return False
    return True


def _is_arranged(got: np.ndarray, want: np.ndarray, slack: float) -> bool:
    """Equal under some order of the axes. Axes may be joined, but not cut another way."""
    got = got.squeeze()
    for order in permutations(range(got.ndim)) if got.ndim < 6 else ():
        if _near(got.transpose(order).ravel(), want.ravel(), slack).all():
            cuts = [
                set(np.cumprod(a.squeeze().shape).tolist()) for a in (got.transpose(order), want)
            ]
            if cuts[0] <= cuts[1] or cuts[1] <= cuts[0]:
                return True
    return False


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
            scored.append((merit - 0.05 * value.site.hidden, value))
    if not scored:
        return None
    merit, best = max(scored, key=lambda pair: round(pair[0], 2))
    lines = {value.site.number for _, value in scored if value.site.runs.data not in taken}
    return best if merit >= SURE or lines == {best.site.number} else None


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
