"""Asking a stored sweep's functions whether they still give what is stored, at four points each."""

from collections.abc import Iterable

import jax
import numpy as np

from jaxheur.core.evaluation import Evaluation
from jaxheur.core.types import Array
from jaxheur.engine.history import BEST, FRONT
from jaxheur.host.python_objective import functions_of
from jaxheur.host.rechecking import MOST_POINTS, far_apart, require_same, require_same_trials
from jaxheur.store.catalogue import Part
from jaxheur.store.journal import Journal, successes
from jaxheur.store.manifest import Probe
from jaxheur.sweeps import callbacks
from jaxheur.sweeps.executors import Executor
from jaxheur.sweeps.plan import Group


def recheck_hosted(
    group: Group,
    parts: list[Part],
    journals: dict[int, Iterable[Journal]],
    executor: Executor,
    where: str,
) -> None:
    """Raise if a Python objective has changed. `journals` has those of each case."""
    problem = group.job.problem
    if all(function.version is not None for function in functions_of(problem).values()):
        return
    cases = sorted({*journals, *(int(case) for part in parts for case in part.rows.case)})
    picked = [cases[at] for at in far_apart(np.array(cases), np.zeros(len(cases)))]
    for case in picked:
        own, count = problem, MOST_POINTS // len(picked)
        if group.cases is not None:
            own = problem.on(jax.tree.map(lambda data, case=case: data[case], group.cases))
        # A journal has constraints, keys and points far from the best, which a part lacks.
        journalled = (successes(journal.read()) for journal in journals.get(case, ()))
        if trials := next(filter(None, journalled), None):
            executor.call(require_same_trials, own, trials, where, count)
        elif parts:
            values, value, case_of = _best_points(parts)
            # NaN may have been a passing exception.
            rows = (case_of == case) & ~np.isnan(value).reshape(len(value), -1).any(axis=1)
            stored = Evaluation(value[rows].astype(float))
            executor.call(require_same, own, values[rows], stored, where, None, count)


def recheck_callbacks(
    group: Group, parts: list[Part], probes: list[Probe], executor: Executor, where: str
) -> None:
    """Raise if a function that a traced objective calls back has changed."""
    job, readings = group.job, callbacks.probe_readings(probes)
    # Under noise, a run's value is a mean of several readings.
    if parts and not job.problem.noisy:
        values, value, case = _best_points(parts)
        cost = value[:, 0] if job.problem.goals else job.problem.sign * value
        starts = np.cumsum([0, *(len(part.rows.case) for part in parts)])
        for row in far_apart(np.c_[values, case], cost, MOST_POINTS - len(readings)):
            number = int(np.searchsorted(starts, row, side="right")) - 1
            history = parts[number].history()
            first = history[BEST][row - starts[number], 0] if BEST in history else value[row]
            if job.problem.goals:  # The front's span, by which to judge rounding near zero.
                first = np.nanmax(
                    parts[number].summary.entries[FRONT + "values"][row - starts[number]], axis=0
                )
            args = [data[case[row]] for data in jax.tree.leaves(group.cases)] or None
            readings.append(
                callbacks.Reading(args, values[row], np.ravel(value[row]), first - value[row])
            )
    executor.call(
        callbacks.require_same, job.problem, job.setup.objective, job.precision, readings, where
    )


def _best_points(parts: list[Part]) -> list[np.ndarray]:
    """Each run's best point, or the first of its front; its value; and its case."""

    def best(part: Part) -> tuple[Array, Array]:
        if FRONT + "x" in (entries := part.summary.entries):
            return entries[FRONT + "x"][:, 0], entries[FRONT + "values"][:, 0]
        return part.summary.values, part.summary.value

    columns = ((*best(part), part.rows.case) for part in parts)
    return list(map(np.concatenate, zip(*columns, strict=True)))
