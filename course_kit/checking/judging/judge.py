"""Key + Observation -> Verdict. A pure function, the same in a notebook and for a whole class."""

from course_kit.checking.data.keys import Key
from course_kit.checking.data.observations import CaseRun, CloserLook, Observation
from course_kit.checking.judging.findings import find
from course_kit.checking.judging.trial import Trial, score_of, trials_of
from course_kit.checking.judging.values import judge_value, judge_written
from course_kit.checking.judging.verdict import Verdict


def judge(key: Key, seen: Observation, closer: CloserLook | None = None) -> Verdict:
    size = max(len(key.probe.cases), 1)
    runs = [run for run in (seen.own, seen.twinned) if run and len(run.outcomes) == size]
    if not runs and seen.untouched:
        return Verdict("not_attempted")
    if not runs:
        return Verdict("failed", cause=seen.cause or "Your answer gave no result.")
    if key.probe.kind == "written":
        return judge_written(key, runs[0].outcomes[0].value)
    if key.probe.kind == "value":
        return judge_value(key, runs[0].outcomes, seen)
    return _judge_code(key, runs, seen, closer)


def _judge_code(
    key: Key, runs: list[CaseRun], seen: Observation, closer: CloserLook | None
) -> Verdict:
    run, trials = _fairest(key, runs)
    if run.borrowed:
        return Verdict("ready_made", borrowed=run.borrowed)
    failures = [trial.outcome.failure for trial in trials]
    if all(failure and failure.kind == "NotImplementedError" for failure in failures):
        return Verdict("not_attempted")
    passed = all(trial.passed for trial in trials)
    if seen.untouched and not passed:  # the faulty code of a debug exercise
        return Verdict("not_attempted", trials, doubt=run.doubt)
    verdict = Verdict("passed" if passed else "failed", trials, score_of(key, trials))
    verdict.doubt = run.doubt
    if not passed:
        verdict.findings = find(key, trials, seen, closer)
        if verdict.findings.request:
            verdict.findings.request.twinned = run is seen.twinned
    if run is seen.twinned:
        verdict.follows = [name for name in seen.leans_on if name in key.probe.twins]
    return verdict


def _fairest(key: Key, runs: list[CaseRun]) -> tuple[CaseRun, list[Trial]]:
    """The run with the better score. On a tie, the one with twins in place of earlier answers."""
    best = None
    for run in runs:
        trials = trials_of(key, run.outcomes)
        if not run.borrowed and all(trial.passed for trial in trials):
            return run, trials
        rank = 0 if run.borrowed else score_of(key, trials), sum(t.passed for t in trials)
        if best is None or rank >= best[0]:
            best = rank, run, trials
    assert best is not None
    return best[1:]
