"""When and how CMA-ES starts again: two regimes that take turns, after BIPOP (Hansen 2009).

Global attempts have ever larger populations, which find the overall trend among many local minima.
Local ones keep the first size and take smaller steps, which suits landscapes with no such trend.
"""

from typing import Self

import jax
import jax.numpy as jnp

from jaxheur.algorithms import defaults
from jaxheur.algorithms.restarts import Watch
from jaxheur.core import draws
from jaxheur.core.algorithm import Context
from jaxheur.core.precision import real
from jaxheur.core.struct import Struct
from jaxheur.core.types import Key


class Regime(Struct):
    """What kind the current attempt is, and how it is doing."""

    is_local: jax.Array
    global_span: jax.Array
    """The population of the latest global attempt, in generations."""
    owed: jax.Array
    """By how many generations local attempts are short of their share."""
    watch: Watch
    flat: jax.Array
    """For how many generations the costs have been too close together to promise a gain."""
    restarts: jax.Array

    @classmethod
    def first(cls) -> Self:
        none, one = jnp.zeros((), jnp.int32), jnp.ones((), real())
        return cls(
            is_local=jnp.zeros((), bool),
            global_span=one,
            owed=0 * one,
            watch=Watch.first(jnp.inf * one),
            flat=none,
            restarts=none,
        )

    def unwatched(self) -> Self:
        """The same attempt, with no memory of costs."""
        return self.replace(watch=self.first().watch)

    def span(self, context: Context) -> jax.Array:
        """How many generations make one update. It shrinks, to converge within the budget."""
        left = context.generation * (1 - context.progress) / jnp.maximum(context.progress, 1e-9)
        affordable = left / (defaults.CMAES_UPDATES_PER_GENE * context.space.dim)
        return jnp.clip(affordable, 1, jnp.where(self.is_local, 1, self.global_span))

    def after(self, cost: jax.Array, ranks: jax.Array, local_share: jax.Array, dim: int) -> Self:
        """The regime after one more generation."""
        least, poor = (jnp.where(ranks == r, cost, 0).sum() for r in (0, len(cost) * 3 // 4))
        watch = self.watch.after(least, defaults.RESTART_TOLERANCE)
        # An attempt that can still catch up has costs spread over about 10 / dim of its gap.
        promises = (watch.idle == 0) | watch.gains(least, poor, 1 / (dim + 10))
        return self.replace(
            owed=self.owed + local_share - self.is_local,
            watch=watch,
            flat=jnp.where(promises, 0, self.flat + 1),
        )

    def is_spent(self, span: jax.Array, population: int, dim: int) -> jax.Array:
        """Whether the attempt has converged or stalled."""
        converged = self.flat >= defaults.CMAES_FLAT_UPDATES * span
        return converged | (self.watch.idle >= defaults.cmaes_patience(dim, population) * span)

    def following(self, key: Key, growth: jax.Array) -> tuple[Self, jax.Array]:
        """The next attempt's regime, and the share of the usual first step that it starts with."""
        is_local = self.owed > 0
        grown = self.global_span * jnp.where(is_local, 1, growth)
        regime = self.replace(
            is_local=is_local,
            global_span=jnp.minimum(grown, defaults.CMAES_MOST_SPAN),
            watch=self.watch.anew(),
            flat=jnp.zeros_like(self.flat),
            restarts=self.restarts + 1,
        )
        narrowed = defaults.CMAES_NARROWEST_RESTART ** draws.coefficient(key)
        return regime, jnp.where(is_local, narrowed, 1)
