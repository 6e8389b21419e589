"""`jh.plots`: pictures of a problem on a 2-D box, and of a tour.

Each draws on `ax`, or on a new pyplot figure. `points` are marked on it: a `Result`, a sweep's
`Runs`, one candidate or several, or a dict of any of these by label.
"""

from collections.abc import Mapping

import jax
import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes

from jaxheur.analysis import drawing, landscapes, panels
from jaxheur.analysis.landscapes import Landscape
from jaxheur.analysis.text import shown
from jaxheur.api.result import Result
from jaxheur.api.runs import Runs
from jaxheur.core import precision
from jaxheur.core.checks import unknown, whole, within
from jaxheur.core.evaluation import Evaluation
from jaxheur.core.types import PyTree
from jaxheur.engine.keys import seed_words
from jaxheur.engine.objective import Objective, trace_all
from jaxheur.engine.problem import Problem
from jaxheur.host.rechecking import outcome_of
from jaxheur.host.workers import Workers
from jaxheur.spaces import Box

__all__ = ["animation", "cross_section", "surface", "top_view", "tour"]

MOST_POINTS = 1000
MOST_FRAMES = 200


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
    land, marks = _landscape(problem, *_sides(problem, resolution)), _marks(problem, points)
    landscapes.surface(ax := drawing.axes_or_new(ax, 5, 6, projection="3d"), land, marks)
    return ax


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
    land, marks = _landscape(problem, *_sides(problem, resolution)), _marks(problem, points)
    landscapes.top_view(ax := drawing.axes_or_new(ax, 5, 6), land, marks)
    return ax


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
    sides, along = _sides(problem, resolution), whole("along", along, least=0, most=1)
    lower, upper = sides[1 - along][[0, -1]].tolist()
    within("at", at := (lower + upper) / 2 if at is None else at, lower, upper)
    sides[1 - along] = np.array([at], float)
    land, marks = _landscape(problem, *sides), _marks(problem, points)
    landscapes.cross_section(ax := drawing.axes_or_new(ax), land, along, marks)
    return ax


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
    sides, history = _sides(problem, resolution), getattr(result, "history", None)
    within("fps", fps, 0.01, 1000)
    if history is None or np.ndim(history.population) != 3 or history.population.shape[2] != 2:
        raise ValueError('result must be one run on this problem, made with history="populations".')
    frames = drawing.spread(len(history), MOST_FRAMES)
    land, ax = _landscape(problem, *sides), drawing.axes_or_new(ax, 5, 6)
    generations, populations = history.generations[frames], np.asarray(history.population)[frames]
    return landscapes.animation(ax, land, generations, populations, fps)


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
    length = _evaluated(problem, order[None])[0][0]
    title = f"{drawing.short(problem.name, 40)}: {shown(length, 7)}"
    landscapes.tour(ax := drawing.axes_or_new(ax, 5, 6), title, cities[order])
    return ax


def _sides(problem: Problem, resolution: int) -> list[np.ndarray]:
    space = getattr(problem, "space", None)
    if not isinstance(space, Box) or space.dim != 2 or not space.width.all():
        raise ValueError(f"problem must be a Problem of two free variables in a Box: {problem!r}.")
    count = whole("resolution", resolution, least=2, most=4001)
    return list(np.linspace(space.lower, space.upper, count).T)


def _landscape(problem: Problem, x: np.ndarray, y: np.ndarray) -> Landscape:
    value, feasible = _evaluated(problem, np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2))
    if np.isnan(value).all():
        raise ValueError("The objective has no finite value here. Call it on a point to see why.")
    value, feasible = value.reshape(len(y), -1), feasible.reshape(len(y), -1)
    return Landscape(drawing.short(problem.name, 40), x, y, value, feasible, problem.maximize)


def _evaluated(problem: Problem, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The finite values of some points, and which of them meet the inequalities."""
    if problem.hosted:
        outcome = _called(problem, points)
    else:
        chosen, [objective] = trace_all([problem], None)
        with precision.using(chosen):
            outcome = jax.jit(Objective.__call__)(objective, jax.random.key(0), points)
    value = np.asarray(outcome.value, float).reshape(len(points))
    excess = np.zeros(len(points)) if outcome.inequality is None else outcome.inequality
    feasible = np.asarray(excess).reshape(len(points), -1).max(axis=1) <= 0
    return np.where(np.isfinite(value), value, np.nan), feasible


def _called(problem: Problem, points: np.ndarray) -> Evaluation:
    """What a problem's Python functions give at each point; NaN where one raises."""
    keys = seed_words(np.zeros(len(points), int)) if problem.noisy else None
    with Workers(problem) as workers:
        replies = workers.evaluate(points, keys, list(range(len(points))))
        trials = {row: trial for reply in replies for row, trial in reply.items()}
    return outcome_of([trials[row] for row in range(len(points))])


def _marks(problem: Problem, points: PyTree) -> dict[str, np.ndarray]:
    if points is None:
        return {}
    assert isinstance(problem.space, Box)
    is_point = jax.tree.structure(points) == problem.space.structure
    labelled = isinstance(points, Mapping) and not is_point
    found: dict[str, np.ndarray] = {}
    for label, given in (points if labelled else {"": points}).items():
        if isinstance(given, Runs):
            found |= _found_by(given, problem, label)
        elif isinstance(given, Result):
            found[str(label)] = np.reshape(given.values, (-1, 2))
        else:
            found[str(label)] = _encoded(problem, given)
    few = {label: rows[drawing.spread(len(rows), MOST_POINTS)] for label, rows in found.items()}
    values = _evaluated(problem, np.concatenate([np.zeros((0, 2)), *few.values()]))[0]
    pieces = np.split(values, np.cumsum([len(rows) for rows in few.values()]))
    return {label: np.c_[few[label], value] for label, value in zip(few, pieces, strict=False)}


def _found_by(runs: Runs, problem: Problem, label: str) -> dict[str, np.ndarray]:
    """The best points of each configuration's runs on the problem."""
    study, names = runs._study, list(runs.table["problem"].unique())
    if len(names) != 1 and problem.name not in names:
        raise unknown("problem", problem.name, names)
    panel, found = panels.Panel.of(study, names[0] if len(names) == 1 else problem.name), {}
    for configuration in panels.leading(study):
        if len(rows := panel.rows_of(configuration)):
            points = [runs.x[row] for row in rows[drawing.spread(len(rows), MOST_POINTS)]]
            found[f"{label} {study.labels[configuration]}".strip()] = _encoded(problem, points)
    return found


def _encoded(problem: Problem, candidates: PyTree) -> np.ndarray:
    try:
        return np.asarray(problem.space.encode(candidates), float)
    except ValueError as error:
        raise ValueError(str(error).replace("x0", "points")) from None
