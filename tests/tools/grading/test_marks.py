"""From marks.csv to the totals, and from the totals to an LMS's own sheet."""

import csv
import io
import shutil

import pytest

from course_lib.errors import CourseError
from course_tools.grading.folder import GradeFolder
from tests.tools.grading.classroom import (
    FULL,
    GLOBAL_MAXIMUM,
    grade,
    lay_out,
    notebook,
    read_csv,
    scores,
)

ADA, BO, CY = "ada (1)", "böhm (2)", "cy (3)"
FILES = {
    "ada_1_11_hw.ipynb": notebook(),
    "böhm_2_12_hw.ipynb": notebook(softmax=GLOBAL_MAXIMUM),
    "cy_3_13_hw.pdf": b"%PDF-1.7",
}
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7),Week 3 (8),Current Score
    Manual Posting,,,,,,,
    Points Possible,,,,,5.00,{most},(read only)
"Lovelace, Ada",1,s1,ada,A,4,,80
"Böhm, Bo",2,s2,bo,A,3,,60
"Young, Cy",3,s3,cy,A,5,,100
"Away, Di",4,s4,di,A,5,EX,100
"None, Ed",5,s5,ed,A,5,,100
"""


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    root = tmp_path_factory.mktemp("first")
    grade(lay_out(root / "in", FILES), root / "out")
    return root / "out"


@pytest.fixture
def out(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "out")


def enter(out, marks, encoding="utf-8-sig", **dialect):
    """Fill in the sheet as a spreadsheet would. A mark is (student, exercise, points, comment)."""
    rows = read_csv(out / "marks.csv")
    for student, exercise, points, comment in marks:
        entry = {"student": student, "exercise": exercise, "points": points, "comment": comment}
        own = [row for row in rows if (row["student"], row["exercise"]) == (student, exercise)]
        own[0].update(entry) if own else rows.append(entry)
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0].keys(), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    (out / "marks.csv").write_bytes(text.getvalue().encode(encoding, errors="replace"))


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
        assert ([mark.comment for mark in run.results.marks], run.notices) == (["Хорошо"], [])
    with pytest.raises(CourseError, match="no text encoding called 'klingon'"):
        grade(None, out, encoding="klingon")


def test_a_gradebooks_assumed_encoding_is_said_and_can_be_corrected(out, tmp_path):
    book = tmp_path / "book.csv"
    book.write_bytes("Student,ID,Section,Week 3 (8)\nWałęsa,1,A,\n".encode("cp1250"))
    assert "--encoding" in "\n".join(grade(None, out, gradebook=book)[0].upload)
    assert "--encoding" not in "\n".join(
        grade(None, out, gradebook=book, encoding="cp1250")[0].upload
    )
    assert read_csv(out / "upload.csv")[0]["Student"] == "Wałęsa"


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
        ("results.json", '"format":1', '"format":2'),
        (".state/class.json", '"format":1', '"format":2'),
        ("marks.csv", ",v1-", ",v2-"),
    ],
)
def test_a_newer_format_is_refused_and_left_alone(out, file, old, new):
    newer = (out / file).read_bytes().replace(old.encode(), new.encode())
    (out / file).write_bytes(newer)
    with pytest.raises(CourseError, match="newer version of the course: it has format 2"):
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


def test_marks_come_back_if_the_file_is_lost(out):
    enter(out, [(ADA, "why_scale", "3", "Clear.")])
    grade(None, out)
    (out / "marks.csv").unlink()
    assert grade(None, out)[1][ADA]["why_scale"] == "3"
    assert read_csv(out / "marks.csv")[0]["comment"] == "Clear."


def test_a_canvas_sheet_is_filled_and_the_unmatched_are_listed(out, tmp_path):
    enter(out, [(ADA, "why_scale", "3", ""), (BO, "why_scale", "1.5", "")])
    book = tmp_path / "book.csv"
    book.write_text(CANVAS.format(most=2 * (FULL + 3)), encoding="utf-8")
    with pytest.raises(CourseError, match="--column"):
        grade(None, out, gradebook=book)
    run, _ = grade(None, out, gradebook=book, column="week 3")
    expected = read_csv(book)
    expected[2]["Week 3 (8)"], expected[3]["Week 3 (8)"] = f"{2 * FULL + 6:g}", f"{2 * FULL + 1:g}"
    assert read_csv(out / "upload.csv") == expected
    said = "\n".join(run.upload)
    assert "None, Ed (5)" in said and "Away, Di" in said and "cy (3) (a PDF" in said


def test_a_canvas_sheet_that_went_through_a_data_frame(out, tmp_path):
    enter(out, [(ADA, "why_scale", "3", ""), (BO, "why_scale", "0", "")])
    book = tmp_path / "book.csv"
    book.write_text("Week 3 (8),Section,ID,Student\n100.0,,,Points Possible\n,A,1.0,Ada\n")
    grade(None, out, gradebook=book)
    assert read_csv(out / "upload.csv")[1]["Week 3 (8)"] == "100"


def test_a_canvas_sheet_with_semicolons_keeps_them(out, tmp_path):
    enter(out, [(ADA, "why_scale", "0.5", ""), (BO, "why_scale", "0", "")])
    book = tmp_path / "book.csv"
    book.write_text(f"Student;ID;Section;Week 3 (8)\nPoints Possible;;;{FULL + 3:g},00\nAda;1;A;\n")
    run, _ = grade(None, out, gradebook=book)
    assert (out / "upload.csv").read_text("utf-8-sig").splitlines()[-1] == f"Ada;1;A;{FULL:g},5"
    assert any("not in book.csv" in line and BO in line for line in run.upload)


@pytest.mark.parametrize(
    ("header", "prefix", "most"),
    [
        (
            "Identifier,Full name,Status,Grade,Maximum Grade,Changed,Modified,Graded,Feedback "
            "comments",
            "Participant ",
            "100.00",
        ),
        (
            "ID,Vollständiger Name,Status,Bewertung,Bestwertung,Änderbar,Abgabe,Bewertet,Kommentar",
            "Teilnehmer/in",
            '"100,00"',
        ),
    ],
)
def test_a_moodle_sheet_is_filled_in_any_language(tmp_path, header, prefix, most):
    files = {"Ada L_31_assignsubmission_file/hw.ipynb": notebook()}
    book, out = tmp_path / "book.csv", tmp_path / "out"
    people = [f"{prefix}{n},{name},-,,{most},Yes,-,-," for n, name in [(31, "Ada L"), (32, "Bo B")]]
    book.write_text("\n".join([header, *people]), encoding="utf-8-sig")
    grade(lay_out(tmp_path / "in", files), out)
    enter(out, [("Ada L (31)", "why_scale", "3", "Clear.")])
    grade(None, out, gradebook=book)
    ada, bo = (list(row.values()) for row in read_csv(out / "upload.csv"))
    assert (ada[3], ada[-1], bo[3]) == ("100", "why_scale: Clear.", "")
