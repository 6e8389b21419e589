"""Evenly spread directions in the space of objectives. They are constants, made by NumPy."""

import functools
import itertools
import math
import statistics

import numpy as np


def lattice_size(divisions: int, objectives: int) -> int:
    return math.comb(divisions + objectives - 1, divisions)


def lattice(divisions: int, objectives: int) -> np.ndarray:
    """All weights that sum to 1 and are multiples of 1 / `divisions` (Das and Dennis 1998)."""
    picks = itertools.combinations_with_replacement(range(objectives), divisions)
    return np.array([np.bincount(pick, minlength=objectives) for pick in picks]) / divisions


@functools.lru_cache(maxsize=32)
def on_simplex(count: int, objectives: int) -> np.ndarray:
    """`count` weights: the finest lattice that fits, and then the points farthest from it.

    A coarse lattice has no inner point, so it gets a second, shrunk one (Deb and Jain 2014).
    """

    def finest(room: int) -> tuple[int, np.ndarray]:
        fitting = itertools.takewhile(
            lambda d: lattice_size(d, objectives) <= room, itertools.count(1)
        )
        divisions = max(fitting, default=1)
        return divisions, lattice(divisions, objectives)[:room]

    divisions, weights = finest(count)
    if divisions < objectives and count - len(weights) >= objectives:
        weights = np.vstack([weights, (finest(count - len(weights))[1] + 1 / objectives) / 2])
    spare = -np.log(_quasi_random(20 * count, objectives))
    spare /= spare.sum(axis=1, keepdims=True)
    distance, chosen = np.full(len(spare), np.inf), list(weights)
    for number in range(count - 1 if len(chosen) < count else 0):
        distance = np.minimum(distance, ((spare - chosen[number]) ** 2).sum(axis=1))
        if number + 1 == len(chosen):
            chosen.append(spare[distance.argmax()])
    return np.array(chosen)


@functools.lru_cache(maxsize=32)
def on_sphere(count: int, objectives: int) -> np.ndarray:
    """`count` unit vectors, spread evenly over those that are positive in every objective."""
    quantile = np.vectorize(statistics.NormalDist().inv_cdf)
    vectors = quantile((1 + _quasi_random(count, objectives)) / 2)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _quasi_random(count: int, dim: int) -> np.ndarray:
    """Points in the open unit cube, by steps of the powers of the generalised golden ratio."""
    ratio = 2.0
    for _ in range(64):
        ratio = (1 + ratio) ** (1 / (dim + 1))
    return np.asarray(
        (0.5 + np.outer(np.arange(1, count + 1), ratio ** -np.arange(1.0, dim + 1))) % 1
    )
