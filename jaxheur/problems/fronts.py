"""What the test problems of several objectives share: products, and points on known fronts."""

import itertools
import math
from collections.abc import Sequence
from typing import TypeVar

import jax
import numpy as np

Array = TypeVar("Array", jax.Array, np.ndarray)

POINTS = 500
"""About how many points stand for a front."""
FINE = 10_001
"""How many points a curve is computed at, before some are picked."""


def nested_products(rising: Array, falling: Array) -> Array:
    """The m objectives that DTLZ and WFG make of m - 1 pairs of factors, along the last axis.

    The first is the product of all of `rising`. Each next one has one of these fewer, and the
    `falling` factor of the place where they end.
    """
    place = np.arange(rising.shape[-1])
    end = np.arange(len(place), -1, -1)[:, None]
    factors = rising[..., None, :] * (place < end) + falling[..., None, :] * (place == end)
    products: Array = (factors + (place > end)).prod(axis=-1)
    return products


def reference_for(
    ideal: float | Sequence[float] | np.ndarray, nadir: Sequence[float] | np.ndarray
) -> tuple[float, ...]:
    """The point beyond a front's worst values by a tenth of its extent."""
    return tuple(np.round(ideal + 1.1 * np.subtract(nadir, ideal), 12).tolist())


def new_lows(values: np.ndarray) -> np.ndarray:
    """Which values are lower than all before them."""
    return np.concatenate([[True], values[1:] < np.minimum.accumulate(values)[:-1]])


def along_curve(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Evenly spaced points on the non-dominated parts of a finely sampled curve."""
    points = np.column_stack([first, second])[np.lexsort([second, first])]
    points = points[new_lows(points[:, 1])]
    steps = np.hypot(*(np.diff(points, axis=0) / np.ptp(points, axis=0)).T)
    length = np.append(0, np.cumsum(np.minimum(steps, 2 / POINTS)))  # A gap counts for little.
    picked: np.ndarray = np.unique(np.searchsorted(length, np.linspace(0, length[-1], POINTS)))
    return np.take(points, picked, axis=0)


def on_simplex(count: int) -> np.ndarray:
    """Evenly spread rows of `count` shares that sum to 1, the corners among them."""
    parts = 2
    while math.comb(parts + count, count - 1) <= POINTS:
        parts += 1
    outer = _lattice(count, parts)
    if parts >= count:
        return outer
    # So coarse a lattice lies wholly on the boundary.
    return np.vstack([outer, (_lattice(count, parts - 1) + 1 / count) / 2])


def on_sphere(count: int) -> np.ndarray:
    """Points spread over the positive part of the unit sphere."""
    shares = on_simplex(count)
    points: np.ndarray = shares / np.linalg.norm(shares, axis=1, keepdims=True)
    return points


def in_cube(dim: int) -> np.ndarray:
    """Points spread over the unit cube, with its lowest and its highest corner."""
    side = int(POINTS ** (1 / dim))
    if side >= 4:
        return np.indices([side] * dim).reshape(dim, -1).T / (side - 1)
    # NumPy promises that RandomState's stream, unlike Generator's, never changes.
    latin = np.random.RandomState(0).rand(POINTS - 2, dim).argsort(axis=0) + 1
    return np.vstack([np.zeros(dim), latin / (POINTS - 1), np.ones(dim)])


def _lattice(count: int, parts: int) -> np.ndarray:
    """Every way to share `parts` equal parts among `count`, as Das and Dennis do."""
    cuts = np.array(list(itertools.combinations_with_replacement(range(parts + 1), count - 1)))
    return np.diff(cuts, axis=1, prepend=0, append=parts) / parts
