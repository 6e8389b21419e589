"""Problems on bit strings. All are maximised."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core.checks import whole
from jaxheur.engine.problem import Origin, Problem
from jaxheur.spaces import Binary

MOST_ITEMS = 10_000


def _count_ones(x: jax.Array) -> jax.Array:
    return jnp.sum(x, dtype=jnp.int32)


def _first_zero(x: jax.Array) -> jax.Array:
    return jnp.where(x, len(x), jnp.arange(len(x), dtype=jnp.int32)).min()


def onemax(dim: int = 100) -> Problem:
    """The number of ones."""
    dim = whole("onemax: dim", dim)
    origin = Origin({"type": "onemax", "dim": dim})
    return Problem(
        _count_ones, Binary(dim), maximize=True, optimum=dim, name="onemax", origin=origin
    )


def leading_ones(dim: int = 100) -> Problem:
    """The number of ones before the first zero."""
    dim = whole("leading_ones: dim", dim)
    origin = Origin({"type": "leading_ones", "dim": dim})
    return Problem(
        _first_zero, Binary(dim), maximize=True, optimum=dim, name="leading_ones", origin=origin
    )


def knapsack(dim: int = 100, instance: int = 0) -> Problem:
    """The value of the chosen items, which may weigh at most half of what all `dim` weigh.

    Values and weights are whole numbers from 1 to 100, drawn from the seed `instance`. They are
    in `args`, so instances share one compilation. `optimum` is exact.
    """
    dim = whole("knapsack: dim", dim, most=MOST_ITEMS)
    instance = whole("knapsack: instance", instance, least=0, most=2**32 - 1)
    # NumPy promises that RandomState's stream, unlike Generator's, never changes.
    values, weights = np.random.RandomState(instance).randint(1, 101, (2, dim))
    capacity = int(weights.sum()) // 2
    return Problem(
        lambda x, items: jnp.sum(x * items["values"]),
        Binary(dim),
        maximize=True,
        args={"values": values * 1.0, "weights": weights * 1.0, "capacity": capacity * 1.0},
        inequality=lambda x, items: jnp.sum(x * items["weights"]) - items["capacity"],
        optimum=_most_value(values, weights, capacity),
        name="knapsack",
        origin=Origin({"type": "knapsack", "dim": dim, "instance": instance}, is_instance=True),
    )


def _most_value(values: np.ndarray, weights: np.ndarray, capacity: int) -> int:
    """By dynamic programming: `best[w]` is the most value that weighs at most w."""
    best = np.zeros(capacity + 1, np.int32)
    for value, weight in zip(values.tolist(), weights.tolist(), strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    return int(best[-1])
