"""Which pending candidate a user has told a result for."""

import collections
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from jaxheur.core.domain import Domain
from jaxheur.core.types import PyTree
from jaxheur.host.dispatch import FOREIGN, Ticket
from jaxheur.host.replay import names_of
from jaxheur.spaces import Space

ROUNDING, ROUNDING_OF_RANGE = 1e-5, 1e-3
"""A number that has been through float32 or a file of six digits is off by less than both."""


def values_of(space: Domain, given: Iterable[PyTree]) -> np.ndarray:
    """A row of values for each candidate. Raises if one is outside the space."""
    if isinstance(given, Mapping | str) or not isinstance(given, Iterable):
        raise ValueError(f"candidates must be a list, even of one; got {given!r}.")
    rows = [np.zeros((0, space.dim))]
    for index, candidate in enumerate(given):
        try:
            rows.append(_values(space, candidate))
        except ValueError as error:
            raise ValueError(str(error).replace("x0", f"candidates[{index}]")) from None
    return np.concatenate(rows)


def _values(space: Domain, candidate: PyTree) -> np.ndarray:
    if isinstance(space, Space):
        typed, genome = np.asarray(space.typed(candidate)[0], float), space.genome
        levels = np.clip(genome.levels(typed), space.least, space.most)
        fixed = space.least + genome.places
        values = genome.values(np.where(genome.active(levels), levels, fixed))
    else:
        values = space.encode(candidate)
        values = np.clip(values, space.lower, space.upper) if space.bounded else values
    if len(values) != 1:
        raise ValueError("x0 must be one candidate, and holds several.")
    return np.asarray(values, float)


def tickets_for(space: Domain, told: np.ndarray, pending: Iterable[Ticket]) -> list[Ticket]:
    """For each row of `told`, a pending ticket of its own, or a new one if it was not proposed."""
    by_name = collections.defaultdict(list)
    for ticket in pending:
        by_name[(ticket.values + 0.0).tobytes()].append(ticket)
    found = [by_name[name].pop(0) if by_name[name] else None for name in names_of(told + 0.0)]
    rest = [ticket for tickets in by_name.values() for ticket in tickets]
    if all(found):
        return [ticket for ticket in found if ticket]
    # Through candidates, as a Choice may list one option twice.
    known = list(values_of(space, (space.candidate(ticket.values.copy()) for ticket in rest)))
    tickets = []
    for same, values in zip(found, told, strict=True):
        if same is None and (place := _nearest(space, values, known)) is not None:
            same, _ = rest.pop(place), known.pop(place)
        tickets.append(same or Ticket(values, FOREIGN))
    return tickets


def _nearest(space: Domain, values: np.ndarray, known: Sequence[np.ndarray]) -> int | None:
    """The place of the nearest of those that differ from `values` by rounding alone."""
    width = space.most - space.least if isinstance(space, Space) else space.width
    slack = np.minimum(ROUNDING * np.abs(values), ROUNDING_OF_RANGE * width) * ~space.discrete
    gaps = np.abs(np.reshape(known, (-1, space.dim)) - values)
    near = np.flatnonzero((gaps <= slack).all(axis=1))
    return int(near[gaps[near].sum(axis=1).argmin()]) if len(near) else None
