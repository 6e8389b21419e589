"""Mutation: a random change to each individual. That of permutations is in `permutation.py`."""

import abc
from typing import ClassVar, Self

import jax
import jax.numpy as jnp

from jaxheur.core import draws
from jaxheur.core.domain import Domain
from jaxheur.core.layout import materialize
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number
from jaxheur.core.types import Key
from jaxheur.operators.base import NUMERIC, Operator, power, running_sum
from jaxheur.spaces import Space
from jaxheur.spaces.mixed import is_conditional


class Mutation(Operator):
    """Changes individuals at random. What leaves the space is repaired afterwards."""

    @abc.abstractmethod
    def __call__(self, key: Key, x: jax.Array, space: Domain) -> jax.Array:
        """The rows of `x`, mutated."""


class Reset(Mutation):
    """With probability `rate` an individual, not a gene, is drawn anew from the space."""

    rate: Coefficient = number(0.15, 0, 1)

    def __call__(self, key: Key, x: jax.Array, space: Domain) -> jax.Array:
        choose_key, draw_key = draws.split(key)
        chosen = draws.bernoulli(choose_key, self.rate, (len(x),))
        return jnp.where(chosen[:, None], space.sample(draw_key, len(x)), x)


class _PerGene(Mutation):
    rate: Coefficient = number(None, 0, 1)
    """The probability that a gene changes; 1 / dim by default."""

    def configure(self, space: Domain) -> Self:
        return self.replace(rate=1 / space.dim) if self.rate is None else self


class BitFlip(_PerGene):
    """Each bit flips with probability `rate`."""

    kinds: ClassVar[tuple[str, ...]] = ("binary",)

    def __call__(self, key: Key, x: jax.Array, space: Domain) -> jax.Array:
        return jnp.where(draws.bernoulli(key, self.rate, x.shape), 1 - x, x)


class _Stepping(_PerGene):
    kinds: ClassVar[tuple[str, ...]] = NUMERIC

    @abc.abstractmethod
    def steps(self, key: Key, x: jax.Array, space: Domain) -> jax.Array:
        """A step for each gene, as a share of its range."""

    def __call__(self, key: Key, x: jax.Array, space: Domain) -> jax.Array:
        choose_key, step_key, redraw_key = draws.split(key, 3)
        # Only one gene in dim rounds a small step up, or integers would not settle at high rates.
        rounds_up = draws.bernoulli(choose_key, 1 / space.dim, x.shape)
        moved = nudge(redraw_key, x, self.steps(step_key, x, space), space, rounds_up)
        return jnp.where(draws.bernoulli(choose_key, self.rate, x.shape), moved, x)


class Gaussian(_Stepping):
    """A gene takes a normal step whose deviation is `scale` times its range."""

    scale: Coefficient = number(0.1, low=0)
    """The standard deviation, as a share of each gene's range."""

    def steps(self, key: Key, x: jax.Array, space: Domain) -> jax.Array:
        return self.scale * draws.normal(key, x.shape)


class Polynomial(_Stepping):
    """A gene steps by δ of its range, with a density proportional to (1 - |δ|)^eta on (-1, 1)
    (Deb and Goyal 1996). As in Deb's bounded form, each half is cut off at its wall and scaled up.
    """

    eta: Coefficient = number(20.0, low=0)
    """The distribution index: the larger, the shorter the steps."""
    walls: Coefficient = number(None, 0, 1)
    """The share of steps that go all the way to a wall, where the optima of designs often are."""

    def steps(self, key: Key, x: jax.Array, space: Domain) -> jax.Array:
        signed = materialize((2 * draws.coefficient(key, x.shape) - 1).astype(jnp.float32))
        room = jnp.where(signed < 0, x - space.lower, space.upper - x) * (1 / space.unit)
        # Crossover may have left a gene outside the box.
        room = materialize(jnp.clip(room.astype(jnp.float32), 0, 1))
        exponent = jnp.asarray(self.eta + 1, jnp.float32)
        left = materialize(1 - jnp.abs(signed) * (1 - power(1 - room, exponent)))
        # Next to a wall the density is flat, and the powers would round the step away.
        is_near = room * exponent < 1e-2
        length = jnp.where(is_near, jnp.abs(signed) * room, 1 - power(left, 1 / exponent))
        if self.walls is not None:
            length = jnp.where(
                draws.coefficient(draws.fold(key, 0), x.shape) < self.walls, 1, length
            )
        return materialize(jnp.copysign(length, signed)).astype(x.dtype)


class Breeder(Mutation):
    """With probability `rate`, one gene of an individual steps by ±scale · 2^(-octaves · u) of its
    range, with u uniform (after Mühlenbein and Schlierkamp-Voosen 1993).

    Steps of every size are equally likely, so it explores and refines with no schedule.
    """

    kinds: ClassVar[tuple[str, ...]] = NUMERIC

    rate: Coefficient = number(0.3, 0, 1)
    scale: Coefficient = number(0.5, low=0)
    octaves: Coefficient = number(12.0, low=0)

    def __call__(self, key: Key, x: jax.Array, space: Domain) -> jax.Array:
        choose_key, step_key, redraw_key = draws.split(key, 3)
        # One draw decides both whether and where: past the last gene, nothing changes.
        chance = draws.uniform(choose_key, (len(x),))
        gene = jnp.where(chance < self.rate, chance / self.rate * space.dim, -1).astype(jnp.int32)
        if is_conditional(space):  # A move of an inactive gene would waste an evaluation.
            counts = running_sum(jnp.asarray(space.active(x), jnp.int32))
            earlier = counts <= (chance / self.rate * counts[:, -1])[:, None]
            gene = jnp.where(gene < 0, -1, earlier.sum(axis=1, dtype=jnp.int32))
        signed = 2 * draws.coefficient(step_key, (len(x),)) - 1
        step = jnp.copysign(self.scale * jnp.exp2(-self.octaves * jnp.abs(signed)), signed)
        moved = nudge(redraw_key, x, materialize(step)[:, None], space)
        return jnp.where(
            materialize(gene)[:, None] == jnp.arange(space.dim, dtype=jnp.int32), moved, x
        )


def nudge(
    key: Key, x: jax.Array, step: jax.Array, space: Domain, rounds_up: jax.Array | bool = True
) -> jax.Array:
    """`x` moved by `step` times each gene's range.

    A choice becomes another option, drawn evenly. Where `rounds_up`, a whole number moves by at
    least one.
    """
    moved = x + step * space.width
    if not isinstance(space, Space):
        return moved
    levels = space.levels(x)
    if (space.discrete & ~space.unordered).any():
        stuck = space.discrete & rounds_up & (space.levels(moved) == levels)
        neighbour = jnp.clip(levels + jnp.sign(step), space.least, space.most)
        moved = jnp.where(stuck, space.genes_at(neighbour), moved)
    if space.unordered.any():
        other = jnp.floor(draws.uniform(key, x.shape) * space.most)
        moved = jnp.where(space.unordered, other + (other >= levels), moved)
    return moved
