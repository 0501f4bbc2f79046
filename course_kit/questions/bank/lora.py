"""Low-rank adapters."""

import numpy as np

from course_kit.questions.latex import matrix, vector
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family


@family(
    "Counting LoRA's parameters",
    topic="lora",
    minutes=5,
    lesson="21_llama_and_lora",
    section="Counting adapters",
    hint="Write down the input and output width of each adapted matrix. An adapter goes from the "
    "input down to the rank, and from the rank up to the output.",
)
def adapter_count(rng: Rng) -> Question:
    kv, group, d_head = rng.whole(2, 8), rng.whole(3, 6), rng.choice([64, 80, 96, 128])
    d, narrow, layers = kv * group * d_head, kv * d_head, rng.whole(12, 48)
    d_ff, rank = 128 * (d * 8 // 3 // 128 + rng.whole(1, 6)), rng.whole(4, 32, 4)
    question = Question(
        f"A Llama has ${layers}$ blocks of width ${d}$. Its attention has ${kv * group}$ query "
        f"heads and ${kv}$ key and value heads, all of width ${d_head}$. Its gated MLP has the "
        f"hidden width ${d_ff}$. Every weight is frozen, and LoRA adapters of rank ${rank}$ are "
        "added, with no biases."
    )
    part = question.ask(
        "value",
        "How many parameters does the adapter on one value projection have?",
        rank * (d + narrow),
        working=rf"The projection is ${d} \times {narrow}$, so ${rank} \times ({d} + {narrow})$.",
    )
    for name, message, value in (
        (
            "sharing_ignored",
            "You took the projection to be square. It has fewer heads.",
            2 * rank * d,
        ),
        ("first_factor_only", "That is the first factor alone. An adapter has two.", rank * d),
        (
            "second_factor_only",
            "That is the second factor alone. An adapter has two.",
            rank * narrow,
        ),
        ("full_matrix", "That is the frozen matrix. The adapter is two thin ones.", d * narrow),
        ("one_head", "That adapts only one of the value heads.", rank * (d + d_head)),
    ):
        part.mistake(name, message, value)
    one = rank * (d + d_ff)
    part = question.ask(
        "mlp",
        "How many do the adapters on all the matrices of one MLP have?",
        3 * one,
        working=rf"The gate, up and down matrices each need ${rank} \times ({d} + {d_ff})$.",
    )
    here = "The gated MLP"
    part.mistake(
        "two_matrices", "You counted two matrices. This MLP has a gate too.", 2 * one, here
    )
    part.mistake("one_matrix", "That is one adapter. Each matrix has its own.", one, here)
    part.mistake("full_matrix", "Those are the frozen matrices themselves.", 3 * d * d_ff)
    query = 2 * rank * d
    part = question.ask(
        "trained",
        "Every block has adapters on its query projection, its value projection and all of its "
        "MLP, and nowhere else. How many parameters are trained?",
        lambda value, mlp: layers * (query + value + mlp),
        working=rf"The query's adapter has $2 \times {rank} \times {d}$. Add (a) and (b), and "
        f"multiply by ${layers}$.",
    )
    part.mistake("one_block", "That is one block's share.", lambda value, mlp: query + value + mlp)
    part.mistake(
        "query_like_value",
        "You gave the query's adapter the size of the value's. The two projections differ.",
        lambda value, mlp: layers * (2 * value + mlp),
    )
    part.mistake(
        "no_query", "The query's adapter is missing.", lambda value, mlp: layers * (value + mlp)
    )
    return question


@family(
    "Merging an adapter",
    topic="lora",
    minutes=5,
    lesson="21_llama_and_lora",
    section="Merging",
    hint="The two factors multiply to a matrix of the frozen one's shape. Their scale depends on "
    "alpha and on the rank, which you can read from their shapes.",
)
def adapter_merge(rng: Rng) -> Question:
    w, a, b = rng.wholes((3, 3), -4, 4), rng.wholes((3, 2), -2, 2), rng.wholes((2, 3), -2, 2)
    x, alpha = rng.wholes(3, -2, 3), rng.choice([4, 6, 8, 10])
    rng.require(np.count_nonzero(a @ b) >= 7)
    update = alpha // 2 * a @ b
    question = Question(
        "A frozen layer maps a row $x$ to $xW$. It has a LoRA adapter with the factors $A$ and "
        rf"$B$, the usual scale, and $\alpha = {alpha}$."
        "\n\n"
        rf"$$W = {matrix(w)} \qquad A = {matrix(a)} \qquad B = {matrix(b)}$$"
    )
    part = question.ask(
        "merged",
        "Which single matrix does the work of the layer and its adapter together?",
        w + update,
        working=rf"The rank is 2, so it is $W + \frac{{{alpha}}}{{2}} AB$, where $AB = "
        f"{matrix(a @ b)}$.",
    )
    for name, message, value in (
        ("no_scale", "The adapter's scale is missing.", w + a @ b),
        ("alpha_only", "You scaled by alpha alone. The rank belongs in the scale.", w + 2 * update),
        ("update_only", "That is the update alone. The frozen matrix stays.", update),
        ("all_scaled", "You scaled the frozen matrix too.", alpha // 2 * w + update),
        ("transposed", "Your update is transposed. A row meets `A` first.", w + update.T),
    ):
        part.mistake(name, message, value)
    part = question.ask(
        "output",
        f"What is the adapted layer's output for $x = {vector(x)}$?",
        lambda merged: x @ merged,
        working="Multiply the row $x$ by (a).",
    )
    part.mistake("adapter_left_out", "That is the frozen layer's output.", x @ w)
    part.mistake(
        "added_twice",
        "You added the adapter's output to that of the merged matrix, which holds it already.",
        lambda merged: x @ merged + x @ update,
    )
    part.mistake(
        "column_vector",
        "You multiplied with `x` as a column on the right. It is a row on the left.",
        lambda merged: merged @ x,
    )
    return question
