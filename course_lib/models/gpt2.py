"""A GPT-2 style decoder: a learned position table, pre-norm blocks, LayerNorm and GELU.

The defaults give GPT-2 itself. `bias="norm_only", tied=False` gives the course's classic GPT.
"""

import math
from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor, nn

from course_lib.errors import CourseError
from course_lib.models.attention import MultiHeadAttention
from course_lib.models.cache import KVCache
from course_lib.sizes import head_width, require_dropout, require_sizes


@dataclass(frozen=True)
class GPTConfig:
    vocab_size: int
    d_model: int
    n_layers: int
    n_heads: int
    context: int
    d_ff: int | None = None  # None: 4 * d_model
    bias: Literal["all", "norm_only", "none"] = "all"  # the head never has one
    tied: bool = True  # the head reuses the embedding's matrix
    dropout: float = 0.0

    def __post_init__(self) -> None:
        require_sizes(vocab_size=self.vocab_size, d_model=self.d_model, n_layers=self.n_layers)
        require_sizes(n_heads=self.n_heads, context=self.context, d_ff=self.mlp_width)
        head_width(self.d_model, self.n_heads)
        require_dropout(self.dropout)
        if self.bias not in ("all", "norm_only", "none"):
            raise CourseError(f"bias must be 'all', 'norm_only' or 'none', not {self.bias!r}.")

    @property
    def d_head(self) -> int:
        return self.d_model // self.n_heads

    @property
    def mlp_width(self) -> int:
        return 4 * self.d_model if self.d_ff is None else self.d_ff


class MLP(nn.Module):
    def __init__(self, config: GPTConfig) -> None:
        super().__init__()
        self.up = nn.Linear(config.d_model, config.mlp_width, bias=config.bias == "all")
        self.down = nn.Linear(config.mlp_width, config.d_model, bias=config.bias == "all")

    def forward(self, x: Float[Tensor, "batch n d_model"]) -> Float[Tensor, "batch n d_model"]:
        return self.down(F.gelu(self.up(x), approximate="tanh"))  # the form GPT-2 was trained with


class Block(nn.Module):
    def __init__(self, config: GPTConfig, layer: int) -> None:
        super().__init__()
        self.layer = layer  # its place in the KV cache
        self.attention_norm = nn.LayerNorm(config.d_model, bias=config.bias != "none")
        self.attention = MultiHeadAttention(
            config.d_model,
            config.n_heads,
            causal=True,
            bias=config.bias == "all",
            dropout=config.dropout,
        )
        self.mlp_norm = nn.LayerNorm(config.d_model, bias=config.bias != "none")
        self.mlp = MLP(config)
        self.dropout = nn.Dropout(config.dropout)

    def forward(
        self, x: Float[Tensor, "batch n d_model"], cache: KVCache | None = None
    ) -> Float[Tensor, "batch n d_model"]:
        x = x + self.dropout(self.attention(self.attention_norm(x), cache=cache, layer=self.layer))
        return x + self.dropout(self.mlp(self.mlp_norm(x)))


class GPT(nn.Module):
    def __init__(self, config: GPTConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(config.vocab_size, config.d_model)
        self.positions = nn.Embedding(config.context, config.d_model)
        self.dropout = nn.Dropout(config.dropout)
        self.blocks = nn.ModuleList(Block(config, layer) for layer in range(config.n_layers))
        self.final_norm = nn.LayerNorm(config.d_model, bias=config.bias != "none")
        self.head = nn.Linear(config.d_model, config.vocab_size, bias=False)
        if config.tied:
            self.head.weight = self.embedding.weight
        self._initialise()

    def _initialise(self) -> None:
        for name, module in self.named_modules():
            if isinstance(module, nn.Linear | nn.Embedding):
                std = 0.02
                if name.endswith(("attention.output", "mlp.down")):
                    # 2 * n_layers of these add to the residual stream; their sum should not grow.
                    std /= math.sqrt(2 * self.config.n_layers)
                nn.init.normal_(module.weight, std=std)
            if isinstance(module, nn.Linear) and module.bias is not None:
                nn.init.zeros_(module.bias)

    def forward(
        self, tokens: Int[Tensor, "batch n"], cache: KVCache | None = None
    ) -> Float[Tensor, "batch n vocab_size"]:
        """Score every possible next token, at each position. A cache is read and extended."""
        start = 0 if cache is None else cache.n_tokens
        end = start + tokens.shape[-1]
        if end > self.config.context:
            raise CourseError(
                f"The position table has {self.config.context} rows, too few for {end} tokens."
            )
        positions = torch.arange(start, end, device=tokens.device)
        x = self.dropout(self.embedding(tokens) + self.positions(positions))
        for block in self.blocks:
            x = block(x, cache)
        return self.head(self.final_norm(x))
