"""`course grade --exam`. The exam has a question of the course's, and `hall.PRIVATE`."""

import csv
import json
import math
import re
import shutil
from pathlib import Path

import pytest

from benchmarks.exam_copies import measure
from course_lib.errors import CourseError
from course_tools.cli import grade as grade_command
from course_tools.cli import term as term_command
from course_tools.grading.deadlines.terms import DeadlineOptions
from course_tools.grading.exams import setting
from tests.tools.grading import classroom
from tests.tools.grading.classroom import RIGHT, enter, lay_out, read_csv, uploaded, written
from tests.tools.grading.exams.hall import LAYERS, PRIVATE, outcome, set_exam, sit, sizes, values
from tests.tools.grading.exams.test_papers import CANVAS
from tests.tools.grading.marking_page.serving import submission_view


@pytest.fixture
def grade(tmp_path):
    downloads = iter(range(99))

    def run(files=None, **options):
        if isinstance(files, dict):
            named = {name + ".ipynb" * ("." not in name): data for name, data in files.items()}
            files = lay_out(tmp_path / f"in{next(downloads)}", named)
        return classroom.grade(files, run.out, **options)

    run.out = tmp_path / "out"
    return run


def page(path):
    return " ".join(re.sub("<[^>]+>", " ", path.read_text("utf-8")).split())


def advice(run, name):
    return " ".join(next(s for s in run.results.students if s.student == name).advice)


def test_mistakes_are_named_and_followed_through(exam, grade):
    ada, bo, cy = (sizes(exam, name) for name in ("ada", "bo", "cy"))
    probs = json.loads(values(exam, "di")["q1_probs"])
    files = {
        "ada": sit(exam, "ada", q2_layer=f"{ada.a} * {ada.b}", q2_total=f"{ada.n} * q2_layer"),
        "bo": sit(exam, "bo", q2_layer=bo.a * bo.b, q2_total=7),
        "cy": sit(exam, "cy", {}, [("code", f"q2_layer = '{cy.layer:,}'")]),
        "di": sit(exam, "di", q1_loss=round(-sum(map(math.log, probs)), 2)),
    }
    run, rows = grade(files, exam=exam)
    assert outcome(rows) == {n: (p, "ok") for n, p in zip(files, "4214", strict=True)}
    feedback = page(grade.out / "feedback/ada.html")
    assert "You left out the bias." in feedback and "keep the points for &#34;total" in feedback
    assert f"from {ada.a} to {ada.b} channels" in feedback and "SECRET" not in feedback
    assert "“The loss” in notebooks/07_mini_gpt.ipynb" in page(grade.out / "feedback/di.html")
    report = page(grade.out / "report.html")
    assert f"2 50% {LAYERS} no bias" in report and "“The loss” lesson 07" in report
    assert "with nothing handed in: ed, flo, gus, hal, ivy, jo." in str(run.notices)


def test_the_grade_folder_needs_nothing_else_for_marks_and_dropped_questions(exam, grade, capsys):
    own = sizes(exam, "ada")
    slip = sit(exam, "ada", q2_layer=own.a * own.b, q2_total=own.n * own.a * own.b)
    grade({"ada": slip, "bo": sit(exam, "bo", {}), "cy.pdf": b"%PDF-1.7"}, exam=exam)
    shutil.rmtree(exam)
    enter(grade.out, [("bo", LAYERS, "1.5", "Right method."), ("cy", "total", "3", "")])
    with pytest.raises(SystemExit, match="0"):
        grade_command.main(["--out", str(grade.out)])
    assert "2 unchanged since the last run" in capsys.readouterr().out
    assert [row["total"] for row in read_csv(grade.out / "grades.csv")] == ["4", "1.5", "3"]
    assert outcome(grade(drop=["q1_next_token_loss"])[1])["ada"] == ("2", "ok")


