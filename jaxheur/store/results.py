"""The arrays of a sweep's parts, joined in the order of its table."""

import collections
import copy
import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Self

import jax
import numpy as np

from jaxheur.core.checks import whole
from jaxheur.core.domain import Domain
from jaxheur.core.types import PyTree
from jaxheur.core.yardstick import INDICATORS
from jaxheur.engine import memory
from jaxheur.engine.history import (
    BEST,
    FRONTS,
    METRIC,
    POPULATION,
    POPULATION_VALUE,
    History,
    Snapshot,
    named,
)
from jaxheur.engine.record import INFO
from jaxheur.store.catalogue import Catalogue, Index, Part, ProblemFacts, Scope
from jaxheur.store.fronts import feasible_values, yardsticks
from jaxheur.store.table import entry_of


class Results(Sequence[PyTree]):
    """The runs of some parts that lie in a scope, each once. As a sequence, their best points."""

    def __init__(self, parts: Sequence[Part], scope: Scope, catalogue: Catalogue) -> None:
        found = [(part, at) for part in parts if (at := scope.positions(part.rows)).max() >= 0]
        found.sort(key=lambda pair: pair[1].max())
        positions = np.concatenate([at for _, at in found] or [np.zeros(0, int)])
        self.order: slice | np.ndarray = slice(None)
        """Where each row stands among the parts' runs."""
        if not (len(positions) and positions[0] >= 0 and (np.diff(positions) > 0).all()):
            distinct, first = np.unique(positions, return_index=True)
            self.order = first[distinct >= 0]
        self.parts, self._catalogue = [part for part, _ in found], catalogue
        self._starts = np.cumsum([0, *(len(at) for _, at in found)])
        self.yardsticks = yardsticks(((p, slice(None)) for p in self.parts), catalogue.problems)
        self.has_history = bool(self.parts and self.parts[0].save_at)

    def __len__(self) -> int:
        return int(self._starts[-1]) if isinstance(self.order, slice) else len(self.order)

    def __getitem__(self, row: int | Index) -> PyTree:
        if isinstance(row, slice) or np.ndim(row):
            return [self[each] for each in np.arange(len(self))[row]]
        part, index = self.locate(row)
        return self._space(part).candidate(part.summary.values[index])

    def select(self, rows: np.ndarray) -> Self:
        """These rows alone, without the parts that hold none. Their yardsticks stay."""
        places, number = self._places(rows)
        sizes = np.diff(self._starts)
        used = np.bincount(number, minlength=len(sizes)) > 0
        chosen = copy.copy(self)
        chosen.parts = list(itertools.compress(self.parts, used))
        chosen.order = places - np.cumsum(sizes * ~used)[number]
        chosen._starts = np.cumsum([0, *sizes[used]])
        problems = {part.rows.problem for part in chosen.parts}
        chosen.yardsticks = {n: each for n, each in self.yardsticks.items() if n in problems}
        return chosen

    def shares(self) -> Iterator[tuple[Part, np.ndarray]]:
        """Each part, and the places in it of the runs that are rows here."""
        places = np.sort(self._places(np.arange(len(self)))[0])
        shares = np.split(places, places.searchsorted(self._starts[1:-1]))
        for part, start, own in zip(self.parts, self._starts, shares, strict=False):
            yield part, own - start

    def configurations(self) -> dict[tuple[str, str], set[int]]:
        """For each problem and algorithm, the numbers of the configurations that have runs."""
        found: dict[tuple[str, str], set[int]] = collections.defaultdict(set)
        for part, own in self.shares():
            rows = part.rows
            found[rows.problem, rows.algorithm].update(np.unique(rows.configuration[own]).tolist())
        return dict(found)

    def locate(self, row: object) -> tuple[Part, int]:
        """The part that holds a row, and the row's place in it."""
        place = range(len(self))[whole("row", row, least=-(2**63))]
        place = place if isinstance(self.order, slice) else int(self.order[place])
        number = int(np.searchsorted(self._starts, place, side="right")) - 1
        return self.parts[number], place - int(self._starts[number])

    def points(self) -> "np.ndarray | Results":
        """The best points as one array, if all are arrays of one shape. Otherwise this sequence."""
        if all(self._space(part).kind != "mixed" for part in self.parts):
            stacks = [self._space(part).candidate(part.summary.values) for part in self.parts]
            forms = {(s.shape[1:], s.dtype) if isinstance(s, np.ndarray) else None for s in stacks}
            if len(forms) == 1 and None not in forms:
                return self._joined(stacks)
        return self

    def flat_points(self, rows: np.ndarray) -> tuple[Domain, np.ndarray]:
        """The space and the best points of some runs of one problem, a row a run."""
        places, part = self._places(rows)
        used, which = np.unique(part, return_inverse=True)
        values = [self.parts[number].summary.values for number in used]
        offsets = np.cumsum([0, *map(len, values)])[which] - self._starts[part]
        return self._space(self.parts[used[0]]), np.concatenate(values)[places + offsets]

    def hits(self) -> np.ndarray:
        if self.yardsticks:
            raise ValueError("First hits are of one objective. For fronts, see runs.history.")
        if (targets := self._catalogue.targets) is None:
            raise ValueError("This sweep recorded no first hits; pass targets= to it.")
        hits = [np.asarray(part.summary.hits) for part in self.parts]
        return self._joined(hits or [np.zeros((0, len(targets)), np.int32)])

    def history(self) -> History:
        if not self.has_history:
            raise ValueError("This sweep has no history; leave out history=False, or use replay.")
        width = max(len(part.save_at or ()) for part in self.parts)
        memory.require(len(self) * width * 24, "The history", "Read the Parquet parts in pieces.")

        widen = functools.partial(widened, width=width)

        def spent(name: str) -> np.ndarray:
            pairs = ((getattr(p.save_at, name), getattr(p.summary, name)) for p in self.parts)
            least = (np.minimum(due, end[:, None]).astype(np.int32) for due, end in pairs)
            return self._joined(list(map(widen, least)))

        snapshots = [jax.tree.map(widen, self._history(part)) for part in self.parts]
        entries = {name: self._joined([each[name] for each in snapshots]) for name in snapshots[0]}
        if POPULATION in entries and entries[POPULATION].dtype == object:
            del entries[POPULATION], entries[POPULATION_VALUE]
        return History.of(spent("generations"), spent("evaluations"), entries)

    def info(self) -> dict[str, np.ndarray]:
        entries = {name: like for part in self.parts for name, like in part.summary.entries.items()}
        return {
            name: self._joined([entry_of(part, INFO + name, like) for part in self.parts])
            for name, like in named(INFO, entries).items()
        }

    def indicators(self) -> dict[str, np.ndarray]:
        """With several objectives, each run's hypervolume, IGD+ and number of points."""
        columns = []
        for part in self.parts:
            fronts = feasible_values(part.summary.entries)
            columns.append(
                self._measured(part, fronts) | {"points": (~np.isnan(fronts[..., 0])).sum(axis=1)}
            )
        return {name: self._joined([each[name] for each in columns]) for name in columns[0]}

    def front(self, row: object) -> tuple[ProblemFacts, dict[str, np.ndarray]]:
        """A run's problem, and the entries of its summary."""
        part, index = self.locate(row)
        entries = {name: np.asarray(rows[index]) for name, rows in part.summary.entries.items()}
        facts = self._catalogue.problems[part.rows.problem]
        goals = facts.goals and self.yardsticks[part.rows.problem].applied_to(facts.goals)
        return dataclasses.replace(facts, goals=goals), entries

    def _history(self, part: Part) -> Snapshot:
        if FRONTS not in (history := part.history()):
            return history
        found = self._measured(part, np.asarray(history[FRONTS]))
        return (
            {METRIC + name: rows for name, rows in found.items()}
            | history
            | {BEST: found["hypervolume"]}
        )

    def _measured(self, part: Part, fronts: np.ndarray) -> dict[str, np.ndarray]:
        yardstick = self.yardsticks[part.rows.problem]
        return {
            name: yardstick.measure(name, fronts, part.rows.case, roughly=fronts.ndim > 3)
            for name in INDICATORS
        }

    def _space(self, part: Part) -> Domain:
        return self._catalogue.problems[part.rows.problem].space

    def _places(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where some rows stand among the parts' runs, and the numbers of their parts."""
        places = rows if isinstance(self.order, slice) else self.order[rows]
        return places, self._starts.searchsorted(places, side="right") - 1

    def _joined(self, arrays: list[np.ndarray]) -> np.ndarray:
        return stacked(arrays)[self.order]


def stacked(arrays: list[np.ndarray]) -> np.ndarray:
    """Arrays with a row a run, as one. If runs differ in shape, each is an object in it."""
    if len({array.shape[1:] for array in arrays}) > 1:
        arrays = [np.fromiter(array, object, len(array)) for array in arrays]
    return np.concatenate(arrays)


def widened(array: np.ndarray, width: int) -> np.ndarray:
    """Runs' records, with the last one repeated up to `width`."""
    if array.ndim == 1:  # Runs that differ in shape, as objects.
        return np.fromiter((widened(run[None], width)[0] for run in array), object, len(array))
    return array if array.shape[1] == width else array.take(np.arange(width), 1, mode="clip")
