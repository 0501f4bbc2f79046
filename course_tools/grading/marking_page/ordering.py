"""Puts similar answers next to each other, so that a marker judges them alike."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

_WIDTH = 2048  # words and pairs of words are hashed to this many columns
_WORD = re.compile(r"[\u3040-\u9fff]|\w+")  # Chinese and Japanese have no spaces


def similar_together(texts: Sequence[str]) -> list[int]:
    """An order of the texts: the most typical first, and after each the nearest that is left."""
    if not texts:
        return []
    vectors = _tf_idf(texts)
    similarity = vectors @ vectors.T
    order, is_left = [int(similarity.sum(axis=1).argmax())], np.ones(len(texts), dtype=bool)
    for _ in texts[1:]:
        is_left[order[-1]] = False
        order.append(int(np.where(is_left, similarity[order[-1]], -1).argmax()))
    return order


def _tf_idf(texts: Sequence[str]) -> np.ndarray:
    counts = np.zeros((len(texts), _WIDTH), dtype=np.float32)
    for row, text in zip(counts, texts, strict=True):
        words = _WORD.findall(text.casefold())
        terms = [*words, *map(" ".join, pairwise(words))]
        columns = Counter(zlib.crc32(term.encode()) % _WIDTH for term in terms)
        row[list(columns)] = list(columns.values())
    rarity = np.log1p(len(texts) / (1 + np.count_nonzero(counts, axis=0))).astype(np.float32)
    weights = np.log1p(counts) * rarity
    return weights / np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-9)
