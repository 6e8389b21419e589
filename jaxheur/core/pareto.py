"""Points with several objectives, and their sorting into fronts."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxheur.core import ordering
from jaxheur.core.batching import any_run, when
from jaxheur.core.checks import is_traced
from jaxheur.core.layout import gather, materialize
from jaxheur.core.types import Array

FINAL_VIOLATION = "violation"
"""What members carry where there is an equality, whose tolerance tightens during a run."""


class Members(NamedTuple):
    """Evaluated genomes. A failed evaluation has +inf for its values and its violation."""

    x: jax.Array
    value: jax.Array
    """A row for each genome and a column for each objective, all to be minimised."""
    violation: jax.Array
    carried: dict[str, jax.Array]
    """What the engine will report of each, such as the objective's further outputs."""

    def take(self, rows: jax.Array) -> Self:
        rows = materialize(rows)
        taken: Self = jax.tree.map(lambda column: materialize(gather(column, rows)), self)
        return taken

    def joined(self, others: "Members") -> Self:
        both: Self = jax.tree.map(lambda *pair: materialize(jnp.concatenate(pair)), self, others)
        return both

    def unless(self, replaced: jax.Array, others: "Members") -> Self:
        """These members, with the others' rows where `replaced`."""

        def chosen(own: jax.Array, other: jax.Array) -> jax.Array:
            return jnp.where(replaced.reshape(-1, *[1] * (own.ndim - 1)), other, own)

        mixed: Self = jax.tree.map(chosen, self, others)
        return mixed

    def keeping(self, kept: jax.Array) -> Self:
        """With the other rows marked as failed."""
        value = jnp.where(kept[:, None], self.value, jnp.inf)
        return self._replace(value=value, violation=jnp.where(kept, self.violation, jnp.inf))


def places(value: jax.Array) -> jax.Array:
    """For each objective and point, how many points are strictly lower. Integers compare faster."""
    columns = (materialize(column) for column in value.T)
    wide = f"int{8 * value.dtype.itemsize}"  # Narrowing each comparison would cost more.
    counts = [materialize((c < c[:, None]).sum(axis=1, dtype=wide)) for c in columns]
    return jnp.stack(counts).astype(jnp.int32)


def front_ranks(members: Members, needed: int, place: jax.Array | None = None) -> jax.Array:
    """Each member's front, from 0, by constrained domination (Deb et al. 2002).

    A repeated point counts as dominated by its first copy. Sorting ends once `needed` members have
    a front. With n members, the other feasible ones get n, and infeasible ones more than that, in
    order of violation.
    """
    count, objectives = members.value.shape
    place = places(members.value) if place is None else place
    small = jnp.int16 if count * objectives < 2**15 else jnp.int32
    rows = [materialize(row.astype(small)) for row in place]
    total, index = materialize(sum(rows[1:], rows[0])), lax.iota(small, count)
    beaten_by = (total < total[:, None]) | (index < index[:, None])
    for row in rows:
        beaten_by &= row <= row[:, None]
    beaten_by = materialize(beaten_by.astype(jnp.uint8)[None])[0]

    def is_short(rank: jax.Array) -> jax.Array:
        return (rank == count).any() & ((rank < count).sum() < needed)

    def peeled(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        front, rank = carry
        left = rank == count
        beaten = materialize((beaten_by & materialize(left.astype(jnp.uint8))).max(axis=1))
        return front + 1, jnp.where(left & (beaten == 0) & is_short(rank), front, rank)

    first = jnp.where(members.violation == 0, jnp.int32(count), count + 1)
    # One condition for a whole batch of runs, or each pass would copy every run's state.
    _, rank = lax.while_loop(lambda c: any_run(is_short(c[1])), peeled, (jnp.int32(0), first))
    is_mixed = ((rank > count) & (members.violation < jnp.inf)).any()
    failed = jnp.where(members.violation < jnp.inf, 0, count).astype(jnp.int32)
    behind = when(is_mixed, lambda: ordering.ranks(members.violation), failed)
    return materialize(jnp.where(rank > count, count + 1 + behind, rank))


def last_front(rank: jax.Array) -> jax.Array:
    """The number of the last front that `front_ranks` made, or 0."""
    return jnp.where(rank < len(rank), rank, 0).max()


def best_front(members: Members) -> jax.Array:
    """The members that are feasible, distinct and not dominated, or else the least infeasible."""
    rank = front_ranks(members, 1)
    return (rank == rank.min()) & (members.violation < jnp.inf)


def normalized(value: jax.Array, among: jax.Array) -> jax.Array:
    """The values scaled so that the rows `among` span 0 to 1 in each objective that varies.

    An infinite value lies one such span outside.
    """
    counts = among[:, None] & jnp.isfinite(value)
    low = jnp.min(value, axis=0, where=counts, initial=jnp.inf)
    high = jnp.max(value, axis=0, where=counts, initial=-jnp.inf)
    scaled = (value - jnp.where(low <= high, low, 0)) / jnp.where(low < high, high - low, 1)
    return materialize(jnp.where(jnp.isinf(value), jnp.where(value < 0, -1, 2), scaled))


def compromise(value: Array, weights: Array) -> Array:
    """The row whose largest weighted gap to the best, in spans, is least. NaN is skipped."""
    xp = jnp if is_traced((value, weights)) else np
    value, is_finite = xp.asarray(value), xp.isfinite(value)
    low = xp.min(value, axis=-2, keepdims=True, where=is_finite, initial=np.inf)
    high = xp.max(value, axis=-2, keepdims=True, where=is_finite, initial=-np.inf)
    low, span = xp.where(low <= high, low, 0), xp.where(low < high, high - low, 1)
    gaps = xp.clip((value - low) / span, 0, 2) * (weights / weights.max())
    # Of points that tie in their largest gap, the one that is better in the others.
    score = gaps.max(axis=-1) + 1e-6 * gaps.sum(axis=-1)
    row: Array = xp.where(xp.isnan(score), np.inf, score).argmin(axis=-1)
    return row
