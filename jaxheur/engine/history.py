"""What is kept of a run's course."""

import dataclasses
from typing import Any, Self

import numpy as np

from jaxheur.core.checks import whole
from jaxheur.core.struct import Struct


class History(Struct):
    """The best value so far, at some generations. As an array or sequence it is `value`.

    In a sweep every array has a leading axis, with a row for each run. `value` is NaN while there
    is no usable, feasible point, and repeats the final value after a run has stopped.
    """

    generations: Any
    evaluations: Any
    value: Any
    population: Any = None
    """With `history="populations"`, each generation's candidates as flat vectors."""
    population_value: Any = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.value, dtype=dtype, copy=copy or None)

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, index: Any) -> Any:
        return self.value[index]

    def __repr__(self) -> str:
        return f"History(shape={np.shape(self.value)})"


@dataclasses.dataclass(frozen=True)
class Recording:
    """A `history=` argument: at most `points` marks, or one a generation if that is None."""

    points: int | None
    populations: bool = False

    @classmethod
    def of(cls, history: Any, usual_points: int) -> Self:
        if history is None or isinstance(history, bool):
            return cls(usual_points if history else 0)
        if not isinstance(history, str):
            return cls(whole("history", history, least=0))
        if history.lower() not in ("full", "populations"):
            raise ValueError(
                f'history must be True, False, a number of points, "full" or "populations"; got '
                f"{history!r}."
            )
        return cls(None, history.lower() == "populations")

    def count(self, generations: int) -> int:
        """How many marks a run of this length has. Without a history, its end is still one."""
        return generations if self.points is None else max(1, min(self.points, generations))

    def marks(self, generations: int) -> np.ndarray:
        """The generations at which the history is taken: closer together early, as progress is."""
        count = self.count(generations)
        index = np.arange(count)
        share = (index / (count - 1)) ** 2 if count > 1 else 1
        return (1 + index + np.round((generations - count) * share)).astype(np.int32)
