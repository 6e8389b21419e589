"""Code written once for NumPy and JAX. In NumPy it runs at once, with nothing to compile."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core.types import Array

T = TypeVar("T")


class Library(Protocol):
    """The functions of either `numpy` or `jax.numpy`."""

    def __getattr__(self, name: str) -> Callable[..., Array]: ...


def is_jax(*arrays: object) -> bool:
    """Whether any array in these pytrees is JAX's."""
    if len(arrays) == 1 and type(arrays[0]) is np.ndarray:  # Usual in loops, and far quicker.
        return False
    return any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(arrays))


def library(*arrays: object) -> Library:
    """NumPy, unless an array is JAX's."""
    return cast(Library, jnp if is_jax(*arrays) else np)


def repeated(count: int, step: Callable[[Any, T], T], carry: T) -> T:
    """`lax.fori_loop` from 0, or a plain loop if `carry` is all NumPy's."""
    if is_jax(carry):
        return cast(T, jax.lax.fori_loop(0, count, step, carry))
    for index in range(count):
        carry = step(index, carry)
    return carry
