"""General rules for wrong answers that match no listed mistake.

Each states only what the outputs show, and must hold on every failing case.
"""

from collections.abc import Callable
from itertools import permutations
from typing import Any

import numpy as np

from course_kit.checking.data.compare import as_array, holds_arrays, same
from course_kit.checking.data.keys import Key
from course_kit.checking.data.plain import Array
from course_kit.checking.judging.diagnosis import Diagnosis
from course_kit.checking.judging.trial import Trial
from course_kit.checking.wording import in_code

Pairs = list[tuple[np.ndarray, np.ndarray, float]]  # got, wanted, tolerance

# Errors whose words, unlike their types, have a single cause.
TELLING_ERRORS = {
    "'float' object cannot be interpreted as an integer": Diagnosis(
        "float_size", "A size is a float, which is what `/` gives even when it divides exactly."
    ),
    "modified by an inplace operation": Diagnosis(
        "in_place_under_autograd",
        "You overwrite a tensor that the backward pass still needs. `x += y` writes into `x`, "
        "where `x = x + y` makes a new one.",
    ),
    "does not require grad and does not have a grad_fn": Diagnosis(
        "cut_from_autograd",
        "Autograd has no record of the loss. A tensor that is made under `no_grad`, as by "
        "`w = w - ...`, is no longer marked, where one changed in place is.",
    ),
    "Check the sizes that you give that layer": Diagnosis(
        "parameter_shape", "One of your parameters has another shape than the statement gives."
    ),
}


def general_mistake(key: Key, trials: list[Trial], unused: list[str]) -> Diagnosis | None:
    wrong = [trial for trial in trials if not trial.right]
    errors = " ".join(trial.outcome.failure.message for trial in wrong if trial.outcome.failure)
    for words, diagnosis in TELLING_ERRORS.items():
        if words in errors:
            return diagnosis
    if not wrong:
        return Diagnosis(
            "changed_argument",
            "The values are right, but an argument is changed in place, so whoever called you "
            "loses their data. `-=`, `/=` and assigning to `x[...]` all write into the caller's "
            "array; build a new one.",
        )
    ignored = [name for name in unused if name in key.needed]
    if ignored and len(wrong) < len(trials):
        return Diagnosis(
            f"ignored_{ignored[0]}",
            f"Your code never reads {in_code(ignored)}, so it can only be right where that "
            "makes no difference.",
        )
    if all(_reversed(trial) for trial in wrong):
        return Diagnosis("results_swapped", "The right results are there, in the other order.")
    pairs = _arrays(wrong)
    for rule in RULES if pairs else ():
        with np.errstate(all="ignore"):
            if found := rule(pairs):
                return found
    return _only_batched(trials)


def only_the_type(trials: list[Trial]) -> Diagnosis | None:
    wrong = [trial for trial in trials if not trial.right]
    if wrong and all(same(trial.got, trial.want, trial.tolerance) for trial in wrong):
        return Diagnosis(
            "list_for_array",
            "The values are right, but they are in a Python list, which has no shape and does "
            "not broadcast. The statement asks for an array.",
        )
    return None


def _reversed(trial: Trial) -> bool:
    several = isinstance(trial.got, list | tuple) and isinstance(trial.want, tuple)
    return several and same(trial.got[::-1], trial.want, trial.tolerance)


def _arrays(wrong: list[Trial]) -> Pairs:
    """Each wrong array beside the right one; nothing unless all are arrays of finite numbers."""
    pairs = []
    for trial in wrong:
        items: Any = [(trial.got, trial.want)]
        if isinstance(trial.want, tuple) and holds_arrays(trial.want):
            if not isinstance(trial.got, list | tuple) or len(trial.got) != len(trial.want):
                return []
            items = zip(trial.got, trial.want, strict=True)
        for got, want in items:
            a, b = as_array(got), as_array(want)
            if a is None or b is None or not np.isfinite(a).all():
                return []
            if not same(a, b, trial.tolerance):
                pairs.append((a, b, trial.tolerance))
    return pairs


def _transposed(pairs: Pairs) -> Diagnosis | None:
    if all(a.ndim > 1 and same(a.mT, b, tolerance) for a, b, tolerance in pairs):
        return Diagnosis(
            "transposed",
            "The right numbers, transposed: your last two axes have changed places. Which of "
            "them does the statement put first?",
        )
    return None


def _axes_out_of_order(pairs: Pairs) -> Diagnosis | None:
    def fits(a: np.ndarray, b: np.ndarray, tolerance: float) -> bool:
        orders = permutations(range(a.ndim)) if a.ndim == b.ndim < 6 else ()
        return any(same(a.transpose(order), b, tolerance) for order in orders)

    if all(fits(*pair) for pair in pairs):
        return Diagnosis(
            "axes_out_of_order",
            "The right numbers, with the axes in another order. Did you move one and not move it "
            "back, or stack along the default axis?",
        )
    return None


def _rearranged(pairs: Pairs) -> Diagnosis | None:
    varied = any(len(np.unique(b)) > 5 for _, b, _ in pairs)
    if varied and all(same(np.sort(a, None), np.sort(b, None), within) for a, b, within in pairs):
        return Diagnosis(
            "rearranged",
            "All the right numbers are there, in other places. The arithmetic is sound: look at "
            "how you cut, join, sort or reshape.",
        )
    return None


