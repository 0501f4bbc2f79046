"""Which keys a query may read."""

import numpy as np

from course_kit.questions.latex import vector
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family
from course_lib.attention import softmax


@family(
    "A causal mask with padding",
    topic="masks",
    minutes=5,
    lesson="02_self_attention",
    section="The causal mask",
    hint="A key must pass both masks. A hidden key gets a weight of exactly 0, and the weights of "
    "the others still add up to 1.",
)
def masked_row(rng: Rng) -> Question:
    padding, places = rng.whole(2, 4), np.arange(8)
    query = padding + 2
    scores = np.array(rng.sample([n for n in range(-15, 21) if n], 8)) / 10
    is_real = places >= padding
    question = Question(
        f"A row of a batch has positions 0 to 7. The first ${padding}$ of them are padding. "
        "Attention uses the usual causal mask, and a padding mask. The query at position "
        f"${query}$ has these scores for the eight keys, already scaled:\n\n"
        f"$$s = {vector(scores)}$$"
    )
    part = question.ask(
        "mask",
        "Which keys may this query attend to? Write 1 for each that it may, and 0 for the others.",
        1 * (is_real & (places <= query)),
        working="It may read itself and the earlier positions, except for the padding.",
    )
    part.mistake(
        "inverted", "Your ones mark the keys that are hidden.", 1 * (~is_real | (places > query))
    )
    part.mistake(
        "diagonal_hidden",
        "You hid the query's own position. A token may read itself.",
        1 * (is_real & (places < query)),
    )
    part.mistake(
        "one_ahead",
        "You let the query read the next position, which is the token that it must predict.",
        1 * (is_real & (places <= query + 1)),
    )
    part.mistake("transposed", "You hid the past and showed the future.", 1 * (places >= query))
    part.mistake("no_causal_mask", "You hid the padding, but not the future.", 1 * is_real)
    part.mistake(
        "no_padding_mask",
        "You hid the future, but not the padding.",
        1 * (places <= query),
        "Padding",
    )
    part = question.ask(
        "weights",
        "What are its eight attention weights?",
        lambda mask: softmax(np.where(mask, scores, -np.inf)),
        decimals=3,
        working="Take the softmax of the three scores that are allowed. The other weights are 0.",
    )
    part.mistake(
        "not_renormalised",
        "You masked after the softmax, so your weights do not add up to 1.",
        lambda mask: softmax(scores) * mask,
    )
    part.mistake(
        "filled_with_zero",
        "You set the hidden scores to 0. The exponential of 0 is 1, so those keys are still read.",
        lambda mask: softmax(scores * mask),
    )
    part.mistake("mask_unused", "This is the softmax of all eight scores.", softmax(scores))
    return question


@family(
    "The mask for new tokens after a cache",
    topic="masks",
    minutes=4,
    lesson="12_memory_and_compute",
    section="The trap: which corner?",
    hint="Picture the causal mask of the whole text, old tokens and new. The new tokens are its "
    "last rows.",
)
def cache_mask(rng: Rng) -> Question:
    old, new = rng.whole(100, 900), rng.whole(8, 40)
    nth = rng.whole(3, new - 2)
    question = Question(
        f"A causal model has ${old}$ tokens in its KV cache. It now reads ${new}$ more tokens of "
        "the same text in one call. The mask of that call has a row for each query and a column "
        "for each key. It has no batch or head axis, and there is no padding."
    )
    part = question.ask(
        "shape",
        "What is the mask's shape?",
        [new, old + new],
        is_shape=True,
        working="Only the new tokens have queries. The old and the new ones all have keys.",
    )
    part.mistake("new_keys_only", "The cached tokens have keys too.", [new, new])
    part.mistake("cache_not_extended", "The new tokens have keys too.", [new, old])
    part.mistake(
        "old_queries_kept", "The old tokens' queries are not computed again.", [old + new] * 2
    )
    part.mistake("transposed", "Your rows are the keys, and not the queries.", [old + new, new])
    part = question.ask(
        "visible",
        f"Number the new tokens from 1. How many keys may new token ${nth}$ attend to?",
        old + nth,
        working=rf"The whole cache, and the new tokens up to itself: ${old} + {nth}$.",
    )
    corner = "You started the triangle in the top left corner, as if there were no cache."
    unmasked = "You let new tokens read the new tokens after them. They still need a mask."
    diagonal = "You hid each token from itself. A token may read its own key."
    part.mistake("top_left_corner", corner, nth, after="new_keys_only")
    part.mistake("no_mask", unmasked, old + new)
    part.mistake("diagonal_hidden", diagonal, old + nth - 1)
    triangle = new * (new + 1) // 2
    part = question.ask(
        "allowed",
        "How many entries of the whole mask allow attention?",
        new * old + triangle,
        working=rf"A full rectangle and a triangle: ${new} \times {old} + {new} \times {new + 1} "
        "/ 2$.",
    )
    # Each row allows one key more than the row above it.
    part.also_follows(lambda visible: new * (visible - nth) + triangle)
    part.mistake("top_left_corner", corner, triangle)
    part.mistake("no_mask", unmasked, new * (old + new), after="no_mask")
    part.mistake("diagonal_hidden", diagonal, new * old + triangle - new)
    part.mistake(
        "old_queries_kept",
        "That counts the mask of the whole text. Only the new tokens have rows.",
        (old + new) * (old + new + 1) // 2,
    )
    return question
