"""`runs.plot`: the plots of a sweep."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from jaxheur import analysis
from jaxheur.analysis import charts, drawing, figures, panels
from jaxheur.analysis.panels import Panel
from jaxheur.analysis.study import By, Study
from jaxheur.core.checks import unknown
from jaxheur.store.files import File, saved

Names = str | Sequence[str] | None


class RunPlots:
    """The plots of a sweep. Each draws on `ax`, or on a new pyplot figure, and returns the axes.

    `problem` is needed if there are several: a name, or a BBOB function as in "f8, 10-D".
    `algorithms` picks by name or by label, as in "pso, inertia=0.4". The best 12 are drawn.
    """

    def __init__(self, study: Study) -> None:
        self._study = study

    def convergence(
        self, ax: Axes | None = None, *, problem: str | None = None, algorithms: Names = None
    ) -> Axes:
        """The median best-so-far error or value against evaluations, with quantile bands."""
        panel, chosen = Panel.of(self._study, problem), panels.leading(self._study, algorithms)
        self._study.course(panel.rows[:1])
        panels.convergence(ax := drawing.axes_or_new(ax), panel, chosen)
        return self._keyed(ax, panel, chosen)

    def metric(
        self,
        name: str,
        ax: Axes | None = None,
        *,
        problem: str | None = None,
        algorithms: Names = None,
    ) -> Axes:
        """The median of one of the sweep's `metrics=` against evaluations, with quantile bands.

        Args:
            name: The metric, which must be one number.
            ax: The axes to draw on.
            problem: Its name, if there are several.
            algorithms: The names or labels of those to draw.
        """
        panel, chosen = Panel.of(self._study, problem), panels.leading(self._study, algorithms)
        recorded = self._study.history().metrics if self._study.history else {}
        if name not in recorded:
            raise unknown("metric", name, recorded)
        panels.metric(ax := drawing.axes_or_new(ax), panel, chosen, name)
        return self._keyed(ax, panel, chosen)

    def ecdf(
        self, ax: Axes | None = None, *, problem: str | None = None, algorithms: Names = None
    ) -> Axes:
        """The share of targets reached against evaluations, by default over all problems."""
        study = self._study
        if problem is None and len(study.subjects) > 1:
            panel = Panel(study, "All problems", np.arange(len(study.table)))
        else:
            panel = Panel.of(study, problem)
        chosen, _ = panels.leading(study, algorithms), study.hits()
        charts.ecdf(ax := drawing.axes_or_new(ax), panel, chosen)
        return self._keyed(ax, panel, chosen)

    def distribution(
        self, ax: Axes | None = None, *, problem: str | None = None, algorithms: Names = None
    ) -> Axes:
        """Final errors or values at equal evaluations, with a count of the unusable runs."""
        panel, chosen = Panel.of(self._study, problem), panels.leading(self._study, algorithms)
        panels.distribution(ax := drawing.axes_or_new(ax, 1.3 + 0.4 * len(chosen)), panel, chosen)
        drawing.entitle(ax, panel.title + panels.omitted(self._study, chosen))
        return ax

    def heatmap(
        self,
        x: str | None = None,
        y: str | None = None,
        ax: Axes | None = None,
        *,
        problem: str | None = None,
        algorithm: str | None = None,
    ) -> Axes:
        """The median result over two grid keys, with any others pooled.

        Args:
            x: A grid key. By default the first that varies.
            y: Another. By default the next that varies.
            ax: The axes to draw on.
            problem: Its name, if there are several.
            algorithm: Its name, if several have these keys.
        """
        study, panel = self._study, Panel.of(self._study, problem)
        names, rows = study.table["algorithm"], panel.rows
        for key in (given := [key for key in (x, y) if key is not None]):
            if key not in study.grid_keys:
                raise unknown("grid key", key, study.grid_keys)
        if algorithm is not None:
            rows = rows[np.isin(study.configurations.number[rows], study.named(algorithm))]
        spare = (key for key in charts.varied_keys(study, rows) if key not in given)
        x, y = x or next(spare, None), y or next(spare, None)
        if x is not None and y is not None:
            rows = rows[study.table[[x, y]].iloc[rows].notna().any(axis=1)]
        if x is None or y is None or x == y or not len(rows):
            raise ValueError("A heat map needs a grid that varies two settings of one algorithm.")
        if len(present := names.iloc[rows].unique()) > 1:
            raise ValueError(
                f"Name one algorithm for the heat map, as in algorithm={present[0]!r}."
            )
        panel = Panel(study, f"{present[0]} on {panel.title}", rows)
        charts.heatmap(ax := drawing.axes_or_new(ax), panel, x, y)
        return ax

    def ranks(self, ax: Axes | None = None, *, by: By = None, alpha: float = 0.05) -> Axes:
        """Mean ranks across problems, with bars that overlap unless two differ significantly.

        Args:
            ax: The axes to draw on.
            by: The columns whose groups are ranked one by one.
            alpha: The significance level.
        """
        ranked = analysis.comparisons.ranks(self._study, by, alpha)
        ax = drawing.axes_or_new(ax, 1.3 + 0.32 * min(len(ranked), charts.MOST_RANKS))
        charts.ranks(ax, self._study, ranked, panels.leading(self._study))
        return ax

    def save_convergence(self, path: File) -> Path:
        """Write one picture with a convergence panel for each problem. Needs no display.

        Args:
            path: The file. Its suffix, such as .png, .svg or .pdf, gives the format.
        """
        kind = Path(path).suffix[1:].lower() or "png"
        return saved(path, figures.rendered(figures.convergence(self._study), kind))

    def _keyed(self, ax: Axes, panel: Panel, chosen: Sequence[int]) -> Axes:
        drawing.entitle(ax, panel.title + panels.omitted(self._study, chosen))
        drawing.legend(ax, [self._study.labels[configuration] for configuration in chosen])
        return ax
