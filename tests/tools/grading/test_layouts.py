"""Downloads as each LMS lays them out, and the limits on what is in them."""

import pytest

from course_lib.errors import CourseError
from course_tools.grading.sample_class import write_sample_class
from course_tools.grading.sample_students import sample_students
from tests.tools.grading.classroom import (
    FULL,
    RIGHT,
    SHEET,
    SLIP,
    grade,
    lay_out,
    notebook,
    scores,
    zipped,
)

pytestmark = pytest.mark.usefixtures("each_notebook_is_run_once")

DOWNLOADS = {
    "canvas": (
        {
            "doejane_LATE_4021_88317_hw-1.ipynb": RIGHT,
            "doejane_4022_88318_hw.ipynb": SLIP,
            "李_明_77_900_hw.ipynb": SLIP,
            "李_明_77_1000_hw.ipynb": RIGHT,
        },
        {"doejane (4021)": FULL, "doejane (4022)": FULL - 1, "李_明 (77)": FULL},
    ),
    "canvas, anonymous": (
        {"LATE_anon_Xy3Z1_11_hw.ipynb": RIGHT, "anon_Qr5T2_12_hw.ipynb": SLIP},
        {"anon (Xy3Z1)": FULL, "anon (Qr5T2)": FULL - 1},
    ),
    "moodle": (
        {
            "Zoë Müller_31_assignsubmission_file/hw.ipynb": RIGHT,
            "Zoë Müller_32_assignsubmission_file_/hw.ipynb": SLIP,
            "Иван Петров_33_assignsubmission_file_hw.ipynb": RIGHT,
        },
        {"Zoë Müller (31)": FULL, "Zoë Müller (32)": FULL - 1, "Иван Петров (33)": FULL},
    ),
    "blackboard": (
        {
            "Week_3_j_doe_attempt_2030-01-01-09-00-00_hw.ipynb": RIGHT,
            "Week_3_j_doe_attempt_2030-01-02-09-00-00_hw.ipynb": SLIP,
            "Week_3_j_doe_attempt_2030-01-02-09-00-00.txt": b"Name: Jane Doe (j_doe)\n",
            "Week_3_roe_attempt_2030-01-01-10-00-00_hw.ipynb": RIGHT,
            "Week_3_only_attempt_2030-01-01-11-00-00.txt": b"Name: A Receipt (only)\n",
        },
        {"j_doe": FULL - 1, "roe": FULL, "only": None},
    ),
    "nbgrader": (
        {
            "submitted/ada/week3/sheet.ipynb": RIGHT,
            "submitted/ada/week3/timestamp.txt": b"2030-01-01 09:00:00 UTC",
            "submitted/bo/week3/sheet.ipynb": SLIP,
            "source/week3/sheet.ipynb": RIGHT,
        },
        {"ada": FULL, "bo": FULL - 1},
    ),
    "plain": ({"ada.ipynb": RIGHT, f"bo/{SHEET}.ipynb": SLIP}, {"ada": FULL, "bo": FULL - 1}),
}


@pytest.mark.parametrize("kind", ["class", "class.zip"])
@pytest.mark.parametrize("layout", DOWNLOADS)
def test_a_layout_is_recognised_without_a_flag(tmp_path, layout, kind):
    files, expected = DOWNLOADS[layout]
    _, rows = grade(lay_out(tmp_path / kind, files), tmp_path / "out")
    assert scores(rows) == expected


def test_the_late_mark_and_the_choice_of_attempt_are_shown(tmp_path):
    run, rows = grade(lay_out(tmp_path / "in.zip", DOWNLOADS["canvas"][0]), tmp_path / "out")
    assert [row["status"] for row in rows.values()] == [
        "late",
        "ok",
        "several versions, the best graded",
    ]
    page = (tmp_path / "out" / run.results.students[-1].feedback).read_text("utf-8")
    assert "77_1000_hw.ipynb, and not 李_明_77_900_hw.ipynb" in page


