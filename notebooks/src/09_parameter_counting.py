# %% [markdown]
# # 09. Parameter counting
#
# Models are often named after their size: GPT-2 124M, Llama 8B, GPT-3 175B. The M stands for
# million and the B for billion. This number largely decides what a model costs to store, to train
# and to run. You can work it out on paper, to the last digit, and yet different sources often give
# different figures for the same model. **Where are a model's millions of numbers, and how do you
# count them exactly?**
#
# In about 60 minutes you will be able to:
#
# - count a linear layer, an embedding, a norm and a convolution;
# - derive the formula $2VD + 12LD^2$, and list what it assumes;
# - count nanochat d20 and GPT-2 exactly;
# - say how the vocabulary, the context, the depth and the width each change the count;
# - explain why two tools can give two counts for one model.
#
# You need the transformer block of [lesson 05](05_transformer_block.ipynb). You do not need to know
# PyTorch (`torch`). We use it only to check our arithmetic: it builds the real layers, and `count`,
# below, counts the numbers in them. The other cells work without it.

# %%
from course_kit.configs import count_model
from course_kit.drawing import bar_chart, table
from course_kit.pictures.parameter_counting import (
    block_picture,
    breakdown,
    calculator_explorer,
    convolution_explorer,
)
from course_lib import calculate_params

# %% tags=["not-in-browser"]
# A cross-check with torch, which the browser edition skips.
import torch
from torch import nn

from course_lib.models import GPT, GPTConfig, Nanochat, NanochatConfig


def count(module):
    """Add up the sizes of all the arrays that a torch layer or model learns."""
    return sum(parameter.numel() for parameter in module.parameters())


# %% [markdown]
# ## Three kinds of layer
#
# A **parameter** is one number that training adjusts. The language models of this lesson keep all
# their parameters in just three kinds of layer.
#
# - A **linear layer** computes `x @ w + b`. The matrix `w` has one entry for each pair of an input
#   and an output. The bias `b`, if there is one, has one entry for each *output*.
# - An **embedding** is a table with one row for each token of the **vocabulary**, which is the list
#   of all the tokens that the model knows.
# - A **norm** may have a gain and a bias for each channel. (A channel is one entry of a token's
#   vector.)
#
# **Predict.** How many parameters does a linear layer from 3 channels to 5 have, with a bias? Is
# the answer the same for a layer from 5 channels to 3?

# %% tags=["not-in-browser"]
# A cross-check with torch, which the browser edition skips.
layers = [
    ("linear, 3 to 5", "3 × 5 + 5", nn.Linear(3, 5)),
    ("linear, 5 to 3", "5 × 3 + 3", nn.Linear(5, 3)),
    ("linear, 3 to 5, no bias", "3 × 5", nn.Linear(3, 5, bias=False)),
    ("embedding, 10 tokens of width 4", "10 × 4", nn.Embedding(10, 4)),
    ("LayerNorm of width 4", "4 + 4", nn.LayerNorm(4)),
    ("RMSNorm of width 4, with a gain", "4", nn.RMSNorm(4)),
    ("RMSNorm of width 4, without a gain", "0", nn.RMSNorm(4, elementwise_affine=False)),
    ("softmax", "0", nn.Softmax(dim=-1)),
    ("GELU", "0", nn.GELU()),
    ("dropout", "0", nn.Dropout(0.1)),
]
table(
    ["layer", "by hand", "torch counts"],
    [(name, by_hand, count(layer)) for name, by_hand, layer in layers],
)

