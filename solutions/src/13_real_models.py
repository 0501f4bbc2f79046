# %% [markdown]
# # Worksheet 13. Real models
#
# Here you measure heads and count models as in [lesson 13](../notebooks/13_real_models.ipynb), and
# then write all of GPT-2. The checks use tiny random weights. Only the widget at the end downloads
# anything.
#
# Weights apply as `x @ w`. Leave your arguments unchanged. You may call your own earlier answers
# and what the next cell imports, but not the course's calculator or its own GPT-2.

# %% tags=["given"]
import numpy as np

from course_kit import check, hint
from course_lib.attention import causal_mask, masked_attention, merge_heads, split_heads
from course_lib.layers import gelu_tanh, layer_norm

# %% [markdown]
# ## Scoring every head
#
# Write `lookback_scores(maps, back)`. `maps` holds a model's attention weights on one text, in
# shape `(n_layers, n_heads, n, n)`, and `0 <= back < n`. Return an array of shape
# `(n_layers, n_heads)`. Each entry is the weight that a query gives to the key `back` positions
# before it, averaged over the queries that have such a key.


# %% tags=["starter"]
def lookback_scores(maps, back):
    """For each head, its mean weight on the token `back` places earlier."""
    raise NotImplementedError


# %% tags=["solution"]
def lookback_scores(maps, back):
    """For each head, its mean weight on the token `back` places earlier."""
    queries = np.arange(back, maps.shape[3])
    return maps[..., queries, queries - back].mean(axis=-1)


# %% [markdown]
# ## Where would it look?
#
# A text has a start token at position 0, then 8 random tokens at positions 1 to 8, and the same 8
# again at positions 9 to 16. The query is at position 12. Give the position of the key that each
# kind of head would read: a previous-token head (`"previous"`), a duplicate-token head (`"copy"`)
# and an induction head (`"induction"`). A duplicate-token head reads the earlier occurrence of the
# query's own token.

# %% tags=["starter"]
where_heads_look = {
    "previous": None,
    "copy": None,
    "induction": None,
}

# %% tags=["solution"]
where_heads_look = {
    "previous": 11,
    "copy": 4,
    "induction": 5,  # what followed that copy, and so what should come next
}

# %% [markdown]
# ## Any Llama
#
# Write `llama_params(config)`. `config` is a dict with the keys `"vocab_size"`, `"hidden_size"`,
# `"intermediate_size"`, `"num_hidden_layers"`, `"num_attention_heads"`, `"num_key_value_heads"` and
# `"tie_word_embeddings"`.
#
# A block has attention with shared KV heads, a gated MLP, and two RMSNorms with a gain. A head's
# width is `hidden_size` divided by the number of attention heads. The model also has an embedding,
# a final norm and an output head. If `"tie_word_embeddings"` is true, the embedding and the output
# head share one matrix. There is no position table, and there are no biases. Return the total
# number of parameters.


# %% tags=["starter"]
def llama_params(config):
    """The parameters of a Llama, from its config."""
    raise NotImplementedError


# %% tags=["solution"]
def llama_params(config):
    """The parameters of a Llama, from its config."""
    d_model = config["hidden_size"]
    d_kv = d_model // config["num_attention_heads"] * config["num_key_value_heads"]
    attention = 2 * d_model * d_model + 2 * d_model * d_kv
    mlp = 3 * d_model * config["intermediate_size"]
    block = attention + mlp + 2 * d_model
    tables = 1 if config["tie_word_embeddings"] else 2
    return tables * config["vocab_size"] * d_model + config["num_hidden_layers"] * block + d_model


# %% [markdown]
# ## Debug: a mixture of experts
#
# `expert_params(d_model, d_ff, n_experts, n_active)` should count the parameters of the layer that
# replaces the MLP in one of Mixtral's blocks. That layer has `n_experts` gated MLPs and a router,
# which is a linear layer that gives one score to each expert. None of them has a bias. The function
# returns the pair `(stored, used)`: the number of all those parameters, and the number that one
# token uses when `n_active` experts are chosen.
#
# The code below has **two** bugs. Fix them.


# %% tags=["starter"]
def expert_params(d_model, d_ff, n_experts, n_active):
    """The parameters that are stored, and those that one token uses."""
    expert = 2 * d_model * d_ff
    stored = d_model * n_experts + n_experts * expert
    used = d_model * n_active + n_active * expert
    return stored, used


# %% tags=["solution"]
def expert_params(d_model, d_ff, n_experts, n_active):
    """The parameters that are stored, and those that one token uses."""
    expert = 3 * d_model * d_ff
    stored = d_model * n_experts + n_experts * expert
    used = d_model * n_experts + n_active * expert
    return stored, used


# %% [markdown] tags=["solution"]
# A gated MLP has three matrices. And the router must score every expert before any can be chosen,
# so a token uses all of it.

