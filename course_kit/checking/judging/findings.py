"""Gathers all that can be proved about a wrong function or module, the most important first."""

from dataclasses import dataclass, field

import numpy as np

from course_kit.checking.data.compare import same
from course_kit.checking.data.keys import Call, Key
from course_kit.checking.data.observations import CloserLook, Observation, Request, Trace
from course_kit.checking.data.plain import Array, unpack
from course_kit.checking.judging.causes import (
    by_errors,
    by_text,
    by_values,
    changed_argument,
    ignored_argument,
    raising,
)
from course_kit.checking.judging.combinations import Candidates, rows_with
from course_kit.checking.judging.diagnosis import Diagnosis, named
from course_kit.checking.judging.errors import CARET, miscounted_axes
from course_kit.checking.judging.limited_axes import limited_axes
from course_kit.checking.judging.parts import wrong_parts
from course_kit.checking.judging.steps import Divergence, divergence
from course_kit.checking.judging.trial import Trial, trials_of

MOST_TRACED = 3


@dataclass
class Findings:
    trials: list[Trial]  # on the public cases, where those were run
    focus: int = 0  # the most ordinary case that fails
    first: Diagnosis | None = None  # the one to lead with
    others: list[Diagnosis] = field(default_factory=list)
    causes: list[Diagnosis] = field(default_factory=list)  # those that the values show
    explained: set[int] = field(default_factory=set)  # the cases whose failure is accounted for
    divergence: Divergence | None = None
    parts: dict[str, str] = field(default_factory=dict)  # of a count: the wrong ones
    operands: dict[str, tuple[int, ...]] = field(default_factory=dict)  # where the focus raised
    request: Request | None = None  # what a closer look could add

    @property
    def diagnoses(self) -> list[Diagnosis]:
        return list({each.id: each for each in [self.first, *self.others] if each}.values())

    @property
    def unexplained(self) -> list[int]:
        return [n for n, t in enumerate(self.trials) if not t.right and n not in self.explained]


def find(key: Key, trials: list[Trial], seen: Observation, closer: CloserLook | None) -> Findings:
    public = key.public or key
    if closer and len(closer.outcomes) == len(public.expected):
        again = trials_of(public, closer.outcomes)
        if not all(trial.passed for trial in again):
            key, trials = public, again
    trials, causes, forms, explained = by_values(key, trials)
    axes, beyond = limited_axes(trials, explained) or (None, set())
    errors = by_errors(key, trials, explained)
    found = Findings(trials, _focus(trials, beyond, public), explained=explained | errors.keys())
    found.others = causes
    is_listed = not (found.unexplained or forms) and {each.id for each in causes} <= _ids(key)
    found.request = _request(public, found, rerun=not is_listed and key is not public)
    if closer and public.study:
        by_step = _by_closer_look(public, found, closer, beyond, key is public)
        causes = causes or by_step
    if _may_be_chance(found, causes):
        causes = []
    has_caret = CARET.id in seen.slips
    if has_caret and not any("caret" in each.id for each in [*causes, *errors.values()]):
        causes = [CARET, *(each for each in causes if not each.id.startswith("constant_"))]
    if axes and not (beyond <= found.explained or beyond & errors.keys()):
        errors |= dict.fromkeys(beyond - found.explained, axes)
        found.explained |= beyond
    failure = trials[found.focus].outcome.failure
    if failure and found.focus not in found.explained and (error := miscounted_axes(failure)):
        errors[found.focus] = error
        found.explained |= {n for n, t in enumerate(trials) if t.outcome.failure}

    is_general = not any(each.id in _ids(key) for each in causes)
    if found.unexplained or is_general:
        written = by_text(seen.slips)
        causes = [*written, *causes] if is_general else [*causes, *written]
    found.causes, found.others = causes, [*causes, *errors.values(), *forms]
    found.others += changed_argument(key, trials, found.others)
    if found.unexplained:
        found.others += ignored_argument(key, seen.unused, found.others)
    found.first = _first(key, found, causes, errors)
    return found


