# %% [markdown]
# # 11. Problem 1.1
#
# > **Problem 1.1.** An encoder layer of the 2017 transformer has `d_model` = 512, 8 heads and
# > `d_ff` = 2,048. Every linear layer has a bias. Count the parameters in **(a)** multi-head
# > attention, **(b)** the feed-forward network, **(c)** the two LayerNorms and **(d)** the whole
# > layer. **(e)** Now take 16 heads and `d_ff` = 4,096. What is the new total, and by what
# > percentage has it grown?
#
# In part (e), two sizes double. **Does the layer become twice as large, four times as large, or
# something else?** Write down a guess now.
#
# In about 40 minutes you will be able to:
#
# - count the parameters of an encoder layer exactly, including every bias;
# - explain why more heads add no parameters, and why the feed-forward network almost doubles;
# - say what you gain and what you pay for more heads, a larger `d_ff` and a larger `d_model`.
#
# You need lessons [05](05_transformer_block.ipynb) and [09](09_parameter_counting.ipynb). The
# [worksheet](../exercises/11_problem_1_1.ipynb) asks this same problem. If you would like to try
# all of it without help, go there first.

# %%
from course_kit import check
from course_kit.drawing import column, line_plot, table
from course_kit.pictures.problem_1_1 import comparison_explorer, layer_bars, matrices_picture
from course_lib.counting import encoder_layer_ledger, forward_flops

# %% [markdown]
# ## The layer
#
# An encoder layer is the post-norm block of lesson 05. It applies attention, adds the input back
# and normalises. Then it applies the feed-forward network (FFN, also called the MLP), and again
# adds and normalises. `d_model` is the width of each token's vector, and `d_ff` is the width inside
# the FFN.
#
# We are counting one layer and not a whole model, so there is no embedding, no output head and no
# final norm. The residual connections, the softmax, the ReLU and the dropout have no parameters.
# That leaves six linear layers and two norms. The picture shows the six matrices to scale: the
# query, key, value and output projections of attention, and then the two matrices of the FFN.

# %%
matrices_picture(
    d_model=512,
    n_heads=8,
    d_ff=2048,
    title="The area of a matrix is its number of parameters. Thin lines separate the 8 heads",
    scale=1 / 10,
)

# %% [markdown]
# ## (a) Attention
#
# Let us first count it the long way, one head at a time. Each of the 8 heads has a width of
# $512 / 8 = 64$. A head has three projections: one for its queries, one for its keys and one for
# its values. Each projection is a linear layer from all 512 channels to the head's own 64, so its
# bias has 64 entries. The outputs of the 8 heads are joined into one vector of width 512, which
# goes through the output projection.
#
# **Predict.** Is the total closer to one million or to eight million?

# %%
one_projection = 512 * 64 + 64  # a matrix and a bias
one_head = 3 * one_projection
all_heads = 8 * one_head
output_projection = 512 * 512 + 512
attention = all_heads + output_projection

table(
    ["part", "calculation", "parameters"],
    [
        ("one projection of one head", "512 × 64 + 64", one_projection),
        ("one head", f"3 × {one_projection:,}", one_head),
        ("all heads", f"8 × {one_head:,}", all_heads),
        ("output projection", "512 × 512 + 512", output_projection),
        ("(a) attention", "all heads + output projection", attention),
    ],
    total=True,
)

# %% [markdown]
# It is about one million. There is also a short way to count it. Eight projections with 64 columns
# each, placed side by side, make one projection with 512 columns. So attention is four linear
# layers of the same size, and $4 \times (512 \times 512 + 512)$ gives the same total.
#
# ## (b) The feed-forward network
#
# The FFN has two linear layers. The first goes up from 512 channels to 2,048, and the second goes
# back down to 512.
#
# **Predict.** The two matrices have the same number of entries. Do the two layers have the same
# number of parameters?

# %%
up = 512 * 2048 + 2048
down = 2048 * 512 + 512
ffn = up + down

