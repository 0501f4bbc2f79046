"""The form that an answer must have, and how it is read. Nothing here needs a right value."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from course_kit.checking.data.compare import as_array
from course_kit.checking.data.plain import is_blank, pack, unpack
from course_kit.checking.wording import listed
from course_kit.questions import typed
from course_lib.errors import CourseError


class Form(Struct, frozen=True, omit_defaults=True):
    """What a part's answer looks like. It gives nothing away, so a paper may hold it.

    `msgspec.to_builtins(form)` and `msgspec.convert(data, Form)` store and restore it.
    """

    shape: tuple[int, ...] | None = ()  # None is an array's shape, whose length is not told
    decimals: int | None = None  # None is for whole numbers
    unit: str = ""  # such as "%" or "GB"

    def __str__(self) -> str:
        """The words for a statement: "a list of 3 numbers, to 2 decimal places"."""
        if self.shape is None:
            return "a shape, as a list of whole numbers"
        noun = "whole number" if self.decimals is None else "number"
        if not self.shape:
            words = "a percentage" if self.unit == "%" else f"a {noun}"
        elif len(self.shape) == 1:
            words = f"a list of {self.shape[0]} {noun}s"
        else:
            words = f"{self.shape[0]} rows of {self.shape[1]} {noun}s"
        if self.unit and words != "a percentage":
            words += f", in {self.unit}"
        if self.decimals is not None:
            words += f", to {self.decimals} decimal place{'s' * (self.decimals != 1)}"
        return words

    def rounded(self, value: Any) -> Any:
        """The value as a student would write it, in plain Python numbers and lists."""
        if np.ndim(value):
            return [self.rounded(entry) for entry in value]
        return round(value) if self.decimals is None else round(float(value), self.decimals) + 0.0

    def written(self, value: Any) -> str:
        """The same as text, which `read` reads back."""
        if np.ndim(value):
            return f"[{', '.join(self._digits(entry) for entry in value)}]"
        digits = f"{round(value):,}" if self.decimals is None else self._digits(value)
        return f"{digits}{' ' * (self.unit != '%')}{self.unit}".strip()

    def _digits(self, value: Any) -> str:
        if np.ndim(value):
            return self.written(value)
        rounded = self.rounded(value)
        return str(rounded) if self.decimals is None else f"{rounded:.{self.decimals}f}"

    def read(self, answer: object) -> Any:
        """A number or an array, or None for a blank.

        Otherwise it raises a `CourseError`, whose message continues "Your answer ...".
        """
        packed = pack(answer.strip() if isinstance(answer, str) else answer)
        if is_blank(packed):
            return None
        value, is_whole = unpack(packed), self.decimals is None
        if isinstance(value, str):
            value = self._read_text(value)
        elif isinstance(value, tuple) and self.shape == () and len(value) > 1:
            value = _joined(value, is_whole)
        array = as_array(value)
        if array is None or isinstance(value, bool) or not self._fits(array):
            raise CourseError(f"should be {self}.")
        array = array.astype(float).reshape(-1 if self.shape is None else self.shape)
        if not (np.abs(array) < 2**53).all():
            raise CourseError("has NaN, infinity or an enormous number in it.")
        if is_whole:
            if (np.abs(array - array.round()) > 1e-9 + 1e-15 * np.abs(array)).any():
                raise CourseError(f"should be {self}.")
            array = array.round().astype(np.int64)
        return array if array.ndim else array.item()

    def _read_text(self, text: str) -> Any:
        if self.unit:
            text = re.sub(f"(?i){re.escape(self.unit.removesuffix('s'))}s?$", "", text)
        if self.shape is None:
            return typed.shape(text)
        if self.shape:
            return typed.numbers(text, math.prod(self.shape), self.decimals is None)
        if text.endswith("%") and self.decimals is not None and not self.unit:
            text = f"({text[:-1]}) / 100"
        return typed.one_number(text, self.decimals is None)

    def _fits(self, array: np.ndarray) -> bool:
        """Axes of size 1 do not matter, so a row and a column are both a list."""
        if self.shape is None:
            return array.ndim == 1 and array.size > 0
        return array.squeeze().shape == tuple(size for size in self.shape if size != 1)


def _joined(groups: tuple, is_whole: bool) -> int:
    """Python reads 12,000 as (12, 0). It refuses 12,050, so a later group is 0 or has 3 digits."""
    first, *rest = groups
    are_whole = all(type(group) is int for group in groups)
    if is_whole and are_whole and 0 < abs(first) < 1000 and len(rest) < 6:  # noqa: SIM102
        if all(group == 0 or 100 <= group < 1000 for group in rest):
            return int(str(first) + "".join(f"{group:03}" for group in rest))
    raise CourseError("is a tuple, because of its commas. Write 12000, and 0.5 for a half.")


class Reading(NamedTuple):
    values: dict[str, Any]  # by part; a blank or unreadable answer is left out
    problems: dict[str, str]  # by part, a whole sentence; under "" if it is about all of them


def read_answers(forms: Mapping[str, Form], answers: object) -> Reading:
    """Read a dict of answers by the parts' names. The answer to a lone part needs no dict."""
    reading = Reading({}, {})
    names = listed([f'"{name}"' for name in forms])
    if not isinstance(answers, Mapping):
        if len(forms) > 1 and not is_blank(pack(answers)):
            return Reading({}, {"": f"Your answer should be a dict with the keys {names}."})
        answers = dict.fromkeys(forms, answers)
    if unknown := [str(name)[:40] for name in answers if name not in forms]:
        reading.problems[""] = f'There is no part called "{unknown[0]}", only {names}.'
    for name, form in forms.items():
        try:
            if (value := form.read(answers.get(name))) is not None:
                reading.values[name] = value
        except CourseError as error:
            reading.problems[name] = f'Your "{name}" {error}'
    return reading


def form_problems(forms: Mapping[str, Form], answers: object) -> list[str]:
    """A sentence for each part that is blank or cannot be read. It never says what is right."""
    values, problems = read_answers(forms, answers)
    blank = [name for name in forms if name not in values and name not in problems]
    return [*problems.values(), *(f'Your "{name}" is still blank.' for name in blank)]
