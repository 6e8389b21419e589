"""Real vectors, arrays and pytrees with no bounds."""

from numbers import Real
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core import draws
from jaxheur.core.checks import is_traced, whole
from jaxheur.core.domain import MOST_GENES
from jaxheur.core.precision import RoundingError, real
from jaxheur.core.types import Array, Key, PyTree
from jaxheur.spaces.bounds import floats
from jaxheur.spaces.box import Box, flattened

COARSEST_STEP = 0.1
"""The share of `scale` by which the working precision may round a first step."""


class Unbounded(Box):
    """Real numbers with no bounds, shaped like `x0`: an array, or a pytree such as weights.

    A search starts at `x0`, with steps of about `scale`: one number, or a pytree like `x0`
    with a number or an array for each part. A `scale` of 0 fixes a variable.

    >>> Unbounded({"w": np.zeros((2, 3)), "b": np.zeros(3)}, scale=0.1).dim
    9
    """

    bounded: ClassVar[bool] = False

    x0: Array
    """The start, as a flat vector."""
    scale: Array
    """The size of each variable's first steps."""

    def __init__(self, x0: PyTree, scale: PyTree = 1.0) -> None:
        if _is_listed(x0):
            x0 = floats("Unbounded: x0", x0)
        if _is_listed(scale) and jax.tree_util.all_leaves([x0]):
            scale = floats("Unbounded: scale", scale)
        leaves = jax.tree.leaves(x0)
        if any(map(np.iscomplexobj, leaves)):
            raise ValueError("Unbounded: x0 must be real. Give its real and imaginary parts apart.")
        whole("Unbounded: the number of variables", sum(map(np.size, leaves)), most=MOST_GENES)
        self._fill(x0, 0.0, 0.0)
        centre = flattened("Unbounded: x0", x0, x0)
        try:
            steps = flattened("Unbounded: scale", scale, x0)
        except (TypeError, ValueError):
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
        if is_traced(self):
            return self
        size, kind = np.abs(np.asarray(self.x0)) + np.asarray(self.scale), np.finfo(real())
        rounding = np.where(size < kind.max / 16, np.maximum(kind.eps * size, kind.tiny), np.inf)
        for at in np.flatnonzero((self.scale > 0) & (rounding > COARSEST_STEP * self.scale)):
            raise RoundingError(
                f"Unbounded: {real()} cannot resolve steps of {self.scale[at]:.3g} from "
                f"{self.x0[at]:.3g}. Give a scale that suits x0, or work in a higher precision."
            )
        return self

    def __repr__(self) -> str:
        return f"Unbounded(dim={self.dim})"


def _is_listed(tree: PyTree) -> bool:
    """Whether these are lists of plain numbers, which make an array, as in SciPy."""
    if type(tree) not in (list, tuple):
        return False
    return all(_is_listed(item) or isinstance(item, Real) or _is_scalar(item) for item in tree)


def _is_scalar(item: object) -> bool:
    return isinstance(item, np.ndarray | jax.Array) and item.ndim == 0