def test_another_students_paper_or_answers_are_flagged(exam, grade):
    friend = values(exam, "flo")
    files = {
        "ada": sit(exam, "bo"),
        "cy": sit(exam, "cy", values(exam, "di")),
        "di": sit(exam, "di"),
        "ed": sit(exam, "ed", q2_layer=friend["q2_layer"], q2_total=friend["q2_total"]),
        "gus.py": "".join(f"{name} = {value}\n" for name, value in friend.items()).encode(),
        "hal": sit(exam, "hal", q1_loss=friend["q1_loss"], q2_total=1234),
        "zed": sit(exam, "ivy"),
    }
    run, rows = grade(files, exam=exam)
    copied = "answers to another student's paper"
    assert {name: row["status"] for name, row in rows.items()} == {
        "ada": "another student's paper",
        "cy": copied,
        "di": "ok",
        "ed": copied,
        "gus": copied,
        "hal": "ok",  # a number with two decimals is somebody's by chance
        "zed": "not on the exam's roster",
    }
    assert rows["ada"][LAYERS] == "0" and rows["zed"]["total"] == ""
    assert "another student&#39;s paper" in page(grade.out / "feedback/ada.html")
    enter(grade.out, [("ada", "total", "5", "")])
    assert outcome(grade()[1])["ada"] == ("5", "ok")
    assert re.search("paper of bo. .* would earn 5", advice(run, "ada"))
    assert "right on the paper of flo: q2_layer, q2_total" in advice(run, "ed")
    assert "paper of ivy" in advice(run, "zed")
    assert "flo" not in page(grade.out / "feedback/ed.html").partition("Feedback for ed ed")[2]


@pytest.mark.slow
def test_in_a_class_borrowed_answers_are_found_and_slips_are_not():
    flagged = measure(60)
    assert flagged["a friend's whole paper"] == flagged["two of a friend's questions"] == 60
    assert flagged["a slip in every part"] == 0


@pytest.mark.slow
def test_lost_points_that_may_not_be_the_students_fault_are_flagged(exam, grade):
    def slip(name, *after, **changes):
        return sit(exam, name, after=after, **changes)

    files = {
        "ada": slip("ada", ("markdown", "The total is 12345."), q2_total=None),
        "bo": slip("bo", q2_total="12,050"),
        "cy": slip("cy", q2_total="from_a_deleted_cell"),
        "di": slip("di", q1_probs="[0.1, 0.2, 0.3]"),
        "ed": slip("ed", ("code", "q2_total = 0")),
        "flo": slip("flo", ("code", "import nowhere\nq2_total = nowhere.f()"), q2_total=None),
        "gus": slip("gus", ("markdown", "Some notes."), ("code", "%matplotlib inline\n1 / 0")),
        "hal": RIGHT,
        "ivy": re.sub(rb"\b[A-Z]{4}-[A-Z]{4}\b", b"BBBB-BBBB", slip("ivy")),
        "jo": slip("jo", q2_total="None  # 12345"),
    }
    _, rows = grade(files, exam=exam)
    assert outcome(rows) == {
        "ada": ("3", f"check {LAYERS} (answer in a text cell)"),
        "bo": ("3", f"check {LAYERS} (does not run)"),
        "cy": ("3", f"check {LAYERS} (does not run)"),
        "di": ("4", "check q1_next_token_loss (cannot be read)"),
        "ed": ("3", f"check {LAYERS} (redefined later)"),
        "flo": ("3", f"check {LAYERS} (needs nowhere)"),
        "gus": ("5", "ok"),
        "hal": ("", "not an exam paper"),
        "ivy": ("", "another exam's paper"),
        "jo": ("3", f"check {LAYERS} (answer in a text cell)"),
    }
    told = page(grade.out / "feedback/cy.html")
    assert "NameError" in told and "still blank" not in told and "SECRET" not in told
    shown, own = submission_view(grade.out, "ada"), sizes(exam, "ada")
    assert "The total is 12345." in shown and f"{own.n * own.layer:,}" in shown
    enter(grade.out, [("ada", LAYERS, "3", "")])
    assert outcome(grade()[1])["ada"] == ("5", "ok")


def test_an_answer_cannot_be_read_from_the_exams_folder(exam, grade):
    worked = str(exam / "worked/ada.ipynb")
    code = f"int(open({worked!r}).read().split('q2_total = ')[1].split()[0])"
    assert eval(code) == int(values(exam, "ada")["q2_total"])
    _, rows = grade({"ada": sit(exam, "ada", q2_total=code)}, exam=exam)
    assert outcome(rows)["ada"] == ("3", f"check {LAYERS} (was denied access)")


