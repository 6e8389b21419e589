"""One row for each configuration, and the best runs."""

import numpy as np
import pandas as pd

from jaxheur.analysis.groups import Groups
from jaxheur.analysis.study import By, Study
from jaxheur.core.status import Status


def summary(study: Study, by: By, of: str) -> pd.DataFrame:
    """The spread of each group's values. Failed and infeasible runs count as infinitely bad."""
    table, (cost, signs) = study.table, study.measured(study.cost, of)
    groups = study.groups(by, of) if by is None else Groups(table, study.columns(by, of))
    ranked, sign = groups.sort(cost), signs[groups.first]
    shares = {"best": 0, "q1": 0.5 - sign / 4, "median": 0.5, "q3": 0.5 + sign / 4, "worst": 1}
    return groups.keys.assign(
        runs=groups.sizes,
        **{name: sign * groups.quantile(ranked, share) for name, share in shares.items()},
        evaluations=groups.mean(table["evaluations"]),
        feasible=groups.mean(table["feasible"]),
        failed=groups.mean(table["status"] == Status.FAILED),
    )


def best(study: Study, by: By) -> pd.DataFrame:
    """The best row of each group. Where none is feasible, the one that violates least."""
    table = study.table
    groups = Groups(table, study.columns(by, "value"))
    failed = (table["status"] == Status.FAILED).to_numpy()
    order = np.lexsort((study.cost, table["violation"].to_numpy(), failed, groups.number))
    return table.iloc[order[groups.starts]]
