"""An estimate of what a traced computation needs, from its jaxpr alone."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from jax.extend import core

from jaxheur.core.tracing import Graph

_REDUCTIONS = ("reduce_", "arg", "cum", "conv_", "sort")
_WEIGHTS = {
    **dict.fromkeys(("reshape", "transpose", "broadcast_in_dim", "squeeze"), 0),
    **dict.fromkeys(("optimization_barrier", "layout_constraint"), 0),
    **dict.fromkeys(("exp", "log", "log1p", "expm1", "tanh", "logistic", "gather"), 20),
    **dict.fromkeys(("sin", "cos", "tan", "pow", "atan2", "sort"), 200),
    **dict.fromkeys(("cholesky", "eigh", "lu", "qr", "svd", "triangular_solve"), 1000),
    "pure_callback": 10**6,
}
USUAL_ITERATIONS = 30
"""A guess for loops whose length is not known until they run."""


class Appetite(NamedTuple):
    """What one call needs, counted in array elements."""

    work: int
    largest: int
    """The largest array that it makes."""
    longest_reduction: int

    @classmethod
    def of(cls, graph: Graph) -> "Appetite":
        work, largest, longest = 1, 1, 1
        for equation, repeats in _equations(graph.jaxpr, 1):
            name = equation.primitive.name
            cost = made = _elements(equation.outvars)
            if name.startswith(_REDUCTIONS):
                cost = max(made, _elements(equation.invars))
                longest = max(longest, cost)
            elif name == "dot_general":
                shape = equation.invars[0].aval.shape
                depth = math.prod(shape[a] for a in equation.params["dimension_numbers"][0][0])
                cost = max(made, made * depth // 4)
                longest = max(longest, cost)
            work += _WEIGHTS.get(name, 1) * cost * repeats
            largest = max(largest, made)
        return cls(work, largest, longest)


def _equations(jaxpr: Any, repeats: int) -> Iterator[tuple[Any, int]]:
    """Each operation at any depth, with how often its scans repeat it."""
    for equation in jaxpr.eqns:
        inner = list(core.jaxprs_in_params(equation.params))
        if not inner or equation.primitive.name.startswith("scatter"):
            yield equation, repeats
        usual = USUAL_ITERATIONS if equation.primitive.name == "while" else 1
        for child in inner:
            yield from _equations(child, repeats * equation.params.get("length", usual))


def _elements(atoms: Any) -> int:
    return max((math.prod(getattr(atom.aval, "shape", ())) for atom in atoms), default=0)
