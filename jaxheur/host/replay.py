"""A search's stored evaluations, which take the place of its proposals until all are used.

A journal has a line for each evaluation of a search, repeats included. So the next lines are the
very proposals of an unchanged search, and replacing proposals changes only a search that differs.
"""

import collections
from collections.abc import Container, Sequence

import numpy as np

Rows = dict[int, bytes]
"""The name of the candidate at each of some rows of a generation."""


def names_of(values: np.ndarray, keys: np.ndarray | None = None) -> list[bytes]:
    """What a journal knows these candidates by."""
    table = values if keys is None else np.hstack([values, keys])
    table = np.ascontiguousarray(table, float)
    return list(table.view(f"V{table.itemsize * table.shape[1]}").ravel().tolist())


def points_of(names: Sequence[bytes], dim: int) -> tuple[np.ndarray, np.ndarray | None]:
    """The values and the keys that these names stand for."""
    table = np.array([np.frombuffer(name) for name in names])
    return table[:, :dim], table[:, dim:].astype(np.uint32) if table.shape[1] > dim else None


class Replay:
    """The stored evaluations of one search, in order, and the best of them.

    Those that it has `inherited` from version 1 lack the repeats. They follow the others, and
    replace only proposals that are not `stored`.
    """

    def __init__(
        self,
        names: Sequence[bytes] = (),
        inherited: Sequence[bytes] = (),
        best: bytes | None = None,
        stored: Container[bytes] = (),
    ) -> None:
        self._unused, self._inherited = collections.deque(names), dict.fromkeys(inherited)
        self._best, self._stored = best, stored
        for name in names:
            self._inherited.pop(name, None)

    @property
    def remains(self) -> bool:
        """Whether any is still unused."""
        return bool(self._unused or self._inherited)

    def take(self, proposed: Rows, fixed: np.ndarray, last: bool) -> tuple[Rows, set[int]]:
        """The candidates to use in place of these, and the rows that have their line already.

        If the best has not had its turn by the `last` generation, it takes the last row.
        """
        turn = [self._unused.popleft() for _ in range(min(len(proposed), len(self._unused)))]
        replayed = _placed(turn, proposed)
        rows = proposed | replayed
        for name in rows.values():
            self._inherited.pop(name, None)
        free = [row for row, name in rows.items() if name not in self._stored]
        for row, name in list(zip(free, self._inherited, strict=False)):
            rows[row] = name
            del self._inherited[name]
        if self._best in rows.values():
            self._best = None
        if last and rows and self._best is not None:
            rows[max(rows)] = replayed[max(rows)] = self._best
        return rows, set(replayed)


def _placed(names: list[bytes], proposed: Rows) -> Rows:
    """Each name at a row that proposes it, or else at the first free one."""
    rows = collections.defaultdict(list)
    for row, name in proposed.items():
        rows[name].append(row)
    placed, others = {}, []
    for name in names:
        if rows[name]:
            placed[rows[name].pop()] = name
        else:
            others.append(name)
    free = (row for row in proposed if row not in placed)
    return placed | dict(zip(free, others, strict=False))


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

    def take(self, proposed: Rows, fixed: np.ndarray, last: bool) -> tuple[Rows, set[int]]:
        """As `Replay.take`. A `fixed` row, which reads a leader again, keeps its point."""
        replayed = {}
        for row, name in proposed.items():
            stored = self._by_key.pop(name[self._key], [])
            if name in stored or (stored and not fixed[row]):
                replayed[row] = name if name in stored else stored[0]
        return proposed | replayed, set(replayed)
