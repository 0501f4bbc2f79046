"""`course exam`: what a paper holds, who gets one, and what a second run leaves alone."""

import json
import re

import nbformat
import pytest

from course_kit.exam_paper import Form, Paper
from course_kit.questions import families
from course_lib.errors import CourseError
from course_tools.cli import exam as command
from course_tools.grading.exams import setting
from course_tools.grading.exams.record import read_exam
from tests.tools.grading.classroom import grade, read_csv, scores, statuses, written
from tests.tools.grading.exams.hall import PRIVATE, load, set_exam, sizes, snapshot, values

CANVAS = (
    "Student,ID,SIS Login ID,Section,Quiz (7),Exam (8)\n    Points Possible,,,,10,50\n"
    '"Lee, Sam",1,sl1,A,,\n"Lee, Sam",2,sl2,A,,\n"Muñoz, José",3,jm,A,,\n'
)


def run(*arguments):
    with pytest.raises(SystemExit, match="0"):
        command.main(list(map(str, arguments)))


def stems(exam):
    return sorted(path.stem for path in (exam / "papers").iterdir())


@pytest.mark.slow
def test_two_flags_give_an_exam_with_a_seed_of_its_own(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(setting, "SAMPLE", 5)
    roster = written(tmp_path / "r.csv", "student\nada\n")
    for name in ("one", "two"):
        run("--roster", roster, "--out", tmp_path / name)
    assert "1 paper, each with 26 points" in capsys.readouterr().out
    assert values(tmp_path / "one", "ada") != values(tmp_path / "two", "ada")


@pytest.mark.slow
def test_every_family_makes_a_paper_that_is_set_and_graded(tmp_path, monkeypatch):
    monkeypatch.setattr(setting, "SAMPLE", 5)
    exam = set_exam(tmp_path, "student\nada\nbo\n", questions=["all"], private=[]).exam
    assert [question.family for question in exam.questions] == [*families()]
    assert all(exam.redrawn(question, exam.papers[1]) for question in exam.questions)
    out = tmp_path / "exam"
    for page in ("printable/ada.html", "all-worked.html"):
        text = re.sub("<style>.*</style>", "", (out / page).read_text("utf-8"), flags=re.S)
        assert "<math" in text and not re.search(r"[$\\]|\*\*|<script|src=", text)
    for kind, points in (("worked", exam.points), ("papers", 0)):
        nbformat.validate(nbformat.read(out / kind / "ada.ipynb", 4))
        _, rows = grade(out / kind, tmp_path / kind, exam=out)
        assert scores(rows) == {"ada": points, "bo": points}
        assert set(statuses(rows).values()) == {"ok"}


def test_a_paper_holds_no_answer_hint_or_seed(exam):
    record, own = read_exam(exam / "exam.json"), sizes(exam, "ada")
    assert values(exam, "ada")["q2_total"] == str(own.n * (own.a * own.b + own.b))
    hidden = [record.secret, *(drawn.seed for drawn in record.papers[0].questions)]
    hidden += [str(own.layer), f"{own.layer:,}", values(exam, "ada")["q1_probs"], "SECRET"]
    hidden += [families()["next_token_loss"].hint[:30], "left out the bias"]
    for file in ("papers/ada.ipynb", "printable/ada.html", "all-papers.html"):
        text = (exam / file).read_text("utf-8")
        assert f"from {own.a} to {own.b}" in text
        assert not [secret for secret in hidden if secret in text]
    assert len({values(exam, name)["q2_total"] for name in stems(exam)}) == 10


def test_the_check_shows_how_an_answer_is_read_and_is_the_same_for_a_wrong_one(exam, capsys):
    def said(**answers):
        namespace = {}
        exec("".join(load(exam, "ada")["cells"][1]["source"]), namespace)
        exec("paper.check('q2')", namespace | answers)
        return capsys.readouterr().out

    right = sizes(exam, "ada").layer
    assert said(q2_layer=right).replace(f"{right:,}", "12,000") == said(q2_layer=(12, 000))
    assert "`q2_layer` should be a whole number.\n`q2_total` has no value" in said(q2_layer=0.5)
    assert "right form: 1 of 2" in said(q2_layer=None, q2_total="3 * 5")
    Paper("code", q1={"x": Form()}).check(1)
    assert "Name a question in quotes: 'q1'" in capsys.readouterr().out


def test_a_second_run_changes_no_paper_and_no_work(exam):
    (exam / "papers/bo.ipynb").write_text("Bo's work")
    (exam / "answers.csv").write_text("typed in")
    (exam / "papers/cy.ipynb").rename(lost := exam.parent / "cy.ipynb")
    (exam.parent / "mine.py").unlink()
    before = snapshot(exam)
    summary = set_exam(exam.parent, "student\nkim\ncy\nBO\nada\n")
    changed = {path.name for path, data in before.items() if path.read_bytes() != data}
    assert changed == {"exam.json", "all-papers.html", "all-worked.html"}
    assert summary.added == ["kim"] and sizes(exam, "kim")
    assert (exam / "papers/cy.ipynb").read_bytes() == lost.read_bytes()
    assert "left as they are: answers.csv, papers/bo.ipynb." in str(summary.notices)
    assert "papers are kept: di, ed" in str(summary.notices)


def test_what_would_change_the_papers_is_refused(exam):
    root, before = exam.parent, snapshot(exam)
    for options in ({"seed": "other"}, {"title": "Final"}, {"questions": ["memory"]}):
        with pytest.raises(CourseError, match="choose another folder"):
            set_exam(root, "student\nkim\n", **options)
    assert snapshot(exam) == before
    same = {"questions": ["next_token_loss"], "private": [root / "mine.py"], "title": "Exam"}
    assert set_exam(root, "student\nkim\n", **same).added == ["kim"]
    assert read_csv(exam / "answers.csv")[-1]["student"] == "kim"
    newer = json.loads((exam / "exam.json").read_bytes()) | {"version": 2}
    written(exam / "exam.json", json.dumps(newer))
    with pytest.raises(CourseError, match="newer version"):
        set_exam(root, "student\nlu\n")
    (exam / "exam.json").unlink()
    with pytest.raises(CourseError, match=r"has papers but no exam\.json"):
        set_exam(root, "student\nada\n")


def test_only_the_named_private_questions_are_taken(tmp_path):
    both = PRIVATE + PRIVATE.replace("def two_layers", "def spare")
    exam = set_exam(tmp_path, "student\nada\n", source=both, questions=["two_layers, 07"]).exam
    assert [question.family for question in exam.questions] == ["two_layers", "next_token_loss"]
    said = set_exam(tmp_path, "student\nada\n", private=[tmp_path / "mine.py"], update=True).notices
    assert said == [
        "Not in this exam, whose questions are fixed: spare.",
        "No question has changed.",
    ]


def test_one_seed_gives_a_student_one_paper_whoever_else_is_there(exam, tmp_path_factory):
    other = tmp_path_factory.mktemp("other")
    set_exam(other, "student\nzed\nbo\n", seed=read_exam(exam / "exam.json").secret)
    assert load(other / "exam", "bo") == load(exam, "bo")


@pytest.mark.parametrize(
    ("roster", "expected"),
    [
        (CANVAS, ["Lee, Sam (1)", "Lee, Sam (2)", "Muñoz, José (3)"]),
        ("Identifier,Full name,Grade,Scale\nParticipant 4,Ada L,,Pass\n", ["Ada L (4)"]),
        ("Last Name,First Name,Username,T [Total Pts: up to 9 Score] |1\nL,A,al,\n", ["A L (al)"]),
        ("OrgDefinedId,Username,End-of-Line Indicator\n#77,#al,#\n", ["77"]),
        ("Class list\n\nid;Student\n1;Sam\n2;Sam\n;Bo\n\n", ["Bo", "Sam (1)", "Sam (2)"]),
        ("student\n../a\nCON\n", [".._a", "CON_"]),
    ],
)
def test_rosters(tmp_path, roster, expected):
    set_exam(tmp_path, roster, questions=[])
    assert stems(tmp_path / "exam") == expected


def test_a_paper_stays_with_its_student_when_the_roster_changes(tmp_path):
    set_exam(tmp_path, CANVAS, questions=[])
    later = CANVAS.replace("Muñoz, José", "Ruiz, José").replace("2,sl2", "9,sl9")
    assert set_exam(tmp_path, later).added == ["Lee, Sam (9)"]
    assert set_exam(tmp_path, "student,username\nJo,jm\nSam Lee,sl1\n").added == []


@pytest.mark.parametrize(
    ("roster", "options", "cause"),
    [
        ("name\nada\n", {}, "needs a column called student"),
        ("student\n", {}, "has 0 students"),
        ("student\nada\nAda\n", {}, "2 rows for 'ada'"),
        ("student\nLovelace, Ada\n", {}, "Row 2 .* more cells than headings"),
        ("student\nada\n", {"questions": ["countin"]}, 'Did you mean "counting"'),
        ("student\nada\n", {"source": "x = 1 +"}, "line 1: This is not valid Python"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(tmp_path, roster, options, cause):
    with pytest.raises(CourseError, match=cause):
        set_exam(tmp_path, roster, **options)
    assert not (tmp_path / "exam").exists()


def test_a_name_stays_text(tmp_path):
    set_exam(tmp_path, "student\n=<b>$a$</b>\n", questions=[], title="<i>*T*")
    page = next((tmp_path / "exam/printable").iterdir()).read_text("utf-8")
    heading = "".join(load(tmp_path / "exam", stems(tmp_path / "exam")[0])["cells"][0]["source"])
    assert "=&lt;b&gt;$a$" in page and "<i>*" not in page and not re.search("<[bi]>|[$]", heading)
    assert read_csv(tmp_path / "exam/answers.csv")[0]["student"].startswith("'=")


def test_a_short_seed_and_too_few_variants_are_said(tmp_path):
    few = PRIVATE.replace("100, 999", "100, 101").replace("3, 99", "3, 3")
    roster = "student\n" + "\n".join("abcde")
    said = str(set_exam(tmp_path, roster, questions=[], source=few, seed="7").notices)
    assert "short enough for a student to find" in said
    assert "q1_two_layers has too few variants: 2 students have" in said
