"""Random choices that are the same on every machine."""

import random
from collections.abc import Iterable
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")


class Rejected(Exception):
    """This draw makes a poor question, so the family is called again."""


class Rng:
    """All that a family may draw from.

    It is built on `random.Random.random` alone, the one method whose results Python promises to
    keep. Neither its other methods nor NumPy's generators have that promise.
    """

    def __init__(self, seed: str) -> None:
        self._next = random.Random(seed).random

    def whole(self, low: int, high: int, step: int = 1) -> int:
        """One of `low`, `low + step`, ... up to and including `high`."""
        if high < low or step < 1:
            raise ValueError(f"there is no number from {low} to {high} in steps of {step}")
        return low + step * int(self._next() * ((high - low) // step + 1))

    def decimal(self, low: float, high: float, step: float = 0.1) -> float:
        """The same for decimals. The result prints without a tail of rounding error."""
        return round(low + step * self.whole(0, int((high - low) / step + 1e-9)), 10) + 0.0

    def wholes(self, shape: int | tuple[int, int], low: int, high: int) -> np.ndarray:
        """An array of whole numbers. None is 0, which would hide a slip and save some work."""
        allowed = [number for number in range(low, high + 1) if number]
        drawn = [allowed[self.whole(0, len(allowed) - 1)] for _ in range(int(np.prod(shape)))]
        return np.array(drawn, dtype=np.int64).reshape(shape)

    def shares(self, n: int, least: int = 1) -> np.ndarray:
        """`n` different probabilities that add up to 1, in hundredths, each at least `least`."""
        for _ in range(100):
            cuts = sorted(self.whole(0, 100 - n * least) for _ in range(n - 1))
            hundredths = np.diff([0, *cuts, 100 - n * least]) + least
            if len(set(hundredths)) == n:
                return hundredths / 100
        raise Rejected

    def choice(self, items: Iterable[Item]) -> Item:
        return self.sample(items, 1)[0]

    def sample(self, items: Iterable[Item], n: int) -> list[Item]:
        """`n` of the items, none of them twice, in a random order."""
        if isinstance(items, set | frozenset):
            raise TypeError("the order of a set changes from run to run, so draw from a list")
        left = list(items)
        if n > len(left):
            raise ValueError(f"cannot take {n} of {len(left)} items")
        return [left.pop(self.whole(0, len(left) - 1)) for _ in range(n)]

    def require(self, condition: object) -> None:
        """Start again with other numbers unless this holds."""
        if not condition:
            raise Rejected
