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

from jaxheur.algorithms.surrogate import SurrogateSearch
from jaxheur.core import backend, draws, precision
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.domain import Domain
from jaxheur.core.evaluation import Evaluation
from jaxheur.core.goals import Goals
from jaxheur.core.memory_cache import cached
from jaxheur.core.status import Status
from jaxheur.core.struct import Flat
from jaxheur.core.types import Array, PyTree
from jaxheur.engine import compiling, generation, memory
from jaxheur.engine.budget import Budget
from jaxheur.engine.generation import RunState
from jaxheur.engine.history import Snapshot
from jaxheur.engine.objective import trace_all
from jaxheur.engine.outline import program_key
from jaxheur.engine.problem import Problem
from jaxheur.engine.record import Summary
from jaxheur.engine.setup import Setup, check_measurable, prepare
from jaxheur.engine.stopping import Stops
from jaxheur.host import halves
from jaxheur.host.halves import Pending
from jaxheur.host.observed import Observed, UnderWay
from jaxheur.host.replay import names_of
from jaxheur.host.screening import Screening
from jaxheur.host.trials import Trials, padded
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
    """The values of this generation."""
    chosen: np.ndarray = dataclasses.field(init=False)
    """Which of those stand for a candidate. A `screening` leaves the others to the last moment."""
    lost: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(0, bool))
    """Which rows replace a proposal of NaN. They count as failed evaluations."""
    adopted: bool = False
    goals: Goals | None = None
    given: int = 0
    """How many of the first generation's rows are the user's `x0`."""
    is_default: bool = False
    """Whether jaxheur chose the algorithm, which then takes spares whatever it is."""
    screening: Screening | None = None
    """The model of a `SurrogateSearch`, which chooses in NumPy. The engine only keeps its books."""

    def __post_init__(self) -> None:
        space, self._observed = self.setup.space, Observed()
        self._decoded: Pending | None = None
        if type(self.setup.algorithm) is SurrogateSearch and not isinstance(space, RandomKeys):
            self.screening = self.screening or Screening.of(jax.device_get(space))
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
        key, space = np.stack(draws.root_words(np.asarray(words))), problem.space
        search = cls(space, setup, key, _starts(space, x0), Trials(space), warm)
        search.goals, search.given = problem.goals, 0 if setup.x0 is None else len(setup.x0)
        return search

    def afresh(self, setup: Setup) -> Self:
        """The same search before its first evaluation, with another setup."""
        fresh = type(self)(self.space, setup, self.key, self.starts, Trials(self.space), self.warm)
        fresh.goals, fresh.given, fresh.is_default = self.goals, self.given, self.is_default
        return fresh

    def copy(self) -> Self:
        """One that can absorb more and leave this one as it is."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), trials=Trials(self.space, self.trials.blocks))
        twin.bests, twin.measured, twin.lost = [*self.bests], [*self.measured], self.lost.copy()
        return twin

    @property
    def waits(self) -> bool:
        """Whether it proposes no spares."""
        return self.setup.algorithm._waits and not self.is_default

    def planned(self) -> np.ndarray:
        """The values of this generation, less the budget's surplus. Some may not be `chosen`."""
        if self.pending is None:
            if self.state is None:
                self.pending, lost = self._call(
                    halves.propose_first, self.setup, self.key, self.warm
                )
                self.lost = np.array(lost)
            elif self.screening:
                x = self._leaders_due()
                self.pending, self.lost = ((x, x), self.state), np.zeros(len(x), bool)
            else:
                self.pending, lost = self._call(halves.propose, self._later, self.state)
                self.lost = np.array(lost)
        if self._decoded is not self.pending:
            genomes = np.asarray(self.pending[0][1], float)[: self.left]
            values: np.ndarray = self.space.values(genomes)
            for decoded, typed in zip(*self.starts, strict=True):
                values = np.where(values == decoded, typed, values)
            self.proposed, self.chosen = values, ~np.isnan(genomes[:, 0])
            self._decoded = self.pending
        return self.proposed

    def propose(self) -> np.ndarray:
        """The values of this generation, all chosen."""
        planned = self.planned()
        if self.chosen.all():
            return planned
        assert self.pending is not None
        x, rows = np.array(self.pending[0][0]), np.flatnonzero(~self.chosen)
        x[rows] = self._picks(len(rows), UnderWay(planned[self.chosen]))
        self.pending = (x, x), self.pending[1]
        return self.planned()

    def spares(self, count: int, under_way: UnderWay) -> np.ndarray:
        """The values of so many candidates beyond this generation's, new ones where possible."""
        if self.screening:
            return self.space.values(self._picks(count, under_way))
        taken, found = set(names_of(under_way.values)), list[np.ndarray]()
        while len(found) < count:
            number = np.uint32(len(self.trials) + len(under_way.values) + len(found))
            sources: PyTree = [(halves.ask_spares, self.state), (halves.draw_spares, self.key)]
            for half, source in sources[self.state is None :]:
                genomes: Array = self._call(half, self._later, source, number)
                values = self.space.values(np.array(genomes, float))
                named = dict(zip(names_of(values), values, strict=True))
                if fresh := [row for name, row in named.items() if name not in taken]:
                    break
            found += fresh or list(values)
            taken.update(named)
        return np.array(found[:count])

    def _picks(self, count: int, under_way: UnderWay) -> np.ndarray:
        assert self.screening is not None
        with hosting():
            known = self.setup, self.run, self.trials, under_way, self.key
            return self._observed.picks(self.screening, *known, count)

    def _leaders_due(self) -> np.ndarray:
        """A generation of the leaders that a noisy search reads again, and NaN in other rows."""
        assert self.run is not None
        x = np.full((self.setup.algorithm.population, self.space.dim), np.nan)
        if leaders := jax.device_get(self.run.leaders):
            due = jax.device_get((self.setup, self.run.record.generations))
            rereads, leader = leaders.due(*due)
            x[rereads] = leaders.x[leader[rereads]]
        return x

    @property
    def rereading(self) -> np.ndarray:
        """Which of the proposed candidates are leaders of a noisy search, to be read again."""
        if self.setup.reviews is None:
            return np.zeros(len(self.proposed), bool)
        numbers = len(self.trials) + np.arange(len(self.proposed))
        return np.asarray(np.logical_or(*self.setup.reviews.phases(numbers)))

    @property
    def rereadings_left(self) -> int:
        """How many of the evaluations that are `left` are such readings."""
        if (reviews := self.setup.reviews) is None:
            return 0
        return int(np.maximum(reviews.end - np.maximum(reviews.race, len(self.trials)), 0).sum())

    @property
    def starts_due(self) -> int:
        """How many of this generation's rows are `given`."""
        return 0 if self.state else self.given

    def forgive_stalls(self) -> None:
        """Start the stop rules that watch progress again, as for points from elsewhere."""
        if self.pending is None or (asked := self.pending[1]) is None:
            return
        run = asked.tree
        with hosting():
            memories = tuple(
                jax.tree.map(lambda old, new: np.asarray(new, old.dtype), kept, rule.init())
                if rule.watches_progress
                else kept
                for rule, kept in zip(self.setup.rules, run.record.memories, strict=True)
            )
        run = run.replace(record=run.record.replace(memories=memories))
        self.pending = self.pending[0], Flat.of(run)

    def prolong(self, count: int) -> None:
        """Add to the budget. The search must not be noisy, as its reviews are planned ahead."""
        budget = Budget(evaluations=int(self.setup.evaluations) + count)
        generations, evaluations = map(np.int32, budget.counts(self.setup.algorithm.population))
        self.setup = self.setup.replace(generations=generations, evaluations=evaluations)
        with hosting():
            self._later = Flat.of(jax.device_put(self.setup.replace(x0=None)))
        self._decoded = None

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
        self._decoded = self.pending

    def absorb(self, outcome: Evaluation, **details: np.ndarray) -> None:
        """Take in what the proposed candidates scored. The run ends if only the first few did."""
        assert self.pending is not None
        (x, _), asked = self.pending
        setup, count = self._later, len(outcome.value)
        if np.count_nonzero(self.lost):
            outcome = outcome._replace(value=np.where(self.lost[:count], np.nan, outcome.value.T).T)
        if cut_short := count < len(self.proposed):
            setup = Flat.of(setup.tree.replace(evaluations=np.int32(len(self.trials) + count)))
        whole = outcome
        if count < len(x):
            whole = jax.tree.map(lambda column: padded(column, len(x)), outcome)
            x = np.where(np.isnan(x), x[0], x) if self.screening else x
        if asked is None:
            told = self._call(halves.absorb_first, setup, self.key, x, whole, self.warm)
        elif self.adopted or self.screening:
            told = self._call(halves.adopt, setup, asked, x, whole)
        elif int(self.setup.generations) <= MANY_GENERATIONS:
            told = self._call(halves.absorb, setup, asked, x, whole)
        else:
            told = self._call(halves.absorb_and_propose, setup, asked, x, whole).after(asked, x)
        report = np.asarray(told.report)
        best, status = report[:2].tolist()
        self.trials.add(self.proposed[:count], outcome, **details)
        self.bests.append(best)
        self.measured += [jax.device_get(told.measured)] if told.measured else []
        self.state, self.pending = told.state, told.pending
        self.lost, self.adopted = report[2:] != 0, False
        self.done = cut_short or status != Status.RUNNING or self.left <= 0

    def summarised(self, run: RunState, cause: Status) -> Summary:
        """The engine's own summary of a state of this search."""
        return self._call(generation.summary, self._later.tree, run, np.int32(cause))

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
    def left(self) -> int:
        """How much of the budget has not been absorbed."""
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


def _starts(space: Domain, x0: PyTree) -> np.ndarray:
    """A log gene decodes to a neighbour of what was typed, such as 0.09999999999999999."""
    if x0 is None or not isinstance(space, Space):
        return np.zeros((2, 0, space.dim))
    decoded, genome = space.values(space.encode(x0)), space.genome
    is_typed = ~space.discrete & genome.active(genome.levels(decoded))
    typed = np.clip(space.typed(x0)[0], space.least, space.most)
    return np.stack([decoded, np.where(is_typed, typed, decoded)])
