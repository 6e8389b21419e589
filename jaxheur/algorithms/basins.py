"""Where a local search starts again, given the minima that it has found.

Three kinds of start take turns: beside the best minimum (basin hopping), anywhere, and at the
bottom of a bowl that is fitted to all the minima, which finds the end of a funnel.
"""

from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core import draws
from jaxheur.core.batching import one_by_one
from jaxheur.core.domain import Domain
from jaxheur.core.fitness import Fitness
from jaxheur.core.struct import Struct
from jaxheur.core.types import Key

NARROWED = 0.2
"""A start at the bowl's bottom takes this share of the usual step, to stay in that basin."""


class Basins(Struct):
    """The minima so far."""

    count: jax.Array
    best: jax.Array
    least: jax.Array
    moments: jax.Array
    """The normal equations of the bowl: cost = a + b·u + c |u|², with u in shares of the ranges."""

    @classmethod
    def none(cls, like: jax.Array) -> Self:
        moments = jnp.zeros((len(like) + 2, len(like) + 3), like.dtype)
        least = jnp.full((), jnp.inf, like.dtype)
        return cls(count=jnp.int32(0), best=like, least=least, moments=moments)

    def including(self, x: jax.Array, cost: jax.Array, space: Domain) -> Self:
        """With one more minimum."""
        u, value = (x - space.centre) / space.unit, Fitness.of(cost).value
        row = jnp.concatenate([u, jnp.stack([jnp.ones_like(value), jnp.sum(u**2), value])])
        return self.replace(
            count=self.count + 1,
            best=jnp.where(cost < self.least, x, self.best),
            least=jnp.minimum(cost, self.least),
            moments=self.moments + jnp.where(jnp.isfinite(value), row[:-1, None] * row, 0),
        )

    def starts(
        self, key: Key, space: Domain, step: jax.Array, count: int
    ) -> tuple[jax.Array, jax.Array]:
        """Some candidates for the next start, and the step to take from the best of them."""
        ridge = np.finfo(self.least.dtype).eps ** 0.75 * jnp.eye(len(self.moments))
        bowl = one_by_one(jnp.linalg.solve)(self.moments[:, :-1] + ridge, self.moments[:, -1])
        bottom = space.centre - space.width * bowl[:-2] / (2 * bowl[-1])
        turn = self.count % 3
        is_funnel = (turn == 0) & (self.count >= len(bowl)) & (bowl[-1] > 0)
        step = step * jnp.where(is_funnel, NARROWED, 1)
        near_key, far_key = draws.split(key)
        offsets = step * space.width * directions(near_key, count, space.dim)
        near = jnp.where(is_funnel, space.repair(bottom) + offsets / 2, self.best + offsets)
        return jnp.where(turn == 2, space.sample(far_key, count), near), step


def directions(key: Key, count: int, dim: int) -> jax.Array:
    """Points on the unit sphere, uniformly."""
    normal = draws.normal(key, (count, dim))
    return normal * jax.lax.rsqrt(jnp.sum(normal**2, axis=1, keepdims=True))
