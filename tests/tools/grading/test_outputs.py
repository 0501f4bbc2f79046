"""What a run leaves in the grade folder, and that running it again loses nothing."""

import json
import re
from html.parser import HTMLParser

import pytest

from course_lib.errors import CourseError
from course_tools.grading import running
from course_tools.grading.reports.overview import survey
from tests.tools.grading.classroom import (
    EXERCISES,
    GLOBAL_MAXIMUM,
    grade,
    lay_out,
    notebook,
    read_csv,
)

MARKUP = "<script>alert(1)</script><img src=x>"
ODD = "def attention_scores(q, k):\n    return np.{}(q @ k.mT)"
BOTH = """def softmax(x, axis=-1):
    e = np.exp(x - x.max())
    return e / e.sum(axis=-1, keepdims=True)"""
FILES = {
    "=1+1.ipynb": notebook(why_scale=f"why_scale = '=2+2 {MARKUP}'"),
    "<b>old&.ipynb": notebook(softmax=f"def softmax(x, axis=-1):\n    raise OSError('{MARKUP}')"),
    **{f"max{n}.ipynb": notebook(softmax=GLOBAL_MAXIMUM, after=[f"{n}"]) for n in range(3)},
    "axis.ipynb": notebook(softmax=EXERCISES["softmax"].wrong_sources()["axis_ignored"]),
    "both.ipynb": notebook(softmax=BOTH),
    "sin1.ipynb": notebook(attention_scores=ODD.format("sin")),
    "sin2.ipynb": notebook(attention_scores=ODD.format("sin") + " * 1"),
    "cos.ipynb": notebook(attention_scores=ODD.format("cos")),
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    root = tmp_path_factory.mktemp("class")
    run, rows = grade(lay_out(root / "in.zip", FILES), root / "out", seed=5)
    return root, run, rows


def tags_in(page):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    return tags


def test_a_students_text_stays_text_and_every_page_stands_alone(graded):
    out = graded[0] / "out"
    pages = [path.read_text("utf-8") for path in out.rglob("*.html")]
    assert len(pages) == len(FILES) + 2
    assert sum("&lt;script&gt;alert(1)" in page for page in pages) >= 3
    for page in pages:
        for tag, attributes in tags_in(page):
            assert tag not in ("script", "img", "iframe") and "src" not in attributes
            assert not attributes.get("href", "").startswith("http")


def test_a_formula_stays_text_in_a_spreadsheet(graded):
    out = graded[0] / "out"
    assert (out / "grades.csv").read_bytes().startswith(b"\xef\xbb\xbfstudent,status,total,max,")
    assert "'=1+1" in graded[2]
    cells = [
        c for name in ("grades", "marks") for r in read_csv(out / f"{name}.csv") for c in r.values()
    ]
    assert not [cell for cell in cells if cell.startswith("=")]


def test_the_report_counts_every_mistake_and_groups_the_unnamed_by_step(graded):
    root, run, _ = graded
    overview = survey(run.results)
    counts = [(group.way, len(group.students)) for group in overview.mistakes]
    assert counts == [("global_maximum", 4), ("axis_ignored", 1), ("total_along_last_axis", 1)]
    groups = sorted([student.student for student in group.students] for group in overview.unnamed)
    assert groups == [["<b>old&"], ["cos", "sin1", "sin2"]]
    assert overview.tallies["softmax"].counts["full"] == 4
    report = re.sub(r"\s+", " ", (root / "out" / "report.html").read_text("utf-8"))
    assert report.index("global maximum") < report.index("always runs along the last axis")
    assert "first wrong at the scaled scores" in report


def test_written_answers_stand_beside_the_marking_guide(graded):
    page = (graded[0] / "out" / "written.html").read_text("utf-8")
    assert "Softmax depends on the gaps" in page and "The ranking stays" in page
    for path in (graded[0] / "out" / "feedback").iterdir():
        assert "Softmax depends on the gaps" not in path.read_text("utf-8")


@pytest.mark.slow
def test_an_interrupted_run_goes_on_and_ends_the_same_with_any_jobs(graded, tmp_path, monkeypatch):
    root, real = graded[0], running.grade_work

    def four_then_ctrl_c(*args, **kwargs):
        stream = real(*args, **kwargs)
        yield from (next(stream) for _ in range(4))
        stream.close()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(running, "grade_work", four_then_ctrl_c)
        grade(root / "in.zip", tmp_path, seed=5, jobs=3)
    run, _ = grade(root / "in.zip", tmp_path, jobs=1)
    assert run.newly_graded == len(FILES) - 4
    assert (tmp_path / "grades.csv").read_bytes() == (root / "out" / "grades.csv").read_bytes()
    assert run.results == graded[1].results


def test_the_results_have_a_format_and_a_newer_one_is_not_overwritten(graded, tmp_path):
    results = json.loads((graded[0] / "out" / "results.json").read_bytes())
    assert (results["format"], results["seed"]) == (3, 5)
    (tmp_path / "results.json").write_text(json.dumps(results | {"format": 4}))
    with pytest.raises(CourseError, match="newer version"):
        grade(graded[0] / "in.zip", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["results.json"]


def test_someone_elses_grades_are_not_overwritten(graded, tmp_path):
    (tmp_path / "grades.csv").write_text("mine")
    with pytest.raises(CourseError, match="did not write"):
        grade(graded[0] / "in.zip", tmp_path)
    assert (tmp_path / "grades.csv").read_text() == "mine"
