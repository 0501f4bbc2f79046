"""What each student handed in, and which of their files counts."""

import re
from collections.abc import Collection, Iterator

from msgspec import Struct

from course_kit.checking.data.keys import Key, Sheet
from course_kit.files import guess_encoding, is_assumed
from course_tools.grading.intake.archives import MB, Allowance, Entry, FileLimits, past_limit
from course_tools.grading.intake.layouts import Layout, Owner, Upload, is_download
from course_tools.grading.intake.notebook_files import Ungradable, read_cells
from course_tools.grading.intake.recognise import recognise, untouched

Course = dict[str, tuple[Sheet, list[Key]]]

_DATA = (".csv", ".npy", ".npz", ".pt", ".pth", ".pyc", ".safetensors", ".bin", ".whl")
_OFFICE = (".docx", ".odt", ".pptx", ".xlsx", ".pages")
_NOT_THEIRS = {
    "course_lib",
    "course_kit",
    "course_tools",
    "solutions",
    "tests",
    "benchmarks",
    "docs",
}


class File(Struct, omit_defaults=True):
    name: str
    attempt: str = ""
    modified: float = 0.0
    late: bool = False
    cells: list[str] = []
    sheets: list[str] = []
    untouched: bool = False
    assumed_encoding: str = ""
    # Where there are no sheets, why: in a few words, and in a sentence.
    status: str = ""
    problem: str = ""
    damaged: bool = False

    @property
    def handed_in(self) -> str:
        """A file with no stamp among stamped ones was added by the instructor, afterwards."""
        return self.attempt or "~"


class Submission(Struct):
    student: str
    layout: Layout
    id: str
    files: list[File]


class Choice(Struct):
    """The file that counts for each worksheet, and what there is to say about the others."""

    files: dict[str, File]
    flags: list[str]  # for the status
    remarks: list[str]


def read_submission(
    owner: Owner, uploads: list[Upload], course: Course, wanted: Collection[str], limits: FileLimits
) -> Submission:
    allowance = Allowance(limits)
    files: list[File] = []

    def read(upload: Upload, depth: int) -> Iterator[File]:
        entry = upload.entry
        file = File("/".join(entry.parts), upload.attempt, entry.modified, upload.late)
        name = entry.parts[-1].lower()
        try:
            if name.endswith(_DATA):
                raise Ungradable("not a notebook", f"{entry.parts[-1]} is a data file.")
            data = allowance.read(entry)
            if name.endswith(".zip") or (data.startswith(b"PK\3\4") and not name.endswith(_OFFICE)):
                inside = _own_files(allowance.unzip(entry, data, depth))
                if not inside:
                    raise Ungradable("empty zip", f"{entry.parts[-1]} has no files.", damaged=True)
                if is_download(entry.parts, inside):
                    sentence = f"{entry.parts[-1]} is a whole class's download; grade it by itself."
                    raise Ungradable("a whole class in one zip", sentence, damaged=True)
                for inner in inside:
                    yield from read(upload._replace(entry=inner), depth + 1)
                return
            cells = read_cells(data, entry.parts[-1])
            if (size := sum(map(len, cells))) > limits.code_mb * MB:
                what = f"{entry.parts[-1]} has {size / MB:,.1f} MB of code"
                raise past_limit("too large", what, "code-mb")
            file.sheets = recognise(cells, course, wanted)
            file.cells = cells
            if is_assumed(encoding := guess_encoding(data)):
                file.assumed_encoding = encoding or ""
            file.untouched = untouched(cells, file.sheets[0])
        except Ungradable as error:
            file.status, file.problem, file.damaged = error.status, str(error), error.damaged
            if name.endswith(".py") and not entry.size:  # an __init__.py
                file.damaged = False
        yield file

    entries = set(_own_files([upload.entry for upload in uploads]))
    try:
        # A single oversized file is refused by itself, and does not take the others with it.
        allowance.admit([e for e in entries if e.size <= limits.file_mb * MB], "The submission")
        files += [file for up in uploads if up.entry in entries for file in read(up, 0)]
    except Ungradable as error:
        files.append(File(owner.student, status=error.status, problem=str(error), damaged=True))
    return Submission(owner.student, owner.layout, owner.id, files)


def _own_files(entries: list[Entry]) -> list[Entry]:
    """Someone who hands in their whole copy of the course is graded on their own part of it."""
    roots = {e.parts[: e.parts.index("course_lib")] for e in entries if "course_lib" in e.folders}
    theirs_not = [(*root, folder) for root in roots for folder in _NOT_THEIRS]
    return [
        entry
        for entry in entries
        if entry.read and not any(entry.parts[: len(top)] == top for top in theirs_not)
    ]


