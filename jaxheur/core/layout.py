"""How populations lie in memory on a CPU.

Code is written on (population, dim) arrays, but vector units want the longer axis innermost, and
XLA copies a cheap-looking producer into each of its consumers. `hold` settles both, so the choice
is made here and nowhere else. On other devices XLA's own choices stand.
"""

import jax
from jax import lax
from jax.experimental.layout import Layout, with_layout_constraint

LONG_ROW = 96


def by_gene(shape: tuple[int, ...]) -> bool:
    """Whether an array of this shape is kept transposed, one gene of everyone after another."""
    return len(shape) == 2 and shape[1] < min(LONG_ROW, 2 * shape[0] + 4)


def laid_out(array: jax.Array) -> jax.Array:
    """The same array, with its order in memory settled. A loop's state needs this."""
    if jax.default_backend() != "cpu" or getattr(array, "ndim", 0) != 2:
        return array
    return with_layout_constraint(array, Layout((1, 0) if by_gene(array.shape) else (0, 1)))


def hold(array: jax.Array) -> jax.Array:
    """The same array, computed once and laid out for speed.

    Use it on what several expressions read, and on what goes into or comes out of a gather.
    """
    return lax.optimization_barrier(laid_out(array)) if jax.default_backend() == "cpu" else array


def take(array: jax.Array, index: jax.Array) -> jax.Array:
    """The rows `array[index]`, without bounds checks."""
    return hold(array.at[hold(index)].get(mode="promise_in_bounds", wrap_negative_indices=False))
