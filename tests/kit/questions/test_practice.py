"""The drill, its memory and its widget. tests/browser/test_practice.py types into it."""

import asyncio
import json
import subprocess
import sys

import numpy as np
import pytest

from course_kit import practice
from course_kit.questions import select
from course_kit.questions.drill import Drill
from course_kit.questions.widget import PracticeWidget
from tests.kit.questions.students import answers_of

# The first format, which every later release must read.
STORED = """{"version": 1, "families": {
"encoder_layer": {"tried": 3, "right": 1, "missed": true, "mistakes": ["no_biases"], "turn": 4},
"a_family_that_is_gone": {"tried": 1, "right": 1, "missed": false, "mistakes": [], "turn": 2}}}"""


@pytest.fixture(autouse=True)
def history(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    return tmp_path / "practice-history.json"


def miss(run):
    first = run.question.parts[0]
    return run.check(answers_of(run.question, {first.name: first.mistakes[0].id}))


def tallies(history):
    return json.loads(history.read_text())["families"]


def test_a_question_is_fresh_and_is_checked_like_an_exercise(capsys):
    run = practice("counting")
    assert run.question.markdown in capsys.readouterr().out
    assert miss(run).mistake == run.question.parts[0].mistakes[0].id
    assert run.question.parts[0].mistakes[0].message in capsys.readouterr().out
    assert run.check(*run.question.answers.values()).passed
    assert len({practice("one_query").question.markdown for _ in range(5)}) == 5


def test_parts_can_be_answered_one_at_a_time(history):
    run = practice("kv_cache")
    right = run.question.answers
    assert run.check(per_token=right["per_token"]).message == 'Right. Still to answer: "total".'
    assert not history.exists()
    assert run.check(total=right["total"]).score == 2
    assert tallies(history)["kv_cache"]["right"] == 1


def test_a_blank_unreadable_or_misnamed_answer_is_no_miss(history):
    run = practice("kv_cache")
    assert run.check().status == "not_attempted"
    assert 'no part called "tokens"' in run.check(tokens=3).message
    assert "without a comma" in run.check(1, 234, 567).message
    assert run.check(per_token="lots").mistake == "wrong_form"
    assert not history.exists()


def test_it_goes_through_every_kind_before_it_repeats_one():
    run, seen = practice("counting"), []
    for _ in range(12):
        seen.append(run.question.family.name)
        run.check(run.question.answers)
        run.next()
    assert len(set(seen)) == 4
    assert seen == seen[:4] * 3


@pytest.mark.parametrize("fail", [miss, lambda run: run.show_answer()])
def test_a_missed_kind_returns_with_new_numbers_until_it_is_right_first_time(fail):
    run = practice("all")
    missed = run.question
    for _ in range(2):
        fail(run)
        assert "will come back" in run.check(run.question.answers).message
        run.next()
        assert run.question.family != missed.family
        run.next()
        assert run.question.family == missed.family
        assert run.question.markdown != missed.markdown
    run.check(run.question.answers)
    for _ in range(10):
        run.next()
        assert run.question.family != missed.family


def test_a_stored_miss_comes_first_in_a_new_kernel_and_other_records_stay(history, capsys):
    history.write_text(STORED)
    run = practice("counting")
    assert capsys.readouterr().out.startswith("Problem 1.1 with other sizes (again)")
    assert "You made the same mistake last time." in miss(run).message
    assert tallies(history)["encoder_layer"]["tried"] == 4
    assert tallies(history)["a_family_that_is_gone"]["right"] == 1
    practice()
    assert "1 of 4; 1 to revisit" in capsys.readouterr().out


def test_two_notebooks_in_two_folders_add_to_one_history(history, monkeypatch):
    first = practice("kv_cache")
    (history.parent / "exercises").mkdir()
    monkeypatch.chdir(history.parent / "exercises")
    for run in (practice("top_p"), first):
        miss(run)
    assert tallies(history).keys() == {"kv_cache", "top_p"}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (STORED[:90], "is damaged"),
        ("", "is damaged"),
        ('{"version": 1, "families": []}', "is damaged"),
        ('{"version": 2, "topics": []}', "newer version"),
    ],
)
@pytest.mark.parametrize("is_later", [False, True])
def test_a_history_that_cannot_be_used_is_left_alone(history, capsys, text, said, is_later):
    run = practice("counting") if is_later else None
    history.write_text(text)
    run = run or practice("counting")
    missed = run.question.family
    miss(run)
    assert said in capsys.readouterr().out
    run.next()
    run.next()
    assert run.question.family == missed
    assert history.read_text() == text


def test_a_history_that_cannot_be_read_does_not_stop_practice(history, capsys):
    history.mkdir()
    run = practice("counting")
    assert run.check(run.question.answers).passed
    assert "your results are not saved" in capsys.readouterr().out


def test_a_seed_gives_everyone_the_same_questions(history):
    def asked():
        run = practice("counting", seed=3)
        return [(run.question.markdown, miss(run), run.next())[0] for _ in range(5)]

    assert asked() == asked()


def test_an_unknown_topic_lists_the_topics(capsys):
    assert practice("countng") is None
    said = capsys.readouterr().out
    assert 'Did you mean "counting"?' in said
    assert "kv_cache" in said


@pytest.mark.parametrize("is_changed", [True, False])
def test_enter_checks_the_text_that_is_in_the_box(history, is_changed):
    drill = Drill(select("kv_cache"))
    box = PracticeWidget(drill, "memory").boxes["per_token"]
    right = str(drill.question.answers["per_token"])
    box.value = "1" if is_changed else right
    assert drill.result is None

    async def press_enter():
        box._handle_custom_msg({"event": "submit"}, [])
        box.value = right
        await asyncio.sleep(0.6)

    asyncio.run(press_enter())
    assert drill.marks == {"per_token": "right"}
    assert not history.exists()


def test_answers_given_in_code_appear_in_the_boxes():
    drill = Drill(select("cache_mask"))
    widget = PracticeWidget(drill, "masks")
    drill.answer({"shape": np.array([3, 4]), "visible": (12, 0), "allowed": ...})  # as 12,000 gives
    widget.copy_answers()
    assert [box.value for box in widget.boxes.values()] == ["[3, 4]", "12000", ""]


def test_what_is_stored_in_a_notebook_is_the_same_at_every_run(history, monkeypatch):
    def stored():
        data, _ = PracticeWidget(Drill(select("counting")), "counting")._repr_mimebundle_()
        return data["text/plain"], data["image/png"]

    monkeypatch.setattr("course_kit.questions.widget.building", lambda: True)
    before = stored()
    history.write_text(STORED)
    assert stored() == before


def test_it_needs_nothing_that_the_browser_edition_lacks():
    code = """
import subprocess, sys
sys.modules.update(dict.fromkeys(["torch", "PIL", "matplotlib", "psutil", "safetensors"]))
subprocess.Popen._execute_child = None
from course_kit import practice
from course_kit.questions.widget import PracticeWidget
run = practice("all")
widget = PracticeWidget(run._drill, "all")
for _ in run._drill.families:
    assert run.check(run.question.answers).passed
    widget.next()
widget._ipython_display_()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
