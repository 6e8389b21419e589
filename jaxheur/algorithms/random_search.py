"""Random search, the baseline that any optimiser has to beat."""

import jax

from jaxheur.core.algorithm import Algorithm, Context


class RandomSearch(Algorithm):
    """Every candidate is drawn uniformly from the space."""

    def init(self, key: jax.Array, x: jax.Array, cost: jax.Array, context: Context) -> tuple[()]:
        return ()

    def ask(
        self, key: jax.Array, state: tuple[()], context: Context
    ) -> tuple[jax.Array, tuple[()]]:
        return context.space.sample(key, self.population), state

    def tell(
        self, key: jax.Array, state: tuple[()], x: jax.Array, cost: jax.Array, context: Context
    ) -> tuple[()]:
        return state
