"""The genetic algorithm (Holland 1975): select, cross, mutate, survive."""

from typing import Any, Self

import jax
import jax.numpy as jnp

from jaxheur.algorithms.ga_defaults import usual_operators
from jaxheur.core import draws
from jaxheur.core.algorithm import Algorithm, Brief, Context
from jaxheur.core.layout import take
from jaxheur.core.struct import part
from jaxheur.operators.crossover import Crossover
from jaxheur.operators.local_search import LocalSearch, tally
from jaxheur.operators.mutation import Mutation
from jaxheur.operators.selection import Selection
from jaxheur.operators.survival import Population, Survival


class Parents(Population):
    """A GA's state."""

    work: jax.Array | None = None
    """What the local search has done so far, if there is one."""


class GA(Algorithm):
    """A genetic algorithm. Operators that are left out are chosen to suit the run.

    >>> GA(population=30, selection="roulette").selection
    Roulette()
    """

    selection: Selection = part(Selection, None)
    crossover: Crossover = part(Crossover, None)
    mutation: Mutation = part(Mutation, None)
    survival: Survival = part(Survival, None)
    local_search: LocalSearch = part(LocalSearch, None)
    """Improves every child before it is evaluated, which makes this a memetic algorithm."""

    @staticmethod
    def adaptive(**settings: Any) -> Algorithm:
        """A GA for rotated and ill-conditioned landscapes, which adapts its scale and restarts.

        It takes the settings of `MultiParentGA` and of `Restarts`.
        """
        from jaxheur.algorithms.adaptive_ga import AdaptiveGA  # It imports this module.

        return AdaptiveGA.of(**settings)

    def configure(self, brief: Brief) -> Self:
        ga, space = super().configure(brief), brief.space
        as_a_set = not (self.selection or self.crossover or self.survival)
        usual = usual_operators(brief, ga.population, as_a_set)
        ga = ga.replace(
            selection=Selection.fitted(self.selection or usual.selection, space),
            crossover=Crossover.fitted(self.crossover or usual.crossover, space),
            mutation=Mutation.fitted(self.mutation or usual.mutation, space),
            survival=Survival.fitted(self.survival or usual.survival, space),
            local_search=self.local_search and self.local_search.fitted_to(brief),
        )
        ga.survival.check(ga.population)
        return ga

    def init(self, key: jax.Array, x: jax.Array, cost: jax.Array, context: Context) -> Parents:
        first = self.survival.first(Population(x, cost))
        work = None if self.local_search is None else jnp.zeros((), jnp.int32)
        return Parents(first.x, first.cost, work=work)

    def ask(self, key: jax.Array, state: Parents, context: Context) -> tuple[jax.Array, Parents]:
        selecting, pairing, crossing, mutating, improving = draws.split(key, 5)
        # Each parent mates with both its neighbours, so it has two children, as in the textbook,
        # and one gather serves for both parents.
        parents = take(state.x, self.selection(selecting, state.cost, self.population + 1))
        mothers, fathers = parents[:-1], parents[1:]
        children = self.crossover(crossing, mothers, fathers, context.space)
        if self.crossover.rate is not None:
            crossed = draws.bernoulli(pairing, self.crossover.rate, (self.population,))
            children = jnp.where(crossed[:, None], children, mothers)
        children = self.mutation(mutating, children, context.space)
        if state.work is None:
            return children, state
        children, work = self.local_search(improving, context.space.repair(children), context)
        return children, state.replace(work=tally(state.work, work))

    def tell(
        self, key: jax.Array, state: Parents, x: jax.Array, cost: jax.Array, context: Context
    ) -> Parents:
        survivors = self.survival(state, Population(x, cost))
        return state.replace(x=survivors.x, cost=survivors.cost)

    def remembered(self, key: jax.Array, state: Parents, context: Context) -> jax.Array:
        kept = state.best(self.population) if len(state.x) > self.population else state
        return jnp.resize(kept.x, (self.population, context.space.dim))

    def rescore(
        self, key: jax.Array, state: Parents, x: jax.Array, cost: jax.Array, context: Context
    ) -> Parents:
        # Fewer parents than children were repeated, and their copies must not crowd them out.
        is_copy = jnp.arange(len(x)) >= len(state.x)
        fresh = self.init(key, x, jnp.where(is_copy, jnp.inf, cost), context)
        if fresh.work is None or state.work is None:
            return fresh
        return fresh.replace(work=state.work * (context.generation > 0))

    def counts(self, state: Parents) -> dict[str, jax.Array]:
        return {} if state.work is None else {"local_search": state.work}
