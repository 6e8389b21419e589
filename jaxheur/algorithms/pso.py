"""Particle swarm optimisation (Kennedy and Eberhart 1995; Shi and Eberhart 1998).

    v = inertia · v + cognitive · r1 · (pbest - x) + social · r2 · (gbest - x)
    x = x + v

with r1 and r2 uniform on (0, 1) for each particle and dimension.
"""

from typing import ClassVar

import jax
import jax.numpy as jnp

from jaxheur.core import draws, ordering
from jaxheur.core.algorithm import Algorithm, Context
from jaxheur.core.domain import Domain
from jaxheur.core.layout import hold, take
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import Struct, number, part, size
from jaxheur.operators import Boundary, Clip, Global, Topology


class Swarm(Struct):
    """Each particle's position and velocity, and the best point that it has visited."""

    x: jax.Array
    velocity: jax.Array
    best_x: jax.Array
    best_cost: jax.Array


class PSO(Algorithm):
    """A particle swarm."""

    usual_population: ClassVar[int] = 40

    inertia: Coefficient = number(0.7298)
    cognitive: Coefficient = number(1.49618, low=0)
    social: Coefficient = number(1.49618, low=0)
    start_velocity: Coefficient = number(0.1, low=0)
    """The first velocities are uniform within ± this share of each gene's range."""
    max_velocity: Coefficient = number(0.5, low=0)
    """The speed limit, as a share of each gene's range."""
    subswarm: int = size(1)
    """pbest is the best point of a particle's group of this many. 1 is the textbook rule."""
    topology: Topology = part(Topology, Global())
    boundary: Boundary = part(Boundary, Clip())

    def encoding(self, space: Domain) -> Domain:
        return space.relaxed()

    def init(self, key: jax.Array, x: jax.Array, cost: jax.Array, context: Context) -> Swarm:
        reach = self.start_velocity * context.space.width
        velocity = reach * (2 * draws.coefficient(key, x.shape) - 1)
        return Swarm(x=x, velocity=velocity, best_x=x, best_cost=cost)

    def ask(self, key: jax.Array, state: Swarm, context: Context) -> tuple[jax.Array, Swarm]:
        weighting, informing, bounding = draws.split(key, 3)
        r1, r2 = draws.coefficients(weighting, state.x.shape)
        pbest = self._pbest(state)
        gbest = take(state.best_x, self.topology(informing, state.best_cost))
        velocity = (
            self.inertia * state.velocity
            + self.cognitive * r1 * (pbest - state.x)
            + self.social * r2 * (gbest - state.x)
        )
        limit = self.max_velocity * context.space.width
        velocity = hold(
            jnp.where(jnp.abs(velocity) < limit, velocity, jnp.copysign(limit, velocity))
        )
        x = self.boundary(bounding, state.x + velocity, context.space)
        return x, state.replace(velocity=velocity)

    def tell(
        self, key: jax.Array, state: Swarm, x: jax.Array, cost: jax.Array, context: Context
    ) -> Swarm:
        improved = cost < state.best_cost
        return state.replace(
            x=x,
            best_x=jnp.where(improved[:, None], x, state.best_x),
            best_cost=jnp.where(improved, cost, state.best_cost),
        )

    def _pbest(self, state: Swarm) -> jax.Array:
        if self.subswarm == 1:
            return state.best_x
        missing = -self.population % self.subswarm
        groups = jnp.pad(state.best_cost, (0, missing), constant_values=jnp.inf)
        groups = groups.reshape(-1, self.subswarm)
        leaders = ordering.argmin(groups) + jnp.arange(0, groups.size, self.subswarm)
        return take(state.best_x, jnp.repeat(leaders, self.subswarm)[: self.population])

    def remembered(self, key: jax.Array, state: Swarm, context: Context) -> jax.Array:
        return state.best_x

    def rescore(
        self, key: jax.Array, state: Swarm, x: jax.Array, cost: jax.Array, context: Context
    ) -> Swarm:
        return state.replace(best_x=x, best_cost=cost)
