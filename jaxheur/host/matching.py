"""Which pending candidate a user has told a result for."""

import contextlib
from collections.abc import Iterable, Mapping

import numpy as np

from jaxheur.core.domain import Domain
from jaxheur.core.types import Array, PyTree
from jaxheur.host.dispatch import FOREIGN, Dispatch, Ticket
from jaxheur.spaces import Choice, Space

ROUNDING, ROUNDING_OF_RANGE = 1e-5, 1e-3
"""A number that has been through float32 or a file of six digits is off by less than both."""


def tickets_for(dispatch: Dispatch, given: Iterable[PyTree]) -> list[Ticket]:
    """For each candidate, a pending ticket of its own, or a new one if it was not proposed."""
    space, taken = dispatch.search.space, set[Ticket]()
    told, found = _values_of(space, given), list[Ticket | None]()
    for values in told:
        found.append(same := next((t for t in dispatch.out_at(values) if t not in taken), None))
        taken.update([same] if same else [])
    rest = [] if all(found) else [ticket for ticket in dispatch.out if ticket not in taken]
    known, tickets = np.reshape([ticket.values for ticket in rest], (-1, space.dim)), []
    for same, values in zip(found, told, strict=True):
        if same is None and (place := _nearest(space, values, known)) is not None:
            same, known[place] = rest[place], np.nan
        tickets.append(same or Ticket(values, FOREIGN))
    return tickets


def _values_of(space: Domain, given: Iterable[PyTree]) -> list[np.ndarray]:
    """Raises if one is outside the space by more than rounding."""
    if isinstance(given, Mapping | str) or not isinstance(given, Iterable):
        raise ValueError(f"candidates must be a list, even of one; got {given!r}.")
    rows = []
    for index, candidate in enumerate(given):
        try:
            rows.append(_values(space, candidate))
        except ValueError as error:
            raise ValueError(str(error).replace("x0", f"candidates[{index}]")) from None
    return rows


def _values(space: Domain, candidate: PyTree) -> np.ndarray:
    try:
        return _encoded(space, space, candidate)
    except ValueError as error:
        low, high = _ranges(space)
        wider = low - _slack(space, low), high + _slack(space, high)
        names = ("least", "most") if isinstance(space, Space) else ("lower", "upper")
        with contextlib.suppress(ValueError):  # The first error names the true bounds.
            return _encoded(space, space.replace(**dict(zip(names, wider, strict=True))), candidate)
        raise error from None


def _encoded(space: Domain, allowed: Domain, candidate: PyTree) -> np.ndarray:
    """The values of a candidate that lies in `allowed`, as `space` would propose them."""
    if isinstance(space, Space) and isinstance(allowed, Space):
        typed, genome = np.asarray(allowed.typed(candidate)[0], float), space.genome
        levels = np.clip(genome.levels(typed), space.least, space.most)
        values = genome.values(np.where(genome.active(levels), levels, space.least + genome.places))
    else:
        values = allowed.encode(candidate)
        values = np.clip(values, space.lower, space.upper) if space.bounded else values
    if len(values) != 1:
        raise ValueError("x0 must be one candidate, and holds several.")
    return np.asarray(values[0], float)


def _nearest(space: Domain, values: np.ndarray, known: np.ndarray) -> int | None:
    """The place of the nearest row that stands for the same candidate, but for rounding."""
    gaps, slack = np.abs(known - values), _slack(space, values)
    # A Choice may list one option twice, so those are compared as candidates, and last.
    is_choice = isinstance(space, Space) and space.genome.of_kind(Choice)
    near = np.flatnonzero((gaps <= np.where(is_choice, np.inf, slack)).all(axis=1))
    for place in near[gaps[near].sum(axis=1).argsort()].tolist():
        if (abs(_values(space, space.candidate(known[place].copy())) - values) <= slack).all():
            return int(place)
    return None


def _ranges(space: Domain) -> tuple[Array, Array]:
    return (space.least, space.most) if isinstance(space, Space) else (space.lower, space.upper)


def _slack(space: Domain, values: Array) -> Array:
    low, high = _ranges(space)
    slack: Array = np.minimum(ROUNDING * np.abs(values), ROUNDING_OF_RANGE * (high - low))
    return slack * ~space.discrete
