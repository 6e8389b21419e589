"""Which runs a sweep has, and what its table says about them."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxheur import __version__
from jaxheur.core.domain import Domain
from jaxheur.core.goals import Goals
from jaxheur.engine.history import (
    BEST,
    FRONT,
    FRONTS,
    POPULATION,
    POPULATION_VALUE,
    SaveAt,
    Snapshot,
)
from jaxheur.engine.record import INFO, Summary

Index = slice | np.ndarray | list[int]
"""What picks rows of an array."""
RESERVED = (
    *("problem", "case", "algorithm", "configuration", "seed", "value", "error", "evaluations"),
    *("generations", "status", "feasible", "violation", "failures", "standard_error", "x", "hits"),
    *(BEST, POPULATION, POPULATION_VALUE, FRONTS),
)


class Rows(NamedTuple):
    """Some runs of one algorithm on one problem."""

    problem: str
    algorithm: str
    configuration: np.ndarray
    case: np.ndarray
    seed: np.ndarray

    def select(self, which: Index) -> "Rows":
        picked = (column[which] for column in (self.configuration, self.case, self.seed))
        return Rows(self.problem, self.algorithm, *picked)


@dataclasses.dataclass(frozen=True)
class Part:
    """Finished runs that shared a program."""

    rows: Rows
    summary: Summary
    block: int
    population: int
    save_at: SaveAt | None
    """When the history was taken; None if it is off."""
    history: Callable[[], Snapshot]
    """Reads the history, which may be on disk."""
    version: str = __version__
    """The version of jaxheur that made the runs."""
    path: Path | None = None


@dataclasses.dataclass(frozen=True)
class Scope:
    """A product of problems, cases, algorithms with their configurations, and seeds."""

    problems: list[str]
    cases: int
    configurations: Mapping[str, np.ndarray]
    """For each algorithm, the numbers of its configurations."""
    seeds: np.ndarray

    def __len__(self) -> int:
        settings = sum(map(len, self.configurations.values()))
        return len(self.problems) * self.cases * settings * len(self.seeds)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return places_of(self.problems)

    def positions(self, rows: Rows) -> np.ndarray:
        """Where each run stands in the product, or -1 if it is not in it."""
        if rows.problem not in self._numbers or rows.algorithm not in self.configurations:
            return np.full(len(rows.seed), -1)
        sizes = [len(numbers) for numbers in self.configurations.values()]
        before = sum(sizes[: list(self.configurations).index(rows.algorithm)])
        setting = find(rows.configuration, self.configurations[rows.algorithm])
        seed = find(rows.seed, self.seeds)
        outer = self._numbers[rows.problem] * self.cases + rows.case.astype(np.int64)
        position = (outer * sum(sizes) + before + setting) * len(self.seeds) + seed
        return np.where((setting >= 0) & (seed >= 0) & (rows.case < self.cases), position, -1)


def find(wanted: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The index of each wanted number among distinct ones, or -1."""
    if len(wanted) and wanted.max() < len(among) and np.array_equal(among[wanted], wanted):
        return wanted.astype(np.int64)
    order = np.argsort(among, kind="stable")
    index = order[np.searchsorted(among, wanted, sorter=order).clip(max=len(among) - 1)]
    return np.where(among[index] == wanted, index, -1)


@dataclasses.dataclass(frozen=True)
class ProblemFacts:
    """What a table needs to know of a problem."""

    space: Domain
    maximize: bool
    optimum: float | None
    columns: Mapping[str, object]
    goals: Goals | None = None
    """With several objectives. A run's value is then its hypervolume, which is maximised."""


@dataclasses.dataclass(frozen=True)
class Catalogue:
    """What the names and numbers in a sweep's parts stand for."""

    problems: Mapping[str, ProblemFacts]
    grid: Mapping[str, Mapping[str, np.ndarray]]
    """For each algorithm and grid key, the label in each configuration; NaN where it is unset."""
    has_cases: bool
    targets: np.ndarray | None

    @property
    def grid_keys(self) -> list[str]:
        return list(dict.fromkeys(key for columns in self.grid.values() for key in columns))

    def columns_for(self, entries: Iterable[str]) -> dict[str, str]:
        """The column of each of a summary's entries. It gets a suffix if its name is taken."""
        counts = (entry for entry in entries if not entry.startswith((INFO, FRONT)))
        columns = {name: f"{name}_count" if name in self.grid_keys else name for name in counts}
        # A table with the column "instance" may be taken for that of a suite such as BBOB.
        taken = {*RESERVED, "instance", *self.grid_keys, *self.columns}
        if any(facts.goals for facts in self.problems.values()):
            taken |= {"hypervolume", "igd_plus", "points"}
        for entry in sorted(set(entries) - set(columns)):
            name = entry.removeprefix(INFO).replace("/", "_")
            while name in taken or name in columns.values():
                name += "_info"
            columns[entry] = name
        return columns

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each problem's place."""
        return places_of(self.problems)

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        """The problems' further columns, each with an entry a problem."""
        own = [facts.columns for facts in self.problems.values()]
        names = dict.fromkeys(name for columns in own for name in columns)
        return {name: pd.Series([each.get(name) for each in own]).to_numpy() for name in names}

    @cached_property
    def optima(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Each problem's optimum or NaN, and whether it is a maximum. None if none is known."""
        optimum = np.array([facts.optimum for facts in self.problems.values()], float)
        maximize = np.array([facts.maximize for facts in self.problems.values()])
        return None if np.isnan(optimum).all() else (optimum, maximize)


def places_of(names: Iterable[str]) -> dict[str, int]:
    """The index of each name."""
    return {name: place for place, name in enumerate(names)}


def label_column(labels: list[object]) -> np.ndarray:
    """Labels, `...` where unset, as numbers if they all are, and otherwise as text.

    Unset is NaN. So is None among numbers, unless it must be told from unset.
    """
    others = {label for label in labels if type(label) not in (int, float)}
    if others <= {...} or (others == {None} and any(label is not None for label in labels)):
        return np.array([np.nan if label in others else label for label in labels])
    return np.array([np.nan if label is ... else str(label) for label in labels], object)
