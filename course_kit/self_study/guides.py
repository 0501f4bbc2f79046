"""A marking guide as a list of items, and whether an answer is enough of an attempt to see it."""

import math
import re
from typing import NamedTuple

from course_kit.checking.data.keys import Key

WORDS_PER_POINT = 6  # half of them must be different words that the question does not use
_ITEM = re.compile(r"^[-*] +\((\d+(?:\.\d+)?) points?\) +(.+(?:\n+ +.+)*)", re.MULTILINE)
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|\w+")  # Chinese and Japanese have no spaces


class Item(NamedTuple):
    points: float
    text: str  # markdown


def split_guide(guide: str) -> list[Item | str]:
    """Each item written as `- (1 point) ...`, and any other markdown, in the guide's order."""
    pieces = _ITEM.split(guide)
    parts: list[Item | str] = [pieces[0].strip()]
    for points, text, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        parts += [Item(float(points), re.sub(r"(?m)^  ", "", text)), after.strip()]
    return [part for part in parts if part]


def what_is_missing(key: Key, text: str) -> str:
    """A sentence on why this is not yet an attempt, or none. Words are counted, not understood."""
    words, least = _WORD.findall(text.lower()), math.ceil(WORDS_PER_POINT * key.points)
    if not words:
        return f"Write your answer in `{key.name}`, run its cell, and ask again."
    if len(words) < least:
        return (
            f"It takes at least {least} words, and yours has {len(words)}. Say something on each "
            "part of the question, even if you are not sure."
        )
    if 2 * len(set(words) - set(_WORD.findall(key.question.lower()))) < least:
        return "Yours mostly repeats itself or the question. Give the reasons in your own words."
    return ""
