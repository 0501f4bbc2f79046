"""A worksheet's last cell, without a browser. tests/browser has its buttons."""

import json
import os
from contextlib import closing, nullcontext
from datetime import datetime

import pytest

from course_kit import hand_in
from course_kit.checking.store import load_keys
from course_kit.handing_in.panel import Panel
from course_kit.handing_in.review import review
from course_lib.errors import CourseError
from course_tools.authoring.sheets import LAST_CELL, load_source
from course_tools.catalogue import Files, graded_sheets
from course_tools.grading.intake.notebook_files import Cell, read_notebook
from course_tools.grading.intake.recognise import untouched
from course_tools.grading.intake.written import Writings
from course_tools.grading.lms import gradescope
from course_tools.sandbox.coordinator.pool import Pool
from course_tools.sandbox.limits import Limits
from course_tools.sandbox.messages import Plan
from course_tools.sandbox.outline import Outline, ParsedSheet
from course_tools.sandbox.unsaved import unsaved_answers
from course_tools.sandbox.work import Work
from tests.compatibility.surface import RELEASED
from tests.tools.grading.classroom import (
    EXERCISES,
    FULL,
    GLOBAL_MAXIMUM,
    SHEET,
    cells,
    grade,
    lay_out,
    notebook,
    scores,
    statuses,
)

(FIRST,) = graded_sheets([SHEET])
PARSED = ParsedSheet(Plan(FIRST, [key.probe for key in load_keys(FIRST)]))
BLANK = cells(**{name: exercise.starter for name, exercise in EXERCISES.items()})


@pytest.fixture
def saved(tmp_path):
    (tmp_path / "exercises").mkdir()
    return tmp_path / "exercises" / "mine.ipynb"


@pytest.mark.parametrize("name", [sheet.name for sheet in graded_sheets()])
def test_every_worksheet_names_its_file_and_ends_with_the_cell(name):
    *_, which_file, last = load_source(name).worksheet_cells()
    assert f"`exercises/{name}.ipynb`" in which_file.source
    assert f"`{name}_my_answers.ipynb`" in which_file.source
    assert (last.cell_type, last.source) == ("code", LAST_CELL)


def test_it_says_which_file_when_it_was_saved_and_what_is_missing(saved, capsys):
    blank = {name: EXERCISES[name].starter for name in ("effective_keys", "why_scale")}
    saved.write_bytes(notebook(softmax=GLOBAL_MAXIMUM, **blank))
    os.utime(saved, (0, datetime(2026, 3, 4, 15, 6, 7).timestamp()))
    hand_in(saved)
    said = capsys.readouterr().out
    assert said.startswith("The saved file is not complete yet.")
    assert "`exercises/mine.ipynb`, which was saved on 4 March at 15:06:07" in said
    listed = [line.split("`")[1] for line in said.splitlines() if line.startswith("- ")]
    assert listed == ["softmax", "effective_keys", "why_scale"]


def test_a_complete_file_is_called_so_and_its_own_module_is_named(saved, capsys):
    saved.with_name("helpers.py").write_text("x = 1")
    saved.write_bytes(notebook(before=["import helpers"]))
    hand_in(str(saved))
    said = capsys.readouterr().out
    assert said.startswith("The saved file is complete.") and "uses `helpers.py`" in said


def test_where_the_file_cannot_be_known_nothing_is_guessed(saved, capsys, monkeypatch):
    saved.write_bytes(notebook())
    monkeypatch.chdir(saved.parent)
    monkeypatch.setenv("JPY_SESSION_NAME", str(saved))
    hand_in()
    said = capsys.readouterr().out
    assert said.startswith("Nothing was checked") and "VS Code" in said


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "There is no file"), (b"", "is empty"), (notebook()[:900], "is truncated")],
    ids=["missing", "empty", "truncated"],
)
def test_a_bad_file_gets_its_cause(saved, capsys, content, cause):
    if content is not None:
        saved.write_bytes(content)
    hand_in(saved)
    assert cause in capsys.readouterr().out


def test_a_files_name_stays_text(saved):
    path = saved.with_name("a&b $x$.ipynb")
    path.write_bytes(Files(SHEET).worksheet.read_bytes())
    assert "a&amp;b <span>$</span>x" in review(path, []).as_html()


@pytest.mark.parametrize("error", [KeyboardInterrupt, CourseError("It is gone.")])
def test_a_check_that_fails_leaves_nothing_to_download(saved, error):
    def fetch():
        if saved.exists():
            return review(saved, [])
        raise error

    saved.write_bytes(Files(SHEET).worksheet.read_bytes())
    panel, sent = Panel(fetch), []
    panel.script.observe(sent.append, "outputs")
    panel.check()
    assert not panel.download_button.disabled
    saved.unlink()
    with pytest.raises(KeyboardInterrupt) if error is KeyboardInterrupt else nullcontext():
        panel.download()
    assert panel.download_button.disabled and not panel.check_button.disabled
    assert sent == [] and 'data-state="unchecked"' in panel.verdict.value


