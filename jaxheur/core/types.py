"""Type aliases that every layer shares."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import jax
import numpy as np

Key: TypeAlias = jax.Array
"""A typed JAX random key."""

Array: TypeAlias = jax.Array | np.ndarray
"""An array on a device or on the host."""

ArrayLike: TypeAlias = Array | np.number | np.bool_ | float
"""An array or a scalar. As everywhere in typing, `float` admits `int` and `bool`."""

Numbers: TypeAlias = ArrayLike | Sequence["Numbers"]
"""What `np.asarray` makes numbers of: a scalar, an array, or nested lists of them."""

Shape: TypeAlias = tuple[int, ...]

PyTree: TypeAlias = Any
"""A user's pytree, or a tree whose leaves differ in type. Unchecked, so use it for nothing else."""
