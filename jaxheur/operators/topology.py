"""Topologies: whose best point each particle of a swarm follows."""

import abc
import math
from collections.abc import Iterable
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core import draws, ordering
from jaxheur.core.layout import materialize, take
from jaxheur.core.struct import size
from jaxheur.core.types import Key
from jaxheur.operators.base import Operator


class Topology(Operator):
    """Gives each particle a leader."""

    @abc.abstractmethod
    def __call__(self, key: Key, cost: jax.Array) -> jax.Array:
        """The index of each particle's leader, or one index, of shape (1,), for them all."""


class Global(Topology):
    """Every particle follows the best of the whole swarm."""

    aliases: ClassVar[tuple[str, ...]] = ("gbest",)

    def __call__(self, key: Key, cost: jax.Array) -> jax.Array:
        return ordering.argmin(cost)[None]


class Ring(Topology, kw_only=False):
    """Each particle follows the best of itself and the `radius` particles on either side."""

    aliases: ClassVar[tuple[str, ...]] = ("lbest",)

    radius: int = size(1)

    def __call__(self, key: Key, cost: jax.Array) -> jax.Array:
        return _best_within(cost, range(1, min(self.radius, len(cost) // 2) + 1))


class VonNeumann(Topology):
    """Each particle follows the best of itself and its four neighbours on a grid.

    The rows are about as long as there are many, and each runs on into the next, so that any
    population fills the grid.
    """

    def __call__(self, key: Key, cost: jax.Array) -> jax.Array:
        return _best_within(cost, (1, round(math.sqrt(len(cost)))))


class RandomInformants(Topology, kw_only=False):
    """Each particle follows the best of itself and `informants` drawn anew in each generation."""

    aliases: ClassVar[tuple[str, ...]] = ("random",)

    informants: int = size(3)

    def __call__(self, key: Key, cost: jax.Array) -> jax.Array:
        drawn = draws.integers(key, len(cost), (self.informants, len(cost)))
        own = jnp.arange(len(cost), dtype=jnp.int32)
        if self.informants > ordering.LARGEST_UNROLLED:
            return ordering.winners(cost, jnp.vstack([own, drawn]).T)
        return ordering.first_least([(own, cost), *zip(drawn, take(cost, drawn), strict=True)])


def _best_within(cost: jax.Array, distances: Iterable[int]) -> jax.Array:
    """The best of each particle and those at these distances, both ways round the swarm."""
    shifts = [0, *(sign * distance for distance in distances for sign in (1, -1))]
    count, reach = len(cost), max(shifts)
    rivals = (np.arange(count, dtype=np.int32) - np.array(shifts, np.int32)[:, None]) % count
    if len(shifts) > ordering.LARGEST_UNROLLED:
        return ordering.winners(cost, jnp.asarray(rivals.T))
    ring = materialize(jnp.concatenate([cost[count - reach :], cost, cost[:reach]]))
    costs = (ring[reach - shift : reach - shift + count] for shift in shifts)
    return ordering.first_least(zip(map(jnp.asarray, rivals), costs, strict=True))
