"""Ledgers from Hugging Face configs. A count is exact or not given."""

from collections.abc import Mapping
from typing import Any

from course_kit.configs.huggingface import encoders, gpt_like, llama_like
from course_kit.configs.huggingface.config import Config
from course_kit.configs.huggingface.families import FAMILIES
from course_lib.counting.ledger import Ledger
from course_lib.errors import CourseError
from course_lib.sizes import shown

_BUILDERS = {
    "gpt2": gpt_like.gpt2,
    "gpt_neox": gpt_like.gpt_neox,
    "opt": gpt_like.opt,
    "llama": llama_like.llama,
    "mistral": llama_like.mistral,
    "mixtral": llama_like.mixtral,
    "qwen2": llama_like.qwen2,
    "qwen3": llama_like.qwen3,
    "qwen3_moe": llama_like.qwen3_moe,
    "phi3": llama_like.mistral,
    "gemma": llama_like.gemma,
    "gemma2": llama_like.gemma2,
    "gemma3_text": llama_like.gemma3,
    "deepseek_v3": llama_like.deepseek_v3,
    "nanochat": llama_like.nanochat,
    "bert": encoders.bert,
    "roberta": encoders.roberta,
    "distilbert": encoders.distilbert,
    "t5": encoders.t5,
}

# Names that the language model has had, in one family or another.
_LANGUAGE_HEADS = ("ForCausalLM", "LMHeadModel", "WithLMHeadModel", "WithLMHead")


def huggingface_ledger(given: Mapping[str, Any], changes: dict[str, Any]) -> Ledger:
    class_name = _class_name(given)
    named_family, head = _split_class_name(class_name)
    model_type = given.get("model_type") or named_family
    if not isinstance(model_type, str) or model_type not in FAMILIES:
        what = (
            f"The family {shown(model_type)} is unknown" if model_type else "No model_type is set"
        )
        raise CourseError(f"{what}; the known families are {', '.join(FAMILIES)}.")
    for key in ("pruned_heads", "per_layer_config"):
        if given.get(key):
            raise CourseError(f"The config sets {key}, and layers changed so cannot be counted.")

    config = Config({**given, "model_type": model_type}, FAMILIES[model_type], changes)
    body = _BUILDERS[model_type](config, head)
    stem, language = config.family.stem, next(iter(body.heads))
    if not class_name:
        config.notes.append(
            f"The config names no architecture, so this is the language model, {stem}{language}."
        )
    if not class_name or (head in _LANGUAGE_HEADS and head not in body.heads):
        head = language
    if head not in body.heads:
        known = ", ".join(stem + name for name in body.heads)
        raise CourseError(f"The architecture {shown(class_name)} is unknown; choose from {known}.")
    if given.get("quantization_config"):
        config.notes.append("These are the parameters before quantisation, which adds scales.")
    return Ledger(
        model_type,
        stem + head,
        body.sizes,
        (*body.rows, *body.heads[head]),
        tuple(layers for layers in body.attention if layers.n_layers),
        body.activation,
        softcap=bool(config.get("final_logit_softcapping")),
        notes=tuple(config.notes),
    )


def _class_name(given: Mapping[str, Any]) -> str:
    names = given.get("architectures") or [""]
    name = names[0] if isinstance(names, list) else names
    if not isinstance(name, str):
        raise CourseError(f"architectures must be a list of class names, not {shown(names)}.")
    return name


def _split_class_name(name: str) -> tuple[str | None, str]:
    """ "LLaMAForCausalLM" is ("llama", "ForCausalLM"). An unknown beginning gives no head."""
    matches = [key for key in FAMILIES if name.lower().startswith(FAMILIES[key].stem.lower())]
    if not matches:
        return None, ""
    family = max(matches, key=lambda key: len(FAMILIES[key].stem))
    return family, name[len(FAMILIES[family].stem) :].removeprefix("Text")
