"""A run whose candidates are evaluated outside JAX: the engine's two halves, called in turn.

It works in float64 whatever JAX's setting, because Python's numbers do, and on the CPU. Evaluations
happen outside those settings, so an objective that uses JAX keeps its own precision and device.
"""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

import jax
import numpy as np

from jaxheur.core import backend, precision
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.domain import Domain
from jaxheur.core.evaluation import Evaluation
from jaxheur.core.goals import Goals
from jaxheur.core.memory_cache import cached
from jaxheur.core.pareto import compromise
from jaxheur.core.status import Status
from jaxheur.core.struct import Flat
from jaxheur.core.types import Array, PyTree
from jaxheur.engine import compiling, generation, memory, ranking
from jaxheur.engine.budget import Budget
from jaxheur.engine.generation import RunState
from jaxheur.engine.history import BEST, FRONT, POPULATION, POPULATION_VALUE, Recording, Snapshot
from jaxheur.engine.objective import trace_all
from jaxheur.engine.outline import program_key
from jaxheur.engine.problem import Problem
from jaxheur.engine.record import INFO, Summary
from jaxheur.engine.setup import Setup, check_measurable, prepare
from jaxheur.engine.stopping import Stops
from jaxheur.host import halves
from jaxheur.host.halves import Pending
from jaxheur.host.trials import Trials, stacked_info
from jaxheur.spaces import Space
from jaxheur.spaces.random_keys import RandomKeys

T = TypeVar("T")

PRECISION = "float64"
_HOLD_ARRAYS = "setup", "warm", "state", "pending"
MANY_GENERATIONS = 64
"""A longer search saves more by one call a generation than it costs to compile `ask` twice."""


@contextlib.contextmanager
def hosting() -> Iterator[None]:
    """The precision and the device of a search's own work."""
    with precision.using(PRECISION), backend.on_host():
        yield


def prepare_hosted(
    problem: Problem, algorithm: Algorithm, budget: Budget, stop: Stops = None, x0: PyTree = None
) -> Setup:
    """Check the settings of a run on the host, and fill in the defaults."""
    trace_all([problem], None)
    with hosting():
        setup = prepare(problem, None, algorithm, budget, stop=stop, x0=x0)
        memory.require_run(setup)
        check_measurable(setup)
    return setup


