"""A student's round trip: a wrong answer is named, fixed and saved, and earns full marks."""

import json
import subprocess
import sys

from playwright.sync_api import expect

WORKSHEET = "exercises/01_attention_basics.ipynb"
SOFTMAX = """def softmax(x, axis=-1):
    e = np.exp(x - {maximum})
    return e / e.sum(axis=axis, keepdims=True)
"""


def test_a_mistake_is_named_and_then_fixed(lab):
    with lab.notebook(WORKSHEET) as notebook:
        notebook.run_all()
        assert notebook.problems() == []
        starter = notebook.find_code("def softmax(x, axis=-1):")
        card = notebook.cell(starter + 1).locator(".course-result")
        expect(card).to_have_attribute("data-status", "not_attempted")

        def answer(maximum):
            """Type, run and save it, and return what `course check` says of the saved file."""
            notebook.type_into(starter, SOFTMAX.format(maximum=maximum))
            notebook.run_cell(starter)
            notebook.run_cell(starter + 1)
            notebook.command("docmanager:save")
            result = course_check(lab.files / WORKSHEET)["softmax"]
            expect(card).to_contain_text(f"{result['score']:g} of {result['max_score']:g} points")
            return result

        wrong = answer("x.max()")
        expect(card).to_have_attribute("data-mistake", "global_maximum")
        assert wrong["mistake"] == "global_maximum"
        assert wrong["score"] < wrong["max_score"]

        fixed = answer("x.max(axis=axis, keepdims=True)")
        expect(card).to_have_attribute("data-status", "passed")
        assert fixed["score"] == fixed["max_score"] > 0
        assert notebook.problems() == []


DRAFT = """def attention(q, k, v):
    dots = q @ k.T
    scores = dots / q.shape[-1] ** 0.3
    weights = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    return weights @ v, weights
"""


def test_a_first_draft_is_shown_its_step_and_the_rest_is_folded(lab):
    with lab.notebook(WORKSHEET) as notebook:
        notebook.run_all()
        starter = notebook.find_code("def attention(q, k, v):")
        notebook.type_into(starter, DRAFT)
        for cell in (starter, starter + 1, starter + 1):
            notebook.run_cell(cell)
        card = notebook.cell(starter + 1).locator(".course-result")
        expect(card.get_by_text("line 3: scores = dots")).to_be_visible()
        expect(card.get_by_text("Expected").first).to_be_visible()
        expect(card.get_by_text("leading batch axes")).to_be_hidden()
        card.get_by_text("After that").click()
        expect(card.get_by_text("leading batch axes")).to_be_visible()
        notebook.command("docmanager:save")
        saved = course_check(lab.files / WORKSHEET)["attention"]
        assert (saved["step"], saved["line"]) == ("the scores", 3)
        assert saved["mistakes"] == ["only_unbatched"]


def course_check(path):
    command = [sys.executable, "-m", "course_tools", "check", "--json", str(path)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stderr
    (sheet,) = json.loads(done.stdout)["sheets"]
    return {exercise["name"]: exercise for exercise in sheet["exercises"]}
