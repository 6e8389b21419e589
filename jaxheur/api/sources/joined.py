"""The runs of several sweeps and tables, one after another."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd

from jaxheur.api.result import Result
from jaxheur.api.sources.source import Description, Source
from jaxheur.api.sources.swept import Swept
from jaxheur.core.checks import whole
from jaxheur.core.domain import Domain
from jaxheur.core.types import PyTree
from jaxheur.engine import memory
from jaxheur.engine.history import History, HistoryLike
from jaxheur.store.catalogue import Index, ProblemFacts
from jaxheur.store.results import stacked, widened

KEYS = ["problem", "algorithm", "configuration"]


class Joined(Source):
    """Sources that are known to match. `table` has the rows of all."""

    def __init__(
        self,
        members: Sequence[Source],
        table: pd.DataFrame,
        problems: Mapping[str, ProblemFacts],
        grid_keys: list[str],
    ) -> None:
        self._members, self._table, self.grid_keys = list(members), table, grid_keys
        self._starts = np.cumsum([0, *map(len, members)])
        self.problems = {name: problems[name] for each in members for name in each.problems}
        names = list(dict.fromkeys(each.name for each in members))
        self.name = " + ".join(names) if len(names) < 5 else f"{names[0]} and {len(names) - 1} more"
        self.has_history = any(each.has_history for each in members)
        # Two selections of one sweep lack the same runs.
        self.missing = sum({each.path: each.missing for each in members if each.path}.values())
        self.damaged = list(dict.fromkeys(path for each in members for path in each.damaged))
        self.targets = _shared_targets(members)
        self.last_target = max(filter(None, (each.last_target for each in members)), default=None)
        types = (each.coarsest for each in members if each.coarsest is not None)
        self.coarsest = min(types, key=lambda dtype: dtype.itemsize, default=None)

    def __len__(self) -> int:
        return int(self._starts[-1])

    @property
    def members(self) -> Sequence[Source]:
        return self._members

    def select(self, rows: np.ndarray) -> Self:
        members = [member.select(own) for member, own in self._split(rows)]
        table = self._table.take(rows).reset_index(drop=True)
        return type(self)(members, table, self.problems, self.grid_keys)

    @property
    def reference(self) -> dict[str, np.ndarray]:
        return {name: point for each in self._members for name, point in each.reference.items()}

    def has_points(self) -> np.ndarray:
        return np.concatenate([each.has_points() for each in self._members])

    def points(self) -> "np.ndarray | Sequence[PyTree]":
        if not (known := self.has_points()).any():
            return self._members[0].points()
        found = [each.points() if isinstance(each, Swept) else None for each in self._members]
        arrays = [each for each in found if isinstance(each, np.ndarray)]
        forms = {(each.shape[1:], each.dtype.kind) for each in arrays}
        if known.all() and len(arrays) == len(found) and len(forms) == 1:
            return np.concatenate(arrays)

        def point(row: int) -> PyTree:
            number, own = self._locate(row)
            points = found[number]
            return (self._members[number].points() if points is None else points)[own]

        return _Points(len(self), point)

    def flat_points(self, rows: np.ndarray) -> tuple[Domain, np.ndarray]:
        spaces, points = zip(
            *(each.flat_points(own) for each, own in self._split(rows)), strict=True
        )
        return spaces[0], np.concatenate(points)

    def hits(self) -> np.ndarray:
        found = [each.hits() for each in self._members]
        if (targets := self.targets) is None:
            raise ValueError(
                "These sweeps have no target in common; pass the same targets= to all."
            )
        columns = (_equal(targets, each.targets).argmax(axis=1) for each in self._members)
        return np.concatenate([hits[:, own] for hits, own in zip(found, columns, strict=True)])

    def history(self) -> History:
        """A run without a history has one record, its end. A metric that it lacks is NaN."""
        if not self.has_history:
            return self._members[0].history()
        found = [
            each.history()
            if each.has_history
            else _ends(self._table.iloc[start : start + len(each)])
            for each, start in zip(self._members, self._starts, strict=False)
        ]
        width = max(each.value.shape[1] for each in found)
        memory.require(len(self) * width * 24, "The history", "Select fewer runs with where.")

        def joined(name: str) -> np.ndarray:
            return stacked([widened(getattr(each, name), width) for each in found])

        is_whole = (
            name
            for name in ("population", "population_value", "fronts")
            if all(getattr(each, name) is not None for each in found)
        )
        metrics = [{n: widened(np.asarray(a), width) for n, a in e.metrics.items()} for e in found]
        return History(
            **{name: joined(name) for name in ("generations", "evaluations", "value", *is_whole)},
            metrics={**self._merged(metrics)},
        )

    def info(self) -> dict[str, np.ndarray]:
        return self._merged([each.info() for each in self._members])

    def front(self, row: int) -> tuple[ProblemFacts, dict[str, np.ndarray]]:
        number, own = self._locate(row)
        return self._members[number].front(own)

    def replay(self, row: int, history: HistoryLike, given: dict[str, PyTree]) -> Result:
        number, own = self._locate(row)
        return self._members[number].replay(own, history, given)

    def settings(self) -> dict[str, object]:
        """Each source's own, and the configurations under the names and numbers of the table."""
        sources = [each.settings() for each in self._members]
        known = [_by_key(each.get("configurations")) for each in sources]
        listed = []
        for row, *key in self._table[KEYS].drop_duplicates().itertuples():
            number, own = self._locate(row)
            if isinstance(member := self._members[number], Swept) and known[number]:
                part, index = member.results.locate(own)
                rows = part.rows
                entry = known[number][rows.problem, rows.algorithm, rows.configuration[index]]
                listed.append(entry | dict(zip(KEYS, key, strict=True)))
        return {"sources": sources, "configurations": listed}

    def described(self) -> Description:
        return {
            f"{place}. {each.name}: {heading}": entries
            for place, each in enumerate(self._members, 1)
            for heading, entries in each.described().items()
        }

    def _locate(self, row: object) -> tuple[int, int]:
        """The number of the member that holds a row, and the row's number there."""
        place = range(len(self))[whole("row", row, least=-(2**63))]
        number = int(self._starts.searchsorted(place, side="right")) - 1
        return number, place - int(self._starts[number])

    def _split(self, rows: np.ndarray) -> Iterator[tuple[Source, np.ndarray]]:
        """Each member that holds some of these ascending rows, with their numbers there."""
        shares = np.split(rows, rows.searchsorted(self._starts[1:-1]))
        for member, start, own in zip(self._members, self._starts, shares, strict=False):
            if len(own):
                yield member, own - start

    def _merged(self, arrays: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
        """Each member's named arrays, joined by name, with NaN for a member that lacks one."""

        def column(name: str, like: np.ndarray) -> Iterator[np.ndarray]:
            dtype = np.result_type(object if like.dtype.kind == "U" else like.dtype, np.float32)
            for own, member in zip(arrays, self._members, strict=True):
                shape = (len(member), *like.shape[1:])
                yield own[name] if name in own else np.full(shape, np.nan, dtype)

        samples = {name: array for own in arrays for name, array in own.items()}
        return {name: stacked(list(column(name, like))) for name, like in samples.items()}


class _Points(Sequence[PyTree]):
    """Points that are read one at a time."""

    def __init__(self, count: int, read: Callable[[int], PyTree]) -> None:
        self._count, self._read = count, read

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, row: int | Index) -> PyTree:
        if isinstance(row, slice | list) or np.ndim(row):
            return [self._read(each) for each in np.arange(self._count)[row]]
        return self._read(whole("row", row, least=-(2**63)))


def _ends(table: pd.DataFrame) -> History:
    """The ends of some runs, as a history of one record."""
    counts = table.reindex(columns=["generations", "evaluations"]).fillna(0).to_numpy(np.int64)
    value = table["value"].where(table["feasible"]).to_numpy()
    return History(generations=counts[:, :1], evaluations=counts[:, 1:], value=value[:, None])


def _equal(targets: np.ndarray, others: np.ndarray | None) -> np.ndarray:
    """Whether each of the targets is each of the others."""
    return np.isclose(targets[:, None], [] if others is None else others, rtol=1e-6, atol=0)


def _shared_targets(members: Sequence[Source]) -> np.ndarray | None:
    """The targets whose first hits all have recorded."""
    if (targets := members[0].targets) is None:
        return None
    shared = np.all([_equal(targets, each.targets).any(axis=1) for each in members], axis=0)
    return targets[shared] if shared.any() else None


def _by_key(listed: object) -> dict[tuple[object, ...], dict[str, object]]:
    entries = listed if isinstance(listed, list) else []
    return {tuple(entry[key] for key in KEYS): entry for entry in entries}
