"""Bounds: checking them, rounding them and testing points against them."""

import reprlib

import jax.numpy as jnp
import numpy as np

from jaxheur.core.checks import is_traced, refuse_masked
from jaxheur.core.precision import check_rounding, real
from jaxheur.core.types import Array, ArrayLike, Shape


def floats(name: str, value: object) -> Array:
    """`value` as a float64 NumPy array, or as a JAX array if it is traced."""
    if is_traced(value):
        return jnp.asarray(value, real())
    refuse_masked(name, [value] if isinstance(value, np.ndarray) else None)
    try:
        return np.asarray(value, np.float64)
    except (TypeError, ValueError, OverflowError):
        given = reprlib.repr(value)
        raise ValueError(f"{name} must be numbers, in rows of equal length; got {given}.") from None


def check_bounds(owner: str, lower: ArrayLike, upper: ArrayLike) -> None:
    """Raise unless the bounds are finite and in order."""
    if is_traced((lower, upper)):
        return
    lower, upper = np.ravel(lower), np.ravel(upper)
    for name, bound in (("lower", lower), ("upper", upper)):
        if not np.isfinite(bound).all():
            found = bound[~np.isfinite(bound)][0]
            raise ValueError(
                f"{owner}: the {name} bound is {'None or nan' if np.isnan(found) else found}. Give "
                "finite bounds, wide enough to hold the optimum."
            )
    if (swapped := np.flatnonzero(lower > upper)).size:
        at = swapped[0]
        where = f" at index {at}" if lower.size > 1 else ""
        raise ValueError(
            f"{owner}: lower {lower[at]} is above upper {upper[at]}{where}; swap them."
        )


def check_resolved(lower: Array, upper: Array) -> None:
    """Raise if float32 is the working precision, and has too few numbers between these bounds."""
    if real() == np.float32 and not is_traced((lower, upper)):
        size = np.maximum(np.abs(lower), np.abs(upper))
        step = np.maximum(np.spacing(np.float32(size)) / 2, np.finfo(np.float32).tiny)
        check_rounding("the bounds", np.where(upper > lower, step, 0), upper - lower, size)


def inward(lower: Array, upper: Array) -> tuple[Array, Array]:
    """The widest bounds of the working precision that lie inside these."""
    if is_traced((lower, upper)):
        return lower, upper
    kind = real()
    limits, size = np.finfo(kind), np.maximum(np.abs(lower), np.abs(upper))
    tiny = float(limits.tiny)
    if size.max() > float(limits.max) / 16:
        raise ValueError(f"The bounds are too large for {kind}; narrow them or work in float64.")
    if ((size > 0) & (size < tiny)).any():
        raise ValueError(f"The bounds are too small for {kind}; rescale them or work in float64.")
    # XLA flushes a subnormal bound to 0, which may lie outside the box.
    lower = np.where(np.abs(lower) < tiny, tiny * (lower > 0), lower)
    upper = np.where(np.abs(upper) < tiny, np.where(upper < 0, -tiny, 0), upper)
    near_lower, near_upper = lower.astype(kind), upper.astype(kind)
    low = np.where(near_lower < lower, np.nextafter(near_lower, kind.type(np.inf)), near_lower)
    high = np.where(near_upper > upper, np.nextafter(near_upper, kind.type(-np.inf)), near_upper)
    # No number lies between them, as when both are 0.1: take the nearest.
    return np.where(low > high, near_lower, low), np.where(low > high, near_lower, high)


def start_points(x0: object, shape: Shape) -> Array:
    """One point of this shape or several, as (count, size)."""
    points = floats("x0", x0)
    size = int(np.prod(shape))
    lone_number = points.shape == () and size == 1
    if not (lone_number or shape in (points.shape, points.shape[1:])) or points.size == 0:
        raise ValueError(
            f"x0 has shape {points.shape}; give one point of shape {shape}, or a stack of them."
        )
    return points.reshape(-1, size)


def check_inside(name: str, points: Array, lower: ArrayLike, upper: ArrayLike) -> None:
    """Raise if a concrete point is outside the bounds, by more than their rounding to float32."""
    if is_traced((points, lower, upper)):
        return
    with np.errstate(over="ignore"):
        low, high = np.fmin(lower, np.float32(lower)), np.fmax(upper, np.float32(upper))
    if (outside := np.argwhere(~((points >= low) & (points <= high)))).size:
        at = tuple(outside[0])
        low, high = (np.broadcast_to(bound, points.shape)[at] for bound in (lower, upper))
        raise ValueError(
            f"{name} is outside the space: {points[at]} is not in [{low}, {high}]. Move it, or "
            "widen the space."
        )
