"""The grader gives the feedback that `check` gives, and its second look changes no score."""

import pytest

from course_tools.authoring.keys import compile_keys
from course_tools.authoring.sheets import load_source
from course_tools.sandbox.coordinator.pool import grade_work
from course_tools.sandbox.limits import Limits
from course_tools.sandbox.work import Work
from tests.exercises.answers import grade, key_of
from tests.tools.sandbox.sheet import result

SHEET = "01_attention_basics"
ODD = """\
def softmax(x, axis=-1):
    e = np.exp(x - x.max(axis=axis, keepdims=True))
    total = e.sum(axis=axis, keepdims=True) ** power
    return e / total"""
TWO_SLIPS = """\
def softmax(x, axis=-1):
    e = np.exp(x)
    return e / e.sum(axis=-1, keepdims=True)"""
WHEN_TRACED = """\
import os, sys
def softmax(x, axis=-1):
    if sys.gettrace():
        {}
    return np.exp(x) / np.exp(x).sum(axis=axis, keepdims=True)"""


def softmax_in(notebooks, seed):
    sheet = load_source(SHEET).sheet()
    work = [Work(str(n), SHEET, [*sheet.given, *cells]) for n, cells in enumerate(notebooks)]
    sheets = {SHEET: (sheet, compile_keys(SHEET, seed))}
    graded = grade_work(work, sheets, jobs=2, limits=Limits(seconds=0.5), private=[])
    return [result(each, "softmax") for each in sorted(graded, key=lambda each: each.id)]


@pytest.mark.parametrize(("workers", "seed"), [("fork", 0), ("fork", 7), ("spawn", 7)])
def test_the_feedback_is_that_of_check(workers, seed, monkeypatch):
    monkeypatch.setenv("COURSE_WORKERS", workers)
    notebooks = [["power = 1.3", ODD], [TWO_SLIPS]]
    odd, two = found = softmax_in(notebooks, seed)
    assert (odd.step, odd.line) == ("the totals", 3)
    assert two.mistakes == ("total_along_last_axis", "no_maximum")
    for cells, theirs in zip(notebooks, found, strict=True):
        ours = grade(key_of(SHEET, "softmax"), *cells)
        assert theirs.message == ours.message and theirs.step_values == ours.step_values


def test_it_sees_the_names_as_they_were_when_the_answer_was_graded():
    first = ["power = 1.3", ODD.replace("x - x.max(axis=axis, keepdims=True)", "x * power")]
    kept, changed = softmax_in([first, [*first, 'check("softmax", softmax)', "power = 1"]], 0)
    assert changed.step == kept.step == "the exponentials"


def test_a_hang_or_a_crash_in_it_costs_only_the_step():
    troubles = ["pass", "while True: pass", "os._exit(3)"]
    results = softmax_in([[WHEN_TRACED.format(trouble)] for trouble in troubles], 7)
    assert [(r.score, r.mistake, r.doubt) for r in results] == [(2, "no_maximum", "")] * 3
    assert [bool(r.step) for r in results] == [True, False, False]
