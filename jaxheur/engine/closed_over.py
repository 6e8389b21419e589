"""Data that a problem's functions close over, checked where a run is in float32."""

import gc
import itertools
import types
from collections.abc import Callable, Iterator

import numpy as np
from jax.extend import core

from jaxheur.core import jaxprs, precision
from jaxheur.core.tracing import Function
from jaxheur.core.types import ArrayLike
from jaxheur.engine.problem import ROLES, Problem

SENTINEL = 1e290
"""A number beyond this, or below its inverse, stands for "huge" or "tiny", and is not data."""
MOST_OBJECTS = 20_000


def check(problem: Problem, rounded: Function, trace: Callable[[], Function]) -> None:
    """Raise if float32 spoils the data. The `rounded` trace no longer shows what that was."""
    if precision.real() != np.float32:
        return
    try:
        with precision.using("float64"):
            data = list(_data(trace()))
    except Exception:  # It traces only in float32.
        data = list(_originals(problem, rounded))
    precision.check_data("the data that the objective or a constraint reads", data)


def _data(function: Function) -> Iterator[ArrayLike]:
    bodies = [function.graph.jaxpr, *filter(jaxprs.is_users, jaxprs.inner(function.graph.jaxpr))]
    found = [*function.constants, *(c for body in bodies for c in getattr(body, "consts", ()))]
    atoms = (atom for body in bodies for equation in body.eqns for atom in equation.invars)
    for value in [*found, *(atom.val for atom in atoms if isinstance(atom, core.Literal))]:
        if np.ndim(value) or (isinstance(value, np.ndarray | float) and _is_ordinary(value)):
            yield value


def _is_ordinary(number: np.ndarray | float) -> bool:
    return 1 / SENTINEL < abs(float(number)) < SENTINEL


def _originals(problem: Problem, rounded: Function) -> Iterator[np.ndarray]:
    """The arrays within the functions' reach, or parts of them, that round to its constants."""
    constants = [c for c in _data(rounded) if isinstance(c, np.ndarray) and c.size > 1]
    roots = [getattr(problem, role) for role in ROLES] if constants else []
    for array in itertools.islice(_reachable(roots), MOST_OBJECTS):
        if type(array) is np.ndarray and array.dtype in (np.float64, np.int64):
            for part in (array, *array[:100], *array.T[:100]) if array.ndim == 2 else (array,):
                for constant in (c for c in constants if c.size == part.size):
                    with np.errstate(all="ignore"):
                        if (part.astype(constant.dtype).ravel() == constant.ravel()).all():
                            yield part


def _reachable(roots: list[object]) -> Iterator[object]:
    """The objects that these refer to, nearest first, without going into modules and classes."""
    found = {id(root): root for root in roots}
    waiting = list(roots)
    for item in waiting:
        yield item
        for other in () if isinstance(item, types.ModuleType | type) else gc.get_referents(item):
            if id(other) not in found and not isinstance(other, str | int | float):
                waiting.append(found.setdefault(id(other), other))
