# %% [markdown]
# # Worksheet 09. Parameter counting
#
# Every count on this sheet is exact, as in [lesson 09](../notebooks/09_parameter_counting.ipynb).
# Where a number is asked for, you may write the arithmetic that gives it, such as `3 * 5 + 5`, or
# call your own earlier answers. A number that is wrong only because an earlier one is keeps its
# points.
#
# Use plain Python, and not the course's calculator.

# %% tags=["given"]
from course_kit import check, hint

# %% [markdown]
# ## What has parameters?
#
# Which of these add to a model's count? Give every letter that applies, as a set such as
# `{"a", "b"}`.
#
# - **a.** The attention weights that softmax returns.
# - **b.** A LayerNorm.
# - **c.** A table of sinusoids.
# - **d.** A learned table of positions.
# - **e.** A head without bias that is tied to the embedding.
# - **f.** Attention's output projection.

# %% tags=["starter"]
has_parameters = None

# %% tags=["solution"]
has_parameters = {"b", "d", "f"}

# %% [markdown]
# ## A linear layer
#
# Write `linear_params(d_in, d_out, bias=True)`: the number of parameters in a linear layer from
# `d_in` channels to `d_out`, with or without a bias.


# %% tags=["starter"]
def linear_params(d_in, d_out, bias=True):
    """The parameters of one linear layer."""
    raise NotImplementedError


# %% tags=["solution"]
def linear_params(d_in, d_out, bias=True):
    """The parameters of one linear layer."""
    return d_in * d_out + (d_out if bias else 0)


# %% [markdown]
# ## The rule of thumb
#
# Write `rule_of_thumb(vocab_size, d_model, n_layers)`, the count of a model like nanochat. It has
# an embedding, `n_layers` blocks and an untied head. A block has attention's four square matrices,
# and an MLP of two matrices that goes up to four times the width. Nothing has a bias or a gain, and
# there is no position table.


# %% tags=["starter"]
def rule_of_thumb(vocab_size, d_model, n_layers):
    """The parameters of a model that is made of matrices only."""
    raise NotImplementedError


# %% tags=["solution"]
def rule_of_thumb(vocab_size, d_model, n_layers):
    """The parameters of a model that is made of matrices only."""
    ends = 2 * vocab_size * d_model
    attention = 4 * d_model**2
    mlp = 8 * d_model**2
    return ends + n_layers * (attention + mlp)


# %% [markdown]
# ## Practice problem 1: d12
#
# nanochat d12 has 12 layers of width 768, 6 heads, 65,536 tokens and a context of 2,048. Count its
# embedding, one whole block, and the total.

# %% tags=["starter"]
d12_counts = {
    "embedding": None,
    "block": None,
    "total": None,
}

# %% tags=["solution"]
d12_counts = {
    "embedding": 65_536 * 768,
    "block": 12 * 768**2,
    "total": 2 * 65_536 * 768 + 12 * 12 * 768**2,
}

# %% [markdown]
# ## Practice problem 2: a smaller vocabulary
#
# d20 has 20 layers of width 1,280. How many parameters would it have in all with 32,000 tokens in
# place of 65,536?

# %% tags=["starter"]
small_vocab_total = None

# %% tags=["solution"]
small_vocab_total = 2 * 32_000 * 1280 + 12 * 20 * 1280**2

# %% [markdown]
# ## Practice problem 3: tying
#
# Back at 65,536 tokens, d20's head is tied to its embedding. How many parameters does that save,
# and how many are left?

# %% tags=["starter"]
tied_d20 = {
    "saved": None,
    "left": None,
}

# %% tags=["solution"]
tied_d20 = {
    "saved": 65_536 * 1280,
    "left": 65_536 * 1280 + 12 * 20 * 1280**2,
}

# %% [markdown]
# ## Any GPT-2
#
# Write `gpt2_params(vocab_size, d_model, n_layers, context, tied=True)`, for GPT-2's layout:
#
# - an embedding, and a learned position table of `context` rows;
# - `n_layers` blocks, each with attention, an MLP at four times the width, and two LayerNorms,
#   where every linear layer has a bias and every LayerNorm a gain and a bias;
# - a final LayerNorm;
# - a head without bias, which shares the embedding's table if `tied`.


