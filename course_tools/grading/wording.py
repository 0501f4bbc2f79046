"""Points, counts and lists as an instructor reads them."""

from collections.abc import Callable, Sequence

Say = Callable[[str], None]  # takes a notice for the command's summary


def number(value: float | None) -> str:
    """Points as people write them: 3, 2.5, 0.67, or nothing."""
    return "" if value is None else f"{round(value, 2) + 0.0:.2f}".rstrip("0").rstrip(".")


def counted(count: float, noun: str) -> str:
    return f"{round(count, 2):,g} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], most: int = 12) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
