"""Answers as people type them, and as their code gives them."""

from fractions import Fraction

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from course_kit.questions import Form, form_problems, read_answers
from course_lib.errors import CourseError

WHOLE, DECIMAL, SHAPE = Form(), Form(decimals=3), Form(None)
WHOLES, DECIMALS = Form((3,)), Form((3,), 2)
ROWS, DECIMAL_ROWS = Form((2, 2)), Form((2, 2), 2)
PERCENT, GIB, MILLIONS = Form((), 1, "%"), Form((), 2, "GiB"), Form((), 1, "millions")
FORMS = [WHOLE, DECIMAL, SHAPE, WHOLES, DECIMALS, ROWS, DECIMAL_ROWS, PERCENT, GIB, MILLIONS]

SPELLINGS = [
    (WHOLE, 1234567, ["1234567", " 1,234,567\n", "1 234 567", "1\u202f234\xa0567", "1_234_567"]),
    (WHOLE, 1234567, ["1.234.567", "1'234'567", "1’234’567", "12,34,567", "１２３４５６７"]),
    (WHOLE, 1234567, [(1, 234, 567), 1234567.0, np.int32(1234567), torch.tensor(1234567)]),
    (WHOLE, 1234567, [np.array([1234567]), "1,234,567.0", "np.int64(1234567)", "1.234567e6"]),
    (WHOLE, 3500000, ["3.5e6", "3.5E+06", "3.5 × 10^6", "3.5x10⁶", 3.5e6, (3, 500, 0)]),
    (WHOLE, 1050624, ["4 * (512^2 + 512)", "4 × (512² + 512)", "4·512**2 + 2,048"]),
    (WHOLE, 0, [0, "0", "-0", 0.0]),
    (DECIMAL, 1 / 3, ["1/3", "1 ÷ 3", Fraction(1, 3), "1/sqrt(9)", "e^-ln(3)", "3⁻¹"]),
    (DECIMAL, -0.125, ["-0.125", "−0,125", "–.125", "-12.5%", "-12,5 %", "-1.25e-1", "-1/8"]),
    (DECIMAL, -0.125, [np.float32(-0.125), torch.tensor(-0.125, requires_grad=True)]),
    (DECIMAL, 1234.5, ["1,234.5", "1 234,5", "1234,5"]),
    (PERCENT, 12.5, ["12.5", "12.5%", "12,5 %", 12.5]),
    (GIB, 2.75, ["2.75 GiB", "2,75gib"]),
    (MILLIONS, 324.9, ["324.9 million", "324.9 Millions"]),
    (SHAPE, [2, 128, 64], ["(2, 128, 64)", "2,128,64", "[2 128 64]", "2x128x64", "2 × 128 × 64"]),
    (SHAPE, [2, 128, 64], ["torch.Size([2, 128, 64])", "(2, 4*32, 64,)", torch.Size([2, 128, 64])]),
    (WHOLES, [3328, -256, 1], ["3,328, -256, 1", "3328,-256,1", "3328 -256 1", "3328; −256; 1"]),
    (WHOLES, [3, 328, 1], ["3,328,1", "(3,328, 1)", "3\n328\n1", np.array([[3], [328], [1]])]),
    (DECIMALS, [0.5, -0.05, 2], ["0.5,-0.05,2", "0,5; -0,05; 2", "0,5 -0,05 2", "0,5, -0,05, 2"]),
    (
        DECIMALS,
        [0.5, -0.05, 2],
        ["(0,5; -0,05; 2)", "1/2, -1/20, 2", "array([ 0.5 , -0.05,  2. ])"],
    ),
    (DECIMALS, [0.5, -0.05, 2], ["[ 0.5  -0.05  2.  ]", "[np.float64(0.5), -.05, 2]"]),
    (DECIMALS, [1, 2, 3], ["1,2,3", (1, 2, 3), range(1, 4), [np.float64(1), torch.tensor(2), 3]]),
    (ROWS, [[1, -2], [3, 4]], ["1, -2; 3, 4", "[1 -2; 3 4]", "[[1, -2], [3, 4]]", "1 -2\n3 4"]),
    (ROWS, [[1, -2], [3, 4]], ["(1, -2), (3, 4)", "(1, -2); (3, 4)", "[[ 1 -2]\n [ 3  4]]"]),
    (DECIMAL_ROWS, [[1, 2], [3, 4]], ["1,2; 3,4", "1,0 2,0; 3,0 4,0"]),
]
REFUSED = [
    (DECIMAL, "1,234", "could mean 1234 or 1.234"),
    (WHOLE, "12.000", "without a point"),
    (WHOLE, "2.5", "should be a whole number"),
    (WHOLE, "12,5", "should be a whole number"),
    (WHOLE, "3.5M", "no words or units"),
    (WHOLE, True, "should be a whole number"),
    (WHOLE, print, "should be a whole number"),
    (WHOLE, "9^9^9^9", "too large"),
    (WHOLE, "10^300 * 10^300", "too large"),
    (WHOLE, "1" * 501, "longer than 500"),
    (WHOLE, "__import__('os').getpid()", "cannot be read"),
    (DECIMAL, (0, 5), "is a tuple"),
    (DECIMAL, "1½", "cannot be read"),
    (DECIMAL, "1/0", "not defined"),
    (DECIMAL, "log(2)", "base is not clear"),
    (DECIMAL, float("nan"), "NaN"),
    (GIB, "2.75 GB", "no words or units"),
    (SHAPE, "(8, 41, 1,536)", "1,536, which could be one size or several"),
    (WHOLES, "1, 2", "a list of 3 whole numbers"),
    (WHOLES, {1, 2, 3}, "a list of 3 whole numbers"),
    (ROWS, "1, 2; 3", "2 rows of 2"),
]


@pytest.mark.parametrize(("form", "value", "spellings"), SPELLINGS)
def test_each_spelling_is_the_same_answer(form, value, spellings):
    for spelling in spellings:
        assert form.read(spelling) == pytest.approx(np.array(value), rel=1e-12), spelling


@pytest.mark.parametrize(("form", "answer", "cause"), REFUSED, ids=lambda each: str(each)[:20])
def test_what_is_unclear_is_refused_with_its_cause(form, answer, cause):
    with pytest.raises(CourseError, match=cause):
        form.read(answer)


@given(st.text("0123456789 ,.;()[]-+*/^ex%\n") | st.text())
def test_any_text_is_read_or_refused(text):
    values, problems = read_answers(dict(enumerate(FORMS)), dict.fromkeys(range(len(FORMS)), text))
    assert len(values) + len(problems) == (len(FORMS) if text.strip() else 0)


@given(st.lists(st.integers(-(10**12), 10**12), min_size=4, max_size=4))
def test_what_a_worked_answer_prints_reads_back(drawn):
    for form in FORMS:
        shape = (4,) if form.shape is None else form.shape
        value = np.resize(drawn, shape) / 10 ** (form.decimals or 0)
        assert form.read(form.written(value[()])) == pytest.approx(value, rel=1e-14)


def test_form_problems_names_each_part_that_is_blank_unknown_or_unreadable():
    forms = {"total": WHOLE, "share": PERCENT, "shape": SHAPE}
    assert form_problems(forms, {"total": 1, "share": 2, "shape": [3]}) == []
    assert form_problems(forms, {"total": 0.5, "shar": 2, "shape": ...}) == [
        'There is no part called "shar", only "total", "share" and "shape".',
        'Your "total" should be a whole number.',
        'Your "share" is still blank.',
        'Your "shape" is still blank.',
    ]
