"""The instructors' page, from release to final grades, against a hand calculation."""

import pytest

from course_tools.authoring.keys import load_exercises
from course_tools.bootstrap import ROOT
from tests.browser import chromium
from tests.notebooks.hub import skip_except_in_ci
from tests.project.test_docs import as_arguments, blocks, commands, run
from tests.tools.grading.classroom import read_csv, uploaded
from tests.tools.grading.marking_page.serving import Marker, Server

PAGE = ROOT / "docs" / "instructors.md"
SHEETS = {"week1": "01_attention_basics", "week2": "02_self_attention"}
FOR_AN_ANSWER, FOR_THE_BROKEN_FILE = 2, 9
BLANK = "(no answer)"


def mark(browser, out):
    """Give every written answer the same points, and a total to the file that cannot be read."""
    (question,) = (each.name for each in load_exercises(SHEETS[out.name]) if each.kind == "written")
    with Server(out) as server:
        ann = Marker(browser, server.url, "Ann").open(question)
        for _ in range(int(ann.text("#progress").split()[0])):
            ann.press("p", str(FOR_AN_ANSWER), "Enter", "Enter")
        ann.sees("#state", "Every answer to this question is marked.")
        if out.name == "week1":
            ann.page.get_by_role("link", name="Marking week1").click()
            ann.open("1 flagged submission", ".mark").sees("#submission", "truncated notebook")
            ann.press("p", str(FOR_THE_BROKEN_FILE), "Enter", "y")
        ann.sees("#saving", "Saved")
        assert "are up to date" in server.stop() and not ann.errors


def shares(out):
    """Each student's share of the points before any penalty, from the exercises' own scores."""
    exercises = load_exercises(SHEETS[out.name])
    answers = {row["student"]: row["answer"] for row in read_csv(out / "marks.csv")}
    found = {}
    for row in read_csv(out / "grades.csv"):
        points = sum(float(row[each.name] or 0) for each in exercises if each.kind != "written")
        points += FOR_AN_ANSWER * (answers.get(row["student"], BLANK) not in ("", BLANK))
        found[row["student"].partition(" (")[0]] = points / sum(e.points for e in exercises)
    return found


@pytest.mark.slow
def test_the_instructors_page_takes_a_term_to_final_grades(tmp_path):
    (tmp_path / "extensions.csv").write_text(*blocks(PAGE, "csv"), encoding="utf-8")
    try:
        with chromium.browser() as browser:
            for command in commands(PAGE):
                if command.startswith("course mark"):
                    mark(browser, tmp_path / command.split()[-1])
                else:
                    run(as_arguments(command), tmp_path)
    except chromium.NoBrowserError as error:
        skip_except_in_ci(str(error))

    first, second = shares(tmp_path / "week1"), shares(tmp_path / "week2")
    first["Sample 007"] = FOR_THE_BROKEN_FILE / 17
    second["Sample 004"] *= 0.8  # two days late both times, with an extension for the first
    assert "Sample 005" in first.keys() - second.keys()  # missing work
    for week, share in (("week1", first), ("week2", second)):
        grades = uploaded(tmp_path / week, "Full name", "Grade")
        assert {name: float(grades[name]) for name in share} == pytest.approx(
            {name: 100 * each for name, each in share.items()}, abs=0.011
        )
    final = uploaded(tmp_path / "totals", "Full name", "Grade")
    assert len(final) == 13  # of whom one sat only the exam
    for name, grade in final.items():
        best_week = max(first.get(name, 0), second.get(name, 0))
        assert float(grade) == pytest.approx(50 * best_week + 50, abs=0.011), name
    assert len([*(tmp_path / "released").rglob("exercises/*.ipynb")]) == 2
