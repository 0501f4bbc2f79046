"""Making generation fast."""

import math

import numpy as np

from course_kit.questions.latex import number, vector
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family


@family(
    "One more tile of online softmax",
    topic="inference",
    minutes=6,
    lesson="22_fast_inference",
    section="Online softmax",
    hint="The old sums were measured from the old maximum. Bring them to the new one before you "
    "add anything.",
)
def online_softmax(rng: Rng) -> Question:
    old, total = rng.decimal(0.5, 3), rng.decimal(1.2, 3.5)
    weighted, values = rng.decimal(2, 9), np.array(rng.sample([-3, -2, 2, 3, 4, 5], 2))
    new = old + rng.decimal(0.4, 1.5)
    scores = np.array(rng.sample([new, new - rng.decimal(0.2, 2)], 2))
    rescale, terms = math.exp(old - new), np.exp(scores - new)
    question = Question(
        "Tiled attention keeps three numbers for a query: the largest score $m$ so far, the total "
        r"$\sum_j e^{s_j - m}$, and the weighted sum $\sum_j e^{s_j - m} v_j$. Each value $v_j$ is "
        f"one number here. So far, $m = {number(old)}$, the total is ${number(total)}$, and the "
        f"weighted sum is ${number(weighted)}$. The last tile has the scores ${vector(scores)}$ "
        f"and the values ${vector(values)}$."
    )
    for name, words, before, factors in (
        ("total", "total", total, np.ones(2)),
        ("weighted", "weighted sum", weighted, values),
    ):
        added = terms @ factors
        part = question.ask(
            name,
            f"What is the {words} after this tile?",
            rescale * before + added,
            decimals=3,
            working=f"The maximum rises to ${number(new)}$. Multiply the old {words} by "
            f"$e^{{{number(old - new)}}}$, and add the tile's two terms, measured from the new "
            "maximum.",
        )
        part.mistake(
            "not_rescaled",
            "The maximum has risen, and you left the old sum as it was.",
            before + added,
        )
        part.mistake(
            "rescaled_up",
            "You made the old sum larger. Against a higher maximum, old scores count for less.",
            before / rescale + added,
        )
        part.mistake(
            "old_maximum",
            "You measured everything from the old maximum. The tile has a larger score.",
            before + added / rescale,
        )
        part.mistake("tile_only", "That is the new tile alone.", added)
    part.also_follows(  # whatever factor the student gave the old total
        lambda total, before=total: (total - terms.sum()) / before * weighted + added
    )
    new_total = question.parts[0].value
    part.also_follows(  # whatever maximum the student measured the total from
        lambda total, right=part.value: right * total / new_total
    )
    rng.require(abs(part.value) > 1)
    part = question.ask(
        "output",
        "What is the query's output?",
        lambda total, weighted: weighted / total,
        decimals=2,
        working="Divide (b) by (a).",
    )
    part.mistake("not_divided", "The weights do not add up to 1 yet.", lambda weighted: weighted)
    part.mistake(
        "old_total",
        "You divided by the total from before this tile.",
        lambda weighted: weighted / total,
    )
    part.mistake(
        "tiles_averaged",
        "You averaged the old output and the tile's, which do not carry equal weight.",
        (weighted / total + added / terms.sum()) / 2,
    )
    return question


@family(
    "A column in 8 bits",
    topic="inference",
    minutes=4,
    lesson="22_fast_inference",
    section="Weights in 8 bits",
    hint="The entry that is furthest from 0 sets the scale, whatever its sign. It must land on the "
    "end of the range.",
)
def quantised_column(rng: Rng) -> Question:
    largest = rng.whole(130, 400)
    others = [sign * rng.whole(10, largest - 20) for sign in (1, 1, -1)]
    w, scale = np.array(rng.sample([-largest, *others], 4)) / 100, largest / 100 / 127
    rng.require(np.abs(w / scale % 1 - 0.5).min() > 0.05)
    question = Question(
        f"A column of a weight matrix is ${vector(w)}$. It is stored as whole numbers from $-127$ "
        "to $127$, and one scale. A weight is read back as its whole number times the scale. The "
        "scale is the smallest that keeps every weight, divided by it, in that range."
    )
    part = question.ask(
        "scale",
        "What is the scale?",
        scale,
        decimals=6,
        working=f"The largest size is ${number(largest / 100)}$. Divide it by 127.",
    )
    for name, message, value in (
        (
            "sign_ignored",
            "You used the largest positive weight. A negative one is larger.",
            w.max() / 127,
        ),
        ("by_128", "You divided by 128, which is outside the range.", largest / 100 / 128),
        (
            "whole_range",
            "You spread the weights' range over all the levels, which needs an offset.",
            np.ptp(w) / 254,
        ),
        ("negative", "A scale is a size, so it is positive.", -scale),
    ):
        part.mistake(name, message, value)
    part = question.ask(
        "stored",
        "Which whole numbers are stored, if each is the nearest one?",
        lambda scale: np.round(w / scale).astype(np.int64),
        working="Divide each weight by (a), and round.",
    )
    part.also_follows(lambda scale: np.round(w / scale).clip(-127, 127).astype(np.int64))
    part.mistake(
        "truncated",
        "You cut the decimals off. Rounding to the nearest halves the error.",
        lambda scale: np.trunc(w / scale * 1.0001).astype(np.int64),
    )
    part.mistake(
        "no_scale", "You rounded the weights themselves.", np.round(w + 1e-9).astype(np.int64)
    )
    return question


