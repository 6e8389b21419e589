"""Runs of which a table is all that is known, such as another library's."""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple, NoReturn, Self

import numpy as np
import pandas as pd

from jaxheur.api.sources.source import Description, Source
from jaxheur.core.types import PyTree
from jaxheur.engine.history import HistoryLike
from jaxheur.store.catalogue import ProblemFacts

ROUNDING = 0.01
"""How far a value and an error that were printed to three digits may disagree, relatively."""
ZEROED = 1e-6
"""Protocols print errors as 0 from some such size down."""


class Stated(NamedTuple):
    """What a table's columns or `from_table`'s arguments say of a problem, or else None."""

    maximize: bool | None
    optimum: float | None
    evaluations: int | None
    dim: int | None


@dataclasses.dataclass(eq=False)
class Tabled(Source):
    """A table's results as it gave them, so that a sweep's facts can complete them later."""

    name: str
    given: pd.DataFrame
    """The column problem, and those of value and error that the table has."""
    stated: Mapping[str, Stated]
    problems: Mapping[str, ProblemFacts]
    grid_keys: list[str]
    last_target: float | None
    assumed: tuple[str, ...] = ()
    """What had to be taken for granted to join it, for the report."""

    def results(self) -> dict[str, np.ndarray]:
        """The columns value and error. Raises if the table's own contradict the optimum."""
        names, code = self.given["problem"].cat.categories, self.given["problem"].cat.codes
        facts = [self.problems.get(name) for name in names]
        optimum = np.array([each and each.optimum for each in facts], float)[code]
        sign = np.array([-1.0 if each and each.maximize else 1.0 for each in facts])[code]
        if "value" not in self.given:
            error = self.given["error"].to_numpy()
            return {"value": optimum + sign * error, "error": error}
        value = self.given["value"].to_numpy()
        if np.isnan(optimum).all():
            return {"value": value}
        error = sign * (value - optimum) + 0.0
        if "error" in self.given:
            own = self.given["error"].to_numpy()
            allowed = ROUNDING * (np.abs(value) + np.abs(own) + np.abs(optimum)) + ZEROED
            with np.errstate(invalid="ignore"):  # Infinite results are no contradiction.
                wrong = np.flatnonzero(np.abs(error - own) > allowed)
            for row in wrong[:1]:
                raise ValueError(
                    f"{self.name}: a run on {names[code.iloc[row]]!r} has the value "
                    f"{value[row]:.10g} and the error {own[row]:.10g}, which do not fit a "
                    f"{'maximum' if sign[row] < 0 else 'minimum'} of {optimum[row]:.10g}. If it "
                    "is the right problem, drop one of the two columns."
                )
        return {"value": value, "error": error}

    def __len__(self) -> int:
        return len(self.given)

    def select(self, rows: np.ndarray) -> Self:
        given = self.given.take(rows)
        problems = {name: self.problems[name] for name in given["problem"].unique()}
        return dataclasses.replace(self, given=given, problems=problems)

    def has_points(self) -> np.ndarray:
        return np.zeros(len(self), bool)

    def points(self) -> NoReturn:
        self._lacks("best points")

    def flat_points(self, rows: np.ndarray) -> NoReturn:
        self.points()

    def hits(self) -> NoReturn:
        self._lacks("first hits")

    def history(self) -> NoReturn:
        self._lacks("history")

    def front(self, row: int) -> NoReturn:
        self._lacks("fronts")

    def replay(self, row: int, history: HistoryLike, given: dict[str, PyTree]) -> NoReturn:
        self._lacks("algorithm to replay")

    def settings(self) -> dict[str, object]:
        facts = {
            n: {"maximize": p.maximize, "optimum": p.optimum} for n, p in self.problems.items()
        }
        return {"table": self.name, "problems": facts, "configurations": []}

    def described(self) -> Description:
        def problem(facts: ProblemFacts) -> str:
            optimum = "" if facts.optimum is None else f", optimum={facts.optimum:.15g}"
            return f"maximize={facts.maximize}{optimum}"

        lacking = "final results alone, so there are no running times and no curves"
        return {
            "Table": [
                ("runs", f"{len(self):,}"),
                ("content", lacking),
                *(("assumed", text) for text in self.assumed),
            ],
            "Problems": [(name, problem(facts)) for name, facts in self.problems.items()],
        }

    def _lacks(self, what: str) -> NoReturn:
        raise ValueError(
            f"Runs that come from a table ({self.name}) have final results alone, and no {what}. "
            "If they are joined with a sweep, select its runs with runs.where(algorithm=...)."
        )
