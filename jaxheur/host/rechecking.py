"""Asking a function whether it still gives the values that are stored for it."""

from collections.abc import Mapping

import numpy as np

from jaxheur.core.evaluation import Evaluation
from jaxheur.core.text import printable
from jaxheur.engine import ranking
from jaxheur.engine.problem import Problem
from jaxheur.host.python_objective import functions_of
from jaxheur.host.replay import points_of
from jaxheur.host.trials import candidates, outcome_of
from jaxheur.host.workers import Workers
from jaxheur.spaces import Space
from jaxheur.store.journal import Trial

MOST_POINTS = 4
RELATIVE_TOLERANCE = 1e-6
CANCELLATION = 1e-10
"""Rounding in a value near zero, as a share of the spread of the stored values."""
LAST_PLACES = 32


def far_apart(values: np.ndarray, cost: np.ndarray, count: int = MOST_POINTS) -> list[int]:
    """The row of least cost, then each time the row farthest from those picked, up to `count`.

    Rows whose cost is not finite are left out, and so are repeats of a point.
    """
    usable = np.flatnonzero(np.isfinite(cost))
    if not len(usable):
        return []
    points = np.asarray(values, float).reshape(len(cost), -1)[usable]
    ranges = np.ptp(points, axis=0)
    points = (points - points.min(axis=0)) / np.where(ranges > 0, ranges, 1)
    picked, distance = [np.argmin(np.asarray(cost)[usable])], np.full(len(usable), np.inf)
    while len(picked) < count:
        distance = np.minimum(distance, np.linalg.norm(points - points[picked[-1]], axis=1))
        if not distance.any():
            break
        picked.append(np.argmax(distance))
    return [int(usable[place]) for place in picked]


def ranks(problem: Problem, outcome: Evaluation) -> np.ndarray:
    """Each evaluation's place, from 0 for the best: feasible first, then by value. NaN is last."""
    violation = ranking.violation(outcome, problem.tolerance)
    violation = 0 if violation is None else violation
    # Of several objectives the first will do, to pick points by.
    signed = (
        outcome.value[:, 0] * problem.goals.signs[0]
        if problem.goals
        else problem.sign * outcome.value
    )
    return np.argsort(np.lexsort((signed, np.where(signed < np.inf, violation, np.nan))))


def require_same_trials(
    problem: Problem, trials: Mapping[bytes, Trial], where: str, count: int = MOST_POINTS
) -> int:
    """`require_same` for a journal's evaluations, by name."""
    values, keys = points_of(list(trials), problem.space.dim)
    return require_same(
        problem, values, outcome_of(list(trials.values()), problem.objectives), where, keys, count
    )


def require_same(
    problem: Problem,
    values: np.ndarray,
    stored: Evaluation,
    where: str,
    keys: np.ndarray | None = None,
    count: int = MOST_POINTS,
) -> int:
    """Evaluate up to `count` of these stored points again, and raise if one now scores otherwise.

    Give all that are at hand: the best and others far apart are picked, and the rest set the scale
    of the tolerance. A function with a `version` is not called, nor a noisy one without the `keys`
    of its readings. Returns for how many points the objective was called.

    Args:
        values: A row for each point, in the user's units.
        where: The folder that stores them, for the message.
    """
    columns = dict(zip(("objective", "inequality", "equality"), stored, strict=False))
    if problem.noisy and keys is None:
        columns["objective"] = None
    asked = {
        role: function
        for role, function in functions_of(problem).items()
        if function.version is None and columns[role] is not None
    }
    if not asked or not len(values):
        return 0
    values = np.asarray(values, float)
    rows = _picked(problem, values, stored)[:count]
    with Workers(problem, asked) as workers:
        again = {r: e for some in workers.evaluate(values, keys, rows) for r, e in some.items()}
    for row in rows:
        point = _shown(candidates(problem.space, values[[row]])[0])
        if (error := again[row].error) is not None:
            raise ValueError(
                f"Cannot check that {where} holds evaluations of this function: at the stored "
                f"point {point} it failed with {printable(error)}. Nothing has been changed. Mend "
                "that and run again, or give the PythonObjective a version= to go on unchecked."
            ) from workers.first_error
        for role, now in zip(columns, again[row][:3], strict=True):
            source = role if role in functions_of(problem) else "objective"
            is_known = source in asked and columns[role] is not None
            if is_known and not _agrees(np.nan if now is None else now, columns[role], row):
                raise ValueError(
                    f"{where} holds evaluations of another problem: its {role} has changed. At "
                    f"{point} it gave {columns[role][row].tolist()}, and now gives {now}. Undo the "
                    "change, or use another out=. If the function is not repeatable and the stored "
                    'values still stand, wrap it as PythonObjective(..., version="1") to go on.'
                )
    return len(rows) if "objective" in asked else 0


def _picked(problem: Problem, values: np.ndarray, stored: Evaluation) -> list[int]:
    """The rows to check: those with finite values first, since a change shows best in them."""
    genes = problem.space.genes(values) if isinstance(problem.space, Space) else values
    finite = np.isfinite(stored.value).reshape(len(values), -1).all(axis=1)
    rank = ranks(problem, stored)
    rows = [far_apart(genes, np.where(among, rank, np.nan)) for among in (finite, ~finite)]
    return [*rows[0], *rows[1]]


def _agrees(now: float | list[float], column: np.ndarray, row: int) -> bool:
    """Whether new values equal a stored row, one constraint at a time."""
    new, table = np.ravel(now), column.reshape(len(column), -1)
    if len(new) != table.shape[1]:  # One NaN stands for a whole row of them.
        return bool(np.isnan(new).all() and np.isnan(table[row]).all())
    return all(map(_within_tolerance, new, table[row], table.T))


def _within_tolerance(new: float, old: float, stored: np.ndarray) -> bool:
    """The tolerance follows the smaller of the value's size and the stored values' spread.

    So neither a large offset nor a large penalty elsewhere hides a change.
    """
    if not (np.isfinite(new) and np.isfinite(old)):
        return np.array_equal(new, old, equal_nan=True)
    distinct = np.unique(stored[np.isfinite(stored)])
    gaps = np.sort(np.abs(distinct - old))
    spread, size = gaps[len(gaps) // 2], abs(old)
    seen = np.append(distinct, new)
    with np.errstate(over="ignore"):
        is_single = (seen.astype(np.float32) == seen).all() and (seen % 1).any()
    rounding = LAST_PLACES * float(np.finfo(np.float32 if is_single else np.float64).eps) * size
    tolerance = RELATIVE_TOLERANCE * min(size, spread) + CANCELLATION * spread + rounding
    return bool(abs(new - old) <= tolerance)


def _shown(point: object) -> str:
    with np.printoptions(threshold=12, linewidth=1000):
        return printable(point)[:300]
