"""How CMA-ES keeps to a box: it searches all of space, which is folded into the box.

Mirrors stand a margin outside each wall. What lies within a margin of the wall is then bent along
a parabola, so the fold is smooth, and an optimum on a wall is an ordinary minimum. An
`Unbounded` space has no walls, so nothing is folded there.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.core.domain import Domain
from jaxheur.core.precision import real

MARGIN = 0.05
"""As a share of each gene's range."""
_BETWEEN_MIRRORS = 1 + 2 * MARGIN


def widest_step(space: Domain) -> float:
    """The largest standard deviation of a gene. With no walls it only prevents overflow."""
    return defaults.CMAES_WIDEST_STEP if space.bounded else float(np.finfo(real()).max ** 0.25)


def folded(points: jax.Array, space: Domain) -> jax.Array:
    """Any points, in the box. Those well inside it stay where they are."""
    if not space.bounded:
        return points
    along = jnp.abs(_phase(points, space))
    nearest = jnp.minimum(along, _BETWEEN_MIRRORS - along)
    depth = jnp.where(nearest < 2 * MARGIN, nearest**2 * (0.25 / MARGIN), nearest - MARGIN)
    bent = jnp.where(
        along < 0.5 + MARGIN, space.lower + space.width * depth, space.upper - space.width * depth
    )
    return jnp.where(jnp.abs(_share(points, space) - 0.5) < 0.5 - MARGIN, points, bent)


def unfolded(x: jax.Array, space: Domain) -> jax.Array:
    """The nearest points that fold to `x`."""
    if not space.bounded:
        return x
    share = _share(x, space)
    depth = jnp.clip(jnp.minimum(share, 1 - share), 0, MARGIN)
    pull = space.width * (math.sqrt(MARGIN) - jnp.sqrt(depth)) ** 2
    return jnp.where(share < 0.5, x - pull, x + pull)


def overshoot(points: jax.Array, space: Domain) -> jax.Array:
    """How far each gene lies behind a mirror, as a share of its range."""
    return jnp.maximum(jnp.abs(_share(points, space) - 0.5) - _BETWEEN_MIRRORS / 2, 0)


def mirrored(points: jax.Array, space: Domain) -> tuple[jax.Array, jax.Array]:
    """The points' images between the mirrors, and which genes that reverses."""
    if not space.bounded:
        return points, jnp.zeros(points.shape, bool)
    phase, behind = _phase(points, space), overshoot(points, space) > 0
    image = space.lower + space.width * (jnp.abs(phase) - MARGIN)
    return jnp.where(behind, image, points), behind & (phase < 0)


def _share(points: jax.Array, space: Domain) -> jax.Array:
    return (points - space.lower) * (1 / space.unit)


def _phase(points: jax.Array, space: Domain) -> jax.Array:
    """The signed distance from the nearest image of the lower mirror."""
    turns = (_share(points, space) + MARGIN) * (0.5 / _BETWEEN_MIRRORS)
    return (turns - jnp.round(turns)) * (2 * _BETWEEN_MIRRORS)
