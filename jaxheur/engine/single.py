"""One compiled run: in rounds, or inside the user's own `jit` as one loop."""

import dataclasses
from contextlib import AbstractContextManager

import jax
import numpy as np

from jaxheur.core import precision
from jaxheur.core.memory_cache import cached
from jaxheur.core.status import Status
from jaxheur.core.types import Array, PyTree
from jaxheur.engine import generation
from jaxheur.engine.compiling import Program
from jaxheur.engine.driver import Pace
from jaxheur.engine.generation import RunState
from jaxheur.engine.history import SaveAt, Snapshot, Window
from jaxheur.engine.loop import advance
from jaxheur.engine.outline import program_key
from jaxheur.engine.record import Summary
from jaxheur.engine.setup import Setup

SNAPSHOTS_PER_ROUND = 1024
_OF_UNKNOWN_COST = frozenset({"while", "pure_callback", "io_callback"})


def whole_run(
    setup: Setup, words: Array, warm: PyTree, save_at: SaveAt
) -> tuple[RunState, Summary, Snapshot]:
    """A run from start to end, for a caller that is being traced."""
    key = "whole", program_key(setup, warm)
    program = cached(key, lambda: Program(_whole, setup))
    window = save_at.window(0, int(setup.generations), len(save_at))
    run, summary, history = program.jitted(setup, words, warm, window)
    return run, summary, {name: rows[: len(save_at)] for name, rows in history.items()}


def _whole(
    setup: Setup, words: jax.Array, warm: PyTree, window: Window
) -> tuple[RunState, Summary, Snapshot]:
    started = generation.start(setup, words, warm)
    # Under the user's `vmap`, the loop goes on after a run has stopped.
    run, snapshots = advance(setup, started, np.int32(1), window, keeps_search=True)
    return run, generation.summary(setup, run), snapshots


def _round(
    setup: Setup, run: RunState, window: Window, cause: jax.Array
) -> tuple[RunState, Summary, Snapshot]:
    run, snapshots = advance(setup, run, run.record.generations, window, keeps_search=False)
    return run, generation.summary(setup, run, cause), snapshots


@dataclasses.dataclass
class _Programs:
    start: Program[RunState]
    round: Program[tuple[RunState, Summary, Snapshot]]
    pace: Pace


class SingleRun:
    """A `Runner` of one run. If it `pauses`, each snapshot ends a round."""

    summary: Summary

    def __init__(
        self, setup: Setup, words: Array, warm: PyTree, save_at: SaveAt, pauses: bool
    ) -> None:
        assert setup.objective is not None
        self.setup, self.words, self.warm, self.save_at = setup, words, warm, save_at
        self.pauses, self.done, self.finished = pauses, 0, False
        self.run: RunState | None = None
        self.history: dict[str, np.ndarray] = {}
        with self.working():
            self._programs: _Programs = cached(
                ("single", program_key(setup, warm)),
                lambda: _Programs(Program(generation.start, setup), Program(_round, setup), Pace()),
            )
        # The same program may take far longer on other data.
        varies = _OF_UNKNOWN_COST & setup.objective.function.graph.primitives
        self.pace = Pace() if varies else self._programs.pace

    def working(self) -> AbstractContextManager[object]:
        """Its precision. Between rounds, the user's own setting holds."""
        return precision.using(self.setup.tolerance.dtype.name)

    def advance(self, most: int, cause: Status = Status.RUNNING) -> None:
        """Go on for at most so many generations. A `cause` then ends the run."""
        setup, save_at = self.setup, self.save_at
        first, until = save_at.taken(self.done), min(self.done + most, int(setup.generations))
        if self.pauses and first < len(save_at):
            until = min(until, int(save_at.generations[first]))
        window = save_at.window(self.done, until, 1 if self.pauses else SNAPSHOTS_PER_ROUND)

        def compile_round(started: RunState) -> None:
            leaves, structure = jax.tree.flatten((setup, started, window, np.int32(cause)))
            self._programs.round.compiled(structure, leaves)

        with self.working():
            run = self.run or self._programs.start(
                setup, self.words, self.warm, meanwhile=compile_round
            )
            run, *results = self._programs.round(setup, run, window, np.int32(cause))
        summary, snapshots = jax.tree.map(np.asarray, results)
        for name, rows in snapshots.items():
            if name not in self.history:
                self.history[name] = np.zeros((len(save_at), *rows.shape[1:]), rows.dtype)
            self.history[name][first : first + len(rows)] = rows[: len(save_at) - first]
        self.run, self.summary, self.done = run, summary, int(summary.generations)
        self.finished = bool(summary.status != Status.RUNNING)
