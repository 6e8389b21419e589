"""The working precision, which is JAX's x64 setting in the current thread."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

import jax
import numpy as np

from jaxheur.core import backend
from jaxheur.core.checks import at_top_level, is_key, unknown
from jaxheur.core.types import Array, ArrayLike, PyTree

T = TypeVar("T")

PRECISIONS = ("float32", "float64")
USUAL = "float64"
SINGLE_PRECISION_DEVICES = ("tpu", "metal")
COARSEST_ROUNDING = 1e-3
"""The share of their range by which float32 may round bounds and data."""


class RoundingError(ValueError):
    """float32 would spoil bounds or data."""


def real() -> np.dtype[np.floating]:
    """The working floating-point type."""
    return jax.dtypes.canonicalize_dtype(np.float64)


def using(precision: str) -> AbstractContextManager[object]:
    """Work in `precision`. The setting is per thread, so every task must enter it."""
    if precision not in PRECISIONS:
        raise unknown("precision", precision, PRECISIONS)
    setting: AbstractContextManager[object] = jax.enable_x64(precision == "float64")
    return setting


def fitting(asked: str | None, attempt: Callable[[], T]) -> tuple[str, T]:
    """The precision to work in, and what `attempt`, which traces the user's code, gives in it.

    It is the one that is asked for, or else that of the user's own `jit` around the call, or else
    float64 unless the device or the code needs float32.
    """
    if not at_top_level():
        if asked in PRECISIONS and asked != real().name:
            raise ValueError(
                f"This run needs {asked}, and JAX cannot change precision inside jit, vmap or "
                f"scan. Call your outer function under jax.enable_x64({asked == 'float64'})."
            )
        asked = asked or real().name
    elif asked is None and backend.platform().lower() in SINGLE_PRECISION_DEVICES:
        asked = "float32"
    try:
        with using(first := asked or USUAL):
            return first, attempt()
    except Exception as error:
        if asked is not None:
            raise
        failure = error
    try:
        with using("float32"):
            return "float32", attempt()
    except RoundingError as error:
        failure = error
    except Exception:
        pass  # The precision was not the cause, so the first error stands.
    raise failure


def check_rounding(name: str, error: ArrayLike, extent: ArrayLike, size: ArrayLike) -> None:
    """Raise if float32 would move numbers of this `size` by too much of their `extent`."""
    # Numbers that differ only by float64's own rounding are one number.
    extent = np.where(extent > 1e-13 * size, extent, size)
    error, extent, size = (np.ravel(a) for a in np.broadcast_arrays(error, extent, size))
    for at in np.flatnonzero(error > COARSEST_ROUNDING * extent):
        if np.isinf(error[at]) or error[at] == size[at]:
            harm = f"{'overflow' if np.isinf(error[at]) else 'flush to zero'} at {size[at]:.3g}"
        else:
            harm = f"round by {error[at]:.3g} near {size[at]:.3g}, in a range of {extent[at]:.3g}"
        raise RoundingError(
            f"This run is in float32, in which {name} would {harm}. Shift or rescale them, or "
            "work in float64: outside jit, with no float32 state in the objective's loops."
        )


def check_data(name: str, tree: object) -> None:
    """Raise if the working precision would spoil an array, or one of its columns."""
    for leaf in jax.tree.leaves(tree) if real() == np.float32 else ():
        if isinstance(leaf, jax.core.Tracer) or is_key(leaf):
            continue
        array = np.asarray(leaf)
        if array.dtype.kind not in "fiu" or array.dtype.itemsize < 8 or array.size == 0:
            continue
        with np.errstate(all="ignore"):
            exact = np.where(np.isfinite(array), array, np.nan)
            rounded = exact.astype(np.float32)
            error = np.abs(exact - np.where(np.abs(rounded) < np.finfo("f4").tiny, 0, rounded))
            for axis in {None, int(np.argmax(array.shape)) if array.ndim > 1 else None}:
                most, least = np.fmax.reduce(exact, axis), np.fmin.reduce(exact, axis)
                size = np.fmax(np.abs(most), np.abs(least))
                check_rounding(name, np.fmax.reduce(error, axis), most - least, size)


def arrays(tree: PyTree) -> PyTree:
    """`tree` with every leaf an array of a definite type, the floats in the working precision.

    What is not JAX's already stays in NumPy, so it is still concrete inside a user's `jit`.
    """

    def convert(leaf: object) -> Array:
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
            raise RoundingError(f"{array.max()} does not fit in {kind}; work in float64.")
        return converted

    return jax.tree.map(convert, tree)
