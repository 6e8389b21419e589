"""How stored evaluations know the functions and the data that made them, in any process."""

import collections
import functools
import inspect
import json
import pickle
import re
import types
from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np

from jaxheur.core.tracing import digest, source_digest
from jaxheur.engine.problem import Problem
from jaxheur.host.python_objective import functions_of
from jaxheur.host.sources import named_by, source_of
from jaxheur.store.hashing import sha256


def fingerprint(problem: Problem) -> dict[str, str]:
    """Identifies the problem's functions by their source, their helpers' and their `version`."""
    functions, helpers = functions_of(problem), collections.defaultdict(set)
    for role, f in functions.items():
        for code in named_by(f.function):
            helpers[f"{role}/{code.__name__}"].add(content_hash(source_of(code)))
    own = {role: _own(f.function) for role, f in functions.items()}
    return {
        "source": content_hash([own, bool(problem.noisy)]),
        **{name: content_hash(sources)[:12] for name, sources in sorted(helpers.items())},
        **{f"{r} version": str(f.version) for r, f in functions.items() if f.version is not None},
    }


def in_format_1(problem: Problem) -> dict[str, str]:
    """What format 1 stored as the problem's `objective` and `args`."""
    functions = functions_of(problem)
    own = {role: _own_in_format_1(f.function) for role, f in functions.items()}
    source = pickle_hash((own, bool(problem.noisy)))
    versions = [str(f.version) for f in functions.values()]
    code, whole = (sha256(json.dumps([source, more])) for more in (None, [versions, {}]))
    # Its error message told users to set a version that holds the stored hash.
    offers = (re.fullmatch(f"(python-[0-9a-f]{{32}})-{code[:8]}", version) for version in versions)
    first = next((offer[1] for offer in offers if offer), f"python-{whole[:32]}")
    return {"objective": f"{first} @code:{code[:8]}", "args": pickle_hash(problem.args)}


def content_hash(value: object) -> str:
    """A hash of what `value` holds. The pickles of equal data differ with how it was built."""
    known: dict[int, tuple[object, str]] = {}

    def hashed(value: object) -> str:
        if type(value) in (types.NoneType, bool, int, float, complex, str, bytes):
            return repr(value)
        if id(value) not in known:
            known[id(value)] = value, "itself"  # Holding the value keeps its id from being reused.
            parts = list(map(hashed, _parts(value)))
            text = ",".join(sorted(parts) if isinstance(value, set | frozenset) else parts)
            known[id(value)] = value, sha256(text)[:32]
        return known[id(value)][1]

    return hashed([value])


def pickle_hash(value: object) -> str:
    """What format 1 knew data by."""
    import joblib

    try:
        return str(joblib.hash(value))
    except (pickle.PicklingError, TypeError, AttributeError, RuntimeError, ValueError):
        return "cannot be pickled"


def _parts(value: Any) -> Iterable[object]:
    kind = type(value)
    if kind in (list, tuple) or isinstance(value, set | frozenset):
        return kind.__name__, *value
    if kind in (dict, types.MappingProxyType):
        return sorted(value.items(), key=lambda item: content_hash(item[0]))
    if isinstance(value, types.FunctionType):
        return value.__name__, source_of(value) if value in named_by(value) else None
    if isinstance(value, types.ModuleType | type):
        return [value.__name__]
    if isinstance(value, np.ma.MaskedArray):
        return np.ma.getmaskarray(value), value.filled()
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        return value.shape, *value.ravel().tolist()
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        return [digest(value)]
    if hasattr(kind, "tocoo"):  # SciPy's sparse arrays.
        entries = value.tocoo(copy=True)
        entries.sum_duplicates()
        return entries.shape, np.array(entries.coords, np.int64), entries.data
    if hasattr(kind, "detach") and hasattr(kind, "to_dense"):  # PyTorch's tensors.
        return [value.to_dense().numpy(force=True)]
    if kind.__module__.startswith("pandas") and hasattr(kind, "iloc"):
        columns = value.items() if value.ndim == 2 else [(value.name, value)]
        return value.index.to_numpy(), *((name, column.to_numpy()) for name, column in columns)
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # A lock, a connection or an open file has no content.
        return kind.__name__, getattr(value, "__wrapped__", None)
    if isinstance(reduced, str):  # It is pickled by name.
        return reduced, getattr(value, "__wrapped__", None)
    return *reduced[:3], *(list(items or ()) for items in reduced[3:5])


def _own(function: Callable[..., object]) -> object:
    """What counts even under a version: its source, and a partial's arguments."""
    if isinstance(function, functools.partial):
        return _own(function.func), function.args, function.keywords
    function = inspect.unwrap(getattr(function, "__func__", function))
    if inspect.isfunction(function) or inspect.isclass(function):
        return source_of(function)
    kind = type(function)
    is_users = kind in named_by(kind)
    return source_of(kind) if is_users else getattr(function, "__name__", kind.__name__)


def _own_in_format_1(function: Callable[..., object]) -> object:
    if isinstance(function, functools.partial):
        return _own_in_format_1(function.func), function.args, function.keywords
    is_instance = not hasattr(function, "__name__")
    return source_digest(type(function) if is_instance else function)
