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


class Fit(NamedTuple):
    """How a known mistake's outputs compare with an answer's, in numbers of cases."""

    matched: int  # the same wrong output
    telling: int  # of those, the ones that could not be the same by chance
    possible: int  # where the mistake gives a wrong output and not an exception
    unexplained: list[str]  # the answer is wrong there in another way


def known_mistake(key: Key, trials: list[Trial]) -> Diagnosis | None:
    """The listed mistake that gives these outputs: on every case, or failing that on most."""
    errors = " ".join(t.outcome.failure.message for t in trials if t.outcome.failure)
    for mistake in key.mistakes:
        if mistake.error_text and mistake.error_text in errors:
            return Diagnosis(mistake.id, mistake.message, mistake.section)
    if any(t.outcome.failure and t.outcome.failure.kind == "Misfit" for t in trials):
        return None  # its weights did not load as meant, so its outputs would mislead
    fits = [(fit, m) for m in key.mistakes if (fit := _fit(m, trials)) and fit.matched]
    whole = [(fit.matched, fit, m) for fit, m in fits if not fit.unexplained]
    partly = [(fit.telling, fit, m) for fit, m in fits if 2 * fit.telling > fit.possible]
    if not key.probe.is_stub:  # a debug exercise's messages say how many bugs are left
        partly = []
    ranked = sorted(whole or partly, key=lambda entry: -entry[0])
    if not ranked or (len(ranked) > 1 and ranked[0][0] == ranked[1][0]):
        return None
    _, fit, mistake = ranked[0]
    rest = (
        f'That is not all: "{fit.unexplained[0]}" fails for a further reason.' if not whole else ""
    )
    return Diagnosis(mistake.id, mistake.message, mistake.section, rest)


def _fit(mistake: Mistake, trials: list[Trial]) -> Fit | None:
    """None where the answer gets right what the mistake would have got wrong."""
    matched = telling = possible = 0
    unexplained = []
    for trial, known in zip(trials, mistake.outcomes, strict=True):
        if known is None:
            if not trial.right:
                unexplained.append(trial.case.name)
        elif trial.passed or (trial.right and not known.changed):
            return None
        elif known.failure is None:  # an exception alone is evidence of nothing
            possible += 1
            value = unpack(known.value)
            if (
                trial.outcome.failure is None
                and set(known.changed) <= set(trial.outcome.changed)
                and same(trial.got, value, trial.tolerance)
            ):
                matched += 1
                telling += _is_telling(value)
            else:
                unexplained.append(trial.case.name)
    return Fit(matched, telling, possible, unexplained)


def _is_telling(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(map(_is_telling, value.values() if isinstance(value, dict) else value))
    if isinstance(value, np.ndarray):
        return bool(np.isfinite(value).all()) and len(set(value.ravel()[:64].tolist())) > 3
    return isinstance(value, float) and bool(np.isfinite(value)) and not value.is_integer()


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
