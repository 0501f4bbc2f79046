"""Gathers all that can be proved about a wrong function or module, the most important first."""

from dataclasses import dataclass, field

import numpy as np

from course_kit.checking.data.keys import Key
from course_kit.checking.data.observations import CloserLook, Observation, Request
from course_kit.checking.judging.combinations import Candidates
from course_kit.checking.judging.diagnosis import Diagnosis, miscounted, named, single_mistake
from course_kit.checking.judging.errors import CARET, translated
from course_kit.checking.judging.forms import reformed
from course_kit.checking.judging.general_rules import general_mistake, wrong_factors
from course_kit.checking.judging.limited_axes import limited_axes
from course_kit.checking.judging.parts import wrong_parts
from course_kit.checking.judging.steps import Divergence, divergence
from course_kit.checking.judging.trial import Trial, trials_of
from course_kit.checking.wording import in_code

MOST_TRACED = 3


@dataclass
class Findings:
    trials: list[Trial]  # on the public cases, where those were run
    focus: int = 0  # the most ordinary case that fails
    main: list[Diagnosis] = field(default_factory=list)  # what is wrong on that case
    others: list[Diagnosis] = field(default_factory=list)
    explained: set[int] = field(default_factory=set)  # the cases whose failure is accounted for
    divergence: Divergence | None = None
    parts: dict[str, str] = field(default_factory=dict)  # of a count: the wrong ones
    operands: dict[str, tuple[int, ...]] = field(default_factory=dict)  # where the focus raised
    request: Request | None = None  # what a closer look could add

    @property
    def diagnoses(self) -> list[Diagnosis]:
        return list({each.id: each for each in [*self.main, *self.others]}.values())

    @property
    def unexplained(self) -> list[int]:
        return [n for n, t in enumerate(self.trials) if not t.right and n not in self.explained]


def find(key: Key, trials: list[Trial], seen: Observation, closer: CloserLook | None) -> Findings:
    public = key.public or key
    if closer and len(closer.outcomes) == len(public.expected):
        again = trials_of(public, closer.outcomes)
        if not all(trial.passed for trial in again):
            key, trials = public, again
    found = Findings(trials)
    causes, forms = _by_values(key, found)
    axes = limited_axes(found.trials, found.explained) if key.probe.kind != "module" else None
    found.focus = _focus(found.trials, axes[1] if axes else set(), public)
    errors = _by_errors(key, found)
    found.request = _request(public, found, is_public=key is public)
    if closer and public.study:
        causes += _by_closer_look(public, found, closer, axes[1] if axes else set(), key is public)

    focus = found.trials[found.focus]
    if focus.outcome.failure:
        found.main = [errors[found.focus]] if found.focus in errors else []
        found.main += causes * (not found.main and found.focus in found.explained)
    else:
        found.main = [each for each in causes if _shows_on(key, each, found.focus)]
    found.others = [*causes, *errors.values()]
    if axes and not (axes[1] <= found.explained or axes[1] & errors.keys()):
        (found.main if found.focus in axes[1] and not found.main else found.others).append(axes[0])
        found.explained |= axes[1]
    found.others += [*forms, *_by_reading(key, found, seen)]
    if not found.main and (
        not found.unexplained or not (found.divergence or found.parts or focus.outcome.failure)
    ):
        found.main = found.others[:1]
    return found


def _by_values(key: Key, found: Findings) -> tuple[list[Diagnosis], list[Diagnosis]]:
    """The mistakes and the faults of form that the outputs show."""
    trials = found.trials
    if any(t.outcome.failure and t.outcome.failure.kind == "Misfit" for t in trials):
        return [], []  # its weights did not load as meant, so its outputs would mislead
    forms, mended = reformed(trials)
    is_mended = forms and all(t.right or t.outcome.failure for t in mended)
    only_a_list = is_mended and [form.id for form in forms] == ["list_for_array"]
    if not only_a_list and (single := single_mistake(key, trials)):
        is_all_listed = all(
            n in single[1] or t.right or t.outcome.failure for n, t in enumerate(trials)
        )
        if is_all_listed or not key.study:
            found.explained = single[1] | _raising(key, single[0], trials)
            return [single[0]], [
                form for form in forms if form.id == "list_for_array" and not is_mended
            ]
    causes, explained = _combined(key, trials) if not only_a_list else ([], set())
    wrong = {n for n, trial in enumerate(trials) if not (trial.right or trial.outcome.failure)}
    if wrong <= explained:
        forms = [form for form in forms if form.id == "list_for_array"]
    elif forms:
        found.trials = trials = mended
        causes, explained = _combined(key, trials)
        wrong = {n for n in wrong if not trials[n].right}
    if not causes and (single := single_mistake(key, trials)):
        causes, explained = [single[0]], single[1]
    if wrong - explained:
        ran = [trial for trial in trials if not trial.outcome.failure]
        counted = miscounted(key.terms, [t.got for t in trials], [t.want for t in trials])
        rule = counted or (
            None if causes else general_mistake(ran) or wrong_factors(ran, key.probe.parameters)
        )
        if rule:
            causes, explained = [rule], wrong
    found.explained = explained
    return causes, forms


