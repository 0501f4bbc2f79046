"""`course term`. Every total here is worked out by hand, from marks that were entered whole."""

import random
import shutil
import zipfile
from fractions import Fraction
from itertools import combinations

import pytest
from bs4 import BeautifulSoup

from course_lib.errors import CourseError
from course_tools.bootstrap import ROOT
from course_tools.cli.term import main
from course_tools.grading.deadlines.terms import DeadlineOptions
from course_tools.grading.intake.owners import Person
from course_tools.grading.marks.log import open_log
from course_tools.grading.records import Mark
from course_tools.grading.term.parts import Entry
from course_tools.grading.term.people import join
from course_tools.grading.term.run import TermOptions, run_term
from course_tools.grading.term.weights import Scheme
from tests.compatibility.surface import RELEASED
from tests.tools.grading.classroom import (
    FULL,
    LOW,
    RIGHT,
    SLIP,
    WEAK,
    enter,
    grade,
    lay_out,
    read_csv,
    uploaded,
    written,
)

pytestmark = pytest.mark.usefixtures("each_notebook_is_run_once")
POINTS = 17  # of worksheet 01, with its written question
CANVAS = """Student,ID,SIS Login ID,Section,Week (7),Final (8)
    Points Possible,,,,100,50
"Lovelace, Ada",1,al,A,,
"Böhm, Bo",2,bb,A,{excused},
"Young, Cy",3,cy,A,,
"Never, Seen",4,ns,A,,
"""


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def graded(tmp_path):
    def graded(name, files, **options):
        """A file is a notebook, or the percentage that a marker gives it."""
        work = {file: RIGHT if isinstance(own, int) else own for file, own in files.items()}
        out = tmp_path / name
        run, _ = grade(lay_out(tmp_path / "in" / name, work), out, seed=1, **options)
        marks = [
            (student.student, "total", f"{own * POINTS / 100:g}", "")
            for student in run.results.students
            for file, own in files.items()
            if isinstance(own, int) and any(file.endswith(f) for f in student.files.values())
        ]
        if marks:
            enter(out, marks)
            grade(None, out)
        return out

    return graded


@pytest.fixture
def term(tmp_path):
    def term(*folders, **options):
        done = run_term(folders, tmp_path / "term", TermOptions(**options))
        rows = read_csv(tmp_path / "term/term.csv")
        return done, {row["student"]: row["percent"] for row in rows}

    return term


@pytest.fixture
def weeks(graded):
    return [
        graded("week1", {"ada.ipynb": 100, "bo.ipynb": 50, "cy.ipynb": 80}),
        graded("week2", {"ada.ipynb": 90, "bo.ipynb": 70}),
        graded("week3", {"ada.ipynb": 80, "bo.ipynb": 60, "cy.ipynb": 20}),
        graded("exam", {"ada.ipynb": 10, "bo.ipynb": 100, "cy.ipynb": 30}),
    ]


