"""Submissions of worksheet 01, and ways to grade them and read the result."""

import csv
import io
import json
import zipfile

from course_tools.authoring.keys import load_exercises
from course_tools.authoring.sheets import load_source
from course_tools.grading.batch import Options, grade_class

SHEET = "01_attention_basics"
EXERCISES = {exercise.name: exercise for exercise in load_exercises(SHEET)}
FULL = sum(exercise.points for exercise in EXERCISES.values() if exercise.kind != "written")
GLOBAL_MAXIMUM = EXERCISES["softmax"].wrong_sources()["global_maximum"]


def cells(sheet=SHEET, before=(), after=(), **answers):
    """The solved worksheet's code. An answer may be a cell, a list of cells, or [] to delete it."""
    by_starter = {exercise.starter: exercise for exercise in load_exercises(sheet)}
    code = list(before)
    for cell in load_source(sheet).worksheet_cells():
        if exercise := by_starter.get(cell.source):
            answer = answers.get(exercise.name, exercise.solution)
            code += [answer] if isinstance(answer, str) else answer
        elif cell.cell_type == "code":
            code.append(cell.source)
    return [*code, *after]


def as_json(code, **changes):
    made = [{"cell_type": "code", "metadata": {}, "outputs": [], "source": c} for c in code]
    return {"cells": made, "metadata": {}, "nbformat": 4, "nbformat_minor": 4} | changes


def notebook(*args, **kwargs):
    return json.dumps(as_json(cells(*args, **kwargs)), indent=1).encode()


def blank():
    return notebook(**{name: exercise.starter for name, exercise in EXERCISES.items()})


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def lay_out(path, files):
    """Write the files into a folder, or into a zip if the path names one."""
    if path.suffix == ".zip":
        path.write_bytes(zipped(files))
    else:
        for name, content in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(content)
    return path


def read_csv(path):
    return list(csv.DictReader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")))


def grade(path, out, **options):
    """The run, and the rows of grades.csv by student."""
    run = grade_class(path, out, Options(**{"jobs": 2} | options))
    return run, {row["student"]: row for row in read_csv(out / "grades.csv")}


def scores(rows):
    return {name: float(row["total"]) if row["total"] else None for name, row in rows.items()}


def statuses(rows):
    return {name: row["status"] for name, row in rows.items()}


def uploaded(out, key, column):
    """The filled column of upload.csv, by the column `key`."""
    rows = read_csv(out / "upload.csv")
    heading = next(heading for heading in rows[0] if heading.startswith(column))
    return {row[key]: row[heading] for row in rows if row[key]}


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def enter(out, marks, encoding="utf-8-sig", source="marks.csv", to="marks.csv", **dialect):
    """Fill in the sheet as a spreadsheet would. A mark is (student, exercise, points, comment)."""
    rows = read_csv(out / source)
    for student, exercise, points, comment in marks:
        entry = {"student": student, "exercise": exercise, "points": points, "comment": comment}
        own = [row for row in rows if (row["student"], row["exercise"]) == (student, exercise)]
        own[0].update(entry) if own else rows.append(entry)
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0].keys(), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    (out / to).write_bytes(text.getvalue().encode(encoding, errors="replace"))


RIGHT, SLIP = notebook(), notebook(softmax=GLOBAL_MAXIMUM)
WEAK = notebook(**{name: EXERCISES[name].starter for name in ("attention", "effective_keys")})
LOW = FULL - EXERCISES["attention"].points - EXERCISES["effective_keys"].points
ADA, BO, CY = "ada (1)", "böhm (2)", "cy (3)"
FILES = {
    "ada_1_11_hw.ipynb": notebook(),
    "böhm_2_12_hw.ipynb": notebook(softmax=GLOBAL_MAXIMUM),
    "cy_3_13_hw.pdf": b"%PDF-1.7",
}
