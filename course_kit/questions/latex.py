"""Numbers as a statement prints them, for use between dollar signs."""

from collections.abc import Iterable


def number(value: float) -> str:
    """Exact to ten digits, with thousands separated in a whole number of five digits or more."""
    if round(value, 10) == round(value):
        whole = round(value)
        return f"{whole:,}".replace(",", "{,}") if abs(whole) >= 10_000 else str(whole)
    return f"{value:.10f}".rstrip("0").rstrip(".")


def vector(values: Iterable[float]) -> str:
    """A negative entry is in braces, or its sign would be spaced as a subtraction."""
    entries = (f"{{{entry}}}" if entry[0] == "-" else entry for entry in map(number, values))
    return "(" + r",\ ".join(entries) + ")"


def matrix(rows: Iterable[Iterable[float]]) -> str:
    body = r" \\ ".join(" & ".join(map(number, row)) for row in rows)
    return rf"\begin{{pmatrix}} {body} \end{{pmatrix}}"
