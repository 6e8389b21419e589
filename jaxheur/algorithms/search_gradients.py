"""What ES and SNES share: a normal distribution that starts at one point and climbs by ranks."""

from collections.abc import Callable
from typing import Generic

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.core import ordering
from jaxheur.core.algorithm import Algorithm, State
from jaxheur.core.domain import Domain
from jaxheur.core.layout import materialize, take

LONGEST_DRAW = 6.0
"""No normal draw is as long, so this only limits the pull of points from elsewhere."""


class SearchGradients(Algorithm[State], Generic[State]):
    """It follows the gradient of the expected rank, which it estimates from samples."""

    _stays_finite = True

    @property
    def needs_bounds(self) -> bool:
        return False

    def encoding(self, space: Domain) -> Domain:
        return space.relaxed()

    @property
    def _starts_in_the_middle(self) -> bool:
        return True


def first_mean(x: jax.Array, cost: jax.Array) -> jax.Array:
    """The first point, or the best if that one failed.

    In many dimensions the best of a few random points is far off, and best only by chance.
    """
    return take(x, jnp.where(cost[0] < jnp.inf, 0, ordering.argmin(cost)))


def first_step(space: Domain) -> jax.Array:
    """Each gene's unit of length: its `scale`, or a share of its range."""
    return space.unit * (defaults.CMAES_STEP if space.bounded else 1)


def standardizer(mean: jax.Array, sigma: jax.Array) -> Callable[[jax.Array], jax.Array]:
    """From genomes to their draws z. Those are of the repaired genomes, which were ranked."""
    inverse = materialize(1 / jnp.maximum(sigma, np.finfo(mean.dtype).tiny))
    return lambda x: jnp.clip((x - mean) * inverse, -LONGEST_DRAW, LONGEST_DRAW)
