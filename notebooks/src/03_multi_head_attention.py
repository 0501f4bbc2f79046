# %% [markdown]
# # 03. Multi-head attention
#
# *Ada dropped the cup.* To know what has happened, the verb needs two things: who dropped, and what
# was dropped. But attention gives each word one query, and a weight of 1 to share out. **How can a
# word look for several things at once?**
#
# In about 50 minutes you will be able to:
#
# - show what is lost when one softmax has to answer two questions;
# - split a projection into heads, let them attend, merge them and project, with every shape;
# - explain why 16 heads have no more parameters than 1, and what they do cost;
# - catch a reshape that lets a model read the future without any error.
#
# If you come straight from [lesson 01](01_attention_basics.ipynb), here is what you need of
# lesson 02. A sentence is a matrix $X$ with a row for each word, or **token**, and `d_model`
# columns. In **self-attention** its queries, keys and values are $X W_Q$, $X W_K$ and $X W_V$.
# Multiplying by such a matrix is called a **projection**, and the matrices' entries are the
# **parameters** that a model learns.

# %%
import numpy as np

from course_kit.drawing import column, heat_map, line_plot, row, table
from course_kit.pictures.multi_head_attention import (
    FEATURES,
    embed,
    heads_diagram,
    heads_explorer,
    split_explorer,
    split_picture,
    token_cells,
)
from course_kit.pictures.self_attention import token_map
from course_lib.attention import attention, masked_attention, softmax

np.set_printoptions(precision=2, suppress=True)

# %% [markdown]
# ## One head is not enough
#
# Our tokens have six hand-made features. The first three say what kind of word it is, and will
# serve for matching. The last three are facts worth fetching.

# %%
tokens = ["Ada", "dropped", "the", "cup"]
x = embed(tokens)

heat_map(
    x,
    title="The input X",
    rows=tokens,
    columns=FEATURES,
    y_label="token",
    x_label="feature",
    fmt=".0f",
    height=120,
)

# %% [markdown]
# One attention, with its three matrices, is called a **head**. Let the verb's query give a score of
# 6 to a person, and some other score to a thing. We should like it to come back with all of Ada's
# "young" and all of the cup's "fragile".
#
# **Predict.** Which score for a thing achieves that?

# %%
person, thing = x[:, 0], x[:, 1]
thing_scores = np.linspace(0, 12, 49)
fetched = np.array([softmax(6 * person + score * thing) @ x for score in thing_scores])

print("with equal scores, young and fragile:", fetched[24, 3:5])
line_plot(
    thing_scores,
    {"young, from Ada": fetched[:, 3], "fragile, from the cup": fetched[:, 4]},
    dashed=["fragile, from the cup"],
    title="What one head gains on one question, it loses on the other",
    x_label="score for a thing (a person scores 6)",
    y_label="how much is fetched",
    y_limits=(0, 1.05),
)

# %% [markdown]
# None. The weights sum to 1, so the two answers compete, and the best compromise is half of each.
# Worse, the balance is delicate: a small change in how well the cup matches changes what the verb
# learns about *Ada*. And what comes back is a blend. Had both words been people, nothing in the
# average would say which of them was the young one.
#
# ## Two heads
#
# The remedy is to run two attentions side by side, each with its own three matrices and so its own
# softmax. We keep them narrow: each projects the six features down to three. That width is called
# `d_head`.


# %%
def matrix(*entries):
    """A (6, 3) matrix of zeros, but for these (feature, column, amount)."""
    w = np.zeros((6, 3))
    for feature, place, amount in entries:
        w[FEATURES.index(feature), place] = amount
    return w


facts = matrix(("young", 0, 1), ("fragile", 1, 1), ("bouncy", 2, 1))
who = matrix(("verb", 0, 10)), matrix(("person", 0, 1)), facts  # a verb asks, a person answers
what = matrix(("verb", 0, 10)), matrix(("thing", 0, 1)), facts  # a verb asks, a thing answers

who_output, who_weights = attention(*(x @ w for w in who))  # Q, K and V
what_output, what_weights = attention(*(x @ w for w in what))

row(
    token_map(who_weights, tokens, 'Head 0: "dropped" finds who', highlight_row=1),
    token_map(what_weights, tokens, 'Head 1: "dropped" finds what', highlight_row=1),
)

