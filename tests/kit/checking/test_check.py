"""`check` and `hint` as a student calls them, on the stored checks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from course_kit import check, hint
from course_kit.checking.data.compare import same
from course_kit.checking.feedback.cards import as_html


def softmax(x, axis=-1):
    e = np.exp(x - x.max())
    return e / e.sum(axis=axis, keepdims=True)


def test_a_result_is_plain_text_outside_a_notebook(capsys):
    result = check("softmax", softmax)
    assert (result.passed, result.mistake) == (False, "global_maximum")
    assert 0 < result.score < result.max_score
    printed = capsys.readouterr().out
    assert result.message in printed and "<" not in printed


def test_the_answer_is_found_by_its_name():
    assert check("softmax", show=False).mistake == "global_maximum"


@pytest.mark.parametrize(
    ("name", "words"), [("sofmax", "Did you mean `softmax`?"), (softmax, "name comes first")]
)
def test_a_wrong_name_gets_the_nearest(name, words):
    result = check(name, softmax, show=False)
    assert result.status == "unknown" and words in result.message


def test_a_call_in_place_of_the_function_is_explained():
    assert "without calling it" in check("softmax", softmax(np.ones(3)), show=False).message


def test_hints_come_one_at_a_time(capsys):
    for number in (1, 2, 3, 4):
        hint("softmax", number)
    printed = capsys.readouterr().out.splitlines()
    lines = [line for line in printed if not line.startswith(("For the next one", "To "))]
    assert [line[:11] for line in lines] == [*(f"Hint {n} of 3" for n in "123"), "There are t"]


def test_a_students_text_stays_text_on_the_card():
    def hostile(x, axis=-1):
        print("<img src=x>")
        raise ValueError("<script>alert(1)</script>")

    card = as_html(check("softmax", hostile, show=False))
    assert "<script" not in card and "<img" not in card
    assert "&lt;script&gt;" in card and "&lt;img" in card


numbers = st.floats(-1e3, 1e3) | st.sampled_from([np.inf, -np.inf, np.nan])


@given(st.lists(st.tuples(numbers, st.floats(-3e-4, 3e-4)), min_size=1, max_size=4))
def test_sameness_agrees_with_numpys(entries):
    want, error = np.array(entries).T
    largest = np.abs(want[np.isfinite(want)]).max(initial=0) or 1
    got = want + error * largest
    close = np.allclose(got, want, rtol=1e-4, atol=1e-5 * largest, equal_nan=True)
    assert same(got, want, 1e-4) == close
