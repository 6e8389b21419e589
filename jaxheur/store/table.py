"""The table of a sweep: one row a run."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from jaxheur.core.status import Status
from jaxheur.core.types import Array
from jaxheur.engine.record import INFO
from jaxheur.store.catalogue import Catalogue, Index, Part, Rows

STATUSES = pd.CategoricalDtype(pd.Index(list(Status), dtype=object))


def table_of(
    parts: Sequence[Part], catalogue: Catalogue, order: Index = slice(None)
) -> pd.DataFrame:
    """The rows of `parts`, one part after another, then taken in `order`."""
    columns = columns_of(parts, catalogue, order)
    kinds = {
        "problem": _categories(*catalogue.problems),
        "algorithm": _categories(*catalogue.grid),
        "status": STATUSES,
    }
    for name, kind in kinds.items():
        columns[name] = pd.Categorical.from_codes(columns[name], dtype=kind, validate=False)
    return pd.DataFrame(columns, copy=False)


def entry_of(part: Part, name: str, like: Array) -> np.ndarray:
    """One of the entries of a part's runs. If they lack it, a count is 0 and anything else NaN."""
    if (entry := part.summary.entries.get(name)) is not None:
        return np.asarray(entry, object if entry.dtype.kind == "U" else None)
    if like.dtype.kind in "iub" and not name.startswith(INFO):
        return np.zeros(len(part.rows.seed), like.dtype)
    return np.full(len(part.rows.seed), np.nan, like.dtype if like.dtype.kind == "f" else float)


@functools.lru_cache(maxsize=4)
def _categories(*names: str) -> pd.CategoricalDtype:
    """Cached, since pandas takes as long to build one as a small sweep takes to run."""
    return pd.CategoricalDtype(names)


def columns_of(
    parts: Sequence[Part], catalogue: Catalogue, order: Index = slice(None)
) -> dict[str, np.ndarray]:
    """The table as NumPy arrays, with problems, algorithms and statuses as their numbers.

    An entry gets a column if it is one number or text a run.
    """
    sizes = [len(part.rows.seed) for part in parts]

    def joined(column: Callable[[Part], Array]) -> np.ndarray:
        return np.concatenate([column(part) for part in parts] or [np.zeros(0, int)])[order]

    def repeated(number: Callable[[Rows], int]) -> np.ndarray:
        return np.repeat(np.array([number(part.rows) for part in parts], int), sizes)[order]

    def labels(key: str, part: Part) -> np.ndarray:
        known, chosen = catalogue.grid[part.rows.algorithm].get(key), part.rows.configuration
        return np.full(len(chosen), np.nan) if known is None else known[chosen]

    problem = repeated(lambda rows: catalogue.numbers[rows.problem])
    columns = {"problem": problem, **{n: c[problem] for n, c in catalogue.columns.items()}}
    if catalogue.has_cases:
        columns["case"] = joined(lambda part: part.rows.case)
    columns["algorithm"] = repeated(lambda rows: list(catalogue.grid).index(rows.algorithm))
    columns |= {key: joined(functools.partial(labels, key)) for key in catalogue.grid_keys}
    columns["seed"] = joined(lambda part: part.rows.seed).astype(np.int64)
    value = columns["value"] = joined(lambda part: part.summary.value)
    if catalogue.optima is not None:
        optimum, maximize = (facts[problem] for facts in catalogue.optima)
        columns["error"] = np.where(maximize, optimum - value, value - optimum)
    violation = joined(lambda part: part.summary.violation)
    columns |= {
        "evaluations": joined(lambda part: part.summary.evaluations).astype(np.int64),
        "generations": joined(lambda part: part.summary.generations).astype(np.int64),
        "status": joined(lambda part: part.summary.status),
        "feasible": violation == 0,
        "violation": violation,
        "failures": joined(lambda part: part.summary.failures),
        "configuration": joined(lambda part: part.rows.configuration).astype(np.int32),
    }
    entries = {name: entry for part in parts for name, entry in part.summary.entries.items()}
    wide = {
        name for part in parts for name, entry in part.summary.entries.items() if entry.ndim > 1
    }
    return columns | {
        column: joined(functools.partial(entry_of, name=name, like=entries[name]))
        for name, column in catalogue.columns_for(entries).items()
        if name not in wide
    }
