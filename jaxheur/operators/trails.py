"""Ants that build permutations along pheromone trails.

An ant at i takes the unvisited candidate j with probability in proportion to

    trail(i, j)^alpha / distance(i, j)^beta

and the heaviest unvisited city of all once its candidates are used up. After each generation,

    trail = (1 - evaporation) · trail + evaporation · Σ share(ant) · [the ant used it]

where the shares sum to one. So trails lie in [0, 1] whatever the objective's units and sign, as in
the hyper-cube framework (Blum and Dorigo 2004).
"""

from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import lax

from jaxheur.core import draws, ordering
from jaxheur.core.algorithm import Context, RunSpec
from jaxheur.core.batching import choose
from jaxheur.core.fitness import Fitness
from jaxheur.core.layout import take
from jaxheur.core.precision import real
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number, option, size
from jaxheur.core.types import ArrayLike, Key
from jaxheur.operators.colonies import Colony
from jaxheur.operators.distances import MOST_CITIES, distances_in, is_asymmetric, nearest
from jaxheur.operators.walks import walk

FAINTEST = 1e-30
"""Stands in for zero under a logarithm, as between two cities that coincide."""
WHOLE_SHARE = 2**29
"""A share of 1, in the units in which deposits are counted."""


class Pheromone(NamedTuple):
    """The trails, and the best permutation since they were last reset."""

    trail: jax.Array
    best_x: jax.Array
    best_cost: jax.Array
    age: jax.Array
    """Generations since the trails were reset."""
    stalled: jax.Array
    """Generations since the best improved."""