def test_a_student_may_hand_in_several_worksheets(tmp_path):
    files = {f"{name}/a.ipynb": RIGHT for name in ("ada", "bo", "cy")}
    files |= {f"{name}/b.ipynb": notebook("11_problem_1_1") for name in ("ada", "cy")}
    run, rows = grade(lay_out(tmp_path / "in", files), tmp_path / "out")
    assert [sheet.name for sheet in run.results.worksheets] == [SHEET, "11_problem_1_1"]
    assert rows["ada"]["total"] == rows["ada"]["max"] == rows["bo"]["max"]
    assert (float(rows["bo"]["total"]), rows["bo"]["new_total"]) == (FULL, "")
    assert (float(rows["bo"][SHEET]), rows["bo"]["11_problem_1_1"]) == (FULL, "")
    assert float(rows["ada"]["11_problem_1_1"]) == float(rows["ada"]["total"]) - FULL
    assert [row["status"] for row in rows.values()] == ["ok", "missing 11_problem_1_1", "ok"]
    _, rows = grade(tmp_path / "in", tmp_path / "out", worksheets=["1"])
    assert set(scores(rows).values()) == {FULL} and "new_total" not in rows["ada"]


def test_the_sample_class_is_told_the_mistakes_that_it_was_made_with(tmp_path):
    run, rows = grade(write_sample_class(tmp_path, SHEET, 20, "plain"), tmp_path / "out")
    named = 0
    for made, student in zip(sample_students(SHEET, 20), run.results.students, strict=True):
        for result in student.results:
            if made.made[result.name] == "right" and student.total:
                assert result.passed
            elif result.mistake and made.made[result.name] != "slip" and not result.follows:
                assert result.mistake == made.made[result.name]
                named += 1
    assert named > 10 and rows["sample007"]["status"] == "truncated notebook"


def test_past_a_limit_comes_a_status_and_the_others_are_graded(tmp_path):
    files = {
        "ordinary.ipynb": RIGHT,
        "large.ipynb": RIGHT + b" " * 2**21,
        "much code.ipynb": notebook(after=["x = 1\n" * 100_000]),
        "bomb.zip": zipped({f"{n}.txt": b"0" * 2**19 for n in range(20)}),
        "many.zip": zipped({f"{n}.txt": b"" for n in range(60)}),
        "deep.zip": zipped({"a.zip": zipped({"b.zip": zipped({"hw.ipynb": RIGHT})})}),
        "cut.zip": zipped({"hw.ipynb": RIGHT})[:-40],
    }
    limits = {"file_mb": 1, "code_mb": 0.5, "zip_mb": 5, "zip_entries": 50, "zip_depth": 2}
    _, rows = grade(lay_out(tmp_path / "in", files), tmp_path / "out", limits=limits)
    assert {name: row["status"] for name, row in rows.items()} == {
        "ordinary": "ok",
        "large": "too large",
        "much code": "too large",
        "bomb": "too large",
        "many": "too many files",
        "deep": "zips nested too deep",
        "cut": "damaged zip",
    }
    _, rows = grade(tmp_path / "in", tmp_path / "out", limits={"file_mb": 4, "zip_depth": 3})
    assert scores(rows)["large"] == scores(rows)["deep"] == FULL


def test_no_name_in_a_zip_writes_outside_the_grade_folder(tmp_path):
    home = tmp_path / "a" / "b"
    home.mkdir(parents=True)
    files = {"../../up.ipynb": RIGHT, f"{tmp_path}/root.ipynb": RIGHT, "..\\back.ipynb": RIGHT}
    grade(lay_out(home / "in.zip", files), home / "out")
    written = {path for path in tmp_path.rglob("*") if path.is_file()}
    assert {path for path in written if home / "out" not in path.parents} == {home / "in.zip"}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "no folder or zip"),
        ({"in/readme.txt": b"Hello"}, "no submissions"),
        ({"in.zip": b"PK"}, "damaged"),
    ],
)
def test_a_download_that_is_none_is_refused(tmp_path, files, cause):
    lay_out(tmp_path, files)
    with pytest.raises(CourseError, match=cause):
        grade(tmp_path / next(iter(files), "in").split("/")[0], tmp_path / "out")
