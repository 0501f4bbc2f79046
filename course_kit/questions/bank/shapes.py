"""The shapes of arrays, and where an entry lies in them."""

import numpy as np

from course_kit.questions.latex import vector
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family


@family(
    "Axes and broadcasting",
    topic="shapes",
    minutes=4,
    lesson="00_welcome",
    section="Broadcasting",
    hint="A mean removes its axis, unless the axis is kept with size 1. To broadcast, line the two "
    "shapes up from the right. A matrix product uses only the last two axes of each array.",
)
def broadcasting(rng: Rng) -> Question:
    a, b, c, d, e, f = rng.sample(range(2, 25), 6)
    question = Question(
        f"The NumPy array `x` has shape ${vector([a, b, c])}$, `y` has shape "
        f"${vector([d, 1, e, 1])}$, and `z` has shape ${vector([a, f, c])}$. Let "
        "`m = x.mean(axis=1, keepdims=True)`."
    )
    part = question.ask(
        "mean",
        "What is the shape of `m`?",
        [a, 1, c],
        is_shape=True,
        working="Axis 1 is the middle one, and it is kept with size 1.",
    )
    keeping = "Keeping an axis"
    part.mistake("axis_dropped", "That is the shape without `keepdims`.", [a, c], keeping)
    part.mistake("counted_from_one", "Axes are counted from 0.", [1, b, c], "Axes")
    part.mistake(
        "other_axes_reduced",
        "The axis that is named is the one that is averaged over. The others stay.",
        [1, b, 1],
        "Axes",
    )
    part = question.ask(
        "added",
        "What is the shape of `m + y`?",
        lambda mean: _stretched(mean, [d, 1, e, 1]),
        is_shape=True,
        working="Line the shapes up from the right. Each 1, and the missing first axis of `m`, "
        "stretches to the other array's size.",
    )
    part.mistake(
        "larger_shape",
        "That is the shape of `y`. Its axes of size 1 stretch too.",
        [d, 1, e, 1],
    )
    part.mistake(
        "leading_axis_lost", "The result has as many axes as the array with more.", [a, e, c]
    )
    part = question.ask(
        "product",
        "What is the shape of `x @ z.swapaxes(-1, -2)`?",
        [a, b, f],
        is_shape=True,
        working=rf"In each of ${a}$ pairs, a ${b} \times {c}$ matrix meets a ${c} \times {f}$ one.",
    )
    products = "Matrix products"
    part.mistake(
        "rows_and_columns_swapped",
        "A product has the rows of its left matrix and the columns of its right one.",
        [a, f, b],
        products,
    )
    part.mistake("batch_lost", "The leading axis is a batch, and it stays.", [b, f], products)
    part.mistake(
        "inner_axis_kept",
        "The axis that the two matrices share is summed over.",
        [a, b, c],
        products,
    )
    return question


def _stretched(first: np.ndarray, second: list[int]) -> np.ndarray:
    return np.maximum([1] * (len(second) - len(first)) + list(first), second)


