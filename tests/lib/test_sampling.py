"""`next_token_probs`, by hand and against transformers."""

import itertools

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from course_lib.errors import CourseError
from course_lib.sampling import draw, next_token_probs

LOGITS = np.log([0.1, 0.4, 0.2, 0.3])


@pytest.mark.parametrize(
    ("settings", "shares"),
    [
        ({}, [1, 4, 2, 3]),
        ({"temperature": 0}, [0, 1, 0, 0]),
        ({"temperature": 1e-320}, [0, 1, 0, 0]),
        ({"temperature": 0.5}, [1, 16, 4, 9]),
        ({"top_k": 2}, [0, 4, 0, 3]),
        ({"top_k": 99, "top_p": 1}, [1, 4, 2, 3]),
        ({"top_p": 0.75}, [0, 4, 2, 3]),
        ({"top_k": 3, "top_p": 0.75}, [0, 4, 0, 3]),  # 7/9 is enough once renormalised
    ],
)
def test_by_hand(settings, shares):
    assert_allclose(next_token_probs(LOGITS, **settings), np.divide(shares, sum(shares)))


def test_against_transformers():
    from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

    rng = np.random.default_rng(0)
    for temperature, k, p in itertools.product([0.3, 1.0, 2.5], [1, 5, 30], [0.05, 0.6, 0.95, 1.0]):
        logits = rng.normal(1e4, 2, size=30)
        scores = torch.tensor(logits[None])
        for step in TemperatureLogitsWarper(temperature), TopKLogitsWarper(k), TopPLogitsWarper(p):
            scores = step(None, scores)
        logits.flags.writeable = False
        assert_allclose(next_token_probs(logits, temperature, k, p), scores.softmax(-1)[0])


def test_draws_follow_the_probabilities():
    rng, probs = np.random.default_rng(0), np.array([0.7, 0.0, 0.3])
    counts = np.bincount([draw(probs, rng) for _ in range(2000)])
    assert counts[1] == 0
    assert_allclose(counts / 2000, probs, atol=0.03)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"temperature": -1}, "temperature"),
        ({"temperature": float("nan")}, "temperature"),
        ({"top_k": 0}, "top-k"),
        ({"top_k": 1.5}, "top-k"),
        ({"top_p": 1.1}, "top-p"),
        ({"logits": np.zeros((2, 3))}, r"shape \(2, 3\)"),
        ({"logits": [0.0, np.nan]}, "nan"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(CourseError, match=message):
        next_token_probs(**{"logits": LOGITS} | changes)
