"""Finds a student by any name that an instructor would type."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from course_tools.grading.intake.owners import Person, words
from course_tools.grading.intake.roster import Match
from course_tools.grading.intake.submissions import Submission
from course_tools.grading.spreadsheet import fold


class Names:
    """Finds the submission of a student or a team, by any name that an instructor would type."""

    def __init__(
        self, submissions: list[Submission], matches: dict[str, Match], enrolled: Iterable[Person]
    ) -> None:
        self.exact = {fold(each.student): each.student for each in submissions}
        # Beside each key's submissions is "", if it also fits someone who has handed in nothing.
        self.keys: dict[str, set[str]] = defaultdict(set)
        present: set[str] = set()
        for each in submissions:
            match = matches[each.student]
            people = (*each.owner.members, *match.people, *match.contested)
            present.update(person.id for person in people)
            # Moodle's number for a team is some student's number too.
            named = Person(each.owner.named.name) if match.is_team else each.owner.named
            for key in (key for person in (named, *people) for key in name_keys(person)):
                self.keys[key].add(each.student)
        for person in (person for person in enrolled if person.id not in present):
            for key in name_keys(person):
                self.keys[key].add("")

    def find(self, name: str) -> set[str]:
        """Empty for a name that is unknown, and several for one that is ambiguous."""
        if fold(name) in self.exact:
            return {self.exact[fold(name)]}
        return next((self.keys[key] for key in spellings(name) if key in self.keys), set())


def name_keys(person: Person) -> set[str]:
    cells = filter(None, (person.label, person.id, person.name, *person.logins))
    return {key for cell in cells for key in spellings(cell)}


def spellings(name: str) -> Iterator[str]:
    """The closest first. A spreadsheet drops leading zeros, and Canvas runs a name together."""
    text = fold(name)
    yield text
    yield text.lstrip("0") if text.isdecimal() else text.partition("@")[0]
    if "@" not in text and not any(map(str.isdigit, text)):
        pieces = words(text)
        yield from ("".join(pieces[at:] + pieces[:at]) for at in range(len(pieces)))
