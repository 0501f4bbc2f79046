"""Who sits an exam: the roster, and which of its people a submission is from."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from course_lib.errors import CourseError
from course_tools.grading.exams.record import Paper
from course_tools.grading.intake.names import name_keys, spellings
from course_tools.grading.intake.owners import Layout, Person
from course_tools.grading.intake.roster import Roster
from course_tools.grading.intake.submissions import File, Submission
from course_tools.grading.lms.gradebook import read_people
from course_tools.grading.spreadsheet import fold
from course_tools.grading.wording import Say

MOST_STUDENTS = 10_000
_OWN_NUMBERS = ("moodle", "brightspace")  # a download's number for someone is in no other file


def read_roster(path: Path, encoding: str | None, say: Say) -> Roster:
    if not path.is_file():
        raise CourseError(f"There is no roster at {path}.")
    roster = read_people(path.read_bytes(), path.name, encoding, say)
    if not 0 < len(roster.people) <= MOST_STUDENTS:
        size = len(roster.people)
        raise CourseError(f"{path.name} has {size:,} students, not from 1 to {MOST_STUDENTS:,}.")
    names = Counter(fold(person.label) for person in roster.people)
    roster.people = [
        replace(person, id=person.logins[0])
        if names[fold(person.label)] > 1 and person.logins and not person.id
        else person
        for person in roster.people
    ]
    label, count = Counter(fold(person.label) for person in roster.people).most_common(1)[0]
    if count > 1:
        raise CourseError(
            f"{path.name} has {count} rows for {label!r}. Keep one or, if they are different "
            "people, add a column id or email."
        )
    return roster


def newcomers(papers: list[Paper], roster: Roster) -> tuple[list[Person], list[Paper]]:
    """Those who have no paper yet, and the papers of those who are no longer on the roster.

    A paper also learns its student's new name or address, by which their work may come in.
    """
    waiting, unclaimed = dict(enumerate(roster.people)), dict(enumerate(papers))
    for clue in ("id", "login", "label", "name"):
        holders = defaultdict(set)
        for at, paper in unclaimed.items():
            for key in _clues(paper.person, paper.layout)[clue]:
                holders[key].add(at)
        for row, person in list(waiting.items()):
            keys = _clues(person, roster.layout)[clue]
            found = [
                at
                for at in {at for key in keys for at in holders[key]} & unclaimed.keys()
                if not _has_another_id(unclaimed[at], person, roster.layout)
            ]
            if len(found) == 1:
                paper = unclaimed.pop(found[0])
                known = paper.person
                logins = dict.fromkeys([*known.logins, *waiting.pop(row).logins, person.name])
                paper.person = replace(known, logins=tuple(n for n in logins if n != known.name))
    return list(waiting.values()), list(unclaimed.values())


def _clues(person: Person, layout: Layout) -> dict[str, list[str]]:
    return {
        "id": [f"{layout} {fold(person.id)}"] * bool(person.id and layout != "moodle"),
        "login": [fold(login) for login in person.logins],
        "label": [fold(person.label)],
        "name": [" ".join(sorted(fold(person.name.replace(",", " ")).split()))],
    }


def _has_another_id(paper: Paper, person: Person, layout: Layout) -> bool:
    ids = {fold(paper.person.id), fold(person.id)} - {""}
    return paper.layout == layout != "moodle" and len(ids) > 1


class Roll:
    """Finds a paper by its student's name, however a download or an instructor writes that."""

    def __init__(self, papers: list[Paper]) -> None:
        self.by_code = {paper.code: paper for paper in papers}
        self.by_file = {fold(paper.file): paper for paper in papers}
        self.codes: dict[str, set[str]] = defaultdict(set)
        for paper in papers:
            person = replace(paper.person, id="") if paper.layout == "moodle" else paper.person
            for key in {fold(paper.person.label), *name_keys(person)}:
                self.codes[key].add(paper.code)

    def papers_in(self, file: File) -> list[Paper]:
        return [self.by_code[code] for code in file.papers if code in self.by_code]

    def introduce(self, submission: Submission) -> None:
        """A file's name says little. With the roster's keys, a gradebook finds its student."""
        named = submission.owner.named
        if submission.owner.layout == "plain" and len(papers := self.find(named, "plain")) == 1:
            logins = papers[0].person.name, *papers[0].person.logins
            submission.owner = replace(submission.owner, named=replace(named, logins=logins))

    def find(self, named: Person, layout: Layout, also: Iterable[Person] = ()) -> list[Paper]:
        """Several, if the name is several students'. `also` is who a gradebook says they are."""
        if paper := self.by_file.get(fold(named.label)):
            return [paper]
        texts = [named.label, *[named.id] * (layout not in _OWN_NUMBERS), *named.logins]
        texts += [text for person in also for text in (person.label, *person.logins)]
        texts += [named.name, *(person.name for person in also)]
        keys = (key for text in texts if text for key in spellings(text))
        found = [self.codes[key] for key in keys if key in self.codes]
        codes = next((each for each in found if len(each) == 1), found[0] if found else set())
        return [self.by_code[code] for code in sorted(codes)]
