"""Reads the names in a Canvas download: `<name>[_LATE]_<user id>_<attachment id>_<file>`.

People also name files like that, and a group's name may end in a number, so each reading is checked
against the others: one user has one name, and one attachment is one file.
"""

import re
import statistics
from collections import defaultdict
from typing import NamedTuple

from course_tools.grading.intake.archives import Entry, stem
from course_tools.grading.intake.companions import COPY_MARK
from course_tools.grading.intake.owners import TEAM_WORD, Clues, Flag, Owner, Person, Upload

ANONYMOUS = "anon"
_REST = r"_(?:(?P<attachment>[1-9]\d*)_(?P<file>.+)|(?:text|link)\.html)"
_ANONYMOUS = re.compile(rf"(?P<late>LATE_)?(?P<name>{ANONYMOUS})_(?P<id>[A-Za-z0-9]+){_REST}")
_USUAL = re.compile(rf"(?P<name>.*?)(?P<late>_LATE)?_(?P<id>[1-9]\d*){_REST}")
_NUMBERED = re.compile(rf"(?P<name>.*?_\d+)(?P<late>)_(?P<id>[1-9]\d*){_REST}")


class _Name(NamedTuple):
    entry: Entry
    depth: int  # of the part of its path that Canvas named
    match: re.Match[str]
    numbered: re.Match[str] | None  # the other reading, in which the first number ends the name


def canvas_uploads(entries: list[Entry], clues: Clues) -> list[Upload]:
    names = [name for entry in entries if (name := _read(entry, clues))]
    known = [int(n.match["attachment"]) for n in names if n.match["attachment"] and not n.numbered]
    usual = statistics.median(known) if known else None
    doubts = {}
    for at, name in enumerate(names):
        if other := name.numbered:
            is_group = _is_group(name.match, other, usual, clues)
            if is_group is not False:
                names[at] = name._replace(match=other)
            if is_group is None:
                advice = (
                    f"{other.string} may be from user {name.match['id']} or {other['id']}. "
                    "Grade the download again with --gradebook, which settles it."
                )
                doubts[other["id"]] = Flag("unsure whose this is", advice)
    names = _consistent(names, entries)
    # A download has only each user's current attempt, so their files belong together.
    newest: dict[tuple[str, bool], str] = defaultdict(str)
    for _, _, match, _ in names:
        attempt = match["id"], bool(match["late"])
        newest[attempt] = max(
            newest[attempt], match["attachment"].zfill(20) if match["attachment"] else ""
        )
    return [
        Upload(
            entry,
            Owner(Person(match["name"], match["id"]), "canvas", doubt=doubts.get(match["id"])),
            (match["file"] or match.string, *entry.parts[depth + 1 :]),
            newest[match["id"], bool(match["late"])],
            bool(match["late"]),
            match["attachment"] or "",
        )
        for entry, depth, match, _ in names
    ]


def is_group_name(name: str) -> bool:
    return bool(TEAM_WORD.search(name) or re.search(r"project|_\d+$", name))


def _read(entry: Entry, clues: Clues) -> _Name | None:
    """Canvas's download is flat, but may be wrapped in a folder, or have its zips unpacked."""
    for depth, part in enumerate(entry.parts[:3]):
        match = _ANONYMOUS.fullmatch(part) or _USUAL.fullmatch(part)
        if match and match["name"] == match["name"].lower():
            other = _NUMBERED.fullmatch(part)
            follows = other and other["name"] == f"{match['name']}_{match['id']}"
            is_sheet = (match["file"] or "").lower().startswith(tuple(clues.sheets))
            is_open = follows and not is_sheet and match["name"] != ANONYMOUS
            return _Name(entry, depth, match, other if is_open else None)
    return None


def _is_group(
    person: re.Match[str], group: re.Match[str], usual: float | None, clues: Clues
) -> bool | None:
    """`project_1_1001_5001_a.ipynb` is user 1001's. `ada_1001_5001_2_a.ipynb` is too, but here
    the third number starts the file's own name. None means that it is probably a group's."""
    if (person["id"] in clues.user_ids) != (group["id"] in clues.user_ids):
        return group["id"] in clues.user_ids
    if usual:  # the files of one assignment get numbers near each other
        near = [0.5 < int(match["attachment"] or 0) / usual < 2 for match in (person, group)]
        if near[0] != near[1]:
            return near[1]
    if group["attachment"] and len(group["attachment"]) < len(group["id"]):
        return False
    if is_group_name(person["name"]):
        return True
    return None if len(person["id"]) <= 2 else False


def _consistent(names: list[_Name], entries: list[Entry]) -> list[_Name]:
    """Those that Canvas could have written; none, if they are only a few among the others."""
    spellings, files, users = defaultdict(set), defaultdict(set), defaultdict(set)
    for entry, depth, match, _ in names:
        spellings[match["id"]].add(match["name"])
        files[match["attachment"]].add((match["id"], stem(COPY_MARK.sub("", match["file"] or ""))))
        users[entry.parts[:depth]].add(match["id"])
    is_wrapped = len({entry.parts[0] for entry in entries if entry.folders}) == 1

    def is_possible(name: _Name) -> bool:
        home, match = name.entry.parts[: name.depth], name.match
        # A folder with one oddly named file, among other folders, is a student's own.
        is_download = not home or is_wrapped or len(users[home]) > 1
        is_one_file = not match["attachment"] or len(files[match["attachment"]]) == 1
        return is_download and is_one_file and len(spellings[match["id"]]) == 1

    possible = [name for name in names if is_possible(name)]
    depth = min((name.depth for name in possible), default=0)
    beside = {entry.parts[: depth + 1] for entry in entries}
    return possible if 2 * len(possible) > len(names) and 4 * len(possible) >= len(beside) else []
