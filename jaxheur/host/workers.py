"""A problem's Python functions, called as their `batch`, `timeout` and `n_jobs` say."""

import contextlib
import functools
import itertools
import math
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self

import jax
import numpy as np

from jaxheur.core.evaluation import CONSTRAINTS
from jaxheur.core.precision import real
from jaxheur.engine.problem import Problem
from jaxheur.host import calling
from jaxheur.host.calling import Call, Failure, Reply
from jaxheur.host.free_workers import FreeWorkers
from jaxheur.host.python_objective import PythonObjective, functions_of
from jaxheur.host.trials import candidates
from jaxheur.store.journal import Trial

if TYPE_CHECKING:
    import joblib


class Workers(contextlib.ExitStack):
    """A context in which candidates can be evaluated, by all of a problem's functions or `some`."""

    def __init__(self, problem: Problem, some: dict[str, PythonObjective] | None = None) -> None:
        super().__init__()
        self.problem, self.functions = problem, some or functions_of(problem)
        self.first_error: BaseException | None = None
        self._x64 = real() == np.float64

        functions = functions_of(problem).values()
        timeout = next((f.timeout for f in functions if f.timeout), None)
        n_jobs = next((f.n_jobs for f in functions if f.n_jobs), None)
        self._run = functools.partial(calling.run_within, timeout) if timeout else calling.run
        self._batch = functions_of(problem)["objective"].batch
        # Only an imported joblib can have been configured, and importing it takes a while.
        is_alone = self._batch or (n_jobs is None and "joblib" not in sys.modules)
        self._parallel = None if is_alone else _parallel(n_jobs, timeout, problem.noisy)

    def __enter__(self) -> Self:
        if self._parallel is not None:
            self.enter_context(self._parallel)
        return self

    def evaluate(
        self,
        values: np.ndarray,
        keys: np.ndarray | None,
        rows: list[int],
        may_start: Callable[[int], bool] = lambda row: True,
    ) -> Iterator[dict[int, Trial]]:
        """The evaluations of these rows, as each call finishes. `keys` are a noisy problem's."""
        shares = filter(None, [rows] if self._batch else ([row] for row in rows))
        started = itertools.takewhile(lambda some: may_start(some[0]), shares)
        tasks = (
            (self._calls(values[some], None if keys is None else keys[some]), some)
            for some in started
        )
        return map(self.trials, self._replies(tasks))

    def free(self) -> FreeWorkers:
        """The same workers, to be given one `task` at a time."""
        if self._parallel is None:
            return FreeWorkers(None, 1)
        backend = self._parallel._backend
        return FreeWorkers(backend, backend.effective_n_jobs(self._parallel.n_jobs))

    def task(self, values: np.ndarray, keys: np.ndarray | None, number: int) -> tuple[Any, ...]:
        """A function and its arguments, whose reply for one candidate has `number` as its row."""
        return self._run, self._sendable(self._calls(values[None], keys)), [number]

    def _sendable(self, calls: list[Call]) -> object:
        """Backends that cannot stream also send tasks by plain pickle, which refuses a lambda."""
        if self._parallel is None or self._parallel.return_generator:
            return calls
        import joblib

        return joblib.wrap_non_picklable_objects(calls, keep_wrapper=False)

    def _replies(self, tasks: Iterator[tuple[list[Call], list[int]]]) -> Iterator[Reply]:
        if self._parallel is None:
            yield from itertools.starmap(self._run, tasks)
            return
        import joblib

        delayed = joblib.delayed(self._run)
        if self._parallel.return_generator:
            yield from self._parallel(itertools.starmap(delayed, tasks))
        else:
            # Such a backend replies only when all is done, so it gets one task a worker at a time.
            size = joblib.effective_n_jobs(self._parallel.n_jobs)
            while wave := list(itertools.islice(tasks, size)):
                yield from self._parallel(delayed(self._sendable(c), rows) for c, rows in wave)

    def _calls(self, values: np.ndarray, keys: np.ndarray | None) -> list[Call]:
        space, args = self.problem.space, () if self.problem.args is None else (self.problem.args,)
        calls = []
        for role, f in self.functions.items():
            points = [space.candidate(values.copy())] if f.batch else candidates(space, values)
            keywords: list[dict[str, object]] = [{}] * len(points)
            if keys is not None and role == "objective":
                words = [keys] if f.batch else keys
                keywords = [
                    {"key": jax.random.wrap_key_data(jax.numpy.asarray(w), impl="threefry2x32")}
                    for w in words
                ]
            inputs = [((point, *args), k) for point, k in zip(points, keywords, strict=True)]
            calls.append(
                Call(role, f.function, f.batch, inputs, self._x64, self.problem.objectives)
            )
        return calls

    def trials(self, reply: Reply) -> dict[int, Trial]:
        """What a reply says of each of its rows."""
        rows, scores, count = reply.rows, reply.scores, len(reply.rows)
        seconds = reply.seconds / count
        if isinstance(scores, Failure):
            self.first_error = self.first_error or scores.error
            return dict.fromkeys(rows, Trial(math.nan, None, None, scores.message, seconds))
        values = scores.get("objective", [[math.nan]] * count)
        more = (scores.get(name, [None] * count) for name in (*CONSTRAINTS, "info"))
        return {
            row: Trial(value if value[1:] else value[0], below, equal, None, seconds, info or None)
            for row, value, below, equal, info in zip(rows, values, *more, strict=True)
        }


def _parallel(n_jobs: int | None, timeout: float | None, noisy: bool) -> "joblib.Parallel | None":
    """A `joblib.Parallel`, or None for one worker."""
    import joblib

    if (count := joblib.effective_n_jobs(n_jobs)) == 1:
        return None
    active, _ = joblib.parallel.get_active_backend()
    backend, streams = None, active.supports_return_generator
    # A forked worker can neither use JAX, as a key needs, nor have a child to time out.
    if isinstance(active, joblib.parallel.MultiprocessingBackend) and (timeout or noisy):
        backend, streams, n_jobs = "threading" if timeout else "loky", True, count
    return joblib.Parallel(
        n_jobs,
        backend=backend,
        return_as="generator_unordered" if streams else "list",
        batch_size=1,
        pre_dispatch="n_jobs",
        prefer="threads" if timeout else None,  # Each has a child process already.
    )
