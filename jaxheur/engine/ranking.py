"""From values and constraints to the one cost that algorithms minimise.

By the feasibility rules (Deb 2000), a feasible point beats any infeasible one, feasible points
compare by value and infeasible ones by violation. That order fits in one float: values keep the
lower three quarters of its exponents, and violations are packed into the rest.
"""

import jax
import jax.numpy as jnp

from jaxheur.core.algorithm import feasible_ceiling
from jaxheur.engine.objective import Outcome

STAGES = 30
SHORTEST_STAGE = 5
TIGHTENING_SHARE = 0.7


def violation(outcome: Outcome, tolerance: jax.Array) -> jax.Array | None:
    """By how much each candidate misses the constraints, in sum. None if there are none."""
    equality = None if outcome.equality is None else jnp.abs(outcome.equality) - tolerance
    excesses = [excess for excess in (outcome.inequality, equality) if excess is not None]
    return sum(jnp.maximum(excess, 0).sum(axis=1) for excess in excesses) if excesses else None  # type: ignore[return-value]


def cost(signed: jax.Array, violation: jax.Array | None) -> jax.Array:
    """The rank of each candidate as a number: never NaN, and +inf if it is unusable."""
    usable = signed < jnp.inf
    if violation is None:
        return jnp.where(usable, signed, jnp.inf)
    exponents, ceiling = jnp.finfo(signed.dtype).maxexp, feasible_ceiling()
    packed = 2.0 ** (exponents * 7 // 8) * jnp.sqrt(jnp.sqrt(jnp.sqrt(violation)))
    packed = jnp.clip(packed, 2 * ceiling, 2.0 ** (exponents - 1))
    ranked = jnp.where(violation > 0, packed, jnp.minimum(signed, ceiling))
    return jnp.where(usable & ~jnp.isnan(violation), ranked, jnp.inf)


def first_tolerance(equality: jax.Array, final: jax.Array) -> jax.Array:
    """For each equality, a tolerance that a fifth of the first population meets."""
    residuals = jnp.sort(jnp.abs(equality), axis=0)[len(equality) // 5]
    return jnp.where(jnp.isfinite(residuals), jnp.maximum(residuals, final), final)


def _stages(generations: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The length of a stage, and the number of the one that has the final tolerance."""
    length = jnp.maximum(generations // STAGES, SHORTEST_STAGE)
    return length, jnp.maximum(TIGHTENING_SHARE * generations // length, 1).astype(jnp.int32)


def tolerance_at(
    generation: jax.Array, generations: jax.Array, first: jax.Array, final: jax.Array
) -> jax.Array:
    """The equalities' tolerance, which falls geometrically from `first` to `final`, in stages."""
    length, last = _stages(generations)
    remaining = jnp.maximum(last - generation // length, 0) / last
    return final * (first / final) ** remaining.astype(final.dtype)


def tightens(generation: jax.Array, generations: jax.Array) -> jax.Array:
    """Whether a new tolerance begins, which makes the costs that an algorithm holds stale."""
    length, last = _stages(generations)
    return (generation % length == 0) & (generation // length <= last)


def is_final(generation: jax.Array, generations: jax.Array) -> jax.Array:
    """Whether the tolerance has stopped falling."""
    length, last = _stages(generations)
    return generation // length >= last
