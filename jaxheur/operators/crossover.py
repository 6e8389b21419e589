"""Crossover: one child from two parents."""

from typing import ClassVar

import jax
import jax.numpy as jnp

from jaxheur.core import draws
from jaxheur.core.domain import Domain
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number
from jaxheur.operators.base import NUMERIC, POSITIONAL, Operator


class Crossover(Operator):
    """Makes one child of each pair of parents."""

    rate: Coefficient = number(None, 0, 1)
    """The probability that a pair crosses; otherwise the child copies `a`. By default all do."""

    def __call__(self, key: jax.Array, a: jax.Array, b: jax.Array, space: Domain) -> jax.Array:
        """The child of each row of `a` with the same row of `b`."""
        raise TypeError(f"{type(self).__name__} must define __call__(key, a, b, space).")


class Half(Crossover):
    """The first half of the genes from one parent, and the second half from the other."""

    kinds: ClassVar[tuple[str, ...]] = POSITIONAL

    def __call__(self, key: jax.Array, a: jax.Array, b: jax.Array, space: Domain) -> jax.Array:
        return jnp.where(jnp.arange(space.dim) < (space.dim + 1) // 2, a, b)


class OddEven(Crossover):
    """Genes from the two parents in turn."""

    kinds: ClassVar[tuple[str, ...]] = POSITIONAL

    def __call__(self, key: jax.Array, a: jax.Array, b: jax.Array, space: Domain) -> jax.Array:
        return jnp.where(jnp.arange(space.dim) % 2 == 0, a, b)


class Blend(Crossover):
    """BLX-α (Eshelman and Schaffer 1993): each gene is uniform on the parents' interval, widened
    on both sides by `alpha` times its length.
    """

    kinds: ClassVar[tuple[str, ...]] = NUMERIC
    aliases: ClassVar[tuple[str, ...]] = ("blx",)

    alpha: Coefficient = number(0.5, low=0)

    def __call__(self, key: jax.Array, a: jax.Array, b: jax.Array, space: Domain) -> jax.Array:
        weight = (1 + 2 * self.alpha) * draws.coefficient(key, a.shape) - self.alpha
        return blend(a, b, weight, space)


def blend(a: jax.Array, b: jax.Array, weight: jax.Array, space: Domain) -> jax.Array:
    """The point `weight` of the way from `a` to `b`. A choice is the nearer parent's."""
    between = a + weight * (b - a)
    if not space.unordered.any():
        return between
    return jnp.where(space.unordered, jnp.where(weight < 0.5, a, b), between)
