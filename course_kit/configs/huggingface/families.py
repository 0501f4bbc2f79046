"""Each family's keys, and the defaults of its config class in transformers 5."""

from course_kit.configs.huggingface.config import GROUPED_KEYS, KEYS, Family

_TIED = {"tie_word_embeddings": True}
_GEMMA_WINDOW = {"sliding_window": 4096, **_TIED}
_QWEN_WINDOW = {"sliding_window": 4096, "max_window_layers": 28}
_BERT = {"type_vocab_size": 2, **_TIED}


def _renamed(**keys: str) -> tuple[tuple[str, str], ...]:
    """A family with names of its own answers to the usual ones too."""
    return tuple((GROUPED_KEYS[setting], key) for setting, key in keys.items())


_GPT2 = {"d_model": "n_embd", "n_layers": "n_layer", "n_heads": "n_head", "context": "n_positions"}
_DISTILBERT = {"d_model": "dim", "n_layers": "n_layers", "n_heads": "n_heads"}
_T5 = {"d_model": "d_model", "n_layers": "num_layers", "n_heads": "num_heads", "d_head": "d_kv"}

FAMILIES = {
    "gpt2": Family(
        "GPT2",
        KEYS | _GPT2 | {"d_ff": "n_inner"},
        (50257, 768, 12, 12, None, None, None, 1024),
        {"summary_use_proj": True, "summary_proj_to_labels": True, **_TIED},
        _renamed(**_GPT2),
    ),
    "gpt_neox": Family(
        "GPTNeoX", KEYS, (50432, 6144, 44, 64, None, None, 24576, 2048), {"attention_bias": True}
    ),
    "opt": Family(
        "OPT",
        KEYS | {"d_ff": "ffn_dim"},
        (50272, 768, 12, 12, None, None, 3072, 2048),
        {
            "do_layer_norm_before": True,
            "enable_bias": True,
            "layer_norm_elementwise_affine": True,
            **_TIED,
        },
    ),
    "llama": Family("Llama", GROUPED_KEYS, (32000, 4096, 32, 32, None, None, 11008, 2048), {}),
    "mistral": Family(
        "Mistral",
        GROUPED_KEYS,
        (32000, 4096, 32, 32, 8, None, 14336, 131072),
        {"sliding_window": 4096},
    ),
    "mixtral": Family(
        "Mixtral",
        GROUPED_KEYS,
        (32000, 4096, 32, 32, 8, None, 14336, 131072),
        {"num_local_experts": 8, "num_experts_per_tok": 2},
        (("num_experts", "num_local_experts"),),
    ),
    "qwen2": Family(
        "Qwen2", GROUPED_KEYS, (151936, 4096, 32, 32, 32, None, 22016, 32768), _QWEN_WINDOW
    ),
    "qwen3": Family(
        "Qwen3", GROUPED_KEYS, (151936, 4096, 32, 32, 32, 128, 22016, 32768), _QWEN_WINDOW
    ),
    "qwen3_moe": Family(
        "Qwen3Moe",
        GROUPED_KEYS,
        (151936, 2048, 24, 32, 4, None, 6144, 32768),
        {
            "num_experts": 128,
            "num_experts_per_tok": 8,
            "moe_intermediate_size": 768,
            "decoder_sparse_step": 1,
            "sliding_window": 4096,
        },
        (("num_local_experts", "num_experts"),),
    ),
    "phi3": Family("Phi3", GROUPED_KEYS, (32064, 3072, 32, 32, None, None, 8192, 4096), {}),
    "gemma": Family("Gemma", GROUPED_KEYS, (256000, 3072, 28, 16, 16, 256, 24576, 8192), _TIED),
    "gemma2": Family(
        "Gemma2",
        GROUPED_KEYS,
        (256000, 2304, 26, 8, 4, 256, 9216, 8192),
        {"final_logit_softcapping": 30.0, **_GEMMA_WINDOW},
    ),
    "gemma3_text": Family(
        "Gemma3",
        GROUPED_KEYS,
        (262208, 2304, 26, 8, 4, 256, 9216, 131072),
        {"sliding_window_pattern": 6, **_GEMMA_WINDOW},
    ),
    "deepseek_v3": Family(
        "DeepseekV3",
        KEYS,
        (129280, 7168, 61, 128, None, None, 18432, 4096),
        {
            "q_lora_rank": 1536,
            "kv_lora_rank": 512,
            "qk_nope_head_dim": 128,
            "qk_rope_head_dim": 64,
            "v_head_dim": 128,
            "first_k_dense_replace": 3,
            "n_routed_experts": 256,
            "n_shared_experts": 1,
            "num_experts_per_tok": 8,
            "moe_intermediate_size": 2048,
        },
        (("num_local_experts", "n_routed_experts"),),
    ),
    "nanochat": Family(
        "NanoChat",
        GROUPED_KEYS,
        (50304, 768, 12, 6, None, None, 8192, 2048),
        {"final_logit_softcapping": 15.0},
    ),
    "bert": Family("Bert", KEYS, (30522, 768, 12, 12, None, None, 3072, 512), _BERT),
    "roberta": Family("Roberta", KEYS, (50265, 768, 12, 12, None, None, 3072, 512), _BERT),
    "distilbert": Family(
        "DistilBert",
        KEYS | _DISTILBERT | {"d_ff": "hidden_dim"},
        (30522, 768, 6, 12, None, None, 3072, 512),
        _TIED,
        _renamed(**_DISTILBERT),
    ),
    "t5": Family(
        "T5",
        KEYS | _T5 | {"d_ff": "d_ff", "context": "n_positions"},
        (32128, 512, 6, 8, None, 64, 2048, 512),
        {"relative_attention_num_buckets": 32, "feed_forward_proj": "relu", **_TIED},
        _renamed(**_T5),
    ),
}
