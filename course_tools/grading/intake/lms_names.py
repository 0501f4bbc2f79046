"""Reads the names in a download from Moodle, Blackboard, Brightspace or Gradescope."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

import msgspec

from course_kit.files import decode
from course_lib.errors import CourseError
from course_tools.grading.intake.archives import Entry, peek, stem
from course_tools.grading.intake.owners import Clues, Flag, Owner, Person, Upload

GRADESCOPE_METADATA = "submission_metadata.yml"
_MOODLE = re.compile(r"(?P<name>.+?)_(?:(?P<id>\d*)_)?assignsubmission_[a-z]+_?(?P<file>.*)")
_BLACKBOARD = re.compile(r"(?P<head>.+?_.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})_?(?P<file>.*)")
_BRIGHTSPACE = re.compile(
    r"(?P<first>\d+)-(?P<second>\d+) - (?P<name>.+?) ?- "
    r"(?P<time>(?:\w+\.? \d\d?,|\d\d?\.? \w+\.?,?) \d{4} [^-]+?)(?: - (?P<file>.+))?"
)
_GRADESCOPE = re.compile(r"(?P<id>submission_\d+)(?P<file>)")


def _named(
    entries: list[Entry], form: re.Pattern[str]
) -> Iterator[tuple[Entry, re.Match[str], tuple[str, ...]]]:
    """The entries with a part of this form, each with the path that the student gave it."""
    for entry in entries:
        for depth, part in enumerate(entry.parts):
            if match := form.fullmatch(part):
                yield entry, match, (*filter(None, [match["file"]]), *entry.parts[depth + 1 :])
                break


def moodle_uploads(entries: list[Entry], clues: Clues) -> list[Upload]:
    """The number is a participant's or a team's. Only the grading worksheet can tell which."""
    return [
        Upload(entry, Owner(Person(match["name"], match["id"] or ""), "moodle"), path)
        for entry, match, path in _named(entries, _MOODLE)
    ]


def blackboard_uploads(entries: list[Entry], clues: Clues) -> list[Upload]:
    """Both halves of `<assignment>_<username>` may hold underscores. The receipts tell where it
    splits, and so do earlier downloads. Without them, the assignment is what everyone shares."""
    found = list(_named(entries, _BLACKBOARD))
    assignments = set()
    for entry, match, _ in found:
        if match["file"] == ".txt":
            named = re.search(r"\(([^()\n]+)\)\s*$", peek(entry).partition("\n")[0])
            if named and match["head"].endswith(f"_{named[1]}"):
                assignments.add(match["head"].removesuffix(named[1]))
    for name, student in clues.earlier if found else ():
        if (old := _BLACKBOARD.fullmatch(name.rpartition("/")[2])) and old["head"].endswith(
            student
        ):
            assignments.add(old["head"].removesuffix(student))
    is_alone = len({match["head"] for _, match, _ in found}) == 1
    shared = os.path.commonprefix([match["head"] for _, match, _ in found])  # noqa: RUF071
    shared = shared[: shared.rfind("_") + 1]
    uploads = []
    for entry, match, path in found:
        head = match["head"]
        prefix = max((own for own in assignments if head.startswith(own)), key=len, default=shared)
        username, doubt = head.removeprefix(prefix or head.rpartition("_")[0] + "_"), None
        if is_alone and clues.earlier and prefix not in assignments and prefix.count("_") > 1:
            advice = (
                f"{head} was taken for {username}'s. Grade it with its .txt receipt to be sure."
            )
            doubt = Flag("unsure whose this is", advice)
        owner = Owner(Person(username), "blackboard", doubt=doubt)
        is_receipt = match["file"] == ".txt"  # it shows an attempt, and is no part of it
        uploads.append(
            Upload(Entry(entry.parts) if is_receipt else entry, owner, path, match["time"])
        )
    return uploads


def brightspace_uploads(entries: list[Entry], clues: Clues) -> list[Upload]:
    """Of the two numbers, the student's is the first one that never has two names."""
    found = list(_named(entries, _BRIGHTSPACE))
    names = defaultdict(set)
    for _, match, _ in found:
        for place in ("first", "second"):
            names[place, match[place]].add(match["name"])
    shared = {place for (place, _), own in names.items() if len(own) > 1}
    own_number = next((place for place in ("first", "second") if place not in shared), "")
    uploads = []
    for entry, match, path in found:
        # Some sites put a student number or a username before or after the name.
        pieces = match["name"].replace(" - ", " ").split()
        logins = tuple(piece for piece in pieces if re.search(r"\d", piece) and len(piece) > 3)
        name = " ".join(piece for piece in pieces if piece not in logins)
        person = Person(name, match[own_number] if own_number else "", logins)
        uploads.append(Upload(entry, Owner(person, "brightspace"), path, _time(match["time"])))
    return uploads


def _time(text: str) -> str:
    """Nothing for a time in another language; the order of the attempts is then in doubt."""
    match = re.fullmatch(r"(\w{3})\w*\.? (\d+), (\d+) (\d\d?)\D?(\d\d)\s?([AP]M)", text)
    with suppress(ValueError):
        if match:
            return datetime.strptime(" ".join(match.groups()), "%b %d %Y %I %M %p").isoformat()
    return ""


class _Submitter(msgspec.Struct, rename=lambda field: f":{field}"):
    name: str = ""
    sid: str = ""
    email: str = ""


class _Submitted(msgspec.Struct, rename=lambda field: f":{field}"):
    submitters: list[_Submitter] = []
    created_at: str = ""


def gradescope_uploads(entries: list[Entry], clues: Clues) -> list[Upload]:
    found = list(_named(entries, _GRADESCOPE))
    homes = {entry.parts[: entry.parts.index(match.string)] for entry, match, _ in found}
    listed: dict[str, _Submitted] = {}
    for entry in entries:
        if entry.parts[-1] == GRADESCOPE_METADATA and entry.folders in homes:
            listed |= _metadata(entry)
    uploads = []
    for entry, match, path in found if listed else []:
        submitted = listed.get(match["id"], _Submitted())
        people = [
            Person(one.name, one.sid or one.email, (one.email,)) for one in submitted.submitters
        ]
        people.sort(key=lambda person: person.label)
        if len(people) == 1:
            owner = Owner(people[0], "gradescope")
        elif people:
            team = Person(" & ".join(person.label for person in people))
            owner = Owner(team, "gradescope", tuple(people))
        else:
            advice = f"{GRADESCOPE_METADATA} names nobody for {match['id']}."
            owner = Owner(Person(match["id"]), "gradescope", doubt=Flag("no name", advice))
        uploads.append(Upload(entry, owner, path, submitted.created_at))
    return uploads


def _metadata(entry: Entry) -> dict[str, _Submitted]:
    import yaml

    try:  # this loader makes only strings, so a student number keeps its leading zeros
        text = decode(entry.read() if entry.read else b"", GRADESCOPE_METADATA)[0]
        listed = msgspec.convert(yaml.load(text, yaml.CBaseLoader), dict[str, _Submitted])
    except (yaml.YAMLError, msgspec.ValidationError):
        raise CourseError(
            f"{GRADESCOPE_METADATA} is damaged; export the submissions again."
        ) from None
    return {stem(name): submitted for name, submitted in listed.items()}
