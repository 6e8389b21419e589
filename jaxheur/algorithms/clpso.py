"""Comprehensive learning PSO (Liang, Qin, Suganthan and Baskar 2006).

    v = inertia · v + acceleration · r · (exemplar - x)

Each gene of a particle's exemplar is that gene of some particle's pbest: its own, or with the
particle's learning probability, the better of two others'. There is no gbest, so the swarm keeps
its diversity, and good genes from different particles come together.
"""

from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.algorithms.swarm import Particles, PSOState
from jaxheur.core import draws
from jaxheur.core.algorithm import Context, RunSpec
from jaxheur.core.layout import materialize, take
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number
from jaxheur.core.types import Key


class CLPSOState(PSOState):
    """A swarm with whom each gene learns from, and each particle's failures since they were set."""

    teachers: jax.Array
    failures: jax.Array


class CLPSO(Particles[CLPSOState]):
    """A swarm for functions with many local minima, best where the variables are independent."""

    usual_population: ClassVar[int] = defaults.POPULATION["clpso"]

    acceleration: Coefficient = number(1.49445, low=0)
    """The weight of the pull toward the teachers' pbests."""
    refreshing_gap: Coefficient = number(7, low=1)
    """A particle gets new teachers once it has failed to improve this many times."""

    def configure(self, spec: RunSpec) -> Self:
        return super().configure(spec)._filled(**defaults.CLPSO)

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> CLPSOState:
        start_key, choose_key = draws.split(key)
        return CLPSOState(
            **super().init(start_key, x, cost, context).settings(),
            teachers=teachers(choose_key, cost, context.space.dim),
            failures=jnp.zeros(len(x), jnp.int32),
        )

    def ask(self, key: Key, state: CLPSOState, context: Context) -> tuple[jax.Array, CLPSOState]:
        weight_key, move_key = draws.split(key)
        exemplar = jnp.take_along_axis(state.best_x, state.teachers, 0, mode="promise_in_bounds")
        r = draws.coefficient(weight_key, state.x.shape)
        pull = self.acceleration * r * (materialize(exemplar) - state.x)
        velocity = self.inertia * self._momentum(state, context.space) + pull
        return self._fly(move_key, state, velocity, context.space)

    def tell(
        self, key: Key, state: CLPSOState, x: jax.Array, cost: jax.Array, context: Context
    ) -> CLPSOState:
        failures = jnp.where(cost < state.best_cost, 0, state.failures + 1)
        state = super().tell(key, state, x, cost, context)
        is_due = failures >= self.refreshing_gap
        fresh = teachers(key, state.best_cost, context.space.dim)
        return state.replace(
            teachers=jnp.where(is_due[:, None], fresh, state.teachers),
            failures=jnp.where(is_due, 0, failures),
        )


def learning_probabilities(count: int) -> np.ndarray:
    """How often each particle learns a gene from another: from 0.05 for the first to 0.5."""
    return np.asarray(0.05 + 0.45 * np.expm1(np.linspace(0, 10, count)) / np.expm1(10))


def teachers(key: Key, cost: jax.Array, dim: int) -> jax.Array:
    """For each particle and gene, whose pbest it learns from. At least one is another's."""
    first_key, second_key, learn_key, force_key = draws.split(key, 4)
    count = len(cost)
    own = jnp.arange(count, dtype=jnp.int32)[:, None]

    def another(key: Key) -> jax.Array:
        index = draws.integers(key, max(count - 1, 1), (count, dim))
        return jnp.minimum(index + (index >= own), count - 1)

    first, second = another(first_key), another(second_key)
    winner = jnp.where(take(cost, first) <= take(cost, second), first, second)
    learns = draws.coefficient(learn_key, (count, dim)) < learning_probabilities(count)[:, None]
    forced = jnp.arange(dim) == draws.integers(force_key, dim, (count,))[:, None]
    return jnp.where(jnp.where(learns.any(axis=1, keepdims=True), learns, forced), winner, own)