@family(
    "Shapes in multi-head attention",
    topic="shapes",
    minutes=4,
    lesson="03_multi_head_attention",
    section="Splitting into heads",
    hint="The heads divide up the width. Each head has its own table of weights, and every query "
    "ends with one vector, however many keys it reads.",
)
def head_shapes(rng: Rng) -> Question:
    batch, h = rng.sample(range(2, 17), 2)
    n_q, n_k, d_head = rng.whole(17, 99), rng.whole(17, 99), rng.whole(24, 128, 8)
    rng.require(len({n_q, n_k, d_head}) == 3)
    d = h * d_head
    question = Question(
        f"Cross-attention with ${h}$ heads takes its queries from an array of shape "
        f"${vector([batch, n_q, d])}$, and its keys and values from one of shape "
        f"${vector([batch, n_k, d])}$. The axes of both are batch, token and channel. The four "
        f"projections are each ${d}$ channels wide, which the heads share equally."
    )
    part = question.ask(
        "keys",
        "The queries `q` and the keys `k` are split into heads, with the batch still first, so "
        "that `q @ k.swapaxes(-1, -2)` gives every head's scores. What is the shape of `k`?",
        [batch, h, n_k, d_head],
        is_shape=True,
        working=rf"The axes are batch, head, token and channel, with ${d} / {h}$ channels a head.",
    )
    part.mistake(
        "heads_not_moved",
        "The heads are still beside the channels. A matrix product uses the last two axes.",
        [batch, n_k, h, d_head],
    )
    part.mistake("full_width_heads", "Each head has only a part of the width.", [batch, h, n_k, d])
    part.mistake(
        "length_of_queries",
        "That is the shape of the queries. The keys come from the other array.",
        [batch, h, n_q, d_head],
    )
    part.mistake(
        "already_transposed",
        "That is the shape after the keys are transposed for the product. Give the one before.",
        [batch, h, d_head, n_k],
    )
    part = question.ask(
        "weights",
        "What is the shape of all the heads' attention weights, with one row for each query?",
        [batch, h, n_q, n_k],
        is_shape=True,
        working="Each head of each text has a row for each query and a column for each key.",
    )
    part.also_follows(lambda keys: [keys[0], keys[1], n_q, keys[2]])
    part.mistake("transposed", "Your rows are the keys, and not the queries.", [batch, h, n_k, n_q])
    part.mistake("no_heads", "Every head has its own weights.", [batch, n_q, n_k])
    part.mistake(
        "square", "Here there are not as many keys as there are queries.", [batch, h, n_q, n_q]
    )
    part.mistake(
        "channels_kept",
        "A weight is one number for a query and a key. The channels have been summed over.",
        [batch, h, n_q, d_head],
    )
    part = question.ask(
        "output",
        "What is the shape of the output, after the heads are joined and projected?",
        [batch, n_q, d],
        is_shape=True,
        working="Each query gets one vector of the full width.",
    )
    here = "The output projection"
    part.mistake(
        "length_of_keys", "There is one output for each query, not each key.", [batch, n_k, d], here
    )
    part.mistake("not_joined", "The heads are still apart.", [batch, h, n_q, d_head], here)
    part.mistake(
        "heads_averaged",
        "The heads are put side by side, and not added or averaged.",
        [batch, n_q, d_head],
        here,
    )
    return question


