"""Tracing a function as it is now, whatever JAX remembers of it.

JAX remembers two things that can be out of date. It keeps the trace of each loop body and jitted
helper, with the values that their globals had then. And it reuses its conversion of a NumPy array
for as long as any trace or program holds it, even in another precision.
"""

import contextlib
import contextvars
import gc
import itertools
import weakref
from collections.abc import Callable, Iterator
from typing import NamedTuple

import jax
import numpy as np
from jax._src.util import clear_all_caches as clear_traces  # Unlike clear_caches, keeps programs.
from jax.extend import core

from jaxheur.core import backend, jaxprs
from jaxheur.core.precision import real
from jaxheur.core.types import PyTree

_trace_number = jax.make_user_context()
_numbers = itertools.count()
_lasting_errors: set[str] = set()
"""Type errors that clearing the caches did not cure, so it is not tried for them again."""
_made: contextvars.ContextVar[list["_Trace"] | None] = contextvars.ContextVar("made", default=None)


class _Trace(NamedTuple):
    closed: core.ClosedJaxpr
    shapes: PyTree
    conversions: list[weakref.ref[np.ndarray]]

    def held(self) -> list[np.dtype[np.generic]]:
        """The types of the converted arrays that something else keeps alive."""
        return [array.dtype for ref in self.conversions if (array := ref()) is not None]

    def may_be_stale(self) -> bool:
        """Whether an array may have been converted earlier, in the other precision."""
        other_size = 4 if real() == np.float64 else 8
        return any(kind.kind != "c" and kind.itemsize == other_size for kind in self.held())


def fresh_trace(
    function: Callable[..., object], *examples: object
) -> tuple[core.ClosedJaxpr, PyTree]:
    """Its closed jaxpr, which holds copies of the NumPy arrays, and the shapes that it returns."""
    try:
        trace = _traced(function, examples)
    except TypeError as error:
        if "64" not in str(error) or str(error) in _lasting_errors:
            raise
        trace, message = None, str(error)
    if trace is None:  # Types clashed, which an old conversion may have caused.
        _lasting_errors.add(message)
        _forget_programs()
        trace = _traced(function, examples)
        _lasting_errors.remove(message)
    elif trace.may_be_stale():
        clear_traces()
        if trace.may_be_stale():
            _forget_programs()
        trace = _traced(function, examples)
    with clearing_once() as made:
        made.append(trace)
    return trace.closed, trace.shapes


@contextlib.contextmanager
def clearing_once() -> Iterator[list[_Trace]]:
    """Traces in this block share what JAX remembers. It is cleared once, if need be, at the end."""
    if (made := _made.get()) is not None:
        yield made
        return
    token = _made.set(made := [])
    try:
        yield made
    finally:
        _made.reset(token)
        if any(trace.held() for trace in made):
            clear_traces()  # Or the user's own next call, in another precision, would fail.


def _forget_programs() -> None:
    jax.clear_caches()
    gc.collect()


def _traced(function: Callable[..., object], examples: tuple[object, ...]) -> _Trace:
    def traced() -> tuple[core.ClosedJaxpr, object]:
        with backend.exact_products():
            return jax.make_jaxpr(lambda *a: function(*a), return_shape=True)(*examples)

    def copied(constant: object) -> object:
        if not isinstance(constant, np.ndarray):
            return constant
        conversions.append(weakref.ref(constant))
        return np.array(constant)

    conversions: list[weakref.ref[np.ndarray]] = []
    closed, shapes = traced()
    if any(map(jaxprs.is_users, jaxprs.inner(closed))):
        with _trace_number(next(_numbers)):  # Ten times slower, as jax.numpy is traced again too.
            closed, shapes = traced()
    return _Trace(jaxprs.rewritten(closed, constant=copied), shapes, conversions)
