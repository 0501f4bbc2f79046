# %% [markdown]
# # 11. Problem 1.1
#
# > **Problem 1.1.** An encoder layer of the 2017 transformer has `d_model` = 512, 8 heads and
# > `d_ff` = 2,048. Every linear layer has a bias. Count the parameters in **(a)** multi-head
# > attention, **(b)** the feed-forward network, **(c)** the two LayerNorms and **(d)** the whole
# > layer. **(e)** Now take 16 heads and `d_ff` = 4,096. What is the new total, and by what
# > percentage has it grown?
#
# In part (e) two sizes double. **Does the layer double, quadruple, or do something else?** Write
# down a guess now.
#
# In about 40 minutes you will be able to:
#
# - count an encoder layer exactly, with every bias;
# - explain why heads are free, and why the feed-forward network does not quite double;
# - say what more heads, a larger `d_ff` and a larger `d_model` each buy and cost.
#
# You need lessons [05](05_transformer_block.ipynb) and [09](09_parameter_counting.ipynb). The
# [worksheet](../exercises/11_problem_1_1.ipynb) is this very problem, so if you would like to try
# all of it unaided, go there first.

# %%
import torch
from torch import nn

from course_kit.drawing import column, line_plot, table
from course_kit.pictures.problem_1_1 import comparison_explorer, layer_bars, matrices_picture
from course_lib.counting import encoder_layer_ledger, forward_flops

d_model, n_heads, d_ff = 512, 8, 2048

# %% [markdown]
# ## The layer
#
# This is the post-norm block of lesson 05: attention, add and norm, then the feed-forward network
# (FFN), add and norm. It is one layer and not a model, so it has no embedding, no head and no final
# norm. The skips, the softmax, the ReLU and the dropout have nothing to learn. That leaves six
# linear layers and two norms. Here are the six matrices, to scale.

# %%
matrices_picture(
    d_model,
    n_heads,
    d_ff,
    "Area is parameters; the thin lines show where the heads are cut",
    1 / 10,
)

# %% [markdown]
# ## (a) Attention
#
# Let us count it the long way, head by head. Each of the 8 heads is $512 / 8 = 64$ wide. It has
# three projections, for its queries, keys and values, each from all 512 channels to its own 64,
# with a bias of 64. The heads' outputs, side by side, are 512 wide again, and go through the output
# projection.
#
# **Predict.** Is the result nearer one million or eight million?

# %%
d_head = d_model // n_heads
one_projection = d_model * d_head + d_head
one_head = 3 * one_projection
output_projection = d_model * d_model + d_model
attention = n_heads * one_head + output_projection

table(
    ["part", "working", "parameters"],
    [
        ("one projection of one head", f"{d_model} × {d_head} + {d_head}", one_projection),
        ("one head", f"3 × {one_projection:,}", one_head),
        ("all heads", f"{n_heads} × {one_head:,}", n_heads * one_head),
        ("output projection", f"{d_model} × {d_model} + {d_model}", output_projection),
        ("(a) attention", "", attention),
    ],
    total=True,
)

# %% [markdown]
# The short way is to notice that 8 projections of 64 columns are one projection of 512. Attention
# is then four equal linear layers, $4 \, (512^2 + 512)$, which is the same number.
#
# ## (b) The feed-forward network
#
# Two linear layers: up from 512 to 2,048, and down again.
#
# **Predict.** Their matrices are the same size. Are the two layers?

# %%
up = d_model * d_ff + d_ff
down = d_ff * d_model + d_model
ffn = up + down

table(
    ["part", "working", "parameters"],
    [
        ("up", f"{d_model} × {d_ff:,} + {d_ff:,}", up),
        ("down", f"{d_ff:,} × {d_model} + {d_model}", down),
        ("(b) FFN", "", ffn),
    ],
    total=True,
)

# %% [markdown]
# No: a bias is as long as its layer's *output*. Keep an eye on that last 512.
#
# ## (c) The norms, and (d) the total
#
# Each LayerNorm has a gain and a bias for each of the 512 channels. Its mean and variance are
# computed from each token, and are not parameters.

# %%
norms = 2 * (d_model + d_model)
total = attention + ffn + norms

parts = {"(a) attention": attention, "(b) FFN": ffn, "(c) norms": norms, "(d) the layer": total}
table(
    ["part", "parameters", "share"],
    [(name, n, n / total) for name, n in parts.items()],
    fmt=".1%",
    total=True,
)

# %% [markdown]
# ### Checked against torch
#
# PyTorch has this very layer built in. We ask it for the name and shape of everything that it
# learns.

