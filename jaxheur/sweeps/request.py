"""The arguments of a sweep, checked and in one form."""

import collections
import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar

import jax
import numpy as np

from jaxheur.core import backend
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.checks import refuse_masked, whole
from jaxheur.core.precision import using
from jaxheur.core.types import Numbers, PyTree
from jaxheur.engine import memory
from jaxheur.engine.budget import Budget
from jaxheur.engine.history import HistoryLike, Recording
from jaxheur.engine.keys import LARGEST_SEED
from jaxheur.engine.metrics import Metrics, checked_metrics
from jaxheur.engine.objective import Objective
from jaxheur.engine.outline import unchanging_classes
from jaxheur.engine.problem import Problem
from jaxheur.engine.setup import checked_targets
from jaxheur.engine.stopping import Stop, Stops, rules_of
from jaxheur.engine.user_functions import is_data
from jaxheur.store.catalogue import Catalogue, ProblemFacts, Scope
from jaxheur.sweeps import series
from jaxheur.sweeps.grid import Grid, GridLike

T = TypeVar("T")

Problems = Problem | Sequence[Problem] | Mapping[str, Problem]
Algorithms = Algorithm | Sequence[Algorithm] | Mapping[str, Algorithm]
Count = int | Callable[[Problem], int]
"""A budget, or a function from a problem to it."""

HISTORY_POINTS = 32
MOST_RUNS = 2**28
ROW_BYTES = 150
"""About what a row of the table takes, besides its point."""


