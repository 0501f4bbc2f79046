"""A case with its expected output and an answer's, side by side."""

from dataclasses import dataclass
from typing import Any

from course_kit.checking.data.compare import is_list_for_array, same
from course_kit.checking.data.keys import Case, Key
from course_kit.checking.data.observations import Outcome
from course_kit.checking.data.plain import Array, unpack


@dataclass
class Trial:
    case: Case
    group: str
    tolerance: float
    outcome: Outcome
    got: Any
    want: Any
    right: bool  # the value is, whatever became of the arguments

    @property
    def passed(self) -> bool:
        return self.right and not self.outcome.changed

    @property
    def axes(self) -> int:
        """The number of axes of the first argument."""
        args = self.case.call.args if self.case.call else []
        return len(args[0].shape) if args and isinstance(args[0], Array) else 0


def trials_of(key: Key, outcomes: list[Outcome]) -> list[Trial]:
    trials = []
    for case, expected, outcome in zip(key.probe.cases, key.expected, outcomes, strict=True):
        got, want = unpack(outcome.value), unpack(expected.value)
        right = outcome.failure is None and same(got, want, expected.tolerance)
        if key.probe.kind != "value" and is_list_for_array(got, want):
            right = False
        trials.append(Trial(case, expected.group, expected.tolerance, outcome, got, want, right))
    return trials


def groups_passed(key: Key, trials: list[Trial]) -> list[str]:
    return [g for g in key.groups if all(trial.passed for trial in trials if trial.group == g)]


def score_of(key: Key, trials: list[Trial]) -> float:
    return sum(key.groups[group] for group in groups_passed(key, trials))
