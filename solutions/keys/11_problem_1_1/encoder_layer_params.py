from course_tools.authoring.exercise import Function, case

KEY = Function(
    "encoder_layer_params",
    minutes=8,
    section="The layer",
    groups={"one head": 3, "many heads": 3, "any d_ff": 4},
    twin="course_lib.counting.encoder_layer_params",
    ready_made=[
        "course_lib.counting.encoder_layer_ledger",
        "course_kit.configs.count_model",
    ],
    hints=[
        "Repeat parts (a) to (c) with names in place of numbers, a line for each.",
        "Take care that each 2,048 becomes the right thing: in the problem, `d_ff` and four times "
        "`d_model` happen to be equal.",
        "There are four square linear layers, one up to `d_ff`, one down again, and four vectors "
        "for the norms. If an argument goes unused, ask whether that is right.",
    ],
)


@KEY.cases
def _(rng):
    for name, group, n_heads, d_ff in [
        ("a small layer", "one head", 1, None),
        ("a larger layer", "one head", 1, None),
        ("3 heads", "many heads", 3, None),
        ("16 heads", "many heads", 16, None),
        ("a narrow FFN", "any d_ff", 2, int(rng.integers(5, 40))),
        ("a very wide FFN", "any d_ff", 6, int(rng.integers(9000, 20_000))),
        ("one head, a wide FFN", "any d_ff", 1, int(rng.integers(9000, 20_000))),
    ]:
        d_model = n_heads * int(
            rng.integers(100, 200) if "larger" in name else rng.integers(21, 99)
        )
        yield case(name, group, d_model, n_heads, d_ff or 4 * d_model)


SQUARES = "4 * (d_model * d_model + d_model)"
UP = "d_ff + d_ff"
DOWN = "d_ff * d_model + d_model"
HEAD = "(d_model // n_heads)"

KEY.mistake(
    "times_heads",
    "You count all of attention once for each head. The heads share the four matrices.",
    {SQUARES: f"n_heads * {SQUARES}"},
    section="Why heads are free",
)
KEY.mistake(
    "full_width_heads",
    "Each of your heads has projections as wide as the model. It has only its share of the width.",
    {"attention = 4": "attention = (3 * n_heads + 1)"},
    section="Why heads are free",
)
KEY.mistake(
    "one_head",
    "You count the Q, K and V projections of one head only.",
    {SQUARES: f"(3 * {HEAD} + d_model) * (d_model + 1)"},
    section="(a) Attention",
)
KEY.mistake(
    "one_head_throughout",
    "All four of your projections are one head wide. Together the heads fill the whole width.",
    {SQUARES: f"4 * {HEAD} * (d_model + 1)"},
    section="(a) Attention",
)
KEY.mistake(
    "narrow_inputs",
    "Each of your heads reads only its own share of the input. Its projections read all of it.",
    {SQUARES: f"(3 * ({HEAD} + 1) + d_model + 1) * d_model"},
    section="(a) Attention",
)
KEY.mistake(
    "full_bias_per_head",
    "Each head's projections have a bias as long as the whole width. A bias is as long as its own "
    "layer's output.",
    {"+ norms": "+ norms + 3 * (n_heads - 1) * d_model"},
    section="(a) Attention",
)
KEY.mistake(
    "no_output_projection",
    "Attention has three linear layers in your count. A fourth follows the merge.",
    {"attention = 4": "attention = 3"},
    section="(a) Attention",
)
KEY.mistake(
    "no_qkv_biases",
    "Three vectors of `d_model` are missing. The usual cause is the Q, K and V biases; the other "
    "is one vector for both norms.",
    {"+ norms": "+ norms - 3 * d_model"},
    section="(a) Attention",
)
KEY.mistake(
    "four_vectors_short",
    "Four vectors of `d_model` are missing: either attention's four biases, or the two LayerNorms.",
    {" + norms": ""},
    section="(c) The norms, and (d) the total",
)
KEY.mistake(
    "two_vectors_short",
    "Two vectors of `d_model` are missing. There are two LayerNorms, and each has both a gain and "
    "a bias.",
    {"norms = 4": "norms = 2"},
    section="(c) The norms, and (d) the total",
)
KEY.mistake(
    "no_biases",
    "None of your linear layers has a bias. In this layer all six do.",
    {SQUARES: "4 * d_model**2", UP: "d_ff", DOWN: "d_ff * d_model"},
)
KEY.mistake(
    "no_biases_anywhere",
    "All the biases are missing. Each of the six linear layers has one, and so do both LayerNorms.",
    {SQUARES: "4 * d_model**2", UP: "d_ff", DOWN: "d_ff * d_model", "norms = 4": "norms = 2"},
)
KEY.mistake(
    "both_biases_wide",
    "Your FFN's second bias has `d_ff` entries. A bias is as long as its own layer's output.",
    {DOWN: "d_ff * d_model + d_ff"},
    section="(b) The feed-forward network",
)
KEY.mistake(
    "both_biases_narrow",
    "Your FFN's first bias has `d_model` entries. A bias is as long as its own layer's output.",
    {UP: "d_ff + d_model"},
    section="(b) The feed-forward network",
)
KEY.mistake(
    "d_ff_assumed",
    "You take `d_ff` to be four times `d_model`, whatever the caller says.",
    {"    attention =": "    d_ff = 4 * d_model\n    attention ="},
    section="(b) The feed-forward network",
)
KEY.mistake(
    "norms_by_d_ff",
    "You count `d_ff` where four times `d_model` belongs. In the problem both are 2,048, but only "
    "by chance.",
    {"norms = 4 * d_model": "norms = d_ff"},
    section="(c) The norms, and (d) the total",
)
KEY.mistake(
    "norm_at_d_ff",
    "One of your norms is `d_ff` wide. Both act on the stream.",
    {"norms = 4 * d_model": "norms = 2 * d_model + 2 * d_ff"},
    section="(c) The norms, and (d) the total",
)
KEY.term("bias", "one vector of `d_model`, such as an output's bias,", lambda d, heads, f: d)
KEY.term("hidden_bias", "the FFN's first bias", lambda d, heads, f: f)
KEY.term(
    "four_vectors",
    "four vectors of `d_model` (attention's biases, or the norms)",
    lambda d, heads, f: 4 * d,
)
KEY.term("two_vectors", "one LayerNorm", lambda d, heads, f: 2 * d)
KEY.term("square", "one of attention's matrices", lambda d, heads, f: d * d)
KEY.term("ffn_matrix", "one of the FFN's matrices", lambda d, heads, f: d * f)

KEY.trace("a small layer", "3 heads")
KEY.grows(
    {
        "d_model**2": "the attention's matrices",
        "d_model * d_ff": "the feed-forward network's matrices",
        "d_ff": "the first feed-forward bias",
        "d_model": "the other biases and the norms",
    },
    d_model=126,
    n_heads=1,
    d_ff=1,
)


@KEY.also_right
def _(d_model, n_heads, d_ff):
    d_head = d_model / n_heads
    layers = [(d_model, d_head)] * 3 * n_heads + [
        (d_model, d_model),
        (d_model, d_ff),
        (d_ff, d_model),
    ]
    return sum((d_in + 1) * d_out for d_in, d_out in layers) + 2 * 2 * d_model
