"""Small models with weights far from their initial ones, which would hide most mistakes."""

import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from course_lib.models import GPT, GPTConfig, Nanochat, NanochatConfig

SHARED = Path(__file__).resolve().parents[4] / "shared" / "data"


def randomised(model, std=0.3):
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.normal_(std=std, generator=generator)
            if parameter.ndim == 1:
                parameter += 0.5
    return model.eval()


def small_gpt(**changes):
    sizes = {"vocab_size": 41, "d_model": 24, "n_layers": 2, "n_heads": 4, "context": 16}
    return randomised(GPT(GPTConfig(**sizes | changes)))


def small_nanochat(**changes):
    sizes = {"vocab_size": 41, "d_model": 24, "n_layers": 2, "n_heads": 4, "context": 16}
    return randomised(Nanochat(NanochatConfig(**sizes | {"n_kv_heads": 2} | changes)))


both_decoders = pytest.mark.parametrize("build", [small_gpt, small_nanochat])


def some_tokens(*shape):
    return torch.randint(41, shape, generator=torch.Generator().manual_seed(1))


def n_parameters(model):
    return sum(parameter.numel() for parameter in model.parameters())


def transformers_gpt2(**changes):
    from transformers import GPT2Config, GPT2LMHeadModel

    sizes = {"vocab_size": 41, "n_embd": 24, "n_layer": 2, "n_head": 4, "n_positions": 16}
    config = GPT2Config(**sizes | changes, bos_token_id=0, eos_token_id=0)
    config._attn_implementation = "eager"
    return randomised(GPT2LMHeadModel(config))


def upstream_sample():
    """(facts, tensors) recorded from the original nanochat."""
    if not (SHARED / "nanochat_tiny.json").exists():
        pytest.skip("needs nanochat_tiny.* in ../shared/data, which is not part of the project")
    facts = json.loads((SHARED / "nanochat_tiny.json").read_text(encoding="utf-8"))
    return facts, load_file(SHARED / "nanochat_tiny.safetensors")
