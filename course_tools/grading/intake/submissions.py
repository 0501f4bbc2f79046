"""Reads what one student or team handed in."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial

from msgspec import Struct

from course_kit.checking.data.keys import Key, Sheet
from course_kit.files import guess_encoding, is_assumed, picture_type
from course_tools.grading.intake.archives import (
    MB,
    Allowance,
    Entry,
    FileLimits,
    digest_of,
    past_limit,
)
from course_tools.grading.intake.companions import companions
from course_tools.grading.intake.layouts import is_download
from course_tools.grading.intake.notebook_files import Notebook, Ungradable, read_notebook
from course_tools.grading.intake.owners import Owner, Upload
from course_tools.grading.intake.recognise import is_the_solution, recognise, untouched
from course_tools.grading.intake.written import ELSEWHERE, Writings

Course = dict[str, tuple[Sheet, list[Key]]]

_DATA = (".csv", ".npy", ".npz", ".pt", ".pth", ".pyc", ".safetensors", ".bin", ".whl")
_OFFICE = (".docx", ".odt", ".pptx", ".xlsx", ".pages")
_NOT_THEIRS = (
    "course_lib",
    "course_kit",
    "course_tools",
    "solutions",
    "tests",
    "benchmarks",
    "docs",
)


class File(Struct, omit_defaults=True):
    name: str
    digest: str = ""  # of its bytes, if it could be read
    attachment: str = ""
    modified: float = 0.0
    cells: list[str] = []
    sheets: list[str] = []
    untouched: bool = False
    assumed_encoding: str = ""
    saved: dict[str, float] = {}  # by exercise: the share of the points on its saved card
    # What `Writings` found, and the files that it uses. The grade folder holds these by digest.
    texts: dict[str, list[str]] = {}
    pictures: dict[str, list[str]] = {}
    stranded: list[str] = []
    unrun: list[str] = []
    annotated: list[str] = []
    beside: dict[str, str] = {}
    papers: list[str] = []  # the codes of the exam papers that it is, or was made from
    # Where there are no sheets, why: in a few words, and in a sentence.
    status: str = ""
    problem: str = ""
    damaged: bool = False


class Attempt(Struct, omit_defaults=True):
    """The files that were handed in together."""

    files: list[File]
    stamp: str = ""  # sorts in the order of handing in, where the layout tells it
    late: bool = False  # Canvas says so
    times: list[str] = []  # when Moodle's worksheet said that it was handed in
    days: float | None = None  # after the class's deadline, if the instructor has said


class Submission(Struct, omit_defaults=True):
    student: str
    owner: Owner
    attempts: list[Attempt]  # the oldest first
    use: dict[str, str] = {}  # by worksheet: the digest of the file that the instructor chose

    def files(self) -> Iterator[File]:
        return (file for attempt in self.attempts for file in attempt.files)


@dataclass
class Reader:
    course: Course
    expected: Collection[str]
    limits: FileLimits
    keep: Callable[[bytes], str]  # stores a file in the grade folder, and gives its digest

    def submission(self, owner: Owner, uploads: list[Upload]) -> Submission:
        allowance = Allowance(self.limits)
        own = set(_own_files([upload.entry for upload in uploads]))
        by_stamp = defaultdict(list)
        for upload in uploads:
            by_stamp[upload.stamp].append(upload)
        attempts = []
        for stamp in sorted(by_stamp, key=lambda stamp: stamp or "~"):
            handed_in = [upload for upload in by_stamp[stamp] if upload.entry in own]
            try:
                # A single oversized file is refused by itself, and does not take the others along.
                small = [up.entry for up in handed_in if up.entry.size <= self.limits.file_mb * MB]
                allowance.admit(small, "The submission")
                found = [pair for up in handed_in for pair in self._read(up, allowance, 0)]
                files = self._with_companions(found, allowance)
            except Ungradable as error:
                name = owner.named.label
                files = [File(name, status=error.status, problem=str(error), damaged=True)]
            attempts.append(Attempt(files, stamp, any(up.late for up in by_stamp[stamp])))
        # The folder around a dated attempt has no date, and is no attempt of its own.
        attempts = [each for each in attempts if each.files or each.stamp] or attempts
        return Submission(owner.named.label, owner, attempts)

    def _read(
        self, upload: Upload, allowance: Allowance, depth: int
    ) -> Iterator[tuple[Upload, File]]:
        entry = upload.entry
        file = File("/".join(entry.parts), attachment=upload.attachment, modified=entry.modified)
        name = entry.parts[-1].lower()
        try:
            if name.endswith(_DATA):
                raise Ungradable("not a notebook", f"{entry.parts[-1]} is a data file.")
            data = allowance.read(entry)
            file.digest = digest_of(data)
            if name.endswith(".zip") or (data.startswith(b"PK\3\4") and not name.endswith(_OFFICE)):
                inside = _own_files(allowance.unzip(entry, data, depth))
                if not inside:
                    raise Ungradable("empty zip", f"{entry.parts[-1]} has no files.", damaged=True)
                if is_download(entry.parts, inside):
                    sentence = f"{entry.parts[-1]} is a whole class's download; grade it by itself."
                    raise Ungradable("a whole class in one zip", sentence, damaged=True)
                for inner in inside:
                    path = (*upload.path[:-1], *inner.parts[len(entry.parts) :])
                    yield from self._read(
                        upload._replace(entry=inner, path=path), allowance, depth + 1
                    )
                return
            self._fill(file, data, entry.parts[-1])
        except Ungradable as error:
            file.status, file.problem, file.damaged = error.status, str(error), error.damaged
            if name.endswith(".py") and not entry.size:  # an __init__.py
                file.damaged = False
        yield upload, file

    def _fill(self, file: File, data: bytes, name: str) -> None:
        notebook = read_notebook(data, name)
        if (size := sum(len(cell.source) for cell in notebook.cells)) > self.limits.code_mb * MB:
            raise past_limit("too large", f"{name} has {size / MB:,.1f} MB of code", "code-mb")
        self._recognise(file, notebook, name)
        if is_assumed(encoding := guess_encoding(data)):
            file.assumed_encoding = encoding or ""

    def _recognise(self, file: File, notebook: Notebook, name: str) -> None:
        if any("course_kit.exam_paper" in cell for cell in notebook.code):
            raise Ungradable("an exam paper", f"{name} is an exam paper, which needs --exam.")
        sheets = recognise(notebook.code, self.course, self.expected)
        if "solutions" in file.name.split("/") and is_the_solution(notebook.code, sheets[0]):
            raise Ungradable("the course's own solution", f"{file.name} is the course's solution.")
        file.sheets = sheets
        file.cells, file.saved = notebook.code, notebook.saved
        found = Writings(notebook.cells, [self.course[sheet][0] for sheet in file.sheets])
        file.texts, file.stranded = dict(found.texts), sorted(found.stranded)
        file.pictures = {place: [*map(self.keep, own)] for place, own in found.pictures.items()}
        file.annotated, file.unrun = sorted(found.annotated), found.unrun
        has_written = found.annotated or file.pictures.keys() - {ELSEWHERE}
        file.untouched = not has_written and untouched(file.cells, file.sheets[0])

    def _with_companions(
        self, found: list[tuple[Upload, File]], allowance: Allowance
    ) -> list[File]:
        """A module that a notebook imports is part of that notebook, and no version of it."""
        used, sheets_of_users = set(), set()
        for upload, file in found if len(found) > 1 else ():
            if not file.sheets or file.untouched:
                continue
            others = {
                _relative(other.path, upload.path[:-1]): other.entry
                for other, read in found
                if read is not file and not read.damaged
            }
            candidates = {p: (e.size, partial(allowance.read, e)) for p, e in others.items()}
            for path, (expected, data) in companions("\n".join(file.cells), candidates).items():
                file.beside = file.beside | {expected: self.keep(data)}
                used.add("/".join(others[path].parts))
                sheets_of_users.update(file.sheets)
            for place, texts in file.texts.items():
                shown = [data for _, data in companions("\n".join(texts), candidates).values()]
                if pictures := [self.keep(data) for data in shown if picture_type(data)]:
                    file.pictures = file.pictures | {place: file.pictures.get(place, []) + pictures}
        files = [file for _, file in found]
        return [
            file
            for file in files
            if file.name not in used
            # An earlier worksheet that a later one runs is still handed in.
            or (file.name.endswith(".ipynb") and set(file.sheets) - sheets_of_users)
        ] or files


def _relative(path: tuple[str, ...], folder: tuple[str, ...]) -> str:
    return "/".join(path[len(folder) :] if path[: len(folder)] == folder else path[-1:])


def _own_files(entries: list[Entry]) -> list[Entry]:
    """Someone who hands in their whole copy of the course is graded on their own part of it."""
    roots = {e.parts[: e.parts.index("course_lib")] for e in entries if "course_lib" in e.folders}
    theirs_not = [(*root, folder) for root in roots for folder in _NOT_THEIRS]
    return [
        entry
        for entry in entries
        if entry.read and not any(entry.parts[: len(top)] == top for top in theirs_not)
    ]
