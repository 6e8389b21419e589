"""What the engine keeps track of for any algorithm: the best point, counts, first hits, status."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxheur.core import ordering
from jaxheur.core.batching import choose, when
from jaxheur.core.layout import gather, materialize, take
from jaxheur.core.status import Status
from jaxheur.core.struct import Struct
from jaxheur.core.types import Array, PyTree
from jaxheur.engine.setup import Setup

INFO = "info/"
"""The start of the name of an entry that the objective gave."""


class Scored(NamedTuple):
    """Evaluated candidates. `cost` ranks them at the final tolerance."""

    values: PyTree
    """The flat points; None after `scores`."""
    value: jax.Array
    cost: jax.Array
    violation: jax.Array | None
    info: dict[str, jax.Array]

    def scores(self) -> "Scored":
        """Without the points and outputs, which ranking does not need."""
        return self._replace(values=None, info={})


class Record(Struct):
    """A run's best point, counts and status so far."""

    best: Scored
    generations: jax.Array
    failures: jax.Array
    """NaN evaluations in each slot of the population; summed only at the end."""
    hits: jax.Array | None
    """The evaluation at which each target was first reached, or -1."""
    memories: tuple[PyTree, ...]
    """What the stop rules remember."""
    status: jax.Array


class Summary(NamedTuple):
    """A run's results: one row of a table."""

    values: Array
    value: Array
    violation: Array
    evaluations: Array
    generations: Array
    failures: Array
    status: Array
    hits: Array | None
    entries: dict[str, Array]
    """Further arrays: the algorithm's counts, `standard_error`, and the best point's `info`."""


def blank(setup: Setup, scored: Scored) -> Record:
    """The record before any generation. Its best point is a stand-in until one is usable."""
    zero = jnp.zeros((), jnp.int32)
    return Record(
        best=jax.tree.map(lambda column: column[0], scored),
        generations=zero,
        failures=jnp.zeros(len(scored.cost), jnp.int32),
        hits=None if setup.targets is None else jnp.full(len(setup.targets), -1, jnp.int32),
        memories=tuple(rule.init() for rule in setup.rules),
        status=zero,
    )


def updated(
    setup: Setup,
    record: Record,
    generation: jax.Array,
    scored: Scored,
    failed: jax.Array,
    is_first: bool,
) -> Record:
    """The record after one more generation."""
    index = ordering.argmin(scored.cost)
    leader = jax.tree.map(lambda column: gather(column, index), scored)
    leader = leader._replace(cost=take(scored.cost, index))
    best = leader if is_first else choose(leader.cost < record.best.cost, leader, record.best)
    hits = None
    if (before := record.hits) is not None and (targets := setup.targets) is not None:
        optimum = setup.sign * setup.optimum
        reached = (before < 0) & (leader.cost - optimum <= targets)

        def first_hits() -> jax.Array:
            slots = jnp.arange(len(scored.cost), dtype=jnp.int32)
            meets = materialize(scored.cost - optimum) <= targets[:, None]
            first = jnp.where(meets, slots, len(slots)).min(axis=1)
            return jnp.where(reached, generation * len(slots) + first + 1, before)

        hits = when(reached.any(), first_hits, before)
    return record.replace(
        best=best, generations=generation + 1, failures=record.failures + failed, hits=hits
    )


def reviewed(
    setup: Setup, record: Record, generation: jax.Array, best: Scored, failed: jax.Array
) -> Record:
    """The same under noise, where `best` is the last measured mean, even if it is no better."""
    hits = record.hits
    if hits is not None and setup.targets is not None:
        reached = (hits < 0) & (best.cost - setup.sign * setup.optimum <= setup.targets)
        spent = jnp.minimum((generation + 1) * len(failed), setup.evaluations)
        hits = jnp.where(reached, spent, hits)
    return record.replace(
        best=best, generations=generation + 1, failures=record.failures + failed, hits=hits
    )


def reported(best: Scored) -> jax.Array:
    """A best point's value for a history: NaN unless it is usable and feasible."""
    feasible = True if best.violation is None else best.violation == 0
    return jnp.where((best.cost < jnp.inf) & feasible, best.value, jnp.nan)


def summary(
    setup: Setup, record: Record, entries: Mapping[str, Array], cause: jax.Array | Status
) -> Summary:
    """The run's results. Its status is `cause` until a rule or the budget ends it."""
    best = record.best
    violation = jnp.zeros_like(best.value) if best.violation is None else best.violation
    spent = jnp.where(record.generations >= setup.generations, Status.BUDGET, cause)
    ended = jnp.where(record.status == Status.RUNNING, spent, record.status)
    outcome = jnp.where(violation > 0, Status.INFEASIBLE, ended)
    outcome = jnp.where(best.cost == jnp.inf, Status.FAILED, outcome)
    return Summary(
        values=best.values,
        value=best.value,
        violation=violation,
        evaluations=jnp.minimum(record.generations * len(record.failures), setup.evaluations),
        generations=record.generations,
        failures=record.failures.sum(dtype=jnp.int32),
        status=jnp.where(ended == Status.RUNNING, ended, outcome).astype(jnp.int32),
        hits=record.hits,
        entries={**entries, **{INFO + name: array for name, array in best.info.items()}},
    )
