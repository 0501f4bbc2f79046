"""What counts: which worksheets, which version of them, and which of a student's attempts."""

import json
import os
import re
import shutil

import pytest
from msgspec.structs import replace

from course_lib.errors import CourseError
from course_tools.grading import assignment
from tests.compatibility.surface import RELEASED
from tests.tools.grading.classroom import (
    ADA,
    BO,
    CY,
    FULL,
    LOW,
    RIGHT,
    SHEET,
    SLIP,
    WEAK,
    blank,
    enter,
    grade,
    lay_out,
    notebook,
    read_csv,
    scores,
    statuses,
    uploaded,
    written,
)

pytestmark = pytest.mark.usefixtures("each_notebook_is_run_once")

SECOND = "02_self_attention"
WEEK_2 = notebook(SECOND)
BOOK = "Student,ID,Section,W (8)\nPoints Possible,,,100\nAda,1,A,\nBo,2,A,\nCy,3,A,\n"
DAY = 86400


def download(path, files, day=None):
    """A folder whose files were all saved on this day."""
    lay_out(path, files)
    for name in files if day else ():
        os.utime(path / name, (day * DAY, day * DAY))
    return path


def test_a_stray_sheet_changes_nobodys_maximum(tmp_path):
    files = {f"{name}_{n}_1{n}_a.ipynb": RIGHT for n, name in enumerate(["ada", "bo", "cy"], 1)}
    files["ada_1_14_b.ipynb"] = WEEK_2
    out = tmp_path / "out"
    run, rows = grade(
        lay_out(tmp_path / "in", files), out, gradebook=written(tmp_path / "b.csv", BOOK)
    )
    assert set(uploaded(out, "ID", "W").values()) == {"100"} and set(statuses(rows).values()) == {
        "ok"
    }
    assert f"{SECOND} was handed in by 1 of 3, and does not count" in run.notices[0]
    assert "is not due" in (out / "feedback/ada (1).html").read_text("utf-8")
    _, rows = grade(lay_out(tmp_path / "late", {"di_4_15_a.ipynb": WEEK_2}), out)
    assert {float(row["max"]) for row in rows.values()} == {FULL}
    assert rows["di (4)"]["total"] == "" and "another worksheet" in rows["di (4)"]["status"]


def test_nor_does_it_when_that_student_was_graded_first(tmp_path):
    early = {"ada/a.ipynb": RIGHT, "ada/b.ipynb": WEEK_2}
    grade(lay_out(tmp_path / "early/submissions", early).parent, tmp_path / "out")
    _, rows = grade(
        lay_out(tmp_path / "in", {"bo/a.ipynb": RIGHT, "cy/a.ipynb": RIGHT}), tmp_path / "out"
    )
    assert [(row["status"], float(row["max"])) for row in rows.values()] == [("ok", FULL)] * 3


def test_a_sheet_that_a_large_minority_did_is_a_question(tmp_path):
    files = {f"{name}/a.ipynb": RIGHT for name in "vwxyz"} | {
        f"{name}/b.ipynb": WEEK_2 for name in "vw"
    }
    _, rows = grade(lay_out(tmp_path / "in", files), tmp_path / "out")
    assert list(statuses(rows).values()) == [f"unsure whether {SECOND} is due"] * 2 + ["ok"] * 3
    _, rows = grade(None, tmp_path / "out", worksheets=["1", "2"])
    assert list(statuses(rows).values()) == ["ok"] * 2 + [f"missing {SECOND}"] * 3


def test_two_files_of_one_canvas_attempt_are_flagged_until_one_is_chosen(tmp_path):
    files = {f"ada_1001_5001_{SHEET}.ipynb": RIGHT, "ada_1001_5002_old_draft.ipynb": WEAK}
    out, ada = tmp_path / "out", "ada (1001)"
    run, rows = grade(lay_out(tmp_path / "in", files), out)
    assert (scores(rows), statuses(rows)) == (
        {ada: FULL},
        {ada: "several versions, the best graded"},
    )
    code = re.search(
        r"old_draft.ipynb earns \d+ \((\w+)\)", (out / "report.html").read_text("utf-8")
    )[1]
    assert code not in (out / run.results.students[0].feedback).read_text("utf-8")
    for options in ({"use": [code]}, {}):
        _, rows = grade(tmp_path / "in", out, **options)
        assert (scores(rows), statuses(rows)) == ({ada: LOW}, {ada: "ok"})
    _, rows = grade(lay_out(tmp_path / "again", {"ada_1001_5009_a.ipynb": SLIP}), out)
    assert (scores(rows), statuses(rows)) == ({ada: FULL - 1}, {ada: "ok"})
    with pytest.raises(CourseError, match="No version has the code"):
        grade(None, out, use=["abc"])


MOODLE = "Ada L_31_assignsubmission_file/a.ipynb"


@pytest.mark.parametrize("dated", [True, False])
def test_an_old_download_graded_again_undoes_nothing(tmp_path, dated):
    monday = download(tmp_path / "monday", {MOODLE: WEAK}, dated and 1)
    friday = download(tmp_path / "friday", {MOODLE: RIGHT}, dated and 5)
    for path in (monday, friday, monday):
        run, rows = grade(path, tmp_path / "out")
    assert (scores(rows), statuses(rows)) == ({"Ada L (31)": FULL}, {"Ada L (31)": "ok"})
    assert "older work from Ada L (31); their later work is kept" in run.notices[0]