@pytest.mark.slow
def test_totals_equal_a_hand_calculation(weeks, term, tmp_path, capsys):
    def percents(**options):
        return [*term(*weeks, **options)[1].values()]

    assert percents() == ["70", "70", "32.5"]
    assert [[*row.items()] for row in read_csv(tmp_path / "term/term.csv")][2] == [
        *[("student", "cy"), ("week1", "80"), ("week2", "0"), ("week3", "20")],
        *[("exam", "30"), ("percent", "32.5")],
    ]
    for weights in ("1,1,1,2", "1 1 1 2", "exam=2", "exam=40%", "20%,20%,20%,40%", "./exam/=2"):
        assert percents(weights=[weights]) == ["58", "76", "32"]  # ada: (270 + 2 * 10) / 5
    assert percents(drop_lowest=1) == ["90", "76.67", "43.33"]
    assert percents(weights=["1,1,0,0"]) == ["95", "60", "40"]
    assert percents(excuse=["cy=week2"]) == ["70", "70", "43.33"]
    assert percents(excuse=["cy=week2"], drop_lowest=2) == ["95", "85", "80"]

    arguments = "week1 week2 week3 exam --out term --weights exam=40% --drop-lowest 1 --keep exam"
    with pytest.raises(SystemExit, match="0"):
        main(arguments.split())
    rows = read_csv(tmp_path / "term/term.csv")
    assert [row["percent"] for row in rows] == ["61", "79", "42"]  # ada: 0.6 * 95 + 0.4 * 10
    assert "exam   40.0%  3 scored; never dropped" in capsys.readouterr().out

    for options, message in [
        ({"weights": ["1,2"]}, "2 numbers for 4 folders"),
        ({"weights": ["1,1,1,-2"]}, "'-2' is not a weight"),
        ({"weights": ["1,1,1,nan"]}, "'nan' is not a weight"),
        ({"weights": ["0,0,0,0"]}, "more than 0"),
        ({"weights": ["exam=2,5"]}, "Name a folder for each"),
        ({"weights": ["final=2"]}, "'final', which is not one of the folders"),
        ({"weights": ["exam=100%"]}, "leave nothing"),
        ({"weights": ["exam=0.4"]}, "exam=40%"),
        ({"drop_lowest": 3, "keep": ["exam"]}, "none of the 3 folders"),
        ({"excuse": ["di=exam"]}, "--excuse needs a name"),
        ({"same": ["ada=di"]}, "--same needs two names"),
        ({"column": "Final"}, "--gradebook"),
    ]:
        with pytest.raises(CourseError, match=message):
            percents(**options)


def test_the_drop_is_the_best_of_all_and_never_lowers_a_total():
    rng = random.Random(0)
    for _ in range(300):
        weights = {name: Fraction(rng.choice([1, 1, 2, 5, 40])) for name in "abcdefx"}
        scores = {name: rng.choice([0, 100, rng.uniform(0, 100)]) for name in weights}
        drop, share = rng.randrange(6), weights["x"] / sum(weights.values())
        best = max(
            sum(weights[name] * scores[name] for name in own) / sum(weights[name] for name in own)
            for own in combinations("abcdef", 6 - drop)
        )
        total, dropped = Scheme(weights, drop, {"x"}).total(scores)
        assert total == pytest.approx((1 - share) * best + share * scores["x"])
        assert len(dropped) == drop and "x" not in dropped
        assert total >= Scheme(weights).total(scores)[0] - 1e-9


def test_the_lowest_score_is_not_always_the_one_to_drop():
    scheme = Scheme({"quiz": Fraction(1), "project": Fraction(10), "sheet": Fraction(1)}, drop=1)
    assert scheme.total({"quiz": 40, "project": 50, "sheet": 100}) == (70, ["project"])


@pytest.mark.slow
def test_the_gradebook_joins_the_names_and_is_filled(graded, term, tmp_path):
    book = written(tmp_path / "book.csv", CANVAS.format(excused="EX"))
    files = {"lovelaceada_1_11_a.ipynb": 100, "youngcy_3_13_c.ipynb": 40, "gone_9_19_g.ipynb": 30}
    first = graded("week1", files, gradebook=book, column="Week")
    second = graded("exam", {"al.ipynb": 50, "Bo Bohm.ipynb": 90, "cy.pdf": b"%PDF-1.7"})
    done, percents = term(first, second, gradebook=book, column="Final")
    assert percents == {
        **{"Bo Bohm": "90", "gone (9)": "15", "lovelaceada (1)": "75"},
        **{"Never, Seen (4)": "0", "youngcy (3)": ""},
    }
    assert uploaded(tmp_path / "term", "ID", "Final") == {"1": "37.5", "2": "45", "3": "", "4": ""}
    said = "\n".join(done.upload)
    assert "not filled in (1): gone (9)" in said and "exam: a PDF" in said and "Never" in said

    named = term(first, second, gradebook=book, column="Final", excuse=["Cy Young=exam"])[1]
    assert named["youngcy (3)"] != ""

    with pytest.raises(CourseError, match=r"no column called.*upload\.csv is out of date"):
        term(first, second, gradebook=book, column="Midterm")
    assert not list((tmp_path / "term").glob("*upload.csv"))


