"""Objectives that are written for many points at once, with a point in each column."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import lax

from jaxheur.core import backend

Data = TypeVar("Data")


def in_columns(
    function: Callable[[jax.Array, Data], jax.Array],
) -> Callable[[jax.Array, Data], jax.Array]:
    """`function` of (dim, points) and data, for which each `vmap` over points adds more columns.

    So its loops run along all the candidates of all the runs. Left to itself, `vmap` would put the
    short axis of the dimensions innermost, and XLA would transpose at every branch and loop.
    """
    widening = jax.custom_batching.custom_vmap(function)

    @widening.def_vmap
    def _(
        size: int, is_batched: list[object], points: jax.Array, data: Data
    ) -> tuple[jax.Array, bool]:
        if any(jax.tree.leaves(is_batched[1])):
            axes = jax.tree.map(lambda batched: 0 if batched else None, is_batched)
            return jax.vmap(function, tuple(axes))(points, data), True
        values = widening(jnp.moveaxis(points, 0, 1).reshape(points.shape[1], -1), data)
        return values.reshape(size, points.shape[2]), True

    return widening


def held(array: jax.Array) -> jax.Array:
    """The same array, which a CPU computes once and apart from what reads it."""
    return lax.optimization_barrier(array) if backend.on_cpu() else array
