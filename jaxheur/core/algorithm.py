"""The protocol that every algorithm follows."""

import abc
import dataclasses
import math
from typing import ClassVar, Generic, Self

import jax
import jax.numpy as jnp
from typing_extensions import TypeVar

from jaxheur.core import draws, ordering
from jaxheur.core.domain import Domain
from jaxheur.core.pareto import Members
from jaxheur.core.struct import Named, Struct, size, static
from jaxheur.core.types import Key, PyTree

State = TypeVar("State", default=PyTree)

LARGEST_STRATIFIED = 16
"""Populations up to this size start from a Latin hypercube, as plain draws would leave gaps."""


def latin_hypercube(key: Key, space: Domain, count: int) -> jax.Array:
    """Uniform genomes that have, for each gene, one in each of `count` equal parts of its range."""
    ordering_key, place_key = draws.split(key)
    parts = ordering.ranks(draws.bits(ordering_key, (space.dim, count))).T
    share = (parts + draws.uniform(place_key, (count, space.dim))) / count
    return space.repair(space.lower + space.width * share)


class Context(Struct):
    """What an algorithm may know about the run."""

    space: Domain
    """The space in the algorithm's encoding."""
    progress: jax.Array
    """The share of the budget's updates that is done: 0 at the first `ask`, 1 at the last."""
    generation: jax.Array
    """How many generations have been evaluated."""
    hints: dict[str, PyTree]
    """The problem's `hints`."""
    goes_stale: bool = static(False)
    """Whether costs go stale in this run, as under equalities. False in the first generation."""


@dataclasses.dataclass(frozen=True)
class RunSpec:
    """What is known before a run starts. At most one of the two budgets is given."""

    space: Domain
    evaluations: int | None = None
    generations: int | None = None
    hints: frozenset[str] = frozenset()
    constrained: bool = False
    noisy: bool = False
    objectives: int = 1

    def generations_of(self, population: int) -> float:
        """How many generations the budget allows; infinitely many if there is none."""
        return self.generations or (self.evaluations or math.inf) / population


class Algorithm(Named, Generic[State]):
    """An optimiser, written for one run. Define `init`, `ask` and `tell`.

    It minimises and never calls the objective. Genomes are (population, dim) arrays. Costs have
    direction and constraints folded in, are +inf for a failed evaluation, never NaN, and can be
    compared across generations. The state is any pytree of arrays whose shapes do not change.
    For type checkers, name its type, as in `class Mine(Algorithm[MyState])`.
    """

    population: int = size(None)
    """How many candidates each generation evaluates. The default suits the budget."""

    usual_population: ClassVar[int] = 50
    has_front: ClassVar[bool] = False
    """Whether it is for several objectives, and has `front`."""
    _stays_finite: ClassVar[bool] = False
    """Whether its built-in parts propose NaN only if a setting is NaN, so genes need no check."""
    _waits: ClassVar[bool] = True
    """Whether it needs all of a generation's costs before it can propose more."""
    _compiles_slowly: ClassVar[bool] = False
    """Whether compiling it takes far longer than a usual run does."""

    @abc.abstractmethod
    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> State:
        """The state after the first population has been evaluated."""

    @abc.abstractmethod
    def ask(self, key: Key, state: State, context: Context) -> tuple[jax.Array, State]:
        """The next genomes, and the state. The engine repairs those that leave the space."""

    @abc.abstractmethod
    def tell(
        self, key: Key, state: State, x: jax.Array, cost: jax.Array, context: Context
    ) -> State:
        """The state after the repaired genomes `x` have been evaluated."""

    @property
    def needs_bounds(self) -> bool:
        """Whether it draws from a box or keeps to one, and so cannot search an `Unbounded`."""
        return True

    def encoding(self, space: Domain) -> Domain:
        """The genome to search in. Algorithms that only move through boxes take `relaxed()`."""
        return space

    def configure(self, spec: RunSpec) -> Self:
        """This algorithm with every default filled in. Raises if it does not fit the space."""
        if self.population is not None:
            return self
        usual = self._usual_population(spec)
        if spec.evaluations is not None:
            usual = min(usual, max(math.isqrt(spec.evaluations), min(4, spec.evaluations)))
        return self.replace(population=usual)

    def _usual_population(self, spec: RunSpec) -> int:
        return self.usual_population

    @property
    def _starts_in_the_middle(self) -> bool:
        """Whether its first point is the middle of a box, which lies nearest to all others."""
        return False

    def _is_spoilt(self, state: State) -> jax.Array | bool:
        """Whether one that `_stays_finite` has been given NaN by the user's code."""
        return False

    def start(self, key: Key, context: Context) -> jax.Array:
        """The first population: uniform, and a Latin hypercube if it is small.

        With no bounds it is the space's `x0`, and normal draws around that.
        """
        space = context.space
        if not space.bounded:
            return space.sample(key, self.population).at[0].set(space.centre)
        if 1 < self.population <= LARGEST_STRATIFIED and space.kind != "permutation":
            x = latin_hypercube(key, space, self.population)
        else:
            x = space.sample(key, self.population)
        if self._starts_in_the_middle:  # But not at a restart, which should look elsewhere.
            return x.at[0].set(jnp.where(context.generation == 0, space.centre, x[0]))
        return x

    def remembered(self, key: Key, state: State, context: Context) -> jax.Array:
        """One population of the points whose costs the state relies on.

        They are evaluated again when costs go stale: at a warm start, and as the tolerance of
        equality constraints tightens.
        """
        return self.ask(key, state, context)[0]

    def rescore(
        self, key: Key, state: State, x: jax.Array, cost: jax.Array, context: Context
    ) -> State:
        """The state with the fresh costs of the `remembered` points, and no stale ones."""
        return self.init(key, x, cost, context)

    def adopt(
        self, key: Key, state: State, x: jax.Array, cost: jax.Array, context: Context
    ) -> State:
        """`tell`, where stored evaluations have taken the place of some proposals."""
        return self.tell(key, state, x, cost, context)

    def _kept(self, state: State) -> State:
        """What a result keeps for a warm start. Its shapes must not depend on the budget."""
        return state

    def converged(self, state: State) -> jax.Array | bool:
        """Whether more evaluations would gain nothing. `Stages` then goes on to its next stage."""
        return False

    def counts(self, state: State) -> dict[str, jax.Array]:
        """Work done besides evaluations, such as local search. Results and tables report it."""
        return {}

    def front(self, state: State) -> Members:
        """With several objectives, the points whose best front is the result."""
        raise NotImplementedError
