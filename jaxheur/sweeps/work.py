"""Advancing some runs of a job, on whichever thread, device or worker calls it.

Between rounds, finished runs give up their slots, and the caller can get the state back. Which
slot a run has does not change its bits.
"""

import dataclasses
import functools
import time
from collections.abc import Callable
from typing import NamedTuple, Self, TypeVar, cast

import jax
import numpy as np

from jaxheur.core import backend, precision
from jaxheur.core.backend import Device
from jaxheur.core.status import Status
from jaxheur.core.types import Array, PyTree
from jaxheur.engine import driver
from jaxheur.engine.generation import RunState
from jaxheur.engine.history import Snapshot
from jaxheur.engine.loop import CHUNK
from jaxheur.engine.record import Summary
from jaxheur.store.journal import Journal
from jaxheur.sweeps.block_program import BlockProgram, Inputs, Shared
from jaxheur.sweeps.blocks import seconds_per_generation
from jaxheur.sweeps.job import Job
from jaxheur.sweeps.lapack import turn_of

SNAPSHOTS_PER_ROUND = 32
T = TypeVar("T")


class Progress(NamedTuple):
    """Runs part of the way through. The unfinished ones have all done the same generations."""

    done: int
    live: np.ndarray
    """Which runs are unfinished."""
    state: RunState | None
    """Their states."""
    summary: Summary
    history: Snapshot

    @classmethod
    def fresh(cls, job: Job, count: int) -> Self:
        def zeros(*shape: int) -> Callable[[jax.ShapeDtypeStruct], np.ndarray]:
            return lambda like: np.zeros((count, *shape, *like.shape), like.dtype)

        history = jax.tree.map(zeros(len(job.save_at)), job.outline.snapshot_shapes)
        summary = jax.tree.map(zeros(), job.outline.summary_shapes)
        return cls(0, np.arange(count), None, summary, history)

    @classmethod
    def from_arrays(cls, job: Job, arrays: list[np.ndarray]) -> Self:
        """The inverse of `jax.tree.leaves`."""
        like = cls.fresh(job, 0)._replace(state=job.outline.run_shapes)
        return cast(Self, jax.tree.unflatten(jax.tree.structure(like), arrays))


@dataclasses.dataclass
class _Block:
    runs: np.ndarray
    inputs: Inputs
    state: RunState | None


def work(
    job: Job,
    block: int,
    inputs: Inputs,
    progress: Progress | None,
    seconds: float,
    device: Device = None,
    cancelled: Callable[[], bool] = lambda: False,
    journal: Journal | None = None,
    keep_state: bool = False,
) -> Progress:
    """Advance the runs until they have finished, or for about `seconds`.

    `cancelled` is asked after each round, or each evaluation of a Python objective, which
    `journal` keeps. With `keep_state`, the result has the state of the last runs to finish.
    """
    if job.hosted:
        from jaxheur.sweeps.hosted import run_hosted  # Brings joblib.

        summary, history, state = run_hosted(job, inputs, journal, cancelled)
        return Progress(
            int(job.setup.generations),
            np.zeros(0, int),
            state if keep_state else None,
            summary,
            history,
        )
    device = device or backend.devices()[0]
    with precision.using(job.precision), jax.default_device(device):
        progress = progress or Progress.fresh(job, len(inputs.words))
        pool = _Pool(job, block, inputs, progress, device, keep_state)
        deadline = time.monotonic() + seconds
        each = seconds_per_generation(job, block) * len(pool.blocks)
        for _ in driver.rounds(pool, driver.Pace(driver.ROUND_SECONDS / each)):
            if time.monotonic() > deadline or cancelled():
                break
        return pool.progress()