def _may_be_chance(found: Findings, causes: list[Diagnosis]) -> bool:
    """Whole numbers agree on some cases by chance, so a count's causes must fit all of them."""
    if found.parts:
        return bool(found.unexplained)
    is_count = type(found.trials[found.focus].want) is int
    ran = [n for n in found.unexplained if not found.trials[n].outcome.failure]
    return is_count and len(causes) > 1 and bool(ran)


def _first(
    key: Key, found: Findings, causes: list[Diagnosis], errors: dict[int, Diagnosis]
) -> Diagnosis | None:
    """What to fix first. Where this is None, that is the error or the step itself."""
    if found.focus in errors:
        return errors[found.focus]
    if failure := found.trials[found.focus].outcome.failure:
        failures = [trial.outcome.failure for trial in found.trials]
        there = [e for n, e in errors.items() if (f := failures[n]) and f.line == failure.line]
        causes = [cause for cause in causes if found.focus in raising(key, cause, found.trials)]
        return next(iter([*causes, *there]), None)
    path = found.divergence
    numbers = {trial.case.name: n for n, trial in enumerate(found.trials)}
    case = numbers[(key.public or key).probe.cases[path.case].name] if path else found.focus
    if causes:
        return min(causes, key=lambda c: [not _shows_on(key, c, n) for n in (found.focus, case)])
    is_located = found.unexplained and (path or found.parts)
    return None if is_located else next(iter(found.others), None)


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


def _request(public: Key, found: Findings, rerun: bool) -> Request | None:
    if public.study is None:
        return None
    numbers = {case.name: n for n, case in enumerate(public.probe.cases)}
    focus = found.trials[found.focus]
    failing = [numbers.get(trial.case.name) for trial in found.trials if not trial.right]
    traced = [n for n in public.study.traced if n in failing]
    traced = traced[: MOST_TRACED if found.unexplained or len(found.others) > 1 else 1]
    if rerun:  # other cases may fail on the public numbers
        traced = public.study.traced
    if focus.outcome.failure and (number := numbers.get(focus.case.name)) is not None:
        traced = list(dict.fromkeys([number, *traced]))
    request = Request(
        rerun=rerun,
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
    found.parts = wrong_parts(public, closer.coefficients)
    numbers = {trial.case.name: n for n, trial in enumerate(found.trials)}
    paths = []
    for case in found.request.traced if found.request else ():
        trace, number = closer.traces.get(case), numbers.get(public.probe.cases[case].name)
        if (
            trace is None
            or number is None
            or not _fails_alike(public, case, trace, found.trials[number])
        ):
            continue
        if number == found.focus:
            found.operands = trace.operands
        if case in study.traced and study.steps and (number not in beyond or found.focus in beyond):
            call = public.probe.cases[case].call or Call()
            given = [each.numpy() for each in call.args if isinstance(each, Array)]
            with np.errstate(all="ignore"):
                if path := divergence(study, case, trace, given):
                    paths.append(path)
    if not paths:
        return []
    # A case can hide an early slip by its sizes or arguments, so the earliest of all is taken.
    found.divergence = min(paths, key=lambda p: (p.step is None, p.index, p.site is None))
    if not (public.mistakes and (path := found.divergence).yours is not None):
        return []
    path.is_sure |= bool(rows_with(study, path).any())
    has_one_form = len(study.steps[path.index].values[study.traced.index(path.case)]) == 1
    if not (found.unexplained and is_public and has_one_form):  # or it may be on the way to another
        return []
    return [named(public.mistakes[m]) for m in Candidates(public, found.trials).by_step(path)]


def _fails_alike(public: Key, case: int, trace: Trace, trial: Trial) -> bool:
    """Whether the public case goes wrong as the graded one did, which has other numbers."""
    if trace.outcome.failure or trial.outcome.failure:
        return bool(trace.outcome.failure and trial.outcome.failure)
    expected = public.expected[case]
    return not same(unpack(trace.outcome.value), unpack(expected.value), expected.tolerance)


def _ids(key: Key) -> set[str]:
    return {mistake.id for mistake in key.mistakes}


def _shows_on(key: Key, diagnosis: Diagnosis, case: int) -> bool:
    return all(m.outcomes[case] is not None for m in key.mistakes if m.id == diagnosis.id)
