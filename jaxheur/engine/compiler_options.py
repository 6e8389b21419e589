"""The options that XLA gets for a program. They are internal to it, so any may be refused."""

import re
from collections.abc import Callable
from typing import TypeVar

import jax

from jaxheur.core import backend
from jaxheur.engine import memory
from jaxheur.engine.setup import Setup

LONGEST_PLAIN_SUM = 1024
LONGEST_PLAIN_GENOME = 16_384
SHARED_OUT_FROM = 2**17
GPU_OPTIONS: dict[str, bool | int | str] = {"xla_gpu_exclude_nondeterministic_ops": True}
"""Or sums by atomics, and kernels that are picked by timing, would vary from run to run."""
QUICK_OPTIONS: dict[str, bool | int | str] = {
    "xla_backend_optimization_level": 1,
    "xla_cpu_use_fusion_emitters": False,
}
"""These halve the time to compile, and slow down only kernels that are large."""
LIGHT_WORK, LIGHT_DIM = 20_000, 32

T = TypeVar("T")
Options = dict[str, bool | int | str]

_refused: set[str] = set()


def options_for(setup: Setup, primitives: frozenset[str], is_block: bool) -> Options:
    """The options for runs of `setup`, in which the user's code has these operations."""
    return _cpu_options(setup, primitives, is_block) if backend.on_cpu() else GPU_OPTIONS


def with_accepted(options: Options, compiled: Callable[[Options], T]) -> T:
    """`compiled(options)`, less each option that XLA refuses by name."""
    while True:
        accepted = {name: value for name, value in options.items() if name not in _refused}
        try:
            return compiled(accepted)
        except jax.errors.JaxRuntimeError as error:
            if not (named := accepted.keys() & re.findall(r"\w+", str(error))):
                raise
            _refused.update(named)


def _cpu_options(setup: Setup, primitives: frozenset[str], is_block: bool) -> Options:
    options: Options = {}
    # A small run is quickest on one thread. A large one must not be compiled as one serial kernel.
    small = memory.elements_in_run(setup) < SHARED_OUT_FROM
    skipped = ["cpu-parallel-task-assigner" if small else "small-while-loop-hoisting"]
    if is_block:  # Whether this applies, and so the rounding, depends on all that shares the loop.
        skipped.append("small-while-loop-hoisting")
    if not is_block and _is_mostly_compiling(setup):
        options |= QUICK_OPTIONS
    before_0_12 = jax.__version_info__ < (0, 12)
    # Before 0.12, XLA computes a wrong arctangent in 512-bit vectors.
    if not (before_0_12 and primitives & {"atan", "atan2"}):
        options["xla_cpu_prefer_vector_width"] = 512
    if before_0_12:
        # The first pass drops optimisation barriers before fusion; the second fails on them.
        skipped += ["cse_barrier_expander", "small-while-loop-hoisting"]
    plain = max(LONGEST_PLAIN_SUM, min(setup.space.dim, LONGEST_PLAIN_GENOME))
    if not setup.objective or setup.objective.cost_estimate.largest_reduction <= plain:
        # Library calls and reduction trees pay for long sums, and cost dearly on short ones.
        options["xla_cpu_experimental_ynn_fusion_type"] = ""
        skipped.append("tree_reduction_rewriter")
    return {**options, "xla_disable_hlo_passes": ",".join(dict.fromkeys(skipped))}


def _is_mostly_compiling(setup: Setup) -> bool:
    """Whether one run is a long program of small kernels."""
    is_light = not setup.objective or setup.objective.cost_estimate.work <= LIGHT_WORK
    return setup.algorithm._compiles_slowly and is_light and setup.space.dim <= LIGHT_DIM
