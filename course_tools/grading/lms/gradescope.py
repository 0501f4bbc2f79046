"""What `run_autograder` runs: `course grade` on one submission, reported in Gradescope's form.

python -m course_tools.grading.lms.gradescope ROOT WORKSHEET...
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from course_kit.checking.feedback.cards import as_text
from course_tools.grading.records import Results, Student

Report = dict[str, object]


def grade(submission: Path, worksheets: list[str]) -> Report:
    """If the grader itself fails this raises, so that Gradescope shows an error and no score."""
    if not any(path.is_file() for path in submission.rglob("*")):
        return _report(0, ["Nothing was graded, as no file was handed in."], [])
    with tempfile.TemporaryDirectory() as scratch:
        one_student, out = Path(scratch, "class"), Path(scratch, "out")
        shutil.copytree(submission, one_student / "student", symlinks=True)
        command = [sys.executable, "-m", "course_tools", "grade", str(one_student), f"--out={out}"]
        subprocess.run([*command, *(f"--worksheet={name}" for name in worksheets)], check=True)
        results = msgspec.json.decode((out / "results.json").read_bytes(), type=Results)
    (student,) = results.students
    return translate(results, student)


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
            tests.append(
                {
                    "name": exercise.name,
                    "score": score,
                    "max_score": exercise.points,
                    "output": f"{feedback}\n{student.notes.get(exercise.name, '')}".strip(),
                    "visibility": "visible",
                }
            )
    tests += [
        {
            "name": f"For the instructor: {result.name}",
            "score": 0,
            "max_score": 0,
            "output": result.doubt,
            "visibility": "hidden",
        }
        for result in student.results
        if result.doubt
    ]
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
