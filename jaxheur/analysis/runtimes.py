"""How often and how soon runs reach targets. A hit beyond the common budget is a miss."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy  # It imports the slow `scipy.stats` on first use.

from jaxheur.analysis.groups import Groups
from jaxheur.analysis.study import By, Study, level
from jaxheur.core.checks import within

ECDF_POINTS = 100


def success_rate(
    study: Study, error: float | None, value: float | None, by: By, confidence: float
) -> pd.DataFrame:
    """The share of runs that reach an error or a value, with Clopper and Pearson's interval."""
    for name, given in {"error": error, "value": value}.items():
        if given is not None:
            within(name, given)
    tail = (1 - level("confidence", confidence)) / 2
    if error is None and value is None and study.targets is not None:
        error = float(study.targets.min())
    if value is not None and error is None:
        # In the sweep's own precision, where a run that ends at 0.1 has reached 0.1.
        goal = np.array(value, np.result_type(study.table["value"].dtype, np.float32))
        reached = study.fair_cost <= study.sign * goal
    elif error is None or value is not None:
        raise ValueError("Say what a success is, with one of error=1e-4 or value=3.5.")
    elif len(recorded := _recorded(study, error)):
        reached = _in_time(study.hits()[:, recorded[0]], study.budget)
        if study.noisy.any():  # A first hit may be a lucky mean, so the final one decides.
            reached = np.where(study.noisy, study.fair_cost - study.best_cost <= error, reached)
    else:
        reached = study.measured(study.fair_cost, "error")[0] <= error
    groups = study.groups(by, "error" if value is None else "value")
    runs, won = groups.sizes, groups.total(reached).astype(int)
    return groups.keys.assign(
        runs=runs,
        successes=won,
        success_rate=won / runs,
        success_low=np.where(won > 0, scipy.stats.beta.ppf(tail, won, runs - won + 1), 0),
        success_high=np.where(won < runs, scipy.stats.beta.isf(tail, won + 1, runs - won), 1),
    )


def ert(study: Study, wanted: float | Sequence[float] | None, by: By) -> pd.DataFrame:
    """Expected running time: all evaluations spent on a target, over the runs that reached it."""
    if wanted is not None:
        within("targets", wanted, low=0)
    hits, groups, targets = study.hits(), study.groups(by), np.asarray(study.targets)
    columns = list(range(len(targets))) if wanted is None else []
    for target in [] if wanted is None else np.atleast_1d(wanted):
        if not len(recorded := _recorded(study, target)):
            nearest = targets[np.abs(targets - target).argmin()]
            raise ValueError(f"No first hits of {target:g} were recorded; try {nearest:.8g}.")
        columns.append(recorded[0])
    spent = np.minimum(study.table["evaluations"].to_numpy(), study.budget)
    successes, total = np.zeros((2, len(groups), len(columns)))
    for place, column in enumerate(columns):
        reached = _in_time(hits[:, column], study.budget)
        successes[:, place] = groups.total(reached)
        total[:, place] = groups.total(np.where(reached, hits[:, column], spent))
    each = np.repeat(np.arange(len(groups)), len(columns))
    return (
        groups.keys.iloc[each]
        .reset_index(drop=True)
        .assign(
            target=np.tile(targets[columns], len(groups)),
            runs=groups.sizes[each],
            successes=successes.ravel().astype(int),
            ert=np.where(successes > 0, total / successes.clip(1), np.inf).ravel(),
        )
    )


def ecdf(study: Study, by: By) -> pd.DataFrame:
    """The share of (run, target) pairs that are reached within each number of evaluations."""
    scopes = Groups(study.table, study.columns(by or []))
    names = list(dict.fromkeys([*scopes.keys, *study.configurations.keys]))
    rows_shown, evaluations, shares = [np.zeros(0, int)], [np.zeros(0, int)], [np.zeros(0)]
    for rows in scopes.rows():
        marks, curves = reached_shares(study, rows)
        _, first = np.unique(study.configurations.number[rows], return_index=True)
        for row, curve in zip(rows[first], curves.values(), strict=False):
            rows_shown.append(np.full(len(marks), row))
            evaluations.append(marks)
            shares.append(curve)
    keys = study.table[names].iloc[np.concatenate(rows_shown)].reset_index(drop=True)
    return keys.assign(evaluations=np.concatenate(evaluations), share=np.concatenate(shares))


def reached_shares(study: Study, rows: np.ndarray) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """Log-spaced evaluations, and each configuration's ECDF there, over some runs.

    Every problem weighs the same, and one that a configuration has not been run on is left out.
    """
    hits, budget = study.hits(), study.budget[rows]
    present, who = np.unique(study.configurations.number[rows], return_inverse=True)
    _, problem = np.unique(study.table["problem"].cat.codes.to_numpy()[rows], return_inverse=True)
    runs = np.zeros((problem.max() + 1, len(present)), int)
    np.add.at(runs, (problem, who), 1)
    shared = runs.min(axis=1) > 0
    marks = np.unique(np.geomspace(1, budget.max(), ECDF_POINTS).round().astype(int))
    if not shared.any():
        return marks, {}
    weight = shared[problem] / (runs[problem, who] * shared.sum() * hits.shape[1])
    gains = np.zeros(len(present) * len(marks))
    for column in hits[rows].T:
        hit = np.flatnonzero(_in_time(column, budget))
        slot = who[hit] * len(marks) + np.searchsorted(marks, column[hit])
        gains += np.bincount(slot, weight[hit], len(gains))
    curves = gains.reshape(len(present), -1).cumsum(axis=1).clip(max=1)
    return marks, dict(zip(present.tolist(), curves, strict=True))


def _recorded(study: Study, error: float) -> np.ndarray:
    """The columns of `hits` that are of this error."""
    targets = np.zeros(0) if study.targets is None else study.targets
    return np.flatnonzero(np.isclose(targets, error, rtol=1e-6, atol=0))


def _in_time(hit: np.ndarray, budget: np.ndarray) -> np.ndarray:
    return (hit > 0) & (hit <= budget)
