"""A problem's functions, traced, and applied to a whole population."""

import dataclasses
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxheur.core import draws, precision
from jaxheur.core.checks import is_traced
from jaxheur.core.layout import LONG_ROW, by_gene, by_run, hold
from jaxheur.core.struct import Struct, static
from jaxheur.core.tracing import Function
from jaxheur.engine.appetite import Appetite
from jaxheur.engine.problem import Problem

OPEN_LITERALS = 16
"""So many of an objective's numbers can change without a compilation. Each costs a little speed."""

_NOT_TRACEABLE = (
    jax.errors.ConcretizationTypeError,
    jax.errors.TracerArrayConversionError,
    jax.errors.TracerIntegerConversionError,
    jax.errors.NonConcreteBooleanIndexError,
)


class Outcome(NamedTuple):
    """What evaluating a population gives: (population,) values, (population, m) constraints."""

    value: Any
    inequality: Any = None
    equality: Any = None


class Objective(Struct):
    """From a candidate's values to its `Outcome`."""

    function: Function
    args: list[Any]
    noisy: bool = static()
    appetite: Appetite = static()

    @classmethod
    def trace(cls, problem: Problem) -> Self:
        leaves, structure = jax.tree.flatten(problem.args)
        numeric = [index for index, leaf in enumerate(leaves) if is_data(leaf)]

        def outcome(values: jax.Array, data: list[Any], key: jax.Array) -> Outcome:
            filled = dict(enumerate(leaves)) | dict(zip(numeric, data, strict=True))
            args = () if problem.args is None else (jax.tree.unflatten(structure, filled.values()),)
            inputs = (problem.space.candidate(values), *args)
            value = _call("objective", problem.objective, inputs, key if problem.noisy else None)
            if value.size != 1:
                raise ValueError(
                    f"The objective must return one number for one candidate, but returned shape "
                    f"{value.shape}. Reduce it, as with jnp.sum."
                )
            constraints = {
                role: _call(role, function, inputs, None).ravel()
                for role in ("inequality", "equality")
                if (function := getattr(problem, role))
            }
            return Outcome(value.reshape(()) if value.ndim else value, **constraints)

        data = precision.arrays([leaves[index] for index in numeric])
        kind = np.int32 if problem.space.kind == "permutation" else precision.real()
        values = jax.ShapeDtypeStruct((problem.space.dim,), kind)
        key = jax.ShapeDtypeStruct((), jax.random.key_dtype("threefry2x32"))
        function = Function.trace(outcome, values, data, key, open_literals=OPEN_LITERALS)
        return cls(
            function=function, args=data, noisy=problem.noisy, appetite=Appetite.of(function.graph)
        )

    def __call__(self, key: jax.Array, values: jax.Array) -> Outcome:
        count = len(values)
        # A JAX key for a user's own draws is split by JAX's own rule.
        keys = jax.random.split(draws.fold(key, 0), count) if self.noisy else None

        transposed = (by_run() or by_gene(values.shape)) and jax.default_backend() == "cpu"
        function = _holding_sums(self.function) if transposed else self.function

        def one(point: jax.Array, own_key: jax.Array | None) -> Outcome:
            return function(point, self.args, key if own_key is None else own_key)

        if (chunk := self.chunk(count)) < count:
            outcome = lax.map(lambda pair: one(*pair), (values, keys), batch_size=chunk)
        elif transposed:
            outcome = jax.vmap(one, (1, 0))(values.T, keys)
        else:
            outcome = jax.vmap(one)(values, keys)
        return jax.tree.map(hold, outcome)

    def chunk(self, count: int) -> int:
        """How many of `count` candidates are evaluated at once, so that memory stays bounded."""
        room = 2**23 if jax.default_backend() == "cpu" else 2**28
        return max(1, min(count, room // self.appetite.largest))


@jax.custom_batching.custom_vmap
def _held_together(terms: jax.Array) -> jax.Array:
    """One candidate's terms. Under `vmap`, those of the whole population are held."""
    return terms


_held_together.def_vmap(lambda size, batched, terms: (hold(terms), batched[0]))


def _holding_sums(function: Function) -> Function:
    """The same function, with the terms of each middling sum computed before it starts.

    LLVM vectorises a sum across candidates only if it can unroll it, which it will not do with
    the terms' arithmetic fused in.
    """
    equations = []
    for equation in function.graph.jaxpr.eqns:
        terms = equation.invars[0].aval if equation.primitive.name == "reduce_sum" else None
        if terms is not None and terms.ndim == 1 and 16 < terms.size <= LONG_ROW:
            [barrier] = jax.make_jaxpr(lambda array: _held_together(array))(terms).eqns
            equations.append(barrier.replace(invars=equation.invars))
            equation = equation.replace(invars=barrier.outvars)
        equations.append(equation)
    jaxpr = function.graph.jaxpr.replace(eqns=equations)
    return function.replace(graph=dataclasses.replace(function.graph, jaxpr=jaxpr))


def is_data(leaf: Any) -> bool:
    """Whether a leaf of `args` is traced. Others, such as strings, are passed as they are."""
    is_array = hasattr(leaf, "__array__") or isinstance(leaf, int | float | complex)
    return isinstance(leaf, jax.Array) or (is_array and np.asarray(leaf).dtype.kind in "biufc")


def _call(role: str, function: Any, inputs: tuple[Any, ...], key: jax.Array | None) -> jax.Array:
    try:
        returned = function(*inputs) if key is None else function(*inputs, key=key)
    except _NOT_TRACEABLE as error:
        cause = str(error).splitlines()[0]
    else:
        pieces = jax.tree.leaves(returned)
        if not pieces or not all(is_data(p) and not jnp.iscomplexobj(p) for p in pieces):
            shown = "complex or other values" if is_traced(returned) else repr(returned)
            raise ValueError(f"The {role} must return real numbers, but returned {shown}.")
        arrays = [jnp.asarray(piece, precision.real()) for piece in pieces]
        return jnp.concatenate([a.ravel() for a in arrays]) if arrays[1:] else arrays[0]
    # Raised out here, so that no tracer error is printed on top.
    raise ValueError(
        f"JAX cannot trace the {role}: it uses NumPy, `math` or `if` on its input. Write it with "
        f"jax.numpy and jnp.where, or wrap it in jh.PythonObjective. ({cause})"
    )
