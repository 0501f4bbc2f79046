"""Tries every mutant of a solution on its key."""

import signal
from contextlib import contextmanager

from course_kit.checking.judging.trial import trials_of
from course_kit.checking.probing.cases import run_cases
from tests.exercises.answers import key_of, run_cells
from tests.exercises.mutation import mutants

CPU_SECONDS = 0.5  # a whole key's cases take a few milliseconds


def survivors(sheet, exercise, seeds):
    """The labels of the mutants that earn full marks on any of these seeds."""
    keys = [key_of(sheet, exercise.name, seed) for seed in seeds]
    return {
        label
        for label, cell in mutants(exercise.solution).items()
        if any(_passes(key, cell) for key in keys)
    }


def _passes(key, cell):
    namespace = run_cells(key.sheet)
    try:
        with _time_limit():
            exec(cell, namespace)
            outcomes = run_cases(key.probe, namespace[key.name])
    except (Exception, _Endless):
        return False
    return all(trial.passed for trial in trials_of(key, outcomes))


class _Endless(KeyboardInterrupt):
    """The one kind of exception that ends a run of cases."""


@contextmanager
def _time_limit():
    def stop(*_):
        raise _Endless

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
