"""The pictures and widgets of lesson 08."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from course_kit.drawing import palette
from course_kit.drawing.bars import bar_chart
from course_kit.drawing.canvas import column, row
from course_kit.drawing.controls import choice, slider, steps, text_box
from course_kit.drawing.explorer import Explorer, call_student
from course_kit.drawing.grids import token_strip
from course_kit.drawing.picture import Picture
from course_kit.sample_text import WEEK, word_model
from course_lib import sampling, tokens
from course_lib.errors import CourseError

_MOST_MERGES, _LONGEST, _SHOWN = 250, 120, 9


@cache
def _diary_merges() -> list[tokens.Pair]:
    return tokens.train(WEEK, _MOST_MERGES)


def _readable(piece: bytes) -> str:
    """A token's text. A byte that is only part of a character shows as its number."""
    return piece.decode(errors="backslashreplace")


def pieces_strip(
    ids: Sequence[int], merges: Sequence[tokens.Pair], title: str, caption: str = ""
) -> Picture:
    """BPE tokens in boxes, with their ids."""
    pieces = tokens.vocabulary(merges)
    return token_strip([_readable(pieces[i]) for i in ids], title=title, notes=ids, caption=caption)


def merges_explorer() -> Explorer:
    """A typed text, cut by merges that were learned from the diary or from that text itself."""

    def draw(text: str, n_merges: int, from_diary: bool) -> Picture:
        text = text[:_LONGEST].encode(errors="replace").decode()
        if not text:
            raise CourseError("Type some text in the box above.")
        merges = _diary_merges()[:n_merges] if from_diary else tokens.train(text, n_merges)
        ids, pieces = tokens.encode(text, merges), tokens.vocabulary(merges)
        caption = "No merges yet: every token is one byte."
        if merges:
            first, second = (_readable(pieces[i]).replace(" ", "·") for i in merges[-1])
            caption = (
                f'Merge {len(merges)} joined "{first}" and "{second}" into token {len(pieces) - 1}.'
            )
        if len(merges) < n_merges:
            caption += " No other pair occurs twice."
        title = f"{len(text)} characters, {len(text.encode())} bytes, {len(ids)} tokens"
        return pieces_strip(ids, merges, title, caption)

    return Explorer(
        "Merges on a text of your own",
        [
            "Go up from 0 merges, a step at a time. Which word is the first to become one token?",
            'At 250, compare "the baker" with "THE BAKER", and with your own name.',
            "Type a word in another alphabet. How many tokens does one letter take?",
            'Learn from the typed text, and type "banana bandana". Predict each merge.',
        ],
        {
            "text": text_box("text", "The baker asked the astronaut for a cup of tea."),
            "n_merges": slider("merges", 0, _MOST_MERGES, 60),
            "from_diary": choice("learned from", {"the diary": True, "the typed text": False}),
        },
        draw,
    )


def sampling_explorer(next_token_probs: Callable[..., Any] = sampling.next_token_probs) -> Explorer:
    """What follows a word, before and after `next_token_probs` has shaped it."""
    model = word_model()
    # Words seen equally often would tie, and which of them a cut keeps would be arbitrary.
    logits = model.logits - 1e-4 * np.arange(len(model.words))

    def draw(word: str, temperature: float, top_k: int, top_p: float) -> Picture:
        def after(index: int) -> np.ndarray:
            settings = temperature, top_k or None, top_p or None
            return call_student(next_token_probs, logits[index], *settings, shape=logits[0].shape)

        start = model.words.index(word)
        plain, shaped = sampling.next_token_probs(logits[start]), after(start)
        order = np.argsort(-plain)
        names = [*(model.words[i] for i in order[:_SHOWN]), f"{len(order) - _SHOWN} others"]
        panels = [
            bar_chart(
                names,
                [*probs[order[:_SHOWN]], probs[order[_SHOWN:]].sum()],
                title=title,
                limits=(0, 1),
                colours=[colour] * _SHOWN + [palette.GREY],
                width=350,
                bar_height=20,
            )
            for probs, title, colour in (
                (plain, f'The model, after "{word}"', palette.BLUE),
                (shaped, f"Drawn from: {np.count_nonzero(shaped)} can be chosen", palette.ORANGE),
            )
        ]
        written = [start]
        for luck in np.random.default_rng(4).random(22):
            written.append(min(int((after(written[-1]).cumsum() <= luck).sum()), len(order) - 1))
        text = [model.words[i] for i in written]
        sample = token_strip(
            text,
            title="What it writes, with the same dice each time",
            colours=[palette.PAPER] * len(text),
        )
        return column(row(*panels), sample)

    off: dict[str, Any] = {"off": 0}
    return Explorer(
        "The next-token distribution",
        [
            'Raise the temperature to 2. What happens to "others", and to the text?',
            "Leave it there, and switch top-k on. Is the text mended?",
            'At temperature 1 with top-p 0.9 alone, compare "cup" with "the". How many are kept?',
            "Find three different settings that each write the greedy text.",
        ],
        {
            "word": choice("after the word", ["a", "the", "cup", "of", "asked", "cat"]),
            "temperature": slider("temperature", 0.0, 3.0, 1.0, 0.1),
            "top_k": steps("top-k", {str(k): k for k in (1, 2, 3, 5, 10, 40)} | off, 0),
            "top_p": steps("top-p", {str(p): p for p in (0.01, 0.3, 0.5, 0.7, 0.9, 0.99)} | off, 0),
        },
        draw,
    )