class _Pool:
    """A `Runner` of runs that are at the same generation, packed into blocks."""

    def __init__(
        self, job: Job, size: int, inputs: Inputs, start: Progress, device: Device, keep_state: bool
    ) -> None:
        self.job, self.size, self.device, self.keep_state = job, size, device, keep_state
        shared, self.inputs = job.program.arguments(job.setup, inputs)
        # Small arrays travel with a few calls in less time than it takes to place them.
        most = 1024 if len(start.live) <= 8 * size else 0

        def is_placed(array: Array) -> bool:
            return not isinstance(array, np.ndarray) or array.size > most

        self.shared = Shared(
            jax.tree.map(lambda a: jax.device_put(a, device) if is_placed(a) else a, shared)
        )
        self.done, self.live = int(start.done), start.live
        self.summary, self.history = jax.tree.map(
            lambda array: np.require(array, requirements="W"), (start.summary, start.history)
        )
        self._turn = turn_of(job.setup)
        self._pack(start.state)

    @property
    def finished(self) -> bool:
        return not len(self.live)

    def advance(self, most: int) -> None:
        """One round, of at most so many generations."""
        with self._turn:
            self._advance(most)

    def _advance(self, most: int) -> None:
        job, first, last = (
            self.job,
            self.job.save_at.taken(self.done),
            int(self.job.setup.generations),
        )
        if job.rules:  # Look for finished runs often at first, when their slots are worth most.
            most = min(most, max(self.done // 3, min(max(last // 20, 10), 100)))
        if job.loop.is_chunked:
            most += -most % CHUNK
        window = job.save_at.window(self.done, min(self.done + most, last), SNAPSHOTS_PER_ROUND)
        until, span = int(window.generations[-1]), (np.int32(self.done), window)
        results: list[list[PyTree]] = []
        for block in self.blocks:
            state, *result = job.program(self.shared, block.inputs, block.state, *span)
            block.state = state if until < last or self.keep_state else None
            if not backend.on_cpu():
                jax.copy_to_host_async(result)
            if results:  # One block ahead: the device never waits, and memory stays bounded.
                results[-1] = jax.tree.map(np.asarray, results[-1])
            results.append(result)
        runs = np.concatenate([block.runs for block in self.blocks])
        summary = _joined([result[0] for result in results], slice(len(runs)))
        by_run = jax.tree.map(lambda a: np.asarray(a).swapaxes(0, 1), [r[1] for r in results])
        snapshots = _joined(by_run, slice(len(runs)))
        assert summary.value.dtype == job.precision
        running = summary.status == Status.RUNNING
        rows = slice(None) if len(runs) == len(self.summary.value) else runs  # A slice is quicker.

        def record(kept: np.ndarray, new: np.ndarray) -> None:
            end = first + new.shape[1]
            kept[rows, first:end] = new[:, : kept.shape[1] - first]
            if end < kept.shape[1]:
                kept[runs[~running], end:] = new[~running, -1:]

        jax.tree.map(lambda kept, new: kept.__setitem__(rows, new), self.summary, summary)
        jax.tree.map(record, self.history, snapshots)
        self.done, self.live, self._slots = until, runs[running], np.flatnonzero(running)
        if 0 < len(self.live) <= (len(self.blocks) - 1) * self.size * 7 // 8:
            self._pack(self._states(self._slots))

    def progress(self) -> Progress:
        """Where the runs stand."""
        slots = slice(None) if self.keep_state else self._slots
        state = self._states(slots) if len(self.live) or self.keep_state else None
        return Progress(self.done, self.live, state, self.summary, self.history)

    def _states(self, slots: slice | np.ndarray) -> RunState:
        states = [cast(RunState, block.state) for block in self.blocks]
        unpacked = [self.job.program.unpacked(state, self.size) for state in states]
        return cast(RunState, _joined(unpacked, slots))

    def _pack(self, state: RunState | None) -> None:
        """Put the live runs in as few blocks as hold them, and pad the last with copies."""
        count, program = -(-len(self.live) // self.size), self.job.program
        slots = np.minimum(np.arange(count * self.size), len(self.live) - 1).reshape(count, -1)
        if state is None:
            states = [_blank(program, self.size, self.device)] * count
        else:
            states = jax.device_put([*map(program.packed, _blocks_of(state, slots))], self.device)
        runs = np.split(self.live, np.arange(1, count) * self.size)
        self.blocks = list(map(_Block, runs, _blocks_of(self.inputs, self.live[slots]), states))
        self._slots = np.arange(len(self.live))


@functools.lru_cache(maxsize=2)
def _blank(program: BlockProgram, size: int, device: Device) -> RunState:
    return cast(RunState, jax.device_put(program.blank(size), device))


def _blocks_of(tree: T, rows: np.ndarray) -> list[T]:
    leaves, structure = jax.tree.flatten(jax.tree.map(lambda leaf: leaf[rows], tree))
    return [jax.tree.unflatten(structure, block) for block in zip(*leaves, strict=True)]


def _joined(trees: list[PyTree], rows: slice | np.ndarray) -> PyTree:
    def joined(*leaves: Array) -> np.ndarray:
        arrays = [*map(np.asarray, leaves)]
        return (np.concatenate(arrays) if arrays[1:] else arrays[0])[rows]

    return jax.tree.map(joined, *trees)
