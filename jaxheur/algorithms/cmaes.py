"""The covariance matrix adaptation evolution strategy (Hansen 2016), with restarts.

    x = mean + A z,   z ~ N(0, I)

It adapts the factor A of the covariance σ² C = A Aᵀ directly (Beyer and Sendhoff 2017):

    mean ← mean + Σ w A z                                  over the better half
    A ← A · (I + c1/2 (p pᵀ - I) + cμ/2 Σ w (z zᵀ - I))    the worse half with w < 0
    A ← A · exp(cσ/dσ (|pσ| / E|z| - 1))

So nothing is decomposed or inverted, and the covariance cannot become indefinite. With
`diagonal`, A is a vector, and time and memory are linear in the dimension.

Restarts call for larger populations, but the number of candidates is fixed. So one update of a
population `span` times as large is spread over `span` generations.
"""

import math
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.algorithms.cmaes_bounds import folded, mirrored, overshoot, unfolded, widest_step
from jaxheur.algorithms.cmaes_gaussians import CovarianceRates, DiagonalGaussian, Gaussian
from jaxheur.algorithms.restarts import Regime
from jaxheur.core import draws, ordering
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.batching import when
from jaxheur.core.domain import Domain
from jaxheur.core.layout import materialize, take
from jaxheur.core.precision import real
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import Struct, number, option, size
from jaxheur.core.types import Key


class CMAESState(Struct):
    """The distribution, its latest samples, and what decides on restarts."""

    gaussian: Gaussian
    z: jax.Array
    steps: jax.Array
    """A z."""
    regime: Regime


class Rates(NamedTuple):
    """The rates of one generation: Hansen's defaults, shared out over the span of an update."""

    mean: jax.Array  # cm
    step_path: jax.Array  # cσ
    step: jax.Array  # cσ / dσ
    covariance: CovarianceRates


