"""The pictures and widget of lesson 11."""

from collections.abc import Callable, Mapping
from typing import Any

from course_kit.drawing import palette
from course_kit.drawing.bars import stacked_bars
from course_kit.drawing.canvas import Canvas, column
from course_kit.drawing.controls import steps
from course_kit.drawing.explorer import Explorer, call_student
from course_kit.drawing.picture import WIDTH, Picture
from course_lib import counting
from course_lib.counting import Ledger, encoder_layer_ledger

_PARTS = {"attention": "attention", "mlp": "feed-forward", "norm": "norms"}
_COLOURS = (palette.BLUE, palette.ORANGE, palette.RED)
_MOST_CUTS = 32


def matrices_picture(
    d_model: int, n_heads: int, d_ff: int, title: str, scale: float = 1 / 16
) -> Picture:
    """The layer's six matrices at `scale` pixels an entry, with the cuts between heads."""
    side = d_model * scale
    canvas = Canvas(WIDTH, max(side, 20) + 22)
    canvas.record(d_model, n_heads, d_ff)
    x, step = 1.0, max(side, 22) + 8
    for name in "QKVO":
        canvas.rect(x, 20, side, side, palette.tint(palette.BLUE, 0.2), stroke=palette.BLUE)
        for head in range(1, min(n_heads, _MOST_CUTS)):
            at = side * head / min(n_heads, _MOST_CUTS)
            ends = (
                [(x, 20 + at), (x + side, 20 + at)]
                if name == "O"
                else [(x + at, 20), (x + at, 20 + side)]
            )
            canvas.line(ends, palette.BLUE, width=0.5)
        canvas.text(x + side / 2, 9, name, anchor="middle")
        x += step
    for name in ("up", "down, on its side"):
        canvas.rect(
            x + 8, 20, d_ff * scale, side, palette.tint(palette.ORANGE, 0.3), stroke=palette.ORANGE
        )
        canvas.text(x + 8, 9, name)
        x += max(d_ff * scale, 22) + 8
    return canvas.picture(
        title, f"{title}. Four squares of {d_model}, and two {d_model} by {d_ff}."
    )


def layer_bars(layers: Mapping[str, Ledger], title: str, caption: str = "") -> Picture:
    """A bar for each named layer, cut into attention, feed-forward and norms."""
    parts = {name: [m.parts[part] for m in layers.values()] for part, name in _PARTS.items()}
    return stacked_bars(list(layers), parts, title=title, caption=caption, colours=_COLOURS)


def comparison_explorer(
    encoder_layer_params: Callable[..., Any] = counting.encoder_layer_params,
) -> Explorer:
    """Two layers side by side. `encoder_layer_params(d_model, n_heads, d_ff)` gives the change."""
    options = {
        "d_model": ([128, 256, 384, 512, 640, 768, 1024], 512),
        "n_heads": ([1, 2, 4, 8, 16, 32], 8),
        "d_ff": ([256, 512, 1024, 2048, 3072, 4096, 5120], 2048),
    }

    def draw(**values: int) -> Picture:
        sizes = {side: [values[f"{name}_{side}"] for name in options] for side in "AB"}
        a, b = (float(call_student(encoder_layer_params, *s, shape=())) for s in sizes.values())
        layers = {side: encoder_layer_ledger(*s) for side, s in sizes.items()}
        agrees = [a, b] == [layer.total for layer in layers.values()]
        change = f" ({b / a - 1:+.2%})" if a else ""
        bars = layer_bars(
            layers,
            f"From A to B: {b - a:+,.0f} parameters{change}",
            f"encoder_layer_params gives {a:,.0f} and {b:,.0f}"
            + (", as the bars do." if agrees else ", which is not what the bars show."),
        )
        pictures = [
            matrices_picture(d, heads, d_ff, f"{side}: {heads} × {d // heads} in attention", 1 / 24)
            for side, (d, heads, d_ff) in sizes.items()
        ]
        return column(bars, *pictures, gap=8)

    controls = {
        f"{name}_{side}": steps(f"{side}: {name}", *option)
        for name, option in options.items()
        for side in "AB"
    }
    controls["d_ff_B"].value = 3072
    return Explorer(
        "Two layers compared",
        [
            "Give B every number of heads in turn. What changes in the picture, and what does not?",
            "Make B the layer of part (e). Then reach about its total by d_model alone.",
            "At which d_ff do attention and the feed-forward network weigh about the same?",
        ],
        controls,
        draw,
    )
