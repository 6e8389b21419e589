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
from jaxheur.algorithms.basins import Basins, directions
from jaxheur.algorithms.cmaes_bounds import folded, unfolded
from jaxheur.algorithms.quadratic import fitted
from jaxheur.core import ordering
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.batching import choose, when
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
    """Its cost; +inf while there is none, and `trials` then holds where to start."""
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
    basins: Basins
    """What the earlier attempts came to."""


class TrustRegion(Algorithm[TrustRegionState]):
    """Converges on a smooth function in few calls. It starts at its first population's best.

    >>> TrustRegion(step=0.01, restarts=False).step
    0.01
    """

    usual_population: ClassVar[int] = 4
    _compiles_slowly: ClassVar[bool] = True

    population: int = size(None, least=2)
    step: Coefficient = number(0.1, low=1e-15)
    """The first radius, as a share of each gene's range."""
    tolerance: Coefficient = number(0.0, low=0)
    """The radius below which it gives up where the function is not smooth, as under noise."""
    memory: int = size(None, least=2)
    """How many points the model is fitted to. By default more than it has terms, up to 120."""
    restarts: bool = option(True, False)
    """Whether to start again elsewhere once it has converged."""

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

    @property
    def _starts_in_the_middle(self) -> bool:
        return True

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> TrustRegionState:
        x, best = unfolded(x, context.space), ordering.argmin(cost)
        state = self._attempt(x, self.step, Basins.none(x[0]))
        return state.replace(
            centre=take(x, best),
            least=take(cost, best),
            x=state.x.at[: len(x)].set(x),
            cost=state.cost.at[: len(x)].set(cost),
            trials=context.space.sample(key, len(x)),
        )

    def _attempt(self, trials: jax.Array, step: jax.Array, basins: Basins) -> TrustRegionState:
        """An attempt that has evaluated nothing yet."""
        dim, zero = trials.shape[1], jnp.zeros((), trials.dtype)
        eye = jnp.eye(dim, dtype=trials.dtype)
        return TrustRegionState(
            centre=trials[0],
            least=zero + jnp.inf,
            x=jnp.full((self.memory, dim), zero),
            cost=jnp.full(self.memory, zero + jnp.inf),
            axes=step * eye,
            inverse=eye / step,
            curvature=jnp.full(dim, zero),
            roughness=zero + defaults.TRUST_REGION_ROUGHNESS[1],
            trials=trials,
            predicted=zero,
            basins=basins,
        )

    def ask(
        self, key: Key, state: TrustRegionState, context: Context
    ) -> tuple[jax.Array, TrustRegionState]:
        space = context.space
        # The roughness is compared with a higher one and a lower one in turn.
        smoothest, _, roughest = defaults.TRUST_REGION_ROUGHNESS
        rival = state.roughness * jnp.where(context.generation % 2, 30, 1 / 30)
        rivals = jnp.stack([state.roughness, jnp.clip(rival, smoothest, roughest)])
        y, rise = _in_radii(state, state.x, space), _rise(state.cost, state.least)
        model, roughness = fitted(y, rise, state.curvature, rivals)

        step, others = model.step(), np.arange(self.population)[:, None] > 0
        spread = defaults.TRUST_REGION_SPREAD * jnp.maximum(jnp.linalg.norm(step), 0.25)
        steps = step + others * spread * directions(key, self.population, space.dim)
        axes, inverse = product(state.axes, model.axes), product(model.axes.T, state.inverse)
        trials = state.centre + space.width * product(steps, axes.T)
        trials = jnp.where(state.least < jnp.inf, trials, state.trials)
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
        return self._told(key, state, cost, context.space, is_own=True)

    def _told(
        self,
        key: Key,
        state: TrustRegionState,
        cost: jax.Array,
        space: Domain,
        is_own: bool,
    ) -> TrustRegionState:
        """The state after its `trials`."""
        x, best = state.trials, ordering.argmin(cost)
        leader, least = take(state.trials, best), take(cost, best)
        length = jnp.linalg.norm(_in_radii(state, leader[None], space))
        factors = self._factors(state, -_rise(least, state.least), length, space)
        if not is_own:
            # Its own trials, told late, report one failure several times. Far points say nothing.
            is_near = jnp.linalg.norm(_in_radii(state, x, space), axis=1).min() < 2
            factors **= is_near * jnp.where(jnp.log(factors).mean() < 0, 0.5, 1)
        moved = state.replace(
            centre=jnp.where(least < state.least, leader, state.centre),
            least=jnp.minimum(least, state.least),
        )
        # The trials take the places of the farthest points.
        distances = jnp.sum(_in_radii(moved, state.x, space) ** 2, axis=1)
        places = ordering.ranks(-jnp.where(state.cost < jnp.inf, distances, jnp.inf))
        is_new, trial = places < len(x), jnp.minimum(places, len(x) - 1)
        told = moved.replace(
            x=jnp.where(is_new[:, None], state.trials[trial], state.x),
            cost=jnp.where(is_new, cost[trial], state.cost),
            axes=state.axes * factors,
            inverse=state.inverse / factors[:, None],
            curvature=state.curvature * factors**2,
        )

        def anew() -> TrustRegionState:
            found = told.least < jnp.inf
            basins = choose(
                found, told.basins.including(told.centre, told.least, space), told.basins
            )
            trials, step = basins.starts(key, space, self.step, len(x))
            if not self.restarts:
                trials = trials.at[0].set(basins.best)
            return self._attempt(jnp.where(found, trials, space.sample(key, len(x))), step, basins)

        return when(self._has_collapsed(state, cost, space) | (told.least == jnp.inf), anew, told)

    def _has_collapsed(self, state: TrustRegionState, cost: jax.Array, space: Domain) -> jax.Array:
        """Whether the trials differ by rounding alone, or by too little to beat the record."""
        eps, spread = np.finfo(cost.dtype).eps, jnp.abs(cost - state.least).max()
        gap = defaults.TRUST_REGION_HOPELESS * jnp.maximum(state.least - state.basins.least, 0)
        is_flat = spread <= 8 * eps * jnp.abs(state.least) + gap
        grain = 8 * eps * (jnp.abs(state.centre) + math.sqrt(eps) * space.unit)
        is_point = (jnp.abs(state.trials - state.centre) <= grain).all()
        is_small = jnp.log(jnp.linalg.norm(state.axes, axis=0)).mean() < jnp.log(self.tolerance)
        is_noise = is_small & (state.roughness >= defaults.TRUST_REGION_ROUGHNESS[2])
        collapsed: jax.Array = (state.least < jnp.inf) & (is_flat | is_point | is_noise)
        return collapsed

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
        adopted = state.replace(trials=unfolded(x, context.space))
        return self._told(key, adopted, cost, context.space, is_own=False)

    def remembered(self, key: Key, state: TrustRegionState, context: Context) -> jax.Array:
        return folded(state.trials.at[0].set(state.centre), context.space)

    def rescore(
        self, key: Key, state: TrustRegionState, x: jax.Array, cost: jax.Array, context: Context
    ) -> TrustRegionState:
        region = {name: getattr(state, name) for name in ("axes", "inverse", "curvature")}
        return self.init(key, x, cost, context).replace(**region)

    def converged(self, state: TrustRegionState) -> jax.Array | bool:
        return False if self.restarts else state.basins.count > 0

    def counts(self, state: TrustRegionState) -> dict[str, jax.Array]:
        return {"restarts": state.basins.count * self.restarts}


def _in_radii(state: TrustRegionState, x: jax.Array, space: Domain) -> jax.Array:
    return product((x - state.centre) / space.unit, state.inverse.T)


def _rise(cost: jax.Array, least: jax.Array) -> jax.Array:
    """The value above the centre's, or the violation while the centre is infeasible."""
    own, centre = Fitness.of(cost), Fitness.of(least)
    assert own.violation is not None and centre.violation is not None
    violation = jnp.where(cost < jnp.inf, own.violation, jnp.inf)
    return jnp.where(centre.violation > 0, violation - centre.violation, own.value - centre.value)
