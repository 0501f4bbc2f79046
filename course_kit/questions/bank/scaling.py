"""Measuring runs, and planning larger ones."""

import math

import numpy as np

from course_kit.questions.latex import number, vector
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family


@family(
    "Bits per byte",
    topic="scaling",
    minutes=4,
    lesson="18_scaling_laws",
    section="Bits per byte",
    hint="Ask how many bits the whole text costs, and how many bytes it has. A bit is a smaller "
    "unit than a nat.",
)
def loss_per_byte(rng: Rng) -> Question:
    nats = np.array([rng.decimal(0.5, 6) for _ in range(5)])
    lengths = np.array(rng.sample([0, *rng.sample(range(1, 9), 4)], 5))
    is_text, n_bytes = lengths > 0, lengths.sum()
    total = nats[is_text].sum()
    question = Question(
        f"A model's losses on five tokens are ${vector(nats)}$, in nats. The tokens' lengths in "
        f"bytes are ${vector(lengths)}$. A token of 0 bytes is a special token, which is no part "
        "of the text."
    )
    part = question.ask(
        "bits",
        "What is the total loss on the text, in bits?",
        total / math.log(2),
        decimals=2,
        working=rf"The four ordinary tokens cost ${number(total)}$ nats. Divide that by $\ln 2$.",
    )
    part.mistake("nats", "That is still in nats.", total)
    part.mistake(
        "times_ln_2", "You converted the wrong way. A nat is more than a bit.", total * math.log(2)
    )
    part.mistake(
        "special_counted", "You counted the special token's loss.", nats.sum() / math.log(2)
    )
    part.mistake("mean", "That is the mean for a token, not the total.", total / 4 / math.log(2))
    part = question.ask(
        "per_byte",
        "What is the loss in bits per byte?",
        lambda bits: bits / n_bytes,
        decimals=2,
        working=f"Divide (a) by the ${n_bytes}$ bytes of the text.",
    )
    part.mistake("per_token", "That is bits per token.", lambda bits: bits / 4)
    part.mistake(
        "mean_of_ratios",
        "You averaged each token's bits per byte, so a short token counts as much as a long one.",
        (nats[is_text] / lengths[is_text]).mean() / math.log(2),
    )
    part.mistake(
        "per_bit", "You divided by the text's length in bits.", lambda bits: bits / n_bytes / 8
    )
    return question


@family(
    "A power law through two runs",
    topic="scaling",
    minutes=5,
    lesson="18_scaling_laws",
    section="A power law",
    hint="Divide one run's equation by the other's, so that `a` cancels, and take logarithms. On "
    "logarithmic axes the law is a straight line.",
)
def power_law(rng: Rng) -> Question:
    small, step, leap = rng.whole(2, 30), rng.whole(3, 9), rng.whole(10, 40)
    middle, large = small * step, small * step * leap
    first = rng.decimal(3.2, 4.8, 0.01)
    second = round(first - rng.decimal(0.35, 0.9, 0.01), 2)
    b = math.log(first / second) / math.log(step)
    question = Question(
        f"A model of ${small}$ million parameters reaches a loss of ${number(first)}$, and one of "
        f"${middle}$ million reaches ${number(second)}$. Assume that the loss of a model with $N$ "
        "parameters is exactly $a N^{-b}$."
    )
    part = question.ask(
        "exponent",
        "What is $b$?",
        b,
        decimals=4,
        working=rf"It is $\ln({number(first)} / {number(second)}) / \ln({middle} / {small})$.",
    )
    part.mistake("sign", "That is the line's slope. The formula has the minus sign already.", -b)
    part.mistake("upside_down", "You divided the two logarithms the wrong way round.", 1 / b)
    part.mistake(
        "loss_not_logged",
        "You took the logarithm of the sizes only. The losses need one too.",
        (first - second) / math.log(step),
    )
    part.mistake(
        "mixed_bases",
        "Your two logarithms have different bases.",
        math.log(first / second) / math.log10(step),
    )
    part = question.ask(
        "predicted",
        f"What loss does the law predict for ${number(large)}$ million parameters?",
        lambda exponent: second * leap**-exponent,
        decimals=2,
        working=rf"That is ${leap}$ times the second model's size, so the loss is "
        rf"${number(second)} \times {leap}^{{-b}}$.",
    )
    part.also_follows(lambda exponent: first * (step * leap) ** -exponent)
    here = "Testing a prediction"
    part.mistake(
        "rising",
        "Your loss rises with the size. Check the exponent's sign.",
        lambda exponent: second * leap**exponent,
        here,
    )
    part.mistake(
        "runs_mixed",
        "You scaled the first run's loss by the step from the second run's size.",
        lambda exponent: first * leap**-exponent,
        here,
    )
    part.mistake(
        "equal_drops",
        "You let the loss fall by equal amounts. Under a power law it falls by equal factors.",
        second - (first - second) * math.log(leap) / math.log(step),
        here,
    )
    return question


