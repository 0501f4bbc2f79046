"""Times `course grade` against nbgrader on one made-up class, or on classes of growing size.

    python benchmarks/grade_speed.py --worksheet 01 --worksheet 06
    python benchmarks/grade_speed.py --scaling

Both graders are timed as whole commands, on the same cases, and must agree on which answers pass.
nbgrader is no dependency of the course: it is installed into a virtual environment of its own.
"""

import argparse
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
import venv
from contextlib import closing, suppress
from pathlib import Path

import nbformat
import psutil
from nbformat.v4 import new_code_cell, new_notebook

from course_kit.checking.data.keys import Sheet
from course_kit.checking.store import load_keys
from course_tools.authoring.sheets import load_source
from course_tools.catalogue import graded_sheets
from course_tools.grading.intake.notebook_files import read_cells
from course_tools.grading.sample_students import sample_students

COURSE = [sys.executable, "-m", "course_tools"]
NBGRADER = "nbgrader==0.9.6"
KERNEL = {"kernelspec": {"name": "course", "display_name": "course", "language": "python"}}


def make_class(folder: Path, sheet: Sheet, size: int) -> list[Path]:
    """No two notebooks have the same code, or `course grade` would run only one of them."""
    folder.mkdir()
    files = []
    for student in sample_students(sheet.name, size):
        files.append(folder / f"{student.login}.ipynb")
        files[-1].write_bytes(student.notebook())
    if len({tuple(read_cells(file.read_bytes(), file.name)) for file in files}) != size:
        sys.exit("The made-up notebooks are not all different.")
    return files


def time_ours(folder: Path, out: Path, jobs: int, watch: bool = False) -> tuple[float, float]:
    """Seconds, and with `watch` the most MB that all its processes held together."""
    command = [*COURSE, "grade", str(folder), "--out", str(out), "--jobs", str(jobs)]
    peak = 0
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    while True:
        try:
            _, errors = process.communicate(timeout=0.2 if watch else None)
            break
        except subprocess.TimeoutExpired:
            peak = max(peak, memory_of(process.pid))
    seconds = time.perf_counter() - start
    if process.returncode:
        sys.exit(errors.decode())
    return seconds, peak / 2**20


def memory_of(pid: int) -> int:
    """Resident sizes added up, which counts shared pages once for each process that has them."""
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                total += process.memory_info().rss
    return total


def passed_with_ours(out: Path) -> dict[str, set[str]]:
    students = json.loads((out / "results.json").read_bytes())["students"]
    return {
        Path(file).stem: {one["name"] for one in student["results"] if one["status"] == "passed"}
        for student in students
        for file in student["files"].values()
    }


def install_nbgrader(folder: Path) -> Path:
    scripts = folder / ("Scripts" if sys.platform == "win32" else "bin")
    if not list(scripts.glob("nbgrader*")):
        print(f"Installing {NBGRADER} into {folder} ...", file=sys.stderr)
        venv.create(folder, with_pip=True)
        subprocess.run([scripts / "python", "-m", "pip", "install", "-q", NBGRADER], check=True)
    return scripts / "nbgrader"


def for_nbgrader(cells: list[str], sheet: Sheet) -> nbformat.NotebookNode:
    """The notebook with each check as a test cell.

    Plots, widgets and hints are left out, which spares nbgrader work that it would usually do.
    """
    marked = {key.name for key in load_keys(sheet) if key.probe.kind != "written"}
    kept = []
    for source in cells:
        check = re.fullmatch(r'check\("(\w+)", \w+\)', source.strip())
        if check and check[1] in marked:
            role = {"grade": True, "solution": False, "locked": True, "task": False, "points": 1}
            metadata = {"nbgrader": role | {"grade_id": check[1], "schema_version": 3}}
            kept.append(new_code_cell(f"assert {check[0]}.passed", metadata=metadata))
        elif not (check or source.startswith("hint(") or source in sheet.demonstrations):
            kept.append(new_code_cell(source))
    return new_notebook(cells=kept, metadata=KERNEL)


