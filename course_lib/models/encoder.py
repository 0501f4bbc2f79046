"""The encoder layer of "Attention Is All You Need" (2017): post-norm, ReLU, biases everywhere."""

from jaxtyping import Bool, Float
from torch import Tensor, nn

from course_lib.models.attention import MultiHeadAttention
from course_lib.sizes import head_width, require_dropout, require_sizes


class FeedForward(nn.Module):
    def __init__(self, d_model: int, d_ff: int, dropout: float) -> None:
        super().__init__()
        self.up = nn.Linear(d_model, d_ff)
        self.dropout = nn.Dropout(dropout)
        self.down = nn.Linear(d_ff, d_model)

    def forward(self, x: Float[Tensor, "*batch d_model"]) -> Float[Tensor, "*batch d_model"]:
        return self.down(self.dropout(self.up(x).relu()))


class EncoderLayer(nn.Module):
    """The layer of Problem 1.1, and the same function as `nn.TransformerEncoderLayer`."""

    def __init__(self, d_model: int, n_heads: int, d_ff: int, dropout: float = 0.0) -> None:
        super().__init__()
        require_sizes(d_model=d_model, n_heads=n_heads, d_ff=d_ff)
        head_width(d_model, n_heads)
        require_dropout(dropout)
        self.attention = MultiHeadAttention(d_model, n_heads, dropout=dropout)
        self.attention_norm = nn.LayerNorm(d_model)
        self.mlp = FeedForward(d_model, d_ff, dropout)
        self.mlp_norm = nn.LayerNorm(d_model)
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, x: Float[Tensor, "*batch n d_model"], mask: Bool[Tensor, "... n"] | None = None
    ) -> Float[Tensor, "*batch n d_model"]:
        """In `mask`, True means "may attend". It broadcasts to (batch, n_heads, n, n)."""
        x = self.attention_norm(x + self.dropout(self.attention(x, mask)))
        return self.mlp_norm(x + self.dropout(self.mlp(x)))