# %% tags=["starter"]
def gpt2_params(vocab_size, d_model, n_layers, context, tied=True):
    """The parameters of a model with GPT-2's layout."""
    raise NotImplementedError


# %% tags=["solution"]
def gpt2_params(vocab_size, d_model, n_layers, context, tied=True):
    """The parameters of a model with GPT-2's layout."""
    tables = vocab_size * d_model + context * d_model
    attention = 4 * linear_params(d_model, d_model)
    mlp = linear_params(d_model, 4 * d_model) + linear_params(4 * d_model, d_model)
    norm = 2 * d_model
    block = attention + mlp + 2 * norm
    head = 0 if tied else d_model * vocab_size
    return tables + n_layers * block + norm + head


# %% [markdown]
# Here is the lesson's calculator, with *your* count under it.

# %%
from course_kit.pictures.parameter_counting import gpt2_count_explorer

gpt2_count_explorer(gpt2_params)

# %% [markdown]
# ## Debug: the classic GPT
#
# `classic_gpt_params(vocab_size, d_model, n_layers, context)` should count the classic GPT. That is
# GPT-2's layout with two changes: its linear layers have no biases, and its head is never tied.
#
# For 50,304 tokens, width 768, 16 layers and context 256, the true count is 190,760,448. The code
# below has **two** bugs. Subtract, divide by the width, and mend them.


# %% tags=["starter"]
def classic_gpt_params(vocab_size, d_model, n_layers, context):
    """The parameters of the classic GPT."""
    embedding = head = vocab_size * d_model
    positions = context * d_model
    norm = d_model
    block = 12 * d_model**2 + norm
    return embedding + positions + n_layers * block + norm + head


# %% tags=["solution"]
def classic_gpt_params(vocab_size, d_model, n_layers, context):
    """The parameters of the classic GPT."""
    embedding = head = vocab_size * d_model
    positions = context * d_model
    norm = 2 * d_model
    block = 12 * d_model**2 + 2 * norm
    return embedding + positions + n_layers * block + norm + head


# %% [markdown] tags=["solution"]
# The gap was $49D$: three vectors in each of 16 blocks, and one more. A LayerNorm has a bias as
# well as a gain, and a block has two norms.

# %% [markdown]
# ## A budget
#
# Write `layers_for_budget(budget, vocab_size, d_model)`: the largest number of layers for which the
# model of `rule_of_thumb` has at most `budget` parameters. If not even one layer fits, return 0.


# %% tags=["starter"]
def layers_for_budget(budget, vocab_size, d_model):
    """How many blocks fit, once the two ends are paid for."""
    raise NotImplementedError


# %% tags=["solution"]
def layers_for_budget(budget, vocab_size, d_model):
    """How many blocks fit, once the two ends are paid for."""
    left = budget - 2 * vocab_size * d_model
    return max(0, left // (12 * d_model**2))


# %% [markdown]
# ## Explain: the wrong lever
#
# A colleague's model has 6 layers of width 512, 8 heads, RoPE, a context of 2,048 and an untied
# head over 100,000 tokens. It must be made half the size. They plan to halve the heads and the
# context, and if that is not enough, the layers.
#
# Answer in three to five sentences, with rough figures. Say what each of their three changes would
# save, where the parameters really are, and what you would do.

# %% tags=["starter"]
why_not_smaller = r"""
Write your answer here.
"""

# %% tags=["solution"]
why_not_smaller = r"""
Halving the heads saves nothing, since they only divide up the same matrices, and neither does
halving the context, since RoPE has no table. The six blocks hold about 19 million parameters, so
halving the layers saves about 9 million of 121. The other 102 million are the embedding and the
head, 51 million each. Tying them saves 42% at once, and a vocabulary of 80,000 on top of that
brings the model under half.
"""
