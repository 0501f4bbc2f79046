"""Judges the answers to a variant, by making it a key for the course's judge of values."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice, product
from typing import Any

import numpy as np

from course_kit.checking.data import keys
from course_kit.checking.data.compare import as_array
from course_kit.checking.data.observations import Observation, Outcome
from course_kit.checking.data.plain import Opaque, pack
from course_kit.checking.data.results import Result
from course_kit.checking.feedback.messages import explain
from course_kit.checking.feedback.symptoms import ABOUT_POWERS
from course_kit.checking.judging.diagnosis import Diagnosis
from course_kit.checking.judging.values import judge_value
from course_kit.questions.forms import read_answers
from course_kit.questions.question import Part, Rule, apply, distance, reads
from course_kit.questions.variants import Variant

MAX_COMBINATIONS = 256
WRONG_FORM = Diagnosis("wrong_form", "That is not in the form that the question asks for.")
NEARLY = Diagnosis(
    "nearly", "That is close, but not close enough. Check each entry, and round only at the end."
)


def judge(variant: Variant, answers: object, name: str = "") -> Result:
    """The result for a dict of answers by part. A wrong or unreadable answer never raises.

    Each part is a case and a group of the result. A part that was rightly worked out from the
    student's own wrong answers keeps its points. `name` replaces the family's in the result.
    """
    result = judge_parts(variant, answers, list(variant.forms))[0]
    result.name = name or result.name
    return result


def judge_parts(variant: Variant, answers: object, names: list[str]) -> tuple[Result, list[str]]:
    """The result for the named parts alone, and those of them that only follow through."""
    values, problems = read_answers(variant.forms, answers)
    about_all = problems.pop("", "")
    key, carried = _key_for(variant, values)
    outcomes = [
        Outcome(Opaque("unreadable") if part.name in problems else pack(values.get(part.name)))
        for part in variant.parts
    ]
    verdict = judge_value(key, outcomes, Observation())
    verdict.carried = [name for name in carried if name in names]
    key.groups = {name: key.groups[name] for name in names}
    verdict.trials = [trial for trial in verdict.trials if trial.group in names]
    if verdict.trials and all(trial.passed for trial in verdict.trials):
        verdict.status = "passed"
    elif about_all:
        verdict.status, verdict.cause = "failed", ""
    for part in variant.parts:
        if part.name in problems:
            detail = problems[part.name].replace(f'Your "{part.name}"', "It", 1)
            verdict.part_diagnoses[part.name] = WRONG_FORM._replace(detail=detail)
        elif np.ndim(got := values.get(part.name, 0)) and (
            distance(got, part.value) < 6 * part.tolerance
        ):
            verdict.part_diagnoses.setdefault(part.name, NEARLY)
    result = explain(key, verdict)
    if isinstance(answers, Mapping) and all(isinstance(each, str) for each in answers.values()):
        result.message = result.message.replace(ABOUT_POWERS, "")  # in text, `^` is a power
    result.message = f"{result.message} {about_all}".strip()
    return result, verdict.carried


def _key_for(variant: Variant, given: dict[str, Any]) -> tuple[keys.Key, list[str]]:
    """A key that is made for these answers, and the parts that only follow from wrong ones.

    Both what is expected of a part and what its mistakes give depend on the earlier answers.
    """
    family, parts = variant.family, variant.parts
    probe = keys.Probe(family.name, "value", "", [keys.Case(part.name) for part in parts])
    points = {part.name: part.points for part in parts}
    key, carried = keys.Key(family.lesson, probe, points, [family.hint], family.section), []
    # What a student may have gone on from, for each part: first if they were right, then at all.
    sound: dict[str, list[Any]] = {}
    own: dict[str, list[Any]] = {}
    for number, part in enumerate(parts):
        got, made = given.get(part.name), [mistake.id for mistake in key.mistakes]
        right = _matching(part, got, part.rules, sound)[:1]
        # Zeros or ones throughout follow from each other, and are no attempt.
        basis = own if made or _is_in_range(got, part.value) else sound
        followed, slipped = _matching(part, got, part.rules, basis)[:1], []
        for mistake, found in [] if right or followed else _mistakes_made(part, got, sound, basis):
            if mistake.after in made:
                followed = [found]
                continue
            known = [Outcome(pack(found)) if n == number else None for n in range(len(parts))]
            key.mistakes.append(keys.Mistake(mistake.id, mistake.message, known, mistake.section))
            slipped = [found]
        expected = got if right or followed else part.value
        key.expected.append(keys.Expected(part.name, pack(expected), part.tolerance))
        if followed and not right:
            carried.append(part.name)
        written = [] if got is None else [got]
        sound[part.name] = [part.value, *(written + right if right else [])]
        own[part.name] = [*written, *followed, *slipped, part.value]
    return key, carried


def _is_in_range(got: Any, right: Any) -> bool:
    size, right_size = (
        np.abs(each).sum(dtype=float) for each in (0 if got is None else got, right)
    )
    return bool(right_size / 1000 < size < 1000 * right_size or (size and not right_size))


def _mistakes_made(part: Part, got: Any, sound: dict, own: dict) -> list[tuple[Any, Any]]:
    """The mistake that gives this answer, and its exact value. If two could, neither is named."""
    for earlier in (sound, own):
        found = [
            (mistake, values[0])
            for mistake in part.mistakes
            if (values := _matching(part, got, [mistake.rule], earlier))
        ]
        if found:
            return found if len(found) == 1 else []
    return []


def _matching(part: Part, got: Any, rules: list[Rule], earlier: dict[str, list]) -> list[Any]:
    """The values that these rules can give, and that the answer equals."""
    if got is None:
        return []
    return [
        value
        for rule in rules
        for value in _outcomes(rule, earlier)
        if distance(got, value) <= part.tolerance * (1 + 1e-9)
    ]


def _outcomes(rule: Rule, earlier: dict[str, list]) -> Iterator[Any]:
    names = reads(rule)
    for chosen in islice(product(*(earlier[name] for name in names)), MAX_COMBINATIONS):
        value = None
        with suppress(Exception):  # a student's number may be one that the rule cannot take
            value = as_array(np.asarray(apply(rule, dict(zip(names, chosen, strict=True)))))
        if value is not None and value.size:
            yield value if value.ndim else value.item()
