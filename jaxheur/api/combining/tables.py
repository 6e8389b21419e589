"""Another library's table as runs."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from jaxheur.analysis.groups import Groups
from jaxheur.api.combining import layout
from jaxheur.api.combining.cells import RESULTS, Cells
from jaxheur.api.combining.selecting import listed
from jaxheur.api.combining.table_facts import facts_of, stated_in
from jaxheur.api.sources.tabled import Stated, Tabled
from jaxheur.core.checks import unknown
from jaxheur.core.status import Status
from jaxheur.core.text import printable
from jaxheur.store.table import STATUSES

SUITE_SOLVED = 1e-8
"""The last target of BBOB, and of the CEC suites."""
_NEVER_GRID = {*layout.STANDARD, "run", "standard_error", "maximize", "optimum"}
_STATUS_CODES = {str(status): int(status) for status in Status}


def read_runs(
    given: object,
    names: Mapping[str, str | None],
    facts: Mapping[str, object],
    grid: str | Sequence[str] | None,
    decimal: str | None,
) -> tuple[Tabled, pd.DataFrame]:
    """The source and the table of `Runs.from_table`, whose arguments these are."""
    if not isinstance(given, pd.DataFrame | str | os.PathLike):
        raise ValueError(
            f"table must be a pandas DataFrame or a CSV file's path; got {type(given).__name__}."
        )
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ","; got {decimal!r}.')
    path = None if isinstance(given, pd.DataFrame) else Path(given).expanduser()
    try:
        cells = Cells(given if path is None else path, decimal)
        return _runs(cells, "Table" if path is None else path.name, names, facts, grid)
    except ValueError as error:
        where = "the table" if path is None else printable(path)
        raise ValueError(f"Cannot read {where}: {str(error).removesuffix('.')}.") from None


def _runs(
    cells: Cells,
    name: str,
    names: Mapping[str, str | None],
    facts: Mapping[str, object],
    grid: str | Sequence[str] | None,
) -> tuple[Tabled, pd.DataFrame]:
    header = list(cells.table)
    is_export = {"status", "violation", "configuration"} <= {*header}
    table = _identified(cells, names, is_export)
    results = _results(table, is_export)
    of_fronts = "hypervolume" in table and results["value"].equals(
        table["hypervolume"].astype(results["value"].dtype)
    )
    stated = stated_in(cells, table["problem"], facts, of_fronts)
    numbers = _suite_numbers(table)
    keys = _grid_keys(table, header, is_export) if grid is None else _named_keys(table, grid)
    problems = facts_of(results, stated, numbers)
    source = Tabled(name, results, stated, problems, keys, SUITE_SOLVED if numbers else None)
    table = table.drop(columns=["error", "maximize", "optimum"], errors="ignore")
    table = table.assign(**source.results())
    if of_fronts:
        table["hypervolume"] = table["value"]
    table["seed"] = cells.counts("seed") if "seed" in table else _numbered(table, keys)
    table = _with_outcomes(cells, table, stated)
    if not is_export or grid is not None:
        table["configuration"] = layout.configuration_numbers(table, keys)
    _refuse_repeats(cells, table, keys)
    return source, layout.in_order(table, keys, layout.SUITE)


def _identified(cells: Cells, names: Mapping[str, str | None], is_export: bool) -> pd.DataFrame:
    """The table, with each run's problem, case and algorithm."""
    table = cells.table.reset_index(drop=True)
    for column, given in names.items():
        if given is None and column not in table:
            raise ValueError(
                f"it has no column {column}, only {listed(table.columns)}. Add one, or name the "
                f"{column} of all rows with Runs.from_table(..., {column}=)"
            )
        if given is None:
            table[column] = cells.names(column)
        elif not isinstance(given, str) or not given:
            raise ValueError(f"{column} must be a name; got {given!r}")
        elif column in table and table[column].nunique() > 1:
            several = listed(table[column].unique())
            raise ValueError(f"{column}= is for all rows, and they have several: {several}")
        else:
            table[column] = pd.Categorical.from_codes(np.zeros(len(table), int), [given])

    def varies(column: str) -> "pd.Series[bool]":
        return table.groupby("problem", observed=True)[column].transform("nunique") > 1

    if "dim" in table and (is_shared := varies("dim")).any():
        # As a sweep names problems that differ only in their dimension.
        suffixes = "_" + pd.Series(cells.counts("dim")).astype(str) + "d"
        renamed = table["problem"].astype(str) + suffixes.where(is_shared, "")
        table["problem"] = pd.Categorical(renamed, renamed.unique())
    if "case" not in table and "instance" in table and varies("instance").any():
        table = table.rename(columns={"instance": "case"})
    if "case" in cells.table:
        cells.require("case", table["case"].notna().to_numpy(), "and each run needs one")
    return table if is_export else table.rename(columns={"configuration": "variant"})


def _suite_numbers(table: pd.DataFrame) -> dict[str, dict[str, object]]:
    """Each problem's function and dimension, where the table numbers them as a suite does."""
    if not {"function", "dim"} <= {*table}:
        return {}
    firsts = table.groupby("problem", observed=True)[["function", "dim"]].first()
    return dict(firsts.dropna().to_dict("index"))


