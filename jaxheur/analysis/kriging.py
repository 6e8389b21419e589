"""Functional ANOVA of scattered configurations, through a Gaussian process.

Each setting has a kernel k of mean zero over its values, and the process has the kernel
scale × Π(1 + joint × k) + Σ alone × k. Multiplied out, its terms are those of the ANOVA, and their
variances have closed forms. The sum lets a setting matter without taking part in interactions.
"""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import scipy

from jaxheur.analysis.anova import CHANCE, Decomposition, Factor, Noise, Term, terms

MOST_FITTED = 256
"""The configurations from which the kernel's parameters are found."""
MOST_USED = 1024
"""The configurations that the process is conditioned on. Time grows as their cube."""
BINS = 63
TILE = 64


class _Parameters(NamedTuple):
    """Those of the kernel. The first three have an entry a setting."""

    joint: np.ndarray
    alone: np.ndarray
    length: np.ndarray
    scale: float
    nugget: float
    """The variance that is neither smooth nor known to be noise."""

    @classmethod
    def of(cls, logarithms: np.ndarray) -> Self:
        values = np.exp(logarithms)
        joint, alone, length = values[:-2].reshape(-1, 3).T
        return cls(joint, alone, length, values[-2], values[-1])


@dataclasses.dataclass(frozen=True)
class _Axis:
    """A setting in bins. They lie at their quantiles, so a logarithmic range needs no telling."""

    bin_of_value: np.ndarray
    bin: np.ndarray
    """That of each configuration that is used."""
    mass: np.ndarray
    distance: np.ndarray

    @classmethod
    def of(cls, factor: Factor, used: np.ndarray) -> Self:
        bins = factor.binned(BINS)
        mass = np.bincount(bins[factor.level]) / len(factor.level)
        place, ordered = np.cumsum(mass) - mass / 2, np.bincount(bins, factor.ordered) > 0
        # A name, or unset, is too far from any other value to say anything about it.
        distance = np.where(np.outer(ordered, ordered), np.abs(place[:, None] - place), 100)
        return cls(bins, bins[factor.level[used]], mass, distance * (1 - np.eye(len(mass))))

    def kernel(self, length: float) -> tuple[np.ndarray, np.ndarray]:
        """Matérn's 5/2 with mean 0 and variance 1, and its slope in the length's logarithm."""
        r = math.sqrt(5) * self.distance / length
        both = np.array([1 + r + r**2 / 3, r**2 * (1 + r) / 3]) * np.exp(-r)
        both -= (both @ self.mass)[:, :, None]
        both -= (self.mass @ both)[:, None, :]
        size, growth = both.diagonal(axis1=1, axis2=2) @ self.mass
        kernel, slope = both / size
        return kernel, slope - kernel * growth / size

    def between(self, matrix: np.ndarray, count: int) -> np.ndarray:
        """A matrix over the bins as one over the first `count` configurations."""
        return matrix.take(self.bin[:count], 1).take(self.bin[:count], 0)


def of_sample(factors: Sequence[Factor], results: np.ndarray, noise: Noise | None) -> Decomposition:
    """The variances that the process expects, given the results."""
    used = np.random.default_rng(0).permutation(len(results))[:MOST_USED]
    axes, mean, sd = [_Axis.of(factor, used) for factor in factors], results.mean(), results.std()
    y, known = (results[used] - mean) / sd, noise.variance / sd**2 if noise else 0.0
    joint, alone, length, scale, nugget = found = _fitted(axes, y[:MOST_FITTED], known)
    kernels = [axis.kernel(own)[0] for axis, own in zip(axes, length, strict=True)]
    spread = [axis.between(own, len(y)) for axis, own in zip(axes, kernels, strict=True)]
    inverse, alpha, misfit = _solved(spread, found, known, y)

    # With the coefficient c, a term's expected variance is c + c² × sum(update × its squares).
    update = np.outer(alpha, alpha) - inverse
    squares = [a.between(k * a.mass @ k, len(y)) for a, k in zip(axes, kernels, strict=True)]

    def variance(term: Term, coefficient: float) -> float:
        subscripts = ",".join(["ab"] * (len(term) + 1)) + "->"
        change = np.einsum(subscripts, update, *(squares[i] for i in term))
        return float(coefficient + coefficient**2 * change)

    variances = {
        term: variance(term, scale * joint[list(term)].prod()) for term in terms(len(axes))
    }
    every = functools.reduce(
        np.multiply, (1 + weight**2 * own for weight, own in zip(joint, squares, strict=True))
    )
    rest = scale * ((1 + joint).prod() - 1) + scale**2 * _dot(update, every - 1)
    # With one seed, whatever is too rough for the process is taken for noise.
    rest += (nugget if noise else 0) - sum(variances.values())
    main = scale * joint + alone
    variances |= {(i,): variance((i,), main[i]) for i in range(len(axes))}
    effects = [
        mean + sd * (scale * alpha.sum() + own * kernel[:, axis.bin] @ alpha)[axis.bin_of_value]
        for axis, kernel, own in zip(axes, kernels, main, strict=True)
    ]
    # The likelihood ratio against noise alone, with a degree of freedom for each weight.
    gain = len(y) * (1 + math.log(y.var() or 1)) - 2 * misfit
    return Decomposition(
        {term: max(own, 0) * sd**2 for term, own in variances.items()},
        max(rest, 0) * sd**2,
        noise.variance if noise else nugget * sd**2,
        bool(gain > scipy.special.chdtri(2 * len(axes), CHANCE)),
        effects,
    )