table(
    ["part", "calculation", "parameters"],
    [
        ("up", "512 × 2,048 + 2,048", up),
        ("down", "2,048 × 512 + 512", down),
        ("(b) FFN", "up + down", ffn),
    ],
    total=True,
)

# %% [markdown]
# No. A bias has one entry for each *output* of its layer, so the first bias has 2,048 entries and
# the second has 512. That second bias will matter in part (e).
#
# ## (c) The norms, and (d) the total
#
# Each LayerNorm has a gain and a bias for each of the 512 channels. The mean and the variance that
# it uses are computed from each token, so they are not parameters.

# %%
one_norm = 512 + 512  # a gain and a bias
norms = 2 * one_norm
total = attention + ffn + norms

parts = {"(a) attention": attention, "(b) FFN": ffn, "(c) norms": norms, "(d) the layer": total}
table(
    ["part", "parameters", "share"],
    [(name, count, count / total) for name, count in parts.items()],
    fmt=".1%",
    total=True,
)

# %% [markdown]
# ### Checked against torch
#
# PyTorch has this same layer built in. To check our count, we ask it for the name and the shape of
# every array that it learns.

# %% tags=["not-in-browser"]
# A cross-check with torch, which the browser edition skips.
import torch
from torch import nn

layer = nn.TransformerEncoderLayer(d_model=512, nhead=8, dim_feedforward=2048)
arrays = [(name, tuple(array.shape), array.numel()) for name, array in layer.named_parameters()]
torch_total = sum(array.numel() for array in layer.parameters())

assert torch_total == total
table(["torch's name", "shape", "parameters"], [*arrays, ("total", "", torch_total)], total=True)

# %% [markdown]
# The totals agree. torch stores each matrix with the output axis first. It also stacks the query,
# key and value projections into one matrix with $3 \times 512 = 1{,}536$ rows. Notice that no shape
# contains an 8 or a 64: the number of heads does not appear anywhere in this table.
#
# ## Stop, and try (e)
#
# You now have everything that you need. Keep `d_model` at 512, and take **16 heads** and **`d_ff` =
# 4,096**. Go through (a) to (d) again on paper, and for each part ask first whether it changes at
# all. Then replace `None` with your answer in each of the next two cells, and run them. If an
# answer is wrong, the check tells you the likely reason.

# %%
new_total = None

check("new_total", new_total)

# %%
increase_percent = None  # for example, 12.5 for 12.5%

check("increase_percent", increase_percent)

# %% [markdown]
# The solution starts here. Read on when you have an answer, or when you are stuck.
#
# ## (e) Before and after
#
# We repeat the same steps with the new sizes. Each of the 16 heads has a width of $512 / 16 = 32$.

# %%
new_one_head = 3 * (512 * 32 + 32)
new_attention = 16 * new_one_head + output_projection
new_up = 512 * 4096 + 4096
new_down = 4096 * 512 + 512
new_ffn = new_up + new_down
new_layer = new_attention + new_ffn + norms

comparison = [
    ("heads", 8, 16),
    ("width of a head", 64, 32),
    ("d_ff", 2048, 4096),
    ("(a) attention", attention, new_attention),
    ("(b) FFN", ffn, new_ffn),
    ("(c) norms", norms, norms),
    ("(d) the layer", total, new_layer),
]
table(
    ["", "before", "after", "change"],
    [(name, old, new, new - old) for name, old, new in comparison],
    total=True,
)

# %% tags=["not-in-browser"]
# A cross-check with torch, which the browser edition skips.
torch_layer = nn.TransformerEncoderLayer(d_model=512, nhead=16, dim_feedforward=4096)
new_torch_total = sum(array.numel() for array in torch_layer.parameters())

assert new_torch_total == new_layer
print(f"torch counts {new_torch_total:,}")

# %%
growth = new_layer - total
print(f"new total: {new_layer:,}")
print(f"increase:  {growth:,} / {total:,} = {growth / total:.2%}")

