"""What a family returns: a statement and its parts, each with its right value and its mistakes."""

import keyword
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from course_kit.checking.data.compare import as_array
from course_kit.questions.forms import Form
from course_kit.questions.rng import Rejected
from course_lib.errors import CourseError

# A value, or a function that gives it from the earlier parts that its parameters name.
Rule = Any


class Mistake(NamedTuple):
    id: str
    message: str
    value: Any
    rule: Rule
    section: str
    after: str


@dataclass
class Part:
    """One thing to answer. Values are Python numbers or NumPy arrays."""

    name: str
    text: str  # Markdown; the words of `form` are added to it
    value: Any
    form: Form
    tolerance: float  # absolute, for each entry
    points: float
    working: str  # Markdown: how the value is found. It gives the answer away
    rules: list[Rule]  # each way to the right value
    earlier: dict[str, Any] = field(repr=False)  # the right values of the parts before it
    mistakes: list[Mistake] = field(default_factory=list)

    def mistake(
        self, id: str, message: str, value: Rule, section: str = "", *, after: str = ""
    ) -> None:
        """Name a wrong value. The message gives the cause, and not the answer.

        `after` is the id of an earlier part's mistake that leads to this one. A student who made
        both is charged only for the first.
        """
        where = f'The mistake "{id}" of part "{self.name}"'
        if not (_is_name(id) and isinstance(message, str) and message.strip()):
            raise CourseError(f"{where} needs a one-word id, then a message, then its value.")
        if id in [mistake.id for mistake in self.mistakes]:
            raise CourseError(f"{where} is listed twice.")
        wrong = _evaluated(value, self.earlier, where)
        if self.form.shape is not None and np.shape(wrong) != self.form.shape:
            raise CourseError(f"{where} has shape {np.shape(wrong)}, unlike the right value.")
        if self.form.decimals is None and not _is_whole(wrong):
            raise CourseError(f"{where} is not a whole number, so no answer could equal it.")
        self.mistakes.append(Mistake(id, message, wrong, value, section, after))

    def also_follows(self, rule: Callable[..., Any]) -> None:
        """Another way from earlier parts to this one, which a student may take."""
        where = f'Another way to part "{self.name}"'
        if distance(_evaluated(rule, self.earlier, where), self.value) > self.tolerance / 100:
            raise CourseError(f"{where} does not give its right value.")
        self.rules.append(rule)


@dataclass
class Question:
    statement: str  # Markdown, with LaTeX between dollar signs
    parts: list[Part] = field(default_factory=list)

    def ask(
        self,
        name: str,
        text: str,
        value: Rule,
        *,
        decimals: int | None = None,
        tolerance: float | None = None,
        unit: str = "",
        is_shape: bool = False,
        points: float = 1,
        working: str = "",
    ) -> Part:
        """Add a part, whose value is a number, a list of numbers or a list of rows.

        If `value` is a function, its parameters name earlier parts, and the part follows through
        from the student's own answers to them. Without `decimals` the value is whole and exact.
        With them, an answer may be off by `tolerance`, or else by one in the last place.
        """
        where, earlier = f'Part "{name}"', {part.name: part.value for part in self.parts}
        if not _is_name(name) or name in earlier:
            raise CourseError(f"{where} needs a name of its own that could be a Python variable's.")
        if not (isinstance(text, str) and text.strip()):
            raise CourseError(f"{where} needs the text of its question, and then its value.")
        if not 0 < points < 1000:
            raise CourseError(f"{where} must be worth more than 0 points, and less than 1,000.")
        right = _evaluated(value, earlier, where)
        if decimals is None:
            if not _is_whole(right) or tolerance:
                raise CourseError(f"{where} is not an exact whole number, so give `decimals=`.")
            tolerance = 0
        elif type(decimals) is not int or not 1 <= decimals <= 9:
            raise CourseError(f"{where} must have from 1 to 9 decimals, or none for whole numbers.")
        elif tolerance is None:
            tolerance = 10.0**-decimals
        elif tolerance < 10.0**-decimals / 2:
            raise CourseError(f"{where} has a tolerance that a rightly rounded answer could miss.")
        if is_shape and (np.ndim(right) != 1 or decimals):
            raise CourseError(f"{where} is a shape, so its value must be a list of whole numbers.")
        form = Form(None if is_shape else np.shape(right), decimals, unit)
        right = right if decimals is None else right * 1.0
        self.parts.append(
            Part(name, text, right, form, tolerance, points, working, [value], earlier)
        )
        return self.parts[-1]


def reads(rule: Rule) -> tuple[str, ...]:
    """The earlier parts that a rule needs. A parameter with a default is not one."""
    if not isinstance(rule, FunctionType):
        return ()
    return rule.__code__.co_varnames[: rule.__code__.co_argcount - len(rule.__defaults__ or ())]


def apply(rule: Rule, values: Mapping[str, Any]) -> Any:
    """What the rule gives from these values. Each array is copied, so that it cannot change one."""
    if not isinstance(rule, FunctionType):
        return rule
    given = [values[name] for name in reads(rule)]
    with np.errstate(all="ignore"):
        return rule(*(each.copy() if isinstance(each, np.ndarray) else each for each in given))


def distance(first: Any, second: Any) -> float:
    """The largest difference between two entries; infinite if the shapes differ."""
    if isinstance(first, int | float) and isinstance(second, int | float):
        return abs(first - second)
    if np.shape(first) != np.shape(second):
        return np.inf
    return float(np.abs(np.subtract(first, second)).max())


def _evaluated(rule: Rule, earlier: dict[str, Any], where: str) -> Any:
    if unknown := [name for name in reads(rule) if name not in earlier]:
        raise CourseError(f'{where} reads "{unknown[0]}", which is not an earlier part.')
    value = apply(rule, earlier)
    array = as_array(value.item() if isinstance(value, np.generic) else value)
    if array is None or array.dtype == bool or array.ndim > 2 or not array.size:
        raise CourseError(
            f"{where} must be a number, a list of numbers or a list of rows, not {value!r:.60}."
        )
    if not np.isfinite(array).all():
        raise Rejected(f"{where} is NaN or infinite")
    if np.abs(array).max() >= 2**53:
        raise CourseError(f"{where} has too many digits to be written exactly. Use a larger unit.")
    return array.astype(np.int64 if _is_whole(array) else float) if array.ndim else array.item()


def _is_whole(value: Any) -> bool:
    return np.asarray(value).dtype.kind in "iu"


def _is_name(name: object) -> bool:
    return isinstance(name, str) and name.isidentifier() and not keyword.iskeyword(name)