@family(
    "Spending a compute budget",
    topic="scaling",
    minutes=5,
    lesson="18_scaling_laws",
    section="Spending a budget",
    hint="Write the tokens in terms of the parameters, and put that into the cost. The parameters "
    "then appear twice.",
)
def compute_budget(rng: Rng) -> Question:
    mantissa, exponent = rng.decimal(1.1, 9.9), rng.whole(19, 21)
    ratio, growth = rng.whole(12, 30), rng.whole(5, 60)
    flops = mantissa * 10.0**exponent
    millions = math.sqrt(flops / (6 * ratio)) / 1e6
    question = Question(
        rf"You have a budget of ${number(mantissa)} \times 10^{{{exponent}}}$ FLOPs for one "
        "training run. Use the usual estimate of a run's FLOPs from its parameters and its tokens "
        f"alone. You spend the whole budget, and train on ${ratio}$ tokens for each parameter."
    )
    part = question.ask(
        "parameters",
        "How many parameters does the model have?",
        millions,
        decimals=1,
        unit="millions",
        working=rf"$C = 6NT$ and $T = {ratio}N$, so $N = \sqrt{{C / {6 * ratio}}}$.",
    )
    for name, message, factor in (
        ("forward_only", "You paid for the forward pass alone.", 3),
        ("one_flop", "You paid one FLOP for each parameter and token. It costs more.", 6),
        ("ratio_left_out", "You trained on one token for each parameter.", ratio),
        ("usual_ratio", "You used the usual 20 tokens for each parameter.", ratio / 20),
    ):
        part.mistake(name, message, millions * factor**0.5)
    part = question.ask(
        "tokens",
        "How many tokens does it read?",
        lambda parameters: parameters * ratio / 1000,
        decimals=2,
        unit="billions",
        working=f"${ratio}$ times (a), and a billion is 1,000 million.",
    )
    part.also_follows(lambda parameters: flops / (6e6 * parameters) / 1e9)
    part.mistake("in_millions", "That is in millions.", lambda parameters: parameters * ratio)
    part.mistake(
        "ratio_inverted",
        "You divided by the ratio. There are more tokens than parameters.",
        lambda parameters: parameters / ratio / 1000,
    )
    part = question.ask(
        "larger",
        f"How many parameters would it have with ${growth}$ times the budget, and the same tokens "
        "for each parameter?",
        lambda parameters: parameters * growth**0.5,
        decimals=1,
        tolerance=0.5,
        unit="millions",
        working=rf"Parameters and tokens grow alike, so multiply (a) by $\sqrt{{{growth}}}$.",
    )
    part.mistake(
        "all_on_size",
        "You spent all the new budget on size. A larger model also reads more tokens.",
        lambda parameters: parameters * growth,
    )
    part.mistake(
        "shared_by_halves",
        "You halved the factor. The two growths multiply, and do not add.",
        lambda parameters: parameters * growth / 2,
    )
    return question
