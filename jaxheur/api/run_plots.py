"""`runs.plot`: the plots of a sweep."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from jaxheur.analysis import charts, comparisons, figures, front_plots, panels
from jaxheur.analysis.importance import Effects
from jaxheur.analysis.panels import Panel
from jaxheur.analysis.study import By, Names, Study
from jaxheur.core.checks import unknown
from jaxheur.store.files import File, saved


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
        panel = Panel.of(self._study, problem, algorithms)
        return panel.with_legend(panels.convergence(ax, panel))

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
        panel = Panel.of(self._study, problem, algorithms)
        return panel.with_legend(panels.metric(ax, panel, name))

    def front(
        self, ax: Axes | None = None, *, problem: str | None = None, algorithms: Names = None
    ) -> Axes:
        """With several objectives, each configuration's front of median hypervolume.

        Three objectives are drawn in 3-D, unless `ax` is flat, and more as parallel coordinates.
        """
        return front_plots.median_fronts(ax, Panel.of(self._study, problem, algorithms))

    def attainment(
        self, ax: Axes | None = None, *, problem: str | None = None, algorithms: Names = None
    ) -> Axes:
        """With two objectives, what a quarter, half and three quarters of the runs attain."""
        return front_plots.attainment(ax, Panel.of(self._study, problem, algorithms))

    def ecdf(
        self, ax: Axes | None = None, *, problem: str | None = None, algorithms: Names = None
    ) -> Axes:
        """The share of targets reached against evaluations, by default over all problems."""
        if problem is None:
            panel = Panel.pooled(self._study, algorithms)
        else:
            panel = Panel.of(self._study, problem, algorithms)
        return panel.with_legend(panels.ecdf(ax, panel))

    def distribution(
        self, ax: Axes | None = None, *, problem: str | None = None, algorithms: Names = None
    ) -> Axes:
        """Final errors or values at equal evaluations, with a count of the unusable runs."""
        return panels.distribution(ax, Panel.of(self._study, problem, algorithms))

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
        return charts.heatmap(ax, panel, x, y)

    def effects(
        self,
        ax: Axes | None = None,
        *,
        algorithm: str | None = None,
        of: str = "rank",
        settings: Names = None,
    ) -> Axes:
        """Each setting's effect: the mean result at each of its values, over the other settings.

        Args:
            ax: The axes to draw on.
            algorithm: Whose grid it is, if several have one.
            of: As for `Runs.importance`.
            settings: The grid keys to draw. By default the six with the largest shares.
        """
        return charts.effects(ax, Effects.of(self._study, algorithm, of), settings)

    def ranks(self, ax: Axes | None = None, *, by: By = None, alpha: float = 0.05) -> Axes:
        """Mean ranks across problems, with bars that overlap unless two differ significantly.

        Args:
            ax: The axes to draw on.
            by: The columns whose groups are ranked one by one.
            alpha: The significance level.
        """
        return charts.ranks(ax, self._study, comparisons.ranks(self._study, by, alpha))

    def save_convergence(self, path: File) -> Path:
        """Write one picture with a convergence panel for each problem. Needs no display.

        Args:
            path: The file. Its suffix, such as .png, .svg or .pdf, gives the format.
        """
        kind = Path(path).suffix[1:].lower() or "png"
        return saved(path, figures.rendered(figures.sheet(self._study, panels.convergence), kind))
