"""NSGA-III (Deb and Jain 2014; Jain and Deb 2014 for constraints).

As NSGA-II, but each point belongs to the nearest of some evenly spread reference directions. Of
the front that does not fit, survivors come from the directions that have fewest so far.
"""

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.algorithms.pareto import RankedState, Ranking, survivors
from jaxheur.core import draws, ordering, pareto
from jaxheur.core.algorithm import Context, RunSpec
from jaxheur.core.batching import one_by_one
from jaxheur.core.layout import materialize, product, take
from jaxheur.core.pareto import Members
from jaxheur.core.types import Key
from jaxheur.operators.directions import on_simplex


class NSGA3State(RankedState):
    """The parents, and the points that the objectives are scaled by."""

    ideal: jax.Array
    """The least feasible value so far of each objective."""
    extremes: jax.Array
    """For each objective, the values of the point that has been nearest to its axis."""


class NSGA3(Ranking[NSGA3State]):
    """NSGA-II's successor for three or more objectives. It has a direction for each individual.

    By default there are as many as the coarsest lattice of at least 100 has: 105 for three
    objectives, and 126 for five.
    """

    def _usual_population(self, spec: RunSpec) -> int:
        return defaults.directions(spec.objectives)

    def first(self, key: Key, members: Members, context: Context) -> NSGA3State:
        unknown = jnp.full((members.value.shape[1],) * 2, jnp.inf, members.value.dtype)
        return self._best(key, members, unknown[0], unknown)

    def survive(
        self, key: Key, state: NSGA3State, children: Members, context: Context
    ) -> NSGA3State:
        return self._best(key, state.members.joined(children), state.ideal, state.extremes)

    def _best(
        self, key: Key, members: Members, ideal: jax.Array, extremes: jax.Array
    ) -> NSGA3State:
        rank = pareto.front_ranks(members, self.population)
        usable = (rank < len(rank)) & jnp.isfinite(members.value).all(axis=1)
        value = jnp.where(usable[:, None], members.value, jnp.inf)
        ideal = jnp.minimum(ideal, value.min(axis=0))
        extremes, scale = _scaling(value, rank == 0, ideal, extremes)
        unit = jnp.where(usable[:, None], (value - ideal) / scale, 1)
        turn = self._turns(key, unit, rank, usable)
        # Any two feasible parents are equal in a tournament.
        cost = jnp.where(members.violation == 0, 0, rank).astype(jnp.float32)
        kept = survivors(members, rank + turn / (turn + len(rank)), cost, self.population)
        return NSGA3State(members=kept.members, cost=kept.cost, ideal=ideal, extremes=extremes)

    def _turns(self, key: Key, unit: jax.Array, rank: jax.Array, usable: jax.Array) -> jax.Array:
        """How many survivors each point's direction has when its turn comes, plus a tie-break.

        Taking points by this is the paper's niching, without its loop.
        """
        weights = on_simplex(self.population, unit.shape[1])
        axes = (weights / np.linalg.norm(weights, axis=1, keepdims=True)).astype(unit.dtype)
        along = product(unit, jnp.asarray(axes.T))
        niche = ordering.argmin(-along)
        distance = materialize((unit**2).sum(axis=1) - along.max(axis=1) ** 2)
        luck_key, niche_key = draws.split(key)
        together = (niche[:, None] == niche) & usable
        is_ahead = (rank < rank[:, None]) | (
            (rank == rank[:, None]) & (distance < distance[:, None])
        )
        # An empty direction takes its nearest point, and after that any.
        is_first = ~(together & is_ahead).any(axis=1)
        luck = ordering.ranks(jnp.where(is_first, -1, draws.uniform(luck_key, rank.shape)))
        is_before = (rank < rank[:, None]) | ((rank == rank[:, None]) & (luck < luck[:, None]))
        tie_break = take(draws.coefficient(niche_key, (self.population,)), niche)
        return jnp.where(usable, (together & is_before).sum(axis=1), len(rank)) + tie_break


def _scaling(
    value: jax.Array, leading: jax.Array, ideal: jax.Array, extremes: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The extreme points, and where the plane through them meets each axis, from the ideal."""

    def span(among: jax.Array | bool) -> jax.Array:
        return jnp.max(value - ideal, axis=0, where=among & (value < jnp.inf), initial=0)

    # Measured in the best front's spans, so that no objective's unit matters.
    whole = jnp.where(span(True) > 0, span(True), 1)
    own = jnp.where(span(leading[:, None]) > 1e-6 * whole, span(leading[:, None]), whole)
    rivals = jnp.vstack([extremes, jnp.where(leading[:, None], value, jnp.inf)])
    offsets = jnp.where(rivals < jnp.inf, (rivals - ideal) / own, jnp.inf)
    weights = np.where(np.eye(len(ideal)), 1, 1e6).astype(value.dtype)
    achievement = (jnp.where(offsets < 1e-3, 0, offsets) * weights[:, None]).max(axis=2)
    rows = ordering.argmin(achievement)
    intercepts = 1 / one_by_one(jnp.linalg.solve)(take(offsets, rows), jnp.ones_like(ideal))
    is_sound = (intercepts > 1e-6).all() & jnp.isfinite(intercepts).all()
    return take(rivals, rows), jnp.where(is_sound, jnp.minimum(intercepts * own, whole), own)
