"""The pictures and widgets of lesson 07."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from course_kit.drawing import palette
from course_kit.drawing.axes import Axes, line_plot
from course_kit.drawing.bars import bar_chart
from course_kit.drawing.canvas import Canvas, column, row
from course_kit.drawing.controls import choice, slider, steps
from course_kit.drawing.explorer import Explorer, call_student
from course_kit.drawing.grids import heat_map
from course_kit.drawing.picture import WIDTH, Picture
from course_lib import layers
from course_lib.attention import softmax


class Snapshot(NamedTuple):
    """A model part of the way through training."""

    step: int
    text: str  # what it writes
    maps: np.ndarray  # its attention on a fixed phrase: (n_heads, n, n)


def visible(text: str) -> list[str]:
    """Each character as a label, with spaces and newlines made visible."""
    return list(text.replace(" ", "·").replace("\n", "↵"))


def surprise_explorer(cross_entropy: Callable[..., Any] = layers.cross_entropy) -> Explorer:
    """One prediction and its loss, by `cross_entropy(logits, targets)`."""
    letters = ["e", "a", "i", "o"]

    def draw(logit: float, shift: int, target: str) -> Picture:
        logits, index = np.array([logit, 1.0, 0.0, -1.0]) + shift, letters.index(target)
        loss = float(call_student(cross_entropy, logits[None], np.array([index]), shape=()))
        probs = softmax(logits)
        bars = bar_chart(
            [f"{letter} (true)" if letter == target else letter for letter in letters],
            probs,
            title='What follows "th"?',
            caption="Logits: " + ", ".join(f"{value:g}" for value in logits),
            limits=(0, 1),
            fmt=".3f",
            colours=[palette.ORANGE if letter == target else palette.BLUE for letter in letters],
            width=350,
            bar_height=38,
        )
        axes = Axes(
            (0, 1),
            (0, 8),
            x_label="probability of the true one",
            y_label="loss",
            width=350,
            height=220,
        )
        grid = np.geomspace(1e-4, 1, 80)
        axes.plot(grid, -np.log(grid), palette.GREY)
        axes.guide(y=math.log(4), label="a blind guess")
        axes.point((probs[index], min(max(loss, 0), 8)), "", palette.ORANGE, radius=7)
        return row(bars, axes.picture(f"The loss is {loss:.3f}"))

    return Explorer(
        "The price of a prediction",
        [
            'Raise the logit of "e". How much loss is there left to gain?',
            'Leave it high, and make "o" the true one. How much is there to lose?',
            "Add 1,000 to every logit. Should the loss move?",
        ],
        {
            "logit": slider('logit of "e"', -4.0, 6.0, 2.0, 0.5),
            "target": choice("the true one", letters),
            "shift": steps("add to all", [-1000, 0, 10, 1000], 0),
        },
        draw,
    )


def _writing(text: str, title: str) -> Picture:
    canvas = Canvas(WIDTH, 68)
    canvas.rect(0, 0, WIDTH, 68, palette.tint(palette.GREY, 0.12), radius=4)
    line = "".join(c if c.isprintable() else "↵" for c in text)
    canvas.paragraph(8, 4, line, WIDTH - 90, size=14)
    return canvas.picture(title, f"{title}: {line}")


def training_explorer(
    history: Sequence[Snapshot], losses: Sequence[float], phrase: str, baselines: dict[str, float]
) -> Explorer:
    """A finished run, to be wound back and forth."""
    by_step = {snapshot.step: snapshot for snapshot in history}
    labels = visible(phrase)

    def draw(step: int, head: int) -> Picture:
        snapshot = by_step[step]
        curve = line_plot(
            np.arange(len(losses)),
            {"loss": losses},
            title="The loss on each batch",
            x_label="step",
            y_label="loss",
            x_limits=(0, len(losses)),
            y_limits=(0, 1.1 * max(baselines.values())),
            x_guides={"": step},
            y_guides=baselines,
            width=350,
            height=290,
        )
        weights = heat_map(
            snapshot.maps[head],
            title=f"Where head {head} looks",
            rows=labels,
            columns=labels,
            y_label="query",
            x_label="key",
            limits=(0, 1),
            mask=np.tri(len(labels), dtype=bool),
            numbers=False,
            width=350,
            height=230,
        )
        return column(
            _writing(snapshot.text, f"What it writes after {step} steps"),
            row(curve, weights),
            gap=10,
        )

    return Explorer(
        "Wind the training back",
        [
            "Start at step 0. Which comes first: word lengths, real words, or grammar?",
            "Find the step at which the loss passes the bigram's. What has changed in the text?",
            "At the last step, go through the heads. Do they look near, far, or at spaces?",
        ],
        {
            "step": steps("step", list(by_step), history[-1].step),
            "head": slider("head", 0, len(history[0].maps) - 1, 0),
        },
        draw,
    )


def _example_run() -> dict[str, Any]:
    maps = softmax(np.random.default_rng(0).normal(size=(2, 2, 3, 3)))
    history = [Snapshot(0, "x<&\n", maps[0]), Snapshot(2, "the", maps[1])]
    return {"history": history, "losses": [3, 2], "phrase": "a b", "baselines": {"uniform": 3}}


EXAMPLES = {"training_explorer": _example_run}
