"""What all particle swarms share: how particles start, fly and remember."""

import math
from typing import ClassVar, Self, cast

import jax
import jax.numpy as jnp
import numpy as np
from typing_extensions import TypeVar

from jaxheur.algorithms import defaults
from jaxheur.core import draws
from jaxheur.core.algorithm import Algorithm, Context
from jaxheur.core.domain import Domain
from jaxheur.core.layout import materialize
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import Rules, Struct, number, part
from jaxheur.core.types import Key, Shape
from jaxheur.operators import Boundary, Clip, Invisible


class PSOState(Struct):
    """Each particle's position and velocity, and the best point that it has visited."""

    x: jax.Array
    velocity: jax.Array
    best_x: jax.Array
    best_cost: jax.Array
    skipped: jax.Array | None = None
    """With an `Invisible` boundary, how often a particle was outside and so not evaluated."""


SwarmState = TypeVar("SwarmState", bound=PSOState, default=PSOState)


class Particles(Algorithm[SwarmState]):
    """A swarm without its velocity rule, which `ask` supplies."""

    _stays_finite: ClassVar[bool] = True

    inertia: Coefficient = number(None)
    """The share of its velocity that a particle keeps."""
    start_velocity: Coefficient = number(0.1, low=0)
    """The first velocities are uniform within ± this share of each gene's range."""
    max_velocity: Coefficient = number(None, low=0)
    """The speed limit, as a share of each gene's range. `math.inf` is no limit."""
    boundary: Boundary = part(Boundary, Clip(velocity=-0.5))
    """What happens to a particle that leaves the box."""

    def _checked(self, name: str, value: object, rules: Rules) -> object:
        unlimited = name == "max_velocity" and isinstance(value, float) and value == math.inf
        return value if unlimited else super()._checked(name, value, rules)

    def _filled(self, **usual: object) -> Self:
        return self.replace(**usual | self.settings())

    def encoding(self, space: Domain) -> Domain:
        return space.relaxed()

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> SwarmState:
        """A plain `PSOState`. A subclass with more in its state adds to it."""
        velocity = _push(key, self.start_velocity * context.space.width, x.shape)
        skipped = jnp.int32(0) if isinstance(self.boundary, Invisible) else None
        state = PSOState(x=x, velocity=velocity, best_x=x, best_cost=cost, skipped=skipped)
        return cast(SwarmState, state)

    def _momentum(self, state: PSOState, space: Domain) -> jax.Array:
        if space.kind == "binary":
            return state.velocity
        return self.boundary.momentum(state.x, state.velocity, space)

    def _fly(
        self, key: Key, state: SwarmState, velocity: jax.Array, space: Domain
    ) -> tuple[jax.Array, SwarmState]:
        """The next positions, and the state with the velocity after the limit and the boundary."""
        # Even with no limit the velocity must not overflow, or it could never shrink again.
        most = np.finfo(velocity.dtype).max
        limit = jnp.minimum(jnp.minimum(self.max_velocity, most) * space.width, most)
        velocity = materialize(
            jnp.where(velocity > -limit, jnp.where(velocity < limit, velocity, limit), -limit)
        )
        if space.kind == "binary":
            x = draws.bernoulli(key, jax.nn.sigmoid(velocity), velocity.shape).astype(state.x.dtype)
        else:
            x, velocity = self.boundary.confine(key, state.x + velocity, velocity, space)
        if state.skipped is None:
            return x, state.replace(velocity=velocity)
        evaluated = jnp.where(_is_outside(x, space)[:, None], state.best_x, x)
        return evaluated, state.replace(x=x, velocity=velocity)

    def tell(
        self, key: Key, state: SwarmState, x: jax.Array, cost: jax.Array, context: Context
    ) -> SwarmState:
        if state.skipped is not None:
            outside = _is_outside(state.x, context.space)
            x, cost = jnp.where(outside[:, None], state.x, x), jnp.where(outside, jnp.inf, cost)
            state = state.replace(skipped=state.skipped + outside.sum(dtype=jnp.int32))
        improved = cost < state.best_cost
        return state.replace(
            x=x,
            best_x=jnp.where(improved[:, None], x, state.best_x),
            best_cost=jnp.where(improved, cost, state.best_cost),
        )

    def counts(self, state: SwarmState) -> dict[str, jax.Array]:
        return {} if state.skipped is None else {"skipped": state.skipped}

    def remembered(self, key: Key, state: SwarmState, context: Context) -> jax.Array:
        return state.best_x

    def rescore(
        self, key: Key, state: SwarmState, x: jax.Array, cost: jax.Array, context: Context
    ) -> SwarmState:
        # A converged swarm has no velocity, so it could not follow an optimum that has moved.
        # The distance is unknown, so each particle gets a push of a different size.
        has_moved = ~jnp.isclose(cost, state.best_cost, rtol=1e-6, atol=0).all()
        shares = np.geomspace(*defaults.PSO_WARM_PUSH, len(x), dtype=x.dtype)[:, None]
        push = _push(key, has_moved * shares * context.space.width, x.shape)
        return state.replace(velocity=state.velocity + push, best_x=x, best_cost=cost)


def _is_outside(x: jax.Array, space: Domain) -> jax.Array:
    return ((x < space.lower) | (x > space.upper)).any(axis=1)


def _push(key: Key, reach: jax.Array, shape: Shape) -> jax.Array:
    return reach * (2 * draws.coefficient(key, shape) - 1)
