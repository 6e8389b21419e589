"""Runs of a job whose objective is Python's: one after another, each on the host loop."""

import concurrent.futures
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from jaxheur.core import precision
from jaxheur.engine.generation import RunState
from jaxheur.engine.history import Snapshot
from jaxheur.engine.keys import without_keys
from jaxheur.engine.problem import Problem
from jaxheur.engine.record import Summary
from jaxheur.host import summaries
from jaxheur.host.evaluating import generations
from jaxheur.host.search import Search
from jaxheur.store.journal import Journal
from jaxheur.sweeps.block_program import Inputs
from jaxheur.sweeps.job import Job


class Hosted(NamedTuple):
    """Finished runs. Every array has a leading axis of runs, and `calls` is among the entries."""

    summary: Summary
    history: Snapshot
    state: RunState


def run_hosted(
    job: Job,
    inputs: Inputs,
    journal: Journal | None = None,
    cancelled: Callable[[], bool] = lambda: False,
) -> Hosted:
    """Finish these runs, in float64.

    A single run may have a `journal`, and then repeats none of its evaluations. `cancelled` ends
    the work at the next finished evaluation.
    """

    def check(done: float) -> None:
        if cancelled():
            raise concurrent.futures.CancelledError

    def one(row: int) -> Hosted:
        own = jax.tree.map(lambda column: column[row], inputs)
        search, problem = _started(job, own)
        *_, calls = generations(search, problem, journal=journal, recheck=False, report=check)
        summary = summaries.summary_of(search)
        return Hosted(
            summary._replace(entries=summary.entries | {"calls": np.asarray(calls, np.int32)}),
            summaries.snapshots(search, job.recording),
            without_keys(search.run),
        )

    finished = map(one, range(len(inputs.words)))
    return Hosted(*jax.tree.map(lambda *leaves: np.stack(leaves), *finished))


def _started(job: Job, own: Inputs) -> tuple[Search, Problem]:
    """The search and the problem of one run, whose inputs have no leading axis."""
    problem = job.problem
    if own.args is not None:
        problem = problem.on(jax.tree.unflatten(jax.tree.structure(problem.args), own.args))
    with precision.using(job.precision):
        setup = own.put_into(job.setup)
    x0 = job.x0 if own.x0 is None else None
    return Search.start(problem, setup, own.words, x0), problem
