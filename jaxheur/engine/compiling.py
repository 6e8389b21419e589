"""Compiled programs: their options, and a bounded cache that never serves a stale one."""

import dataclasses
import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Generic, TypeVar, cast

import jax
import numpy as np

from jaxheur.core import backend
from jaxheur.core.checks import at_top_level
from jaxheur.core.evaluation import Evaluation
from jaxheur.core.struct import all_built_in, structs
from jaxheur.core.tracing import Function
from jaxheur.core.types import PyTree
from jaxheur.engine import generation, memory
from jaxheur.engine.generation import RunState
from jaxheur.engine.record import Summary
from jaxheur.engine.setup import Setup

MOST_PROGRAMS = 256
MOST_LOADED = 64
"""Machine code takes up to 500 memory maps a program, and Linux allows a process 65,530."""
LONGEST_PLAIN_SUM = 1024
LONGEST_PLAIN_GENOME = 16_384
SHARED_OUT_FROM = 2**17
GPU_OPTIONS = {"xla_gpu_exclude_nondeterministic_ops": True}
"""Or sums by atomics, and kernels that are picked by timing, would vary from run to run."""

T = TypeVar("T")
Options = Mapping[str, bool | int | str]


def signature(tree: PyTree) -> Hashable:
    """A pytree's structure and its leaves' shapes and types."""
    leaves, structure = jax.tree.flatten(tree)
    return structure, tuple((leaf.shape, leaf.dtype) for leaf in leaves)


def trace_code(setup: Setup, warm: PyTree = None) -> Function:
    """A start and a step, traced afresh: all the code that a run of `setup` executes."""

    def two_generations(setup: Setup, words: jax.Array, warm: PyTree) -> tuple[RunState, Summary]:
        if setup.objective is None:
            x, _ = generation.propose_first(setup, words, warm)
            outcome = Evaluation(x[:, 0] * setup.tolerance)
            run = generation.absorb_first(setup, words, x, outcome, warm)
            (x, _), run = generation.propose(setup, run, setup.generations)
            run = generation.absorb(setup, run, setup.generations, x, outcome)
        else:
            run = generation.step(setup, generation.start(setup, words, warm), setup.generations)
        return run, generation.summary(setup, run)

    return Function.trace(two_generations, setup, np.zeros(2, np.uint32), warm)


def program_key(setup: Setup, warm: PyTree = None) -> Hashable:
    """What a program for `setup` depends on. A user's classes can change, so they are traced."""
    code = trace_code(setup, warm) if _has_users_classes(setup) else None
    return backend.platform(), signature((setup, warm)), code and (code.graph, code.fingerprint)


def _has_users_classes(setup: Setup) -> bool:
    return not all_built_in((setup.algorithm, setup.rules))


class Cache:
    """Keeps the values that were used last."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.RLock()
        self._values: OrderedDict[Hashable, object] = OrderedDict()

    def __call__(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make()` gave for this key before, or gives now."""
        with self._lock:
            if key not in self._values:
                self._values[key] = make()
                if len(self._values) > self._size:
                    self._values.popitem(last=False)
            self._values.move_to_end(key)
            return cast(T, self._values[key])


cached = Cache(MOST_PROGRAMS)
_loaded = Cache(MOST_LOADED)
_refused_options: set[str] = set()
"""Options that this XLA does not take. They are internal to it, and any release may rename one."""


class Program(Generic[T]):
    """`function` for runs of `setup`. Its machine code may be dropped, and is then made again."""

    def __init__(self, function: Callable[..., T], setup: Setup) -> None:
        self._function, self._name = function, type(setup.algorithm).__name__
        self._is_whole = at_top_level()
        self._options = _compiler_options(setup) if self._is_whole else {}

    def jit(self) -> jax.stages.Wrapped:
        """The function jitted, with nothing shared with an earlier `jit` of it."""

        def program(*arguments: PyTree) -> T:
            with backend.exact_products():
                return self._function(*arguments)

        options = {k: v for k, v in self._options.items() if k not in _refused_options}
        return jax.jit(program, compiler_options=options or None)

    def __call__(self, *arguments: PyTree, variant: Hashable = None) -> T:
        """Each `variant` of the arguments is compiled once, and refused if it cannot fit."""
        loaded = _loaded((self, variant), lambda: _Loaded(self.jit(), not self._is_whole))
        with loaded.lock:  # Or each thread would compile its own copy.
            if not loaded.is_checked:
                memory.require_program(self._name, self._compile(loaded, arguments))
                loaded.is_checked = True
        return cast(T, loaded.jitted(*arguments))

    def _compile(self, loaded: "_Loaded", arguments: tuple[object, ...]) -> jax.stages.Compiled:
        """Compile, leaving out each option that XLA refuses by name."""
        suspects = set(self._options)
        while True:
            try:
                return loaded.jitted.lower(*arguments).compile()
            except jax.errors.JaxRuntimeError as error:
                if not (named := suspects.intersection(re.findall(r"\w+", str(error)))):
                    raise
                suspects -= named
                _refused_options.update(named)
                loaded.jitted = self.jit()


@dataclasses.dataclass
class _Loaded:
    jitted: jax.stages.Wrapped
    is_checked: bool
    lock: threading.Lock = dataclasses.field(default_factory=threading.Lock)


def _compiler_options(setup: Setup) -> Options:
    return _cpu_options(setup) if backend.on_cpu() else GPU_OPTIONS


def _cpu_options(setup: Setup) -> Options:
    options: dict[str, int | str] = {}
    # A small run is quickest on one thread. A large one must not be compiled as one serial kernel.
    small = memory.elements_in_run(setup) < SHARED_OUT_FROM
    skipped = ["cpu-parallel-task-assigner" if small else "small-while-loop-hoisting"]
    before_0_12 = jax.__version_info__ < (0, 12)
    # Before 0.12, XLA computes a wrong arctangent in 512-bit vectors.
    if not (before_0_12 and _users_primitives(setup) & {"atan", "atan2"}):
        options["xla_cpu_prefer_vector_width"] = 512
    if before_0_12:
        # The first pass drops optimisation barriers before fusion; the second fails on them.
        skipped += ["cse_barrier_expander", "small-while-loop-hoisting"]
    plain = max(LONGEST_PLAIN_SUM, min(setup.space.dim, LONGEST_PLAIN_GENOME))
    if not setup.objective or setup.objective.cost_estimate.largest_reduction <= plain:
        # Library calls and reduction trees pay for long sums, and cost dearly on short ones.
        options["xla_cpu_experimental_ynn_fusion_type"] = ""
        skipped.append("tree_reduction_rewriter")
    return {**options, "xla_disable_hlo_passes": ",".join(skipped)}


def _users_primitives(setup: Setup) -> frozenset[str]:
    """The operations in the objective, and in whatever else the user wrote."""
    written = [trace_code(setup)] if _has_users_classes(setup) else structs(setup)
    return frozenset().union(*(f.graph.primitives for f in written if isinstance(f, Function)))
