"""Names the mistake behind wrong outputs. A wrong diagnosis is worse than none."""

from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from course_kit.checking.data.compare import same
from course_kit.checking.data.keys import Key, Mistake, Term
from course_kit.checking.data.plain import unpack
from course_kit.checking.judging.trial import Trial
from course_kit.checking.wording import listed


class Diagnosis(NamedTuple):
    id: str
    message: str  # the same for all who make this mistake
    section: str = ""
    detail: str = ""  # about this answer alone


def named(mistake: Mistake) -> Diagnosis:
    return Diagnosis(mistake.id, mistake.message, mistake.section)


def single_mistake(key: Key, trials: list[Trial]) -> tuple[Diagnosis, set[int]] | None:
    """The one listed mistake that accounts for every wrong value, and the cases that it matches."""
    fits = [(cases, m) for m in key.mistakes if (cases := _matched(m, trials))]
    fits.sort(key=lambda fit: -len(fit[0]))
    if not fits or (len(fits) > 1 and len(fits[0][0]) == len(fits[1][0])):
        return None
    return named(fits[0][1]), fits[0][0]


def _matched(mistake: Mistake, trials: list[Trial]) -> set[int]:
    """Nothing unless the answer is right where the mistake is, and wrong as it is elsewhere."""
    matched = set()
    for number, (trial, known) in enumerate(zip(trials, mistake.outcomes, strict=True)):
        if known is None:
            if not trial.right:
                return set()
        elif trial.passed or (trial.right and not known.changed):
            return set()
        elif known.failure is None:  # an exception alone is evidence of nothing
            if not (
                trial.outcome.failure is None
                and set(known.changed) <= set(trial.outcome.changed)
                and same(trial.got, unpack(known.value), trial.tolerance)
            ):
                return set()
            matched.add(number)
    return matched


def is_telling(value: Any) -> bool:
    """Whether two different mistakes could hardly both give this."""
    if isinstance(value, str):
        return len(value) > 3
    if isinstance(value, dict):
        return any(map(is_telling, value.values())) or len(value) > 2
    if isinstance(value, list | tuple):
        return any(map(is_telling, value)) or len(value) > 4
    if isinstance(value, np.ndarray):
        numbers = value.ravel()[:64]
        return (
            len(set(numbers[np.abs(numbers * 1.0) < 1e30].round(3).tolist())) > 3
            if value.dtype != bool
            else False
        )
    return (
        isinstance(value, int | float) and abs(value) < 1e100 and (value > 1000 or value % 1 != 0)
    )


def miscounted(terms: list[Term], got: list[Any], want: list[Any]) -> Diagnosis | None:
    """The fewest terms that, left out or counted twice, make up the difference in every case."""
    if not terms or not all(type(n) in (int, float) for n in got + want):
        return None
    gaps = [g - w for g, w in zip(got, want, strict=True)]
    # One number matches some sum of three terms too easily.
    for size in range(1, 4 if len(gaps) > 2 else 3):
        found = [
            list(zip(signs, chosen, strict=True))
            for chosen in combinations(terms, size)
            for signs in product((-1, 1), repeat=size)
            if all(
                sum(sign * term.amounts[n] for sign, term in zip(signs, chosen, strict=True)) == g
                for n, g in enumerate(gaps)
            )
        ]
        if len(found) == 1:
            return _told(found[0])
        if found:
            return None
    return None


def _told(errors: list[tuple[int, Term]]) -> Diagnosis:
    missing = listed([term.label for sign, term in errors if sign < 0])
    twice = listed([term.label for sign, term in errors if sign > 0])
    parts = [missing and f"leaving out {missing}", twice and f"counting {twice} once too often"]
    return Diagnosis(
        "+".join(f"{'missing' if sign < 0 else 'extra'}_{term.id}" for sign, term in errors),
        f"That is exactly what comes of {', and '.join(filter(None, parts))}.",
    )