class _Trails(Colony[Pheromone]):
    kinds: ClassVar[tuple[str, ...]] = ("permutation",)

    alpha: Coefficient = number(1.0, 0, 1000)
    """The exponent of the trail."""
    beta: Coefficient = number(4.0, 0, 1000)
    """The exponent of the inverse distance."""
    evaporation: Coefficient = number(None, 0, 1)
    """The share of each trail that is replaced in a generation."""
    candidates: int = size(15)
    """How many of the nearest cities an ant chooses among. Without distances, all count."""
    trails: str = option(None, "edges", "positions")
    """"edges": which item follows which, around a closed tour; the default with distances.
    "positions": which item stands where; the default without them."""

    def suited(self, spec: RunSpec, generations: float) -> Self:
        if spec.space.dim > MOST_CITIES:
            raise ValueError(
                f"Ants keep a trail for each pair of items, and take up to {MOST_CITIES:,} items; "
                f"got {spec.space.dim:,}. Use SA or the GA."
            )
        usual = "edges" if "distances" in spec.hints else "positions"
        return self.replace(trails=self.trails or usual)

    def scout(self, key: Key, ants: int, context: Context) -> jax.Array:
        return self._walk(key, _uniform_trails(context), ants, context)

    def first(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> Pheromone:
        return self.learn(key, _unscored(_uniform_trails(context), x[0]), x, cost, context)

    def construct(self, key: Key, memory: Pheromone, ants: int, context: Context) -> jax.Array:
        return self._walk(key, memory.trail, ants, context)

    def recalled(self, key: Key, memory: Pheromone, ants: int, context: Context) -> jax.Array:
        return self.construct(key, memory, ants, context).at[-1].set(memory.best_x)

    def rescored(
        self, key: Key, memory: Pheromone, x: jax.Array, cost: jax.Array, context: Context
    ) -> Pheromone:
        return self.learn(key, _unscored(memory.trail, x[0]), x, cost, context)

    def _has_distances(self, context: Context) -> bool:
        return self.trails == "edges" and "distances" in context.hints

    def _walk(self, key: Key, trail: jax.Array, ants: int, context: Context) -> jax.Array:
        """A permutation from each ant. Weights are logarithms, so none can overflow or vanish."""
        cities, near = len(trail), None
        weight = self.alpha * jnp.log(jnp.maximum(trail, FAINTEST))
        if self._has_distances(context):
            distances = distances_in(context)
            weight -= self.beta * jnp.log(jnp.fmin(jnp.fmax(distances, FAINTEST), 1 / FAINTEST))
            near = nearest(distances, self.candidates) if self.candidates < cities - 1 else None
        return walk(key, weight, near, ants, edges=self.trails == "edges")

    def _laid(
        self, trail: jax.Array, x: jax.Array, share: ArrayLike, context: Context
    ) -> jax.Array:
        """The trails after evaporation and the deposits of the rows of `x`."""
        # Deposits are integers: a GPU adds in any order, so a sum of floats would vary.
        amount = jnp.broadcast_to(jnp.round(share * WHOLE_SHARE).astype(jnp.int32), x.T.shape).T
        places = lax.broadcasted_iota(jnp.int32, x.shape, 1)
        origin = jnp.roll(x, 1, axis=1) if self.trails == "edges" else places
        laid = jnp.zeros(trail.shape, jnp.int32).at[origin, x].add(amount)
        if self._has_distances(context):
            laid = laid.at[x, origin].add(
                jnp.where(is_asymmetric(distances_in(context)), 0, amount)
            )
        return (1 - self.evaporation) * trail + self.evaporation / WHOLE_SHARE * laid


class AntSystem(_Trails):
    """Ant System (Dorigo, Maniezzo and Colorni 1996): each ant deposits in proportion to 1 / cost.

    Where costs are not all positive, they are first shifted so that the best is its own magnitude.
    """

    evaporation: Coefficient = number(0.5, 0, 1)
    """The share of each trail that is replaced in a generation."""

    def learn(
        self, key: Key, memory: Pheromone, x: jax.Array, cost: jax.Array, context: Context
    ) -> Pheromone:
        memory, leader = _with_best(memory, x, cost)
        fitness = Fitness.of(cost)
        # Infeasible ants deposit only while there is no other kind, and then by their violation.
        assert fitness.violation is not None
        by_violation = (cost < jnp.inf) & ~fitness.feasible.any()
        cost = jnp.where(by_violation, fitness.violation, fitness.value)
        least = take(cost, leader)
        merit = jnp.where(cost > least, jnp.abs(least) / (jnp.abs(least) + (cost - least)), 1)
        return memory._replace(trail=self._laid(memory.trail, x, merit / merit.sum(), context))


class MaxMin(_Trails):
    """MAX-MIN Ant System (Stützle and Hoos 2000): one ant deposits, and no trail fades away.

    That ant is the generation's best at first, and ever more often the best since the trails were
    reset. When the search stalls, they are all reset to 1.
    """

    aliases: ClassVar[tuple[str, ...]] = ("mmas",)

    floor: Coefficient = number(None, 0, 1)
    """The weakest a trail gets; the strongest is 1."""
    patience: Coefficient = number(20.0, low=0)
    """Trails are reset after patience / evaporation generations with no better permutation."""
    elitism: Coefficient = number(0.02, low=0)
    """The best so far deposits with probability elitism · evaporation · the trails' age."""

    def suited(self, spec: RunSpec, generations: float) -> Self:
        colony, cities = super().suited(spec, generations), spec.space.dim
        if self.evaporation is None:
            # Slow evaporation finds more, if the budget lets the trails converge.
            colony = colony.replace(evaporation=min(max(20 / generations, 0.02), 0.5))
        if self.floor is None:
            # On converged trails, one ant in twenty repeats the best permutation.
            listed = "distances" in spec.hints
            rivals = max(min(self.candidates, cities) if listed else cities, 3) / 2
            colony = colony.replace(floor=min((20 ** (1 / cities) - 1) / rivals, 0.5))
        return colony

    def learn(
        self, key: Key, memory: Pheromone, x: jax.Array, cost: jax.Array, context: Context
    ) -> Pheromone:
        memory, leader = _with_best(memory, x, cost)
        elite = draws.bernoulli(key, self.elitism * self.evaporation * memory.age)
        depositor = jnp.where(elite, memory.best_x, take(x, leader))
        trail = jnp.clip(self._laid(memory.trail, depositor[None], 1, context), self.floor, 1)
        stuck = memory.stalled * self.evaporation > self.patience
        return choose(
            stuck, _unscored(_uniform_trails(context), depositor), memory._replace(trail=trail)
        )


def _uniform_trails(context: Context) -> jax.Array:
    return jnp.ones((context.space.dim,) * 2, real())


def _unscored(trail: jax.Array, x: jax.Array) -> Pheromone:
    return Pheromone(trail, x, jnp.array(jnp.inf, real()), jnp.int32(0), jnp.int32(0))


def _with_best(memory: Pheromone, x: jax.Array, cost: jax.Array) -> tuple[Pheromone, jax.Array]:
    """The memory a generation older, and which ant of that generation is best."""
    leader = ordering.argmin(cost)
    older = memory._replace(age=memory.age + 1, stalled=memory.stalled + 1)
    better = Pheromone(memory.trail, take(x, leader), take(cost, leader), older.age, jnp.int32(0))
    return choose(better.best_cost < memory.best_cost, better, older), leader
