"""The results of a sweep."""

import dataclasses
import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import pandas as pd

from jaxheur import __version__
from jaxheur.analysis import overview
from jaxheur.analysis.study import Study
from jaxheur.api.result import HISTORY_POINTS, Result, result_of
from jaxheur.api.run_exports import Exports
from jaxheur.api.run_statistics import Statistics
from jaxheur.core import backend
from jaxheur.core.checks import whole
from jaxheur.engine import memory
from jaxheur.engine.history import POPULATION, POPULATION_VALUE, History, Recording, named
from jaxheur.engine.keys import with_keys
from jaxheur.engine.metrics import checked_metrics
from jaxheur.engine.record import INFO
from jaxheur.store.catalogue import Catalogue, Part, Scope
from jaxheur.store.groups import configurations
from jaxheur.store.table import entry_of, table_of
from jaxheur.sweeps.plan import plan
from jaxheur.sweeps.request import Request
from jaxheur.sweeps.work import work

if TYPE_CHECKING:
    from jaxheur.api.run_plots import RunPlots


class Runs(Statistics, Exports):
    """The results of a sweep. `table` has one row a run, and row numbers index everything else.

    Attributes:
        table: problem, case, algorithm, grid columns, seed, value, error, evaluations,
            generations, status, feasible, violation, failures and configuration.
        missing: How many runs a stored sweep still lacks.
        damaged: The files of a stored sweep that could not be read.
        path: The folder, if it is stored.
    """

    def __init__(
        self,
        parts: Sequence[Part],
        scope: Scope,
        catalogue: Catalogue,
        request_for: Callable[..., Request],
        *,
        path: Path | None = None,
        manifest: Callable[[], dict[str, Any]] = dict,
        missing: int = 0,
        damaged: Sequence[Path] = (),
    ) -> None:
        found = [(part, scope.positions(part.rows)) for part in parts]
        found = sorted(
            ((p, at) for p, at in found if at.max() >= 0), key=lambda pair: pair[1].max()
        )
        positions = np.concatenate([at for _, at in found] or [np.zeros(0, int)])
        if len(positions) and positions[0] >= 0 and (np.diff(positions) > 0).all():
            self._order: Any = slice(None)
        else:
            distinct, first = np.unique(positions, return_index=True)
            self._order = first[distinct >= 0]
        self._parts = [part for part, _ in found]
        self._starts = np.cumsum([0, *(len(at) for _, at in found)])
        self._catalogue, self._request_for, self._manifest = catalogue, request_for, manifest
        self.path, self.missing, self.damaged = path, missing, list(damaged)
        self.table: pd.DataFrame = table_of(self._parts, catalogue, self._order)

    @property
    def complete(self) -> bool:
        """Whether every run that was asked for is here."""
        return self.missing == 0

    @functools.cached_property
    def settings(self) -> dict[str, Any]:
        """What ran, as plain data: the keys of a store's manifest, and "configurations".

        That lists each configuration on each problem, with every default filled in.
        """
        data = {key: value for key, value in self._manifest().items() if key != "id"}
        return data and data | {"configurations": configurations(data)}

    @property
    def maximize(self) -> Mapping[str, bool]:
        """For each problem, whether higher values are better."""
        return {name: facts.maximize for name, facts in self._catalogue.problems.items()}

    @property
    def grid_keys(self) -> list[str]:
        """The columns that, with `algorithm`, tell configurations apart."""
        return [key for key in self._catalogue.grid_keys if key in self.table]

    @property
    def targets(self) -> np.ndarray | None:
        """The errors whose first hits were recorded."""
        return self._catalogue.targets

    @functools.cached_property
    def hits(self) -> np.ndarray:
        """For each run and target, the evaluation that first reached it, or -1."""
        if self.targets is None:
            raise ValueError("This sweep recorded no first hits; pass targets= to it.")
        none = np.zeros((0, len(self.targets)), np.int32)
        return self._joined([part.summary.hits for part in self._parts] or [none])

    @functools.cached_property
    def x(self) -> Any:
        """`x[row]` is that run's best point. One array, if all points are arrays of one shape."""
        spaces = [self._catalogue.problems[part.rows.problem].space for part in self._parts]
        pairs = zip(spaces, self._parts, strict=True)
        if all(space.kind != "mixed" for space in spaces):
            stacks = [space.candidate(part.summary.values) for space, part in pairs]
            forms = {(s.shape[1:], s.dtype) if isinstance(s, np.ndarray) else None for s in stacks}
            if len(forms) == 1 and None not in forms:
                return self._joined(stacks)
        return _Points(self)

    @functools.cached_property
    def history(self) -> History:
        """Each run's best value so far at some generations. Shorter rows repeat their end."""
        if not self._has_history:
            raise ValueError("This sweep has no history; leave out history=False, or use replay.")
        width = max(len(part.save_at or ()) for part in self._parts)
        memory.require(len(self) * width * 24, "The history", "Read the Parquet parts in pieces.")

        def widened(array: np.ndarray) -> np.ndarray:
            is_full = array.shape[1] == width
            return array if is_full else array.take(np.arange(width), 1, mode="clip")

        def spent(name: str) -> np.ndarray:
            pairs = ((getattr(p.save_at, name), getattr(p.summary, name)) for p in self._parts)
            least = (np.minimum(due, end[:, None]).astype(np.int32) for due, end in pairs)
            return self._joined(list(map(widened, least)))

        snapshots = [jax.tree.map(widened, part.history()) for part in self._parts]
        entries = {name: self._joined([each[name] for each in snapshots]) for name in snapshots[0]}
        if POPULATION in entries and entries[POPULATION].dtype == object:
            del entries[POPULATION], entries[POPULATION_VALUE]
        return History.of(spent("generations"), spent("evaluations"), entries)

    @property
    def metrics(self) -> dict[str, np.ndarray]:
        """What each of `metrics=` gave, with a row for each run and a column for each record."""
        return dict(self.history.metrics) if self._has_history else {}

    @functools.cached_property
    def info(self) -> dict[str, np.ndarray]:
        """The objective's further outputs at each run's best point, arrays included."""
        entries = {
            name: like for part in self._parts for name, like in part.summary.entries.items()
        }
        return {
            name: self._joined([entry_of(part, INFO + name, like) for part in self._parts])
            for name, like in named(INFO, entries).items()
        }

    @property
    def _has_history(self) -> bool:
        return bool(self._parts and self._parts[0].save_at)

    @property
    def plot(self) -> "RunPlots":
        """The plots of this sweep, as in `runs.plot.convergence()`."""
        from jaxheur.api.run_plots import RunPlots

        return RunPlots(self._study)

    @property
    def _study(self) -> Study:
        return Study(
            table=self.table,
            maximize=self.maximize,
            optimum={name: facts.optimum for name, facts in self._catalogue.problems.items()},
            dims={name: facts.space.dim for name, facts in self._catalogue.problems.items()},
            grid_keys=self.grid_keys,
            targets=self.targets,
            hits=lambda: self.hits,
            history=(lambda: self.history) if self._has_history else None,
            points=self._flat_points,
        )

    def replay(
        self, row: int, *, history: bool | int | str | Sequence[int] = "full", **given: Any
    ) -> Result:
        """Run a row again, in its stored block shape. Warns if it ends differently.

        A loaded sweep needs what a store does not hold: the user's own `problems=` and
        `algorithms=`, and `cases=`, `x0=`, `grid=` or `stop=` where those hold data or code.
        `metrics=` records more than the sweep did.
        """
        part, index = self._locate(row)
        rows = part.rows.select([index])
        request, recording = self._request_for(rows, **given), Recording.of(history, HISTORY_POINTS)
        metrics = request.metrics if recording.is_on else {}
        metrics = checked_metrics(given.get("metrics", metrics), recording.is_on)
        request = dataclasses.replace(request, recording=recording, metrics=metrics)
        with request.working():
            [group] = plan(request)
            job, inputs = group.job, group.inputs(rows._replace(configuration=np.zeros(1, int)))
            memory.require(
                memory.history_bytes(job.setup, job.recording), "The history", "Lower history."
            )
            device = backend.devices()[0]
        # Outside those settings, which are not for a Python objective.
        ended = work(job, part.block, inputs, None, np.inf, device, keep_state=True)
        with request.working():
            summary, state, snapshots = jax.tree.map(
                lambda a: a[0], (ended.summary, ended.state, ended.history)
            )
            search = with_keys(state.search, job.program.typed_run.search)
            shown = job.save_at if recording.is_on else None
            result = result_of(job.problem.space, job.setup, summary, search, snapshots, shown)
        stored = part.summary.value[index], part.summary.values[index]
        if not all(
            np.array_equal(a, b, equal_nan=True)
            for a, b in zip(stored, (result.value, result.values), strict=True)
        ):
            cause = (
                "The code or data, JAX's version, the device or the number of cores has changed."
                if part.version == __version__
                else f"The algorithm has changed since jaxheur {part.version} stored the row."
            )
            warnings.warn(
                f"The replay of row {row} differs from the sweep: it ends at {result.value!s}, not "
                f"{stored[0]!s}. {cause}",
                stacklevel=2,
            )
        return result

    def __len__(self) -> int:
        return int(self._starts[-1]) if isinstance(self._order, slice) else len(self._order)

    def __repr__(self) -> str:
        return overview.as_text(self._study, self.missing)

    def _repr_html_(self) -> str:
        return overview.as_html(self._study, self.missing)

    def _joined(self, arrays: list[np.ndarray]) -> np.ndarray:
        """The parts' arrays as one. If runs differ in shape, each is an object in it."""
        if len({array.shape[1:] for array in arrays}) > 1:
            arrays = [np.fromiter(array, object, len(array)) for array in arrays]
        return np.concatenate(arrays)[self._order]

    def _locate(self, row: int) -> tuple[Part, int]:
        """The part that holds a row, and the row's place in it."""
        row = range(len(self))[whole("row", row, least=-(2**63))]
        place = row if isinstance(self._order, slice) else int(self._order[row])
        number = int(np.searchsorted(self._starts, place, side="right")) - 1
        return self._parts[number], place - int(self._starts[number])


class _Points(Sequence[Any]):
    """Best points that are dicts or pytrees, or differ in shape. Each is built on demand."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs

    def __len__(self) -> int:
        return len(self._runs)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice) or np.ndim(row):
            return [self[each] for each in np.arange(len(self))[row]]
        part, index = self._runs._locate(row)
        space = self._runs._catalogue.problems[part.rows.problem].space
        return space.candidate(part.summary.values[index])
