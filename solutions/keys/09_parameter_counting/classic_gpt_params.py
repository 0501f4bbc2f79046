from course_tools.authoring.exercise import Function, case

from ._shared import CALCULATORS, gpt_sizes

KEY = Function(
    "classic_gpt_params",
    minutes=5,
    section="Why tools disagree",
    groups={"one layer": 1, "many layers": 1},
    ready_made=CALCULATORS,
    hints=[
        "Call it with the sizes in the statement, subtract from the true count, and divide by 768.",
        "The gap is a small number of vectors, so no matrix is to blame. Write it as so many for "
        "each of 16 blocks, and a remainder.",
        "Ask how many vectors one LayerNorm has, and how many LayerNorms one block has.",
    ],
)


@KEY.cases
def _(rng):
    for name, given in gpt_sizes(rng):
        yield case(name, "one layer" if given[2] == 1 else "many layers", *given)


GAIN_ONLY = {"norm = 2 *": "norm ="}
ONE_NORM = {"2 * norm": "norm"}

KEY.mistake(
    "both_bugs_remain",
    "Both bugs are still there. How many vectors of the width is the count short by?",
    GAIN_ONLY | ONE_NORM,
    section="Tying, positions, biases and norms",
)
KEY.mistake(
    "norms_without_bias",
    "There is now the right number of norms. One bug is left: what does each one hold? It is the "
    "linear layers that have no biases.",
    GAIN_ONLY,
    section="Tying, positions, biases and norms",
)
KEY.mistake(
    "one_norm_a_block",
    "Each norm is now the right size. One bug is left: how many has a block?",
    ONE_NORM,
    section="Tying, positions, biases and norms",
)
KEY.mistake(
    "final_norm_short",
    "The blocks are now right, and the final norm is still one vector short.",
    {"block + norm": "block + d_model"},
    section="Tying, positions, biases and norms",
)
KEY.mistake(
    "no_final_norm",
    "The final norm has gone. It was rightly there.",
    {"block + norm": "block"},
    section="Tying, positions, biases and norms",
)
KEY.mistake(
    "gap_added_as_constant",
    "You added the gap for 16 layers as it stood. Most of it comes again with every layer.",
    GAIN_ONLY | ONE_NORM | {"+ head": "+ head + 49 * d_model"},
    section="Tying, positions, biases and norms",
)
KEY.mistake(
    "with_biases",
    "Your linear layers now have biases. In the classic GPT only the norms do.",
    {"2 * norm\n": "2 * norm + 9 * d_model\n"},
    section="Tying, positions, biases and norms",
)
KEY.mistake(
    "head_dropped",
    "The head has gone. This model is not tied.",
    {" + head": ""},
    section="Tying, positions, biases and norms",
)


@KEY.also_right
def _(vocab_size, d_model, n_layers, context):
    return d_model * (2 * vocab_size + context + 2 + n_layers * (12 * d_model + 4))