def _fitted(axes: Sequence[_Axis], y: np.ndarray, noise: float) -> _Parameters:
    """The parameters of the greatest likelihood, for results of variance 1."""

    def misfit(logarithms: np.ndarray) -> tuple[float, np.ndarray]:
        joint, alone, length, scale, nugget = now = _Parameters.of(logarithms)
        pairs = [axis.kernel(own) for axis, own in zip(axes, length, strict=True)]
        kernels = [axis.between(own[0], len(y)) for axis, own in zip(axes, pairs, strict=True)]
        inverse, alpha, value = _solved(kernels, now, noise, y)
        pull = (inverse - np.outer(alpha, alpha)) / 2
        parts = [1 + weight * own for weight, own in zip(joint, kernels, strict=True)]
        before = [scale * pull]
        for part in parts:
            before.append(before[-1] * part)
        gradient, after = [before[-1].sum(), np.trace(pull) * nugget], np.ones_like(pull)
        for i in reversed(range(len(axes))):
            jointly, singly = joint[i] * before[i] * after, alone[i] * pull
            stretched = _dot(jointly + singly, axes[i].between(pairs[i][1], len(y)))
            gradient[:0] = [_dot(jointly, kernels[i]), _dot(singly, kernels[i]), stretched]
            after *= parts[i]
        # L-BFGS-B's first step is as long as the gradient, and must not throw weights to 0.
        return value * 4 / len(y), np.array(gradient) * 4 / len(y)

    # The start and the bounds of each, in the order of `_Parameters`.
    each = [(min(2 / len(axes), 0.5), 1e-5, 100), (0.5 / len(axes), 1e-6, 100), (0.4, 0.05, 3)]
    limits = np.log([*each * len(axes), (0.3, 1e-3, 100), (0.1, 1e-4, 2)])
    options = {"maxfun": 60, "ftol": 3e-4}
    found = scipy.optimize.minimize(
        misfit, limits[:, 0], jac=True, method="L-BFGS-B", bounds=limits[:, 1:], options=options
    )
    return _Parameters.of(found.x)


def _solved(
    kernels: Sequence[np.ndarray], parameters: _Parameters, noise: float, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The inverse of the covariance, its product with `y`, and the negative log likelihood."""
    product = np.full((len(y), len(y)), parameters.scale)
    total = (noise + parameters.nugget) * np.eye(len(y))
    for kernel, joint, alone in zip(kernels, parameters.joint, parameters.alone, strict=True):
        product *= 1 + joint * kernel
        total += alone * kernel
    # The last term keeps the matrix positive definite through rounding, however large it is.
    inverse, log_determinant = _inverted(product + total + np.diag(1e-10 * product.diagonal()))
    alpha = np.einsum("ab,b->a", inverse, y)
    return inverse, alpha, float(y @ alpha + log_determinant) / 2


def _inverted(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The inverse of a positive definite matrix and its log determinant, by the sweep operator.

    It works on tiles so small that BLAS starts no threads. Where the cores are busy, as beside a
    sweep, LAPACK's threads wait for each other and take twenty times as long.
    """
    size, count = len(matrix), math.ceil(len(matrix) / TILE)
    padded, log_determinant = np.eye(count * TILE), 0.0
    padded[:size, :size] = matrix
    tiles = padded.reshape(count, TILE, count, TILE).swapaxes(1, 2).copy()
    for k in range(count):
        root = np.linalg.inv(np.linalg.cholesky(tiles[k, k]))
        log_determinant -= 2 * np.log(root.diagonal()).sum()
        row = root @ tiles[k]
        for own, left in zip(tiles, row.mT.copy(), strict=True):
            own -= left @ row
        tiles[k] = root.T @ row
        tiles[:, k] = tiles[k].mT
        tiles[k, k] = -root.T @ root
    return -tiles.swapaxes(1, 2).reshape(padded.shape)[:size, :size], log_determinant


def _dot(one: np.ndarray, other: np.ndarray) -> float:
    """As `np.vdot`, without BLAS's threads."""
    return float(np.einsum("ab,ab->", one, other))
