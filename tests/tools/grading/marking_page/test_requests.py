"""The marking page's server, without a browser: who gets in, and what each change does."""

import itertools
import json
import random
import shutil
import sqlite3
import threading
import zipfile
from contextlib import ExitStack, closing

import pytest

from course_lib.errors import CourseError
from course_tools.bootstrap import ROOT
from course_tools.grading.deadlines.terms import DeadlineOptions
from course_tools.grading.folder import GradeFolder
from course_tools.grading.marking_page.ordering import similar_together
from course_tools.grading.marks.log import open_log
from course_tools.grading.marks.markable import digest
from tests.tools.grading.classroom import (
    FULL,
    RIGHT,
    SHEET,
    blank,
    enter,
    grade,
    lay_out,
    read_csv,
    uploaded,
)
from tests.tools.grading.marking_page.serving import (
    COLUMN,
    TOKEN,
    WHY,
    answering,
    client_for,
    submission_view,
)

ADA, BOB, CYD, FAY, GUS, HAL = "ada (1)", "bob (2)", "cyd (3)", "fay (6)", "gus (7)", "hal (8)"
_ids = itertools.count()


@pytest.fixture
def client(out):
    with client_for(out) as client:
        yield client


class Page:
    """Sends what the page's script would, and hears of others' marks only when it asks."""

    def __init__(self, client, who):
        self.client, self.who = client, who
        self.look()

    def get(self, path):
        return self.client.get(f"/api/{path}", headers=TOKEN).json

    def look(self):
        news = self.post()
        self.seen, self.items = news["head"], [each["item"] for each in news["rubrics"][WHY]]
        self.answers = self.get("class")["questions"][0]["answers"]

    def post(self, *changes):
        return self.client.post("/api/sync", json={"changes": changes}, headers=TOKEN).json

    def change(self, kind, exercise=WHY, **fields):
        return {"kind": kind, "id": str(next(_ids)), "who": self.who, "exercise": exercise} | fields

    def marking(self, student, *ticks, exercise=WHY, answer=None, **fields):
        if ticks:
            fields["score"] = {"ticks": [self.items[n - 1]["id"] for n in ticks]}
        answers = {digest(student): answer or self.answers.get(digest(student), "")}
        return self.change("mark", exercise, answers=answers, seen=self.seen, **fields)

    def mark(self, *args, **fields):
        return [*self.post(self.marking(*args, **fields))["refused"].values()]

    def set_item(self, number, **fields):
        before = self.items[number - 1] if number else None
        change = self.change("item", item=(before or {}) | fields, before=before)
        return [*self.post(change)["refused"].values()]

    def on_submission(self, student, exercise, points):
        html = self.get(f"submission/{digest(student)}")["html"]
        answer = html.split(f'data-exercise="{exercise}" data-answer="')[1].split('"')[0]
        return self.mark(student, exercise=exercise, answer=answer, score={"points": points})


@pytest.fixture
def ann(client):
    return Page(client, "Ann")


@pytest.fixture
def bo(client):
    return Page(client, "Bo")


def graded(out, student, column=WHY):
    return grade(None, out)[1][student][column]


def mark_of(out, student):
    with open_log(out / "marks.sqlite") as log:
        return log.mark((student, WHY))


@pytest.mark.parametrize("path", ["/", "/api/class", "/static/main.js", "/files/report.html"])
def test_nothing_is_served_without_the_token(client, path):
    for address in (path, f"{path}?token=wrong", f"{path}?token=", f"{path}?token=é"):
        assert client.get(address).status_code == 403
    with client.get(f"{path}?token=secret") as response:
        assert response.status_code == 200
        assert "script-src 'self';" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    "header",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:8888"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example"},
    ],
)
def test_another_sites_request_is_refused_even_with_the_token(client, ann, out, header):
    body = {"changes": [ann.marking(ADA, 1)]}
    assert client.post("/api/sync", json=body, headers=TOKEN | header).status_code == 403
    assert mark_of(out, ADA).is_blank