class CMAES(Algorithm[CMAESState]):
    """CMA-ES. It starts at the best of its first population, which may be `x0`.

    >>> CMAES(step=0.01, restarts=False).step
    0.01
    """

    population: int = size(None, least=2)
    """By default 4 + 3 ln(dim)."""
    step: Coefficient = number(defaults.CMAES_STEP, low=1e-15, high=defaults.CMAES_WIDEST_STEP)
    """The first standard deviation, as a share of each gene's range.

    In an `Unbounded` space the default stands for `scale`, and other values are in proportion.
    """
    learning_rate: Coefficient = number(1.0, low=0, high=4)
    """A factor on the usual rates at which the covariance is learned."""
    restarts: bool = option(True, False)
    """Whether to start again once an attempt has converged or stalled."""
    growth: Coefficient = number(4.0, low=1)
    """The factor by which each global restart multiplies the effective population."""
    local_share: Coefficient = number(0.25, low=0, high=1)
    """The share of the budget for restarts with the first population size and smaller steps."""
    diagonal: bool | None = option(None, True, False)
    """Whether to learn each gene's variance and no correlations, which suits many variables."""

    @property
    def needs_bounds(self) -> bool:
        return False

    @property
    def _starts_in_the_middle(self) -> bool:
        return bool(self.diagonal)

    def encoding(self, space: Domain) -> Domain:
        return space.relaxed()

    def configure(self, spec: RunSpec) -> Self:
        usual = defaults.gaussian_population(spec.space.dim)
        fitting = min(usual, max(spec.evaluations or usual, 2))
        return self.replace(population=self.population or fitting)

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> CMAESState:
        mean = unfolded(take(x, ordering.argmin(cost)), context.space)
        family = DiagonalGaussian if self.diagonal else Gaussian
        gaussian, blank = family.round(mean, self._first_step(context.space)), jnp.zeros_like(x)
        return CMAESState(gaussian=gaussian, z=blank, steps=blank, regime=Regime.first())

    def ask(self, key: Key, state: CMAESState, context: Context) -> tuple[jax.Array, CMAESState]:
        space, gaussian = context.space, state.gaussian
        z = gaussian.draws(key, self.population)
        steps = gaussian.steps(z)
        return folded(gaussian.mean + space.width * steps, space), state.replace(z=z, steps=steps)

    def tell(
        self, key: Key, state: CMAESState, x: jax.Array, cost: jax.Array, context: Context
    ) -> CMAESState:
        space, ranks, span = context.space, ordering.ranks(cost), state.regime.span(context)
        gaussian = self._adapted(state, ranks, self._rates(state.gaussian, span), space)
        if not self.restarts:
            return state.replace(gaussian=gaussian)
        regime = state.regime.after(cost, ranks, self.local_share, space.dim)

        def anew() -> tuple[Gaussian, Regime]:
            place_key, step_key = draws.split(key)
            following, share = regime.following(step_key, self.growth)
            mean, step = space.sample(place_key, 1)[0], share * self._first_step(space)
            return state.gaussian.round(mean, step), following

        spent = regime.is_spent(span, self.population, space.dim)
        gaussian, regime = when(spent, anew, (gaussian, regime))
        return state.replace(gaussian=gaussian, regime=regime)

    def _first_step(self, space: Domain) -> jax.Array:
        return self.step if space.bounded else self.step / defaults.CMAES_STEP

    def _adapted(
        self, state: CMAESState, ranks: jax.Array, rates: Rates, space: Domain
    ) -> Gaussian:
        old, z, dim = state.gaussian, state.z, space.dim
        weights = self._weights(state, ranks, space)
        better, worse = jnp.maximum(weights, 0), jnp.minimum(weights, 0)
        mean = old.mean + rates.mean * space.width * old.recombined(better, state.steps)
        drift = math.sqrt(_parents(self.population)) * old.recombined(better, z)

        def cumulated(path: jax.Array, rate: jax.Array, pull: jax.Array) -> jax.Array:
            return materialize((1 - rate) * path + jnp.sqrt(rate * (2 - rate)) * pull)

        step_path = cumulated(old.step_path, rates.step_path, drift)
        length = jnp.sum(step_path**2) / dim
        # Hansen's hσ: the path stalls while the step size is far too small.
        shape_path = cumulated(
            old.shape_path, rates.covariance.path, drift * (length < 2 + 4 / (dim + 1))
        )

        negative = rates.covariance.negative
        worse = worse * negative * dim / jnp.maximum(jnp.sum(z**2, axis=1), 1e-12)
        new = old.replace(step_path=step_path, shape_path=shape_path)
        new = new.learned(z, state.steps, better + worse, rates.covariance)

        expected = 1 - 1 / (4 * dim) + 1 / (21 * dim**2)
        scaling = jnp.exp(jnp.minimum(rates.step * (jnp.sqrt(length) / expected - 1), 1))
        scaling = jnp.minimum(scaling, widest_step(space) / new.deviations)
        mean, is_reversed = mirrored(mean, space)
        return new.replace(mean=mean).scaled(jnp.where(is_reversed, -scaling, scaling))

    def _weights(self, state: CMAESState, ranks: jax.Array, space: Domain) -> jax.Array:
        if space.bounded:
            # Samples that overshoot lose rank. Otherwise a wide distribution would settle on a
            # wall, half way between an optimum and its mirror image.
            behind = overshoot(state.gaussian.mean + space.width * state.steps, space)
            penalty = defaults.CMAES_OVERSHOOT_PENALTY * self.population
            ranks = ordering.ranks(ranks + penalty * jnp.sum(behind**2, axis=1))
        return take(jnp.asarray(rank_weights(self.population), real()), ranks)

    def _rates(self, gaussian: Gaussian, span: jax.Array) -> Rates:
        dim, mu = len(gaussian.mean), _parents(self.population) * span
        step_path = (mu + 2) / (dim + mu + 5)
        damping = 1 + step_path + 2 * jnp.maximum(jnp.sqrt((mu - 1) / (dim + 1)) - 1, 0)
        return Rates(
            mean=1 / span,
            step_path=step_path / span,
            step=step_path / damping / span,
            covariance=gaussian.rates(dim, mu, span, self.learning_rate),
        )

    def adopt(
        self, key: Key, state: CMAESState, x: jax.Array, cost: jax.Array, context: Context
    ) -> CMAESState:
        """Points that it did not sample count as samples of limited length (Hansen 2011)."""
        space, gaussian = context.space, state.gaussian
        sampled = folded(gaussian.mean + space.width * state.steps, space)
        size = jnp.maximum(jnp.maximum(-space.lower, space.upper), jnp.abs(sampled))
        rounding = 4 * np.finfo(x.dtype).eps * size
        is_foreign = (jnp.abs(x - sampled) > rounding).any(axis=1, keepdims=True)
        steps = (unfolded(x, space) - gaussian.mean) / space.unit
        z = gaussian.whitened(jnp.where(space.width > 0, steps, state.steps))
        longest = math.sqrt(space.dim) + 2 * space.dim / (space.dim + 2)
        length = jnp.linalg.norm(z, axis=1, keepdims=True)
        # A distribution that has shrunk to a point gives no direction.
        z = jnp.where(jnp.isfinite(length), z * jnp.minimum(longest / length, 1), 0)
        state = state.replace(
            z=jnp.where(is_foreign, z, state.z),
            steps=jnp.where(is_foreign, gaussian.steps(z), state.steps),
        )
        return self.tell(key, state, x, cost, context)

    def rescore(
        self, key: Key, state: CMAESState, x: jax.Array, cost: jax.Array, context: Context
    ) -> CMAESState:
        # A warm start keeps its kind of covariance, so `minimize` can go on from either.
        if self.diagonal not in (None, isinstance(state.gaussian, DiagonalGaussian)):
            raise ValueError(
                f"state does not come from CMAES(diagonal={self.diagonal}). Pass x0=result.x."
            )
        return state.replace(regime=state.regime.rescored(context))

    def counts(self, state: CMAESState) -> dict[str, jax.Array]:
        return state.regime.attempts.total({})


def rank_weights(population: int) -> np.ndarray:
    """The weight of each rank. The positive ones add up to 1, and the negative ones to -1."""
    weights = np.log((population + 1) / 2 / np.arange(1, population + 1))
    totals = np.where(weights > 0, weights[weights > 0].sum(), -weights[weights < 0].sum())
    return np.asarray(weights / totals)


def _parents(population: int) -> float:
    """μ_eff: how many equally weighted parents would average away as much noise."""
    return 1 / float(np.sum(np.maximum(rank_weights(population), 0) ** 2))
