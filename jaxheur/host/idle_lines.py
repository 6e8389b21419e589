"""The lines of a Python function that only report, wait or end the program."""

import ast
import builtins
import inspect
import textwrap
import types
from typing import Any

_REPORTS = ("print", "debug", "info", "warn", "warning", "error", "exception", "critical", "log")
_IDLE_CALLS = (*_REPORTS, "sleep", "exit", "_exit", "kill")


def idle_lines(code: types.CodeType, scope: dict[str, Any]) -> set[int]:
    """Their numbers in the file. Without the source, none is known."""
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
        case ast.Expr(ast.Call(ast.Name(name))):
            return name in _IDLE_CALLS and not inspect.isfunction(scope.get(name))
        case ast.Expr(ast.Call(ast.Attribute(attr=name))):
            return name in _IDLE_CALLS
        case ast.Raise(ast.Name(name) | ast.Call(ast.Name(name))):
            # An `Exception` is a failed evaluation, which is a result like any other.
            bases = getattr(scope.get(name, getattr(builtins, name, None)), "__mro__", ())
            return BaseException in bases and Exception not in bases
    return False
