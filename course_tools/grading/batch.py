"""One run of `course grade`: read the download, grade what is new, and write the folder."""

import hashlib
import secrets
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec
from pathvalidate import sanitize_filename

import course_kit
import course_lib
from course_kit.files import assumed_encoding, codec_name, guess_encoding, is_assumed
from course_lib.errors import CourseError
from course_tools import sandbox
from course_tools.authoring.keys import compile_keys
from course_tools.catalogue import find, graded_sheets
from course_tools.grading.folder import Class, GradeFolder, LastRun
from course_tools.grading.intake.archives import open_download
from course_tools.grading.intake.layouts import assign
from course_tools.grading.intake.submissions import Choice, Course, choose, merge, read_submission
from course_tools.grading.lms.gradebook import fill, read_gradebook
from course_tools.grading.marks.reconcile import apply_marks, read_marks
from course_tools.grading.marks.scores import add_up, grades_table
from course_tools.grading.records import FORMAT, Exercise, Results, Student, Worksheet
from course_tools.grading.reports import pages
from course_tools.grading.wording import counted, listed
from course_tools.sandbox.coordinator.pool import grade_work
from course_tools.sandbox.work import Graded, Work

Item = TypeVar("Item")
Settings = TypeVar("Settings", bound=msgspec.Struct)


@dataclass
class Options:
    jobs: int = 1
    seed: int | None = None
    worksheets: Sequence[str] = ()
    limits: dict[str, float] = field(default_factory=dict)  # changes to the folder's, by field
    gradebook: Path | None = None
    column: str | None = None
    scale: bool = True
    semicolons: bool = False
    forget: Sequence[str] = ()
    fresh: bool = False
    encoding: str | None = None  # of spreadsheets that are not Unicode


@dataclass
class Summary:
    results: Results
    newly_graded: int
    notices: list[str]
    problems: list[str]  # in marks.csv
    upload: list[str]  # what became of the gradebook


def grade_class(path: Path | None, out: Path, options: Options) -> Summary:
    """Grade the download at `path` into `out`. With no path, only the marks are read again."""
    course: Course = {sheet.name: (sheet, []) for sheet in graded_sheets()}
    wanted = find([word for word in options.worksheets if word != "any"], list(course))
    _check_paths(path, out, options)
    encoding = options.encoding and codec_name(options.encoding)
    book = (
        read_gradebook(options.gradebook, options.column, encoding) if options.gradebook else None
    )
    folder = GradeFolder(out)
    notices: list[str] = []
    with folder.locked():
        last = folder.last_run()
        # Unreadable marks stop the run before its long part.
        read_marks(folder.read_marks(), encoding=encoding)
        state = _recall(folder, last, options, notices)
        if options.worksheets:
            state.worksheets = wanted
        if path:
            _read_download(path, out, state, course, notices)
        _forget(state, options.forget)
        choices = [choose(submission, state.worksheets) for submission in state.submissions]
        names = sorted({*state.worksheets, *(name for each in choices for name in each.files)})
        if missing := [name for name in names if name not in course]:
            raise CourseError(f"This copy of the course has no worksheet {listed(missing)}.")
        folder.save_class(state)

        sheets = {name: (course[name][0], compile_keys(name, state.seed)) for name in names}
        private = [out, *([path] if path else [])]
        graded, newly_graded = _grade(folder, state, choices, sheets, options, private)
        results = _gather(state, sheets, choices, graded)
        problems = _mark(folder, results, last, state.delimiter, encoding, notices)
        folder.write("results.json", msgspec.json.encode(results))
        folder.write("grades.csv", grades_table(results, state.delimiter).encode())
        pages.write_pages(out, results, [each.feedback for each in last.students] if last else [])

        upload = []
        if book and not problems:
            upload = fill(book, results, scale=options.scale)
            folder.write("upload.csv", book.table.encode())
        elif (out / "upload.csv").exists():
            notices.append("upload.csv is from an earlier run; --gradebook fills it in again.")
    return Summary(results, newly_graded, notices, problems, upload)


def _check_paths(path: Path | None, out: Path, options: Options) -> None:
    if path is None and not (out / ".state" / "class.json").exists():
        raise CourseError(f"Nothing has been graded into {out} yet; name a folder or zip to grade.")
    if path and not path.exists():
        raise CourseError(f"There is no folder or zip at {path}.")
    if path and path.resolve() == out.resolve():
        raise CourseError("--out must be another folder than the one with the submissions.")
    if options.column is not None and options.gradebook is None:
        raise CourseError("--column picks a column of the gradebook; name that with --gradebook.")
    if options.gradebook and options.gradebook.resolve() == (out / "upload.csv").resolve():
        raise CourseError("upload.csv is what gets written; give --gradebook the LMS's own export.")


def _recall(folder: GradeFolder, last: LastRun | None, options: Options, said: list[str]) -> Class:
    state = folder.load_class()
    known = state or last
    state = state or Class(FORMAT, last.seed if last else secrets.randbits(48))
    if options.seed is not None:
        if known and options.seed != state.seed:
            said.append(f"The seed was {state.seed}; everyone is graded again with {options.seed}.")
        state.seed = options.seed
    if options.semicolons:
        state.delimiter = ";"
    state.limits = _changed(state.limits, options.limits)
    state.file_limits = _changed(state.file_limits, options.limits)
    return state


def _changed(limits: Settings, changes: dict[str, float]) -> Settings:
    own = msgspec.structs.asdict(limits)
    return type(limits)(**{name: changes.get(name, value) for name, value in own.items()})


