"""Checking a traced objective that calls back into Python, which its trace does not describe."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxheur.core import precision
from jaxheur.core.tracing import Function
from jaxheur.core.types import Array, Numbers
from jaxheur.engine.objective import Objective
from jaxheur.engine.problem import Problem
from jaxheur.host.rechecking import LAST_PLACES, MOST_POINTS, RELATIVE_TOLERANCE
from jaxheur.store import codec
from jaxheur.store.manifest import Probe

_evaluate = jax.jit(Function.__call__)


class Reading(NamedTuple):
    """A point, and what it scored: the objective's value, then any of its constraints'."""

    args: list[Array] | None
    """The data of its case, if the sweep has cases."""
    values: Numbers
    scores: np.ndarray
    spread: np.ndarray
    """How far the scores of other points are from these."""


def need_checking(objective: Objective) -> bool:
    """Whether Python without a version can affect its values. A callback that prints cannot."""
    kinds = {"pure_callback", "io_callback"}
    return bool(kinds & objective.function.graph.primitives) and not version_of(objective)


def version_of(objective: Objective | None) -> str | None:
    """The `version` attributes of its callbacks, if any has one."""
    functions = [] if objective is None else objective.function.graph.callbacks
    versions = (getattr(getattr(f, "callback_func", f), "version", None) for f in functions)
    return ", ".join(str(version) for version in versions if version is not None) or None


def probes(problem: Problem, objective: Objective, kind: str) -> list[Probe]:
    """Random points with their scores. Unlike a run's result, they cover noise and constraints."""
    count = MOST_POINTS if problem.noisy else MOST_POINTS // 2
    with precision.using(kind):
        key = jax.random.key(0, impl="threefry2x32")
        sample = jax.jit(lambda space: space.values(space.sample(key, count)))
        points = np.asarray(sample(problem.space.working()))
        return [
            Probe(x=x.tolist(), scores=codec.to_data(_scores(problem, objective, None, x)))
            for x in points
        ]


def probe_readings(stored: Sequence[Probe]) -> list[Reading]:
    """The probes that a manifest holds."""
    scores = np.array([codec.from_data(probe.scores) for probe in stored])
    with np.errstate(invalid="ignore"):
        spreads = np.abs(scores - scores[::-1])
    return [Reading(None, p.x, *rest) for p, *rest in zip(stored, scores, spreads, strict=True)]


def require_same(
    problem: Problem, objective: Objective, kind: str, readings: list[Reading], where: str
) -> None:
    """Evaluate these points again, and raise if one now scores otherwise."""
    for args, values, old, spread in readings:
        with precision.using(kind):
            new = _scores(problem, objective, args, values)[: len(old)]
        size, spread = (np.nan_to_num(np.abs(a), posinf=0) for a in (old, spread))
        # Another program made the stored value, and near zero its rounding follows the spread.
        rounding = LAST_PLACES * np.finfo(kind).eps * (size + spread)
        tolerance = rounding + RELATIVE_TOLERANCE * np.minimum(size, spread)
        if not np.isclose(new, old, rtol=0, atol=tolerance, equal_nan=True).all():
            raise ValueError(
                f"{where} holds runs of another problem: a function that it calls back has "
                f"changed. At a stored point it gave {old.tolist()}, and now gives {new.tolist()}. "
                "Undo the change, or use another out=. If the callback is not repeatable and the "
                'stored runs still stand, give it an attribute, callback.version = "1", to go on.'
            )


def _scores(
    problem: Problem, objective: Objective, args: list[Array] | None, values: Numbers
) -> np.ndarray:
    kind = np.int32 if problem.space.kind == "permutation" else precision.real()
    key = jax.random.key(0, impl="threefry2x32")
    outcome = _evaluate(objective.function, np.asarray(values, kind), args or objective.args, key)
    return np.concatenate([*map(np.ravel, jax.tree.leaves(outcome[:3]))], dtype=float)
