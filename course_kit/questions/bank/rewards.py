"""Learning from rewards and from preferences."""

import math

import numpy as np

from course_kit.questions.latex import matrix, number, vector
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family


@family(
    "Group advantages",
    topic="rewards",
    minutes=6,
    lesson="20_learning_from_rewards",
    section="Group advantages",
    hint="A reply is compared only with the other replies to its own prompt. The loss should fall "
    "when a better-than-average reply becomes more likely.",
)
def advantages(rng: Rng) -> Question:
    rewards, row = np.array([rng.sample(range(10), 4) for _ in range(2)]), rng.whole(0, 1)
    own, log_probs = rewards[row], -np.array(rng.sample(range(10, 80), 4)) / 10
    centred, which = own - own.mean(), ["first", "second"][row]
    rng.require(centred.all() and abs(centred @ log_probs) > own.std() + 0.001)
    question = Question(
        "Four replies are sampled for each of two prompts. Their rewards are in $R$, with a row "
        "for each prompt. GRPO turns rewards into advantages. It uses the population standard "
        r"deviation, which divides by the number of values. Take $\epsilon$ to be 0."
        f"\n\n$$R = {matrix(rewards)}$$"
    )
    part = question.ask(
        "baseline",
        f"Which baseline is subtracted from the rewards of the {which} prompt?",
        own.mean(),
        decimals=2,
        working="It is the mean of that prompt's own row.",
    )
    part.mistake(
        "across_prompts",
        "That is the mean of the whole batch, which would favour every reply to an easy prompt.",
        rewards.mean(),
    )
    part.mistake("other_prompt", "That is the other prompt's baseline.", rewards[1 - row].mean())
    part = question.ask(
        "advantages",
        "What are the advantages of that prompt's four replies?",
        lambda baseline: (own - baseline) / own.std(),
        decimals=3,
        working=rf"Take (a) from each reward, and divide by $\sqrt{{{number(own.var())}}}$.",
    )
    part.also_follows(lambda baseline: (own - baseline) / np.sqrt(np.mean((own - baseline) ** 2)))
    part.mistake(
        "batch_deviation",
        "You divided by the spread of the whole batch.",
        lambda baseline: (own - baseline) / rewards.std(),
        after="across_prompts",
    )
    for name, message, spread in (
        ("not_scaled", "You subtracted the baseline, and did not divide by the spread.", 1),
        ("sample_deviation", "Your deviation divides by one less than the count.", own.std(ddof=1)),
        ("by_variance", "You divided by the variance, and not by its root.", own.var()),
        ("reversed", "Your best reply has the lowest advantage.", -own.std()),
    ):
        part.mistake(name, message, lambda baseline, spread=spread: (own - baseline) / spread)
    part = question.ask(
        "loss",
        f"The policy gives those four replies the log-probabilities ${vector(log_probs)}$. What "
        "is the REINFORCE loss with these advantages, as a mean over the four, with no clipping "
        "and no KL term?",
        lambda advantages: -np.mean(advantages * log_probs),
        decimals=2,
        working="Multiply each advantage by its log-probability, take the mean, and change "
        "its sign.",
    )
    here = "REINFORCE"
    part.mistake(
        "sign",
        "That is the quantity to be raised. A loss is lowered.",
        lambda advantages: np.mean(advantages * log_probs),
        here,
    )
    part.mistake(
        "summed", "That is the sum, not the mean.", lambda advantages: -advantages @ log_probs, here
    )
    part.mistake(
        "raw_rewards",
        "You weighted by the rewards, and not by the advantages.",
        -np.mean(own * log_probs),
        "Baselines",
    )
    return question


@family(
    "The DPO loss of one pair",
    topic="rewards",
    minutes=4,
    lesson="20_learning_from_rewards",
    section="DPO",
    hint="For each reply, ask how much log-probability it has gained since the reference. The "
    "loss is small when the chosen reply has gained more.",
)
def preference_loss(rng: Rng) -> Question:
    old_chosen, old_rejected = -rng.decimal(10, 30), -rng.decimal(10, 30)
    gain, other_gain = rng.sample([n / 10 for n in range(-40, 41) if n], 2)
    chosen, rejected, beta = old_chosen + gain, old_rejected + other_gain, rng.decimal(0.1, 0.5)
    rng.require(abs(gain - other_gain) > 1.05)
    question = Question(
        "A person prefers a chosen reply to a rejected one. The policy gives the chosen reply a "
        f"log-probability of ${number(chosen)}$, and the rejected one ${number(rejected)}$. The "
        f"reference model gives the chosen reply ${number(old_chosen)}$, and the rejected one "
        rf"${number(old_rejected)}$. These are natural logarithms. DPO is run with "
        rf"$\beta = {beta}$."
    )
    part = question.ask(
        "margin",
        "What is the margin, which is the number that goes into the sigmoid?",
        beta * (gain - other_gain),
        decimals=3,
        working=f"The chosen reply has gained ${number(gain)}$, and the rejected one "
        rf"${number(other_gain)}$. Multiply the difference by $\beta$.",
    )
    for name, message, value in (
        ("no_reference", "The reference model is missing.", beta * (chosen - rejected)),
        ("no_beta", "Beta is missing.", gain - other_gain),
        ("by_beta", "You divided by beta.", (gain - other_gain) / beta),
        ("sign", "One subtraction is the wrong way round.", beta * (other_gain - gain)),
        ("chosen_only", "The rejected reply is missing.", beta * gain),
    ):
        part.mistake(name, message, value)
    part = question.ask(
        "loss",
        "What is the loss for this pair, in nats?",
        lambda margin: np.logaddexp(0, -margin),
        decimals=3,
        working=r"With $m$ for the margin, it is $-\ln \sigma(m) = \ln(1 + e^{-m})$.",
    )
    part.mistake(
        "no_logarithm",
        "That is the sigmoid itself: the chance that the chosen reply wins.",
        lambda margin: 1 / (1 + np.exp(-margin)),
    )
    part.mistake(
        "negative",
        "The minus sign is missing. A loss is positive.",
        lambda margin: -np.logaddexp(0, -margin),
    )
    part.mistake(
        "sigmoid_mirrored",
        "Your loss grows with the margin. Check the sign in the sigmoid's exponent.",
        lambda margin: np.logaddexp(0, margin),
    )
    part.mistake(
        "base_ten",
        "You used the logarithm to base 10. Nats need the natural one, ln.",
        lambda margin: np.logaddexp(0, -margin) / math.log(10),
    )
    return question
