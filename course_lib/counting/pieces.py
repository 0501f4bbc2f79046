"""The pieces that every architecture is built from. Each returns its rows of the ledger."""

from typing import NamedTuple

from course_lib.counting.rows import AttentionLayers, Row
from course_lib.sizes import Sizes


class Axis(NamedTuple):
    """One side of a weight: its name in a formula, and its length."""

    symbol: str
    length: int


def width(sizes: Sizes) -> Axis:
    return Axis("d_model", sizes.d_model)


def vocabulary(sizes: Sizes) -> Axis:
    return Axis("vocab_size", sizes.vocab_size)


def make_row(component: str, part: str, kind: str, axes: list[Axis], bias: Axis | None) -> Row:
    formula = " × ".join(axis.symbol for axis in axes)
    worked = " × ".join(f"{axis.length:,}" for axis in axes)
    if bias:
        formula += f" + {bias.symbol}"
        worked += f" + {bias.length:,}"
    shape = tuple(axis.length for axis in axes)
    return Row(component, part, kind, shape, bias.length if bias else 0, formula, worked)


def table(component: str, part: str, entries: Axis, columns: Axis) -> Row:
    return make_row(component, part, "table", [entries, columns], None)


def linear(component: str, part: str, d_in: Axis, d_out: Axis, bias: bool = False) -> Row:
    return make_row(component, part, "linear", [d_in, d_out], d_out if bias else None)


def norm(component: str, axis: Axis, style: str, part: str = "norm") -> Row:
    """`style` is "layer" (gain and bias), "rms" (gain), or either with "_gain" or "_bare"."""
    kind = "rms_norm" if style.startswith("rms") else "layer_norm"
    if style.endswith("_bare"):
        return Row(component, part, kind, (), 0, "no gain, no bias", "0")
    return make_row(component, part, kind, [axis], axis if style == "layer" else None)


def attention(
    sizes: Sizes, bias: bool = False, output_bias: bool | None = None, name: str = "attention"
) -> list[Row]:
    """Four projections. Heads only divide them up, unless there are fewer for keys and values."""
    d_model = width(sizes)
    queries = Axis("n_heads·d_head", sizes.n_heads * sizes.d_head)
    if queries.length == sizes.d_model:
        queries = d_model
    keys = Axis("n_kv_heads·d_head", sizes.n_kv_heads * sizes.d_head)
    if sizes.n_kv_heads == sizes.n_heads:
        keys = queries
    output_bias = bias if output_bias is None else output_bias
    return [
        linear(f"{name}.query", "attention", d_model, queries, bias),
        linear(f"{name}.key", "attention", d_model, keys, bias),
        linear(f"{name}.value", "attention", d_model, keys, bias),
        linear(f"{name}.output", "attention", queries, d_model, output_bias),
    ]


def head_norms(sizes: Sizes, style: str) -> list[Row]:
    """A norm over each head's queries and keys, with one gain for all heads."""
    d_head = Axis("d_head", sizes.d_head)
    return [norm(f"attention.{of}_norm", d_head, style) for of in ("query", "key")]


def mlp(
    sizes: Sizes,
    bias: bool = False,
    gated: bool = False,
    hidden: Axis | None = None,
    name: str = "mlp",
) -> list[Row]:
    """Up to d_ff and down again. A gated MLP goes up twice and multiplies the two."""
    d_model, hidden = width(sizes), hidden or Axis("d_ff", sizes.d_ff)
    ups = ("gate", "up") if gated else ("up",)
    return [
        *(linear(f"{name}.{up}", "mlp", d_model, hidden, bias) for up in ups),
        linear(f"{name}.down", "mlp", hidden, d_model, bias),
    ]


def experts(sizes: Sizes, n_experts: int, n_active: int, hidden: Axis) -> list[Row]:
    """Many gated MLPs, and a router that sends each token to `n_active` of them."""
    d_model, many = width(sizes), Axis("n_experts", n_experts)
    shapes = {"gate": [d_model, hidden], "up": [d_model, hidden], "down": [hidden, d_model]}
    rows = [
        make_row(f"experts.{name}", "mlp", "linear", [many, *axes], None)
        for name, axes in shapes.items()
    ]
    router = linear("router", "mlp", d_model, many)
    return [router, *(row._replace(active_experts=n_active) for row in rows)]


def pre_norm_block(
    sizes: Sizes, style: str, attention_rows: list[Row], mlp_rows: list[Row]
) -> list[Row]:
    return [
        norm("attention_norm", width(sizes), style),
        *attention_rows,
        norm("mlp_norm", width(sizes), style),
        *mlp_rows,
    ]


def post_norm_block(
    sizes: Sizes, style: str, attention_rows: list[Row], mlp_rows: list[Row]
) -> list[Row]:
    return [
        *attention_rows,
        norm("attention_norm", width(sizes), style),
        *mlp_rows,
        norm("mlp_norm", width(sizes), style),
    ]


def repeat(block: list[Row], times: int, stack: str = "block") -> list[Row]:
    return [row._replace(repeats=times, stack=stack) for row in block if times]


def embedding(sizes: Sizes) -> Row:
    return table("embedding", "embedding", vocabulary(sizes), width(sizes))


def positions(sizes: Sizes) -> Row:
    return table("positions", "positions", Axis("context", sizes.context), width(sizes))


def head(sizes: Sizes, tied: bool, bias: bool = False, d_in: Axis | None = None) -> Row:
    """A score for every token of the vocabulary. Tied, it borrows the embedding's table."""
    row = linear("head", "head", d_in or width(sizes), vocabulary(sizes), bias)
    if not tied:
        return row
    formula, worked = ("vocab_size", f"{sizes.vocab_size:,}") if bias else ("0", "0")
    return row._replace(tied_to="embedding", formula=formula, worked=worked)


def attention_layers(sizes: Sizes, cached: bool = True) -> AttentionLayers:
    values = 2 * sizes.n_kv_heads * sizes.d_head if cached else 0
    return AttentionLayers(
        sizes.n_layers, sizes.n_heads, sizes.n_kv_heads, sizes.d_head, sizes.d_head, values
    )
