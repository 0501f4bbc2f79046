"""Attention on paper."""

import numpy as np

from course_kit.questions.latex import matrix, vector
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family
from course_lib.attention import softmax


@family(
    "Attention for one query",
    topic="attention",
    minutes=6,
    lesson="01_attention_basics",
    section="Scores",
    hint="Compare the query with each key, turn the three scores into weights that add up to 1, "
    "and use those to mix the values.",
)
def one_query(rng: Rng) -> Question:
    q = np.array([rng.choice([-2, -1, 1, 2]) for _ in range(4)])
    k = np.array([[rng.whole(-2, 2) for _ in range(4)] for _ in range(3)])
    dots = k @ q
    rng.require(len(set(dots)) == 3 and dots.all() and np.ptp(dots) <= 6)
    v = np.reshape(rng.sample([-3, -2, -1, 1, 2, 3, 4], 6), (3, 2))
    question = Question(
        "One query attends to three keys by scaled dot-product attention, with no mask. Each row "
        "of $K$ is a key, and the same row of $V$ is its value.\n\n"
        rf"$$q = {vector(q)} \qquad K = {matrix(k)} \qquad V = {matrix(v)}$$"
    )
    part = question.ask(
        "scores",
        "What are the three scaled scores that go into the softmax?",
        dots / 2,
        decimals=2,
        working=rf"The dot products are ${vector(dots)}$. Each is divided by $\sqrt{{d_k}} = 2$.",
    )
    why = "Why divide?"
    part.mistake("no_scaling", "These are the dot products. They are not scaled yet.", dots, why)
    part.mistake("by_width", "You divided by the key width, not by its root.", dots / 4, why)
    part.mistake(
        "by_value_width",
        "You divided by the root of the value width. Which two things make a score?",
        dots / 2**0.5,
        why,
    )
    part.mistake(
        "by_length",
        "You divided by the root of the number of keys. The scale depends on a key's width.",
        dots / 3**0.5,
        why,
    )
    part = question.ask(
        "weights",
        "What are the three attention weights?",
        lambda scores: softmax(scores),
        decimals=3,
        working="Take $e^s$ of each score $s$, and divide by the sum of the three.",
    )
    part.mistake(
        "not_normalised",
        "These are the exponentials. Weights must add up to 1.",
        lambda scores: np.exp(scores),
        "Softmax",
    )
    part.mistake(
        "no_exponential",
        "You divided the scores by their sum. Softmax first makes every one of them positive.",
        lambda scores: scores / scores.sum(),
        "Softmax",
    )
    part.mistake(
        "unscaled_softmax",
        "This is the softmax of the dot products before they were scaled.",
        softmax(dots * 1.0),
        why,
    )
    part = question.ask(
        "output",
        "What is the output?",
        lambda weights: weights @ v,
        decimals=2,
        working="Multiply each row of $V$ by its weight, and add the three rows.",
    )
    mixing = "The weighted sum"
    part.mistake(
        "scores_as_weights",
        "You mixed the values by the scores. They are mixed by the weights.",
        lambda scores: scores @ v,
        mixing,
    )
    part.mistake(
        "best_value_only",
        "That is the value of the best key alone. Every value contributes, by its weight.",
        v[dots.argmax()],
        mixing,
    )
    part.mistake(
        "averaged_again",
        "You divided the weighted sum by 3. The weights already add up to 1.",
        lambda weights: weights @ v / 3,
        mixing,
    )
    return question
