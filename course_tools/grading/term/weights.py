"""How the folders' percentages become one: their weights, and which are dropped."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from course_lib.errors import CourseError
from course_tools.grading.term.parts import Part
from course_tools.grading.wording import counted, listed

Scores = Mapping[str, float]  # percentages, by part


@dataclass
class Scheme:
    """The folders that may be dropped are one group, and the kept ones another.

    A group's share of the total is fixed. So dropping a worksheet never makes an exam count for
    more, and never lowers a total.
    """

    weights: dict[str, Fraction]
    drop: int = 0
    kept: Collection[str] = ()

    def __post_init__(self) -> None:
        counting = [name for name, weight in self.weights.items() if weight]
        self.droppable = [name for name in counting if name not in self.kept]
        self.fixed = [name for name in counting if name in self.kept]
        if not counting:
            raise CourseError("At least one of the --weights must be more than 0.")
        if self.drop and self.drop >= len(self.droppable):
            raise CourseError(
                f"--drop-lowest {self.drop} would leave none of the "
                f"{counted(len(self.droppable), 'folder')} that can be dropped."
            )

    def share(self, name: str) -> float:
        return float(100 * self.weights[name] / sum(self.weights.values()))

    def total(self, scores: Scores) -> tuple[float | None, list[str]]:
        """The percentage, and the parts that were dropped. An excused part is not in `scores`."""
        own = [name for name in self.droppable if name in scores]
        best = self._best(scores, own, max(len(own) - self.drop, 1)) if own else []
        fixed = [name for name in self.fixed if name in scores]
        groups = [
            (sum(self.weights[name] for name in whole), self._mean(scores, counting))
            for whole, counting in ((self.droppable, best), (self.fixed, fixed))
            if counting
        ]
        if not groups:
            return None, []
        total = sum(weight * mean for weight, mean in groups) / sum(weight for weight, _ in groups)
        return float(total), [name for name in own if name not in best]

    def _mean(self, scores: Scores, names: Sequence[str]) -> Fraction:
        points = sum((self.weights[name] * Fraction(scores[name]) for name in names), Fraction())
        return points / sum(self.weights[name] for name in names)

    def _best(self, scores: Scores, names: list[str], count: int) -> list[str]:
        """The `count` parts with the highest weighted mean, which need not be the highest scores.

        Dinkelbach's method: take those that lie furthest above the mean, until it stops rising.
        """
        best, mean = names, Fraction(-1)
        while count < len(names):
            gains = {name: self.weights[name] * (Fraction(scores[name]) - mean) for name in names}
            chosen = sorted(names, key=gains.__getitem__)[-count:]
            if (new := self._mean(scores, chosen)) <= mean:
                break
            best, mean = chosen, new
        return best


def read_weights(given: Sequence[str], parts: Sequence[Part]) -> dict[str, Fraction]:
    """From `1,1,2`, in the folders' order, or from `exam=2`, where any other folder has 1."""
    items = [item.strip() for text in given for item in text.split(",") if item.strip()]
    weights = {part.name: Fraction(1) for part in parts}
    if not any("=" in item for item in items):
        items = [word for item in items for word in re.split(r"\s+(?!%)", item)]
        if given and len(items) != len(parts):
            raise CourseError(
                f"--weights has {counted(len(items), 'number')} for "
                f"{counted(len(parts), 'folder')}. Give one for each, as in 1,1,2.5, or name the "
                "folders, as in exam=2.5."
            )
        return weights | dict(zip(weights, map(_weight, items), strict=False))
    named = {}
    for name, sign, text in (item.rpartition("=") for item in items):
        if not sign:
            raise CourseError(f"Name a folder for each of the --weights, or for none: {text!r}.")
        if (own := part_called(name, parts, "--weights")) in named:
            raise CourseError(f"--weights names {own} twice.")
        named[own] = _weight(text)
    rest = [name for name in weights if name not in named]
    if rest and any(item.endswith("%") for item in items):
        if (left := 100 - sum(named.values())) <= 0:
            raise CourseError(f"The --weights leave nothing of 100% for {listed(rest)}.")
        weights = dict.fromkeys(weights, Fraction(left, len(rest)))
    elif rest and 0 < sum(named.values()) < 1:
        raise CourseError(
            f"Beside these --weights, {listed(rest, 3)} would have 1 each. For a share of the "
            "total, write it as in exam=40%; or else give every folder a weight."
        )
    return weights | named


def part_called(name: str, parts: Sequence[Part], option: str) -> str:
    """By its column's heading, or by its path."""
    name = name.strip()
    found = [part for part in parts if part.name == name]
    found += [part for part in parts if part.path.resolve() == Path(name).resolve()]
    if not found:
        choices = listed([part.name for part in parts], 40)
        raise CourseError(f"{option} names {name!r}, which is not one of the folders: {choices}.")
    return found[0].name


def _weight(text: str) -> Fraction:
    if not (found := re.fullmatch(r"\s*(\d{1,9}(\.\d{0,9})?|\.\d{1,9})\s*%?", text)):
        raise CourseError(f"{text!r} is not a weight: give a number of 0 or more, such as 2.5.")
    return Fraction(found[1])
