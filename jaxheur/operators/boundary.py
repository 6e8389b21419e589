"""Boundaries: what happens to a particle that leaves the box."""

import abc

import jax
import jax.numpy as jnp

from jaxheur.core.domain import Domain
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number
from jaxheur.core.types import Key
from jaxheur.operators.base import Operator

FURTHEST_FLIGHT = 1e6
"""In ranges. A swarm that explodes stays finite."""


class Boundary(Operator):
    """Brings the genes that have left the box back into it."""

    velocity: Coefficient = number(1.0, low=-1, high=1)
    """The velocity of such a gene is multiplied by this: 1 keeps it, 0 stops it, -1 turns it."""

    @abc.abstractmethod
    def __call__(self, key: Key, x: jax.Array, space: Domain) -> jax.Array:
        """A place in the box for each gene. It is used only for those that are outside."""

    def confine(
        self, key: Key, x: jax.Array, velocity: jax.Array, space: Domain
    ) -> tuple[jax.Array, jax.Array]:
        """The positions and velocities of particles that have flown to `x`."""
        inside = (x >= space.lower) & (x <= space.upper)
        placed = self.checked(jnp.atleast_2d(self(key, x, space)), x.shape, (1, 1))
        return (
            # XLA compares a subnormal number as 0, so one may seem inside and lie just outside.
            jnp.where(inside, space.repair(x), placed),
            jnp.where(inside, velocity, self.velocity * velocity),
        )

    def momentum(self, x: jax.Array, velocity: jax.Array, space: Domain) -> jax.Array:
        """The velocities with which confined particles begin their next move."""
        return velocity


class Clip(Boundary):
    """A gene that leaves the box stops at the wall."""

    def __call__(self, key: Key, x: jax.Array, space: Domain) -> jax.Array:
        return space.repair(x)

    def confine(
        self, key: Key, x: jax.Array, velocity: jax.Array, space: Domain
    ) -> tuple[jax.Array, jax.Array]:
        return self.checked(self(key, x, space), x.shape), velocity

    def momentum(self, x: jax.Array, velocity: jax.Array, space: Domain) -> jax.Array:
        # Done here and not in `confine`, which saves a pass: a gene at a wall was clipped.
        inside = (x > space.lower) & (x < space.upper)
        return jnp.where(inside, velocity, self.velocity * velocity)


class Reflect(Boundary):
    """The walls are mirrors: a gene comes back by as much as it went past, and turns round."""

    velocity: Coefficient = number(-1.0, low=-1, high=1)

    def __call__(self, key: Key, x: jax.Array, space: Domain) -> jax.Array:
        widths = (x - space.lower) / space.width
        return space.repair(space.lower + space.width * jnp.abs(widths - 2 * jnp.round(widths / 2)))


class Wrap(Boundary):
    """A gene that leaves by one wall comes in by the other, as an angle does."""

    def __call__(self, key: Key, x: jax.Array, space: Domain) -> jax.Array:
        widths = (x - space.lower) / space.width
        return space.repair(space.lower + space.width * (widths - jnp.floor(widths)))


class Resample(Boundary):
    """A gene that leaves the box is drawn again, uniformly, and starts from rest."""

    velocity: Coefficient = number(0.0, low=-1, high=1)

    def __call__(self, key: Key, x: jax.Array, space: Domain) -> jax.Array:
        return space.sample(key, len(x))


class Invisible(Boundary):
    """A particle may leave the box, and is not evaluated outside it (Bratton and Kennedy 2007).

    Its pbest then takes its place in the generation, and counts against the budget.
    """

    def __call__(self, key: Key, x: jax.Array, space: Domain) -> jax.Array:
        reach = FURTHEST_FLIGHT * space.width
        return jnp.clip(x, space.lower - reach, space.upper + reach)
