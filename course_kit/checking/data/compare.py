"""Whether two outputs are the same, by shape and value.

Nothing here calls `np.allclose`, which a notebook can replace.
"""

from typing import Any

import numpy as np


def as_array(thing: Any) -> np.ndarray | None:
    """`thing` as an array of numbers or booleans, if it is one in any spelling."""
    if not isinstance(thing, (np.ndarray, list, tuple, int, float)):
        return None
    try:
        array = np.asarray(thing)
        if array.dtype == object and isinstance(thing, int):  # beyond 64 bits
            return np.asarray(float(thing))
    except ValueError:  # ragged
        return None
    return array if array.dtype.kind in "biuf" else None


def same(got: Any, want: Any, tolerance: float, *, absolute: bool = False) -> bool:
    """Compare unpacked values. NaN equals NaN, so that wrong answers can be compared too.

    Whole numbers and booleans must be exact. A float may be off by `tolerance` times its own size
    plus a tenth of the largest beside it, since rounding errors come from the large terms of a sum.
    """
    return _same(got, want, tolerance, absolute, None)


def _same(got: Any, want: Any, tolerance: float, absolute: bool, scale: float | None) -> bool:
    if isinstance(want, (np.ndarray, int, float)):
        return _same_numbers(got, want, tolerance, absolute, scale)
    if isinstance(want, list | tuple):
        if isinstance(got, np.ndarray) and got.ndim and not holds_arrays(want):
            got = got.tolist()
        return (
            isinstance(got, list | tuple)
            and len(got) == len(want)
            and all(_same(g, w, tolerance, absolute, scale) for g, w in zip(got, want, strict=True))
        )
    if isinstance(want, dict):
        # One scale for all: a gradient that is zero on paper is rounding noise in practice.
        sizes = [_largest(w) for w in want.values() if isinstance(w, np.ndarray)]
        scale = max(sizes, default=None)
        return (
            isinstance(got, dict)
            and got.keys() == want.keys()
            and all(_same(got[k], w, tolerance, absolute, scale) for k, w in want.items())
        )
    return type(got) is type(want) and bool(got == want)


def is_list_for_array(got: Any, want: Any) -> bool:
    """Later exercises index, slice and negate what a function returns, and a list will not do."""
    if isinstance(want, tuple) and isinstance(got, list | tuple):
        return any(map(is_list_for_array, got, want))
    return isinstance(want, np.ndarray) and isinstance(got, list)


def holds_arrays(items: list | tuple) -> bool:
    return any(isinstance(item, np.ndarray) for item in items)


def _same_numbers(got: Any, want: Any, tolerance: float, absolute: bool, scale: Any) -> bool:
    if type(want) is int and type(got) in (int, float):
        return abs(got - want) <= (tolerance if absolute else 0)
    a, b = as_array(got), as_array(want)
    if a is None or b is None or a.shape != b.shape or (a.dtype == bool) != (b.dtype == bool):
        return False
    if b.dtype == bool or (b.dtype.kind != "f" and not absolute):
        return bool((a == b).all())
    with np.errstate(all="ignore"):
        size, error = np.abs(b), np.abs(a - b)
        if absolute:
            allowed = tolerance + 1e-12 * size
        else:
            if b.size and scale is None and 0 < (top := float(size.max())) < np.inf:
                worst = float(error.max())  # nearly always settles it, in a third of the time
                if not 0.1 * tolerance * top < worst <= 1.1 * tolerance * top:
                    return worst <= 0.1 * tolerance * top
            allowed = tolerance * (size + 0.1 * ((_largest(b) if scale is None else scale) or 1.0))
        near = (error <= allowed) & (size != np.inf)
        return bool(near.all() or (near | (a == b) | ((a != a) & (b != b))).all())


def _largest(array: np.ndarray) -> float:
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))
