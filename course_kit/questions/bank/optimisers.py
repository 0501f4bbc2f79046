"""What a training loop does with its gradients."""

import math

import numpy as np

from course_kit.questions.latex import number, vector
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family


@family(
    "One step of AdamW",
    topic="optimisers",
    minutes=7,
    lesson="17_training_loop",
    section="Adam",
    hint="Update both running averages, correct each for having started at 0, and divide one by "
    "the root of the other. The decay acts on the weight itself, apart from all that.",
)
def adamw_update(rng: Rng) -> Question:
    sign, step = rng.choice([-1, 1]), rng.whole(2, 5)
    w, g = rng.choice([-1, 1]) * rng.decimal(1, 3), sign * rng.decimal(1.2, 3)
    m, v = sign * rng.decimal(0.1, 0.5, 0.01), rng.decimal(0.1, 0.6, 0.01)
    beta1, beta2 = rng.choice([0.8, 0.9]), 0.95
    lr, decay = rng.choice([0.1, 0.2, 0.3]), rng.choice([0.1, 0.2, 0.3])
    rng.require(beta2 * v + (1 - beta2) * g > 0.0201)  # so that `not_squared` has a root
    betas = np.array([beta1, beta2])
    started = 1 - betas**step

    def averaged(grad: float) -> np.ndarray:
        return betas * [m, v] + (1 - betas) * [grad, grad**2]

    def push(moments: np.ndarray) -> float:
        return lr * moments[0] / np.sqrt(moments[1])

    question = Question(
        f"AdamW takes step number $t = {step}$, counted from 1, on the weight $w = {number(w)}$, "
        f"whose gradient is $g = {number(g)}$. The running averages so far, with no bias "
        f"correction, are $m = {number(m)}$ and $v = {number(v)}$. The settings are "
        rf"$\beta_1 = {beta1}$, $\beta_2 = {beta2}$, the learning rate $\eta = {lr}$ and the "
        rf"weight decay $\lambda = {decay}$, as in `torch.optim.AdamW`. Take $\epsilon$ to be 0."
    )
    part = question.ask(
        "averages",
        "What are the new $m$ and $v$, in that order, before bias correction?",
        averaged(g),
        decimals=4,
        working=r"They are $\beta_1 m + (1 - \beta_1) g$ and $\beta_2 v + (1 - \beta_2) g^2$.",
    )
    part.mistake(
        "not_squared",
        "Your `v` averages the gradient, and it should average its square.",
        betas * [m, v] + (1 - betas) * g,
    )
    part.mistake(
        "betas_on_gradient",
        "You weighted the gradient by beta. Beta is the share of the old average that is kept.",
        (1 - betas) * [m, v] + betas * [g, g * g],
    )
    part.mistake(
        "gradient_in_full",
        "You added the whole gradient, which makes a running sum and not an average.",
        betas * [m, v] + [g, g * g],
    )
    part.mistake(
        "decay_in_gradient",
        "You added the decay to the gradient. AdamW keeps it out of the averages.",
        averaged(g + decay * w),
        "Weight decay",
    )
    part = question.ask(
        "corrected",
        "What are they after bias correction?",
        lambda averages: averages / started,
        decimals=3,
        working=rf"Divide them by $1 - {beta1}^{step}$ and by $1 - {beta2}^{step}$.",
    )
    for name, message, factor in (
        ("no_power", "You corrected as for the first step, whatever `t` is.", 1 / (1 - betas)),
        (
            "step_before",
            "Your power is one too low. This step counts.",
            1 / (1 - betas ** (step - 1)),
        ),
        ("step_after", "Your power is one too high.", 1 / (1 - betas ** (step + 1))),
        ("multiplied", "You made the averages smaller. They start too small.", started),
    ):
        part.mistake(name, message, lambda averages, factor=factor: averages * factor)
    decayed = w * (1 - lr * decay)
    part = question.ask(
        "weight",
        "What is the new weight?",
        lambda corrected: decayed - push(corrected),
        decimals=3,
        working=r"With $\hat m$ and $\hat v$ from (b), it is $(1 - \eta\lambda) w - \eta \hat m / "
        r"\sqrt{\hat v}$.",
    )
    here = "Weight decay"
    part.mistake("no_decay", "The decay is missing.", lambda corrected: w - push(corrected), here)
    part.mistake(
        "decay_without_rate",
        "Your decay is too strong. It is multiplied by the learning rate too.",
        lambda corrected: w * (1 - decay) - push(corrected),
        here,
    )
    part.mistake(
        "decay_after_step",
        "You decayed the weight after Adam's step. The decay acts on the old weight.",
        lambda corrected: (w - push(corrected)) * (1 - lr * decay),
        here,
    )
    part.mistake(
        "no_root",
        "You divided by the average square, and not by its root.",
        lambda corrected: decayed - lr * corrected[0] / corrected[1],
    )
    part.mistake(
        "uncorrected",
        "You stepped with the averages from before the correction.",
        lambda averages: decayed - push(averages),
    )
    part.mistake(
        "uphill",
        "You stepped along the gradient, which raises the loss.",
        lambda corrected: decayed + push(corrected),
    )
    return question


