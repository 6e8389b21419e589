"""The direction, optimum and budget of a table's problems."""

import functools
from collections.abc import Mapping

import numpy as np
import pandas as pd

from jaxheur.api.combining.cells import Cells
from jaxheur.api.sources.tabled import Stated
from jaxheur.core.checks import unknown, whole, within
from jaxheur.spaces import Box
from jaxheur.store.catalogue import ProblemFacts

MOST_PROBLEMS = 100_000
_MOST_DIM = 10**6


def stated_in(
    cells: Cells, problem: pd.Series, arguments: Mapping[str, object], of_fronts: bool
) -> dict[str, Stated]:
    """What the columns and the `arguments` of `from_table` say of each problem."""
    names, codes = list(problem.cat.categories), problem.cat.codes.to_numpy()
    if len(names) > MOST_PROBLEMS:
        raise ValueError(f"it has {len(names):,} problems, and the limit is {MOST_PROBLEMS:,}")

    def by_problem(name: str, column: np.ndarray | None) -> list[object]:
        """An argument's entry for each problem, or else the column's."""
        found: list[object] = [None] * len(names)
        if column is not None:
            first = pd.Series(column).groupby(codes).first()
            agrees = (column == first.to_numpy()[codes]) | pd.isna(column)
            cells.require(name, agrees, "unlike in an earlier run on that problem")
            found = [None if pd.isna(each) else each for each in first.tolist()]
        given = arguments.get(name)
        if not isinstance(given, Mapping):
            return found if given is None else [given] * len(names)
        for strange in given.keys() - set(names):
            raise unknown(f"problem in {name}=", strange, names[:100])
        return [given.get(each, own) for each, own in zip(names, found, strict=True)]

    table = cells.table
    has_dim = "dim" in table and table["dim"].dtype.kind in "iuf"
    columns = (
        by_problem("maximize", cells.flags("maximize") if "maximize" in table else None),
        by_problem("optimum", table["optimum"].to_numpy() if "optimum" in table else None),
        by_problem("evaluations", None),
        by_problem("dim", table["dim"].to_numpy() if has_dim else None),
    )
    return {
        name: _checked(of_fronts or maximize, *others)
        for name, maximize, *others in zip(names, *columns, strict=True)
    }


def _checked(maximize: object, optimum: object, evaluations: object, dim: object) -> Stated:
    if not isinstance(maximize, bool | np.bool_ | None):
        raise ValueError(f"maximize must be True or False; got {maximize!r}")
    if optimum is not None:
        within("optimum", optimum)
        if np.asarray(optimum).ndim:
            raise ValueError("optimum must be one number, or a dict of them by problem")
    return Stated(
        None if maximize is None else bool(maximize),
        None if optimum is None else float(np.asarray(optimum, float)),
        None if evaluations is None else whole("evaluations", evaluations, most=2**53),
        None if dim is None else whole("dim", dim, most=_MOST_DIM),
    )


def facts_of(
    results: pd.DataFrame, stated: Mapping[str, Stated], columns: Mapping[str, Mapping[str, object]]
) -> dict[str, ProblemFacts]:
    """The problems' facts: as stated, or else as values and errors together imply."""
    implied = _implied(results) if {"value", "error"} <= {*results} else {}
    facts = {}
    for name, own in stated.items():
        is_maximum, least, most = implied.get(name, (False, None, None))
        maximize = is_maximum if own.maximize is None else own.maximize
        optimum = (most if maximize else least) if "value" in results else 0.0
        optimum = optimum if own.optimum is None else own.optimum
        facts[name] = ProblemFacts(
            _stand_in(own.dim or 1), maximize, optimum, columns.get(name, {})
        )
    return facts


@functools.lru_cache(maxsize=64)
def _stand_in(dim: int) -> Box:
    """Of a problem's space, a table tells the dimension at most."""
    return Box(0, 1, dim=dim)


def _implied(results: pd.DataFrame) -> dict[str, tuple[bool, float, float]]:
    """By problem: whether it is maximised, and its optimum if it is not and if it is."""
    runs = results[np.isfinite(results["value"]) & np.isfinite(results["error"])]
    problem, value, error = runs["problem"], runs["value"].astype(float), runs["error"]
    ends = pd.DataFrame({"least": value - error, "most": value + error})
    grouped = ends.groupby(problem, observed=True)
    spread = grouped.max() - grouped.min()
    is_maximum = spread["most"] < spread["least"] / 10
    # The run nearest the optimum loses the fewest digits in the subtraction.
    nearest = error.abs().groupby(problem, observed=True).idxmin()
    rows = zip(nearest.index, is_maximum, value[nearest], error[nearest], strict=True)
    return {name: (up, _optimum(v, e), _optimum(v, -e)) for name, up, v, e in rows}


def _optimum(value: float, offset: float) -> float:
    """The roundest number from which `value` is exactly `offset` away."""
    near = value - offset
    rounded = (0.0, *(float(f"{near:.{digits}g}") for digits in (6, 9, 12, 15)))
    return next((each for each in rounded if value - each == offset), near)
