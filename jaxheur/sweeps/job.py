"""What the runs of one group share, in a form that can be sent to a worker."""

import dataclasses
import functools
import threading
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxheur.core.algorithm import Algorithm
from jaxheur.core.tracing import Function
from jaxheur.engine import compiling, generation
from jaxheur.engine.appetite import Appetite
from jaxheur.engine.budget import Budget
from jaxheur.engine.generation import Run
from jaxheur.engine.history import Recording
from jaxheur.engine.loop import Snapshot, advance
from jaxheur.engine.objective import Objective
from jaxheur.engine.problem import Problem
from jaxheur.engine.record import Summary
from jaxheur.engine.setup import Setup, prepare
from jaxheur.engine.stopping import Stop
from jaxheur.host.python_objective import fingerprint, is_hosted


class Inputs(NamedTuple):
    """What differs from run to run. Every array has a leading axis of runs."""

    words: Any
    numbers: list[Any]
    """The algorithm's leaves: all of them, so that any grid of numbers runs the same program."""
    args: list[Any] | None
    x0: Any


@dataclasses.dataclass(frozen=True)
class Job:
    """A problem and a configured algorithm. Use it in the sweep's precision."""

    problem: Problem
    algorithm: Algorithm
    budget: Budget
    rules: tuple[Stop, ...]
    targets: Any
    x0: Any
    recording: Recording
    precision: str
    objective: Objective | None = None
    """The problem, traced. It does not travel: a worker traces for itself."""
    journals: Path | None = None
    """Where a Python objective's evaluations are kept. Nor does this: workers share no disk."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Job, tuple(getattr(self, field.name) for field in dataclasses.fields(self)[:-2])

    @property
    def hosted(self) -> bool:
        """Whether it is evaluated in Python, one run at a time."""
        return is_hosted(self.problem)

    @property
    def objective_fingerprint(self) -> str:
        traced = self.setup.objective
        return fingerprint(self.problem) if traced is None else traced.function.fingerprint

    @functools.cached_property
    def setup(self) -> Setup:
        return prepare(
            self.problem,
            None if self.hosted else self.objective or Objective.trace(self.problem),
            self.algorithm,
            self.budget,
            stop=self.rules,
            targets=self.targets,
            x0=self.x0,
            keeps_population=self.recording.populations,
        )

    @functools.cached_property
    def marks(self) -> np.ndarray:
        return self.recording.marks(int(self.setup.generations))

    @functools.cached_property
    def code(self) -> "Code":
        """Shared by all jobs that run the same program."""
        key = ("sweep", compiling.program_key(self.setup))
        return compiling.cached(key, lambda: Code(self.setup))  # type: ignore[no-any-return]


class Code:
    """The program that advances a block of runs, and what tracing it shows."""

    def __init__(self, setup: Setup) -> None:
        traced: Function = compiling.trace_code(setup)
        self.fingerprint = traced.fingerprint
        self.appetite = Appetite.of(traced.graph)
        self.run_shapes, self.summary_shapes = traced.shapes
        self.jitted = compiling.jit(advance_block, setup)
        self._compiled: set[Any] = set()
        self._lock = threading.Lock()

    def blank(self, block: int) -> Run:
        """A stand-in for the state of runs that have not started."""
        return jax.tree.map(lambda s: np.zeros((block, *s.shape), s.dtype), self.run_shapes)  # type: ignore[no-any-return]

    def __call__(self, device: Any, *arguments: Any) -> tuple[Run, Summary, Snapshot]:
        _, inputs, _, _, marks = arguments
        variant = device, len(inputs.words), len(marks), inputs.args is None, inputs.x0 is None
        if variant not in self._compiled:
            with self._lock:  # Or each thread would compile its own copy.
                self.jitted.lower(*arguments).compile()
                self._compiled.add(variant)
        return self.jitted(*arguments)  # type: ignore[no-any-return]


def advance_block(
    shared: Setup, inputs: Inputs, runs: Run, done: jax.Array, marks: jax.Array
) -> tuple[Run, Summary, Snapshot]:
    """Advance a block from generation `done` through `marks`. At 0, start it."""

    def one(inputs: Inputs, run: Run) -> tuple[Run, Summary, Snapshot]:
        algorithm = jax.tree.unflatten(jax.tree.structure(shared.algorithm), inputs.numbers)
        setup = shared.replace(algorithm=algorithm)
        if inputs.args is not None and shared.objective:
            setup = setup.replace(objective=shared.objective.replace(args=inputs.args))
        if inputs.x0 is not None:
            setup = setup.replace(x0=inputs.x0)
        run = lax.cond(done == 0, lambda: generation.start(setup, inputs.words), lambda: run)
        run, snapshots = advance(setup, run, jnp.maximum(done, 1), marks)
        return run, generation.summary(setup, run), snapshots

    return jax.vmap(one)(inputs, runs)
