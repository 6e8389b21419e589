"""Advancing some runs of a job, on whichever thread, device or worker calls it.

Work goes in rounds. Between them, finished runs give up their slots, and the caller can get the
state back. Neither where a round ends nor which slot a run has changes its bits.
"""

import dataclasses
import threading
import time
from typing import Any, NamedTuple, Self

import jax
import numpy as np

from jaxheur.core import precision
from jaxheur.core.status import Status
from jaxheur.engine.generation import Run
from jaxheur.engine.loop import Snapshot
from jaxheur.engine.record import Summary
from jaxheur.sweeps.blocks import seconds_per_generation
from jaxheur.sweeps.job import Inputs, Job

ROUND_SECONDS = 0.5
MARKS_PER_CALL = 32


class Progress(NamedTuple):
    """Runs part of the way through. The unfinished ones have all done the same generations."""

    done: Any
    live: np.ndarray
    """Which runs are unfinished."""
    state: Run | None
    """Their states."""
    summary: Summary
    history: Snapshot

    @classmethod
    def fresh(cls, job: Job, count: int) -> Self:
        def zeros(*shape: int) -> Any:
            return lambda like: np.zeros((count, *shape, *like.shape), like.dtype)

        run, summary = job.code.run_shapes, job.code.summary_shapes
        history = jax.tree.map(zeros(len(job.marks)), Snapshot(summary.value, run.population))
        return cls(0, np.arange(count), None, jax.tree.map(zeros(), summary), history)

    @classmethod
    def from_arrays(cls, job: Job, arrays: list[np.ndarray]) -> Self:
        """The inverse of `jax.tree.leaves`."""
        like = cls.fresh(job, 0)._replace(state=job.code.run_shapes)
        return jax.tree.structure(like).unflatten(arrays)  # type: ignore[no-any-return]


@dataclasses.dataclass
class _Block:
    runs: np.ndarray
    inputs: Inputs
    state: Run


def work(
    job: Job,
    block: int,
    inputs: Inputs,
    progress: Progress | None,
    seconds: float,
    device: Any = None,
    cancelled: threading.Event | None = None,
    keep_state: bool = False,
) -> Progress:
    """Advance the runs until they have finished, or for about `seconds`.

    With `keep_state`, which is for one run, the result has its state even when it has finished.
    """
    device = device or jax.local_devices()[0]
    with precision.using(job.precision), jax.default_device(device):
        progress = progress or Progress.fresh(job, len(inputs.words))
        summary, history = jax.tree.map(_writable, (progress.summary, progress.history))
        done, last, marks = int(progress.done), int(job.setup.generations), job.marks
        shared = jax.device_put(job.setup, device)
        blocks = _packed(job, block, inputs, progress.live, progress.state, device)
        live, deadline = progress.live, time.monotonic() + seconds
        span = ROUND_SECONDS / (seconds_per_generation(job) * block * len(blocks))
        while len(live):
            began = time.monotonic()
            first = int(np.searchsorted(marks, done, side="right"))
            window = marks.take(first + np.arange(min(len(marks), MARKS_PER_CALL)), mode="clip")
            until = min(int(window[-1]), done + max(int(span), 1), _next_review(job, done))
            window = np.minimum(window, until)
            results = []
            for each in blocks:
                state, *result = job.code(
                    device, shared, each.inputs, each.state, np.int32(done), window
                )
                each.state = state if until < last or keep_state else None  # type: ignore[assignment]
                results.append(_first(result, len(each.runs)))
            runs = np.concatenate([each.runs for each in blocks])
            now, snapshots = _joined(results)
            assert now.value.dtype == job.precision
            jax.tree.map(lambda kept, new: kept.__setitem__(runs, new), summary, now)  # noqa: B023
            running = now.status == Status.RUNNING
            jax.tree.map(
                lambda kept, new: _record(kept, new, runs, ~running, first), history, snapshots
            )  # noqa: B023
            ended = time.monotonic()
            span = min(4 * span, (until - done) * ROUND_SECONDS / max(ended - began, 1e-6))
            done, live = until, runs[running]
            leaving = ended > deadline or bool(cancelled and cancelled.is_set())
            if keep_state and not len(live):
                return Progress(done, live, _first(blocks[0].state, 1), summary, history)
            if len(live) and (leaving or len(live) <= (len(blocks) - 1) * block * 7 // 8):
                states = _joined([_first(each.state, len(each.runs)) for each in blocks])
                states = jax.tree.map(lambda leaf: leaf[running], states)  # noqa: B023
                if leaving:
                    return Progress(done, live, states, summary, history)
                blocks = _packed(job, block, inputs, live, states, device)
        return Progress(done, live, None, summary, history)


def _next_review(job: Job, done: int) -> int:
    """When to look for finished runs: often at first, when their slots are worth most."""
    last = int(job.setup.generations)
    return done + max(done // 3, min(max(last // 20, 10), 100)) if job.rules else last


def _packed(
    job: Job, block: int, inputs: Inputs, live: np.ndarray, state: Run | None, device: Any
) -> list[_Block]:
    """The live runs in as few blocks as hold them. The last is padded with copies of a run."""
    count = -(-len(live) // block)
    slots = np.minimum(np.arange(count * block), len(live) - 1).reshape(count, block)
    inputs_of = _each_block(jax.tree.map(lambda leaf: leaf[live[slots]], inputs), count)
    if state is None:
        states = [jax.device_put(job.code.blank(block), device)] * count
    else:
        states = jax.device_put(
            _each_block(jax.tree.map(lambda leaf: leaf[slots], state), count), device
        )
    runs = np.split(live, np.arange(1, count) * block)
    return list(map(_Block, runs, inputs_of, states))


def _each_block(tree: Any, count: int) -> list[Any]:
    leaves, structure = jax.tree.flatten(tree)
    return [structure.unflatten([leaf[index] for leaf in leaves]) for index in range(count)]


def _first(tree: Any, count: int) -> Any:
    return jax.tree.map(lambda leaf: np.asarray(leaf)[:count], tree)


def _joined(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *trees)


def _writable(array: np.ndarray) -> np.ndarray:
    return np.require(array, requirements="W")


def _record(
    kept: np.ndarray, new: np.ndarray, runs: np.ndarray, ended: np.ndarray, first: int
) -> None:
    """Copy a window of snapshots into the history. A run that has ended repeats its last."""
    end = first + new.shape[1]
    kept[runs, first:end] = new[:, : kept.shape[1] - first]
    kept[runs[ended], end:] = new[ended, -1:]
