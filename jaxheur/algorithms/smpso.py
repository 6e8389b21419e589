"""SMPSO (Nebro, Durillo, García-Nieto, Coello Coello, Luna and Alba 2009).

    v = χ · (inertia · v + c1 · r1 · (pbest - x) + c2 · r2 · (leader - x))

with c1 and c2 uniform on (1.5, 2.5) and r1 and r2 on (0, 1) for each particle, and v limited to
half of each range. Leaders are the least crowded points of an archive, which is also the front.
"""

from typing import Self

import jax
import jax.numpy as jnp

from jaxheur.algorithms.pareto import ParetoAlgorithm, ParetoState, archived
from jaxheur.core import draws, ordering
from jaxheur.core.algorithm import Context, RunSpec
from jaxheur.core.domain import Domain
from jaxheur.core.layout import materialize, take
from jaxheur.core.pareto import Members
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number, part
from jaxheur.core.types import Key
from jaxheur.operators import spacing
from jaxheur.operators.boundary import Boundary, Clip, Invisible
from jaxheur.operators.mutation import Mutation, Polynomial

MUTATED = 6
"""One particle in so many is mutated."""


class SMPSOState(ParetoState):
    """The swarm. `members` are its leaders, in as many rows as there are."""

    crowding: jax.Array
    """That of each leader, and -1 in a row without one."""
    x: jax.Array
    velocity: jax.Array
    pbest: Members


class SMPSO(ParetoAlgorithm[SMPSOState]):
    """A speed-constrained swarm: quick to reach the front of two objectives over real numbers."""

    inertia: Coefficient = number(0.1)
    """The share of its velocity that a particle keeps."""
    mutation: Mutation = part(Mutation, Polynomial())
    """Changes every sixth particle at random."""
    boundary: Boundary = part(Boundary, Clip(velocity=-1.0))
    """What happens to a particle that leaves the box."""

    def encoding(self, space: Domain) -> Domain:
        return space.relaxed()

    def configure(self, spec: RunSpec) -> Self:
        if isinstance(self.boundary, Invisible):
            raise ValueError("SMPSO needs its particles inside the box. Use another boundary.")
        return super().configure(spec).replace(mutation=Mutation.fitted(self.mutation, spec.space))

    def first(self, key: Key, members: Members, context: Context) -> SMPSOState:
        vacant = members.keeping(jnp.zeros(self.population, bool))
        leaders, crowding = archived(vacant, members, spacing.by_crowding)
        at_rest = jnp.zeros_like(members.x)
        return SMPSOState(
            members=leaders, crowding=crowding, x=members.x, velocity=at_rest, pbest=members
        )

    def ask(self, key: Key, state: SMPSOState, context: Context) -> tuple[jax.Array, SMPSOState]:
        leader_key, weight_key, move_key, mutate_key = draws.split(key, 4)
        space, count = context.space, jnp.maximum((state.crowding >= 0).sum(), 1)
        entrants = draws.integers(leader_key, count, (self.population, 2))
        leader = take(state.members.x, ordering.winners(-state.crowding, entrants))
        r1, r2, c1, c2 = materialize(draws.coefficient(weight_key, (4, self.population)))[..., None]
        c1, c2 = c1 + 1.5, c2 + 1.5
        pull = c1 * r1 * (state.pbest.x - state.x) + c2 * r2 * (leader - state.x)
        momentum = self.boundary.momentum(state.x, state.velocity, space)
        velocity = _constriction(c1 + c2) * (self.inertia * momentum + pull)
        velocity = materialize(jnp.clip(velocity, -space.width / 2, space.width / 2))
        x, velocity = self.boundary.confine(move_key, state.x + velocity, velocity, space)
        mutants = self.mutation.checked(self.mutation(mutate_key, x, space), x.shape)
        is_mutated = jnp.arange(self.population) % MUTATED == 0
        return jnp.where(is_mutated[:, None], mutants, x), state.replace(velocity=velocity)

    def survive(
        self, key: Key, state: SMPSOState, children: Members, context: Context
    ) -> SMPSOState:
        leaders, crowding = archived(state.members, children, spacing.by_crowding)
        old, new = state.pbest, children
        dominates = (old.value <= new.value).all(axis=1) & (old.value < new.value).any(axis=1)
        stays = jnp.where(old.violation == new.violation, dominates, old.violation < new.violation)
        pbest = new.unless(stays, old)
        return state.replace(members=leaders, crowding=crowding, x=children.x, pbest=pbest)


def _constriction(phi: jax.Array) -> jax.Array:
    """As in the paper, it lacks Clerc's absolute value, so above 4 it turns a particle round."""
    return jnp.where(phi > 4, 2 / (2 - phi - jnp.sqrt(jnp.abs(phi * (phi - 4)))), 1)
