"""A made-up class to try grading on, built from a worksheet's solutions and its known mistakes."""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from course_lib.errors import CourseError
from course_tools.authoring.exercise import Exercise
from course_tools.authoring.keys import load_exercises
from course_tools.authoring.sheets import load_source
from course_tools.grading.spreadsheet import Spreadsheet

Layout = Literal["canvas", "moodle", "blackboard", "nbgrader", "plain"]

# Edits that suit any code, so that some answers are wrong in ways that no key names.
_SLIPS = [("np.exp(", "np.exp2("), ("np.sqrt(", "np.log("), (" / ", " * "), (" + ", " - ")]
_SHRUGS = ["I am not sure.", "I ran out of time here, but the lesson's plot seemed to show it."]
_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


@dataclass
class SampleStudent:
    number: int
    cells: list[dict[str, Any]]
    made: dict[str, str]  # by exercise: "right", "blank", "slip", "written" or a mistake's id

    @property
    def name(self) -> str:
        return f"Sample {self.number:03}"

    @property
    def login(self) -> str:
        return f"sample{self.number:03}"

    def notebook(self) -> bytes:
        notebook = {"cells": self.cells, "metadata": {"kernelspec": _KERNEL}}
        return json.dumps(notebook | {"nbformat": 4, "nbformat_minor": 5}, indent=1).encode()


def sample_students(sheet: str, count: int, seed: int = 0) -> Iterator[SampleStudent]:
    """No two notebooks are alike, and a larger class begins with a smaller one."""
    cells = load_source(sheet).worksheet_cells()
    exercises = {each.starter: _Answers(each, seed) for each in load_exercises(sheet)}
    for number in range(1, count + 1):
        rng = random.Random(f"{seed} {number}")
        student = SampleStudent(number, [], {})
        skill = 1.0 if number == 1 else rng.betavariate(4, 1.8)
        for index, cell in enumerate(cells):
            source = cell["source"]
            if answers := exercises.get(source):
                student.made[answers.exercise.name], source = answers.pick(rng, skill)
                if answers.exercise.kind != "written":  # there, a comment would be an answer
                    source += f"\n# {student.name}"  # so that no two cells are alike either
            student.cells.append({**cell, "source": source, "id": f"cell-{index}"})
        scratch = f"lucky_number = {number} * {rng.randint(2, 99)}"
        last_code = next(cell for cell in reversed(cells) if cell["cell_type"] == "code")
        student.cells.append({**last_code, "source": scratch, "id": "scratch"})
        yield student


class _Answers:
    def __init__(self, exercise: Exercise, seed: int) -> None:
        self.exercise = exercise
        self.right = [exercise.solution, exercise.solution, *exercise.right_sources()]
        self.wrong = list(exercise.wrong_sources().items())
        self.difficulty = random.Random(f"{seed} {exercise.name}").uniform(0.4, 1.5)
        self.slips = [
            exercise.solution.replace(line, line.replace(old, new, 1))
            for old, new in _SLIPS
            for line in exercise.solution.splitlines()
            if old in line.partition("#")[0]
            and '"' not in line
            and "while" not in exercise.solution
        ][:2]

    def pick(self, rng: random.Random, skill: float) -> tuple[str, str]:
        exercise = self.exercise
        is_right = rng.random() < skill**self.difficulty
        if not is_right and rng.random() < 0.15:
            return "blank", exercise.starter
        if exercise.kind == "written":
            model = exercise.solution.split('"""')[1:2] or _SHRUGS
            sentences = re.split(r"(?<=[.?]) ", " ".join(model[0].split()))
            kept = [each for each in sentences if rng.random() < (0.85 if is_right else 0.35)]
            text = " ".join(kept or [rng.choice(_SHRUGS)])
            return "written", f"{exercise.name} = {text!r}"
        if not is_right and self.slips and rng.random() < 0.2:
            return "slip", rng.choice(self.slips)
        if is_right or not self.wrong:
            return "right", rng.choice(self.right)
        # A few mistakes are common and the rest rare.
        return rng.choices(self.wrong, [1 / (n + 1) ** 1.5 for n in range(len(self.wrong))])[0]


def write_sample_class(out: Path, sheet: str, count: int, layout: Layout, seed: int = 0) -> Path:
    """Write the submissions and a gradebook into `out`, and say where the submissions are."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise CourseError(f"{out} is not an empty folder; choose another for --out.")
    out.mkdir(parents=True, exist_ok=True)
    roll: list[SampleStudent] = []

    def files() -> Iterator[tuple[str, bytes]]:
        for student in sample_students(sheet, count, seed):
            for attempt, (ending, data) in enumerate(_uploads(student, sheet, layout), 1):
                yield _path(student, layout, sheet, attempt, ending), data
            roll.append(SampleStudent(student.number, [], {}))

    if layout in ("plain", "nbgrader"):
        target = out / ("submitted" if layout == "nbgrader" else "submissions")
        for name, data in files():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(data)
    else:
        target = out / "submissions.zip"
        with ZipFile(target, "w") as archive:
            for name, data in files():
                archive.writestr(ZipInfo(name), data, ZIP_DEFLATED)
    roll.append(SampleStudent(count + 1, [], {}))  # who hands nothing in
    book = _moodle_sheet(roll) if layout == "moodle" else _canvas_sheet(roll, sheet)
    (out / "gradebook.csv").write_bytes(book.encode())
    return target


def _uploads(student: SampleStudent, sheet: str, layout: Layout) -> list[tuple[str, bytes]]:
    """In every fifty: an unfinished upload, a PDF, a blank worksheet and a second attempt."""
    data, place = student.notebook(), student.number % 50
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


def _path(student: SampleStudent, layout: Layout, sheet: str, attempt: int, ending: str) -> str:
    number, file = student.number, sheet + ending
    if layout == "canvas":
        late = "_LATE" if number % 25 == 4 else ""
        return f"{student.login}{late}_{1000 + number}_{500_000 + 10 * number + attempt}_{file}"
    return {
        "moodle": f"{student.name}_{1000 + number}_assignsubmission_file/{file}",
        "blackboard": f"Worksheet_{student.login}_attempt_2030-01-0{attempt}-12-00-00_{file}",
        "nbgrader": f"{student.login}/{sheet}/{file}",
        "plain": student.login + ending,
    }[layout]


def _canvas_sheet(roll: list[SampleStudent], sheet: str) -> Spreadsheet:
    header = ["Student", "ID", "SIS Login ID", "Section", f"Worksheet {sheet[:2]} (9001)"]
    rows = [[each.name, str(1000 + each.number), each.login, "Made up", ""] for each in roll]
    return Spreadsheet(header, [["    Points Possible", "", "", "", "100.00"], *rows])


def _moodle_sheet(roll: list[SampleStudent]) -> Spreadsheet:
    header = ["Identifier", "Full name", "Status", "Grade", "Maximum Grade", "Feedback comments"]
    rows = [[f"Participant {1000 + each.number}", each.name, "", "", "100.00", ""] for each in roll]
    return Spreadsheet(header, rows)
