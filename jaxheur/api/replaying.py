"""One row of a sweep, run again."""

import dataclasses
import warnings
from collections.abc import Callable

import jax
import numpy as np

from jaxheur import __version__
from jaxheur.api.result import Result, recording_of, result_of
from jaxheur.core import backend
from jaxheur.core.types import PyTree
from jaxheur.engine import memory
from jaxheur.engine.history import FRONT, HistoryLike
from jaxheur.engine.keys import with_keys
from jaxheur.engine.metrics import checked_metrics
from jaxheur.store.results import Results
from jaxheur.sweeps.plan import plan
from jaxheur.sweeps.request import Request
from jaxheur.sweeps.work import work


def replayed(
    results: Results,
    row: int,
    request_for: Callable[..., Request],
    history: HistoryLike,
    given: dict[str, PyTree],
) -> Result:
    """The row's run in its stored block shape, which gives the same bits. Warns if it does not."""
    part, index = results.locate(row)
    rows = part.rows.select([index])
    request = request_for(rows, **given)
    recording = recording_of(history, request.problems[rows.problem])
    metrics = request.metrics if recording.is_on else {}
    metrics = checked_metrics(given.get("metrics", metrics), recording.is_on)
    request = dataclasses.replace(request, recording=recording, metrics=metrics)
    with request.working():
        [group] = plan(request)
        job, inputs = group.job, group.inputs(rows._replace(configuration=np.zeros(1, int)))
        memory.require(memory.history_bytes(job.setup, recording), "The history", "Lower history.")
        device = backend.devices()[0]
    # Outside the block above: a Python objective keeps its own precision and device.
    ended = work(job, part.block, inputs, None, np.inf, device, keep_state=True)
    with request.working():
        summary, state, snapshots = jax.tree.map(
            lambda a: a[0], (ended.summary, ended.state, ended.history)
        )
        search = with_keys(state.search, job.outline.typed_run.search)
        shown = job.save_at if recording.is_on else None
        goals = results.front(row)[0].goals
        problem = job.problem.replace(reference=goals.reference) if goals else job.problem
        result = result_of(problem, job.setup, summary, search, snapshots, shown)
    stored, again = (
        [found.entries.get(FRONT + "values", found.value)[at], found.values[at]]
        for found, at in ((part.summary, index), (ended.summary, 0))
    )
    if not all(np.array_equal(a, b, equal_nan=True) for a, b in zip(stored, again, strict=True)):
        cause = (
            "The code or data, JAX's version, the device or the number of cores has changed."
            if part.version == __version__
            else f"The algorithm has changed since jaxheur {part.version} stored the row."
        )
        ending = (
            "with another front" if job.problem.goals else f"at {again[0]!s}, not {stored[0]!s}"
        )
        warnings.warn(
            f"The replay differs from the sweep: it ends {ending}. {cause}",
            stacklevel=4,
        )
    return result