# %% [markdown]
# Each head has a whole weight of 1 to spend, and spends 0.99 of it on its own question. Now the two
# answers must become one vector again.
#
# **Predict.** Should we add the heads' outputs, or lay them side by side?
#
# <details><summary>Show the answer</summary>
#
# Side by side. A sum would say "something is young and something is fragile". Kept apart, the first
# three columns always describe the one who acts, and the last three the thing acted on. *Where* a
# fact stands tells later layers which question it answers.
#
# </details>

# %%
merged = np.concatenate([who_output, what_output], axis=-1)

names = [f"{head}: {fact}" for head in ("who", "what") for fact in FEATURES[3:]]
table(["token", *names], zip(tokens, *merged.T, strict=True))

# %% [markdown]
# The row for "dropped" now says that someone young dropped something fragile. Nobody tells a real
# model's heads what to ask. They start from different random matrices, and drift to different jobs
# because that lowers the error. In [lesson 13](13_real_models.ipynb) you will find some of those
# jobs inside GPT-2.

# %%
heads_explorer()

# %% [markdown]
# ## One big matrix
#
# A model may have 96 heads, and a Python loop over 288 small matrices would be slow. Look again at
# a matrix product: each column of `x @ w` depends on one column of `w` and no other. So we can glue
# the heads' matrices side by side, multiply once, and cut the *result*.

# %%
w_q, w_k, w_v = (np.concatenate(pair, axis=1) for pair in zip(who, what, strict=True))
k = x @ w_k

print("w_k:", w_k.shape)
print("columns 0 to 2 are head 0's keys:", np.allclose(k[:, :3], x @ who[1]))
print("columns 3 to 5 are head 1's keys:", np.allclose(k[:, 3:], x @ what[1]))

# %% [markdown]
# This is how every real model stores its heads: three matrices of shape `(d_model, d_model)`, in
# which head $h$ owns the $h$-th run of `d_head` columns. So
#
# $$d_\text{head} = d_\text{model} \, / \, n_\text{heads},$$
#
# and the number of heads must divide the width. Notice that it is the *projection* that is cut, and
# not the input. Every head still reads all six features of $X$.
#
# ## Splitting into heads
#
# `attention` treats leading axes as a batch of separate problems, and that is just what heads are.
# So we want to turn `(n, d_model)` into `(n_heads, n, d_head)`. To see where each number goes, we
# label them: tokens a to d, columns 0 to 5.
#
# `reshape` never reorders anything. It reads the numbers off row by row, and pours them into the
# new shape in that same order. So it can cut each row of 6 into 2 runs of 3, giving `(4, 2, 3)`:
# token, head, column. To bring the heads to the front takes a second step, `swapaxes`, which
# exchanges two axes.

# %%
labels = np.arange(24).reshape(4, 6)

cut = labels.reshape(4, 2, 3)  # token, head, column
split = cut.swapaxes(0, 1)  # head, token, column

column(
    token_cells(labels, 6, "Before: (4, 6)", 400),
    split_picture(split, "After: (2, 4, 3). Each head has a slice of every token"),
)

# %% [markdown]
# Now one call does the work of both heads. Afterwards we **merge** them, by undoing the two steps
# in the opposite order: swap back, so that each token's heads are neighbours again, and only then
# reshape.
#
# **Predict.** By what will `attention` divide the scores: $\sqrt{6}$ or $\sqrt{3}$? Which is right?
#
# <details><summary>Show the answer</summary>
#
# By $\sqrt{3}$, the root of the last axis, and rightly. A head's dot product has `d_head` terms, so
# that is its variance. `d_model` has nothing to do with it.
#
# </details>

# %%
q, k, v = ((x @ w).reshape(4, 2, 3).swapaxes(0, 1) for w in (w_q, w_k, w_v))
heads, weights = attention(q, k, v)
together = heads.swapaxes(0, 1).reshape(4, 6)

print("q:", q.shape, " weights:", weights.shape, " heads:", heads.shape, " merged:", together.shape)
print("the same as two separate heads:", np.allclose(together, merged))

# %% [markdown]
# ## The output projection
#
# So far head 0 can write only to columns 0 to 2, and head 1 only to columns 3 to 5. A fourth
# matrix, $W_O$, of shape `(d_model, d_model)`, lifts that limit. It lets any head write anywhere,
# and lets a column hear from several heads. That completes **multi-head attention**:
#
# $$\mathrm{MultiHead}(X) = \mathrm{Concat}(\mathrm{head}_0, \mathrm{head}_1, \dots) \, W_O.$$

