"""The result of a run with several objectives."""

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from jaxheur.core import indicators, pareto
from jaxheur.core.checks import is_traced
from jaxheur.core.domain import Domain
from jaxheur.core.goals import Goals, one_each
from jaxheur.core.struct import Struct, static
from jaxheur.core.types import Array, Numbers, PyTree
from jaxheur.engine.history import FRONT, named
from jaxheur.engine.record import INFO
from jaxheur.host.trials import candidates, point_columns

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Front(Struct):
    """Feasible, distinct points that no other dominates, in order of the first objective.

    If no point is feasible, it holds the one that violates least. Inside `jit` it has a row for
    each individual, and `mask` says which rows count.
    """

    values: Array
    """A row for each point, and a column for each objective, in the objective's own signs."""
    violation: Array
    """By how much each point misses the constraints, in sum."""
    info: dict[str, Array]
    """The further outputs of the objective's `Evaluation` at each point."""
    flat: Array
    """`x` as flat vectors."""
    space: Domain
    """The problem's space."""
    goals: Goals = static()

    @classmethod
    def of(cls, space: Domain, goals: Goals, entries: Mapping[str, Array]) -> Self:
        """From the entries of a run's summary."""
        columns = named(FRONT, entries)
        if not is_traced(columns):
            columns = {
                name: rows[~np.isnan(columns["violation"])] for name, rows in columns.items()
            }
        return cls(
            values=columns["values"],
            violation=columns["violation"],
            info=named(INFO, columns),
            flat=columns["x"],
            space=space,
            goals=goals,
        )

    @property
    def x(self) -> PyTree:
        """`x[row]` is a point as the objective takes it. In `jit`, a pytree of stacks."""
        if is_traced(self.flat) or self.flat.ndim > 2:
            return self.space.candidate(self.flat)
        points = candidates(self.space, np.asarray(self.flat))
        return self.space.candidate(self.flat) if self._has_array_points else points

    @property
    def mask(self) -> Array:
        """Which rows hold a point."""
        return self.violation >= 0

    @property
    def feasible(self) -> Array:
        """Which rows hold a point that meets the constraints."""
        return self.violation == 0

    @functools.cached_property
    def table(self) -> "pd.DataFrame":
        """A DataFrame: f1, f2 and so on, the parameters or `x`, feasible, violation and `info`."""
        import pandas as pd

        rows = np.flatnonzero(self._one().mask)
        values = {f"f{n}": column for n, column in enumerate(np.asarray(self.values)[rows].T, 1)}
        marks = {name: np.asarray(getattr(self, name))[rows] for name in ("feasible", "violation")}
        points = candidates(self.space, np.asarray(self.flat)[rows])
        table = values | point_columns(self.space, points, {*values, *marks}) | marks
        for name, column in self.info.items():
            while name in table:
                name += "_info"
            table[name] = list(np.asarray(column)[rows])
        return pd.DataFrame(table)

    def hypervolume(self, reference: Numbers | None = None) -> Array:
        """The volume of the values that its feasible points dominate, up to `reference`.

        It is exact for up to six objectives, and cannot be called inside `jit`.

        Args:
            reference: The worst values that count. By default the problem's `reference`.
        """
        if (reference := self.goals.reference if reference is None else reference) is None:
            raise ValueError(
                "A hypervolume needs the worst values that count. Pass them, as in "
                "hypervolume([10, 5]), or give the problem a reference=."
            )
        corner = one_each("reference", reference, self.goals.count) * self.goals.signs
        return indicators.hypervolume(self._costs, corner)[()]

    def igd_plus(self, pareto_front: Numbers | None = None) -> Array:
        """How far it is behind a known front on average, with each objective in that one's span.

        Args:
            pareto_front: Optimal values, a row each. By default the problem's `pareto_front`.
        """
        given = Goals.of(self.goals.count, False, pareto_front=pareto_front)
        if (best := (given and given.pareto_front) or self.goals.pareto_front) is None:
            raise ValueError(
                "IGD+ needs optimal values. Pass them, or give the problem a pareto_front=."
            )
        return indicators.igd_plus(self._costs, np.array(best) * self.goals.signs)[()]

    def pick(self, weights: Numbers | None = None) -> Array:
        """The row of a compromise: the point whose largest weighted shortfall is least.

        A shortfall is the gap to the front's best in an objective, as a share of the front's span.

        Args:
            weights: How much each objective matters. By default they are equal.
        """
        shares: Any = weights
        if not is_traced(weights):
            shares = one_each("weights", 1 if weights is None else weights, self.goals.count)
            if shares.min() < 0 or not shares.any():
                raise ValueError(f"weights must be at least 0, and not all 0; got {weights}.")
        if not len(self):
            raise ValueError("The front is empty, since every evaluation failed.")
        return pareto.compromise(self.values * self.goals.signs, shares)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw its values: as points, or from four objectives on as parallel coordinates."""
        from jaxheur.analysis import front_plots

        values = np.asarray(self._one().values)
        return front_plots.fronts(ax, "Front", self.goals, {0: values[np.asarray(self.mask)]})

    def __len__(self) -> int:
        return self.values.shape[-2]

    def __bool__(self) -> bool:
        return len(self) > 0

    def __repr__(self) -> str:
        if is_traced(self.values) or self.values.ndim > 2 or not self.mask.any():
            return f"Front(values of shape {self.values.shape})"
        count, values = int(self.mask.sum()), np.asarray(self.values)[np.asarray(self.mask)]
        spans = (
            f"{low:.6g} to {high:.6g}"
            for low, high in zip(values.min(0), values.max(0), strict=True)
        )
        kind = "" if self.feasible.any() else "infeasible "
        return f"Front({count} {kind}point{'s' * (count > 1)}: {', '.join(spans)})"

    @property
    def _has_array_points(self) -> bool:
        return isinstance(
            self.space.candidate(np.zeros(self.space.dim, self.flat.dtype)), np.ndarray
        )

    @property
    def _costs(self) -> np.ndarray:
        if is_traced(self.values):
            raise ValueError(
                "Indicators are computed outside JAX. Return the front from jit first."
            )
        return np.where(
            np.asarray(self.feasible)[..., None], np.asarray(self.values) * self.goals.signs, np.nan
        )

    def _one(self) -> Self:
        if is_traced(self.values) or self.values.ndim > 2:
            raise ValueError("This takes one front outside jit. Index a batch by jax.tree.map.")
        return self
