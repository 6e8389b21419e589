"""The result of one run."""

import functools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import jax
import numpy as np

from jaxheur.api.front import Front
from jaxheur.api.message import message
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.checks import is_key, is_traced
from jaxheur.core.domain import Domain
from jaxheur.core.status import Status
from jaxheur.core.struct import Struct, static
from jaxheur.core.text import printable
from jaxheur.core.types import Array, PyTree
from jaxheur.core.yardstick import Yardstick
from jaxheur.engine.history import FRONT, History, HistoryLike, Recording, SaveAt, named
from jaxheur.engine.problem import Problem
from jaxheur.engine.record import INFO, Summary
from jaxheur.engine.setup import Setup
from jaxheur.host import summaries
from jaxheur.host.search import Search
from jaxheur.host.trials import Trials

if TYPE_CHECKING:
    import pandas as pd

HISTORY_POINTS, FRONT_HISTORY_POINTS = 1000, 32


def recording_of(history: HistoryLike, problem: Problem) -> Recording:
    """A single run's `history=` argument."""
    return Recording.of(history, FRONT_HISTORY_POINTS if problem.goals else HISTORY_POINTS)


class State(Struct):
    """An algorithm's state, from which `solve(state=...)` goes on."""

    search: PyTree
    algorithm: str = static()
    population: int = static()
    dim: int = static()

    @classmethod
    def of(cls, setup: Setup, search: PyTree) -> "State":
        name, population = type(setup.algorithm).__name__, setup.algorithm.population
        return cls(search=search, algorithm=name, population=population, dim=setup.space.dim)

    def __repr__(self) -> str:
        return f"State({self.algorithm}, population={self.population}, dim={self.dim})"


class Result(Struct):
    """What a run found. A pytree, so it can be returned from `jit` and `vmap`."""

    value: Array
    """The objective at `x`: the best of everything evaluated, or under noise a fresh mean.
    With several objectives, `x` is the point that `front.pick()` gives, and this is its values.
    """
    standard_error: Array
    """That of `value`: 0 without noise, and NaN if there was only one reading."""
    violation: Array
    """By how much `x` misses the constraints, in sum."""
    evaluations: Array
    """How many candidates were evaluated."""
    generations: Array
    """How many generations were evaluated, the first population included."""
    failures: Array
    """How many evaluations were NaN."""
    history: History | None
    """The run's course; None with `history=False`."""
    hits: Array | None
    """For each of `targets`, the evaluation at which it was first reached, or -1."""
    counts: dict[str, Array]
    """Work that the algorithm did besides evaluations."""
    info: dict[str, Array]
    """The further outputs of the objective's `Evaluation` at `x`."""
    state: State
    """What `solve(state=...)` goes on from."""
    algorithm: Algorithm
    """The algorithm as it ran, with every default filled in."""
    values: Array
    """`x` as a flat vector."""
    code: Array
    """`status` as an array."""
    space: Domain
    """The problem's space."""
    front: Front | None = None
    """With several objectives, the points that no other dominates."""
    log: Trials | None = static(None)

    @functools.cached_property
    def trials(self) -> "pd.DataFrame | None":
        """A DataFrame of every evaluation of an `AskTell` or a `PythonObjective`; else None."""
        return None if self.log is None else self.log.table(self.state.population)

    @property
    def precision(self) -> str:
        """The precision that it ran in: "float64" or "float32"."""
        return str(self.value.dtype)

    @property
    def message(self) -> str:
        """Why the run ended, whether it had converged or was still improving, and what to try."""
        return message(
            Status(int(self.code)), self.history, int(self.evaluations), float(self.standard_error)
        )

    @property
    def calls(self) -> Array:
        """How many evaluations called the objective, and were not answered from earlier ones."""
        return self.counts.get("calls", self.evaluations)

    @property
    def x(self) -> PyTree:
        """The best candidate, in the form that the objective takes."""
        return self.space.candidate(self.values)

    @property
    def status(self) -> Status | Array:
        """Why the run ended: a `Status`, or an array of their numbers when traced or batched."""
        return self.code if is_traced(self.code) or np.ndim(self.code) else Status(int(self.code))

    @property
    def feasible(self) -> Array:
        """Whether `x` meets the constraints."""
        return self.violation == 0

    @property
    def success(self) -> Array:
        """Whether the run found a feasible point with a usable value."""
        return (self.code != Status.FAILED) & (self.code != Status.INFEASIBLE) & self.feasible

    def __repr__(self) -> str:
        if not isinstance(self.status, Status):
            return f"Result(value={self.value})"
        with np.printoptions(threshold=12, precision=6):
            error = f" ± {self.standard_error:.2g}" if self.standard_error > 0 else ""
            lines = {"value": f"{self.value!s}{error}", "x": self.x}
            lines = lines if self.front is None else {"front": self.front, **lines}
            lines |= {} if self.feasible else {"violation": self.violation}
            lines["evaluations"] = f"{self.evaluations:,} in {self.generations:,} generations"
            outputs = [printable(f"{name}={output!s}") for name, output in self.info.items()]
            lines |= {"failures": self.failures} if self.failures else {}
            lines |= {"info": ", ".join(outputs)} if outputs else {}
            lines |= {**self.counts, "status": f"{self.status}. {self.message}"}
            return "\n".join(f"{name:>12}: {shown!s}" for name, shown in lines.items())


