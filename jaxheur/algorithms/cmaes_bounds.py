"""How CMA-ES keeps to a box: it searches all of space, which is folded into the box."""

import math

import jax
import jax.numpy as jnp

from jaxheur.core.domain import Domain

MARGIN = 0.05
"""The share of a range, at each end, in which the fold bends."""


def folded(points: jax.Array, space: Domain) -> jax.Array:
    """Any points, mirrored into the box. The fold is smooth, and so is an optimum on a wall."""
    share = (points - space.lower) * _per_width(space)
    turns = (share + MARGIN) * (1 / (2 + 4 * MARGIN))
    along = jnp.abs(turns - jnp.round(turns)) * (2 + 4 * MARGIN)
    nearest = jnp.minimum(along, 1 + 2 * MARGIN - along)
    depth = jnp.where(nearest < 2 * MARGIN, nearest**2 * (0.25 / MARGIN), nearest - MARGIN)
    bent = jnp.where(
        along < 0.5 + MARGIN, space.lower + space.width * depth, space.upper - space.width * depth
    )
    return jnp.where(jnp.abs(share - 0.5) < 0.5 - MARGIN, points, bent)


def unfolded(x: jax.Array, space: Domain) -> jax.Array:
    """The nearest points that fold to `x`."""
    below, above = x - space.lower, space.upper - x
    depth = jnp.clip(jnp.minimum(below, above) * _per_width(space), 0, MARGIN)
    pull = space.width * (math.sqrt(MARGIN) - jnp.sqrt(depth)) ** 2
    return jnp.where(below < above, x - pull, x + pull)


def _per_width(space: Domain) -> jax.Array:
    return 1 / jnp.where(space.width > 0, space.width, 1)