layer_bars(
    {"before": encoder_layer_ledger(512, 8, 2048), "after": encoder_layer_ledger(512, 16, 4096)},
    "All of the growth is in the FFN, whose share rises from 67% to 80%",
)

# %% [markdown]
# The new total is **5,251,584**, which is an increase of **66.59%**. Two sizes doubled, but the
# layer did not double. Let us see why, one size at a time.
#
# ### Why more heads add no parameters
#
# When the number of heads doubles, each head becomes half as wide. Together, the heads still have
# the same number of columns:
#
# $$8 \times 64 = 16 \times 32 = 512.$$
#
# So the matrices and the biases keep their shapes. They are only divided into more pieces.

# %%
column(
    matrices_picture(512, 8, 2048, "Before: 8 heads, and d_ff = 2,048", scale=1 / 17),
    matrices_picture(512, 16, 4096, "After: the same four squares, and a wider FFN", scale=1 / 17),
)

# %% [markdown]
# Since the shapes are the same, we can even load the parameters of a layer with 8 heads into a
# layer with 16 heads.
#
# **Predict.** Will the two layers then give the same output?

# %% tags=["not-in-browser"]
# A cross-check with torch, which the browser edition skips.
torch.manual_seed(0)
eight_heads = nn.TransformerEncoderLayer(512, nhead=8, dim_feedforward=2048, dropout=0)
sixteen_heads = nn.TransformerEncoderLayer(512, nhead=16, dim_feedforward=2048, dropout=0)
tokens = torch.randn(10, 512)

print(sixteen_heads.load_state_dict(eight_heads.state_dict()))
print("the same output:", torch.allclose(eight_heads(tokens), sixteen_heads(tokens), atol=1e-3))

# %% [markdown]
# No. The second layer computes 16 attention maps instead of 8, and each score comes from 32
# channels instead of 64. Two layers can have the same parameters and still compute different
# things.
#
# ### Why the FFN does not quite double
#
# The FFN has four arrays: two matrices and two biases. Three of them have `d_ff` in their shape, so
# they double. The last bias has `d_model` entries, so it stays the same size.

# %%
print(f"twice the old FFN: {2 * ffn:,}")
print(f"the new FFN:       {new_ffn:,}, which is {2 * ffn - new_ffn} less")

# %% [markdown]
# ### The trap: nearly right
#
# This problem has several wrong answers that look reasonable. Each row after the first makes one
# mistake.

# %%
answers = {
    "the right answer": growth / total,
    "assuming that the FFN exactly doubles": ffn / total,
    "leaving out the biases and the norms": (2 * 512 * 2048) / (4 * 512 * 512 + 2 * 512 * 2048),
    "dividing by the new total": growth / new_layer,
    "giving the ratio of the totals, not the increase": new_layer / total,
    "assuming that attention doubles with the heads": (growth + attention) / total,
}
table(["reasoning", "increase"], answers.items(), fmt=".2%")

# %% [markdown]
# The first two mistakes hardly change the percentage, so check your total as well. For example, if
# you assume that the FFN exactly doubles, the percentage is off by only 0.02, which the worksheet
# accepts. But your total is 512 too large, and the worksheet does not accept that.
#
# Leaving out the biases and the norms does give a good *estimate*. Attention is about one third of
# the layer and stays the same. The FFN is about two thirds and doubles. So the new layer is about
# $1/3 + 4/3 = 5/3$ times the old one, and you can work that out without a calculator.

# %%
comparison_explorer()

# %% [markdown]
# ## What each size buys
#
# Parameters are only one of the costs of a layer. A second cost is the arithmetic for each token,
# which is counted in floating-point operations (**FLOPs**). A third is the number of attention
# weights: each head computes one weight for each pair of tokens. Let us double each size in turn,
# for a text of 512 tokens. The course's calculator does the counting, and lesson 12 explains how it
# counts FLOPs.
#
# **Predict.** Which size adds the most parameters when it alone is doubled? Which is the only size
# that changes the number of attention weights?

