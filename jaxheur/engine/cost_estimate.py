"""An estimate of what a traced computation needs, from its jaxpr alone."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from jax.extend import core

from jaxheur.core.tracing import Graph, per_jaxpr

_REDUCTIONS = ("reduce_", "arg", "cum", "conv_", "sort")
_UNFUSED = (*_REDUCTIONS, "dot_general", "scatter", "scan", "while", "cond", "pure_callback")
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


class CostEstimate(NamedTuple):
    """What one call needs, counted in array elements."""

    work: int
    largest: int
    """The largest array that it makes."""
    largest_unfused: int
    """The largest that must be in memory, and is not computed on the way to a smaller one."""
    largest_reduction: int
    """The most elements that one sum, minimum or product reads."""
    deepest_reduction: int
    """The most that go into one of its results."""

    @classmethod
    def of(cls, graph: Graph) -> "CostEstimate":
        found = _of_jaxpr(graph.jaxpr)
        unfused = max(found.largest_unfused, _elements(graph.jaxpr.outvars))
        return found._replace(largest_unfused=unfused)

    @classmethod
    def in_turn(cls, estimates: Iterable["CostEstimate"]) -> "CostEstimate":
        """Of these computations, one after another."""
        work, *sizes = zip(cls(1, 1, 1, 1, 1), *estimates, strict=True)
        return cls(sum(work), *map(max, sizes))


@per_jaxpr
def _of_jaxpr(jaxpr: core.Jaxpr) -> CostEstimate:
    return CostEstimate.in_turn(map(of_equation, jaxpr.eqns))


def of_equation(equation: core.JaxprEqn) -> CostEstimate:
    """What one operation needs."""
    name, made = equation.primitive.name, _elements(equation.outvars)
    unfused = made if name.startswith(_UNFUSED) else 0
    if inner := [_of_jaxpr(jaxpr) for jaxpr in core.jaxprs_in_params(equation.params)]:
        work, largest, inner_unfused, *reductions = zip(*inner, strict=True)
        repeats = USUAL_ITERATIONS if name == "while" else equation.params.get("length", 1)
        total = max(work) if name == "cond" else repeats * sum(work)
        sizes = max(made, *largest), max(unfused, *inner_unfused)
        return CostEstimate(total, *sizes, *map(max, reductions))
    reduced = depth = 0
    if name.startswith(_REDUCTIONS):
        reduced = _elements(equation.invars)
        depth = reduced // max(made, 1)
    elif name == "dot_general":
        (contracted, _), _ = equation.params["dimension_numbers"]
        depth = math.prod(_shape(equation.invars[0])[axis] for axis in contracted)
        reduced = made * depth // 4
    return CostEstimate(_WEIGHTS.get(name, 1) * max(made, reduced), made, unfused, reduced, depth)


def _elements(atoms: Iterable[core.Var | core.Literal]) -> int:
    return max((math.prod(_shape(atom)) for atom in atoms), default=0)


def _shape(atom: core.Var | core.Literal) -> tuple[int, ...]:
    return getattr(atom.aval, "shape", ())
