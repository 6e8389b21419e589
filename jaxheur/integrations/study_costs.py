"""One cost for each ended trial of an Optuna study."""

import math
from collections.abc import Sequence

import numpy as np
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from jaxheur.core.fitness import Fitness

AUGMENTATION = 0.05


def costs(
    trials: Sequence[FrozenTrial], directions: Sequence[StudyDirection], random: np.random.Generator
) -> np.ndarray:
    """Complete trials rank first, then pruned ones, then infeasible ones, and failed ones last."""
    signs = np.array([-1 if each == StudyDirection.MAXIMIZE else 1 for each in directions])
    values, violation = np.full((len(trials), len(signs)), np.nan), np.zeros(len(trials))
    pruned = {}
    for row, trial in enumerate(trials):
        if trial.state == TrialState.COMPLETE:
            constraints = trial.constraints.values() if trial.system_attrs else ()
            excess = sum(max(value, 0) for value in constraints)
            values[row], violation[row] = trial.values, 1 + excess if excess else 0
        elif trial.state == TrialState.PRUNED:
            step = -1 if trial.last_step is None else trial.last_step
            last = signs[0] * trial.intermediate_values.get(step, math.nan)
            pruned[row] = -step, math.inf if math.isnan(last) else last
    # The further a trial got, and the better it then stood, the lower its cost.
    places = {standing: place for place, standing in enumerate(sorted(set(pruned.values())), 1)}
    with np.errstate(all="ignore"):
        value = _scalarised(values * signs, violation == 0, random)
        for row, standing in pruned.items():
            value[row], violation[row] = 0, places[standing] / (len(places) + 1)
        return np.asarray(Fitness(value, violation).cost)  # type: ignore[arg-type]


def _scalarised(
    values: np.ndarray, feasible: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Several objectives as a Chebyshev sum with random weights, as in ParEGO (Knowles 2006)."""
    usable = values[feasible & np.isfinite(values).all(axis=1)]
    if values.shape[1] == 1 or not len(usable):
        return np.asarray(values.sum(axis=1))
    import moocore

    front = usable[moocore.is_nondominated(usable)]
    extent = np.ptp(front, axis=0)
    extent = np.where(extent > 0, extent, np.ptp(usable, axis=0))
    scaled = (values - front.min(axis=0)) / np.where(extent > 0, extent, 1)
    weighted = scaled * random.dirichlet(np.ones(values.shape[1]))
    return np.asarray(weighted.max(axis=1) + AUGMENTATION * weighted.sum(axis=1))
