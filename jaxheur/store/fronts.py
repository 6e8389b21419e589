"""The fronts of a sweep's runs, measured against one reference for each problem."""

import collections
from collections.abc import Iterable, Mapping

import numpy as np

from jaxheur.core.types import Array
from jaxheur.core.yardstick import Yardstick
from jaxheur.engine.history import FRONT
from jaxheur.store.catalogue import Index, Part, ProblemFacts


def feasible_values(entries: Mapping[str, Array]) -> np.ndarray:
    """The values of runs' fronts, with NaN for infeasible points."""
    return np.where(entries[FRONT + "violation"][..., None] == 0, entries[FRONT + "values"], np.nan)


def yardsticks(
    runs: Iterable[tuple[Part, Index]], problems: Mapping[str, ProblemFacts]
) -> dict[str, Yardstick]:
    """One for each problem of several objectives, from these runs of these parts."""
    found: dict[str, dict[int, list[np.ndarray]]] = collections.defaultdict(dict)
    for part, own in runs:
        if goals := problems[part.rows.problem].goals:
            values = feasible_values(part.summary.entries)[own]
            for front, case in zip(values, part.rows.case[own].tolist(), strict=True):
                found[part.rows.problem].setdefault(case, []).append(front)
    return {
        name: Yardstick.of(goals, {case: _sorted(fronts) for case, fronts in found[name].items()})
        for name in found
        if (goals := problems[name].goals)
    }


def _sorted(fronts: list[np.ndarray]) -> np.ndarray:
    """All their points, in an order that does not depend on that of the runs."""
    points = np.concatenate(fronts)
    return np.asarray(points[np.lexsort(points.T)])
