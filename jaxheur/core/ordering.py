"""Minima and ranks in forms that XLA vectorises. Its own `argmin` and `sort` are scalar loops."""

import functools
from collections.abc import Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxheur.core.layout import by_run, gather, materialize, take_in_rows

LONGEST_COMPARED = 384
"""Up to this length, comparing every pair with vector instructions beats sorting."""
LARGEST_UNROLLED = 12
"""A larger contest would take long to compile if its entrants were compared one by one."""


def _as_integers(values: jax.Array) -> jax.Array:
    """Integers in the order of `values`. Reducing floats is slow, as it has to propagate NaN."""
    if not jnp.issubdtype(values.dtype, jnp.floating):
        return values
    kind = np.iinfo(np.dtype(f"int{values.dtype.itemsize * 8}"))
    raw = lax.bitcast_convert_type(values, kind.dtype)
    return jnp.where(raw < 0, -(raw & kind.max), raw)


def _least(integers: jax.Array) -> jax.Array:
    length = integers.shape[-1]
    if by_run() and length > 8:  # A long chain of minima would wait on itself.
        width = -(-length // 4)
        starts = (0, width, length - 2 * width, length - width)
        parts = (lax.slice_in_dim(integers, start, start + width, axis=-1) for start in starts)
        integers = materialize(functools.reduce(lax.min, parts))
    return materialize(integers.min(axis=-1))


def argmin(values: jax.Array) -> jax.Array:
    """The index of the first smallest entry along the last axis. There must be no NaN."""
    least = _least(_as_integers(values))
    # Held, or XLA would share the conversion between the two passes and vectorise neither.
    found = _as_integers(materialize(values)) == least[..., None]
    index = lax.broadcasted_iota(jnp.int32, values.shape, values.ndim - 1)
    return _least(jnp.where(found, index, values.shape[-1] - 1))


def ranks(values: jax.Array, distinct: bool = False) -> jax.Array:
    """Each entry's place in ascending order along the last axis; ties go by position.

    Entries that are known to be `distinct` take a third of the work.
    """
    if values.shape[-1] > LONGEST_COMPARED:
        return order(order(values))
    is_real = jnp.issubdtype(values.dtype, jnp.floating)
    values, index = materialize(_as_integers(values)), lax.iota(jnp.int32, values.shape[-1])
    own, other, is_earlier = values[..., :, None], values[..., None, :], index < index[:, None]
    if distinct:
        ahead = other < own
    elif is_real:  # These integers cannot overflow, so one comparison does.
        ahead = other - is_earlier.astype(values.dtype) < own
    else:
        ahead = (other < own) | ((other == own) & is_earlier)
    return materialize(ahead.sum(axis=-1, dtype=jnp.int32))


def invert(permutation: jax.Array, count: int | None = None) -> jax.Array:
    """Where each of the first `count` values stands in a permutation, along the last axis."""
    length = permutation.shape[-1]
    if length > LONGEST_COMPARED:
        return order(permutation, count)
    wanted = lax.iota(jnp.int32, length)[:count, None]
    places = jnp.where(permutation[..., None, :] == wanted, lax.iota(jnp.int32, length), 0)
    return materialize(places.sum(axis=-1, dtype=jnp.int32))


def order(values: jax.Array, count: int | None = None) -> jax.Array:
    """The indices of the `count` smallest entries along the last axis, in stable order."""
    if count == 1:
        return argmin(values)[..., None]
    if values.shape[-1] > LONGEST_COMPARED:
        return jnp.argsort(values, axis=-1, stable=True, dtype=jnp.int32)[..., :count]
    return invert(ranks(values), count)


def winners(cost: jax.Array, entrants: jax.Array) -> jax.Array:
    """For each row of indices into `cost`, the first of those with the least."""
    cost, entrants = materialize(cost), materialize(entrants)
    if entrants.shape[1] > LARGEST_UNROLLED:
        return take_in_rows(entrants, argmin(gather(cost, entrants))[:, None])[:, 0]
    return first_least((column, gather(cost, column)) for column in entrants.T)


def first_least(rivals: Iterable[tuple[jax.Array, jax.Array]]) -> jax.Array:
    """Of a few pairs of indices and their costs, the indices that win, in one kernel."""
    (winner, least), *others = rivals
    for index, cost in others:
        wins = cost < least
        winner, least = jnp.where(wins, index, winner), jnp.where(wins, cost, least)
    return winner
