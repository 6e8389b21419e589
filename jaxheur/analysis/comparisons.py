"""Which configuration is better: paired tests, and ranks across problems.

Results are compared only within a problem and case, and only their ranks are pooled.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy  # It imports the slow `scipy.stats` on first use.

from jaxheur.analysis.groups import Groups
from jaxheur.analysis.rounding import Rounded
from jaxheur.analysis.study import By, Study, level
from jaxheur.analysis.text import LEAST_P

MOST_TESTS = 100_000
_OUTCOME = ("pairs", "wins", "ties", "losses", "a12", "rank_biserial", "p_value")
_BY_ORDER = "no seeds in common: paired in order"


def compare(
    study: Study, by: By, among: Sequence[int], baseline: str | None, alpha: float
) -> pd.DataFrame:
    """Wilcoxon's signed-rank test for pairs of configurations, with Holm's correction over all."""
    alpha, bases = level("alpha", alpha), [] if baseline is None else study.named(baseline)
    if len(bases) > 1:
        raise ValueError(f"baseline must be one configuration, as in {study.labels[bases[0]]!r}.")
    table, cost = study.table, np.maximum(study.fair_cost, study.floor)
    scopes = Groups(table, study.columns(by))
    tests = len(scopes) * (math.comb(len(among), 2) if baseline is None else len(among))
    if tests > MOST_TESTS:
        raise ValueError(f"That is {tests:,} tests; narrow it with baseline= or algorithms=.")
    others = [(each, base) for base in bases for each in among if each != base]
    matches = list(itertools.combinations(among, 2)) if baseline is None else others
    draw = Groups(table, [*study.instances.keys, "seed"]).number
    places, records, is_by_order = [], [], []
    for place, rows in enumerate(scopes.rows()):
        present, who = np.unique(study.configurations.number[rows], return_inverse=True)
        _, first, pair = np.unique(draw[rows], return_index=True, return_inverse=True)
        matrix = np.full((len(present), len(first)), np.nan)
        matrix[who, pair] = cost[rows]
        costs = dict(zip(present.tolist(), (Rounded.of(c, study.eps) for c in matrix), strict=True))
        _, instance = np.unique(study.instances.number[rows[first]], return_inverse=True)
        for one, other in matches:
            if not {one, other} <= costs.keys():
                continue
            found = paired(costs[one], costs[other], instance)
            by_order = not found
            if by_order:
                found = paired(*_in_order(costs[one], costs[other], instance))
            if found:
                places.append(place)
                records.append((study.labels[one], study.labels[other], *found))
                is_by_order.append(by_order)
    results = pd.DataFrame(records, columns=["first", "second", *_OUTCOME])
    p_values = results["p_value"].to_numpy(float)
    results = results.assign(p_value=p_values.clip(LEAST_P), p_holm=holm(p_values).clip(LEAST_P))
    leader = results["first"].where(results["rank_biserial"] > 0, results["second"])
    results["better"] = leader.where(results["p_holm"] <= alpha)
    # The least p-value of n pairs is that of n wins in n tosses of a coin.
    hopeless = holm(2.0 ** (1 - results["pairs"].to_numpy(float))) > alpha
    needed = math.ceil(math.log2(2 * max(len(results), 1) / alpha))
    note = pd.Series(f"cannot reach significance: needs {needed} pairs", results.index)
    results["note"] = note.where(hopeless & results["better"].isna())
    results.loc[results["note"].isna() & np.array(is_by_order, bool), "note"] = _BY_ORDER
    return scopes.keys.iloc[places].reset_index(drop=True).join(results)


def paired(first: Rounded, second: Rounded, instance: np.ndarray) -> tuple[float, ...]:
    """The `_OUTCOME` of two rows of costs, in which NaN is a run that was not made."""
    both = ~np.isnan(first.cost) & ~np.isnan(second.cost)
    first, second, instance = first.select(both), second.select(both), instance[both]
    if not (pairs := len(instance)):
        return ()
    a12 = 1 - np.mean(first.beaten_by(second, instance) / np.bincount(instance)[instance])
    with np.errstate(invalid="ignore", over="ignore"):  # Two failures differ by NaN: a tie.
        lead, slack = second.cost - first.cost, first.slack + second.slack
    differ = np.abs(lead) > slack
    lead, instance = lead[differ], instance[differ]
    # The test sees only ranks, so a failure is simply the largest loss.
    size = Rounded(np.abs(lead), slack[differ]).ranks(instance)
    signed = np.sign(lead) * size / (np.bincount(instance)[instance] + 1)
    wins, losses = int((lead > 0).sum()), int((lead < 0).sum())
    effect = signed.sum() / np.abs(signed).sum() if len(lead) else 0.0
    # SciPy ranks sorted values many times faster.
    p_value = scipy.stats.wilcoxon(np.sort(signed)).pvalue if len(lead) > 1 else 1.0
    return pairs, wins, pairs - wins - losses, losses, a12, effect, p_value


def _in_order(
    first: Rounded, second: Rounded, instance: np.ndarray
) -> tuple[Rounded, Rounded, np.ndarray]:
    """Two rows of costs with no seed in common, paired by their order on each instance.

    Runs of different seeds are independent, so any pairing that ignores their results is valid.
    """

    def numbered(row: Rounded) -> pd.DataFrame:
        made = np.flatnonzero(~np.isnan(row.cost))
        runs = pd.DataFrame({"instance": instance[made], "run": made})
        return runs.assign(order=runs.groupby("instance").cumcount())

    pairs = numbered(first).merge(numbered(second), on=["instance", "order"])
    one, other = pairs["run_x"].to_numpy(), pairs["run_y"].to_numpy()
    return first.select(one), second.select(other), instance[one]


def holm(p_values: np.ndarray) -> np.ndarray:
    """P-values adjusted so that the chance of any false rejection stays below the level."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def ranks(study: Study, by: By, alpha: float) -> pd.DataFrame:
    """Mean ranks of the median results, with Friedman's test and Nemenyi's critical difference.

    The index holds the configurations' numbers.
    """
    alpha = level("alpha", alpha)
    columns = study.columns(by) + (["case"] if by is None and "case" in study.table else [])
    cells = study.median_ranks(study.fair_cost, columns)
    cells = cells[cells["rivals"] == (count := len(study.configurations))]
    # A block of several problems or cases ranks the configurations by their mean rank in it.
    means = cells.groupby(["block", "configuration"])["rank"].mean().to_numpy()
    places = scipy.stats.rankdata(means.reshape(-1, count or 1), axis=1)
    problems, p_value, critical = len(places), np.nan, np.nan
    if problems > 1 and count > 1:
        p_value = max(_friedman(places), LEAST_P)
        spread = math.sqrt(count * (count + 1) / (12 * problems))
        critical = scipy.stats.studentized_range.ppf(1 - alpha, count, np.inf) * spread
    hopeless = count > 1 and (
        problems < 2 or _friedman(np.tile(np.arange(count) + 1, (problems, 1))) > alpha
    )
    return study.configurations.keys.assign(
        mean_rank=places.mean(axis=0) if problems else np.nan,
        problems=problems,
        p_value=p_value,
        critical_difference=critical,
        note="cannot reach significance: too few problems" if hopeless else np.nan,
    ).sort_values("mean_rank", kind="stable")


def _friedman(places: np.ndarray) -> float:
    """Friedman's p-value. Of two configurations it is the sign test's, which is exact."""
    if not np.ptp(places):
        return 1.0
    if places.shape[1] > 2:
        return float(scipy.stats.friedmanchisquare(*places.T).pvalue)
    wins, losses = (places == 1).sum(axis=0)
    return float(scipy.stats.binomtest(wins, wins + losses).pvalue)
