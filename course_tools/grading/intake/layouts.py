"""Finds whose each file is: by an LMS's names, by `--pattern`, or by plain files and folders."""

import re

from course_tools.grading.intake.archives import Entry, peek, stem
from course_tools.grading.intake.canvas import canvas_uploads
from course_tools.grading.intake.lms_names import (
    GRADESCOPE_METADATA,
    blackboard_uploads,
    brightspace_uploads,
    gradescope_uploads,
    moodle_uploads,
)
from course_tools.grading.intake.owners import Clues, Flag, Owner, Person, Upload
from course_tools.grading.intake.pattern import pattern_uploads

_FROM_AN_LMS = (
    gradescope_uploads,
    moodle_uploads,
    blackboard_uploads,
    brightspace_uploads,
    canvas_uploads,
)
_CLASSROOM = "-submissions"  # `gh classroom clone` adds it to the assignment's name
_WORKSHEET_LIKE = re.compile(r"\d\d_[a-z]|(exercises|notebooks|workspace)$")
_NBGRADER = {"source", "release", "autograded", "feedback", "nbgrader_config.py", "gradebook.db"}
_PAPERWORK = re.compile(
    rf"readme(\.\w+)?|index\.html|{GRADESCOPE_METADATA}|.*\.(csv|xlsx?|ods|db)", re.IGNORECASE
)


def assign(entries: list[Entry], clues: Clues) -> tuple[list[Upload], list[str]]:
    """The students' files, and the names of those that are nobody's."""
    uploads: list[Upload] = []
    ignored: list[str] = []
    folder = clues.download
    if clues.pattern:
        uploads, entries = _by_pattern(entries, clues)
    for read in () if clues.pattern else _FROM_AN_LMS:
        uploads += read(entries, clues)
        entries = _without(entries, uploads)

    if uploads:  # what else lies there is late work that the instructor put beside the download
        homes = {up.entry.parts[:size] for up in uploads for size in range(len(up.entry.parts))}
        entries = [entry for entry in entries if entry.read or entry.parts not in homes]
        depths = [max(i for i in range(len(e.parts)) if e.parts[:i] in homes) for e in entries]
    else:
        entries, depth, ignored = _unwrap(entries, clues.download if clues.is_zip else "")
        depths = [depth] * len(entries)
        folder = entries[0].parts[depth - 1] if depth and entries else folder
    repository = folder.removesuffix(_CLASSROOM) + "-" if folder.endswith(_CLASSROOM) else "/"
    stamps = {e.folders: peek(e).strip() for e in entries if e.parts[-1] == "timestamp.txt"}
    for entry, depth in zip(entries, depths, strict=True):
        name, is_file = entry.parts[depth], len(entry.folders) == depth
        if is_file and _PAPERWORK.fullmatch(name):
            ignored += ["/".join(entry.parts)] * (name != GRADESCOPE_METADATA)
            continue
        owner = Owner(Person(stem(name) if is_file else name))
        if clues.pattern:
            advice = f"{name} does not fit the pattern {clues.pattern}, so it may be anyone's."
            owner = Owner(owner.named, doubt=Flag("does not fit --pattern", advice))
        elif name.startswith(repository) and not is_file:
            owner = Owner(Person(name.removeprefix(repository)), "github")
        own = Entry(entry.folders) if entry.parts[-1] == "timestamp.txt" else entry
        path = entry.parts[depth + (not is_file) :]
        above = (entry.folders[:size] for size in range(len(entry.folders), depth, -1))
        stamp = next((stamps[home] for home in above if home in stamps), "")
        uploads.append(Upload(own, owner, path, stamp[:40]))
    return uploads, ignored


def is_download(archive: tuple[str, ...], inside: list[Entry]) -> bool:
    """Whether a zip that was taken for one student's has the files of several from an LMS."""
    entries = [entry._replace(parts=entry.parts[len(archive) :]) for entry in inside]
    return any(len({up.owner for up in read(entries, Clues())}) > 1 for read in _FROM_AN_LMS[1:])


def _by_pattern(entries: list[Entry], clues: Clues) -> tuple[list[Upload], list[Entry]]:
    """A folder that wraps the whole class is no student's, though its name may fit."""
    inner, depth, _ = _unwrap(entries, clues.download if clues.is_zip else "")
    if clues.pattern.split("/")[0] in {entry.parts[0] for entry in entries}:
        inner, depth = entries, 0
    short = {
        entry._replace(parts=entry.parts[depth:]): entry
        for entry in inner
        if "{file}" in clues.pattern or not _PAPERWORK.fullmatch(entry.parts[-1])
    }
    uploads = [up._replace(entry=short[up.entry]) for up in pattern_uploads(list(short), clues)]
    return uploads, _without(entries, uploads)


def _without(entries: list[Entry], uploads: list[Upload]) -> list[Entry]:
    taken = {upload.entry.parts for upload in uploads}
    return [entry for entry in entries if entry.parts not in taken]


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
            inside = {stem(e.parts[depth + 1]) for e in entries if len(e.parts) > depth + 1}
            # A lone folder may also be a class of one, holding their worksheets.
            one_student = len(inside) < (2 if zip_stem else 3) or any(
                map(_WORKSHEET_LIKE.match, inside)
            )
            is_class = (
                wrapper.lower() in ("submissions", zip_stem.lower())
                or wrapper.endswith(_CLASSROOM)
                or "submitted" in inside
            )
            if not inside or (one_student and not is_class):
                return entries, depth, ignored
        else:
            return entries, depth, ignored
        ignored += sorted({entry.parts[depth] for entry in entries} - {wrapper})
        entries = [entry for entry in entries if entry.parts[depth] == wrapper]
        depth += 1
