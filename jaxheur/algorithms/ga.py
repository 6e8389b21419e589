"""The genetic algorithm (Holland 1975): select, cross, mutate, survive."""

import dataclasses
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.algorithms.restarts import Restarts
from jaxheur.core import draws
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.batching import when
from jaxheur.core.domain import Domain
from jaxheur.core.layout import take
from jaxheur.core.struct import part
from jaxheur.core.types import Key
from jaxheur.operators.by_part import suited
from jaxheur.operators.crossover import Crossover
from jaxheur.operators.local_search import LocalSearch, tally
from jaxheur.operators.mutation import Mutation
from jaxheur.operators.selection import Selection
from jaxheur.operators.survival import Plus, Population, Survival


class GAState(Population):
    """The parents.

    If there are more parents than children, the first generation cannot evaluate them all. The
    rest come last, at an infinite cost, and `ask` proposes them in place of children.
    """

    work: jax.Array | None = None
    """What the local search has done so far, if there is one."""


class GA(Algorithm[GAState]):
    """A genetic algorithm. Operators that are left out are chosen to suit the run.

    >>> GA(population=30, selection="roulette").selection
    Roulette()
    """

    usual_population: ClassVar[int] = defaults.POPULATION["ga"]
    _stays_finite: ClassVar[bool] = True

    selection: Selection = part(Selection, None)
    """Picks the parents."""
    crossover: Crossover = part(Crossover, None)
    """Makes a child of each pair of parents."""
    mutation: Mutation = part(Mutation, None)
    """Changes the children at random."""
    survival: Survival = part(Survival, None)
    """Picks the next parents from the parents and their children."""
    local_search: LocalSearch = part(LocalSearch, None)
    """Improves every child before it is evaluated, which makes this a memetic algorithm."""

    @staticmethod
    def adaptive(**settings: object) -> Algorithm:
        """A GA for rotated and ill-conditioned landscapes, which adapts its scale and restarts.

        It takes the settings of `MultiParentGA` and of `Restarts`.
        """
        return Restarts.members()["adaptive_ga"].of(**settings)  # By name: it builds on this class.

    def configure(self, spec: RunSpec) -> Self:
        default = Algorithm.configure(self.replace(population=None), spec).population
        return super().configure(spec)._with_operators(spec, default)

    def _with_operators(self, spec: RunSpec, default_population: int) -> Self:
        def usual_on(space: Domain) -> defaults.Operators:
            own = dataclasses.replace(spec, space=space)
            return defaults.ga(own, self.population, default_population)

        usual, space = usual_on(spec.space), spec.space
        ga = self.replace(
            selection=Selection.fitted(self.selection or usual.selection, space),
            crossover=suited(self.crossover, lambda s: usual_on(s).crossover, space),
            mutation=suited(self.mutation, lambda s: usual_on(s).mutation, space),
            survival=Survival.fitted(self.survival or usual.survival, space),
            local_search=self.local_search and self.local_search.fitted_to(spec),
        )
        ga.survival.check(ga.population)
        return ga

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> GAState:
        first = self.survival.first(Population(x, cost))
        if (vacant := len(first.x) - len(x)) > 0:
            first = _awaiting(Population(x, cost), context.space.sample(key, vacant))
        work = None if self.local_search is None else jnp.zeros((), jnp.int32)
        return GAState(first.x, first.cost, work=work)

    def ask(self, key: Key, state: GAState, context: Context) -> tuple[jax.Array, GAState]:
        select_key, pair_key, crossover_key, mutate_key, local_search_key = draws.split(key, 5)
        parents = self._select(select_key, state)
        children = self._cross(crossover_key, pair_key, parents, context.space)
        children = self._mutate(mutate_key, children, context.space)
        if len(state.x) > self.population:
            waits = state.cost[-self.population :, None] == jnp.inf
            children = jnp.where(waits, state.x[-self.population :], children)
        if state.work is None:
            return children, state
        improved, work = self.local_search(
            local_search_key, context.space.repair(children), context
        )
        if jnp.issubdtype(children.dtype, jnp.floating):
            # Repair removes NaN, which the engine must see to count the failure.
            improved = jnp.where(jnp.isnan(children), jnp.nan, improved)
        return improved, state.replace(work=tally(state.work, work))

    def _select(self, key: Key, state: GAState) -> jax.Array:
        count = self.population + 1
        chosen = self.selection(key, state.cost, count)
        return take(state.x, self.selection.checked(chosen, (count,)))

    def _cross(self, key: Key, pair_key: Key, parents: jax.Array, space: Domain) -> jax.Array:
        # Each parent mates with both its neighbours, so it has two children, as in the textbook,
        # and one gather serves for both parents.
        return self.crossover.mated(key, pair_key, parents[:-1], parents[1:], space)

    def _mutate(self, key: Key, children: jax.Array, space: Domain) -> jax.Array:
        return self.mutation.checked(self.mutation(key, children, space), children.shape)

    def _survive(self, parents: Population, children: Population) -> Population:
        survivors, checked = self.survival(parents, children), self.survival.checked
        return Population(
            checked(survivors.x, parents.x.shape), checked(survivors.cost, parents.cost.shape)
        )

    def tell(
        self, key: Key, state: GAState, x: jax.Array, cost: jax.Array, context: Context
    ) -> GAState:
        children = Population(x, cost)
        if len(state.x) > len(x):
            children, waits = _evaluated(children), state.cost[-1] == jnp.inf
            parents, usual = Population(state.x, state.cost), self._survive(state, children)
            survivors = when(waits, lambda: Plus()(parents, children), usual)
        else:
            survivors = self._survive(state, children)
        return state.replace(x=survivors.x, cost=survivors.cost)

    def remembered(self, key: Key, state: GAState, context: Context) -> jax.Array:
        kept = state.best(self.population) if len(state.x) > self.population else state
        return jnp.resize(kept.x, (self.population, context.space.dim))

    def rescore(
        self, key: Key, state: GAState, x: jax.Array, cost: jax.Array, context: Context
    ) -> GAState:
        # `remembered` repeats parents to fill a generation. The copies must not survive.
        is_copy = jnp.arange(len(x)) >= len(state.x)
        fresh = self.init(key, x, jnp.where(is_copy, jnp.inf, cost), context)
        if len(state.x) > len(x):
            kept = _awaiting(Population(x, cost), state.best(len(state.x)).x[len(x) :])
            fresh = fresh.replace(x=kept.x, cost=kept.cost)
        if fresh.work is None or state.work is None:
            return fresh
        return fresh.replace(work=state.work * (context.generation > 0))

    def counts(self, state: GAState) -> dict[str, jax.Array]:
        return {} if state.work is None else {"local_search": state.work}


def _evaluated(population: Population) -> Population:
    """The population with a finite cost for its failures, which must not be evaluated again."""
    worst = np.finfo(population.cost.dtype).max
    return Population(population.x, jnp.minimum(population.cost, worst))


def _awaiting(population: Population, x: jax.Array) -> Population:
    """The population, followed by parents `x` that wait to be evaluated."""
    unknown = jnp.full(len(x), jnp.inf, population.cost.dtype)
    return _evaluated(population).joined(Population(x, unknown))
