"""Functions of a run, compiled for the arguments that they are called with."""

import dataclasses
import functools
import threading
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar, cast

import jax
from jax._src.config import trace_context  # The settings that `jit` is keyed on.

from jaxheur.core import backend, disk_cache
from jaxheur.core.checks import at_top_level
from jaxheur.core.layout import row_major
from jaxheur.core.memory_cache import Cache
from jaxheur.core.struct import all_built_in, structs
from jaxheur.core.tracing import Function
from jaxheur.core.types import Array, PyTree
from jaxheur.engine import disk_keys, executables, memory
from jaxheur.engine.compiler_options import Options, options_for
from jaxheur.engine.outline import users_code
from jaxheur.engine.setup import Setup

MOST_LOADED = 64
"""Machine code takes up to 500 memory maps a program, and Linux allows a process 65,530."""

T = TypeVar("T")


_loaded = Cache(MOST_LOADED)


class Program(Generic[T]):
    """`function` for runs of these setups. Its machine code may be dropped, and is then remade.

    A function that advances a block is named by `block`, and any other by its own name.
    """

    def __init__(self, function: Callable[..., T], *setups: Setup, block: str = "") -> None:
        self._function, self._algorithm = function, type(setups[0].algorithm).__name__
        self.options = options(setups[0], bool(block)) if at_top_level() else {}
        self._identity = None
        # Only tracing can identify a user's class.
        if at_top_level() and disk_cache.folder() and all_built_in(setups):
            functions = (node for node in structs(setups) if isinstance(node, Function))
            name = block or f"{function.__module__}.{function.__name__}"
            if (lowered := disk_keys.lowerings(functions)) is not None:
                self._identity = name + lowered

    def traced(self, *arguments: PyTree) -> T:
        """The function itself, for a caller that is being traced."""
        with backend.exact_products():
            return self._function(*arguments)

    @functools.cached_property
    def jitted(self) -> Callable[..., T]:
        """The same inside the user's own program, traced only once."""
        return jax.jit(backend.inlined()(lambda *arguments: self.traced(*arguments)))

    def __call__(self, *arguments: PyTree, meanwhile: executables.Meanwhile | None = None) -> T:
        leaves, structure = jax.tree.flatten(arguments)
        with jax.disable_jit(False):
            return self.compiled(structure, leaves, meanwhile)(*leaves)

    def compiled(
        self,
        structure: PyTree,
        leaves: Sequence[Array],
        meanwhile: executables.Meanwhile | None = None,
    ) -> Callable[..., T]:
        """The machine code for the leaves of such arguments. It is refused if it cannot fit."""
        device = backend.devices()[0]
        forms = tuple((a.shape, a.dtype, executables.placement(a, device)) for a in leaves)
        loaded = _loaded((self, device, structure, forms, trace_context()), _Loaded)
        with loaded.lock:  # Or each thread would compile its own copy.
            if loaded.code is None:

                def program(*leaves: Array) -> T:
                    # A result in another layout would be misread, transposed, by the next program.
                    results = self.traced(*structure.unflatten(leaves))
                    return cast(T, jax.tree.map(row_major, results))

                known_as = self._identity and f"{self._identity}{structure}{forms}"
                code = executables.executable(program, leaves, self.options, known_as, meanwhile)
                memory.require_program(self._algorithm, code)
                loaded.code = code
        return loaded.code


@dataclasses.dataclass
class _Loaded:
    code: jax.stages.Compiled | None = None
    lock: threading.Lock = dataclasses.field(default_factory=threading.Lock)


def options(setup: Setup, is_block: bool) -> Options:
    """The compiler's options for runs of `setup`."""
    return options_for(setup, users_primitives(setup), is_block)


def users_primitives(setup: Setup) -> frozenset[str]:
    """The names of the operations in the user's functions and classes."""
    graphs = [node.graph for node in structs(setup) if isinstance(node, Function)]
    primitives = [*(g.primitives for g in graphs), *(c.primitives for c in users_code(setup))]
    return frozenset().union(*primitives)
