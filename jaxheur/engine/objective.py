"""A problem's functions, traced, and applied to a whole population."""

import collections
import dataclasses
from collections.abc import Collection
from typing import Self

import jax
from jax import lax

from jaxheur.core import backend, draws, precision
from jaxheur.core.checks import at_top_level
from jaxheur.core.evaluation import Evaluation
from jaxheur.core.fresh_trace import clearing_once
from jaxheur.core.layout import LONG_ROW, by_gene, by_run, materialize
from jaxheur.core.struct import Struct, static
from jaxheur.core.tracing import Function
from jaxheur.core.types import Array
from jaxheur.engine.cost_estimate import CostEstimate, of_equation
from jaxheur.engine.problem import Problem
from jaxheur.engine.user_functions import traced

UNROLLED_TERMS, UNROLLED_WORK = 16, 250
"""LLVM unrolls a sum of up to about so many terms, with so many operations in all."""


class Objective(Struct):
    """From a candidate's values to its `Evaluation`."""

    function: Function
    args: list[Array]
    noisy: bool = static()
    cost_estimate: CostEstimate = static()

    @classmethod
    def trace(cls, problem: Problem) -> Self:
        """The problem's functions as they are now, in the working precision."""
        function, args = traced(problem)
        cost_estimate = CostEstimate.of(function.graph)
        return cls(function=function, args=args, noisy=problem.noisy, cost_estimate=cost_estimate)

    def __call__(self, key: jax.Array, values: jax.Array) -> Evaluation:
        count = len(values)
        # A JAX key for a user's own draws is split by JAX's own rule.
        keys = jax.random.split(draws.fold(key, 0), count) if self.noisy else None

        transposed = (by_run() or by_gene(values.shape)) and backend.on_cpu()
        function = _materializing_sums(self.function) if transposed else self.function

        def one(point: jax.Array, own_key: jax.Array | None) -> Evaluation:
            return Evaluation(*function(point, self.args, key if own_key is None else own_key))

        if (chunk := self.chunk(count)) < count:
            outcome = lax.map(lambda pair: one(*pair), (values, keys), batch_size=chunk)
        elif transposed:
            outcome = jax.vmap(one, (1, 0))(values.T, keys)
        else:
            outcome = jax.vmap(one)(values, keys)
        return Evaluation(*jax.tree.map(materialize, outcome))

    @property
    def point(self) -> jax.ShapeDtypeStruct:
        """The shape and type of one candidate's values."""
        aval = self.function.graph.jaxpr.invars[len(self.function.constants)].aval
        return jax.ShapeDtypeStruct(aval.shape, aval.dtype)

    def describing(self, problem: Problem) -> Problem:
        """The problem, which now knows whether its objective returns constraints."""
        if problem.constrained or all(shape is None for shape in self.function.shapes[1:3]):
            return problem
        origin = dataclasses.replace(problem.origin, returns_constraints=True)
        return dataclasses.replace(problem, origin=origin)

    def chunk(self, count: int) -> int:
        """How many of `count` candidates are evaluated at once, so that memory stays bounded."""
        room = 2**23 if backend.on_cpu() else 2**28
        return max(1, min(count, room // self.cost_estimate.largest))


def trace_all(
    problems: Collection[Problem], asked: str | None
) -> tuple[str, list[Objective | None]]:
    """The precision that these problems run in together, and each traced in it, if it can be."""
    for problem in problems:
        if problem.hosted and not at_top_level():
            raise ValueError(
                "A search that is evaluated in Python cannot run inside jit, vmap or scan. Call it "
                "outside them, or write the objective with jax.numpy."
            )
        if needed := "float64" if problem.hosted else problem.origin.precision:
            if asked not in (None, needed):
                raise ValueError(f"{problem.name!r} always runs in {needed}, and not in {asked}.")
            asked = needed

    def attempt() -> list[Objective | None]:
        with clearing_once():
            return [None if p.hosted else Objective.trace(p) for p in problems]

    return precision.fitting(asked, attempt)


@jax.custom_batching.custom_vmap
def _materialized_together(terms: jax.Array) -> jax.Array:
    """One candidate's terms. Under `vmap`, those of the whole population are held."""
    return terms


_materialized_together.def_vmap(lambda size, batched, terms: (materialize(terms), batched[0]))


def _materializing_sums(function: Function) -> Function:
    """The same function, with the terms of each long or dear sum computed before it starts.

    LLVM vectorises a sum across candidates only if it can unroll it, which it will not do with
    the terms' arithmetic fused in.
    """
    equations, work = [], collections.Counter[int]()
    for equation in function.graph.jaxpr.eqns:
        before = sum(work[id(atom)] for atom in equation.invars)
        after = min(before + of_equation(equation).work, 2 * UNROLLED_WORK)
        work.update(dict.fromkeys(map(id, equation.outvars), after))
        terms = equation.invars[0].aval if equation.primitive.name == "reduce_sum" else None
        is_sum = terms is not None and terms.ndim == 1 and 2 < terms.size <= LONG_ROW
        if terms is not None and is_sum and (terms.size > UNROLLED_TERMS or before > UNROLLED_WORK):
            [barrier] = jax.make_jaxpr(lambda array: _materialized_together(array))(terms).eqns
            equations.append(barrier.replace(invars=equation.invars))
            equation = equation.replace(invars=barrier.outvars)
        equations.append(equation)
    jaxpr = function.graph.jaxpr.replace(eqns=equations)
    return function.replace(graph=dataclasses.replace(function.graph, jaxpr=jaxpr))
