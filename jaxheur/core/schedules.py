"""Schedules for any coefficient. They span the budget, and their ends can be swept.

An optax schedule can be passed as it is: it is called with the number of updates made so far.
"""

from collections.abc import Callable, Mapping
from typing import Protocol, TypeVar

import jax
import jax.numpy as jnp

from jaxheur.core.struct import Schedule, number
from jaxheur.core.tracing import Function
from jaxheur.core.types import ArrayLike

__all__ = ["Cosine", "Exponential", "LateLinear", "Linear", "Schedule"]

T = TypeVar("T")


class Coefficient(Protocol):
    """The type of a field that takes a number, a `Schedule` or an optax schedule.

    Inside a run it reads as the current value, since the engine applies `at` first.
    """

    def __get__(self, owner: object, kind: type | None = None) -> jax.Array: ...

    def __set__(
        self, owner: object, value: ArrayLike | Callable[..., object] | Mapping[str, object] | None
    ) -> None: ...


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

        remaining: jax.Array = optax.cosine_decay_schedule(1.0, decay_steps=1)(progress)
        return self.end + (self.start - self.end) * remaining


class _ByStep(Schedule):
    function: Function

    def __call__(self, progress: jax.Array, step: jax.Array) -> jax.Array:
        value: jax.Array = self.function(step)
        return value.astype(progress.dtype)


def traced(tree: T) -> T:
    """`tree` with each plain function of the step, such as optax's schedules, as a `Schedule`."""
    step = jax.ShapeDtypeStruct((), jnp.int32)

    def trace(leaf: object) -> object:
        return _ByStep(function=Function.trace(leaf, step)) if callable(leaf) else leaf

    changed: T = jax.tree.map(trace, tree)
    return changed


def at(tree: T, progress: jax.Array, step: jax.Array) -> T:
    """`tree` with each schedule replaced by its current value.

    A part that `keeps_time` is left as it is, and does this itself by a clock of its own.
    """

    def is_leaf(node: object) -> bool:
        return isinstance(node, Schedule) or getattr(node, "keeps_time", False)

    def now(node: object) -> object:
        return node(progress, step) if isinstance(node, Schedule) else node

    current: T = jax.tree.map(now, tree, is_leaf=is_leaf)
    return current
