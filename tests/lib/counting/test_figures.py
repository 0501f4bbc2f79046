"""Published and separately computed figures, and the Python interface."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from IPython.lib.pretty import pretty

from course_kit.configs import PRESETS, count_model
from course_lib import calculate_params, counting
from course_lib.errors import CourseError

SHARED = Path(__file__).parents[3].parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data is not here")
BREAKDOWN = {"wte": "embedding", "wpe": "positions", "all_blocks": "blocks", "lm_head": "head"}


@needs_shared
def test_every_figure_by_name_and_by_config():
    models = json.loads((SHARED / "figures.json").read_text())["models"]
    assert len(models) > 40
    for name, model in models.items():
        ledger = count_model(name)
        assert ledger.total == count_model(model["config"]).total == model["total"], name
        summary = ledger.summary()
        for key, count in model["breakdown"].items():
            if BREAKDOWN.get(key, key) in summary:
                assert summary[BREAKDOWN.get(key, key)] == count, (name, key)
        for variant, total in model.get("variants", {}).items():
            bias, tying = variant.removeprefix("bias_").rsplit("_", 1)
            assert count_model(name, bias=bias, tied=tying == "tied").total == total
        if "train_flops_per_token" in model:
            assert counting.training_flops(ledger) == model["train_flops_per_token"]
            assert counting.weight_bytes(ledger) == model["fp32_bytes"]
            assert counting.cache_bytes(ledger, 1, 1) == 2 * model["kv_cache_elements_per_token"]


@needs_shared
def test_every_public_config():
    expected = json.loads((SHARED / "hf_configs" / "expected.json").read_text())
    assert len(expected) > 30
    for name, model in expected.items():
        ledger = count_model(SHARED / "hf_configs" / f"{name}.json")
        assert (ledger.total, ledger.architecture) == (model["total"], model["class"]), name
        assert ledger.active == model.get("active_per_token", model["total"]), name
        if name in PRESETS:
            preset = count_model(name)
            assert (preset.total, preset.active) == (ledger.total, ledger.active), name


@pytest.mark.parametrize(
    ("name", "total"),
    [
        ("D20", 560_988_160),
        ("nanochat-d32", 1_879_048_192),
        ("GPT-2", 124_439_808),
        ("gpt3-175B", 174_604_259_328),
        ("150m-1024", 191_350_272),
        ("encoder-layer-1.1e", 5_251_584),
        ("Llama 3.1 8B", 8_030_261_248),
        ("mixtral-8x7b", 46_702_792_704),
        ("bert-base", 109_482_240),
        ("t5-small", 60_506_624),
        ("distilgpt2", 81_912_576),
    ],
)
def test_presets(name, total):
    assert count_model(name).total == total


def test_subtotals_add_up_for_every_preset():
    for name in PRESETS:
        ledger = count_model(name)
        counts = ledger.summary()
        outer = ("embedding", "positions", "blocks", "final_norm", "head")
        assert sum(counts[key] for key in outer) == sum(ledger.parts.values()) == ledger.total
        for row in ledger.rows:
            assert eval(row.worked.replace(",", "").replace("×", "*")) == row.count


def test_rule_of_thumb_errors():
    names = ("d20", "gpt2", "llama-3.1-8b", "mixtral-8x7b")
    assert [round(100 * count_model(n).rule_of_thumb_error) for n in names] == [0, 30, -7, -86]


def test_calculate_params_is_d20_by_default():
    counts = calculate_params(vocab_size=65536, d_model=1280, n_layers=20)
    assert counts == {
        "embedding": 83_886_080,
        "positions": 0,
        "attention_per_block": 6_553_600,
        "mlp_per_block": 13_107_200,
        "norms_per_block": 0,
        "block": 19_660_800,
        "blocks": 393_216_000,
        "final_norm": 0,
        "head": 83_886_080,
        "total": 560_988_160,
    }
    assert json.loads(json.dumps(counts)) == pickle.loads(pickle.dumps(counts)) == counts


def test_its_options_reach_other_models():
    gpt2 = calculate_params(50257, 768, 12, tied=True, bias=True, norm="layer", n_positions=1024)
    assert gpt2["total"] == 124_439_808
    llama = calculate_params(128256, 4096, 32, n_kv_heads=8, d_ff=14336, gated=True, norm="rms")
    assert llama["total"] == 8_030_261_248
    assert calculate_params(np.int64(10), 7.0, 3)["total"] == 2 * 10 * 7 + 12 * 3 * 7**2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"d_model": 0}, "d_model must be a positive"),
        ({"n_layers": True}, "n_layers must be a positive"),
        ({"vocab_size": float("nan")}, "vocab_size must be a positive"),
        ({"n_heads": 5}, "does not divide into 5 heads"),
        ({"n_heads": 4, "n_kv_heads": 3}, "cannot share"),
        ({"n_kv_heads": 1}, "Give n_heads"),
        ({"norm": "batch"}, "norm must be"),
        ({"tied": "no"}, "tied must be true or false"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(CourseError, match=cause):
        calculate_params(**{"vocab_size": 10, "d_model": 64, "n_layers": 2} | arguments)


def test_exercise_twins():
    assert counting.gpt2_params(50257, 1600, 48, 1024) == 1_557_611_200
    assert counting.gpt2_params(50257, 768, 12, 1024, tied=False) == 124_439_808 + 50257 * 768
    assert counting.nanochat_params(20, 32000) == 475_136_000
    assert counting.nanochat_params(20, n_kv_heads=1) == 502_005_760
    assert counting.encoder_layer_params(512, 16, 4096) == 5_251_584
    assert counting.kv_cache_bytes(32, 8, 128, 8192, batch=2, bytes_per_value=1) == 2**30


def test_training_takes_16_bytes_a_parameter_and_the_activations():
    ledger = count_model("d4")
    memory = counting.training_memory(ledger, batch=3)
    assert memory["total"] == 16 * 36_700_160 + 3 * counting.activation_bytes(ledger)
    sizes = [counting.format_bytes(n) for n in (512, 1536, 80 * 2**30)]
    assert sizes == ["512 B", "1.50 KiB", "80.0 GiB"]


def test_tables_in_a_notebook():
    counts = calculate_params(65536, 1280, 20)
    for value in (counts, counts.ledger):
        assert pretty(value) == repr(value)
        for text in (repr(value), value._repr_html_()):
            assert "560,988,160" in text and "0x" not in text
    assert "<i>" not in counts.ledger._replace(name="<i>", notes=("<i>",))._repr_html_()
