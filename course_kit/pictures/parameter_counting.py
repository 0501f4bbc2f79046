"""The pictures and widgets of lesson 09."""

from collections.abc import Callable, Mapping
from typing import Any

from course_kit.drawing import palette
from course_kit.drawing.bars import bar_chart, stacked_bars
from course_kit.drawing.canvas import Canvas
from course_kit.drawing.controls import choice, slider, steps, toggle
from course_kit.drawing.explorer import Explorer, call_student
from course_kit.drawing.picture import WIDTH, Picture
from course_lib import counting
from course_lib.counting import Ledger
from course_lib.counting.rows import PART_NAMES

_COLOURS = (palette.SKY, palette.YELLOW, palette.BLUE, palette.ORANGE, palette.RED, palette.GREEN)
_WIDTHS = (128, 256, 512, 768, 1024, 1280, 1600, 2048, 2560, 4096, 8192, 12288)
_VOCABULARIES = (100, 8000, 32000, 50257, 65536, 128256, 256000)
_CONTEXTS = (256, 1024, 2048, 8192, 32768, 131072)


def block_picture() -> Picture:
    """A block's six matrices to scale, ruled into squares of d_model by d_model."""
    canvas, side = Canvas(WIDTH, 260), 56

    def matrix(x: float, y: float, n_rows: int, n_columns: int, name: str, colour: str) -> None:
        for i in range(n_rows):
            for j in range(n_columns):
                left, top = x + j * side, y + i * side
                canvas.rect(left, top, side, side, palette.tint(colour, 0.25), stroke=palette.PAPER)
                canvas.text(left + side / 2, top + side / 2, "D²", anchor="middle")
        canvas.rect(x, y, n_columns * side, n_rows * side, stroke=colour, stroke_width=2)
        canvas.text(x + n_columns * side / 2, y - 11, name, anchor="middle", bold=True)

    for index, name in enumerate(["W_Q", "W_K", "W_V", "W_O"]):
        matrix(30 + 76 * (index % 2), 24 + 90 * (index // 2), 1, 1, name, palette.BLUE)
    canvas.text(96, 200, "attention: 4 D²", anchor="middle", size=14)
    matrix(260, 24, 1, 4, "up: D × 4D", palette.ORANGE)
    matrix(530, 24, 4, 1, "down: 4D × D", palette.ORANGE)
    canvas.text(400, 200, "MLP: 8 D²", anchor="middle", size=14)
    return canvas.picture(
        "A block is twelve squares, and two thirds of them are the MLP's",
        alt="Four square matrices for attention, and two of four squares each for the MLP.",
    )


def breakdown(ledgers: Mapping[str, Ledger], title: str, shares: bool = False) -> Picture:
    """A bar for each named model, cut into its parts."""
    parts = {name: [m.parts[part] for m in ledgers.values()] for part, name in PART_NAMES.items()}
    present = {
        name: colour for name, colour in zip(parts, _COLOURS, strict=True) if any(parts[name])
    }
    return stacked_bars(
        list(ledgers),
        {name: parts[name] for name in present},
        title=title,
        shares=shares,
        colours=list(present.values()),
        x_label="parameters",
    )


def _parts_chart(ledger: Ledger, caption: str) -> Picture:
    return bar_chart(
        list(PART_NAMES.values()),
        [ledger.parts[part] for part in PART_NAMES],
        title=f"{ledger.total:,} parameters",
        caption=caption,
        fmt=lambda count: f"{count:,.0f}  ({count / ledger.total:.1%})",
        limits=(0, ledger.total),
        colours=_COLOURS,
    )


def _size_controls(vocab_size: int, d_model: int, n_layers: int) -> dict[str, Any]:
    return {
        "d_model": steps("d_model", _WIDTHS, d_model),
        "n_layers": slider("n_layers", 1, 96, n_layers),
        "vocab_size": steps("vocab_size", _VOCABULARIES, vocab_size),
        "context": steps("context", _CONTEXTS, 1024),
        "tied": toggle("tie the head to the embedding"),
    }


def calculator_explorer() -> Explorer:
    """Any decoder's parameters by part, beside the rule of thumb."""
    layouts: dict[str, dict[str, Any]] = {
        "nanochat: matrices only": {},
        "GPT-2: biases, norms, positions": {"bias": True, "norm": "layer"},
    }

    def draw(layout: str, context: int, **sizes: Any) -> Picture:
        extras: dict[str, Any] = layouts[layout] | (
            {"n_positions": context} if layouts[layout] else {}
        )
        ledger = counting.calculate_params(**sizes, **extras).ledger
        error = f"off by {ledger.rule_of_thumb_error:+.2%}"
        verdict = "exact" if ledger.rule_of_thumb == ledger.total else error
        return _parts_chart(ledger, f"2VD + 12LD² gives {ledger.rule_of_thumb:,}: {verdict}.")

    return Explorer(
        "A parameter calculator",
        [
            "This is d20. Double the layers, then go back and double the width. Which costs more?",
            "Move the context under each layout. Why does only one of them answer?",
            "Rebuild GPT-2: 768 wide, 12 layers, 50,257 tokens, tied. You should get 124,439,808.",
            "Go on to GPT-3's 12,288 and 96, with context 2,048. What happens to the error?",
        ],
        {"layout": choice("layout", list(layouts)), **_size_controls(65536, 1280, 20)},
        draw,
    )


def gpt2_count_explorer(gpt2_params: Callable[..., Any] = counting.gpt2_params) -> Explorer:
    """The calculator in GPT-2's layout, with the count of a student's `gpt2_params` beside it."""

    def draw(vocab_size: int, d_model: int, n_layers: int, context: int, tied: bool) -> Picture:
        sizes = vocab_size, d_model, n_layers
        yours = float(call_student(gpt2_params, *sizes, context, tied, shape=()))
        ledger = counting.calculate_params(
            *sizes, n_positions=context, tied=tied, bias=True, norm="layer"
        ).ledger
        gap = yours - ledger.total
        detail = f"off by {gap:+,.0f}, which is {gap / d_model:+,.6g} × d_model" if gap else "exact"
        return _parts_chart(ledger, f"Your gpt2_params gives {yours:,.0f}: {detail}.")

    return Explorer(
        "Your count against the calculator",
        [
            "If you are off, move one control at a time. Which of them change the gap?",
            "A gap that grows with n_layers is inside the block. One that does not is outside it.",
        ],
        _size_controls(50257, 768, 12),
        draw,
    )
