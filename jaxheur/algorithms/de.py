"""Differential evolution (Storn and Price 1997).

Each member x is crossed with a mutant, and the trial takes its place unless it is worse:

    rand/1               x3 + F (x1 - x2)
    best/1               best + F (x1 - x2)
    current-to-pbest/1   x + F (pbest - x) + F (x1 - x2)      (Zhang and Sanderson 2009)

F and the crossover rate are drawn around values that succeeded before (SHADE: Tanabe and Fukunaga
2013). A success weighs by how far it moved (Viktorin et al. 2019), so only the costs' order counts.
"""

from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.core import draws, ordering
from jaxheur.core.algorithm import Algorithm, Context
from jaxheur.core.domain import Domain
from jaxheur.core.layout import materialize, take
from jaxheur.core.precision import real
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import Struct, number, option, size
from jaxheur.core.types import Key

SPREAD = 0.1


class DEState(Struct):
    """The population, and what it has learned about F and the crossover rate."""

    x: jax.Array
    cost: jax.Array
    archive: jax.Array
    """The point that each member last replaced."""
    history: jax.Array
    """Means of successful (F, crossover rate) pairs, newest first: (2, memory)."""
    tried: jax.Array
    """The pair of each trial: (2, population)."""


class DE(Algorithm[DEState]):
    """Differential evolution.

    >>> DE(strategy="rand/1", weight=0.5, crossover_rate=0.9).strategy
    'rand/1'
    """

    usual_population: ClassVar[int] = defaults.POPULATION["de"]

    population: int = size(None, least=3)
    strategy: str = option("current-to-pbest/1", "rand/1", "best/1")
    """How a mutant is made: its base point, and the number of differences that are added."""
    weight: Coefficient = number(None, low=0, high=2)
    """F. By default it adapts."""
    crossover_rate: Coefficient = number(None, low=0, high=1)
    """The chance that a gene comes from the mutant. By default it adapts."""
    pbest: Coefficient = number(0.2, low=0, high=1)
    """The share of the population from which pbest is drawn; at least one member."""
    memory: int = size(6)
    """How many generations' successes are remembered."""

    def encoding(self, space: Domain) -> Domain:
        return space.relaxed()

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> DEState:
        history = jnp.full((2, self.memory), 0.5, real())
        tried = jnp.zeros((2, self.population), real())
        return DEState(x=x, cost=cost, archive=x, history=history, tried=tried)

    def ask(self, key: Key, state: DEState, context: Context) -> tuple[jax.Array, DEState]:
        tune_key, mutate_key, crossover_key, force_key = draws.split(key, 4)
        space, x = context.space, state.x
        weight, rate = tried = self._pairs(tune_key, state.history)
        mutants = self._mutants(mutate_key, state, weight[:, None])
        forced = draws.integers(force_key, space.dim, (self.population, 1)) == jnp.arange(space.dim)
        crossed = forced | (draws.coefficient(crossover_key, x.shape) < rate[:, None])
        # A gene that would leave the box goes half way to the wall, which keeps members apart.
        inside = space.repair(mutants)
        mutants = jnp.where(inside == mutants, mutants, x / 2 + inside / 2)
        return jnp.where(crossed, mutants, x), state.replace(tried=tried)

    def _pairs(self, key: Key, history: jax.Array) -> jax.Array:
        """F and the crossover rate for each trial."""
        picking, *spreading = draws.split(key, 4)
        count = (self.population,)
        weight, rate = take(history.T, draws.integers(picking, self.memory, count)).T
        above, below, normal = (materialize(draws.normal(stream, count)) for stream in spreading)
        cauchy = above / below
        weight = jnp.minimum(jnp.abs(weight + SPREAD * cauchy), 1)
        rate = jnp.clip(rate + SPREAD * normal, 0, 1)
        pairs = (weight, self.weight), (rate, self.crossover_rate)
        return materialize(jnp.stack([a if b is None else jnp.full_like(a, b) for a, b in pairs]))

    def _mutants(self, key: Key, state: DEState, weight: jax.Array) -> jax.Array:
        mate_key, leader_key, recall_key = draws.split(key, 3)
        x, count = state.x, self.population
        first, second, third = others(mate_key, count)
        if self.strategy != "current-to-pbest/1":
            base = third if self.strategy == "rand/1" else ordering.argmin(state.cost)
            return take(x, base) + weight * (take(x, first) - take(x, second))
        leaders = jnp.maximum(jnp.round(self.pbest * count), 1)
        pbest = take(ordering.order(state.cost), draws.integers(leader_key, leaders, (count,)))
        second += count * draws.coin(recall_key, (count,))
        past = take(materialize(jnp.concatenate([x, state.archive])), second)
        return x + weight * (take(x, pbest) - x + take(x, first) - past)

    def tell(
        self, key: Key, state: DEState, x: jax.Array, cost: jax.Array, context: Context
    ) -> DEState:
        improved, kept = cost < state.cost, cost <= state.cost
        moved = jnp.sqrt(jnp.sum(((x - state.x) / context.space.unit) ** 2, axis=1))
        credit = state.tried * jnp.where(improved, moved, 0)
        total = credit.sum(axis=1, keepdims=True)
        lehmer = (credit * state.tried).sum(axis=1, keepdims=True) / jnp.where(total > 0, total, 1)
        history = jnp.concatenate([lehmer, state.history[:, :-1]], axis=1)
        return state.replace(
            x=jnp.where(kept[:, None], x, state.x),
            cost=jnp.where(kept, cost, state.cost),
            archive=jnp.where(improved[:, None], state.x, state.archive),
            history=jnp.where(total > 0, history, state.history),
        )

    def remembered(self, key: Key, state: DEState, context: Context) -> jax.Array:
        return state.x

    def rescore(
        self, key: Key, state: DEState, x: jax.Array, cost: jax.Array, context: Context
    ) -> DEState:
        return state.replace(x=x, cost=cost)

    def converged(self, state: DEState) -> jax.Array:
        least = state.cost.min()
        has_met: jax.Array = state.cost.max() - least <= 4 * np.finfo(least.dtype).eps * abs(least)
        return has_met


def others(key: Key, count: int) -> tuple[jax.Array, ...]:
    """For each of `count` members, three distinct others. Among three, the last is itself."""
    first, second, third = (
        1 + draws.integers(stream, max(count - 1 - taken, 1), (count,))
        for taken, stream in enumerate(draws.split(key, 3))
    )
    second += second >= first
    third += third >= jnp.minimum(first, second)
    third += third >= jnp.maximum(first, second)
    places = (jnp.arange(count, dtype=jnp.int32) + offset for offset in (first, second, third))
    return tuple(jnp.where(place < count, place, place - count) for place in places)
