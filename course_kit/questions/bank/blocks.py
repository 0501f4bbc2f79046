"""The norms, the feed-forward network and the skip connection."""

import numpy as np

from course_kit.questions.latex import matrix, number, vector
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family


@family(
    "LayerNorm and RMSNorm",
    topic="blocks",
    minutes=6,
    lesson="05_transformer_block",
    section="LayerNorm",
    hint="LayerNorm measures the spread about the mean. RMSNorm measures the size about zero, and "
    "subtracts nothing. The gain and the bias come last.",
)
def norms(rng: Rng) -> Question:
    x, gain, bias = (
        np.array(rng.sample(range(-4, 10), 4)),
        rng.wholes(4, 1, 3),
        rng.wholes(4, -2, 2),
    )
    rng.require(x.sum() % 2 == 0 and x.sum() >= 4 and x.all() and len(set(gain)) > 1)
    centred, mean_square = x - x.mean(), np.mean(x**2)
    question = Question(
        r"A token's vector $x$ is normalised, with the gain $g$ and the bias $b$. Take $\epsilon$ "
        "to be 0.\n\n"
        rf"$$x = {vector(x)} \qquad g = {vector(gain)} \qquad b = {vector(bias)}$$"
    )
    part = question.ask(
        "variance",
        "What is the variance of $x$, as LayerNorm computes it?",
        x.var(),
        decimals=2,
        working=f"Less its mean, $x$ is ${vector(centred)}$. Take the mean of the four squares.",
    )
    part.mistake(
        "sample_variance",
        "You divided by one less than the number of entries. LayerNorm takes a plain mean.",
        x.var(ddof=1),
    )
    part.mistake("not_centred", "You did not subtract the mean before squaring.", mean_square)
    part.mistake("root_taken", "That is the standard deviation, and not its square.", x.std())
    part.mistake("summed", "You added the squares up, and did not take their mean.", 4 * x.var())
    part = question.ask(
        "layer_norm",
        "What does LayerNorm give?",
        lambda variance: centred / np.sqrt(variance) * gain + bias,
        decimals=2,
        working="Divide the centred vector by the root of (a), multiply by $g$, and add $b$.",
    )
    part.mistake(
        "no_root",
        "You divided by the variance, and not by its root.",
        lambda variance: centred / variance * gain + bias,
    )
    part.mistake(
        "no_gain_or_bias",
        "That is the normalised vector, before the gain and the bias.",
        lambda variance: centred / np.sqrt(variance),
    )
    part.mistake(
        "no_bias", "The bias is missing.", lambda variance: centred / np.sqrt(variance) * gain
    )
    part.mistake(
        "bias_before_gain",
        "You added the bias before you multiplied by the gain.",
        lambda variance: (centred / np.sqrt(variance) + bias) * gain,
    )
    part.mistake(
        "mean_kept",
        "You scaled `x` without subtracting its mean.",
        lambda variance: x / np.sqrt(variance) * gain + bias,
    )
    part = question.ask(
        "rms_norm",
        "What does RMSNorm give, with the same gain and no bias?",
        x / mean_square**0.5 * gain,
        decimals=2,
        working=rf"Divide $x$ by $\sqrt{{{number(mean_square)}}}$, the root of its mean square, "
        "and multiply by $g$.",
    )
    for name, message, normalised in (
        ("centred", "You subtracted the mean, which RMSNorm does not.", centred / x.std()),
        ("by_deviation", "You divided by the spread about the mean, not about zero.", x / x.std()),
        (
            "summed",
            "You used the sum of the squares, not their mean.",
            x / (4 * mean_square) ** 0.5,
        ),
        ("no_root", "You divided by the mean square, and not by its root.", x / mean_square),
    ):
        part.mistake(name, message, normalised * gain, "RMSNorm")
    part.mistake("no_gain", "The gain is missing.", x / mean_square**0.5, "RMSNorm")
    return question


@family(
    "Half of a pre-norm block",
    topic="blocks",
    minutes=6,
    lesson="05_transformer_block",
    section="Post-norm against pre-norm",
    hint="In a pre-norm block, only the branch sees the normalised vector. What the branch "
    "returns is added to the vector that came in.",
)
def pre_norm(rng: Rng) -> Question:
    x, up, down = rng.wholes(2, -7, 7), rng.wholes((2, 3), -2, 2), rng.wholes((3, 2), -2, 2)
    rng.require(abs(x[0]) != abs(x[1]) and sorted(np.sign(x @ up)) == [-1, 1, 1])

    def norm(vector: np.ndarray) -> np.ndarray:
        return vector / np.sqrt(np.mean(vector**2))

    question = Question(
        "The vector $x$ enters the second half of a **pre-norm** block, which has a norm, a "
        "feed-forward network and a skip connection. The norm is RMSNorm, with no gain and "
        r"$\epsilon = 0$. The network maps a row $u$ to $\mathrm{ReLU}(u W_1) W_2$."
        "\n\n"
        rf"$$x = {vector(x)} \qquad W_1 = {matrix(up)} \qquad W_2 = {matrix(down)}$$"
    )
    part = question.ask(
        "hidden",
        "What are the network's three hidden values, after the ReLU?",
        np.maximum(norm(x) @ up, 0),
        decimals=3,
        tolerance=0.003,
        working=rf"Divide $x$ by $\sqrt{{{number(np.mean(x**2))}}}$, multiply by $W_1$, and set "
        "the negative entry to 0.",
    )
    part.mistake(
        "no_norm",
        "Your network read `x` itself, as it would in a post-norm block.",
        np.maximum(x @ up, 0),
    )
    part.mistake(
        "no_relu", "These are the values before the ReLU.", norm(x) @ up, "The feed-forward network"
    )
    part.mistake(
        "summed",
        "Your norm used the sum of the squares, not their mean.",
        np.maximum(norm(x) @ up, 0) / 2**0.5,
        "RMSNorm",
    )
    part = question.ask(
        "output",
        "Which vector leaves the block?",
        lambda hidden: x + hidden @ down,
        decimals=2,
        working="Multiply (a) by $W_2$, and add the original $x$.",
    )
    part.mistake(
        "no_skip",
        "That is the network's output alone. The skip connection is missing.",
        lambda hidden: hidden @ down,
        "Residual connections",
    )
    part.mistake(
        "skip_normalised",
        "Your skip connection carries the normalised vector. It goes round the norm too.",
        lambda hidden: norm(x) + hidden @ down,
    )
    part.mistake(
        "norm_after",
        "You normalised the sum, as a post-norm block does.",
        lambda hidden: norm(x + hidden @ down),
    )
    return question
