"""Selection: which individuals become parents."""

import abc
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core import draws, ordering
from jaxheur.core.fitness import Fitness
from jaxheur.core.layout import gather, materialize, take
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number, size
from jaxheur.core.types import Key
from jaxheur.operators.base import Operator, two_positions


class Selection(Operator):
    """Picks parents. Neighbours in the result mate, so its order must be random."""

    @abc.abstractmethod
    def __call__(self, key: Key, cost: jax.Array, count: int) -> jax.Array:
        """`count` indices into `cost`, with repetition."""


class Tournament(Selection, kw_only=False):
    """Each parent is the best of `size` individuals drawn with replacement."""

    size: int = size(2)

    def __call__(self, key: Key, cost: jax.Array, count: int) -> jax.Array:
        return ordering.winners(cost, draws.integers(key, len(cost), (count, self.size)))


class Rank(Selection, kw_only=False):
    """Linear ranking (Baker 1985): the best is drawn `pressure` times as often as the median, the
    worst 2 - `pressure` times, and the others in between by rank.
    """

    pressure: Coefficient = number(1.8, 1, 2)

    def __call__(self, key: Key, cost: jax.Array, count: int) -> jax.Array:
        # Letting the better of two win with probability pressure / 2 is the same, without a sort.
        draw_key, winner_key = draws.split(key)
        i, j = (column[:, 0] for column in two_positions(draw_key, count, len(cost)))
        cost = materialize(cost)
        better_wins = draws.bernoulli(winner_key, self.pressure / 2, (count,))
        return jnp.where((gather(cost, i) < gather(cost, j)) == better_wins, i, j)


class Truncation(Selection, kw_only=False):
    """Each parent is drawn evenly from the best `fraction` of the individuals, at least one."""

    fraction: Coefficient = number(0.5, 0, 1)

    def __call__(self, key: Key, cost: jax.Array, count: int) -> jax.Array:
        eligible = jnp.maximum(jnp.round(self.fraction * len(cost)), 1)
        return take(ordering.order(cost), draws.integers(key, eligible, (count,)))


class Roulette(Selection):
    """Each parent is drawn with a probability proportional to (worst cost - its cost)."""

    def __call__(self, key: Key, cost: jax.Array, count: int) -> jax.Array:
        return spin(margins(cost), draws.uniform(key, (count,)))


class StochasticUniversal(Selection):
    """Roulette with one spin of evenly spaced pointers (Baker 1987), so that each individual is
    drawn its expected number of times, rounded up or down.
    """

    aliases: ClassVar[tuple[str, ...]] = ("sus",)

    def __call__(self, key: Key, cost: jax.Array, count: int) -> jax.Array:
        spin_key, shuffle_key = draws.split(key)
        shuffled = ordering.ranks(draws.bits(shuffle_key, (count,))).astype(cost.dtype)
        return spin(margins(cost), (shuffled + draws.coefficient(spin_key)) / count)


def margins(cost: jax.Array) -> jax.Array:
    """How far each candidate is ahead of the worst. Failures get 0; if all tie, 1.

    Values and violations each have a scale of their own, so that neither's units swamp the other.
    The violations' scale is the share of candidates that are infeasible, and values lie above it.
    """
    fitness, usable = Fitness.of(cost), cost < jnp.inf
    assert fitness.violation is not None
    infeasible = usable & ~fitness.feasible
    share = infeasible.mean(dtype=cost.dtype)
    margin = jnp.where(
        infeasible,
        share * _below_worst(fitness.violation, usable),
        usable * (share + _below_worst(fitness.value, fitness.feasible)),
    )
    return jnp.where(margin.max() > 0, margin, usable | ~usable.any())


def _below_worst(numbers: jax.Array, among: jax.Array) -> jax.Array:
    """How far each number is below the highest of those that count, scaled to [0, 1]."""
    # XLA divides by a reciprocal, which must not underflow.
    limit = np.finfo(numbers.dtype).max / 16
    bounded = jnp.clip(numbers, -limit, limit)
    margin = jnp.where(among, jnp.where(among, bounded, -jnp.inf).max() - bounded, 0)
    return jnp.where(margin.max() > 0, margin / margin.max(), 0)


def spin(weights: jax.Array, pointers: jax.Array) -> jax.Array:
    """The sector of a wheel with these weights at which each pointer in [0, 1) stands."""
    edges = materialize(jnp.cumsum(materialize(weights)))
    method = "compare_all" if len(weights) <= ordering.LONGEST_COMPARED else "scan_unrolled"
    sector = jnp.searchsorted(edges, materialize(pointers * edges[-1]), side="right", method=method)
    return jnp.minimum(sector, len(weights) - 1).astype(jnp.int32)
