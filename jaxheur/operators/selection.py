"""Selection: which individuals become parents."""

import jax
import jax.numpy as jnp

from jaxheur.core import draws
from jaxheur.core.layout import hold, take
from jaxheur.core.ordering import LONGEST_COMPARED
from jaxheur.core.struct import size
from jaxheur.operators.base import Operator


class Selection(Operator):
    """Picks parents. Neighbours in the result mate, so its order must be random."""

    def __call__(self, key: jax.Array, cost: jax.Array, count: int) -> jax.Array:
        """`count` indices into `cost`, with repetition."""
        raise TypeError(f"{type(self).__name__} must define __call__(key, cost, count).")


class Tournament(Selection, kw_only=False):
    """Each parent is the best of `size` individuals drawn with replacement."""

    size: int = size(2)

    def __call__(self, key: jax.Array, cost: jax.Array, count: int) -> jax.Array:
        entrants = hold(draws.integers(key, len(cost), (count, self.size)))
        costs = take(cost, entrants)
        winner, least = entrants[:, 0], costs[:, 0]
        for rival in range(1, self.size):
            wins = costs[:, rival] < least
            winner = jnp.where(wins, entrants[:, rival], winner)
            least = jnp.where(wins, costs[:, rival], least)
        return winner


class Roulette(Selection):
    """Each parent is drawn with a probability proportional to (worst cost - its cost)."""

    def __call__(self, key: jax.Array, cost: jax.Array, count: int) -> jax.Array:
        return spin(margins(cost), draws.uniform(key, (count,)))


def margins(cost: jax.Array) -> jax.Array:
    """How far each cost is below the worst, scaled to [0, 1]. Failures get 0; if all tie, 1."""
    usable = cost < jnp.inf
    bounded = jnp.clip(cost, -jnp.finfo(cost.dtype).max / 4, jnp.finfo(cost.dtype).max / 4)
    margin = jnp.where(usable, jnp.where(usable, bounded, -jnp.inf).max() - bounded, 0)
    widest = margin.max()
    return jnp.where(widest > 0, margin / widest, usable | ~usable.any())


def spin(weights: jax.Array, pointers: jax.Array) -> jax.Array:
    """The sector of a wheel with these weights at which each pointer in [0, 1) stands."""
    edges = hold(jnp.cumsum(hold(weights)))
    method = "compare_all" if len(weights) <= LONGEST_COMPARED else "scan_unrolled"
    sector = jnp.searchsorted(edges, hold(pointers * edges[-1]), side="right", method=method)
    return jnp.minimum(sector, len(weights) - 1).astype(jnp.int32)
