"""The data and the user's own code that a Python function reaches."""

import argparse
import collections
import enum
import functools
import inspect
import json
import numbers
import pickle
import sys
import types
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

import jax

from jaxheur.core.tracing import digest, source_digest, without_addresses
from jaxheur.host.reading import read
from jaxheur.store.fingerprints import CODE

_SCALARS = (numbers.Number, str, bytes, range, slice, enum.Enum, PurePath, types.NoneType)
_CONTAINERS = (list, tuple, dict, set, frozenset)


def surroundings(function: Any) -> dict[str, list[str]]:
    """By name, what each variable and attribute that it reads holds, but for those it changes."""
    walk = _Walk(function)
    walk.visit(CODE, function)
    while waiting := walk.next_batch():
        for name, value in waiting:
            walk.visit(name, value)
    return {name: found for name, found in walk.found.items() if name not in walk.changed}


class _Walk:
    def __init__(self, function: Any) -> None:
        self.start = function
        self.found: dict[str, list[str]] = collections.defaultdict(list)
        self.waiting: list[tuple[str, Any]] = []
        self.namespaces: list[dict[str, Any]] = []
        """The members of the user's objects, classes and modules that no code has named yet."""
        self.attributes = {".__call__"}
        self.changed: set[str] = set()
        self.seen: dict[int, tuple[str, Any]] = {}

    def next_batch(self) -> list[tuple[str, Any]]:
        """Code comes before data, since it shows which data is only a record of calls."""
        for members in self.namespaces:
            named = sorted(self.attributes & members.keys())
            self.waiting += [(name, members.pop(name)) for name in named]
        waiting = [item for item in self.waiting if item[0] not in self.changed]
        code = [item for item in waiting if not isinstance(item[1], _CONTAINERS)]
        self.waiting = [item for item in waiting if code and isinstance(item[1], _CONTAINERS)]
        return code or waiting

    def visit(self, name: str, value: Any) -> None:
        if (content := _content(value)) is not None:
            self.found[name].append(content)
        elif id(value) in self.seen:
            self.found[name].append(self.seen[id(value)][0])
        else:
            self.seen[id(value)] = name, value
            self.waiting += [(name, part) for part in self._opened(name, value)]

    def _opened(self, name: str, value: Any) -> Iterable[Any]:
        """Notes what `value` shows, and returns its parts."""
        if isinstance(value, _CONTAINERS):
            self.found[name].append(f"{len(value)} items")
            if isinstance(value, set | frozenset):
                return sorted(value, key=without_addresses)
            return [*value, *value.values()] if isinstance(value, dict) else value
        if isinstance(value, functools.partial):
            return value.func, value.args, value.keywords
        if inspect.ismethod(value):
            return value.__func__, value.__self__
        if isinstance(value, property | classmethod):
            return [value.fget if isinstance(value, property) else value.__func__]
        if inspect.isfunction(value) and (value is self.start or _is_own(value.__globals__)):
            reading = read(value)
            self.found[name].append(source_digest(value))
            self.waiting += reading.variables.items()
            self.attributes |= reading.attributes
            self.changed |= reading.changed
            return []
        if inspect.isclass(value) and _is_own_class(value):
            self.found[name].append(source_digest(value))
            self._hold(vars(value))
            return vars(value).get("__init__"), *value.__bases__
        is_own = _is_own(vars(value)) if inspect.ismodule(value) else _is_own_class(type(value))
        if is_own or isinstance(value, argparse.Namespace | types.SimpleNamespace):
            slots = {slot: getattr(value, slot, None) for slot in getattr(value, "__slots__", ())}
            self._hold(getattr(value, "__dict__", slots))
            return [type(value)]
        if not callable(value):
            return []
        # A library's function or class, or its wrapper round the user's.
        self.found[name].append(str(getattr(value, "__name__", "")))
        return [getattr(value, "__wrapped__", None)]

    def _hold(self, members: Any) -> None:
        self.namespaces.append({f".{name}": value for name, value in members.items()})


def _content(value: Any) -> str | None:
    """Text that stands for plain data, or None for anything else."""
    import joblib

    try:
        if isinstance(value, _SCALARS):
            return repr(value)
        if isinstance(value, _CONTAINERS):
            return json.dumps(value)
        if isinstance(value, jax.Array):
            return digest(value)
        # The pickles of equal sparse matrices and of equal PyTorch tensors differ.
        if hasattr(type(value), "tocoo"):
            entries = value.tocoo(copy=True)
            entries.sum_duplicates()
            return digest((entries.shape, entries.coords, entries.data))
        if hasattr(type(value), "__array__"):
            return joblib.hash(value.numpy(force=True) if hasattr(type(value), "detach") else value)
    except (TypeError, ValueError, pickle.PicklingError):  # It holds objects, or an open file.
        pass
    return None


def _is_own(module: dict[str, Any]) -> bool:
    """Whether a module with these globals is the user's, and not part of an installed library."""
    package = str(module.get("__name__")).partition(".")[0]
    is_installed = {"site-packages", "dist-packages"} & set(
        PurePath(module.get("__file__") or "").parts
    )
    is_built_in = package in sys.stdlib_module_names and package != "__main__"
    return not (is_installed or is_built_in or package == "jaxheur")


def _is_own_class(kind: type) -> bool:
    return _is_own(getattr(sys.modules.get(kind.__module__), "__dict__", {}))