def test_a_link_in_an_email_opens_it_and_the_cookie_changes_nothing(client):
    assert client.get("/?token=secret", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200
    with client.get("/files/report.html") as response:
        assert response.status_code == 200
    assert client.post("/api/sync", json={}).status_code == 403
    for private in ("files/.state/class.json", "files/marks.sqlite", "picture/lock"):
        assert client.get(f"/{private}").status_code == 404


def test_equal_answers_are_one_and_similar_ones_are_neighbours(ann):
    names = [sorted(each["students"].values()) for each in ann.get(f"question/{WHY}")["answers"]]
    assert [BOB, CYD] in names and len(names) == 5
    assert abs(names.index([ADA]) - names.index(["eve (5)"])) == 1


def test_answers_on_one_subject_come_in_one_run():
    rng = random.Random(0)
    subjects = [[f"word{subject}x{n}" for n in range(12)] for subject in range(8)]
    labels = [rng.randrange(8) for _ in range(200)]
    texts = [" ".join([*rng.sample(subjects[each], 8), "and so on"]) for each in labels]
    order = similar_together(texts)
    assert sorted(order) == list(range(200))
    assert len([*itertools.groupby(labels[at] for at in order)]) == 8


def test_answers_that_point_to_their_own_documents_are_not_equal(ann, out, tmp_path):
    both = {"hw.ipynb": answering("See my PDF."), "answer.pdf": b"%PDF-1.7"}
    late = {f"{who}/{name}": data for who in ("ivy", "jon") for name, data in both.items()}
    grade(lay_out(tmp_path / "late", late), out)
    answers = ann.get(f"question/{WHY}")["answers"]
    assert [len(each["students"]) for each in answers if "answer.pdf" in each["html"]] == [1, 1]


def test_ticks_reach_the_grades_the_upload_and_both_kinds_of_feedback(ann, out):
    ann.mark(ADA, 1, 3, comment="Say <why>.")
    assert graded(out, ADA) == "2"
    assert uploaded(out, "ID", COLUMN)["1"] == f"{FULL + 2:g}"
    page = (out / "feedback" / f"{ADA}.html").read_text(encoding="utf-8")
    assert (page.count("1 of 1<"), page.count("0 of 1<")) == (2, 1) and "Say &lt;why&gt;." in page
    with zipfile.ZipFile(out / "feedback.zip") as archive:
        assert b"(0 of 1) A dot product" in archive.read("ada_1_11_feedback.ipynb")


def test_an_items_worth_changes_every_answer_that_has_it(ann, bo, out):
    ann.mark(ADA, 1, 2)
    bo.mark(BOB, 2)
    bo.mark(CYD, score={"points": 1})
    assert not ann.set_item(2, worth=0.5)
    assert [mark_of(out, each).points for each in (ADA, BOB, CYD)] == [1.5, 0.5, 1]
    bo.mark(BOB, 2, 3)  # Bo has not heard of it, and that is no conflict
    assert (mark_of(out, BOB).points, mark_of(out, BOB).conflict) == (1.5, "")
    assert "Another marker has changed that item" in bo.set_item(2, worth=2)[0]
    ann.look()
    ann.set_item(2, removed=True)
    assert [graded(out, each) for each in (ADA, BOB)] == ["1", "1"]


def test_points_stay_between_nothing_and_full_marks(ann, out):
    ann.set_item(None, id="slip", text="A wrong sign.", worth=-2)
    ann.set_item(None, id="more", text="An example.", worth=1)
    assert "from -3 to 3" in ann.set_item(None, id="big", text="All.", worth=4)[0]
    ann.look()
    ann.mark(ADA, 1, 4)
    ann.mark(BOB, 1, 2, 3, 5)
    assert "takes from 0 to 3 points" in ann.mark(CYD, score={"points": 3.5})[0]
    assert [mark_of(out, each).points for each in (ADA, BOB, CYD)] == [0, 3, None]


def test_points_given_unseen_are_a_conflict_that_holds_back_the_upload(ann, bo, out):
    ann.mark(ADA, 1)
    bo.mark(ADA, 1)  # they agree so far
    assert not mark_of(out, ADA).conflict
    bo.mark(ADA, 1, 2)
    bo.mark(ADA, 1, 2, 3)
    assert mark_of(out, ADA).conflict == "1 from Ann and 3 from Bo"
    ann.set_item(1, worth=0.5)
    assert mark_of(out, ADA).conflict == "0.5 from Ann and 2.5 from Bo"
    run, rows = grade(None, out)
    assert "two marks" in rows[ADA]["status"] and run.problems
    assert not (out / "upload.csv").exists()
    ann.look()
    ann.mark(ADA, 2, 3)
    assert (graded(out, ADA), graded(out, ADA, "status")) == ("2", "ok")
    assert (out / "upload.csv").exists()


def test_two_comments_typed_at_once_are_both_kept_without_their_drafts(ann, bo, out):
    for page, text in [(ann, "Go"), (bo, "Wh"), (ann, "Good"), (bo, "Why?"), (ann, "Good.")]:
        page.mark(ADA, comment=text)
    assert sorted(mark_of(out, ADA).comment.splitlines()) == ["Good.", "Why?"]


def test_a_change_that_is_sent_twice_counts_once(ann, out):
    first, second = ann.marking(ADA, 1), ann.marking(ADA, 1, 2)
    draft = ann.marking(ADA, comment="Go", revision=1)
    ann.post(first, second, draft | {"comment": "Good.", "revision": 2})
    ann.post(first, draft)
    assert (mark_of(out, ADA).points, mark_of(out, ADA).comment) == (2, "Good.")


def test_a_spreadsheet_and_the_page_work_side_by_side(ann, out):
    shutil.copy(out / "marks.csv", out / ".old.csv")
    ann.mark(ADA, 1, 2)
    ann.mark(BOB, 1)
    grade(None, out)
    enter(out, [(ADA, WHY, "2", "Nice."), (BOB, WHY, "0.5", "")])
    grade(None, out)
    ann.set_item(1, worth=2)  # a comment leaves the ticks, and typed points replace them
    assert [graded(out, each) for each in (ADA, BOB)] == ["3", "0.5"]
    enter(out, [(ADA, WHY, "1", ""), (CYD, WHY, "1", "")], source=".old.csv")
    assert graded(out, CYD) == "1"
    assert mark_of(out, ADA).conflict == "3 in marks.csv and 1 in another copy of marks.csv"


def test_runs_for_the_page_do_not_pile_up_copies_of_the_sheet(ann, out):
    for ticks in ([1], [1, 2], [3]):
        ann.mark(ADA, *ticks)
        grade(None, out)
    assert not [*out.glob("marks-history/0*")]
    assert {row["student"]: row["points"] for row in read_csv(out / "marks.csv")}[ADA] == "1"


def test_a_mark_belongs_to_the_answer_that_was_on_screen(ann, out, tmp_path):
    edition = ann.post()["edition"]
    grade(lay_out(tmp_path / "late", {"ada_1_99_hw.ipynb": answering("Now I know.")}), out)
    ann.mark(ADA, 1, 2)
    assert graded(out, ADA, "status") == f"{WHY} changed since marked"
    assert ann.post()["edition"] != edition
    ann.look()
    ann.mark(ADA, 1, 2)
    assert graded(out, ADA, "status") == "ok"


def test_flags_are_settled_by_an_override_or_by_accepting_them(ann, out, tmp_path):
    versions, pdf = graded(out, GUS, "status"), graded(out, FAY, "status")
    ann.on_submission(HAL, "softmax", 3)
    ann.on_submission(GUS, f"flag: {versions}", 0)
    ann.on_submission(FAY, f"flag: {pdf}", 0)
    assert [graded(out, each, "status") for each in (HAL, GUS, FAY)] == ["ok", "ok", pdf]
    ann.on_submission(FAY, "total", 12)
    assert (graded(out, FAY, "status"), graded(out, FAY, "total")) == ("ok", "12")
    again = {"gus_7_21_a.ipynb": answering("Other words."), "gus_7_22_b.ipynb": RIGHT}
    assert grade(lay_out(tmp_path / "late", again), out)[1][GUS]["status"] == versions


def test_a_student_whom_the_gradebook_lacks_cannot_be_waved_through(ann, out, tmp_path):
    grade(lay_out(tmp_path / "late", {"ivy_9_29_hw.ipynb": RIGHT}), out)
    html = ann.get(f"submission/{digest('ivy (9)')}")["html"]
    assert "not in the gradebook" in html and "checkbox" not in html


def test_a_submission_shows_its_penalty_its_text_cells_and_signs_of_copying(tmp_path):
    stranded = json.loads(blank())
    stranded["cells"].insert(1, {"cell_type": "raw", "source": "def softmax(x): return unrun"})
    solved = (ROOT / "solutions" / f"{SHEET}.ipynb").read_bytes()
    files = {
        "W_ada_attempt_2026-03-03-12-00-00_hw.ipynb": json.dumps(stranded).encode(),
        "W_bo_attempt_2026-03-01-12-00-00_hw.ipynb": solved,
    }
    deadline = DeadlineOptions(due="2026-03-01 23:59", late_percent=10)
    grade(lay_out(tmp_path / "in", files), tmp_path / "out", deadline=deadline)
    views = [submission_view(tmp_path / "out", name) for name in ("ada", "bo")]
    for words in ("2 days late, so 20% is taken", "unrun"):
        assert [words in view for view in views] == [True, False]
    assert ["signs of copying" in view for view in views] == [False, True]


def test_a_bad_request_is_answered_with_its_cause(client, ann):
    response = client.post("/api/sync", json={"changes": [{"kind": "mark"}]}, headers=TOKEN)
    assert response.status_code == 400 and "missing required field" in response.text
    assert "no longer being graded" in ann.mark("nobody", 1)[0]
    assert "10,000 characters" in ann.mark(ADA, comment="x" * 10_001)[0]
    assert "not a written question" in client.get("/api/question/softmax", headers=TOKEN).text


def test_a_log_of_version_1_opens_whole(out):
    enter(out, [(ADA, WHY, "2.5", "Good.")])
    grade(None, out)
    with closing(sqlite3.connect(out / "marks.sqlite")) as database:
        database.executescript(
            "ALTER TABLE entries DROP COLUMN ticks; ALTER TABLE entries DROP COLUMN on_page;"
            "DROP TABLE items; DROP TABLE markers; DROP TABLE received; PRAGMA user_version = 1"
        )
    assert (mark_of(out, ADA).points, mark_of(out, ADA).comment) == (2.5, "Good.")


def test_a_lost_log_is_made_again_with_its_rubric(ann, out, tmp_path):
    ann.mark(ADA, 1, 2)
    ann.set_item(1, worth=0.5)
    before = grade(None, out)[0].results
    copy = shutil.copytree(out, tmp_path / "copy", ignore=shutil.ignore_patterns("*.sqlite"))
    after = grade(None, copy)[0].results
    assert (after.marks, after.rubrics) == (before.marks, before.rubrics)


def test_while_it_is_served_grading_waits_and_a_second_server_is_refused(out):
    folder, runs = GradeFolder(out), []
    with folder.being_marked(), ExitStack() as first_run:
        first_run.enter_context(folder.locked())
        second = threading.Thread(target=lambda: runs.append(grade(None, out)))
        second.start()
        with pytest.raises(CourseError, match="Another `course mark`"), folder.being_marked():
            pass
        assert not runs
        first_run.close()
        second.join()
    assert runs
