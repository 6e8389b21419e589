"""The island model (Tanese 1989): populations that evolve apart and pass on their best."""

import functools
from collections.abc import Callable
from typing import ClassVar, Self, TypeVar

import jax
import jax.numpy as jnp

from jaxheur.algorithms import defaults
from jaxheur.algorithms.ga import GA, GAState
from jaxheur.core import draws
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.batching import when
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number, size, static
from jaxheur.core.types import Key
from jaxheur.operators.local_search import tally
from jaxheur.operators.survival import Population, checked_quota, quota

T = TypeVar("T")


class Islands(GA):
    """A GA whose `population` is split into equal `islands`, which stand in a ring.

    Every `interval` generations, copies of each island's best go to the next island, and take the
    place of its worst where they are better. The operators see one island at a time.

    >>> Islands(population=100, islands=5, selection="rank").islands
    5
    """

    usual_population: ClassVar[int] = defaults.POPULATION["islands"]

    islands: int = size(defaults.ISLANDS, least=2)
    """How many equal parts the population is divided into."""
    interval: Coefficient = number(20.0, low=1)
    """The generations between two migrations."""
    migrants: float = static(1)
    """How many leave each island: a count, or below 1 a share of its parents."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(migrants=checked_quota("Islands.migrants", self.migrants, least=0))

    @staticmethod
    def adaptive(**settings: object) -> Algorithm:
        raise ValueError("The adaptive GA has no islands. Use GA.adaptive() or Islands().")

    def configure(self, spec: RunSpec) -> Self:
        total = Algorithm.configure(self.replace(population=None), spec).population
        fitting = max(total // self.islands, 1) * self.islands
        sized = self.replace(population=self.population or fitting)
        if sized.population % self.islands:
            raise ValueError(
                f"Islands.population={self.population} is shared evenly, so make it a multiple of "
                f"islands={self.islands}."
            )
        island = sized._island()._with_operators(spec, max(total // defaults.ISLANDS, 1))
        return sized.replace(**island.settings() | {"population": sized.population})

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> GAState:
        return self._each(GA.init, key, context, *self._shared_out(x, cost))

    def ask(self, key: Key, state: GAState, context: Context) -> tuple[jax.Array, GAState]:
        x, state = self._each(GA.ask, key, context, state)
        return x.reshape(self.population, -1), state

    def tell(
        self, key: Key, state: GAState, x: jax.Array, cost: jax.Array, context: Context
    ) -> GAState:
        state = self._each(GA.tell, key, context, state, *self._shared_out(x, cost))
        if self.migrants == 0:
            return state
        return when(context.generation % self.interval < 1, lambda: self._migrated(state), state)

    def remembered(self, key: Key, state: GAState, context: Context) -> jax.Array:
        return self._each(GA.remembered, key, context, state).reshape(self.population, -1)

    def rescore(
        self, key: Key, state: GAState, x: jax.Array, cost: jax.Array, context: Context
    ) -> GAState:
        return self._each(GA.rescore, key, context, state, *self._shared_out(x, cost))

    def counts(self, state: GAState) -> dict[str, jax.Array]:
        return {name: functools.reduce(tally, own) for name, own in super().counts(state).items()}

    def _migrated(self, state: GAState) -> GAState:
        parents = state.cost.shape[1]
        count = min(quota(self.migrants, parents), parents)
        leaving = jax.vmap(lambda island: island.best(count))(state)
        arriving = jax.tree.map(lambda leaf: jnp.roll(leaf, 1, axis=0), leaving)
        mixed = jax.vmap(Population.admitting)(state, arriving)
        return state.replace(x=mixed.x, cost=mixed.cost)

    def _island(self) -> GA:
        """The GA of one island."""
        settings = {name: getattr(self, name) for name in GA._rules}
        return GA(**settings).replace(population=self.population // self.islands)

    def _shared_out(self, *arrays: jax.Array) -> list[jax.Array]:
        return [array.reshape(self.islands, -1, *array.shape[1:]) for array in arrays]

    def _each(self, method: Callable[..., T], key: Key, context: Context, *own: object) -> T:
        """A method of the GA, called for every island with its own key and arguments."""
        island = self._island()
        return jax.vmap(lambda index, *own: method(island, draws.fold(key, index), *own, context))(
            jnp.arange(self.islands), *own
        )