def test_printed_papers_are_marked_by_hand_over_the_blank_ones(exam, grade):
    grade(exam / "papers", exam=exam, forget=["cy"])
    enter(grade.out, [("ada", LAYERS, "2", ""), ("bo", "total", "4.5", "")])
    totals = classroom.scores(grade()[1])
    assert (totals["ada"], totals["bo"], totals["di"]) == (2, 4.5, 0) and "cy" not in totals


def test_from_a_gradebook_to_the_upload_and_the_term(tmp_path, grade):
    set_exam(tmp_path, CANVAS)
    exam, book = tmp_path / "exam", tmp_path / "roster.csv"
    files = {
        "leesam_1_11_exam": sit(exam, "Lee, Sam (1)", q2_total=1),
        "leesam_2_12_exam": sit(exam, "Lee, Sam (2)"),
        "Muñoz, José (3)": sit(exam, "Muñoz, José (3)", q1_loss=None),
    }
    _, rows = grade(files, exam=exam, gradebook=book, column="Exam")
    assert {row["status"] for row in rows.values()} == {"ok"}
    assert uploaded(grade.out, "ID", "Exam") == {"1": "30", "2": "50", "3": "40"}
    names = ("leesam_1_21", "leesam_2_22", "muñozjosé_3_23")
    week = lay_out(tmp_path / "week", {f"{name}_a.ipynb": RIGHT for name in names})
    classroom.grade(week, tmp_path / "w1")
    with pytest.raises(SystemExit, match="0"):
        term_command.main([str(tmp_path / "w1"), str(grade.out), "--out", str(tmp_path / "term")])
    assert [float(row["percent"]) for row in read_csv(tmp_path / "term/term.csv")] == [80, 100, 90]


def test_a_download_is_matched_to_a_roster_of_names(tmp_path, grade):
    set_exam(
        tmp_path, "student,email\nAda Byron,ab@x.example\nSam Lee,1@x.example\nSam Lee,2@x.example"
    )
    exam = tmp_path / "exam"
    files = {
        "Byron Ada_7_assignsubmission_file/a": sit(exam, "Ada Byron"),
        "Sam Lee_8_assignsubmission_file/a": sit(exam, "Sam Lee (2@x.example)"),
    }
    _, rows = grade(files, exam=exam)
    assert [*outcome(rows).values()] == [("5", "ok"), ("", "several on the exam's roster")]
    book = "Identifier,Full name,Email address,Grade,Maximum Grade\n"
    book += "Participant 7,Byron Ada,,,5\nParticipant 8,Sam Lee,2@x.example,,5\n"
    _, rows = grade(gradebook=written(tmp_path / "book.csv", book))
    assert [*outcome(rows).values()] == [("5", "ok")] * 2
    _, rows = grade({"ab@x.example.ipynb": sit(exam, "Ada Byron", {})}, gradebook=Path("none"))
    assert rows["ab@x.example"]["status"] == "two submissions for one student"
    _, rows = grade({"Countess": sit(exam, "Ada Byron")}, forget=["ab@x.example", "Byron Ada (7)"])
    assert outcome(rows)["Countess"] == ("", "not on the exam's roster")
    assert set_exam(tmp_path, "student,username\nAda Byron,Countess\n").added == []
    assert outcome(grade(exam=exam)[1])["Countess"] == ("5", "ok")


def test_a_deadline_and_a_student_who_joins(exam, grade):
    def on(name, day):
        return f"Exam_{name}_attempt_2026-03-0{day}-12-00-00_a"

    files = {on("ada", 1): sit(exam, "ada", q2_total=1), on("ada", 2): sit(exam, "ada")}
    files |= {on("bo", 1): sit(exam, "bo", q1_loss=None), on("bo", 4): sit(exam, "bo")}
    grade(files, exam=exam, deadline=DeadlineOptions("2026-03-01", "10"))
    set_exam(exam.parent, "student\nkim\n")
    run, rows = grade({on("kim", 1): sit(exam, "kim"), on("kim", 3): sit(exam, "kim", {})})
    assert rows["kim"]["total"] == "" and "--exam" in advice(run, "kim")
    assert "exam has changed. To grade by it as it is now" in str(run.notices)
    _, rows = grade(exam=exam)
    assert outcome(rows) == {"ada": ("4.5", "late"), "bo": ("4", "ok"), "kim": ("5", "ok")}


