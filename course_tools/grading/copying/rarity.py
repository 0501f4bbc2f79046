"""What it says about two students that their answers to one exercise are alike.

Evidence is in nats: what one other student in a hundred also has is worth log 100. The constants
were chosen on the made-up classes of `benchmarks/copying.py`, with the seeds below 100.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import reduce
from operator import and_

from course_tools.grading.copying.answers import Answers
from course_tools.grading.copying.reading import PROSE_RUN, Run, amount

UNSEEN = 4  # a small class says little about what is rare, so it is taken to have this many more
COST = 0.25  # of each answer that counts, since any of them might have
LEAST_RUNS = 3  # an answer with fewer runs that the course does not have is an ordinary one
CODE_SHARE = 0.6  # of both answers' own runs; less is a turn of phrase
SHORT_CODE, LONG_CODE_RUN = 12, 0.6  # each rare run after so many in one answer adds this much
WORDS_A_CHOICE = 6  # in a passage that only a few have, so many words count as one rare run
START = 0.25  # the share that a passage's first run counts for, as it might have begun anywhere
PROSE_SHARES = 0.15, 0.6  # of the shorter answer: from counting for nothing to counting in full
SENTENCE, MOST = 10, 0.6  # runs of prose; a share of the class
PASSAGE = 16  # rare runs of prose that count in full, however long the rest is


class Index:
    """Who has each run of one exercise's code, or of its prose. The course's own are left out."""

    def __init__(self, answers: Answers, *, is_prose: bool) -> None:
        self.answers, self.is_prose = answers, is_prose
        self.tokens = [each.prose if is_prose else each.shape for each in answers.readings]
        self.runs = [each.runs - answers.course.usual for each in self.tokens]
        self.holders: dict[Run, list[int]] = defaultdict(list)
        for student, runs in enumerate(self.runs):
            for run in runs:
                self.holders[run].append(student)
        self._equals = Counter(each.runs for each in self.tokens)
        self._weights = {run: self._rarity(len(own)) for run, own in self.holders.items()}
        self._masses = [self._mass(runs) for runs in self.runs]
        self._bits: dict[Run, int] = {}
        few = min(max(len(self.runs) // 50, 2), 6)
        self._rare = {run for run, own in self.holders.items() if len(own) <= few}
        self._surprise = self._surprise_in_prose(few) if is_prose else self._surprise_in_code(few)

    def _surprise_in_code(self, few: int) -> float:
        """Where many arrive at the same odd code in threes and fives, they do so in twos too."""
        echoed = {run for run, own in self.holders.items() if 2 < len(own) <= 4 * few}
        echoes = sum(len(runs & echoed) >= SHORT_CODE / 2 for runs in self.runs)
        return 1 / (1 + (20 * max(echoes - 3, 0) / len(self.runs)) ** 2)

    def _surprise_in_prose(self, few: int) -> float:
        """Where most of the class has whole sentences in common, one group's say nothing."""
        lengths = Counter(tuple(own) for own in self.holders.values() if len(own) > few)
        echoes = {student for own, runs in lengths.items() if runs >= SENTENCE for student in own}
        return max(1 - (len(echoes) / len(self.runs) / MOST) ** 4, 0)

    def _rarity(self, holders: int) -> float:
        """Of what a pair has, judged by the rest of the class."""
        return math.log((len(self.runs) - 2 + UNSEEN) / (max(holders - 2, 0) + 0.5))

    def _mass(self, runs: frozenset[Run]) -> float:
        return math.fsum(map(self._weights.__getitem__, runs))

    def shared(self, first: int, second: int) -> frozenset[Run]:
        """What to show of two answers."""
        if self._are_equal(first, second):
            return self.tokens[first].runs - self.answers.course.given
        return self.runs[first] & self.runs[second]

    def size_of_group(self, first: int, second: int) -> int:
        """How many students have all that these two share."""
        if self._are_equal(first, second):
            return self._equals[self.tokens[first].runs]
        return self._holders_of_all(self.runs[first] & self.runs[second])

    def _holders_of_all(self, runs: Collection[Run]) -> int:
        for run in (run for run in runs if run not in self._bits):
            self._bits[run] = sum(1 << student for student in self.holders[run])
        return reduce(and_, map(self._bits.__getitem__, runs)).bit_count()

    def _are_equal(self, first: int, second: int) -> bool:
        return not self.is_prose and self.tokens[first].runs == self.tokens[second].runs

    def evidence(self, first: int, second: int) -> float:
        if self.runs[first].isdisjoint(self.runs[second]):
            return 0
        return max((self._of_prose if self.is_prose else self._of_code)(first, second) - COST, 0)

    def support(self, first: int, second: int) -> float:
        """Two ordinary answers of one form, such as a right one, only add to other evidence."""
        is_ordinary = len(self.runs[first]) < LEAST_RUNS
        if not (is_ordinary and self._are_equal(first, second) and self.shared(first, second)):
            return 0
        return max(self._rarity(self.size_of_group(first, second)) - COST, 0)

    def _of_prose(self, first: int, second: int) -> float:
        shared, (least, enough) = self.runs[first] & self.runs[second], PROSE_SHARES
        mass = self._mass(shared)
        share = (mass / min(self._masses[first], self._masses[second]) - least) / (enough - least)
        weight = 1 if amount(shared & self._rare) >= PASSAGE else min(share, 1)
        return weight * self._wording(first, shared) if weight > 0 else 0

    def _wording(self, student: int, shared: frozenset[Run]) -> float:
        """Each word counts by how few of those who had the words before it went on that way."""
        worth, before, depth = {}, "", 0
        for run in self.tokens[student].in_order():
            if run in shared:
                rarity = self._weights[run]
                choice = START * rarity
                if before in shared:
                    choice = (
                        self._rarity(self._holders_of_all((before, run))) - self._weights[before]
                    )
                # Two common phrases meet in a few rare runs, which make no passage.
                depth = depth + 1 if run in self._rare else 0
                novelty = 1 if depth >= PROSE_RUN else self._surprise
                worth[run] = max(choice, novelty * rarity * amount([run]) / WORDS_A_CHOICE)
            before = run
        return math.fsum(worth.values())

    def _of_code(self, first: int, second: int) -> float:
        """In code, one choice leads to the next, so the runs are not separate evidence."""
        shared = self.runs[first] & self.runs[second]
        if len(shared) < LEAST_RUNS:
            return 0
        share = 2 * self._mass(shared) / (self._masses[first] + self._masses[second])
        length = max(len(shared & self._rare) - SHORT_CODE, 0) * LONG_CODE_RUN * self._surprise
        together = self._rarity(self.size_of_group(first, second)) if share >= CODE_SHARE else 0
        return share**4 * together + share * length
