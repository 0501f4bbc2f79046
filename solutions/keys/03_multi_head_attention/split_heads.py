import numpy as np

from course_tools.authoring.exercise import Function, case

KEY = Function(
    "split_heads",
    minutes=6,
    section="Splitting into heads",
    groups={"one sentence": 1, "batches": 1},
    twin="course_lib.attention.split_heads",
    hints=[
        "Try it on `np.arange(12).reshape(1, 2, 6)`. With 2 heads, head 0 should hold 0, 1, 2 and "
        "6, 7, 8.",
        "`reshape` keeps the order of the numbers, so all that it can do safely is cut the last "
        "axis in two.",
        "Reshape to batch, token, head, column. Then exchange the two middle axes.",
    ],
)


@KEY.cases
def _(rng):
    for name, group, shape, n_heads in [
        ("2 tokens, 2 heads of width 3", "one sentence", (1, 2, 6), 2),
        ("a single head", "one sentence", (1, 3, 4), 1),
        ("a single token", "one sentence", (1, 1, 6), 3),
        ("heads of width 1", "one sentence", (1, 2, 3), 3),
        ("every size different", "batches", (2, 5, 12), 3),
        ("every size equal", "batches", (3, 3, 9), 3),
    ]:
        yield case(name, group, rng.normal(size=shape), n_heads)


CUT = "x.reshape(batch, n, n_heads, d // n_heads).swapaxes(1, 2)"

KEY.mistake(
    "one_reshape",
    "You reshape straight to heads-first. `reshape` keeps the numbers in order, so a row then "
    "holds parts of other tokens, and a causal mask would leak.",
    {CUT: "x.reshape(batch, n_heads, n, -1)"},
    section="The trap: one reshape",
)
KEY.mistake(
    "not_swapped",
    "The tokens' axis still comes before the heads'. Attention would take the heads for the "
    "sequence. Axis moves return a new array: is it the one that you return?",
    {CUT: "x.reshape(batch, n, n_heads, -1)"},
)
KEY.mistake(
    "strided_columns",
    "You deal the columns out like cards, so head 0 gets columns 0, n_heads, 2 n_heads and so on. "
    "A head should get a run of neighbours.",
    {CUT: "x.reshape(batch, n, -1, n_heads).transpose(0, 3, 1, 2)"},
    section="One big matrix",
)
KEY.mistake(
    "runs_start_at_head",
    "Head h's columns start at column h, so the heads overlap. Those before it take up a whole "
    "head's width each.",
    {CUT: "np.stack([x[..., h : h + d // n_heads] for h in range(n_heads)], axis=1)"},
    section="One big matrix",
)
KEY.mistake(
    "heads_before_batch",
    "Your heads' axis comes before the batch. The batch stays in front.",
    {CUT: "x.reshape(batch, n, n_heads, -1).transpose(2, 0, 1, 3)"},
)
KEY.mistake(
    "wrong_axes_swapped",
    "You exchange the last two axes. It is the tokens and the heads that should change places.",
    {CUT: "x.reshape(batch, n, n_heads, -1).swapaxes(2, 3)"},
)
KEY.mistake(
    "tokens_last",
    "Your tokens' axis has ended up last. Each head should be a matrix with a row for each token.",
    {CUT: "x.reshape(batch, n, n_heads, -1).transpose(0, 2, 3, 1)"},
)
KEY.mistake(
    "batch_swapped",
    "You exchange axes 0 and 1, as the lesson did. There is now a batch in front, so the tokens "
    "and heads are one axis further on.",
    {CUT: "x.reshape(batch, n, n_heads, -1).swapaxes(0, 1)"},
)
KEY.mistake(
    "reshaped_then_swapped",
    "Your reshape puts the heads before the tokens, which mixes tokens up, and the swap cannot "
    "mend that. Cut only the last axis.",
    {CUT: "x.reshape(batch, n_heads, n, -1).swapaxes(1, 2)"},
    section="The trap: one reshape",
)
KEY.mistake(
    "sizes_swapped",
    "You make `d // n_heads` heads of width `n_heads`. The two sizes have changed places.",
    {CUT: "x.reshape(batch, n, -1, n_heads).swapaxes(1, 2)"},
)

KEY.trace("every size different")
KEY.step("the heads of each token", "x.reshape(batch, n, n_heads, -1)")


@KEY.also_right
def _(x, n_heads):
    return np.stack(np.split(x, n_heads, axis=-1), axis=1)
