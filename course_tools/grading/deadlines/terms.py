"""The deadlines that a grade folder keeps, and the options that set them."""

import re
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from course_lib.errors import CourseError
from course_tools.grading.deadlines.times import Time
from course_tools.grading.spreadsheet import fold, parse_number

NONE = "none"  # given to an option that the folder keeps, it undoes that option


class Deadline(Struct):
    """It stays with the worksheets that it was given for, or next week's would be a week late."""

    sheets: list[str] = []
    due: Time | None = None
    percent: float = 0.0  # of the score, for each started day
    grace: float = 0.0  # minutes
    extensions: list[tuple[str, Time]] = []  # by the name in the file, which may be nobody's yet
    extensions_file: str = ""
    days_file: str = ""  # the days themselves are kept with the attempts
    sources: dict[str, tuple[str, str]] = {}  # by option: its file's path, and digest when read

    @property
    def is_in_force(self) -> bool:
        return bool(self.due or self.days_file)


class Calendar(Struct):
    deadlines: list[Deadline] = []
    zone: str = ""
    is_zone_given: bool = False  # or it is that of the computer that first needed one


@dataclass
class DeadlineOptions:
    due: str | None = None
    late_percent: str | float | None = None
    grace: str | float | None = None
    time_zone: str | None = None
    extensions: Path | None = None
    late_days: Path | None = None


def read_percent(text: str | float) -> float:
    percent = 0 if fold(str(text)) == NONE else parse_number(str(text).removesuffix("%"))
    if percent is None or not 0 <= percent <= 100:
        raise CourseError(f"--late-percent needs a number from 0 to 100, not {text!r}.")
    return percent


def read_minutes(text: str | float) -> float:
    length = re.fullmatch(r"([\d.,]+) ?(m|min|minutes?|h|hours?|)", fold(str(text)))
    amount = 0 if fold(str(text)) == NONE else parse_number(length[1]) if length else None
    if amount is None or amount > 10_000:
        raise CourseError(f"--grace needs minutes, such as 15, or hours, such as 2h, not {text!r}.")
    return amount * (60 if length and length[2].startswith("h") else 1)
