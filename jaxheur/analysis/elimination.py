"""Which candidates a race drops. Scores have a row an instance, and only their order counts."""

import numpy as np
import scipy

from jaxheur.analysis.rounding import Rounded
from jaxheur.analysis.study import Study

ALPHA = 0.05
HUGE = 1e200
"""Beyond any cost. Infeasible runs come after all others, in order of their violation."""


def scores_of(study: Study) -> np.ndarray:
    """The rank of each configuration of a sweep, by its number, on each problem and seed."""
    table = study.table
    violation, cost = table["violation"].to_numpy(float), np.maximum(study.cost, study.floor)
    cost = np.where(violation > 0, HUGE * (1 + np.log1p(violation)), cost)
    instance = table.groupby(["problem", "seed"], observed=True).ngroup().to_numpy()
    scores = np.zeros((instance.max() + 1, table["configuration"].max() + 1))
    scores[instance, table["configuration"]] = Rounded.of(cost, study.eps).ranks(instance)
    return scores


def mean_ranks(scores: np.ndarray) -> np.ndarray:
    """Each column's mean rank among all the columns, from 1 for the lowest score."""
    return np.asarray(scipy.stats.rankdata(scores, axis=1).mean(axis=0))


def survivors(scores: np.ndarray) -> np.ndarray:
    """The columns that are not significantly worse than the best, best first.

    Friedman's test must find a difference, and then Conover's says where (Birattari et al. 2002).
    """
    ranks, (blocks, rivals) = scipy.stats.rankdata(scores, axis=1), scores.shape
    sums: np.ndarray = ranks.sum(axis=0)
    order = np.argsort(sums, kind="stable")
    total, between = ((ranks - (rivals + 1) / 2) ** 2).sum(), ((sums - sums.mean()) ** 2).sum()
    if blocks < 2 or total == 0:
        return order
    if scipy.stats.chi2.sf((rivals - 1) * between / total, rivals - 1) > ALPHA:
        return order
    freedom = (blocks - 1) * (rivals - 1)
    gap = scipy.stats.t.isf(ALPHA / 2, freedom) * np.sqrt(2 * (blocks * total - between) / freedom)
    return np.asarray(order[sums[order] - sums.min() <= gap])
