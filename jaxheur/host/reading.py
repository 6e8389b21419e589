"""The names that one Python function reads and changes outside itself."""

import contextlib
import dis
import inspect
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from jaxheur.host.idle_lines import idle_lines

REBOUND, ANY_ITEM = object(), object()

_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_ITEM_STORES = ("STORE_SUBSCR", "STORE_SLICE", "DELETE_SUBSCR")
_FILLERS = (".add", ".append", ".appendleft", ".extend", ".insert", ".setdefault")


class Reading(NamedTuple):
    """An attribute's name begins with a dot."""

    names: set[str]
    """The outer variables and attributes that may bear on its value."""
    variables: dict[str, Any]
    """The values of those variables, and its defaults."""
    packages: set[str]
    """What it imports when it is called."""
    changes: list[tuple[str, Any]]
    """Where it counts, logs or caches: a name, and `REBOUND`, `ANY_ITEM` or one item's key."""


def read(function: types.FunctionType) -> Reading:
    """What its code shows, without calling it."""
    code = function.__code__
    scope = dict(function.__globals__)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # A variable that has no value yet.
            scope[name] = cell.cell_contents
    uses, idle = list(_instructions(code)), idle_lines(code, scope)
    names = {
        _name(use)
        for use in uses
        if _is_load(use, code) and use.positions and use.positions.lineno not in idle
    }
    parameters = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(parameters[::-1], (function.__defaults__ or ())[::-1], strict=False))
    defaults |= function.__kwdefaults__ or {}
    packages = {
        str(scope.get("__package__") if level.argval else use.argval).partition(".")[0]
        for level, use in zip(uses, uses[2:], strict=False)
        if use.opname == "IMPORT_NAME"
    }
    variables = {name: scope[name] for name in sorted(names & scope.keys())} | defaults
    return Reading(names, variables, packages, list(_changes(uses, code, defaults)))


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from (use for use in dis.get_instructions(code) if use.opname != "EXTENDED_ARG")
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _instructions(inner)


def _name(use: dis.Instruction) -> Any:
    if use.opname in (*_ATTRIBUTE_LOADS, "STORE_ATTR"):
        return f".{use.argval}"
    is_pair = use.opname.count("_FAST") == 2  # Python 3.13 fuses two of these.
    return use.argval[-1] if is_pair else use.argval


def _is_load(use: dis.Instruction, code: types.CodeType) -> bool:
    is_free = use.opname == "LOAD_DEREF" and use.argval in code.co_freevars
    return is_free or use.opname in (*_ATTRIBUTE_LOADS, "LOAD_GLOBAL", "LOAD_NAME")


def _changes(
    uses: list[dis.Instruction], code: types.CodeType, defaults: dict[str, Any]
) -> Iterator[tuple[str, Any]]:
    # `a.b[0] = 1` and `a.b.append` begin at the same place in the source as `a.b` does.
    loaded_at: dict[Any, tuple[str, Any]] = {}
    for before, use, after in zip(uses, uses[1:], uses[2:], strict=False):
        name, place = _name(use), use.positions and (use.positions[0], use.positions[2])
        is_free = use.opname == "STORE_DEREF" and name in code.co_freevars
        # `self.n = 1` and `any.n += 1`, but not `model.n = settings.n`.
        is_state = use.opname == "STORE_ATTR" and (
            _name(before) == "self" or before.opname == "SWAP"
        )
        if is_free or is_state or use.opname == "STORE_GLOBAL":
            yield name, REBOUND
        elif place in loaded_at and (use.opname in _ITEM_STORES or name in _FILLERS):
            yield loaded_at[place]
        elif _is_load(use, code) or ("LOAD_FAST" in use.opname and name in defaults):
            has_key = after.opname in ("LOAD_CONST", "LOAD_SMALL_INT")
            loaded_at[place] = name, after.argval if has_key else ANY_ITEM
