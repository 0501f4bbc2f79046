"""What `run_autograder` runs: `course grade` on one submission, reported in Gradescope's form.

python -m course_tools.grading.lms.gradescope ROOT WORKSHEET...
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from course_kit.checking.feedback.cards import as_text
from course_kit.checking.store import load_keys
from course_tools.catalogue import graded_sheets
from course_tools.distribution.autograder import CONTAINER_MB
from course_tools.grading.records import Results, Student

Report = dict[str, object]
GRADER_MB, TORCH_MB = 300, 300  # what the grader's own processes hold, and what torch adds to that


def grade(submission: Path, worksheets: list[str]) -> Report:
    """If the grader itself fails this raises, so that Gradescope shows an error and no score."""
    if not any(path.is_file() for path in submission.rglob("*")):
        return _report(0, ["Nothing was graded, as no file was handed in."], [])
    with tempfile.TemporaryDirectory() as scratch:
        download, out = Path(scratch, "download"), Path(scratch, "out")
        shutil.copytree(submission, download / "class/student", symlinks=True)
        command = [sys.executable, "-m", "course_tools", "grade", str(download), f"--out={out}"]
        command += ["--pattern=class/{student}/{file}", "--jobs=1"]
        command += [f"--max-memory-mb={_memory_for_a_notebook(submission, worksheets)}"]
        subprocess.run([*command, *(f"--worksheet={name}" for name in worksheets)], check=True)
        results = msgspec.json.decode((out / "results.json").read_bytes(), type=Results)
    (student,) = results.students
    for advice in student.advice:  # only staff see the log
        print("For the instructor:", advice)
    return translate(results, student)


def _memory_for_a_notebook(submission: Path, worksheets: list[str]) -> int:
    """Past the container's limit everything is killed, so an answer must meet ours first."""
    keys = [key for sheet in graded_sheets(worksheets) for key in load_keys(sheet)]
    files = (
        path
        for path in submission.rglob("*.*")
        if path.suffix in (".ipynb", ".py") and path.is_file()
    )
    has_torch = any(key.probe.needs_torch for key in keys) or any(
        re.search(rb"(import|from) torch", path.read_bytes()) for path in files
    )
    own = GRADER_MB + TORCH_MB * has_torch
    return max(64, int(os.environ.get("COURSE_CONTAINER_MB", CONTAINER_MB)) - own)


def translate(results: Results, student: Student) -> Report:
    """One test for each automatically checked exercise. Written answers are marked by hand."""
    said = list(student.remarks)
    if student.total is None:  # Gradescope has no empty score
        said.insert(0, f"Nothing was graded ({student.status}). Please hand in again.")
        return _report(0, said, [])
    tests: list[Report] = []
    for sheet in results.worksheets:
        for exercise in (exercise for exercise in sheet.exercises if not exercise.written):
            result = student.result(exercise.name)
            score = result.score if result else 0
            feedback = as_text(result) if result else f"{sheet.name} was not handed in."
            notes = dict.fromkeys(
                [student.notes.get(exercise.name, ""), result.doubt if result else ""]
            )
            tests.append(
                {
                    "name": exercise.name,
                    "score": score,
                    "max_score": exercise.points,
                    "output": "\n".join(filter(None, [feedback, *notes])),
                    "visibility": "visible",
                }
            )
    # A hidden test would hide the student's total too, so a doubt is told to them openly.
    if doubted := [result.name for result in student.results if result.doubt]:
        said.append(f"Your instructor may want to look at {', '.join(doubted)}.")
    said.append(f"{student.total:g} of {student.max:g} points.")
    if written := [exercise.name for exercise in results.exercises() if exercise.written]:
        said.append(f"Your instructor marks the written answers ({', '.join(written)}).")
    return _report(student.total, said, tests)


def _report(score: float, said: list[str], tests: list[Report]) -> Report:
    return {
        "score": score,
        "output": "\n".join(said),
        "output_format": "text",  # it quotes the student's files
        "test_output_format": "text",
        "tests": tests,
    }


def main(root: Path, worksheets: list[str]) -> None:
    report = grade(root / "submission", worksheets)
    (root / "results").mkdir(exist_ok=True)
    (root / "results" / "results.json").write_text(json.dumps(report, indent=2), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
