"""Inputs that several keys need."""

import numpy as np


def normals(rng: np.random.Generator, *shapes: tuple[int, ...]) -> list[np.ndarray]:
    return [rng.normal(size=shape) for shape in shapes]


def quarters(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Multiples of 1/4, distinct in each row, which float32 holds exactly beside 10,000."""
    steps = np.broadcast_to(np.arange(-8, 9) / 4, (*shape[:-1], 17))
    return rng.permuted(steps, axis=-1)[..., : shape[-1]]


def far_apart(rng: np.random.Generator, n_k: int) -> tuple[np.ndarray, np.ndarray]:
    """Three queries and some keys, of width 4, with rows of scores near 9,000, 0 and -9,000."""
    q, k = quarters(rng, 3, 4), quarters(rng, 4, n_k).T.copy()
    q[:, 0], k[:, 0] = (180, 0, -180), 100
    return q, k


def sizes(rng: np.random.Generator, low: int, high: int, count: int) -> list[int]:
    """Different whole numbers from `low` up to, but not including, `high`."""
    return rng.choice(np.arange(low, high), count, replace=False).tolist()


def random_mask(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Each row hides at least one key and shows at least two."""
    ranks = rng.permuted(np.broadcast_to(np.arange(shape[-1]), shape), axis=-1)
    return ranks < rng.integers(2, shape[-1], size=(*shape[:-1], 1))


def model_sizes(rng: np.random.Generator) -> tuple[int, int]:
    """A vocabulary size and a width, neither a multiple of the other."""
    return 2 * int(rng.integers(2000, 40_000)) + 1, 64 * int(rng.integers(2, 30))
