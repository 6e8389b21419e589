"""Percentile bootstrap intervals for the quartiles and the interquartile mean.

A resample of sorted costs is a set of weights, so all groups of one size share their resamples.
For a quantile none need be drawn: the bootstrap's order statistics follow a beta distribution.
"""

import numpy as np
import pandas as pd
import scipy  # It imports the slow `scipy.stats` on first use.

from jaxheur.analysis.groups import quantiles
from jaxheur.analysis.study import By, Study, level
from jaxheur.core.checks import whole

RESAMPLES = 2000
MOST_BINS = 512
"""A larger group is resampled as this many bins of neighbouring costs, each at its mean."""
_QUARTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}


def intervals(study: Study, by: By, of: str, confidence: float, seed: int) -> pd.DataFrame:
    """Each statistic of each group, between the ends of its interval."""
    seed, confidence = whole("seed", seed, least=0), level("confidence", confidence)
    cost, signs = study.measured(study.fair_cost, of)
    groups = study.groups(by, of)
    ranked, tails = groups.sort(signs * cost), np.array([1 - confidence, 1 + confidence]) / 2
    found = {name: np.empty((3, len(groups))) for name in (*_QUARTILES, "iqm")}
    for alike, places in groups.by_size():
        samples, size = ranked[places], places.shape[1]
        for name, share in _QUARTILES.items():
            found[name][0, alike] = groups.quantile(ranked, share)[alike]
            found[name][1:, alike] = samples[:, _quantile_places(size, share, tails)].T
        found["iqm"][:, alike] = _interquartile_means(samples, tails, seed)
    columns = {
        name + suffix: column
        for name in ("median", "iqm", "q1", "q3")
        for suffix, column in zip(("", "_low", "_high"), found[name], strict=True)
    }
    spent = np.minimum(study.table["evaluations"], study.budget)
    return groups.keys.assign(runs=groups.sizes, **columns, evaluations=groups.mean(spent))


def _quantile_places(size: int, share: float, tails: np.ndarray) -> np.ndarray:
    """The places in a sorted sample that bound a quantile's interval, rounded outward."""
    place = share * (size - 1)
    order = np.array([np.floor(place), np.ceil(place)]) + 1
    ends = np.ceil(size * scipy.stats.beta.ppf(tails, order, size + 1 - order))
    return np.asarray(ends.clip(1) - 1, int)


def _interquartile_means(samples: np.ndarray, tails: np.ndarray, seed: int) -> np.ndarray:
    """For each sorted row: the mean of its middle half, and the ends of the interval."""
    size, cut = samples.shape[1], samples.shape[1] // 4
    edges = np.linspace(0, size, min(size, MOST_BINS) + 1).round().astype(int)
    widths = np.diff(edges)
    drawn = np.random.default_rng(seed).multinomial(size, widths / size, RESAMPLES)
    kept = np.diff(drawn.cumsum(axis=1).clip(cut, size - cut), prepend=cut) / (size - 2 * cut)
    with np.errstate(invalid="ignore", over="ignore"):
        estimate = samples[:, cut : size - cut].mean(axis=1)
        bins = np.add.reduceat(samples, edges[:-1], axis=1) / widths
        ends = [
            quantiles(_weighted(bins[start : start + 1000], kept).T, tails.tolist())
            for start in range(0, len(bins), 1000)
        ]
    low, high = np.concatenate(ends, axis=1)
    return np.array([estimate, np.minimum(low, estimate), np.maximum(high, estimate)])


def _weighted(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`values @ weights.T`, in which an infinity with no weight counts for nothing."""
    means: np.ndarray = np.where(np.isfinite(values), values, 0) @ weights.T
    for infinity in (-np.inf, np.inf):
        if (infinite := values == infinity).any():
            means[infinite @ weights.T > 0] = infinity
    return means
