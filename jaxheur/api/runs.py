"""The results of a sweep: one table, and what `analysis` makes of it."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jaxheur.analysis import (
    comparisons,
    formats,
    importance,
    intervals,
    overview,
    paper,
    runtimes,
    summary,
)
from jaxheur.analysis.study import By, Study
from jaxheur.api.combining.selecting import Selector, rows_where
from jaxheur.api.front import Front
from jaxheur.api.result import Result
from jaxheur.api.sources.source import Source
from jaxheur.core.types import PyTree
from jaxheur.engine.history import History, HistoryLike
from jaxheur.store.files import File, saved
from jaxheur.store.fronts import feasible_values

if TYPE_CHECKING:  # They import matplotlib, which is slow.
    from jaxheur.analysis.report import Report
    from jaxheur.api.run_plots import RunPlots


class Runs:
    """The results of a sweep. `table` has one row a run, and row numbers index everything else.

    In the statistics, failed and infeasible runs count as infinitely bad. All but `summary` and
    `best` compare configurations at equal evaluations. Their `by` names the columns that split the
    runs: by default the problem, or for BBOB the function and dimension.

    Attributes:
        table: problem, case, algorithm, grid columns, seed, value, error, evaluations,
            generations, status, feasible, violation, failures and configuration. With several
            objectives also hypervolume, which is the value, igd_plus and points.
        missing: How many runs a stored sweep still lacks.
        damaged: The files of a stored sweep that could not be read.
        path: The folder, if it is stored.
    """

    def __init__(self, source: Source, table: pd.DataFrame) -> None:
        self._source, self.table = source, table
        self.path, self.missing, self.damaged = source.path, source.missing, list(source.damaged)

    @classmethod
    def from_table(
        cls,
        table: pd.DataFrame | File,
        *,
        problem: str | None = None,
        algorithm: str | None = None,
        evaluations: int | Mapping[str, int] | None = None,
        maximize: bool | Mapping[str, bool] | None = None,
        optimum: float | Mapping[str, float] | None = None,
        grid: str | Sequence[str] | None = None,
        decimal: str | None = None,
    ) -> "Runs":
        """Another library's results, for the statistics and the report, or to join with `load`.

        Args:
            table: A DataFrame or a CSV file with one row a run: problem, algorithm, and value or
                error. It may have seed or run, evaluations, case, feasible, and grid columns.
            problem: The name of the problem of all rows.
            algorithm: The name of the algorithm of all rows.
            evaluations: The budget, or a dict of them by problem. A run may have stopped sooner.
            maximize: Whether higher values are better, or a dict of that by problem. By default
                as in a sweep that it is joined with, and otherwise False.
            optimum: The best possible value, or a dict of them by problem.
            grid: The columns that tell an algorithm's configurations apart. By default those
                between algorithm and seed, and any that split its runs into equal groups.
            decimal: "." or ",", if the table's numbers can be read either way, as 1,234 can.
        """
        from jaxheur.api.combining.tables import read_runs

        names = {"problem": problem, "algorithm": algorithm}
        facts = {"maximize": maximize, "optimum": optimum, "evaluations": evaluations}
        return cls(*read_runs(table, names, facts, grid, decimal))

    def where(self, rows: Selector = None, /, **columns: object) -> "Runs":
        """The runs that meet every condition, numbered from 0, as in `where(algorithm="pso")`.

        Args:
            rows: A boolean mask, or a dict of conditions, for columns such as "ga.population".
            **columns: A value or a list of values for any column of `table`. None matches the runs
                that lack the setting.
        """
        chosen = rows_where(self.table, rows, columns)
        source, table = self._source.select(chosen), self.table.take(chosen)
        source.grid_keys = [key for key in self.grid_keys if table[key].notna().any()]
        return Runs(source, table.reset_index(drop=True))

    @property
    def complete(self) -> bool:
        """Whether every run that was asked for is here."""
        return self.missing == 0

    @functools.cached_property
    def settings(self) -> dict[str, Any]:
        """What ran, as plain data: the keys of a store's manifest, and "configurations".

        That lists each configuration on each problem, with every default filled in. Joined runs
        have that list, and the settings of each of their "sources".
        """
        return self._source.settings()

    @property
    def maximize(self) -> Mapping[str, bool]:
        """For each problem, whether higher values are better."""
        return {name: facts.maximize for name, facts in self._source.problems.items()}

    @property
    def grid_keys(self) -> list[str]:
        """The columns that, with `algorithm`, tell configurations apart."""
        return [key for key in self._source.grid_keys if key in self.table]

    @property
    def targets(self) -> np.ndarray | None:
        """The errors whose first hits were recorded."""
        return self._source.targets

    @functools.cached_property
    def hits(self) -> np.ndarray:
        """For each run and target, the evaluation that first reached it, or -1."""
        return self._source.hits()

    @functools.cached_property
    def x(self) -> PyTree:
        """`x[row]` is that run's best point. One array, if all points are arrays of one shape."""
        return self._source.points()

    @property
    def history(self) -> History:
        """Each run's best value so far at some generations. Shorter rows repeat their end."""
        lacking = next((each for each in self._source.members if not each.has_history), None)
        return self._history if lacking is None else lacking.history()

    @property
    def metrics(self) -> dict[str, np.ndarray]:
        """What each of `metrics=` gave, with a row for each run and a column for each record."""
        recorded = self._history.metrics if self._source.has_history else {}
        return {name: np.asarray(rows) for name, rows in recorded.items()}

    @functools.cached_property
    def info(self) -> dict[str, np.ndarray]:
        """The objective's further outputs at each run's best point, arrays included."""
        return self._source.info()

    @property
    def plot(self) -> "RunPlots":
        """The plots of this sweep, as in `runs.plot.convergence()`."""
        from jaxheur.api.run_plots import RunPlots

        return RunPlots(self._study)

    @property
    def reference(self) -> dict[str, np.ndarray]:
        """For each problem of several objectives, the point that hypervolumes are measured from.

        It is the problem's own, or else a tenth of their span beyond the fronts of all runs.
        """
        return self._source.reference

    def front(self, row: int) -> Front:
        """The front of a run with several objectives. Its hypervolume is that in the table."""
        facts, entries = self._source.front(row)
        if facts.goals is None:
            raise ValueError("This run has one objective, so it has no front. See runs.x[row].")
        return Front.of(facts.space, facts.goals, entries)

    def replay(self, row: int, *, history: HistoryLike = "full", **given: PyTree) -> Result:
        """Run a row again, to the same bits. Warns if it ends differently.

        Args:
            row: Its number in `table`.
            history: As for `solve`.
            **given: `metrics=`, to record others than the sweep did. A loaded sweep also needs
                what a store does not hold: your own `problems=` and `algorithms=`, and `cases=`,
                `x0=`, `grid=` or `stop=` where those hold data or code.
        """
        return self._source.replay(row, history, given)

    def summary(self, by: By = None, *, of: str = "value") -> pd.DataFrame:
        """The best, the quartiles and the worst of each configuration's results.

        Args:
            by: Columns whose groups take the place of the configurations.
            of: "value" or "error". Errors of several problems are pooled unless `by` splits them.
                With several objectives, "hypervolume" or "igd_plus".
        """
        study, of = self._study.reading(of)
        return summary.summary(study, by, of)

    def best(self, by: str | Sequence[str] = "problem") -> pd.DataFrame:
        """The best row of each problem and each group of the columns `by`, with its row number."""
        return summary.best(self._study, by)

    def intervals(
        self, by: By = None, *, of: str = "value", confidence: float = 0.95, seed: int = 0
    ) -> pd.DataFrame:
        """The median, interquartile mean and quartiles, each with a bootstrap interval.

        Args:
            by: The columns that split the runs.
            of: As for `summary`.
            confidence: The level of the intervals.
            seed: That of the bootstrap's resamples.
        """
        study, of = self._study.reading(of)
        return intervals.intervals(study, by, of, confidence, seed)

    def success_rate(
        self,
        error: float | None = None,
        *,
        value: float | None = None,
        by: By = None,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """The share of runs that succeed, with Clopper and Pearson's interval.

        Args:
            error: A success comes this close to the optimum. By default, the smallest target.
            value: In place of `error`, the value that a success reaches.
            by: The columns that split the runs.
            confidence: The level of the interval.
        """
        return runtimes.success_rate(self._study, error, value, by, confidence)

    def ert(self, targets: float | Sequence[float] | None = None, *, by: By = None) -> pd.DataFrame:
        """The expected running time: the evaluations spent on a target, over its successes.

        Args:
            targets: Some of the errors that the sweep recorded. By default, all.
            by: The columns that split the runs.
        """
        return runtimes.ert(self._study, targets, by)

    def ecdf(self, by: By = None) -> pd.DataFrame:
        """The share of targets reached against evaluations, pooled unless `by` splits the runs."""
        return runtimes.ecdf(self._study, by)

    def compare(
        self,
        algorithms: Sequence[str] | None = None,
        *,
        baseline: str | None = None,
        by: By = None,
        of: str = "value",
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """Wilcoxon tests of configurations, paired by seed and case, with Holm's correction.

        Args:
            algorithms: Names, or labels such as "pso, inertia=0.4". By default, all.
            baseline: Test each against this one, and not every pair.
            by: The columns that split the runs; [] pools all problems.
            of: With several objectives, "hypervolume" or "igd_plus".
            alpha: The chance of any false entry in the column `better`.
        """
        study, _ = self._study.reading(of)
        return comparisons.compare(study, by, study.named(algorithms), baseline, alpha)

    def ranks(self, by: By = None, *, of: str = "value", alpha: float = 0.05) -> pd.DataFrame:
        """Mean ranks across problems and cases, best first, with Friedman's test.

        Args:
            by: The columns whose groups are ranked one by one.
            of: As for `compare`.
            alpha: The significance level of Nemenyi's critical difference.
        """
        return comparisons.ranks(self._study.reading(of)[0], by, alpha).reset_index(drop=True)

    def paper_table(
        self,
        baseline: str | None = None,
        *,
        by: By = None,
        of: str | None = None,
        alpha: float = 0.05,
        digits: int = 3,
        zero_below: float | None = None,
    ) -> pd.DataFrame:
        """The table of a paper: mean ± sd for each problem and configuration, with tests.

        Args:
            baseline: The name or label that the rank-sum marks are against. By default, the first.
            by: The columns that make the rows.
            of: As for `summary`. By default the error, if every problem has an optimum.
            alpha: The significance level of each mark.
            digits: The significant digits of its numbers.
            zero_below: Smaller errors count as 0. By default a suite's own rule, as CEC's 1e-8.
        """
        return paper.paper_table(self._study, baseline, by, of, alpha, digits, zero_below)

    def importance(self, algorithm: str | None = None, *, of: str = "rank") -> pd.DataFrame:
        """Each setting's and each pair's share of the variance in the results, less seed noise.

        Args:
            algorithm: Whose grid it is, if several have one.
            of: "rank" among the runs on the same problem and case, which no outlier can decide;
                or the raw "value" or "error".
        """
        return importance.importance(self._study, algorithm, of)

    def report(self, path: File, *, baseline: str | None = None) -> Path:
        """Write one self-contained HTML page with the settings, tables and figures.

        `baseline` is that of its `paper_table`.
        """
        return saved(path, self._report(baseline).page.encode())

    def export(self, folder: File, *, baseline: str | None = None) -> list[Path]:
        """Write the report, its figures, and its tables as CSV, Markdown and LaTeX into a folder.

        It replaces an earlier export, and raises rather than overwrite any other file.
        """
        return self._report(baseline).export(Path(folder).expanduser())

    def to_csv(self, path: File, table: pd.DataFrame | None = None) -> Path:
        """Write a CSV file in which no name can act as a spreadsheet's formula.

        Args:
            path: The file.
            table: Any DataFrame. By default every run, which `from_table` reads back.
        """
        return saved(
            path, formats.csv(self._study.exported if table is None else self._flat(table))
        )

    def to_iohanalyzer(self, path: File) -> Path:
        """Write the histories as a CSV file for IOHanalyzer's "custom csv format"."""
        if self.table["evaluations"].isna().any():
            raise ValueError("IOHanalyzer needs evaluations; give from_table evaluations=.")
        return saved(path, formats.csv(formats.iohanalyzer(self._study)))

    def to_markdown(self, table: pd.DataFrame | None = None, *, digits: int = 6) -> str:
        """A table in Markdown.

        Args:
            table: Any DataFrame. By default, the summary.
            digits: The significant digits of its numbers.
        """
        return formats.markdown(self._flat(table), digits)

    def to_latex(self, table: pd.DataFrame | None = None, *, digits: int = 6) -> str:
        """A table as a LaTeX `tabular` that needs booktabs.

        Args:
            table: Any DataFrame. By default, the summary.
            digits: The significant digits of its numbers.
        """
        return formats.latex(self._flat(table), digits)

    def __len__(self) -> int:
        return len(self._source)

    def __repr__(self) -> str:
        return overview.as_text(self._study)

    def _repr_html_(self) -> str:
        return overview.as_html(self._study)

    @functools.cached_property
    def _history(self) -> History:
        return self._source.history()

    @property
    def _study(self) -> Study:
        source, has_points = self._source, self._source.has_points()

        def front(row: int) -> np.ndarray:
            if has_points[row]:
                return feasible_values(source.front(row)[1])
            return np.zeros((0, len(self.reference[self.table["problem"][row]])))

        return Study(
            table=self.table,
            problems=source.problems,
            grid_keys=self.grid_keys,
            targets=self.targets,
            hits=lambda: self.hits,
            history=(lambda: self._history) if source.has_history else None,
            points=source.flat_points,
            missing=self.missing,
            reference=self.reference,
            front=front,
            has_points=has_points,
            last_target=source.last_target,
            coarsest=source.coarsest,
        )

    def _report(self, baseline: str | None) -> "Report":
        from jaxheur.analysis.report import Report

        source = self._source
        return Report(self._study, source.name, source.described(), baseline, source.race)

    def _flat(self, table: pd.DataFrame | None) -> pd.DataFrame:
        """A table, or the summary. An index with names, as a pivot has, becomes columns."""
        if table is None:
            return self.summary()
        if not isinstance(table, pd.DataFrame):
            raise ValueError(f"table must be a DataFrame, such as runs.ranks(); got {table!r}.")
        return table.reset_index() if any(table.index.names) else table