# %% [markdown]
# The two linear layers have matrices of the same size, but different biases: 20 parameters against
# 18.
#
# Much of what you have studied has **no** parameters: softmax, ReLU and GELU, dropout, masks and
# residual connections. Sinusoids and RoPE, the two ways of computing positions from a formula in
# [lesson 04](04_positional_encoding.ipynb), have none either. Despite their name, the attention
# weights are not parameters. They are computed again for each text, and so are the queries, keys
# and values. Here is a useful test: if an array changes when you give the model another text, it is
# not a parameter.
#
# ## One block
#
# In formulas we write $D$ for the width, `d_model`, $L$ for the number of blocks, `n_layers`, and
# $V$ for the size of the vocabulary, `vocab_size`. We leave out the biases and the norms for now.
#
# Attention has four matrices of $D \times D$: for the queries, the keys, the values and the output.
# The attention heads divide these matrices among themselves. The feed-forward network, or **MLP**
# (multilayer perceptron), has two matrices. The first widens each token from $D$ channels to $4D$,
# and the second narrows it to $D$ again.
#
# **Predict.** Transformers are famous for attention. What share of a block's parameters belongs to
# it?

# %%
block_picture()

# %% [markdown]
# Attention has only a third of them:
#
# $$\underbrace{4D^2}_{\text{attention}} + \underbrace{2 \cdot D \cdot 4D}_{\text{MLP}} = 12D^2.$$
#
# ## The whole model
#
# A language model has $L$ such blocks, and each block has its own matrices. There is one more layer
# at each end of the model.
#
# Before the first block, the embedding turns each token into a vector. It is a table of
# $V \times D$. After the last block, the **head** turns each vector into a score for every token
# that might come next. It is a linear layer with a matrix of $D \times V$. (It is also called the
# output layer or LM head, and it has nothing to do with attention heads.) We will call the
# embedding and the head the model's **two ends**. Add them to the blocks:
#
# $$\text{parameters} = 2VD + 12LD^2.$$
#
# ## d20, step by step
#
# Let us try this on a real model. nanochat, the subject of lesson 10, comes in several sizes, which
# are named after their number of blocks. The list of a model's sizes is called its
# **configuration**, or config. Here is the configuration of nanochat d20. Its **context** is the
# largest number of tokens that it is meant to read at once.
#
# | `vocab_size` | `d_model` | `n_layers` | `n_heads` | `context` |
# | --- | --- | --- | --- | --- |
# | 65,536 | 1,280 | 20 | 10 | 2,048 |
#
# **Predict.** Two of these five numbers are not needed for the count. Which two? Then estimate the
# total, to the nearest hundred million, before you run the cell.

# %%
vocab_size, d_model, n_layers = 65_536, 1280, 20
d_ff = 4 * d_model  # the width inside the MLP

embedding = vocab_size * d_model
attention = 4 * d_model * d_model
mlp = d_model * d_ff + d_ff * d_model
block = attention + mlp
blocks = n_layers * block
head = d_model * vocab_size
d20_total = embedding + blocks + head

table(
    ["step", "calculation", "parameters"],
    [
        ("embedding", f"{vocab_size:,} × {d_model:,}", embedding),
        ("attention, one block", f"4 × {d_model:,} × {d_model:,}", attention),
        ("MLP, one block", f"2 × {d_model:,} × {d_ff:,}", mlp),
        ("one block", f"{attention:,} + {mlp:,}", block),
        ("all blocks", f"{n_layers} × {block:,}", blocks),
        ("head", f"{d_model:,} × {vocab_size:,}", head),
        ("total", "embedding + all blocks + head", d20_total),
    ],
    total=True,
)

# %% [markdown]
# We did not need the number of heads, because the heads only divide up the same four matrices. We
# did not need the context, because the same matrices are applied to every token, however long the
# text is.
#
# Now let torch check the total. On torch's **meta device**, a model is built with the shapes of its
# arrays but without their numbers, so it takes almost no memory.

# %% tags=["not-in-browser"]
# A cross-check with torch, which the browser edition skips.
with torch.device("meta"):
    d20 = Nanochat(NanochatConfig.from_depth(20))

assert count(d20) == d20_total
print(f"torch counts {count(d20):,}, and we counted {d20_total:,}")

# %% [markdown]
# The course's library has this calculation as a function, `calculate_params`. Its result is shown
# as a table, but it is also a dictionary, so `result["total"]` gives you the number.

# %%
calculate_params(vocab_size=65_536, d_model=1280, n_layers=20)

