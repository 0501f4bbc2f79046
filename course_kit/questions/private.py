"""Loads an instructor's own families from a file, and says what is wrong with them."""

import re
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from course_kit.files import decode
from course_kit.manifest import read_manifest
from course_kit.questions.judging import judge
from course_kit.questions.question import Question, distance
from course_kit.questions.registry import EVERYTHING, families, topics
from course_kit.questions.rng import Rejected, Rng
from course_kit.questions.variants import Family, Variant
from course_lib.errors import CourseError

TRIAL_SEEDS = 40


def load_families(path: Path | str) -> list[Family]:
    """Run a Python file, and return the families that it defines, each tried on some seeds.

    Every fault, now or in a later draw, is a `CourseError` that names the file and, where it can,
    the family and the line. The file is trusted, as any script that its author runs is.
    """
    path = Path(path)
    try:
        source = decode(path.read_bytes(), path)[0]
    except OSError as error:
        raise CourseError(f"{path} cannot be read: {error.strerror}.") from None
    namespace: dict[str, Any] = {"__name__": "__questions__", "__file__": str(path)}
    with _explained(path):
        exec(compile(source, str(path), "exec"), namespace)
    defined = {each.name: each for each in namespace.values() if isinstance(each, Family)}
    if not defined:
        raise CourseError(f'{path} defines no family. Put `@family("A title")` above a function.')
    for family in defined.values():
        with _explained(path, family.name):
            if len(re.findall(rf"^def {family.name}\(", source, re.MULTILINE)) > 1:
                raise CourseError("Two functions have this name.")
            try_out(family)
    return [replace(family, make=_explaining(family, path)) for family in defined.values()]


def try_out(family: Family) -> None:
    """Raise a `CourseError` if the family would make an unfair exam."""
    taken = {EVERYTHING, *topics(), *families()}
    if family.name.lower() in taken and families().get(family.name) is not family:
        raise CourseError("One of the course's own families or topics has this name.")
    if family.lesson or family.section:
        lessons = [lesson.name for lesson in read_manifest().lessons]
        if family.lesson not in lessons:
            raise CourseError(f'`lesson=` must be the name of a lesson, such as "{lessons[1]}".')
    variants = [family.draw(seed) for seed in range(TRIAL_SEEDS)]
    by_statement: dict[str, Variant] = {}
    for variant in variants:
        again = family.draw(variant.seed)
        if again.markdown != variant.markdown or not _same_values(again, variant):
            raise CourseError(
                "One seed gave two different questions, so a paper could not be graded later. "
                "Draw every random number from `rng`."
            )
        if not _same_values(by_statement.setdefault(variant.markdown, variant), variant):
            raise CourseError(
                "Two variants read the same and have different answers. Is a number missing from "
                "the text, or the `f` before its quotes?"
            )
        if _outline(variant) != _outline(variants[0]):
            raise CourseError("Its variants differ in their parts, points or forms of answer.")
        if re.search(r"[\0-\t\v-\x1f]", variant.markdown + variant.worked):
            raise CourseError(
                'Its text has a control character, as "\\times" or "\\frac" gives in an ordinary '
                'string. Write LaTeX in a raw one: rf"...".'
            )
        if not judge(variant, variant.answers).passed:
            raise CourseError("Its own right answers, rounded as it asks, do not pass.")
    if len(by_statement) == 1:
        raise CourseError("Every seed gives the same question. Draw its numbers from `rng`.")


def sharing(family: Family, seeds: int = 200) -> float:
    """The share of that many students who have the same question as another of them."""
    counts = Counter(family.draw(seed).markdown for seed in range(seeds))
    return sum(count for count in counts.values() if count > 1) / seeds


def _outline(variant: Variant) -> list[tuple]:
    return [(part.name, part.points, part.form) for part in variant.parts]


def _same_values(first: Variant, second: Variant) -> bool:
    return all(
        distance(a.value, b.value) <= a.tolerance / 100
        for a, b in zip(first.parts, second.parts, strict=True)
    )


def _explaining(family: Family, path: Path) -> Callable[[Rng], Question]:
    def make(rng: Rng) -> Question:
        with _explained(path, family.name, passes=(Rejected,)):
            return family.make(rng)

    return make


@contextmanager
def _explained(path: Path, name: str = "", passes: tuple[type[Exception], ...] = ()) -> Iterator:
    try:
        yield
    except passes:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        cause = str(error) if isinstance(error, CourseError) else f"{type(error).__name__}: {error}"
        if isinstance(error, SyntaxError) and not lines:
            lines, cause = [error.lineno], f"This is not valid Python: {error.msg}"
        where = [str(path), *(f"line {n}" for n in lines[-1:] if n), name and f"family {name}"]
        raise CourseError(f"{', '.join(filter(None, where))}: {cause.rstrip('.')}.") from None
