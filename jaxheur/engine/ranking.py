"""How far candidates are from feasible, as the tolerance of equalities tightens."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxheur.core.arrays import library
from jaxheur.core.evaluation import Evaluation
from jaxheur.core.types import ArrayLike

STAGES = 30
SHORTEST_STAGE = 5
TIGHTENING_SHARE = 0.7


def violation(outcome: Evaluation, tolerance: ArrayLike) -> Any:
    """By how much each candidate misses the constraints, in sum, or None. NumPy's stay NumPy's."""
    equality = None if outcome.equality is None else abs(outcome.equality) - tolerance
    excesses = [excess for excess in (outcome.inequality, equality) if excess is not None]
    sums = [library(excess).maximum(excess, 0).sum(axis=1) for excess in excesses]
    return sum(sums) if sums else None


def first_tolerance(equality: jax.Array, final: jax.Array) -> jax.Array:
    """For each equality, a tolerance that a fifth of the first population meets."""
    residuals = jnp.sort(jnp.abs(equality), axis=0)[len(equality) // 5]
    return jnp.where(jnp.isfinite(residuals), jnp.maximum(residuals, final), final)


def _stages(generations: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The length of a stage, and the number of the one that has the final tolerance."""
    xp: Any = library(generations)
    length = xp.maximum(generations // STAGES, SHORTEST_STAGE)
    return length, xp.maximum(TIGHTENING_SHARE * generations // length, 1).astype(jnp.int32)


def tolerance_at(
    generation: jax.Array, generations: jax.Array, first: jax.Array, final: jax.Array
) -> jax.Array:
    """The equalities' tolerance, which falls geometrically from `first` to `final`, in stages."""
    length, last = _stages(generations)
    remaining = (last - generation // length).clip(0) / last
    return final * (first / final) ** remaining.astype(final.dtype)


def tightens(generation: jax.Array, generations: jax.Array) -> jax.Array:
    """Whether a new tolerance begins, which makes the costs that an algorithm holds stale."""
    length, last = _stages(generations)
    return (generation % length == 0) & (generation // length <= last)


def is_final(generation: jax.Array, generations: jax.Array) -> jax.Array:
    """Whether the tolerance has stopped falling."""
    length, last = _stages(generations)
    return generation // length >= last
