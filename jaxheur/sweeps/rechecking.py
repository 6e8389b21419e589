"""Asking a stored sweep's functions whether they still give what is stored, at four points each."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import jax
import numpy as np

from jaxheur.core.evaluation import Evaluation
from jaxheur.engine.history import BEST, Snapshot
from jaxheur.engine.problem import Problem
from jaxheur.engine.record import Summary
from jaxheur.host import rechecking
from jaxheur.host.rechecking import MOST_POINTS, far_apart
from jaxheur.host.replay import points_of
from jaxheur.store.catalogue import Rows
from jaxheur.store.journal import Journal
from jaxheur.store.manifest import ProblemEntry
from jaxheur.sweeps import callbacks
from jaxheur.sweeps.executors import Executor
from jaxheur.sweeps.journals import entries_of
from jaxheur.sweeps.plan import Group

Known = tuple[np.ndarray, Evaluation, np.ndarray | None]
"""Stored points, what they scored, and under noise the keys of those readings."""


class Stored(NamedTuple):
    """Some runs' best points, from a part or a checkpoint."""

    rows: Rows
    summary: Summary
    history: Callable[[], Snapshot]


def recheck_hosted(
    group: Group,
    stored: list[Stored],
    journals: dict[int, Iterable[Journal]],
    executor: Executor,
    where: str,
) -> None:
    """Raise if a Python objective has changed. `journals` has those of each case."""
    cases = sorted({*journals, *(int(case) for each in stored for case in each.rows.case)})
    picked = [cases[at] for at in far_apart(np.array(cases), np.zeros(len(cases)))]
    for case in picked:
        problem = group.job.problem
        if group.cases is not None:
            problem = problem.on(jax.tree.map(lambda data, case=case: data[case], group.cases))
        # A journal has constraints, keys and points far from the best, which a part lacks.
        values, outcome, keys = _in_journals(journals.get(case, ()), problem.space.dim) or (
            _in_parts(stored, case)
        )
        if not len(values):
            continue
        if len(picked) > 1:
            values, outcome, keys = _share(
                problem, values, outcome, keys, MOST_POINTS // len(picked)
            )
        executor.call(rechecking.require_same, problem, values, outcome, where, keys)


def _in_journals(journals: Iterable[Journal], dim: int) -> Known | None:
    for journal in journals:
        if entries := [e for e in entries_of(journal) if e.evaluation.error is None]:
            values, keys = points_of([entry.name for entry in entries], dim)
            return values, rechecking.outcome_of([entry.evaluation for entry in entries]), keys
    return None


def _in_parts(stored: list[Stored], case: int) -> Known:
    # NaN may have been a passing exception, so such points are not checked.
    found = [(s.summary, (s.rows.case == case) & ~np.isnan(s.summary.value)) for s in stored]
    values = [point for summary, rows in found for point in summary.values[rows]]
    value = [number for summary, rows in found for number in summary.value[rows]]
    return np.array(values), Evaluation(np.array(value, float)), None


def _share(
    problem: Problem, values: np.ndarray, outcome: Evaluation, keys: np.ndarray | None, count: int
) -> Known:
    """The same evaluations, of which only `count` can be picked. The rest still set the tolerance.

    The others are given the best one's point, and a point is picked only once.
    """
    finite = np.isfinite(outcome.value)
    usable = np.flatnonzero(finite) if finite.any() else np.arange(1)
    values, outcome, keys = jax.tree.map(lambda column: column[usable], (values, outcome, keys))
    rows = far_apart(values, rechecking.ranks(problem, outcome), count)
    is_picked = np.isin(np.arange(len(values)), rows)
    return np.where(is_picked[:, None], values, values[rows[0]]), outcome, keys


def recheck_callbacks(
    group: Group, stored: list[Stored], entry: ProblemEntry, executor: Executor, where: str
) -> None:
    """Raise if a function that a traced objective calls back has changed."""
    readings = callbacks.probe_readings(entry.probes)
    # Under noise, a run's value is a mean of several readings.
    if stored and not group.job.problem.noisy:
        value = np.concatenate([each.summary.value for each in stored])
        case = np.concatenate([each.rows.case for each in stored])
        values = np.concatenate([each.summary.values for each in stored])
        cost = -value if group.job.problem.maximize else value
        starts = np.cumsum([0, *(len(each.rows.case) for each in stored)])
        for row in far_apart(np.c_[values, case], cost, MOST_POINTS - len(readings)):
            number = int(np.searchsorted(starts, row, side="right")) - 1
            history: Snapshot = stored[number].history()
            first = history[BEST][row - starts[number], 0] if BEST in history else value[row]
            args = [data[case[row]] for data in jax.tree.leaves(group.cases)] or None
            readings.append(callbacks.Reading(args, values[row], value[[row]], first - value[row]))
    job = group.job
    executor.call(
        callbacks.require_same, job.problem, job.setup.objective, job.precision, readings, where
    )
