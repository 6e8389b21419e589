"""A particle swarm that learns the landscape's axes, adapts its inertia and restarts.

The textbook rule draws r1 and r2 along the coordinate axes, so it crawls along a valley that lies
askew. Here they are drawn along the principal axes of the swarm's pbests, the columns of B:

    v = (inertia + gain · success) · v
        + B (cognitive · r1 · Bᵀ(pbest - x) + social · r2 · Bᵀ(gbest - x))

`success` is the share of particles that have lately improved their pbest (Nickabadi et al. 2011),
so the swarm speeds up while it gains, and contracts when it does not.
"""

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.algorithms.pso import PSO
from jaxheur.algorithms.restarts import Restarts
from jaxheur.algorithms.swarm import PSOState
from jaxheur.core import ordering
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.batching import one_by_one, when
from jaxheur.core.domain import Domain
from jaxheur.core.layout import product
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import Struct, number, part
from jaxheur.core.types import Key


class Axes(Struct):
    """What is known of the landscape's shape, in a box scaled to the unit cube."""

    centre: jax.Array
    covariance: jax.Array
    basis: jax.Array


class EigenPSOState(PSOState):
    """A swarm with its success rate, and its axes if it has any."""

    success: jax.Array
    axes: Axes | None


class EigenPSO(PSO[EigenPSOState]):
    """One attempt of `AdaptivePSO`: the swarm without the restarts."""

    gain: Coefficient = number(None, low=0)
    """What is added to the inertia while every particle improves."""
    learning_rate: Coefficient = number(None, low=0, high=1)
    """The weight of one generation in the covariance of the pbests."""

    def _population(self, spec: RunSpec) -> int:
        return defaults.adaptive_pso_population(spec.space.dim)

    def _defaults(self, spec: RunSpec, generations: float) -> dict[str, object]:
        rate = {"learning_rate": defaults.adaptive_pso_learning_rate(spec.space.dim)}
        if _rotates(spec.space):
            return defaults.PSO_ROTATED._asdict() | rate | {"gain": defaults.PSO_ROTATED_GAIN}
        return super()._defaults(spec, generations) | rate | {"gain": 0}

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> EigenPSOState:
        space, axes = context.space, None
        if _rotates(space):
            identity = jnp.eye(space.dim, dtype=x.dtype)
            axes = Axes(centre=x.mean(axis=0), covariance=0 * identity, basis=identity)
        swarm = super().init(key, x, cost, context)
        success = jnp.asarray(defaults.PSO_FIRST_SUCCESS, x.dtype)
        return EigenPSOState(**swarm.settings(), success=success, axes=axes)

    def _inertia(self, state: EigenPSOState) -> jax.Array:
        return self.inertia + self.gain * state.success

    def _pull(
        self,
        key: Key,
        state: EigenPSOState,
        to_pbest: jax.Array,
        to_gbest: jax.Array,
        space: Domain,
    ) -> jax.Array:
        if state.axes is None:
            return super()._pull(key, state, to_pbest, to_gbest, space)
        basis = state.axes.basis
        own, social = (product(step / space.unit, basis) for step in (to_pbest, to_gbest))
        return product(super()._pull(key, state, own, social, space), basis.T) * space.width

    def tell(
        self, key: Key, state: EigenPSOState, x: jax.Array, cost: jax.Array, context: Context
    ) -> EigenPSOState:
        improved = (cost < state.best_cost).mean(dtype=x.dtype)
        state = super().tell(key, state, x, cost, context)
        return state.replace(
            success=state.success + defaults.PSO_SMOOTHING * (improved - state.success),
            axes=state.axes and self._learned(state.axes, state, context),
        )

    def _learned(self, axes: Axes, swarm: PSOState, context: Context) -> Axes:
        count, dim = swarm.x.shape
        weights = (count - ordering.ranks(swarm.best_cost)).astype(swarm.x.dtype)[:, None]
        weights = weights / (count * (count + 1) / 2)
        # The centre lags behind the swarm, so the direction of travel becomes an axis too.
        offsets = swarm.best_x - axes.centre
        centre = axes.centre + defaults.PSO_SMOOTHING * (weights * offsets).sum(axis=0)
        # Only the shape is kept, or the wide early generations would outweigh all later ones.
        spread = _normalised(jnp.sqrt(weights) * (offsets / context.space.unit))
        latest = product(spread.T, spread)
        covariance = axes.covariance + self.learning_rate * (latest - axes.covariance)
        is_due = context.generation % defaults.adaptive_pso_interval(dim) == 0
        basis = when(is_due, lambda: one_by_one(jnp.linalg.eigh)(covariance)[1], axes.basis)
        return Axes(centre=centre, covariance=covariance, basis=basis)


class AdaptivePSO(Restarts):
    """An `EigenPSO` that starts again whenever it stalls. `PSO.adaptive` makes one.

    >>> swarm = PSO.adaptive(social=1.5, stall=80)
    >>> swarm.algorithm.social, swarm.stall
    (1.5, 80.0)
    """

    algorithm: Algorithm = part(Algorithm, EigenPSO())


def _rotates(space: Domain) -> bool:
    return space.kind != "binary" and space.dim <= defaults.PSO_MOST_ROTATED


def _normalised(matrix: jax.Array) -> jax.Array:
    return matrix * jax.lax.rsqrt((matrix**2).sum() + np.finfo(matrix.dtype).tiny)
