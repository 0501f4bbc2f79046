# %% [markdown]
# # 10. nanochat
#
# To train Andrej Karpathy's nanochat you choose one number, the depth. Choose 20, rent eight GPUs
# for an afternoon, and you have a small chat model that you can talk to. In
# [lesson 09](09_parameter_counting.ipynb) its parameters came to $2VD + 12LD^2$ exactly, with none
# of the small corrections that other models need. **What has happened to the transformer of 2017,
# that so little is left of it, and how does one number decide all the rest?**
#
# In about 50 minutes you will be able to:
#
# - go from the 2017 design to nanochat one change at a time, and say what each costs and buys;
# - build the model at any depth, and name the shape of every tensor in it;
# - count a model that is too large for your computer, without building its weights;
# - share keys and values among heads, and say what that saves.
#
# **Which nanochat?** This lesson teaches the model as it stood in October 2025, at commit `a088b7a`
# of `karpathy/nanochat`. The project has moved on, and a later "d20" is another model with another
# count. If a figure that you find elsewhere disagrees with ours, check its date first.

# %%
import math

import torch
import torch.nn.functional as F
from torch import nn

from course_kit.drawing import bar_chart, line_plot, row, table
from course_kit.pictures.nanochat import architecture_diagram, depth_explorer, sharing_diagram
from course_kit.pictures.parameter_counting import breakdown
from course_lib.counting import calculate_params, nanochat_ledger
from course_lib.models import EncoderLayer, Nanochat, NanochatConfig, next_token_loss, trace

torch.set_printoptions(precision=2, sci_mode=False)


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


# %% [markdown]
# ## One number
#
# The depth is the number of blocks. The width is 64 times the depth, so the model keeps its
# proportions as it grows. Each head is 128 wide, so a wider model has *more* heads and not wider
# ones. The MLP (lesson 05's feed-forward layer) is four times the width. The vocabulary, 65,536
# tokens, and the context, 2,048, never change.
#
# **Predict.** How many heads has d20? And what goes wrong with d5?

# %%
sizes = []
for depth in [4, 5, 12, 20, 32]:
    d_model = 64 * depth
    n_heads = math.ceil(d_model / 128)
    sizes.append((f"d{depth}", depth, d_model, n_heads, d_model / n_heads, 4 * d_model))

table(["model", "n_layers", "d_model", "n_heads", "d_head", "d_ff"], sizes, fmt=".5g")

# %% [markdown]
# d20 has 10 heads. The width of d5 is two and a half heads; nanochat rounds that up to 3, and 320
# columns cannot be dealt out equally among 3. Most odd depths fail in this way, so we keep to even
# ones, where a head is always exactly 128 wide.
#
# ## One change at a time
#
# Take the 2017 recipe and build a decoder of d20's size from it: post-norm blocks with LayerNorm,
# biases and ReLU, sinusoids for position, and one table that serves as both embedding and head.
# Eight changes turn it into nanochat. You met most of them in lessons 04 and 05.
#
# | change | why |
# | --- | --- |
# | pre-norm | the skip path runs clear from bottom to top; one last norm goes before the head |
# | RMSNorm with no gain | a norm's output goes into a matrix, which can learn any gain by itself |
# | no biases | large models have been found to train as well without them |
# | squared ReLU | it reached a given loss sooner than ReLU or GELU in published trials |
# | RoPE for sinusoids | scores depend on how far apart two tokens are |
# | QK norm | attention's scores cannot grow without limit (below) |
# | softcap | nor can the logits (below) |
# | untied head | reading a token and predicting it get a table each, and a learning rate each |
#
# nanochat also norms the embedding, before the first block.
#
# **Predict.** Four of the eight leave the parameter count as it is. Which? And is the model at the
# end smaller or larger than the one at the start?

# %%
V, D, L = 65_536, 1280, 20
start = V * D + L * count(EncoderLayer(D, n_heads=10, d_ff=4 * D))

changes = {
    "pre-norm, with a last LayerNorm": 2 * D,
    "RMSNorm with no gain": -(2 * L + 1) * 2 * D,  # each LayerNorm had a gain and a bias
    "no biases": -L * (4 * D + 4 * D + D),  # attention's four, the MLP's up and its down
    "squared ReLU": 0,
    "RoPE for sinusoids": 0,
    "QK norm": 0,
    "softcap": 0,
    "untied head": V * D,
}

total, steps = start, [("the 2017 recipe", None, start)]
for change, cost in changes.items():
    total += cost
    steps.append((change, f"{cost:+,}" if cost else "0", total))

