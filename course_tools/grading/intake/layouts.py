"""Whose each file is, from the way Canvas, Moodle, Blackboard, nbgrader or a person names it."""

import os
import re
from typing import Literal, NamedTuple

from course_kit.files import decode
from course_lib.errors import CourseError
from course_tools.grading.intake.archives import Entry

Layout = Literal["plain", "canvas", "moodle", "blackboard"]

_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_[a-z]+")
_BLACKBOARD = re.compile(r"(?P<head>.+?_.+?)_attempt_(?P<attempt>\d{4}(?:-\d\d){5})(?P<rest>.*)")
_ATTACHMENT = r"_(?:(?P<attempt>[1-9]\d*)_.+|(?:text|link)\.html)$"
_ANONYMOUS = re.compile(r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]+)" + _ATTACHMENT)
_CANVAS = re.compile(r"(?P<name>.*?)(?P<late>_LATE)?_(?P<id>[1-9]\d*)" + _ATTACHMENT)
_ENDINGS = re.compile(r"(\.ipynb)?\.[A-Za-z0-9]{1,5}$", re.IGNORECASE)
_WORKSHEET_LIKE = re.compile(r"\d\d_[a-z]|(exercises|notebooks|workspace)$")
_NBGRADER = {"source", "release", "autograded", "feedback", "nbgrader_config.py", "gradebook.db"}
_PAPERWORK = re.compile(r"readme(\.\w+)?|index\.html|.*\.(csv|xlsx?|ods|db)", re.IGNORECASE)


class Owner(NamedTuple):
    student: str
    layout: Layout = "plain"
    id: str = ""  # the LMS's number for them


class Upload(NamedTuple):
    entry: Entry
    attempt: str = ""  # sorts in the order of handing in, where the layout tells it
    late: bool = False


def assign(entries: list[Entry], zip_stem: str = "") -> tuple[dict[Owner, list[Upload]], list[str]]:
    """Each student's uploads, and the names of the files that are nobody's."""
    usernames = _blackboard_usernames(entries)
    canvas = _is_canvas(entries)
    owners: dict[tuple[str, str], Owner] = {}
    uploads: dict[Owner, list[Upload]] = {}
    plain = []
    for entry in entries:
        if found := _from_lms(entry, usernames, canvas):
            owner, upload = found
            owner = owners.setdefault((owner.layout, owner.id or owner.student), owner)
            uploads.setdefault(owner, []).append(upload)
        else:
            plain.append(entry)

    if uploads:  # what else lies there is late work that the instructor put beside the download
        homes = {
            upload.entry.parts[:size]
            for own in uploads.values()
            for upload in own
            for size in range(len(upload.entry.parts))
        }
        plain = [entry for entry in plain if entry.read or entry.parts not in homes]
        depths = [max(i for i in range(len(e.parts)) if e.parts[:i] in homes) for e in plain]
        ignored: list[str] = []
    else:
        plain, depth, ignored = _unwrap(plain, zip_stem)
        depths = [depth] * len(plain)
    stamps = {e.folders: _peek(e).strip() for e in plain if e.parts[-1] == "timestamp.txt"}
    for entry, depth in zip(plain, depths, strict=True):
        name = entry.parts[depth]
        if len(entry.folders) == depth:
            if _PAPERWORK.fullmatch(name):
                ignored.append("/".join(entry.parts))
                continue
            name = _stem(name)
        upload = Upload(entry, stamps.get(entry.folders, "")[:40])
        if entry.parts[-1] == "timestamp.txt":
            upload = upload._replace(entry=Entry(entry.folders))
        uploads.setdefault(Owner(name), []).append(upload)
    return uploads, ignored


def is_download(archive: tuple[str, ...], inside: list[Entry]) -> bool:
    """Whether a zip that was taken for one student's has the files of several from an LMS."""
    uploads, _ = assign([entry._replace(parts=entry.parts[len(archive) :]) for entry in inside])
    return sum(owner.layout != "plain" for owner in uploads) > 1


def _from_lms(entry: Entry, usernames: dict[str, str], canvas: bool) -> tuple[Owner, Upload] | None:
    for part in entry.parts:
        if match := _MOODLE.match(part):
            return Owner(f"{match['name']} ({match['id']})", "moodle", match["id"]), Upload(entry)
        if match := _BLACKBOARD.match(part):
            if match["rest"] == ".txt":  # the receipt shows an attempt, and is no part of it
                entry = Entry(entry.parts)
            return Owner(usernames[match["head"]], "blackboard"), Upload(entry, match["attempt"])
    if canvas and (match := _canvas_name(entry)):
        owner = Owner(f"{match['name']} ({match['id']})".strip(), "canvas", match["id"])
        return owner, Upload(entry, (match["attempt"] or "").zfill(20), bool(match["late"]))
    return None