# %% [markdown]
# ## The trap: one formula for every model
#
# The formula was right to the last digit, so it is tempting to use it for every model. Let us try
# it on the smallest GPT-2, which has 50,257 tokens, a width of 768 and 12 blocks.
#
# **Predict.** GPT-2 also has biases and LayerNorms, which we left out. Will the formula's result be
# too low or too high?

# %%
formula = 2 * 50_257 * 768 + 12 * 12 * 768**2
true_count = count_model("gpt2").total  # the course's count of a well-known model

error = formula / true_count - 1
print(f"the formula gives {formula:,} and GPT-2 has {true_count:,}: an error of {error:+.0%}")

# %% [markdown]
# ## Tying, positions, biases and norms
#
# The formula is 30% too high, although we left things out. Here is why. The embedding is
# $V \times D$ and the head is $D \times V$, and both connect tokens with vectors. GPT-2 uses *one*
# table for both jobs: its head is the embedding, transposed. This is called **weight tying**, and a
# tied table is counted only once.
#
# Three smaller corrections add to the count.
#
# - GPT-2 learns a **position table**, which has a row of $D$ numbers for each position in its
#   context of 1,024 tokens.
# - Each linear layer in a block has a bias, which is as long as the layer's output. That is $D$ for
#   each of attention's four layers, $4D$ for the MLP's first layer and $D$ for its second. The head
#   has no bias.
# - Each block has two LayerNorms, and one more follows the last block. Each LayerNorm has a gain
#   and a bias, so $2D$ parameters.

# %%
vocab_size, d_model, n_layers, context = 50_257, 768, 12, 1024

attention_biases = n_layers * 4 * d_model
mlp_biases = n_layers * (4 * d_model + d_model)
one_norm = 2 * d_model
block_norms = n_layers * 2 * one_norm

terms = [
    ("the formula", "2VD + 12LD²", formula),
    ("the head is tied", "− VD", -vocab_size * d_model),
    ("position table", "context × D", context * d_model),
    ("attention's biases", "L × 4D", attention_biases),
    ("the MLP's biases", "L × (4D + D)", mlp_biases),
    ("the blocks' norms", "L × 2 × 2D", block_norms),
    ("the final norm", "2D", one_norm),
]
gpt2_total = sum(amount for _, _, amount in terms)
assert gpt2_total == true_count

biases_and_norms = attention_biases + mlp_biases + block_norms + one_norm
print(f"biases and norms together: {biases_and_norms / gpt2_total:.2%} of the total")
table(["term", "calculation", "parameters"], [*terms, ("GPT-2", "", gpt2_total)], total=True)

# %% tags=["not-in-browser"]
# A cross-check with torch, which the browser edition skips.
with torch.device("meta"):
    gpt2 = GPT(GPTConfig(vocab_size=50_257, d_model=768, n_layers=12, n_heads=12, context=1024))

assert count(gpt2) == gpt2_total
print(f"torch counts {count(gpt2):,}, and we counted {gpt2_total:,}")

# %% [markdown]
# Compare the sizes of the corrections. A bias or a norm grows in proportion to $D$, while a block's
# matrices grow in proportion to $D^2$. That is why all the biases and norms together are only 0.1%
# of GPT-2. For an estimate, you can ignore them, but you must ask whether the head is tied. For an
# exact count, go through the layers one by one.
#
# ### What the formula assumes
#
# The formula $2VD + 12LD^2$ is exact for a decoder-only model that meets five assumptions:
#
# 1. The head is not tied to the embedding.
# 2. There are no biases, and the norms have no gains.
# 3. There is no position table.
# 4. Each block has one MLP, with two matrices and an inner width of $4D$.
# 5. The queries, the keys and the values are each $D$ wide, over all the heads together.
#
# nanochat meets all five. For other models the formula is only a **rule of thumb**, that is, a
# quick estimate. Here is nanochat beside three well-known models that do not meet them.

