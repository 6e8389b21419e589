"""Which form of loop suits a job on its kind of device."""

from typing import NamedTuple, Self

from jaxheur.core import backend
from jaxheur.core.layout import SHORT_LOOP
from jaxheur.engine.cost_estimate import CostEstimate
from jaxheur.engine.outline import users_code
from jaxheur.engine.setup import Setup

MOST_CHUNKED_WORK = 2**24


class Loop(NamedTuple):
    """The form of a block's loop."""

    is_narrow: bool
    """Whether no axis of a run fills vector units, so that they must work across runs."""
    is_chunked: bool
    """Whether it takes several generations at a time, some of which may be past the budget."""

    @classmethod
    def of(cls, setup: Setup, cost_estimate: CostEstimate) -> Self:
        if backend.on_cpu():
            lengths = setup.algorithm.population, setup.space.dim, cost_estimate.deepest_reduction
            return cls(is_narrow=max(lengths) < SHORT_LOOP, is_chunked=False)
        # Spare generations must be cheap, and must call none of the user's Python.
        graph = setup.objective.function.graph if setup.objective else None
        is_pure = graph and not (graph.callbacks or graph.jaxpr.effects or users_code(setup))
        records_more = setup.keeps_population or setup.splits_generations or setup.directions
        is_cheap = cost_estimate.work <= MOST_CHUNKED_WORK
        return cls(is_narrow=False, is_chunked=bool(is_pure and is_cheap and not records_more))