@dataclasses.dataclass(frozen=True)
class Request:
    """What a sweep is asked to run."""

    problems: dict[str, Problem]
    """With cases, each is on the first."""
    algorithms: dict[str, Algorithm]
    grids: dict[str, Grid]
    budgets: dict[str, Budget]
    seeds: np.ndarray
    cases: PyTree
    """A pytree of arrays with one leading entry a case, or None."""
    rules: tuple[Stop, ...]
    x0: PyTree
    recording: Recording
    targets: np.ndarray | None
    precision: str
    metrics: Metrics = dataclasses.field(default_factory=dict)
    objectives: dict[str, Objective | None] = dataclasses.field(default_factory=dict)
    """The problems that have been traced in that precision."""
    listed: tuple[str, ...] = ()
    """Which of "problems" and "algorithms" came without names, so that a store may name them."""
    grid: GridLike = None
    """The argument as it was given."""

    @classmethod
    def of(
        cls,
        problems: Problems,
        algorithms: Algorithms,
        *,
        seeds: int | Sequence[int] = 1,
        generations: Count | None = None,
        evaluations: Count | None = None,
        grid: GridLike = None,
        cases: PyTree = None,
        stop: Stops = None,
        x0: PyTree = None,
        history: HistoryLike = True,
        metrics: Metrics | None = None,
        targets: Numbers | None = None,
        precision: str | None = None,
    ) -> Self:
        given = {"problems": problems, "algorithms": algorithms}
        cases, algorithms = checked_cases(cases), named_algorithms(algorithms)
        problems = {name: on_first(cases, p) for name, p in named_problems(problems).items()}

        if len({problem.goals is None for problem in problems.values()}) > 1:
            raise ValueError("Sweep problems of one objective apart from those of several.")

        def budget(problem: Problem) -> Budget:
            return Budget.of(
                *(b(problem) if callable(b) else b for b in (generations, evaluations))
            )

        precision, objectives = series.traced(problems.values(), precision)
        request = cls(
            problems=problems,
            algorithms=algorithms,
            grids={name: Grid.of(grid, name, algorithms) for name in algorithms},
            budgets={name: budget(problem) for name, problem in problems.items()},
            seeds=_seeds(seeds),
            cases=cases,
            rules=rules_of(stop),
            x0=x0,
            recording=(recording := Recording.of(history, HISTORY_POINTS)),
            metrics=checked_metrics(metrics, recording.is_on),
            targets=_targets(targets, problems.values()),
            precision=precision,
            objectives=dict(zip(problems, objectives, strict=True)),
            listed=tuple(name for name in given if not isinstance(given[name], Mapping)),
            grid=grid,
        )
        whole("The number of runs", len(request.scope), most=MOST_RUNS)
        return request

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Its precision; and the host's device, if every objective is Python's."""
        hosted = all(problem.hosted for problem in self.problems.values())
        placed = backend.on_host() if hosted else contextlib.nullcontext()
        with using(self.precision), placed, unchanging_classes():
            yield

    @property
    def case_count(self) -> int:
        return 1 if self.cases is None else len(jax.tree.leaves(self.cases)[0])

    @property
    def scope(self) -> Scope:
        numbers = {name: np.arange(len(grid)) for name, grid in self.grids.items()}
        return Scope(list(self.problems), self.case_count, numbers, self.seeds)

    @property
    def catalogue(self) -> Catalogue:
        return Catalogue(
            problems={
                name: ProblemFacts(
                    p.space, p.sign < 0 or bool(p.goals), p.optimum, p.origin.columns, p.goals
                )
                for name, p in self.problems.items()
            },
            grid={name: grid.labels() for name, grid in self.grids.items()},
            has_cases=self.cases is not None,
            targets=self.targets,
        )


def named_problems(problems: Problems) -> dict[str, Problem]:
    """One problem, a list or a dict of them, by name. Namesakes are told apart by dimension."""
    return _named(problems, Problem, lambda p: p.name, lambda p: f"{p.name}_{p.space.dim}d")


def named_algorithms(algorithms: Algorithms) -> dict[str, Algorithm]:
    """One algorithm, a list or a dict of them, by name."""
    return _named(algorithms, Algorithm, lambda algorithm: algorithm.type_name())


def _named(
    given: T | Iterable[T] | Mapping[str, T], kind: type, *namers: Callable[[T], str | None]
) -> dict[str, T]:
    keys = list(given) if isinstance(given, Mapping) else []
    listed = given.values() if isinstance(given, Mapping) else given
    items: list[Any] = list(listed if isinstance(listed, Iterable) else [listed])
    if not items or not all(isinstance(item, kind) for item in items):
        raise ValueError(
            f"{kind.__name__.lower()}s must be one jh.{kind.__name__} object, or a list or dict of "
            f"them; got {given!r}."
        )
    names = [str(key) for key in keys] or [""] * len(items)
    for attempt, namer in enumerate(() if keys else namers):
        counts = collections.Counter(names)
        names = [
            str(namer(item)) if attempt == 0 or counts[name] > 1 else name
            for name, item in zip(names, items, strict=True)
        ]
    named: dict[str, T] = {}
    taken, numbers = set(names), {name: itertools.count(2) for name in names}
    for name, item in zip(names, items, strict=True):
        free = (other for n in numbers[name] if (other := f"{name}_{n}") not in taken)
        named[next(free) if name in named else name] = item
    return named


def require_rows(runs: int, needed: int) -> None:
    """Raise if the results of so many runs cannot fit."""
    memory.require(needed, f"The results of {runs:,} runs", "Lower seeds, or sweep in pieces.")


def _seeds(seeds: int | Sequence[int]) -> np.ndarray:
    if np.ndim(seeds) == 0:
        count = whole("seeds", seeds, most=MOST_RUNS)
        require_rows(count, count * ROW_BYTES)
        return np.arange(count)
    listed = np.asarray(seeds)
    sound = listed.ndim == 1 and listed.size > 0 and listed.dtype.kind in "iu"
    if not sound or listed.min() < 0 or listed.max() > LARGEST_SEED:
        raise ValueError(
            f"seeds must be a count, or a list of whole numbers in [0, {LARGEST_SEED}]."
        )
    if len(np.unique(listed)) < len(listed):
        raise ValueError("seeds lists a seed twice, which would count one run twice.")
    return listed.astype(np.int64)


def checked_cases(cases: PyTree) -> PyTree:
    """`cases=` as a pytree of NumPy arrays. A list holds one case an item."""
    if cases is None:
        return None
    refuse_masked("cases", cases)
    if isinstance(cases, list | range) and len(cases):
        try:
            cases = jax.tree.map(lambda *leaves: np.stack(leaves), *cases)
        except ValueError:
            raise ValueError(
                "cases differ in shape or structure. Pad them to one length, and add a mask."
            ) from None
    leaves = jax.tree.leaves(cases)
    lengths = {np.shape(leaf)[:1] for leaf in leaves}
    if not all(map(is_data, leaves)) or len(lengths) != 1 or lengths & {(), (0,)}:
        raise ValueError(
            "cases must be numeric arrays whose first axes all count the cases, alone or in a dict "
            f"or tuple; got shapes {[np.shape(leaf) for leaf in leaves][:8]}."
        )
    return jax.tree.map(np.asarray, cases)


def on_first(cases: PyTree, problem: Problem) -> Problem:
    """The problem on the first of the cases, which stands for all, if there are any."""
    return problem if cases is None else problem.on(jax.tree.map(lambda data: data[0], cases))


def _targets(targets: Numbers | None, problems: Iterable[Problem]) -> np.ndarray | None:
    if targets is None and all(problem.optimum is not None for problem in problems):
        targets = next((p.origin.targets for p in problems if p.origin.targets), None)
    return None if targets is None or targets is False else np.asarray(checked_targets(targets))
