"""The compiled program that advances a block of runs."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxheur.core import backend
from jaxheur.core.layout import SHORT_LOOP, laid_out, runs_innermost
from jaxheur.core.types import PyTree
from jaxheur.engine import compiling, generation
from jaxheur.engine.cost_estimate import CostEstimate
from jaxheur.engine.generation import RunState
from jaxheur.engine.history import Snapshot, Window
from jaxheur.engine.keys import with_keys, without_keys
from jaxheur.engine.loop import advance
from jaxheur.engine.record import Summary
from jaxheur.engine.setup import Setup
from jaxheur.engine.snapshots import snapshot


class Inputs(NamedTuple):
    """What differs from run to run. Every array has a leading axis of runs."""

    words: PyTree
    numbers: list[np.ndarray]
    """The algorithm's leaves: all of them, so that any grid of numbers runs the same program."""
    args: list[np.ndarray] | None
    hints: dict[str, np.ndarray]
    x0: np.ndarray | None

    def put_into(self, shared: Setup) -> Setup:
        """The setup of one run, whose inputs have no leading axis."""
        setup = shared.replace(
            algorithm=jax.tree.unflatten(jax.tree.structure(shared.algorithm), self.numbers),
            hints=shared.hints | self.hints,
            x0=shared.x0 if self.x0 is None else self.x0,
        )
        if self.args is None or shared.objective is None:
            return setup
        return setup.replace(objective=shared.objective.replace(args=self.args))


class BlockProgram:
    """The program, and what tracing it shows."""

    def __init__(self, setup: Setup) -> None:
        traced = compiling.trace_code(setup)
        self.fingerprint = traced.fingerprint
        self.cost_estimate = CostEstimate.of(traced.graph)
        self.typed_run, self.summary_shapes = traced.shapes
        self.run_shapes = jax.eval_shape(without_keys, self.typed_run)
        """A run outside the program, where any keys in its state are plain words."""
        self.snapshot_shapes = jax.eval_shape(snapshot, setup, self.typed_run)
        lengths = setup.algorithm.population, setup.space.dim, self.cost_estimate.deepest_reduction
        self.is_narrow = backend.on_cpu() and max(lengths) < SHORT_LOOP
        """Whether no axis of a run fills vector units, so that they must work across runs."""
        advancing = functools.partial(advance_block, self.is_narrow, self.typed_run)
        self.compiled = compiling.Program(advancing, setup)

    def blank(self, block: int) -> RunState:
        """A stand-in for the state of runs that have not started."""
        runs: RunState = jax.tree.map(
            lambda s: np.zeros((block, *s.shape), s.dtype), self.run_shapes
        )
        return runs

    def __call__(
        self,
        device: backend.Device,
        shared: Setup,
        inputs: Inputs,
        runs: RunState | None,
        done: np.int32,
        window: Window,
    ) -> tuple[RunState, Summary, Snapshot]:
        variant = device, len(inputs.words), len(window.generations), jax.tree.structure(inputs)
        return self.compiled(shared, inputs, runs, done, window, variant=variant)


def advance_block(
    is_narrow: bool,
    like: RunState,
    shared: Setup,
    inputs: Inputs,
    runs: RunState,
    done: jax.Array,
    window: Window,
) -> tuple[RunState, Summary, Snapshot]:
    """Advance a block from generation `done` through the `window`. At 0, start it."""

    def one(inputs: Inputs, run: RunState) -> tuple[RunState, Summary, Snapshot]:
        setup = inputs.put_into(shared)
        started = lax.cond(
            done == 0,
            lambda: laid_out(generation.start(setup, inputs.words)),
            lambda: laid_out(with_keys(run, like)),
        )
        # Only a replay reads a stopped run's state. Its block is one run, so the loop ends there.
        ended, snapshots = advance(
            setup, laid_out(started), jnp.maximum(done, 1), window, keeps_search=False
        )
        return without_keys(ended), generation.summary(setup, ended), snapshots

    with runs_innermost(is_narrow and len(inputs.words) >= SHORT_LOOP):
        return jax.vmap(one)(inputs, runs)
