"""What is kept of a run's course."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from jaxheur.core.checks import whole
from jaxheur.core.struct import Struct
from jaxheur.core.types import Array

T = TypeVar("T")

HistoryLike = bool | int | str | Sequence[int] | np.ndarray | None
"""A `history=` argument."""
Snapshot = dict[str, Array]
"""The arrays that are recorded of a run, under the names of their columns in a store."""
BEST, POPULATION, POPULATION_VALUE = "history", "history_x", "history_value"
METRIC = "history/"
"""The start of a metric's name in a snapshot."""
FRONT, FRONTS = "front/", "history_front"
"""The start of the names of a front's arrays in a summary, and its values in a snapshot."""
MOST_COUNTS = 1000


class History(Struct):
    """The best value so far, at some generations. As an array or sequence it is `value`.

    In a sweep every array has a leading axis, with a row for each run. `value` is NaN while there
    is no usable, feasible point, and repeats the final value after a run has stopped.
    """

    generations: Array
    evaluations: Array
    value: Array
    population: Array | None = None
    """With `history="populations"`, each generation's candidates as flat vectors."""
    population_value: Array | None = None
    metrics: dict[str, Array] = dataclasses.field(default_factory=dict)
    """What each of `metrics=` gave, by name."""
    fronts: Array | None = None
    """With several objectives, the values of the points kept, with NaN for infeasible ones.
    `value` is then their hypervolume, and NaN inside `jit`.
    """

    @classmethod
    def of(cls, generations: Array, evaluations: Array, entries: Mapping[str, Array]) -> Self:
        return cls(
            generations=generations,
            evaluations=evaluations,
            value=entries[BEST],
            population=entries.get(POPULATION),
            population_value=entries.get(POPULATION_VALUE),
            metrics=named(METRIC, entries),
            fronts=entries.get(FRONTS),
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.value, dtype=dtype, copy=copy or None)

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, index: int | slice | Array | tuple[int | slice | Array, ...]) -> Array:
        return self.value[index]

    def __repr__(self) -> str:
        return f"History(shape={np.shape(self.value)})"


def named(prefix: str, entries: Mapping[str, T]) -> dict[str, T]:
    """The entries whose names have this prefix, without it."""
    return {name[len(prefix) :]: v for name, v in entries.items() if name.startswith(prefix)}


class Window(NamedTuple):
    """The snapshots that one call of a program takes."""

    generations: Array
    """When to take each. The run advances to the last."""
    evaluations: Array | None = None
    """The count at which to read the best value, where that may fall inside a generation."""


@dataclasses.dataclass(frozen=True)
class SaveAt:
    """When a run's snapshots are taken."""

    generations: np.ndarray
    evaluations: np.ndarray
    is_exact: bool = False
    """Whether the evaluations were chosen, and need not end a generation."""

    def __len__(self) -> int:
        return len(self.generations)

    def taken(self, done: int) -> int:
        """How many snapshots are final after so many generations."""
        return int(np.searchsorted(self.generations, done, side="right"))

    def window(self, done: int, until: int, width: int) -> Window:
        """The next snapshots, up to `width` of them. Those due after `until` are taken there."""
        first = self.taken(done)
        if not self.is_exact:
            rows = first + np.arange(min(len(self), width))
            return Window(np.minimum(self.generations.take(rows, mode="clip"), until))
        # All that are left, as several may share a generation, and then the run as it stands.
        never = np.iinfo(np.int32).max
        generations, evaluations = (
            np.pad(column[first:], (0, first + 1), constant_values=never)
            for column in (self.generations, self.evaluations)
        )
        return Window(np.minimum(generations, until), evaluations)


@dataclasses.dataclass(frozen=True)
class Recording:
    """A `history=` argument: at most `points` snapshots, or one a generation if that is None."""

    points: int | None
    populations: bool = False
    evaluations: list[int] | None = None
    """The counts at which to take them, if they are chosen."""

    @classmethod
    def of(cls, history: HistoryLike, usual_points: int) -> Self:
        if history is None or isinstance(history, bool):
            return cls(usual_points if history else 0)
        if not isinstance(history, str):
            if isinstance(history, int) or np.ndim(history) == 0:
                return cls(whole("history", history, least=0))
            whole("The length of history", len(history), most=MOST_COUNTS)
            counts = {whole("A count in history", count, most=2**31 - 1) for count in history}
            return cls(len(counts), evaluations=sorted(counts))
        if history.lower() not in ("full", "populations"):
            raise ValueError(
                "history must be True, False, a number of points, a list of evaluation counts, "
                f'"full" or "populations"; got {history!r}.'
            )
        return cls(None, history.lower() == "populations")

    @property
    def is_on(self) -> bool:
        """Whether a history is wanted."""
        return self.points != 0

    def count(self, generations: int) -> int:
        """How many snapshots a run of this length has. Without a history, its end is still one."""
        if self.evaluations:
            return len(self.evaluations)
        return generations if self.points is None else max(1, min(self.points, generations))

    def save_at(self, generations: int, population: int, splits: bool = True) -> SaveAt:
        """When they are taken. By default they are closer together early, as progress is.

        Unless a snapshot `splits` a generation, a count stands for the last whole one within it.
        """
        if self.evaluations and not splits:
            marks = np.unique(np.clip(np.array(self.evaluations) // population, 1, generations))
            return SaveAt(marks.astype(np.int32), marks * np.int64(population))
        if self.evaluations:
            counts = np.array(self.evaluations, np.int32)
            return SaveAt(np.minimum(-(-counts // population), generations), counts, True)
        count = self.count(generations)
        index = np.arange(count)
        share = (index / (count - 1)) ** 2 if count > 1 else 1
        marks = (1 + index + np.round((generations - count) * share)).astype(np.int32)
        return SaveAt(marks, marks * np.int64(population))