def result_of(
    problem: Problem | Search,
    setup: Setup,
    summary: Summary,
    search: PyTree,
    snapshots: Mapping[str, Array],
    save_at: SaveAt | None,
) -> Result:
    """The result of a run. If concrete, its numbers are NumPy's and its history ends with it."""
    traced = is_traced(summary)
    if not traced:
        summary = jax.tree.map(lambda a: np.asarray(a)[()], summary)
        search = jax.tree.map(lambda a: a if is_key(a) else np.asarray(a), search)
    fields = summary._asdict()
    entries = fields.pop("entries")
    counts = {name: entry for name, entry in entries.items() if not name.startswith((INFO, FRONT))}
    exact = (jax.numpy if traced else np).zeros_like(summary.value)[()]
    history, info = (
        _history(setup, summary, snapshots, save_at) if save_at else None,
        named(INFO, entries),
    )
    front = Front.of(problem.space, problem.goals, entries) if problem.goals else None
    if front is not None:
        # Where all failed, the first row stands in.
        row = front.pick() if len(front) else 0
        fields["value"], info = (
            entries[FRONT + "values"][row],
            {name: rows[row] for name, rows in named(FRONT + INFO, entries).items()},
        )
        history = history if traced or history is None else _measured(history, front)
    return Result(
        standard_error=counts.pop("standard_error", exact),
        counts=counts,
        info=info,
        front=front,
        algorithm=jax.tree.map(_as_typed, setup.algorithm),
        code=fields.pop("status"),
        history=history,
        state=State.of(setup, setup.algorithm._kept(search)),
        space=problem.space,
        **fields,
    )


def _measured(history: History, front: Front) -> History:
    """The history of a run's front, with its hypervolume as the value."""
    yardstick = Yardstick.of(front.goals, {0: np.asarray(front.values)[front.feasible]})
    value = yardstick.measure("hypervolume", np.asarray(history.fronts), np.zeros(0), roughly=True)
    return history.replace(value=value)


def _history(
    setup: Setup, summary: Summary, snapshots: Mapping[str, Array], save_at: SaveAt
) -> History:
    least: Callable[[Array, Array], Array] = jax.numpy.minimum
    kept = len(save_at)
    if not is_traced(summary):
        least, kept = np.minimum, save_at.taken(int(summary.generations))
        # Between two snapshots, the next stands for the run as it is.
        is_between = not kept or save_at.evaluations[kept - 1] < summary.evaluations
        kept += bool(is_between and not (save_at.is_exact and summary.status == Status.RUNNING))
    evaluations = np.minimum(save_at.evaluations[:kept], setup.evaluations).astype(np.int32)
    return History.of(
        least(save_at.generations[:kept], summary.generations),
        least(evaluations, summary.evaluations),
        {name: rows[:kept] for name, rows in snapshots.items()},
    )


def _as_typed(setting: PyTree) -> PyTree:
    """A number as the user would type it: 0.7, and not float32's 0.699999988."""
    if is_traced(setting) or np.ndim(setting) or is_key(setting):
        return setting
    return float(str(setting)) if setting.dtype.kind == "f" else setting.item()


def hosted_result(
    search: Search, recording: Recording, cause: Status = Status.RUNNING, **counts: int
) -> Result:
    """The result of a search on the host, so far. A `cause` ends one that is still running."""
    setup, summary = search.setup, summaries.summary_of(search, cause)
    assert search.run is not None
    summary = summary._replace(
        entries=summary.entries | {n: np.asarray(c) for n, c in counts.items()}
    )
    found = summary, search.run.search, summaries.snapshots(search, recording)
    result = result_of(search, setup, *found, setup.save_at(recording) if recording.is_on else None)
    return result.replace(log=Trials(search.space, search.trials.blocks))
