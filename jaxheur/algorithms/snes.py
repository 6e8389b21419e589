"""The separable natural evolution strategy (Schaul, Glasmachers and Schmidhuber 2011).

    x = mean + σ z,   z ~ N(0, I)
    mean ← mean + η_mean σ Σ u z
    σ ← σ · exp(η_σ / 2 · Σ u (z² - 1))

σ has an entry for each gene. The utilities u depend on the ranks alone, and add up to 0.
"""

import math
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.algorithms.cmaes_bounds import widest_step
from jaxheur.algorithms.search_gradients import (
    SearchGradients,
    first_mean,
    first_step,
    standardizer,
)
from jaxheur.core import draws, ordering
from jaxheur.core.algorithm import Context, RunSpec
from jaxheur.core.layout import take, weighted_sum
from jaxheur.core.precision import real
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import Struct, number, size
from jaxheur.core.types import Key


class SNESState(Struct):
    """Each gene's mean and standard deviation."""

    mean: jax.Array
    sigma: jax.Array


class SNES(SearchGradients[SNESState]):
    """SNES, for many variables of different sensitivity. It starts at `x0`, or a box's middle.

    >>> SNES(population=32, sigma=0.1).sigma
    0.1
    """

    population: int = size(None, least=2)
    """By default 4 + 3 ln(dim)."""
    sigma: Coefficient = number(1.0, low=1e-15)
    """The first standard deviation, in units of `scale`, or of 0.18 of each gene's range."""
    mean_rate: Coefficient = number(1.0, low=0)
    """The learning rate of the mean."""
    sigma_rate: Coefficient = number(None, low=0)
    """That of the standard deviations; by default (3 + ln(dim)) / (5 sqrt(dim))."""

    def configure(self, spec: RunSpec) -> Self:
        dim = spec.space.dim
        usual = min(defaults.gaussian_population(dim), max(spec.evaluations or math.inf, 2))
        rate = (3 + math.log(dim)) / (5 * math.sqrt(dim))
        return self.replace(
            population=self.population or usual,
            sigma_rate=rate if self.sigma_rate is None else self.sigma_rate,
        )

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> SNESState:
        return SNESState(mean=first_mean(x, cost), sigma=self.sigma * first_step(context.space))

    def ask(self, key: Key, state: SNESState, context: Context) -> tuple[jax.Array, SNESState]:
        z = draws.coarse_normal(key, (self.population, context.space.dim))
        return state.mean + state.sigma * z, state

    def tell(
        self, key: Key, state: SNESState, x: jax.Array, cost: jax.Array, context: Context
    ) -> SNESState:
        space, z = context.space, standardizer(state.mean, state.sigma)
        u = take(jnp.asarray(utilities(self.population), real()), ordering.ranks(cost))
        mean = state.mean + self.mean_rate * state.sigma * weighted_sum(u, x, z)
        widening = weighted_sum(u, x, lambda x: z(x) ** 2 - 1)
        sigma = state.sigma * jnp.exp(self.sigma_rate / 2 * widening)
        if space.bounded:  # Equal costs show no way, as on the plateaus of a discrete space.
            is_flat = jnp.sum(cost == cost.min()) > max(defaults.SNES_FLAT * len(cost), 1)
            sigma *= jnp.where(is_flat, defaults.SNES_ESCAPE, 1)
        return SNESState(
            mean=space.repair(mean), sigma=jnp.minimum(sigma, widest_step(space) * space.unit)
        )

    def rescore(
        self, key: Key, state: SNESState, x: jax.Array, cost: jax.Array, context: Context
    ) -> SNESState:
        return state


def utilities(population: int) -> np.ndarray:
    """The weight of each rank, the best first."""
    weights = np.maximum(np.log((population / 2 + 1) / np.arange(1, population + 1)), 0)
    return np.asarray(weights / weights.sum() - 1 / population)
