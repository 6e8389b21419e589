"""Boundaries: what happens to a point that leaves the box."""

import jax

from jaxheur.core.domain import Domain
from jaxheur.operators.base import Operator


class Boundary(Operator):
    """Brings points back into the box."""

    def __call__(self, key: jax.Array, x: jax.Array, space: Domain) -> jax.Array:
        raise TypeError(f"{type(self).__name__} must define __call__(key, x, space).")


class Clip(Boundary):
    """A gene that leaves the box stops at the wall."""

    def __call__(self, key: jax.Array, x: jax.Array, space: Domain) -> jax.Array:
        return space.repair(x)