@family(
    "Speculative decoding",
    topic="inference",
    minutes=7,
    lesson="22_fast_inference",
    section="Exact sampling from a draft",
    hint="Accepted drafts give each token the smaller of its two probabilities. Rejections must "
    "make up exactly what is still missing.",
)
def speculation(rng: Rng) -> Question:
    p, q, k = rng.shares(4, least=5), rng.shares(4, least=5), rng.whole(3, 5)
    rng.require((p > q + 0.025).sum() == (q > p + 0.025).sum() == 2)
    token, missing = rng.choice(np.flatnonzero(q > p)), np.maximum(p - q, 0)
    question = Question(
        "Speculative decoding must sample exactly from the target model's distribution $p$ over "
        "the tokens 0 to 3. It draws its guesses from the draft model's distribution $q$.\n\n"
        rf"$$p = {vector(p)} \qquad q = {vector(q)}$$"
    )
    part = question.ask(
        "accepted",
        f"The draft proposes token ${token}$. With what probability is it accepted?",
        p[token] / q[token],
        decimals=3,
        working=f"The draft proposes it too often, so the chance is ${number(p[token])} / "
        f"{number(q[token])}$.",
    )
    part.mistake("inverted", "Your ratio is upside down, and above 1.", q[token] / p[token])
    part.mistake("always", "The draft proposes this token more often than the target wants.", 1)
    part.mistake(
        "target_probability",
        "That is the chance that it is proposed and accepted. Here it has been proposed already.",
        p[token],
    )
    part.mistake("rejected", "That is the chance of a rejection.", 1 - p[token] / q[token])
    part = question.ask(
        "residual",
        "From which distribution is the token drawn after a rejection?",
        missing / missing.sum(),
        decimals=3,
        working=rf"Divide $\max(p - q, 0) = {vector(missing)}$ by its sum.",
    )
    without = p * (np.arange(4) != token)
    for name, message, value in (
        ("target_again", "That is the target's own, so some tokens would come too often.", p),
        ("not_normalised", "That is what is missing, and it does not add up to 1 yet.", missing),
        (
            "reversed",
            "Those are the tokens that the draft gives too much.",
            (missing + q - p) / missing.sum(),
        ),
        (
            "token_removed",
            "You only removed the rejected token from the target's.",
            without / without.sum(),
        ),
    ):
        part.mistake(name, message, value)
    part = question.ask(
        "rate",
        "Before the draft has proposed anything, what is the chance that its guess is accepted?",
        1 - missing.sum(),
        decimals=3,
        working=r"Add up $\min(p, q)$ over the four tokens.",
    )
    part.mistake("rejected", "That is the chance of a rejection.", missing.sum())
    part.mistake("agreement", "That is the chance that two separate draws agree.", p @ q)
    part.mistake(
        "plain_mean",
        "You averaged the four tokens' chances. The draft does not propose them equally often.",
        np.minimum(1, p / q).mean(),
    )
    part = question.ask(
        "tokens",
        f"The draft guesses ${k}$ tokens ahead, and each guess has that chance, whatever happened "
        "to the others. On average, how many tokens does one pass of the target add to the text?",
        lambda rate: sum(rate**n for n in range(k + 1)),
        decimals=2,
        tolerance=0.015,
        working=rf"With $\alpha$ for (c), it is $1 + \alpha + \dots + \alpha^{k}$.",
    )
    here = "How far ahead to guess"
    part.mistake(
        "own_token_left_out",
        "That counts the accepted guesses. The target always adds a token of its own.",
        lambda rate: sum(rate**n for n in range(1, k + 1)),
        here,
    )
    part.mistake(
        "no_stop",
        "You let guesses count after a rejection. They were made for a text that has changed.",
        lambda rate: 1 + k * rate,
        here,
    )
    part.mistake(
        "no_last_token",
        "One term is missing. If every guess is accepted, the target still adds a token.",
        lambda rate: sum(rate**n for n in range(k)),
        here,
    )
    return question