@family(
    "Where a reshape puts an entry",
    topic="shapes",
    minutes=5,
    lesson="03_multi_head_attention",
    section="The trap: one reshape",
    hint="Each entry of `x` is its own place in memory. A reshape never moves anything: it only "
    "cuts the same run of numbers into other pieces.",
)
def split_heads(rng: Rng) -> Question:
    h, n, d_head = rng.whole(3, 8), rng.whole(5, 20), rng.choice([4, 8, 16])
    head, token, channel = rng.whole(1, h - 1), rng.whole(1, n - 1), rng.whole(1, d_head - 1)
    d, index = h * d_head, f"[{head}, {token}, {channel}]"
    right = token * d + head * d_head + channel
    reshaped = (head * n + token) * d_head + channel
    question = Question(
        f"The array `x = np.arange({n * d}).reshape({n}, {d})` has one row for each token. It is "
        f"split into ${h}$ heads, in two ways. Tokens are counted from 0.\n\n"
        f"- `a = x.reshape({n}, {h}, {d_head}).swapaxes(0, 1)`\n"
        f"- `b = x.reshape({h}, {n}, {d_head})`"
    )
    part = question.ask(
        "in_a",
        f"What is `a{index}`?",
        right,
        working=rf"It is in row ${token}$ of `x`, after ${head}$ whole heads: "
        rf"${token} \times {d} + {head} \times {d_head} + {channel}$.",
    )
    here = "Splitting into heads"
    part.mistake("one_reshape", "That is the entry of `b`. The two arrays differ.", reshaped)
    part.mistake(
        "axes_not_swapped",
        "You took the first index for the token. After the swap it is the head.",
        head * d + token * d_head + channel,
        here,
    )
    part.mistake(
        "strided_columns",
        "You dealt the columns out to the heads in turn. A head takes neighbouring columns.",
        token * d + channel * h + head,
        here,
    )
    part = question.ask(
        "in_b",
        f"What is `b{index}`?",
        reshaped,
        working=rf"Count through `b` in order: $({head} \times {n} + {token}) \times {d_head} + "
        rf"{channel}$.",
    )
    part.mistake(
        "same_as_split",
        "That is the entry of `a`. The two arrays have one shape, and different contents.",
        right,
    )
    part.mistake(
        "old_row_length",
        "You stepped along the first axis of `b` by one row of `x`. How many entries does `b[0]` "
        "hold?",
        head * d + token * d_head + channel,
    )
    part = question.ask(
        "token",
        "Which token's row of `x` does that entry of `b` come from?",
        lambda in_b: in_b // d,
        working=rf"A row of `x` has ${d}$ entries, so divide (b) by that and round down.",
    )
    rng.require(part.value)
    part.mistake(
        "index_trusted", "That is only the entry's index in `b`, which has mixed the tokens.", token
    )
    part.mistake(
        "by_head_width",
        "You divided by the width of a head. A token's row is as wide as all the heads.",
        lambda in_b: in_b // d_head,
    )
    part.mistake("counted_from_one", "Tokens are counted from 0.", lambda in_b: in_b // d + 1)
    return question


@family(
    "Strides after a transpose",
    topic="strides",
    minutes=4,
    lesson="16_build_nanochat",
    section="View, transpose and contiguous",
    hint="A stride is how many entries of memory you pass when that index grows by 1. A transpose "
    "moves no data.",
)
def transposed_strides(rng: Rng) -> Question:
    b, n, h, d = rng.whole(2, 8), rng.whole(9, 30), rng.whole(3, 8), rng.choice([16, 32, 64])
    index = np.array([rng.whole(1, size - 1) for size in (b, h, n, d)])
    question = Question(
        f"The torch tensor `x` is contiguous and has shape ${vector([b, n, h, d])}$. Let "
        "`y = x.transpose(1, 2)`. Strides and places in memory are counted in entries, not in "
        "bytes, and the first entry of `x` is at place 0."
    )
    part = question.ask(
        "x_strides",
        "What are the strides of `x`?",
        [n * h * d, h * d, d, 1],
        working="An axis's stride is the product of the sizes after it.",
    )
    part.mistake(
        "first_axis_fastest",
        "In a contiguous tensor it is the last axis whose entries are neighbours.",
        [1, b, b * n, b * n * h],
    )
    part.mistake(
        "own_size_included",
        "You included each axis's own size in its stride.",
        [b * n * h * d, n * h * d, h * d, d],
    )
    part.mistake(
        "next_size_only", "One step passes all the later axes, not only the next.", [n, h, d, 1]
    )
    part = question.ask(
        "y_strides",
        "What are the strides of `y`?",
        lambda x_strides: x_strides[[0, 2, 1, 3]],
        working="The two axes change places, and take their strides with them.",
    )
    fresh = [n * h * d, n * d, d, 1]
    part.mistake(
        "as_if_contiguous", "These are the strides of a copy. A transpose copies nothing.", fresh
    )
    part.mistake(
        "unchanged",
        "The memory is the same, but the axes are in another order.",
        lambda x_strides: x_strides,
    )
    part = question.ask(
        "place",
        f"At which place in memory is `y{index.tolist()}`?",
        lambda y_strides: y_strides @ index,
        working="Multiply each index by its stride in (b), and add.",
    )
    part.mistake(
        "strides_of_x",
        "You used the strides of `x` with an index of `y`.",
        lambda x_strides: x_strides @ index,
    )
    part.mistake("as_if_contiguous", "That is its place in a contiguous copy.", index @ fresh)
    return question
