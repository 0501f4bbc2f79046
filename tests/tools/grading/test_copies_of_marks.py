"""Marks are a log. A spreadsheet that comes back is merged as the changes that were made to it."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing

import openpyxl
import pytest

from course_lib.errors import CourseError
from tests.compatibility.surface import RELEASED
from tests.tools.grading.classroom import (
    ADA,
    BO,
    CY,
    FULL,
    enter,
    grade,
    read_csv,
    statuses,
    written,
)

pytestmark = pytest.mark.usefixtures("each_notebook_is_run_once")

WHY = "why_scale"


def marks(out, **options):
    """The points and comments after a run that finds no problem."""
    run, _ = grade(None, out, **options)
    assert run.problems == []
    return {(m.student, m.exercise): (m.points, m.comment) for m in run.results.marks}


@pytest.fixture
def blank(out):
    """The name of a copy of marks.csv from before any marking."""
    shutil.copy(out / "marks.csv", out.parent / "blank.csv")
    return "../blank.csv"


def test_an_older_copy_undoes_nothing(out, blank):
    enter(out, [(ADA, WHY, "1", "First."), (CY, "total", "5", "")])
    as_typed = (out / "marks.csv").read_bytes()
    marks(out)
    as_written = (out / "marks.csv").read_bytes()
    enter(out, [(ADA, WHY, "3", "Second."), (CY, "total", "6", ""), (BO, "softmax", "3", "")])
    newer = marks(out)
    assert newer == {(ADA, WHY): (3, "Second."), (CY, "total"): (6, ""), (BO, "softmax"): (3, "")}
    for old in (as_typed, as_written, (out / blank).read_bytes()):
        (out / "marks.csv").write_bytes(old)
        assert "an older copy" in grade(None, out)[0].notices[0]
        assert marks(out) == newer and read_csv(out / "marks.csv")[0]["points"] == "3"


def test_a_marker_who_saves_over_anothers_file_adds_to_it(out, blank):
    enter(out, [(ADA, WHY, "1", "From Ann.")])
    marks(out)
    enter(out, [(BO, WHY, "2", ""), (ADA, WHY, "", "From Bob.")], source=blank)
    assert marks(out) == {(ADA, WHY): (1, "From Ann.\nFrom Bob."), (BO, WHY): (2, "")}


def test_a_copy_beside_it_is_merged_and_can_go_on_being_used(out, blank):
    enter(out, [(ADA, WHY, "1", "")], to="marks-ann.csv", delimiter=";")
    assert marks(out) == {(ADA, WHY): (1, "")}
    enter(out, [(ADA, WHY, "1.5", ""), (BO, WHY, "2", "")], source=blank, to="marks-ann.csv")
    assert marks(out) == {(ADA, WHY): (1.5, ""), (BO, WHY): (2, "")}
    enter(out, [(BO, WHY, "3", "")])
    assert marks(out) == marks(out) == {(ADA, WHY): (1.5, ""), (BO, WHY): (3, "")}


def test_a_copy_that_goes_back_on_itself_is_never_followed_in_silence(out, blank):
    for given in ([(ADA, WHY, "2", "")], [(ADA, WHY, "3", ""), (BO, WHY, "1", "")]):
        enter(out, given, source=blank, to="marks-ann.csv")
        marks(out)
    enter(out, [(ADA, WHY, "1", "")], source=blank, to="marks-ann.csv")
    run, rows = grade(None, out)
    assert (rows[ADA][WHY], rows[ADA]["status"], rows[BO][WHY]) == (
        "3",
        f"two marks for {WHY}",
        "1",
    )
    assert any("no longer has 1 mark" in notice for notice in run.notices)


@pytest.mark.parametrize("name", ["ann.csv", "marks.txt", "returned/marks.csv"])
def test_a_copy_is_known_by_its_headings(out, name):
    (out / "returned").mkdir()
    written(out / "gradebook.csv", "Student,ID\nAda,1\n")
    enter(out, [(ADA, WHY, "1", "")], "utf-16", to=name, delimiter="\t")
    assert marks(out) == {(ADA, WHY): (1, "")}


@pytest.mark.parametrize("second", ["-1", "-2"])
def test_a_second_adjustment_does_not_replace_the_first(out, second):
    enter(out, [(ADA, "adjustment", "-2", "Week 1.")])
    marks(out)
    with (out / "marks.csv").open("a", encoding="utf-8") as file:
        file.write(f"{ADA},adjustment,{second},Week 2.\n")
    run, rows = grade(None, out)
    assert "to the sum of the two" in run.problems[0] and rows[ADA]["status"] != "ok"
    assert [(mark.points, mark.comment) for mark in run.results.marks] == [(-2, "Week 1.")]


def test_what_has_no_effect_is_said(out):
    enter(out, [(ADA, WHY, "1", ""), (ADA, "total", "9", "")])
    edited = (out / "grades.csv").read_bytes().replace(b"ok,13", b"ok,14")
    (out / "grades.csv").write_bytes(edited)
    assert "grades.csv had been edited" in grade(None, out)[0].notices[0]
    assert next(out.glob("marks-history/grades-*")).read_bytes() == edited
    assert "the row for total replaces it" in read_csv(out / "marks.csv")[0]["note"]


def test_a_workbook_beside_it_is_merged(out):
    book = openpyxl.Workbook()
    rows = read_csv(out / "marks.csv")
    rows[1] |= {"points": 2.5, "comment": "Хорошо"}
    for row in ([], list(rows[0]), *(list(row.values()) for row in rows)):
        book.active.append(row)
    book.create_sheet("notes").append(["Nothing here"])
    book.save(out / "marks.xlsx")
    (out / "~$marks.xlsx").write_bytes(b"Excel's lock")
    assert marks(out) == {(BO, WHY): (2.5, "Хорошо")}
    (out / "marks.numbers").write_bytes(b"PK\3\4 and so on")
    assert "marks.numbers is a zip" in grade(None, out)[0].problems[0]


@pytest.mark.parametrize("last_line_ends", [True, False])
def test_files_that_were_joined(out, blank, last_line_ends):
    parts = []
    for mark, saved in (
        ((ADA, WHY, "1", ""), {"quoting": csv.QUOTE_ALL}),
        ((BO, WHY, "2,5", "a, b"), {"delimiter": ";"}),
        ((CY, "total", "3", ""), {}),
    ):
        enter(out, [mark], source=blank, **saved)
        parts.append((out / "marks.csv").read_bytes().rstrip(b"" if last_line_ends else b"\r\n"))
    (out / "marks.csv").write_bytes(b"".join(parts))
    expected = {(ADA, WHY): (1, ""), (BO, WHY): (2.5, "a, b"), (CY, "total"): (3, "")}
    assert marks(out) == marks(out) == expected and len(read_csv(out / "marks.csv")) == 3


@pytest.mark.parametrize("how", ["a copy", "saved over", "joined"])
@pytest.mark.parametrize("chosen", ["1", "2"])
def test_a_real_conflict_is_named_until_someone_chooses(out, blank, how, chosen):
    enter(out, [(ADA, WHY, "1", "")])
    first = (out / "marks.csv").read_bytes()
    if how != "joined":
        marks(out)
    enter(
        out,
        [(ADA, WHY, "2", "")],
        source=blank,
        to="marks-bob.csv" if how == "a copy" else "marks.csv",
    )
    if how == "joined":
        (out / "marks.csv").write_bytes(first + (out / "marks.csv").read_bytes())
    for _ in range(2):
        run, rows = grade(None, out)
        assert f"{ADA} has 1 in marks.csv and 2 in " in run.problems[0]
        assert rows[ADA]["status"] == f"two marks for {WHY}"
    assert read_csv(out / "marks.csv")[0]["note"].startswith("Conflict: 1 in")
    enter(out, [(ADA, WHY, chosen, "")])
    assert marks(out) == marks(out) == {(ADA, WHY): (int(chosen), "")}


def test_a_marker_may_give_way_in_their_own_copy(out, blank):
    enter(out, [(ADA, WHY, "1", "")], to="marks-ann.csv")
    enter(out, [(ADA, WHY, "2", "")], to="marks-bob.csv")
    assert grade(None, out)[0].problems
    enter(out, [(ADA, WHY, "1", "")], source=blank, to="marks-bob.csv")
    assert marks(out) == {(ADA, WHY): (1, "")}


def test_a_sorted_column_of_students_is_refused(out):
    enter(out, [(ADA, WHY, "1", ""), (BO, WHY, "2", "")])
    text = (out / "marks.csv").read_text("utf-8")
    swapped = written(out / "marks.csv", text.replace(ADA, "§").replace(BO, ADA).replace("§", BO))
    before = swapped.read_bytes()
    run, _ = grade(None, out)
    assert "row 2, 3" in run.problems[0] and "only one column was sorted" in run.problems[0]
    assert run.results.marks == [] and swapped.read_bytes() == before


def test_whole_rows_may_be_sorted_and_copied_and_have_columns_added(out):
    ada, bo = (row | {"marker": "Ann"} for row in read_csv(out / "marks.csv"))
    rows = [bo | {"points": "2"}, ada | {"student": CY, "exercise": "total", "points": "4"}, ada]
    with (out / "marks.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(ada)[::-1])
        writer.writeheader()
        writer.writerows(rows)
    assert marks(out) == {(BO, WHY): (2, ""), (CY, "total"): (4, "")}
    assert [(r["student"], r["marker"]) for r in read_csv(out / "marks.csv")] == [
        (BO, "Ann"),
        (CY, "Ann"),
        (ADA, "Ann"),
    ]


def test_a_mark_is_taken_back_by_clearing_it_or_deleting_an_overrides_row(out):
    enter(out, [(ADA, WHY, "1", "- short"), (BO, WHY, "1", ""), (CY, "total", "4", "")])
    before = marks(out)
    header, ada, bo, _ = (out / "marks.csv").read_text("utf-8").splitlines(True)
    written(out / "marks.csv", header + ada)  # one marker's share of the rows
    assert marks(out) == before
    written(out / "marks.csv", header + ada + bo)
    enter(out, [(BO, WHY, "", "")])
    assert marks(out) == {(ADA, WHY): (1, "- short")}


def test_a_file_made_afresh_by_a_script_sets_the_marks(out):
    for points in (1, 2):
        written(out / "marks.csv", f"student,exercise,points\n{ADA},{WHY},{points}\n")
        assert marks(out) == {(ADA, WHY): (points, "")}


def test_saving_in_an_older_encoding_does_not_spoil_a_comment(out):
    enter(out, [(ADA, WHY, "1", "Why √d?")])
    marks(out)
    enter(out, [(BO, WHY, "2", "")], encoding="cp1252")
    assert marks(out) == {(ADA, WHY): (1, "Why √d?"), (BO, WHY): (2, "")}


@pytest.mark.parametrize(
    ("comment", "encoding"), [("Хорошо", "cp1251"), ("Dobře, děkuji", "cp1250")]
)
def test_a_copys_encoding_can_be_corrected_after_it_was_merged(out, comment, encoding):
    enter(out, [(ADA, WHY, "1", comment)], encoding, to="marks-ann.csv")
    for _ in range(2):
        assert any("--encoding" in notice for notice in grade(None, out)[0].notices)
    assert marks(out, encoding=encoding) == marks(out) == {(ADA, WHY): (1, comment)}


def test_the_log_says_who_gave_what_and_survives_being_lost(out):
    enter(out, [(ADA, WHY, "1", "")], to="marks-ann.csv")
    marks(out)
    enter(out, [(ADA, WHY, "2", "")])
    marks(out)
    with closing(sqlite3.connect(out / "marks.sqlite")) as log:
        found = log.execute(
            "SELECT who, points, at > '2020', length(answer) FROM entries"
        ).fetchall()
        log.execute("PRAGMA user_version = 3")
    assert found == [("marks-ann.csv", 1, 1, 14), ("marks.csv", 2, 1, 14)]
    with pytest.raises(CourseError, match="newer version"):
        marks(out)
    (out / "marks.sqlite").write_bytes(b"damaged" * 99)
    with pytest.raises(CourseError, match="move it away"):
        marks(out)
    (out / "marks.sqlite").unlink()
    (out / "marks-ann.csv").unlink()
    enter(out, [(BO, WHY, "3", "")])
    assert marks(out) == {(ADA, WHY): (2, ""), (BO, WHY): (3, "")}


def test_a_released_folder_takes_unread_marks_and_knows_its_old_copies(tmp_path):
    out = shutil.copytree(RELEASED / "graded", tmp_path / "out")
    old = json.loads((out / "results.json").read_bytes())["marks"]
    expected = {(m["student"], m["exercise"]): (m["points"], m["comment"]) for m in old}
    enter(out, [("sämple2 (2)", WHY, "2", "Typed before the upgrade.")])
    enter(
        out,
        [("sample1 (1)", "softmax", "2", "")],
        source="marks-history/001.csv",
        to="marks-ann.csv",
    )
    expected |= {
        ("sämple2 (2)", WHY): (2, "Typed before the upgrade."),
        ("sample1 (1)", "softmax"): (2, ""),
    }
    assert marks(out) == expected
    for copy in ("marks.csv", "marks-history/001.csv"):
        shutil.copy(RELEASED / "graded" / copy, out / "marks.csv")
        assert marks(out) == expected
    rows = grade(None, out)[1]
    assert (
        statuses(rows)["sample1 (1)"] == "ok" and float(rows["sample1 (1)"]["total"]) == FULL + 1.5
    )
