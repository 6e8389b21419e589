"""Ant colony optimisation: ants build candidates from a shared memory, which the best reinforce."""

from typing import ClassVar, Self

import jax
import jax.numpy as jnp

from jaxheur.algorithms import defaults
from jaxheur.core import draws
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.domain import Domain
from jaxheur.core.struct import Struct, part
from jaxheur.core.types import Key, PyTree
from jaxheur.operators import Colony, Continuous, LocalSearch, MaxMin
from jaxheur.operators.local_search import tally


class ACOState(Struct):
    """The colony's trails or archive, and the work that local search has done."""

    memory: PyTree
    work: jax.Array


class ACO(Algorithm[ACOState]):
    """An ant colony of `population` ants: `MaxMin` on permutations, and `Continuous` elsewhere.

    >>> ACO(colony="ant_system", local_search="two_opt").local_search
    TwoOpt(neighbours=10)
    """

    usual_population: ClassVar[int] = defaults.POPULATION["aco"]

    colony: Colony = part(Colony, None)
    """What the ants remember, and how they build candidates from it."""
    local_search: LocalSearch = part(LocalSearch, None)
    """Improves every ant's candidate before it is evaluated."""

    def encoding(self, space: Domain) -> Domain:
        as_it_is = space.kind == "permutation" and space.kind in self._colony_for(space).kinds
        return space if as_it_is else space.relaxed()

    def _colony_for(self, space: Domain) -> Colony:
        return self.colony or (MaxMin() if space.kind == "permutation" else Continuous())

    def configure(self, spec: RunSpec) -> Self:
        sized = super().configure(spec)
        generations = spec.generations_of(sized.population)
        colony = Colony.fitted(self._colony_for(spec.space), spec.space)
        return sized.replace(
            colony=colony.suited(spec, generations),
            local_search=self.local_search and self.local_search.fitted_to(spec),
        )

    def start(self, key: Key, context: Context) -> jax.Array:
        x = self.colony.scout(key, self.population, context)
        return super().start(key, context) if x is None else x

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> ACOState:
        return ACOState(memory=self.colony.first(key, x, cost, context), work=jnp.int32(0))

    def ask(self, key: Key, state: ACOState, context: Context) -> tuple[jax.Array, ACOState]:
        build_key, search_key = draws.split(key)
        x = self.colony.construct(build_key, state.memory, self.population, context)
        if self.local_search is None:
            return x, state
        x, work = self.local_search(search_key, x, context)
        return x, state.replace(work=tally(state.work, work))

    def tell(
        self, key: Key, state: ACOState, x: jax.Array, cost: jax.Array, context: Context
    ) -> ACOState:
        return state.replace(memory=self.colony.learn(key, state.memory, x, cost, context))

    def remembered(self, key: Key, state: ACOState, context: Context) -> jax.Array:
        return self.colony.recalled(key, state.memory, self.population, context)

    def rescore(
        self, key: Key, state: ACOState, x: jax.Array, cost: jax.Array, context: Context
    ) -> ACOState:
        return ACOState(
            memory=self.colony.rescored(key, state.memory, x, cost, context),
            work=jnp.where(context.generation == 0, 0, state.work),
        )

    def counts(self, state: ACOState) -> dict[str, jax.Array]:
        return {} if self.local_search is None else {"local_search": state.work}