@family(
    "Accumulate, then clip",
    topic="optimisers",
    minutes=6,
    lesson="17_training_loop",
    section="Clipping",
    hint="Every target should count equally, whichever micro-batch it is in. Clipping then treats "
    "all the gradients as one long vector, and keeps its direction.",
)
def clipped_gradient(rng: Rng) -> Question:
    few, many = rng.whole(10, 30), rng.whole(40, 90)
    n = rng.sample([few, many], 2)
    first, second, limit = rng.wholes(3, -6, 9), rng.wholes(3, -6, 9), rng.choice([1.5, 2, 2.5, 3])
    total = n[0] * first + n[1] * second
    whole = total / sum(n)
    rng.require(np.abs(whole).min() > 0.8 and np.abs(whole).max() > limit + 0.51)
    question = Question(
        "A model has two parameter arrays: a weight with two entries, and a bias with one. A "
        "gradient is written as one list, with the bias last. A batch is run as two micro-batches. "
        f"The first has ${n[0]}$ targets, and the gradient of its mean loss is $g_1 = "
        f"{vector(first)}$. The second has ${n[1]}$ targets, and the gradient of its mean loss is "
        f"$g_2 = {vector(second)}$."
    )
    part = question.ask(
        "gradient",
        "What is the gradient of the mean loss over all the targets of the batch?",
        whole,
        decimals=3,
        working=f"It is $({n[0]} g_1 + {n[1]} g_2) / {sum(n)}$.",
    )
    for name, message, value in (
        (
            "mean_of_means",
            "You let the micro-batches count equally. They differ in size.",
            (first + second) / 2,
        ),
        ("not_averaged", "You added the two gradients, and took no mean.", first + second),
        ("summed_loss", "That is the gradient of the sum of all the losses.", total),
        ("sizes_swapped", "Each gradient has the other one's weight.", first + second - whole),
    ):
        part.mistake(name, message, value, "Accumulation")
    part = question.ask(
        "norm",
        "What is its norm, as gradient clipping measures it?",
        lambda gradient: math.hypot(*gradient),
        decimals=2,
        working="Add the squares of all three entries, and take the root.",
    )
    part.mistake("no_root", "That is the square of the norm.", lambda gradient: gradient @ gradient)
    part.mistake(
        "norms_added",
        "You added the two arrays' norms. It is their squares that add up.",
        lambda gradient: math.hypot(*gradient[:2]) + abs(gradient[2]),
    )
    part.mistake(
        "sizes_added",
        "You added the sizes of the entries. Clipping uses the vector's length.",
        lambda gradient: np.abs(gradient).sum(),
    )
    part = question.ask(
        "clipped",
        f"What is the gradient after its norm is clipped to at most ${limit}$?",
        lambda gradient, norm: gradient * min(1, limit / norm),
        decimals=2,
        working=f"The norm is above the limit, so multiply (a) by ${limit}$ and divide by (b).",
    )
    part.also_follows(lambda gradient: gradient * min(1, limit / math.hypot(*gradient)))
    part.mistake(
        "each_entry",
        "You clipped each entry by itself, which changes the direction.",
        lambda gradient: gradient.clip(-limit, limit),
    )
    part.mistake(
        "each_array",
        "You clipped each array by itself, which changes the direction.",
        lambda gradient: (
            gradient
            * np.minimum(1, limit / np.array([math.hypot(*gradient[:2])] * 2 + [abs(gradient[2])]))
        ),
    )
    part.mistake(
        "to_one",
        "You scaled it to a norm of 1, which is not this limit.",
        lambda gradient, norm: gradient / norm,
    )
    return question
