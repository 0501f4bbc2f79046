"""Matplotlib in the course's style, for the static figures that the SVG kit cannot draw."""

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from course_kit.drawing import fingerprint, palette
from course_kit.drawing.picture import WIDTH, Bundle, image_html, png_bundle, small_png

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DPI = 96


def figure(rows: int = 1, columns: int = 1, height: float = 300) -> tuple["Figure", Any]:
    """Like `plt.subplots`, with `height` in pixels. Nothing appears until `show_figure`."""
    from matplotlib.figure import Figure

    fig = Figure((WIDTH / _DPI, height / _DPI), _DPI, facecolor=palette.PAPER, layout="constrained")
    axes = fig.subplots(rows, columns)
    for ax in fig.axes:
        ax.set_prop_cycle(color=list(palette.SERIES))
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_axisbelow(True)
        ax.grid(color=palette.GRID)
    return fig, axes


@dataclass(frozen=True, repr=False)
class _Shown:
    bundle: Bundle

    def __repr__(self) -> str:
        return "<Picture>"

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        return self.bundle


def _plotted(fig: "Figure") -> np.ndarray:
    arrays: list[Any] = [[]]
    for ax in fig.axes:
        arrays += [line.get_xydata() for line in ax.lines]
        arrays += [image.get_array() for image in ax.images]
        arrays += [p.get_patch_transform().transform(p.get_path().vertices) for p in ax.patches]
        for collection in ax.collections:
            arrays += [collection.get_offsets(), collection.get_array()]
    return np.concatenate([np.asarray(a, dtype=float).ravel() for a in arrays if a is not None])


def show_figure(fig: "Figure", *, alt: str) -> _Shown:
    """The figure as a PNG with alt text. Make this the cell's last line."""
    buffer = io.BytesIO()
    fig.savefig(buffer, format="png", dpi=2 * _DPI, facecolor=palette.PAPER)
    width, height = fig.get_size_inches() * _DPI
    png = small_png(buffer.getvalue())
    data, metadata = png_bundle(png, width, height, alt)
    data["text/html"] = image_html("image/png", png, width, alt)
    metadata[fingerprint.KEY] = fingerprint.fingerprint(_plotted(fig))
    return _Shown((data | {"text/plain": "<Picture>"}, metadata))