def _combined(key: Key, trials: list[Trial]) -> tuple[list[Diagnosis], set[int]]:
    if not (key.study and key.mistakes):
        return [], set()
    mistakes, explained = Candidates(key, trials).by_outputs()
    return [named(key.mistakes[n]) for n in mistakes], explained


def _raising(key: Key, diagnosis: Diagnosis, trials: list[Trial]) -> set[int]:
    """The cases on which both the answer and this listed mistake raise."""
    outcomes = next(m.outcomes for m in key.mistakes if m.id == diagnosis.id)
    pairs = zip(trials, outcomes, strict=True)
    return {
        n for n, (t, known) in enumerate(pairs) if t.outcome.failure and known and known.failure
    }


def _by_errors(key: Key, found: Findings) -> dict[int, Diagnosis]:
    errors = {}
    for number, trial in enumerate(found.trials):
        if (failure := trial.outcome.failure) and number not in found.explained:
            listed = (m for m in key.mistakes if m.error_text and m.error_text in failure.message)
            if error := next(map(named, listed), None) or translated(
                failure, key.probe.needs_torch
            ):
                errors[number] = error
    found.explained |= errors.keys()
    return errors


def _focus(trials: list[Trial], beyond: set[int], public: Key) -> int:
    """The first case that fails for more than its number of axes. Keys list plain cases first."""
    traced = {public.probe.cases[n].name for n in public.study.traced} if public.study else set()
    groups = list(dict.fromkeys(trial.group for trial in trials))

    def rank(number: int) -> tuple[object, ...]:
        trial, failure = trials[number], trials[number].outcome.failure
        return (
            not (failure and failure.kind == "Misfit"),
            trial.right,
            number in beyond,
            trial.case.read != "output",
            groups.index(trial.group),
            trial.case.name not in traced,
        )

    return min(
        (n for n, trial in enumerate(trials) if not trial.passed or not trial.right),
        key=rank,
        default=0,
    )


def _request(public: Key, found: Findings, is_public: bool) -> Request | None:
    if public.study is None:
        return None
    numbers = {case.name: n for n, case in enumerate(public.probe.cases)}
    focus = found.trials[found.focus]
    failing = [numbers.get(trial.case.name) for trial in found.trials if not trial.right]
    traced = [n for n in public.study.traced if n in failing]
    traced = traced[: MOST_TRACED if found.unexplained else 1]
    if focus.outcome.failure and (number := numbers.get(focus.case.name)) is not None:
        traced = list(dict.fromkeys([number, *traced]))
    request = Request(
        rerun=bool(found.unexplained) and not is_public,
        traced=traced,
        growth=bool(public.study.growth),
    )
    return request if request != Request() else None


def _by_closer_look(
    public: Key, found: Findings, closer: CloserLook, beyond: set[int], is_public: bool
) -> list[Diagnosis]:
    """Add the first wrong step, and give the mistakes that the values on the way prove."""
    study = public.study
    assert study
    found.parts = wrong_parts(study, closer.coefficients)
    numbers = {trial.case.name: n for n, trial in enumerate(found.trials)}
    paths = []
    for case, trace in closer.traces.items():
        if not (found.request and case in found.request.traced):  # asked for on other numbers
            continue
        number = numbers.get(public.probe.cases[case].name)
        if number is None or bool(trace.outcome.failure) != bool(
            found.trials[number].outcome.failure
        ):
            continue
        if number == found.focus:
            found.operands = trace.operands
        if case in study.traced and study.steps and (number not in beyond or found.focus in beyond):
            with np.errstate(all="ignore"):
                if path := divergence(study, case, trace):
                    paths.append(path)
    if not paths:
        return []
    # A case can hide an early slip by its sizes or arguments, so the earliest of all is taken.
    found.divergence = min(paths, key=lambda p: (p.step is None, p.index, p.site is None))
    if not (found.unexplained and is_public and public.mistakes):
        return []
    mistakes = Candidates(public, found.trials).by_step(found.divergence)
    return [named(public.mistakes[m]) for m in mistakes]


def _shows_on(key: Key, diagnosis: Diagnosis, case: int) -> bool:
    return all(m.outcomes[case] is not None for m in key.mistakes if m.id == diagnosis.id)


def _by_reading(key: Key, found: Findings, seen: Observation) -> list[Diagnosis]:
    """What is plain from the code itself and from its arguments."""
    facts = []
    listed = [m for m in key.mistakes if m.id in {each.id for each in found.diagnoses}]
    changed = sorted({name for trial in found.trials for name in trial.outcome.changed})
    if changed and not any(known and known.changed for m in listed for known in m.outcomes):
        facts.append(
            Diagnosis(
                "changed_argument",
                "An argument is changed in place, so whoever called you loses their data. `-=`, "
                "`/=` and assigning to `x[...]` all write into the caller's array; build a new one.",
                detail=f"Here it is {in_code(changed)}.",
            )
        )
    if not found.unexplained:
        return facts
    if seen.caret:
        facts.append(CARET)
    ignored = [name for name in seen.unused if name in key.needed]
    if 0 < len(ignored) < len(key.needed) and not any(ignored[0] in m.id for m in listed):
        facts.append(
            Diagnosis(
                f"ignored_{ignored[0]}",
                f"Your code never reads {in_code(ignored)}, so it can only be right where that "
                "makes no difference.",
            )
        )
    return facts
