"""The two distributions of CMA-ES: with a full covariance, and with a diagonal one."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp

from jaxheur.core import draws
from jaxheur.core.layout import materialize, product, weighted_sum
from jaxheur.core.struct import Struct
from jaxheur.core.types import Key


class CovarianceRates(NamedTuple):
    """How fast the covariance is learned."""

    path: jax.Array  # cc
    rank_one: jax.Array  # c1
    rank_mu: jax.Array  # cμ
    negative: jax.Array
    """What the negative weights add up to, in size."""

    @property
    def decay(self) -> jax.Array:
        return self.rank_one + self.rank_mu * (1 - self.negative)


class Gaussian(Struct):
    """The distribution, and the paths along which its mean has drifted, in units of z."""

    mean: jax.Array
    """It may lie a little outside the box, which samples are folded into."""
    factor: jax.Array
    """A. Each row is in shares of its gene's range."""
    step_path: jax.Array
    shape_path: jax.Array

    @classmethod
    def round(cls, mean: jax.Array, step: jax.Array) -> Self:
        factor, still = step * cls.identity(mean), jnp.zeros_like(mean)
        return cls(mean=mean, factor=factor, step_path=still, shape_path=still)

    @staticmethod
    def identity(mean: jax.Array) -> jax.Array:
        return jnp.eye(len(mean), dtype=mean.dtype)

    @staticmethod
    def rates(dim: int, mu: jax.Array, span: jax.Array, speed: jax.Array) -> CovarianceRates:
        """Hansen's defaults for `mu` parents, times `speed`, shared out over `span` generations."""
        rank_one = speed * 2 / ((dim + 1.3) ** 2 + mu)
        rank_mu = speed * 2 * (mu - 1.75 + 1 / mu) / ((dim + 2) ** 2 + mu)
        rank_one = jnp.minimum(rank_one, 0.5)
        rank_mu = jnp.clip(rank_mu, 1e-30, 1 - rank_one)
        negative = jnp.minimum(1 + rank_one / rank_mu, (span - rank_one - rank_mu) / rank_mu / dim)
        return CovarianceRates(
            path=(4 + mu / dim) / (dim + 4 + 2 * mu / dim) / span,
            rank_one=rank_one / span,
            rank_mu=rank_mu / span,
            negative=jnp.minimum(negative, 2),
        )

    def draws(self, key: Key, count: int) -> jax.Array:
        """A row of z for each of `count` samples."""
        # Drawn flat, since short rows would leave the normal's inversion to scalar code.
        flat = materialize(draws.normal(key, (count * len(self.mean),)))
        return materialize(flat.reshape(-1, count).T)

    @staticmethod
    def recombined(weights: jax.Array, rows: jax.Array) -> jax.Array:
        return (weights[:, None] * rows).sum(axis=0)

    def steps(self, z: jax.Array) -> jax.Array:
        """A z, for each row."""
        return product(z, self.factor.T)

    def whitened(self, steps: jax.Array) -> jax.Array:
        """The inverse of `steps`."""
        z: jax.Array = jnp.linalg.solve(self.factor, steps.T).T
        return z

    def learned(
        self, z: jax.Array, steps: jax.Array, weights: jax.Array, rates: CovarianceRates
    ) -> Self:
        """With the factor moved towards the path and the weighted samples."""
        path = self.shape_path
        rank_mu = product(materialize(steps * weights[:, None]).T, z)
        rank_one = jnp.outer(materialize((self.factor * path).sum(axis=1)), path)
        change = rates.rank_one * rank_one + rates.rank_mu * rank_mu - rates.decay * self.factor
        return self.replace(factor=materialize(self.factor + change / 2))

    @property
    def deviations(self) -> jax.Array:
        """The standard deviation of each gene."""
        return jnp.sqrt(jnp.sum(self.factor**2, axis=1))

    def scaled(self, scaling: jax.Array) -> Self:
        """With each gene's steps multiplied by its `scaling`."""
        return self.replace(factor=self.factor * materialize(scaling)[:, None])


class DiagonalGaussian(Gaussian):
    """Independent genes (Ros and Hansen 2008). `factor` is the diagonal of A.

    It has dim numbers to learn and not dim², so its rates are higher (Akimoto and Hansen 2020).
    """

    @staticmethod
    def identity(mean: jax.Array) -> jax.Array:
        return jnp.ones_like(mean)

    @staticmethod
    def rates(dim: int, mu: jax.Array, span: jax.Array, speed: jax.Array) -> CovarianceRates:
        usual = 1 / (4 * (dim + 1) ** 0.75 + mu / 2)
        rank_one = jnp.minimum(speed * usual, 0.5)
        rank_mu = jnp.clip(speed * usual * (mu - 1.75 + 1 / mu), 1e-30, 1 - rank_one)
        return CovarianceRates(
            path=jnp.sqrt(mu * usual) / 2 / span,
            rank_one=rank_one / span,
            rank_mu=rank_mu / span,
            negative=jnp.minimum(1 + rank_one / rank_mu, 2),
        )

    def draws(self, key: Key, count: int) -> jax.Array:
        return materialize(draws.coarse_normal(key, (count, len(self.mean))))

    @staticmethod
    def recombined(weights: jax.Array, rows: jax.Array) -> jax.Array:
        return weighted_sum(weights, rows)

    def steps(self, z: jax.Array) -> jax.Array:
        return z * self.factor

    def whitened(self, steps: jax.Array) -> jax.Array:
        return steps / self.factor

    def learned(
        self, z: jax.Array, steps: jax.Array, weights: jax.Array, rates: CovarianceRates
    ) -> Self:
        rank_mu = weighted_sum(weights, z, jnp.square)
        change = rates.rank_one * self.shape_path**2 + rates.rank_mu * rank_mu - rates.decay
        # The exponential keeps the factor from 0, so the negative weights need no limit.
        return self.replace(factor=materialize(self.factor * jnp.exp(change / 2)))

    @property
    def deviations(self) -> jax.Array:
        return jnp.abs(self.factor)

    def scaled(self, scaling: jax.Array) -> Self:
        return self.replace(factor=self.factor * scaling)