@dataclasses.dataclass
class Search:
    """A run on the host. Call `propose` and `absorb` in turn until it is `done`."""

    space: Domain
    setup: Setup
    key: np.ndarray
    starts: np.ndarray
    """The values of `x0` as they were decoded, stacked on the same as they were typed."""
    trials: Trials
    warm: PyTree = None
    state: Flat | None = None
    """The state after the last generation that was absorbed."""
    pending: Pending | None = None
    """The genomes that have been proposed and not absorbed, and the state after proposing them."""
    bests: list[float] = dataclasses.field(default_factory=list)
    """The best value after each generation."""
    measured: list[Snapshot] = dataclasses.field(default_factory=list)
    """What the metrics gave after each generation."""
    done: bool = False
    proposed: np.ndarray = dataclasses.field(init=False)
    """What `propose` last returned."""
    lost: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(0, bool))
    """Which of those replace a proposal of NaN. They count as failed evaluations."""
    adopted: bool = False
    goals: Goals | None = None

    def __post_init__(self) -> None:
        with hosting():
            # Later generations get no x0, so their programs are shared whatever its shape.
            later = jax.device_put(self.setup.replace(x0=None))
            self._later, self._code = Flat.of(later), dict[object, Callable[..., Any]]()
            identity = ("host", program_key(later))
            self._programs: dict[object, compiling.Program[Any]] = cached(
                identity, lambda: {half: compiling.Program(half, self.setup) for half in halves.ALL}
            )

    def __getstate__(self) -> dict[str, object]:
        # JAX would unpickle its own arrays in the caller's precision.
        fields = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return fields | {name: jax.device_get(fields[name]) for name in _HOLD_ARRAYS}

    def __setstate__(self, fields: dict[str, object]) -> None:
        vars(self).update(fields)
        self.__post_init__()

    @property
    def run(self) -> RunState | None:
        """`state` as a pytree."""
        return self.state.tree if self.state else None

    @classmethod
    def start(
        cls,
        problem: "Problem | Search",
        setup: Setup,
        words: Array,
        x0: PyTree,
        warm: PyTree = None,
    ) -> Self:
        """A search from a prepared `setup`. `x0` is the user's own form of `setup.x0`."""
        with hosting():
            key = np.asarray(jax.jit(generation.run_key)(words))
        space = problem.space
        return cls(space, setup, key, _starts(space, x0), Trials(space), warm, goals=problem.goals)

    def propose(self) -> np.ndarray:
        """The values of the candidates to evaluate now. The budget's surplus is left out."""
        left = self._left
        if self.pending is None:
            if self.state is None:
                self.pending, lost = self._call(
                    halves.propose_first, self.setup, self.key, self.warm
                )
            else:
                self.pending, lost = self._call(halves.propose, self._later, self.state)
            self.lost = np.array(lost)[:left]
        values: np.ndarray = self.space.values(np.asarray(self.pending[0][1], float)[:left])
        for decoded, typed in zip(*self.starts, strict=True):
            values = np.where(values == decoded, typed, values)
        self.proposed = values
        return values

    @property
    def rereading(self) -> np.ndarray:
        """Which of the proposed candidates are leaders of a noisy search, to be read again."""
        if self.setup.reviews is None:
            return np.zeros(len(self.proposed), bool)
        numbers = len(self.trials) + np.arange(len(self.proposed))
        return np.asarray(np.logical_or(*self.setup.reviews.phases(numbers)))

    def substitute(self, rows: np.ndarray, values: np.ndarray) -> None:
        """Put other candidates in place of some proposed ones. The algorithm adopts them."""
        assert self.pending is not None
        x, genomes = map(np.array, self.pending[0])
        genomes[rows] = self.space.genes(values) if isinstance(self.space, Space) else values
        space = self.setup.space
        x[rows] = (
            space.base.to_keys(genomes[rows]) if isinstance(space, RandomKeys) else genomes[rows]
        )
        self.pending, self.proposed = ((x, genomes), self.pending[1]), self.proposed.copy()
        self.proposed[rows], self.lost[rows], self.adopted = values, False, True

    def absorb(self, outcome: Evaluation, **details: np.ndarray) -> None:
        """Take in what the proposed candidates scored. The run ends if only the first few did."""
        assert self.pending is not None
        (x, _), asked = self.pending
        setup, count = self._later, len(outcome.value)
        if np.count_nonzero(self.lost):
            outcome = outcome._replace(value=np.where(self.lost[:count], np.nan, outcome.value.T).T)
        if cut_short := count < len(self.proposed):
            setup = Flat.of(setup.tree.replace(evaluations=np.int32(len(self.trials) + count)))
        padded = outcome if count == len(x) else jax.tree.map(lambda a: _padded(a, len(x)), outcome)
        if asked is None:
            told = self._call(halves.absorb_first, setup, self.key, x, padded, self.warm)
        elif self.adopted or int(self.setup.generations) <= MANY_GENERATIONS:
            told = self._call(
                halves.adopt if self.adopted else halves.absorb, setup, asked, x, padded
            )
        else:
            told = self._call(halves.absorb_and_propose, setup, asked, x, padded).after(asked, x)
        report = np.asarray(told.report)
        best, status = report[:2].tolist()
        self.trials.add(self.proposed[:count], outcome, **details)
        self.bests.append(best)
        self.measured += [jax.device_get(told.measured)] if told.measured else []
        self.state, self.pending = told.state, told.pending
        self.lost, self.adopted = report[2:][: self._left] != 0, False
        self.done = cut_short or status != Status.RUNNING or self._left <= 0

    def summary(self, cause: Status = Status.RUNNING) -> Summary:
        """What the run has come to. A run that is done with budget left has run out of time."""
        assert self.run is not None
        run = self.run
        if self.done and self._left > 0 and int(run.record.status) == Status.RUNNING:
            run = run.replace(record=run.record.replace(status=np.int32(Status.TIME_LIMIT)))
        on_device = self._call(generation.summary, self._later.tree, run, np.int32(cause))
        summary: Summary = jax.tree.map(np.asarray, on_device)
        summary = summary._replace(evaluations=np.asarray(len(self.trials), np.int32))
        if self.goals:
            return self._with_front_as_told(summary)
        # Under noise the value is a mean, so the row is found by its point alone.
        row = self.trials.nearest(summary.values, None if self.setup.reviews else summary.value)
        info = {INFO + name: np.asarray(output) for name, output in self.trials.info(row).items()}
        return summary._replace(
            values=self.trials.points(np.array([row]))[0].astype(summary.values.dtype),
            entries=summary.entries | info,
        )

    def _with_front_as_told(self, summary: Summary) -> Summary:
        """The summary with the front's points as the objective got them, and with its outputs."""
        rows = np.minimum(summary.entries[FRONT + "evaluation"], len(self.trials) - 1)
        front = {"x": self.trials.points(rows).astype(summary.values.dtype)}
        outputs = [
            self.trials.info(row) for row in rows[~np.isnan(summary.entries[FRONT + "violation"])]
        ]
        for name, column in stacked_info(outputs).items():
            front[INFO + name] = column.take(range(len(rows)), axis=0, mode="clip")
        picked = compromise(summary.entries[FRONT + "values"] * self.setup.signs, np.ones(1))
        entries = summary.entries | {FRONT + name: column for name, column in front.items()}
        return summary._replace(values=front["x"][picked], entries=entries)

    def snapshots(self, recording: Recording) -> Snapshot:
        """Its history. Snapshots that it has not reached repeat its last generation."""
        save_at = self.setup.save_at(recording)
        rows = np.minimum(save_at.generations, len(self.bests)) - 1
        entries: Snapshot = {BEST: np.array(self.bests)[rows]}
        if save_at.is_exact:
            counts = np.minimum(save_at.evaluations, len(self.trials))
            entries[BEST] = np.where(
                counts < len(self.trials), self._bests_at(counts), self.bests[-1]
            )
        if recording.populations:
            shape = len(self.bests), self.setup.algorithm.population
            for name, source in (POPULATION, "values"), (POPULATION_VALUE, "value"):
                column = _padded(self.trials.column(source), shape[0] * shape[1])
                entries[name] = column.reshape(shape + column.shape[1:])[rows]
        names = self.measured[0] if self.measured else ()
        return entries | {name: np.stack([self.measured[r][name] for r in rows]) for name in names}

    def _bests_at(self, counts: np.ndarray) -> np.ndarray:
        """The best value after so many evaluations, or under noise the last mean before them."""
        if self.setup.reviews:
            return np.asarray(
                np.take([np.nan, *self.bests], counts // self.setup.algorithm.population)
            )
        scores = self.trials.scores()
        signed, violation = (
            self.setup.sign * scores.value,
            ranking.violation(scores, self.setup.tolerance),
        )
        usable = (signed < np.inf) & (violation is None or violation == 0)
        least = np.fmin.accumulate(np.where(usable, signed, np.nan))
        return np.asarray(self.setup.sign * least[counts - 1])

    def layout(self) -> tuple[Flat | None, Pending]:
        """The shapes of `state` and of `pending`, given the constraints that have been told."""
        setup, population = self._later, self.setup.algorithm.population
        with hosting():
            pending, _ = jax.eval_shape(halves.propose_first, setup.tree, self.key, None)
            if not self.bests:
                return None, pending
            told = jax.tree.map(lambda a: np.zeros((population, *a.shape[1:])), self.trials.outcome)
            run, *_ = jax.eval_shape(
                halves.absorb_first, setup, self.key, pending[0][0], told, None
            )
        return run, (pending[0], run)

    @property
    def _left(self) -> int:
        return int(self.setup.evaluations) - len(self.trials)

    def _call(self, half: Callable[..., T], *inputs: object) -> T:
        """The shapes never change in a search, so its machine code is looked up only once."""
        leaves, structure = jax.tree.flatten(inputs)
        with precision.using(PRECISION), jax.disable_jit(False):
            if half not in self._code:
                with backend.on_host():
                    self._code[half] = self._programs[half].compiled(structure, leaves)
            returned: T = self._code[half](*leaves)
        return returned


def _padded(column: np.ndarray, length: int) -> np.ndarray:
    return np.concatenate([column, np.full((length - len(column), *column.shape[1:]), np.nan)])


def _starts(space: Domain, x0: PyTree) -> np.ndarray:
    """A log gene decodes to a neighbour of what was typed, such as 0.09999999999999999."""
    if x0 is None or not isinstance(space, Space):
        return np.zeros((2, 0, space.dim))
    decoded, genome = space.values(space.encode(x0)), space.genome
    is_typed = ~space.discrete & genome.active(genome.levels(decoded))
    typed = np.clip(space.typed(x0)[0], space.least, space.most)
    return np.stack([decoded, np.where(is_typed, typed, decoded)])
