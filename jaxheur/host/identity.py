"""How stored evaluations know the Python functions that made them, in any process."""

import functools
from typing import Any

from jaxheur.core.tracing import source_digest
from jaxheur.engine.problem import Problem
from jaxheur.host.python_objective import functions_of
from jaxheur.host.surroundings import surroundings
from jaxheur.store import fingerprints


def fingerprint(problem: Problem) -> str:
    """Identifies the problem's functions by their source, and their `version` or what they read."""
    import joblib

    functions = functions_of(problem)
    parts: dict[str, list[str]] = {}
    for f in (f for f in functions.values() if f.version is None):
        for name, found in surroundings(f.function).items():
            parts.setdefault(name, []).extend(found)
    source = joblib.hash(
        ({r: _code(f.function) for r, f in functions.items()}, bool(problem.noisy))
    )
    return fingerprints.python(source, [str(f.version) for f in functions.values()], parts)


def _code(function: Any) -> Any:
    if isinstance(function, functools.partial):
        return _code(function.func), function.args, function.keywords
    is_instance = not hasattr(function, "__name__")
    return source_digest(type(function) if is_instance else function)