@pytest.mark.parametrize(
    ("first", "second", "total", "status"),
    [
        ((RIGHT, 5), (WEAK, 1), FULL, "several versions, the newest file graded"),
        ((WEAK, 5), (RIGHT, 1), LOW, "several versions, the newest file graded"),
        ((RIGHT, 1), (WEAK, 5), LOW, "an earlier version scores more"),
        ((RIGHT, None), (WEAK, None), LOW, "an earlier version scores more"),
        ((RIGHT, 1), (blank(), 5), FULL, "earlier attempt graded (the latest is blank)"),
        (
            (RIGHT, 1),
            (b"%PDF-1.7", 5),
            FULL,
            "earlier attempt graded (the latest is a PDF, not a notebook)",
        ),
        ((RIGHT[:900], 1), (WEAK, 5), LOW, "ok"),
    ],
    ids=range(7),
)
def test_where_names_do_not_order_the_attempts(tmp_path, first, second, total, status):
    for name, (data, day) in {"first": first, "second": second}.items():
        _, rows = grade(download(tmp_path / name, {MOODLE: data}, day), tmp_path / "out")
    assert (scores(rows), statuses(rows)) == ({"Ada L (31)": total}, {"Ada L (31)": status})


@pytest.fixture
def edited(monkeypatch):
    """The course, after an exercise was added to the sheet and another was reweighted."""
    real = assignment.compile_keys

    def changed(sheet, seed):
        first, *rest = real(sheet, seed)
        added = replace(first, probe=replace(first.probe, name="added", starter="added = None"))
        return [
            replace(first, groups={name: 2 * p for name, p in first.groups.items()}),
            *rest,
            added,
        ]

    return lambda: monkeypatch.setattr(assignment, "compile_keys", changed)


@pytest.mark.slow
def test_a_changed_sheet_is_reported_and_applied_only_when_asked(out, edited):
    enter(out, [(ADA, "why_scale", "3", ""), (BO, "why_scale", "0", "")])
    _, before = grade(None, out)
    edited()
    run, rows = grade(None, out, fresh=True)
    assert rows == before and (rows[ADA]["total"], rows[ADA]["max"]) == ("17", "17")
    assert "added was added, one_query went from 2 to 4 points" in run.notices[0]
    with pytest.raises(CourseError, match="also needs --update"):
        grade(None, out, seed=3)
    _, rows = grade(None, out, update=True)
    assert (rows[ADA]["total"], rows[ADA]["max"]) == ("19", "21")
    assert grade(None, out)[0].notices == []


def test_a_folder_of_release_1_keeps_its_exercises_and_points(tmp_path, edited):
    out = shutil.copytree(RELEASED / "graded", tmp_path / "out")
    edited()
    run, rows = grade(None, out)
    assert list(rows.values()) == read_csv(RELEASED / "graded/grades.csv")
    assert any("added was added" in notice for notice in run.notices)


def test_a_dropped_exercise_counts_for_nobody_until_it_is_brought_back(out):
    enter(out, [(BO, "softmax", "1", "Kept."), (CY, "total", "9", "")])
    run, rows = grade(None, out, drop=["softmax"])
    assert (run.problems, run.newly_graded) == ([], 0) and "softmax" not in rows[ADA]
    assert (
        scores(rows) == {ADA: FULL - 3, BO: FULL - 3, CY: 9} and float(rows[BO]["max"]) == FULL - 3
    )
    assert "total changed since marked" in rows[CY]["status"]
    assert grade(None, out)[1] == rows
    assert scores(grade(None, out, drop=["none"])[1]) == {ADA: FULL, BO: FULL - 2, CY: 9}
    with pytest.raises(CourseError, match="no exercise 'sofmax' to drop; the nearest are softmax"):
        grade(None, out, drop=["sofmax"])


@pytest.mark.parametrize("run_between", [True, False])
def test_a_total_covers_the_sheets_that_it_was_given_for(out, tmp_path, run_between):
    enter(out, [(ADA, "total", "10", ""), (CY, "total", "9", "")])
    if run_between:
        grade(None, out)
    files = {f"{name}_{n}_2{n}_b.ipynb": WEEK_2 for n, name in enumerate(["ada", "böhm", "cy"], 1)}
    _, rows = grade(lay_out(tmp_path / "week2", files), out)
    second = float(rows[BO][SECOND])
    assert second > 5 and scores(rows) == {ADA: 10 + second, BO: FULL - 1 + second, CY: 9 + second}
    assert set(statuses(rows).values()) == {"ok"} and rows[ADA][SHEET] == "10"
    enter(out, [(ADA, "total", "11", ""), (BO, SECOND, "1", "")])
    assert scores(grade(None, out)[1]) == {ADA: 11 + second, BO: FULL, CY: 9 + second}
    assert scores(grade(None, out, worksheets=["2"])[1]) == {ADA: second, BO: 1, CY: second}


def test_every_attempt_is_kept(out, tmp_path):
    grade(lay_out(tmp_path / "again", {"ada_1_19_hw.ipynb": WEAK}), out)
    ada = json.loads((out / ".state/class.json").read_bytes())["submissions"][0]
    assert [[f["attachment"] for f in each["files"]] for each in ada["attempts"]] == [
        ["11"],
        ["19"],
    ]
