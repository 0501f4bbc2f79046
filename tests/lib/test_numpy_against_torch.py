"""The NumPy library against torch's own operations, on random shapes in both precisions."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional

from course_lib import attention as att
from course_lib import layers, positional
from course_lib.errors import CourseError

sdpa = functional.scaled_dot_product_attention
t = torch.tensor
sizes = st.integers(1, 5)
batches = st.lists(st.integers(1, 3), max_size=2)


class Random:
    """Read-only arrays, so that a function that changes an argument raises."""

    def __init__(self, seed, dtype):
        self.rng, self.dtype = np.random.default_rng(seed), dtype

    def __call__(self, *shape, scale=1.0):
        array = (scale * self.rng.standard_normal(shape)).astype(self.dtype)
        array.flags.writeable = False
        return array


randoms = st.builds(Random, st.integers(0, 2**32), st.sampled_from([np.float32, np.float64]))


def agree(ours, theirs):
    """The same shape, dtype and values."""
    theirs = theirs.detach().numpy()
    tolerance = 2e-4 if theirs.dtype == np.float32 else 1e-9
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)


@given(randoms, st.integers(-3, 2), st.sampled_from([1, 1e4]))
def test_softmax(random, axis, scale):
    x = random(2, 3, 4, scale=scale)
    agree(att.softmax(x, axis), torch.softmax(t(x), axis))


@given(randoms, batches, sizes, sizes, sizes, sizes)
def test_attention(random, batch, n_q, n_k, d_k, d_v):
    q, k, v = random(*batch, n_q, d_k), random(*batch, n_k, d_k), random(*batch, n_k, d_v)
    output, weights = att.attention(q, k, v)
    agree(output, sdpa(t(q), t(k), t(v)))
    agree(weights, sdpa(t(q), t(k), torch.eye(n_k, dtype=t(q).dtype)))
    agree(att.attention_scores(q, k), torch.einsum("...qd,...kd->...qk", t(q), t(k)) / d_k**0.5)


@given(randoms, sizes, sizes, st.sampled_from(["full", "shared", "keys"]))
def test_masked_attention_even_where_a_row_sees_nothing(random, n_q, n_k, kind):
    q, k, v = random(2, n_q, 3), random(2, n_k, 3), random(2, n_k, 4)
    mask = random(*{"full": (2, n_q, n_k), "shared": (n_q, n_k), "keys": (2, 1, n_k)}[kind]) > 0
    output, weights = att.masked_attention(q, k, v, mask)
    agree(output, sdpa(t(q), t(k), t(v), attn_mask=t(mask)))
    assert not (weights * ~mask).any()


@given(randoms, batches, sizes, sizes)
def test_self_and_cross_attention(random, batch, n, m):
    x, source = random(*batch, n, 4), random(*batch, m, 4)
    w_q, w_k, w_v = random(4, 3), random(4, 3), random(4, 2)
    agree(att.self_attention(x, w_q, w_k, w_v), sdpa(t(x @ w_q), t(x @ w_k), t(x @ w_v)))
    expected = sdpa(t(x @ w_q), t(source @ w_k), t(source @ w_v))
    agree(att.cross_attention(x, source, w_q, w_k, w_v), expected)


def randomised(module, random):
    state = {name: t(random(*p.shape, scale=0.5)) for name, p in module.state_dict().items()}
    module.load_state_dict(state, assign=True)
    return {name: value.numpy() for name, value in state.items()}


def like_torch(state, n_heads, mask=None, prefix=""):
    weights = [*np.split(state[prefix + "in_proj_weight"], 3), state[prefix + "out_proj.weight"]]
    biases = {}
    if prefix + "in_proj_bias" in state:
        values = [*np.split(state[prefix + "in_proj_bias"], 3), state[prefix + "out_proj.bias"]]
        biases = dict(zip(["b_q", "b_k", "b_v", "b_o"], values, strict=True))
    return lambda x: att.multi_head_attention(x, *(w.T for w in weights), n_heads, mask, **biases)


@given(randoms, sizes, sizes, st.booleans(), st.sampled_from([None, "causal", "padding"]))
def test_multi_head_attention(random, n_heads, n, bias, kind):
    module = nn.MultiheadAttention(2 * n_heads, n_heads, bias=bias, batch_first=True)
    state, x = randomised(module, random), random(3, n, 2 * n_heads)
    lengths = random.rng.integers(1, n + 1, 3)
    mask, hidden = {
        None: (None, {}),
        "causal": (att.causal_mask(n), {"attn_mask": torch.ones(n, n).triu(1).bool()}),
        "padding": (
            att.padding_mask(lengths, n),
            {"key_padding_mask": t([[bool(i >= end) for i in range(n)] for end in lengths])},
        ),
    }[kind]
    agree(like_torch(state, n_heads, mask)(x), module(t(x), t(x), t(x), **hidden)[0])


@given(randoms, sizes, sizes)
def test_split_and_merge(random, n_heads, d_head):
    x = random(2, 3, n_heads * d_head)
    agree(att.split_heads(x, n_heads), torch.stack(t(x).chunk(n_heads, -1), 1))
    agree(att.merge_heads(att.split_heads(x, n_heads)), t(x))


@given(randoms, sizes, sizes)
def test_repeat_kv(random, n_kv, group):
    q, k = random(2, n_kv * group, 3, 4), random(2, n_kv, 3, 4)
    shared = att.repeat_kv(k, n_kv * group)
    agree(att.attention(q, shared, shared)[0], sdpa(t(q), t(k), t(k), enable_gqa=True))


@given(randoms, batches, st.integers(0, 4), sizes)
def test_a_cache_gives_the_last_rows_of_causal_attention(random, batch, n_old, n_new):
    q, k, v = random(3, *batch, n_old + n_new, 4)
    old, new = np.s_[..., :n_old, :], np.s_[..., n_old:, :]
    output, k_all, v_all = att.cached_attention(q[new], k[new], v[new], k[old], v[old])
    agree(output, sdpa(t(q), t(k), t(v), is_causal=True)[new])
    agree(k_all, t(k))
    agree(v_all, t(v))


def test_sinusoids_by_hand():
    expected = [[f(p / n) for n in (1, 10) for f in (math.sin, math.cos)] for p in range(3)]
    np.testing.assert_allclose(positional.sinusoidal_encoding(3, 4, base=100), expected)


@given(randoms, batches, sizes, st.sampled_from([100, 10000.0]))
def test_rope_is_a_complex_rotation(random, batch, pairs, base):
    x, positions = random(*batch, 3, 2 * pairs), random.rng.integers(0, 100_000, 3)
    angles = t(np.array([[p * base ** (-i / pairs) for i in range(pairs)] for p in positions]))
    turned = torch.complex(*t(x).double().chunk(2, -1)) * torch.exp(1j * angles)
    expected = torch.cat([turned.real, turned.imag], -1).to(t(x).dtype)
    agree(positional.rope(x, positions, base), expected)


@given(randoms, batches, st.sampled_from([1e-3, 1, 100]))
def test_norms(random, batch, scale):
    x, gain, bias = random(*batch, 6, scale=scale), random(6), random(6)
    agree(layers.layer_norm(x, gain, bias), functional.layer_norm(t(x), [6], t(gain), t(bias)))
    agree(layers.rms_norm(x), functional.rms_norm(t(x), [6], eps=1e-6))


@given(randoms)
def test_activations(random):
    x = random(3, 7, scale=3)
    agree(layers.relu(x), t(x).relu())
    agree(layers.squared_relu(x), t(x).relu().square())
    agree(layers.gelu(x), functional.gelu(t(x)))
    agree(layers.gelu_tanh(x), functional.gelu(t(x), approximate="tanh"))


@given(randoms, st.booleans(), st.sampled_from(["relu", "gelu"]))
def test_blocks(random, norm_first, activation):
    module = nn.TransformerEncoderLayer(
        6, 2, 10, 0.0, activation, batch_first=True, norm_first=norm_first
    )
    s, x = randomised(module, random), random(2, 4, 6)
    ours = (layers.pre_norm_block if norm_first else layers.post_norm_block)(
        x,
        like_torch(s, 2, prefix="self_attn."),
        lambda x: layers.feed_forward(
            x,
            s["linear1.weight"].T,
            s["linear1.bias"],
            s["linear2.weight"].T,
            s["linear2.bias"],
            activation=getattr(layers, activation),
        ),
        lambda x: layers.layer_norm(x, s["norm1.weight"], s["norm1.bias"]),
        lambda x: layers.layer_norm(x, s["norm2.weight"], s["norm2.bias"]),
    )
    agree(ours, module(t(x)))


@given(randoms, batches, st.sampled_from([1, 1e4]))
def test_cross_entropy(random, batch, scale):
    logits, targets = random(*batch, 7, scale=scale), random.rng.integers(0, 7, batch)
    expected = functional.cross_entropy(t(logits).reshape(-1, 7), t(targets).reshape(-1))
    agree(layers.cross_entropy(logits, targets), expected)


def test_dropout_keeps_the_mean_and_rests_outside_training():
    x, rng = np.ones(20_000, np.float32), np.random.default_rng(0)
    dropped = layers.dropout(x, 0.2, rng)
    assert dropped.dtype == np.float32 and set(dropped) == {0, 1.25}
    assert dropped.mean() == pytest.approx(1, abs=0.02)
    assert (layers.dropout(x, 0.2, rng, training=False) == 1).all()
    assert not layers.dropout(x, 1, rng).any()


X = np.ones((2, 3, 5))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: att.split_heads(X, 2), "equal heads"),
        (lambda: att.repeat_kv(X, 3), "KV heads"),
        (lambda: att.masked_attention(X, X, X, np.zeros((3, 3))), "boolean"),
        (lambda: positional.rope(X, np.arange(3)), "even"),
        (lambda: layers.dropout(X, 1.5, np.random.default_rng(0)), "between 0 and 1"),
        (lambda: layers.cross_entropy(X, np.full((2, 3), -1)), "from 0 to 4"),
        (lambda: layers.cross_entropy(X, np.zeros((2, 1), int)), "shape"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(CourseError, match=cause):
        call()
