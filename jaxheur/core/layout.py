"""How populations lie in memory on a CPU.

Code is written on (population, dim) arrays, but vector units want a long axis innermost, and XLA
copies a cheap-looking producer into each of its consumers. `materialize` settles both, so the
choice is made here and nowhere else. On other devices XLA's own choices stand.
"""

import contextlib
import contextvars
import copyreg
import functools
from collections.abc import Callable, Iterator
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.layout import Layout, with_layout_constraint

from jaxheur.core import backend
from jaxheur.core.checks import is_key
from jaxheur.core.types import ArrayLike

T = TypeVar("T")

LONG_ROW = 96
SHORT_LOOP = 32
"""LLVM unrolls a loop that is shorter than this, and vectorises the one around it."""

# JAX 0.12 compares this part of an array's type by identity. With a copy of it, the results of a
# program from the disk would not have the types of the same program's when it is traced.
copyreg.pickle(type(Layout.AUTO), lambda _: (getattr, (Layout, "AUTO")))

_by_run = contextvars.ContextVar("by_run", default=False)
by_run = _by_run.get
"""Whether the runs of a batch lie side by side."""


@contextlib.contextmanager
def runs_innermost(wanted: bool) -> Iterator[None]:
    """Trace a batch of runs so that each vector holds one number of many runs."""
    token = _by_run.set(wanted)
    try:
        yield
    finally:
        _by_run.reset(token)


def by_gene(shape: tuple[int, ...]) -> bool:
    """Whether an array of this shape is kept transposed, one gene of everyone after another."""
    return len(shape) == 2 and shape[1] < min(LONG_ROW, 2 * shape[0] + 4)


def laid_out(tree: T) -> T:
    """The same arrays, with their order in memory settled.

    A loop's state needs this, as does what enters or leaves a `cond`, or XLA transposes them.
    """
    return jax.tree.map(_laid_out, tree) if backend.on_cpu() else tree


def _laid_out(array: jax.Array) -> jax.Array:
    shape = () if is_key(array) else getattr(array, "shape", ())
    axes = _axes(shape)
    if by_run() and shape:
        return _batches_innermost(axes)(array)
    return with_layout_constraint(array, Layout(axes)) if len(shape) == 2 else array


def _axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (1, 0) if by_gene(shape) else tuple(range(len(shape)))


def memory_order(shape: tuple[int, ...], runs_inside: bool) -> tuple[int, ...]:
    """The axes of a batch of runs' arrays of this shape as `laid_out` has them, outermost first."""
    own = tuple(axis + 1 for axis in _axes(shape))
    return (*own, 0) if runs_inside else (0, *own)


def row_major(array: jax.Array) -> jax.Array:
    """The same array, in the order that a program's results have.

    It passes through a flat array, since JAX 0.10 garbles a scan's output under a constraint.
    """
    is_free = jnp.ndim(array) < 2 or is_key(array) or not backend.on_cpu()
    return array if is_free else lax.optimization_barrier(array.ravel()).reshape(array.shape)


@functools.cache
def _batches_innermost(axes: tuple[int, ...]) -> Callable[[jax.Array], jax.Array]:
    """Lays axes out in this order, and that of each `vmap` inside them. JAX puts it outside."""
    lay = jax.custom_batching.custom_vmap(lambda array: with_layout_constraint(array, Layout(axes)))
    batched = (*(axis + 1 for axis in axes), 0)
    lay.def_vmap(lambda size, _, arrays: (_batches_innermost(batched)(arrays), True))
    return lay


def materialize(array: jax.Array) -> jax.Array:
    """The same array, computed once and laid out for speed.

    Use it on what several expressions read, and on what goes into or comes out of a gather.
    """
    return lax.optimization_barrier(_laid_out(array)) if backend.on_cpu() else array


def gather(array: jax.Array, index: ArrayLike | tuple[ArrayLike, ...]) -> jax.Array:
    """`array[index]` without bounds checks, which XLA is free to fuse with its uses."""
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def take(array: jax.Array, index: jax.Array) -> jax.Array:
    """The rows `array[index]`, without bounds checks."""
    return materialize(gather(array, materialize(index)))


def take_in_rows(array: jax.Array, columns: jax.Array) -> jax.Array:
    """Each row's entries in its own `columns`, without bounds checks."""
    return materialize(
        jnp.take_along_axis(array, materialize(columns), axis=1, mode="promise_in_bounds")
    )


def product(left: jax.Array, right: jax.Array) -> jax.Array:
    """`left @ right` in full precision. A GPU's default of 10 bits would blur a narrow valley."""
    if backend.on_cpu() and len(left) * right.size <= 2**14:
        # XLA's own product of small matrices is scalar code.
        return materialize((left.T[:, None, :] * right[:, :, None]).sum(axis=0).T)
    return materialize(jnp.matmul(left, right, precision="highest"))


def weighted_sum(
    weights: jax.Array, rows: jax.Array, term: Callable[[jax.Array], jax.Array] = jnp.asarray
) -> jax.Array:
    """`weights @ term(rows)` for an elementwise `term`, in one pass over the rows.

    Long rows are added one by one, since XLA's sum down the columns is up to 20 times slower.
    """
    count, length = rows.shape
    if length < LONG_ROW or not backend.on_cpu():
        return (weights[:, None] * term(rows)).sum(axis=0)
    if count < 2 * SHORT_LOOP:
        return functools.reduce(lax.add, (weights[row] * term(rows[row]) for row in range(count)))
    # Many rows are first folded into a few, so that the program stays small.
    few = count // 16
    parts, rest = [slice(few * i, few * (i + 1)) for i in range(16)], slice(16 * few, count)
    folded = functools.reduce(lax.add, (weights[part, None] * term(rows[part]) for part in parts))
    total = weighted_sum(jnp.ones(few, rows.dtype), materialize(folded))
    return total + weighted_sum(weights[rest], rows[rest], term) if count % 16 else total
