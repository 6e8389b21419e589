"""A run of several objectives: what its algorithm is told, and what is recorded of its front."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core import ordering, pareto
from jaxheur.core.evaluation import Evaluation
from jaxheur.core.pareto import Members
from jaxheur.core.types import PyTree
from jaxheur.engine.history import FRONT
from jaxheur.engine.record import INFO, Summary
from jaxheur.engine.setup import Setup


def overall(setup: Setup, value: jax.Array) -> jax.Array:
    """For each row: NaN if it has one, +inf if it is infinitely bad in all, and else 0."""
    hopeless = jnp.where((value * setup.signs == jnp.inf).all(axis=1), jnp.inf, 0)
    return jnp.where(jnp.isnan(value).any(axis=1), jnp.nan, hopeless).astype(value.dtype)


def members_of(
    setup: Setup,
    x: jax.Array,
    outcome: Evaluation,
    numbers: jax.Array,
    violations: tuple[jax.Array | None, jax.Array | None],
) -> Members:
    """A generation, given its violations at the present tolerance and at the final one."""
    lenient, final = (jnp.zeros_like(outcome.value[:, 0]) if v is None else v for v in violations)
    carried = {INFO + name: output for name, output in (outcome.info or {}).items()}
    if outcome.equality is not None:
        carried[pareto.FINAL_VIOLATION] = final
    carried["evaluation"] = numbers
    usable = (
        (overall(setup, outcome.value) == 0) & (final < jnp.inf) & (numbers < setup.evaluations)
    )
    return Members(x, outcome.value * setup.signs, lenient, carried).keeping(usable)


def feasible_values(setup: Setup, search: PyTree) -> jax.Array:
    """The values of the points that the algorithm keeps, with NaN for the infeasible ones."""
    members = setup.algorithm.front(search)
    return jnp.where(members.violation[:, None] == 0, members.value * setup.signs, jnp.nan)


def added_to(summary: Summary, setup: Setup, search: PyTree) -> Summary:
    """The summary with the front, and with a compromise on it as its point.

    The front is in order of its first objective. Rows after its end have NaN for values.
    """
    members = setup.algorithm.front(search)
    best = pareto.best_front(members)
    signed = members.value * setup.signs
    rows = ordering.order(ordering.ranks(signed[:, 0]) + len(best) * ~best)
    columns = members.carried | {
        "x": setup.space.values(members.x),
        "values": jnp.where(best[:, None], signed, jnp.nan),
        "violation": jnp.where(best, members.violation, jnp.nan),
    }
    front = {FRONT + name: column[rows] for name, column in columns.items()}
    picked = pareto.compromise(front[FRONT + "values"] * setup.signs, np.ones(len(setup.signs)))
    return summary._replace(values=front[FRONT + "x"][picked], entries=summary.entries | front)