# %%
reasons = {
    "d20": "none: it meets every assumption",
    "gpt2": "the head is tied",
    "llama-3.1-8b": "the MLP is larger, with three matrices",
    "mixtral-8x7b": "each block has eight MLPs",
}

rows = []
for name, reason in reasons.items():
    model = count_model(name)
    rows.append((name, model.rule_of_thumb, model.total, model.rule_of_thumb_error, reason))

table(["model", "2VD + 12LD²", "true count", "error", "main reason"], rows, fmt="+.0%")

# %% [markdown]
# [Lesson 13](13_real_models.ipynb) counts the last two step by step. `count_model` gets the true
# count from a **ledger**, which is a list of the model's layers with the parameters of each.
#
# In the calculator below you can drag a slider, or type any size into the field beside it and press
# Enter. A *layout* says which kinds of layer the model has. The third layout, the classic GPT, is
# explained in the next section.

# %%
calculator_explorer()

# %% [markdown]
# ## What each size costs
#
# For the next experiments we use a design that is found in many tutorials. We call it the **classic
# GPT**. Like GPT-2, it has a position table and LayerNorms. Unlike GPT-2, it has no biases in its
# linear layers, and its head is not tied. Our base model has 16 blocks of width 768, a vocabulary
# of 50,304 tokens and a context of 256.
#
# **Predict.** You will often read that twice the depth (the number of blocks) gives twice the
# parameters, and that twice the width gives four times the parameters. Is that true here?


# %%
def classic_gpt(d_model=768, n_layers=16, vocab_size=50_304, context=256, tied=False):
    """The library's count of the base model, with any of its sizes changed."""
    return calculate_params(
        vocab_size, d_model, n_layers, n_positions=context, norm="layer", tied=tied
    )


base = classic_gpt()
variants = {
    "base: 16 blocks of 768": base,
    "twice the depth": classic_gpt(n_layers=32),
    "twice the width": classic_gpt(d_model=1536),
    "context of 1,024": classic_gpt(context=1024),
    "vocabulary of 100": classic_gpt(vocab_size=100),
    "8 blocks of 1,088": classic_gpt(n_layers=8, d_model=1088),
}

rows = []
for name, counts in variants.items():
    blocks_ratio = counts["blocks"] / base["blocks"]
    total_ratio = counts["total"] / base["total"]
    rows.append((name, counts["blocks"], blocks_ratio, counts["total"], total_ratio))

ends_share = (base["embedding"] + base["head"]) / base["total"]
print(f"the embedding and the head are {ends_share:.1%} of the base model")
table(["model", "in the blocks", "÷ base", "in total", "÷ base"], rows, fmt=".3f")

# %%
breakdown(
    {name: counts.ledger for name, counts in variants.items()},
    "The blocks grow with depth and width much faster than the embedding and the head do",
)

# %% [markdown]
# The rule is true of the blocks, but the whole model grows only about 1.6 times and 3.2 times. The
# reason is the two ends. They do not depend on the depth at all, and twice the width only doubles
# them.
#
# The last three rows each show something else.
#
# - Four times the **context** adds just 0.3%, all of it in the position table. With RoPE it would
#   add nothing. A long context is expensive, but in memory and time, as
#   [lesson 12](12_memory_and_compute.ipynb) shows.
# - The **vocabulary** matters a lot: the embedding and the head, at the two ends of the bar, are
#   each about 20% of the base model. A model that reads single characters needs a vocabulary of
#   only about 100, so both parts almost disappear.
# - Half the depth at about $\sqrt{2}$ times the width is often described as "the same size". The
#   blocks are indeed almost the same size, but the wider ends make the model 17% larger.
#
# ## GPT-2 and GPT-3
#
# The two ends grow in proportion to $D$, and the blocks in proportion to $LD^2$. So if the
# vocabulary stays the same while a model gets deeper and wider, $12LD^2$ becomes nearly the whole
# count. We can see this in GPT-2 and GPT-3, which both have 50,257 tokens and come in several
# sizes.

