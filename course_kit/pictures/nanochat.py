"""The pictures and widget of lesson 10."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import torch

from course_kit.drawing import palette
from course_kit.drawing.canvas import Canvas, column
from course_kit.drawing.controls import choice, slider, steps
from course_kit.drawing.explorer import Explorer, call_student
from course_kit.drawing.picture import WIDTH, Picture
from course_lib import counting
from course_lib.models.measure import TraceRow, trace
from course_lib.models.nanochat import Nanochat, NanochatConfig

Rows = Mapping[str, TraceRow]

_TOP, _BOX, _PITCH = 42, 33, 54  # the first box's y, a box's height, and from one box to the next
_BLOCK = "blocks.0."


def _traced(model: Nanochat, tokens: torch.Tensor) -> Rows:
    return {row.name: row for row in trace(model, tokens)}


def _wire(canvas: Canvas, x: float, level: int, shape: tuple[int, ...], length: float = 0) -> None:
    """The arrow that leaves a box at this level, and the shape of the tensor on it."""
    y = _TOP + level * _PITCH + _BOX
    canvas.arrow([(x + 9, y), (x + 9, y + _PITCH - _BOX + length)], width=1.2)
    canvas.text(x + 16, y + 10, shape, size=11)
    canvas.record(shape)


def _step(
    canvas: Canvas,
    x: float,
    width: float,
    level: int,
    label: str,
    shape: tuple[int, ...],
    count: int = 0,
    colour: str = palette.GREY,
) -> None:
    """A box with its parameter count, if it has any, and what comes out of it."""
    y, centre = _TOP + level * _PITCH, x + width / 2
    canvas.box(x, y, width, _BOX, "", colour, dashed=not count)
    canvas.text(centre, y + (10 if count else _BOX / 2), label, size=12, anchor="middle")
    if count:
        canvas.text(centre, y + 24, f"{count:,}", size=12, anchor="middle", bold=True)
    canvas.record(count)
    _wire(canvas, x, level, shape)


def _part(
    canvas: Canvas, x: float, width: float, level: int, row: TraceRow, colour: str = palette.GREY
) -> None:
    label = row.name.rpartition(".")[2] + (f", tied to {row.tied_to}" if row.tied_to else "")
    _step(canvas, x, width, level, label, row.output_shape, row.n_parameters, colour)


def _heading(canvas: Canvas, x: float, text: str, shape: tuple[int, ...]) -> None:
    canvas.text(x, 10, text, size=12.5, bold=True)
    _wire(canvas, x, -1, shape)


def _skip(canvas: Canvas, x: float, width: float, level: int, shape: tuple[int, ...]) -> None:
    """The residual connection: from above the first box, round the side, to an addition."""
    _step(canvas, x, width, level, "add the input", shape)
    y = _TOP + level * _PITCH + _BOX / 2
    canvas.arrow([(x + 9, 27), (x - 13, 27), (x - 13, y), (x, y)], width=1.2)


def _whole_model(canvas: Canvas, rows: Rows, n_layers: int) -> None:
    x, width, block = 1, 150, rows["blocks.0"]
    _heading(canvas, x, "The model", rows["embedding"].input_shape)
    _part(canvas, x, width, 0, rows["embedding"], palette.SKY)
    _part(canvas, x, width, 1, rows["embedding_norm"])
    label, count = f"{n_layers} blocks, in turn", n_layers * block.n_parameters
    _step(canvas, x, width, 2, label, block.output_shape, count, palette.YELLOW)
    _part(canvas, x, width, 3, rows["final_norm"])
    _part(canvas, x, width, 4, rows["head"], palette.SKY)
    _step(canvas, x, width, 5, "softcap", rows["head"].output_shape)


def _attention_half(canvas: Canvas, rows: Rows) -> None:
    x, width, narrow, name = 188, 360, 116, _BLOCK + "attention"
    attention = rows[name]
    heading = f"Each block: attention ({attention.n_parameters:,}), and then its"
    _heading(canvas, x, heading, attention.input_shape)
    _part(canvas, x, width, 0, rows[name + "_norm"])
    colours = {"query": palette.QUERY, "key": palette.KEY, "value": palette.VALUE}
    for index, (part, colour) in enumerate(colours.items()):
        left = x + index * (width - narrow) / 2
        if index:
            _wire(canvas, left, 0, attention.input_shape)
        _part(canvas, left, narrow, 1, rows[f"{name}.{part}"], colour)
        # The values pass through no module after the split. They have the keys' shape.
        heads = rows[f"{name}.{'query' if part == 'query' else 'key'}_norm"].output_shape
        _step(canvas, left, narrow, 2, "split" if part == "value" else "split, RoPE, norm", heads)
    output = rows[name + ".output"]
    _step(canvas, x, width, 3, "causal attention, then merge the heads", output.input_shape)
    _part(canvas, x, width, 4, output, palette.OUTPUT)
    _skip(canvas, x, width, 5, attention.output_shape)


def _mlp_half(canvas: Canvas, rows: Rows) -> None:
    x, width, name = 576, 134, _BLOCK + "mlp"
    _heading(canvas, x, f"MLP ({rows[name].n_parameters:,})", rows[name].input_shape)
    _part(canvas, x, width, 0, rows[name + "_norm"])
    _part(canvas, x, width, 1, rows[name + ".up"], palette.ORANGE)
    _step(canvas, x, width, 2, "ReLU, squared", rows[name + ".down"].input_shape)
    _part(canvas, x, width, 3, rows[name + ".down"], palette.ORANGE)
    _skip(canvas, x, width, 4, rows["blocks.0"].output_shape)


def _total(rows: Rows, n_layers: int) -> int:
    ends = rows["embedding"].n_parameters + rows["head"].n_parameters
    return ends + n_layers * rows["blocks.0"].n_parameters


def _diagram(rows: Rows, n_layers: int, title: str = "", caption: str = "") -> Picture:
    canvas = Canvas(WIDTH, _TOP + 6 * _PITCH + 4)
    # The panel is the box of blocks, opened up.
    y = _TOP + 2 * _PITCH
    pale = palette.tint(palette.YELLOW, 0.12)
    canvas.line([(151, y + 4), (167, y - 22), (167, y + 55), (151, y + 29)], pale, fill=pale)
    canvas.rect(167, 0, WIDTH - 168, canvas.height - 1, pale, stroke=palette.GREY, radius=8)
    for start, end in ((y + 4, y - 22), (y + 29, y + 55)):
        canvas.line([(151, start), (167, end)], palette.GREY, width=1)
    _whole_model(canvas, rows, n_layers)
    _attention_half(canvas, rows)
    _mlp_half(canvas, rows)
    alt = (
        f"nanochat with {_total(rows, n_layers):,} parameters: an embedding of "
        f"{rows['embedding'].n_parameters:,}, {n_layers} blocks of "
        f"{rows['blocks.0'].n_parameters:,} each, and a head. A block is attention and then an "
        f"MLP, and keeps the shape {rows['blocks.0'].output_shape}."
    )
    return canvas.picture(title, alt, caption)


def architecture_diagram(model: Nanochat, tokens: torch.Tensor) -> Picture:
    """Run the model on the tokens, and draw the shapes and counts that were seen. Meta will do."""
    rows, n_layers = _traced(model, tokens), model.config.n_layers
    return _diagram(
        rows,
        n_layers,
        f"Where the {_total(rows, n_layers):,} parameters are, and the shape on every arrow",
        "Bold numbers are parameters. A dashed box has none.",
    )


def sharing_diagram(readers: Mapping[str, Sequence[int]], title: str) -> Picture:
    """For each named scheme, which KV head each query head reads."""
    canvas, left = Canvas(WIDTH, 92 * len(readers) - 14), 170
    for index, (name, reads) in enumerate(readers.items()):
        y, room, n_kv_heads = 92 * index + 1, WIDTH - left, max(reads) + 1
        canvas.paragraph(0, y + 20, name, left - 20)
        for head, source in enumerate(reads):
            x = left + room * (head + 0.5) / len(reads)
            canvas.line([(x, y + 24), (left + room * (source + 0.5) / n_kv_heads, y + 50)])
            canvas.box(x - 22, y, 44, 24, f"Q {head}", palette.QUERY, size=12)
        for source in range(n_kv_heads):
            x = left + room * (source + 0.5) / n_kv_heads
            canvas.box(x - 24, y + 50, 48, 24, f"KV {source}", palette.KEY, size=12)
        canvas.record(reads)
    told = " ".join(f"{name}: they read KV heads {list(reads)}." for name, reads in readers.items())
    return canvas.picture(title, f"{title}. {told}")


@cache
def _one_block(depth: int, vocab_size: int, n_kv_heads: int) -> Rows:
    """Blocks are all alike, and tracing one is quick enough for a slider."""
    config = NanochatConfig.from_depth(
        depth, n_layers=1, vocab_size=vocab_size, n_kv_heads=n_kv_heads
    )
    with torch.device("meta"):
        return _traced(Nanochat(config), torch.zeros(1, config.context, dtype=torch.long))


def _strip(cells: Mapping[str, str]) -> Picture:
    """A table of one row."""
    canvas, x = Canvas(WIDTH, 42), 0.0
    needed = [max(canvas.text_width(text, bold=True) for text in cell) for cell in cells.items()]
    spare = (WIDTH - sum(needed)) / len(cells)
    for (name, value), width in zip(cells.items(), needed, strict=True):
        centre = x + (width + spare) / 2
        canvas.text(centre, 9, name, size=12, colour=palette.MUTED, anchor="middle")
        canvas.text(centre, 31, value, bold=True, anchor="middle")
        x += width + spare
    canvas.line([(0, 19), (WIDTH, 19)], palette.GREY, width=1)
    return canvas.picture(alt=", ".join(f"{name} {value}" for name, value in cells.items()))


def depth_explorer(nanochat_params: Callable[..., Any] = counting.nanochat_params) -> Explorer:
    """The diagram at any depth, with `nanochat_params(depth, vocab_size, n_kv_heads)` beside it."""

    def draw(depth: int, vocab_size: int, sharing: str) -> Picture:
        config = NanochatConfig.from_depth(depth)
        fewer = [n for n in range(1, config.n_heads) if config.n_heads % n == 0]
        n_kv_heads = {"none": config.n_heads, "groups": max(fewer, default=1), "all": 1}[sharing]
        formula = float(call_student(nanochat_params, depth, vocab_size, n_kv_heads, shape=()))
        rows = _one_block(depth, vocab_size, n_kv_heads)
        total = _total(rows, depth)
        strip = _strip(
            {
                "model": f"d{depth}",
                "d_model": f"{config.d_model:,}",
                "heads": f"{config.n_heads}",
                "KV heads": f"{n_kv_heads}",
                "embedding + head": f"{2 * rows['embedding'].n_parameters / total:.1%}",
                "torch counts": f"{total:,}",
                "nanochat_params": f"{formula:,.0f}",
                "difference": f"{formula - total:+,.0f}" if formula != total else "none",
            }
        )
        return column(strip, _diagram(rows, depth), gap=6)

    sharing = {"one for each head": "none", "fewer (GQA)": "groups", "just one (MQA)": "all"}
    return Explorer(
        "One number sizes the whole model",
        [
            "Go from d16 to d32. Which counts double, which grow fourfold, and which eightfold?",
            "In the shapes of the split heads, does depth add heads, or widen them?",
            "Find the first depth at which the blocks outweigh embedding and head. Then quarter "
            "the vocabulary and look again.",
        ],
        {
            "depth": slider("depth", 2, 64, 20, 2),
            "vocab_size": steps("vocab_size", [4096, 16384, 32768, 65536, 131072], 65536),
            "sharing": choice("KV heads", sharing),
        },
        draw,
    )
