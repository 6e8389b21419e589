"""Quadratic models of scattered costs, and their minima within a ball.

Points y are measured from the centre, in radii. Their costs above the centre's are taken to be

    g·y + ½ yᵀ H y + a random cubic + noise that grows as |y|⁴

which is a Gaussian process with a polynomial kernel. Far points then count for little, so no point
has to be chosen or dropped with care. With few points H changes least in the Frobenius norm, as in
Powell's NEWUOA (2006); with many, a quadratic function is fitted exactly.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.linalg import solve_triangular

from jaxheur.core.batching import one_by_one
from jaxheur.core.layout import product

SLOPE = 100.0
"""The prior variance of g. That of the change in H is 1, and that of the cubic is `roughness`."""
NOISE = 1e-3
OUTLIER = 1e4
"""A point whose slope is this many times the usual one, as at a pole, is left out."""
FARTHEST = 1e3


class Quadratic(NamedTuple):
    """g·y + ½ Σ curvature y², along `axes`."""

    gradient: jax.Array
    curvature: jax.Array
    axes: jax.Array
    """The eigenvectors of H, as columns."""

    def step(self) -> jax.Array:
        """The minimum within the unit ball, by Newton's method (Moré and Sorensen 1983)."""
        size = jnp.maximum(jnp.abs(self.curvature), jnp.abs(self.gradient)).max()
        eps, size = np.finfo(size.dtype).eps, jnp.where(size > 0, size, 1)
        g, h = self.gradient / size, self.curvature / size
        h = h - jnp.minimum(h.min(), 0)

        def raised(_: int, shift: jax.Array) -> jax.Array:
            squares = (g / (h + shift)) ** 2
            slope = jnp.maximum((squares / (h + shift)).sum(), eps)
            return shift + jnp.maximum(jnp.sqrt(squares.sum()) - 1, 0) * squares.sum() / slope

        shift = lax.fori_loop(0, 8, raised, jnp.maximum((jnp.abs(g) - h).max(), eps))
        step: jax.Array = -g / (h + shift)
        return step

    def gain(self, step: jax.Array) -> jax.Array:
        """By how much the model falls over a step."""
        return -jnp.sum(step * (self.gradient + self.curvature * step / 2))


def fitted(
    y: jax.Array, rise: jax.Array, curvature: jax.Array, roughnesses: jax.Array
) -> tuple[Quadratic, jax.Array]:
    """The likeliest model, and its roughness. H starts from diag(`curvature`), or else from 0.

    Points whose `rise` is not finite are left out.
    """
    squares = jnp.sum(y**2, axis=1)
    usable = jnp.isfinite(rise) & (squares > FARTHEST**-2) & (squares < FARTHEST**2)
    slopes = jnp.log(jnp.abs(rise) / (jnp.sqrt(squares) + squares))
    sloped = usable & (rise != 0)
    usual = jnp.where(sloped, slopes, 0).sum() / jnp.maximum(sloped.sum(), 1)
    usable &= slopes < usual + np.log(OUTLIER)
    y, rise, unit = jnp.where(usable[:, None], y, 0), jnp.where(usable, rise, 0), jnp.exp(usual)
    squares, priors = jnp.where(usable, squares, 0), jnp.stack([0 * curvature, curvature])
    residuals = (rise - jnp.sum(priors[:, None] * y**2, axis=2) / 2) / unit
    inner = product(y, y.T)

    def fit(roughness: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        signal = squares * (SLOPE + squares * (1 + roughness * squares))
        own = NOISE * roughness**2 * squares**4 + 500 * np.finfo(y.dtype).eps * signal + ~usable
        kernel = inner * (SLOPE + inner * (1 + roughness * inner)) + jnp.diag(own)
        factor, whitened = one_by_one(_whitened)(kernel, residuals)
        misfit = usable.sum() * jnp.log(jnp.sum(whitened**2, axis=1))
        return factor, whitened, misfit + 2 * jnp.log(jnp.diagonal(factor)).sum()

    factors, whitened, losses = jax.vmap(fit)(roughnesses)
    best = jnp.where(jnp.isnan(losses), jnp.inf, losses).argmin()
    chosen = whitened.reshape(-1, len(y), 1)[best]
    weighted = unit * y * one_by_one(_weights)(factors[best // 2], chosen)
    hessian = jnp.diag(priors[best % 2]) + 2 * product(weighted.T, y)
    curvature, axes = one_by_one(jnp.linalg.eigh)(_finite(hessian))
    gradient = SLOPE * jnp.sum(weighted.sum(axis=0)[:, None] * axes, axis=0)
    return Quadratic(_finite(gradient), curvature, axes), roughnesses[best // 2]


def _whitened(kernel: jax.Array, rows: jax.Array) -> tuple[jax.Array, jax.Array]:
    factor = lax.linalg.cholesky(kernel, symmetrize_input=False)
    return factor, solve_triangular(factor, rows.T, lower=True).T


def _weights(factor: jax.Array, whitened: jax.Array) -> jax.Array:
    return solve_triangular(factor, whitened, trans=1, lower=True)


def _finite(array: jax.Array) -> jax.Array:
    return jnp.where(jnp.isfinite(array), array, 0)