# %%
layer = nn.TransformerEncoderLayer(d_model, nhead=n_heads, dim_feedforward=d_ff)
arrays = [(name, tuple(array.shape), array.numel()) for name, array in layer.named_parameters()]

assert sum(size for _, _, size in arrays) == total
table(["torch's name", "shape", "parameters"], [*arrays, ("in all", "", total)], total=True)

# %% [markdown]
# torch stores each matrix with its outputs first, and stacks the three projections into one of
# $3 \times 512 = 1{,}536$ rows. Look down the shapes for an 8 or a 64. There is none.
#
# ## Stop, and try (e)
#
# You now have all that you need. With `d_model` still 512, take **16 heads** and **`d_ff` =
# 4,096**. Go through (a) to (d) again on paper, and ask of each whether it changes at all. Then put
# your two answers in place of `None` and run the cell. If one is wrong, you are told why.

# %%
from course_kit import check

new_total = None
increase_percent = None  # such as 12.5, for 12.5%

check("new_total", new_total)

# %%
check("increase_percent", increase_percent)

# %% [markdown]
# The solution starts here. Read on when you have an answer, or are well and truly stuck.
#
# ## (e) Before and after
#
# We repeat the same sums, as far as possible without thinking.

# %%
columns = []
for heads, hidden in [(8, 2048), (16, 4096)]:
    width = 512 // heads
    a = heads * 3 * (512 * width + width) + (512 * 512 + 512)
    b = (512 * hidden + hidden) + (hidden * 512 + 512)
    c = 2 * (512 + 512)
    columns.append([heads, width, hidden, a, b, c, a + b + c])

names = [
    "heads",
    "width of a head",
    "d_ff",
    "(a) attention",
    "(b) FFN",
    "(c) norms",
    "(d) the layer",
]
table(
    ["", "before", "after", "change"],
    [
        (name, old, new, f"{new - old:+,}" if new != old else "0")
        for name, old, new in zip(names, *columns, strict=True)
    ],
    total=True,
)

# %%
before, after = columns[0][-1], columns[1][-1]
with torch.device("meta"):
    wider = nn.TransformerEncoderLayer(512, nhead=16, dim_feedforward=4096)

print(f"torch counts {sum(array.numel() for array in wider.parameters()):,}")
print(f"increase: {after - before:,} / {before:,} = {(after - before) / before:.2%}")
print(f"the layer is {after / before:.2f} times as large")

layer_bars(
    {"before": encoder_layer_ledger(512, 8, 2048), "after": encoder_layer_ledger(512, 16, 4096)},
    "All the growth is in the FFN: the split goes from 33/67 to 20/80",
)

# %% [markdown]
# The new total is **5,251,584**, an increase of **66.59%**. Two sizes doubled, and the layer did
# not. Let us see why, one size at a time.
#
# ### Why heads are free
#
# Sixteen heads are each 32 wide, where eight were 64. In the long way of counting, the number of
# heads multiplies and then divides:
#
# $$n_\text{heads} \cdot 3 \left(D \cdot \frac{D}{n_\text{heads}} + \frac{D}{n_\text{heads}}\right)
# = 3 \, (D^2 + D),$$
#
# with $D$ for `d_model`. The same matrices are cut in more places.

# %%
column(
    matrices_picture(512, 8, 2048, "Before", 1 / 17),
    matrices_picture(
        512, 16, 4096, "After: more cuts in the same squares, and a longer FFN", 1 / 17
    ),
)

# %% [markdown]
# It is so true that the parameters of an 8-head layer can be loaded into a 16-head one.
#
# **Predict.** Will the two then compute the same thing?

# %%
torch.manual_seed(0)
eight, sixteen = (nn.TransformerEncoderLayer(512, heads, 2048, dropout=0) for heads in (8, 16))
x = torch.randn(10, 512)

print(sixteen.load_state_dict(eight.state_dict()))
print("the same output:", torch.allclose(eight(x), sixteen(x), atol=1e-3))

# %% [markdown]
# No. There are twice as many softmaxes, each over other scores. Equal counts do not make equal
# layers.
#
# ### Why the FFN does not quite double
#
# Of its four arrays, three have `d_ff` in their shape. The last bias has `d_model` entries,
# whatever happens in between.

# %%
new_ffn = columns[1][4]

print(f"twice the old FFN: {2 * ffn:,}")
print(f"the new FFN:       {new_ffn:,}, which is {2 * ffn - new_ffn} short")

