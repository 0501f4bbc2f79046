"""The three models are the real architectures."""

import math

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from course_lib.errors import CourseError
from course_lib.models import (
    GPT,
    EncoderLayer,
    GPTConfig,
    Nanochat,
    NanochatConfig,
    explicit_attention,
    next_token_loss,
)
from tests.lib.models.builders import (
    both_decoders,
    n_parameters,
    randomised,
    small_gpt,
    small_nanochat,
    some_tokens,
)


@pytest.mark.parametrize("explicit", [False, True])
@pytest.mark.parametrize("masked", [False, True])
def test_encoder_layer_matches_torch(masked, explicit):
    ours = randomised(EncoderLayer(24, 3, 40))
    theirs = nn.TransformerEncoderLayer(24, 3, 40, dropout=0.0, batch_first=True)
    state, mine = {}, ours.state_dict()
    for kind in ("weight", "bias"):
        projections = [mine[f"attention.{part}.{kind}"] for part in ("query", "key", "value")]
        state[f"self_attn.in_proj_{kind}"] = torch.cat(projections)
        state[f"self_attn.out_proj.{kind}"] = mine[f"attention.output.{kind}"]
        state[f"linear1.{kind}"] = mine[f"mlp.up.{kind}"]
        state[f"linear2.{kind}"] = mine[f"mlp.down.{kind}"]
        state[f"norm1.{kind}"] = mine[f"attention_norm.{kind}"]
        state[f"norm2.{kind}"] = mine[f"mlp_norm.{kind}"]
    theirs.load_state_dict(state)
    x = torch.randn(2, 5, 24, generator=torch.Generator().manual_seed(0))
    mask = torch.ones(5, 5, dtype=torch.bool).triu(-1) if masked else None
    with explicit_attention(ours, explicit):
        assert_close(ours(x, mask), theirs(x, ~mask if masked else None))
        assert_close(ours(x[0], mask), ours(x, mask)[0])


def test_a_query_that_sees_nothing_is_treated_alike_by_both_kinds_of_attention():
    layer = randomised(EncoderLayer(8, 2, 12))
    x = torch.randn(1, 3, 8, generator=torch.Generator().manual_seed(0))
    mask = torch.ones(3, 3, dtype=torch.bool).tril(-1)
    fused = layer(x, mask)
    with explicit_attention(layer):
        assert_close(layer(x, mask), fused)


@pytest.mark.parametrize(
    "changes",
    [{"n_kv_heads": None}, {"n_kv_heads": 1}, {"n_kv_heads": 2}, {"tied": True}, {"d_ff": 50}],
)
def test_nanochat_matches_transformers(changes):
    from transformers import NanoChatConfig, NanoChatForCausalLM

    ours = small_nanochat(**changes)
    theirs = NanoChatForCausalLM(
        NanoChatConfig(
            vocab_size=41,
            hidden_size=24,
            num_hidden_layers=2,
            num_attention_heads=4,
            num_key_value_heads=changes.get("n_kv_heads", 2) or 4,
            intermediate_size=changes.get("d_ff", 96),
            tie_word_embeddings=changes.get("tied", False),
            rms_norm_eps=2**-23,
        )
    ).eval()
    words = {
        "embedding": "model.embed_tokens",
        "blocks": "model.layers",
        "attention": "self_attn",
        "query": "q_proj",
        "key": "k_proj",
        "value": "v_proj",
        "output": "o_proj",
        "up": "fc1",
        "down": "fc2",
        "head": "lm_head",
    }
    theirs.load_state_dict(
        {
            ".".join(words.get(word, word) for word in name.split(".")): tensor
            for name, tensor in ours.state_dict().items()
        }
    )
    tokens = some_tokens(3, 11)
    expected = theirs(tokens).logits
    assert expected.std() > 1
    assert n_parameters(ours) == n_parameters(theirs)
    for explicit in (False, True):
        with explicit_attention(ours, explicit):
            assert_close(ours(tokens), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("bias", ["norm_only", "none"])
def test_a_gpt_without_biases_is_one_whose_biases_are_zero(bias):
    lean, full = small_gpt(bias=bias), small_gpt()
    kept = lean.state_dict()
    biases = [name for name in kept if name.endswith("bias")]
    assert len(biases) == {"norm_only": 5, "none": 0}[bias]
    full.load_state_dict({n: kept.get(n, 0 * t) for n, t in full.state_dict().items()})
    assert_close(lean(some_tokens(2, 7)), full(some_tokens(2, 7)))


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda: Nanochat(NanochatConfig.from_depth(4)), 36_700_160),
        (lambda: Nanochat(NanochatConfig.from_depth(20)), 560_988_160),
        (lambda: Nanochat(NanochatConfig.from_depth(20, vocab_size=32_000)), 475_136_000),
        (lambda: Nanochat(NanochatConfig.from_depth(20, tied=True)), 477_102_080),
        (lambda: GPT(GPTConfig(50_257, 768, 12, 12, 1024)), 124_439_808),
        (lambda: GPT(GPTConfig(50_304, 768, 16, 12, 256, None, "norm_only", False)), 190_760_448),
        (lambda: EncoderLayer(512, 8, 2048), 3_152_384),
        (lambda: EncoderLayer(512, 16, 4096), 5_251_584),
    ],
)
def test_known_sizes(build, expected):
    with torch.device("meta"):
        assert n_parameters(build()) == expected


