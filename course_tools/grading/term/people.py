"""Finds the same person in each grade folder, and says where that cannot be told.

An id or a login joins two entries. So does a name, if it fits one person on each side and no id
contradicts it. Names that are only similar are never joined: both are left without a total.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from itertools import combinations, product

from course_lib.errors import CourseError
from course_tools.grading.intake.canvas import ANONYMOUS
from course_tools.grading.intake.owners import alike, squashed, words
from course_tools.grading.spreadsheet import fold
from course_tools.grading.term.parts import Entry
from course_tools.grading.wording import listed

SIMILAR = 0.85  # difflib's ratio, which one wrong letter in a name of seven passes
LEAST_CLASS = 10  # a smaller folder may well have other students than the rest
_FILE_WORD = re.compile(r"(hw|homework|week|(work)?sheet|exam|final|late|copy|v)?\d*")


@dataclass(eq=False)
class Individual:
    entries: list[Entry]
    may_be: list["Individual"] = field(default_factory=list)

    @property
    def label(self) -> str:
        """As the first folder has it, unless that is a team's name."""
        return min(self.entries, key=lambda e: (e.hides_members, not e.source, e.excused)).label

    @property
    def sources(self) -> frozenset[str]:
        return frozenset(entry.source for entry in self.entries if not entry.excused)

    @cached_property
    def ids(self) -> dict[str, set[str]]:
        """By kind, those of which a person has only one."""
        found = defaultdict(set)
        for kind, value in (key for entry in self.entries for key in _ids(entry)):
            found[kind].add(value)
        return found

    def contradicts(self, other: "Individual") -> bool:
        own, theirs = self.ids, other.ids
        return any(own[kind].isdisjoint(theirs[kind]) for kind in own.keys() & theirs.keys())


def join(
    entries: list[Entry], same: Sequence[str], apart: Sequence[str], notices: list[str]
) -> list[Individual]:
    labels = {fold(entry.label) for entry in entries}
    pairs = [_pair(text, labels) for text in same]
    alone = {fold(name) for name in apart}
    if unknown := alone - labels:
        raise CourseError(
            f"--apart needs a name as in a grades.csv, and none has {min(unknown)!r}."
        )

    def told(entry: Entry) -> Iterator[Hashable]:
        yield from (pair for pair in pairs if fold(entry.label) in pair)

    people = [Individual([entry]) for entry in entries]
    people = _merged(people, _keys, lambda _: True)
    notices += _under_other_names(people)
    people = _merged(people, told, lambda _: True)
    before = {entry: person for person in people for entry in person.entries}
    settled = [p for p in people if any(fold(entry.label) in alone for entry in p.entries)]
    free = [person for person in people if person not in settled]
    free = _merged(free, _spellings, _can_be_one)
    _require_one_class([*free, *settled])
    notices += _joined_by_name(free, before)
    _note_doubts(free)
    order = {entry: at for at, entry in enumerate(entries)}
    for person in free:
        person.entries.sort(key=order.__getitem__)
    return sorted([*free, *settled], key=lambda person: (fold(person.label), person.label))


def _pair(text: str, labels: Collection[str]) -> tuple[str, str]:
    for sign in re.finditer("=", text):
        first, second = fold(text[: sign.start()]), fold(text[sign.end() :])
        if first in labels and second in labels:
            return first, second
    raise CourseError(
        f"--same needs two names as they are in grades.csv or the gradebook, with = between them; "
        f"{text!r} is not that."
    )


def _ids(entry: Entry) -> Iterator[tuple[str, str]]:
    """Moodle's numbers are for one assignment, and Brightspace's may be."""
    for layout, person in entry.names:
        if layout in ("canvas", "gradescope") and person.id and person.name != ANONYMOUS:
            yield layout, fold(person.id)
        if layout == "blackboard":
            yield layout, fold(person.id or person.name)
        yield from (("address", fold(login)) for login in person.logins if "@" in login)


def _keys(entry: Entry) -> Iterator[Hashable]:
    yield from _ids(entry)
    yield fold(entry.label)
    yield from map(fold, _logins(entry))


def _logins(entry: Entry) -> Iterator[str]:
    """Without Moodle's "Participant 12", who is someone else in the next assignment."""
    for layout, person in entry.names:
        for login in filter(None, person.logins):
            if layout != "moodle" or not re.fullmatch(rf"\D+{re.escape(person.id)}", login):
                yield login


def _spellings(entry: Entry) -> set[str]:
    """Whatever the case, accents, punctuation and order. Canvas runs a name together."""
    found = {squashed(entry.label), *(squashed(key.partition("@")[0]) for key in _logins(entry))}
    for layout, person in entry.names:
        if layout not in ("moodle", "brightspace"):
            found.add(squashed(person.id.partition("@")[0]))
        pieces = words(person.name.partition("@")[0])
        found.update("".join(pieces[at:] + pieces[:at]) for at in range(len(pieces)))
    return found - {""}


