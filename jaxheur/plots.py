"""`jh.plots`: pictures of a problem on a 2-D box, and of a tour.

Each draws on `ax`, or on a new pyplot figure. `points` are marked on it: a `Result`, a sweep's
`Runs`, one candidate or several, or a dict of any of these by label.
"""

from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap
from matplotlib.lines import Line2D
from mpl_toolkits.mplot3d import Axes3D

from jaxheur.analysis import drawing
from jaxheur.analysis.text import shown
from jaxheur.api.landscapes import Marks, evaluated, grid_lines, landscape, marks_of
from jaxheur.api.result import Result
from jaxheur.core.checks import whole, within
from jaxheur.core.types import PyTree
from jaxheur.engine.problem import Problem

__all__ = ["animation", "cross_section", "surface", "top_view", "tour"]

MOST_FRAMES = 200
_MARKERS = "o^sDv"
# Muted, so that coloured points stand out on all of it.
_GROUND = LinearSegmentedColormap.from_list("ground", ["#44566c", "#9fb2c4", "#f6f4ec"])


def surface(
    problem: Problem, ax: Axes | None = None, *, points: PyTree = None, resolution: int = 101
) -> Axes:
    """The objective as a surface.

    Args:
        problem: One of two variables in a `Box`.
        ax: Axes made with `projection="3d"`.
        points: What to mark: a `Result`, `Runs`, candidates, or a dict of these by label.
        resolution: The evaluations along each side.
    """
    x, y = grid_lines(problem, resolution)
    (value, feasible), marks = landscape(problem, x, y), marks_of(problem, points)
    solid: Axes3D = drawing.axes_or_new(ax, 5, 6, projection="3d")
    if solid.name != "3d":
        raise ValueError('A surface needs axes made with projection="3d".')
    solid.computed_zorder = False  # Points at the bottom of a valley would be hidden.
    mesh = *np.meshgrid(x, y), np.where(feasible, value, np.nan)
    solid.plot_surface(*mesh, cmap="viridis", rcount=101, ccount=101, lw=0, antialiased=False)
    solid.set(xlabel="x[0]", ylabel="x[1]", zlabel="value")
    solid.tick_params(labelsize=8)
    solid.locator_params(nbins=5)
    solid.set_box_aspect(None, zoom=0.88)
    for axis in (solid.xaxis, solid.yaxis, solid.zaxis):
        axis.set_pane_color("white")
    drawing.entitle(solid, _name(problem))
    return _marked(solid, marks, [0, 1, 2])


def top_view(
    problem: Problem, ax: Axes | None = None, *, points: PyTree = None, resolution: int = 201
) -> Axes:
    """The objective seen from above.

    Args:
        problem: One of two variables in a `Box`.
        ax: The axes to draw on.
        points: What to mark, as for `surface`.
        resolution: The evaluations along each side.
    """
    x, y = grid_lines(problem, resolution)
    (value, feasible), marks = landscape(problem, x, y), marks_of(problem, points)
    ax = drawing.axes_or_new(ax, 5, 6)
    # Shades at quantiles show a valley's floor, however high its walls are.
    shares = np.linspace(0, 1, 97) ** 2
    levels = np.unique(np.nanquantile(value, 1 - shares if problem.maximize else shares))
    edges = np.append(levels, np.nextafter(levels[-1], np.inf))  # A top plateau gets a shade too.
    norm = BoundaryNorm(edges, _GROUND.N) if len(levels) > 1 else None
    palette = _GROUND.reversed() if problem.maximize else _GROUND
    shades = ax.pcolormesh(x, y, value, cmap=palette, norm=norm, rasterized=True)
    if not feasible.all():
        outside = (~feasible).astype(float)
        ax.contourf(x, y, outside, [0.5, 1.5], colors="white", hatches=["//"], alpha=0.4)
    ticks = levels[drawing.spread(len(levels), 7)]
    drawing.colour_bar(ax, shades, "value", ticks=ticks, format=lambda tick, _: shown(tick, 4))
    drawing.dress(ax, _name(problem), "x[0]", "x[1]", grid=None)
    ax.set(xlim=x[[0, -1]], ylim=y[[0, -1]])
    return _marked(ax, marks, [0, 1])


