"""Finds a step of the solution among an answer's values, by its numbers alone."""

from dataclasses import dataclass, field, replace
from itertools import permutations, product

import numpy as np

from course_kit.checking.data.compare import same
from course_kit.checking.data.keys import Step
from course_kit.checking.data.observations import Site, Trace

HIDDEN = -1e5  # a score below this stands for minus infinity
MOST_SITES = 2000


@dataclass(eq=False)
class Value:
    site: Site
    array: np.ndarray
    order: int
    sorted: np.ndarray = field(init=False)
    loose: bool = False  # it has a step's numbers, in an arrangement that was not checked
    masked_early: bool = False  # it matches a step only where it is not hidden

    def __post_init__(self) -> None:
        self.sorted = np.sort(self.array, axis=None)


def values_in(trace: Trace) -> list[Value]:
    """For a site in a loop: its first few values, its last, and all of them together."""
    values = []
    for order, site in enumerate(trace.sites[:MOST_SITES]):
        runs = site.runs.numpy()
        if runs.ndim and len(runs):
            arrays = [runs[0]] if len(runs) == 1 else [*runs[:-1][:3], runs[-1], runs]
            values += [Value(site, np.asarray(array), order) for array in arrays if array.size]
    return values


def of_its_shape(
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


def matching(step: Step, forms: list[np.ndarray], values: list[Value]) -> list[Value]:
    found = []
    for want in forms:
        want = _shifted(want) if step.shift else want
        wanted = np.sort(want, axis=None)
        slack = 1e-5 * np.abs(want[np.isfinite(want)]).max(initial=0)
        is_plain = bool((want == np.rint(want)).all())  # few different numbers prove little
        alike, arranged, misarranged = [], [], False
        for value in values:
            if step.exact and not same(value.array, want, 1e-4):
                continue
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
            alike.append(replace(value, loose=True))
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