# %%
n_tokens = 512
variants = {
    "the original layer": encoder_layer_ledger(d_model=512, n_heads=8, d_ff=2048),
    "twice the heads": encoder_layer_ledger(d_model=512, n_heads=16, d_ff=2048),
    "twice d_ff": encoder_layer_ledger(d_model=512, n_heads=8, d_ff=4096),
    "twice d_model": encoder_layer_ledger(d_model=1024, n_heads=8, d_ff=2048),
    "all three doubled": encoder_layer_ledger(d_model=1024, n_heads=16, d_ff=4096),
}
costs = []
for name, variant in variants.items():
    flops = forward_flops(variant, n_tokens)
    attention_weights = variant.sizes.n_heads * n_tokens * n_tokens
    costs.append((name, variant.total, variant.total / total, flops, attention_weights))

table(["layer", "parameters", "ratio", "FLOPs per token", "attention weights"], costs)

# %%
factors = [0.25, 0.5, 1, 2, 4]
curves = {}
for name, original_size in {"d_model": 512, "d_ff": 2048, "n_heads": 8}.items():
    # The two sizes that we do not pass keep their defaults, which are those of Problem 1.1.
    layers = [encoder_layer_ledger(**{name: int(factor * original_size)}) for factor in factors]
    curves[name] = [scaled.total / total for scaled in layers]

line_plot(
    factors,
    curves,
    title="The count is constant in n_heads, linear in d_ff and quadratic in d_model",
    x_label="factor by which one size is multiplied",
    y_label="parameters / original parameters",
    dashed=["n_heads"],
    markers=True,
)

# %% [markdown]
# **More heads** give each token more separate look-ups, but each look-up uses narrower vectors.
# They add no parameters and no FLOPs in the matrix products. They do add attention weights. More is
# not always better: in the 2017 paper, translations were worse with one head, and also worse with
# very many.
#
# **A larger `d_ff`** gives the FFN more hidden units to process each token with. It does not change
# attention, which is the only part of the layer that moves information between tokens.
#
# **A larger `d_model`** widens the vector that every part reads and writes, so all six matrices
# grow. Attention's four matrices gain both rows and columns, which is why the curve bends upwards.
# Still, twice the `d_model` does not give four times the parameters: with `d_ff` fixed, the FFN's
# two matrices only double. In a whole model, the embedding grows too.
#
# The "big" model of the 2017 paper doubles all three sizes, which keeps each head 64 wide. Its
# layer is the last row of the table, and has four times as many parameters as ours.
#
# ## Recap
#
# An encoder layer has its parameters in six linear layers and two LayerNorms. A linear layer has a
# matrix, and a bias with one entry for each output. The heads only divide up attention's matrices,
# so their number does not change the count. Doubling `d_ff` doubles everything in the FFN except
# its last bias. That takes our layer from 3,152,384 parameters to 5,251,584, an increase of 66.59%.
# A percentage increase is measured against the old total.
#
# In an exam, the sizes will be different. `practice` asks the same kind of question with new ones,
# as often as you like.

# %% tags=["nbval-ignore-output"]
from course_kit import practice

practice("encoder_layer")

# %% [markdown]
# ## The worksheet
#
# We counted with fixed numbers here. In [worksheet 11](../exercises/11_problem_1_1.ipynb) you hand
# in Problem 1.1, and write a function that counts a layer of any size. That is the end of the core
# route. If you want to go on, [lesson 12](12_memory_and_compute.ipynb) turns parameter counts into
# gigabytes and hours.
#
# ## Further reading
#
# - Vaswani and others (2017), [Attention Is All You Need](https://arxiv.org/abs/1706.03762). In
#   table 3, rows (A) vary the number of heads, and rows (C) vary the depth, `d_model` and `d_ff`.
#   Notice which rows give a new parameter count.
# - Geva and others (2020), [Transformer Feed-Forward Layers Are Key-Value
#   Memories](https://arxiv.org/abs/2012.14913). A study of what the FFN learns.
