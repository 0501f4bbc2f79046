"""From data to pixels along one axis, with round ticks."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from course_kit.drawing.text import number
from course_lib.errors import CourseError

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def tick_label(value: float) -> str:
    """A short form of a round number: 0.25, 2,000, 1.5M, 10⁻⁶."""
    size = abs(value)
    if size and not 1e-3 <= size < 1e15:
        digits, power = f"{value:.2e}".split("e")
        factor = "" if float(digits) == 1 else number(float(digits), "g") + "×"
        return f"{factor}10{str(int(power)).translate(_SUPERSCRIPTS)}"
    for unit, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if size >= unit:
            return number(value / unit, ".4g") + letter
    return number(value, ",.7g")


def limits_of(values: ArrayLike, log: bool = False, pad: float = 0.0) -> tuple[float, float]:
    """A range that holds every value that can be drawn, widened by a share `pad` at each end."""
    array = np.asarray(values, dtype=float)
    array = array[np.isfinite(array) & ((array > 0) | (not log))]
    if not array.size:
        return (1.0, 10.0) if log else (0.0, 1.0)
    low, high = float(array.min()), float(array.max())
    if log:
        factor = (high / low) ** pad if high > low * (1 + 1e-9) else 2
        return low / factor, high * factor
    margin = (high - low) * pad if high - low > 1e-9 * abs(high) else abs(high) / 2 or 1
    return 0.0 if 0 <= low < margin else low - margin, high + margin


@dataclass(frozen=True)
class Scale:
    """Maps `low` to the pixel `start` and `high` to the pixel `end`."""

    low: float
    high: float
    start: float
    end: float
    log: bool = False

    def __post_init__(self) -> None:
        if not self.low < self.high or (self.log and self.low <= 0):
            raise CourseError(
                f"An axis cannot run from {self.low} to {self.high}: its limits must rise, "
                "and be positive if it is logarithmic."
            )

    def __call__(self, value: float) -> float:
        if self.log:
            share = math.log(max(value, 1e-300) / self.low) / math.log(self.high / self.low)
        else:
            share = (value - self.low) / (self.high - self.low)
        return float(self.start + share * (self.end - self.start))

    def ticks(self, spacing: float, whole: bool = False) -> list[float]:
        """Round values in the range, at least about `spacing` pixels apart."""
        most = max(2, int(abs(self.end - self.start) / spacing))
        if self.log and self.high / self.low >= 8:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            decades = math.log10(self.high / self.low)
            stride = math.ceil(decades / most)
            factors = (1, 2, 5) if 3 * decades <= most or decades < 2 else (1,)
            ticks = [f * 10.0**power for power in powers if power % stride == 0 for f in factors]
            return [tick for tick in ticks if self.low * 0.999 <= tick <= self.high * 1.001]
        rough = (self.high - self.low) / most
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough * 0.85)
        step = max(step, 1) if whole else step
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [float(f"{index * step:.12g}") for index in range(first, last + 1)]
