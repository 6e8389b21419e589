"""A sweep as plain tables and arrays, and what it takes to compare its runs fairly."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence, Sized
from functools import cached_property

import numpy as np
import pandas as pd

from jaxheur.analysis.alignment import aligned
from jaxheur.analysis.groups import Groups
from jaxheur.analysis.rounding import Rounded, rounding_floor
from jaxheur.analysis.text import shown
from jaxheur.core.checks import unknown, within
from jaxheur.core.domain import Domain
from jaxheur.core.status import Status
from jaxheur.core.yardstick import INDICATORS
from jaxheur.engine.history import History
from jaxheur.store.catalogue import Index, ProblemFacts

By = str | Sequence[str] | None
Names = str | Sequence[str] | None
MOST_LEADING = 12
OWN_STOPS = [Status.TARGET, Status.STALLED, Status.CONVERGED]
"""The statuses of runs that ended within their budget, of their own accord."""


@dataclasses.dataclass(frozen=True, eq=False)
class Study:
    """What statistics and plots read. A *cost* is a value to minimise, +inf if there is none."""

    table: pd.DataFrame
    problems: Mapping[str, ProblemFacts]
    grid_keys: Sequence[str]
    targets: np.ndarray | None
    hits: Callable[[], np.ndarray]
    history: Callable[[], History] | None
    """Reads the `History`, with a row a run; None if there is no history."""
    points: Callable[[np.ndarray], tuple[Domain, np.ndarray]]
    """Reads the space and the flat best points of some runs of one problem."""
    missing: int
    reference: Mapping[str, np.ndarray]
    """With several objectives, each problem's point for hypervolumes, which are then the values."""
    front: Callable[[int], np.ndarray]
    """Reads the feasible values on a run's front."""
    has_points: np.ndarray | None = None
    """For each run, whether `points` can read it, as it cannot a table's. None if all can be."""
    last_target: float | None = None
    """The error that solves a suite's problem, if there are no `targets`."""
    coarsest: np.dtype | None = None
    """The type of the least precise values, if the table has them in a wider one."""

    @cached_property
    def of_fronts(self) -> bool:
        """Whether the values are hypervolumes. A table may have those, and no fronts."""
        return bool(self.reference) or self.table["value"].equals(self.table.get("hypervolume"))

    @property
    def value_name(self) -> str:
        return "hypervolume" if self.of_fronts else "value"

    @property
    def exported(self) -> pd.DataFrame:
        """The table, with the directions if any problem is maximised, so that it reads back."""
        if self.of_fronts or (self.sign > 0).all():
            return self.table
        return self.table.assign(maximize=self.sign < 0)

    def reading(self, of: str) -> tuple["Study", str]:
        """The study in which the column `of` is the value or the error, and which of the two."""
        others = (
            [name for name in INDICATORS if name in self.table] if self.of_fronts else ["error"]
        )
        if of not in (known := ("value", *others)):
            raise unknown("of=", of, known)
        if of != "igd_plus":
            return self, "value" if self.of_fronts else of
        table, read = self.table.assign(value=self.table[of]), self.history
        # A table's runs that lack the column have not failed, so they are left out.
        is_measured = table[of].notna().groupby(self.configurations.number).transform("any")
        rows = np.flatnonzero(is_measured | self._has_points)

        def history() -> History:
            assert read is not None
            whole = read()
            return History(
                generations=whole.generations[rows],
                evaluations=whole.evaluations[rows],
                value=whole.metrics[of][rows],
            )

        return dataclasses.replace(
            self,
            table=table.take(rows).reset_index(drop=True),
            problems={n: dataclasses.replace(p, maximize=False) for n, p in self.problems.items()},
            history=read and history,
            front=lambda row: self.front(rows[row]),
            has_points=self._has_points[rows],
        ), "value"

    def fact(self, read: Callable[[ProblemFacts], float | None]) -> np.ndarray:
        """For each run, a number that `read` takes from its problem; NaN for None."""
        problems = self.table["problem"].astype("category").cat
        facts = map(self.problems.get, problems.categories)  # A selection lacks some.
        known = np.array([each and read(each) for each in facts], float)
        return np.asarray(known[problems.codes])

    @cached_property
    def sign(self) -> np.ndarray:
        """For each run, -1 if its problem is maximised and 1 otherwise."""
        return np.where(self.fact(lambda problem: problem.maximize) == 1, -1, 1)

    @cached_property
    def best_cost(self) -> np.ndarray:
        """For each run, the cost at its problem's optimum, or NaN."""
        return np.asarray(self.sign * self.fact(lambda problem: problem.optimum))

    @cached_property
    def cost(self) -> np.ndarray:
        """The cost at which each run ended."""
        value = np.where(self.table["feasible"], self.table["value"].to_numpy(float), np.nan)
        return _as_cost(self.sign * value)

    @cached_property
    def noisy(self) -> np.ndarray:
        """For each run, whether its results are means of noisy readings."""
        return np.asarray(self.table.reindex(columns=["standard_error"], fill_value=0) != 0)[:, 0]

    @property
    def eps(self) -> float:
        """The relative precision of the values."""
        dtype = self.table["value"].dtype if self.coarsest is None else self.coarsest
        return float(np.finfo(np.result_type(dtype, np.float32)).eps)

    def course(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The evaluations and costs in the histories of some runs, `aligned` by column."""
        return aligned(*self._records(rows))

    def _records(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.history is None:
            raise ValueError("This sweep has no history; leave out history=False.")
        history = self.history()
        value, evaluations = np.asarray(history.value[rows]), np.asarray(history.evaluations[rows])
        return evaluations, _as_cost(value * self.sign[rows, None].astype(np.int8))

    @cached_property
    def budget(self) -> np.ndarray:
        """For each run, the evaluations that every configuration had on its problem or function.

        It is 0 for a table that does not tell.
        """
        spent = self.table["evaluations"].astype(float)
        cut_off = spent.mask(self.table["status"].isin(OWN_STOPS))
        problem = Groups(self.table, self.columns(None)).number
        given = cut_off.groupby([problem, self.configurations.number])
        least = given.transform("max").groupby(problem).transform("min")
        most = spent.groupby(problem).transform("max")
        return np.asarray(least.fillna(most).fillna(0), np.int64)

    @cached_property
    def over_budget(self) -> np.ndarray:
        """The rows of the runs that had more evaluations than another configuration."""
        return np.flatnonzero(self.table["evaluations"].to_numpy() > self.budget)

    @cached_property
    def fair_cost(self) -> np.ndarray:
        """Each run's cost within `budget`. A longer run is read at its last record within it."""
        if not len(rows := self.over_budget):
            return self.cost
        if self.history is not None:
            evaluations, costs = self._records(rows)
            last = (evaluations <= self.budget[rows, None]).sum(axis=1) - 1
            cost = self.cost.copy()
            cost[rows] = costs[np.arange(len(rows)), last]
            # Noisy runs have no result before their first re-evaluation, which is no failure.
            cells = self.groups("problem")
            too_early = cells.total(self.noisy & (self.cost < np.inf)) > 0
            too_early &= cells.total(cost < np.inf) == 0
            if last.min() >= 0 and not too_early.any():
                return cost
        run, label = self.table.iloc[rows[0]], self.labels[self.configurations.number[rows[0]]]
        raise ValueError(
            "These configurations had different numbers of evaluations, and no history tells what "
            f"each had found at the smallest: on {run['problem']!r}, {label!r} had "
            f"{run['evaluations']:,} and another {self.budget[rows[0]]:,}. Sweep with evaluations= "
            "in place of generations=, or give from_table the budget as evaluations=."
        )

    def measured(self, cost: np.ndarray, of: str) -> tuple[np.ndarray, np.ndarray]:
        """Costs for the column `of`, and the signs that turn them back into that column."""
        if of == "value":
            return cost, self.sign
        if len(lacking := self.table["problem"][np.isnan(self.best_cost)]):
            raise ValueError(
                f"Errors are measured from the optimum, and {lacking.iloc[0]!r} has none; give "
                "its Problem an optimum=, or use values."
            )
        return cost - self.best_cost, np.ones_like(self.sign)

    def comparable(self, cost: np.ndarray, rows: Index = slice(None)) -> np.ndarray:
        """Costs as errors where the optimum is known. A suite is solved at its last target."""
        error = cost.T - np.nan_to_num(self.best_cost[rows])
        return np.asarray(np.maximum(error, self.solved[rows])).T

    @cached_property
    def floor(self) -> np.ndarray:
        """For each run, the cost that solves its problem, or reaches its optimum to rounding."""
        solved = np.nan_to_num(self.best_cost) + self.solved
        return np.asarray(np.maximum(solved, self.rounded_optimum))

    @cached_property
    def rounded_optimum(self) -> np.ndarray:
        """For each run, the cost below which results differ by rounding alone."""
        by_case = np.full(len(self.instances), -np.inf)
        for rows in Groups(self.table, ["problem"]).rows():
            known = rows[self._has_points[rows]]
            if len(known) and not (self.reference or self.noisy[rows].any()):
                space, points = self.points(known)
                if space.kind in ("real", "mixed"):
                    case = self.instances.number
                    found = rounding_floor(self.cost[known], points, case[known], space, self.eps)
                    # It holds for a table's runs on the same case too.
                    by_case[case[known]] = found
        return np.asarray(by_case[self.instances.number])

    @cached_property
    def _has_points(self) -> np.ndarray:
        return np.ones(len(self.table), bool) if self.has_points is None else self.has_points

    def median_ranks(self, cost: np.ndarray, by: Sequence[str]) -> pd.DataFrame:
        """The rank of each configuration's median among its rivals on one problem and case.

        The columns `by` split the runs further, and `block` numbers their groups.
        """
        columns = [*by, *self.instances.keys]
        cells, contests = self.groups(columns), Groups(self.table, columns)
        medians = cells.quantile(cells.sort(np.maximum(cost, self.floor)), 0.5)
        contest = contests.number[cells.first]
        return pd.DataFrame(
            {
                "block": Groups(self.table, by).number[cells.first],
                "configuration": self.configurations.number[cells.first],
                "rank": Rounded.of(medians, self.eps).ranks(contest),
                "rivals": np.bincount(contest)[contest],
            }
        )

    @cached_property
    def instances(self) -> Groups:
        """The runs of each problem and case. Only within one do values share their units."""
        return Groups(self.table, [name for name in ("problem", "case") if name in self.table])

    @cached_property
    def solved(self) -> np.ndarray:
        """For each run, the error that solves its problem if that is a suite's, or else -inf."""
        last = self.last_target if self.targets is None else self.targets.min()
        is_numbered = self.fact(lambda problem: {"function", "dim"} <= problem.columns.keys()) == 1
        return np.where(self.is_suite | is_numbered, -np.inf if last is None else last, -np.inf)

    @cached_property
    def is_suite(self) -> bool:
        """Whether the problems are instances of numbered functions, as BBOB's are."""
        return len(self.table) > 0 and all(
            name in self.table and self.table[name].notna().all()
            for name in ("function", "dim", "instance")
        )

    def columns(self, by: By, of: str = "error") -> list[str]:
        """The columns that `by` names; by default the problem, or a suite's function.

        Values of different problems mean nothing together, so they are always kept apart.
        """
        if by is None:
            return ["function", "dim"] if self.is_suite and of == "error" else ["problem"]
        for name in (names := [by] if isinstance(by, str) else list(by)):
            if name not in self.table:
                raise unknown("column", name, self.table.columns)
        return list(dict.fromkeys(["problem", *names] if of == "value" else names))

    def groups(self, by: By, of: str = "error") -> Groups:
        """The runs of each configuration within each group of the columns `by`."""
        return Groups(self.table, [*self.columns(by, of), "algorithm", *self.grid_keys])

    @cached_property
    def configurations(self) -> Groups:
        """The runs of each algorithm at each of its grid points."""
        return self.groups([])

    @cached_property
    def labels(self) -> list[str]:
        """What each configuration is called, such as "pso, inertia=0.4"."""

        def label(algorithm: str, *values: object) -> str:
            settings = [
                f"{key.removeprefix(f'{algorithm}.')}={shown(value, 12)}"
                for key, value in zip(self.grid_keys, values, strict=True)
                if not pd.isna(value)
            ]
            return ", ".join([algorithm, *settings])

        return [label(*row) for row in self.configurations.keys.itertuples(False, None)]

    def named(self, names: Names) -> list[int]:
        """The configurations with these labels or of the algorithms with these names, or all."""
        if names is None:
            return list(range(len(self.configurations)))
        algorithms, found = list(self.configurations.keys["algorithm"]), []
        for name in [names] if isinstance(names, str) else names:
            both = enumerate(zip(self.labels, algorithms, strict=True))
            if not (matches := [number for number, known in both if name in known]):
                raise unknown("algorithm", name, [*algorithms, *self.labels[:20]])
            found += matches
        return list(dict.fromkeys(found))

    def leading(self, names: Names = None) -> list[int]:
        """Of the configurations that are `named`, at most the 12 that rank best."""
        if len(chosen := self.named(names)) <= MOST_LEADING:
            return chosen
        return sorted(self._mean_places[chosen].nsmallest(MOST_LEADING).index)

    @cached_property
    def _mean_places(self) -> pd.Series:
        try:
            cells = self.median_ranks(self.fair_cost, [])
        except ValueError:
            cells = self.median_ranks(self.cost, [])
        return ((cells["rank"] - 0.5) / cells["rivals"]).groupby(cells["configuration"]).mean()

    def omitted(self, chosen: Sized) -> str:
        """What to add to a title that leaves configurations out."""
        count = len(self.configurations)
        return f" ({len(chosen)} of {count:,} configurations)" if len(chosen) < count else ""

    @cached_property
    def subjects(self) -> dict[str, np.ndarray]:
        """The rows of each problem, or of all instances of a suite's function, by its title."""
        groups = Groups(self.table, self.columns(None))
        title = "f{}, {}-D" if self.is_suite else "{}"
        titles = [title.format(*key) for key in groups.keys.itertuples(False, None)]
        return dict(zip(titles, groups.rows(), strict=True))


def level(name: str, value: float) -> float:
    """A confidence or significance level, checked."""
    within(name, value, 1e-9, 1 - 1e-9)
    return float(value)


def _as_cost(signed: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(signed), np.inf, signed)
