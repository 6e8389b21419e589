"""Control flow that still saves time under `vmap`, where `cond` would run both branches."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp

from jaxheur.core.layout import laid_out

T = TypeVar("T")


@jax.custom_batching.custom_vmap
def any_run(flag: jax.Array) -> jax.Array:
    """Whether `flag` holds in this run or in any that is batched with it."""
    return jnp.any(flag)


@any_run.def_vmap
def _any_run_batched(size: int, batched: object, flags: jax.Array) -> tuple[jax.Array, bool]:
    return any_run(flags), False


def choose(flag: jax.Array, chosen: T, otherwise: T) -> T:
    """`jnp.where` over pytrees."""
    tree: T = jax.tree.map(lambda a, b: a if a is b else jnp.where(flag, a, b), chosen, otherwise)
    return tree


def when(flag: jax.Array, compute: Callable[[], T], otherwise: T) -> T:
    """`compute()` if `flag`, else `otherwise`. Costs little while no run of the batch needs it."""

    def computed(kept: T) -> T:
        return laid_out(choose(flag, compute(), kept))

    # A new function each time, or JAX would reuse a trace that was made for another layout.
    def skipped(kept: T) -> T:
        return laid_out(kept)

    tree: T = jax.lax.cond(any_run(flag), computed, skipped, laid_out(otherwise))
    return laid_out(tree)
