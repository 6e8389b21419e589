"""What the table of any `Runs` has in common, whatever it was made from."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from jaxheur.analysis.groups import Groups
from jaxheur.analysis.text import shown

SUITE = ("function", "dim", "instance")
_OUTCOMES = (
    *("seed", "value", "hypervolume", "igd_plus", "points", "error", "evaluations", "generations"),
    *("status", "feasible", "violation", "failures", "configuration"),
)
STANDARD = ("problem", *SUITE, "case", "algorithm", *_OUTCOMES)


def in_order(
    table: pd.DataFrame, grid_keys: Sequence[str], of_problems: Iterable[str]
) -> pd.DataFrame:
    """The table with its columns in a sweep's order."""
    first = ["problem", *of_problems, "case", "algorithm", *grid_keys, *_OUTCOMES]
    return table[[name for name in dict.fromkeys([*first, *table]) if name in table]]


def cell_keys(table: pd.DataFrame, grid_keys: Sequence[str]) -> list[str]:
    """The columns in which runs agree if they differ by their seed alone."""
    return ["problem", *(["case"] * ("case" in table)), "algorithm", *grid_keys]


def configuration_numbers(table: pd.DataFrame, grid_keys: Sequence[str]) -> np.ndarray:
    """For each run, the number of its grid point among its algorithm's."""
    groups = Groups(table, ["algorithm", *grid_keys])
    numbers = groups.keys.groupby("algorithm", observed=True).cumcount().to_numpy(np.int32)
    return np.asarray(numbers[groups.number])


def first_of_each(table: pd.DataFrame, grid_keys: Sequence[str]) -> np.ndarray:
    """For each row, the first one that is of the same run."""
    runs = Groups(table, [*cell_keys(table, grid_keys), "seed"])
    return np.asarray(runs.first[runs.number])


def run_name(table: pd.DataFrame, grid_keys: Sequence[str], row: int) -> str:
    """What tells a run from the others, for a message."""
    cells = {key: table[key].iloc[row] for key in [*cell_keys(table, grid_keys), "seed"]}
    return ", ".join(f"{k}={shown(cell, 12)}" for k, cell in cells.items() if not pd.isna(cell))
