"""Control flow that still saves time under `vmap`, where `cond` would run both branches."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import jax
import jax.numpy as jnp

from jaxheur.core import backend
from jaxheur.core.layout import laid_out
from jaxheur.core.types import PyTree

T = TypeVar("T")


@jax.custom_batching.custom_vmap
def any_run(flag: jax.Array) -> jax.Array:
    """Whether `flag` holds in this run or in any that is batched with it."""
    return jnp.any(flag)


@any_run.def_vmap
def _any_run_batched(size: int, batched: object, flags: jax.Array) -> tuple[jax.Array, bool]:
    return any_run(flags), False


@jax.custom_batching.custom_vmap
def _least_of_runs(number: jax.Array) -> jax.Array:
    return jnp.min(number)


@_least_of_runs.def_vmap
def _least_batched(size: int, batched: object, numbers: jax.Array) -> tuple[jax.Array, bool]:
    return _least_of_runs(numbers), False


@jax.custom_batching.custom_vmap
def _where_batched(flag: jax.Array, chosen: T, otherwise: T) -> T:
    """`choose`, for a flag that is known to hold unless it differs between runs."""
    return chosen


@_where_batched.def_vmap
def _where_rule(size: int, batched: list[PyTree], *operands: PyTree) -> tuple[PyTree, PyTree]:
    axes = jax.tree.map(lambda is_batched: 0 if is_batched else None, batched)
    tree = jax.vmap(choose, tuple(axes), axis_size=size)(*operands)
    return tree, jax.tree.map(lambda _: True, tree)


def choose(flag: jax.Array, chosen: T, otherwise: T) -> T:
    """`jnp.where` over pytrees."""
    tree: T = jax.tree.map(lambda a, b: a if a is b else jnp.where(flag, a, b), chosen, otherwise)
    return tree


def one_by_one(function: Callable[..., T]) -> Callable[..., T]:
    """`function`, which calls LAPACK, as a loop under `vmap`.

    jaxlib shares a batch of matrices out to XLA's threads and waits for them. When every thread
    does so at once, as in a sweep, none is left to work, and the process hangs.
    """
    if not backend.on_cpu():
        return function
    # The wrapper hides default arguments, which JAX would trace.
    looped: Callable[..., T] = jax.custom_batching.sequential_vmap(lambda *args: function(*args))
    return looped


def when(flag: jax.Array, compute: Callable[[], T], otherwise: T) -> T:
    """`compute()` if `flag`, else `otherwise`. Costs little while no run of the batch needs it."""

    def computed(kept: T) -> T:
        return laid_out(choose(flag, compute(), kept))

    # A new function each time, or JAX would reuse a trace that was made for another layout.
    def skipped(kept: T) -> T:
        return laid_out(kept)

    tree: T = jax.lax.cond(any_run(flag), computed, skipped, laid_out(otherwise))
    return laid_out(tree)


def switch(index: jax.Array, branches: Sequence[Callable[[T], T]], operand: T) -> T:
    """`branches[index](operand)`, or `operand` if there is no such branch.

    A batch takes only the branches that some run of it needs, one after another.
    """
    last = len(branches)

    def taken(carry: tuple[jax.Array, T]) -> tuple[jax.Array, T]:
        due, before = carry
        laid = [lambda tree, branch=branch: laid_out(branch(tree)) for branch in branches]
        after = _where_batched(index == due, jax.lax.switch(due, laid, before), before)
        return _least_of_runs(jnp.where(index > due, index, last)), laid_out(after)

    start = _least_of_runs(index), laid_out(operand)
    return laid_out(jax.lax.while_loop(lambda carry: carry[0] < last, taken, start)[1])
