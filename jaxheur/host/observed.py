"""The evaluations of a search on the host, as its `SurrogateSearch` needs them."""

from typing import NamedTuple

import jax
import numpy as np

from jaxheur.core import schedules
from jaxheur.core.evaluation import Evaluation
from jaxheur.core.fitness import Fitness
from jaxheur.core.types import PyTree
from jaxheur.engine import ranking
from jaxheur.engine.generation import RunState
from jaxheur.engine.setup import Setup
from jaxheur.host.replay import names_of
from jaxheur.host.screening import Screening
from jaxheur.host.trials import Trials

Told = tuple[np.ndarray, Evaluation]
"""Some candidates' values, and what they scored."""


class UnderWay(NamedTuple):
    """The candidates that the engine has not absorbed."""

    pending: np.ndarray
    told: Told | None = None

    @property
    def values(self) -> np.ndarray:
        return np.concatenate([self.pending, self.told[0]]) if self.told else self.pending


class Observed:
    """The name of every evaluation and the best of them, kept up as the trials grow."""

    def __init__(self) -> None:
        self._names, self._blocks = set[bytes](), 0
        self._kept: list[Told] = []

    def picks(
        self,
        screening: Screening,
        setup: Setup,
        run: RunState | None,
        trials: Trials,
        under_way: UnderWay,
        key: np.ndarray,
        count: int,
    ) -> np.ndarray:
        """The next genomes. They depend only on the arguments, so a loaded search has the same."""
        population, others = setup.algorithm.population, under_way.values
        number = len(trials) + len(others)
        updates = max(int(setup.evaluations) - 2 * population, 1)
        progress = np.clip((number - population) / updates, 0, 1)
        step: PyTree = np.int32(max(number // population - 1, 0))
        algorithm: PyTree = schedules.at(setup.algorithm, progress, step)
        algorithm = jax.tree.map(np.asarray, algorithm)
        slack = setup.tolerance
        if run and run.first_tolerance is not None:
            clock = setup.clock(np.asarray(run.record.generations))  # type: ignore[arg-type]
            slack = ranking.tolerance_at(*jax.device_get((*clock, run.first_tolerance, slack)))

        def cost_of(outcome: Evaluation) -> np.ndarray:
            with np.errstate(all="ignore"):
                violation = ranking.violation(outcome, np.asarray(slack))
                return np.asarray(Fitness(setup.sign * outcome.value, violation).cost)

        fresh = trials.since(self._blocks)
        self._names.update(name for values, _ in fresh for name in names_of(values))
        self._blocks, self._kept = len(trials.blocks), self._kept + fresh
        if fresh and fresh[0][1].equality is None:  # Or the order would change with the tolerance.
            kept = jax.tree.map(lambda *parts: np.concatenate(parts), *self._kept)
            best = np.argsort(cost_of(kept[1]), kind="stable")[: algorithm.memory]
            self._kept = [jax.tree.map(lambda column: column[best], kept)]
        told = self._kept + ([under_way.told] if under_way.told else [])
        self._names.update(names_of(others))
        return screening.picks(
            algorithm,
            np.random.default_rng([*key.tolist(), number]),
            count,
            progress,
            values=np.concatenate([others[:0], *(values for values, _ in told)]),
            cost=np.concatenate([[], *(cost_of(outcome) for _, outcome in told)]),
            pending=under_way.pending,
            seen=self._names,
            told=number - len(under_way.pending),
        )
