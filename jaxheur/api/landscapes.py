"""The numbers behind `jh.plots`: an objective's values on a grid, and at the points to mark."""

from collections.abc import Mapping

import jax
import numpy as np

from jaxheur.analysis.drawing import spread
from jaxheur.analysis.panels import Panel
from jaxheur.api.result import Result
from jaxheur.api.runs import Runs
from jaxheur.core import precision
from jaxheur.core.checks import whole
from jaxheur.core.types import PyTree
from jaxheur.engine.keys import seed_words
from jaxheur.engine.objective import Objective, trace_all
from jaxheur.engine.problem import Problem
from jaxheur.host.trials import outcome_of
from jaxheur.host.workers import Workers
from jaxheur.spaces import Box, Unbounded

MOST_POINTS = 1000
Marks = dict[str, np.ndarray]
"""Points by label, as rows of (x, y, value)."""


def grid_lines(problem: Problem, resolution: int) -> list[np.ndarray]:
    space = getattr(problem, "space", None)
    if isinstance(space, Unbounded):
        raise ValueError(
            "A landscape needs bounds, and the space is Unbounded. Choose what to draw, as in "
            "problem.replace(space=jh.Box(-5, 5, dim=2))."
        )
    if not isinstance(space, Box) or space.dim != 2 or not space.width.all():
        raise ValueError(f"problem must be a Problem of two free variables in a Box: {problem!r}.")
    count = whole("resolution", resolution, least=2, most=4001)
    return list(np.linspace(space.lower, space.upper, count).T)


def landscape(problem: Problem, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`evaluated` on a grid, with a row for each y."""
    value, feasible = evaluated(problem, np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2))
    if np.isnan(value).all():
        raise ValueError("The objective has no finite value here. Call it on a point to see why.")
    return value.reshape(len(y), -1), feasible.reshape(len(y), -1)


def evaluated(problem: Problem, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The finite values of some points, and which of them meet the inequalities."""
    if problem.goals:
        raise ValueError("A landscape shows one objective. For several, use result.front.plot().")
    if problem.hosted:
        rows = list(range(len(points)))
        keys = seed_words(np.zeros(len(points), int)) if problem.noisy else None
        with Workers(problem) as workers:
            replies = workers.evaluate(points, keys, rows)
            trials = {row: trial for reply in replies for row, trial in reply.items()}
        outcome = outcome_of([trials[row] for row in rows], problem.objectives)
    else:
        chosen, [objective] = trace_all([problem], None)
        with precision.using(chosen):
            outcome = jax.jit(Objective.__call__)(objective, jax.random.key(0), points)
    value = np.asarray(outcome.value, float).reshape(len(points))
    excess = np.zeros(len(points)) if outcome.inequality is None else outcome.inequality
    feasible = np.asarray(excess).reshape(len(points), -1).max(axis=1) <= 0
    return np.where(np.isfinite(value), value, np.nan), feasible


def marks_of(problem: Problem, points: PyTree) -> Marks:
    if points is None or (isinstance(points, Mapping) and not points):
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
    few = {label: rows[spread(len(rows), MOST_POINTS)] for label, rows in found.items()}
    values = evaluated(problem, np.concatenate([np.zeros((0, 2)), *few.values()]))[0]
    pieces = np.split(values, np.cumsum([len(rows) for rows in few.values()]))
    return {label: np.c_[few[label], value] for label, value in zip(few, pieces, strict=False)}


def _found_by(runs: Runs, problem: Problem, label: str) -> dict[str, np.ndarray]:
    """The best points of each configuration's runs on the problem."""
    name = problem.name if runs.table["problem"].nunique() != 1 else None
    panel, found = Panel.of(runs._study, name), {}
    for place, rows in panel.parts():
        points = [runs.x[row] for row in rows[spread(len(rows), MOST_POINTS)]]
        found[f"{label} {panel.labels[place]}".strip()] = _encoded(problem, points)
    return found


def _encoded(problem: Problem, candidates: PyTree) -> np.ndarray:
    try:
        return np.asarray(problem.space.encode(candidates), float)
    except ValueError as error:
        raise ValueError(str(error).replace("x0", "points")) from None
