"""Local search: improving candidates from the problem's hints, without evaluating them."""

import abc
from collections.abc import Collection
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxheur.core import ordering
from jaxheur.core.algorithm import Context, RunSpec
from jaxheur.core.batching import when
from jaxheur.core.layout import gather
from jaxheur.core.struct import size
from jaxheur.core.types import Key
from jaxheur.operators.base import Operator
from jaxheur.operators.distances import distances_in, is_asymmetric, nearest

MOST_WORK = 2**31 - 1
MOST_PASSES_PER_CITY = 20

_Descent = tuple[jax.Array, jax.Array, jax.Array | bool]
"""Each city's place in the tour, the passes so far, and whether the last one gained."""


class LocalSearch(Operator):
    """Improves candidates before they are evaluated. Its work is reported as `local_search`."""

    needs: ClassVar[tuple[str, ...]] = ()
    """The hints that it reads."""

    @abc.abstractmethod
    def __call__(self, key: Key, x: jax.Array, context: Context) -> tuple[jax.Array, jax.Array]:
        """The rows of `x`, improved, and the work that this took, as one int32."""

    def fitted_to(self, spec: RunSpec) -> "LocalSearch":
        """This search, configured. Raises if it does not fit the space, or lacks a hint."""
        fitted = LocalSearch.fitted(self, spec.space)
        self._require(spec.hints)
        return fitted

    def _require(self, hints: Collection[str]) -> None:
        for hint in self.needs:
            if hint not in hints:
                raise ValueError(
                    f"local_search={type(self).__name__} needs the problem's {hint}. Pass "
                    f'hints={{"{hint}": ...}} to the Problem, or leave local_search out.'
                )


def tally(total: jax.Array, work: jax.Array) -> jax.Array:
    """`total + work`, which stops at the largest int32 and does not wrap around."""
    return total + jnp.minimum(work, MOST_WORK - total)


class _Moves(NamedTuple):
    """Reversals of the stretch that follows place `start`, up to place `end`, around the tour."""

    start: jax.Array
    end: jax.Array
    gain: jax.Array


class TwoOpt(LocalSearch):
    """2-opt (Croes 1958): reverse stretches of a closed tour until no reversal shortens it.

    A pass finds each city's best reversal among those that join it to one of its `neighbours`
    nearest cities, and makes all that do not clash, the best first. Work is counted in passes over
    one tour. On asymmetric distances a gain includes driving the stretch backwards.
    """

    kinds: ClassVar[tuple[str, ...]] = ("permutation",)
    needs: ClassVar[tuple[str, ...]] = ("distances",)
    aliases: ClassVar[tuple[str, ...]] = ("2-opt",)

    neighbours: int = size(10)

    def __call__(self, key: Key, x: jax.Array, context: Context) -> tuple[jax.Array, jax.Array]:
        self._require(context.hints)
        distances = distances_in(context)
        if len(distances) < 3:
            return x, jnp.int32(0)
        near, asymmetric = nearest(distances, self.neighbours).T, is_asymmetric(distances)

        def one_pass(carry: _Descent) -> _Descent:
            place, passes, _ = carry
            moves = _best_moves(place, distances, near, asymmetric)
            return _after(place, moves, asymmetric), passes + 1, moves.gain.max() > 0

        def descend(tour: jax.Array) -> tuple[jax.Array, jax.Array]:
            start: _Descent = _inverse(tour), jnp.int32(0), True
            place, passes, _ = lax.while_loop(
                lambda carry: carry[2] & (carry[1] < MOST_PASSES_PER_CITY * len(tour)),
                one_pass,
                start,
            )
            return _inverse(place), passes

        improved, passes = jax.vmap(descend)(x)
        return improved, passes.sum(dtype=jnp.int32)


def _inverse(permutation: jax.Array) -> jax.Array:
    places = lax.iota(jnp.int32, len(permutation))
    return places.at[permutation].set(places, unique_indices=True, mode="promise_in_bounds")


def _around(places: jax.Array, cities: int) -> jax.Array:
    """`places % cities`, for places less than one lap out of range."""
    return jnp.where(
        places < 0, places + cities, jnp.where(places < cities, places, places - cities)
    )


def _best_moves(
    place: jax.Array, distances: jax.Array, near: jax.Array, asymmetric: jax.Array
) -> _Moves:
    """Each city's best move, where `place` says where each city stands in the tour.

    Reversing b, ..., c in a, b, ..., c, d trades the legs a-b and c-d for a-c and b-d. A city and
    its neighbour can play a and c, or b and d.
    """
    cities, tour = len(place), _inverse(place)
    city = lax.iota(jnp.int32, cities)
    ahead, behind = (gather(jnp.roll(tour, shift), place) for shift in (-1, 1))
    leaving = gather(distances, (city, ahead))
    arriving = gather(leaving, behind)
    joining = gather(distances, (city, near))

    def gains(other: jax.Array, leg: jax.Array) -> jax.Array:
        return (leg + gather(leg, near)) - (
            joining + gather(distances, (other, gather(other, near)))
        )

    gain = jnp.concatenate([gains(ahead, leaving), gains(behind, arriving)])
    gain = when(asymmetric, lambda: gain - _turning(tour, place, distances, near), gain)
    gain = jnp.where(gain > 0, gain, 0)
    best = ordering.argmin(-gain.T)
    back = (best >= len(near)).astype(jnp.int32)
    partner = gather(near, (best - back * len(near), city))
    return _Moves(
        start=_around(place - back, cities),
        end=_around(gather(place, partner) - back, cities),
        gain=gather(gain, (best, city)),
    )


def _turning(tour: jax.Array, place: jax.Array, distances: jax.Array, near: jax.Array) -> jax.Array:
    """What each move's stretch costs more when driven backwards, rounded up."""
    ahead = jnp.roll(tour, -1)
    extra = gather(distances, (ahead, tour)) - gather(distances, (tour, ahead))
    through = jnp.cumsum(extra)
    before = through - extra
    start = jnp.stack([place, _around(place - 1, len(tour))])[:, None]
    end = jnp.stack([place[near], _around(place[near] - 1, len(tour))])
    turning = gather(before, end) - gather(through, start) + jnp.where(end < start, through[-1], 0)
    rounding: jax.Array = 4 * np.finfo(extra.dtype).eps * jnp.abs(extra).sum()
    return turning.reshape(-1, len(tour)) + rounding


def _after(place: jax.Array, moves: _Moves, asymmetric: jax.Array) -> jax.Array:
    """The cities' places after the moves, made best first while their gains still hold."""
    cities = len(place)

    def make_best(carry: tuple[jax.Array, _Moves]) -> tuple[jax.Array, _Moves]:
        place, moves = carry
        best = ordering.argmin(-moves.gain)
        start = gather(moves.start, best)
        span = _around(gather(moves.end, best) - start, cities)

        def mirrored(places: jax.Array, reach: jax.Array) -> tuple[jax.Array, jax.Array]:
            offset = _around(places - start, cities)
            inside = (offset > 0) & (offset < reach)
            side = jnp.where((offset == 0) | (offset == reach), jnp.nan, inside)
            return jnp.where(inside, _around(start + reach - offset, cities), places), side

        # A move stays valid if both its legs remain, and both or neither were reversed.
        (starts, one_side), (ends, other) = mirrored(moves.start, span), mirrored(moves.end, span)
        gain = jnp.where((one_side == other) & ~asymmetric, moves.gain, 0)
        return mirrored(place, span + 1)[0], _Moves(starts, ends, gain)

    return lax.while_loop(lambda carry: (carry[1].gain > 0).any(), make_best, (place, moves))[0]
