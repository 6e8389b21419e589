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
        carried["violation"] = final
    carried["evaluation"] = numbers
    usable = (
        ~jnp.isnan(outcome.value).any(axis=1) & (final < jnp.inf) & (numbers < setup.evaluations)
    )
    return Members(x, outcome.value * setup.signs, lenient, carried).keeping(usable)


def feasible_values(setup: Setup, search: PyTree) -> jax.Array:
    """The values of the points that the algorithm keeps, with NaN for the infeasible ones."""
    members = _kept(setup, search)
    return jnp.where(members.violation[:, None] == 0, members.value * setup.signs, jnp.nan)


def added_to(summary: Summary, setup: Setup, search: PyTree) -> Summary:
    """The summary with the front, and with a compromise on it as its point.

    The front is in order of its first objective. Rows after its end have NaN for values.
    """
    members = _kept(setup, search)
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


def _kept(setup: Setup, search: PyTree) -> Members:
    members = setup.algorithm.front(search)
    final = members.carried.get("violation", members.violation)
    return members._replace(violation=jnp.where(members.violation < jnp.inf, final, jnp.inf))
