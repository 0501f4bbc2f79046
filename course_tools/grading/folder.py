"""The grade folder: what is kept between runs, written so that an interruption loses nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock, Timeout

from course_kit.files import write_atomically
from course_lib.errors import CourseError
from course_tools.grading.intake.archives import FileLimits
from course_tools.grading.intake.submissions import Submission
from course_tools.grading.records import FORMAT, Mark
from course_tools.sandbox.limits import Limits
from course_tools.sandbox.work import Graded
from course_tools.stored import read_stored

_OUTPUTS = ("grades.csv", "results.json", "report.html", "written.html", "feedback", "upload.csv")


class Class(msgspec.Struct):
    """Every download so far, as code, and the choices that later runs keep."""

    format: int
    seed: int
    worksheets: list[str] = []
    delimiter: str = ","
    submissions: list[Submission] = []
    ignored: list[str] = []
    limits: Limits = Limits()
    file_limits: FileLimits = FileLimits()


class _Page(msgspec.Struct):
    feedback: str = ""


class LastRun(msgspec.Struct):
    """The part of `results.json` that the next run needs."""

    format: int
    seed: int
    marks: list[Mark] = []
    students: list[_Page] = []


Stored = TypeVar("Stored", Class, LastRun)


class GradeFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.state = path / ".state"

    @contextmanager
    def locked(self) -> Iterator[None]:
        if self.path.exists() and not self.path.is_dir():
            raise CourseError(f"{self.path} is a file; --out needs a folder.")
        if not self.state.is_dir() and self.last_run() is None:
            for name in _OUTPUTS:
                if (self.path / name).exists():
                    raise CourseError(
                        f"{self.path} already has a {name} that `course grade` did not write; "
                        "choose another folder for --out."
                    )
        self.state.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.state / "lock").acquire(blocking=False)
        except Timeout:
            raise CourseError(f"Another `course grade` is using {self.path}.") from None
        with held:
            yield

    def load_class(self) -> Class | None:
        return self._load(self.state / "class.json", Class)

    def save_class(self, state: Class) -> None:
        self.write(".state/class.json", msgspec.json.encode(state))

    def last_run(self) -> LastRun | None:
        return self._load(self.path / "results.json", LastRun)

    def _load(self, path: Path, kind: type[Stored]) -> Stored | None:
        advice = "Move it away and grade the download again; marks.csv is kept."
        return read_stored(path, kind, FORMAT, advice) if path.exists() else None

    def write(self, name: str, data: bytes) -> None:
        """Replace a file in one step, so that it is always either the old one or the new."""
        try:
            write_atomically(self.path / name, data)
        except PermissionError as error:
            raise CourseError(
                f"{self.path / name} cannot be replaced; close it if it is open, and grade again."
            ) from error

    def read_marks(self) -> bytes | None:
        path = self.path / "marks.csv"
        return path.read_bytes() if path.exists() else None

    def keep_marks(self, data: bytes) -> None:
        """Put a copy of the instructor's file in `marks-history`, unless it is there already."""
        history = self.path / "marks-history"
        history.mkdir(exist_ok=True)
        numbers = [int(path.stem) for path in history.glob("*.csv") if path.stem.isdecimal()]
        last = history / f"{max(numbers, default=0):03}.csv"
        if not last.exists() or last.read_bytes() != data:
            self.write(f"marks-history/{max(numbers, default=0) + 1:03}.csv", data)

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
