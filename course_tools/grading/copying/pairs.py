"""Finds students who share more rare code or prose than chance gives any two in their class."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import combinations, pairwise

from course_tools.grading.copying.answers import Answers
from course_tools.grading.copying.findings import Finding, Likeness, Side
from course_tools.grading.copying.rarity import Index

Pair = tuple[int, int]
MARGIN = 2.0  # by which a worksheet's evidence must pass the logarithm of the number of pairs
OWN_SHARE = 0.4  # of what is needed; the rest may come from ordinary answers
LEAST_CLASS = 200  # a smaller class needs as much evidence as this one
WORTH_SHOWING = 1.5  # less is an answer that a sixth of the class has
FEW = 6  # among so many who have something in common, every pair is tried


def shared_work(
    names: Sequence[str],
    sheets: Sequence[Sequence[Answers]],
    belong_together: Callable[[int, int], bool],
) -> list[list[Finding]]:
    """Groups of students, each as the strongest pairs that link all of its members."""
    if len(names) < 2 or not sheets:
        return []
    needed = math.log(math.comb(max(len(names), LEAST_CLASS), 2) * len(sheets)) + MARGIN
    strengths: dict[Pair, float] = defaultdict(float)
    everything = []
    for exercises in sheets:
        indexes = [Index(answers, is_prose=False) for answers in exercises if answers.has_logic]
        indexes += [Index(answers, is_prose=True) for answers in exercises]
        everything += indexes
        for pair in set(_candidates(indexes)):
            if (total := _evidence(indexes, pair, needed)) >= needed:
                strengths[pair] += total / needed
    strong = [pair for pair in strengths if not belong_together(*pair)]
    strong.sort(key=lambda pair: (-strengths[pair], pair))

    def finding(pair: Pair) -> Finding:
        likenesses = _likenesses(names, everything, pair)
        return Finding([names[at] for at in pair], strengths[pair], likenesses)

    return [[finding(pair) for pair in group] for group in _linked(strong)]


def _evidence(indexes: Sequence[Index], pair: Pair, needed: float) -> float:
    total = sum(index.evidence(*pair) for index in indexes)
    if total < OWN_SHARE * needed:
        return total
    return total + sum(index.support(*pair) for index in indexes)


def _candidates(indexes: Sequence[Index]) -> Iterator[Pair]:
    """A few pairs for each student, so that the work grows only as fast as the class."""
    for index in indexes:
        for holders in {tuple(own) for own in index.holders.values() if 1 < len(own) <= FEW}:
            yield from combinations(holders, 2)
        yield from _with_equal(index.runs)
    for first, second in combinations(indexes, 2):
        both = zip(first.runs, second.runs, strict=True)
        yield from _with_equal(own if all(own) else None for own in both)


def _with_equal(keys: Iterable[Hashable]) -> Iterator[Pair]:
    groups = defaultdict(list)
    for student, key in enumerate(keys):
        if key:
            groups[key].append(student)
    for same in groups.values():
        yield from combinations(same, 2) if len(same) <= FEW else pairwise(same)


def _linked(pairs: list[Pair]) -> list[list[Pair]]:
    """Leaves out a pair whose students are already linked by earlier ones."""
    leader: dict[int, int] = {}

    def find(student: int) -> int:
        while (above := leader.get(student, student)) != student:
            leader[student] = student = leader.get(above, above)
        return student

    kept = []
    for first, second in pairs:
        if find(first) != find(second):
            leader[find(second)] = find(first)
            kept.append((first, second))
    groups = defaultdict(list)
    for pair in kept:
        groups[find(pair[0])].append(pair)
    return list(groups.values())


def _likenesses(names: Sequence[str], indexes: list[Index], pair: Pair) -> list[Likeness]:
    found: dict[str, Likeness] = {}
    worth = {index: index.evidence(*pair) + index.support(*pair) for index in indexes}
    least = min(WORTH_SHOWING, max(worth.values()))
    for index in sorted(
        (each for each in indexes if worth[each] >= least), key=lambda i: -worth[i]
    ):
        answers, shared = index.answers, index.shared(*pair)
        name, others = answers.exercise.name, index.size_of_group(*pair) - 2
        left, right = (Side(names[at], answers.texts[at], [], answers.is_code) for at in pair)
        likeness = found.setdefault(name, Likeness(name, left, right, others))
        likeness.others = min(likeness.others, others)
        for side, student in zip((likeness.left, likeness.right), pair, strict=True):
            side.shared += index.tokens[student].stretches(shared)
    return list(found.values())
