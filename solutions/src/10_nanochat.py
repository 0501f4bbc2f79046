# %% [markdown]
# # Worksheet 10. nanochat
#
# Here you count the model of [lesson 10](../notebooks/10_nanochat.ipynb) at any depth, and write
# its own pieces in NumPy.
#
# nanochat at an even `depth` has that many layers, a width of `64 * depth`, heads that are 128
# wide, an MLP at four times the width and an untied head. It has no biases, no gains and no
# position table.
#
# Counts are exact. Leave your arguments unchanged. You may call your own earlier answers and what
# the next cell imports, but not the course's calculator.

# %% tags=["given"]
import numpy as np

from course_kit import check, hint
from course_lib.attention import attention_scores, causal_mask, masked_attention, softmax
from course_lib.layers import rms_norm

# %% [markdown]
# ## d24, on paper
#
# d24 is given 3 KV heads, and reads a batch of 2 texts of 50 tokens. Give its number of query
# heads. Then give two shapes, as tuples: that of its keys once they are split into heads, and that
# of its key matrix, as `w` in `x @ w`.

# %% tags=["starter"]
d24_shapes = {
    "n_heads": None,
    "keys": None,
    "key matrix": None,
}

# %% tags=["solution"]
d24_shapes = {
    "n_heads": 12,  # 1,536 / 128
    "keys": (2, 3, 50, 128),
    "key matrix": (1536, 384),  # all of the stream in, 3 × 128 out
}

# %% [markdown]
# ## Any depth
#
# Write `nanochat_params(depth, vocab_size=65536, n_kv_heads=None)`, for an even `depth`.
# `n_kv_heads` divides the number of query heads, and None means as many as those. Every head is 128
# wide, KV heads too.


# %% tags=["starter"]
def nanochat_params(depth, vocab_size=65536, n_kv_heads=None):
    """The parameters of nanochat at this depth."""
    raise NotImplementedError


# %% tags=["solution"]
def nanochat_params(depth, vocab_size=65536, n_kv_heads=None):
    """The parameters of nanochat at this depth."""
    d_model = 64 * depth
    d_kv = d_model if n_kv_heads is None else 128 * n_kv_heads
    attention = 2 * d_model * d_model + 2 * d_model * d_kv
    mlp = 8 * d_model * d_model
    return 2 * vocab_size * d_model + depth * (attention + mlp)


# %% [markdown]
# The lesson's widget now sets *your* count beside that of the model which torch builds.

# %%
from course_kit.pictures.nanochat import depth_explorer

depth_explorer(nanochat_params)

# %% [markdown]
# ## What sharing saves
#
# d32 goes from a KV head for each query head to 4 KV heads. How many parameters does that save? And
# how many numbers does it then store for each token that it has read, counting keys and values in
# all its layers?

# %% tags=["starter"]
d32_sharing = {
    "saved": None,
    "stored": None,
}

# %% tags=["solution"]
d32_sharing = {
    "saved": 32 * 2 * 2048 * (2048 - 4 * 128),
    "stored": 32 * 2 * 4 * 128,
}

# %% [markdown]
# ## Softcap
#
# Write `softcap(logits, cap=15.0)`. `logits` is an array of any shape, and `cap` is positive. Use
# `tanh` as nanochat does, so that small logits stay nearly as they are, and none leaves the range
# from `-cap` to `cap`.


# %% tags=["starter"]
def softcap(logits, cap=15.0):
    """Bend the logits smoothly into the range from -cap to cap."""
    raise NotImplementedError


# %% tags=["solution"]
def softcap(logits, cap=15.0):
    """Bend the logits smoothly into the range from -cap to cap."""
    return cap * np.tanh(logits / cap)


# %% [markdown]
# ## Sharing KV heads
#
# Write `repeat_kv(x, n_heads)`. `x` holds keys or values, in shape `(batch, n_kv, n, d)`, and
# `n_kv` divides `n_heads`. Return shape `(batch, n_heads, n, d)`, in which head `h` is KV head
# `h // (n_heads // n_kv)`.


# %% tags=["starter"]
def repeat_kv(x, n_heads):
    """Give each query head a copy of the KV head that it reads."""
    raise NotImplementedError


# %% tags=["solution"]
def repeat_kv(x, n_heads):
    """Give each query head a copy of the KV head that it reads."""
    return np.repeat(x, n_heads // x.shape[1], axis=1)


# %% [markdown]
# ## nanochat's attention
#
# Write `nanochat_attention(q, k, v)`, the part of nanochat's attention between RoPE and the merge.
# `q` has shape `(batch, n_heads, n, d)`, and `k` and `v` have shape `(batch, n_kv, n, d)`.
#
# It is causal scaled dot-product attention with QK norm and shared KV heads. For the norm, use the
# given `rms_norm(x)`, which acts along the last axis. Return the output alone, in the shape of `q`.


# %% tags=["starter"]
def nanochat_attention(q, k, v):
    """Causal attention with QK norm and shared KV heads. Return the output only."""
    raise NotImplementedError


# %% tags=["solution"]
def nanochat_attention(q, k, v):
    """Causal attention with QK norm and shared KV heads. Return the output only."""
    _, n_heads, n, _ = q.shape
    k, v = repeat_kv(k, n_heads), repeat_kv(v, n_heads)
    output, _ = masked_attention(rms_norm(q), rms_norm(k), v, causal_mask(n))
    return output


# %% [markdown]
# ## Debug: the embeddings' share
#
# `embedding_share(depth, vocab_size, tied=False)` should give the fraction of nanochat's
# parameters, from 0 to 1, that lie in the embedding and the head together. Every query head has a
# KV head of its own. With `tied`, the two are one table.
#
# The code below has **two** bugs, and for d20 as it comes, one of them does not show. Mend both.


# %% tags=["starter"]
def embedding_share(depth, vocab_size, tied=False):
    """The fraction of all parameters that is in the embedding and the head."""
    d_model = 64 * depth
    table = vocab_size * d_model
    ends = table if tied else 2 * table
    blocks = 12 * d_model**2
    return ends / (2 * table + blocks)


# %% tags=["solution"]
def embedding_share(depth, vocab_size, tied=False):
    """The fraction of all parameters that is in the embedding and the head."""
    d_model = 64 * depth
    table = vocab_size * d_model
    ends = table if tied else 2 * table
    blocks = depth * 12 * d_model**2
    return ends / (ends + blocks)


# %% [markdown] tags=["solution"]
# Only one block was counted, and a tied table was still counted twice in the total.

# %% [markdown]
# ## Explain: a perfect match
#
# A friend has rewritten nanochat from scratch. They copy the weights of a freshly built d4 into
# their version, run both on the same tokens, and get identical logits. "So mine is right," they
# say, "and the parameter counts agree too."
#
# Answer in three to five sentences. Say why the logits had to match, name a bug that neither of
# their checks would catch, and describe a test that would.

# %% tags=["starter"]
why_zeros_match = r"""
Write your answer here.
"""

# %% tags=["solution"]
why_zeros_match = r"""
A fresh nanochat's head is all zeros, so its logits are zero whatever comes before the head. The
count does not help with anything that has no parameters: they could have left out QK norm, turned
RoPE the other way or used the wrong activation. They should fill every matrix with random numbers,
the head and both output projections included, or train for a few steps, and then compare. It is
worth breaking their model on purpose once, to see that the test can fail.
"""
