"""A family of questions, and the variant of it that a seed gives."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from string import ascii_lowercase
from typing import Any

from course_kit.questions.forms import Form
from course_kit.questions.question import Part, Question, distance
from course_kit.questions.rng import Rejected, Rng
from course_lib.errors import CourseError

MAX_DRAWS = 1000
ROUNDING = "\n\nRound only your answers, and not the steps on the way to them."


@dataclass(frozen=True, repr=False)
class Variant:
    """One question, with its answers. Only `markdown`, `forms` and `points` are for a paper."""

    family: "Family"
    seed: int | str
    statement: str
    parts: list[Part]

    def __repr__(self) -> str:
        return f"<a variant of {self.family.name}>"

    def _repr_markdown_(self) -> str:
        return self.markdown

    @property
    def prompts(self) -> dict[str, str]:
        """Each part as it is put to the student, with its letter, its name and its form."""
        return {
            part.name: f"**({letter})** `{part.name}`: {part.text} *Give {part.form}.*"
            for letter, part in zip(ascii_lowercase, self.parts, strict=False)
        }

    @property
    def markdown(self) -> str:
        """The whole question, with no title, hint or answer."""
        return "\n\n".join([self.statement, *self.prompts.values()])

    @property
    def forms(self) -> dict[str, Form]:
        return {part.name: part.form for part in self.parts}

    @property
    def points(self) -> float:
        return sum(part.points for part in self.parts)

    @property
    def answers(self) -> dict[str, Any]:
        """The right answers, rounded as asked, as plain numbers and lists."""
        return {part.name: part.form.rounded(part.value) for part in self.parts}

    @property
    def worked(self) -> str:
        """The answers and the way to them, in Markdown."""
        return "\n\n".join(
            f"**({letter})** `{part.name}` is **{part.form.written(part.value)}**. {part.working}"
            for letter, part in zip(ascii_lowercase, self.parts, strict=False)
        )


@dataclass(frozen=True)
class Family:
    """Its variants have the same parts, forms and points, and differ in their numbers."""

    name: str
    title: str
    topic: str
    minutes: int
    hint: str
    lesson: str  # such as "11_problem_1_1"; a private family need have none
    section: str  # the heading there to reread
    make: Callable[[Rng], Question]

    def draw(self, seed: int | str) -> Variant:
        """The variant for this seed, in which no answer could match two of a part's values.

        Two families draw unrelated numbers from one seed, and 7 and "7" are the same seed.
        """
        rng, reasons = Rng(f"{self.name} {seed}"), Counter[str]()
        for _ in range(MAX_DRAWS):
            try:
                question = self.make(rng)
                _require_question(question)
                for part in question.parts:
                    _require_told_apart(part)
            except Rejected as reason:
                reasons[str(reason) or "A condition of `rng.require` does not hold"] += 1
            else:
                rounds = any(part.form.decimals for part in question.parts)
                statement = question.statement.strip() + ROUNDING * rounds
                return Variant(self, seed, statement, question.parts)
        usual, count = reasons.most_common(1)[0]
        raise CourseError(f"All {MAX_DRAWS:,} draws were rejected. {usual} in {count:,} of them.")


def family(
    title: str,
    *,
    topic: str = "private",
    minutes: int = 5,
    hint: str = "",
    lesson: str = "",
    section: str = "",
) -> Callable[[Callable[[Rng], Question]], Family]:
    """Make a family of a function from an `Rng` to a `Question`. It takes the function's name."""
    if not isinstance(title, str):
        raise CourseError('A family starts with its title: `@family("Count a layer")`.')
    if type(minutes) is not int or minutes < 1:
        raise CourseError("`minutes=` must be a whole number above 0.")
    for name, text in {"topic": topic, "hint": hint, "lesson": lesson, "section": section}.items():
        if not isinstance(text, str):
            raise CourseError(f"`{name}=` must be text, between quotes.")
    return lambda make: Family(make.__name__, title, topic, minutes, hint, lesson, section, make)


def _require_question(question: object) -> None:
    if not isinstance(question, Question):
        raise CourseError("The function must end by returning its `Question`.")
    if not isinstance(question.statement, str):
        raise CourseError("The statement of a `Question` must be text.")
    if not 0 < len(question.parts) <= len(ascii_lowercase):
        raise CourseError("A question needs from 1 to 26 parts. Add each with `question.ask`.")
    earlier = {""}
    for part in question.parts:
        if unknown := [each.after for each in part.mistakes if each.after not in earlier]:
            raise CourseError(
                f'`after="{unknown[0]}"` is not the id of an earlier part\'s mistake.'
            )
        earlier |= {each.id for each in part.mistakes}


def _require_told_apart(part: Part) -> None:
    # The margin is no round number, so that no gap lies on it and a last bit decides nothing.
    least = 2.0123456789 * part.tolerance
    values = {"the right value": part.value} | {f'"{m.id}"': m.value for m in part.mistakes}
    for (first, a), (second, b) in combinations(values.items(), 2):
        if distance(a, b) <= least:
            raise Rejected(f'In part "{part.name}", {second} cannot be told from {first}')
