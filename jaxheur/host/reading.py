"""The names that one Python function reads and changes outside itself."""

import ast
import builtins
import contextlib
import dis
import inspect
import textwrap
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_ITEM_STORES = ("STORE_SUBSCR", "STORE_SLICE", "DELETE_SUBSCR")
_MUTATORS = (
    ".add",
    ".append",
    ".appendleft",
    ".clear",
    ".extend",
    ".pop",
    ".setdefault",
    ".update",
)
_IDLE_CALLS = ("print", "debug", "info", "warning", "warn", "log", "sleep", "exit", "_exit", "kill")


class Reading(NamedTuple):
    """An attribute's name begins with a dot."""

    variables: dict[str, Any]
    """Its defaults, and the outer variables that may bear on its value."""
    attributes: set[str]
    changed: set[str]
    """Where it counts, logs or caches its calls."""


def read(function: types.FunctionType) -> Reading:
    """What its code shows, without calling it."""
    code = function.__code__
    scope = dict(function.__globals__)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # A variable that has no value yet.
            scope[name] = cell.cell_contents
    uses, idle = list(_instructions(code)), _idle_lines(code, scope)
    loaded = {
        _name(use)
        for use in uses
        if _is_load(use, code) and use.positions and use.positions.lineno not in idle
    }
    parameters = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(parameters[::-1], (function.__defaults__ or ())[::-1], strict=False))
    return Reading(
        variables={name: scope[name] for name in sorted(loaded & scope.keys())}
        | defaults
        | (function.__kwdefaults__ or {}),
        attributes={name for name in loaded if name.startswith(".")},
        changed=set() if code.co_name == "__init__" else set(_changed(uses, code)),
    )


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _instructions(inner)


def _name(use: dis.Instruction) -> str:
    return f".{use.argval}" if use.opname in (*_ATTRIBUTE_LOADS, "STORE_ATTR") else use.argval


def _is_load(use: dis.Instruction, code: types.CodeType) -> bool:
    is_free = use.opname == "LOAD_DEREF" and use.argval in code.co_freevars
    return is_free or use.opname in (*_ATTRIBUTE_LOADS, "LOAD_GLOBAL", "LOAD_NAME")


def _changed(uses: list[dis.Instruction], code: types.CodeType) -> Iterator[str]:
    # `a.b[0] = 1` and `a.b.append` begin at the same place in the source as `a.b` does.
    last_loaded: dict[Any, str] = {}
    for use in uses:
        place = use.positions and (use.positions.lineno, use.positions.col_offset)
        is_free = use.opname == "STORE_DEREF" and use.argval in code.co_freevars
        if is_free or use.opname in ("STORE_GLOBAL", "STORE_ATTR"):
            yield _name(use)
        elif place in last_loaded and (use.opname in _ITEM_STORES or _name(use) in _MUTATORS):
            yield last_loaded[place]
        elif _is_load(use, code):
            last_loaded[place] = _name(use)


def _idle_lines(code: types.CodeType, scope: dict[str, Any]) -> set[int]:
    """Those that only report, wait or end the program. Without the source, none is known."""
    try:
        lines, first = inspect.getsourcelines(code)
        tree = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first - 1)
    except (OSError, SyntaxError):
        return set()
    idle: set[int] = set()
    busy = {code.co_firstlineno}
    for statement in (node for node in ast.walk(tree) if isinstance(node, ast.stmt)):
        if _is_idle(statement, scope) and code.co_name != "<lambda>":
            idle.update(range(statement.lineno, (statement.end_lineno or 0) + 1))
        else:
            busy.add(statement.lineno)
    return idle - busy


def _is_idle(statement: ast.stmt, scope: dict[str, Any]) -> bool:
    match statement:
        case ast.If(body=body, orelse=orelse):
            return all(_is_idle(inner, scope) for inner in body + orelse)
        case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name))):
            return name in _IDLE_CALLS
        case ast.Raise(ast.Name(name) | ast.Call(ast.Name(name))):
            # An `Exception` is a failed evaluation, which is a result like any other.
            kind = scope.get(name, getattr(builtins, name, None))
            bases = getattr(kind, "__mro__", ())
            return BaseException in bases and Exception not in bases
    return False