assert total == calculate_params(vocab_size=V, d_model=D, n_layers=L)["total"]
table(["change", "parameters added", "total"], steps, total=True)

# %% [markdown]
# It is larger. All that tidying removes about a third of a million parameters, and the untied head
# adds 84 million. The norms and biases were never where the size was: dropping them buys a simpler
# model, in which every parameter sits in a matrix.
#
# You may read that "RMSNorm has no parameters". That is true of nanochat's and not of RMSNorm in
# general. Llama's has a gain, and so has torch's unless you ask otherwise.

# %%
norms = {
    "nn.LayerNorm(1280)": nn.LayerNorm(D),
    "nn.RMSNorm(1280)": nn.RMSNorm(D),
    "nn.RMSNorm(1280, elementwise_affine=False)": nn.RMSNorm(D, elementwise_affine=False),
}
table(["norm", "parameters"], [(name, count(norm)) for name, norm in norms.items()])

# %% [markdown]
# ## QK norm
#
# Two of the changes are new to you, and both guard against numbers that run away. In lesson 01,
# dividing by $\sqrt{d_k}$ gave scores a spread of 1 *provided that* the entries of queries and keys
# had a spread of 1. That holds on the first day. But training is free to enlarge the query and key
# matrices, and in large models it sometimes does so until softmax saturates and the run falls
# apart.
#
# **QK norm** puts each head's query and each head's key through RMSNorm just before they meet.
#
# **Predict.** Both matrices grow fourfold. What happens to the scores without the norm, and with
# it?

# %%
torch.manual_seed(0)
q, k = torch.randn(128), torch.randn(6, 128)  # one query and six keys, of one head


def norm(x):
    return F.rms_norm(x, x.shape[-1:])


cases = {"At the start": (q, k), "Both × 4": (4 * q, 4 * k)}
cases["Both × 4, normed"] = (norm(4 * q), norm(4 * k))

panels = []
for title, (case_q, case_k) in cases.items():
    weights = (case_k @ case_q / math.sqrt(128)).softmax(dim=-1)
    keys = [f"key {j}" for j in range(6)]
    panels.append(bar_chart(keys, weights, title=title, limits=(0, 1), width=226, x_label="weight"))

row(*panels, title="Growth saturates softmax, and the norm takes the growth away")

# %% [markdown]
# The scores grew sixteenfold, and the norm undid it. A normed vector has entries of size 1 on
# average, so its length is $\sqrt{d_\text{head}}$ whatever it was before. Only its direction is
# left, and with $\theta$ the angle between query and key, the score is
#
# $$\frac{\sqrt{d_\text{head}} \, \sqrt{d_\text{head}} \, \cos\theta}{\sqrt{d_\text{head}}}
# = \sqrt{d_\text{head}} \, \cos\theta.$$
#
# The division by the root is still there. No score can pass that of a key which points exactly
# along the query:

# %%
best = norm(1000 * q) @ norm(1000 * q) / math.sqrt(128)
print(f"largest possible score: {best:.2f}, and the root of 128 is {math.sqrt(128):.2f}")

# %% [markdown]
# That leaves room for a very sharp choice, but the model has to earn it by aiming well. The values
# are not normed, since they never enter a score.
#
# ## Softcap
#
# The same worry applies at the other end of the model. The loss always falls a little when the
# right token's logit rises, so logits tend to keep growing. nanochat passes each through
#
# $$\mathrm{softcap}(z) = 15 \tanh(z / 15).$$
#
# Near zero $\tanh(u) \approx u$, so the two fifteens cancel and a small logit is left alone. Far
# from zero $\tanh$ levels off at $\pm 1$, so no logit leaves the range from $-15$ to $15$.

# %%
z = torch.linspace(-45, 45, 91)

line_plot(
    z,
    {"softcap": 15 * torch.tanh(z / 15), "cut off at 15": z.clamp(-15, 15)},
    title="The softcap leaves small logits alone, and bends large ones without a corner",
    x_label="logit before",
    y_label="logit after",
    dashed=["cut off at 15"],
    y_limits=(-20, 20),
)

# %% [markdown]
# **Predict.** Cutting off at 15 would be simpler. Two tokens have logits 20 and 30: what would be
# lost?
#
# <details><summary>Show the answer</summary>
#
# Both would become 15, so their order would be gone. Worse, the cut is flat there, so the gradient
# is zero, and if the model is confidently wrong nothing tells it so. The softcap keeps the order
# and some slope.
#
# </details>

# %%
z = torch.tensor([1.0, 5.0, 20.0, 30.0], requires_grad=True)

