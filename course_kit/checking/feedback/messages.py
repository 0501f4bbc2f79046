"""Key + Verdict -> Result: the points, and the sentences that a student reads."""

from course_kit.browser import IN_BROWSER
from course_kit.checking.data.keys import WHOLE, Key
from course_kit.checking.data.results import CaseResult, Result
from course_kit.checking.feedback.code_feedback import explain_code
from course_kit.checking.feedback.symptoms import (
    count_gap,
    example_of,
    smallest_failure,
    value_symptom,
)
from course_kit.checking.judging.diagnosis import Diagnosis
from course_kit.checking.judging.trial import Trial
from course_kit.checking.judging.verdict import Verdict
from course_kit.checking.wording import in_code, listed, shown


def explain(key: Key, verdict: Verdict) -> Result:
    result = Result(key.name, verdict.status, verdict.score, key.points, verdict.cause)
    result.sheet, result.section, result.text = key.sheet, key.section, verdict.text
    if verdict.status == "not_attempted" and verdict.trials:
        result.message = "Not attempted yet: this is still the faulty code as given."
        result.example = example_of(key, smallest_failure(verdict.trials))
    elif verdict.status == "not_attempted":
        result.message = "Not attempted yet. Write your answer, run its cell, and check again."
    elif verdict.status == "written":
        n_words = len(verdict.text.split())
        words = f"{n_words} word{'' if n_words == 1 else 's'}"
        result.message = f"Recorded, {words}. Your instructor marks this one."
    elif verdict.status == "ready_made":
        result.message = (
            f"Your result comes from `{verdict.borrowed}`, which does the work that this exercise "
            "asks of you, so it earns nothing. Write it from the formula. Your own earlier "
            "answers and the sheet's given imports are fine to use."
        )
    elif verdict.trials:
        _explain_trials(result, key, verdict)
    if verdict.doubt:
        result.doubt = f"Calls `{verdict.doubt}`, and whether that does the work is not clear."
    return result


def _explain_trials(result: Result, key: Key, verdict: Verdict) -> None:
    trials, is_value = verdict.trials, key.probe.kind == "value"
    result.groups = key.groups
    result.cases = [CaseResult(trial.case.name, trial.group, trial.passed) for trial in trials]
    if result.passed:
        result.message = "Right." if is_value else f"Right on all {len(trials)} cases."
    elif is_value:
        _explain_value(result, key, verdict)
    elif verdict.findings:
        explain_code(result, key, trials, verdict.findings)
    if IN_BROWSER and not result.passed and any(map(_looks_wrapped, trials)):
        _say(
            result,
            "Your formula may be right: in the browser, NumPy's integers have 32 bits, and cannot "
            "pass 2,147,483,647. Count with Python's own, as in `math.prod` for `np.prod`.",
        )

    result.follows, earlier = verdict.follows, in_code(verdict.follows)
    if verdict.follows and result.passed:
        result.message = (
            f"This answer is wrong only because it uses your {earlier}. A mistake costs points "
            f"only once, so you get these points. Go back and fix {earlier}."
        )
    elif verdict.follows:
        cost = "mistakes cost" if len(verdict.follows) > 1 else "mistake costs"
        _say(result, f"It also uses your {earlier}, whose {cost} no points here.")
    result.message += "".join(f" Also: {text}" for text in result.also)


def _looks_wrapped(trial: Trial) -> bool:
    """Whether a 32-bit integer that overflowed would give this wrong count."""
    if failure := trial.outcome.failure:
        return failure.kind == "OverflowError"
    return not trial.right and bool(count_gap(trial)) and (trial.want - trial.got) % 2**32 == 0


def _explain_value(result: Result, key: Key, verdict: Verdict) -> None:
    # A part that only follows from a wrong one keeps its points, but must not be called right.
    if right := [t.group for t in verdict.trials if t.right and t.group not in verdict.carried]:
        _say(result, f"Right for {_quoted(right)}.")
    wrong = [trial for trial in verdict.trials if not trial.right]
    for trial in wrong:
        it = "Your answer" if trial.case.name == WHOLE else f'Your "{trial.case.name}"'
        diagnosis = verdict.part_diagnoses.get(trial.case.name)
        if diagnosis is None:
            _say(result, f"{it} {value_symptom(trial, key.options)}")
            continue
        if key.terms and (gap := count_gap(trial)):
            _say(result, f"{it} is {gap}.")
        elif trial.case.name != WHOLE:
            _say(result, f"{it}:")
        _name_mistake(result, diagnosis)
    if verdict.carried and "parts_swapped" in result.mistakes:
        _say(
            result,
            f"A mistake counts once, so you keep the points for {_quoted(verdict.carried)}.",
        )
    elif verdict.carried:
        _say(
            result,
            f"You keep the points for {_quoted(verdict.carried)}, which you worked out rightly "
            "from a wrong number; do that step again once it is fixed.",
        )
    if result.mistake is None:
        result.signature = "; ".join(" ".join(shown(trial.got).split()) for trial in wrong)[:200]


def _name_mistake(result: Result, diagnosis: Diagnosis) -> None:
    """Add a diagnosis to the message. The first one is the result's mistake."""
    if result.mistake is None:
        result.mistake, result.diagnosis = diagnosis.id, diagnosis.message
        result.section = diagnosis.section or result.section
    result.diagnoses.setdefault(diagnosis.id, diagnosis.message)
    result.mistakes = tuple(result.diagnoses)
    _say(result, f"{diagnosis.message} {diagnosis.detail}")


def _say(result: Result, sentence: str) -> None:
    result.message = f"{result.message} {sentence}".strip()


def _quoted(parts: list[str]) -> str:
    return listed([f'"{part}"' for part in parts])
