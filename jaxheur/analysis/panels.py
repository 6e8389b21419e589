"""Plots of one problem: convergence, metrics, and the distribution of final values."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

from jaxheur.analysis import drawing
from jaxheur.analysis.groups import quantiles
from jaxheur.analysis.study import Study
from jaxheur.core.checks import unknown

SHARES = (0.1, 0.25, 0.5, 0.75, 0.9)


@dataclasses.dataclass(frozen=True)
class Panel:
    """The runs of one problem, or of the instances of one function."""

    study: Study
    title: str
    rows: np.ndarray

    @classmethod
    def of(cls, study: Study, problem: str | None) -> "Panel":
        """The panel with this title or of this problem; None will do if there is only one."""
        subjects = study.subjects
        if not subjects:
            raise ValueError("This sweep has no finished runs to plot.")
        if problem is None and len(subjects) > 1:
            raise ValueError(
                f"This sweep has {len(subjects)} problems; name one, as in "
                f"problem={next(iter(subjects))!r}."
            )
        title = next(iter(subjects)) if problem is None else problem
        if title in subjects:
            return cls(study, title, subjects[title])
        if not len(rows := np.flatnonzero(study.table["problem"] == title)):
            raise unknown("problem", title, subjects)
        return cls(study, title, rows)

    @property
    def of_errors(self) -> bool:
        return not np.isnan(self.study.best_cost[self.rows[0]])

    @property
    def quantity(self) -> str:
        """What the axis of results shows."""
        if self.of_errors:
            return "error"
        return "value (higher is better)" if self.study.sign[self.rows[0]] < 0 else "value"

    @property
    def noise(self) -> float:
        """The typical standard error of a result; 0 if results are exact."""
        if not self.study.noisy[self.rows].any():
            return 0.0
        return float(self.study.table["standard_error"].iloc[self.rows].fillna(0).median())

    def rows_of(self, configuration: int) -> np.ndarray:
        return self.rows.compress(self.study.configurations.number[self.rows] == configuration)

    def heights(self, cost: np.ndarray) -> np.ndarray:
        """Where results from `Study.comparable` are drawn: as errors, or else as values."""
        if not self.of_errors:
            return np.asarray(cost * self.study.sign[self.rows[0]])
        # Errors that are negative only by rounding are drawn at 0, to keep the axis one-sided.
        rounding = 64 * self.study.eps * max(abs(self.study.best_cost[self.rows[0]]), 1)
        return np.where((cost < 0) & (cost > -rounding), 0, cost)

    def is_logarithmic(self, heights: np.ndarray) -> bool:
        return self.of_errors or bool((heights > 0).all())


def leading(study: Study, algorithms: str | Sequence[str] | None = None) -> list[int]:
    """The configurations to draw: those named or all, but at most the 12 that rank best."""
    chosen = list(range(len(study.labels))) if algorithms is None else study.named(algorithms)
    if len(chosen) <= len(drawing.COLOURS):
        return chosen
    try:
        cost = study.fair_cost
    except ValueError:
        cost = study.cost
    cells = study.median_ranks(cost, [])
    mean_place = ((cells["rank"] - 0.5) / cells["rivals"]).groupby(cells["configuration"]).mean()
    return sorted(mean_place[chosen].nsmallest(len(drawing.COLOURS)).index)


def omitted(study: Study, chosen: Sequence[int]) -> str:
    """What to add to a title when a plot leaves configurations out."""
    count = len(study.labels)
    return f" ({len(chosen)} of {count:,} configurations)" if len(chosen) < count else ""


def convergence(ax: Axes, panel: Panel, chosen: Sequence[int]) -> None:
    """The median best-so-far result against evaluations, with bands between quantiles."""
    study, curves = panel.study, {}
    for place, configuration in enumerate(chosen):
        if len(rows := panel.rows_of(configuration)):
            evaluations, cost = study.course(rows)
            spread = quantiles(study.comparable(cost, rows), SHARES)
            curves[place] = evaluations.max(axis=0), panel.heights(spread)
    _banded(ax, curves, panel.is_logarithmic, panel.noise, "failed or infeasible")
    drawing.dress(ax, panel.title, "evaluations", panel.quantity)


def metric(ax: Axes, panel: Panel, chosen: Sequence[int], name: str) -> None:
    """The median of a metric against evaluations, with bands between quantiles."""
    assert panel.study.history is not None
    history, curves = panel.study.history(), {}
    for place, configuration in enumerate(chosen):
        if len(rows := panel.rows_of(configuration)):
            values = np.stack(list(history.metrics[name][rows]))
            if values.ndim > 2:
                raise ValueError(f"The metric {name!r} is an array; only a number can be plotted.")
            spread = pd.DataFrame(values, dtype=float).quantile(SHARES).to_numpy()
            curves[place] = np.max(history.evaluations[rows], axis=0), spread
    _banded(ax, curves, lambda drawn: bool((drawn > 0).all()), 0, "not a number")
    drawing.dress(ax, panel.title, "evaluations", name)


def _banded(
    ax: Axes,
    curves: dict[int, tuple[np.ndarray, np.ndarray]],
    is_logarithmic: Callable[[np.ndarray], bool],
    noise: float,
    if_empty: str,
) -> None:
    """Draw curves, each of evaluations and of a row for each of `SHARES`."""
    bands = [(0, 4, 0.09), (1, 3, 0.2)] if len(curves) <= 4 else [(1, 3, 0.1)]
    lowest, highest, _ = bands[0]
    drawn = np.concatenate([[], *(y[lowest : highest + 1].ravel() for _, y in curves.values())])
    limits = drawing.scale(ax, "y", drawn, is_logarithmic(drawn), noise)
    for place, (x, y) in curves.items():
        stroke = drawing.stroke(place)
        for low, high, alpha in bands:
            # A band starts once its better edge has a result.
            edges = np.where(np.isfinite(y[low]), y[[low, high]].clip(*limits), np.nan)
            ax.fill_between(x, *edges, color=stroke["color"], alpha=alpha, linewidth=0)
        ax.plot(x, y[2], marker="o" if x[0] == x[-1] else "", **stroke)
    if curves and not np.isfinite(drawn).any():
        ax.text(0.5, 0.5, if_empty, ha="center", transform=ax.transAxes)
    ax.margins(x=0.02)
    ax.set_xlim(left=0)
    ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    ax.xaxis.set_major_formatter("{x:,.0f}")


def distribution(ax: Axes, panel: Panel, chosen: Sequence[int]) -> None:
    """A row for each configuration: its runs as dots, their quartiles as a box, and the median."""
    study, results = panel.study, {}
    for place, configuration in enumerate(chosen):
        if len(rows := panel.rows_of(configuration)):
            results[place] = np.sort(study.comparable(study.fair_cost[rows], rows))
    # Evenly spaced order statistics look like the whole sample.
    dots = {
        place: panel.heights(cost[drawing.spread(len(cost), 150)])
        for place, cost in results.items()
    }
    drawn = np.concatenate([[], *dots.values()])
    limits = drawing.scale(ax, "x", drawn, panel.is_logarithmic(drawn), panel.noise)
    for place, cost in results.items():
        colour = drawing.stroke(place)["color"]
        q1, median, q3 = panel.heights(quantiles(cost, SHARES[1:4]))
        box = np.clip([q1, q3], *limits)
        ax.fill_between(box, place - 0.3, place + 0.3, color=colour, alpha=0.25, linewidth=0)
        scatter = (np.arange(len(dots[place])) * 0.618 + 0.5) % 1 - 0.5
        ax.plot(dots[place], place + 0.45 * scatter, ".", color=colour, alpha=0.6, markersize=4)
        ax.plot([median, median], [place - 0.36, place + 0.36], color=drawing.INK, linewidth=2)
        if unusable := int((cost == np.inf).sum()):
            note, beside = f"{unusable:,} failed or infeasible", ax.get_yaxis_transform()
            ax.text(1, place - 0.33, note, ha="right", size=8, color="#b3261e", transform=beside)
    labels = drawing.distinct([study.labels[configuration] for configuration in chosen])
    ax.set_yticks(range(len(chosen)), labels, **drawing.LITERAL)
    ax.set_ylim(len(chosen) - 0.4, -0.6)
    at = f"{panel.quantity} at {study.budget[panel.rows[0]]:,} evaluations"
    drawing.dress(ax, panel.title, at, "", grid="x")
