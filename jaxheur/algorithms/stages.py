"""Algorithms in turn, within one budget and one compiled loop.

The engine evaluates the same number of candidates in every generation, and the stages' populations
differ. So a stage's generation, its *batch*, waits in a queue and is evaluated a slice at a time.
"""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterable, Mapping
from typing import ClassVar, Self, TypeAlias

import jax
import jax.numpy as jnp

from jaxheur.algorithms.stage import Stage, StageLike, in_slices, stage_of
from jaxheur.core import draws, ordering, schedules
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.batching import choose, switch
from jaxheur.core.domain import Domain
from jaxheur.core.layout import take
from jaxheur.core.struct import Struct
from jaxheur.core.types import Key, PyTree
from jaxheur.operators.survival import Population

USUAL = (("de", 0.4), ("cmaes", 0.5), ("nelder_mead", 0.1))
MOST_STAGES = 16

_START, _SEARCH, _RECALL = range(3)


Searches: TypeAlias = tuple[PyTree, ...]


class StagesState(Struct):
    """Each stage's state, and where the run stands."""

    searches: Searches
    queue: Population
    """Slices leave at the front, and come back at the end with their costs."""
    best: Population
    """One point: the best so far."""
    stage: jax.Array
    purpose: jax.Array
    """What the batch is for: the stage's `init`, its `tell` or its `rescore`."""
    waiting: jax.Array
    """The slices of the batch that have not been told."""
    batches: jax.Array
    """How many the stage has had."""
    began: jax.Array
    """The run's progress when the stage began."""
    is_stale: jax.Array
    """Whether the stage has yet to recall its points at a tighter tolerance."""
    recalled: jax.Array
    """Its count of `batches` at the end of its last recall."""


