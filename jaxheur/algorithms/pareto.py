"""What the algorithms for several objectives share: the protocol, the archive and breeding."""

import abc
import dataclasses
from typing import ClassVar, Generic, Self

import jax
import jax.numpy as jnp
from typing_extensions import TypeVar

from jaxheur.algorithms import defaults
from jaxheur.core import draws, ordering, pareto
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.domain import Domain
from jaxheur.core.layout import materialize, take
from jaxheur.core.pareto import FINAL_VIOLATION, Members
from jaxheur.core.struct import Struct, part, size
from jaxheur.core.types import Key, PyTree
from jaxheur.operators import spacing
from jaxheur.operators.by_part import suited
from jaxheur.operators.crossover import Crossover
from jaxheur.operators.mutation import Mutation
from jaxheur.operators.selection import Selection, Tournament


class ParetoState(Struct):
    """The points that an algorithm keeps."""

    members: Members
    archive: Members | None = None


State = TypeVar("State", bound=ParetoState, default=ParetoState)


class ParetoAlgorithm(Algorithm[State], Generic[State]):
    """An optimiser of several objectives. In place of costs it is told `Members`."""

    usual_population: ClassVar[int] = defaults.POPULATION["pareto"]
    has_front: ClassVar[bool] = True
    _stays_finite: ClassVar[bool] = True

    archive: int = size(None)
    """Keep up to this many non-dominated points of all that are evaluated, as the front."""

    @abc.abstractmethod
    def first(self, key: Key, members: Members, context: Context) -> State:
        """The state after the first population has been evaluated."""

    @abc.abstractmethod
    def survive(self, key: Key, state: State, children: Members, context: Context) -> State:
        """The state after a later generation has been."""

    def configure(self, spec: RunSpec) -> Self:
        if spec.objectives == 1:
            raise ValueError(
                f"{type(self).__name__} is for several objectives, and the problem has one. Give "
                "it objectives=, or use an algorithm such as jh.GA()."
            )
        return super().configure(spec)

    def init(self, key: Key, x: jax.Array, cost: PyTree, context: Context) -> State:
        state = self.first(key, cost, context)
        # An algorithm sees an equality at a wider tolerance, and may drop the points that meet it.
        if not (rows := self.archive or (FINAL_VIOLATION in cost.carried) * self.population):
            return state
        vacant = cost.take(jnp.zeros(rows, jnp.int32)).keeping(jnp.zeros(rows, bool))
        return state.replace(archive=_with(vacant, cost))

    def tell(self, key: Key, state: State, x: jax.Array, cost: PyTree, context: Context) -> State:
        archive = state.archive and _with(state.archive, cost)
        return self.survive(key, state, cost, context).replace(archive=archive)

    def rescore(
        self, key: Key, state: State, x: jax.Array, cost: PyTree, context: Context
    ) -> State:
        fresh = self.init(key, x, cost, context)
        if fresh.archive is None or FINAL_VIOLATION not in cost.carried:
            return fresh
        # A new tolerance leaves the archive sound. At a warm start the problem may have changed.
        if jax.tree.map(jnp.shape, state.archive) != jax.tree.map(jnp.shape, fresh.archive):
            return fresh
        assert state.archive is not None
        kept = state.archive.keeping(jnp.full(len(state.archive.x), context.generation > 0))
        return fresh.replace(archive=_with(kept, cost))

    def remembered(self, key: Key, state: State, context: Context) -> jax.Array:
        return state.members.x

    def front(self, state: State) -> Members:
        return state.archive or state.members


def _with(archive: Members, newcomers: Members) -> Members:
    final = newcomers.carried.get(FINAL_VIOLATION, newcomers.violation)
    judged = newcomers._replace(violation=jnp.where(newcomers.violation < jnp.inf, final, jnp.inf))
    return archived(archive, judged, spacing.by_distance)[0]


def archived(
    archive: Members, newcomers: Members, measure: spacing.Measure
) -> tuple[Members, jax.Array]:
    """The best front of both, thinned to the archive's size; and each one's worth, or -1."""
    both = archive.joined(newcomers)
    best = pareto.best_front(both)
    worth = measure(pareto.normalized(both.value, best))
    kept, known = spacing.thinned(best, len(archive.x), worth)
    rows = ordering.order((~kept).astype(jnp.int32), len(archive.x))
    return both.keeping(kept).take(rows), take(jnp.where(kept, known, -1), rows)


class Breeding(ParetoAlgorithm[State]):
    """Children come of crossover and mutation. Operators that are left out suit the space."""

    crossover: Crossover = part(Crossover, None)
    """Makes a child of each pair of parents."""
    mutation: Mutation = part(Mutation, None)
    """Changes the children at random."""

    def configure(self, spec: RunSpec) -> Self:
        def usual(space: Domain) -> tuple[Crossover, Mutation]:
            return defaults.variation(dataclasses.replace(spec, space=space), self.type_name())

        return (
            super()
            .configure(spec)
            .replace(
                crossover=suited(self.crossover, lambda s: usual(s)[0], spec.space),
                mutation=suited(self.mutation, lambda s: usual(s)[1], spec.space),
            )
        )

    def _children(
        self, key: Key, mothers: jax.Array, fathers: jax.Array, context: Context
    ) -> jax.Array:
        pair_key, crossover_key, mutate_key = draws.split(key, 3)
        children = materialize(
            self.crossover.mated(crossover_key, pair_key, mothers, fathers, context.space)
        )
        return self.mutation.checked(
            self.mutation(mutate_key, children, context.space), children.shape
        )


class RankedState(ParetoState):
    """The parents, and a cost for each by which they are selected."""

    cost: jax.Array


class Ranking(Breeding[State]):
    """A genetic algorithm in which the best of parents and children together survive."""

    selection: Selection = part(Selection, Tournament(2))
    """Picks the parents, by their fronts."""

    def ask(self, key: Key, state: State, context: Context) -> tuple[jax.Array, State]:
        assert isinstance(state, RankedState)
        select_key, breed_key = draws.split(key)
        count = self.population + 1
        chosen = self.selection.checked(self.selection(select_key, state.cost, count), (count,))
        parents = take(state.members.x, chosen)
        return self._children(breed_key, parents[:-1], parents[1:], context), state


def survivors(members: Members, order_by: jax.Array, cost: jax.Array, count: int) -> RankedState:
    """The `count` members that are lowest in `order_by`, with their `cost`."""
    rows = ordering.order(order_by, count)
    return RankedState(members=members.take(rows), cost=take(cost, rows))
