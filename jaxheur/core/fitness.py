"""How good candidates are: their values and violations, and one number that sorts them."""

from typing import NamedTuple, Self, cast

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core.arrays import library


class Fitness(NamedTuple):
    """Values to minimise, and by how much each candidate misses the constraints.

    By the feasibility rules (Deb 2000), a feasible point beats any infeasible one, feasible points
    compare by value, and infeasible ones by violation. Compare by `cost`, and do arithmetic on the
    two fields.
    """

    value: jax.Array
    violation: jax.Array | None = None

    @property
    def feasible(self) -> jax.Array:
        """Which candidates meet the constraints and have a usable value."""
        usable = self.value < jnp.inf
        return usable if self.violation is None else usable & (self.violation == 0)

    @property
    def cost(self) -> jax.Array:
        """A sort key: never NaN, and +inf for a failure.

        Values keep the lower three quarters of a float's exponents, and violations get the rest.
        """
        usable, xp = self.value < jnp.inf, library(self)
        if self.violation is None:
            return cast(jax.Array, xp.where(usable, self.value, jnp.inf))
        ceiling, unit, largest = _scale(self.value)
        packed = xp.clip(unit * xp.sqrt(xp.sqrt(xp.sqrt(self.violation))), 2 * ceiling, largest)
        ranked = xp.where(self.violation > 0, packed, xp.minimum(self.value, ceiling))
        return cast(jax.Array, xp.where(usable & ~xp.isnan(self.violation), ranked, jnp.inf))

    @classmethod
    def of(cls, cost: jax.Array) -> Self:
        """The inverse of `cost`. An infeasible point's value is lost, and comes back as +inf."""
        unit, infeasible = _scale(cost)[1], is_violation(cost)
        limits = np.finfo(cost.dtype)
        violation = jnp.clip((cost / unit) ** 8, limits.tiny, limits.max / 16)
        return cls(jnp.where(infeasible, jnp.inf, cost), jnp.where(infeasible, violation, 0))


def is_violation(cost: jax.Array) -> jax.Array:
    """Which costs are those of infeasible points."""
    return (cost > _scale(cost)[0]) & (cost < jnp.inf)


def _scale(like: jax.Array) -> tuple[float, float, float]:
    """The highest cost of a value, the cost of a violation of 1, and the highest of all."""
    exponents = np.finfo(like.dtype).maxexp
    return 2.0 ** (exponents * 3 // 4), 2.0 ** (exponents * 7 // 8), 2.0 ** (exponents - 1)