def _read_download(path: Path, out: Path, state: Class, course: Course, said: list[str]) -> None:
    limits = state.file_limits
    with open_download(path, limits, skip=out) as entries:
        uploads, state.ignored = assign(entries, "" if path.is_dir() else path.stem)
        if not uploads:
            raise CourseError(f"There are no submissions in {path}.")
        found = [
            read_submission(owner, own, course, state.worksheets, limits)
            for owner, own in _progress(uploads.items(), len(uploads), "Reading")
        ]
    state.submissions = merge(state.submissions, found)
    here = {submission.student for submission in found}
    if kept := [each.student for each in state.submissions if each.student not in here]:
        said.append(
            f"Kept {counted(len(kept), 'student')} from earlier downloads ({listed(kept, 3)}); "
            "--forget NAME drops one."
        )
    if state.ignored:
        said.append(f"Not taken for a student's: {listed(state.ignored)}.")


def _forget(state: Class, names: Sequence[str]) -> None:
    if unknown := set(names) - {submission.student for submission in state.submissions}:
        raise CourseError(f"There is no student {min(unknown)!r} to forget; see grades.csv.")
    state.submissions = [each for each in state.submissions if each.student not in names]


def _grade(
    folder: GradeFolder,
    state: Class,
    choices: list[Choice],
    sheets: Course,
    options: Options,
    private: list[Path],
) -> tuple[list[list[Graded]], int]:
    """Each student's graded worksheets, and how many no earlier run had graded."""
    grader = _grader_digest()
    terms = {name: _digest([grader, state.limits, sheet]) for name, sheet in sheets.items()}
    plans = [
        [Work(_digest([terms[name], file.cells]), name, file.cells) for name, file in own.items()]
        for own in (choice.files for choice in choices)
    ]
    needed = {work.id: work for plan in plans for work in plan}
    earlier = {} if options.fresh else folder.finished_work()
    done = {key: graded for key, graded in earlier.items() if key in needed}
    waiting = [work for key, work in needed.items() if key not in done]
    count = sum(work.id not in done for plan in plans for work in plan)
    with folder.journal(list(done.values())) as record:
        if waiting:
            stream = grade_work(
                waiting, sheets, jobs=options.jobs, limits=state.limits, private=private
            )
            for graded in _progress(stream, len(waiting), "Grading"):
                record(graded)
                done[graded.id] = graded
    return [[done[work.id] for work in plan] for plan in plans], count


def _grader_digest() -> str:
    """A grade is reused only while the code that gave it, or that answers call, is the same."""
    folders = [Path(package.__path__[0]) for package in (course_lib, course_kit, sandbox)]
    return _digest([path.read_bytes() for each in folders for path in sorted(each.rglob("*.py"))])


def _digest(data: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(data)).hexdigest()[:32]


def _gather(
    state: Class, sheets: Course, choices: list[Choice], graded: list[list[Graded]]
) -> Results:
    worksheets = [
        Worksheet(
            name,
            sheet.title,
            [Exercise(k.name, k.probe.kind, k.points, k.question, k.guide) for k in keys],
        )
        for name, (sheet, keys) in sheets.items()
    ]
    taken: set[str] = set()
    students = [
        Student(
            submission.student,
            late=any(file.late for file in choice.files.values() or submission.files),
            layout=submission.layout,
            id=submission.id,
            files={sheet: file.name for sheet, file in choice.files.items()},
            flags=choice.flags,
            remarks=choice.remarks,
            feedback=_page_name(submission.student, taken),
            results=[result for each in own for result in each.results],
            code={name: code for each in own for name, code in each.code.items()},
            notes={name: note for each in own for name, note in each.notes.items()},
        )
        for submission, choice, own in zip(state.submissions, choices, graded, strict=True)
    ]
    return Results(FORMAT, state.seed, worksheets, students, ignored=state.ignored)


def _page_name(student: str, taken: set[str]) -> str:
    """A file name that is legal, and no one else's, on Windows and macOS too."""
    stem = sanitize_filename(student, "_", "universal", max_len=120) or "_"
    if stem.casefold() in taken:
        stem += f" {_digest(student)[:8]}"
    taken.add(stem.casefold())
    return f"feedback/{stem}.html"


def _mark(
    folder: GradeFolder,
    results: Results,
    last: LastRun | None,
    delimiter: str,
    encoding: str | None,
    said: list[str],
) -> list[str]:
    """Read only now, so that marks entered while the class was being graded are not lost."""
    data = folder.read_marks()
    table = read_marks(data, delimiter, encoding)
    if table.assumed_encoding:
        said.append(assumed_encoding("marks.csv", table.assumed_encoding))
    marking = apply_marks(table, results, last.marks if last else [], lost=data is None)
    results.marks = marking.marks
    add_up(results, marking.doubted)
    said += marking.notices
    if data is not None and (marking.marks or marking.problems):
        folder.keep_marks(data)
    # Once --encoding has been given, the file is saved as UTF-8, so that it is not needed again.
    converting = encoding and is_assumed(guess_encoding(data or b""))
    unchanged = data is not None and marking.table.rows == table.rows and not converting
    if not marking.problems and not unchanged and folder.read_marks() == data:
        # A comment that may have been misread keeps its bytes, so that --encoding can correct it.
        in_doubt = table.assumed_encoding and not all(m.comment.isascii() for m in marking.marks)
        saved_as = table.assumed_encoding if in_doubt else "utf-8-sig"
        folder.write("marks.csv", marking.table.encode(saved_as))
    return marking.problems


def _progress(items: Iterable[Item], total: int, doing: str) -> Iterable[Item]:
    """Nothing for a run of a second or two; then a bar, redrawn seldom if it goes to a log."""
    from tqdm import tqdm

    every = 0.2 if sys.stderr.isatty() else 5
    return tqdm(
        items, doing, total, leave=False, unit=" files", delay=2, mininterval=every, miniters=1
    )
