"""Pictures of a function of two variables with points on it, and of a tour."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap
from matplotlib.lines import Line2D
from mpl_toolkits.mplot3d import Axes3D

from jaxheur.analysis import drawing
from jaxheur.analysis.text import shown

Marks = Mapping[str, np.ndarray]
"""Found points by label, as rows of (x, y, value)."""
_MARKERS = "o^sDv"
# Muted, so that coloured points stand out on all of it.
_GROUND = LinearSegmentedColormap.from_list("ground", ["#44566c", "#9fb2c4", "#f6f4ec"])


class Landscape(NamedTuple):
    """`value[i, j]` is the objective at `(x[j], y[i])`."""

    title: str
    x: np.ndarray
    y: np.ndarray
    value: np.ndarray
    feasible: np.ndarray
    maximize: bool


def surface(ax: Axes3D, land: Landscape, marks: Marks) -> None:
    """The function in three dimensions, with holes where it fails or is infeasible."""
    if ax.name != "3d":
        raise ValueError('A surface needs axes made with projection="3d".')
    height = np.where(land.feasible, land.value, np.nan)
    ax.computed_zorder = False  # Points at the bottom of a valley would be hidden.
    x, y = np.meshgrid(land.x, land.y)
    ax.plot_surface(
        x, y, height, cmap="viridis", rcount=101, ccount=101, linewidth=0, antialiased=False
    )
    ax.set(xlabel="x[0]", ylabel="x[1]", zlabel="value")
    ax.tick_params(labelsize=8)
    ax.locator_params(nbins=5)
    ax.set_box_aspect(None, zoom=0.88)
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.set_pane_color("white")
    drawing.entitle(ax, land.title)
    _mark(ax, marks, [0, 1, 2])


def top_view(ax: Axes, land: Landscape, marks: Marks) -> None:
    """The function as shades, darker where it is better, and hatched where it is infeasible."""
    # Shades at quantiles show a valley's floor, however high its walls are.
    shares = np.linspace(0, 1, 97) ** 2
    levels = np.unique(np.nanquantile(land.value, 1 - shares if land.maximize else shares))
    edges = np.append(levels, np.nextafter(levels[-1], np.inf))  # A top plateau gets a shade too.
    norm = BoundaryNorm(edges, _GROUND.N) if len(levels) > 1 else None
    palette = _GROUND.reversed() if land.maximize else _GROUND
    extent = land.x[0], land.x[-1], land.y[0], land.y[-1]
    shades = ax.pcolormesh(land.x, land.y, land.value, cmap=palette, norm=norm, rasterized=True)
    if not land.feasible.all():
        outside = (~land.feasible).astype(float)
        ax.contourf(land.x, land.y, outside, [0.5, 1.5], colors="white", hatches=["//"], alpha=0.4)
    ticks = levels[drawing.spread(len(levels), 7)]
    drawing.colour_bar(ax, shades, "value", ticks=ticks, format=lambda tick, _: shown(tick, 4))
    drawing.dress(ax, land.title, "x[0]", "x[1]", grid=None)
    _mark(ax, marks, [0, 1])
    ax.set(xlim=extent[:2], ylim=extent[2:])


def cross_section(ax: Axes, land: Landscape, along: int, marks: Marks) -> None:
    """A landscape of one row or column, dotted where infeasible. Points keep their own value."""
    places, at = (land.y, land.x[0]) if along else (land.x, land.y[0])
    value, feasible = land.value.ravel(), land.feasible.ravel()
    ax.plot(places, np.where(feasible, value, np.nan), color=drawing.INK, linewidth=1.3)
    ax.plot(places, np.where(feasible, np.nan, value), ":", color=drawing.INK, linewidth=1.3)
    drawing.dress(ax, f"{land.title} at x[{1 - along}] = {at:.4g}", f"x[{along}]", "value")
    _mark(ax, marks, [along, 2])


def animation(
    ax: Axes, land: Landscape, generations: np.ndarray, populations: np.ndarray, fps: float
) -> FuncAnimation:
    """Each generation's candidates, moving over the top view."""
    top_view(ax, land, {})
    [dots] = ax.plot(*populations[0].T, **_marker(1))

    def show(frame: int) -> list[Line2D]:
        dots.set_data(*populations[frame].T)
        drawing.entitle(ax, f"{land.title}, generation {generations[frame]}")
        return [dots]

    return FuncAnimation(drawing.figure_of(ax), show, len(populations), interval=1000 / fps)


def tour(ax: Axes, title: str, cities: np.ndarray) -> None:
    """A closed path through cities in the order given, with a ring round the first."""
    x, y = np.concatenate([cities, cities[:1]]).T[:2]
    size = min(5, 60 / np.sqrt(len(cities)))
    ax.plot(
        x, y, "o-", color=drawing.COLOURS[0], lw=0.4 + size / 5, ms=size, mfc=drawing.INK, mew=0
    )
    ax.plot(x[0], y[0], "o", markersize=11, fillstyle="none", color=drawing.COLOURS[1], mew=2)
    ax.set_aspect("equal", adjustable="datalim")
    drawing.dress(ax, title, "", "", grid=None)


def _marker(place: int) -> dict[str, Any]:
    shape, colour = _MARKERS[place % len(_MARKERS)], drawing.stroke(place)["color"]
    return {"marker": shape, "color": colour, "linestyle": "", "ms": 6, "mec": "white", "mew": 0.6}


def _mark(ax: Axes, marks: Marks, columns: list[int]) -> None:
    for place, points in enumerate(marks.values()):
        crowded: dict[str, Any] = {"ms": 4, "mew": 0.2} if len(points) > 100 else {}
        ax.plot(*points[:, columns].T, zorder=3 + place, clip_on=False, **_marker(place) | crowded)
    if any(marks):
        handles = [Line2D([], [], **_marker(place)) for place in range(len(marks))]
        beneath = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.13), "ncols": 3}
        drawing.legend(ax, list(marks), handles, **beneath)
