"""Functions known by what they compute, not by which Python object they are.

`jit` keyed on a function keeps the old value of a global that has since changed, and compiles
again for each new lambda. A `Function` is traced afresh and compared by its jaxpr, so it does
neither.
"""

import contextlib
import dataclasses
import functools
import gc
import hashlib
import inspect
import re
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar, cast

import jax
import numpy as np
from jax.extend import core

from jaxheur.core import callbacks as host_calls
from jaxheur.core.checks import is_key
from jaxheur.core.fresh_trace import fresh_trace
from jaxheur.core.precision import real
from jaxheur.core.struct import Struct, static
from jaxheur.core.types import PyTree

T = TypeVar("T")

_ARITHMETIC = frozenset({"add", "sub", "mul", "div", "min", "max", "lt", "le", "gt", "ge"})
"""Operations that are as fast with a variable operand as with a literal, unlike a power."""


_tracer = threading.RLock()


@contextlib.contextmanager
def tracing_alone() -> Iterator[None]:
    """Trace a whole program in less time.

    Threads that trace at once only hand the GIL back and forth, and none gets to compile. And the
    garbage collector would search a million new objects, nearly all of which live on.
    """
    with _tracer:
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_collecting:
                gc.enable()


def digest(tree: object) -> str:
    """A hash of the shapes, types and contents of a pytree's arrays."""
    hashed = hashlib.sha256()
    for leaf in jax.tree.leaves(tree):
        array = np.asarray(jax.random.key_data(leaf) if is_key(leaf) else leaf)
        hashed.update(_form(array.dtype, array.shape).encode())
        hashed.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return hashed.hexdigest()[:24]


@functools.lru_cache(maxsize=1024)
def _form(dtype: object, shape: tuple[int, ...]) -> str:
    """Cached, since NumPy is slow to name a type and every variable of a trace needs one."""
    return f"{dtype}{shape}"


def source_digest(function: Any) -> str:
    """A hash of a Python function's source, or of its name where it has none."""
    try:
        source = inspect.getsource(function)
    except (OSError, TypeError):
        code = getattr(function, "__code__", None)
        source = without_addresses((code.co_code, code.co_consts) if code else function)
    return hashlib.sha256(source.encode()).hexdigest()[:24]


def without_addresses(value: object) -> str:
    """`repr(value)`, less what differs from one process to the next."""
    return re.sub(r"0x[0-9a-f]{6,}", "", repr(value))


@dataclasses.dataclass(frozen=True)
class Graph:
    """A jaxpr that equals any other with the same operations, literals and inner constants."""

    jaxpr: Any = dataclasses.field(compare=False, repr=False)
    digest: str
    callbacks: tuple[object, ...]
    """Host functions that it calls. They are opaque, so they count by identity."""

    @classmethod
    def of(cls, jaxpr: core.Jaxpr) -> Self:
        text, callbacks = _identity(jaxpr)
        if callbacks and real() == np.float64:
            jaxpr = host_calls.in_words(jaxpr)
        return cls(jaxpr, text, callbacks)

    @property
    def primitives(self) -> frozenset[str]:
        """The names of its operations, at any depth."""
        return _primitives(self.jaxpr)


def per_jaxpr(function: Callable[[core.Jaxpr], T]) -> Callable[[core.Jaxpr], T]:
    """Remember results while their jaxpr lives. JAX reuses those of a user's jitted helpers."""
    known: weakref.WeakKeyDictionary[core.Jaxpr, T] = weakref.WeakKeyDictionary()

    def remembering(jaxpr: core.Jaxpr) -> T:
        if jaxpr not in known:
            known[jaxpr] = function(jaxpr)
        return known[jaxpr]

    return remembering


@per_jaxpr
def _identity(jaxpr: core.Jaxpr) -> tuple[str, tuple[object, ...]]:
    callbacks: list[object] = []
    text = "\n".join(_tokens(jaxpr, callbacks))
    return hashlib.sha256(text.encode()).hexdigest()[:24], tuple(callbacks)


@per_jaxpr
def _primitives(jaxpr: core.Jaxpr) -> frozenset[str]:
    own = frozenset(equation.primitive.name for equation in jaxpr.eqns)
    return own.union(*map(_primitives, core.subjaxprs(jaxpr)))


