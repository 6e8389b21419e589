"""One row for each configuration, and the best runs."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from jaxheur.core.status import Status


def signs(table: pd.DataFrame, maximize: Mapping[str, bool]) -> np.ndarray:
    """For each row, -1 if its problem is maximised and 1 otherwise."""
    return np.where(table["problem"].isin([name for name in maximize if maximize[name]]), -1, 1)


def costs(table: pd.DataFrame, maximize: Mapping[str, bool]) -> np.ndarray:
    """Each run's value as a number to minimise; +inf if it failed or is infeasible."""
    cost = signs(table, maximize) * table["value"].to_numpy(float)
    return np.where(table["feasible"].to_numpy() & ~np.isnan(cost), cost, np.inf)


def group_numbers(table: pd.DataFrame, by: Sequence[str]) -> np.ndarray:
    """The group of each row, numbered in order of first appearance."""
    return table.groupby(list(by), sort=False, observed=True, dropna=False).ngroup().to_numpy()  # type: ignore[no-any-return]


def summary(table: pd.DataFrame, maximize: Mapping[str, bool], by: Sequence[str]) -> pd.DataFrame:
    """The spread of each group's values. Failed and infeasible runs count as infinitely bad."""
    group, cost = group_numbers(table, by), costs(table, maximize)
    order = np.lexsort((cost, group))
    ranked, runs = cost[order], np.bincount(group)
    starts = np.cumsum(runs) - runs
    sign = signs(table, maximize)[order[starts]]

    def quantile(share: float) -> np.ndarray:
        place = share * (runs - 1)
        below, above = (ranked[starts + side(place).astype(int)] for side in (np.floor, np.ceil))
        with np.errstate(invalid="ignore"):
            between = below + (place % 1) * (above - below)
        return np.where((below == above) | (below == -np.inf), below, between)

    def share(mask: pd.Series) -> np.ndarray:
        return np.bincount(group, mask) / runs

    return (
        table[list(by)]
        .iloc[order[starts]]
        .reset_index(drop=True)
        .assign(
            runs=runs,
            best=sign * quantile(0),
            q1=sign * quantile(0.5 - sign / 4),  # type: ignore[arg-type]
            median=sign * quantile(0.5),
            q3=sign * quantile(0.5 + sign / 4),  # type: ignore[arg-type]
            worst=sign * quantile(1),
            evaluations=np.bincount(group, table["evaluations"]) / runs,
            feasible=share(table["feasible"]),
            failed=share(table["status"] == Status.FAILED),
        )
    )


def best(table: pd.DataFrame, maximize: Mapping[str, bool], by: Sequence[str]) -> pd.DataFrame:
    """The best row of each group. Where none is feasible, the one that violates least."""
    group = group_numbers(table, by)
    failed = (table["status"] == Status.FAILED).to_numpy()
    order = np.lexsort((costs(table, maximize), table["violation"].to_numpy(), failed, group))
    runs = np.bincount(group)
    return table.iloc[order[np.cumsum(runs) - runs]]