def _rounded(pairs: Pairs) -> Diagnosis | None:
    for decimals in range(5):
        if all(b.dtype.kind == "f" and same(a, b.round(decimals), 1e-6) for a, b, _ in pairs):
            if _comparable(pairs) and any(a.any() for a, _, _ in pairs):
                return Diagnosis("rounded", "Right, but rounded. Return the value in full.")
            return None
    return None


def _not_shares(pairs: Pairs) -> Diagnosis | None:
    def shares(x: np.ndarray) -> bool:
        return x.ndim > 0 and bool((x >= 0).all() and (abs(x.sum(axis=-1) - 1) < 1e-3).all())

    if _comparable(pairs) and all(
        shares(b) and not shares(a) and same(a / a.sum(axis=-1, keepdims=True), b, tolerance)
        for a, b, tolerance in pairs
    ):
        return Diagnosis(
            "wrong_total",
            "Within each row the proportions are right, but the row does not sum to 1. Divide by "
            "the total of the very numbers that are in it.",
        )
    return None


def _axis_of_one(pairs: Pairs) -> Diagnosis | None:
    if not all(same(a.squeeze(), b.squeeze(), tolerance) for a, b, tolerance in pairs):
        return None
    if all(a.ndim < b.ndim for a, b, _ in pairs):
        return Diagnosis(
            "missing_axis",
            "The right numbers, but an axis of size 1 has gone missing. Reducing without "
            "`keepdims`, `squeeze` and indexing with a single number each drop one.",
        )
    if all(a.ndim > b.ndim for a, b, _ in pairs):
        return Diagnosis(
            "extra_axis",
            "The right numbers, with an extra axis of size 1. Was it kept or added along the "
            "way, and never taken off?",
        )
    return None


def _comparable(pairs: Pairs) -> bool:
    """Enough numbers that one constant fitting them all is no accident."""
    alike = all(a.shape == b.shape and bool not in (a.dtype, b.dtype) for a, b, _ in pairs)
    return alike and len({float(n) for _, b, _ in pairs for n in b.ravel()[:8]}) > 2


def _constant_factor(pairs: Pairs) -> Diagnosis | None:
    if not _comparable(pairs):
        return None
    a, b, _ = max(pairs, key=lambda pair: np.abs(pair[1]).max(initial=0))
    peak = np.abs(b).argmax()
    factor = float(a.ravel()[peak] / b.ravel()[peak])
    if not factor or not all(same(a / factor, b * 1.0, tolerance) for a, b, tolerance in pairs):
        return None
    if abs(factor + 1) < 1e-4:
        return Diagnosis("wrong_sign", "Right but for the sign: every value has the opposite one.")
    return Diagnosis(
        "constant_factor",
        "Right but for a constant factor. Look for a number that is missing from your formula, "
        "or one too many.",
        detail=f"Yours is {factor:.4g} times what it should be.",
    )


def _constant_offset(pairs: Pairs) -> Diagnosis | None:
    if not _comparable(pairs) or not pairs[0][0].size:
        return None
    offset = float((pairs[0][0] - pairs[0][1]).ravel()[0])
    if not all(same(a - offset, b, tolerance) for a, b, tolerance in pairs):
        return None
    return Diagnosis(
        "constant_offset",
        "Right but for a constant that is added to every value, whatever the input.",
        detail=f"Yours is {abs(offset):.6g} too {'high' if offset > 0 else 'low'}.",
    )


def _inverted(pairs: Pairs) -> Diagnosis | None:
    if all(a.dtype == bool and same(~a, b, 0) for a, b, _ in pairs):
        return Diagnosis("inverted", "Yours is True exactly where it should be False.")
    return None


RULES: tuple[Callable[[Pairs], Diagnosis | None], ...] = (
    _axis_of_one,
    _transposed,
    _axes_out_of_order,
    _rearranged,
    _inverted,
    _constant_factor,
    _constant_offset,
    _rounded,
    _not_shares,
)


def _only_batched(trials: list[Trial]) -> Diagnosis | None:
    right = [_axes(trial) for trial in trials if trial.right]
    wrong = [_axes(trial) for trial in trials if not trial.right]
    if len(right) > 1 and len(wrong) > 1 and max(right) < min(wrong) and min(wrong) > 1:
        return Diagnosis(
            "only_unbatched",
            "Something in your code holds only without leading batch axes. Count axes from the "
            "end. Usual causes are `.T`, `len(x)`, `shape[0]`, `axis=0` or `1`, `np.dot`, "
            "`np.hstack`, and a sum with no axis.",
        )
    if len(right) > 1 and len(wrong) > 1 and 0 < max(wrong) < min(right):
        return Diagnosis(
            "only_batched",
            "Right on batches, wrong on an input with fewer axes. Your code counts on an axis "
            "that need not be there; count axes from the end.",
        )
    return None


def _axes(trial: Trial) -> int:
    args = trial.case.call.args if trial.case.call else []
    return max((len(arg.shape) for arg in args if isinstance(arg, Array)), default=0)