columns = [z]
for capped in (15 * torch.tanh(z / 15), z.clamp(-15, 15)):
    (slope,) = torch.autograd.grad(capped.sum(), z)
    columns += [capped, slope]

table(["logit", "softcap", "its slope", "cut off", "its slope"], torch.stack(columns).T.tolist())

# %% [markdown]
# ## d4, built and traced
#
# d4 is small enough to build for real. We give it two texts of 16 random tokens, and `trace` notes
# what goes into and comes out of each part as they pass.

# %%
torch.manual_seed(0)
d4 = Nanochat(NanochatConfig.from_depth(4))
text = torch.randint(65_536, (2, 17))
tokens, targets = text[:, :-1], text[:, 1:]

parts = [part for part in trace(d4, tokens) if part.depth == 0]  # the outermost ones
table(
    ["part", "in", "out", "parameters"],
    [
        *((part.name, part.input_shape, part.output_shape, part.n_parameters) for part in parts),
        ("total", None, None, count(d4)),
    ],
    total=True,
)

# %% [markdown]
# From the embedding to the last norm the shape never changes: `(batch, n, d_model)`. This is the
# **residual stream**. Each block reads from it and adds something back, which is why any number of
# blocks can be stacked.
#
# **Predict.** Inside a block of d4, what shape have the queries once they are split into heads?
# And where is the widest tensor of the whole model? The diagram is drawn from the same trace.

# %%
architecture_diagram(d4, tokens)

# %% [markdown]
# The queries are `(2, 2, 16, 128)`: batch, heads, tokens, head width. The widest tensor is not in
# a block at all. It is the logits, with 65,536 numbers for each token where the MLP has 1,024.
#
# A diagram can leave things out, so here is the same thing as code. It takes only the matrices from
# the model, and should give the model's logits. (nanochat's RoPE turns clockwise, the opposite way
# to lesson 04's. Either way serves, but trained weights work only with the one that they learnt.)

# %%
from course_lib.models.attention import merge_heads, split_heads
from course_lib.models.nanochat import rope, rotation_at

rotation = rotation_at(torch.arange(16), d_head=128, dtype=torch.float32)


def d4_by_hand(activation):
    x = norm(d4.embedding(tokens))
    for block in d4.blocks:
        attention, mlp, normed = block.attention, block.mlp, norm(x)
        q = norm(rope(split_heads(attention.query(normed), d_head=128), rotation))
        k = norm(rope(split_heads(attention.key(normed), d_head=128), rotation))
        v = split_heads(attention.value(normed), d_head=128)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + attention.output(merge_heads(mixed))
        x = x + mlp.down(activation(mlp.up(norm(x))))
    return 15 * torch.tanh(d4.head(norm(x)) / 15)


def matches(activation):
    with torch.no_grad():
        return torch.allclose(d4_by_hand(activation), d4(tokens), atol=1e-3)


print("with squared ReLU:", matches(lambda h: h.relu() ** 2))

# %% [markdown]
# ### The trap: a test that cannot fail
#
# It matches. Before you trust a test, though, watch it fail. Put a sine where the squared ReLU
# should be, which makes it another model altogether.

# %%
print("with a sine:", matches(torch.sin))

logits = d4(tokens)
print(f"largest logit in size: {logits.abs().max():.1f}")
print(f"loss: {next_token_loss(logits, targets):.4f}, and ln 65,536 is {math.log(65_536):.4f}")

# %% [markdown]
# That matches too, because **every logit of a fresh nanochat is zero**. Three kinds of matrix start
# as zeros: the head, attention's `output` and the MLP's `down`. So each block begins by adding
# nothing to the stream, and the model begins with no opinion, giving all 65,536 tokens the same
# chance. Its loss is lesson 07's uniform baseline exactly. That is a calm way to start training,
# and it makes a comparison of fresh logits worthless.
#
# ## Forward and backward
#
# Can a model learn from such a start? A gradient travels backwards through the same matrices as the
# signal came forwards, and a matrix of zeros lets nothing through.
#
# **Predict.** In the first step of training, which of the model's matrices get a gradient that is
# not zero? How many steps until they all do?

# %%
first = d4.blocks[0]
watched = {
    "head": d4.head,
    "embedding": d4.embedding,
    "attention.output": first.attention.output,
    "mlp.down": first.mlp.down,
    "attention.query": first.attention.query,
    "mlp.up": first.mlp.up,
}
optimiser = torch.optim.SGD(d4.parameters(), lr=0.5)

