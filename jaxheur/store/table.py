"""The table of a sweep: one row a run."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxheur.core.status import Status
from jaxheur.store.catalogue import Catalogue, Part

RESERVED = (
    *("problem", "case", "algorithm", "configuration", "seed", "value", "error", "evaluations"),
    *("generations", "status", "feasible", "violation", "failures", "x", "hits", "history"),
)
_STATUSES = pd.CategoricalDtype(pd.Index(list(Status), dtype=object))


def table_of(parts: Sequence[Part], catalogue: Catalogue, order: Any = slice(None)) -> pd.DataFrame:
    """The rows of `parts`, one part after another, then taken in `order`."""
    sizes = [len(part.rows.seed) for part in parts]

    def joined(column: Callable[[Part], Any]) -> np.ndarray:
        return np.concatenate([column(part) for part in parts] or [np.zeros(0, int)])[order]

    def numbered(names: list[str], of_parts: list[str]) -> tuple[np.ndarray, pd.Categorical]:
        number = {name: index for index, name in enumerate(names)}
        codes = np.repeat(np.array([number[name] for name in of_parts], int), sizes)[order]
        return codes, pd.Categorical.from_codes(codes, names, validate=False)

    def grid_labels(key: str) -> Callable[[Part], np.ndarray]:
        def labels(part: Part) -> np.ndarray:
            known = catalogue.grid[part.rows.algorithm].get(key)
            chosen = part.rows.configuration
            return np.full(len(chosen), np.nan) if known is None else known[chosen]

        return labels

    def count(name: str) -> Callable[[Part], np.ndarray]:
        return lambda part: part.summary.counts.get(name, np.zeros(len(part.rows.seed), int))

    facts = list(catalogue.problems.values())
    problem, problems = numbered(list(catalogue.problems), [p.rows.problem for p in parts])
    columns: dict[str, Any] = {"problem": problems}
    for name in dict.fromkeys(name for fact in facts for name in fact.columns):
        columns[name] = pd.Series([fact.columns.get(name) for fact in facts]).to_numpy()[problem]
    if catalogue.has_cases:
        columns["case"] = joined(lambda part: part.rows.case)
    columns["algorithm"] = numbered(list(catalogue.grid), [p.rows.algorithm for p in parts])[1]
    columns |= {key: joined(grid_labels(key)) for key in catalogue.grid_keys}
    columns["seed"] = joined(lambda part: part.rows.seed).astype(np.int64)
    value = columns["value"] = joined(lambda part: part.summary.value)
    if any(fact.optimum is not None for fact in facts):
        optimum = np.array([fact.optimum for fact in facts], float)[problem]
        maximize = np.array([fact.maximize for fact in facts])[problem]
        columns["error"] = np.where(maximize, optimum - value, value - optimum)
    violation = joined(lambda part: part.summary.violation)
    columns |= {
        "evaluations": joined(lambda part: part.summary.evaluations).astype(np.int64),
        "generations": joined(lambda part: part.summary.generations).astype(np.int64),
        "status": pd.Categorical.from_codes(joined(lambda p: p.summary.status), dtype=_STATUSES),
        "feasible": violation == 0,
        "violation": violation,
        "failures": joined(lambda part: part.summary.failures),
    }
    counted = dict.fromkeys(name for part in parts for name in part.summary.counts)
    return pd.DataFrame(columns | {name: joined(count(name)) for name in counted}, copy=False)
