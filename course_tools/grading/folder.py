"""The grade folder: what is kept between runs, written so that an interruption loses nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock, Timeout

from course_kit.files import write_atomically
from course_kit.stored import read_stored
from course_lib.errors import CourseError
from course_tools.grading.assignment import Assignment
from course_tools.grading.intake.archives import digest_of
from course_tools.grading.migration import OldClass
from course_tools.grading.records import FORMAT, Results
from course_tools.grading.state import Class
from course_tools.sandbox.work import Graded

_OUTPUTS = (
    *("grades.csv", "results.json", "report.html", "written.html"),
    *("feedback", "feedback.zip", "upload.csv"),
)
OUTDATED_UPLOAD = "marks-history/outdated-upload.csv"
_SPREADSHEETS = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".numbers")

Stored = TypeVar("Stored", bound=msgspec.Struct)


class _Format(msgspec.Struct):
    format: int


class GradeFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.state = path / ".state"

    @contextmanager
    def locked(self) -> Iterator[None]:
        if self.path.exists() and not self.path.is_dir():
            raise CourseError(f"{self.path} is a file; --out needs a folder.")
        if not self.state.is_dir() and self.last_results() is None:
            for name in _OUTPUTS:
                if (self.path / name).exists():
                    raise CourseError(
                        f"{self.path} already has a {name} that `course grade` did not write; "
                        "choose another folder for --out."
                    )
        self.state.mkdir(parents=True, exist_ok=True)
        try:
            # The marking page runs the grader by itself, so neither of them may fail for the other.
            held = FileLock(self.state / "lock").acquire(blocking=self._is_being_marked())
        except Timeout:
            raise CourseError(f"Another `course grade` is using {self.path}.") from None
        with held:
            yield

    @contextmanager
    def being_marked(self) -> Iterator[None]:
        try:
            held = FileLock(self.state / "marking.lock").acquire(timeout=1)
        except Timeout:
            raise CourseError(
                f"Another `course mark` is serving {self.path}. Every marker can use its address."
            ) from None
        with held:
            yield

    def _is_being_marked(self) -> bool:
        try:
            with FileLock(self.state / "marking.lock").acquire(blocking=False):
                return False
        except Timeout:
            return True

    def load_class(self) -> Class | OldClass | None:
        path = self.state / "class.json"
        header = self._load(path, _Format)
        return (
            self._load(path, OldClass) if header and header.format == 1 else self._load(path, Class)
        )

    def load_assignment(self) -> Assignment | None:
        return self._load(self.state / "worksheets.json", Assignment)

    def save(self, state: Class, assignment: Assignment) -> None:
        self.write(".state/worksheets.json", msgspec.json.encode(assignment))
        self.write(".state/class.json", msgspec.json.encode(state))

    def last_results(self) -> Results | None:
        return self._load(self.path / "results.json", Results)

    def keep(self, data: bytes) -> str:
        """Store a student's module, data file or picture, under its digest."""
        digest = digest_of(data)
        if not self.kept_path(digest).exists():
            self.write(f".state/files/{digest}", data)
        return digest

    def kept(self, digest: str) -> bytes:
        return self.kept_path(digest).read_bytes()

    def kept_path(self, digest: str) -> Path:
        return self.state / "files" / digest

    def _load(self, path: Path, kind: type[Stored]) -> Stored | None:
        advice = "Move it away and grade the download again; the marks are kept."
        return read_stored(path, kind, FORMAT, advice) if path.exists() else None

    def write(self, name: str, data: bytes) -> None:
        """Replace a file in one step, so that it is always either the old one or the new."""
        try:
            write_atomically(self.path / name, data)
        except PermissionError as error:
            raise CourseError(
                f"{self.path / name} cannot be replaced; close it if it is open, and grade again."
            ) from error

    def retire_upload(self) -> bool:
        """Move `upload.csv` to where it cannot be taken for a fresh one. Says if there was one."""
        path = self.path / "upload.csv"
        if not path.exists():
            return False
        self.write(OUTDATED_UPLOAD, path.read_bytes())
        try:
            path.unlink()
        except PermissionError as error:
            raise CourseError(f"{path} is out of date; close it, and grade again.") from error
        return True

    def read_marks(self) -> bytes | None:
        path = self.path / "marks.csv"
        return path.read_bytes() if path.exists() else None

    def other_spreadsheets(self) -> Iterator[tuple[str, bytes]]:
        """The names and contents of those that someone put here, or in a folder here."""
        ours = {*_OUTPUTS, "marks.csv", "marks-history"}
        tops = [path for path in self.path.iterdir() if path.name.lower() not in ours]
        for top in sorted(path for path in tops if not path.name.startswith(".")):
            for path in sorted(top.iterdir()) if top.is_dir() else [top]:
                is_hidden = path.name.startswith((".", "~$"))
                if path.suffix.lower() in _SPREADSHEETS and path.is_file() and not is_hidden:
                    name = path.relative_to(self.path).as_posix()
                    yield name.encode(errors="replace").decode(), path.read_bytes()

    def earlier_marks(self) -> list[Path]:
        copies = (self.path / "marks-history").glob("*.csv")
        return sorted((path for path in copies if path.stem.isdecimal()), key=lambda p: int(p.stem))

    def keep_marks(self, data: bytes) -> None:
        """Put a copy of the instructor's file in `marks-history`, unless it is there already."""
        last = self.earlier_marks()[-1:]
        if not last or last[0].read_bytes() != data:
            self.write(f"marks-history/{int(last[0].stem) + 1 if last else 1:03}.csv", data)

    def finished_work(self) -> dict[str, Graded]:
        """What earlier runs graded, by the digest of all that a grade depends on."""
        path, decoder = self.state / "graded.jsonl", msgspec.json.Decoder(Graded)
        finished = {}
        if path.exists():
            with path.open("rb") as lines:
                for line in lines:
                    try:
                        graded = decoder.decode(line)
                    except (msgspec.DecodeError, UnicodeDecodeError):
                        continue  # cut short by an interruption, so it is graded again
                    finished[graded.id] = graded
        return finished

    @contextmanager
    def journal(self, keep: list[Graded]) -> Iterator[Callable[[Graded], None]]:
        """Start the journal again from `keep`, and give a function that adds to it at once."""
        self.write(".state/graded.jsonl", msgspec.json.Encoder().encode_lines(keep))
        with (self.state / "graded.jsonl").open("ab") as file:

            def add(graded: Graded) -> None:
                file.write(msgspec.json.encode(graded) + b"\n")
                file.flush()

            yield add
