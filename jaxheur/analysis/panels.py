"""Plots of one problem: convergence, metrics, targets reached, and final values.

Each makes new axes only once it has its data, so that an error leaves no empty figure open.
"""

import dataclasses
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

from jaxheur.analysis import drawing
from jaxheur.analysis.alignment import aligned
from jaxheur.analysis.groups import quantiles
from jaxheur.analysis.runtimes import reached_shares
from jaxheur.analysis.study import Names, Study
from jaxheur.core.checks import unknown

SHARES = (0.1, 0.25, 0.5, 0.75, 0.9)
Curves = dict[int, tuple[np.ndarray, np.ndarray]]
"""By place: evaluations, and a row of results for each of `SHARES`."""


@dataclasses.dataclass(frozen=True)
class Panel:
    """The runs of one problem, or of the instances of one function."""

    study: Study
    title: str
    rows: np.ndarray
    algorithms: Names = None

    @classmethod
    def of(cls, study: Study, problem: str | None, algorithms: Names = None) -> "Panel":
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
            return cls(study, title, subjects[title], algorithms)
        if not len(rows := np.flatnonzero(study.table["problem"] == title)):
            raise unknown("problem", title, subjects)
        return cls(study, title, rows, algorithms)

    @classmethod
    def pooled(cls, study: Study, algorithms: Names = None) -> "Panel":
        if len(study.subjects) < 2:
            return cls.of(study, None, algorithms)
        return cls(study, "All problems", np.arange(len(study.table)), algorithms)

    @cached_property
    def chosen(self) -> list[int]:
        """The configurations to draw. Their places in this list give their colours."""
        return self.study.leading(self.algorithms)

    @property
    def labels(self) -> list[str]:
        return [self.study.labels[configuration] for configuration in self.chosen]

    @property
    def heading(self) -> str:
        return self.title + self.study.omitted(self.chosen)

    def parts(self) -> Iterator[tuple[int, np.ndarray]]:
        """The place and the rows of each chosen configuration that has runs here."""
        numbers = self.study.configurations.number[self.rows]
        for place, configuration in enumerate(self.chosen):
            if len(rows := self.rows.compress(numbers == configuration)):
                yield place, rows

    def with_legend(self, ax: Axes) -> Axes:
        drawing.legend(ax, self.labels)
        return ax

    @property
    def of_errors(self) -> bool:
        return not np.isnan(self.study.best_cost[self.rows[0]])

    @property
    def quantity(self) -> str:
        """What the axis of results shows."""
        if self.of_errors:
            return "error"
        return self.study.value_name + " (higher is better)" * int(
            self.study.sign[self.rows[0]] < 0
        )

    @property
    def noise(self) -> float:
        """The typical standard error of a result; 0 if results are exact."""
        if not self.study.noisy[self.rows].any():
            return 0.0
        return float(self.study.table["standard_error"].iloc[self.rows].fillna(0).median())

    def heights(self, cost: np.ndarray) -> np.ndarray:
        """Where results from `Study.comparable` are drawn: as errors, or else as values."""
        if not self.of_errors:
            return np.asarray(cost * self.study.sign[self.rows[0]])
        # Errors that are negative only by rounding are drawn at 0, to keep the axis one-sided.
        rounding = 64 * self.study.eps * max(abs(self.study.best_cost[self.rows[0]]), 1)
        return np.where((cost < 0) & (cost > -rounding), 0, cost)


def convergence(ax: Axes | None, panel: Panel) -> Axes:
    """The median best-so-far result against evaluations, with bands between quantiles."""
    study, curves = panel.study, {}
    for place, rows in panel.parts():
        evaluations, cost = study.course(rows)
        spread = quantiles(study.comparable(cost, rows), SHARES)
        curves[place] = evaluations.max(axis=0), panel.heights(spread)
    ax = drawing.axes_or_new(ax)
    _banded(ax, curves, panel.of_errors, panel.noise, "failed or infeasible")
    return drawing.dress(ax, panel.heading, "evaluations", panel.quantity)


def metric(ax: Axes | None, panel: Panel, name: str) -> Axes:
    """The median of a metric against evaluations, with bands between quantiles."""
    history, curves = panel.study.history() if panel.study.history else None, {}
    if history is None or name not in history.metrics:
        raise unknown("metric", name, () if history is None else history.metrics)
    for place, rows in panel.parts():
        values = np.stack(list(history.metrics[name][rows]))
        if values.ndim > 2:
            raise ValueError(f"The metric {name!r} is an array; only a number can be plotted.")
        evaluations, values = aligned(np.asarray(history.evaluations[rows]), values)
        spread = pd.DataFrame(values, dtype=float).quantile(SHARES).to_numpy()
        curves[place] = evaluations.max(axis=0), spread
    _banded(ax := drawing.axes_or_new(ax), curves, False, 0, "not a number")
    return drawing.dress(ax, panel.heading, "evaluations", name)


def _banded(ax: Axes, curves: Curves, of_errors: bool, noise: float, if_empty: str) -> None:
    bands = [(0, 4, 0.09), (1, 3, 0.2)] if len(curves) <= 4 else [(1, 3, 0.1)]
    lowest, highest, _ = bands[0]
    drawn = np.concatenate([[], *(y[lowest : highest + 1].ravel() for _, y in curves.values())])
    limits = drawing.scale(ax, "y", drawn, of_errors, noise)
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


def ecdf(ax: Axes | None, panel: Panel) -> Axes:
    """The share of targets reached, against evaluations."""
    marks, shares = reached_shares(panel.study, panel.rows)
    curves = {place: shares[one] for place, one in enumerate(panel.chosen) if one in shares}
    ax = drawing.axes_or_new(ax)
    for place, curve in curves.items():
        ax.plot(marks, curve, **drawing.stroke(place))
    ax.set(xscale="log", xlim=(1, max(marks[-1], 10) * 1.1), ylim=(-0.02, 1.02))
    ax.xaxis.set_major_formatter(drawing.tick_text)
    ax.xaxis.set_minor_locator(ticker.NullLocator())
    return drawing.dress(ax, panel.heading, "evaluations", "share of targets")


def distribution(ax: Axes | None, panel: Panel) -> Axes:
    """A row for each configuration: its runs as dots, their quartiles as a box, and the median."""
    study, count = panel.study, len(panel.chosen)
    results = {
        place: np.sort(study.comparable(study.fair_cost[rows], rows))
        for place, rows in panel.parts()
    }
    ax = drawing.axes_or_new(ax, 1.3 + 0.4 * count)
    # Evenly spaced order statistics look like the whole sample.
    dots = {
        place: panel.heights(cost[drawing.spread(len(cost), 150)])
        for place, cost in results.items()
    }
    drawn = np.concatenate([[], *dots.values()])
    limits = drawing.scale(ax, "x", drawn, panel.of_errors, panel.noise)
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
    ax.set_yticks(range(count), drawing.distinct(panel.labels), **drawing.LITERAL)
    ax.set_ylim(count - 0.4, -0.6)
    budget = study.budget[panel.rows[0]]
    at = f"{panel.quantity} at {budget:,} evaluations" if budget else panel.quantity
    return drawing.dress(ax, panel.heading, at, "", grid="x")
