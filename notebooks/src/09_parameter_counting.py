# %% [markdown]
# # 09. Parameter counting
#
# Models are named for their size: GPT-2 124M, Llama 8B, GPT-3 175B. That number decides what a
# model costs to store, to train and to run. It can be worked out on the back of an envelope, to the
# last digit, and yet many of the figures in circulation are wrong. **Where are a model's millions
# of numbers, and how do you count them exactly?**
#
# In about 55 minutes you will be able to:
#
# - count a linear layer, a table and a norm, and name the parts that have nothing to count;
# - derive $2VD + 12LD^2$, and list what it assumes;
# - count nanochat d20 and GPT-2 exactly;
# - say what the vocabulary, the context, the depth and the width each cost;
# - explain why two tools give two counts for one model.
#
# You need the block of [lesson 05](05_transformer_block.ipynb). We use PyTorch only as a referee,
# to build real layers and count what is in them, so you need not have met it.

# %%
import torch
from torch import nn

from course_kit.configs import count_model
from course_kit.drawing import bar_chart, table
from course_kit.pictures.parameter_counting import block_picture, breakdown, calculator_explorer
from course_lib import calculate_params
from course_lib.models import GPT, GPTConfig, Nanochat, NanochatConfig


def count(module):
    """The referee: add up the sizes of all the arrays that a torch module learns."""
    return sum(parameter.numel() for parameter in module.parameters())


# %% [markdown]
# ## Three kinds of layer
#
# A **parameter** is one number that training adjusts. However large a transformer is, its
# parameters sit in only three kinds of layer.
#
# A **linear layer** is `x @ w + b`. Every input is joined to every output by one entry of `w`, and
# the bias `b`, if there is one, has an entry for each *output*. An **embedding** is a table with a
# row for each token of the **vocabulary**, the list of all the tokens that the model knows. A
# **norm** may have a gain and a bias for each channel.
#
# **Predict.** How many parameters has a linear layer from 3 channels to 5, with a bias? And from 5
# to 3?

# %%
layers = [
    ("linear, 3 to 5", "3 × 5 + 5", nn.Linear(3, 5)),
    ("linear, 5 to 3", "5 × 3 + 3", nn.Linear(5, 3)),
    ("linear, 3 to 5, no bias", "3 × 5", nn.Linear(3, 5, bias=False)),
    ("embedding, 10 tokens of width 4", "10 × 4", nn.Embedding(10, 4)),
    ("LayerNorm of width 4", "4 + 4", nn.LayerNorm(4)),
    ("RMSNorm of width 4, with a gain", "4", nn.RMSNorm(4)),
    ("RMSNorm of width 4, nanochat's", "0", nn.RMSNorm(4, elementwise_affine=False)),
    ("softmax", "0", nn.Softmax(dim=-1)),
    ("GELU", "0", nn.GELU()),
    ("dropout", "0", nn.Dropout(0.1)),
]
table(
    ["layer", "by hand", "torch counts"],
    [(name, sum_, count(layer)) for name, sum_, layer in layers],
)

# %% [markdown]
# Much of what you have studied has **no** parameters: softmax, the activations, dropout, masks,
# skips, sinusoids and RoPE. Neither have the attention weights, despite their name. They are
# computed afresh for each text, as are the queries, keys and values. A good test: if an array
# changes when you feed in another text, it is not a parameter.
#
# ## One block
#
# For this lesson, write $D$ for `d_model`, $L$ for `n_layers` and $V$ for `vocab_size`. Leave out
# the biases and the norms for now. Attention has four matrices of $D \times D$, which its heads
# share among them. The feed-forward network, or **MLP**, goes up to $4D$ and down again.
#
# **Predict.** Attention is what transformers are famous for. What share of a block's parameters is
# it?

# %%
block_picture()

