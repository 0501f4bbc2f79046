"""The causes of a wrong function or module that its outputs, its errors and its code show."""

from typing import NamedTuple

from course_kit.checking.data.keys import Key
from course_kit.checking.judging.combinations import Candidates
from course_kit.checking.judging.diagnosis import Diagnosis, miscounted, named, single_mistake
from course_kit.checking.judging.errors import translated
from course_kit.checking.judging.forms import LIST_FOR_ARRAY, reformed
from course_kit.checking.judging.general_rules import general_mistake, wrong_factors
from course_kit.checking.judging.trial import Trial
from course_kit.checking.wording import in_code

IN_TEXT = {
    "result_dropped": "You call something that returns a new value, and do not keep what it "
    "returns. Its argument stays as it was, so assign the result.",
    "rows_shared": "Multiplying a list of rows repeats one and the same row, so writing into one "
    "writes into all. Start from an array, or make each row in a loop.",
}


class ByValues(NamedTuple):
    trials: list[Trial]  # without the faults of form, where those hid something
    causes: list[Diagnosis]
    forms: list[Diagnosis]
    explained: set[int]  # the cases whose failure is accounted for


def by_values(key: Key, trials: list[Trial]) -> ByValues:
    if any(t.outcome.failure and t.outcome.failure.kind == "Misfit" for t in trials):
        return ByValues(trials, [], [], set())  # its weights did not load, so outputs would mislead
    sizes = [getattr(trials[n].want, "size", 2) for n in _wrong(trials)]
    if max(sizes, default=2) < 2 and any(trial.outcome.failure for trial in trials):
        return ByValues(trials, [], [], set())  # an array of one entry fits almost anything
    forms, mended = reformed(trials)
    lists = [form for form in forms if form == LIST_FOR_ARRAY]
    if forms and forms == lists and not _wrong(mended):
        return ByValues(mended, [], forms, set())
    single = single_mistake(key, trials)
    if single and (_wrong(trials) <= single[1] or not key.study):
        explained = single[1] | raising(key, single[0], trials)
        return ByValues(trials, [single[0]], lists if _wrong(mended) else [], explained)
    causes, explained = _combined(key, trials)
    if _wrong(trials) <= explained:
        forms = lists
    elif forms:
        trials = mended
        causes, explained = _combined(key, trials)
    if not causes and (single := single_mistake(key, trials)):
        causes, explained = [single[0]], single[1]
    if _wrong(trials) - explained:
        ran = [trial for trial in trials if not trial.outcome.failure]
        rule = miscounted(key.terms, [t.got for t in trials], [t.want for t in trials])
        if not (rule or causes):
            rule = general_mistake(ran) or wrong_factors(ran, key.probe.parameters)
        if rule:
            causes, explained = [rule], _wrong(trials)
    causes = [_hedged(key, cause, _wrong(trials) - explained) for cause in causes]
    explained = explained.union(*(raising(key, cause, trials) for cause in causes))
    return ByValues(trials, causes, forms, explained)


def _hedged(key: Key, cause: Diagnosis, unexplained: set[int]) -> Diagnosis:
    """Say so where a mistake would also show on cases whose outputs it does not give."""
    outcomes = next((m.outcomes for m in key.mistakes if m.id == cause.id), [])
    if any(known and not known.failure for n, known in enumerate(outcomes) if n in unexplained):
        return cause._replace(detail="(This fits only some of the cases, so check it.)")
    return cause


def _wrong(trials: list[Trial]) -> set[int]:
    return {n for n, trial in enumerate(trials) if not (trial.right or trial.outcome.failure)}


def _combined(key: Key, trials: list[Trial]) -> tuple[list[Diagnosis], set[int]]:
    if not (key.study and key.mistakes):
        return [], set()
    mistakes, explained = Candidates(key, trials).by_outputs()
    return [named(key.mistakes[n]) for n in mistakes], explained


def raising(key: Key, cause: Diagnosis, trials: list[Trial]) -> set[int]:
    """The cases on which both the answer and this mistake, if it is a listed one, raise."""
    outcomes = next((m.outcomes for m in key.mistakes if m.id == cause.id), [])
    return {
        number
        for number, known in enumerate(outcomes)
        if known and known.failure and trials[number].outcome.failure
    }


def by_errors(key: Key, trials: list[Trial], explained: set[int]) -> dict[int, Diagnosis]:
    errors = {}
    for number, trial in enumerate(trials):
        if failure := trial.outcome.failure:
            listed = (m for m in key.mistakes if m.error_text and m.error_text in failure.message)
            error = None if number in explained else next(map(named, listed), None)
            if error := error or translated(failure, key.probe.needs_torch):
                errors[number] = error
    return errors


def changed_argument(key: Key, trials: list[Trial], known: list[Diagnosis]) -> list[Diagnosis]:
    ids = {each.id for each in known}
    changed = sorted({name for trial in trials for name in trial.outcome.changed})
    is_told = any(o and o.changed for m in key.mistakes if m.id in ids for o in m.outcomes)
    message = (
        "An argument is changed in place, so whoever called you loses their data. `-=`, `/=`, "
        "`append` and assigning to `x[...]` all write into the caller's own; build a new one."
    )
    detail = f"Here it is {in_code(changed)}."
    return [Diagnosis("changed_argument", message, detail=detail)] * bool(changed and not is_told)


def ignored_argument(key: Key, unused: list[str], known: list[Diagnosis]) -> list[Diagnosis]:
    ignored = [name for name in unused if name in key.needed]
    if not 0 < len(ignored) < len(key.needed) or any(ignored[0] in each.id for each in known):
        return []
    message = (
        f"Your code never reads {in_code(ignored)}, so it can only be right where that makes no "
        "difference."
    )
    return [Diagnosis(f"ignored_{ignored[0]}", message)]


def by_text(slips: dict[str, int]) -> list[Diagnosis]:
    return [
        Diagnosis(id, message, detail=f"See line {slips[id]}.")
        for id, message in IN_TEXT.items()
        if id in slips
    ]
