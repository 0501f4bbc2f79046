"""Matches each submission to people in a gradebook or a file of groups, and checks the match."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from course_tools.grading.intake.canvas import ANONYMOUS, is_group_name
from course_tools.grading.intake.identities import Suspects, flag_of
from course_tools.grading.intake.owners import (
    Flag,
    Layout,
    Owner,
    Person,
    alike,
    ascii_part,
    squashed,
    words,
)
from course_tools.grading.intake.submissions import Submission
from course_tools.grading.spreadsheet import fold
from course_tools.grading.wording import listed


class Roster(Struct):
    file: str
    layout: Layout  # whose ids these are
    people: list[Person]
    garbled: bool = False  # its encoding was assumed, so letters outside ASCII may be wrong
    blind: str = ""  # Moodle's word for a participant, which stands in for a hidden name


@dataclass
class Match:
    """Who gets a submission's grade: nobody, if that is in doubt."""

    people: list[Person] = field(default_factory=list)
    contested: list[Person] = field(default_factory=list)  # another submission is theirs too
    is_team: bool = False
    is_whole: bool = True  # all the team's members are known
    flags: list[Flag] = field(default_factory=list)


def match_class(
    submissions: list[Submission],
    book: Roster | None,
    groups: Roster | None,
    suspects: list[Suspects],
) -> dict[str, Match]:
    matches = {each.student: _as_named(each.owner) for each in submissions}
    if roster := book or groups:
        directory = _Directory(roster, groups)
        directory.ids = {each.owner.named.id for each in submissions}
        for each in submissions:
            found = directory.match(each.owner)
            if book or found.people:
                matches[each.student] = found
    claims = defaultdict(list)
    for student, match in matches.items():
        for person in match.people if roster else ():
            claims[person].append(student)
    for person, students in claims.items():
        for student in students if len(students) > 1 else ():
            advice = f"{listed(students)} each count for {person.label}; drop one with --forget."
            matches[student].flags.append(Flag("two submissions for one student", advice))
            matches[student].contested.append(person)
            matches[student].people = [p for p in matches[student].people if p != person]
    for group in suspects:
        if not (book and all(matches[each.student].people for each in group[0])):
            for each in group[0]:
                matches[each.student].flags.append(flag_of(group))
    for each in submissions:
        is_settled = book and book.layout == "canvas" == each.owner.layout
        if each.owner.doubt and not (is_settled and matches[each.student].people):
            matches[each.student].flags.append(each.owner.doubt)
    return matches


def strangers(book: Roster, groups: Roster) -> list[str]:
    """The members of groups whom the gradebook does not have."""
    return _Directory(book, groups).strangers


def _as_named(owner: Owner) -> Match:
    return Match(list(owner.members), is_team=bool(owner.members))


