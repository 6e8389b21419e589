"""Reading and rewriting jaxprs at any depth."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import jax
from jax.extend import core

_LIBRARIES = (str(Path(jax.__file__).parent / "_src"), str(Path(__file__).parents[1]))
_JAXPRS = (core.ClosedJaxpr, core.Jaxpr)


def inner(jaxpr: core.ClosedJaxpr | core.Jaxpr) -> Iterator[core.ClosedJaxpr | core.Jaxpr]:
    """The bodies of its loops, branches and calls, at any depth, each with any constants."""
    for equation in jaxpr.eqns:
        for value in equation.params.values():
            for item in value if type(value) is tuple else (value,):
                if isinstance(item, _JAXPRS):
                    yield item
                    yield from inner(item)


def is_users(jaxpr: core.ClosedJaxpr | core.Jaxpr) -> bool:
    """Whether it was traced from a function that is neither JAX's own nor jaxheur's."""
    source = getattr(jaxpr, "jaxpr", jaxpr).debug_info.func_src_info
    return not source.partition(" at ")[2].startswith(_LIBRARIES)


def rewritten(
    jaxpr: core.ClosedJaxpr | core.Jaxpr,
    equation: Callable[[core.JaxprEqn], core.JaxprEqn] = lambda equation: equation,
    constant: Callable[[object], object] = lambda constant: constant,
) -> Any:
    """A jaxpr with each equation and each constant, at any depth, passed through these.

    What they leave alone stays the same object, so that JAX's caches still know it.
    """

    def setting(value: object) -> object:
        if type(value) is tuple:
            items = tuple(map(setting, value))
            return value if _same(items, value) else items
        return rewritten(value, equation, constant) if isinstance(value, _JAXPRS) else value

    def changed(old: core.JaxprEqn) -> core.JaxprEqn:
        params = {name: setting(value) for name, value in old.params.items()}
        same = _same(params.values(), old.params.values())
        return equation(old if same else old.replace(params=params))

    old_constants = getattr(jaxpr, "consts", ())
    equations, constants = list(map(changed, jaxpr.eqns)), list(map(constant, old_constants))
    if _same(equations, jaxpr.eqns) and _same(constants, old_constants):
        return jaxpr
    if not isinstance(jaxpr, core.ClosedJaxpr):
        return jaxpr.replace(eqns=equations)
    return core.ClosedJaxpr(jaxpr.jaxpr.replace(eqns=equations), constants)


def _same(new: Iterable[object], old: Iterable[object]) -> bool:
    return all(a is b for a, b in zip(new, old, strict=True))