# %% [markdown]
# A third.
#
# $$\underbrace{4D^2}_{\text{attention}} + \underbrace{2 \cdot D \cdot 4D}_{\text{MLP}} = 12D^2.$$
#
# ## The whole model
#
# A language model is $L$ such blocks, each with matrices of its own, between two ends. At the
# bottom the embedding turns a token into a vector: $V \times D$. At the top the **head** turns a
# vector into a score for each token that might come next. It is a linear layer of $D \times V$, and
# has nothing to do with attention's heads. In all,
#
# $$\text{parameters} = 2VD + 12LD^2.$$
#
# ## d20, step by step
#
# nanochat, the subject of lesson 10, comes in sizes named for their depth. Here is the
# **configuration** of d20.

# %%
V, D, L = 65_536, 1280, 20
n_heads, context = 10, 2048

# %% [markdown]
# **Predict.** Two of those five numbers will not be needed. Which? Then guess the total, to the
# nearest hundred million, before you run the steps.

# %%
embedding = V * D
attention = 4 * D * D
mlp = D * (4 * D) + (4 * D) * D
block = attention + mlp
blocks = L * block
head = D * V
total = embedding + blocks + head

table(
    ["step", "working", "parameters"],
    [
        ("embedding", f"{V:,} × {D:,}", embedding),
        ("attention, one block", f"4 × {D:,} × {D:,}", attention),
        ("MLP, one block", f"2 × {D:,} × {4 * D:,}", mlp),
        ("one block", f"{attention:,} + {mlp:,}", block),
        ("all blocks", f"{L} × {block:,}", blocks),
        ("head", f"{D:,} × {V:,}", head),
        ("total", "embedding + all blocks + head", total),
    ],
    total=True,
)

# %% [markdown]
# The heads only divide up matrices that are there anyway, and the same matrices serve a text of any
# length. Now the referee. On torch's *meta device* a model is built with its shapes and no numbers,
# so it takes no memory.

# %%
with torch.device("meta"):
    d20 = Nanochat(NanochatConfig.from_depth(20))

print(f"torch counts {count(d20):,}, and we counted {total:,}")

# %% [markdown]
# The course has this calculation as a function. Its result is a dict, so `result["total"]` is a
# number, and it shows itself as a table.

# %%
calculate_params(vocab_size=65_536, d_model=1280, n_layers=20)

# %% [markdown]
# ## The trap: one formula for every model
#
# A formula that is right to the last digit is easy to trust too far. GPT-2 has $V$ = 50,257, $D$ =
# 768 and $L$ = 12.
#
# **Predict.** GPT-2 also has biases and LayerNorms, which we left out. So will the formula be too
# low or too high?

# %%
V, D, L, context = 50_257, 768, 12, 1024
with torch.device("meta"):
    gpt2 = GPT(GPTConfig(V, D, L, n_heads=12, context=context))

formula = 2 * V * D + 12 * L * D**2
print(f"formula {formula:,}, torch {count(gpt2):,}: off by {formula / count(gpt2) - 1:+.0%}")

# %% [markdown]
# ## Tying, positions, biases and norms
#
# Too high, by 30%. The embedding is $V \times D$ and the head is $D \times V$, and both relate
# tokens to vectors. GPT-2 uses *one* table for both, transposed at the top. This is called
# **tying**, and a tied table is counted once.
#
# Three smaller things go the other way. GPT-2 learns a **position table**, with a row for each
# place in its **context**, the longest text that it takes. Each linear layer in a block has a bias,
# as long as its output: $D$ for each of attention's four, $4D$ for the MLP's way up and $D$ for its
# way down. The head has none. And there are two LayerNorms in each block, with one more after the
# last, each with a gain and a bias.

# %%
corrections = [
    ("the formula", "2VD + 12LD²", formula),
    ("the head is tied", "− VD", -V * D),
    ("position table", "context × D", context * D),
    ("attention's biases", "L × 4D", L * 4 * D),
    ("the MLP's biases", "L × (4D + D)", L * (4 * D + D)),
    ("the blocks' norms", "L × 2 × 2D", L * 2 * 2 * D),
    ("the final norm", "2D", 2 * D),
]
corrected = sum(amount for _, _, amount in corrections)

