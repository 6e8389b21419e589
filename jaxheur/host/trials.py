"""Every evaluation of a search on the host."""

from collections.abc import Container, Sequence
from typing import TYPE_CHECKING

import numpy as np

from jaxheur.core.domain import Domain
from jaxheur.core.evaluation import CONSTRAINTS, Evaluation
from jaxheur.core.types import Array, PyTree
from jaxheur.host.returned import real_numbers
from jaxheur.spaces import Space
from jaxheur.store.journal import Info, Trial

if TYPE_CHECKING:
    import pandas as pd


def candidates(space: Domain, values: np.ndarray) -> list[PyTree]:
    """What an objective takes, for each row of values. It may change them: they are copies."""
    stack = None if isinstance(space, Space) else space.candidate(values.copy())
    if isinstance(stack, np.ndarray):
        return list(stack)
    return [space.candidate(row) for row in values.copy()]


def told_values(values: Sequence[float | list[float]], objectives: int) -> np.ndarray:
    """What an objective gave, as an array. With several, one NaN stands for a failed row."""
    if objectives == 1:
        return np.array(values, float)
    return np.array([np.broadcast_to(row, objectives) for row in values], float)


def told_rows(role: str, rows: Sequence[object], earlier: Evaluation | None) -> np.ndarray:
    """Constraint values as (candidates, constraints). A failed candidate's row may be None."""
    try:
        given = {
            index: real_numbers(role, row, none_fails=True).ravel()
            for index, row in enumerate(rows)
            if row is not None
        }
    except TypeError:
        raise ValueError(
            f"{role} must be a number or a vector a candidate, got {rows!r}."
        ) from None
    if not given and earlier is None:
        raise ValueError(f"{role} is all None, which hides how many there are. Give NaN for each.")
    widths = {len(row) for row in given.values() if len(row) != 1 or not np.isnan(row[0])}
    widths |= set() if earlier is None else {getattr(earlier, role).shape[1]}
    if len(widths) > 1 or 0 in widths:
        raise ValueError(
            f"{role} must give the same number of values, at least one, for every candidate; got "
            f"{' and '.join(map(str, sorted(widths)))}."
        )
    table = np.full((len(rows), max(widths, default=1)), np.nan)
    for index, row in given.items():
        table[index] = row
    return table


def outcome_of(
    trials: Sequence[Trial], objectives: int, earlier: Evaluation | None = None
) -> Evaluation:
    """The trials' values and constraints as arrays like the `earlier`, with NaN for a failure."""

    def table(role: str) -> np.ndarray | None:
        rows = [getattr(trial, role) for trial in trials]
        is_given = any(row is not None for row in rows)
        is_expected = is_given if earlier is None else getattr(earlier, role) is not None
        return told_rows(role, rows, earlier) if is_expected else None

    values = told_values([trial.value for trial in trials], objectives)
    return Evaluation(values, *map(table, CONSTRAINTS))


def has_failed(trial: Trial) -> bool:
    """Whether it lacks a value."""
    return bool(np.isnan(trial.value).any())


def trials_of(outcome: Evaluation) -> list[Trial]:
    """The inverse of `outcome_of`."""
    blank = [None] * len(outcome.value)
    columns = (blank if column is None else np.asarray(column).tolist() for column in outcome[:3])
    return [
        Trial(value, below, equal, None, 0.0) for value, below, equal in zip(*columns, strict=True)
    ]


def padded(column: np.ndarray, length: int) -> np.ndarray:
    """The first `length` rows, with NaN for those that it lacks."""
    lacking = np.full((max(length - len(column), 0), *column.shape[1:]), np.nan)
    return np.concatenate([column[:length], lacking])