# %% [markdown]
# ## GPT-2's block
#
# Write `gpt2_block(x, weights, layer, n_heads)`, a pre-norm block with causal attention. `x` has
# shape `(n, d_model)`, and so does the result. `weights` is the whole model's dict, in which this
# block's names begin with `f"blocks.{layer}."`. Each of these parts has a `.weight` and a `.bias`,
# as in `"blocks.0.mlp.up.bias"`:
#
# | part | what it is |
# | --- | --- |
# | `attention_norm`, `mlp_norm` | the LayerNorm before each sublayer; `.weight` is the gain |
# | `attention.query`, `attention.key`, `attention.value` | the three projections |
# | `attention.output` | the projection after the heads are merged |
# | `mlp.up`, `mlp.down` | the MLP, with `gelu_tanh` between them |
#
# A linear layer's `.weight` has shape `(d_in, d_out)`, as in the NumPy lessons. The given
# `split_heads(x, n_heads)` and `merge_heads(x)` work without a batch axis too. Two small helper
# functions, for a linear layer and a norm, will keep this short.


# %% tags=["starter"]
def gpt2_block(x, weights, layer, n_heads):
    """The stream after block number `layer`."""
    raise NotImplementedError


# %% tags=["solution"]
def gpt2_block(x, weights, layer, n_heads):
    """The stream after block number `layer`."""

    def pair(part):
        return weights[f"blocks.{layer}.{part}.weight"], weights[f"blocks.{layer}.{part}.bias"]

    def linear(inputs, part):
        matrix, bias = pair(part)
        return inputs @ matrix + bias

    normed = layer_norm(x, *pair("attention_norm"))
    q = split_heads(linear(normed, "attention.query"), n_heads)
    k = split_heads(linear(normed, "attention.key"), n_heads)
    v = split_heads(linear(normed, "attention.value"), n_heads)
    heads, _ = masked_attention(q, k, v, causal_mask(len(x)))
    middle = x + linear(merge_heads(heads), "attention.output")
    hidden = gelu_tanh(linear(layer_norm(middle, *pair("mlp_norm")), "mlp.up"))
    return middle + linear(hidden, "mlp.down")


# %% [markdown]
# ## The whole model
#
# Write `gpt2_logits(ids, weights, n_heads)`. `ids` is a list of `n` token ids, no longer than the
# position table. Return the logits at every position, in shape `(n, vocab_size)`.
#
# Besides the blocks, `weights` has `"embedding.weight"`, `"positions.weight"`,
# `"final_norm.weight"` and `"final_norm.bias"`. The head is tied. The starter code works out how
# many blocks there are.


# %% tags=["starter"]
def gpt2_logits(ids, weights, n_heads):
    """The logits of the next token, at every position."""
    n_layers = sum(name.endswith("mlp.up.weight") for name in weights)
    raise NotImplementedError


# %% tags=["solution"]
def gpt2_logits(ids, weights, n_heads):
    """The logits of the next token, at every position."""
    n_layers = sum(name.endswith("mlp.up.weight") for name in weights)
    x = weights["embedding.weight"][ids] + weights["positions.weight"][: len(ids)]
    for layer in range(n_layers):
        x = gpt2_block(x, weights, layer, n_heads)
    x = layer_norm(x, weights["final_norm.weight"], weights["final_norm.bias"])
    return x @ weights["embedding.weight"].T


# %% [markdown]
# ## Explain: is this head useless?
#
# A friend finds a head whose map shows the induction pattern very clearly. They switch it off, and
# the model copies as well as before. "So that head does nothing," they say, "and attention maps are
# worthless."
#
# Answer in three to five sentences. Say what a map can and cannot show, why their experiment does
# not prove that the head does nothing, and which experiment would be better, with its control.

# %% tags=["starter"]
why_ablate = r"""
Write your answer here.
"""

# %% tags=["solution"]
why_ablate = r"""
A map shows where a head reads, but not what it writes or whether later layers use that, so it can
only suggest a job. Several heads may do the same job, and then the others cover for any one that is
removed. They should score all the heads for the pattern, switch off the best few together, and
measure the loss on repeated text. As a control they should switch off the same number of other
heads from the same layers, to see that the harm is not just from losing heads.
"""

# %% [markdown]
# ## Generating text
#
# Write `write_greedy(ids, weights, n_heads, n_new)`. Starting from the list `ids`, the prompt, add
# `n_new` tokens by greedy decoding: each one is the most likely token after all the tokens so far.
# `n_new` may be 0. Return a new list that holds the prompt and then the new tokens. You may assume
# that the whole text is no longer than the position table.


# %% tags=["starter"]
def write_greedy(ids, weights, n_heads, n_new):
    """The prompt, followed by n_new tokens chosen by greedy decoding."""
    raise NotImplementedError


# %% tags=["solution"]
def write_greedy(ids, weights, n_heads, n_new):
    """The prompt, followed by n_new tokens chosen by greedy decoding."""
    text = ids
    for _ in range(n_new):
        logits = gpt2_logits(text, weights, n_heads)
        text = [*text, logits[-1].argmax().item()]
    return text


# %% [markdown]
# Now run your code on the real weights. They are downloaded (353 MB) unless lesson 13 has already
# done that. The widget only turns the prompt into ids and the ids back into text. Your functions do
# the rest, and the line under the picture says whether they chose GPT-2's most likely tokens. This
# cell earns no points, and the browser edition skips it.

# %% tags=["needs-hub", "not-in-browser", "nbval-ignore-output"]
from course_kit.pictures.real_models import writer_explorer

writer_explorer(write_greedy)
