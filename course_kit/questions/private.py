"""Loads an instructor's own families from a file, and says what is wrong with them."""

import json
import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from course_kit.content import content_root
from course_kit.files import decode, is_assumed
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
        source, encoding = decode(path.read_bytes(), path)
    except OSError as error:
        raise CourseError(f"{path} cannot be read: {error.strerror}.") from None
    if path.suffix == ".ipynb":
        raise CourseError(f"{path} is a notebook. Copy its families into a .py file.")
    if is_assumed(encoding):  # a wrong guess would be printed on every paper
        raise CourseError(f"{path} is in an old encoding. Save it as UTF-8.")
    namespace: dict[str, Any] = {"__name__": "__questions__", "__file__": str(path)}
    with _explained(path):
        exec(compile(source, str(path), "exec"), namespace)
    defined = {
        each.name: each
        for each in namespace.values()
        if isinstance(each, Family) and each not in families().values()
    }
    if not defined:
        raise CourseError(f'{path} defines no family. Put `@family("A title")` above a function.')
    for family in defined.values():
        with _explained(path, family.name):
            if len(re.findall(rf"^def {family.name}\(", source, re.MULTILINE)) > 1:
                raise CourseError("Two functions have this name.")
            _check_labels(family)
            _try_out(family)
    return [replace(family, make=_explaining(family, path)) for family in defined.values()]


def _check_labels(family: Family) -> None:
    if family.name.lower() in {EVERYTHING, *topics(), *families()}:
        raise CourseError("One of the course's own families or topics has this name.")
    mistakes = [mistake for part in family.draw(0).parts for mistake in part.mistakes]
    sections = {family.section, *(mistake.section for mistake in mistakes)} - {""}
    if not (family.lesson or sections):
        return
    lessons = [lesson.name for lesson in read_manifest().lessons]
    if family.lesson not in lessons:
        raise CourseError(f'`lesson=` must be the name of a lesson, such as "{lessons[1]}".')
    cells = json.loads((content_root() / "notebooks" / f"{family.lesson}.ipynb").read_bytes())[
        "cells"
    ]
    prose = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    if missing := sections - {*re.findall(r"^#+ (.+)", prose, re.MULTILINE)}:
        raise CourseError(f'Lesson {family.lesson} has no section called "{min(missing)}".')


def _try_out(family: Family) -> None:
    """Raise a `CourseError` if the family would make an unfair exam."""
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
