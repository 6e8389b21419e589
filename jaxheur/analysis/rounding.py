"""Which results differ by rounding alone. No rule here depends on the units of the objective."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxheur.core.domain import Domain

VALUE_ULPS = 16
"""Values this many units in the last place apart are equal."""
POINT_DIGITS = 0.75
"""Points that agree in this share of their digits are the same point."""
CANCELLED_ULPS = 1024
"""The rounding error allowed to a sum of squared residuals, beside the best point."""


class Rounded(NamedTuple):
    """Costs, each with how far rounding may have moved it. Two whose ranges overlap are tied."""

    cost: np.ndarray
    slack: np.ndarray

    @classmethod
    def of(cls, cost: np.ndarray, eps: float) -> "Rounded":
        return cls(cost, np.where(np.isfinite(cost), np.abs(cost), 0) * (VALUE_ULPS / 2 * eps))

    def select(self, which: np.ndarray) -> "Rounded":
        return Rounded(self.cost[which], self.slack[which])

    def beaten_by(self, rivals: "Rounded", group: np.ndarray) -> np.ndarray:
        """For each cost, how many rivals in its group are lower. A tie counts as half."""

        def keys(cost: np.ndarray) -> np.ndarray:
            # NumPy orders complex numbers by the real part, and then by the imaginary one.
            return np.stack([group, cost], axis=1, dtype=float).view(complex)[:, 0]

        lower = np.sort(keys(rivals.cost + rivals.slack)).searchsorted(keys(self.cost - self.slack))
        no_higher = np.sort(keys(rivals.cost - rivals.slack)).searchsorted(
            keys(self.cost + self.slack), "right"
        )
        return np.asarray((lower + no_higher) / 2 - np.sort(group).searchsorted(group))

    def ranks(self, group: np.ndarray) -> np.ndarray:
        """The rank of each cost in its group, from 1. Ties share their mean rank."""
        return np.asarray(self.beaten_by(self, group) + 0.5)


def rounding_floor(
    cost: np.ndarray, points: np.ndarray, case: np.ndarray, space: Domain, eps: float
) -> np.ndarray:
    """For each run of one problem, the cost below which its case's results are rounding error.

    The size of a value does not tell: 1e-30 is rounding in one problem and a poor fit in another.
    So the floor is the highest cost of a run that found the best run's point, to rounding.
    """
    best = pd.Series(cost).groupby(case).transform("idxmin").to_numpy()
    genes = np.asarray(getattr(space, "genes", np.asarray)(points), float)
    apart, size = np.abs(genes - genes[best]), np.maximum(np.abs(space.lower), np.abs(space.upper))
    size = np.where(size > 0, size, 1)
    # Values locate a smooth minimum only to the square root of the precision.
    reach = np.where(space.discrete, 0, np.sqrt(eps) * np.asarray(space.width))
    distance, position = (apart / size).max(axis=1), (np.abs(genes[best]) / size).max(axis=1)
    near = (apart <= reach).all(axis=1) & np.isfinite(cost)
    # Floats are dense around the origin, so there the size of the box sets the scale.
    same_point = distance <= eps**POINT_DIGITS * np.where(position > eps, position, 1)
    # Where large terms cancel, different points give exactly the same few values.
    seen = pd.DataFrame({"case": case, "cost": cost, "distance": distance})[near].drop_duplicates()
    is_low = seen.groupby("case")["cost"].rank(method="dense") <= VALUE_ULPS
    repeated = np.zeros(len(cost), bool)
    repeated[seen.index] = is_low & seen.duplicated(["case", "cost"], keep=False)
    with np.errstate(invalid="ignore"):
        same_value = cost - cost[best] <= CANCELLED_ULPS * eps * np.abs(cost[best])
    reached = near & (distance > 0) & (same_point | repeated | same_value)
    return np.asarray(pd.Series(np.where(reached, cost, -np.inf)).groupby(case).transform("max"))
