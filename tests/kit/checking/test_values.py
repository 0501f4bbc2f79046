"""Numbers, choices and prose."""

import pytest

from course_tools.authoring.exercise import Value, Written
from tests.kit.checking.sheets import COMMON, Sheet

sheet = Sheet("")

PART = sheet.add(Value("part", points=1, **COMMON), "part = 1_050_624")
PART.term("biases", "the four biases", 2048)
PART.mistake("times_heads", "Heads share the matrices.", 8 * 1_050_624)
TOTAL = sheet.add(Value("total", points=2, follows=["part + 2048"], **COMMON), "total = 1_052_672")
SHARE = sheet.add(Value("share", points=1, tolerance=0.05, **COMMON), "share = 66.59")
BOTH = sheet.add(Value("both", groups={"a": 1, "b": 2}, **COMMON), "both = {'a': 3, 'b': (2, 5)}")
STEPS = sheet.add(
    Value("steps", groups={"a": 1, "b": 2}, follows={"b": ["2 * steps['a']"]}, **COMMON),
    "steps = {'a': 3, 'b': 6}",
)
TICKS = sheet.add(Value("ticks", points=1, options="abcd", **COMMON), "ticks = {'a', 'c'}")
TICKS.mistake("b_ticked", "Not b.", "b")
WHY = sheet.add(Written("why", points=3, guide="", **COMMON), "why = 'So.'", "why = r'Write here.'")


@pytest.mark.parametrize(
    ("exercise", "answer"),
    [
        (PART, "1050624.0"),
        (SHARE, "66.6"),
        (BOTH, "{'b': [2, 5], 'a': 3}"),
        (TICKS, "'A and C'"),
        (TICKS, "['(c)', 'a']"),
        (TICKS, "'ca'"),
    ],
)
def test_any_spelling_of_the_right_answer_passes(exercise, answer):
    assert sheet.grade(exercise, f"{exercise.name} = {answer}").passed


@pytest.mark.parametrize(
    ("exercise", "answer", "mistake", "words"),
    [
        (PART, "1_048_576", "missing_biases", "short by 2,048"),
        (PART, "8_404_992", "times_heads", "Heads share"),
        (PART, "1_050_625", None, "too high"),
        (PART, "1,050,624".replace("050", "50"), None, "because of its commas"),
        (PART, "'1050624'", None, "without quotes"),
        (PART, "True", None, "too low"),
        (SHARE, "66.7", None, "within 0.05"),
        (SHARE, "float('nan')", None, "NaN"),
        (TICKS, "'abc'", "b_ticked", "Not b."),
        (TICKS, "'z'", None, "chosen from"),
        (BOTH, "3", None, 'the keys "a", "b"'),
    ],
)
def test_a_wrong_answer_is_explained(exercise, answer, mistake, words):
    result = sheet.grade(exercise, f"{exercise.name} = {answer}")
    assert (result.score, result.mistake) == (0, mistake) and words in result.message


def test_each_part_earns_its_own_points():
    assert sheet.grade(BOTH, "both = {'a': None, 'b': (2, 5)}").score == 2


def test_a_number_worked_rightly_from_a_wrong_one_keeps_its_points():
    result = sheet.grade(TOTAL, "part = 1_048_576\ntotal = part + 2048")
    assert result.passed and result.follows == ["part"]
    assert not sheet.grade(TOTAL, "part = 1_048_576\ntotal = part + 1").passed
    assert not sheet.grade(TOTAL, "part = -2047\ntotal = 1").passed  # no attempt at either


def test_a_part_that_follows_from_a_wrong_one_keeps_its_points_and_is_not_called_right():
    result = sheet.grade(STEPS, "steps = {'a': 4, 'b': 8}")
    assert result.score == 2 and "Right" not in result.message
    assert 'keep the points for "b"' in result.message


def test_prose_is_recorded_without_its_prompt():
    assert sheet.grade(WHY, WHY.starter).status == "not_attempted"
    result = sheet.grade(WHY, "why = 'Write here. Because of the variance.'")
    assert (result.status, result.text) == ("written", "Because of the variance.")
