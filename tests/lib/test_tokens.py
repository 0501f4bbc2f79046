"""The character tokenizer and byte-pair encoding."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course_lib import tokens
from course_lib.errors import CourseError
from course_lib.tokens import CharTokenizer


def test_a_text_gives_a_sorted_vocabulary_and_a_list_keeps_its_order():
    assert CharTokenizer("banana").encode("nab") == [2, 0, 1]
    assert CharTokenizer(["n", "a", "b"]).encode("nab") == [0, 1, 2]
    assert CharTokenizer("é東\n").decode(np.array([2, 1, 0])) == "東é\n"


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: CharTokenizer("ab").encode("aéb\té"), r"does not know 'é', '\\t':"),
        (lambda: CharTokenizer("ab").decode([-1]), "no token -1"),
        (lambda: CharTokenizer(""), "at least one"),
        (lambda: CharTokenizer(["a", "a"]), "'a' more than once"),
        (lambda: CharTokenizer(["ab"]), "not a single character"),
        (lambda: tokens.decode([256], []), "no token 256"),
        (lambda: tokens.train("ab", -1), "0 or more"),
    ],
)
def test_bad_input_is_named(action, message):
    with pytest.raises(CourseError, match=message):
        action()


def test_pairs_overlap_when_counted_and_not_when_merged():
    assert tokens.count_pairs("aaab") == {("a", "a"): 2, ("a", "b"): 1}
    assert tokens.merge_pair("aaaba", ("a", "a"), "aa") == ["aa", "a", "b", "a"]


def test_bpe_by_hand():
    # b(an)(an)a b(an)d(an)a -> (ban)(an)a (ban)d(an)a -> (ban)(ana) (ban)d(ana); no pair repeats.
    merges = tokens.train("banana bandana", 10)
    assert tokens.vocabulary(merges)[256:] == [b"an", b"ban", b"ana"]
    assert tokens.encode("banana bandana", merges) == [257, 258, 32, 257, 100, 258]
    assert tokens.train("banana bandana", 2) == merges[:2]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text("ab é東", max_size=60), st.text(max_size=30), st.integers(0, 20))
def test_bpe_gives_any_text_back(training_text, other_text, n_merges):
    merges = tokens.train(training_text, n_merges)
    text = training_text + other_text
    assert tokens.decode(tokens.encode(text, merges), merges) == text


def test_half_a_character_is_shown_as_unknown():
    assert tokens.decode([97, 0xC3], []) == "a\ufffd"
