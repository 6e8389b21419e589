"""A generation's outcome, as the record ranks it and as the algorithm does."""

import jax
import jax.numpy as jnp

from jaxheur.core.evaluation import Evaluation
from jaxheur.core.fitness import Fitness
from jaxheur.core.layout import materialize
from jaxheur.core.types import PyTree
from jaxheur.engine import fronts, ranking
from jaxheur.engine.record import Scored
from jaxheur.engine.setup import Setup


def score(
    setup: Setup,
    generation: jax.Array,
    x: jax.Array,
    outcome: Evaluation,
    first_tolerance: jax.Array | None,
) -> tuple[Scored, PyTree, jax.Array]:
    """The candidates for the record, what the algorithm is told of them, and which failed."""
    numbers = generation * len(x) + jnp.arange(len(x), dtype=jnp.int32)
    counted, value, info = numbers < setup.evaluations, outcome.value, dict(outcome.info or {})
    if setup.directions:  # The record then only follows feasibility and failures.
        value, info = fronts.overall(setup, value), {}
    signed = jnp.where(counted, value if setup.sign > 0 else -value, jnp.inf)
    violation = lenient = ranking.violation(outcome, setup.tolerance)
    told: PyTree
    cost = told = materialize(Fitness(signed, violation).cost)
    if first_tolerance is not None:
        slack = ranking.tolerance_at(*setup.clock(generation), first_tolerance, setup.tolerance)
        lenient = ranking.violation(outcome, slack)
        told = materialize(Fitness(signed, lenient).cost)
    if setup.directions:
        told = fronts.members_of(setup, x, outcome, numbers, (lenient, violation))
    failed = jnp.isnan(signed)
    if violation is not None:
        failed |= counted & jnp.isnan(violation)
    value = jnp.full_like(value, jnp.nan) if setup.directions else value
    return Scored(values_of(setup, x), value, cost, violation, info), told, failed


def values_of(setup: Setup, x: jax.Array) -> jax.Array:
    """Genomes in the user's units."""
    values = setup.space.values(x)
    return x if values is x else materialize(values)
