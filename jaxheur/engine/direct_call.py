"""`problem(x)`: one call of an objective, in the precision that a run would have."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxheur.core import precision
from jaxheur.core.checks import at_top_level
from jaxheur.core.struct import is_built_in
from jaxheur.core.tracing import Function
from jaxheur.core.types import Array, PyTree

NOT_TRACEABLE = (
    jax.errors.ConcretizationTypeError,
    jax.errors.TracerArrayConversionError,
    jax.errors.TracerIntegerConversionError,
    jax.errors.NonConcreteBooleanIndexError,
)

_compiled = jax.jit(Function.__call__)


def call(function: Callable[..., object], inputs: tuple[PyTree, ...]) -> PyTree:
    """What `function` returns for these inputs: outside `jit`, as NumPy values."""
    if not at_top_level():
        return function(*inputs)
    _, returned = precision.fitting(None, functools.partial(_called, function, inputs))
    return jax.tree.map(lambda a: np.asarray(a)[()] if isinstance(a, jax.Array) else a, returned)


def _is_array(leaf: object) -> bool:
    return isinstance(leaf, jax.Array) or (type(leaf) is np.ndarray and leaf.dtype.kind in "biufc")


def _called(function: Any, inputs: tuple[PyTree, ...]) -> PyTree:
    leaves, structure = jax.tree.flatten(inputs)
    given = {index: leaf for index, leaf in enumerate(leaves) if _is_array(leaf)}
    precision.check_data("x or args", list(given.values()))

    def with_arrays(arrays: dict[int, Array]) -> object:
        return function(*jax.tree.unflatten(structure, (dict(enumerate(leaves)) | arrays).values()))

    arrays = precision.arrays(given)
    if is_built_in(function):
        return with_arrays(arrays)
    # Through a trace, so that it reads its data as a run would, whatever JAX remembers of that.
    try:
        traced = Function.trace(with_arrays, arrays)
    except NOT_TRACEABLE:
        return with_arrays(arrays)
    return _compiled(traced, arrays)
