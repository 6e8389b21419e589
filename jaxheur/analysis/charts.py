"""Plots of statistics: ranks, and a heat map over two grid axes."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colorizer import ColorizingArtist

from jaxheur.analysis import drawing
from jaxheur.analysis.groups import Groups
from jaxheur.analysis.panels import Panel
from jaxheur.analysis.study import Study
from jaxheur.analysis.text import shown, shown_p

MOST_RANKS = 24
MOST_NUMBERED_CELLS = 9
"""A heat map prints its numbers if neither side has more cells than this."""


def ranks(ax: Axes | None, study: Study, ranked: pd.DataFrame) -> Axes:
    """Mean ranks, best on top. Bars that do not overlap differ by the critical difference."""
    if not ranked["mean_rank"].notna().any():
        raise ValueError("No problem has runs of every configuration yet, so none can be ranked.")
    top, facts, chosen = ranked.head(MOST_RANKS), ranked.iloc[0], study.leading()
    ax = drawing.axes_or_new(ax, height_of(top))
    reach = np.nan_to_num(facts["critical_difference"] / 2)
    for row, (configuration, rank) in enumerate(top["mean_rank"].items()):
        known = configuration in chosen
        colour = drawing.stroke(chosen.index(configuration))["color"] if known else "#8b949e"
        ax.plot([rank - reach, rank + reach], [row, row], color=colour, linewidth=4, alpha=0.35)
        ax.plot(rank, row, "o", color=colour)
        ax.annotate(
            f"{rank:.2f}", (rank, row), (0, 5), "data", "offset points", ha="center", size=8
        )
    labels = drawing.distinct([study.labels[configuration] for configuration in top.index])
    ax.set_yticks(range(len(top)), labels, **drawing.LITERAL)
    ax.set_ylim(len(top) - 0.5, -0.8)
    title = f"Mean rank over {facts['problems']:,} problem{'s' * int(facts['problems'] > 1)}"
    title += f" (Friedman's p: {shown_p(facts['p_value'])})" if reach else ""
    rest = f"; the best {len(top)} of {len(ranked):,}" if len(top) < len(ranked) else ""
    key = "; bars that do not overlap differ significantly" if reach else ""
    return drawing.dress(ax, title, f"1 is best{rest}{key}", "", grid="x")


def height_of(ranked: pd.DataFrame) -> float:
    return 1.3 + 0.32 * min(len(ranked), MOST_RANKS)


def varied_keys(study: Study, rows: np.ndarray) -> list[str]:
    """The grid keys that take several values in these runs."""
    keys = study.configurations.keys.iloc[np.unique(study.configurations.number[rows])]
    return [key for key in study.grid_keys if keys[key].nunique() > 1]


def heatmap(ax: Axes | None, panel: Panel, x: str, y: str) -> Axes:
    """The median result at each pair of values of two grid keys. Brighter is better."""
    study, rows = panel.study, panel.rows
    cells = Groups(study.table.iloc[rows], [x, y])
    cost = cells.quantile(cells.sort(study.comparable(study.fair_cost[rows], rows)), 0.5)
    ax, heights = drawing.axes_or_new(ax), panel.heights(cost)
    higher_is_better = not panel.of_errors and study.sign[rows[0]] < 0
    palette = colormaps["viridis" if higher_is_better else "viridis_r"]
    norm = drawing.colour_scale(heights)
    numeric = all(cells.keys[key].dtype.kind in "fi" for key in (x, y))
    if numeric and cells.keys[x].nunique() * cells.keys[y].nunique() > 5 * len(cells):
        across, up = cells.keys[x].to_numpy(), cells.keys[y].to_numpy()
        painted: ColorizingArtist = ax.scatter(across, up, 18, heights, cmap=palette, norm=norm)
    else:
        across, up = _levels(ax.xaxis, cells.keys[x]), _levels(ax.yaxis, cells.keys[y])
        image = np.full((up.max() + 1, across.max() + 1), np.nan)
        image[up, across] = heights
        painted = ax.imshow(
            image, palette, norm, origin="lower", aspect="auto", interpolation="nearest"
        )
        numbered = np.flatnonzero(np.isfinite(heights) & (max(image.shape) <= MOST_NUMBERED_CELLS))
        for cell in numbered:
            ink = "black" if painted.to_rgba(heights[cell])[1] > 0.6 else "white"
            number = shown(heights[cell], 2 if panel.of_errors else 4)
            ax.text(across[cell], up[cell], number, ha="center", va="center", size=8, color=ink)
    ax.plot(
        across[cost == np.inf], up[cost == np.inf], "x", color="#b3261e", scalex=False, scaley=False
    )
    pooled = ", other settings pooled" if set(varied_keys(study, rows)) - {x, y} else ""
    drawing.colour_bar(ax, painted, f"median {panel.quantity}{pooled}")
    return drawing.dress(ax, panel.title, x, y, grid=None)


def _levels(axis: Axis, column: pd.Series) -> np.ndarray:
    """Give each value of a grid key a place on an axis, and return the place of each row."""
    places, values = pd.factorize(column, sort=column.dtype.kind in "fi", use_na_sentinel=False)
    ticks = range(0, len(values), math.ceil(len(values) / 12))
    labels = drawing.distinct([shown(values[tick], 4) or "unset" for tick in ticks], 32)
    crowded = axis is axis.axes.xaxis and max(map(len, labels)) * len(labels) > 60
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if crowded else {}
    axis.set_ticks(ticks, labels, **slant, **drawing.LITERAL)
    return np.asarray(places)
