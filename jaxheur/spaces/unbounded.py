"""Real vectors, arrays and pytrees with no bounds."""

from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core import draws
from jaxheur.core.checks import is_traced
from jaxheur.core.precision import real
from jaxheur.core.types import Array, Key, PyTree
from jaxheur.spaces.bounds import check_resolved, floats
from jaxheur.spaces.box import Box, flattened


class Unbounded(Box):
    """Real numbers with no bounds, shaped like `x0`: an array, or a pytree such as weights.

    A search starts at `x0`, with steps of about `scale`: one number, or a pytree like `x0`.

    >>> Unbounded({"w": np.zeros((2, 3)), "b": np.zeros(3)}, scale=0.1).dim
    9
    """

    bounded: ClassVar[bool] = False

    x0: Array
    scale: Array

    def __init__(self, x0: PyTree, scale: PyTree = 1.0) -> None:
        x0, scale = _with_arrays("x0", x0), _with_arrays("scale", scale)
        self._fill(x0, 0.0, 0.0)
        centre = flattened("Unbounded: x0", x0, x0)
        try:
            steps = flattened("Unbounded: scale", scale, x0)
        except ValueError:
            raise ValueError("Unbounded: scale must be one number, or be shaped like x0.") from None
        if not is_traced(centre) and not np.isfinite(centre).all():
            raise ValueError("Unbounded: x0 must be finite.")
        if not is_traced(steps) and not ((steps >= 0) & (steps < np.inf)).all():
            raise ValueError(
                "Unbounded: scale must be finite and positive, or 0 to fix a variable."
            )
        # Nothing is confined to `lower` and `upper`. They only give the genes their units.
        self._set(x0=centre, scale=steps, lower=centre - steps / 2, upper=centre + steps / 2)

    @property
    def centre(self) -> Array:
        return self.x0

    @property
    def width(self) -> Array:
        return self.scale

    @property
    def limits(self) -> tuple[Array, Array]:
        reach = jnp.where(self.scale > 0, np.finfo(real()).max / 16, 0)
        return self.centre - reach, self.centre + reach

    def sample(self, key: Key, count: int) -> jax.Array:
        return draws.normal(key, (count, self.dim)) * self.scale + self.centre

    def repair(self, x: Array) -> jax.Array:
        return jnp.where(jnp.isfinite(x) & (self.scale > 0), x, self.centre)

    def _check_inside(self, points: Array) -> None:
        if not is_traced(points) and not np.isfinite(points).all():
            raise ValueError("x0 must be finite.")

    def working(self) -> Self:
        check_resolved(self.lower, self.upper)
        return self

    def __repr__(self) -> str:
        return f"Unbounded(dim={self.dim})"


def _with_arrays(name: str, tree: PyTree) -> PyTree:
    """A list of plain numbers is a vector, as in SciPy, and not a pytree of scalars."""
    is_listed = isinstance(tree, list | tuple) and not hasattr(tree, "_fields")
    if is_listed and not any(np.ndim(leaf) for leaf in jax.tree.leaves(tree)):
        is_nested = any(isinstance(item, dict) for item in tree)
        return tree if is_nested else floats(f"Unbounded: {name}", tree)
    return tree
