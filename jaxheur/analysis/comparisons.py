"""Which configuration is better: paired tests on each problem, and ranks across problems."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from jaxheur.analysis.groups import Groups
from jaxheur.analysis.study import By, Study

MOST_TESTS = 100_000
_OUTCOME = ("pairs", "wins", "ties", "losses", "a12", "rank_biserial", "p_value")


def compare(
    study: Study, by: By, among: Sequence[int], baseline: int | None, alpha: float
) -> pd.DataFrame:
    """Wilcoxon's signed-rank test for pairs of configurations, with Holm's correction over all."""
    table, cost = study.table, study.comparable(study.fair_cost)
    scopes = Groups(table, study.columns(by))
    tests = len(scopes) * (math.comb(len(among), 2) if baseline is None else len(among))
    if tests > MOST_TESTS:
        raise ValueError(f"That is {tests:,} tests; narrow it with baseline= or algorithms=.")
    others = [(each, baseline) for each in among if baseline not in (None, each)]
    matches = list(itertools.combinations(among, 2)) if baseline is None else others
    draw = Groups(table, [name for name in ("problem", "case", "seed") if name in table]).number
    places, records = [], []
    for place, rows in enumerate(scopes.rows()):
        present, who = np.unique(study.configurations.number[rows], return_inverse=True)
        draws, pair = np.unique(draw[rows], return_inverse=True)
        matrix = np.full((len(present), len(draws)), np.nan)
        matrix[who, pair] = cost[rows]
        costs = dict(zip(present.tolist(), matrix, strict=True))
        for one, other in matches:
            if one in costs and other in costs and (found := paired(costs[one], costs[other])):
                places.append(place)
                records.append((study.labels[one], study.labels[other], *found))
    results = pd.DataFrame(records, columns=["first", "second", *_OUTCOME])
    results["p_holm"] = holm(results["p_value"].to_numpy(float))
    leader = results["first"].where(results["rank_biserial"] > 0, results["second"])
    results["better"] = leader.where(results["p_holm"] <= alpha)
    return scopes.keys.iloc[places].reset_index(drop=True).join(results)


def paired(first: np.ndarray, second: np.ndarray) -> tuple[Any, ...]:
    """The `_OUTCOME` of two rows of costs, in which NaN is a run that was not made."""
    both = ~np.isnan(first) & ~np.isnan(second)
    first, second, pairs = first[both], second[both], int(both.sum())
    if not pairs:
        return ()
    differ = first != second
    # Order matters no more, and SciPy ranks sorted values many times faster.
    lead, pooled = np.sort(second[differ] - first[differ]), np.sort([second, first]).ravel()
    # The test sees only ranks, so a failure is simply the largest loss.
    signed = np.sign(lead) * stats.rankdata(np.abs(lead))
    wins, losses = int((lead > 0).sum()), int((lead < 0).sum())
    worse = stats.rankdata(pooled)[:pairs].sum() - pairs * (pairs + 1) / 2
    effect = signed.sum() / np.abs(signed).sum() if len(lead) else 0.0
    p_value = stats.wilcoxon(signed).pvalue if len(lead) > 1 else 1.0
    return pairs, wins, pairs - wins - losses, losses, worse / pairs**2, effect, p_value


def holm(p_values: np.ndarray) -> np.ndarray:
    """P-values adjusted so that the chance of any false rejection stays below the level."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def ranks(study: Study, by: By, alpha: float) -> pd.DataFrame:
    """Mean ranks of the median results, with Friedman's test and Nemenyi's critical difference.

    The index holds the configurations' numbers.
    """
    columns = study.columns(by) + (["case"] if by is None and "case" in study.table else [])
    cells, blocks = study.groups(columns), Groups(study.table, columns)
    medians = np.full((len(blocks), len(study.configurations)), np.nan)
    where = blocks.number[cells.first], study.configurations.number[cells.first]
    medians[where] = cells.quantile(cells.sort(study.comparable(study.fair_cost)), 0.5)
    medians = medians[~np.isnan(medians).any(axis=1)]
    problems, count = medians.shape
    places = stats.rankdata(medians, axis=1)
    p_value = critical = np.nan
    if problems > 1 and count > 1:
        p_value = _friedman(places)
        spread = math.sqrt(count * (count + 1) / (12 * problems))
        critical = stats.studentized_range.ppf(1 - alpha, count, np.inf) * spread
    return study.configurations.keys.assign(
        mean_rank=places.mean(axis=0) if problems else np.nan,
        problems=problems,
        p_value=p_value,
        critical_difference=critical,
    ).sort_values("mean_rank", kind="stable")


def _friedman(places: np.ndarray) -> float:
    """Friedman's p-value. Of two configurations it is the sign test's, which is exact."""
    if not np.ptp(places):
        return 1.0
    if places.shape[1] > 2:
        return float(stats.friedmanchisquare(*places.T).pvalue)
    wins, losses = (places == 1).sum(axis=0)
    return float(stats.binomtest(wins, wins + losses).pvalue)
