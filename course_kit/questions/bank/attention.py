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
    q, k = rng.wholes(4, -2, 2), rng.wholes((3, 4), -2, 2)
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


@family(
    "Queries and keys from one input",
    topic="attention",
    minutes=5,
    lesson="02_self_attention",
    section="Three views of one input",
    hint="A token's row of the input, times a weight matrix, is again a row. The token that looks "
    "uses its query, and each token that is looked at uses its key.",
)
def projections(rng: Rng) -> Question:
    x, w_q, w_k = rng.wholes((3, 2), -3, 3), rng.wholes((2, 2), -2, 3), rng.wholes((2, 2), -2, 3)
    token = rng.whole(0, 2)
    q, k = x @ w_q, x @ w_k
    rng.require(q.all() and k.all() and (k @ q[token]).all() and len({*map(tuple, x)}) == 3)
    question = Question(
        "The rows of $X$ are the vectors of tokens 0, 1 and 2. Self-attention multiplies each row "
        "by a matrix on its right, with no bias: by $W_Q$ for its query, and by $W_K$ for its "
        "key.\n\n"
        rf"$$X = {matrix(x)} \qquad W_Q = {matrix(w_q)} \qquad W_K = {matrix(w_k)}$$"
    )
    transposed = "You multiplied by the transposed matrix. A row of `X` meets each column of it."
    part = question.ask(
        "query",
        f"What is the query of token ${token}$?",
        q[token],
        working=rf"It is the row ${vector(x[token])}$ times $W_Q$.",
    )
    part.mistake("transposed", transposed, w_q @ x[token])
    part.mistake("key_for_query", "That is the token's key, and not its query.", k[token])
    part.mistake(
        "counted_from_one", "That is another token's query. They count from 0.", q[token - 1]
    )
    part = question.ask(
        "keys", "What are the three keys, one in each row?", k, working="They are $X W_K$."
    )
    part.mistake("transposed", transposed, x @ w_k.T)
    part.mistake("one_projection", "These are the queries. Keys have a matrix of their own.", q)
    part = question.ask(
        "scores",
        f"Token ${token}$ attends to all three tokens. What are its scores, before scaling?",
        lambda query, keys: keys @ query,
        working="Take the dot product of (a) with each row of (b).",
    )
    part.mistake(
        "queries_and_keys_swapped",
        "These are the scores that the three tokens give to this one. Scores are not symmetric.",
        q @ k[token],
    )
    part.mistake(
        "inputs_for_keys",
        "You compared the query with the input vectors. It is compared with the keys.",
        lambda query: x @ query,
    )
    return question
