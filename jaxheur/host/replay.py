"""A search's stored evaluations, which take the place of its proposals until all are used.

A journal has a line for each evaluation of a search, repeats included. So the next lines are the
very proposals of an unchanged search, and replacing proposals changes only a search that differs.
"""

import collections
import contextlib
import dataclasses
from collections.abc import Sequence

import numpy as np

from jaxheur.host.search import Search
from jaxheur.store.journal import Entry

LARGEST_DEFAULT_POPULATION = 50


def names_of(values: np.ndarray, keys: np.ndarray | None = None) -> list[bytes]:
    """What a journal knows these candidates by."""
    table = values if keys is None else np.hstack([values, keys])
    return [row.tobytes() for row in np.asarray(table, float)]


def points_of(names: Sequence[bytes], dim: int) -> tuple[np.ndarray, np.ndarray | None]:
    """The values and the keys that these names stand for."""
    table = np.array([np.frombuffer(name) for name in names])
    return table[:, :dim], table[:, dim:].astype(np.uint32) if table.shape[1] > dim else None


class Replay:
    """The stored evaluations of one search, in order. `best` is a place among them."""

    def __init__(self, names: list[bytes], best: int) -> None:
        self._names, self._best, self._used = names, best, 0

    @property
    def remains(self) -> bool:
        """Whether any is still unused."""
        return self._used < len(self._names)

    def take(self, proposed: dict[int, bytes], fixed: np.ndarray, last: bool) -> dict[int, bytes]:
        """The next stored candidates, each at a row that proposes it, or else the first free one.

        If this is the `last` generation, the best is among them.
        """
        turn = self._names[self._used : self._used + len(proposed)]
        self._used += len(turn)
        if last and turn and self._best >= self._used:
            turn[-1] = self._names[self._best]
        rows = collections.defaultdict(list)
        for row, name in proposed.items():
            rows[name].append(row)
        taken, others = {}, []
        for name in turn:
            if rows[name]:
                taken[rows[name].pop()] = name
            else:
                others.append(name)
        free = (row for row in proposed if row not in taken)
        return taken | dict(zip(free, others, strict=False))


class NoisyReplay:
    """The stored readings of one search. Each stands only at the evaluation that has its key."""

    def __init__(self, names: list[bytes], dim: int) -> None:
        self._key = slice(dim * np.dtype(float).itemsize, None)
        self._by_key = collections.defaultdict(list)
        for name in names:
            self._by_key[name[self._key]].append(name)

    @property
    def remains(self) -> bool:
        """Whether any is still unused."""
        return bool(self._by_key)

    def take(self, proposed: dict[int, bytes], fixed: np.ndarray, last: bool) -> dict[int, bytes]:
        """The stored candidate for each row that has one. A `fixed` row keeps its point."""
        taken = {}
        for row, name in proposed.items():
            stored = self._by_key.pop(name[self._key], [])
            if name in stored or (stored and not fixed[row]):
                taken[row] = name if name in stored else stored[0]
        return taken


def drawn_by(search: Search, entries: list[Entry]) -> list[Entry]:
    """Of entries that name no search, those from where this one's seed drew a first generation."""
    if not entries:
        return []
    stored = names_of(points_of([entry.name for entry in entries], search.space.dim)[0])
    if (start := _start(search, stored)) is not None:
        # Those beyond an unchanged budget are another seed's.
        return entries[start : start + int(search.setup.evaluations)]
    # A default population follows the budget, which may have been another.
    algorithm = search.setup.algorithm
    for size in range(2, 1 + min(max(algorithm.population, 16), LARGEST_DEFAULT_POPULATION)):
        with contextlib.suppress(ValueError):  # Too few for this algorithm, or for x0.
            setup = search.setup.replace(algorithm=algorithm.replace(population=size))
            other = dataclasses.replace(search, setup=setup, pending=None, warm=None)
            if (start := _start(other, stored)) is not None:
                return entries[start:]
    return []


def _start(search: Search, stored: list[bytes]) -> int | None:
    """Where the first generation stands, in any order. A kill may have cut it short."""
    first = set(names_of(search.propose()))
    starts = range(max(len(stored) - len(first), 0) + 1)
    return next((i for i in starts if first.issuperset(stored[i : i + len(first)])), None)