assert corrected == count(gpt2)
table(["term", "working", "parameters"], [*corrections, ("GPT-2", "", corrected)], total=True)

# %% [markdown]
# Look at the sizes. Biases and norms grow like $D$ where matrices grow like $D^2$, so all of them
# together are a tenth of one percent. For an estimate, forget them, and ask only whether the head
# is tied. For an exact count, go through the layers one by one.
#
# ### What the formula assumes
#
# It assumes an untied head; no biases or norm gains; no position table; one MLP a block, of two
# matrices, at four times the width; and keys and values as wide as the queries. nanochat happens to
# meet all five. Most models do not.

# %%
reasons = {
    "d20": "meets every assumption",
    "gpt2": "tied head",
    "llama-3.1-8b": "an MLP of three matrices; narrower keys and values",
    "mixtral-8x7b": "eight MLPs in each block",
}
models = {name: count_model(name) for name in reasons}

table(
    ["model", "2VD + 12LD²", "true count", "error", "mainly because"],
    [
        (name, m.rule_of_thumb, m.total, m.rule_of_thumb_error, reasons[name])
        for name, m in models.items()
    ],
    fmt="+.0%",
)

# %% [markdown]
# [Lesson 13](13_real_models.ipynb) counts the last two. `count_model` works from a list of each
# model's layers, which is tested against the real thing; in a terminal, `course count gpt2` prints
# that list.

# %%
calculator_explorer()

# %% [markdown]
# ## What each size costs
#
# For experiments we take the design found in many tutorials, which we call the **classic GPT**: a
# position table, LayerNorms, no biases in the linear layers, an untied head, and 50,304 tokens.
# Ours has 16 layers of width 768, and a context of 256.
#
# **Predict.** You will often read that doubling the depth doubles a model, and doubling the width
# quadruples it. Does it?


# %%
def classic(d_model=768, n_layers=16, vocab_size=50_304, context=256, tied=False):
    return calculate_params(
        vocab_size, d_model, n_layers, n_positions=context, norm="layer", tied=tied
    )


base = classic()
variants = {
    "16 × 768": base,
    "twice the depth": classic(n_layers=32),
    "twice the width": classic(d_model=1536),
    "context 1,024": classic(context=1024),
    "100 tokens": classic(vocab_size=100),
    "8 × 1088": classic(n_layers=8, d_model=1088),
}

table(
    ["model", "blocks", "times", "total", "times"],
    [
        (name, c["blocks"], c["blocks"] / base["blocks"], c["total"], c["total"] / base["total"])
        for name, c in variants.items()
    ],
)

# %%
breakdown(
    {name: c.ledger for name, c in variants.items()},
    "The blocks follow the rule; the two ends do not",
)

# %% [markdown]
# It is true of the blocks. The whole model grows by 1.59 and by 3.19, because its two ends ignore
# the depth, and grow only in step with the width.
#
# The last three rows each have a moral. Four times the **context** adds just 0.3%, all of it in the
# position table; with RoPE it would add nothing. A long context is costly, but in memory and time,
# as [lesson 12](12_memory_and_compute.ipynb) shows. The **vocabulary** is 40% of this model, so one
# that reads single characters is far smaller. And half the depth at $\sqrt{2}$ times the width is
# often offered as "the same size". Its blocks are, but its wider ends make it 17% larger.
#
# ## GPT-2 and GPT-3
#
# The ends grow like $D$, and the blocks like $LD^2$. So the larger the model, the less anything but
# $12LD^2$ matters.

# %%
names = [
    "gpt2",
    "gpt2-medium",
    "gpt3-large",
    "gpt2-large",
    "gpt3-xl",
    "gpt2-xl",
    "gpt3-2.7b",
    "gpt3-175b",
]
family = {name: count_model(name) for name in names}

table(
    ["model", "n_layers", "d_model", "context", "parameters"],
    [
        (name, m.sizes.n_layers, m.sizes.d_model, m.sizes.context, m.total)
        for name, m in family.items()
    ],
)

