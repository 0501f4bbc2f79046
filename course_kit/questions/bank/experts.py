"""Mixtures of experts."""

import numpy as np

from course_kit.questions.latex import matrix, vector
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family
from course_lib.attention import softmax


@family(
    "Routing a token to two experts",
    topic="experts",
    minutes=4,
    lesson="23_experts",
    section="Top-k gates",
    hint="Choose the experts first. Only their logits go into the softmax, and only their outputs "
    "are mixed.",
)
def routing(rng: Rng) -> Question:
    logits = np.array(rng.sample([n for n in range(-20, 26) if n], 5)) / 10
    outputs, chosen = rng.wholes((5, 2), -4, 5), logits >= np.sort(logits)[-2]
    rng.require(logits[chosen].min() > 0 and np.ptp(logits[chosen]) > 0.25)
    question = Question(
        "An expert layer sends each token to 2 of its 5 experts. Its gates are Mixtral's: they "
        "come from a softmax, and the chosen experts' gates add up to 1. For one token, the "
        "router's logits are $z$. Each row of $E$ is what that expert would return for it.\n\n"
        rf"$$z = {vector(logits)} \qquad E = {matrix(outputs)}$$"
    )
    part = question.ask(
        "gates",
        "What are the five gates, in the experts' order?",
        softmax(np.where(chosen, logits, -np.inf)),
        decimals=3,
        working=f"Take the softmax of the two largest logits, ${vector(logits[chosen])}$. The "
        "other gates are 0.",
    )
    for name, message, value in (
        (
            "not_renormalised",
            "You cut a softmax of all five, so the gates fall short of 1.",
            softmax(logits) * chosen,
        ),
        ("all_experts", "Every expert has a gate above 0, so all five would run.", softmax(logits)),
        (
            "filled_with_zero",
            "You set the other logits to 0, which still gives them a gate.",
            softmax(logits * chosen),
        ),
        (
            "no_exponential",
            "You divided the two logits by their sum, with no softmax.",
            logits * chosen / logits[chosen].sum(),
        ),
        ("equal_gates", "The chosen experts do not count equally.", chosen / 2),
    ):
        part.mistake(name, message, value)
    part = question.ask(
        "output",
        "What is the layer's output, without a skip connection?",
        lambda gates: gates @ outputs,
        decimals=2,
        working="Multiply the two chosen rows of $E$ by their gates, and add them.",
    )
    here = "Mixing the experts"
    part.mistake(
        "gates_unused", "You added the two outputs without their gates.", chosen @ outputs, here
    )
    part.mistake(
        "best_expert_only", "That is the first choice alone.", outputs[logits.argmax()], here
    )
    part.mistake(
        "averaged_again",
        "You divided the weighted sum by 2. The gates already add up to 1.",
        lambda gates: gates @ outputs / 2,
        here,
    )
    return question


@family(
    "Total and active parameters",
    topic="experts",
    minutes=6,
    lesson="23_experts",
    section="Total and active parameters",
    hint="Count one expert and one router first. A token uses everything in the model except the "
    "experts that it is not sent to.",
)
def active_parameters(rng: Rng) -> Question:
    layers, d, d_ff = rng.whole(12, 48, 2), rng.whole(1024, 4096, 256), rng.whole(384, 1536, 128)
    n, k, millions = rng.whole(16, 128, 8), rng.whole(2, 8), rng.whole(400, 1800, 10)
    rest, router = millions * 10**6, d * n
    rng.require(d != d_ff)
    question = Question(
        f"A model has ${layers}$ blocks of width ${d}$. In each block, the MLP is replaced by "
        f"${n}$ experts and a router, which is one linear layer. Each token goes to ${k}$ of the "
        f"experts. An expert is a gated MLP (SwiGLU) with the hidden width ${d_ff}$. There are no "
        "biases and no shared experts. The rest of the model, without the experts and routers, "
        f"has exactly ${millions}$ million parameters, all of which count as active."
    )
    part = question.ask(
        "expert",
        "How many parameters does one expert have?",
        3 * d * d_ff,
        working=rf"The gate, up and down matrices: $3 \times {d} \times {d_ff}$.",
    )
    part.mistake("two_matrices", "You counted two matrices. This MLP has a gate too.", 2 * d * d_ff)
    part.mistake("one_matrix", "That is one of its matrices.", d * d_ff)
    part.mistake("with_biases", "You counted biases.", 3 * d * d_ff + 2 * d_ff + d)
    for name, text, used in (
        ("total", "How many does the whole model have?", n),
        ("active", "How many are active for one token?", k),
    ):
        part = question.ask(
            name,
            text,
            lambda expert, used=used: rest + layers * (used * expert + router),
            working=rf"In each of the ${layers}$ blocks, ${used}$ times (a) and the whole router, "
            rf"${d} \times {n}$. Then add the rest.",
        )
        part.mistake(
            "no_routers",
            "The routers are missing. Each has a logit to compute for every expert.",
            lambda expert, used=used: rest + layers * used * expert,
            "The router",
        )
        part.mistake(
            "one_block",
            "You counted the experts of one block. Each block has its own.",
            lambda expert, used=used: rest + used * expert + router,
        )
        part.mistake(
            "rest_left_out",
            "That is the expert layers alone, without the rest of the model.",
            lambda expert, used=used: layers * (used * expert + router),
        )
    part.also_follows(lambda expert, total: total - layers * (n - k) * expert)
    part.mistake(
        "share_of_everything",
        "You took the chosen experts' share of the whole model. Only the experts are skipped.",
        lambda total: round(total * k / n),
    )
    part.mistake(
        "part_of_router",
        "You counted only the chosen experts' columns of the router. It scores all of them.",
        lambda expert: rest + layers * k * (expert + d),
        "The router",
    )
    return question
