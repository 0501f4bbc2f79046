"""Things in cells: a matrix as a heat map, a text as a strip of tokens."""

import base64
import math
import struct
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from course_kit.drawing import palette
from course_kit.drawing.canvas import Canvas
from course_kit.drawing.picture import WIDTH, Picture
from course_kit.drawing.text import (
    is_right_to_left,
    number,
    sentences,
    shorten_all,
    text_width,
    token_label,
)
from course_lib.errors import CourseError

_MOST_RECTANGLES = 600  # beyond this a browser draws one embedded image faster
_HIDDEN = "#cfd4da"
_MOST_IN_ALT = 40
_BOX_ORDER = (
    "The boxes are in the order of the tokens, from left to right, even for a script that is read "
    "from right to left."
)


def _shades(values: np.ndarray, low: float, high: float) -> tuple[np.ndarray, list[str]]:
    """Each cell's index into a list of colours, whose last is for cells with no finite value."""
    shares = np.linspace(0, 1, 101)
    colours = [palette.diverging(2 * s - 1) if low < 0 else palette.sequential(s) for s in shares]
    finite = np.isfinite(values)
    share = np.clip((np.where(finite, values, low) - low) / (high - low), 0, 1)
    return np.where(finite, np.rint(100 * share), 101).astype(np.uint8), [*colours, _HIDDEN]


def _png(indices: np.ndarray, colours: list[str]) -> bytes:
    """An image with a palette, written without Pillow, which the browser edition lacks."""
    rows, columns = indices.shape
    lines = np.pad(indices, [(0, 0), (1, 0)])  # each starts with its filter, and 0 is none
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", columns, rows, 8, 3, 0, 0, 0),  # a byte for each index
        b"PLTE" + bytes.fromhex("".join(colour[1:] for colour in colours)),
        b"IDAT" + zlib.compress(lines.tobytes()),
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )


def _bitmap(indices: np.ndarray, colours: list[str], width: float, height: float) -> Picture:
    body = (
        f'<image width="{width:.1f}" height="{height:.1f}" preserveAspectRatio="none" '
        'image-rendering="optimizeSpeed" style="image-rendering:pixelated" '
        f'href="data:image/png;base64,{base64.b64encode(_png(indices, colours)).decode()}"/>'
    )
    return Picture(width, height, body, "", "")


def _names(labels: Sequence[object] | None, count: int, axis: str) -> tuple[list[str], str]:
    if labels is not None and len(labels) != count:
        raise CourseError(f"The heat map has {count} {axis} but {len(labels)} labels for them.")
    return shorten_all(range(count) if labels is None else labels, 130, 12)


def _thinned(labels: Sequence[object] | None, stride: int, cell: str) -> str:
    """A sentence for when names are left out. Gaps between numbers need none."""
    named = labels is not None and any(letter.isalpha() for x in labels for letter in str(x))
    return f"Only one {cell} in {stride} has its label." if named and stride > 1 else ""


def _stride(needed: float, available: float) -> int:
    """Label every how-manieth cell, as a round number."""
    least = math.ceil(needed / available)
    return next((s for s in (1, 2, 5, 10, 20, 50, 100, 200, 500) if s >= least), least)


def _bar_ends(values: np.ndarray, low: float, high: float, label: str) -> tuple[str, str]:
    """The colour bar's two labels. An end whose colour also stands for values beyond it says so."""
    slack = (high - low) / 200  # half of one shade
    below = "≤ " if (values < low - slack).any() else ""
    above = "≥ " if (values > high + slack).any() else ""
    return below + number(low, ".3g"), f"{above}{number(high, '.3g')}  {label}"


def _colour_bar(
    canvas: Canvas, x: float, y: float, colours: list[str], texts: tuple[str, str]
) -> None:
    x = max(0, min(x, canvas.width - 100 - sum(text_width(text, 12) for text in texts)))
    canvas.text(x, y, texts[0], size=12, colour=palette.MUTED)
    x += text_width(texts[0], 12) + 5
    canvas.place(_bitmap(np.arange(101, dtype=np.uint8)[None], colours, 85, 10), x, y - 5)
    canvas.text(x + 90, y, texts[1], size=12, colour=palette.MUTED)