def _results(table: pd.DataFrame, is_export: bool) -> pd.DataFrame:
    """The column problem, and those of value and error that the table has."""
    if not (present := [name for name in RESULTS if name in table]):
        raise ValueError(f"it has no column value or error, only {listed(table.columns)}")
    if present == ["hypervolume"]:
        columns = {"value": table["hypervolume"]}
    else:
        columns = {name: table[name] for name in ("value", "error") if name in table}
    # A column that is all empty was not filled in, unless there is no other.
    columns = {name: own for name, own in columns.items() if own.notna().any()} or columns
    arrays = {
        name: own.to_numpy(np.float32 if own.dtype == np.float32 else float)
        for name, own in columns.items()
    }
    if is_export and "value" in arrays and "hypervolume" not in table:
        arrays["value"] = _as_written(arrays["value"])
    return pd.DataFrame({"problem": table["problem"], **arrays})


def _as_written(value: np.ndarray) -> np.ndarray:
    """Values in float32, if they are the digits that `to_csv` writes for that type."""
    with np.errstate(over="ignore"):
        narrow = value.astype(np.float32)
    written = pa.array(narrow).cast(pa.string()).cast(pa.float64())
    # Round numbers are written alike in both types.
    is_long = any(
        float(f"{each:.6g}") != each for each in value[value > np.floor(value)][:100].tolist()
    )
    return narrow if is_long and np.array_equal(written, value, equal_nan=True) else value


def _named_keys(table: pd.DataFrame, grid: str | Sequence[str]) -> list[str]:
    known = {name.lower(): name for name in table if name not in _NEVER_GRID}
    keys = []
    for key in [grid] if isinstance(grid, str) else grid:
        if (name := known.get(str(key).strip().lower())) is None:
            raise unknown("grid column", key, known.values())
        keys.append(name)
    return list(dict.fromkeys(keys))


def _grid_keys(table: pd.DataFrame, header: list[str], is_export: bool) -> list[str]:
    """The columns that hold settings, as opposed to further results such as times."""
    is_ordered = {"algorithm", "seed"} <= {*header}
    between = header[header.index("algorithm") : header.index("seed")] if is_ordered else []
    cell = Groups(table, layout.cell_keys(table, [])).number

    def splits_evenly(name: str) -> bool:
        if pd.api.types.infer_dtype(table[name]).startswith("mixed"):
            return False
        levels = Groups(pd.DataFrame({"cell": cell, "level": table[name]}), ["cell", "level"])
        sizes = pd.Series(levels.sizes).groupby(levels.keys["cell"])
        is_split, is_even = sizes.size() > 1, (sizes.min() == sizes.max()) & (sizes.min() > 1)
        return bool(is_split.any() and is_even[is_split].all())

    return [
        name
        for name in table
        if name not in _NEVER_GRID
        and (name in between or name == "variant" or (not is_export and splits_evenly(name)))
    ]


def _numbered(table: pd.DataFrame, keys: list[str]) -> np.ndarray:
    """Seeds for a table that has none, by which tests pair its runs: their order.

    Papers list runs from best to worst. Pairing two such lists would make any small difference
    look certain, so sorted runs are numbered at random.
    """
    cell = Groups(table, layout.cell_keys(table, keys)).number
    step = table["value"].groupby(cell).diff().groupby(cell)
    is_sorted = (step.transform("min") >= 0) | (step.transform("max") <= 0)
    order = np.where(is_sorted, np.random.default_rng(0).random(len(table)), table.index)
    return np.asarray(pd.Series(order).groupby(cell).rank(method="first"), np.int64) - 1


def _with_outcomes(cells: Cells, table: pd.DataFrame, stated: Mapping[str, Stated]) -> pd.DataFrame:
    """The table, with each run's evaluations, status, feasibility and violation."""
    problem = table["problem"].cat
    budget = np.array([stated[name].evaluations for name in problem.categories], float)
    budget = budget[problem.codes]
    if "evaluations" in table:
        spent = cells.counts("evaluations")
        cells.require("evaluations", ~(spent > budget), "which is more than evaluations= allows")
    else:
        spent = budget if np.isnan(budget).any() else budget.astype(np.int64)
    violation = table["violation"].to_numpy() if "violation" in table else np.zeros(len(table))
    feasible = cells.flags("feasible") if "feasible" in table else ~(violation > 0)
    if "violation" not in table:
        violation = np.where(feasible, 0.0, np.nan)
    failed = table["value"].isna().to_numpy()
    status = np.select(
        [failed, ~feasible, spent < budget],
        [Status.FAILED, Status.INFEASIBLE, Status.CONVERGED],
        Status.BUDGET,
    )
    if "status" in table:
        codes, distinct = pd.factorize(table["status"], use_na_sentinel=False)
        own = np.array([_STATUS_CODES.get(str(each).lower(), -1) for each in distinct])[codes]
        if (own >= 0).all():
            status = np.where((own == Status.BUDGET) | (failed & feasible), status, own)
        else:
            table = table.rename(columns={"status": "status_info"})
    return table.assign(
        evaluations=spent,
        status=pd.Categorical.from_codes(status, dtype=STATUSES),
        feasible=feasible,
        violation=violation if violation.dtype.kind == "f" else violation.astype(float),
    )


def _refuse_repeats(cells: Cells, table: pd.DataFrame, keys: list[str]) -> None:
    first = layout.first_of_each(table, keys)
    for row in np.flatnonzero(first != table.index)[:1]:
        others = table.iloc[[first[row], row]].drop(columns=list(_NEVER_GRID), errors="ignore")
        differing = [name for name, pair in others.astype(str).items() if pair.nunique() > 1]
        raise ValueError(
            f"{cells.where(first[row])} and {cells.where(row)} are the same run "
            f"({layout.run_name(table, keys, row)}). Drop one"
            + f", or name the settings among {listed(differing)} with Runs.from_table(..., grid=)"
            * bool(differing)
        )
