"""Functional ANOVA: what it reads and gives, and its exact form for a full grid."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import scipy

CHANCE = 0.01
"""The level at which effects must stand out from the noise."""
LEAST_RIPPLES = 16
Term = tuple[int, ...]
"""A setting or a pair, by their places."""


@dataclasses.dataclass(frozen=True)
class Factor:
    """A setting: its distinct values, with numbers in order, and which each configuration has."""

    name: str
    values: pd.Index
    level: np.ndarray

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        """Unset is a value too, which comes last."""
        level, values = pd.factorize(column, column.dtype.kind in "fiu", use_na_sentinel=False)
        return cls(str(column.name), values, level)

    @property
    def ordered(self) -> np.ndarray:
        """For each value, whether it is a number, which has neighbours."""
        return np.asarray(self.values.notna() & (self.values.dtype.kind in "fiu"))

    def binned(self, most: int) -> np.ndarray:
        """For each value its bin. Numbers share at most so many, of about equal counts."""
        if (ordered := self.ordered).sum() <= most:
            return np.arange(len(ordered))
        counts = np.bincount(self.level) * ordered
        middles = (np.cumsum(counts) - counts / 2) / counts.sum()
        return np.unique(np.where(ordered, middles * most // 1, most), return_inverse=True)[1]


class Decomposition(NamedTuple):
    """The variance among configurations, without noise, in its parts."""

    variances: dict[Term, float]
    rest: float
    """That of three or more settings together, and what the model misses."""
    noise: float | None
    """That of a configuration's mean result from seed noise, if it can be told."""
    stands_out: bool
    """Whether noise alone is unlikely to give these effects."""
    effects: list[np.ndarray]
    """For each setting and each of its values, the mean result over the other settings."""


class Noise(NamedTuple):
    """The variance that seeds give to a configuration's mean, and its degrees of freedom."""

    variance: float
    freedom: int


def terms(count: int) -> list[Term]:
    return [term for size in (1, 2) for term in itertools.combinations(range(count), size)]


def is_full_grid(factors: Sequence[Factor]) -> bool:
    return math.prod(len(factor.values) for factor in factors) == len(factors[0].level)


def of_grid(factors: Sequence[Factor], results: np.ndarray, noise: Noise | None) -> Decomposition:
    """The sums of squares of a factorial design, each less what noise is expected to add."""
    cube = np.empty([len(factor.values) for factor in factors])
    cube[tuple(factor.level for factor in factors)] = results
    noise = _ripple(factors, cube) if noise is None else noise
    squares, freedoms, effects = [], [], []
    for term in terms(cube.ndim):
        effect = cube.mean(axis=tuple(set(range(cube.ndim)) - set(term)))
        effects.append(effect)
        for axis in range(len(term)):
            effect = effect - effect.mean(axis=axis, keepdims=True)
        squares.append(np.mean(effect**2))
        freedoms.append(math.prod(size - 1 for size in effect.shape))
    square = np.array([*squares, cube.var() - sum(squares)])
    freedom = np.array([*freedoms, cube.size - 1 - sum(freedoms)])
    expected = freedom / cube.size * (noise.variance if noise else 0)
    stands_out = True
    if noise:
        ratio = scipy.special.fdtri(freedom.clip(1), noise.freedom, 1 - CHANCE / len(square))
        stands_out = bool(((square > ratio * expected) & (freedom > 0)).any())
    *variances, rest = ((square - expected).clip(0) * (freedom > 0)).tolist()
    found = dict(zip(terms(cube.ndim), variances, strict=True))
    variance = noise.variance if noise else None
    return Decomposition(found, rest, variance, stands_out, effects[: cube.ndim])


def _ripple(factors: Sequence[Factor], cube: np.ndarray) -> Noise | None:
    """The noise of a fine grid with one seed: what varies fastest along all its fine axes."""
    axes = [axis for axis, factor in enumerate(factors) if factor.ordered.sum() >= 6]
    if not axes:
        return None
    waves = scipy.fft.dctn(cube, axes=axes, norm="ortho")
    for axis in axes:
        size = cube.shape[axis]
        waves = waves.take(range(size - size // (2 if len(axes) > 1 else 4), size), axis)
    return Noise(float(np.mean(waves**2)), waves.size) if waves.size >= LEAST_RIPPLES else None
