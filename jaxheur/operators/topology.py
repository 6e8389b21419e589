"""Topologies: whose best point each particle of a swarm follows."""

import jax

from jaxheur.core import ordering
from jaxheur.operators.base import Operator


class Topology(Operator):
    """Gives each particle a leader."""

    def __call__(self, key: jax.Array, cost: jax.Array) -> jax.Array:
        """The index of each particle's leader, or one index, of shape (1,), for them all."""
        raise TypeError(f"{type(self).__name__} must define __call__(key, cost).")


class Global(Topology):
    """Every particle follows the best of the whole swarm."""

    def __call__(self, key: jax.Array, cost: jax.Array) -> jax.Array:
        return ordering.argmin(cost)[None]
