"""A few numbers that stand for a picture's data, so that a test can see the data change."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

KEY = "course_fingerprint"  # in an output's metadata
_TOLERANCE = 1e-4  # of the data's size: far above float32's noise, below what the eye can see


def fingerprint(data: Sequence[float] | np.ndarray) -> list[float]:
    """Count, size and three order-sensitive sums. Unlike a hash, they move little with rounding."""
    values = np.asarray(data, dtype=float).ravel()
    # arcsinh keeps one huge entry from drowning the rest.
    values = np.arcsinh(np.nan_to_num(values, nan=-3.0, posinf=5.0, neginf=-5.0))
    place = np.arange(1, values.size + 1)
    sums = [np.abs(values).sum(), values.sum(), values @ np.cos(place), values @ np.sin(place**2)]
    return [values.size, *(float(f"{total:.7g}") for total in sums)]


def same_data(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Whether two outputs' metadata describe the same drawn data, rounding aside."""
    if KEY not in first or KEY not in second:
        return (KEY in first) == (KEY in second)
    a, b = first[KEY], second[KEY]
    return a[0] == b[0] and np.allclose(a[1:], b[1:], rtol=0, atol=_TOLERANCE * a[1] + 1e-5)