# %%
published_sizes = {
    "gpt2": "124M",
    "gpt2-medium": "355M",
    "gpt3-large": "760M",
    "gpt2-large": "774M",
    "gpt3-xl": "1.3B",
    "gpt2-xl": "1,558M",
    "gpt3-2.7b": "2.7B",
    "gpt3-175b": "175B",
}

rows, block_shares = [], []
for name, published in published_sizes.items():
    model = count_model(name)
    sizes = model.sizes
    rows.append((name, sizes.n_layers, sizes.d_model, sizes.context, model.total, published))
    block_shares.append(12 * sizes.n_layers * sizes.d_model**2 / model.total)

table(["model", "n_layers", "d_model", "context", "our count", "published size"], rows)

# %%
assert block_shares == sorted(block_shares)

bar_chart(
    list(published_sizes),
    block_shares,
    title="The larger the GPT, the closer its count is to 12LD²",
    x_label="12LD² as a share of all parameters",
    fmt=".1%",
    limits=(0, 1),
)

# %% [markdown]
# Published sizes can be wrong too. The GPT-2 paper gave its two smallest models as 117M and 345M.
# OpenAI later corrected these to 124M and 355M, but you will still meet the old names. Tables that
# are copied from one website to another also go wrong: you may see GPT-3 Large listed as 1.3B,
# which is the size of the next model, GPT-3 XL. (GPT-3's weights are not public, so our counts
# assume that it has GPT-2's layout. They agree with the rounded sizes in its paper.)
#
# ## Why tools disagree
#
# Our base model has 190,760,448 parameters. Suppose that a config file calls this same model
# "150M", and that a friend's script counts 190,711,296.
#
# **Predict.** Each of those two figures leaves something out. Can you tell what?

# %%
# A state_dict is the dictionary of named arrays that torch saves. A tied table has two names in it.
in_state_dict = gpt2_total + 50_257 * 768
without_block_norms = base["total"] - 16 * base["norms_per_block"]
without_positions = gpt2_total - 1024 * 768
non_embedding = without_positions - 50_257 * 768
padded = count_model("gpt2", vocab_size=50_304).total

table(
    ["model", "how it was counted", "result"],
    [
        ("base", "every parameter", base["total"]),
        ("base", "as if the head were tied", classic_gpt(tied=True)["total"]),
        ("base", "without the blocks' norms", without_block_norms),
        ("GPT-2", "every parameter, once", gpt2_total),
        ("GPT-2", "every name in its state_dict, so the tied table twice", in_state_dict),
        ("GPT-2", "without the position table, as nanoGPT prints it", without_positions),
        ("GPT-2", 'without either table: the "non-embedding" count', non_embedding),
        ("GPT-2", "with its 50,257 tokens padded to 50,304", padded),
        ("GPT-2", 'in "millions" of 1,024 × 1,024', f"{gpt2_total / 1024**2:.1f}M"),
    ],
)

# %% tags=["not-in-browser"]
# A cross-check with torch, which the browser edition skips.
assert in_state_dict == sum(array.numel() for array in gpt2.state_dict().values())
assert without_positions == count(gpt2) - count(gpt2.positions)
assert non_embedding == count(gpt2.blocks) + count(gpt2.final_norm)
print("torch agrees on all three")

# %% [markdown]
# The name "150M" is close to the count without a separate head, and the script forgot the norms in
# the blocks.
#
# Two of GPT-2's rows are mistakes: counting the tied table twice, and taking a million to be 1,024
# × 1,024. The others answer a different question. nanoGPT, an earlier project by nanochat's author,
# leaves out the position table on purpose, and papers on scaling often leave out the embedding too.
# Padding is deliberate too. Some training code, such as nanoGPT and later versions of nanochat,
# adds unused rows to the embedding and the head until their number is a multiple of 64, because
# GPUs work faster with such sizes. The weights then have more rows than the tokenizer has tokens.
#
# When two counts differ, **subtract them, and divide the gap by $D$**. Nearly every array in a
# transformer has a size that is a multiple of $D$, so the result often tells you which part one of
# the counts left out.

