"""The hint `distances`, as ants and local search read it."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxheur.core.algorithm import Context
from jaxheur.core.precision import real

MOST_CITIES = 10_000
"""Distances and trails are full matrices, each 800 MB at this size in float64."""


def distances_in(context: Context) -> jax.Array:
    """The matrix of distances from each city to each other."""
    distances, cities = jnp.asarray(context.hints["distances"], real()), context.space.dim
    if distances.shape != (cities, cities):
        raise ValueError(
            f'hints["distances"] must be a {cities} by {cities} matrix, as the permutations have '
            f"{cities} entries; got shape {distances.shape}."
        )
    return distances


def is_asymmetric(distances: jax.Array) -> jax.Array:
    """Whether any distance differs from that in the opposite direction."""
    return (distances > distances.T).any()


def nearest(distances: jax.Array, count: int) -> jax.Array:
    """Each city's candidate list: up to `count` other cities, the nearest first."""
    # Only float32 has a quick top_k on a CPU.
    closeness = jnp.maximum(-distances.astype(jnp.float32), np.finfo(np.float32).min)
    others = jnp.where(jnp.eye(len(distances), dtype=bool), -jnp.inf, closeness)
    return lax.top_k(others, min(count, len(distances) - 1))[1]
