"""Tokens, and choosing the next one."""

from collections import Counter
from itertools import pairwise

import numpy as np

from course_kit.questions.latex import number, vector
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family
from course_lib.attention import softmax


def _kept(probs: np.ndarray, n: int) -> np.ndarray:
    """The `n` largest, and 0 in place of the others."""
    return probs * ((-probs).argsort(kind="stable").argsort() < n)


def _shared(probs: np.ndarray, n: int) -> np.ndarray:
    return _kept(probs, n) / _kept(probs, n).sum()


NOT_RENORMALISED = "The probabilities that are left do not add up to 1 yet."
STILL_SORTED = "Your list is sorted by size. Each probability must go back to its own token."


@family(
    "Two steps of byte-pair encoding",
    topic="tokens",
    minutes=5,
    lesson="08_tokens_and_sampling",
    section="Byte-pair encoding",
    hint="Write the text out again after the first merge, with a new letter for the new token. "
    "Then count the pairs afresh: the new token has neighbours too.",
)
def byte_pairs(rng: Rng) -> Question:
    a, b, c, d, e = rng.sample("abcdehknorstu", 5)
    pieces = [a + b + c] * rng.whole(3, 4) + [a + b] * rng.whole(2, 3) + [b + a]
    pieces += [rng.choice([c, d, e]) for _ in range(rng.whole(4, 7))]
    text = "".join(rng.sample(pieces, len(pieces)))
    (first, n_first), (_, runner_up) = Counter(pairwise(text)).most_common(2)
    merged = text.replace("".join(first), "X")
    (second, n_second), (_, third) = Counter(pairwise(merged)).most_common(2)
    rng.require(n_first > runner_up and n_second > third and "X" in second)
    rng.require(len(set(first)) == len(set(second)) == 2)
    question = Question(
        f"A byte-pair tokenizer is trained on this text of ${len(text)}$ letters. At first each "
        "letter is a token. A step finds the most frequent pair of neighbouring tokens, and "
        "replaces every occurrence of it by one new token. The spaces are only there to help you "
        f"read.\n\n`{' '.join(text)}`"
    )
    part = question.ask(
        "count",
        "How often does the most frequent pair occur?",
        n_first,
        working=f"The pair is `{' '.join(first)}`.",
    )
    part.mistake(
        "either_order",
        "You counted the pair in both orders. The reversed pair is another pair.",
        n_first + text.count("".join(first[::-1])),
    )
    both, once = (
        "You took two tokens off for each occurrence. One new token takes their place.",
        "You replaced only one occurrence. A step replaces them all.",
    )
    part = question.ask(
        "after_one",
        "How many tokens long is the text after one step?",
        lambda count: len(text) - count,
        working=f"With `X` for the new token, it is `{' '.join(merged)}`.",
    )
    part.mistake("both_removed", both, lambda count: len(text) - 2 * count)
    part.mistake("one_occurrence", once, len(text) - 1)
    part = question.ask(
        "after_two",
        "How many tokens long is it after two steps?",
        lambda after_one: after_one - n_second,
        working=f"Now the most frequent pair is `{' '.join(second)}`, {n_second} times.",
    )
    part.mistake("both_removed", both, lambda after_one: after_one - 2 * n_second)
    part.mistake("one_occurrence", once, lambda after_one: after_one - 1)
    return question


