"""A made-up class to try grading on: its downloads, as an LMS names them, and its gradebooks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from course_lib.errors import CourseError
from course_tools.authoring.sheets import load_source
from course_tools.grading.sample_students import SampleStudent, sample_students
from course_tools.grading.spreadsheet import Spreadsheet

Layout = Literal["canvas", "moodle", "blackboard", "nbgrader", "plain"]
FIRST_DUE = datetime(2030, 1, 7, 23, 59)  # each further worksheet is due a week later


@dataclass
class Week:
    """One worksheet's download, and the gradebook to grade it with."""

    sheet: str
    download: Path
    gradebook: Path
    column: str
    due: datetime


def write_sample_class(out: Path, sheet: str, count: int, layout: Layout, seed: int = 0) -> Path:
    """Write the submissions and a gradebook into `out`, and say where the submissions are."""
    return write_sample_term(out, [sheet], count, layout, seed)[0].download


def write_sample_term(
    out: Path, sheets: Sequence[str], count: int, layout: Layout, seed: int = 0
) -> list[Week]:
    """With several worksheets, each has a folder, and the gradebook has the whole term."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise CourseError(f"{out} is not an empty folder; choose another for --out.")
    roll = [SampleStudent(number, [], {}) for number in range(1, count + 2)]  # the last is absent
    weeks, is_term = [], len(sheets) > 1
    for week, sheet in enumerate(sheets):
        number = sheet.partition("_")[0]
        home = out / number if is_term else out
        home.mkdir(parents=True, exist_ok=True)
        download = _write_files(home, layout, _files(sheet, count, layout, seed, week))
        book = (home if layout == "moodle" else out) / "gradebook.csv"
        due = FIRST_DUE + timedelta(weeks=week)
        weeks.append(Week(sheet, download, book, f"Worksheet {number}", due))
        if layout == "moodle":
            book.write_bytes(_moodle_sheet(roll, week, has_work=True).encode())
    if layout != "moodle":
        columns = [week.column for week in weeks] + ["Exam", "Final grade"] * is_term
        (out / "gradebook.csv").write_bytes(_canvas_sheet(roll, columns).encode())
    elif is_term:  # Moodle exports a worksheet for each assignment
        for week, name in enumerate(("gradebook-exam.csv", "gradebook.csv"), len(sheets)):
            (out / name).write_bytes(_moodle_sheet(roll, week, has_work=False).encode())
    return weeks


def _write_files(home: Path, layout: Layout, files: Iterator[tuple[str, bytes]]) -> Path:
    if layout in ("plain", "nbgrader"):
        target = home / ("submitted" if layout == "nbgrader" else "submissions")
        for name, data in files:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(data)
    else:
        target = home / "submissions.zip"
        with ZipFile(target, "w") as archive:
            for name, data in files:
                archive.writestr(ZipInfo(name), data, ZIP_DEFLATED)
    return target


def _files(
    sheet: str, count: int, layout: Layout, seed: int, week: int
) -> Iterator[tuple[str, bytes]]:
    for student in sample_students(sheet, count, seed, week):
        for attempt, (ending, data) in enumerate(_uploads(student, sheet, layout, week), 1):
            yield _path(student, layout, sheet, week, attempt, ending), data


def _uploads(
    student: SampleStudent, sheet: str, layout: Layout, week: int
) -> list[tuple[str, bytes]]:
    """In every fifty of the first week: an unfinished upload, a PDF, a blank and a second try."""
    data, place = student.notebook(), 0 if week else student.number % 50
    if _is_absent(student, week):
        return []
    if place == 7:
        return [(".ipynb", data[: len(data) // 2])]
    if place == 19:
        return [(".pdf", b"%PDF-1.7\n% a made-up export\n")]
    if place == 12 or (place == 9 and layout in ("canvas", "blackboard")):
        cells = [
            {**c, "id": f"cell-{n}"} for n, c in enumerate(load_source(sheet).worksheet_cells())
        ]
        blank = SampleStudent(0, [*cells, student.cells[-1]], {}).notebook()
        return [(".ipynb", blank)] if place == 12 else [(".ipynb", blank), (".ipynb", data)]
    return [(".ipynb", data)]


def _is_absent(student: SampleStudent, week: int) -> bool:
    """After the first week, another one in twenty each time."""
    return week > 0 and student.number % 20 == (4 + week) % 20


def _is_late(student: SampleStudent) -> bool:
    return student.number % 25 == 4


def _handed_in(student: SampleStudent, week: int, attempt: int = 1) -> datetime:
    """At noon: some days early, or on the second day after the deadline."""
    days = attempt + (1 if _is_late(student) else -7)
    return FIRST_DUE.replace(hour=12, minute=0) + timedelta(weeks=week, days=days)


def _participant(student: SampleStudent, week: int) -> int:
    """Moodle numbers people anew in each assignment."""
    return 1000 + 100_000 * week + student.number


def _path(
    student: SampleStudent, layout: Layout, sheet: str, week: int, attempt: int, ending: str
) -> str:
    number, file, login = student.number, sheet + ending, student.login
    if layout == "canvas":
        attachment = 500_000 + 1_000_000 * week + 10 * number + attempt
        return f"{login}{'_LATE' * _is_late(student)}_{1000 + number}_{attachment}_{file}"
    time = _handed_in(student, week, attempt)
    return {
        "moodle": f"{student.name}_{_participant(student, week)}_assignsubmission_file/{file}",
        "blackboard": f"Worksheet_{login}_attempt_{time:%Y-%m-%d-%H-%M-%S}_{file}",
        "nbgrader": f"{login}/{sheet}/{file}",
        "plain": login + ending,
    }[layout]


def _canvas_sheet(roll: list[SampleStudent], columns: list[str]) -> Spreadsheet:
    header = ["Student", "ID", "SIS Login ID", "Section"]
    header += [f"{title} ({id})" for id, title in enumerate(columns, 9001)]
    points = ["    Points Possible", "", "", "", *["100.00"] * len(columns)]
    rows = [
        [each.name, str(1000 + each.number), each.login, "Made up", *[""] * len(columns)]
        for each in roll
    ]
    return Spreadsheet(header, [points, *rows])


def _moodle_sheet(roll: list[SampleStudent], week: int, has_work: bool) -> Spreadsheet:
    header = ["Identifier", "Full name", "Email address", "Status", "Grade", "Maximum Grade"]
    table = Spreadsheet([*header, "Last modified (submission)", "Feedback comments"], [])
    for each in roll:
        time = _handed_in(each, week)
        is_there = has_work and each is not roll[-1] and not _is_absent(each, week)
        written = f"{time:%A}, {time.day} {time:%B %Y, %I:%M %p}" if is_there else "-"
        person = [f"Participant {_participant(each, week)}", each.name, f"{each.login}@example.org"]
        table.rows.append([*person, "", "", "100.00", written, ""])
    return table
