"""Plots of statistics: ranks, a heat map over two grid axes, and the effects of settings."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colorizer import ColorizingArtist

from jaxheur.analysis import drawing
from jaxheur.analysis.anova import Factor
from jaxheur.analysis.groups import Groups
from jaxheur.analysis.importance import Effects
from jaxheur.analysis.panels import Panel
from jaxheur.analysis.study import Names, Study
from jaxheur.analysis.text import shown, shown_p
from jaxheur.core.checks import unknown

MOST_RANKS = 24
MOST_NUMBERED_CELLS = 9
"""A heat map prints its numbers if neither side has more cells than this."""
MOST_EFFECTS = 6
MOST_DOTS = 400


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


def effects(ax: Axes | None, found: Effects, settings: Names = None) -> Axes:
    """Side by side, each setting's mean result over the others, with configurations as dots."""
    names, shares = [factor.name for factor in found.factors], found.shares
    chosen = sorted(range(len(names)), key=lambda i: -shares[i,])[:MOST_EFFECTS]
    if settings is not None:
        for name in (wanted := [settings] if isinstance(settings, str) else list(settings)) or [""]:
            if name not in names:
                raise unknown("varied setting", name, names)
        chosen = [names.index(name) for name in wanted]
    ax, (quantity, origin, unit) = drawing.axes_or_new(ax), found.scale
    dots = np.random.default_rng(0).permutation(len(found.results))[:MOST_DOTS]
    titles = drawing.distinct([names[i] for i in chosen], 84 // len(chosen))
    ticks: list[float] = []
    labels: list[str] = []
    for place, i in enumerate(chosen):
        factor, colour = found.factors[i], drawing.stroke(place)["color"]
        counts = np.bincount(factor.level)
        # Numbers lie at their quantiles, so that a logarithmic range is spread out.
        x = place + 0.06 + 0.88 * (np.cumsum(counts) - counts / 2) / counts.sum()
        width = 0.4 * counts[factor.level[dots]] / counts.sum()
        scatter = (np.arange(len(dots)) * 0.618 + 0.5) % 1 - 0.5
        across, up = x[factor.level[dots]] + width * scatter, origin + unit * found.results[dots]
        ax.plot(
            across,
            up,
            ".",
            color=colour,
            alpha=0.3,
            markersize=4 if len(dots) > 64 else 9,
            markeredgewidth=0,
        )
        bins = factor.binned(32)
        curve = pd.DataFrame({"x": x, "y": origin + unit * found.parts.effects[i]})
        for ordered, style in ((True, "o-" if bins.max() < 8 else "-"), (False, "o")):
            if len(
                own := curve[factor.ordered == ordered]
                .groupby(bins[factor.ordered == ordered])
                .mean()
            ):
                ax.plot(own["x"], own["y"], style, color=colour, linewidth=2.5)
        marked = _marked(factor, max(3, 16 // len(chosen)))
        ticks += x[marked].tolist()
        labels += drawing.distinct([shown(factor.values[v], 2) or "unset" for v in marked], 20)
        top, text = ax.get_xaxis_transform(), f"{titles[place]}\n{shares[i,]:.0%}"
        ax.text(
            place + 0.5,
            0.99,
            text,
            ha="center",
            va="top",
            size=9,
            color=drawing.INK,
            transform=top,
            **drawing.LITERAL,
        )
        if place:
            ax.axvline(place, color=drawing.FAINT, linewidth=1.5)
    ax.axhline(origin, color="#9aa3ad", linewidth=0.8, linestyle="dashed", zorder=0)
    crowded = max(map(len, labels)) * len(labels) > 90
    slant: dict[str, Any] = (
        {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    )
    ax.set_xticks(ticks, labels, **slant, **drawing.LITERAL)
    low, high = ax.get_ylim()
    ax.set(xlim=(0, len(chosen)), ylim=(low, high + 0.13 * (high - low)))
    title = f"Effects on {found.algorithm}, with shares of the variance"
    title += f" ({len(chosen)} of {len(names)} settings)" * (len(chosen) < len(names))
    key = "Line: mean over the other settings. Dots: configurations"
    better = "higher" if unit < 0 else "lower"
    return drawing.dress(ax, title, key, f"{quantity} ({better} is better)", grid=None)


def _marked(factor: Factor, most: int) -> np.ndarray:
    """The values of a setting that get a tick: a few of its numbers, and up to 12 names."""
    numbers, names = np.flatnonzero(factor.ordered), np.flatnonzero(~factor.ordered)
    if len(numbers) > most + 1:  # Away from the ends, where the neighbours' ticks are.
        numbers = numbers[((np.arange(most) + 0.5) / most * len(numbers)).astype(int)]
    return np.concatenate([numbers, names[drawing.spread(len(names), 12)]])