def merge(earlier: list[Submission], found: list[Submission]) -> list[Submission]:
    """Add a download to what was graded before. Work is only ever displaced by newer work."""
    names = {(old.layout, old.id): old.student for old in earlier if old.id}
    fresh: dict[str, Submission] = {}
    for new in found:
        new.student = names.get((new.layout, new.id), new.student)
        if (same := fresh.setdefault(new.student, new)) is not new:
            same.files += new.files
    merged = {old.student: old for old in earlier}
    for student, new in fresh.items():
        if old := merged.get(student):
            if old.id and not new.id:
                new.layout, new.id = old.layout, old.id
            new.files += [file for file in old.files if _still_counts(file, new.files)]
        merged[student] = new
    return sorted(merged.values(), key=lambda each: (each.student.casefold(), each.student))


def _still_counts(old: File, files: list[File]) -> bool:
    readable = [file for file in files if file.sheets]
    if any(file.name == old.name and file.attempt >= old.attempt for file in readable):
        return False
    return any(
        not any(sheet in file.sheets and file.handed_in >= old.handed_in for file in readable)
        for sheet in old.sheets
    )


def choose(submission: Submission, wanted: Collection[str] = ()) -> Choice:
    files = sorted(submission.files, key=_rank, reverse=True)
    sheets = {sheet for file in files for sheet in file.sheets}
    # The blank worksheets in a zipped workspace are not being handed in.
    started = {sheet for file in files if not file.untouched for sheet in file.sheets}
    choice = Choice({}, [], [])
    for sheet in sorted(sheets.intersection(wanted) if wanted else started or sheets):
        best, *others = (file for file in files if sheet in file.sheets)
        choice.files[sheet] = best
        if best.assumed_encoding:
            choice.remarks.append(
                f"{best.name} is not UTF-8, and was read as {best.assumed_encoding}. If any of "
                "its letters look wrong, save it as UTF-8."
            )
        if others:
            _explain_versions(choice, best, others)
    problems = [file for file in files if not file.sheets]
    if not choice.files:
        _explain_nothing(choice, sorted(sheets), problems)
        return choice
    latest = max(file.handed_in for file in choice.files.values())
    for file in problems:
        if file.damaged and (file.handed_in >= latest or submission.layout != "blackboard"):
            choice.flags.append(f"graded, but another file is unreadable ({file.status})")
        elif file.handed_in > latest and submission.layout == "blackboard":
            choice.flags.append(f"earlier attempt graded (the latest is {file.status})")
        elif not file.damaged:
            continue
        choice.remarks.append(file.problem)
    return choice


def _rank(file: File) -> tuple[object, ...]:
    """The latest wins, but a blank copy or a script exported afterwards is no later attempt."""
    is_script = file.name.lower().endswith(".py")
    copy = re.search(r"\((\d{1,6})\)[.\w]*$", file.name)
    within = (not is_script, file.modified, int(copy[1]) if copy else 0, file.name)
    return not file.untouched, file.handed_in, *within


def _explain_versions(choice: Choice, best: File, others: list[File]) -> None:
    names = ", ".join(file.name for file in others[:5])
    if any(file.untouched and file.handed_in > best.handed_in for file in others):
        choice.flags.append("earlier attempt graded (the latest is blank)")
    rivals = [
        file
        for file in others
        if not file.untouched
        and file.cells != best.cells
        and file.name.lower().endswith(".py") == best.name.lower().endswith(".py")
    ]
    if any(not (best.attempt > file.attempt > "") for file in rivals):
        choice.flags.append("several versions, latest graded")  # only the files' dates tell
    how = ", the latest attempt" if rivals else ""
    choice.remarks.append(f"Graded {best.name}{how}, and not {names}.")


def _explain_nothing(choice: Choice, sheets: list[str], problems: list[File]) -> None:
    if sheets:
        choice.flags.append(f"another worksheet ({', '.join(sheets)})")
        choice.remarks.append(f"This is {', '.join(sheets)}, not the worksheet being graded.")
    elif not problems:
        choice.flags.append("no file")
        choice.remarks.append("No file was handed in.")
    problems = sorted(problems, key=lambda file: (not file.damaged, ".ipynb" not in file.name))
    choice.flags += [file.status for file in problems[:1] if file.damaged or not sheets]
    choice.remarks += [file.problem for file in problems[:5]]