@pytest.mark.slow
def test_moodles_numbers_join_nobody(graded, term, tmp_path):
    def week(name, people):
        rows = [
            f"Participant {n},{who},{login}@x.org,,100" for n, (who, login, _) in people.items()
        ]
        text = "\n".join(["Identifier,Full name,Email address,Grade,Maximum Grade", *rows])
        files = {f"{w}_{n}_assignsubmission_file/{n}.ipynb": p for n, (w, _, p) in people.items()}
        return graded(name, files, gradebook=written(tmp_path / f"{name}.csv", text))

    first = week("a", {1: ("Li Wei", "li", 100), 2: ("Li Wei", "wei", 20), 3: ("Cy Y", "cy", 60)})
    second = week("b", {3: ("Li Wei", "li", 80), 4: ("Li Wei", "wei", 40), 1: ("Cy Z", "cy", 50)})
    assert term(first, second)[1] == {"Li Wei (1)": "90", "Li Wei (2)": "30", "Cy Y (3)": "55"}


def joined(*folders, same=(), apart=()):
    """Each folder is a layout and its labels. Gives the joined, the doubted, and the notices."""
    entries, notices = [], []
    for at, (layout, *labels) in enumerate(folders):
        for label in labels:
            name, _, id = label.removesuffix(")").partition(" (")
            entries.append(Entry(f"week{at}", label, [(layout, Person(name, id))]))
    people = join(entries, same, apart, notices)
    groups = [[e.label for e in person.entries] for person in people if person.entries[1:]]
    return groups, [person.label for person in people if person.may_be], " ".join(notices)


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        (("canvas", "lovelaceada (1)"), ("canvas", "kingada (1)"), "names differ"),
        (("canvas", "lovelaceada (1)"), ("moodle", "Ada Lovelace (7)"), "written differently"),
        (("canvas", "lovelaceada (1)"), ("plain", "1"), "written differently"),
        (("plain", "José_Muñoz"), ("plain", "munoz-jose"), "written differently"),
        (("plain", "al@x.org"), ("blackboard", "al"), "written differently"),
        (("moodle", "Ada Lovelace (1)"), ("moodle", "Ada Lovelace (7)"), ""),
        (("plain", "Ada"), ("plain", "ada"), ""),
        (("canvas", "liwei (1)"), ("canvas", "liwei (2)"), "doubt"),
        (("plain", "ada lovelace"), ("plain", "ada lovelase"), "doubt"),
        (("plain", "Ada King Lovelace"), ("plain", "Ada Lovelace"), "doubt"),
        (("plain", "Ada Lovelace"), ("blackboard", "alovelace"), "doubt"),
        (("plain", "ada_hw1"), ("plain", "ada_hw2"), "doubt"),
        (("moodle", "Ada Lovelace (1)"), ("moodle", "Bo Bohm (1)"), "two"),
        (("canvas", "smithjan (1)"), ("canvas", "smithjane (2)"), "two"),
        (("plain", "s1001"), ("plain", "s1002"), "two"),
    ],
)
def test_two_names_are_joined_doubted_or_two_people(first, second, outcome):
    groups, doubted, said = joined(first, second)
    assert bool(groups) == (outcome not in ("doubt", "two"))
    assert len(doubted) == 2 * (outcome == "doubt")
    assert outcome in said if groups and outcome else not said


def test_namesakes_are_not_guessed_at_and_can_be_settled():
    folders = ("moodle", "Li Wei (1)", "Li Wei (2)"), ("moodle", "Li Wei (8)", "Li Wei (9)")
    groups, doubted, _ = joined(*folders)
    assert not groups and len(doubted) == 4
    groups, doubted, _ = joined(*folders, same=["Li Wei (1)=Li Wei (9)", "Li Wei (2) = Li Wei (8)"])
    assert (groups, doubted) == ([["Li Wei (1)", "Li Wei (9)"], ["Li Wei (2)", "Li Wei (8)"]], [])
    assert joined(("plain", "jan"), ("moodle", "Jan (4)"), apart=["jan"])[:2] == ([], [])


