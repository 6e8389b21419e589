"""A problem's functions as one traced function, refused where JAX would misread them."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np
from jax._src.config import check_static_indices  # Public only as a global option.

from jaxheur.core import precision
from jaxheur.core.checks import is_traced, plain, refuse_masked
from jaxheur.core.evaluation import CONSTRAINTS, Evaluation, as_evaluation, given_twice, wrong_count
from jaxheur.core.tracing import Function
from jaxheur.core.types import Array, PyTree
from jaxheur.engine import closed_over, indices
from jaxheur.engine.direct_call import NOT_TRACEABLE
from jaxheur.engine.keys import KEY_SHAPE
from jaxheur.engine.problem import Problem

OPEN_LITERALS = 16
"""So many of an objective's numbers can change without a compilation. Each costs a little speed."""


def is_data(leaf: object) -> bool:
    """Whether a leaf of `args` is traced. Others, such as strings, are passed as they are."""
    is_array = hasattr(leaf, "__array__") or isinstance(leaf, int | float | complex)
    return isinstance(leaf, jax.Array) or (is_array and np.asarray(leaf).dtype.kind in "biufc")


def traced(problem: Problem) -> tuple[Function, list[Array]]:
    """A function of a candidate's values, the data and a key; and that data."""
    refuse_masked("args", problem.args)
    try:
        function, data = _traced(problem, fixed=())
    except (ValueError, TypeError):
        if not any(isinstance(leaf, int) for leaf in jax.tree.leaves(problem.args)):
            raise
        # It may count with them, as in range(n), which takes Python's own integers.
        function, data = _traced(problem, fixed=(int,))
    precision.check_data("args", list(filter(is_data, jax.tree.leaves(problem.args))))
    indices.check_constant(function, problem.space.dim)
    closed_over.check(problem, function, lambda: _traced(problem, fixed=(int,))[0])
    return function, data


def _traced(problem: Problem, fixed: tuple[type, ...]) -> tuple[Function, list[Array]]:
    """Leaves of `args` that have a `fixed` type are compiled in."""
    leaves, structure = jax.tree.flatten(problem.args)
    leaves = list(map(plain, leaves))
    numeric = [i for i, leaf in enumerate(leaves) if is_data(leaf) and not isinstance(leaf, fixed)]

    def outcome(values: jax.Array, data: list[Array], key: jax.Array) -> Evaluation:
        filled = dict(enumerate(leaves)) | dict(zip(numeric, data, strict=True))
        args = () if problem.args is None else (jax.tree.unflatten(structure, filled.values()),)

        def called(role: str, **key: jax.Array) -> PyTree:
            return _call(role, problem, (problem.space.candidate(values), *args), key)

        returned = as_evaluation(called("objective", **{"key": key} if problem.noisy else {}))
        value = _numbers("objective", returned.value, is_vector=problem.objectives > 1)
        if value.size != problem.objectives:
            raise wrong_count(problem.objectives, value.shape, "jnp")
        shape = (value.size,) if problem.goals else ()
        constraints = {}
        for role in CONSTRAINTS:
            given, has_function = getattr(returned, role), getattr(problem, role) is not None
            if has_function and given is not None:
                raise given_twice(role)
            if has_function or given is not None:
                constraints[role] = _numbers(role, called(role) if has_function else given).ravel()
        info = {name: _info(name, output) for name, output in (returned.info or {}).items()}
        return Evaluation(
            value if value.shape == shape else value.reshape(shape), **constraints, info=info
        )

    data = precision.arrays([leaves[index] for index in numeric])
    kind = np.int32 if problem.space.kind == "permutation" else precision.real()
    values = jax.ShapeDtypeStruct((problem.space.dim,), kind)
    return Function.trace(outcome, values, data, KEY_SHAPE, open_literals=OPEN_LITERALS), data


def _call(
    role: str, problem: Problem, inputs: tuple[PyTree, ...], key: dict[str, jax.Array]
) -> PyTree:
    try:
        with check_static_indices(True):
            return getattr(problem, role)(*inputs, **key)
    except NOT_TRACEABLE as error:
        cause = str(error).splitlines()[0]
    except IndexError as error:
        raise indices.refusal(f"The {role}", str(error), problem.space.dim) from error
    # Raised out here, so that no tracer error is printed on top.
    counts = " An integer in args that sets a length must be a Python int." * len(inputs[1:])
    raise ValueError(
        f"JAX cannot trace the {role}: it uses NumPy, `math` or `if` on its input. Write it with "
        f"jax.numpy and jnp.where, or wrap it in jh.PythonObjective.{counts} ({cause})"
    )


def _info(name: str, output: PyTree) -> jax.Array:
    leaves = jax.tree.leaves(output, is_leaf=lambda node: not isinstance(node, list | tuple))
    if not all(is_data(leaf) and not jnp.iscomplexobj(leaf) for leaf in leaves):
        raise ValueError(f"info[{name!r}] must be a real number or array, got {output!r}.")
    return storable(jnp.asarray(output))


def storable(array: jax.Array) -> jax.Array:
    """Without a weak type, which a loop could not carry, or bfloat16, which files cannot hold."""
    is_narrow = jnp.issubdtype(array.dtype, jnp.floating) and array.dtype.itemsize < 4
    return jnp.asarray(array, np.float32 if is_narrow else array.dtype)


def _numbers(role: str, returned: PyTree, is_vector: bool = False) -> jax.Array:
    nodes = jax.tree.leaves(returned, is_leaf=lambda node: isinstance(node, Mapping))
    if is_vector and any(isinstance(node, Mapping) for node in nodes):
        raise ValueError(
            "The objective must return its values in order, not in a dict. Return further outputs "
            'as jh.Evaluation(values, info={"aux": aux}).'
        )
    pieces = list(map(plain, jax.tree.leaves(returned)))
    if role == "objective" and isinstance(returned, tuple) and len(pieces) > 1 and not is_vector:
        raise ValueError(
            "The objective must return one number, but returned a tuple, as in (loss, aux). Return "
            f'jh.Evaluation(loss, info={{"aux": aux}}), or give objectives={len(pieces)}.'
        )
    if not pieces or not all(is_data(p) and not jnp.iscomplexobj(p) for p in pieces):
        shown = "complex or other values" if is_traced(returned) else repr(returned)
        raise ValueError(f"The {role} must return real numbers, but returned {shown}.")
    if role != "objective" and any(jnp.result_type(piece) == np.bool_ for piece in pieces):
        wanted = "at most 0" if role == "inequality" else "0"
        raise ValueError(
            f"The {role} returned a bool. Return a number that is {wanted} where the constraint "
            "holds: for x > 1, return 1 - x."
        )
    arrays = [jnp.asarray(piece, precision.real()) for piece in pieces]
    return jnp.concatenate([a.ravel() for a in arrays]) if arrays[1:] else arrays[0]
