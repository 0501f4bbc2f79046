"""Follows an answer's intermediate values to the first step of the solution that is not among them.

A step is looked for by its numbers, so names, the order of axes and loops make no difference.
A step that is found vouches for all that it is computed from, which allows for other routes.
"""

import re
from dataclasses import dataclass, field
from itertools import permutations, product, takewhile

import numpy as np

from course_kit.checking.data.keys import Step, Study
from course_kit.checking.data.observations import Site, Trace

RESULT = "the result"
HIDDEN = -1e5  # a score below this stands for minus infinity
SURE = 0.75  # the least likeness of a value that is shown as the answer's attempt at a step


@dataclass(eq=False)
class Value:
    site: Site
    array: np.ndarray
    order: int
    sorted: np.ndarray = field(init=False)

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


def divergence(study: Study, case: int, trace: Trace) -> Divergence | None:
    at, steps = study.traced.index(case), study.steps
    forms = [[form.numpy() for form in step.values[at]] for step in steps]
    values = _values(trace)
    matches = [_matches(step, each, values) for step, each in zip(steps, forms, strict=True)]
    right = {m for n, step in enumerate(steps) if matches[n] for m in (n, *step.after)}
    wrong = [n for n in range(len(steps)) if forms[n] and n not in right]
    taken = {value.site.runs.data for each in matches for value in each}
    stop = trace.outcome.failure
    attempts: dict[int, Value | None] = {}
    for n in wrong:
        if attempts.keys().isdisjoint(steps[n].after):
            inputs = [matches[m] for m in steps[n].after]
            attempt = _attempt(steps[n], forms[n][0], values, taken, inputs)
            if (
                stop
                and attempt
                and (attempt.site.line == stop.line or attempt.site.runs.data in taken)
            ):
                attempt = None  # only on the way to the step when the error came
            if not steps[n].optional or _is_meant(attempt, steps[n], forms[n][0], taken):
                attempts[n] = attempt
    ready = list(attempts)
    if stop and len(ready) > 1:  # one without an attempt may be yet to come
        ready = [n for n in ready if attempts[n]] or ready
    index = ready[0] if ready else len(steps)
    found = Divergence(case, index, steps[index].name if ready else RESULT, stop is not None)
    before = [n for n in (steps[index].after if ready else range(index)) if matches[n]]
    if before:
        last = max(before)
        found.right_step, found.right_site = steps[last].name, _shown(matches[last]).site
    if ready and (attempt := attempts[index]):
        found.site, found.yours = attempt.site, attempt.array
        found.skipped = attempt.site.runs.data in taken
    elif stop and len(ready) > 1:
        found.step = None
    elif not ready and not stop:
        returns = [v.site for v in values if v.site.name == "return" and not v.site.hidden]
        found.site = returns[-1] if returns else None
    found.expected = forms[index][0] if ready else None
    if before and (again := _scaled_again(matches[last], values, taken, found.site)):
        found.index, found.step, found.skipped = last, steps[last].name, False
        found.site, found.yours, found.expected = again.site, again.array, forms[last][0]
    if not trace.complete and (found.site is None or found.skipped):
        return None  # the step may be in an expression that was not recorded
    return found if before or (ready and found.step) else None


def _values(trace: Trace) -> list[Value]:
    """For a site in a loop: its first few values, its last, and all of them together."""
    values = []
    for order, site in enumerate(trace.sites):
        runs = site.runs.numpy()
        if runs.ndim and len(runs):
            arrays = [runs[0]] if len(runs) == 1 else [*runs[:-1][:3], runs[-1], runs]
            values += [Value(site, np.asarray(array), order) for array in arrays if array.size]
    return values


def _shown(matches: list[Value]) -> Value:
    return min(matches, key=lambda value: (value.site.hidden, value.order))


def _scaled_again(
    right: list[Value], values: list[Value], taken: set[bytes], attempt: Site | None
) -> Value | None:
    """A step that was right, and whose variable is then multiplied before the next step."""
    for was, value in product(right, takewhile(lambda v: v.site is not attempt, values)):
        site, a, b = value.site, value.array, was.array
        is_same_variable = site.name and site.name == was.site.name and a.shape == b.shape
        if is_same_variable and value.order > was.order and site.runs.data not in taken:
            ratios = (a / b)[np.isfinite(a / b)]
            if len(ratios) > 2 and np.ptp(ratios) < 1e-5 and abs(abs(ratios[0]) - 1) > 1e-3:
                return value
    return None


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
                    arranged.append(value)
            if not _same_numbers(ordered, wanted, slack):
                continue
            alike.append(value)
            if got.size == want.size and _is_arranged(got, want, slack):
                arranged.append(value)
            misarranged |= got.shape == want.shape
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
        if likeness or is_called:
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


def _is_meant(attempt: Value | None, step: Step, want: np.ndarray, taken: set[bytes]) -> bool:
    """Whether the answer has a wrong value with this step's own name and size."""
    if attempt is None or attempt.site.runs.data in taken:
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
