"""How ants walk: each draws one unvisited city after another, by the Gumbel-max trick.

    next = argmax(weight + Gumbel noise)    takes each city in proportion to exp(weight)

The steps depend on each other, so a GPU launches at least one kernel for each.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax

from jaxheur.core import backend, draws, ordering
from jaxheur.core.batching import when
from jaxheur.core.layout import materialize, take, take_in_rows
from jaxheur.core.types import Key

UNROLLED = 16
"""The steps in one pass of the loop on a GPU, where each pass adds kernels of its own."""
FAR = 2.0**40
"""A handicap that dwarfs every weight, and on which noise is lost in rounding."""

_Walk = tuple[jax.Array, jax.Array]
"""Where each ant is, and which cities it had visited before."""
_Choice = Callable[[Key, jax.Array, jax.Array], jax.Array]
"""Each ant's next city, from a key, its row of the weights and the cities that it has visited."""


def walk(key: Key, weight: jax.Array, near: jax.Array | None, ants: int, edges: bool) -> jax.Array:
    """A permutation from each ant.

    A row of `weight` belongs to the city that an ant leaves if `edges`, or else to the place that
    it fills. `near` lists each row's candidates, unless all cities are.
    """
    # Single precision is ample for a choice, and twice as quick.
    weight, city = materialize(weight.astype(jnp.float32)), lax.iota(jnp.int32, len(weight))
    among_near, unroll = (_near_first, 1) if backend.on_cpu() else (_far_handicapped, UNROLLED)
    choose = _among_all(weight) if near is None else among_near(weight, near)

    def advance(walk: _Walk, place: jax.Array) -> tuple[_Walk, jax.Array]:
        here, visited = walk
        visited |= here[:, None] == city
        there = choose(draws.fold(key, place), here if edges else jnp.full(ants, place), visited)
        return (there, visited), there

    none = jnp.zeros((ants, len(city)), bool)
    if not edges:
        return lax.scan(advance, (jnp.full(ants, -1, jnp.int32), none), city, unroll=unroll)[1].T
    home = draws.integers(draws.fold(key, 0), len(city), (ants,))
    _, rest = lax.scan(advance, (home, none), city[1:], unroll=unroll)
    return jnp.concatenate([home[None], rest]).T


def _noise(key: Key, shape: tuple[int, ...]) -> jax.Array:
    return -jnp.log(-jnp.log(draws.coefficient(key, shape).astype(jnp.float32)))


def _heaviest(weight: jax.Array, closed: jax.Array) -> jax.Array:
    """The heaviest open entry of each row."""
    cost = materialize(jnp.where(closed, jnp.inf, -weight))
    # XLA's own argmin is one kernel on a GPU, and scalar code on a CPU.
    return ordering.argmin(cost) if backend.on_cpu() else lax.argmin(cost, 1, jnp.int32)


def _among_all(weight: jax.Array) -> _Choice:
    def choose(key: Key, row: jax.Array, visited: jax.Array) -> jax.Array:
        return _heaviest(take(weight, row) + _noise(key, visited.shape), visited)

    return choose


def _near_first(weight: jax.Array, near: jax.Array) -> _Choice:
    """Draws among the candidates, and reads a whole row only once an ant has used them up."""
    near_weight = jnp.take_along_axis(weight, near, axis=1)

    def choose(key: Key, row: jax.Array, visited: jax.Array) -> jax.Array:
        options = take(near, row)
        closed = take_in_rows(visited, options)
        drawn = _heaviest(take(near_weight, row) + _noise(key, closed.shape), closed)[:, None]
        there, stranded = take_in_rows(options, drawn)[:, 0], take_in_rows(closed, drawn)[:, 0]

        def with_heaviest() -> jax.Array:
            return jnp.where(stranded, _heaviest(take(weight, row), visited), there)

        return when(stranded.any(), with_heaviest, there)

    return choose


def _far_handicapped(weight: jax.Array, near: jax.Array) -> _Choice:
    """The same choices in one kernel with no branch: other cities rank behind all candidates."""
    rows, slots = jnp.indices(near.shape, jnp.int32)
    slot = jnp.full(weight.shape, -1, jnp.int32).at[rows, near].set(slots, unique_indices=True)
    behind = weight.max(axis=1, keepdims=True) - weight
    weight, slot = jnp.where(slot < 0, -FAR * (1 + behind), weight), jnp.maximum(slot, 0)

    def choose(key: Key, row: jax.Array, visited: jax.Array) -> jax.Array:
        noise = take_in_rows(_noise(key, (len(row), near.shape[1])), take(slot, row))
        return _heaviest(take(weight, row) + noise, visited)

    return choose