def test_a_folder_with_another_kind_of_name_is_refused():
    logins, numbers = [f"user{n}" for n in range(12)], [f"{900 + n}" for n in range(12)]
    with pytest.raises(CourseError, match="12 of the 12 students in week0 are found nowhere else"):
        joined(("blackboard", *logins), ("plain", *numbers))


@pytest.mark.slow
def test_a_doubt_leaves_no_total_until_it_is_settled(graded, term):
    first = graded("week1", {"lovelace.ipynb": 100, "bo.ipynb": 40, "cy.ipynb": 10})
    second = graded("week2", {"lovelase.ipynb": 50, "bo.pdf": b"%PDF-1.7", "di.ipynb": 30})
    done, percents = term(first, second)
    assert percents == {"bo": "", "cy": "5", "di": "15", "lovelace": "", "lovelase": ""}
    assert "Found in only one folder, with 0 for the rest: cy in week1, di in week2" in str(
        done.notices
    )
    enter(second, [("bo", "total", "0", "")])
    grade(None, second)
    done, percents = term(first, second, same=["lovelace=lovelase", "cy=di"])
    assert percents == {"bo": "20", "cy": "20", "lovelace": "75"}
    assert [row.flags for row in done.unsettled] == [["week2: a PDF, not a notebook"]]
    assert term(first, second, apart=["lovelase"])[1]["lovelace"] == "50"


@pytest.mark.slow
def test_a_teams_grade_goes_to_its_members_once_they_are_known(graded, term, tmp_path):
    first = graded("week1", {"ada_1_11_a.ipynb": 100, "bo_2_12_b.ipynb": 40})
    second = graded("week2", {"group1_1_21_g.ipynb": 80})
    assert term(first, second)[1] == {"ada (1)": "90", "bo (2)": ""}
    groups = "name,canvas_user_id,group_name\nAda,1,Group 1\nBo,2,Group 1\n"
    grade(None, second, groups=written(tmp_path / "groups.csv", groups))
    assert term(first, second)[1] == {"ada (1)": "90", "bo (2)": "60"}


@pytest.mark.slow
def test_marks_that_the_grades_do_not_have_yet_stop_it(graded, term):
    week = graded("week1", {"ada.ipynb": RIGHT, "bo.ipynb": WEAK})
    done, percents = term(week)
    assert percents == {"ada": "100", "bo": f"{100 * LOW / FULL:.2f}"}
    assert "Not final: written answers have no mark yet in week1 (2)" in done.notices[0]

    enter(week, [("ada", "why_scale", "0", ""), ("bo", "why_scale", "3", "")])
    before = {path: path.read_bytes() for path in week.rglob("*") if path.is_file()}
    with pytest.raises(CourseError, match=r"newer than its grades\. Run `course grade --out"):
        term(week)
    assert before == {path: path.read_bytes() for path in week.rglob("*") if path.is_file()}
    grade(None, week)
    done, percents = term(week)
    assert (percents, done.notices) == ({"ada": "82.35", "bo": "64.71"}, [])  # 14 and 11 of 17

    with open_log(week / "marks.sqlite") as log, log.transaction():
        log.set(Mark("ada", "why_scale", 2), "Ann", disputed=True, on_page=True)
    with pytest.raises(CourseError, match="newer than its grades"):
        term(week)
    grade(None, week)
    assert term(week)[1] == {"ada": "", "bo": "64.71"}
    enter(week, [("bo", "why_scale", "30", "")])
    with pytest.raises(CourseError, match="outside 0 to 3"):
        term(week)


