"""The loss of a language model."""

import numpy as np

from course_kit.questions.latex import matrix, vector
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family
from course_lib.attention import softmax


@family(
    "The next-token loss",
    topic="loss",
    minutes=5,
    lesson="07_mini_gpt",
    section="The loss",
    hint="Each position is scored on the token that comes after it. Its loss is minus the natural "
    "logarithm of the probability that it gave to that token.",
)
def next_token_loss(rng: Rng) -> Question:
    text = rng.sample(range(3), 3)
    logits = np.array([rng.sample(range(-10, 21), 3) for _ in range(2)]) / 10
    probs, rows = softmax(logits), [0, 1]
    right = probs[rows, text[1:]]
    rng.require(right.min() > 0.12)
    question = Question(
        f"A language model has the tokens 0, 1 and 2. It is trained on the text ${vector(text)}$, "
        "so it reads the first two tokens. Its logits have a row for each of those positions, and "
        "a column for each token of the vocabulary:\n\n"
        f"$$Z = {matrix(logits)}$$"
    )
    part = question.ask(
        "probs",
        "What probability does the model give to the target at each of the two positions?",
        right,
        decimals=3,
        working=f"The targets are tokens {text[1]} and {text[2]}. Take the softmax of each row, "
        "and read its target's column.",
    )
    part.mistake(
        "targets_not_shifted",
        "You scored each position on its own input. Its target is the next token.",
        probs[rows, text[:2]],
        "Inputs and targets",
    )
    part.mistake(
        "likeliest_token",
        "You took each row's largest probability. The loss asks about the token that really came.",
        probs.max(axis=1),
    )
    part.mistake(
        "softmax_down_columns",
        "You took the softmax down the columns. Each position has its own distribution.",
        softmax(logits.T).T[rows, text[1:]],
    )
    part = question.ask(
        "loss",
        "What is the mean cross-entropy loss, in nats?",
        lambda probs: -np.log(probs).mean(),
        decimals=2,
        working=r"Take $-\ln$ of each entry of (a), and then the mean of the two.",
    )
    part.mistake("summed", "That is the sum, not the mean.", lambda probs: -np.log(probs).sum())
    part.mistake(
        "sign", "The minus sign is missing. A loss is positive.", lambda probs: np.log(probs).mean()
    )
    part.mistake("bits", "That is in bits, not in nats.", lambda probs: -np.log2(probs).mean())
    part.mistake(
        "base_ten",
        "You used the logarithm to base 10. Nats need the natural one, ln.",
        lambda probs: -np.log10(probs).mean(),
    )
    part.mistake(
        "mean_before_log",
        "You averaged the probabilities first. Take each one's logarithm, and average those.",
        lambda probs: -np.log(probs.mean()),
    )
    return question
