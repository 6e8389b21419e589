"""The directions of several objectives, and what their fronts are measured against."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np

from jaxheur.core.checks import whole, within
from jaxheur.core.types import Numbers

MOST_OBJECTIVES = 30
MOST_FRONT_POINTS = 10_000


@dataclasses.dataclass(frozen=True)
class Goals:
    """What a problem of several objectives says of them, in the user's signs."""

    maximize: tuple[bool, ...]
    reference: tuple[float, ...] | None = None
    pareto_front: tuple[tuple[float, ...], ...] | None = dataclasses.field(default=None, repr=False)

    @classmethod
    def of(
        cls,
        objectives: int,
        maximize: bool | Sequence[bool],
        reference: Numbers | None = None,
        pareto_front: Numbers | None = None,
    ) -> Self | None:
        """These arguments of a `Problem`, checked. None for one objective."""
        count = whole("objectives", objectives, most=MOST_OBJECTIVES)
        if count == 1:
            if np.ndim(maximize) or reference is not None or pareto_front is not None:
                raise ValueError(
                    "A list for maximize=, reference= and pareto_front= are for several "
                    "objectives. Say how many there are, as in objectives=2."
                )
            return None
        directions = np.asarray(maximize)
        if directions.dtype != bool or directions.shape not in ((), (count,)):
            raise ValueError(
                f"maximize must be True or False, or {count} of them; got {maximize!r}."
            )
        front = None
        if pareto_front is not None:
            within("pareto_front", pareto_front)
            points = np.asarray(pareto_front, float)
            if points.shape[1:] != (count,):
                raise ValueError(
                    f"pareto_front must have {count} values a row, got {points.shape}."
                )
            whole("The length of pareto_front", len(points), most=MOST_FRONT_POINTS)
            front = tuple(map(tuple, points.tolist()))
        point = (
            None if reference is None else tuple(one_each("reference", reference, count).tolist())
        )
        return cls(tuple(np.broadcast_to(directions, count).tolist()), point, front)

    @property
    def count(self) -> int:
        return len(self.maximize)

    @property
    def signs(self) -> np.ndarray:
        """What to multiply values by, so that lower is better in each."""
        return np.where(self.maximize, -1, 1).astype(np.int8)


def one_each(name: str, given: Numbers, count: int) -> np.ndarray:
    """A finite number for each of `count` objectives. One number stands for all."""
    within(name, given)
    if np.asarray(given).shape not in ((), (count,)):
        raise ValueError(f"{name} must have a number for each of {count} objectives, got {given}.")
    return np.broadcast_to(np.asarray(given, float), count)
