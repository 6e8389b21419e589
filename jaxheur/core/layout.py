"""How populations lie in memory on a CPU.

Code is written on (population, dim) arrays, but vector units want the longer axis innermost, and
XLA copies a cheap-looking producer into each of its consumers. `hold` settles both, so the choice
is made here and nowhere else. On other devices XLA's own choices stand.
"""

from collections.abc import Callable
from typing import Any

import jax
from jax import lax
from jax.experimental.layout import Layout, with_layout_constraint

LONG_ROW = 96


def by_gene(shape: tuple[int, ...]) -> bool:
    """Whether an array of this shape is kept transposed, one gene of everyone after another."""
    on_cpu = jax.default_backend() == "cpu"
    return on_cpu and len(shape) == 2 and shape[1] < min(LONG_ROW, 2 * shape[0] + 4)


def hold(array: jax.Array) -> jax.Array:
    """The same array, computed once and laid out for speed.

    Use it on what several expressions read, and on what goes into or comes out of a gather.
    """
    if jax.default_backend() != "cpu":
        return array
    if array.ndim != 2:
        return lax.optimization_barrier(array)
    flip = by_gene(array.shape)
    pinned = with_layout_constraint(array.T if flip else array, Layout((0, 1)))
    held = lax.optimization_barrier(pinned)
    return held.T if flip else held


def take(array: jax.Array, index: jax.Array) -> jax.Array:
    """The rows `array[index]`, without bounds checks."""
    return hold(array.at[hold(index)].get(mode="promise_in_bounds", wrap_negative_indices=False))


def transposer(like: Any) -> Callable[[Any], Any]:
    """A function that takes a state shaped `like` to the form that a loop carries, and back."""
    flips = jax.tree.map(lambda leaf: by_gene(leaf.shape), like)
    return lambda tree: jax.tree.map(lambda flip, leaf: leaf.T if flip else leaf, flips, tree)
