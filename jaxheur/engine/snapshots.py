"""What the history records of a run. A new item is one entry here."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp

from jaxheur.core import ordering
from jaxheur.core.batching import choose
from jaxheur.core.types import Array, PyTree
from jaxheur.engine import fronts
from jaxheur.engine.generation import RunState
from jaxheur.engine.history import BEST, FRONTS, METRIC, POPULATION, POPULATION_VALUE, Snapshot
from jaxheur.engine.record import Scored, reported
from jaxheur.engine.setup import Setup


class Now(NamedTuple):
    """What a metric sees of a run.

    Attributes:
        x: The generation's candidates, as a (population, dim) array.
        value: The objective at each.
        state: The algorithm's state after it was told those values.
        generation: How many generations have been evaluated, this one included.
    """

    x: jax.Array
    value: jax.Array
    state: PyTree
    generation: jax.Array

    @classmethod
    def of(cls, run: RunState) -> Self:
        assert run.population is not None
        return cls(*run.population, run.search, run.record.generations)


def snapshot(setup: Setup, run: RunState, evaluations: Array | None = None) -> Snapshot:
    """The run as it stands. The best value is that of its first `evaluations`, if given."""
    best = run.record.best if evaluations is None else _best_of_first(setup, run, evaluations)
    entries: Snapshot = {BEST: reported(best)}
    if setup.directions:
        entries[FRONTS] = fronts.feasible_values(setup, run.search)
    if setup.records_population:
        entries[POPULATION], entries[POPULATION_VALUE], _, _ = Now.of(run)
    return entries | {METRIC + name: metric(Now.of(run)) for name, metric in setup.metrics.items()}


def _best_of_first(setup: Setup, run: RunState, evaluations: Array) -> Scored:
    """The best point at a count of evaluations that may fall inside the last generation."""
    assert run.split is not None
    before, scored = run.split
    counted = setup.numbers(run.record.generations - 1) < evaluations
    cost = jnp.where(counted, scored.cost, jnp.inf)
    leader = jax.tree.map(lambda rows: rows[ordering.argmin(cost)], scored._replace(cost=cost))
    # Under noise only a review's mean counts, and never a single reading.
    within = choose((leader.cost < before.cost) & (run.leaders is None), leader, before)
    is_whole = counted.all() | (evaluations >= setup.evaluations)
    return choose(is_whole, run.record.best.scores(), within)
