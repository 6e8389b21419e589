"""MOEA/D (Zhang and Li 2007), with a whole generation of children at a time.

Each individual solves one scalar problem, along its own direction from the ideal point. It breeds
with the individuals of nearby directions, and is replaced by the best of their children.
"""

from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.algorithms.pareto import Breeding, ParetoState
from jaxheur.core import draws, ordering, pareto
from jaxheur.core.algorithm import Context, RunSpec
from jaxheur.core.fitness import Fitness
from jaxheur.core.layout import gather, take
from jaxheur.core.pareto import Members
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number, option, size
from jaxheur.core.types import Key
from jaxheur.operators.directions import on_simplex


class MOEADState(ParetoState):
    """An individual for each direction."""

    ideal: jax.Array
    """The least feasible value so far of each objective."""
    span: jax.Array
    """The unit in which each is measured: a running mean of the best front's reach from `ideal`."""


class MOEAD(Breeding[MOEADState]):
    """Decomposition into scalar problems. Its default population is that of `NSGA3`."""

    decomposition: str = option(None, "tchebycheff", "pbi")
    """The scalar problem: the largest weighted objective, or penalised boundary intersection.
    By default the first for up to three objectives, and the second for more.
    """
    neighbours: int = size(20)
    """How many directions make a neighbourhood, an individual's own included."""
    local_mating: Coefficient = number(0.9, 0, 1)
    """The share of parents that are neighbours, and not drawn from all (Li and Zhang 2009)."""
    penalty: Coefficient = number(5.0, low=0)
    """For "pbi", the weight of the distance from the direction."""

    def configure(self, spec: RunSpec) -> Self:
        usual = "tchebycheff" if spec.objectives <= 3 else "pbi"
        return super().configure(spec).replace(decomposition=self.decomposition or usual)

    def _usual_population(self, spec: RunSpec) -> int:
        return defaults.directions(spec.objectives)

    def first(self, key: Key, members: Members, context: Context) -> MOEADState:
        ideal = _feasible(members, jnp.inf).min(axis=0)
        return MOEADState(members=members, ideal=ideal, span=_reach(members, ideal))

    def ask(self, key: Key, state: MOEADState, context: Context) -> tuple[jax.Array, MOEADState]:
        local_key, near_key, far_key, breed_key = draws.split(key, 4)
        near, own = self._neighbourhoods(len(state.ideal)), jnp.arange(self.population)
        picks = draws.integers(near_key, near.shape[1], (2, self.population))
        mothers, fathers = jnp.where(
            draws.bernoulli(local_key, self.local_mating, (self.population,)),
            gather(jnp.asarray(near), (own, picks)),
            draws.integers(far_key, self.population, (2, self.population)),
        )
        x = state.members.x
        return self._children(breed_key, take(x, mothers), take(x, fathers), context), state

    def survive(
        self, key: Key, state: MOEADState, children: Members, context: Context
    ) -> MOEADState:
        ideal = jnp.minimum(state.ideal, _feasible(children, jnp.inf).min(axis=0))
        both = state.members.joined(children)
        # Children can keep the span from shrinking, but only survivors can widen it.
        widest = jnp.maximum(state.span, _reach(state.members, ideal))
        reach = jnp.minimum(_reach(both.keeping(pareto.best_front(both)), ideal), widest)
        # It changes slowly, or the directions would close in on a population that shrinks.
        span = state.span + defaults.MOEAD_SMOOTHING * (reach - state.span)
        unit = (both.value - jnp.where(ideal < jnp.inf, ideal, 0)) / jnp.where(span > 0, span, 1)
        own = np.arange(self.population, dtype=np.int32)[:, None]
        rivals = np.hstack([own, self.population + self._neighbourhoods(len(ideal))])
        scalar = self._scalar(gather(jnp.clip(unit, -1e6, 1e6), rivals))
        violation = gather(both.violation, rivals)
        cost = Fitness(jnp.where(violation < jnp.inf, scalar, jnp.inf), violation).cost
        winners = gather(jnp.asarray(rivals), (own[:, 0], ordering.argmin(cost)))
        return MOEADState(members=both.take(winners), ideal=ideal, span=span)

    def _scalar(self, unit: jax.Array) -> jax.Array:
        """Each direction's scalar problem at its own row of points."""
        weights = on_simplex(self.population, unit.shape[2]).astype(unit.dtype)[:, None]
        if self.decomposition == "tchebycheff":
            # The small sum prefers a point that is better only where its weight is slack.
            return jnp.max(unit / np.maximum(weights, 1e-4), axis=2) + 1e-4 * unit.sum(axis=2)
        axes = weights / np.linalg.norm(weights, axis=2, keepdims=True)
        along = jnp.sum(unit * axes, axis=2)
        aside: jax.Array = jnp.linalg.norm(unit - along[..., None] * axes, axis=2)
        return along + self.penalty * aside

    def _neighbourhoods(self, objectives: int) -> np.ndarray:
        weights = on_simplex(self.population, objectives)
        lengths = (weights**2).sum(axis=1)
        distances = (lengths[:, None] + lengths - 2 * weights @ weights.T).round(12)
        return np.argsort(distances, axis=1, kind="stable")[:, : self.neighbours].astype(np.int32)


def _reach(members: Members, ideal: jax.Array) -> jax.Array:
    return jnp.maximum(_feasible(members, -jnp.inf).max(axis=0) - ideal, 0)


def _feasible(members: Members, otherwise: float) -> jax.Array:
    counts = (members.violation[:, None] == 0) & jnp.isfinite(members.value)
    return jnp.where(counts, members.value, otherwise)