def test_the_penalty_for_lateness_is_in_the_total(graded, term):
    files = {
        "hw_ada_attempt_2030-01-01-12-00-00_a.ipynb": 100,
        "hw_bo_attempt_2030-01-03-12-00-00_b.ipynb": 50,
    }
    week = graded("week1", files, deadline=DeadlineOptions("2030-01-01 23:59", "10"))
    done, percents = term(week)
    assert (percents, done.unsettled) == ({"ada": "100", "bo": "40"}, [])


def test_folders_of_earlier_formats_are_read_and_left_as_they_are(term, tmp_path):
    first = shutil.copytree(RELEASED / "graded", tmp_path / "old/graded")
    with zipfile.ZipFile(ROOT / "tests/compatibility/grade_folder_format_2.zip") as archive:
        archive.extractall(tmp_path / "newer")
    second = tmp_path / "newer/graded"
    files = [path for top in (first, second) for path in top.rglob("*") if path.is_file()]
    before = [path.read_bytes() for path in files]
    term(first, second)
    rows = {row["student"]: row for row in read_csv(tmp_path / "term/term.csv")}
    for folder, column in ((first, "old/graded"), (second, "newer/graded")):
        for row in read_csv(folder / "grades.csv"):
            expected = 100 * float(row["total"]) / float(row["max"])
            assert float(rows[row["student"]][column]) == pytest.approx(expected, abs=0.005)
    assert before == [path.read_bytes() for path in files]
    assert not (first / "marks.sqlite").exists()

    results = first / "results.json"
    results.write_bytes(results.read_bytes().replace(b'"format":1', b'"format":99'))
    with pytest.raises(CourseError, match="newer version"):
        term(first)


def test_wrong_folders_are_refused_and_an_edited_table_is_kept(out, term, tmp_path):
    with pytest.raises(CourseError, match="are one folder"):
        term(out, out / ".." / out.name)
    with pytest.raises(CourseError, match="is not a grade folder"):
        term(out, tmp_path)
    with pytest.raises(CourseError, match="is a grade folder"):
        run_term([out], out, TermOptions())
    done, _ = term(out, shutil.copytree(out, tmp_path / "percent"))
    assert "01_attention_basics counts twice" in str(done.notices)
    assert len(read_csv(tmp_path / "term/term.csv")[0]) == 4
    term(out)
    assert not list((tmp_path / "term").glob("edited*"))
    written(tmp_path / "term/term.csv", "my letter grades")
    term(out)
    assert [p.read_text() for p in (tmp_path / "term").glob("edited*")] == ["my letter grades"]


@pytest.mark.slow
def test_the_page_says_who_is_behind_and_which_mistakes_come_back(graded, term, tmp_path):
    steady = {"ada.ipynb": 90, "bo.ipynb": 80, "=1+<i>.ipynb": 85}
    hard = {name: percent - 30 for name, percent in steady.items()}
    folders = [
        graded("a", steady | {"falls.ipynb": 100, "gone.ipynb": 80, "slips.ipynb": SLIP}),
        graded(
            "b", hard | {"falls.ipynb": 41, "low.ipynb": 20, "slips.ipynb": SLIP, "z.ipynb": SLIP}
        ),
    ]
    term(*folders)
    page = BeautifulSoup((tmp_path / "term/term.html").read_bytes(), "html.parser")
    rows = page.find(id="behind").find_next("table").find_all("tr")[1:]
    reasons = {row.td.text: row.find(class_="why").text for row in rows}
    assert reasons.keys() == {"gone", "low", "falls"}
    assert (reasons["gone"], reasons["low"]) == ("missed b", "recent work averages 20%")
    assert "points against the class" in reasons["falls"]
    (mistake,) = page.find_all(class_="mistake")
    assert (mistake.b.text, mistake.details.p.text) == ("global maximum", "slips in a, b")
    assert [cell.text for cell in mistake.find_next_siblings()] == ["17%", "29%"]  # 1 of 6, 2 of 7
    assert "=1+<i>" in page.text and "'=1+<i>" in term(*folders)[1]
    assert (tmp_path / "term" / rows[0].a["href"]).is_file()