losses, learning = [], []
for _ in range(3):
    optimiser.zero_grad()
    loss = next_token_loss(d4(tokens), targets)
    loss.backward()
    optimiser.step()
    losses.append(loss.item())
    learning.append(["learns" if part.weight.grad.any() else "zero" for part in watched.values()])

table(["gradient of", "step 1", "step 2", "step 3"], zip(watched, *learning, strict=True))

# %% [markdown]
# The model wakes from the top down. A matrix's own gradient depends on what enters it and on what
# comes back from above, not on its own entries, so the head learns at once. With the head no longer
# zero, step 2 reaches the stream and everything that writes to it. Step 3 gets through those to the
# matrices inside the blocks.
#
# Three steps on the same 32 tokens are enough to start memorising them, and now that the zeros are
# gone, our test means something.

# %% tags=["nbval-ignore-output"]
print("loss at each step:", [round(value, 2) for value in losses])
assert losses[2] < losses[1] < losses[0]

# %%
print("with squared ReLU:", matches(lambda h: h.relu() ** 2))
print("with a sine:", matches(torch.sin))

# %% [markdown]
# ## d4 to d32 on the meta device
#
# The weights of d32 would fill several gigabytes, and to count them we need only their shapes.
# torch has a device for that. A tensor on the **meta device** has a shape and a type, and no
# numbers.

# %%
with torch.device("meta"):
    d32 = Nanochat(NanochatConfig.from_depth(32))

print(d32.head.weight.data)

# %% [markdown]
# So we can build the whole family, and hold torch's count against the formula and against the
# ledger, the list of layers from which `course count` works.

# %%
family = []
for depth in [4, 8, 12, 16, 20, 26, 32]:
    with torch.device("meta"):
        built = count(Nanochat(NanochatConfig.from_depth(depth)))
    formula = 2 * V * (64 * depth) + 12 * depth * (64 * depth) ** 2
    ledger = nanochat_ledger(depth)
    assert built == formula == ledger.total
    family.append((f"d{depth}", built, formula, ledger.total))

table(["model", "built by torch", "2VD + 12LD²", "the ledger"], family)

# %% [markdown]
# ## The embeddings' share
#
# **Predict.** d32 is eight times as deep as d4, and eight times as wide. Its blocks therefore hold
# $8 \cdot 8^2 = 512$ times as many parameters. Yet the table shows a model only about 51 times as
# large. Why?
#
# <details><summary>Show the answer</summary>
#
# Because d4 is hardly a transformer at all: it is two big tables with a few small blocks between
# them. The tables grow with the width alone, so only eightfold.
#
# </details>

# %%
ledgers = [nanochat_ledger(depth) for depth in [4, 8, 12, 16, 20, 26, 32]]

breakdown(
    {ledger.name: ledger for ledger in ledgers},
    "A small model is mostly vocabulary, and a large one mostly blocks",
    shares=True,
)

# %% [markdown]
# With $D = 64L$, the two tables hold $2VD = 128\,VL$ and the blocks $12LD^2 = 49{,}152\,L^3$. One
# grows like the depth and the other like its cube. They are level where $L^2 = V / 384$:

# %%
print(f"level at depth {math.sqrt(V / 384):.1f}")
for ledger in (ledgers[0], ledgers[4], ledgers[6]):
    share = (ledger.parts["embedding"] + ledger.parts["head"]) / ledger.total
    print(f"{ledger.name}: {share:.1%} in the embedding and the head")

# %% [markdown]
# This is why papers on scaling often count *non-embedding* parameters, and why small models so
# often tie their head: it would nearly halve d4, and hardly dent d32. Now move the depth yourself.
# Each picture comes from a block built on the meta device, reading a full context.

# %%
depth_explorer()

# %% [markdown]
# ## Sharing keys and values
#
# The widget's last control needs explaining. So far each head has had queries, keys and values of
# its own. But different customers can order from the same menu: heads can ask different questions
# of the *same* keys and values. In **grouped-query attention** (GQA) a group of query heads shares
# one **KV head**. In **multi-query attention** (MQA) they all do. nanochat's code supports both,
# though d4 to d32 use neither.

