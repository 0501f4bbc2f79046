"""Attention in NumPy, from softmax to several heads with a cache.

Weights apply as `x @ w`. In a mask, True means "may attend". No function changes its arguments,
and float32 stays float32.
"""

import math

import numpy as np
from jaxtyping import Bool, Float, Int

from course_lib.errors import CourseError
from course_lib.sizes import check_groups, head_width


def softmax(x: Float[np.ndarray, "*shape"], axis: int = -1) -> Float[np.ndarray, "*shape"]:
    """Turn scores into positive weights that sum to 1 along `axis`."""
    # Each row's own maximum: nothing overflows, and no row underflows to all zeros.
    exponentials = np.exp(x - np.max(x, axis=axis, keepdims=True))
    return exponentials / exponentials.sum(axis=axis, keepdims=True)


def attention_scores(
    q: Float[np.ndarray, "*batch n_q d_k"],
    k: Float[np.ndarray, "*batch n_k d_k"],
) -> Float[np.ndarray, "*batch n_q n_k"]:
    """Say how well each key matches each query."""
    return q @ k.mT / math.sqrt(q.shape[-1])  # keeps their variance near 1 at any width


def attention(
    q: Float[np.ndarray, "*batch n_q d_k"],
    k: Float[np.ndarray, "*batch n_k d_k"],
    v: Float[np.ndarray, "*batch n_k d_v"],
) -> tuple[Float[np.ndarray, "*batch n_q d_v"], Float[np.ndarray, "*batch n_q n_k"]]:
    """Mix the values, each by how well its key matches the query. Return (output, weights)."""
    weights = softmax(attention_scores(q, k))
    return weights @ v, weights


def self_attention(
    x: Float[np.ndarray, "*batch n d"],
    w_q: Float[np.ndarray, "d d_k"],
    w_k: Float[np.ndarray, "d d_k"],
    w_v: Float[np.ndarray, "d d_v"],
) -> Float[np.ndarray, "*batch n d_v"]:
    """Let every token of `x` read from every token of `x`."""
    output, _ = attention(x @ w_q, x @ w_k, x @ w_v)
    return output


def cross_attention(
    x: Float[np.ndarray, "*batch n_q d"],
    source: Float[np.ndarray, "*batch n_k d_source"],
    w_q: Float[np.ndarray, "d d_k"],
    w_k: Float[np.ndarray, "d_source d_k"],
    w_v: Float[np.ndarray, "d_source d_v"],
) -> Float[np.ndarray, "*batch n_q d_v"]:
    """Let every token of `x` read from another sequence, which gives the keys and values."""
    output, _ = attention(x @ w_q, source @ w_k, source @ w_v)
    return output


def causal_mask(n: int) -> Bool[np.ndarray, "n n"]:
    """Let each token see itself and the tokens before it."""
    return np.tril(np.ones((n, n), dtype=bool))


def padding_mask(lengths: Int[np.ndarray, "*batch"], n: int) -> Bool[np.ndarray, "*batch 1 n"]:
    """Hide the keys past each sequence's length. The axis of size 1 stands for every query."""
    return np.arange(n) < np.asarray(lengths)[..., None, None]


def masked_attention(
    q: Float[np.ndarray, "*batch n_q d_k"],
    k: Float[np.ndarray, "*batch n_k d_k"],
    v: Float[np.ndarray, "*batch n_k d_v"],
    mask: Bool[np.ndarray, "..."],
) -> tuple[Float[np.ndarray, "*batch n_q d_v"], Float[np.ndarray, "*batch n_q n_k"]]:
    """Attend only where `mask`, which broadcasts to the weights, is True.

    A query that may see nothing gets zero weights and a zero output, as in torch's
    `scaled_dot_product_attention`.
    """
    mask = np.asarray(mask)
    if mask.dtype != bool:  # an additive mask of 0 and -inf would be read backwards
        raise CourseError(f"The mask must be boolean (True means may attend), not {mask.dtype}.")
    scores = np.where(mask, attention_scores(q, k), -np.inf)  # exp(-inf) is exactly 0
    sees_something = mask.any(axis=-1, keepdims=True)
    weights = softmax(np.where(sees_something, scores, 0)) * sees_something
    return weights @ v, weights


