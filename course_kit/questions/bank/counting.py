"""Counting parameters."""

from course_kit.questions.latex import number
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family


@family(
    "Problem 1.1 with other sizes",
    topic="counting",
    minutes=10,
    lesson="11_problem_1_1",
    section="The layer",
    hint="List the linear layers with their input and output widths. Each has a matrix, and a "
    "bias with one entry for each output. Ask yourself what the number of heads changes.",
)
def encoder_layer(rng: Rng) -> Question:
    h, d_head = rng.whole(4, 16, 2), rng.whole(32, 128, 8)
    d, f, new_f = h * d_head, rng.whole(1024, 4096, 64), rng.whole(4352, 8192, 128)
    rng.require(256 <= d <= 1024 and f % d and f > 1.5 * d)
    attention, ffn = 4 * (d * d + d), 2 * d * f + f + d
    question = Question(
        rf"A transformer encoder layer has width $d_\text{{model}} = {d}$. It consists of "
        f"self-attention with ${h}$ heads and an output projection, a feed-forward network of two "
        rf"linear layers with hidden width $d_\text{{ff}} = {f}$, and two LayerNorms. Every linear "
        "layer has a bias, and each LayerNorm has a gain and a bias."
    )
    part = question.ask(
        "attention",
        "How many parameters does the attention have?",
        attention,
        working=rf"Q, K, V and the output projection: $4 \times ({d}^2 + {d})$.",
    )
    here = "(a) Attention"
    part.mistake("no_biases", "That counts the matrices without their biases.", 4 * d * d, here)
    part.mistake(
        "no_output_projection",
        "That counts three linear layers. There is another, after the heads are joined.",
        3 * (d * d + d),
        here,
    )
    part.mistake(
        "three_bare_matrices",
        "The output projection and all the biases are missing.",
        3 * d * d,
        here,
    )
    part.mistake(
        "times_heads",
        "You counted all of attention once for each head. The heads divide up the same matrices.",
        h * attention,
        here,
    )
    part.mistake(
        "full_width_heads",
        "You gave each head projections as wide as the model. A head has a part of that width.",
        (3 * h + 1) * (d * d + d),
        here,
    )
    part.mistake(
        "one_head",
        "That counts the Q, K and V projections of only one head.",
        3 * (d * d_head + d_head) + d * d + d,
        here,
    )
    part = question.ask(
        "ffn",
        "How many does the feed-forward network have?",
        ffn,
        working=rf"Up, ${d} \times {f} + {f}$, and down, ${f} \times {d} + {d}$.",
    )
    here = "(b) The feed-forward network"
    part.mistake("no_biases", "That counts the matrices without their biases.", 2 * d * f, here)
    part.mistake(
        "one_layer", "That is only the layer that widens. Another one follows it.", d * f + f, here
    )
    for name, width in (("wide_biases", f), ("narrow_biases", d)):
        part.mistake(
            name,
            "You gave both biases the same length. A bias has one entry for each output of its "
            "own layer.",
            2 * (d * f + width),
            here,
        )
    part.mistake(
        "four_times_width",
        "You took the hidden width to be four times the model's. Here it is not.",
        8 * d * d + 5 * d,
        here,
    )
    part = question.ask(
        "total",
        "How many does the whole layer have?",
        lambda attention, ffn: attention + ffn + 4 * d,
        working=rf"Add (a), (b) and the two LayerNorms, which have $2 \times 2 \times {d}$.",
    )
    here = "(c) The norms, and (d) the total"
    part.mistake(
        "no_norms", "The LayerNorms are missing.", lambda attention, ffn: attention + ffn, here
    )
    part.mistake(
        "half_the_norms",
        "You counted half of the norms' parameters. There are two norms, with two vectors each.",
        lambda attention, ffn: attention + ffn + 2 * d,
        here,
    )
    added = (new_f - f) * (2 * d + 1)
    part = question.ask(
        "increase",
        rf"The number of heads is doubled, and $d_\text{{ff}}$ is raised to ${new_f}$, while "
        r"$d_\text{model}$ stays the same. By what percentage does the layer's total grow?",
        lambda total: 100 * added / total,
        decimals=1,
        unit="%",
        working=rf"The heads add nothing. Each of the ${new_f - f}$ new hidden units adds "
        rf"$2 \times {d} + 1$ parameters, ${number(added)}$ in all. Divide that by (c).",
    )
    part.also_follows(lambda ffn, total: 100 * (2 * d * new_f + new_f + d - ffn) / total)
    here = "(e) Before and after"
    part.mistake(
        "over_new_total",
        "You divided by the new total. An increase is measured against the old one.",
        lambda total: 100 * added / (total + added),
        here,
    )
    part.mistake(
        "ratio",
        "That is the new total as a percentage of the old. The question asks for the increase.",
        lambda total: 100 + 100 * added / total,
        here,
    )
    part.mistake(
        "heads_add_parameters",
        "You doubled the attention's parameters. More heads only divide up the same matrices.",
        lambda attention, total: 100 * (added + attention) / total,
        here,
    )
    part.mistake(
        "fraction",
        "That is a fraction, and the question asks for a percentage.",
        lambda total: added / total,
        here,
    )
    return question