# %%
heads_diagram()

# %% [markdown]
# There is another way to read that last product. Head 0's columns meet only the top three rows of
# $W_O$, and head 1's only the bottom three. So the output is a *sum*, with one term from each head.

# %%
rng = np.random.default_rng(0)
w_o = rng.standard_normal((6, 6))

output = merged @ w_o
print(np.allclose(output, who_output @ w_o[:3] + what_output @ w_o[3:]))

# %% [markdown]
# We rejected adding the heads a moment ago. The difference is that each now goes through its own
# rows of $W_O$ first, so the model can learn to keep them apart, or to combine them, as it sees
# fit. It also means that a head can be switched off by zeroing its term, which is how people find
# out what one does.
#
# ### Biases
#
# The first transformer's usual implementations, and GPT-2, add a learned vector after each of the
# four products: `x @ w_q + b_q`, and so on. Such a vector is a **bias**, and has one entry for each
# output column. Llama and nanochat have none.
#
# **Predict.** One of the four biases can never change the result at all. Which? Remember what
# softmax ignores.

# %%
from course_lib.attention import multi_head_attention

inputs = rng.standard_normal((1, 4, 6))  # a batch of one sentence
matrices = rng.standard_normal((4, 6, 6)) / np.sqrt(6)
bias = rng.standard_normal(6)
plain = multi_head_attention(inputs, *matrices, n_heads=2)

moves = {
    name: np.abs(multi_head_attention(inputs, *matrices, n_heads=2, **{name: bias}) - plain).max()
    for name in ["b_q", "b_k", "b_v", "b_o"]
}
table(["bias", "the output moves by up to"], moves.items())

# %% [markdown]
# The keys' bias. It adds the same number, $q \cdot b_K$, to every score in a query's row, and
# softmax sees only the gaps. Models that have biases store this one all the same, so you must count
# it.
#
# ## What heads cost
#
# **Predict.** With `d_model` = 512, you go from 1 head to 8. Does the number of parameters grow
# eightfold, stay the same, or shrink?

# %%
d_model, n = 512, 100
costs = []
for n_heads in [1, 2, 8, 16, 64]:
    d_head = d_model // n_heads
    one_head = 3 * d_model * d_head + d_head * d_model  # its part of W_Q, W_K, W_V, and of W_O
    matrices_only = n_heads * one_head
    costs.append(
        (n_heads, d_head, one_head, matrices_only, matrices_only + 4 * d_model, n_heads * n * n)
    )

table(
    ["n_heads", "d_head", "one head", "all heads", "with biases", f"scores for {n} tokens"], costs
)

# %% [markdown]
# It stays at $4 \, d_\text{model}^2$, plus $4 \, d_\text{model}$ with biases. Twice the heads are
# each half as wide. The number of heads says only where the same four matrices are cut. This is the
# heart of Problem 1.1, which [lesson 11](11_problem_1_1.ipynb) works through.
#
# Heads are not free in every sense. Each has a map of its own, so there are more scores to hold.
# And a narrow head is a poor judge. Give 32 tokens random keys of equal length, and let a query be
# a slightly blurred copy of one of them. How often does the right key win?

# %%
widths, found = [1, 2, 4, 8, 16, 32, 64], []
for d_head in widths:
    keys = rng.standard_normal((500, 32, d_head))  # 500 trials
    keys *= np.sqrt(d_head) / np.linalg.norm(keys, axis=-1, keepdims=True)
    right = np.arange(500) % 32
    query = keys[np.arange(500), right, None] + 0.5 * rng.standard_normal((500, 1, d_head))
    found.append(((query @ keys.mT).argmax(axis=-1)[:, 0] == right).mean())

line_plot(
    widths,
    {"found": found},
    title="A very narrow head cannot tell 32 keys apart",
    x_label="d_head",
    y_label="share of trials won",
    log_x=True,
    x_ticks=widths,
    y_limits=(0, 1.05),
    markers=True,
)

# %% [markdown]
# In few dimensions there are few directions, and some other key always points nearly the same way.
# So more heads ask more questions, each less precisely. Most models settle on a `d_head` of 64 or
# 128, and add heads as they grow wider.
#
# ## The trap: one reshape
#
# We want shape `(2, 4, 3)`, and `reshape(2, 4, 3)` gives that shape in one step, without complaint.
#
# **Predict.** Pour a0, a1, a2, ... into it in order. What lands in row 1 of head 0? And in row 0 of
# head 1?

