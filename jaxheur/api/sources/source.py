"""What `Runs` needs to know besides its table."""

import abc
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from jaxheur.api.result import Result
from jaxheur.core.domain import Domain
from jaxheur.core.types import PyTree
from jaxheur.engine.history import History, HistoryLike
from jaxheur.store.catalogue import ProblemFacts

if TYPE_CHECKING:
    from jaxheur.store.races import Outcome

Description = dict[str, list[tuple[str, object]]]
"""For the report: lists of names and descriptions, by heading."""


class Source(abc.ABC):
    """Some runs, numbered from 0. A method raises, with the cause, if they lack what it reads."""

    name: str
    """What messages and the report call it."""
    problems: Mapping[str, ProblemFacts]
    grid_keys: list[str]
    targets: np.ndarray | None = None
    last_target: float | None = None
    """The error that solves a suite's problem, which is known even if first hits are not."""
    coarsest: np.dtype | None = None
    """The type of the least precise values, if the table has them in a wider one."""
    has_history: bool = False
    """Whether any of the runs has one."""
    path: Path | None = None
    missing: int = 0
    damaged: Sequence[Path] = ()
    race: "Outcome | None" = None
    """The race whose last test these runs are."""

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def select(self, rows: np.ndarray) -> Self:
        """The source of these rows alone. They ascend, and there is at least one."""

    @property
    def members(self) -> Sequence["Source"]:
        """The sweeps and tables that it consists of, in the order of its rows."""
        return [self]

    @property
    def reference(self) -> dict[str, np.ndarray]:
        """For each problem of several objectives, the point that hypervolumes are measured from."""
        return {}

    @abc.abstractmethod
    def has_points(self) -> np.ndarray:
        """For each run, whether its best point, or its front, is known."""

    @abc.abstractmethod
    def points(self) -> "np.ndarray | Sequence[PyTree]":
        """The best points: one array, if all are arrays of one shape."""

    @abc.abstractmethod
    def flat_points(self, rows: np.ndarray) -> tuple[Domain, np.ndarray]:
        """The space and the best points of some runs of one problem, a row a run."""

    @abc.abstractmethod
    def hits(self) -> np.ndarray:
        """For each run and target, the evaluation that first reached it, or -1."""

    @abc.abstractmethod
    def history(self) -> History:
        """The histories, with a row a run."""

    def info(self) -> dict[str, np.ndarray]:
        """The objective's further outputs."""
        return {}

    @abc.abstractmethod
    def front(self, row: int) -> tuple[ProblemFacts, dict[str, np.ndarray]]:
        """A run's problem, and the entries of its summary."""

    @abc.abstractmethod
    def replay(self, row: int, history: HistoryLike, given: dict[str, PyTree]) -> Result:
        """A run again."""

    @abc.abstractmethod
    def settings(self) -> dict[str, object]:
        """What ran, as plain data."""

    @abc.abstractmethod
    def described(self) -> Description:
        """What ran, as text."""