def _canvas_name(entry: Entry) -> re.Match[str] | None:
    """Canvas's download is flat, but may be wrapped in a folder, or have its zips unpacked."""
    for part in entry.parts[:3]:
        match = _ANONYMOUS.match(part) or _CANVAS.match(part)
        if match and match["name"] == match["name"].lower():
            return match
    return None


def _is_canvas(entries: list[Entry]) -> bool:
    """`hw_2026_3_ada.ipynb` and `hw_2026_3_bob.ipynb` look like one Canvas user's, and are two
    students'. So do `ada/hw_1_2_v2.ipynb` and `bob/hw_1_2_v2.ipynb`. But an attachment's id is
    never used twice, and the download lies in one folder."""
    found = [(e, match) for e in entries if e.read and (match := _canvas_name(e))]
    names = {(e.parts[: e.parts.index(match.string)], _stem(match.string)) for e, match in found}
    ids = {(match["id"], match["attempt"]) for _, match in found}
    homes = {home for home, _ in names}
    if homes and () not in homes and len({e.parts[0] for e in entries}) > 2 * len(ids):
        return False  # one oddly named file in one student's folder
    return 2 * len(ids) > len(names)


def _blackboard_usernames(entries: list[Entry]) -> dict[str, str]:
    """Both halves of `<assignment>_<username>` may hold underscores. The receipts tell where it
    splits; without them, the assignment is the part that everyone shares."""
    found = [(e, match) for e in entries for part in e.parts if (match := _BLACKBOARD.match(part))]
    heads = sorted({match["head"] for _, match in found})
    assignments = set()
    for entry, match in found:
        if match["rest"] == ".txt":
            named = re.search(r"\(([^()\n]+)\)\s*$", _peek(entry).partition("\n")[0])
            if named and match["head"].endswith(f"_{named[1]}"):
                assignments.add(match["head"].removesuffix(named[1]))
    shared = os.path.commonprefix(heads)  # noqa: RUF071  (these are no paths)
    shared = shared[: shared.rfind("_") + 1]
    usernames = {}
    for head in heads:
        prefix = max((own for own in assignments if head.startswith(own)), key=len, default=shared)
        usernames[head] = head.removeprefix(prefix) if prefix else head.rpartition("_")[2]
    return usernames


def _unwrap(entries: list[Entry], zip_stem: str) -> tuple[list[Entry], int, list[str]]:
    """Step into the folders that wrap the whole class, such as nbgrader's `submitted`."""
    depth = 0
    ignored: list[str] = []
    while True:
        entries = [entry for entry in entries if len(entry.parts) > depth]
        names = {e.parts[depth] for e in entries if not _PAPERWORK.fullmatch(e.parts[depth])}
        folders = {entry.parts[depth] for entry in entries if len(entry.folders) > depth}
        if "submitted" in folders and (names == {"submitted"} or names & _NBGRADER):
            wrapper = "submitted"
        elif len(names) == 1 and names == folders:
            (wrapper,) = names
            inside = {_stem(e.parts[depth + 1]) for e in entries if len(e.parts) > depth + 1}
            # A lone folder may also be a class of one, holding their worksheets.
            one_student = len(inside) < (2 if zip_stem else 3) or any(
                map(_WORKSHEET_LIKE.match, inside)
            )
            is_class = wrapper.lower() in ("submissions", zip_stem.lower()) or "submitted" in inside
            if not inside or (one_student and not is_class):
                return entries, depth, ignored
        else:
            return entries, depth, ignored
        ignored += sorted({entry.parts[depth] for entry in entries} - {wrapper})
        entries = [entry for entry in entries if entry.parts[depth] == wrapper]
        depth += 1


def _stem(name: str) -> str:
    return _ENDINGS.sub("", name) or name


def _peek(entry: Entry) -> str:
    """The text of a receipt or a timestamp, which grading can do without."""
    try:
        return decode(entry.read(), "")[0] if entry.read and entry.size < 100_000 else ""
    except (CourseError, OSError):
        return ""
