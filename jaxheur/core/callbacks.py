"""Callbacks into Python that keep 64-bit numbers.

XLA may make a callback on a thread of its own, where JAX's x64 setting is off and would round the
arguments and results. So they cross as 32-bit words.
"""

from typing import Any

import jax
import numpy as np
from jax.extend import core

from jaxheur.core import jaxprs
from jaxheur.core.checks import is_key
from jaxheur.core.types import Array


def in_words(jaxpr: core.Jaxpr) -> core.Jaxpr:
    """The jaxpr with each callback that returns values wrapped in this way."""
    changed: core.Jaxpr = jaxprs.rewritten(jaxpr, equation=_wrapped)
    return changed


def _is_wide(array: Array | jax.core.ShapedArray) -> bool:
    return not is_key(array) and array.dtype.itemsize >= 8


def _to_words(array: Array) -> Array:
    return array[..., None].view(np.uint32) if _is_wide(array) else array


def _from_words(words: Array, like: Any) -> Array:
    return words.view(like.dtype)[..., 0] if _is_wide(like) else words


def _on_host(words: Array) -> Array:
    return words if is_key(words) else np.array(words, order="C")


def _wrapped(equation: core.JaxprEqn) -> core.JaxprEqn:
    if "callback" not in equation.params or "result_avals" not in equation.params:
        return equation
    callback, results = equation.params["callback"], equation.params["result_avals"]
    operands = [atom.aval for atom in equation.invars]

    def on_host(*words: Array) -> list[Array]:
        with jax.enable_x64(True):
            arrays = map(_from_words, map(_on_host, words), operands)
            returned = callback(*map(jax.device_put, arrays))
        pairs = zip(returned, results, strict=True)
        return [_to_words(np.array(array, like.dtype, order="C")) for array, like in pairs]

    def on_device(*arrays: jax.Array) -> list[Array]:
        shapes = tuple(jax.make_jaxpr(_to_words)(like).out_avals[0] for like in results)
        params = equation.params | {"callback": on_host, "result_avals": shapes}
        words = equation.primitive.bind(*map(_to_words, arrays), **params)
        return list(map(_from_words, words, results))

    [call] = jax.make_jaxpr(jax.jit(on_device))(*operands).eqns
    wrapped: core.JaxprEqn = call.replace(invars=equation.invars, outvars=equation.outvars)
    return wrapped
