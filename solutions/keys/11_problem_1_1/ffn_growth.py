from course_tools.authoring.exercise import Function, case

KEY = Function(
    "ffn_growth",
    minutes=6,
    section="The trap: nearly right",
    groups={"a wider FFN": 1, "a narrower FFN": 1},
    hints=[
        "Try it on part (e). Which of the lesson's slips is its answer nearest to?",
        "One bug is in each of the last two lines. The smaller one shows best in a tiny layer.",
        "Ask whether every term of `ffn` is in proportion to `d_ff`, and which total an increase "
        "is measured against.",
    ],
)


@KEY.cases
def _(rng):
    d_model, d_ff = int(rng.integers(3, 9)), int(rng.integers(10, 30))
    yield case("a tiny layer", "a wider FFN", d_model, d_ff, 3 * d_ff + 1)
    yield case("a larger layer", "a wider FFN", 8 * d_model, d_ff, int(rng.integers(200, 900)))
    yield case("no change", "a wider FFN", d_model + 1, d_ff, d_ff)
    yield case("a tiny layer shrinks", "a narrower FFN", d_model, 2 * d_ff, int(rng.integers(2, 9)))


SCALED = {"2 * d_model * new_d_ff + new_d_ff + d_model": "ffn * new_d_ff / d_ff"}
OVER_NEW = {"(rest + ffn)": "(rest + new_ffn)"}

KEY.mistake(
    "both_bugs_remain",
    "The whole FFN is scaled in proportion to `d_ff`, and the increase is measured against the new "
    "total. Count a tiny layer before and after with your own function, and compare.",
    SCALED | OVER_NEW,
)
KEY.mistake(
    "ffn_in_proportion",
    "The whole FFN is scaled in proportion to `d_ff`. Does every part of it grow with `d_ff`?",
    SCALED,
    section="Why the FFN does not quite double",
)
KEY.mistake(
    "over_new_total",
    "The increase is measured against the new total. What is a percentage increase a percentage "
    "of?",
    OVER_NEW,
)
KEY.mistake(
    "over_ffn",
    "You now give the growth of the FFN alone. The statement asks for that of the whole layer.",
    {"(rest + ffn)": "ffn"},
)
KEY.mistake(
    "no_norms",
    "Four vectors of `d_model` are now missing from the layer: either the two LayerNorms, or "
    "attention's four biases. They do not grow, but they are part of the total.",
    {"8 * d_model": "4 * d_model"},
)
KEY.mistake(
    "no_biases",
    "The linear layers' biases are now missing. They are part of the total, and the FFN's first "
    "bias grows with `d_ff`.",
    {"8 * d_model": "4 * d_model", " + d_ff + d_model": "", " + new_d_ff + d_model": ""},
)
KEY.mistake(
    "hidden_bias_not_grown",
    "Your new FFN still has the old first bias. That one does grow.",
    {"new_d_ff + new_d_ff": "new_d_ff + d_ff"},
    section="Why the FFN does not quite double",
)
KEY.mistake(
    "output_bias_dropped",
    "Your new FFN has lost its last bias. It stays as it was.",
    {"new_d_ff + d_model": "new_d_ff"},
    section="Why the FFN does not quite double",
)

KEY.trace("a larger layer")
KEY.step("the old feed-forward network", "ffn", called="ffn", optional=True)
KEY.step("the new feed-forward network", "new_ffn", called="new_ffn", after=(), optional=True)
KEY.step("the old layer", "rest + ffn", called="old total")


@KEY.also_right
def _(d_model, d_ff, new_d_ff):
    unit = 2 * d_model + 1
    return (new_d_ff - d_ff) * unit / (d_ff * unit + d_model * (4 * d_model + 9)) * 100
