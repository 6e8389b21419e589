"""A Gaussian process over genomes, in NumPy or JAX (Rasmussen and Williams 2006).

The kernel is Matérn 5/2 with a length scale for each gene. A *model* holds the logarithms of the
inverse length scales and of the noise, in standard deviations of their prior.
"""

import math
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxheur.algorithms import defaults
from jaxheur.core.arrays import is_jax, library
from jaxheur.core.domain import Domain
from jaxheur.spaces import Choice, Space
from jaxheur.spaces.mixed import is_conditional


class Features:
    """Coordinates in which the prior has one length scale. A choice has one for each option."""

    def __init__(self, space: Domain) -> None:
        self.space, self._is_choice = space, np.zeros(space.dim, bool)
        self.gene, levels, xp = np.arange(space.dim), space.width + 1, library(space.lower)
        if isinstance(space, Space):
            self._is_choice, self.gene = space.genome.of_kind(Choice), space.gene_of_key
            levels = space.most - space.least + 1
            self._has_log_levels = (space.discrete & space.genome.logarithmic).any()
        self._option = np.arange(len(self.gene)) - np.searchsorted(self.gene, self.gene)
        # A range of few levels is usually one that is known to be good, so it varies slowly.
        fineness = xp.where(space.discrete, xp.clip((levels - 4) / 12, 0, 1), 1)
        stretch = defaults.SURROGATE_COARSE + (1 - defaults.SURROGATE_COARSE) * fineness
        stretch = xp.where(space.unordered, defaults.SURROGATE_COARSE / 2, stretch)
        is_whole = space.discrete & ~self._is_choice
        span = xp.where(is_whole & (space.width > 1), space.width * (1 - 1 / levels), space.width)
        span = xp.where(self._is_choice | (span <= 0), 1, span)
        self._scale = stretch / span / math.sqrt(space.dim)

    def __call__(self, x: Any) -> Any:
        """An inactive gene is at the middle, which is nearest to all that it could be."""
        space, gene, xp = self.space, self.gene, library(x)
        levels = space.levels(x) if isinstance(space, Space) else x
        if isinstance(space, Space):  # All genes that stand for one whole number are one point.
            whole = space.genes_at(levels) if self._has_log_levels else levels
            x = xp.where(space.discrete, whole, x)
        x = x[:, gene]
        plain = xp.where(self._is_choice[gene], x == self._option, x - space.centre[gene])
        if is_conditional(space):
            plain = plain * space.genome.active(levels)[:, gene]
        return plain * self._scale[gene]


def squared_distances(a: Any, b: Any) -> Any:
    """Between each row of `a` and each row of `b`."""
    squares = -2 * a @ b.T
    squares += (a * a).sum(axis=1)[:, None]
    squares += (b * b).sum(axis=1)
    return abs(squares)  # Rounding can take a zero below zero.


class Process(NamedTuple):
    """A process that has seen some points. Those that are not `known` only lower its variance."""

    points: Any
    """Features, times `weights`."""
    weights: Any
    noise: Any
    whitener: Any
    """The inverse of their covariance's Cholesky factor."""
    whitened: Any
    """The targets, times the whitener."""
    amplitude: Any
    """The signal's most likely variance."""

    @classmethod
    def of(cls, model: Any, gene: np.ndarray, points: Any, targets: Any, known: Any) -> Self:
        """Known rows come first. In JAX the others are empty places, and are left out."""
        xp = library(model)
        length, prior = defaults.SURROGATE_LENGTH, defaults.SURROGATE_NOISE
        weights = xp.exp(length.spread * model[gene]) / length.usual
        least = max(1e-5, 2000 * float(np.finfo(model.dtype).eps))  # Or rounding breaks Cholesky.
        noise = least + prior.usual * xp.exp(prior.spread * model[-1])
        points = points * weights
        covariance = kernel(points, points) + noise * xp.eye(len(points), dtype=model.dtype)
        if is_jax(model):
            whitener = inverse_cholesky(covariance, known.sum())
        else:
            whitener = np.linalg.inv(np.linalg.cholesky(covariance))
        whitened = whitener @ (targets * known) * known
        amplitude = whitened @ whitened / known.sum(dtype=model.dtype) + 1e-9
        return cls(points, weights, noise, whitener, whitened, amplitude)

    def explained(self, points: Any) -> Any:
        """Whitened covariances with these weighted points. Times `whitened`, it is their mean."""
        return self.whitener @ kernel(self.points, points)

    def slope(self, gene: np.ndarray, known: Any) -> Any:
        """The gradient by the model of the negative log likelihood, worked out by hand."""
        xp, points = library(self.points), self.points
        whitener = self.whitener * known[:, None]
        solved = self.whitened @ whitener
        misfit = whitener.T @ whitener - xp.outer(solved, solved) / self.amplitude
        distance = xp.sqrt(5 * squared_distances(points, points))
        pull = misfit * (1 + distance) * xp.exp(-distance) * (-5 / 3)
        by_feature = pull.sum(axis=1) @ points**2 - (pull @ points * points).sum(axis=0)
        by_gene = by_feature @ (gene[:, None] == np.arange(gene[-1] + 1))
        by_noise = defaults.SURROGATE_NOISE.spread * self.noise * xp.trace(misfit) / 2
        return xp.concatenate([defaults.SURROGATE_LENGTH.spread * by_gene, by_noise[None]])


def kernel(a: Any, b: Any) -> Any:
    """The covariance of each row of `a` with each row of `b`."""
    xp = library(a)
    distance = xp.sqrt(5 * squared_distances(a, b))
    return (1 + distance * (1 + distance / 3)) * xp.exp(-distance)


def fitted(
    model: Any, steps: int, gene: np.ndarray, points: Any, targets: Any, known: Any
) -> tuple[Any, Process]:
    """`model` after some steps of bounded length toward the most probable, and a process.

    The process is that from which the last step was taken, which saves a factorisation.
    """
    xp = library(model)

    def descend(model: Any) -> tuple[Any, Process]:
        process = Process.of(model, gene, points, targets, known)
        slope = xp.nan_to_num(process.slope(gene, known) + model) if steps else 0
        return model - defaults.SURROGATE_FIT_STEP * xp.tanh(slope / 1.5), process

    if is_jax(model):  # One loop, so that the step is compiled once.
        model, processes = lax.scan(lambda model, _: descend(model), model, length=steps)
        return model, Process(*(field[-1] for field in processes))
    for _ in range(max(steps, 1)):
        model, process = descend(model)
    return model, process


def inverse_cholesky(covariance: Any, count: Any) -> Any:
    """That of the first `count` rows, built row by row.

    LAPACK's threads spin against those of the objective, which made it twenty times slower.
    """

    def add_row(row: Any, inverse: Any) -> Any:
        shared = inverse @ covariance[row]
        new = (jnp.arange(len(inverse)) == row) - shared @ inverse
        return inverse.at[row].set(new * lax.rsqrt(covariance[row, row] - shared @ shared))

    return lax.fori_loop(0, count, add_row, jnp.zeros_like(covariance))
