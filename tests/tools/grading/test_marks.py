"""From marks.csv to the totals."""

import csv

import pytest

from course_lib.errors import CourseError
from course_tools.grading.folder import GradeFolder
from tests.tools.grading.classroom import (
    ADA,
    BO,
    CY,
    FULL,
    enter,
    grade,
    lay_out,
    notebook,
    read_csv,
    scores,
)

pytestmark = pytest.mark.usefixtures("each_notebook_is_run_once")


def test_written_answers_count_only_once_marked(out):
    _, rows = grade(None, out)
    assert (float(rows[ADA]["max"]), rows[ADA]["why_scale"]) == (FULL, "")
    enter(out, [(ADA, "why_scale", "2.5", "Say <why> it matters."), (BO, "why_scale", "0", "")])
    run, rows = grade(None, out)
    assert scores(rows) == {ADA: FULL + 2.5, BO: FULL - 1, CY: None}
    assert float(rows[ADA]["max"]) == float(rows[BO]["max"]) == FULL + 3
    page = (out / run.results.students[0].feedback).read_text("utf-8")
    assert "Say &lt;why&gt; it matters." in page


@pytest.mark.parametrize(
    ("points", "saved"),
    [
        ("1.5", {"encoding": "utf-8", "lineterminator": "\n"}),
        ("1,5", {"encoding": "cp1252", "delimiter": ";"}),
        ("1.5", {"encoding": "utf-16", "delimiter": "\t"}),
        (" 1.50 ", {"quoting": csv.QUOTE_ALL}),
        ("1.5", {"encoding": "ascii"}),
        ("1.5/3", {"encoding": "mac_roman", "lineterminator": "\r"}),
    ],
)
def test_marks_are_read_however_a_spreadsheet_saved_them(out, points, saved):
    enter(out, [(BO, "why_scale", points, "Good, but short")], **saved)
    run, rows = grade(None, out)
    assert (run.problems, rows[BO]["why_scale"]) == ([], "1.5")
    assert run.results.marks[0].comment == "Good, but short"


def test_an_assumed_encoding_is_said_and_the_flag_corrects_it_for_good(out):
    enter(out, [(BO, "why_scale", "2", "Хорошо")], encoding="cp1251")
    run, rows = grade(None, out)
    assert rows[BO]["why_scale"] == "2"
    assert any("assumed to be" in notice and "--encoding" in notice for notice in run.notices)
    for options in ({"encoding": "windows-1251"}, {"encoding": "windows-1251"}, {}):
        run, _ = grade(None, out, **options)
        assert [mark.comment for mark in run.results.marks] == ["Хорошо"]
        assert "assumed" not in " ".join(run.notices)
    with pytest.raises(CourseError, match="no text encoding called 'klingon'"):
        grade(None, out, encoding="klingon")


def test_a_garbled_name_is_known_by_its_ref_but_a_copied_row_is_not(out):
    enter(out, [(BO, "why_scale", "2", "")])
    saved = (out / "marks.csv").read_text("utf-8-sig")
    (out / "marks.csv").write_text(saved.replace(BO, "zoë (4)"), "utf-8")
    assert "no student 'zoë (4)'" in grade(None, out)[0].problems[0]
    (out / "marks.csv").write_text(saved.replace(BO, "b?hm (2)"), "utf-8")
    assert grade(None, out)[1][BO]["why_scale"] == "2"


def test_one_run_at_a_time_may_use_a_folder(out):
    with GradeFolder(out).locked(), pytest.raises(CourseError, match="Another `course grade`"):
        grade(None, out)
    assert grade(None, out)[1][ADA]["status"] == "ok"


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("results.json", '"format":3', '"format":4'),
        (".state/class.json", '"format":3', '"format":4'),
        (".state/worksheets.json", '{"format":3', '{"format":4'),
        ("marks.csv", ",v2-", ",v3-"),
    ],
)
def test_a_newer_format_is_refused_and_left_alone(out, file, old, new):
    newer = (out / file).read_bytes().replace(old.encode(), new.encode())
    (out / file).write_bytes(newer)
    with pytest.raises(CourseError, match=f"newer version .* it has format {new.strip('-')[-1]}"):
        grade(None, out)
    assert (out / file).read_bytes() == newer


def test_overrides_and_adjustments(out):
    enter(
        out, [(BO, "softmax", "3", ""), (ADA, "adjustment", "-2", "late"), (CY, "total", "9", "")]
    )
    assert scores(grade(None, out)[1]) == {ADA: FULL - 2, BO: FULL, CY: 9}


@pytest.mark.parametrize(
    ("mark", "cause"),
    [
        ((ADA, "why_scale", "4", ""), "outside 0 to 3"),
        ((ADA, "why_scale", "-1", ""), "outside 0 to 3"),
        ((ADA, "why_scale", "two", ""), "not a number"),
        (("nobody", "why_scale", "1", ""), "no student 'nobody'"),
        ((ADA, "sofmax", "1", ""), "no exercise 'sofmax'"),
    ],
)
def test_a_bad_mark_is_named_and_the_file_is_left_alone(out, mark, cause):
    enter(out, [mark, (BO, "why_scale", "2", "")])
    before = (out / "marks.csv").read_bytes()
    run, rows = grade(None, out)
    assert len(run.problems) == 1 and cause in run.problems[0]
    assert (rows[ADA]["why_scale"], rows[BO]["why_scale"]) == ("", "2")
    assert (out / "marks.csv").read_bytes() == before


def test_late_work_is_added_and_the_seed_and_marks_are_kept(out, tmp_path):
    enter(out, [(ADA, "why_scale", "3", "Clear.")])
    first, _ = grade(None, out)
    late = lay_out(tmp_path / "late.zip", {"cy_LATE_3_14_hw.ipynb": notebook(after=["x = 1"])})
    run, rows = grade(late, out)
    assert scores(rows) == {ADA: FULL + 3, BO: FULL - 1, CY: FULL}
    assert (run.results.seed, run.newly_graded, rows[CY]["status"]) == (
        first.results.seed,
        1,
        "late",
    )


def test_a_mark_for_an_answer_that_has_since_changed_is_flagged(out, tmp_path):
    enter(out, [(ADA, "why_scale", "1", "")])
    again = {"ada_1_15_hw.ipynb": notebook(why_scale="why_scale = 'A better answer.'")}
    _, rows = grade(lay_out(tmp_path / "again", again), out)
    assert (rows[ADA]["why_scale"], rows[ADA]["status"]) == ("1", "why_scale changed since marked")


def test_clearing_ref_lets_such_a_mark_stand(out, tmp_path):
    enter(out, [(ADA, "why_scale", "1", "")])
    again = {"ada_1_15_hw.ipynb": notebook(why_scale="why_scale = 'A better answer.'")}
    grade(lay_out(tmp_path / "again", again), out)
    ref = read_csv(out / "marks.csv")[0]["ref"].encode()
    (out / "marks.csv").write_bytes((out / "marks.csv").read_bytes().replace(ref, b""))
    row = grade(None, out)[1][ADA]
    assert (row["why_scale"], row["status"]) == ("1", "ok")


def test_marks_come_back_if_the_file_is_lost(out):
    enter(out, [(ADA, "why_scale", "3", "Clear.")])
    grade(None, out)
    (out / "marks.csv").unlink()
    assert grade(None, out)[1][ADA]["why_scale"] == "3"
    assert read_csv(out / "marks.csv")[0]["comment"] == "Clear."
