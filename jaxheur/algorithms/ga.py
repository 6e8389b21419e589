"""The genetic algorithm (Holland 1975): select, cross, mutate, survive."""

from typing import Self

import jax
import jax.numpy as jnp

from jaxheur.core import draws
from jaxheur.core.algorithm import Algorithm, Brief, Context
from jaxheur.core.layout import take
from jaxheur.core.struct import part
from jaxheur.operators import (
    BitFlip,
    Blend,
    Breeder,
    Crossover,
    Generational,
    Inversion,
    Mutation,
    Order,
    Population,
    Selection,
    Survival,
    Tournament,
    Uniform,
)

_VARIATION = {
    "real": (Blend(), Breeder()),
    "mixed": (Blend(), Breeder()),
    "binary": (Uniform(), BitFlip()),
    "permutation": (Order(), Inversion(rate=0.5)),
}


class GA(Algorithm):
    """A genetic algorithm. Operators that are left out are chosen to suit the space.

    >>> GA(population=30, selection="roulette").selection
    Roulette()
    """

    selection: Selection = part(Selection, None)
    crossover: Crossover = part(Crossover, None)
    mutation: Mutation = part(Mutation, None)
    survival: Survival = part(Survival, None)

    def configure(self, brief: Brief) -> Self:
        space = brief.space
        crossover, mutation = _VARIATION[space.kind]
        ga = super().configure(brief)
        ga = ga.replace(
            selection=Selection.fitted(self.selection or Tournament(), space),
            crossover=Crossover.fitted(self.crossover or crossover, space),
            mutation=Mutation.fitted(self.mutation or mutation, space),
            survival=Survival.fitted(self.survival or Generational(), space),
        )
        ga.survival.check(ga.population)
        return ga

    def init(self, key: jax.Array, x: jax.Array, cost: jax.Array, context: Context) -> Population:
        return self.survival.first(Population(x, cost))

    def ask(
        self, key: jax.Array, state: Population, context: Context
    ) -> tuple[jax.Array, Population]:
        selecting, pairing, crossing, mutating = draws.split(key, 4)
        # Each parent mates with both its neighbours, so it has two children, as in the textbook,
        # and one gather serves for both parents.
        parents = take(state.x, self.selection(selecting, state.cost, self.population + 1))
        mothers, fathers = parents[:-1], parents[1:]
        children = self.crossover(crossing, mothers, fathers, context.space)
        if self.crossover.rate is not None:
            crossed = draws.bernoulli(pairing, self.crossover.rate, (self.population,))
            children = jnp.where(crossed[:, None], children, mothers)
        return self.mutation(mutating, children, context.space), state

    def tell(
        self, key: jax.Array, state: Population, x: jax.Array, cost: jax.Array, context: Context
    ) -> Population:
        return self.survival(state, Population(x, cost))

    def remembered(self, key: jax.Array, state: Population, context: Context) -> jax.Array:
        return jnp.resize(state.x, (self.population, context.space.dim))

    def rescore(
        self, key: jax.Array, state: Population, x: jax.Array, cost: jax.Array, context: Context
    ) -> Population:
        # Fewer parents than children were repeated, and their copies must not crowd them out.
        is_copy = jnp.arange(len(x)) >= len(state.x)
        return self.survival.first(Population(x, jnp.where(is_copy, jnp.inf, cost)))