def cross_section(
    problem: Problem,
    ax: Axes | None = None,
    *,
    along: int = 0,
    at: float | None = None,
    points: PyTree = None,
    resolution: int = 1001,
) -> Axes:
    """The objective along one variable.

    Args:
        problem: One of two variables in a `Box`.
        ax: The axes to draw on.
        along: The variable that varies, 0 or 1.
        at: The value of the other. By default, its middle.
        points: What to mark, as for `surface`.
        resolution: The evaluations along the line.
    """
    sides, along = grid_lines(problem, resolution), whole("along", along, least=0, most=1)
    lower, upper = sides[1 - along][[0, -1]].tolist()
    within("at", at := (lower + upper) / 2 if at is None else at, lower, upper)
    sides[1 - along] = np.array([at], float)
    value, feasible = map(np.ravel, landscape(problem, *sides))
    marks, ax = marks_of(problem, points), drawing.axes_or_new(ax)
    ax.plot(sides[along], np.where(feasible, value, np.nan), color=drawing.INK, linewidth=1.3)
    ax.plot(sides[along], np.where(feasible, np.nan, value), ":", color=drawing.INK, linewidth=1.3)
    drawing.dress(ax, f"{_name(problem)} at x[{1 - along}] = {at:.4g}", f"x[{along}]", "value")
    return _marked(ax, marks, [along, 2])


def animation(
    problem: Problem,
    result: Result,
    ax: Axes | None = None,
    *,
    fps: float = 8,
    resolution: int = 201,
) -> FuncAnimation:
    """A run's population over the top view, in at most 200 frames. `.save("a.gif")` keeps it.

    Args:
        problem: One of two variables in a `Box`.
        result: A run on it with `history="populations"`.
        ax: The axes to draw on.
        fps: Frames a second.
        resolution: The evaluations along each side.
    """
    history = getattr(result, "history", None)
    within("fps", fps, 0.01, 1000)
    if history is None or np.ndim(history.population) != 3 or history.population.shape[2] != 2:
        raise ValueError('result must be one run on this problem, made with history="populations".')
    frames = drawing.spread(len(history), MOST_FRAMES)
    generations, populations = history.generations[frames], np.asarray(history.population)[frames]
    view = top_view(problem, ax, resolution=resolution)
    [dots] = view.plot(*populations[0].T, **_marker(1))

    def show(frame: int) -> list[Line2D]:
        dots.set_data(*populations[frame].T)
        drawing.entitle(view, f"{_name(problem)}, generation {generations[frame]}")
        return [dots]

    return FuncAnimation(drawing.figure_of(view), show, len(frames), interval=1000 / fps)


def tour(problem: Problem, order: PyTree, ax: Axes | None = None) -> Axes:
    """A closed tour on a map.

    Args:
        problem: One with the hint "coordinates", as `jh.problems.tsp` makes.
        order: A `Result`, or the cities in order.
        ax: The axes to draw on.
    """
    if "coordinates" not in (hints := problem.hints or {}):
        raise ValueError(
            f"{problem.name!r} has no coordinates to draw; give them to jh.problems.tsp, or as "
            'hints={"coordinates": ...}.'
        )
    cities = np.asarray(hints["coordinates"])
    order = np.asarray(order.x if isinstance(order, Result) else order)
    if order.ndim != 1 or not np.array_equal(np.sort(order), np.arange(len(cities))):
        raise ValueError(f"order must hold the cities 0 to {len(cities) - 1} once each.")
    order = order.astype(np.int32)
    [length], _ = evaluated(problem, order[None])
    x, y = cities[np.append(order, order[0])].T[:2]
    ax, size = drawing.axes_or_new(ax, 5, 6), min(5, 60 / np.sqrt(len(cities)))
    road, start = drawing.COLOURS[:2]
    ax.plot(x, y, "o-", color=road, lw=0.4 + size / 5, ms=size, mfc=drawing.INK, mew=0)
    ax.plot(x[0], y[0], "o", markersize=11, fillstyle="none", color=start, mew=2)
    ax.set_aspect("equal", adjustable="datalim")
    return drawing.dress(ax, f"{_name(problem)}: {shown(length, 7)}", "", "", grid=None)


def _name(problem: Problem) -> str:
    return drawing.short(problem.name, 40)


def _marker(place: int) -> dict[str, Any]:
    shape, colour = _MARKERS[place % len(_MARKERS)], drawing.stroke(place)["color"]
    return {"marker": shape, "color": colour, "linestyle": "", "ms": 6, "mec": "white", "mew": 0.6}


def _marked(ax: Axes, marks: Marks, columns: list[int]) -> Axes:
    for place, points in enumerate(marks.values()):
        crowded: dict[str, Any] = {"ms": 4, "mew": 0.2} if len(points) > 100 else {}
        [dots] = ax.plot(*points[:, columns].T, **_marker(place) | crowded)
        # Until it is drawn, a 3-D line reports a size that would make the layout give up.
        dots.set(zorder=3 + place, clip_on=False, in_layout=False)
    if any(marks):
        handles = [Line2D([], [], **_marker(place)) for place in range(len(marks))]
        beneath = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.13), "ncols": 3}
        drawing.legend(ax, list(marks), handles, **beneath)
    return ax
