"""Models by name. Each is a config, as a file could give it, written from its published sizes."""

import re
from typing import Any

from course_kit.configs.huggingface.families import FAMILIES
from course_lib.sizes import Sizes

Settings = dict[str, Any]


def _nanochat(depth: int, **changes: Any) -> Settings:
    return {"architecture": "nanochat", "depth": depth, **changes}


def _gpt(n_layers: int, d_model: int, n_heads: int, **changes: Any) -> Settings:
    sizes = {"n_layers": n_layers, "d_model": d_model, "n_heads": n_heads}
    return {"architecture": "gpt", **sizes, **changes}


def _gpt2(n_layers: int, d_model: int, n_heads: int, context: int = 1024) -> Settings:
    return _gpt(n_layers, d_model, n_heads, vocab_size=50257, context=context, bias=True, tied=True)


def _public(family: str, head: str, sizes: tuple[int | None, ...], **others: Any) -> Settings:
    keys, named = FAMILIES[family].keys, zip(Sizes._fields, sizes, strict=True)
    config = {keys[name]: size for name, size in named if size is not None}
    return {"model_type": family, "architectures": [FAMILIES[family].stem + head]} | config | others


_LM = "ForCausalLM"
_T5 = "ForConditionalGeneration"

GROUPS: dict[str, dict[str, Settings]] = {
    "nanochat": {
        **{f"d{depth}": _nanochat(depth) for depth in (4, 8, 12, 16, 20, 26, 32)},
        "d20-vocab32000": _nanochat(20, vocab_size=32000),
        "d20-tied": _nanochat(20, tied=True),
        "d20-mqa": _nanochat(20, n_kv_heads=1),
        "d20-gqa2": _nanochat(20, n_kv_heads=2),
        "d20-gqa5": _nanochat(20, n_kv_heads=5),
    },
    "The 2017 encoder layer": {
        "encoder-layer": {"architecture": "encoder-layer"},
        "encoder-layer-1.1e": {"architecture": "encoder-layer", "n_heads": 16, "d_ff": 4096},
    },
    "The classic GPT": {
        "tiny": _gpt(4, 192, 3),
        "small": _gpt(6, 384, 6),
        "150M": _gpt(16, 768, 12),
        "200M": _gpt(16, 896, 14),
        "250M": _gpt(16, 1024, 16),
        "150M_1024": _gpt(16, 768, 12, context=1024),
        "200M_1024": _gpt(16, 896, 14, context=1024),
        "250M_1024": _gpt(16, 1024, 16, context=1024),
        "350M_1024": _gpt(24, 1024, 16, context=1024),
        "500M_1024": _gpt(24, 1280, 16, context=1024),
        "8x1088": _gpt(8, 1088, 17),
        "150M_char100": _gpt(16, 768, 12, vocab_size=100),
        "classic-gpt2-small-row": _gpt(12, 768, 12),
        "classic-gpt2-medium-row": _gpt(24, 1024, 16),
        "classic-gpt2-large-row": _gpt(36, 1280, 20),
        "classic-gpt2-xl-row": _gpt(48, 1600, 25),
    },
    "GPT-2": {
        "distilgpt2": _gpt2(6, 768, 12),
        "gpt2": _gpt2(12, 768, 12),
        "gpt2-medium": _gpt2(24, 1024, 16),
        "gpt2-large": _gpt2(36, 1280, 20),
        "gpt2-xl": _gpt2(48, 1600, 25),
    },
    "GPT-3, taken to have GPT-2's layout": {
        "gpt3-small": _gpt2(12, 768, 12, 2048),
        "gpt3-medium": _gpt2(24, 1024, 16, 2048),
        "gpt3-large": _gpt2(24, 1536, 16, 2048),
        "gpt3-xl": _gpt2(24, 2048, 16, 2048),  # the paper's 24 heads of 128 do not make 2048
        "gpt3-2.7b": _gpt2(32, 2560, 32, 2048),
        "gpt3-6.7b": _gpt2(32, 4096, 32, 2048),
        "gpt3-13b": _gpt2(40, 5120, 40, 2048),  # nor do its 40 of 128 make the printed 5140
        "gpt3-175b": _gpt2(96, 12288, 96, 2048),
    },
    # vocab_size, d_model, n_layers, n_heads, n_kv_heads, d_head, d_ff, context
    "Other public models": {
        "bert-base": _public("bert", "Model", (30522, 768, 12, 12, None, None, 3072, 512)),
        "bert-base-mlm": _public(
            "bert", "ForMaskedLM", (30522, 768, 12, 12, None, None, 3072, 512)
        ),
        "bert-large": _public("bert", "Model", (30522, 1024, 24, 16, None, None, 4096, 512)),
        "t5-small": _public("t5", _T5, (32128, 512, 6, 8, None, 64, 2048, 512)),
        "t5-base": _public("t5", _T5, (32128, 768, 12, 12, None, 64, 3072, 512)),
        "pythia-160m": _public("gpt_neox", _LM, (50304, 768, 12, 12, None, None, 3072, 2048)),
        "llama-2-7b": _public("llama", _LM, (32000, 4096, 32, 32, None, None, 11008, 4096)),
        "llama-2-70b": _public("llama", _LM, (32000, 8192, 80, 64, 8, None, 28672, 4096)),
        "llama-3.1-8b": _public("llama", _LM, (128256, 4096, 32, 32, 8, None, 14336, 131072)),
        "llama-3.1-70b": _public("llama", _LM, (128256, 8192, 80, 64, 8, None, 28672, 131072)),
        "llama-3.1-405b": _public("llama", _LM, (128256, 16384, 126, 128, 8, None, 53248, 131072)),
        "llama-3.2-1b": _public(
            "llama", _LM, (128256, 2048, 16, 32, 8, None, 8192, 131072), tie_word_embeddings=True
        ),
        "mistral-7b-v0.3": _public(
            "mistral", _LM, (32768, 4096, 32, 32, 8, None, 14336, 32768), sliding_window=None
        ),
        "mixtral-8x7b": _public("mixtral", _LM, (32000, 4096, 32, 32, 8, None, 14336, 32768)),
        "gemma-2-2b": _public("gemma2", _LM, (256000, 2304, 26, 8, 4, 256, 9216, 8192)),
        "qwen3-8b": _public("qwen3", _LM, (151936, 4096, 36, 32, 8, 128, 12288, 40960)),
        "qwen3-30b-a3b": _public("qwen3_moe", _LM, (151936, 2048, 48, 32, 4, 128, 6144, 40960)),
        "deepseek-v3": _public(
            "deepseek_v3", _LM, (129280, 7168, 61, 128, None, None, 18432, 163840)
        ),
    },
}

