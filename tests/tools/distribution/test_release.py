import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from course_lib.errors import CourseError
from course_tools.bootstrap import ROOT
from course_tools.catalogue import graded_sheets
from course_tools.distribution.release import RECORD, write_release
from course_tools.distribution.workspace import files_under
from tests.tools.copies import run_course, run_python

SHEET = "01_attention_basics"
GLOBAL_MAXIMUM = """
import numpy as np
def softmax(x, axis=-1):
    e = np.exp(x - x.max())
    return e / e.sum(axis=axis, keepdims=True)
"""
posix = pytest.mark.skipif(os.name != "posix", reason="Gradescope's scripts need bash")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    done = run_course(ROOT, "release", "--out", "week 1", "--worksheet", "1", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder / "week 1"


def test_worksheets_are_chosen_by_number_or_name():
    first, second, *_ = everything = graded_sheets([])
    assert first.name == SHEET and len(everything) == len(list(ROOT.glob("exercises/*.ipynb")))
    assert graded_sheets(["02,1"]) == graded_sheets([f"exercises/{SHEET}.ipynb", "2"])
    assert graded_sheets(["02,1"]) == [first, second]
    for word in ("99", "0", "", "attention"):
        with pytest.raises(CourseError, match=f"no worksheet '{word}'; choose from {SHEET}"):
            graded_sheets([word])


def test_the_student_copy_has_every_lesson_and_only_the_chosen_worksheet(release):
    student = release / "student"
    lessons = {path.name for path in ROOT.glob("notebooks/*.ipynb")}
    assert {path.name for path in student.glob("notebooks/*.ipynb")} == lessons
    assert {path.stem for path in student.glob("exercises/*.ipynb")} == {SHEET}
    assert {path.stem for path in student.glob("exercises/checks/*")} == {"00_welcome", SHEET}
    assert not (student / "solutions").exists() and not (student / "tests").exists()


def test_no_marking_guide_is_in_a_student_copy(tmp_path):
    sheets = graded_sheets([])
    write_release(tmp_path, sheets, sheets[:1])
    keys = [json.loads(path.read_bytes()) for path in tmp_path.glob("student/*/checks/*/*.json")]
    assert any(key["probe"]["kind"] == "written" for key in keys)
    assert not any(key.get("guide") for key in keys)


def test_start_check_and_hint_work_in_the_student_copy(release, tmp_path):
    student = release / "student"
    assert run_course(student, "start", "--no-launch", cwd=tmp_path).returncode == 0
    assert files_under(tmp_path / "workspace", "exercises") == [f"exercises/{SHEET}.ipynb"]

    code = "from course_kit import check, hint\n" + GLOBAL_MAXIMUM
    code += "hint('softmax'); print(check('softmax', softmax).mistake)"
    done = run_python(student, "-c", code, cwd=tmp_path)
    assert "global" in done.stdout.splitlines()[-1], done.stderr

    done = run_course(student, "check", "--json", ROOT / f"solutions/{SHEET}.ipynb", cwd=tmp_path)
    checked = json.loads(done.stdout)
    assert checked["score"] == checked["max_score"] > 0


@pytest.mark.parametrize(
    "command",
    [
        ["course.py", "test"],
        ["-m", "course_tools", "grade", ".", "--out", "grades"],
        ["-m", "course_tools", "build"],
        ["-m", "course_tools", "exam", "--roster", "class.csv", "--out", "exam"],
        ["-m", "course_tools", "mark", "grades"],
    ],
)
def test_the_instructors_commands_say_why_they_cannot_run(release, command):
    done = run_python(release / "student", *command, cwd=release / "student")
    assert done.returncode == 1
    assert done.stderr.startswith("This is a student copy") and done.stderr.count("\n") == 1


@pytest.mark.slow
def test_releasing_again_removes_only_what_a_release_wrote(tmp_path):
    first, second = graded_sheets(["1", "2"])
    write_release(tmp_path, [first, second], [second])
    (tmp_path / "student/exercises/syllabus.md").write_text("mine")
    write_release(tmp_path, [first], [first])
    left = files_under(tmp_path / "student", "exercises")
    assert "exercises/syllabus.md" in left
    assert not any(second.name in name for name in left)


def test_a_release_does_not_write_over_other_things(tmp_path):
    sheets = graded_sheets(["1"])
    (tmp_path / "student").mkdir()
    with pytest.raises(CourseError, match="not on record"):
        write_release(tmp_path, sheets, sheets)
    (tmp_path / RECORD).write_text('{"version": 2, "files": {}}')
    with pytest.raises(CourseError, match="newer version"):
        write_release(tmp_path, sheets, sheets)
    with pytest.raises(CourseError, match="own files"):
        write_release(ROOT / "exercises" / "out", sheets, sheets)


@pytest.fixture(scope="module")
def autograder(release, tmp_path_factory):
    """Gradescope's layout, after the real `setup.sh` and pip, which here may download nothing."""
    root = tmp_path_factory.mktemp("gradescope") / "auto grader"
    with zipfile.ZipFile(release / "autograder.zip") as archive:
        for entry in archive.infolist():
            os.chmod(archive.extract(entry, root / "source"), entry.external_attr >> 16)
    shutil.copy(root / "source/run_autograder", root)

    environment = root / "source/course/.venv"
    venv.create(environment, symlinks=True)
    (site,) = environment.glob("lib/python*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    offline = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
    offline |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1"}
    offline["PIP_NO_BUILD_ISOLATION"] = "0"  # pip reads this one inverted
    offline["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    done = subprocess.run([root / "source/setup.sh"], env=offline, capture_output=True, text=True)
    assert done.returncode == 0 and "Set-up is complete" in done.stderr, done.stderr
    assert (environment / "bin/course").exists()
    return root


def hand_in(root, files):
    for folder in ("submission", "results"):
        shutil.rmtree(root / folder, ignore_errors=True)
        (root / folder).mkdir()
    for name, data in files.items():
        (root / "submission" / name).write_bytes(data)
    done = subprocess.run([root / "run_autograder"], cwd="/", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads((root / "results/results.json").read_bytes())


@posix
@pytest.mark.slow
def test_the_autograder_gives_part_marks_and_names_the_mistake(autograder):
    notebook = json.loads((ROOT / f"solutions/{SHEET}.ipynb").read_bytes())
    notebook["cells"].append({"cell_type": "code", "metadata": {}, "source": GLOBAL_MAXIMUM})
    report = hand_in(autograder, {"hw (1).ipynb": json.dumps(notebook).encode(), "a.png": b"\x89"})
    tests = {test["name"]: test for test in report["tests"]}
    assert report["score"] == pytest.approx(sum(test["score"] for test in tests.values()))
    softmax = tests.pop("softmax")
    assert 0 < softmax["score"] < softmax["max_score"] and "maximum" in softmax["output"]
    assert softmax["visibility"] == "visible"
    assert "attention" in tests and all(t["score"] == t["max_score"] for t in tests.values())
    assert "written answers" in report["output"]


@posix
@pytest.mark.parametrize(("files", "cause"), [({}, "no file"), ({"hw.pdf": b"%PDF-1.7"}, "PDF")])
@pytest.mark.slow
def test_the_autograder_says_why_nothing_was_graded(autograder, files, cause):
    report = hand_in(autograder, files)
    assert report["score"] == 0 and report["tests"] == []
    assert "Nothing was graded" in report["output"] and cause in report["output"]


def hand_in_a_solution(copy, folder):
    shutil.copy(ROOT / "solutions" / f"{SHEET}.ipynb", folder / "mine.ipynb")
    program = "import course_kit; course_kit.hand_in('mine.ipynb'); print(course_kit.__file__)"
    done = run_python(copy, "-c", program, cwd=folder)
    assert str(copy) in done.stdout, done.stderr
    return done.stdout


@pytest.mark.slow
def test_a_student_copy_checks_a_saved_worksheet(release, tmp_path):
    assert "The saved file is complete." in hand_in_a_solution(release / "student", tmp_path)