HELPED = "def softmax(x, axis=-1):\n    return helper(x)"
HELPER, NEW_HELPER = "def helper(x):\n    return x", "def helper(x):\n    return 2 * x"
NUMBER = "why_scale = text"


@pytest.mark.parametrize(
    ("file", "ran", "expected"),
    [
        pytest.param(cells(), cells(), [], id="all saved"),
        pytest.param(cells(), [], [], id="nothing run"),
        pytest.param(cells(), BLANK, [], id="typed and saved, but not run"),
        pytest.param(cells(), [GLOBAL_MAXIMUM, *cells()], [], id="an earlier try"),
        pytest.param(cells(), [*cells(), "x = 3\nnp.sum(x)", "%time 1"], [], id="scratch work"),
        pytest.param(BLANK, [*BLANK, GLOBAL_MAXIMUM], ["softmax"], id="a first answer"),
        pytest.param(BLANK, [f"%%time\n{GLOBAL_MAXIMUM}"], ["softmax"], id="under a magic"),
        pytest.param(cells(), ["why_scale = 'More.'"], ["why_scale"], id="a written answer"),
        pytest.param([HELPER, HELPED], [HELPER, HELPED, NEW_HELPER], ["softmax"], id="a helper"),
        pytest.param(BLANK, [*BLANK, "one_query['scores'] = 1"], ["one_query"], id="filled in"),
        pytest.param(BLANK, [*BLANK, "one_query.keys()"], [], id="only looked at"),
        pytest.param(["text = 1", NUMBER], ["text = 1", NUMBER, "text = 2"], [], id="name reused"),
        pytest.param(["text = 1", NUMBER], ["text = 2", NUMBER], ["why_scale"], id="another input"),
    ],
)
def test_answers_that_were_run_and_not_saved_are_noticed(file, ran, expected):
    assert unsaved_answers(PARSED, file, ran) == expected


def test_the_cell_leaves_a_worksheet_blank():
    assert BLANK[-1] == LAST_CELL
    for code in (BLANK, BLANK[:-1]):
        assert untouched(code, SHEET) and Outline(PARSED, code).is_blank()


@pytest.mark.parametrize("shell", [False, True], ids=["fast worker", "real shell"])
def test_the_cell_does_nothing_in_the_grader(shell):
    code = (
        "import contextlib, io, sys\n"
        "with contextlib.redirect_stdout(io.StringIO()) as out:\n"
        f"    exec({LAST_CELL!r}); hand_in('mine.ipynb')\n"
        "why_scale = repr([out.getvalue(), 'course_kit.progress' in sys.modules])"
    )
    with closing(Pool({SHEET: (FIRST, load_keys(FIRST))}, Limits(), [])) as pool:
        findings = pool._run(Work("one", SHEET, [code]), shell)
        results = pool.verdicts.on_all(load_keys(FIRST), findings)
    assert results[-1].text == "['', False]"


@pytest.mark.slow
def test_gradescope_takes_the_download_and_names_a_lesson(tmp_path):
    lay_out(tmp_path / "right", {f"{SHEET}_my_answers.ipynb": notebook()})
    lay_out(tmp_path / "lesson", {f"{SHEET}.ipynb": Files(SHEET).lesson.read_bytes()})
    assert gradescope.grade(tmp_path / "right", [SHEET])["score"] == FULL
    assert f"This is the lesson {SHEET}" in gradescope.grade(tmp_path / "lesson", [SHEET])["output"]


RELEASED_ENDING = """## Handing in

Save this notebook. In a terminal in the course's folder, `python course.py check` then grades
your saved worksheets as your instructor will, who uses the same cases with other numbers."""


@pytest.mark.parametrize("sheet", graded_sheets(), ids=lambda sheet: sheet.name)
def test_the_released_ending_is_not_taken_for_a_written_answer(sheet):
    *today, _, _, _ = read_notebook(Files(sheet.name).worksheet.read_bytes(), "it").cells
    as_comments = "\n".join(f"# {line}" for line in RELEASED_ENDING.split("\n"))
    for ending in (Cell(False, RELEASED_ENDING), Cell(True, as_comments)):
        found = Writings([*today, ending], [sheet])
        assert not found.texts and not found.annotated


def test_a_released_worksheet_without_the_cell_gets_the_same_grade(tmp_path):
    solved = json.loads((RELEASED / f"handed_in/{SHEET}.ipynb").read_bytes())
    endings = {
        "ada_1_11_hw.ipynb": [{"cell_type": "markdown", "source": RELEASED_ENDING}],
        "bo_2_12_hw.ipynb": load_source(SHEET).worksheet_cells()[-3:],
    }
    files = {
        name: json.dumps(solved | {"cells": solved["cells"] + ending}).encode()
        for name, ending in endings.items()
    }
    _, rows = grade(lay_out(tmp_path / "in", files), tmp_path / "out")
    assert [*scores(rows).values()] == [FULL, FULL] and {*statuses(rows).values()} == {"ok"}
    first, second = json.loads((tmp_path / "out/results.json").read_bytes())["students"]
    assert first["results"] == second["results"]
