"""Pictures of fronts: points in two or three dimensions, parallel coordinates, attainment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from jaxheur.analysis import drawing
from jaxheur.analysis.panels import Panel
from jaxheur.core.goals import Goals

MOST_ATTAINING = 1000
_MARKERS = "os^DvP"


def fronts(ax: Axes | None, title: str, goals: Goals, drawn: Mapping[int, np.ndarray]) -> Axes:
    """The values of some fronts, each in the colour of its place."""
    drawn = {place: values[np.isfinite(values).all(axis=1)] for place, values in drawn.items()}
    if goals.count > 3 or (goals.count == 3 and ax is not None and ax.name != "3d"):
        return _parallel(drawing.axes_or_new(ax), title, goals, drawn)
    ax = drawing.axes_or_new(ax, 5, 7, "3d" if goals.count == 3 else None)
    for place, values in drawn.items():
        ax.plot(*values.T, **_dots(place))
    x, y, *z = _names(goals)
    if not z:
        return drawing.dress(ax, title, x, y)
    ax.set(xlabel=x, ylabel=y, zlabel=z[0])
    # Seen from the worst corner, where no point hides behind the others.
    east, north, up = goals.signs.tolist()
    ax.view_init(25 * up, np.degrees(np.arctan2(north, east)))  # type: ignore[attr-defined]
    ax.tick_params(labelsize=8)
    drawing.entitle(ax, title)
    return ax


def median_fronts(ax: Axes | None, panel: Panel) -> Axes:
    """For each configuration, the front of its run of median hypervolume."""
    goals, drawn = _goals(panel), {}
    for place, rows in panel.parts():
        median = rows[np.argsort(panel.study.cost[rows], kind="stable")[len(rows) // 2]]
        drawn[place] = panel.study.front(median)
    ax = fronts(ax, panel.heading, goals, drawn)
    dots = [Line2D([], [], **_dots(place)) for place in range(len(panel.labels))]
    drawing.legend(ax, panel.labels, dots)
    return ax


def attainment(ax: Axes | None, panel: Panel) -> Axes:
    """What half of each configuration's runs attain, in a band from a quarter to three quarters."""
    import moocore

    if (goals := _goals(panel)).count != 2:
        raise ValueError(f"Attainment is drawn for two objectives, and there are {goals.count}.")
    surfaces = {}
    for place, rows in panel.parts():
        runs = [panel.study.front(row) * goals.signs for row in rows[:MOST_ATTAINING]]
        runs = [run[np.isfinite(run).all(axis=1)] for run in runs]
        # Runs with no feasible point attain nothing, and still count.
        reached = [run for run in runs if len(run)]
        levels = np.ceil(np.array([0.25, 0.5, 0.75]) * len(runs))
        sets = np.repeat(np.arange(len(reached)), list(map(len, reached)))
        surfaces[place] = [
            moocore.eaf(
                np.concatenate(reached), sets, percentiles=[100 * (level - 0.5) / len(reached)]
            )[:, :2]
            for level in levels
            if level <= len(reached)
        ]
    ax, every = drawing.axes_or_new(ax, 5, 7), [s for found in surfaces.values() for s in found]
    for place, found in surfaces.items():
        if len(found) < 2:
            continue
        x, worst = np.unique(np.concatenate(every)[:, 0]), np.concatenate(every)[:, 1].max()
        steps = [np.append(np.nan, s[:, 1])[np.searchsorted(s[:, 0], x, "right")] for s in found]
        (x_sign, y_sign), stroke = goals.signs, drawing.stroke(place)
        band = (
            y_sign * steps[0],
            y_sign * np.nan_to_num(steps[2] if found[2:] else worst, nan=worst),
        )
        ax.fill_between(
            x_sign * x, *band, step="post", color=stroke["color"], alpha=0.2, linewidth=0
        )
        ax.step(x_sign * x, y_sign * steps[1], where="post", color=stroke["color"], linewidth=1.3)
    lines = [Line2D([], [], color=drawing.stroke(n)["color"]) for n in range(len(panel.labels))]
    drawing.legend(ax, panel.labels, lines)
    x_name, y_name = _names(goals)
    return drawing.dress(ax, panel.heading, x_name, y_name)


def _parallel(ax: Axes, title: str, goals: Goals, drawn: Mapping[int, np.ndarray]) -> Axes:
    every = np.concatenate([np.zeros((0, goals.count)), *drawn.values()])
    low, high = (every.min(axis=0), every.max(axis=0)) if len(every) else np.zeros((2, goals.count))
    for place, values in drawn.items():
        unit = (values - low) / np.where(high > low, high - low, 1)
        lines = np.stack(np.broadcast_arrays(np.arange(goals.count), unit), axis=-1)
        colour = drawing.stroke(place)["color"]
        ax.add_collection(LineCollection(list(lines), colors=colour, linewidths=0.8, alpha=0.5))
    for axis, ends in enumerate(zip(low, high, strict=True)):
        ax.plot([axis, axis], [0, 1], color=drawing.INK, linewidth=0.8)
        for height, end in zip((-0.06, 1.02), ends, strict=True):
            ax.text(axis, height, f"{end:.3g}", ha="center", size=8, color=drawing.INK)
    ax.set(xlim=(-0.3, goals.count - 0.7), ylim=(-0.09, 1.08), yticks=[])
    ax.set_xticks(range(goals.count), [name.replace(" (", "\n(") for name in _names(goals)])
    drawing.dress(ax, title, "", "", grid=None).spines[["left", "bottom"]].set_visible(False)
    return ax


def _goals(panel: Panel) -> Goals:
    if (
        goals := panel.study.problems[panel.study.table["problem"].iloc[panel.rows[0]]].goals
    ) is None:
        raise ValueError("This problem has one objective, so its runs have no fronts.")
    return goals


def _names(goals: Goals) -> list[str]:
    return [f"f{n}{' (maximised)' * up}" for n, up in enumerate(goals.maximize, 1)]


def _dots(place: int) -> dict[str, Any]:
    colour, marker = drawing.stroke(place)["color"], _MARKERS[place % len(_MARKERS)]
    return {"color": colour, "marker": marker, "linestyle": "", "markersize": 4, "alpha": 0.75}