@both_decoders
def test_a_model_follows_its_device_and_dtype(build):
    logits = build().to("meta")(some_tokens(2, 5).to("meta"))
    assert (logits.shape, logits.device.type) == ((2, 5, 41), "meta")
    assert build().bfloat16()(some_tokens(2, 5)).dtype == torch.bfloat16


def test_nanochat_starts_as_upstream_does():
    torch.manual_seed(0)
    model = Nanochat(NanochatConfig(300, 128, 1, 4, n_kv_heads=1))
    stds = {name: parameter.std().item() for name, parameter in model.named_parameters()}
    assert stds == pytest.approx(
        {
            "embedding.weight": 1,
            "blocks.0.attention.query.weight": 128**-0.5,
            "blocks.0.attention.key.weight": 0.5 * 128**-0.5,
            "blocks.0.attention.value.weight": 0.5 * 128**-0.5,
            "blocks.0.attention.output.weight": 0,
            "blocks.0.mlp.up.weight": 128**-0.5,
            "blocks.0.mlp.down.weight": 0,
            "head.weight": 0,
        },
        rel=0.05,
    )
    tokens = some_tokens(2, 9)
    assert next_token_loss(model(tokens), tokens).item() == pytest.approx(math.log(300))


def test_tying_does_not_zero_nanochats_embedding():
    torch.manual_seed(0)
    model = Nanochat(NanochatConfig(300, 64, 1, 2, tied=True))
    assert model.head.weight is model.embedding.weight
    assert model.embedding.weight.std().item() == pytest.approx(0.02, rel=0.05)


def test_gpt_starts_as_gpt2_does():
    torch.manual_seed(0)
    for name, parameter in GPT(GPTConfig(300, 64, 8, 4, 64)).named_parameters():
        if parameter.ndim == 2:
            expected = 0.005 if name.endswith(("output.weight", "down.weight")) else 0.02
            assert parameter.std().item() == pytest.approx(expected, rel=0.06), name
        else:
            assert (parameter == name.endswith("norm.weight")).all(), name


@pytest.mark.parametrize("explicit", [False, True])
def test_dropout_acts_only_in_training(explicit):
    model, tokens = small_gpt(dropout=0.5), some_tokens(2, 7)
    with explicit_attention(model, explicit):
        assert_close(model(tokens), small_gpt()(tokens))
        model.blocks[0].attention.train()
        assert not torch.allclose(model(tokens), model(tokens))


def test_the_loss_is_a_mean_over_the_targets_that_are_not_minus_one():
    logits = torch.tensor([[[0.5, 0.5], [0.9, 0.1], [0.25, 0.75]]]).log()
    loss = next_token_loss(logits, torch.tensor([[1, -1, 0]]))
    assert loss.item() == pytest.approx((math.log(2) + math.log(4)) / 2)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: NanochatConfig.from_depth(5), "no d5.*d4 or d6"),
        (lambda: NanochatConfig.from_depth(0), "depth must be a positive"),
        (lambda: NanochatConfig.from_depth(8, n_kv_heads=3), "cannot share 3"),
        (lambda: NanochatConfig(10, 12, 1, 4), "must be even, not 3"),
        (lambda: NanochatConfig(10, None, 1, 4), "d_model must be"),
        (lambda: GPTConfig(10, 10, 1, 3, 8), "10 does not divide into 3"),
        (lambda: GPTConfig(10, 8, 1, 2, 8, d_ff=0), "d_ff must be"),
        (lambda: GPTConfig(10, 8, 1, 2, 8, bias=True), "bias must be"),
        (lambda: EncoderLayer(8, 2, 2.5), "d_ff must be"),
        (lambda: EncoderLayer(8, 2, 8, dropout=2), "dropout"),
        (lambda: small_gpt()(some_tokens(1, 17)), "16 rows, too few for 17"),
    ],
)
def test_impossible_sizes_are_named(build, message):
    with pytest.raises(CourseError, match=message):
        build()