def _tokens(jaxpr: core.Jaxpr, callbacks: list[object]) -> Iterator[str]:
    numbers: dict[core.Var, int] = {}

    def name(atom: Any) -> str:
        if isinstance(atom, core.Literal):
            return digest(atom.val)
        return f"{numbers.setdefault(atom, len(numbers))}:{_form(atom.aval.dtype, atom.aval.shape)}"

    def setting(value: object) -> Iterator[str]:
        if isinstance(value, core.ClosedJaxpr | core.Jaxpr):
            text, inner_callbacks = _identity(cast(core.Jaxpr, getattr(value, "jaxpr", value)))
            callbacks.extend(inner_callbacks)
            yield text + digest(getattr(value, "consts", []))
        elif isinstance(value, np.ndarray | jax.Array):
            yield digest(value)
        elif isinstance(value, tuple | list):
            yield f"{len(value)} items"
            for item in value:
                yield from setting(item)
        else:
            yield without_addresses(value)

    yield from map(name, (*jaxpr.constvars, *jaxpr.invars))
    for equation in jaxpr.eqns:
        yield equation.primitive.name
        yield from map(name, equation.invars)
        yield from (name(var) for var in equation.outvars if hasattr(var.aval, "dtype"))
        for key, value in sorted(equation.params.items()):
            if key == "callback":
                callbacks.append(value)
                yield source_digest(getattr(value, "callback_func", value))
            elif key != "name":
                yield key
                yield from setting(value)
    yield from map(name, jaxpr.outvars)


def _lift_literals(
    jaxpr: core.Jaxpr, most: int
) -> tuple[list[core.JaxprEqn], dict[core.Var, np.ndarray]]:
    """The equations with variables in place of literals, and the value of each such variable.

    What does not depend on the inputs keeps its literals, so that XLA can still fold it.
    """
    equations, varying = list(jaxpr.eqns), set(jaxpr.invars)
    numbers: dict[core.Var, np.ndarray] = {}
    for index, equation in enumerate(equations):
        if len(numbers) == most:
            break
        if not any(isinstance(atom, core.Var) and atom in varying for atom in equation.invars):
            continue
        varying.update(equation.outvars)
        operands = list(equation.invars) if equation.primitive.name in _ARITHMETIC else []
        for place, atom in enumerate(operands):
            if isinstance(atom, core.Literal):
                operands[place] = variable = core.Var(atom.aval)
                numbers[variable] = np.asarray(
                    atom.val, cast(jax.core.ShapedArray, atom.aval).dtype
                )
                equations[index] = equation.replace(invars=operands)
    return equations, numbers


class Function(Struct):
    """A traced function. The arrays that it closes over are leaves, so they are not compiled in."""

    graph: Graph = static()
    outputs: jax.tree_util.PyTreeDef = static()
    constants: list[Any]

    @classmethod
    def trace(
        cls, function: Callable[..., object], *examples: object, open_literals: int = 0
    ) -> Self:
        """Up to `open_literals` of the numbers in its arithmetic become leaves as well."""
        closed, shapes = fresh_trace(function, *examples)
        jaxpr = closed.jaxpr
        equations, numbers = _lift_literals(jaxpr, open_literals)
        constants = [*closed.consts, *numbers.values()]
        bare = core.Jaxpr(
            [],
            [*jaxpr.constvars, *numbers, *jaxpr.invars],
            jaxpr.outvars,
            equations,
            jaxpr.effects,
            jaxpr.debug_info.with_unknown_names(),
        )
        return cls(graph=Graph.of(bare), outputs=jax.tree.structure(shapes), constants=constants)

    def __call__(self, *arguments: object) -> PyTree:
        flat = jax.core.eval_jaxpr(
            self.graph.jaxpr, [], *self.constants, *jax.tree.leaves(arguments)
        )
        return jax.tree.unflatten(self.outputs, flat)

    @property
    def shapes(self) -> PyTree:
        """The shapes and types of what it returns."""
        avals = (atom.aval for atom in self.graph.jaxpr.outvars)
        return self.outputs.unflatten(jax.ShapeDtypeStruct(a.shape, a.dtype) for a in avals)

    @property
    def fingerprint(self) -> str:
        """Identifies the computation and its data, in any process with this version of JAX."""
        return f"{self.graph.digest}-{digest(self.constants)}"
