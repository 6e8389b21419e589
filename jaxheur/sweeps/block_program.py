"""The compiled program that advances a block of runs."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jax import lax

from jaxheur.core import backend
from jaxheur.core.layout import SHORT_LOOP, laid_out, memory_order, runs_innermost
from jaxheur.core.memory_cache import cached
from jaxheur.core.types import Array, PyTree
from jaxheur.engine import generation
from jaxheur.engine.compiling import Program
from jaxheur.engine.generation import RunState
from jaxheur.engine.history import Snapshot, Window
from jaxheur.engine.keys import with_keys, without_keys
from jaxheur.engine.loop import advance, advance_in_chunks
from jaxheur.engine.one_of import OneOf
from jaxheur.engine.outline import Outline, outline_of, without_operators
from jaxheur.engine.record import Summary
from jaxheur.engine.setup import Setup
from jaxheur.sweeps import series
from jaxheur.sweeps.loop_form import Loop
from jaxheur.sweeps.sharing import Member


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
        structure = jax.tree.structure((shared.algorithm, shared.algorithms))
        index = [shared.algorithms.index] if shared.algorithms else []
        algorithm, algorithms = jax.tree.unflatten(structure, [*self.numbers, *index])
        setup = shared.replace(
            algorithm=algorithm,
            algorithms=algorithms,
            hints=shared.hints | self.hints,
            x0=shared.x0 if self.x0 is None else self.x0,
        )
        if self.args is not None and shared.objectives:
            return setup.replace(objectives=shared.objectives.replace(changes={"args": self.args}))
        if self.args is not None and shared.objective:
            return setup.replace(objective=shared.objective.replace(args=self.args))
        return setup


class BlockProgram:
    """The program that some members of one frame share."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.objectives = tuple(dict.fromkeys(m.objective for m in members if m.objective))
        self.algorithms = tuple(dict.fromkeys(m.algorithm for m in members if m.algorithm))
        self._form = _Form(outline_of(members[0].setup), members[0].loop)
        advancing = functools.partial(_advance_block, self._form)
        setups = (member.setup for member in members)
        self.compiled = Program(advancing, *setups, block=repr(self._form.loop))

    @classmethod
    def of(cls, members: Sequence[Member]) -> "BlockProgram":
        """The one that was made for these members before, if it is still at hand."""
        members = series.with_earlier(members)
        branches = dict.fromkeys(own for m in members for own in (m.objective, m.algorithm))
        return cached(("block", members[0].frame, *branches), lambda: cls(members))

    def arguments(self, setup: Setup, inputs: Inputs) -> tuple[Setup, Inputs]:
        """A member's setup and inputs, in the form that all members have in common."""
        if self.objectives:
            objectives = OneOf.of(self.objectives, setup.objective)
            setup = setup.replace(objective=None, objectives=objectives)
        if self.algorithms:
            algorithms, runs = OneOf.of(self.algorithms, setup.algorithm), len(inputs.words)
            each = jax.tree.unflatten(jax.tree.structure(setup.algorithm), inputs.numbers)
            numbers = without_operators(each), algorithms.pooled(inputs.numbers, (runs,))
            inputs = inputs._replace(numbers=jax.tree.leaves(numbers))
            bare = without_operators(setup.algorithm)
            setup = setup.replace(algorithm=bare, algorithms=algorithms)
        return setup, inputs

    def blank(self, block: int) -> RunState:
        """A stand-in for the packed state of runs that have not started."""
        shapes = self._form.outline.run_shapes
        return self.packed(jax.tree.map(lambda s: np.zeros((block, *s.shape), s.dtype), shapes))

    def packed(self, runs: RunState) -> RunState:
        """A block's state as the program takes and returns it, which saves transposing it there."""
        return self._form.transposed(runs, len(runs.key), back=False)

    def unpacked(self, state: RunState, block: int) -> RunState:
        """The inverse of `packed`, in NumPy."""
        return self._form.transposed(jax.device_get(state), block, back=True)

    def __call__(
        self,
        shared: "Shared",
        inputs: Inputs,
        runs: RunState | None,
        done: np.int32,
        window: Window,
    ) -> tuple[RunState, Summary, Snapshot]:
        own = inputs, runs, done, window
        with jax.disable_jit(False):
            if shared.code is None:
                leaves, structure = jax.tree.flatten((shared.setup, *own))
                shared.code = self.compiled.compiled(structure, leaves)
            return shared.code(*shared.leaves, *jax.tree.leaves(own))


class Shared:
    """What the calls for some blocks have in common, prepared once. A block takes milliseconds."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.leaves = setup, jax.tree.leaves(setup)
        self.code: Callable[..., tuple[RunState, Summary, Snapshot]] | None = None


class _Form(NamedTuple):
    outline: Outline
    loop: Loop

    def has_runs_inside(self, block: int) -> bool:
        return self.loop.is_narrow and block >= SHORT_LOOP

    def transposed(self, runs: RunState, block: int, back: bool) -> RunState:
        def one(array: Array, like: jax.ShapeDtypeStruct) -> Array:
            order = memory_order(like.shape, self.has_runs_inside(block))
            return array.transpose(np.argsort(order).tolist() if back else order)

        return jax.tree.map(one, runs, self.outline.run_shapes) if backend.on_cpu() else runs


def _advance_block(
    form: _Form, shared: Setup, inputs: Inputs, runs: RunState, done: jax.Array, window: Window
) -> tuple[RunState, Summary, Snapshot]:
    """Advance a block from generation `done` through the `window`. At 0, start it.

    The snapshots have the runs on their second axis.
    """

    def one(inputs: Inputs, run: RunState) -> tuple[RunState, Summary, Snapshot]:
        setup = inputs.put_into(shared)
        start = jax.jit(lambda: laid_out(generation.start(setup, inputs.words)))
        run = laid_out(with_keys(run, form.outline.typed_run))
        branches = lambda: (np.int32(1), start()), lambda: (done, laid_out(run))
        first, started = lax.switch(done, branches)  # It clamps the index.
        # Only a replay reads a stopped run's state. Its block is one run, so the loop ends there.
        loop = advance_in_chunks if form.loop.is_chunked else advance
        ended, snapshots = loop(setup, laid_out(started), first, window, keeps_search=False)
        return without_keys(laid_out(ended)), generation.summary(setup, ended), snapshots

    block = len(inputs.words)
    with runs_innermost(form.has_runs_inside(block)):
        runs = form.transposed(runs, block, back=True)
        runs, summary, snapshots = jax.vmap(one, out_axes=(0, 0, 1))(inputs, runs)
    return form.transposed(runs, block, back=False), summary, snapshots