def _merged(
    people: list[Individual],
    keys: Callable[[Entry], Iterable[Hashable]],
    is_allowed: Callable[[list[Individual]], bool],
) -> list[Individual]:
    """Those who are linked by shared keys become one, if that is allowed for all of them."""
    holders: dict[Hashable, list[Individual]] = defaultdict(list)
    own = {person: {key for entry in person.entries for key in keys(entry)} for person in people}
    for person in people:
        for key in own[person]:
            holders[key].append(person)
    place, merged = {person: at for at, person in enumerate(people)}, []
    for person in people:
        linked = [person] if person in own else []
        waiting = own.pop(person, set())
        while waiting:
            for other in (other for other in holders.pop(waiting.pop(), ()) if other in own):
                linked.append(other)
                waiting |= own.pop(other)
        linked.sort(key=place.__getitem__)
        if linked[1:] and is_allowed(linked):
            linked = [Individual([entry for each in linked for entry in each.entries])]
        merged += linked
    return merged


def _can_be_one(people: list[Individual]) -> bool:
    pairs = combinations(people, 2)
    return all(a.sources.isdisjoint(b.sources) and not a.contradicts(b) for a, b in pairs)


def _require_one_class(people: list[Individual]) -> None:
    """Otherwise, each student would get two rows, and a 0 for half of the term in each."""
    sizes = Counter(source for person in people for source in person.sources if source)
    for source, size in sizes.items():
        alone = [person.label for person in people if person.sources == {source}]
        others = [p.label for p in people if p.sources and source not in p.sources]
        if min(len(alone), len(others)) >= max(size / 2, LEAST_CLASS / 2):
            raise CourseError(
                f"{len(alone):,} of the {size:,} students in {source} are found nowhere else: "
                f"it has {listed(alone, 3)}, and the rest have {listed(others, 3)}. If it is the "
                "same class, give a --gradebook that has both kinds of name, or grade that folder "
                "with --gradebook or --pattern."
            )


def _under_other_names(people: list[Individual]) -> list[str]:
    """Canvas gives a group's work the id of one member."""
    found = []
    for person in people:
        names = {own.name: e for e in person.entries for _, own in e.names[:1] if own.id}
        first, *rest = names or [""]
        if other := next((name for name in rest if not _is_close(first, name)), None):
            found.append(f"{names[first].label} = {names[other].label}")
    advice = "If one is a team's, grade that folder with --groups, or its other members get 0."
    return [f"Joined by id, though the names differ: {listed(found)}. {advice}"] * bool(found)


def _is_close(first: str, second: str) -> bool:
    return alike(first, second) or sorted(squashed(first)) == sorted(squashed(second))


def _joined_by_name(people: list[Individual], before: dict[Entry, Individual]) -> list[str]:
    found = []
    for person in people:
        labels = [each.label for each in dict.fromkeys(map(before.__getitem__, person.entries))]
        names = list(dict.fromkeys(re.sub(r" \(\d+\)$", "", label) for label in labels))
        found += [" = ".join(names)] * (len(names) > 1)
    notice = f"Joined by name, though it is written differently: {listed(found)}."
    return [f"{notice} --apart NAME undoes one."] * bool(found)


class _Name:
    """A person's names, as they are compared to find two that may be one."""

    def __init__(self, person: Individual) -> None:
        self.person = person
        self.spellings = {text for entry in person.entries for text in _spellings(entry)}
        names = {own.name for entry in person.entries for _, own in entry.names}
        self.digits = {re.sub(r"\D", "", name) for name in names}
        self.cores = {
            " ".join(word for word in words(name) if not _FILE_WORD.fullmatch(word))
            for name in names
        } - {""}

    @cached_property
    def letters(self) -> set[str]:
        """With the form of many logins: an initial and a surname."""
        short = {core[0] + core.split()[-1] for core in self.cores if " " in core}
        return short | {text for text in self.spellings if not text.isdecimal()}

    def resembles(self, other: "_Name") -> bool:
        if not self.spellings.isdisjoint(other.spellings):
            return True
        if self.person.contradicts(other.person):
            return False
        if any(alike(*cores) for cores in product(self.cores, other.cores)):
            return True
        is_numbered = "" not in self.digits | other.digits and self.digits.isdisjoint(other.digits)
        matchers = (SequenceMatcher(None, *pair) for pair in product(self.letters, other.letters))
        return not is_numbered and any(
            each.quick_ratio() >= SIMILAR and each.ratio() >= SIMILAR for each in matchers
        )


def _note_doubts(people: list[Individual]) -> None:
    """Only two who are never in the same folder, or both in the gradebook, can be one."""
    by_sources = defaultdict(list)
    names = [_Name(person) for person in people]
    shared = Counter(
        (core, s) for name in names for core in name.cores for s in name.person.sources
    )
    numbered = {core for (core, _), count in shared.items() if count > 1}  # as in "Student 12"
    for name in names:
        name.cores -= numbered
        by_sources[name.person.sources].append(name)
    for own, theirs in combinations(by_sources, 2):
        for one, other in product(by_sources[own], by_sources[theirs]) if not own & theirs else ():
            if one.resembles(other):
                one.person.may_be.append(other.person)
                other.person.may_be.append(one.person)
