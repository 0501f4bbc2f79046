from course_tools.authoring.exercise import Function, case
from course_tools.authoring.inputs import model_sizes

from ._shared import CALCULATORS

KEY = Function(
    "rule_of_thumb",
    minutes=4,
    section="The whole model",
    groups={"one layer": 1, "many layers": 1},
    twin="course_lib.counting.rule_of_thumb",
    ready_made=CALCULATORS,
    hints=[
        "Count the two ends and one block separately.",
        "Only the block is repeated.",
        "Each end is a matrix of the vocabulary by the width. A block is four squares of the "
        "width for attention, and two matrices of four squares each.",
    ],
)


@KEY.cases
def _(rng):
    for name, group, layers in [
        ("one layer", "one layer", 1),
        ("one layer again", "one layer", 1),
        ("a few layers", "many layers", int(rng.integers(3, 8))),
        ("a dozen or two", "many layers", int(rng.integers(13, 25))),
        ("very many", "many layers", int(rng.integers(40, 97))),
    ]:
        yield case(name, group, *model_sizes(rng), layers)


KEY.mistake(
    "one_end",
    "You count one table of the vocabulary. An untied model has two: the embedding and the head.",
    {"2 * vocab": "vocab"},
)
KEY.mistake(
    "no_ends",
    "The embedding and the head are missing.",
    {"ends + ": ""},
)
KEY.mistake(
    "ends_in_every_layer",
    "You count the embedding and the head once for each layer. Only the blocks repeat.",
    {"ends + n_layers * (": "n_layers * (ends + "},
)
KEY.mistake(
    "one_block",
    "You count one block, however many layers there are. Each has matrices of its own.",
    {"n_layers * ": ""},
)
KEY.mistake(
    "only_attention_repeated",
    "You count the MLP once, however many layers there are. Are some brackets missing?",
    {"(attention + mlp)": "attention + mlp"},
)
KEY.mistake(
    "four_squares_short",
    "Four squares of the width are missing from your block. That is either attention, or one of "
    "the MLP's two matrices.",
    {"8 * d": "4 * d"},
    section="One block",
)
KEY.mistake(
    "three_projections",
    "One square of the width is missing from your block. Attention has a fourth matrix, after the "
    "heads are merged.",
    {"4 * d": "3 * d"},
    section="One block",
)
KEY.mistake(
    "mlp_not_widened",
    "Six squares of the width are missing from your block, as if the MLP did not widen.",
    {"8 * d": "2 * d"},
    section="One block",
)
KEY.mistake(
    "not_squared",
    "Your blocks grow with the width and not with its square. A matrix has rows and columns.",
    {"d_model**2": "d_model"},
    section="One block",
)
KEY.mistake(
    "caret_in_brackets",
    "In Python `^` is not a power. A square is `**2`.",
    {"4 * d_model**2": "4 * (d_model ^ 2)", "8 * d_model**2": "8 * (d_model ^ 2)"},
    section="One block",
)
KEY.mistake(
    "caret_for_power",
    "In Python `^` is not a power. A square is `**2`.",
    {"4 * d_model**2": "0", "8 * d_model**2": "0", "(attention + mlp)": "12 * d_model ^ 2"},
    section="One block",
)
KEY.term("biases", "the blocks' biases, which this model does not have,", lambda v, d, n: 9 * n * d)
KEY.term("head_bias", "a bias for the head, which has none,", lambda v, d, n: v)
KEY.term("table", "one table of the vocabulary", lambda v, d, n: v * d)
KEY.term("square", "one square matrix in each block", lambda v, d, n: n * d * d)
KEY.term("mlp", "each block's MLP", lambda v, d, n: 8 * n * d * d)

KEY.trace("a few layers")
KEY.grows(
    {
        "vocab_size * d_model": "the embedding and the head",
        "d_model**2 * n_layers": "the blocks' matrices",
    },
    vocab_size=1,
    d_model=1,
    n_layers=1,
)


@KEY.also_right
def _(vocab_size, d_model, n_layers):
    return 2.0 * d_model * (vocab_size + 6 * n_layers * d_model)
