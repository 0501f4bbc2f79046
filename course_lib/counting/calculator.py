"""`calculate_params`, and the counting exercises' functions under their own names."""

from course_lib.counting import pieces
from course_lib.counting.architectures import (
    encoder_layer_ledger,
    gpt_ledger,
    heads_of_width,
    nanochat_ledger,
)
from course_lib.counting.ledger import Ledger, ParameterCounts
from course_lib.errors import CourseError
from course_lib.sizes import checked_sizes, shown, yes_or_no


def calculate_params(
    vocab_size: int,
    d_model: int,
    n_layers: int,
    *,
    n_heads: int | None = None,
    n_kv_heads: int | None = None,
    d_head: int | None = None,
    d_ff: int | None = None,
    tied: bool = False,
    bias: bool = False,
    norm: str | None = None,
    gated: bool = False,
    n_positions: int | None = None,
) -> ParameterCounts:
    """Count a decoder's parameters. With no options this is nanochat: exactly 2VD + 12LD^2.

    Each option lifts one assumption of that formula:

    - `n_kv_heads`, `d_head`: narrower keys and values, or another head width. Heads are 128 wide
      unless `n_heads` says otherwise.
    - `d_ff`, `gated`: an MLP that is not 4x, or that has a third matrix.
    - `tied`: the head borrows the embedding's table.
    - `bias`: the blocks' linear layers have biases.
    - `norm`: "rms" has a gain, "layer" a gain and a bias, and None neither.
    - `n_positions`: a learned position table with that many rows.
    """
    if norm not in (None, "rms", "layer"):
        raise CourseError(f'norm must be "layer", "rms" or None, not {shown(norm)}.')
    bias, gated, style = yes_or_no("bias", bias), yes_or_no("gated", gated), norm or "rms_bare"
    if n_heads is None:
        n_heads = heads_of_width(128, d_model, n_kv_heads, d_head)
    context = 2048 if n_positions is None else n_positions
    sizes = checked_sizes(vocab_size, d_model, n_layers, n_heads, n_kv_heads, d_head, d_ff, context)
    block = pieces.pre_norm_block(
        sizes, style, pieces.attention(sizes, bias), pieces.mlp(sizes, bias, gated)
    )
    rows = (
        pieces.embedding(sizes),
        *([] if n_positions is None else [pieces.positions(sizes)]),
        *pieces.repeat(block, sizes.n_layers),
        pieces.norm("final_norm", pieces.width(sizes), style),
        pieces.head(sizes, yes_or_no("tied", tied)),
    )
    name = f"{sizes.n_layers} × {sizes.d_model}, {sizes.vocab_size:,} tokens"
    layers = (pieces.attention_layers(sizes),)
    return Ledger(name, "decoder", sizes, rows, layers, "gated" if gated else "gelu").summary()


def gpt2_params(
    vocab_size: int, d_model: int, n_layers: int, context: int, tied: bool = True
) -> int:
    """GPT-2's layout: a position table, all biases, LayerNorms, and a head without bias."""
    return gpt_ledger(
        n_layers, d_model, vocab_size=vocab_size, context=context, bias=True, tied=tied
    ).total


def nanochat_params(depth: int, vocab_size: int = 65536, n_kv_heads: int | None = None) -> int:
    """`n_kv_heads` None means as many as there are query heads."""
    return nanochat_ledger(depth, vocab_size=vocab_size, n_kv_heads=n_kv_heads).total


def encoder_layer_params(d_model: int, n_heads: int, d_ff: int) -> int:
    """The 2017 encoder layer: biases everywhere, and two LayerNorms."""
    return encoder_layer_ledger(d_model, n_heads, d_ff).total


def linear_params(d_in: int, d_out: int, bias: bool = True) -> int:
    """One matrix, and a bias for each output."""
    return d_in * d_out + (d_out if bias else 0)


def rule_of_thumb(vocab_size: int, d_model: int, n_layers: int) -> int:
    """2VD + 12LD^2."""
    return 2 * vocab_size * d_model + 12 * n_layers * d_model**2
