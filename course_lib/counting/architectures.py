"""The ledgers of the course's three models: the 2017 encoder layer, the GPT and nanochat."""

import math

from course_lib.counting import pieces
from course_lib.counting.ledger import Ledger
from course_lib.errors import CourseError
from course_lib.sizes import check_pairs, checked_sizes, shown, whole, yes_or_no


def encoder_layer_ledger(
    d_model: int = 512,
    n_heads: int = 8,
    d_ff: int = 2048,
    *,
    n_layers: int = 1,
    context: int = 512,
) -> Ledger:
    """Attention and an MLP, each followed by a LayerNorm, with biases everywhere."""
    sizes = checked_sizes(1, d_model, n_layers, n_heads, None, None, d_ff, context)
    sizes = sizes._replace(vocab_size=0)
    block = pieces.post_norm_block(
        sizes, "layer", pieces.attention(sizes, bias=True), pieces.mlp(sizes, bias=True)
    )
    rows = tuple(pieces.repeat(block, sizes.n_layers))
    layers = pieces.attention_layers(sizes, cached=False)
    return Ledger("encoder layer", "2017 encoder layer", sizes, rows, (layers,), "relu")


def gpt_ledger(
    n_layers: int,
    d_model: int,
    n_heads: int | None = None,
    *,
    vocab_size: int = 50304,
    context: int = 256,
    bias: bool | str | None = None,
    tied: bool = False,
    d_ff: int | None = None,
    n_kv_heads: int | None = None,
    d_head: int | None = None,
) -> Ledger:
    """A position table, pre-norm blocks and a final LayerNorm. The defaults are the classic GPT.

    With `bias` True or "all", linear layers and norms have one, as in GPT-2. With None or
    "norm_only" only the norms do, and with False or "none" nothing does. The head never has one.
    """
    if bias not in (True, "all", None, "norm_only", False, "none"):
        raise CourseError(f"bias must be true, false or norm_only, not {shown(bias)}.")
    linear_bias = bias in (True, "all")
    style = "layer_gain" if bias in (False, "none") else "layer"
    if n_heads is None:
        n_heads = heads_of_width(64, d_model, n_kv_heads, d_head)
    sizes = checked_sizes(vocab_size, d_model, n_layers, n_heads, n_kv_heads, d_head, d_ff, context)
    block = pieces.pre_norm_block(
        sizes, style, pieces.attention(sizes, linear_bias), pieces.mlp(sizes, linear_bias)
    )
    rows = (
        pieces.embedding(sizes),
        pieces.positions(sizes),
        *pieces.repeat(block, sizes.n_layers),
        pieces.norm("final_norm", pieces.width(sizes), style),
        pieces.head(sizes, yes_or_no("tied", tied)),
    )
    biases = "biases in the norms only" if style == "layer" else "no biases"
    architecture = "GPT-2 layout" if linear_bias else f"classic GPT, {biases}"
    return Ledger("GPT", architecture, sizes, rows, (pieces.attention_layers(sizes),))


def nanochat_ledger(
    depth: int,
    *,
    vocab_size: int = 65536,
    n_kv_heads: int | None = None,
    tied: bool = False,
    d_ff: int | None = None,
    context: int = 2048,
    n_layers: int | None = None,
    d_model: int | None = None,
    n_heads: int | None = None,
    d_head: int | None = None,
) -> Ledger:
    """nanochat of October 2025. The depth sets the layers, the width and the heads unless given."""
    depth = whole("depth", depth)
    d_model = 64 * depth if d_model is None else whole("d_model", d_model)
    if n_heads is None:
        n_heads = math.ceil(d_model / (128 if d_head is None else whole("d_head", d_head)))
        if d_model % n_heads and d_head is None:
            fix = "an even depth always does" if d_model == 64 * depth else "give n_heads"
            raise CourseError(
                f"nanochat d{depth} has a width of {d_model}, which does not divide into its "
                f"{n_heads} heads; {fix}."
            )
    n_layers = depth if n_layers is None else n_layers
    sizes = checked_sizes(vocab_size, d_model, n_layers, n_heads, n_kv_heads, d_head, d_ff, context)
    check_pairs(sizes.d_head)
    attention = [*pieces.attention(sizes), *pieces.head_norms(sizes, "rms_bare")]
    block = pieces.pre_norm_block(sizes, "rms_bare", attention, pieces.mlp(sizes))
    rows = (
        pieces.embedding(sizes),
        pieces.norm("embedding_norm", pieces.width(sizes), "rms_bare", part="embedding"),
        *pieces.repeat(block, sizes.n_layers),
        pieces.norm("final_norm", pieces.width(sizes), "rms_bare"),
        pieces.head(sizes, yes_or_no("tied", tied)),
    )
    layers = (pieces.attention_layers(sizes),)
    return Ledger(f"d{depth}", "nanochat", sizes, rows, layers, "relu2", softcap=True)


def heads_of_width(usual: int, d_model: int, n_kv_heads: int | None, d_head: int | None) -> int:
    """A number of heads where none was given: as many of the usual width as fill d_model."""
    d_model = whole("d_model", d_model)
    n_heads, left = divmod(d_model, usual if d_head is None else whole("d_head", d_head))
    if not left:
        return n_heads
    if n_kv_heads is None and d_head is None:
        return 1  # any number gives the same count
    raise CourseError("Give n_heads too: with n_kv_heads or d_head, the count depends on it.")
