"""The pictures and widgets of lesson 13."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from course_kit.drawing import palette
from course_kit.drawing.bars import bar_chart
from course_kit.drawing.canvas import column, row
from course_kit.drawing.controls import slider, text_box
from course_kit.drawing.explorer import Explorer, call_student
from course_kit.drawing.grids import heat_map, token_strip
from course_kit.drawing.picture import Picture
from course_kit.weights.gpt2 import PretrainedGPT2, load_gpt2
from course_lib import gpt2_numpy
from course_lib.attention import softmax
from course_lib.errors import CourseError

_LONGEST = 24  # tokens; more would not leave room for their labels
_BUSY = "Running GPT-2…"


def _encoded(gpt2: PretrainedGPT2, text: str) -> list[int]:
    ids = gpt2.tokenizer.encode(text.encode(errors="replace").decode())[-_LONGEST:]
    if not ids:
        raise CourseError("Type some text in the box above.")
    return ids


def _labels(gpt2: PretrainedGPT2, ids: Any) -> list[str]:
    return [piece.replace(" ", "·").replace("\n", "↵") for piece in gpt2.tokenizer.pieces(ids)]


def guesses_chart(
    gpt2: PretrainedGPT2, logits: np.ndarray, title: str, width: float = 350
) -> Picture:
    """The five likeliest next tokens."""
    probs = softmax(logits)
    best = np.argsort(-probs)[:5]
    return bar_chart(
        _labels(gpt2, best), probs[best], title=title, limits=(0, 1), width=width, bar_height=22
    )


def head_picture(
    gpt2: PretrainedGPT2, ids: list[int], weights: np.ndarray, title: str, width: float = 350
) -> Picture:
    """One head's map over these tokens."""
    labels = _labels(gpt2, ids)
    return heat_map(
        weights,
        title=title,
        rows=labels,
        columns=labels,
        y_label="query",
        x_label="key",
        limits=(0, 1),
        mask=np.tri(len(ids), dtype=bool),
        numbers=False,
        width=width,
        height=270,
    )


def scores_map(scores: np.ndarray, title: str) -> Picture:
    """A number from 0 to 1 for every head of the model."""
    return heat_map(scores, title=title, y_label="layer", x_label="head", limits=(0, 1), height=160)


def heads_explorer(gpt2: PretrainedGPT2, layer: int = 0, head: int = 0) -> Explorer:
    """Any head's map on a typed text, and the model's next guess with and without that head."""

    @lru_cache(maxsize=8)
    def run(ids: tuple[int, ...], *off: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        x, maps = gpt2_numpy.run_blocks(ids, gpt2.weights, gpt2.n_heads, off)
        return gpt2_numpy.unembed(x[-1], gpt2.weights), maps

    def draw(text: str, layer: int, head: int) -> Picture:
        ids = _encoded(gpt2, text)
        (logits, maps), (without, _) = run(tuple(ids)), run(tuple(ids), (layer, head))
        return row(
            head_picture(gpt2, ids, maps[layer, head], f"Layer {layer}, head {head}", 420),
            column(
                guesses_chart(gpt2, logits, "The next token", 270),
                guesses_chart(gpt2, without, "With this head switched off", 270),
            ),
        )

    return Explorer(
        "The heads of GPT-2, on your own sentence",
        [
            "Invent a name, use it once, and begin it again. Press Enter. Where does the head "
            "look?",
            "Go through the heads of layer 0. Can you find one that reads only itself?",
            "Look for a head whose removal changes the first guess. How hard is that?",
        ],
        {
            "text": text_box("text", "Mrs Quillfeather lived by the sea. Each day Mrs Quill"),
            "layer": slider("layer", 0, gpt2.n_layers - 1, layer),
            "head": slider("head", 0, gpt2.n_heads - 1, head),
        },
        draw,
        busy=_BUSY,
    )


def writer_explorer(write_greedy: Callable[..., Any] = gpt2_numpy.write_greedy) -> Explorer:
    """Text from the real weights, by `write_greedy(ids, weights, n_heads, n_new)`."""

    @cache
    def model() -> PretrainedGPT2:
        toy = gpt2_numpy.random_weights(np.random.default_rng(0), 5, 4, n_layers=1, context=4)
        call_student(write_greedy, [1], toy, 2, 1, shape=(2,))  # a stub costs no download
        return load_gpt2()

    def draw(prompt: str, n_new: int) -> Picture:
        gpt2 = model()
        ids = _encoded(gpt2, prompt)

        def write(ids: list[int]) -> Any:  # keeps the weights from being copied for each call
            return write_greedy(ids, gpt2.weights, gpt2.n_heads, n_new)

        write.__name__ = "write_greedy"
        text = call_student(write, ids, shape=(len(ids) + n_new,)).astype(int).tolist()
        colours = [palette.tint(palette.GREY)] * len(ids) + [
            palette.tint(palette.GREEN, 0.3)
        ] * n_new
        title = f"Your prompt, and then {n_new} tokens from GPT-2 through your code"
        return token_strip(gpt2.tokenizer.pieces(text), title=title, colours=colours)

    return Explorer(
        "Your own GPT-2",
        [
            "Start a list, such as the days of the week, and press Enter.",
            "Ask for 30 tokens. How long does greedy text last before it repeats itself?",
        ],
        {
            "prompt": text_box("prompt", "One, two, three, four,"),
            "n_new": slider("new tokens", 1, 30, 6),
        },
        draw,
        busy=_BUSY,
    )


EXAMPLES = {"heads_explorer": lambda: {"gpt2": load_gpt2()}}
NEEDS_NETWORK = {"heads_explorer", "writer_explorer"}