class Trials:
    """Columns with a row for each evaluation, kept as a block for each generation."""

    def __init__(self, space: Domain, blocks: Sequence[dict[str, np.ndarray]] = ()) -> None:
        self.space, self.blocks = space, list(blocks)
        self._count = sum(len(block["value"]) for block in blocks)

    def __len__(self) -> int:
        return self._count

    def add(self, values: np.ndarray, outcome: Evaluation, **details: np.ndarray) -> None:
        """Append a generation, with any further columns."""
        told = {name: column for name, column in outcome._asdict().items() if column is not None}
        self.blocks.append({"values": values, **told, **details})
        self._count += len(values)

    def column(self, name: str) -> np.ndarray:
        """One column, over all generations."""
        return np.concatenate([block[name] for block in self.blocks])

    @property
    def outcome(self) -> Evaluation | None:
        """The first block's outcome, which fixes how many constraints there are."""
        return _outcome(self.blocks[0]) if self.blocks else None

    def since(self, start: int) -> list[tuple[np.ndarray, Evaluation]]:
        """The values and the outcome of each block from this one on."""
        return [(block["values"], _outcome(block)) for block in self.blocks[start:]]

    def scores(self) -> Evaluation:
        """The value and the constraints of every evaluation."""
        roles = ("value", *CONSTRAINTS)
        return Evaluation(*(self.column(r) if r in self.blocks[0] else None for r in roles))

    def info(self, row: int) -> Info:
        """The further outputs of one evaluation."""
        return ("info" in self.blocks[0] and self.column("info")[row]) or {}

    def nearest(self, values: Array, value: Array | None = None) -> int:
        """The row that had these values before the engine rounded them, and any given `value`."""
        rows = np.arange(len(self))
        if value is not None:
            (same,) = np.isclose(self.column("value"), value, 0, 0, equal_nan=True).nonzero()
            rows = same if len(same) else rows
        return int(rows[np.abs(self.points(rows) - values).sum(axis=1).argmin()])

    def points(self, rows: np.ndarray) -> np.ndarray:
        """The values of these rows, without joining all the others."""
        ends = np.cumsum([len(block["value"]) for block in self.blocks])
        blocks = np.searchsorted(ends, rows, side="right")
        first = blocks.min()
        joined = np.concatenate(
            [block["values"] for block in self.blocks[first : blocks.max() + 1]]
        )
        return np.asarray(joined[rows - (ends[first - 1] if first else 0)])

    def table(self, population: int) -> "pd.DataFrame":
        """A DataFrame: generation, the parameters of a `Space` or else `x`, value and the rest."""
        import pandas as pd

        columns = {name: self.column(name) for name in self.blocks[0]}
        points = candidates(self.space, columns.pop("values"))
        info = pd.DataFrame([outputs or {} for outputs in columns.pop("info", ())])
        scores = {
            name: column.ravel() if column.size == len(self) else list(column)
            for name, column in columns.items()
        }
        shown = point_columns(self.space, points, {"generation", *scores})
        table = {"generation": np.arange(len(self)) // population + 1} | shown | scores
        for name, column in info.items():
            while name in table:
                name += "_info"
            table[name] = column
        return pd.DataFrame(table)


def _outcome(block: dict[str, np.ndarray]) -> Evaluation:
    return Evaluation(block["value"], *map(block.get, CONSTRAINTS))


def stacked_info(outputs: Sequence[Info]) -> dict[str, np.ndarray]:
    """Evaluations' further outputs by name. One that is absent or of another form is NaN or ""."""
    columns = {}
    for name, first in {n: np.array(o) for info in outputs[::-1] for n, o in info.items()}.items():
        is_text = first.dtype.kind == "U"
        blank = np.array("") if is_text else np.full(first.shape, np.nan)
        given = (np.array(info.get(name, blank)) for info in outputs)
        columns[name] = np.array(
            [
                a if (a.shape, a.dtype.kind == "U") == (first.shape, is_text) else blank
                for a in given
            ]
        )
    return columns


def point_columns(space: Domain, points: list[PyTree], taken: Container[str]) -> dict[str, object]:
    """A table's columns for some points: the parameters of a `Space`, or else `x`."""
    if not isinstance(space, Space):
        return {"x": points}
    rows = [space.genome.flattened(point) for point in points]
    names = [part.name for part, _ in space.genome.leaves]
    return {f"x.{name}" if name in taken else name: _series(rows, name) for name in names}


def _series(rows: list[dict[str, object]], name: str) -> "pd.Series":
    """Missing where it is inactive. Left to itself, pandas would make None and 3 NaN and 3.0."""
    import pandas as pd

    given = {index: row[name] for index, row in enumerate(rows) if name in row}
    is_mixed = len(set(map(type, given.values()))) != 1
    series = pd.Series(list(given.values()), list(given), dtype=object if is_mixed else None)
    if len(given) < len(rows) and series.dtype.kind == "i":
        series = series.astype("Int64")
    return series.reindex(range(len(rows)))
