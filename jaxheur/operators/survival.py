"""Survival: who makes up the next population."""

import jax
import jax.numpy as jnp

from jaxheur.core import ordering
from jaxheur.core.layout import take
from jaxheur.core.struct import Struct, size
from jaxheur.operators.base import Operator


class Population(Struct, kw_only=False):
    """Genomes with their costs."""

    x: jax.Array
    cost: jax.Array

    def best(self, count: int) -> "Population":
        """The `count` best, best first. Of equals, the earlier one wins."""
        chosen = ordering.order(self.cost, count)
        return Population(take(self.x, chosen), take(self.cost, chosen))


class Survival(Operator):
    """Merges parents and their children into the next parents."""

    def first(self, population: Population) -> Population:
        """The first parents, from the first population."""
        return population

    def __call__(self, parents: Population, children: Population) -> Population:
        raise TypeError(f"{type(self).__name__} must define __call__(parents, children).")


class Generational(Survival, kw_only=False):
    """The children replace their parents, but the `elites` best parents replace the worst children
    where they are better. Elites are not evaluated again.
    """

    elites: int = size(1, least=0)

    def __call__(self, parents: Population, children: Population) -> Population:
        count = min(self.elites, len(children.x))
        if count == 0:
            return children
        elite = parents.best(count)
        if count == 1:
            place = jnp.arange(len(children.x), dtype=jnp.int32) != ordering.argmin(-children.cost)
        else:
            place = ordering.ranks(-children.cost)
            rival = jnp.minimum(place, count - 1)
            elite = Population(take(elite.x, rival), take(elite.cost, rival))
        replaced = (place < count) & (elite.cost < children.cost)
        return Population(
            jnp.where(replaced[:, None], elite.x, children.x),
            jnp.where(replaced, elite.cost, children.cost),
        )
