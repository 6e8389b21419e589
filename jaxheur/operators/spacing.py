"""Which points of one front to keep, so that they cover it well."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxheur.core import ordering
from jaxheur.core.batching import any_run
from jaxheur.core.layout import gather, materialize
from jaxheur.operators.directions import on_sphere

Worth = Callable[[jax.Array, jax.Array], jax.Array]
"""A point's worth, from its row and a mask of the others. Removing others never lowers it."""
Measure = Callable[[jax.Array], Worth]
"""The worth of each of some `normalized` values."""

END_OF_FRONT = 1e30
"""The worth of a point at the end of a front."""
RAYS = 64


def crowding(unit: jax.Array, rank: jax.Array, place: jax.Array) -> jax.Array:
    """The sum, over the objectives, of the gap between a point's neighbours in its own front.

    It is infinite at the ends of a front (Deb et al. 2002). `unit` holds the `normalized` values,
    and `place` their `places`.
    """
    count, total = len(rank), jnp.zeros(len(rank), unit.dtype)
    for column, own in zip(unit.T, place, strict=True):
        key, is_short = jnp.minimum(rank, count) * count + own, count <= ordering.LONGEST_COMPARED
        position = ordering.ranks(
            key * count + lax.iota(jnp.int32, count) if is_short else key, is_short
        )
        order = ordering.invert(position)
        ends = jnp.pad(materialize(gather(rank, order)), 1, constant_values=-1)
        along = jnp.pad(materialize(gather(column, order)), 1)
        gaps = jnp.where(ends[:-2] == ends[2:], along[2:] - along[:-2], jnp.inf)
        varies = jnp.max(column, where=rank < count, initial=0) > 0
        total += jnp.where(varies, gather(materialize(gaps), position), 0)
    return materialize(total)


def thinned(among: jax.Array, count: jax.Array | int, worth: Worth) -> tuple[jax.Array, jax.Array]:
    """`among`, less its point of least worth again and again, until `count` are left.

    Also returns a lower bound of each one's worth. A worth is renewed only once it is the least.
    """
    index = lax.iota(jnp.int32, len(among))

    def removal(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        surplus, known = carry
        row = ordering.argmin(known)
        fresh = materialize(worth(row, (known < jnp.inf) & (index != row)))
        goes = (fresh <= jnp.where(index == row, jnp.inf, known).min()) & (surplus > 0)
        renewed = jnp.where((index == row) & (surplus > 0), jnp.where(goes, jnp.inf, fresh), known)
        return surplus - goes, renewed

    first = lax.map(lambda row: worth(row, among & (index != row)), index, batch_size=_batch(among))
    carry = among.sum(dtype=jnp.int32) - count, jnp.where(among, first, jnp.inf)
    _, known = lax.while_loop(lambda carry: any_run(carry[0] > 0), removal, carry)
    return known < jnp.inf, known


def by_crowding(unit: jax.Array) -> Worth:
    """The crowding distance, of `normalized` values."""
    columns = materialize(unit.T)

    def worth(row: jax.Array, others: jax.Array) -> jax.Array:
        below, above = _neighbours(columns - columns[:, row, None], others)
        return jnp.minimum((below + above).sum(), END_OF_FRONT)

    return worth


def by_distance(unit: jax.Array) -> Worth:
    """The distance to the nearest other point. The best in each objective stays."""
    columns = materialize(unit.T)

    def worth(row: jax.Array, others: jax.Array) -> jax.Array:
        offsets = columns - columns[:, row, None]
        nearest = jnp.min((offsets**2).sum(axis=0), where=others, initial=END_OF_FRONT)
        return jnp.where(_leads(offsets, others), END_OF_FRONT, nearest)

    return worth


def by_hypervolume(unit: jax.Array, reference: jax.Array) -> Worth:
    """The volume that a point alone dominates, below `reference` in each objective.

    It is exact for two objectives. For more it is estimated from the lengths of rays through that
    volume (Shang, Ishibuchi and Ni 2020), since the exact one grows exponentially dear. The best in
    each objective stays, or the reference would follow the front inward until that is a cluster.
    """
    objectives = unit.shape[1]
    columns = materialize(unit.T.astype(jnp.float32 if objectives > 2 else unit.dtype))
    slowness = (1 / on_sphere(RAYS, objectives)).T.astype(np.float32)

    def exact(row: jax.Array, others: jax.Array) -> jax.Array:
        _, above = _neighbours(columns - columns[:, row, None], others)
        return jnp.minimum(above.prod(), END_OF_FRONT)

    def estimated(row: jax.Array, others: jax.Array) -> jax.Array:
        offsets = materialize(jnp.where(others, columns - columns[:, row, None], END_OF_FRONT))
        room = (reference - columns[:, row]).astype(jnp.float32)
        enters = offsets[0, :, None] * slowness[0]
        for offset, slow in zip(offsets[1:], slowness[1:], strict=True):
            enters = jnp.maximum(enters, offset[:, None] * slow)
        length = jnp.minimum(enters.min(axis=0), (room[:, None] * slowness).min(axis=0))
        volume = (jnp.maximum(length, 0).astype(unit.dtype) ** objectives).sum()
        return jnp.where(_leads(offsets, others), END_OF_FRONT, volume)

    return exact if objectives == 2 else estimated


def _neighbours(offsets: jax.Array, others: jax.Array) -> tuple[jax.Array, jax.Array]:
    """In each objective, how far it is to the next of the others that is no higher, and higher."""
    below = jnp.min(-offsets, axis=1, where=others & (offsets <= 0), initial=END_OF_FRONT)
    return below, jnp.min(offsets, axis=1, where=others & (offsets > 0), initial=END_OF_FRONT)


def _leads(offsets: jax.Array, others: jax.Array) -> jax.Array:
    return ((offsets > 0) | ~others).all(axis=1).any()


def _batch(among: jax.Array) -> int:
    """How many points' worths are computed at once: all, unless that would take much memory."""
    fitting = max(2**22 // (RAYS * len(among)), 1)
    return max(size for size in range(1, min(fitting, len(among)) + 1) if len(among) % size == 0)
