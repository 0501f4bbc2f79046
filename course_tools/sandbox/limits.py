"""What one answer may use. Each default is far above what real work needs."""

import math

from msgspec import Struct

from course_lib.errors import CourseError


class Limits(Struct, frozen=True):
    seconds: float = 5.0  # for one statement, or for all the cases of one answer
    memory_mb: int = 1024  # beyond what Python, NumPy and torch hold before a notebook starts
    processes: int = 16  # that a notebook may start
    output_mb: int = 16  # of what one answer returns, and of each file that it writes

    def __post_init__(self) -> None:
        for name, least in (
            ("seconds", 0.01),
            ("memory_mb", 1),
            ("processes", 0),
            ("output_mb", 1),
        ):
            if not least <= getattr(self, name) < math.inf:
                raise CourseError(f"The limit on {name} must be a number, {least} or more.")
