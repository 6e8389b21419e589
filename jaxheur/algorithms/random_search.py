"""Random search, the baseline that any optimiser has to beat."""

import abc
from typing import ClassVar

import jax

from jaxheur.core.algorithm import Algorithm, Context
from jaxheur.core.types import Key


class BlindSearch(Algorithm[tuple[()]]):
    """A search that learns nothing from its evaluations, and so has no state."""

    @abc.abstractmethod
    def start(self, key: Key, context: Context) -> jax.Array:
        """The genomes of any generation."""

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> tuple[()]:
        return ()

    def ask(self, key: Key, state: tuple[()], context: Context) -> tuple[jax.Array, tuple[()]]:
        return self.start(key, context), state

    def tell(
        self, key: Key, state: tuple[()], x: jax.Array, cost: jax.Array, context: Context
    ) -> tuple[()]:
        return state


class RandomSearch(BlindSearch):
    """Every candidate is drawn uniformly from the space."""

    _waits: ClassVar[bool] = False

    def start(self, key: Key, context: Context) -> jax.Array:
        return context.space.sample(key, self.population)
