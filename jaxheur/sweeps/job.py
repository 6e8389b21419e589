"""What the runs of one group share, in a form that can be sent to a worker."""

import contextlib
import dataclasses
import functools

import numpy as np

from jaxheur.core import backend
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.types import PyTree
from jaxheur.engine.budget import Budget
from jaxheur.engine.cost_estimate import CostEstimate
from jaxheur.engine.history import Recording, SaveAt
from jaxheur.engine.metrics import Metrics, with_metrics
from jaxheur.engine.objective import Objective
from jaxheur.engine.outline import Outline, evaluation_cost, outline_of
from jaxheur.engine.problem import Problem
from jaxheur.engine.setup import Setup, prepare
from jaxheur.engine.stopping import Stop
from jaxheur.sweeps.block_program import BlockProgram
from jaxheur.sweeps.loop_form import Loop
from jaxheur.sweeps.sharing import Member


@dataclasses.dataclass
class Job:
    """A problem and a configured algorithm. Use it in the sweep's precision."""

    problem: Problem
    algorithm: Algorithm
    budget: Budget
    rules: tuple[Stop, ...]
    targets: np.ndarray | None
    x0: PyTree
    recording: Recording
    precision: str
    metrics: Metrics = dataclasses.field(default_factory=dict)
    objective: Objective | None = None
    """The problem, traced. It does not travel: a worker traces for itself."""

    def __reduce__(self) -> tuple[object, ...]:
        sent = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        del sent["objective"]
        return functools.partial(Job, **sent), ()

    @property
    def hosted(self) -> bool:
        """Whether it is evaluated in Python, one run at a time."""
        return self.problem.hosted

    @functools.cached_property
    def setup(self) -> Setup:
        with self._placed():
            setup = prepare(
                self.problem,
                None if self.hosted else self.objective or Objective.trace(self.problem),
                self.algorithm,
                self.budget,
                stop=self.rules,
                targets=self.targets,
                x0=self.x0,
                recording=self.recording,
            )
            return with_metrics(setup, self.metrics)

    @functools.cached_property
    def save_at(self) -> SaveAt:
        return self.setup.save_at(self.recording)

    @property
    def fingerprint(self) -> str:
        """Identifies the code of its runs and of its metrics."""
        metrics = (f"-{name}-{metric.fingerprint}" for name, metric in self.setup.metrics.items())
        return "".join([self.outline.fingerprint, *metrics])

    @functools.cached_property
    def outline(self) -> Outline:
        with self._placed():
            return outline_of(self.setup)

    @functools.cached_property
    def cost_estimate(self) -> CostEstimate:
        """Of two generations of one run."""
        own, objective = self.outline.cost_estimate, self.setup.objective
        if objective is None:
            return own
        evaluation = evaluation_cost(objective, self.algorithm.population)
        return CostEstimate.in_turn([own, evaluation, evaluation])

    @functools.cached_property
    def loop(self) -> Loop:
        return Loop.of(self.setup, self.cost_estimate)

    @functools.cached_property
    def member(self) -> Member:
        return Member.of(self.setup, self.loop)

    @functools.cached_property
    def program(self) -> BlockProgram:
        """Its own, unless it is given one that it shares. The results are the same."""
        return BlockProgram.of([self.member])

    def _placed(self) -> contextlib.AbstractContextManager[object]:
        return backend.on_host() if self.hosted else contextlib.nullcontext()