class _Directory:
    def __init__(self, roster: Roster, groups: Roster | None) -> None:
        self.roster = roster
        self.ids: set[str] = set()  # of the submissions
        self.by_key: dict[str, set[str]] = defaultdict(set)
        for person in roster.people:
            for key in _keys(person):
                self.by_key[key].add(person.id)
        self.people = {person.id: person for person in roster.people}
        self.declared: dict[str, str] = {}  # each one's group, where a file was given for that
        self.strangers: list[str] = []
        for member in groups.people if groups else ():
            if found := self._find(member, by_id=bool(groups and groups.layout == roster.layout)):
                self.people[found.id] = replace(found, groups=member.groups + found.groups)
                self.declared[found.id] = fold(member.groups[0])
            else:
                self.strangers.append(member.label)
        self.spellings: dict[str, set[str]] = defaultdict(set)  # an LMS drops spaces from a name
        self.teams: dict[str, dict[str, Person]] = defaultdict(dict)
        for person in self.people.values():
            for group in filter(squashed, person.groups):
                self.teams[fold(group)][person.id] = person
                self.spellings[squashed(group)].add(fold(group))

    def match(self, owner: Owner) -> Match:
        named = owner.named
        if owner.members:
            found = [self._find(member) for member in owner.members]
            lost = [m.label for m, person in zip(owner.members, found, strict=True) if not person]
            flags = [self._missing(listed(lost))] if lost else []
            return Match([person for person in found if person], is_team=True, flags=flags)
        if owner.layout == "canvas" and named.name == ANONYMOUS:
            return Match(flags=[Flag("anonymous", "An anonymous download has no ids to match.")])
        has_ids = owner.layout == self.roster.layout and owner.layout in ("canvas", "moodle")
        person = self.people.get(named.id) if has_ids else self._find(named, owner.layout)
        is_own = person is not None and (not has_ids or self._is_called(person, named.name))
        group = self._group_called(named.name)
        if group and (not is_own or (not has_ids and group in self.declared.values())):
            if owner.layout == "canvas" and person and person.id not in self.teams[group]:
                advice = f"{person.label} handed this in, but is not listed in {named.name}."
                return Match(flags=[Flag("not in that group", advice)])
            return self._team(group)
        if person is None:
            return Match(flags=[self._missing(named.label)])
        if not is_own:
            return self._under_another_name(owner, person)
        declared = self.declared.get(person.id)
        return self._team(declared) if declared else self._checked(Match([person]))

    def _group_called(self, name: str) -> str:
        spellings = self.spellings.get(squashed(name), set())
        return (
            fold(name) if fold(name) in spellings else min(spellings) if len(spellings) == 1 else ""
        )

    def _team(self, group: str) -> Match:
        return self._checked(Match(list(self.teams[group].values()), is_team=True))

    def _checked(self, match: Match) -> Match:
        if any(person.draft for person in match.people):
            advice = f"{self.roster.file} says that this is a draft, which was not submitted."
            match.flags.append(Flag("still a draft", advice))
        return match

    def _under_another_name(self, owner: Owner, person: Person) -> Match:
        """Canvas gives a group's work one member's id. Moodle gives it the group's own number."""
        name = owner.named.name
        advice = f"In {self.roster.file}, {person.id} is {person.name}, not {name}."
        if owner.layout == "moodle":
            advice += " For teams, export the worksheet with its Group column, or give --groups."
        elif numbered := [g for g in person.groups if re.fullmatch(rf"\D+{re.escape(g)}", name)]:
            return self._team(fold(numbered[0]))  # the gradebook has only the group's number
        elif declared := self.declared.get(person.id):
            match = self._team(declared)
            advice = f"This is from {name}, but {person.label} is listed in {declared}."
            match.flags.append(Flag("another group's name", advice))
            return match
        elif is_group_name(name):
            return Match([person], is_team=True, is_whole=False)
        elif not any(self._is_called(other, name) for other in self.people.values()):
            flag = Flag(
                "another name in the gradebook", f"{advice} If it is a group, give --groups."
            )
            return Match([person], is_whole=False, flags=[flag])
        return Match(flags=[Flag("another name in the gradebook", advice)])

    def _missing(self, who: str) -> Flag:
        return Flag("not in the gradebook", f"No one person in {self.roster.file} matches {who}.")

    def _is_called(self, person: Person, name: str) -> bool:
        roster = self.roster
        if alike(person.name, name) or squashed(name) in map(
            squashed, (roster.blind, *person.logins)
        ):
            return True
        if roster.garbled or "?" in person.name:
            pieces = [ascii_part(piece).lower() for piece in re.split(r"[ ,]", person.name)]
            return _is_made_of(ascii_part(name).lower(), pieces)
        # Canvas runs the words of a name together.
        return roster.layout == "canvas" and _is_made_of(squashed(name), words(person.name))

    def _find(self, named: Person, layout: Layout = "plain", by_id: bool = False) -> Person | None:
        """The one person who has this login or, failing that, this name."""
        if by_id and named.id in self.people:
            return self.people[named.id]
        # An LMS's own number for someone means nothing in another's gradebook.
        own_id = () if layout in ("canvas", "moodle", "brightspace") else (named.id,)
        for key in [*own_id, *named.logins, named.name]:
            for spelling in (fold(key), fold(key).partition("@")[0], _sorted_words(key)):
                if len(found := self.by_key.get(spelling, set())) == 1:
                    return self.people[min(found)]
        if layout == "brightspace" and self.ids <= self.people.keys():
            person = self.people[named.id]  # at this site, the download has the gradebook's ids
            return person if person.name == person.id or alike(person.name, named.name) else None
        return None


def _keys(person: Person) -> set[str]:
    cells = [person.id, person.name, person.label, *person.logins]
    keys = {*map(fold, cells), *(fold(cell).partition("@")[0] for cell in cells)}
    return (keys | {_sorted_words(person.name)}) - {""}


def _sorted_words(name: str) -> str:
    return " ".join(sorted(words(name))) if len(words(name)) > 1 else ""


def _is_made_of(name: str, pieces: list[str]) -> bool:
    for piece in sorted(pieces, key=len, reverse=True):
        name = name.replace(piece, "", 1)
    return not name
