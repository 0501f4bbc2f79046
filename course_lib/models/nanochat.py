"""nanochat's architecture, as of October 2025 (karpathy/nanochat, commit a088b7a).

Against GPT-2: rotary positions in place of a table, RMSNorm without a gain, normalised queries
and keys, squared ReLU, no biases, an untied head, and a soft cap on the logits.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from course_lib.errors import CourseError
from course_lib.models.attention import DotProductAttention, merge_heads, split_heads
from course_lib.models.cache import KVCache
from course_lib.sizes import check_groups, check_pairs, head_width, require_sizes

ROPE_BASE = 10_000.0
SOFTCAP = 15.0

Stream = Float[Tensor, "batch n d_model"]
Rotation = tuple[Float[Tensor, "n d_head/2"], Float[Tensor, "n d_head/2"]]  # cosines and sines


@dataclass(frozen=True)
class NanochatConfig:
    vocab_size: int
    d_model: int
    n_layers: int
    n_heads: int
    n_kv_heads: int | None = None  # None: one for each query head. 1 is MQA; between is GQA
    d_ff: int | None = None  # None: 4 * d_model
    context: int = 2048
    tied: bool = False  # the head reuses the embedding's matrix

    def __post_init__(self) -> None:
        require_sizes(vocab_size=self.vocab_size, d_model=self.d_model, n_layers=self.n_layers)
        require_sizes(n_heads=self.n_heads, n_kv_heads=self.kv_heads)
        require_sizes(d_ff=self.mlp_width, context=self.context)
        check_pairs(head_width(self.d_model, self.n_heads))
        check_groups(self.n_heads, self.kv_heads)

    @classmethod
    def from_depth(cls, depth: int, **changes: Any) -> Self:
        """One number sizes the whole model: d20 is `from_depth(20)`."""
        require_sizes(depth=depth)
        d_model = changes.get("d_model", 64 * depth)
        require_sizes(d_model=d_model)
        n_heads = math.ceil(d_model / 128)
        if not changes.keys() & {"n_heads", "d_model"} and d_model % (2 * n_heads):
            raise CourseError(
                f"nanochat has no d{depth}: its width of {d_model} does not divide into "
                f"{n_heads} heads of even width, so try d{depth - 1} or d{depth + 1}."
            )
        sizes = {"vocab_size": 65_536, "d_model": d_model, "n_layers": depth, "n_heads": n_heads}
        return cls(**(sizes | changes))

    @property
    def d_head(self) -> int:
        return self.d_model // self.n_heads

    @property
    def kv_heads(self) -> int:
        return self.n_heads if self.n_kv_heads is None else self.n_kv_heads

    @property
    def mlp_width(self) -> int:
        return 4 * self.d_model if self.d_ff is None else self.d_ff


def rms_norm(width: int) -> nn.RMSNorm:
    return nn.RMSNorm(width, elementwise_affine=False)  # no gain, so no parameters


def rotation_at(positions: Int[Tensor, " n"], d_head: int, dtype: torch.dtype) -> Rotation:
    """How far each pair of channels is turned at each position."""
    speeds = ROPE_BASE ** (-torch.arange(0, d_head, 2, device=positions.device) / d_head)
    angles = positions[:, None] * speeds
    return angles.cos().to(dtype), angles.sin().to(dtype)


def rope(x: Float[Tensor, "... n d_head"], rotation: Rotation) -> Float[Tensor, "... n d_head"]:
    """Turn channels i and i + d_head/2 together: clockwise, where Llama turns the other way."""
    cos, sin = rotation
    first, second = x.chunk(2, dim=-1)
    return torch.cat([first * cos + second * sin, second * cos - first * sin], dim=-1)


class Attention(nn.Module):
    def __init__(self, config: NanochatConfig, layer: int) -> None:
        super().__init__()
        self.layer = layer  # its place in the KV cache
        self.d_head = config.d_head
        self.query = nn.Linear(config.d_model, config.d_model, bias=False)
        self.key = nn.Linear(config.d_model, config.kv_heads * config.d_head, bias=False)
        self.value = nn.Linear(config.d_model, config.kv_heads * config.d_head, bias=False)
        self.query_norm = rms_norm(config.d_head)  # with both at a fixed length,
        self.key_norm = rms_norm(config.d_head)  # no score can grow without bound
        self.attend = DotProductAttention(causal=True)
        self.output = nn.Linear(config.d_model, config.d_model, bias=False)

    def forward(self, x: Stream, rotation: Rotation, cache: KVCache | None = None) -> Stream:
        q = self.query_norm(rope(split_heads(self.query(x), self.d_head), rotation))
        k = self.key_norm(rope(split_heads(self.key(x), self.d_head), rotation))
        v = split_heads(self.value(x), self.d_head)
        if cache is not None:
            k, v = cache.extend(self.layer, k, v)
        return self.output(merge_heads(self.attend(q, k, v)))


class MLP(nn.Module):
    def __init__(self, config: NanochatConfig) -> None:
        super().__init__()
        self.up = nn.Linear(config.d_model, config.mlp_width, bias=False)
        self.down = nn.Linear(config.mlp_width, config.d_model, bias=False)

    def forward(self, x: Stream) -> Stream:
        return self.down(self.up(x).relu().square())


class Block(nn.Module):
    def __init__(self, config: NanochatConfig, layer: int) -> None:
        super().__init__()
        self.attention_norm = rms_norm(config.d_model)
        self.attention = Attention(config, layer)
        self.mlp_norm = rms_norm(config.d_model)
        self.mlp = MLP(config)

    def forward(self, x: Stream, rotation: Rotation, cache: KVCache | None = None) -> Stream:
        x = x + self.attention(self.attention_norm(x), rotation, cache)
        return x + self.mlp(self.mlp_norm(x))


class Nanochat(nn.Module):
    def __init__(self, config: NanochatConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(config.vocab_size, config.d_model)
        self.embedding_norm = rms_norm(config.d_model)
        self.blocks = nn.ModuleList(Block(config, layer) for layer in range(config.n_layers))
        self.final_norm = rms_norm(config.d_model)
        self.head = nn.Linear(config.d_model, config.vocab_size, bias=False)
        self._initialise()
        if config.tied:
            self.head.weight = self.embedding.weight

    def _initialise(self) -> None:
        # A tied matrix is also the head, where entries of size 1 would start far into the cap.
        nn.init.normal_(self.embedding.weight, std=0.02 if self.config.tied else 1.0)
        for name, module in self.named_modules():
            if not isinstance(module, nn.Linear):
                continue
            if name.endswith(("attention.output", "mlp.down", "head")):
                # Each block starts by changing nothing, and the head by favouring no token.
                nn.init.zeros_(module.weight)
            else:
                n_out, n_in = module.weight.shape
                std = min(1.0, math.sqrt(n_out / n_in)) / math.sqrt(n_in)
                nn.init.normal_(module.weight, std=std)

    def input_vectors(self, tokens: Int[Tensor, "batch n"], cache: KVCache | None) -> Stream:
        """One vector for each token. A subclass may also read earlier tokens from the cache."""
        return self.embedding(tokens)

    def forward(
        self, tokens: Int[Tensor, "batch n"], cache: KVCache | None = None
    ) -> Float[Tensor, "batch n vocab_size"]:
        """Score every possible next token, at each position. A cache is read and extended."""
        start = 0 if cache is None else cache.n_tokens
        positions = torch.arange(start, start + tokens.shape[-1], device=tokens.device)
        x = self.embedding_norm(self.input_vectors(tokens, cache))
        rotation = rotation_at(positions, self.config.d_head, x.dtype)
        for block in self.blocks:
            x = block(x, rotation, cache)
        logits = self.head(self.final_norm(x))
        return SOFTCAP * torch.tanh(logits / SOFTCAP)