class Stages(Algorithm[StagesState]):
    """Runs algorithms in turn. Each starts with the best point so far in its first population.

    >>> Stages([(jh.DE(), 0.4), (jh.CMAES(step=0.01), 0.5), (jh.NelderMead(), 0.1)]).stages[2]
    Stage(algorithm=NelderMead(restarts=True), share=0.1)
    """

    keeps_time: ClassVar[bool] = True
    _compiles_slowly: ClassVar[bool] = True

    stages: tuple[Stage, ...]
    """(algorithm, share) pairs. The budget is divided in proportion to the shares."""

    def __init__(self, stages: Iterable[StageLike] = USUAL, *, population: int | None = None):
        self._set(stages=stages, population=population)
        self.__post_init__()

    def __post_init__(self) -> None:
        super().__post_init__()
        listed = isinstance(self.stages, Iterable) and not isinstance(self.stages, str | Mapping)
        stages = tuple(map(stage_of, self.stages)) if listed else ()
        if not 0 < len(stages) <= MOST_STAGES:
            raise ValueError(
                f"Stages takes a list of 1 to {MOST_STAGES} (algorithm, share) pairs, as in "
                "[(jh.DE(), 0.4), (jh.CMAES(), 0.6)]."
            )
        self._set(stages=stages)

    @property
    def _algorithms(self) -> list[Algorithm]:
        return [stage.algorithm for stage in self.stages]

    @property
    def needs_bounds(self) -> bool:
        return any(algorithm.needs_bounds for algorithm in self._algorithms)

    def encoding(self, space: Domain) -> Domain:
        """The stages pass genomes on, so all search random keys if one does."""
        encodings = (algorithm.encoding(space) for algorithm in self._algorithms)
        return next((encoding for encoding in encodings if encoding is not space), space)

    def configure(self, spec: RunSpec) -> Self:
        total = sum(stage.share for stage in self.stages)

        def own_spec(stage: Stage, evaluations: int | None) -> RunSpec:
            own = evaluations and max(round(evaluations * stage.share / total), 4)
            return dataclasses.replace(spec, evaluations=own, generations=None)

        usual = [
            stage.algorithm.configure(own_spec(stage, spec.evaluations)).population
            for stage in self.stages
        ]
        size = self.population or self._slice(usual, spec.evaluations)
        budget = spec.evaluations or (spec.generations and spec.generations * size)
        stages = [
            stage.replace(algorithm=in_slices(stage.algorithm, own_spec(stage, budget), own, size))
            for stage, own in zip(self.stages, usual, strict=True)
        ]
        return self.replace(stages=stages, population=size)

    def _slice(self, populations: list[int], evaluations: int | None) -> int:
        """The largest size that divides the given populations, and is at most the smallest."""
        given = math.gcd(*(algorithm.population or 0 for algorithm in self._algorithms))
        # An algorithm that takes one point at a time would slow all the others down.
        smallest = min((count for count in populations if count > 1), default=1)
        sizes = range(min(smallest, evaluations or smallest), 0, -1)
        return next(size for size in sizes if given % size == 0)

    def start(self, key: Key, context: Context) -> jax.Array:
        algorithm, context = self._at(0, context.progress, context.generation, context)
        return algorithm.start(key, context)[: self.population]

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> StagesState:
        rows, zero = max(algorithm.population for algorithm in self._algorithms), jnp.int32(0)
        first, inner = self._at(0, context.progress, zero, context)
        batch = first.start(draws.fold(key, 1), inner.replace(space=context.space.starting()))
        queue = Population(
            jnp.resize(batch, (rows, x.shape[1])), jnp.full(rows, jnp.inf, cost.dtype)
        )

        def blank(index: int) -> PyTree:
            algorithm, inner = self._at(index, context.progress, zero, context)
            told = _last(queue, algorithm.population)
            shapes = jax.eval_shape(lambda: algorithm.init(key, *told, inner))
            return jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)

        state = StagesState(
            searches=tuple(map(blank, range(len(self.stages)))),
            queue=queue,
            best=Population(x[:1], queue.cost[:1]),
            stage=zero,
            purpose=jnp.int32(_START),
            waiting=jnp.int32(first.population // self.population),
            batches=zero,
            began=context.progress,
            is_stale=jnp.zeros((), bool),
            recalled=zero,
        )
        state = _queued(state, x, cost)
        if first.population > self.population:
            return state
        searches = _with(state.searches, 0, first.init(key, x, cost, inner))
        return self._moved_on(state.replace(searches=searches), context)

    def ask(self, key: Key, state: StagesState, context: Context) -> tuple[jax.Array, StagesState]:
        # The first stage's first population came from `init`.
        turns = self._turns(context)[1:]
        branches = [functools.partial(self._batch, *turn, key, state, context) for turn in turns]
        x, searches = switch(_due(state, turns), branches, (state.queue.x, state.searches))
        slices = jnp.array([a.population // self.population for a in self._algorithms], jnp.int32)
        return x[: self.population], state.replace(
            searches=searches,
            queue=Population(x, state.queue.cost),
            waiting=jnp.where(state.waiting == 0, slices[state.stage], state.waiting),
        )

    def _batch(
        self,
        index: int,
        purpose: int,
        key: Key,
        state: StagesState,
        context: Context,
        before: tuple[jax.Array, Searches],
    ) -> tuple[jax.Array, Searches]:
        """The queue's genomes with a stage's next batch in front, and the stages' states."""
        algorithm, context = self._own(index, state, context)
        queue, searches = before
        if purpose == _START:
            x = algorithm.start(key, context).at[:1].set(state.best.x)
        elif purpose == _RECALL:
            x = algorithm.remembered(key, searches[index], context)
        else:
            x, search = algorithm.ask(key, searches[index], context)
            searches = _with(searches, index, search)
        return jnp.concatenate([x.astype(queue.dtype), queue[len(x) :]]), searches

    def tell(
        self, key: Key, state: StagesState, x: jax.Array, cost: jax.Array, context: Context
    ) -> StagesState:
        return self._told("tell", key, _queued(state, x, cost), context)

    def adopt(
        self, key: Key, state: StagesState, x: jax.Array, cost: jax.Array, context: Context
    ) -> StagesState:
        return self._told("adopt", key, _queued(state, x, cost), context)

    def _told(self, method: str, key: Key, state: StagesState, context: Context) -> StagesState:
        """The state after a stage has had its batch, if that is complete."""

        def told(index: int, purpose: int, searches: Searches) -> Searches:
            algorithm, inner = self._own(index, state, context)
            batch = _last(state.queue, algorithm.population)
            if purpose == _START:
                return _with(searches, index, algorithm.init(key, *batch, inner))
            update = getattr(algorithm, method if purpose == _SEARCH else "rescore")
            return _with(searches, index, update(key, searches[index], *batch, inner))

        # A first population of one slice has been to the first stage's `init` already.
        turns = self._turns(context)[self._algorithms[0].population == self.population :]
        branches = [functools.partial(told, *turn) for turn in turns]
        searches = switch(_due(state, turns), branches, state.searches)
        return self._moved_on(state.replace(searches=searches), context)

    def _turns(self, context: Context) -> list[tuple[int, int]]:
        """Each stage with each purpose. Recalling is compiled only for runs that need it."""
        purposes = (_START, _SEARCH, _RECALL) if context.goes_stale else (_START, _SEARCH)
        return list(itertools.product(range(len(self.stages)), purposes))

    def _moved_on(self, state: StagesState, context: Context) -> StagesState:
        """After a whole batch, the stage goes on, unless its share is spent or it has converged."""
        is_complete, ends = state.waiting == 0, jnp.zeros((), bool)
        for index, algorithm in enumerate(self._algorithms[:-1]):
            is_spent = context.progress >= self._end(index)
            ends |= (state.stage == index) & (is_spent | algorithm.converged(state.searches[index]))
        ends &= is_complete
        state = state.replace(
            stage=state.stage + ends,
            purpose=jnp.where(ends, _START, jnp.where(is_complete, _SEARCH, state.purpose)),
            batches=jnp.where(ends, 0, state.batches + is_complete),
            began=jnp.where(ends, context.progress, state.began),
            recalled=jnp.where(ends, 0, state.recalled),
        )
        return _recalling(state) if context.goes_stale else state

    def _end(self, index: int) -> float:
        """The run's progress at which a stage's share is spent."""
        shares = [stage.share for stage in self.stages]
        return sum(shares[: index + 1]) / sum(shares)

    def _own(self, index: int, state: StagesState, context: Context) -> tuple[Algorithm, Context]:
        length = jnp.maximum(self._end(index) - state.began, 1e-9)
        progress = jnp.clip((context.progress - state.began) / length, 0, 1)
        return self._at(index, progress, state.batches, context)

    def _at(
        self, index: int, progress: jax.Array, batches: jax.Array, context: Context
    ) -> tuple[Algorithm, Context]:
        """A stage's algorithm and context, as if the stage were a whole run."""
        algorithm = schedules.at(self._algorithms[index], progress, jnp.maximum(batches - 1, 0))
        return algorithm, context.replace(progress=progress, generation=batches)

    def remembered(self, key: Key, state: StagesState, context: Context) -> jax.Array:
        return state.queue.x[-self.population :].at[:1].set(state.best.x)

    def rescore(
        self, key: Key, state: StagesState, x: jax.Array, cost: jax.Array, context: Context
    ) -> StagesState:
        """A warm start begins with the first stage again. Within a run, the stage recalls."""
        if not context.goes_stale:
            return self.init(key, x, cost, context)
        leader = ordering.argmin(cost)[None]
        best = Population(take(x, leader), take(cost, leader))
        return _recalling(state.replace(best=best, is_stale=jnp.ones((), bool)))

    def _kept(self, state: StagesState) -> StagesState:
        queue = Population(*_last(state.queue, self.population))
        return state.replace(searches=(), queue=queue)

    def converged(self, state: StagesState) -> jax.Array | bool:
        is_last = (state.stage == len(self.stages) - 1) & (state.purpose != _START)
        return is_last & self._algorithms[-1].converged(state.searches[-1])

    def counts(self, state: StagesState) -> dict[str, jax.Array]:
        totals: dict[str, jax.Array] = {}
        for algorithm, search in zip(self._algorithms, state.searches, strict=True):
            for name, count in algorithm.counts(search).items():
                totals[name] = totals.get(name, 0) + count
        return totals


def _due(state: StagesState, turns: list[tuple[int, int]]) -> jax.Array:
    """The place of the state's turn among these; past their end while a batch is under way."""
    purposes = turns[-1][1] + 1
    place = state.stage * purposes + state.purpose - turns[0][1]
    return jnp.where(state.waiting == 0, place, len(turns))


def _recalling(state: StagesState) -> StagesState:
    """A recall waits for a whole batch of search, or a large population would never get one."""
    is_free = (state.waiting == 0) & (state.purpose == _SEARCH) & (state.batches > state.recalled)
    recalls = state.is_stale & is_free
    return state.replace(
        purpose=jnp.where(recalls, _RECALL, state.purpose),
        is_stale=state.is_stale & ~recalls,
        recalled=jnp.where(recalls, state.batches + 1, state.recalled),
    )


def _with(searches: Searches, index: int, search: PyTree) -> Searches:
    search = jax.tree.map(lambda old, new: jnp.asarray(new, old.dtype), searches[index], search)
    return (*searches[:index], search, *searches[index + 1 :])


def _queued(state: StagesState, x: jax.Array, cost: jax.Array) -> StagesState:
    """The state after a slice has been evaluated."""
    leader, size = ordering.argmin(cost)[None], len(x)
    found = Population(take(x, leader), take(cost, leader))
    return state.replace(
        queue=Population(state.queue.x[size:], state.queue.cost[size:]).joined(Population(x, cost)),
        best=choose(found.cost[0] < state.best.cost[0], found, state.best),
        waiting=state.waiting - 1,
    )


def _last(queue: Population, count: int) -> tuple[jax.Array, jax.Array]:
    return queue.x[-count:], queue.cost[-count:]
