"""The course's own families, by name, topic and lesson."""

import difflib
import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from course_kit.questions.variants import Family
from course_lib.errors import CourseError

EVERYTHING = "all"


@cache
def _found() -> list[Family]:
    modules = pkgutil.iter_modules([str(Path(__file__).with_name("bank"))])
    found = [
        each
        for module in modules
        for each in vars(importlib.import_module(f"{__package__}.bank.{module.name}")).values()
        if isinstance(each, Family)
    ]
    return sorted(found, key=lambda family: family.lesson)


def families() -> dict[str, Family]:
    """Every family of the course by its name, in the order of the lessons."""
    return {family.name: family for family in _found()}


def topics(private: Iterable[Family] = ()) -> dict[str, list[Family]]:
    """The families of each topic, in the order of the lessons."""
    grouped: dict[str, list[Family]] = {}
    for family in [*_found(), *private]:
        grouped.setdefault(family.topic, []).append(family)
    return grouped


def select(wanted: str | int, private: Iterable[Family] = ()) -> list[Family]:
    """The families of a topic, of a lesson ("09", 9), of one name, or "all".

    Case does not matter, and a space or a hyphen is an underscore. A `CourseError` names the
    nearest choice.
    """
    known = [*_found(), *private]
    choices: dict[str, list[Family]] = {EVERYTHING: known}
    for family in known:
        labels = (family.name, family.topic, family.lesson, family.lesson[:2])
        for label in dict.fromkeys(map(_plain, filter(None, labels))):
            choices.setdefault(label, []).append(family)
    word = _plain(wanted)
    if word in choices:
        return choices[word]
    if word.isdigit():
        raise CourseError(f"There are no questions on lesson {word}.")
    nearest = difflib.get_close_matches(word, choices, n=1) or [c for c in choices if word in c]
    advice = f' Did you mean "{nearest[0]}"?' if nearest and word else ""
    raise CourseError(f'There is no topic or question called "{str(wanted)[:60]}".{advice}')


def _plain(label: object) -> str:
    word = "_".join(str(label).lower().replace("-", " ").split())
    return word.zfill(2) if word.isdigit() else word
