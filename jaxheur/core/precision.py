"""The working precision, which is JAX's x64 setting in the current thread."""

from contextlib import AbstractContextManager
from typing import Any

import jax
import numpy as np

from jaxheur.core.checks import is_key, unknown

PRECISIONS = ("float32", "float64")


def real() -> np.dtype[Any]:
    """The working floating-point type."""
    return jax.dtypes.canonicalize_dtype(np.float64)


def using(precision: str) -> AbstractContextManager[Any]:
    """Work in `precision`. The setting is per thread, so every task must enter it."""
    if precision not in PRECISIONS:
        raise unknown("precision", precision, PRECISIONS)
    return jax.enable_x64(precision == "float64")


def arrays(tree: Any) -> Any:
    """`tree` with every leaf an array of a definite type, the floats in the working precision.

    What is not JAX's already stays in NumPy, so it is still concrete inside a user's `jit`.
    """

    def convert(leaf: Any) -> Any:
        array = leaf if isinstance(leaf, jax.Array) else np.asarray(leaf)
        if is_key(array):
            return array
        if array.dtype.kind in "OUSMm":
            raise ValueError(f"{leaf!r} is not a number or an array; mark its field `jh.static`.")
        kind = real() if array.dtype.kind == "f" else jax.dtypes.canonicalize_dtype(array.dtype)
        if array.dtype == kind and not getattr(array, "weak_type", False):
            return array
        converted = array.astype(kind)
        if kind.kind in "iu" and isinstance(array, np.ndarray) and (converted != array).any():
            raise ValueError(f"{array.max()} does not fit in {kind}; work in float64.")
        return converted

    return jax.tree.map(convert, tree)
