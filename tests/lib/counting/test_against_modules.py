"""Each ledger against the torch model that it describes."""

import random

import pytest
import torch
from torch import nn

from course_kit.configs import count_model
from course_lib import counting
from course_lib.models import (
    GPT,
    EncoderLayer,
    GPTConfig,
    Nanochat,
    NanochatConfig,
    explicit_attention,
    measure_activation_bytes,
    measure_cache_bytes,
    measure_flops,
)


def assert_rows_match(ledger, model, prefix="blocks.{}."):
    """Every row is a module with that weight and bias, and no parameter is left over."""
    unclaimed = dict(model.named_parameters())
    for row in ledger.rows:
        for copy in range(row.repeats):
            name = (prefix.format(copy) if row.stack else "") + row.component
            module = model.get_submodule(name)
            shape = () if module.weight is None else tuple(module.weight.shape)
            assert row.shape == (shape[::-1] if isinstance(module, nn.Linear) else shape), name
            own = [unclaimed.pop(f"{name}.{leaf}", None) for leaf in ("weight", "bias")]
            assert row.count == sum(p.numel() for p in own if p is not None), name
            if row.tied_to:
                assert module.weight is model.get_submodule(row.tied_to).weight
        assert eval(row.worked.replace(",", "").replace("×", "*")) == row.count
    assert not unclaimed
    assert ledger.total == sum(p.numel() for p in model.parameters())


def random_sizes(rng):
    n_heads = rng.choice([1, 2, 3, 4, 6])
    return {
        "vocab_size": rng.randint(5, 90),
        "d_model": n_heads * 2 * rng.randint(1, 5),
        "n_layers": rng.randint(1, 4),
        "n_heads": n_heads,
        "d_ff": rng.choice([None, rng.randint(1, 70)]),
        "context": rng.randint(2, 20),
        "tied": rng.random() < 0.5,
    }


def random_nanochat(seed):
    rng = random.Random(seed)
    sizes = random_sizes(rng)
    groups = [n for n in range(1, 7) if sizes["n_heads"] % n == 0]
    sizes["n_kv_heads"] = rng.choice([None, *groups])
    return counting.nanochat_ledger(2, **sizes), Nanochat(NanochatConfig(**sizes))


def random_gpt(seed):
    rng = random.Random(seed)
    sizes = random_sizes(rng) | {"bias": rng.choice(["all", "norm_only", "none"])}
    return counting.gpt_ledger(**sizes), GPT(GPTConfig(**sizes))


@pytest.mark.parametrize("make", [random_nanochat, random_gpt])
def test_decoders_row_by_row(make):
    for seed in range(40):
        assert_rows_match(*make(seed))


def test_encoder_layer_row_by_row():
    rng = random.Random(0)
    for _ in range(30):
        n_heads = rng.randint(1, 6)
        sizes = (n_heads * rng.randint(1, 9), n_heads, rng.randint(1, 99))
        assert_rows_match(counting.encoder_layer_ledger(*sizes), EncoderLayer(*sizes), prefix="")
        theirs = sum(p.numel() for p in nn.TransformerEncoderLayer(*sizes).parameters())
        assert counting.encoder_layer_params(*sizes) == theirs


@pytest.mark.parametrize("depth", [*range(4, 33, 2), 7, 15])
def test_nanochat_on_the_meta_device(depth):
    with torch.device("meta"):
        model = Nanochat(NanochatConfig.from_depth(depth))
    assert_rows_match(count_model(f"d{depth}"), model)


@pytest.mark.parametrize("make", [random_nanochat, random_gpt])
def test_flops_and_cache_are_what_torch_measures(make):
    for seed in range(6):
        ledger, model = make(seed)
        tokens = torch.zeros(3, ledger.sizes.context, dtype=torch.long)
        assert measure_flops(model, tokens) == tokens.numel() * counting.forward_flops(ledger)
        training = measure_flops(model, tokens, backward=True)
        assert training == tokens.numel() * counting.training_flops(ledger)
        assert measure_cache_bytes(model, tokens) == counting.cache_bytes(ledger, 3, dtype="fp32")


SHAPES = {
    "long context": {"vocab_size": 65, "d_model": 64, "n_layers": 2, "n_heads": 4, "context": 384},
    "deep": {"vocab_size": 100, "d_model": 96, "n_layers": 8, "n_heads": 2, "context": 32},
    "many tokens": {"vocab_size": 8000, "d_model": 64, "n_layers": 2, "n_heads": 2, "context": 48},
    "narrow MLP": {
        "vocab_size": 50,
        "d_model": 128,
        "n_layers": 2,
        "n_heads": 8,
        "context": 64,
        "d_ff": 96,
    },
}


def shaped(architecture, sizes):
    if architecture == "gpt":
        return counting.gpt_ledger(**sizes, bias=True, tied=True), GPT(GPTConfig(**sizes))
    if architecture == "encoder":
        layer = (sizes["d_model"], sizes["n_heads"], sizes.get("d_ff", 4 * sizes["d_model"]))
        return counting.encoder_layer_ledger(*layer, context=sizes["context"]), EncoderLayer(*layer)
    sizes = sizes | {"n_kv_heads": 1 if architecture == "mqa" else None}
    return counting.nanochat_ledger(2, **sizes), Nanochat(NanochatConfig(**sizes))


def activation_ratio(architecture, shape, fused):
    ledger, model = shaped(architecture, SHAPES[shape])
    tokens = torch.zeros(2, ledger.sizes.context, dtype=torch.long)
    batch = (tokens, tokens)
    if architecture == "encoder":
        batch = (torch.randn(*tokens.shape, ledger.sizes.d_model),)
    if fused:
        measured = measure_activation_bytes(model, *batch)
    else:
        with explicit_attention(model):
            measured = measure_activation_bytes(model, *batch)
    return counting.activation_bytes(ledger, batch=2, fused=fused) / measured


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("architecture", ["gpt", "nanochat", "mqa", "encoder"])
def test_activation_estimate_is_within_15_percent(architecture, shape, fused):
    assert activation_ratio(architecture, shape, fused) == pytest.approx(1, abs=0.15)
