"""Lesson 08's sample text, a café's diary, and the smallest language model it can train."""

import re
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np


def _one_line(text: str) -> str:
    return " ".join(text.split())


WEEK = _one_line("""
    On Monday the baker opened the door at seven. It was cold and the street was dark. The baker
    put the bread in the oven and made a pot of coffee. The cat sat on the counter and watched the
    door. A teacher came in and asked for a cup of coffee. A student came in and asked for a cup of
    tea. The student sat by the window and read a book. The rain fell on the street all morning.
    The baker gave the cat a bowl of milk and the cat went to sleep.

    On Tuesday the baker opened the door at six. It was raining and the kitchen was warm. A doctor
    came in and asked for something hot and sweet. The baker made a cup of mocha and put it on the
    counter. The doctor drank the mocha and went to work. The student sat by the window and wrote a
    letter. A painter came in with a dog. The dog looked at the cat and the cat looked at the dog.
    The painter asked for a slice of cake and the dog ate the cake.

    On Wednesday the milk was late. The baker stood at the door and watched the street. The teacher
    asked for a cup of coffee with milk and had to wait. The student asked for a glass of water.
    The cat sat on the table and looked at the bowl. At nine a driver came in with the milk. The
    baker gave the driver a slice of bread and a cup of tea. The driver sat by the oven and read
    the paper. It was a long morning and the baker was tired.

    On Thursday the sun was warm and the street was full. The baker put a table in the garden. A
    child came in and asked for something cold and sweet. The baker made a glass of lemonade and
    the child drank it in the garden. The painter sat in the sun and painted the cat. The doctor
    came in and asked for a cup of espresso. The cup fell on the floor and it broke. The cat ran
    into the kitchen and the dog ran into the garden. The baker swept the floor.

    On Friday the oven was cold and there was no bread. The baker looked at the oven and wrote a
    note on the door. The teacher read the note and went to school. The student came in with a
    friend and asked for a pot of tea. The friend looked at the oven and asked for a spoon. At ten
    the oven was hot and the kitchen was full of smoke. The baker opened the window and gave the
    friend a cup of coffee. The cat sat on the paper and watched the smoke.

    On Saturday there was a queue at the door. The baker made a cake with lemon and a cake with
    honey. The teacher came in with a child and asked for a slice of each. The painter put a
    picture of the cat on the wall. The doctor looked at the picture and asked for a cup of tea.
    The driver drank a glass of milk and went home. The student sat by the window and finished the
    book. In the evening the baker counted the cups and closed the door. The cat went to sleep.
""")

# For measuring on text that nothing was learned from.
SUNDAY = _one_line("""
    On Sunday the baker woke at eight and walked to the river. The water was cold and the sky was
    clear. The painter stood on the bridge and watched the boats. The baker bought a cup of coffee
    from a stranger and it was bitter. In the afternoon the student knocked on the window and asked
    for another book. The baker opened the door and made a pot of tea. They sat in the kitchen and
    talked until it was dark. The cat slept on the warm oven.
""")

DOUBT = 0.05


class WordModel(NamedTuple):
    """A bigram model. Row i of `counts` and of `logits` is about what follows `words[i]`."""

    words: list[str]
    counts: np.ndarray
    logits: np.ndarray


@cache
def word_model() -> WordModel:
    """The week's words and full stops, with `DOUBT` of each row spread evenly over all of them."""
    text = re.findall(r"\w+|\.", WEEK.lower())
    words = list(dict.fromkeys(text))
    counts = np.zeros((len(words), len(words)), dtype=int)
    for before, after in pairwise(map(words.index, text)):
        counts[before, after] += 1
    shares = counts / counts.sum(axis=-1, keepdims=True)
    logits = np.log((1 - DOUBT) * shares + DOUBT / len(words))
    counts.flags.writeable = logits.flags.writeable = False  # every caller shares them
    return WordModel(words, counts, logits)
