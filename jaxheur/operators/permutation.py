"""Crossover and mutation of permutations. Each acts on a segment between two random positions."""

import abc
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import lax

from jaxheur.core import draws
from jaxheur.core.checks import within
from jaxheur.core.domain import Domain
from jaxheur.core.layout import materialize, take_in_rows
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number, size, static
from jaxheur.core.types import Key
from jaxheur.operators.base import running_sum, two_positions
from jaxheur.operators.crossover import Crossover
from jaxheur.operators.mutation import Mutation


class _Move(Mutation):
    kinds: ClassVar[tuple[str, ...]] = ("permutation",)

    rate: Coefficient = number(1.0, 0, 1)
    """The probability that an individual changes."""

    @abc.abstractmethod
    def moved(self, key: Key, x: jax.Array, i: jax.Array, j: jax.Array) -> jax.Array:
        """Each row of `x` after the move from its position `i` to `j`, which are columns."""

    def __call__(self, key: Key, x: jax.Array, space: Domain) -> jax.Array:
        choose_key, place_key, move_key = draws.split(key, 3)
        i, j = two_positions(place_key, len(x), space.dim)
        chosen = draws.bernoulli(choose_key, self.rate, (len(x),))
        return self.moved(
            move_key, materialize(x), i, materialize(jnp.where(chosen[:, None], j, i))
        )


class Swap(_Move):
    """Two items exchange places."""

    def moved(self, key: Key, x: jax.Array, i: jax.Array, j: jax.Array) -> jax.Array:
        at = _positions(x)
        return jnp.where(at == i, take_in_rows(x, j), jnp.where(at == j, take_in_rows(x, i), x))


class Inversion(_Move):
    """A segment is reversed. On a tour this is a 2-opt move."""

    def moved(self, key: Key, x: jax.Array, i: jax.Array, j: jax.Array) -> jax.Array:
        at = _positions(x)
        return take_in_rows(x, jnp.where(_between(at, i, j), i + j - at, at))


class Insertion(_Move):
    """An item is taken out and put back elsewhere."""

    def moved(self, key: Key, x: jax.Array, i: jax.Array, j: jax.Array) -> jax.Array:
        at = _positions(x)
        shifted = jnp.where(i < j, jnp.roll(x, -1, axis=1), jnp.roll(x, 1, axis=1))
        return jnp.where(at == j, take_in_rows(x, i), jnp.where(_between(at, i, j), shifted, x))


class OrOpt(_Move):
    """A stretch of up to `longest` items is taken out and put back elsewhere (Or 1976)."""

    longest: int = size(3)
    """The most items that move together."""
    inversions: Coefficient = number(0.0, 0, 1)
    """The share of moves that are an `Inversion` instead. Each escapes the other's local minima."""

    def moved(self, key: Key, x: jax.Array, i: jax.Array, j: jax.Array) -> jax.Array:
        size_key, choose_key = draws.split(key)
        at, span = _positions(x), jnp.abs(i - j) + 1
        length = jnp.minimum(1 + draws.integers(size_key, self.longest, i.shape), span - 1)
        turned = at + materialize(jnp.where(i < j, length, span - length))
        turned = jnp.where(turned > jnp.maximum(i, j), turned - span, turned)
        inverts = materialize(draws.bernoulli(choose_key, self.inversions, i.shape))
        source = jnp.where(inverts, i + j - at, turned)
        return take_in_rows(x, jnp.where(_between(at, i, j), source, at))


class Order(Crossover):
    """OX (Davis 1985): a segment of one parent stays in place, and the other items fill the
    remaining places from the left, in the order that they have in the other parent.
    """

    kinds: ClassVar[tuple[str, ...]] = ("permutation",)
    aliases: ClassVar[tuple[str, ...]] = ("ox",)

    share: float = static(1.0)
    """The share of the pairs that cross, at least one. Unlike `rate`, a lower one saves time."""

    def __post_init__(self) -> None:
        super().__post_init__()
        within("Order.share", self.share, 0, 1)

    def __call__(self, key: Key, a: jax.Array, b: jax.Array, space: Domain) -> jax.Array:
        count = max(round(self.share * len(a)), 1)
        a, b, copies = materialize(a[:count]), materialize(b[:count]), a[count:]
        i, j = two_positions(key, count, space.dim)
        # For each item of b: its place in a, which it keeps if that is in the segment.
        source = take_in_rows(_write(_positions(a), a), b)
        free = ~_between(source, i, j)
        place = running_sum(free.astype(jnp.int32)) - 1
        place = jnp.where(place < jnp.minimum(i, j), place, place + jnp.abs(i - j) + 1)
        return jnp.concatenate([_write(b, jnp.where(free, place, source)), copies])


class PartiallyMapped(Crossover):
    """PMX (Goldberg and Lingle 1985): a segment of one parent stays in place, and the rest comes
    from the other. An item that the segment already has is replaced by the one that it displaced.
    """

    kinds: ClassVar[tuple[str, ...]] = ("permutation",)
    aliases: ClassVar[tuple[str, ...]] = ("pmx",)

    def __call__(self, key: Key, a: jax.Array, b: jax.Array, space: Domain) -> jax.Array:
        kept = _between(_positions(a), *two_positions(key, len(a), space.dim))
        replacement = _write(jnp.where(kept, b, a), a)
        # A replacement may be in the segment too. Squaring the map follows every such chain.
        for _ in range((space.dim - 1).bit_length()):
            replacement = take_in_rows(replacement, replacement)
        return jnp.where(kept, a, take_in_rows(replacement, b))


def _positions(x: jax.Array) -> jax.Array:
    return lax.broadcasted_iota(jnp.int32, x.shape, 1)


def _between(at: jax.Array, i: jax.Array, j: jax.Array) -> jax.Array:
    return (at >= jnp.minimum(i, j)) & (at <= jnp.maximum(i, j))


def _write(items: jax.Array, positions: jax.Array) -> jax.Array:
    """Each row's items put at these positions, which are a permutation."""
    places = positions + items.shape[1] * lax.broadcasted_iota(jnp.int32, items.shape, 0)
    blank = jnp.zeros(items.size, items.dtype).at[materialize(places.ravel())]
    written = blank.set(items.ravel(), mode="promise_in_bounds", wrap_negative_indices=False)
    return materialize(written.reshape(items.shape))
