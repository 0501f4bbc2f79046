"""Sinusoids and RoPE."""

import math

import numpy as np

from course_kit.questions.latex import vector
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family

DEGREES = "You took the angles to be in degrees. They are in radians."


@family(
    "Two entries of the sinusoidal table",
    topic="positions",
    minutes=4,
    lesson="04_positional_encoding",
    section="Sinusoids",
    hint="First find which pair the two columns are. Both columns of a pair share one angle.",
)
def sinusoids(rng: Rng) -> Question:
    d, base, position = rng.whole(16, 128, 4), rng.whole(200, 5000, 100), rng.whole(5, 99)
    pair = rng.whole(d // 8, d // 3)
    speed = base ** (-2 * pair / d)
    rng.require(0.4 < position * speed < 6)
    question = Question(
        r"In a sinusoidal position table of width $d$, the row for position $p$ holds $\sin\phi$ "
        r"in column $2i$ and $\cos\phi$ in column $2i + 1$, where $\phi = p \cdot "
        r"\text{base}^{-2i/d}$ "
        f"radians. Columns are counted from 0. Here $d = {d}$, the base is ${base}$, and "
        f"$p = {position}$."
    )
    part = question.ask(
        "angle",
        rf"What is the angle $\phi$ of column ${2 * pair + 1}$?",
        position * speed,
        decimals=3,
        working=rf"That column has $i = {pair}$, so $\phi = {position} \times "
        rf"{base}^{{-{2 * pair}/{d}}}$.",
    )
    for name, message, exponent in (
        (
            "column_as_pair",
            "You used the column's number as `i`, which counts pairs.",
            4 * pair + 2,
        ),
        ("odd_exponent", "You gave the cosine its own angle. It shares the sine's.", 2 * pair + 1),
        ("exponent_halved", "Your exponent lacks its factor of 2.", pair),
    ):
        part.mistake(name, message, position * base ** (-exponent / d))
    part.mistake(
        "usual_base",
        "You used the usual base of 10,000. This table has another.",
        position * 10_000 ** (-2 * pair / d),
    )
    part = question.ask(
        "entries",
        f"What are the entries in columns ${2 * pair}$ and ${2 * pair + 1}$ of that row?",
        lambda angle: [math.sin(angle), math.cos(angle)],
        decimals=2,
        working="The sine of (a), and then its cosine.",
    )
    part.mistake(
        "swapped",
        "The sine and the cosine have changed places.",
        lambda angle: [math.cos(angle), math.sin(angle)],
    )
    part.mistake(
        "degrees", DEGREES, lambda angle: [np.sin(np.radians(angle)), np.cos(np.radians(angle))]
    )
    return question


@family(
    "Rotating a query with RoPE",
    topic="positions",
    minutes=6,
    lesson="04_positional_encoding",
    section="RoPE",
    hint="There are two pairs, and each has its own angle. Rotate each pair as a point in the "
    "plane, and put its two numbers back where they came from.",
)
def rope_rotation(rng: Rng) -> Question:
    q, position = rng.wholes(4, -4, 4), rng.whole(2, 30)
    base = rng.choice([16, 25, 64, 100, 400])
    question = Question(
        r"RoPE rotates a query of width $d = 4$. Pair $i$, for $i$ = 0 and 1, is made of channels "
        r"$i$ and $i + 2$, counted from 0. At position $p$ its angle is $\phi = p \cdot "
        r"\text{base}^{-2i/d}$ radians, and the pair $(a, b)$ becomes "
        r"$(a\cos\phi - b\sin\phi,\ a\sin\phi + b\cos\phi)$. "
        f"Here $p = {position}$, the base is ${base}$, and $q = {vector(q)}$."
    )
    part = question.ask(
        "angles",
        "What are the angles of pairs 0 and 1? Do not reduce them to one turn.",
        [position, position / base**0.5],
        decimals=3,
        working=rf"The exponents are $0$ and $-1/2$, so they are ${position}$ and "
        rf"${position} / \sqrt{{{base}}}$.",
    )
    part.mistake(
        "pairs_from_one", "Pairs are counted from 0.", [position / base**0.5, position / base]
    )
    part.mistake(
        "exponent_halved", "Your exponent lacks its factor of 2.", [position, position / base**0.25]
    )
    part.mistake(
        "position_ignored", "These are the angles at position 1. You left out `p`.", [1, base**-0.5]
    )
    part.mistake(
        "exponent_positive",
        "Your exponent has lost its minus sign. Later pairs turn more slowly.",
        [position, position * base**0.5],
    )

    def turned(x: np.ndarray, angles: np.ndarray, reuse: bool = False) -> np.ndarray:
        first = x[:2] * np.cos(angles) - x[2:] * np.sin(angles)
        second = (first if reuse else x[:2]) * np.sin(angles) + x[2:] * np.cos(angles)
        return np.concatenate([first, second])

    part = question.ask(
        "rotated",
        "What is the rotated query, with its channels in their original order?",
        lambda angles: turned(q, angles),
        decimals=2,
        working=f"Rotate ${vector(q[::2])}$ by the first angle, for channels 0 and 2, and "
        f"${vector(q[1::2])}$ by the second, for channels 1 and 3.",
    )
    mixed = [0, 2, 1, 3]
    part.mistake(
        "adjacent_pairs",
        "You paired neighbouring channels. Some models do, but this question pairs them otherwise.",
        lambda angles: turned(q[mixed], angles)[mixed],
        "Conventions",
    )
    part.mistake(
        "listed_by_pair",
        "You wrote one pair after the other. Each number goes back to its own channel.",
        lambda angles: turned(q, angles)[mixed],
    )
    part.mistake(
        "clockwise",
        "You rotated the other way. Look at which sine has the minus sign.",
        lambda angles: turned(q, -angles),
        "Conventions",
    )
    part.mistake(
        "first_half_reused",
        "You computed each pair's second number from its new first one. Both use the old pair.",
        lambda angles: turned(q, angles, reuse=True),
    )
    part.mistake("degrees", DEGREES, lambda angles: turned(q, np.radians(angles)))
    return question