# %% [markdown]
# ### The trap: nearly right
#
# This problem has several wrong answers that look right. Each is one slip away from ours.

# %%
slips = {
    "the right answer": (after - before) / before,
    "the FFN exactly doubles": ffn / before,
    "no biases and no norms": (20 - 12) / 12,
    "divided by the new total": (after - before) / after,
    "new over old, without subtracting": after / before,
    "attention doubles with the heads": (after + attention - before) / before,
}
table(["reasoning", "increase"], slips.items(), fmt=".2%")

# %% [markdown]
# You may see the answer quoted as 66.60%, with the remark that the FFN exactly doubles. To two
# decimals it is 66.59%, and the FFN is 512 short. (The worksheet allows 0.05 on the percentage, so
# it is the total that catches this slip.) You may also read that doubling `d_ff` about doubles a
# layer. It doubles only the two thirds that are FFN, which gives $1/3 + 4/3 = 5/3$. That sum is the
# thing to remember: it gets within a tenth of a point with no calculator.

# %%
comparison_explorer()

# %% [markdown]
# ## What each size buys
#
# Parameters are only one cost. Two others are the arithmetic for each token, counted in
# floating-point operations (FLOPs), and the number of attention weights to be held. We double each
# size alone, for a text of 512 tokens.
#
# **Predict.** Which doubling is the dearest in parameters? Which is the only one to change the
# number of attention weights?

# %%
doublings = {
    "as it was": (512, 8, 2048),
    "twice the heads": (512, 16, 2048),
    "twice d_ff": (512, 8, 4096),
    "twice d_model": (1024, 8, 2048),
    "twice d_model and d_ff": (1024, 8, 4096),
}
costs = []
for name, sizes in doublings.items():
    ledger = encoder_layer_ledger(*sizes)
    costs.append(
        (name, ledger.total, ledger.total / total, forward_flops(ledger, 512), sizes[1] * 512**2)
    )

table(["layer", "parameters", "times", "FLOPs a token", "attention weights"], costs)

# %%
factors = [0.25, 0.5, 1, 2, 4]
line_plot(
    factors,
    {
        "d_model": [encoder_layer_ledger(int(512 * f), 8, 2048).total / total for f in factors],
        "d_ff": [encoder_layer_ledger(512, 8, int(2048 * f)).total / total for f in factors],
        "heads": [encoder_layer_ledger(512, int(8 * f), 2048).total / total for f in factors],
    },
    title="The count is flat in the heads, a straight line in d_ff, and a parabola in d_model",
    x_label="that size alone, multiplied by",
    y_label="parameters, multiplied by",
    dashed=["heads"],
    markers=True,
)

# %% [markdown]
# **More heads** buy more separate look-ups for each token, each of them coarser. They cost no
# parameters and no matrix arithmetic, only more maps. **A larger `d_ff`** buys more detectors to
# work on each token, at $2D + 1$ parameters apiece, and does nothing for the exchange between
# tokens. **A larger `d_model`** widens the stream that everything reads and writes, so every matrix
# grows, attention's in both directions. In a whole model the embedding grows with it.
#
# The 2017 paper's "big" model has the 16 heads and `d_ff` of 4,096 from part (e), and doubles
# `d_model` too. That keeps each head 64 wide, and its layer is the table's last row: four times the
# size.
#
# ## Recap
#
# With $D$ for `d_model` and $F$ for `d_ff`, an encoder layer has
#
# $$\underbrace{4D^2 + 4D}_{\text{attention}} + \underbrace{2DF + F + D}_{\text{FFN}}
# + \underbrace{4D}_{\text{norms}}$$
#
# parameters. The number of heads is not in it. Doubling $F$ doubles all of the FFN but its last
# bias, and takes our layer from 3,152,384 to 5,251,584, up 66.59%. An increase is measured against
# the old total.
#
# ## The worksheet
#
# [Worksheet 11](../exercises/11_problem_1_1.ipynb) is Problem 1.1, to hand in. Most of its points
# are for a function that counts a layer of any size. That ends the core route. Beyond it, [lesson
# 12](12_memory_and_compute.ipynb) turns counts into gigabytes and hours.
#
# ## Further reading
#
# - Vaswani and others (2017), [Attention Is All You Need](https://arxiv.org/abs/1706.03762). In
#   table 3, rows (A) vary the heads and rows (C) vary `d_model` and `d_ff`. See which rows list a
#   new parameter count.
# - Geva and others (2020), [Transformer Feed-Forward Layers Are Key-Value
#   Memories](https://arxiv.org/abs/2012.14913). What the larger two thirds of a layer do.
