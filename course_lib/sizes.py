"""A transformer's sizes, and the checks that they make sense together."""

import operator
from numbers import Integral
from typing import Any, NamedTuple

from course_lib.errors import CourseError

LARGEST_SIZE = 10**12  # far beyond any model; keeps every product within a float's range


class Sizes(NamedTuple):
    vocab_size: int  # 0 where there is no embedding
    d_model: int
    n_layers: int
    n_heads: int
    n_kv_heads: int
    d_head: int
    d_ff: int
    context: int


def shown(value: object) -> str:
    """A value as an error message quotes it: on one line, and short."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def whole(name: str, value: Any, least: int = 1) -> int:
    """`value` as an int. NumPy's integers and whole floats pass; True and "12" do not."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        kind = "a positive whole number" if least == 1 else f"a whole number from {least} up"
        text = "the text " if isinstance(value, str) else ""
        raise CourseError(f"{name} must be {kind}, not {text}{shown(value)}.")
    if value > LARGEST_SIZE:
        raise CourseError(f"{name} is too large: the limit is {LARGEST_SIZE:,}.")
    return operator.index(value)


def yes_or_no(name: str, value: object) -> bool:
    if value not in (True, False):
        raise CourseError(f"{name} must be true or false, not {shown(value)}.")
    return bool(value)


def require_sizes(**sizes: object) -> None:
    """Like `whole`, for sizes that are used as they were given, so that 12.0 is refused too."""
    for name, size in sizes.items():
        if not isinstance(size, Integral):
            raise CourseError(f"{name} must be a positive whole number, not {shown(size)}.")
        whole(name, size)


def require_dropout(dropout: float) -> None:
    if not 0 <= dropout <= 1:
        raise CourseError(f"dropout is a probability, from 0 to 1, not {dropout!r}.")


def head_width(d_model: int, n_heads: int) -> int:
    """The width of one head. A width that the heads cannot share equally is refused."""
    if n_heads < 1 or d_model % n_heads:
        raise CourseError(
            f"A width of {d_model} does not divide into {n_heads} heads; "
            "attention needs equal heads."
        )
    return d_model // n_heads


def check_groups(n_heads: int, n_kv_heads: int) -> None:
    """Each KV head must serve the same number of query heads."""
    if n_heads < 1 or n_heads % n_kv_heads:
        raise CourseError(f"{n_heads} query heads cannot share {n_kv_heads} KV heads equally.")


def check_pairs(d_head: int) -> None:
    if d_head % 2:
        raise CourseError(
            f"RoPE turns channels in pairs, so a head's width must be even, not {d_head}."
        )


def checked_sizes(
    vocab_size: int,
    d_model: int,
    n_layers: int,
    n_heads: int,
    n_kv_heads: int | None,
    d_head: int | None,
    d_ff: int | None,
    context: int,
) -> Sizes:
    """Fill in what is None: a KV head for each head, heads that share d_model, and a 4x MLP."""
    d_model, n_heads = whole("d_model", d_model), whole("n_heads", n_heads)
    sizes = Sizes(
        whole("vocab_size", vocab_size),
        d_model,
        whole("n_layers", n_layers),
        n_heads,
        n_heads if n_kv_heads is None else whole("n_kv_heads", n_kv_heads),
        head_width(d_model, n_heads) if d_head is None else whole("d_head", d_head),
        4 * d_model if d_ff is None else whole("d_ff", d_ff),
        whole("context", context),
    )
    check_groups(n_heads, sizes.n_kv_heads)
    return sizes
