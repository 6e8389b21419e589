"""What turns an estimated gradient into a step: any optax optimiser, or one that files can name.

A named one has numbers that a grid sweeps and a store holds. Any other is code, so it is traced
afresh for each run and known by what it computes, like an objective.
"""

import abc
import dataclasses
import functools
import inspect
from typing import Any, Self

import jax
import numpy as np

from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import Named, number, static
from jaxheur.core.tracing import Function, digest, source_digest
from jaxheur.core.types import PyTree

OPEN_LITERALS = 256
"""So many of an optimiser's numbers are inputs, so that a new learning rate compiles nothing."""


class Optimizer(Named):
    """It has the `init` and `update` of an optax `GradientTransformation`."""

    @classmethod
    def build(cls, value: object, label: str) -> Self:
        if callable(value) and not isinstance(value, type):
            raise ValueError(f"{label} is a function; call it, as in optax.adam(0.05).")
        return super().build(wrapped(value), label)

    @abc.abstractmethod
    def _transformation(self) -> Any:
        """The optax object. Importing optax is slow, so it waits until here."""

    def fitted(self, params: PyTree) -> Self:
        """This optimiser, ready for parameters of these shapes and types."""
        return self

    def init(self, params: PyTree) -> PyTree:
        return self._transformation().init(params)

    def update(self, gradient: PyTree, state: PyTree, params: PyTree) -> PyTree:
        return self._transformation().update(gradient, state, params)


class Adam(Optimizer):
    """`optax.adamw`, which is Adam unless there is a `weight_decay`."""

    aliases = ("adamw",)

    learning_rate: Coefficient = number(0.05, low=0)
    b1: Coefficient = number(0.9, low=0, high=0.9999)
    b2: Coefficient = number(0.999, low=0, high=0.9999)
    weight_decay: Coefficient = number(0.0, low=0)

    def _transformation(self) -> Any:
        import optax

        return optax.adamw(self.learning_rate, self.b1, self.b2, weight_decay=self.weight_decay)


class SGD(Optimizer):
    """`optax.sgd`."""

    learning_rate: Coefficient = number(1.0, low=0)
    momentum: Coefficient = number(0.0, low=0, high=1)

    def _transformation(self) -> Any:
        import optax

        return optax.sgd(self.learning_rate, self.momentum)


@dataclasses.dataclass(frozen=True)
class _Source:
    """The user's object. Programs run its traces, so it takes no part in telling them apart."""

    transformation: Any = dataclasses.field(compare=False, repr=False)


class _Optax(Optimizer):
    source: _Source = static()
    traced_init: Function | None = None
    traced_update: Function | None = None

    def _transformation(self) -> Any:
        return self.source.transformation

    def fitted(self, params: PyTree) -> Self:
        source = self.source.transformation
        init = Function.trace(source.init, params)
        try:
            update = Function.trace(
                source.update, params, init.shapes, params, open_literals=OPEN_LITERALS
            )
        except TypeError as error:
            if "keyword-only argument" not in str(error):
                raise
            raise ValueError(
                f"The optimizer needs more than a gradient and the parameters, as one with a line "
                f"search does ({error}). Use another, such as optax.adam(0.05)."
            ) from None
        return self.replace(traced_init=init, traced_update=update)

    def init(self, params: PyTree) -> PyTree:
        assert self.traced_init is not None
        return self.traced_init(params)

    def update(self, gradient: PyTree, state: PyTree, params: PyTree) -> PyTree:
        assert self.traced_update is not None
        return self.traced_update(gradient, state, params)

    def __repr__(self) -> str:
        return f"optax[{_described(self.source.transformation.update)}]"


def wrapped(value: object) -> object:
    """An optax `GradientTransformation` as an `Optimizer`, and anything else as it is."""
    is_optax = isinstance(value, tuple) and getattr(value, "_fields", ()) == ("init", "update")
    return _Optax(source=_Source(value)) if is_optax else value


def description(value: object) -> str | None:
    """The text by which a store knows an optax optimiser; None for anything else."""
    if not isinstance(optimizer := wrapped(value), _Optax):
        return None
    if not (optimizer.traced_init and optimizer.traced_update):
        return repr(optimizer)
    traces = optimizer.traced_init.fingerprint + optimizer.traced_update.fingerprint
    return f"{optimizer!r} {digest(traces.encode())}"


def _described(value: Any, depth: int = 12) -> str:
    """An optimiser's steps and their numbers, which optax keeps only in its closures."""
    inner = functools.partial(_described, depth=depth - 1)
    if value is None or depth == 0:
        return ""
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        is_number = value.ndim == 0 and isinstance(value.dtype, np.dtype)
        return str(value) if is_number else f"array {digest(value)[:6]}"
    if isinstance(value, int | float | str):
        return repr(value)
    if isinstance(optimizer := wrapped(value), _Optax):
        return inner(optimizer.source.transformation.update)
    if isinstance(value, functools.partial):
        return inner([value.func, value.args, value.keywords])
    if isinstance(value, list | tuple):
        return ", ".join(filter(None, map(inner, value)))
    if isinstance(value, dict):
        return ", ".join(f"{key}={text}" for key in value if (text := inner(value[key])))
    if not inspect.isfunction(value):
        return ""
    name, closure = value.__qualname__.partition(".")[0], inspect.getclosurevars(value)
    if not (value.__module__ or "").startswith("optax"):
        own = [value.__defaults__, {**closure.nonlocals, **closure.globals}]
        return f"function {digest((source_digest(value) + inner(own)).encode())[:6]}"
    if name in ("chain", "with_extra_args_support"):
        return inner(list(closure.nonlocals.values()))
    return f"{name}({inner(dict(closure.nonlocals))})"
