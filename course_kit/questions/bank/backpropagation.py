"""Gradients by hand."""

import numpy as np

from course_kit.questions.latex import matrix, number, vector
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family


@family(
    "Back through a linear layer",
    topic="backpropagation",
    minutes=6,
    lesson="15_backpropagation",
    section="A linear layer",
    hint="Write one entry of Y as a sum, and see which entries of X, W and b are in it. A "
    "parameter that several tokens use collects a gradient from each of them.",
)
def linear_gradients(rng: Rng) -> Question:
    x, w, g = (rng.wholes((2, 2), -3, 4) for _ in range(3))
    lr = rng.choice([0.1, 0.2, 0.3, 0.5])
    rng.require(g.sum(axis=0).all())
    question = Question(
        "A linear layer computes $Y = XW + b$ for two tokens, which are the rows of $X$. The "
        "gradient of the loss with respect to $Y$ is $G$.\n\n"
        rf"$$X = {matrix(x)} \qquad W = {matrix(w)} \qquad G = {matrix(g)}$$"
    )
    part = question.ask(
        "grad_x",
        "What is the gradient of the loss with respect to $X$?",
        g @ w.T,
        working=r"It is $G W^\top$.",
    )
    part.mistake(
        "no_transpose",
        "You used `W` as in the forward pass. The gradient goes from its outputs to its inputs.",
        g @ w,
    )
    part.mistake(
        "wrong_side",
        "You multiplied from the left, which mixes the tokens. Each token has its own row.",
        w.T @ g,
    )
    entrywise = "You multiplied entry by entry. Each entry affects several outputs."
    part.mistake("entry_by_entry", entrywise, g * w)
    part = question.ask(
        "grad_b",
        "What is it with respect to $b$?",
        g.sum(axis=0),
        working="Both tokens use $b$, so add the rows of $G$.",
    )
    part.mistake(
        "wrong_axis", "You added over each token's outputs, and not over the tokens.", g.sum(axis=1)
    )
    part.mistake("one_token", "That is the first token's share alone.", g[0])
    part = question.ask(
        "grad_w", "What is it with respect to $W$?", x.T @ g, working=r"It is $X^\top G$."
    )
    part.mistake("no_transpose", "You used `X` as it is. The sum must run over the tokens.", x @ g)
    part.mistake(
        "transposed", "That is its transpose. Its rows are the inputs, like those of `W`.", g.T @ x
    )
    part.mistake("entry_by_entry", entrywise, x * g)
    part.mistake("one_token", "That is the first token's share alone.", np.outer(x[0], g[0]))
    part = question.ask(
        "new_w",
        f"What is $W$ after one step of plain gradient descent, with the learning rate ${lr}$?",
        lambda grad_w: w - lr * grad_w,
        decimals=2,
        working=f"Take ${lr}$ times (c) from $W$.",
    )
    part.mistake(
        "uphill",
        "You stepped along the gradient, which raises the loss.",
        lambda grad_w: w + lr * grad_w,
    )
    part.mistake("no_rate", "The learning rate is missing.", lambda grad_w: w - grad_w)
    part.mistake(
        "step_only", "That is the step, and not where it ends.", lambda grad_w: -lr * grad_w
    )
    return question


@family(
    "Back through attention",
    topic="backpropagation",
    minutes=8,
    lesson="15_backpropagation",
    section="Back through attention",
    hint="Undo the three steps in reverse order. In the softmax, raising one score raises its own "
    "weight and lowers all the others.",
)
def attention_gradients(rng: Rng) -> Question:
    w, g = rng.shares(3, least=12), rng.wholes(2, -2, 2)
    v, k = rng.wholes((3, 2), -3, 3), rng.wholes((3, 4), -2, 2)
    rng.require(len(set(v @ g)) == 3 and (v @ g).all())
    question = Question(
        r"One query $q$ attends to three keys, which are the rows of $K$. Its scores are "
        r"$s = q K^\top / \sqrt{d_k}$, its weights are $w = \mathrm{softmax}(s)$, and its output "
        "is $wV$. The gradient of the loss with respect to that output is $g$.\n\n"
        rf"$$w = {vector(w)} \qquad g = {vector(g)}$$"
        "\n\n"
        rf"$$K = {matrix(k)} \qquad V = {matrix(v)}$$"
    )
    part = question.ask(
        "grad_weights",
        "What is the gradient of the loss with respect to $w$?",
        v @ g,
        working="Take the dot product of $g$ with each row of $V$.",
    )
    part.mistake(
        "upstream_ignored",
        "You added up each value's entries. Each entry counts by its own gradient in `g`.",
        v.sum(axis=1),
    )
    part.mistake(
        "one_channel", "That is the first channel's share alone. Add both.", v[:, 0] * g[0]
    )
    part = question.ask(
        "grad_scores",
        "What is it with respect to $s$?",
        lambda grad_weights: w * (grad_weights - w @ grad_weights),
        decimals=3,
        working=f"The mean of (a), weighted by $w$, is ${number(w @ v @ g)}$. Take that from each "
        "entry of (a), and multiply by that entry's weight.",
    )
    here = "Back through softmax"
    part.mistake(
        "diagonal_only",
        "You let each score change only its own weight. It changes the others too.",
        lambda grad_weights: w * (1 - w) * grad_weights,
        here,
    )
    part.mistake(
        "nothing_subtracted",
        "You went back through the exponentials, but not through the division by their sum.",
        lambda grad_weights: w * grad_weights,
        here,
    )
    part.mistake(
        "plain_mean",
        "You subtracted the plain mean of the gradients. It must be weighted.",
        lambda grad_weights: w * (grad_weights - grad_weights.mean()),
        here,
    )
    part.mistake(
        "not_times_weights",
        "You subtracted the right mean, and stopped there. A small weight responds little.",
        lambda grad_weights: grad_weights - w @ grad_weights,
        here,
    )
    part = question.ask(
        "grad_q",
        "What is it with respect to $q$?",
        lambda grad_scores: grad_scores @ k / 2,
        decimals=2,
        working=r"Multiply (b) by $K$, and divide by $\sqrt{d_k} = 2$.",
    )
    for name, message, scale in (
        ("scale_forgotten", "The scores' scale is missing. It applies on the way back too.", 1),
        (
            "scale_undone",
            "You multiplied by the root. A gradient gets the same factor as before.",
            2,
        ),
        ("by_width", "You divided by the key width, not by its root.", 1 / 4),
    ):
        part.mistake(name, message, lambda grad_scores, scale=scale: grad_scores @ k * scale)
    part.mistake(
        "softmax_skipped",
        "You used the weights' gradient where the scores' is needed.",
        lambda grad_weights: grad_weights @ k / 2,
    )
    return question