def split_heads(
    x: Float[np.ndarray, "*batch n d"], n_heads: int
) -> Float[np.ndarray, "*batch n_heads n d_head"]:
    """Give head h the h-th run of each token's columns."""
    *batch, n, d = x.shape
    d_head = head_width(d, n_heads)
    # Cut each token's row first, then move the heads forward: one reshape would mix tokens.
    return x.reshape(*batch, n, n_heads, d_head).swapaxes(-3, -2)


def merge_heads(x: Float[np.ndarray, "*batch n_heads n d_head"]) -> Float[np.ndarray, "*batch n d"]:
    """Lay each token's heads side by side again: the inverse of `split_heads`."""
    *batch, n_heads, n, d_head = x.shape
    return x.swapaxes(-3, -2).reshape(*batch, n, n_heads * d_head)


def multi_head_attention(
    x: Float[np.ndarray, "*batch n d"],
    w_q: Float[np.ndarray, "d d"],
    w_k: Float[np.ndarray, "d d"],
    w_v: Float[np.ndarray, "d d"],
    w_o: Float[np.ndarray, "d d"],
    n_heads: int,
    mask: Bool[np.ndarray, "..."] | None = None,
    *,
    b_q: Float[np.ndarray, " d"] | float = 0.0,
    b_k: Float[np.ndarray, " d"] | float = 0.0,
    b_v: Float[np.ndarray, " d"] | float = 0.0,
    b_o: Float[np.ndarray, " d"] | float = 0.0,
) -> Float[np.ndarray, "*batch n d"]:
    """Split, attend, merge, project.

    `mask` is `(n, n)`, or has one mask a sequence, as `padding_mask` gives; all heads share it.
    With four axes, `(batch, n_heads, n, n)`, each head has its own.
    """
    q = split_heads(x @ w_q + b_q, n_heads)
    k = split_heads(x @ w_k + b_k, n_heads)
    v = split_heads(x @ w_v + b_v, n_heads)
    if mask is None:
        heads, _ = attention(q, k, v)
    else:
        if np.ndim(mask) == x.ndim:  # its batch axis must not be taken for the heads
            mask = np.expand_dims(mask, -3)
        heads, _ = masked_attention(q, k, v, mask)
    return merge_heads(heads) @ w_o + b_o


def repeat_kv(
    x: Float[np.ndarray, "*batch n_kv_heads n d_head"], n_heads: int
) -> Float[np.ndarray, "*batch n_heads n d_head"]:
    """Share each key or value head among a run of neighbouring query heads."""
    n_kv_heads = x.shape[-3]
    check_groups(n_heads, n_kv_heads)
    return np.repeat(x, n_heads // n_kv_heads, axis=-3)


def cache_mask(n_new: int, n_old: int) -> Bool[np.ndarray, "n_new n_all"]:
    """The last `n_new` rows of the causal mask."""
    return np.tri(n_new, n_old + n_new, k=n_old, dtype=bool)


def cached_attention(
    q: Float[np.ndarray, "*batch n_new d"],
    k: Float[np.ndarray, "*batch n_new d"],
    v: Float[np.ndarray, "*batch n_new d"],
    k_cache: Float[np.ndarray, "*batch n_old d"],
    v_cache: Float[np.ndarray, "*batch n_old d"],
) -> tuple[
    Float[np.ndarray, "*batch n_new d"],
    Float[np.ndarray, "*batch n_all d"],
    Float[np.ndarray, "*batch n_all d"],
]:
    """Attend causally from new tokens to old and new. Return (output, k_all, v_all)."""
    k_all = np.concatenate([k_cache, k], axis=-2)
    v_all = np.concatenate([v_cache, v], axis=-2)
    mask = cache_mask(q.shape[-2], k_cache.shape[-2])
    output, _ = masked_attention(q, k_all, v_all, mask)
    return output, k_all, v_all