def heat_map(
    values: ArrayLike,
    *,
    title: str,
    alt: str = "",
    caption: str = "",
    rows: Sequence[object] | None = None,
    columns: Sequence[object] | None = None,
    y_label: str = "",
    x_label: str = "",
    value_label: str = "",
    limits: tuple[float, float] | None = None,
    fmt: str = ".2f",
    numbers: bool | None = None,
    mask: ArrayLike | None = None,
    highlight_row: int | None = None,
    highlight_column: int | None = None,
    width: float = WIDTH,
    height: float = 400,
) -> Picture:
    """A matrix in colour, with its numbers where they fit and a colour bar where they don't.

    `width` and `height` are the most that it may take. Negative values, or a negative lower limit,
    give a red-white-blue scale. Cells that `mask` makes False are grey and empty.
    """
    matrix = np.asarray(values, dtype=float)
    if matrix.ndim != 2 or not matrix.size:
        raise CourseError(f"A heat map needs a matrix, not an array of shape {matrix.shape}.")
    n_rows, n_columns = matrix.shape
    row_names, rows_cut = _names(rows, n_rows, "rows")
    column_names, columns_cut = _names(columns, n_columns, "columns")
    shown = np.broadcast_to(np.asarray(True if mask is None else mask, dtype=bool), matrix.shape)
    finite = matrix[shown & np.isfinite(matrix)]
    reach = float(np.abs(finite).max(initial=0)) or 1.0
    low, high = limits or (-reach if (finite < 0).any() else 0.0, reach)
    indices, colours = _shades(np.where(shown, matrix, np.nan), low, high)

    left = max(text_width(name, 12) for name in row_names) + 8 + (20 if y_label else 0)
    widest = max(text_width(name, 12) for name in column_names)
    cell_w = min(max(54, min(widest + 8, 80)), (width - left - 2) / n_columns)
    cell_h = min(34, max(cell_w, 120 / n_rows), height / n_rows)
    slanted = columns is not None and widest + 3 > cell_w
    top = (widest + 10 if slanted else 20) + (20 if x_label else 0)
    grid_w, grid_h = cell_w * n_columns, cell_h * n_rows
    size = 12 if cell_w > 36 else 10.5
    if numbers is None:
        numbers = cell_h >= 14 and cell_w >= 12
        numbers = numbers and all(
            text_width(number(v, fmt), size) + 2 < cell_w for v in finite.tolist()
        )
    row_stride = _stride(20 if rows is None and cell_h < 14 else 11, cell_h)
    column_stride = _stride(11 if slanted else widest + 3, cell_w)
    thinned = _thinned(rows, row_stride, "row"), _thinned(columns, column_stride, "column")
    caption = sentences(caption, rows_cut, columns_cut, *thinned)
    words = max(text_width(title, 14, bold=True) + 2, text_width(caption), 0 if numbers else 230)
    canvas = Canvas(
        max(left + grid_w + 2, min(width, words)), top + grid_h + (2 if numbers else 26)
    )
    canvas.record(np.where(shown, matrix, np.nan))

    if matrix.size > _MOST_RECTANGLES:
        canvas.place(_bitmap(indices, colours, grid_w, grid_h), left, top)
    for i, j in np.ndindex(n_rows, n_columns) if numbers or matrix.size <= _MOST_RECTANGLES else ():
        x, y, colour = left + j * cell_w, top + i * cell_h, colours[indices[i, j]]
        canvas.rect(x, y, cell_w, cell_h, colour, stroke=palette.PAPER, stroke_width=0.7)
        if numbers and shown[i, j]:
            canvas.text(
                x + cell_w / 2,
                y + cell_h / 2,
                number(float(matrix[i, j]), fmt),
                size=size,
                colour=palette.ink_on(colour),
                anchor="middle",
            )
    for i in range(0, n_rows, row_stride):
        canvas.text(
            left - 6,
            top + (i + 0.5) * cell_h,
            row_names[i],
            size=12,
            anchor="end",
            bold=i == highlight_row,
        )
    for j in range(0, n_columns, column_stride):
        canvas.text(
            left + (j + 0.5) * cell_w,
            top - (5 if slanted else 10),
            column_names[j],
            size=12,
            anchor="start" if slanted else "middle",
            angle=90 if slanted else 0,
            bold=j == highlight_column,
        )
    canvas.text(left + grid_w / 2, 8, x_label, colour=palette.MUTED, anchor="middle")
    canvas.text(7, top + grid_h / 2, y_label, colour=palette.MUTED, anchor="middle", angle=90)
    if highlight_row is not None:
        canvas.rect(
            left,
            top + highlight_row * cell_h,
            grid_w,
            cell_h,
            stroke=palette.ORANGE,
            stroke_width=2.5,
        )
    if highlight_column is not None:
        canvas.rect(
            left + highlight_column * cell_w,
            top,
            cell_w,
            grid_h,
            stroke=palette.ORANGE,
            stroke_width=2.5,
        )
    if not numbers:
        _colour_bar(
            canvas, left, top + grid_h + 16, colours, _bar_ends(finite, low, high, value_label)
        )
    alt = alt or f"{title}. A heat map of {n_rows} rows and {n_columns} columns."
    return canvas.picture(title, alt, caption)