# %%
sharing_diagram(
    {
        "Multi-head: 10 KV heads": [head // 1 for head in range(10)],
        "GQA: 2 KV heads, groups of 5": [head // 5 for head in range(10)],
        "MQA: 1 KV head": [head // 10 for head in range(10)],
    },
    title="d20 keeps its ten query heads; only the keys and values become fewer",
)

# %% [markdown]
# The key and value matrices shrink from `d_model` columns to `n_kv_heads * d_head`. The query and
# output matrices stay as they were, because there are still ten heads asking and ten answers to
# merge.
#
# **Predict.** MQA leaves d20 a tenth of its keys and values. Does it save nearer 10%, 50% or 90%
# of the parameters?

# %%
options = []
for n_kv_heads in [10, 5, 2, 1]:
    with torch.device("meta"):
        model = Nanochat(NanochatConfig.from_depth(20, n_kv_heads=n_kv_heads))
    attention, saved = model.blocks[0].attention, 1 - count(model) / total
    key_matrix = (attention.key.in_features, attention.key.out_features)
    per_token = L * (attention.key.out_features + attention.value.out_features)
    options.append((n_kv_heads, key_matrix, count(attention), count(model), saved, per_token))

header = ["KV heads", "key matrix", "attention a block", "total", "saved", "K and V a token"]
table(header, options, fmt=".1%")

# %% [markdown]
# Only 10.5%: keys and values are two of the twelve $D^2$ in a block, and the tables are untouched.
# The point of sharing is the last column. While a model writes, it keeps the keys and values of
# every token so far, in every layer, and those numbers fall tenfold.
# [Lesson 12](12_memory_and_compute.ipynb) builds that store, the KV cache. The price is some loss
# of quality, which is why most large models settle on a few KV heads and not on one.
#
# ### The trap: grouped or tiled?
#
# The simple way to compute GQA is to copy each KV head until there is one for each query head, and
# then attend as usual. There are two ways to copy two heads into six, and both give the right
# shape.

# %%
grouped, tiled = [0, 0, 0, 1, 1, 1], [0, 1, 0, 1, 0, 1]

sharing_diagram(
    {"Grouped: neighbours share": grouped, "Tiled: the list is repeated": tiled},
    title="Same shapes, different wiring",
)

# %%
q = torch.randn(1, 6, 5, 8)  # 6 query heads, 5 tokens, width 8
k, v = torch.randn(2, 1, 2, 5, 8)  # 2 KV heads
wanted = F.scaled_dot_product_attention(q, k, v, enable_gqa=True)  # torch's own GQA

for name, reads in {"grouped": grouped, "tiled": tiled}.items():
    got = F.scaled_dot_product_attention(q, k[:, reads], v[:, reads])
    right = [h for h in range(6) if torch.allclose(got[:, h], wanted[:, h], atol=1e-5)]
    print(f"{name}: shape {tuple(got.shape)}, heads that agree with torch: {right}")

# %% [markdown]
# The convention is grouping: head $h$ reads KV head `h // group_size`. A model trained from scratch
# with tiling would learn just as well, which is what hides the bug. Load someone else's weights,
# and some heads consult keys that they were never trained with, with no error to tell you. Beware
# of the names, too: NumPy's `repeat` groups, and torch's `repeat` tiles.
#
# ## Recap
#
# nanochat is the 2017 transformer with everything removed that is not a matrix, and two guards
# added. QK norm bounds attention's scores and the softcap bounds the logits, and neither has a
# parameter. The depth sets the width, and the width sets the heads, so the tables grow like the
# depth and the blocks like its cube. The meta device counts any of these models without storing it.
# Sharing KV heads saves few parameters, and a great many stored keys and values. And a fresh
# model's logits are all zero, so test with weights that are not.
#
# ## The worksheet
#
# In [worksheet 10](../exercises/10_nanochat.ipynb) you count nanochat at any depth, drive the
# widget with your own count, and write its attention in NumPy, shared heads included. Then
# [lesson 11](11_problem_1_1.ipynb) goes back to the 2017 layer, where every bias counts.
#
# ## Further reading
#
# - Karpathy (2025), [nanochat](https://github.com/karpathy/nanochat/tree/a088b7a). You can now read
#   `nanochat/gpt.py` from top to bottom.
# - Shazeer (2019), [Fast Transformer Decoding: One Write-Head is All You
#   Need](https://arxiv.org/abs/1911.02150), for MQA; and Ainslie and others (2023), [GQA: Training
#   Generalized Multi-Query Transformer Models from Multi-Head
#   Checkpoints](https://arxiv.org/abs/2305.13245).
# - Henry and others (2020), [Query-Key Normalization for
#   Transformers](https://arxiv.org/abs/2010.04245). An early form of QK norm, with a learned scale.
# - So and others (2021), [Primer: Searching for Efficient Transformers for Language
#   Modeling](https://arxiv.org/abs/2109.08668). The search that turned up squared ReLU.
# - Gemma Team (2024), [Gemma 2: Improving Open Language Models at a Practical
#   Size](https://arxiv.org/abs/2408.00118). Softcaps and GQA in a larger model.
