"""The data and the user's own code that a Python function reaches.

In doubt a thing counts: a needless refusal can be overruled, and a stale value goes unnoticed.
"""

import argparse
import collections
import contextlib
import dataclasses
import functools
import hashlib
import importlib.util
import inspect
import sys
import types
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from jaxheur.core.tracing import without_addresses
from jaxheur.host.contents import content
from jaxheur.host.reading import ANY_ITEM, REBOUND, read
from jaxheur.store.fingerprints import CODE

_GROWING = (list, dict, set, collections.deque)
_WRAPPED = ("__wrapped__", "__func__", "fget", "func", "pyfunc", "registry", "args", "keywords")
_ALL_MEMBERS = {"vars", "getattr", "asdict", ".asdict", ".__dict__", ".model_dump", ".get_params"}


def surroundings(function: Any) -> dict[str, list[str]]:
    """By name, what each variable and attribute that it reads holds, but for what it changes."""
    walk = _Walk(function)
    walk.finish()
    # A library may call these, as it does `forward`. But a setter that nothing calls hides nothing.
    walk.notes_changes = False
    while walk.methods:
        walk.waiting, walk.methods = walk.methods, []
        walk.finish()
    return {name: found for name, found in walk.found.items() if REBOUND not in walk.changes[name]}


class _Walk:
    def __init__(self, function: Any) -> None:
        self.start, self.notes_changes = function, True
        self.home: dict[str, Any] = {}
        """The globals whose names need no module in front."""
        self.found: dict[str, list[str]] = collections.defaultdict(list)
        self.waiting: list[tuple[str, Any]] = [(CODE, function)]
        self.methods: list[tuple[str, Any]] = []
        self.members: dict[str, list[Any]] = collections.defaultdict(list)
        """Those of the user's objects, classes and modules, until some code names them."""
        self.fields: set[str] = set()
        self.names = {".__call__"}
        self.changes: dict[str, set[Any]] = collections.defaultdict(set)
        self.seen: dict[int, tuple[str, Any]] = {}

    def finish(self) -> None:
        """Containers wait for all else, since code shows which are only a record of calls."""
        containers: list[tuple[str, Any]] = []
        while True:
            wanted = self.names | self.fields if self.names & _ALL_MEMBERS else self.names
            for name in sorted(wanted & self.members.keys()):
                self.waiting += [(name, value) for value in self.members.pop(name)]
            containers += [item for item in self.waiting if isinstance(item[1], _GROWING)]
            batch = [item for item in self.waiting if not isinstance(item[1], _GROWING)]
            self.waiting = []
            if not batch:
                batch, containers = containers, []
            if not batch:
                return
            for name, value in batch:
                self._visit(name, value)

    def _visit(self, name: str, value: Any) -> None:
        changes, found = self.changes[name], self.found[name]
        if REBOUND in changes or (ANY_ITEM in changes and isinstance(value, _GROWING)):
            return
        if id(value) in self.seen:
            found.append(self.seen[id(value)][0])
            return
        kept = value
        if changes and isinstance(value, list | dict):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            kept = {key: item for key, item in items if key not in changes}
        if (text := content(kept)) is not None:
            found.append(text)
            return
        self.seen[id(value)] = f"as {name} {len(found)}", value
        found.append(type(value).__name__)
        self.waiting += [(name, part) for part in self._parts(name, kept)]

    def _parts(self, name: str, value: Any) -> Iterable[Any]:
        if isinstance(value, dict | types.MappingProxyType):
            return type(value), len(value), *value, *value.values()
        if isinstance(value, set | frozenset):
            return type(value), len(value), *sorted(value, key=without_addresses)
        if isinstance(value, list | tuple | collections.deque):
            return type(value), len(value), *value
        if inspect.ismethod(value):
            return value.__func__, value.__self__
        if inspect.isfunction(value) and (value is self.start or _is_own(value.__globals__)):
            self._read(value)
            return [value.__code__]
        if inspect.isclass(value) and _is_own_class(value):
            self._hold(vars(value))
            self.methods += [(f".{k}", v) for k, v in vars(value).items() if _is_method(v)]
            return value.__name__, *value.__bases__
        if inspect.ismodule(value):
            self._hold(vars(value) if _is_own(vars(value)) else {})
            return [value.__name__]
        if _is_record(value):
            self._hold(fields := _fields(value))
            self.fields.update(f".{field}" for field in fields)
            return [type(value)]
        if not (callable(value) or _is_method(value)):
            return []
        # A library's function or class, or its wrapper round the user's.
        inner = [a for a in _WRAPPED if inspect.getattr_static(value, a, None) is not None]
        return getattr(value, "__name__", None), *(getattr(value, a, None) for a in inner)

    def _read(self, function: types.FunctionType) -> None:
        reading = read(function)
        self.home = self.home or function.__globals__
        module = "" if function.__globals__ is self.home else f"{function.__module__}."
        self.waiting += [(module + name, value) for name, value in reading.variables.items()]
        self.waiting += [(name, _sources(name)) for name in sorted(reading.packages)]
        self.names |= reading.names
        if self.notes_changes and function.__name__ != "__init__":
            for name, change in reading.changes:
                self.changes[name if name.startswith(".") else module + name].add(change)

    def _hold(self, members: Mapping[str, Any]) -> None:
        for name, value in members.items():
            self.members[f".{name}"].append(value)


def _is_record(value: Any) -> bool:
    """Whether its fields are the user's, and not a library's working state."""
    is_namespace = isinstance(value, argparse.Namespace | types.SimpleNamespace)
    return is_namespace or dataclasses.is_dataclass(type(value)) or _is_own_class(type(value))


def _fields(instance: Any) -> dict[str, Any]:
    state: Any = object.__getstate__(instance)
    plain, slots = state if isinstance(state, tuple) else (state, None)
    return {
        name: value
        for name, value in ((plain or {}) | (slots or {})).items()
        if not isinstance(getattr(type(instance), name, None), functools.cached_property)
    }


def _is_method(value: Any) -> bool:
    kinds = property, classmethod, staticmethod, functools.cached_property, functools.partialmethod
    return inspect.isfunction(value) or isinstance(value, kinds)


def _sources(package: str) -> tuple[str, ...]:
    """A hash of each file of a module or package of the user's, which need not be imported yet."""
    with contextlib.suppress(ValueError):  # It was not imported from a file.
        spec = importlib.util.find_spec(package)
        places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
        own = [Path(p) for p in places if p and _is_own({"__name__": package, "__file__": p})]
        files = sorted(f for p in own for f in ([p] if p.is_file() else p.rglob("*.py")))
        return tuple(hashlib.sha256(file.read_bytes()).hexdigest() for file in files)
    return ()


def _is_own(module: dict[str, Any]) -> bool:
    """Whether a module with these globals is the user's, and not part of an installed library."""
    package, file = str(module.get("__name__")).partition(".")[0], str(module.get("__file__"))
    is_installed = "site-packages" in file or "dist-packages" in file
    return not (is_installed or package in sys.stdlib_module_names or package == "jaxheur")


def _is_own_class(kind: type) -> bool:
    return _is_own(getattr(sys.modules.get(kind.__module__), "__dict__", {}))
