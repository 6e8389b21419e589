"""A trust-region method on quadratic models (Conn, Scheinberg and Vicente 2009), for few calls.

Each generation fits a model to the nearest points, and evaluates its minimum within the region.
The other candidates lie around that point, and keep the model informed in every direction.

The region is an ellipsoid. It grows after a gain like the one predicted, shrinks after none, and
slowly takes the shape of the model's contours. As in CMA-ES, all of space is folded into the box.
"""

import math
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.algorithms.cmaes_bounds import folded, unfolded
from jaxheur.algorithms.quadratic import fitted
from jaxheur.core import draws, ordering
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.domain import Domain
from jaxheur.core.fitness import Fitness
from jaxheur.core.layout import product, take
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import Struct, number, option, size
from jaxheur.core.types import Key


class TrustRegionState(Struct):
    """The region, the points near it, and what the last model found."""

    centre: jax.Array
    """The best point of this attempt. Like all points here, it is not folded."""
    least: jax.Array
    """Its cost; +inf while there is none, and the next candidates are then drawn at random."""
    x: jax.Array
    cost: jax.Array
    axes: jax.Array
    """The region's half axes as columns, in shares of each gene's range."""
    inverse: jax.Array
    curvature: jax.Array
    """The model's second derivative along each."""
    roughness: jax.Array
    trials: jax.Array
    predicted: jax.Array
    """The gain that the model expects of the first of the `trials`."""
    record: jax.Array
    """The least cost of all attempts."""
    collapses: jax.Array


