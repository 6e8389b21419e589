"""Constant indices past the end of an array, which JAX would read as its last entry."""

from typing import Any

import jax
import numpy as np
from jax import lax
from jax.extend import core

from jaxheur.core.checks import is_traced
from jaxheur.core.tracing import Function

_INDEX_ARITHMETIC = frozenset(
    {"add", "sub", "mul", "lt", "select_n", "iota", "convert_element_type"}
    | {"broadcast_in_dim", "concatenate", "reshape", "squeeze", "slice"}
)


def refusal(who: str, cause: str, dim: int) -> ValueError:
    """The error for an index that is out of range."""
    return ValueError(
        f"{who} has a bad index: {cause}. The space has {dim} variable{'s' * (dim > 1)}; give "
        "bounds for each one that is read."
    )


def check_constant(function: Function, dim: int) -> None:
    """Raise if a constant array of indices is out of range. JAX checks only single integers."""
    jaxpr = function.graph.jaxpr
    gathers = [e for e in jaxpr.eqns if e.primitive is lax.gather_p]
    gathers = [e for e in gathers if e.params["mode"] == lax.GatherScatterMode.PROMISE_IN_BOUNDS]
    known = dict(zip(jaxpr.invars, function.constants, strict=False))
    makers = {e.outvars[0]: e for e in jaxpr.eqns if e.primitive.name in _INDEX_ARITHMETIC}

    def value(atom: core.Var | core.Literal) -> Any:
        if isinstance(atom, core.Literal):
            return atom.val
        if atom not in known and (maker := makers.get(atom)):
            operands = [value(operand) for operand in maker.invars]
            if not any(operand is None or is_traced(operand) for operand in operands):
                with jax.core.eval_context():
                    known[atom] = maker.primitive.bind(*operands, **maker.params)
        return known.setdefault(atom, None)

    for gather in gathers:
        array, starts = gather.invars[0].aval, value(gather.invars[1])
        if starts is None or is_traced(starts):
            continue
        axes = list(gather.params["dimension_numbers"].start_index_map)
        last = np.subtract(array.shape, gather.params["slice_sizes"])[axes]
        if (outside := (np.asarray(starts) < 0) | (np.asarray(starts) > last)).any():
            cause = f"{np.asarray(starts)[outside][0]} is out of bounds for shape {array.shape}"
            raise refusal("A function of the problem", cause, dim)