@family(
    "Temperature, then top-k",
    topic="sampling",
    minutes=5,
    lesson="08_tokens_and_sampling",
    section="Temperature",
    hint="The temperature acts on the logits, before the softmax. A high one makes the "
    "distribution flatter. After a cut, what is left must be a distribution again.",
)
def temperature_top_k(rng: Rng) -> Question:
    temperature = rng.choice([0.5, 0.6, 0.7, 0.8, 1.3, 1.4, 1.5, 1.6, 1.8, 2.0])
    logits = np.array(rng.sample(range(-10, 21), 5)) / 10
    rng.require(softmax(logits / temperature).min() > 0.02)
    question = Question(
        f"A model gives its five tokens the logits $z = {vector(logits)}$. The next token is "
        f"sampled at temperature $T = {number(temperature)}$, and then with top-k, where $k = 3$. "
        "List probabilities in the order of the logits."
    )
    part = question.ask(
        "probs",
        "What are the probabilities after the temperature, and before top-k?",
        softmax(logits / temperature),
        decimals=3,
        working=r"They are $\mathrm{softmax}(z / T)$.",
    )
    part.mistake(
        "multiplied",
        "You multiplied by the temperature, so a higher one would make the choice more certain.",
        softmax(logits * temperature),
    )
    part.mistake(
        "no_temperature",
        "That is the plain softmax. Scaling probabilities and renormalising changes nothing, so "
        "the temperature must act earlier.",
        softmax(logits),
    )
    part.mistake(
        "probs_divided",
        "You divided the probabilities by the temperature, so they no longer add up to 1.",
        softmax(logits) / temperature,
    )
    part = question.ask(
        "top_k",
        "What are the five probabilities after top-k?",
        lambda probs: _shared(probs, 3),
        decimals=2,
        working="Set the two smallest to 0, and divide the other three by their sum.",
    )
    here = "Top-k"
    part.mistake("not_renormalised", NOT_RENORMALISED, lambda probs: _kept(probs, 3), here)
    part.mistake(
        "one_too_few", "You kept one token too few.", lambda probs: _shared(probs, 2), here
    )
    part.mistake(
        "one_too_many", "You kept one token too many.", lambda probs: _shared(probs, 4), here
    )
    part.mistake("still_sorted", STILL_SORTED, lambda probs: -np.sort(-_shared(probs, 3)), here)
    part.mistake(
        "softmax_twice",
        "You took a softmax of probabilities. To renormalise them, a division is enough.",
        lambda probs: softmax(np.where(_kept(probs, 3), probs, -np.inf)),
        here,
    )
    return question


@family(
    "Top-p sampling",
    topic="sampling",
    minutes=4,
    lesson="08_tokens_and_sampling",
    section="Top-p",
    hint="Go through the tokens from the likeliest down, with a running total. Stop as soon as "
    "you have enough.",
)
def top_p(rng: Rng) -> Question:
    probs, n = rng.shares(6, least=3), rng.whole(3, 4)
    totals = np.round(100 * np.sort(probs)[::-1].cumsum()).astype(int)
    p = rng.whole(totals[n - 2] + 1, totals[n - 1] - 2) / 100
    question = Question(
        f"A model gives its six tokens the probabilities ${vector(probs)}$. The next token is "
        f"drawn by top-p (nucleus) sampling, with $p = {number(p)}$."
    )
    part = question.ask(
        "kept",
        "How many of the tokens can be drawn?",
        n,
        working=f"From the likeliest down, the running totals are ${vector(totals / 100)}$. Keep "
        "tokens up to the first total that reaches $p$.",
    )
    part.mistake(
        "crossing_token_dropped",
        "The tokens that you kept fall short of `p`. The one that crosses it is kept too.",
        n - 1,
    )
    part.mistake(
        "not_sorted",
        "That is the count if the tokens are added up in their own order. Sort them first.",
        int((probs.cumsum() < p - 1e-9).sum()) + 1,
    )
    part = question.ask(
        "probs",
        "What are the six probabilities that it is drawn with, in the tokens' original order?",
        lambda kept: _shared(probs, kept),
        decimals=3,
        working=f"Set the others to 0, and divide the rest by ${number(totals[n - 1] / 100)}$.",
    )
    part.mistake(
        "not_sorted",
        "You kept the first tokens of the list, and not the likeliest.",
        lambda kept: np.append(probs[:kept], [0] * (6 - kept)) / probs[:kept].sum(),
        after="not_sorted",
    )
    part.mistake("not_renormalised", NOT_RENORMALISED, lambda kept: _kept(probs, kept))
    part.mistake(
        "divided_by_p",
        "You divided by `p`. The kept tokens add up to a little more than that.",
        lambda kept: _kept(probs, kept) / p,
    )
    part.mistake("still_sorted", STILL_SORTED, lambda kept: -np.sort(-_shared(probs, kept)))
    return question