# %%
split_picture(
    labels.reshape(2, 4, 3), "One reshape: the right shape, but a row is no longer a token"
)

# %% [markdown]
# Head 0 got all of tokens a and b, cut into halves that now pose as four tokens. Head 1 got c and
# d. Its row 0, which should be the first word, holds the third.

# %%
split_explorer()

# %% [markdown]
# That matters most in a model that learns to guess the next word. Such a model uses a **causal
# mask**: a square of booleans, True where a query may attend, which lets row $i$ read rows 0 to $i$
# only. Hidden scores are set to $-\infty$ before softmax, and all heads share the one mask. But the
# mask goes by position, and trusts that row $i$ of $Q$, $K$ and $V$ is token $i$.
#
# We can test that trust. Change one token, and see which outputs move. None before it should.
# Merging has the same short cut, so there are four versions to try.
#
# **Predict.** Which of them leak the future? Could the two wrongs make a right?

# %%
causal = np.tri(4, dtype=bool)
splits = {
    "right": lambda a: a.reshape(4, 2, 3).swapaxes(0, 1),
    "wrong": lambda a: a.reshape(2, 4, 3),
}
merges = {"right": lambda a: a.swapaxes(0, 1).reshape(4, 6), "wrong": lambda a: a.reshape(4, 6)}
sentence = inputs[0]


def run(tokens, split, merge):
    q, k, v = (splits[split](tokens @ w) for w in matrices[:3])
    return merges[merge](masked_attention(q, k, v, causal)[0]) @ matrices[3]


panels = []
for split, merge in [
    ("right", "right"),
    ("wrong", "right"),
    ("right", "wrong"),
    ("wrong", "wrong"),
]:
    before = run(sentence, split, merge)
    changes = [run(sentence + np.eye(4)[:, [j]], split, merge) - before for j in range(4)]
    moved = np.abs(changes).max(axis=-1).T > 1e-9  # [i, j]: does token j reach output i?
    verdict = "leaks" if (moved & ~causal).any() else "no leak"
    look = {"x_label": "changed token", "y_label": "output", "fmt": ".0f", "width": 350}
    panels.append(
        heat_map(
            moved, mask=moved, title=f"Split {split}, merge {merge}: {verdict}", height=120, **look
        )
    )

row(*panels, gap=20, caption="A 1 marks an output that moved. Any 1 above the diagonal is a leak.")

# %% [markdown]
# Either slip alone lets an earlier output see a later token. The model would train suspiciously
# well, since it is copying the answer, and then write nonsense.
#
# Both slips together are sneakier. The wrong merge puts every number back where the wrong split
# took it from, so nothing leaks, every shape is right, and `merge(split(x))` even equals `x`. But
# look at the last panel: tokens 2 and 3 cannot read tokens 0 and 1 at all. The sentence has been
# cut in two. No single property is a full test, so also compare with a slow version that is plainly
# right, such as our two separate heads.
#
# ## Recap
#
# One softmax can answer one question, so a layer runs several narrow attentions side by side. Their
# matrices are stored as one, and the result is cut into runs of `d_head` columns: reshape, then
# swap. Each head divides its scores by $\sqrt{d_\text{head}}$. Merging is swap, then reshape, and
# $W_O$ lets every head write to every column. The four matrices hold $4 \, d_\text{model}^2$
# parameters however many heads there are. A single reshape gives the right shape with the wrong
# tokens in it.
#
# ## The worksheet
#
# In [worksheet 03](../exercises/03_multi_head_attention.ipynb) you write the split, the merge and
# the whole layer for batches, and work out what each head adds. So far nothing has told attention
# in which order the words stand; [lesson 04](04_positional_encoding.ipynb) does. On the short
# route, go on to [lesson 05](05_transformer_block.ipynb).
#
# ## Further reading
#
# - Vaswani and others (2017), [Attention Is All You Need](https://arxiv.org/abs/1706.03762).
#   Section 3.2.2 defines the heads, and rows (A) of table 3 vary their number at a fixed size.
# - Michel, Levy and Neubig (2019), [Are Sixteen Heads Really Better than
#   One?](https://arxiv.org/abs/1905.10650) Many heads of a trained model can be switched off at
#   little cost.
# - Elhage and others (2021), [A Mathematical Framework for Transformer
#   Circuits](https://transformer-circuits.pub/2021/framework/index.html). Heads as independent
#   terms of a sum.