# %%
gap = base["total"] - 190_711_296
vectors = gap / 768  # how many vectors of width D are missing

print(f"the gap is {gap:,} = {vectors:g} × D")
print(f"that is {vectors / 16:g} × D for each of the 16 blocks")

# %% [markdown]
# Four vectors are missing from each block. Those are the two gains and the two biases of its
# LayerNorms. You will use this method in the worksheet, to find the bugs in a count.
#
# ### Counting other models
#
# The command `course count` prints a model's ledger. Type it in JupyterLab's terminal, which
# **File ▸ New ▸ Terminal** opens. You can give it the name of a well-known model, a config file,
# or a file of weights in the common `.safetensors` format. (The browser edition has no terminal.
# There, run `count_model("gpt2")` in a cell.)
#
# ```sh
# course count gpt2
# course count path/to/config.json
# course count path/to/model.safetensors
# ```
#
# For the most common families of model, it uses formulas like ours. For another family, it needs
# the `transformers` library, which builds the model on the meta device, as we built d20. For a file
# of weights, it adds up the shapes that are listed at the start of the file. Read the notes under
# the count, because they say what was assumed or left out. `course count --help` lists the options.
#
# ## A convolution
#
# Transformers that read images or sound often have a fourth kind of layer. A **convolution** takes
# a small array of weights, called a **kernel**, and slides it across its input. At each position it
# multiplies the weights by the numbers under them, adds up the products, and adds a bias.
#
# A colour image has three numbers for each pixel: red, green and blue. These are its three **input
# channels**, and a kernel covers all of them. So a kernel of 2 × 2 pixels has $3 \cdot 2 \cdot 2$
# weights. One kernel gives one number at each position. To get several **output channels**, the
# layer has a separate kernel and a separate bias for each.
#
# **Predict.** A convolution has 3 input channels, 5 output channels and kernels of 2 × 2. How many
# parameters does it have? Do you need to know the size of the image?

# %%
one_kernel = 3 * 2 * 2  # input channels × kernel height × kernel width
all_kernels = 5 * one_kernel  # a kernel for each output channel
biases = 5  # and a bias for each output channel

print(f"by hand: {all_kernels} + {biases} = {all_kernels + biases}")

# %% tags=["not-in-browser"]
# A cross-check with torch, which the browser edition skips.
convolution = nn.Conv2d(in_channels=3, out_channels=5, kernel_size=2)
assert count(convolution) == all_kernels + biases

print(f"torch counts {count(convolution)}")
print(f"its weights have shape {tuple(convolution.weight.shape)}")

# %% [markdown]
# We did not need the size of the image. For an ordinary convolution, with $C_\text{in}$ input
# channels, $C_\text{out}$ output channels and kernels of $k \times k$,
#
# $$\text{parameters} = C_\text{out} \cdot C_\text{in} \cdot k^2 + C_\text{out}.$$
#
# A **vision transformer** (ViT) uses a convolution in place of the embedding. It cuts an image into
# square **patches**, and turns each patch into one token's vector. So the kernel is as large as a
# patch, and there are `d_model` output channels. The **stride**, the distance that the kernel moves
# at each step, is also one patch, so that the patches do not overlap. This layer is called the
# **patch embedding**.
#
# ### The trap: counting a kernel once for each position
#
# The model ViT-Large/16 has patches of 16 × 16 pixels and a width of 1,024. It reads colour images
# of 224 × 224 pixels, so each image has $14 \cdot 14 = 196$ patches.
#
# **Predict.** Which is nearest to the number of parameters in its patch embedding: 260 thousand,
# 790 thousand or 150 million?

# %%
by_hand = 1024 * 3 * 16 * 16 + 1024

table(
    ["how it was counted", "calculation", "result"],
    [
        ("wrong: without the input channels", "1,024 × 16 × 16 + 1,024", 1024 * 16 * 16 + 1024),
        ("wrong: once for each patch", "196 × (1,024 × 3 × 16 × 16 + 1,024)", 196 * by_hand),
        ("right", "1,024 × 3 × 16 × 16 + 1,024", by_hand),
    ],
    total=True,
)

