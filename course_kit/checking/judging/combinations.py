"""Finds the listed mistakes, one or several, that account for an answer's outputs and values."""

import numpy as np

from course_kit.checking.data.fingerprints import (
    BROKEN,
    NOBODY,
    RAISED,
    RIGHT,
    alike,
    fingerprint,
    load,
)
from course_kit.checking.data.keys import Key, Study
from course_kit.checking.judging.diagnosis import is_telling
from course_kit.checking.judging.steps import Divergence
from course_kit.checking.judging.trial import Trial


def rows_with(study: Study, path: Divergence) -> np.ndarray:
    """Which sets of mistakes give the answer's value for its first wrong step."""
    table = load(study.members, study.fingerprints)[1]
    from_the_end = (len(study.traced) - study.traced.index(path.case)) * len(study.steps)
    found = np.array(fingerprint(np.ravel(path.yours)))  # type: ignore[arg-type]
    return alike(table[:, path.index - from_the_end], found) & is_telling(path.yours)


class Candidates:
    """Each row is a set of mistakes, compared with the answer on the cases that ran."""

    def __init__(self, key: Key, trials: list[Trial]) -> None:
        assert key.study
        self.study, self.trials = key.study, trials
        self.members, table = load(key.study.members, key.study.fingerprints)
        self.outputs = table[:, : len(trials)]
        self.right = np.array([trial.right for trial in trials])
        self.wrong = np.array([not (t.right or t.outcome.failure) for t in trials])
        found = [
            fingerprint(t.got) if w else RAISED for t, w in zip(trials, self.wrong, strict=True)
        ]
        self.found = np.array(found)
        self.agree = alike(self.outputs, self.found)
        self.telling = np.array([is_telling(trial.got) for trial in trials])
        # Whether a slip gives NaN or an error depends on its spelling, so it rules out nothing.
        self.open = (self.outputs >= BROKEN) | (self.outputs == RAISED)
        differs = (self.outputs != RIGHT) & ~self.open
        # Nor does one member's error excuse another's wrong value, where the answer is right.
        alone = np.vstack([differs[: len(key.mistakes)], np.zeros(len(trials), bool)])
        differs |= self.open & alone[self.members.clip(max=len(alone) - 1)].any(axis=1)
        self.possible = ~(differs & self.right).any(axis=1)
        self.size = (self.members != NOBODY).sum(axis=1)

    def by_outputs(self) -> tuple[list[int], set[int]]:
        """The mistakes that the outputs prove, and the cases that those account for.

        Cases of one group with as many axes form a class. A set of mistakes counts only if it
        gives the answer's outputs on a whole class, since one case can agree by its sizes alone.
        """
        named: dict[int, None] = {}
        explained: set[int] = set()
        for cases in self._classes(self.wrong):
            fits = (self.agree | self.open)[:, cases].all(axis=1) & self.agree[:, cases].any(axis=1)
            rows = self._best(fits)
            if not len(rows):
                continue
            agreed = self.agree[rows].all(axis=0)
            is_exact = agreed[cases].all() and not (self.open[rows] & self.right).any()
            is_exact = is_exact and (self.found[self.wrong] < BROKEN).any()  # NaN has many causes
            if (agreed & self.telling)[cases].any() or (
                is_exact and (agreed.sum() > 1 or agreed[self.wrong].all())
            ):
                excused = agreed | self.open[rows].all(axis=0)
                proven = [m for m in self._common(rows) if self._is_sure(m, agreed, excused)]
                named |= dict.fromkeys(proven)
                if len(proven) == self.size[rows[0]]:
                    explained |= set(np.flatnonzero(agreed).tolist())
        return sorted(named, key=self._first_case), explained

    def by_step(self, path: Divergence) -> list[int]:
        """The mistakes that give the very value which the answer has for its first wrong step."""
        return self._common(self._best(rows_with(self.study, path)))

    def _classes(self, chosen: np.ndarray) -> list[list[int]]:
        classes: dict[tuple[str, int], list[int]] = {}
        for n in np.flatnonzero(chosen).tolist():
            classes.setdefault((self.trials[n].group, self.trials[n].axes), []).append(n)
        return list(classes.values())

    def _best(self, chosen: np.ndarray) -> np.ndarray:
        """Of these rows, the smallest sets among those that agree on the most cases."""
        rows = np.flatnonzero(chosen & self.possible)
        spoilt = (self.open[rows] & self.right).any(axis=1)
        merit = 10 * self.agree[rows].sum(axis=1) - 2 * self.size[rows] - spoilt
        return rows[merit == merit.max(initial=-10)]

    def _common(self, rows: np.ndarray) -> list[int]:
        """Where several sets fit equally well, only what they share is known."""
        sets = [set(members) for members in self.members[rows].tolist()]
        return sorted(set.intersection(*sets) - {NOBODY}) if sets else []

    def _shows(self, mistake: int) -> np.ndarray:
        """The cases that ran on which this mistake alone is wrong. Its row is its number."""
        return (self.outputs[mistake] > RAISED) & self.wrong

    def _is_sure(self, mistake: int, agreed: np.ndarray, excused: np.ndarray) -> bool:
        """Whether the outputs show this mistake, and allow it on its plainest cases."""
        shows = self._shows(mistake)
        if classes := self._classes(shows):
            return bool((agreed & shows).any() and excused[classes[0]].all())
        raises = (self.outputs[mistake] == RAISED) & ~self.wrong & ~self.right
        return bool(excused[self.wrong].all() and raises.any())

    def _first_case(self, mistake: int) -> int:
        return int(np.append(self._shows(mistake), True).argmax())