def time_nbgrader(
    nbgrader: Path, root: Path, sheet: Sheet, files: list[Path]
) -> tuple[float, dict[str, set[str]]]:
    """Seconds for `nbgrader autograde`, and the exercises that each student passed."""
    solution = [c.source for c in load_source(sheet.name).solution_cells() if c.cell_type == "code"]
    notebooks = {"source": solution} | {
        f"submitted/{file.stem}": read_cells(file.read_bytes(), file.name) for file in files
    }
    for place, cells in notebooks.items():
        (root / place / "week").mkdir(parents=True)
        nbformat.write(for_nbgrader(cells, sheet), root / place / "week" / "sheet.ipynb")
    kernel = root / "jupyter" / "kernels" / "course"
    kernel.mkdir(parents=True)
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (kernel / "kernel.json").write_text(json.dumps(KERNEL["kernelspec"] | {"argv": argv}))
    (root / "nbgrader_config.py").write_text("c.CourseDirectory.course_id = 'course'")
    path = f"{nbgrader.parent}{os.pathsep}{os.environ['PATH']}"  # it calls `alembic` by name
    environment = os.environ | {"JUPYTER_PATH": str(root / "jupyter"), "PATH": path}

    def run(step: str) -> None:
        command = [str(nbgrader), step, "week"]
        done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)

    run("generate_assignment")
    start = time.perf_counter()
    run("autograde")
    seconds = time.perf_counter() - start
    passed: dict[str, set[str]] = {file.stem: set() for file in files}
    with closing(sqlite3.connect(root / "gradebook.db")) as database:
        for student, exercise in database.execute(
            "SELECT a.student_id, c.name FROM grade g JOIN base_cell c ON c.id = g.cell_id "
            "JOIN submitted_notebook n ON n.id = g.notebook_id "
            "JOIN submitted_assignment a ON a.id = n.assignment_id WHERE g.auto_score > 0"
        ):
            passed[student].add(exercise)
    return seconds, passed


def compare(sheet: Sheet, root: Path, options: argparse.Namespace) -> None:
    nbgrader = install_nbgrader(options.nbgrader_venv)
    files = make_class(root / "class", sheet, options.students)
    ours, _ = time_ours(root / "class", root / "grades", options.jobs)
    alone, _ = time_ours(root / "class", root / "alone", 1)
    few = files[: options.nbgrader_students]
    theirs, their_passes = time_nbgrader(nbgrader, root / "nbgrader", sheet, few)
    our_passes = passed_with_ours(root / "grades")
    if differing := [name for name in their_passes if their_passes[name] != our_passes[name]]:
        sys.exit(f"The graders disagree on {', '.join(differing)}.")
    best = max(map(len, our_passes.values()))
    wrong = sum(len(passes) < best for passes in our_passes.values())
    print(f"{sheet.name}: {len(files)} distinct notebooks, {wrong} with a wrong or missing answer")
    each = theirs / len(few)
    print(f"  nbgrader autograde    {theirs:6.1f} s for {len(few):<5}{each * 1000:7.0f} ms each")
    for jobs, seconds in {1: alone, options.jobs: ours}.items():
        print(
            f"  course grade --jobs {jobs:<2}{seconds:6.1f} s for {len(files):<5}"
            f"{seconds / len(files) * 1000:7.1f} ms each, "
            f"{each / (seconds / len(files)):.0f} times faster"
        )


def scale(sheet: Sheet, root: Path, options: argparse.Namespace) -> None:
    print(f"{sheet.name}, --jobs {options.jobs}")
    for size in (300, 3000):
        make_class(root / f"class{size}", sheet, size)
        seconds, peak = time_ours(root / f"class{size}", root / f"out{size}", options.jobs, True)
        each = seconds / size * 1000
        print(f"  {size:5} notebooks {seconds:6.1f} s {each:6.1f} ms each, peak {peak:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--worksheet", action="append", help="01 by default; may be repeated")
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--nbgrader-students", type=int, default=10, help="it is timed on these")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--scaling", action="store_true", help="300 and 3,000, without nbgrader")
    parser.add_argument(
        "--nbgrader-venv", type=Path, default=Path.home() / ".cache" / "course-nbgrader"
    )
    options = parser.parse_args()
    for sheet in graded_sheets(options.worksheet or ["01"]):
        with tempfile.TemporaryDirectory() as root:
            measure = scale if options.scaling else compare
            measure(sheet, Path(root), options)


if __name__ == "__main__":
    main()
