"""How stored evaluations know the Python functions that made them, in any process."""

import contextlib
import dis
import functools
import inspect
import types
from collections.abc import Iterator
from typing import Any

import jax

from jaxheur.core.tracing import digest, source_digest
from jaxheur.engine.problem import Problem
from jaxheur.host.python_objective import functions_of

_ASSIGNMENTS = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")


def fingerprint(problem: Problem) -> str:
    """Identifies the problem's functions by their source, and their `version` or their data."""
    import joblib

    known = {}
    for role, f in functions_of(problem).items():
        data = _data(f.function) if f.version is None else ()
        known[role] = _code(f.function), str(f.version), *data
    return f"python-{joblib.hash((known, bool(problem.noisy)))}"


def _code(function: Any) -> Any:
    if isinstance(function, functools.partial):
        return _code(function.func), function.args, function.keywords
    is_instance = not hasattr(function, "__name__")
    return source_digest(type(function) if is_instance else function)


def _data(function: Any) -> list[str]:
    """A hash of each array and table that a function names.

    Lists, dicts and numbers are left out, since functions count and log their calls in those.
    """
    import joblib

    if isinstance(function, functools.partial):
        return _data(function.func)
    arrays = (value for value in _named_by(function) if _is_table(value))
    return sorted(digest(a) if isinstance(a, jax.Array) else joblib.hash(a) for a in arrays)


def _named_by(function: Any) -> Iterator[Any]:
    """Its defaults, and the outer variables and own attributes that it names and never assigns."""
    method = function if inspect.isroutine(function) else function.__call__
    plain = getattr(method, "__func__", method)
    if not inspect.isfunction(plain):
        return
    uses = list(_instructions(plain.__code__))
    assigned = {use.argval for use in uses if use.opname in _ASSIGNMENTS}

    def read(*operations: str) -> set[str]:
        return {use.argval for use in uses if use.opname in operations} - assigned

    owner = getattr(getattr(method, "__self__", None), "__dict__", {})
    yield from (*(plain.__defaults__ or ()), *(plain.__kwdefaults__ or {}).values())
    yield from map(plain.__globals__.get, read("LOAD_GLOBAL"))
    yield from map(owner.get, read("LOAD_ATTR"))
    for name, cell in zip(plain.__code__.co_freevars, plain.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # A variable that has no value yet.
            yield None if name in assigned else cell.cell_contents


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _instructions(inner)


def _is_table(value: Any) -> bool:
    """Whether it is an array or a DataFrame, and not a lone number."""
    return hasattr(type(value), "__array__") and getattr(value, "ndim", 0) > 0