class TrustRegion(Algorithm[TrustRegionState]):
    """Converges on a smooth function in few calls. It starts at its first population's best.

    >>> TrustRegion(step=0.01, restarts=False).step
    0.01
    """

    usual_population: ClassVar[int] = 4

    population: int = size(None, least=2)
    step: Coefficient = number(0.1, low=1e-15)
    """The first radius, as a share of each gene's range."""
    memory: int = size(None, least=2)
    """How many points the model is fitted to. By default more than it has terms, up to 120."""
    restarts: bool = option(True, False)
    """Whether to start again at a random point once it has converged."""

    @property
    def needs_bounds(self) -> bool:
        return False

    def encoding(self, space: Domain) -> Domain:
        return space.relaxed()

    def configure(self, spec: RunSpec) -> Self:
        population = self.population or min(self.usual_population, max(spec.evaluations or 4, 2))
        memory = self.memory or defaults.trust_region_memory(spec.space.dim, population)
        if memory <= population:
            raise ValueError(f"TrustRegion.memory must exceed its population of {population}.")
        return self.replace(population=population, memory=memory)

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> TrustRegionState:
        x, best, dim = unfolded(x, context.space), ordering.argmin(cost), context.space.dim
        empty, least = self.memory - len(x), take(cost, best)
        return TrustRegionState(
            centre=take(x, best),
            least=least,
            x=jnp.pad(x, ((0, empty), (0, 0))),
            cost=jnp.pad(cost, (0, empty), constant_values=jnp.inf),
            axes=self.step * jnp.eye(dim, dtype=x.dtype),
            inverse=jnp.eye(dim, dtype=x.dtype) / self.step,
            curvature=jnp.zeros(dim, x.dtype),
            roughness=jnp.full_like(least, defaults.TRUST_REGION_ROUGHNESS[1]),
            trials=x,
            predicted=jnp.zeros_like(least),
            record=least,
            collapses=jnp.int32(0),
        )

    def ask(
        self, key: Key, state: TrustRegionState, context: Context
    ) -> tuple[jax.Array, TrustRegionState]:
        space, (direction_key, place_key) = context.space, draws.split(key)
        # The roughness is compared with a higher one and a lower one in turn.
        smoothest, _, roughest = defaults.TRUST_REGION_ROUGHNESS
        rival = state.roughness * jnp.where(context.generation % 2, 30, 1 / 30)
        rivals = jnp.stack([state.roughness, jnp.clip(rival, smoothest, roughest)])
        y, rise = _in_radii(state, state.x, space), _rise(state.cost, state.least)
        model, roughness = fitted(y, rise, state.curvature, rivals)

        step, directions = model.step(), draws.normal(direction_key, state.trials.shape)
        spread = defaults.TRUST_REGION_SPREAD * jnp.maximum(jnp.linalg.norm(step), 0.25)
        spreads = spread * np.minimum(np.arange(self.population, dtype=step.dtype), 1)
        lengths = jnp.maximum(jnp.linalg.norm(directions, axis=1), 1e-9)
        steps = step + (spreads / lengths)[:, None] * directions
        axes, inverse = product(state.axes, model.axes), product(model.axes.T, state.inverse)
        trials = state.centre + space.width * product(steps, axes.T)
        trials = jnp.where(state.least < jnp.inf, trials, space.sample(place_key, self.population))
        return folded(trials, space), state.replace(
            axes=axes,
            inverse=inverse,
            curvature=model.curvature,
            roughness=roughness,
            trials=trials,
            predicted=model.gain(step),
        )

    def tell(
        self, key: Key, state: TrustRegionState, x: jax.Array, cost: jax.Array, context: Context
    ) -> TrustRegionState:
        space, best = context.space, ordering.argmin(cost)
        leader, least = take(state.trials, best), take(cost, best)
        length = jnp.linalg.norm(_in_radii(state, leader[None], space))
        factors = self._factors(state, -_rise(least, state.least), length, space)
        moved = state.replace(
            centre=jnp.where(least < state.least, leader, state.centre),
            least=jnp.minimum(least, state.least),
            record=jnp.minimum(least, state.record),
        )
        # The trials take the places of the farthest points.
        distances = jnp.sum(_in_radii(moved, state.x, space) ** 2, axis=1)
        places = ordering.ranks(-jnp.where(state.cost < jnp.inf, distances, jnp.inf))
        is_new, trial = places < len(x), jnp.minimum(places, len(x) - 1)
        collapsed = _has_collapsed(state, cost, space)
        leaves, eye = collapsed & self.restarts, jnp.eye(space.dim, dtype=x.dtype)
        return moved.replace(
            least=jnp.where(leaves, jnp.inf, moved.least),
            x=jnp.where(is_new[:, None], state.trials[trial], state.x),
            cost=jnp.where(leaves, jnp.inf, jnp.where(is_new, cost[trial], state.cost)),
            axes=jnp.where(collapsed, self.step * eye, state.axes * factors),
            inverse=jnp.where(collapsed, eye / self.step, state.inverse / factors[:, None]),
            curvature=jnp.where(collapsed, 0, state.curvature * factors**2),
            collapses=state.collapses + collapsed,
        )

    def _factors(
        self, state: TrustRegionState, gain: jax.Array, length: jax.Array, space: Domain
    ) -> jax.Array:
        """By how much each axis grows, after a step of this length and gain."""
        # The radius is halved only after enough points to measure a gradient.
        pace = min(self.population / (space.dim + 1), 1)
        shrink = 0.5**pace
        growth = jnp.where(gain > 0.1 * state.predicted, jnp.clip(length, shrink, 1), shrink)
        growth = jnp.where(
            gain > 0.5 * state.predicted, jnp.clip(1.5 * length, shrink**2, 4), growth
        )

        longest = defaults.TRUST_REGION_WIDEST if space.bounded else math.inf
        room, steepness = longest / jnp.linalg.norm(state.axes, axis=0), jnp.abs(state.curvature)
        logs = jnp.log(steepness + 1e-8 * steepness.max() + np.finfo(gain.dtype).tiny)
        # An axis along which nothing changes grows to the box's size, and then has no say.
        free = room > 1.5
        usual = jnp.where(free, logs, 0).sum() / jnp.maximum(free.sum(), 1)
        bends = jnp.clip(defaults.TRUST_REGION_RESHAPING * pace * (usual - logs), -0.4, 0.4)
        factors = jnp.minimum(growth * jnp.exp(jnp.where(free.any(), bends, 0)), room)
        return jnp.where(state.least < jnp.inf, factors, 1)

    def adopt(
        self, key: Key, state: TrustRegionState, x: jax.Array, cost: jax.Array, context: Context
    ) -> TrustRegionState:
        return self.tell(key, state.replace(trials=unfolded(x, context.space)), x, cost, context)

    def remembered(self, key: Key, state: TrustRegionState, context: Context) -> jax.Array:
        return folded(state.trials.at[0].set(state.centre), context.space)

    def converged(self, state: TrustRegionState) -> jax.Array | bool:
        return False if self.restarts else state.collapses > 0

    def counts(self, state: TrustRegionState) -> dict[str, jax.Array]:
        return {"restarts": state.collapses * self.restarts}


def _in_radii(state: TrustRegionState, x: jax.Array, space: Domain) -> jax.Array:
    return product((x - state.centre) / space.unit, state.inverse.T)


def _rise(cost: jax.Array, least: jax.Array) -> jax.Array:
    """The value above the centre's, or the violation while the centre is infeasible."""
    own, centre = Fitness.of(cost), Fitness.of(least)
    assert own.violation is not None and centre.violation is not None
    violation = jnp.where(cost < jnp.inf, own.violation, jnp.inf)
    return jnp.where(centre.violation > 0, violation - centre.violation, own.value - centre.value)


def _has_collapsed(state: TrustRegionState, cost: jax.Array, space: Domain) -> jax.Array:
    """Whether the trials differ by rounding alone, or by too little to beat an earlier attempt."""
    eps, spread = np.finfo(cost.dtype).eps, jnp.abs(cost - state.least).max()
    gap = defaults.TRUST_REGION_HOPELESS * (state.least - state.record)
    is_flat = spread <= 8 * eps * jnp.abs(state.least) + gap
    grain = 8 * eps * (jnp.abs(state.centre) + math.sqrt(eps) * space.unit)
    is_point = (jnp.abs(state.trials - state.centre) <= grain).all()
    return (state.least < jnp.inf) & (is_flat | is_point)
