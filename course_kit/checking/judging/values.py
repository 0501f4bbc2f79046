"""Judges answers that are data: numbers, choices and prose."""

import ast
import math
import re
from typing import Any

import numpy as np

from course_kit.checking.data.compare import as_array, same
from course_kit.checking.data.keys import Key, Term
from course_kit.checking.data.observations import Observation, Outcome
from course_kit.checking.data.plain import Plain, is_blank, unpack
from course_kit.checking.judging.diagnosis import Diagnosis, miscounted
from course_kit.checking.judging.errors import CARET
from course_kit.checking.judging.trial import Trial, score_of, trials_of
from course_kit.checking.judging.verdict import Verdict


def judge_written(key: Key, value: Plain) -> Verdict:
    if is_blank(value):
        return Verdict("not_attempted")
    if not isinstance(value, str):
        return Verdict("failed", cause=f"`{key.name}` should be text between triple quotes.")
    prompt: Any = ast.parse(key.probe.starter).body[-1]
    text = value.replace(ast.literal_eval(prompt.value).strip(), "").strip()
    return Verdict("written" if text else "not_attempted", text=text)


def judge_value(key: Key, outcomes: list[Outcome], seen: Observation) -> Verdict:
    if all(is_blank(outcome.value) for outcome in outcomes):
        return Verdict("not_attempted")
    verdict = Verdict("passed", trials_of(key, outcomes))
    earlier = []
    for number, trial in enumerate(verdict.trials):
        trial.got = _as_choice(trial.got, trial.want, key.options)
        trial.right = _equals(trial, trial.want)
        if not trial.right and (blamed := _follows(key, trial, seen)):
            trial.right = True
            earlier += blamed
            verdict.carried.append(trial.group)
        if not trial.passed:
            verdict.status = "failed"
        if not trial.right and (diagnosis := _diagnose(key, number, trial, verdict.trials)):
            verdict.part_diagnoses[trial.case.name] = diagnosis
    verdict.score = score_of(key, verdict.trials)
    verdict.follows = [name for name in dict.fromkeys(earlier) if name != key.name]
    return verdict


def _equals(trial: Trial, value: Any) -> bool:
    return same(trial.got, value, trial.tolerance, absolute=True)


def _as_choice(got: Any, want: Any, options: list[str]) -> Any:
    """ "B", "(b)" and ["b"] are one answer, and so are "a, c", "ac" and {"a", "c"}."""
    if not options or not isinstance(want, str | set):
        return got
    items = got if isinstance(got, list | tuple | set) else [got]
    if not all(isinstance(item, str) for item in items):
        return got
    spelt = {option.lower(): option for option in options}
    chosen: set[str] = set()
    for item in items:
        whole = item.lower().strip(" ().\n")
        for word in [whole] if whole in spelt else re.split(r"(?:\W|\band\b)+", whole):
            letters = word not in spelt and set(word) <= spelt.keys()
            chosen.update(spelt.get(part, part) for part in (word if letters else [word]))
    return chosen.pop() if isinstance(want, str) and len(chosen) == 1 else chosen


def _follows(key: Key, trial: Trial, seen: Observation) -> list[str]:
    """The wrong earlier answers from which this one was rightly worked out, if it was."""
    got, want = as_array(trial.got), as_array(trial.want)
    if got is None or want is None or got.shape != want.shape:
        return []
    # Zeros or ones throughout follow from each other, and are no attempt.
    with np.errstate(all="ignore"):
        if not 1e-3 < np.abs(got * 1.0).sum() / np.abs(want * 1.0).sum() < 1e3:
            return []
    if not any(_equals(trial, unpack(v)) for v in seen.followed.get(trial.case.name, [])):
        return []
    read = set(re.findall(r"\w+", " ".join(key.probe.follows.get(trial.case.name, []))))
    numbers = [
        name
        for name, right in key.earlier.items()
        if name in read
        and name in seen.earlier
        and not same(unpack(seen.earlier[name]), unpack(right), 0, absolute=True)
    ]
    return numbers or [name for name in seen.leans_on if name in read]


def _diagnose(key: Key, number: int, trial: Trial, trials: list[Trial]) -> Diagnosis | None:
    for other in [] if key.options else trials:
        if _equals(trial, other.want) and _equals(other, trial.want):
            message = "Two parts have changed places."
            return Diagnosis("parts_swapped", message, detail=f'This is "{other.case.name}".')
    for mistake in key.mistakes:
        known = mistake.outcomes[number]
        if known is None:
            continue
        value = unpack(known.value)
        if isinstance(value, set) and isinstance(trial.got, set):  # each tick is its own mistake
            found = trial.got <= set(key.options) and value ^ trial.want <= trial.got ^ trial.want
        else:
            found = _equals(trial, value)
        if found:
            return Diagnosis(mistake.id, mistake.message, mistake.section)
    terms = [Term(t.id, t.label, [t.amounts[number]]) for t in key.terms if t.amounts[number]]
    if _is_caret(trial.got, trial.want):
        return CARET
    return miscounted(terms, [trial.got], [trial.want])


def _is_caret(got: Any, want: Any) -> bool:
    """`a * d^2` is `(a * d) ^ 2`, which is below `a * d**2` by a multiple of `d * (d - 1)`."""
    if type(got) is not int or type(want) is not int or not 0 < got < want or got % 4 != 2:
        return False
    short = want - (got ^ 2)
    sizes = range(64, min(math.isqrt(short) + 2, (got ^ 2) + 1, 20_000))
    return any(want % d == 0 and short % (d * (d - 1)) == 0 for d in sizes)