def type_in(exam, **rows):
    table = read_csv(exam / "answers.csv")
    for row in table:
        row |= rows.get(row["student"], {})
    with (exam / "answers.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, table[0])
        writer.writeheader()
        writer.writerows(table)
    return exam / "answers.csv"


def test_printed_papers_are_typed_in_and_graded_alike(exam, grade):
    with pytest.raises(CourseError, match="no answers yet"):
        grade(exam / "answers.csv", exam=exam)
    own, right = sizes(exam, "bo"), values(exam, "ada")
    right["q1_probs"] = re.sub(r"[\[\],]", "", right["q1_probs"])
    slip = {"q2_layer": f"{own.a} x {own.b}", "q2_total": f"{own.n * own.a * own.b:,}"}
    swapped = values(exam, "di") | {"paper": read_csv(exam / "answers.csv")[3]["paper"]}
    run, rows = grade(type_in(exam, ada=right, bo=slip, cy=swapped), exam=exam)
    assert [row["status"] for row in rows.values()] == ["ok", "ok", "another student's paper"]
    assert [rows[name]["total"] for name in ("ada", "bo")] == ["5", "2"]
    assert run.results.students[1].result(LAYERS).mistake == "no_bias"
    assert outcome(grade(type_in(exam, ada={"q2_total": "9"}))[1])["ada"] == ("3", "ok")
    for rewritten in ("1.23457E+12", "02-Jan", "1/2/2026"):
        with pytest.raises(CourseError, match=r"Row 2 .* rewritten by the spreadsheet"):
            grade(type_in(exam, ada={"q2_total": rewritten}))


def test_a_later_change_to_a_family_changes_no_grade_until_it_is_asked_for(tmp_path, grade):
    set_exam(tmp_path, "student\nada\n", source=PRIVATE.replace("a * b + b", "a * b + 2 * b"))
    exam, mine = tmp_path / "exam", [written(tmp_path / "mine.py", PRIVATE)]
    own, paper = sizes(exam, "ada"), (exam / "papers/ada.ipynb").read_bytes()
    assert "see --update" in str(set_exam(tmp_path, "student\nada\n", private=mine).notices)
    answers = sit(exam, "ada", q2_layer=own.layer, q2_total=own.n * own.layer)
    assert outcome(grade({"ada": answers}, exam=exam)[1])["ada"] == ("4", "ok")
    set_exam(tmp_path, "student\nada\n", private=mine, update=True)
    assert outcome(grade(exam=exam)[1])["ada"] == ("5", "ok")
    assert values(exam, "ada")["q2_layer"] == str(own.layer)
    written(mine[0], PRIVATE.replace("A model", "A network"))
    said = set_exam(tmp_path, "student\nada\n", private=mine, update=True).notices
    assert "would change a paper" in str(said) and (exam / "papers/ada.ipynb").read_bytes() == paper


def test_stored_code_that_no_longer_runs_leaves_the_stored_answers(exam, grade):
    own = sizes(exam, "bo")
    files = {"ada": sit(exam, "ada"), "bo": sit(exam, "bo", q2_layer=5, q2_total=5 * own.n)}
    text = (exam / "exam.json").read_text("utf-8")
    written(exam / "exam.json", text.replace("course_kit.questions", "a_module_that_has_gone"))
    _, rows = grade(files, exam=exam)
    assert outcome(rows) == {"ada": ("5", "ok"), "bo": ("2", f"check {LAYERS} (no follow-through)")}
    with pytest.raises(CourseError, match="no paper can be added"):
        set_exam(exam.parent, "student\nkim\n")


def test_one_folder_grades_one_thing(exam, grade, tmp_path_factory, out, monkeypatch):
    monkeypatch.setattr(setting, "SAMPLE", 5)
    files, other = {"ada": sit(exam, "ada")}, tmp_path_factory.mktemp("other")
    with pytest.raises(CourseError, match="grades worksheets"):
        classroom.grade(None, out, exam=exam)
    grade.out = other / "graded"
    assert outcome(grade(files)[1])["ada"] == ("", "an exam paper")
    assert outcome(grade(files, exam=exam)[1])["ada"] == ("5", "ok")
    with pytest.raises(CourseError, match="leave out --worksheet"):
        grade(worksheets=["01"])
    set_exam(other, "student\nada\n")
    for folder, cause in ((other / "exam", "grades another exam"), (other, "There is no")):
        with pytest.raises(CourseError, match=cause):
            grade(exam=folder)
