"""Reads a counting function as a polynomial, by trying it on a grid of small sizes."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from course_kit.checking.data.keys import Case, Growth, Probe
from course_kit.checking.probing.arguments import arguments
from course_kit.checking.probing.cases import quietly


def coefficients(
    probe: Probe, case: Case, growth: Growth, answer: Callable[..., Any]
) -> list[dict[str, float]]:
    """For each result, the coefficient of each product of sizes. Nothing if it is no polynomial."""
    args, kwargs = arguments(case.call)
    given = dict(zip(probe.parameters, args, strict=False)) | kwargs

    def count(multiples: Any) -> Any:
        sizes = {
            name: m * unit for (name, unit), m in zip(growth.units.items(), multiples, strict=True)
        }
        named = {k: v | sizes if isinstance(v, dict) else v for k, v in given.items()}  # a config
        named |= {name: size for name, size in sizes.items() if name in probe.parameters}
        positional = [named.pop(name) for name in probe.parameters[: len(args)]]
        return answer(*positional, **named)

    n_sizes, nodes = len(growth.units), range(1, growth.degree + 2)
    far = [nodes.stop + 1 + 2 * n for n in range(n_sizes)]
    try:
        with quietly():
            grid = np.array([count(point) for point in product(nodes, repeat=n_sizes)], float)
            expected = np.array(count(far), float).ravel()
        grid = grid.reshape(*[len(nodes)] * n_sizes, len(expected))
    except (Exception, SystemExit):
        return []
    decimals = 3 if np.abs(grid).max() > 1000 or (grid == grid.round()).all() else 9  # in millions
    inverse = np.linalg.inv(np.vander(nodes, increasing=True))
    for _ in range(n_sizes):  # each pass turns one axis from values into coefficients
        grid = np.tensordot(grid, inverse, (0, 1))
    found = [_terms(each.round(decimals), growth.units, far) for each in grid]
    is_exact = (abs(np.array([total for _, total in found]) - expected) < 0.01).all()
    return [terms for terms, _ in found] if is_exact else []


def _terms(
    grid: np.ndarray, units: dict[str, int], at: list[int]
) -> tuple[dict[str, float], float]:
    """The coefficients by name, such as "n_layers * d_model**2", and their sum at `at`."""
    terms, total = {}, 0.0
    for powers in np.argwhere(grid).tolist():
        factors = [n if p == 1 else f"{n}**{p}" for n, p in zip(units, powers, strict=True) if p]
        value = float(grid[tuple(powers)])
        terms[" * ".join(factors)] = value / float(np.prod(np.power(list(units.values()), powers)))
        total += value * float(np.prod(np.power(at, powers)))
    return terms, total
