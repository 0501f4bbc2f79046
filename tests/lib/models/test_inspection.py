"""Attention maps, switching heads off, and what torch measures."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from course_lib.errors import CourseError
from course_lib.models import (
    Nanochat,
    NanochatConfig,
    attention_maps,
    explicit_attention,
    heads_off,
    measure_activation_bytes,
    measure_cache_bytes,
    measure_flops,
    trace,
)
from tests.lib.models.builders import (
    both_decoders,
    n_parameters,
    small_gpt,
    small_nanochat,
    some_tokens,
)


@both_decoders
def test_maps_are_causal_distributions_and_leave_no_trace(build):
    model = build().train()
    maps = attention_maps(model, some_tokens(3, 7))
    assert maps.shape == (2, 3, 4, 7, 7)
    assert_close(maps.sum(-1), torch.ones(2, 3, 4, 7))
    assert not maps.triu(1).any()
    attend = model.blocks[0].attention.attend
    assert attend.fused and attend.training and not attend.softmax._forward_hooks


@both_decoders
def test_a_head_that_is_off_is_one_whose_output_columns_are_zero(build):
    model, cut, tokens = build(), build(), some_tokens(2, 7)
    cut.blocks[0].attention.output.weight.data[:, 18:] = 0
    cut.blocks[1].attention.output.weight.data[:, 6:12] = 0
    before = model(tokens)
    with heads_off(model, [(0, 3), (1, 1)]):
        assert_close(model(tokens), cut(tokens))
    assert torch.equal(model(tokens), before)


@pytest.mark.parametrize(("head", "message"), [((2, 0), "no layer 2"), ((0, 4), "no head 4")])
def test_a_head_that_does_not_exist_is_named(head, message):
    model = small_gpt()
    with pytest.raises(CourseError, match=message), heads_off(model, [(0, 0), head]):
        model(some_tokens(1, 3))
    assert torch.equal(model(some_tokens(1, 3)), small_gpt()(some_tokens(1, 3)))


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_activations_by_hand(device):
    model = nn.Sequential(nn.Linear(3, 5), nn.ReLU(), nn.Linear(5, 2)).to(device)
    rows = torch.ones(100, 3, device=device)[:7]
    # The input, and ReLU's output, which ReLU and the second layer both keep.
    assert measure_activation_bytes(model, rows) == 4 * 7 * (3 + 5)


@both_decoders
def test_only_explicit_attention_keeps_n_squared_numbers(build):
    model = build(context=48)

    def second_difference():
        a, b, c = (measure_activation_bytes(model, some_tokens(1, n)) for n in (16, 32, 48))
        return a - 2 * b + c

    assert second_difference() == 0
    with explicit_attention(model):
        # In each of 2 layers: 4 heads of float32 weights, and a mask of one byte an entry.
        assert second_difference() == 2 * 16**2 * 2 * (4 * 4 + 1)


def test_the_loss_keeps_its_log_probabilities():
    model, tokens = small_gpt(), some_tokens(2, 8)
    more = measure_activation_bytes(model, tokens, tokens) - measure_activation_bytes(model, tokens)
    assert more == 16 * (41 * 4 + 8) + 4  # with the targets and their count


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_flops_follow_nanochats_formula(device):
    model, tokens = small_nanochat().to(device), some_tokens(3, 16).to(device)
    a_token = 6 * (n_parameters(model) - 41 * 24) + 12 * 2 * 24 * 16
    assert measure_flops(model, tokens, backward=True) == 48 * a_token
    assert measure_flops(model, tokens) == 48 * a_token // 3
    assert all(parameter.grad is None for parameter in model.parameters())


@pytest.mark.parametrize(("build", "n_kv_heads"), [(small_gpt, 4), (small_nanochat, 2)])
def test_cache_bytes_by_hand(build, n_kv_heads):
    assert measure_cache_bytes(build(), some_tokens(3, 7)) == 2 * 2 * n_kv_heads * 6 * 7 * 3 * 4


def test_trace_of_d4_on_meta():
    with torch.device("meta"):
        rows = trace(Nanochat(NanochatConfig.from_depth(4)), torch.zeros(2, 9, dtype=torch.long))
    top = [row for row in rows if row.depth == 0]
    blocks = [f"blocks.{layer}" for layer in range(4)]
    assert [row.name for row in top] == [
        "embedding",
        "embedding_norm",
        *blocks,
        "final_norm",
        "head",
    ]
    assert sum(row.n_parameters for row in top) == 36_700_160
    up = next(row for row in rows if row.name == "blocks.3.mlp.up")
    assert (up.kind, up.depth, up.n_parameters) == ("Linear", 2, 256 * 1024)
    assert (up.input_shape, up.output_shape) == ((2, 9, 256), (2, 9, 1024))


def test_trace_counts_a_tied_matrix_once():
    model = small_gpt()
    rows = trace(model, some_tokens(1, 5))
    assert (rows[-1].name, rows[-1].n_parameters, rows[-1].tied_to) == ("head", 0, "embedding")
    assert sum(row.n_parameters for row in rows if row.depth == 0) == n_parameters(model)