PRESETS = {name: settings for group in GROUPS.values() for name, settings in group.items()}

_ALIASES = {
    **{f"classic-{name}": name for name in GROUPS["The classic GPT"] if "classic" not in name},
    **{f"nanochat-{name}": name for name in GROUPS["nanochat"]},
    "encoder-layer-original": "encoder-layer",
    "gpt2-small": "gpt2",
    "gpt3": "gpt3-175b",
    "gpt3-1.3b": "gpt3-xl",
    "mistral-7b": "mistral-7b-v0.3",
}


def _plain(name: str) -> str:
    """Letter case and separators mean nothing in a name: "GPT-2 XL" is gpt2-xl."""
    return re.sub(r"[-_ ]", "", name.lower())


_SPELLINGS = {_plain(alias): name for alias, name in _ALIASES.items()}
_SPELLINGS |= {_plain(name): name for name in PRESETS}


def find_preset(name: str) -> tuple[str, Settings] | None:
    """A preset's usual name and its config."""
    if usual := _SPELLINGS.get(_plain(name)):
        return usual, PRESETS[usual]
    if depth := re.fullmatch(r"(?:nanochat[-_ ]?)?d([0-9]{1,9})", name.lower()):
        return f"d{int(depth[1])}", _nanochat(int(depth[1]))
    return None


def nearest_presets(name: str) -> list[str]:
    from difflib import get_close_matches

    plain = _plain(name)
    close = [known for known in _SPELLINGS if len(plain) > 2 and known.startswith(plain)]
    close = close or get_close_matches(plain, _SPELLINGS, cutoff=0.55)
    return list(dict.fromkeys(_SPELLINGS[known] for known in close))[:3]
