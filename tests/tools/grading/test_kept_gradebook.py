"""The folder keeps its gradebook, and an upload that is out of date does not stay."""

import json
import shutil
from pathlib import Path

import pytest

from course_lib.errors import CourseError
from course_tools.bootstrap import ROOT
from tests.tools.grading.classroom import (
    ADA,
    BO,
    FULL,
    enter,
    grade,
    read_csv,
    statuses,
    uploaded,
    written,
)

pytestmark = pytest.mark.usefixtures("each_notebook_is_run_once")

BOOK = "Student,ID,Section,Quiz (7),Week (8)\nPoints Possible,,,5,28\nAda,1,A,,\nBöhm,2,A,,\n"


def test_every_later_run_fills_the_same_export_with_the_same_options(out, tmp_path):
    book = tmp_path / "book.csv"
    book.write_bytes(BOOK.replace("Ada", "Ada Łęcka").encode("cp1250"))
    grade(None, out, gradebook=book, column="week", points_possible=140, encoding="cp1250")
    book.unlink()
    enter(out, [(BO, "adjustment", "-3", "")])
    run, _ = grade(None, out)
    assert uploaded(out, "Student", "Week") == {
        "Points Possible": "28",
        "Ada Łęcka": "140",
        "Böhm": f"{140 * (FULL - 4) / FULL:g}",
    }
    assert "book.csv, saved on 20" in run.upload[1] and "--points-possible 140" in run.upload[1]
    grade(None, out, column="quiz", scale=False)
    grade(None, out)
    assert uploaded(out, "ID", "Quiz")["1"] == f"{FULL:g}"


def test_a_new_export_has_only_its_own_options_and_says_so(out, tmp_path):
    book = written(tmp_path / "book.csv", BOOK)
    grade(None, out, gradebook=book, column="week", scale=False)
    run, _ = grade(None, out, gradebook=book, column="week")
    assert uploaded(out, "ID", "Week")["1"] == "28"
    assert "The last gradebook had --no-scale, and this one does not." in run.notices


def test_none_drops_the_export_its_people_and_its_upload(out, tmp_path):
    _, rows = grade(None, out, gradebook=written(tmp_path / "book.csv", BOOK), column="week")
    assert "not in the gradebook" in rows["cy (3)"]["status"]
    grade(None, out, gradebook=Path("none"))
    run, rows = grade(None, out)
    assert "gradebook" not in str(statuses(rows)) and not run.upload
    assert not (out / "upload.csv").exists()
    with pytest.raises(CourseError, match="name it with --gradebook"):
        grade(None, out, column="week")


def test_no_upload_is_left_by_a_run_that_could_not_write_one(out, tmp_path):
    grade(None, out, gradebook=written(tmp_path / "book.csv", BOOK), column="week")
    enter(out, [(ADA, "softmax", "99", "")])
    assert grade(None, out)[0].problems and not (out / "upload.csv").exists()
    enter(out, [(ADA, "softmax", "1", "")])
    grade(None, out)
    assert uploaded(out, "ID", "Week")["1"] == f"{28 * (FULL - 2) / FULL:g}"
    with pytest.raises(CourseError, match="no exercise"):
        grade(None, out, drop=["nothing"])
    assert not (out / "upload.csv").exists()


def test_a_folder_of_format_2_opens_whole(tmp_path):
    """Commit 32e505c wrote it, with a dropped exercise, a second attempt, marks and a gradebook."""
    shutil.unpack_archive(ROOT / "tests/compatibility/grade_folder_format_2.zip", tmp_path / "old")
    old = tmp_path / "old/graded"
    out = shutil.copytree(old, tmp_path / "out")
    run, _ = grade(None, out)
    for name in ("grades.csv", "marks.csv"):
        assert read_csv(out / name) == read_csv(old / name)
    for name in ("results.json", ".state/class.json", ".state/worksheets.json"):
        before, after = (json.loads((top / name).read_bytes()) for top in (old, out))
        assert (before.pop("format"), after.pop("format")) == (2, 3)
        before.pop("students", None)  # they are judged again, and grades.csv has their points
        for mark in before.get("marks", ()):
            mark["ticks"] = []  # format 2 had no rubrics
        assert {field: after[field] for field in before} == before
    assert not any("edited" in notice for notice in run.notices)
    assert "For an upload.csv, give --gradebook export.csv once more." in run.notices
    assert not (out / "upload.csv").exists()
    assert read_csv(out / "marks-history/outdated-upload.csv") == read_csv(old / "upload.csv")