# %% [markdown]
# It has 787,456. The first wrong count forgets that a kernel covers all three colours. The second
# is 196 times too large, because it gives each patch its own kernels. In fact the *same* kernels
# are used for every patch, just as a block uses the same matrices for every token. This is called
# **weight sharing**. To see it, give torch's layer images of two different sizes.

# %% tags=["not-in-browser"]
# A cross-check with torch, which the browser edition skips.
torch.manual_seed(0)
patch_embedding = nn.Conv2d(in_channels=3, out_channels=1024, kernel_size=16, stride=16)
assert count(patch_embedding) == by_hand

rows = []
for pixels in [224, 448]:
    output = patch_embedding(torch.zeros(3, pixels, pixels))
    _, patches_down, patches_across = output.shape
    n_patches = patches_down * patches_across
    rows.append((f"{pixels} × {pixels}", tuple(output.shape), n_patches, count(patch_embedding)))

table(["image", "shape of the output", "patches", "parameters"], rows)

# %% [markdown]
# A larger image means more tokens and more computation, but this layer has no more parameters. (A
# ViT's position table does grow, since it has a row for each patch.)
#
# You may have noticed that the count is that of a linear layer from $3 \cdot 16 \cdot 16 = 768$
# inputs to 1,024 outputs. That is no accident. If we write one patch as a flat vector, and the
# kernels as the columns of a matrix, then `x @ w + b` gives the same result as the convolution.

# %% tags=["not-in-browser"]
# A cross-check with torch, which the browser edition skips.
torch.manual_seed(0)
image = torch.rand(3, 224, 224)

x = image[:, :16, :16].flatten()  # the top left patch, as 768 numbers
w = patch_embedding.weight.reshape(1024, 768).T  # one column for each kernel
from_linear_layer = x @ w + patch_embedding.bias
from_convolution = patch_embedding(image)[:, 0, 0]

same = torch.allclose(from_linear_layer, from_convolution, atol=1e-4)
assert same
print("the linear layer and the convolution agree:", same)

# %%
convolution_explorer()

# %% [markdown]
# ## Recap
#
# The parameters of our language models are in linear layers, tables and norms. A block has $4D^2$
# in attention and $8D^2$ in the MLP, whatever the number of heads and the context. The embedding
# and the head have $VD$ each. That makes $2VD + 12LD^2$, which is exact for nanochat.
#
# For another model, first ask whether the head is tied and what the MLP looks like. Then add the
# position table, the biases and the norms. With a vocabulary of tens of thousands of tokens, the
# two ends are a large part of a small model, while a large model is nearly all blocks.
#
# A convolution has one kernel and one bias for each output channel, and each kernel covers all the
# input channels. The size of the image does not change its count.
#
# ## The worksheet
#
# In [worksheet 09](../exercises/09_parameter_counting.ipynb) you solve three practice problems on
# nanochat, and write a function that counts any GPT-2 exactly. Then
# [lesson 10](10_nanochat.ipynb) looks inside nanochat. If you are on the short route, go on to
# [lesson 11](11_problem_1_1.ipynb).
#
# ## Further reading
#
# - Kaplan and others (2020), [Scaling Laws for Neural Language
#   Models](https://arxiv.org/abs/2001.08361). Section 2.1 derives $12LD^2$, and the paper shows why
#   it leaves the embeddings out.
# - Press and Wolf (2016), [Using the Output Embedding to Improve Language
#   Models](https://arxiv.org/abs/1608.05859). Experiments in favour of weight tying.
# - Brown and others (2020), [Language Models are Few-Shot
#   Learners](https://arxiv.org/abs/2005.14165). Table 2.1 has GPT-3's eight sizes. Try the formula
#   on them.
# - Dosovitskiy and others (2020), [An Image is Worth 16x16 Words: Transformers for Image
#   Recognition at Scale](https://arxiv.org/abs/2010.11929). The vision transformer. Section 3.1
#   describes its patch embedding, as a linear layer.
