# %% [markdown]
# # Worksheet 10. nanochat
#
# Here you count the model of [lesson 10](../notebooks/10_nanochat.ipynb) at any even depth, and
# write some of its parts in NumPy.
#
# At an even `depth`, nanochat has `depth` layers and a width of `64 * depth`. Each attention head
# is 128 wide, and the MLP's inner width is four times the model's width. The output head is not
# tied to the embedding. There are no biases, no gains and no position table.
#
# Every count must be exact. Your functions must not change their arguments. You may call your own
# earlier answers and the functions that the next cell imports, but not the course's counting
# functions, such as `calculate_params`.

# %% tags=["given"]
import numpy as np

from course_kit import check, hint
from course_lib.attention import attention_scores, causal_mask, masked_attention, softmax
from course_lib.layers import rms_norm

# %% [markdown]
# ## d24, on paper
#
# Suppose that d24 has 3 KV heads, and that it reads a batch of 2 texts of 50 tokens each. Give its
# number of query heads. Then give two shapes, as tuples: the shape of its keys after they are split
# into heads, and the shape of its key matrix, which is the `w` in `x @ w`.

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
    "key matrix": (1536, 384),  # d_model inputs, and 3 × 128 outputs
}

# %% [markdown]
# ## Any depth
#
# Write `nanochat_params(depth, vocab_size=65536, n_kv_heads=None)`. It returns the number of
# parameters in nanochat at an even `depth`. You may assume that `n_kv_heads` divides the number of
# query heads. If it is `None`, each query head has its own KV head. Query heads and KV heads are
# all 128 wide.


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
# The lesson's widget now compares *your* count with the model that torch builds. It is only a
# cross-check, and the browser edition skips it.

# %% tags=["not-in-browser"]
from course_kit.pictures.nanochat import depth_explorer

depth_explorer(nanochat_params)

# %% [markdown]
# ## What sharing saves
#
# Normally d32 has one KV head for each query head. Suppose that we give it only 4 KV heads. How
# many parameters does that save? And how many numbers does it then store for each token that it has
# read? Count both the keys and the values, in all its layers.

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
# `tanh` as nanochat does, so that small logits stay nearly as they are, and every result lies
# between `-cap` and `cap`.


# %% tags=["starter"]
def softcap(logits, cap=15.0):
    """Limit the logits smoothly to the range from -cap to cap."""
    raise NotImplementedError


# %% tags=["solution"]
def softcap(logits, cap=15.0):
    """Limit the logits smoothly to the range from -cap to cap."""
    return cap * np.tanh(logits / cap)


# %% [markdown]
# ## Sharing KV heads
#
# Write `repeat_kv(x, n_heads)`. `x` holds keys or values, in shape
# `(batch, n_kv_heads, n, d_head)`, and `n_kv_heads` divides `n_heads`. Return an array of shape
# `(batch, n_heads, n, d_head)`, in which head `h` is a copy of KV head
# `h // (n_heads // n_kv_heads)`.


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
# Write `nanochat_attention(q, k, v)`. It is the part of nanochat's attention that comes after RoPE
# and before the heads are merged. `q` has shape `(batch, n_heads, n, d_head)`, and `k` and `v` have
# shape `(batch, n_kv_heads, n, d_head)`.
#
# It is causal scaled dot-product attention with QK norm and shared KV heads. For the norm, use the
# given `rms_norm(x)`, which acts along the last axis. Return only the output, in the shape of `q`.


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
# parameters, from 0 to 1, that lie in the embedding and the head together. Every query head has
# its own KV head. If `tied` is true, the embedding and the head are one table.
#
# The code below has **two** bugs, and one of them has no effect on the standard d20. Fix both.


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
# A friend has rewritten nanochat from scratch. They copy the weights of a new, untrained d4 into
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
A new nanochat's head is all zeros, so its logits are zero whatever comes before the head. The
count does not help with anything that has no parameters: they could have left out QK norm, turned
RoPE the other way or used the wrong activation. They should fill every matrix with random numbers,
the head and both output projections included, or train for a few steps, and then compare. It is
worth breaking their model on purpose once, to see that the test can fail.
"""