# %%
bar_chart(
    names,
    [12 * m.sizes.n_layers * m.sizes.d_model**2 / m.total for m in family.values()],
    title="The larger the model, the more of it is 12LD²",
    x_label="share of all parameters",
    fmt=".1%",
    limits=(0, 1),
)

# %% [markdown]
# The GPT-2 paper gave its two smallest models as 117M and 345M. OpenAI later corrected those to
# 124M and 355M, but the old names live on. Tables that call GPT-3 Large 1.3B and GPT-3 XL 2.7B have
# slipped by a row: they are 760M and 1.3B. (GPT-3's weights are not public, so its counts here
# assume GPT-2's layout. They agree with the paper's rounded ones.)
#
# ## Why tools disagree
#
# **Predict.** The 16 × 768 model above is passed around as "150M", and also as 190,711,296. We got
# 190,760,448. Each of the other two leaves something out. Can you tell what?

# %%
saved_names = sum(array.numel() for array in gpt2.state_dict().values())
without_norms = base["total"] - 16 * base["norms_per_block"]

table(
    ["model", "how it was counted", "result"],
    [
        ("16 × 768", "every parameter", base["total"]),
        ("16 × 768", "as if the head were tied", classic(tied=True)["total"]),
        ("16 × 768", "without the blocks' norms", without_norms),
        ("GPT-2", "every parameter, once", count(gpt2)),
        ("GPT-2", "every name in its state_dict, so the tied table twice", saved_names),
        (
            "GPT-2",
            "without the position table, as nanoGPT prints it",
            count(gpt2) - count(gpt2.positions),
        ),
        (
            "GPT-2",
            "with 50,257 tokens padded to 50,304",
            count_model("gpt2", vocab_size=50_304).total,
        ),
        (
            "GPT-2",
            "without either table, as in papers on scaling",
            count(gpt2.blocks) + count(gpt2.final_norm),
        ),
        ("GPT-2", 'in "millions" of 1,024 × 1,024', f"{count(gpt2) / 1024**2:.1f}M"),
    ],
)

# %% [markdown]
# Some of these are slips, and some answer another question. (The padding is deliberate: GPUs are
# quicker on multiples of 64. But GPT-2 itself has 50,257 tokens.) When two counts differ,
# **subtract them, and divide by $D$**. Nearly everything in a transformer is a multiple of $D$, and
# the quotient usually names the culprit.

# %%
gap = base["total"] - 190_711_296
print(
    f"the gap is {gap:,} = {gap // 768} × D, which is {gap // 768 // 16} × D for each of 16 blocks"
)

# %% [markdown]
# Four vectors a block: two gains and two biases. The worksheet's checks use this very trick on your
# answers.
#
# ## Recap
#
# Parameters live in linear layers, tables and norms. A block has $4D^2$ for attention and $8D^2$
# for the MLP, whatever the heads and the context, and the two ends have $VD$ each. That makes
# $2VD + 12LD^2$, which is exact for nanochat. For another model, ask first whether the head is tied
# and what the MLP looks like, and then add the position table, the biases and the norms. Small
# models are largely vocabulary, and large ones nearly all blocks.
#
# ## The worksheet
#
# [Worksheet 09](../exercises/09_parameter_counting.ipynb) has three practice problems on nanochat,
# and has you count any GPT-2 exactly. [Lesson 10](10_nanochat.ipynb) then opens nanochat up. On the
# short route, go on to [lesson 11](11_problem_1_1.ipynb).
#
# ## Further reading
#
# - Kaplan and others (2020), [Scaling Laws for Neural Language
#   Models](https://arxiv.org/abs/2001.08361). Section 2.1 derives $12LD^2$, and the paper shows why
#   it leaves the embeddings out.
# - Press and Wolf (2016), [Using the Output Embedding to Improve Language
#   Models](https://arxiv.org/abs/1608.05859). The case for tying.
# - Brown and others (2020), [Language Models are Few-Shot
#   Learners](https://arxiv.org/abs/2005.14165). Table 2.1 has GPT-3's eight sizes; try the formula
#   on them.
