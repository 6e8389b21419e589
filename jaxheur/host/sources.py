"""The source of a Python function, and of the user's functions that it names."""

import ast
import contextlib
import dis
import functools
import inspect
import linecache
import sys
import textwrap
import types
from collections.abc import Iterator, Mapping
from typing import Any

_INNER = ("__wrapped__", "__func__", "fget", "func", "function", "pyfunc")
"""Where decorators, methods, properties, partials and `np.vectorize` keep their function."""


def source_of(code: Any) -> object:
    """A function's or a class's source, less comments and layout. Without any, its bytecode."""
    if inspect.isclass(code):
        with contextlib.suppress(OSError, TypeError, SyntaxError):
            return ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(code))))
        # A notebook keeps the source of methods only.
        members = (part for member in vars(code).values() for part in (member, *_inner(member)))
        return [source_of(member) for member in members if _is_written_by_user(member)]
    node = _definition(code)
    return _bytecode(code.__code__) if node is None else ast.unparse(node)


def named_by(function: object) -> list[types.FunctionType | type]:
    """The user's functions and classes that a callable is made of or names, at any depth."""
    found: list[types.FunctionType | type] = []
    seen, waiting = {}, [function]
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen[id(value)] = value
        waiting += _inner(value)
        if isinstance(value, types.MethodType):
            waiting.append(value.__self__)
        elif isinstance(value, functools.partial):
            waiting += [*value.args, *value.keywords.values()]
        elif isinstance(value, types.FunctionType):
            # A library's decorator closes over the user's function, and its globals are its own.
            waiting += _variables(value, value.__globals__ if _is_own(value.__globals__) else {})
            found += [value] if _is_written_by_user(value) else []
        elif not inspect.isclass(value):
            waiting.append(type(value))
        elif _is_own(getattr(sys.modules.get(value.__module__), "__dict__", {})):
            found.append(value)
            waiting += [*value.__bases__, *vars(value).values()]
    return found


def _inner(value: object) -> list[object]:
    """Looks without running the user's `__getattr__` or properties."""
    parts = [inspect.getattr_static(value, name, None) for name in _INNER]
    if not inspect.isclass(value):
        parts = [_slot(part, value) for part in parts]
    return [part for part in parts if callable(part)]


def _slot(part: object, owner: object) -> object:
    with contextlib.suppress(AttributeError):
        return part.__get__(owner) if inspect.ismemberdescriptor(part) else part
    return None


def _variables(function: types.FunctionType, scope: Mapping[str, object]) -> list[object]:
    """What `inspect.getclosurevars` finds, but in nested code, defaults and own modules too."""
    codes = list(_nested(function.__code__))
    uses = (use for code in codes for use in dis.get_instructions(code))
    values = [scope.get(use.argval) for use in uses if use.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    values += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # A variable that has no value yet.
            values.append(cell.cell_contents)
    names, modules = {name for code in codes for name in code.co_names}, set()
    for value in values:  # It grows, so that `package.module.function` is followed.
        if isinstance(value, types.ModuleType) and value not in modules and _is_own(vars(value)):
            modules.add(value)
            values += [vars(value).get(name) for name in names]
    return values


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _nested(inner)


def _definition(function: types.FunctionType) -> ast.AST | None:
    """Its node in its file. `inspect.getsource` would give all else on a lambda's line too."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    nodes = _definitions(text).get((code.co_name, code.co_firstlineno), [])
    if len(nodes) < 2:
        return next(iter(nodes), None)
    spans = [
        ((line, column), (end_line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if end_column
    ]

    def holds(body: Any) -> bool:
        begin, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        return any(begin <= first and last <= end for first, last in spans)

    return next(
        (node for node in reversed(nodes) if isinstance(node, ast.Lambda) and holds(node.body)),
        None,
    )


@functools.lru_cache(maxsize=16)
def _definitions(text: str) -> dict[tuple[str, int], list[ast.AST]]:
    """A file's functions by name and first line, the outer before the inner."""
    found: dict[tuple[str, int], list[ast.AST]] = {}
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Lambda | ast.FunctionDef | ast.AsyncFunctionDef):
                first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
                found.setdefault((getattr(node, "name", "<lambda>"), first), []).append(node)
    return found


def _bytecode(code: types.CodeType) -> list[object]:
    constants = [_bytecode(c) if inspect.iscode(c) else c for c in code.co_consts]
    return [code.co_code, code.co_names, constants]


def _is_written_by_user(value: object) -> bool:
    """A dataclass's `__init__` is not, and its bytecode would tie a journal to one Python."""
    if not (inspect.isfunction(value) and _is_own(value.__globals__)):
        return False
    may_be_generated = value.__name__.startswith("__") and value.__name__ != "__call__"
    return not may_be_generated or _definition(value) is not None


def _is_own(module: Mapping[str, object]) -> bool:
    """Whether a module with these globals is the user's, and not part of an installed library."""
    package, file = str(module.get("__name__")).partition(".")[0], str(module.get("__file__"))
    is_installed = "site-packages" in file or "dist-packages" in file
    return not (is_installed or package in sys.stdlib_module_names or package == "jaxheur")
