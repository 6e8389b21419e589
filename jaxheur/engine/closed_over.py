"""Data that a problem's functions close over, checked where a run is in float32."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from jax.extend import core

from jaxheur.core import jaxprs, precision
from jaxheur.core.tracing import Function
from jaxheur.engine.problem import Problem

SENTINEL = 1e290
"""A number beyond this, or below its inverse, stands for "huge" or "tiny", and is not data."""


def check(problem: Problem, rounded: Function, trace: Callable[[], Function]) -> None:
    """Raise if float32 spoils the data. The `rounded` trace no longer shows what that was."""
    if precision.real() != np.float32:
        return
    try:
        with precision.using("float64"):
            data = list(_data(trace()))
    except Exception:  # It traces only in float32.
        data = []
    precision.check_data("the data that the objective or a constraint reads", data)


def _data(function: Function) -> Iterator[Any]:
    bodies = [function.graph.jaxpr, *filter(jaxprs.is_users, jaxprs.inner(function.graph.jaxpr))]
    found = [*function.constants, *(c for body in bodies for c in getattr(body, "consts", ()))]
    atoms = (atom for body in bodies for equation in body.eqns for atom in equation.invars)
    for value in [*found, *(atom.val for atom in atoms if isinstance(atom, core.Literal))]:
        if np.ndim(value) or (isinstance(value, np.ndarray | float) and _is_ordinary(value)):
            yield value


def _is_ordinary(number: Any) -> bool:
    return bool(1 / SENTINEL < abs(number) < SENTINEL)
