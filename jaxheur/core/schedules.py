"""Schedules for any coefficient. They span the budget, and their ends can be swept.

An optax schedule can be passed as it is: it is called with the number of updates made so far.
"""

from typing import Any

import jax
import jax.numpy as jnp

from jaxheur.core.struct import Schedule, number
from jaxheur.core.tracing import Function

__all__ = ["Cosine", "Exponential", "LateLinear", "Linear", "Schedule"]

Coefficient = Any
"""A number, a `Schedule`, or an optax schedule."""


class Linear(Schedule, kw_only=False):
    """From `start` to `end` by equal steps."""

    start: float = number()
    end: float = number()

    def __call__(self, progress: jax.Array, step: jax.Array) -> jax.Array:
        return self.start + (self.end - self.start) * progress


class LateLinear(Linear, kw_only=False):
    """`start` for four fifths of the budget, and then to `end` by equal steps."""

    def __call__(self, progress: jax.Array, step: jax.Array) -> jax.Array:
        return super().__call__(jnp.maximum(5 * progress - 4, 0), step)


class Exponential(Schedule, kw_only=False):
    """From `start` to `end`, both positive, by equal factors."""

    start: float = number(low=1e-37)
    end: float = number(low=1e-37)

    def __call__(self, progress: jax.Array, step: jax.Array) -> jax.Array:
        start, end = jnp.log(self.start), jnp.log(self.end)
        return jnp.exp(end + (start - end) * (1 - progress))


class Cosine(Schedule, kw_only=False):
    """From `start` to `end` along half a cosine wave."""

    start: float = number()
    end: float = number()

    def __call__(self, progress: jax.Array, step: jax.Array) -> jax.Array:
        import optax  # Slow to import, and no default needs it.

        remaining = optax.cosine_decay_schedule(1.0, decay_steps=1)(progress)
        return self.end + (self.start - self.end) * remaining


class _ByStep(Schedule):
    function: Function

    def __call__(self, progress: jax.Array, step: jax.Array) -> jax.Array:
        return self.function(step).astype(progress.dtype)


def traced(tree: Any) -> Any:
    """`tree` with each plain function of the step, such as optax's schedules, as a `Schedule`."""
    step = jax.ShapeDtypeStruct((), jnp.int32)

    def trace(leaf: Any) -> Any:
        return _ByStep(function=Function.trace(leaf, step)) if callable(leaf) else leaf

    return jax.tree.map(trace, tree)


def at(tree: Any, progress: jax.Array, step: jax.Array) -> Any:
    """`tree` with each schedule replaced by its current value."""

    def is_schedule(node: Any) -> bool:
        return isinstance(node, Schedule)

    return jax.tree.map(
        lambda node: node(progress, step) if is_schedule(node) else node, tree, is_leaf=is_schedule
    )
