"""From the user's keys and seeds to the two words that a run is keyed by."""

import jax
import numpy as np

from jaxheur.core.checks import is_key, whole
from jaxheur.core.types import Array, PyTree

KeyLike = Array | int
"""A `key=` argument: a typed JAX key, a raw one, or a seed."""
LARGEST_SEED = 2**32 - 1
KEY_SHAPE = jax.ShapeDtypeStruct((), jax.random.key_dtype("threefry2x32"))


def seed_words(seeds: int | np.ndarray) -> np.ndarray:
    """The words of `jax.random.key(seed)` for each seed."""
    return np.stack([np.zeros_like(seeds), seeds], axis=-1).astype(np.uint32)


def key_words(key: KeyLike) -> Array:
    """The words of a typed key, a raw key or a seed."""
    if isinstance(key, int | np.integer):
        return seed_words(whole("key", key, least=0, most=LARGEST_SEED))
    words = jax.random.key_data(key) if is_key(key) else key
    is_array = isinstance(words, Array)
    if not is_array or words.dtype != np.uint32 or words.ndim != 1 or len(words) < 2:
        raise ValueError(
            f"key must be one JAX key, as from jax.random.key(0), or a seed; got {key!r}. For "
            "many runs, use jh.sweep or jax.vmap."
        )
    return words if len(words) == 2 else words[:2]


def without_keys(tree: PyTree) -> PyTree:
    """`tree` with each typed key as its words, which NumPy can hold."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if is_key(leaf) else leaf, tree)


def with_keys(tree: PyTree, like: PyTree) -> PyTree:
    """The inverse of `without_keys`, where `like` has a key."""

    def typed(leaf: PyTree, form: object) -> PyTree:
        return jax.random.wrap_key_data(leaf, impl="threefry2x32") if is_key(form) else leaf

    return jax.tree.map(typed, tree, like)
