"""Groups of a table's rows, and quantiles in which infinite costs take part."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd


class Groups:
    """The rows that agree in the columns `by`, numbered in order of first appearance."""

    def __init__(self, table: pd.DataFrame, by: Sequence[str]) -> None:
        by = list(dict.fromkeys(by))
        self.number: np.ndarray = (
            table.groupby(by, sort=False, observed=True, dropna=False).ngroup().to_numpy()
            if by
            else np.zeros(len(table), int)
        )
        """The group of each row."""
        self.sizes = np.bincount(self.number)
        self.starts = np.cumsum(self.sizes) - self.sizes
        """Where each group begins, once rows are sorted by group."""
        self.first = np.searchsorted(np.maximum.accumulate(self.number), np.arange(len(self)))
        """The first row of each group."""
        self.keys = table[by].iloc[self.first].reset_index(drop=True)

    def __len__(self) -> int:
        return len(self.sizes)

    def rows(self) -> list[np.ndarray]:
        """The row numbers of each group."""
        return np.split(np.argsort(self.number, kind="stable"), self.starts)[1:]

    def total(self, column: np.ndarray) -> np.ndarray:
        return np.bincount(self.number, column)

    def mean(self, column: np.ndarray) -> np.ndarray:
        return np.asarray(self.total(column) / self.sizes)

    def sort(self, cost: np.ndarray) -> np.ndarray:
        """The costs of one group after another, each in ascending order."""
        ranked = cost[np.argsort(self.number, kind="stable")]
        for _, places in self.by_size():  # Five times as fast as `np.lexsort`.
            ranked[places] = np.sort(ranked[places])
        return ranked

    def by_size(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each size, the groups that have it, and a row of places for each, once sorted."""
        for size in np.unique(self.sizes):
            alike = np.flatnonzero(self.sizes == size)
            yield alike, self.starts[alike, None] + np.arange(size)

    def quantile(self, ranked: np.ndarray, share: float | np.ndarray) -> np.ndarray:
        """A quantile of each group, from the costs as `sort` returns them."""
        return _at(ranked, self.starts, share * (self.sizes - 1))


def quantiles(cost: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """Quantiles along the first axis. `np.quantile` gives NaN beside an infinity."""
    ranked = np.sort(cost.T).T
    return np.array([_at(ranked, 0, np.float64(share * (len(cost) - 1))) for share in shares])


def _at(ranked: np.ndarray, starts: int | np.ndarray, place: np.float64 | np.ndarray) -> np.ndarray:
    below, above = (ranked[starts + side(place).astype(int)] for side in (np.floor, np.ceil))
    with np.errstate(invalid="ignore"):
        between = below + (place % 1) * (above - below)
    return np.asarray(np.where((below == above) | (below == -np.inf), below, between))
