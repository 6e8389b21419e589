"""What the fronts of one problem are measured against."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

import numpy as np

from jaxheur.core import indicators
from jaxheur.core.goals import Goals

INDICATORS = ("hypervolume", "igd_plus")


class Yardstick(NamedTuple):
    """A reference point and optimal values, in the signs of minimisation."""

    signs: np.ndarray
    reference: np.ndarray
    best: Callable[[int], np.ndarray]
    """The optimal values on a case, as far as they are known."""

    @classmethod
    def of(cls, goals: Goals, fronts: Mapping[int, np.ndarray]) -> Self:
        """What the problem gives, and else what these fronts do, which are by case."""
        signs = goals.signs
        if goals.pareto_front:
            bests = dict.fromkeys(fronts, np.array(goals.pareto_front) * signs)
        else:
            bests = {case: indicators.best_of(found * signs) for case, found in fronts.items()}
        given = goals.reference and np.array(goals.reference) * signs
        # Beyond the worst front too, or poorer runs would all tie at 0.
        found_costs = (points * signs for points in fronts.values())
        reference = indicators.reference_for(found_costs) if given is None else given
        return cls(signs, np.asarray(reference), bests.__getitem__)

    def applied_to(self, goals: Goals) -> Goals:
        """The goals with this reference, if there is one."""
        point = tuple((self.reference * self.signs).tolist())
        return dataclasses.replace(goals, reference=None if np.isnan(point).any() else point)

    def measure(
        self, name: str, fronts: np.ndarray, cases: np.ndarray, roughly: bool = False
    ) -> np.ndarray:
        """One of `INDICATORS` for the fronts of some runs. It is NaN where none is feasible."""
        costs = fronts * self.signs
        if name == "hypervolume":
            found = indicators.hypervolume(costs, self.reference, roughly)
        else:
            pairs = zip(costs, cases.tolist(), strict=True)
            found = np.array([indicators.igd_plus(own, self.best(case)) for own, case in pairs])
        return np.where(np.isnan(costs).all(axis=(-2, -1)), np.nan, found)
