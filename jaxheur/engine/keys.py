"""From the user's keys and seeds to the two words that a run is keyed by."""

import numbers
from typing import Any

import jax
import numpy as np

from jaxheur.core.checks import is_key, whole

LARGEST_SEED = 2**32 - 1


def seed_words(seeds: Any) -> np.ndarray:
    """The words of `jax.random.key(seed)` for each seed."""
    return np.stack([np.zeros_like(seeds), seeds], axis=-1).astype(np.uint32)


def key_words(key: Any) -> Any:
    """The words of a typed key, a raw key or a seed."""
    if isinstance(key, numbers.Integral):
        return seed_words(whole("key", key, least=0, most=LARGEST_SEED))
    words = jax.random.key_data(key) if is_key(key) else key
    is_array = isinstance(words, jax.Array | np.ndarray)
    if not is_array or words.dtype != np.uint32 or words.ndim != 1 or len(words) < 2:
        raise ValueError(
            f"key must be one JAX key, as from jax.random.key(0), or a seed; got {key!r}. For "
            "many runs, use jh.sweep or jax.vmap."
        )
    return words if len(words) == 2 else words[:2]


def without_keys(tree: Any) -> Any:
    """`tree` with each typed key as its words, which NumPy can hold."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if is_key(leaf) else leaf, tree)


def with_keys(tree: Any, like: Any) -> Any:
    """The inverse of `without_keys`, where `like` has a key."""

    def typed(leaf: Any, form: Any) -> Any:
        return jax.random.wrap_key_data(leaf, impl="threefry2x32") if is_key(form) else leaf

    return jax.tree.map(typed, tree, like)
