"""Mutation: a random change to each individual."""

from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp

from jaxheur.core import draws
from jaxheur.core.domain import Domain
from jaxheur.core.layout import hold
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number
from jaxheur.operators.base import NUMERIC, Operator


class Mutation(Operator):
    """Changes individuals at random. What leaves the space is repaired afterwards."""

    def __call__(self, key: jax.Array, x: jax.Array, space: Domain) -> jax.Array:
        """The rows of `x`, mutated."""
        raise TypeError(f"{type(self).__name__} must define __call__(key, x, space).")


class _PerGene(Mutation):
    rate: Coefficient = number(None, 0, 1)
    """The probability that a gene changes; 1 / dim by default."""

    def configure(self, space: Domain) -> Self:
        return self.replace(rate=1 / space.dim) if self.rate is None else self


class Reset(Mutation):
    """With probability `rate` an individual, not a gene, is drawn anew from the space."""

    rate: Coefficient = number(0.15, 0, 1)

    def __call__(self, key: jax.Array, x: jax.Array, space: Domain) -> jax.Array:
        choosing, drawing = draws.split(key)
        chosen = draws.bernoulli(choosing, self.rate, (len(x),))
        return jnp.where(chosen[:, None], space.sample(drawing, len(x)), x)


class Gaussian(_PerGene):
    """A gene takes a normal step whose deviation is `scale` times its range."""

    kinds: ClassVar[tuple[str, ...]] = NUMERIC

    scale: Coefficient = number(0.1, low=0)

    def __call__(self, key: jax.Array, x: jax.Array, space: Domain) -> jax.Array:
        choosing, stepping, redrawing = draws.split(key, 3)
        moved = nudge(redrawing, x, self.scale * draws.normal(stepping, x.shape), space)
        return jnp.where(draws.bernoulli(choosing, self.rate, x.shape), moved, x)


class Breeder(Mutation):
    """With probability `rate`, one gene of an individual steps by ±scale · 2^(-octaves · u) of its
    range, with u uniform (after Mühlenbein and Schlierkamp-Voosen 1993).

    Steps of every size are equally likely, so it explores and refines with no schedule.
    """

    kinds: ClassVar[tuple[str, ...]] = NUMERIC

    rate: Coefficient = number(0.3, 0, 1)
    scale: Coefficient = number(0.5, low=0)
    octaves: Coefficient = number(12.0, low=0)

    def __call__(self, key: jax.Array, x: jax.Array, space: Domain) -> jax.Array:
        choosing, stepping, redrawing = draws.split(key, 3)
        # One draw decides both whether and where: past the last gene, nothing changes.
        chance = draws.uniform(choosing, (len(x),))
        gene = jnp.where(chance < self.rate, chance / self.rate * space.dim, -1).astype(jnp.int32)
        signed = 2 * draws.coefficient(stepping, (len(x),)) - 1
        step = jnp.copysign(self.scale * jnp.exp2(-self.octaves * jnp.abs(signed)), signed)
        moved = nudge(redrawing, x, hold(step)[:, None], space)
        return jnp.where(hold(gene)[:, None] == jnp.arange(space.dim, dtype=jnp.int32), moved, x)


def nudge(key: jax.Array, x: jax.Array, step: Any, space: Domain) -> jax.Array:
    """`x` moved by `step` times each gene's range. A choice is drawn anew instead."""
    moved = x + step * space.width
    if not space.unordered.any():
        return moved
    return jnp.where(space.unordered, space.sample(key, len(x)), moved)
