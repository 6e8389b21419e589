"""The statistics of `Runs`. SciPy is imported when one is first asked for."""

import abc
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxheur.analysis import summary as summaries
from jaxheur.analysis.study import By, Study
from jaxheur.core.checks import whole, within
from jaxheur.core.domain import Domain
from jaxheur.store.catalogue import Catalogue, Part


class Statistics(abc.ABC):
    """Tables about a sweep, in which failed and infeasible runs count as infinitely bad.

    All but `summary` and `best` compare configurations at equal evaluations. Their `by` names the
    columns that split the runs: by default the problem, or for BBOB the function and dimension.
    """

    _catalogue: Catalogue
    _parts: list[Part]
    _starts: np.ndarray
    _order: Any

    @property
    @abc.abstractmethod
    def _study(self) -> Study: ...

    def _flat_points(self, rows: np.ndarray) -> tuple[Domain, np.ndarray]:
        """The space and the best points of some runs of one problem, a row a run."""
        places = rows if isinstance(self._order, slice) else self._order[rows]
        part = self._starts.searchsorted(places, side="right") - 1
        used, which = np.unique(part, return_inverse=True)
        values = [self._parts[number].summary.values for number in used]
        offsets = np.cumsum([0, *map(len, values)])[which] - self._starts[part]
        space = self._catalogue.problems[self._parts[used[0]].rows.problem].space
        return space, np.concatenate(values)[places + offsets]

    def summary(self, by: By = None, *, of: str = "value") -> pd.DataFrame:
        """One row a configuration, or a group of the columns `by`, with the spread of its values.

        With `of="error"` it is of errors, and problems are pooled unless `by` tells them apart.
        """
        return summaries.summary(self._study, by, of)

    def best(self, by: str | Sequence[str] = "problem") -> pd.DataFrame:
        """The best row of each problem and each group of the columns `by`, with its row number."""
        return summaries.best(self._study, by)

    def intervals(
        self, by: By = None, *, of: str = "value", confidence: float = 0.95, seed: int = 0
    ) -> pd.DataFrame:
        """The median, interquartile mean and quartiles, each with a bootstrap interval."""
        from jaxheur.analysis.intervals import intervals

        seed = whole("seed", seed, least=0)
        return intervals(self._study, by, of, level("confidence", confidence), seed)

    def success_rate(
        self,
        error: float | None = None,
        *,
        value: float | None = None,
        by: By = None,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """The share of runs that reach an `error` or a `value`; by default the last target."""
        from jaxheur.analysis.runtimes import success_rate

        for name, goal in {"error": error, "value": value}.items():
            if goal is not None:
                within(name, goal)
        return success_rate(self._study, error, value, by, level("confidence", confidence))

    def ert(self, targets: float | Sequence[float] | None = None, *, by: By = None) -> pd.DataFrame:
        """The expected running time, in evaluations, to reach each recorded target or some."""
        from jaxheur.analysis.runtimes import ert

        if targets is not None:
            within("targets", targets, low=0)
        return ert(self._study, targets, by)

    def ecdf(self, by: By = None) -> pd.DataFrame:
        """The share of targets reached against evaluations, by default over all problems."""
        from jaxheur.analysis.runtimes import ecdf

        return ecdf(self._study, by)

    def compare(
        self,
        algorithms: Sequence[str] | None = None,
        *,
        baseline: str | None = None,
        by: By = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """Wilcoxon tests of configurations, paired by seed and case, with Holm's correction.

        Args:
            algorithms: Names, or labels such as "pso, inertia=0.4". By default, all.
            baseline: Test each against this one, and not every pair.
            by: The columns that split the runs; [] pools all problems.
            alpha: The chance of any false entry in the column `better`.
        """
        from jaxheur.analysis.comparisons import compare

        study = self._study
        among = range(len(study.labels)) if algorithms is None else study.named(algorithms)
        bases = [] if baseline is None else study.named(baseline)
        if len(bases) > 1:
            raise ValueError(
                f"baseline must be one configuration, as in {study.labels[bases[0]]!r}."
            )
        return compare(study, by, among, bases[0] if bases else None, level("alpha", alpha))

    def ranks(self, by: By = None, *, alpha: float = 0.05) -> pd.DataFrame:
        """Mean ranks across problems and cases, best first, with Friedman's test."""
        from jaxheur.analysis.comparisons import ranks

        return ranks(self._study, by, level("alpha", alpha)).reset_index(drop=True)


def level(name: str, value: float) -> float:
    """A confidence or significance level."""
    within(name, value, 1e-9, 1 - 1e-9)
    return float(value)