def token_strip(
    tokens: Sequence[str],
    weights: ArrayLike | None = None,
    *,
    title: str,
    alt: str = "",
    caption: str = "",
    notes: Sequence[object] | None = None,
    colours: Sequence[str] | None = None,
    highlight: int | None = None,
    width: float = WIDTH,
) -> Picture:
    """Tokens in boxes, wrapped like text, with spaces and other invisible characters shown.

    `weights` from 0 to 1 shade the boxes and stand beneath them, unless `notes` (such as ids) do.
    """
    shares = None if weights is None else np.asarray(weights, dtype=float).ravel()
    for name, given in (("weights", shares), ("notes", notes), ("colours", colours)):
        if given is not None and len(given) != len(tokens):
            raise CourseError(f"There are {len(tokens)} tokens but {len(given)} {name}.")
    if shares is not None:
        notes = [number(share, ".2f") for share in shares] if notes is None else notes
        colours = colours or [
            palette.sequential(share) for share in np.nan_to_num(shares).clip(0, 1)
        ]
    canvas, x, y, line = Canvas(width), 1.0, 1.0, 32 if notes is None else 50
    canvas.record([sum(map(ord, token)) % 97 for token in tokens], [] if shares is None else shares)
    labels, cut = shorten_all(map(token_label, tokens), width - 16, 14)
    for index, label in enumerate(labels):
        note = "" if notes is None else notes[index]
        box = max(text_width(label, 14) + 12, text_width(note, 11) + 4)
        if x > 1 and x + box > width:
            x, y = 1, y + line
        fill = colours[index] if colours else palette.tint(palette.series(index % 6), 0.25)
        chosen = index == highlight
        canvas.rect(
            x,
            y,
            box,
            26,
            fill,
            stroke=palette.ORANGE if chosen else palette.GRID,
            stroke_width=2.5 if chosen else 1,
            radius=4,
        )
        canvas.text(
            x + box / 2, y + 13, label, size=14, colour=palette.ink_on(fill), anchor="middle"
        )
        if notes is not None:
            canvas.text(x + box / 2, y + 36, note, size=11, colour=palette.MUTED, anchor="middle")
        x += box + 4
    canvas.height = y + line - 4
    listed = " | ".join(tokens[:_MOST_IN_ALT])
    if len(tokens) > _MOST_IN_ALT:
        listed += f", and {len(tokens) - _MOST_IN_ALT:,} more"
    order = _BOX_ORDER if is_right_to_left("".join(tokens)) else ""
    return canvas.picture(
        title, alt or f"{title}. Tokens: {listed}", sentences(caption, cut, order)
    )
