"""Whose a file is, as its name tells, and how two names are compared."""

import re
import unicodedata
from collections.abc import Collection
from typing import Literal, NamedTuple

from msgspec import Struct

from course_tools.grading.intake.archives import Entry

Layout = Literal[
    "plain", "canvas", "moodle", "blackboard", "brightspace", "gradescope", "github", "pattern"
]
LAYOUTS: dict[Layout, str] = {
    "plain": "plain files and folders",
    "canvas": "Canvas",
    "moodle": "Moodle",
    "blackboard": "Blackboard",
    "brightspace": "Brightspace",
    "gradescope": "Gradescope",
    "github": "GitHub Classroom",
    "pattern": "--pattern",
}
TEAM_WORD = re.compile(r"grou?p|grupp|grupo|groep|team|[eé]quip[eo]|групп|组|グループ|그룹", re.I)


class Flag(NamedTuple):
    reason: str  # a few words, for the status
    advice: str = ""  # a sentence, for the instructor alone


class Person(Struct, frozen=True, omit_defaults=True):
    name: str
    id: str = ""
    logins: tuple[str, ...] = ()  # any other keys: a username, an address, a student number
    groups: tuple[str, ...] = ()
    draft: bool = False  # the LMS says that they have not submitted yet

    @property
    def label(self) -> str:
        return f"{self.name} ({self.id})".strip() if self.id not in ("", self.name) else self.name


class Owner(Struct, frozen=True, omit_defaults=True):
    """One person or one team, as the download names them."""

    named: Person
    layout: Layout = "plain"
    members: tuple[Person, ...] = ()  # where the download lists a team's
    doubt: Flag | None = None


class Upload(NamedTuple):
    entry: Entry
    owner: Owner
    path: tuple[str, ...]  # as the student named it, without what the LMS put in front
    stamp: str = ""  # sorts in the order of handing in, where the layout tells it
    late: bool = False
    attachment: str = ""  # Canvas's number for the file


class Clues(NamedTuple):
    """What is known besides the files' names."""

    download: str = ""  # the name of its folder, or the stem of its zip
    is_zip: bool = False
    pattern: str = ""
    sheets: Collection[str] = ()
    user_ids: Collection[str] = ()  # from a Canvas gradebook
    earlier: Collection[tuple[str, str]] = ()  # files of earlier downloads, each with its student


def words(name: str) -> list[str]:
    """A name's words, whatever their case, accents and punctuation."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))


def squashed(name: str) -> str:
    return "".join(words(name))


def alike(first: str, second: str) -> bool:
    """Whether these could be one person's name, in another order or without a middle name."""
    one, other = set(words(first)), set(words(second))
    return bool(one and other) and (one <= other or other <= one)


def ascii_part(name: str) -> str:
    """What is left of a name that was saved in an encoding without its other letters."""
    return re.sub(r"[^A-Za-z0-9]", "", name)
