"""Four bytes that stand for an output, so that a key can hold thousands of wrong ones.

A fingerprint is two weighted sums of the output's numbers, each counted in small steps around a
circle. Outputs that differ only by rounding land on the same step or the next.
"""

import zlib
from functools import lru_cache
from typing import Any

import numpy as np

from course_kit.checking.data.compare import as_array, holds_arrays

RIGHT, RAISED = 0, 1  # stand in a table in place of a fingerprint
BROKEN = 2**31  # is added for an output that holds NaN or infinity
MOST_MEMBERS = 3
NOBODY = 255  # pads a row of members
_RESOLUTION = 5e-5


def fingerprint(value: Any) -> int:
    form: list[Any] = []
    numbers = np.concatenate([np.empty(0), *_numbers(value, form)])
    if np.abs(numbers).max(initial=0) > 100 and (numbers == np.rint(numbers)).all():
        form.append((numbers + 0.0).tobytes())  # a count, in which every digit matters
    squeezed = np.arcsinh(numbers)
    if broken := not np.isfinite(squeezed).all():
        squeezed = np.nan_to_num(squeezed, nan=0.37, posinf=71.0, neginf=-73.0)
    low, high = (round(total / _RESOLUTION) for total in _weights(len(numbers)) @ squeezed)
    start = zlib.crc32(repr(form).encode())
    code = (start + low) % 2**16 + ((start >> 16) + high) % 2**15 * 2**16
    return max(code, RAISED + 1) + BROKEN * broken


def alike(table: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Where two arrays of fingerprints, broadcast together, stand for the same wrong output."""
    a, b = table.astype(np.int64), found.astype(np.int64)
    near = ((a - b + 1) % 2**16 <= 2) & (((a >> 16) - (b >> 16) + 1) % 2**15 <= 2)
    return near & (a > RAISED) & (b > RAISED)


def store(rows: Any, dtype: str) -> bytes:
    """Column by column, since a column repeats itself and so compresses well."""
    return zlib.compress(np.asarray(rows, dtype).T.tobytes(), 9)


@lru_cache(maxsize=32)
def load(members: bytes, fingerprints: bytes) -> tuple[np.ndarray, np.ndarray]:
    who = np.frombuffer(zlib.decompress(members), "u1").reshape(MOST_MEMBERS, -1).T
    return who, np.frombuffer(zlib.decompress(fingerprints), "<u4").reshape(-1, len(who)).T


def _numbers(value: Any, form: list[Any]) -> list[np.ndarray]:
    """The value's numbers. All else about it is added to `form`."""
    if isinstance(value, dict):
        value = sorted(value.items(), key=lambda pair: repr(pair[0]))
    several = isinstance(value, tuple) and holds_arrays(value)
    if not several and (array := as_array(value)) is not None:
        form.append((array.shape, array.dtype == bool))
        return [array.ravel()]
    if isinstance(value, list | tuple):
        return [numbers for item in value for numbers in _numbers(item, form)]
    form.append(sorted(map(repr, value)) if isinstance(value, set) else value)
    return []


@lru_cache(maxsize=128)
def _weights(size: int) -> np.ndarray:
    places = np.arange(1, size + 1)
    return np.cos(np.outer([0.61, 1.13], places**1.5)) / max(size, 1) ** 0.5
