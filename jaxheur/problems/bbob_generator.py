"""The seeded generator from which COCO makes BBOB's instances."""

import math

import numpy as np

MODULUS = 2**31 - 1
MULTIPLIER = 16807
TABLE_SIZE = 32
WARM_UP = 8


def uniform(seed: int, count: int) -> np.ndarray:
    """Park and Miller's minimal standard generator, with the shuffle of Bays and Durham."""
    states = []
    for _ in range(WARM_UP + TABLE_SIZE + count):
        seed = seed * MULTIPLIER % MODULUS
        states.append(seed)
    table = states[WARM_UP : WARM_UP + TABLE_SIZE][::-1]
    drawn = [table[0]]
    for state in states[WARM_UP + TABLE_SIZE :]:
        slot = drawn[-1] // (2**26 + 1)
        drawn.append(table[slot])
        table[slot] = state
    return np.array([number / MODULUS for number in drawn[1:]])


def normal(seed: int, count: int) -> np.ndarray:
    """Standard normal numbers, by the transform of Box and Muller."""
    radius, angle = uniform(seed, 2 * count).reshape(2, count)
    return np.asarray(np.sqrt(-2 * np.log(radius)) * np.cos(math.tau * angle))


def shuffled(seed: int, count: int) -> np.ndarray:
    """`count` evenly spaced numbers from 0 to 1, in random order."""
    return np.argsort(uniform(seed, count)) / (count - 1)


def rotation(seed: int, dim: int) -> np.ndarray:
    """A random orthogonal matrix. Gram-Schmidt, unlike QR, also rounds as COCO does."""
    columns = normal(seed, dim * dim).reshape(dim, dim)
    for index, column in enumerate(columns):
        column /= np.linalg.norm(column)
        columns[index + 1 :] -= np.outer(columns[index + 1 :] @ column, column)
    return columns.T


def location(seed: int, dim: int) -> np.ndarray:
    """Where an optimum lies: on a grid in [-4, 4], and on no axis."""
    x = 8 * np.floor(1e4 * uniform(seed, dim)) / 1e4 - 4
    return np.where(x == 0, -1e-5, x)


def level(seed: int) -> float:
    """The value at an optimum: Cauchy distributed, in hundredths, within ±1000."""
    ratio = (normal(seed, 1) / normal(seed + 1, 1)).item()
    return min(1000.0, max(-1000.0, math.floor(1e4 * ratio + 0.5) / 100))
