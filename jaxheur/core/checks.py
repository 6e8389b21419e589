"""Checks of arguments, with messages that name the argument and the fix."""

import decimal
import difflib
import fractions
import inspect
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import core

T = TypeVar("T")


def is_traced(tree: object) -> bool:
    """Whether any leaf is a tracer, whose value cannot be checked."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def at_top_level() -> bool:
    """Whether the caller is outside every `jit`, `vmap` and `scan`."""
    current = core.get_opaque_trace_state()
    with jax.core.eval_context():
        return bool(current == core.get_opaque_trace_state())


def plain(value: T) -> T | float:
    """`value`, as a float if it is a number that NumPy has no type for."""
    if isinstance(value, int) and abs(value) >= 2**63:
        return float(decimal.Decimal(value))  # A Decimal overflows to inf, where an int raises.
    if isinstance(value, fractions.Fraction | decimal.Decimal):
        return float(value)
    return value


def refuse_masked(name: str, tree: object) -> None:
    """Raise if an array has masked entries, whose fill values JAX would take for data."""
    if any(map(np.ma.is_masked, jax.tree.leaves(tree))):
        raise ValueError(
            f"{name} has masked entries, and JAX has no masks. Drop them, as with .compressed(), "
            "or pass .filled(0) and the mask as two arrays."
        )


def is_key(array: object) -> bool:
    """Whether this is a typed JAX key, or the shape of one."""
    dtype = getattr(array, "dtype", None)
    return not isinstance(dtype, np.dtype | None) and jnp.issubdtype(dtype, jax.dtypes.prng_key)


def unknown(what: str, name: object, known: Iterable[str]) -> ValueError:
    """The error for a name that is not in `known`, with the nearest one that is."""
    names = sorted(set(known))
    nearest = difflib.get_close_matches(str(name), names, n=1)
    guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return ValueError(f"Unknown {what} {name!r}.{guess} Known: {', '.join(names) or 'none'}.")


def called_with(maker: Callable[..., T], settings: Mapping[str, object]) -> T:
    """`maker(**settings)` for settings from a file, whose case is free. Names a wrong one."""
    signature = inspect.signature(maker).parameters.values()
    named = {p.name: p for p in signature if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in signature)
    arguments = {key if key in named else str(key).lower(): settings[key] for key in settings}
    if len(arguments) < len(settings):
        raise ValueError(f"Two of the keys {list(settings)} differ only in case. Keep one.")
    if (strange := arguments.keys() - named.keys()) and not takes_any:
        raise unknown(f"{maker.__name__} setting", min(strange), named)
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in arguments:
            raise ValueError(f"{maker.__name__} needs `{name}`.")
    return maker(**arguments)


def whole(name: str, value: object, least: int = 1, most: float = math.inf) -> int:
    """`value` as an int. Takes 1e5, since that is how people type large counts."""
    if isinstance(value, np.ndarray | jax.Array) and value.ndim == 0 and not is_traced(value):
        value = value.item()
    value = plain(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0:
        raise ValueError(f"{name} must be a whole number, got {value!r}.")
    within(name, value, least, most)
    return int(cast(float, value))


def within(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> None:
    """Raise unless `value` is finite and in [low, high]."""
    if isinstance(value, int | float) and not isinstance(value, bool):  # NumPy is slow on these.
        if abs(value) < 2**63 and low <= value <= high:
            return
    elif is_traced(value):
        return
    array = np.asarray(plain(value))
    if array.dtype.kind not in "fiu":
        raise ValueError(f"{name} must be a number, got {value!r}.")
    if not np.all(np.isfinite(array) & (array >= low) & (array <= high)):
        if math.isfinite(high):
            wanted = f"in [{low:,}, {high:,}]"
        else:
            wanted = f"finite and at least {low:,}" if math.isfinite(low) else "finite"
        raise ValueError(f"{name} must be {wanted}, got {value}.")
