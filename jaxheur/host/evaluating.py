"""Driving a search with a problem's Python functions: each candidate once, in parallel, on time."""

import contextlib
import functools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import jax
import joblib
import numpy as np

from jaxheur.core import draws, precision
from jaxheur.engine.objective import Outcome
from jaxheur.engine.problem import Problem
from jaxheur.host import calling
from jaxheur.host.calling import Call, Failure, Reply
from jaxheur.host.identity import fingerprint
from jaxheur.host.python_objective import functions_of
from jaxheur.host.search import Search
from jaxheur.host.trials import candidates, told_rows
from jaxheur.store import codec
from jaxheur.store.journal import Evaluation, Journal

_NOISE_STREAM = np.uint32(0xFFFFFFFF)


def finish(
    search: Search,
    problem: Problem,
    *,
    journal: Journal | None = None,
    time_limit: float | None = None,
    report: Callable[[float], None] = lambda done: None,
) -> int:
    """Run the search to its end. Returns how many candidates the objective was called for.

    `report` is told how many are done.
    """
    deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
    with contextlib.ExitStack() as resources:
        if journal is not None:
            resources.enter_context(journal.opened())
        evaluator = _Evaluator(search, problem, journal, resources)
        while not search.done:
            evaluator.advance(deadline, report)
            search.done |= time.monotonic() > deadline
    return evaluator.calls


def journal_of(problem: Problem, folder: Any) -> Journal:
    """The journal in a folder, which opens only if it is new or of this problem."""
    identity = {
        "objective": fingerprint(problem),
        "args": joblib.hash(problem.args),
        "space": joblib.hash(str(codec.space_data(problem.space))),
    }
    return Journal(folder, identity)


def _retried(earlier: Evaluation, timeout: float | None) -> bool:
    """Whether an evaluation timed out, and would now be given longer."""
    timed_out = earlier.error == calling.too_late(earlier.seconds).message
    return timed_out and (timeout is None or timeout > earlier.seconds)


class _Evaluator:
    def __init__(
        self, search: Search, problem: Problem, journal: Any, resources: contextlib.ExitStack
    ) -> None:
        self.search, self.problem, self.journal = search, problem, journal
        self.functions = functions_of(problem)
        self.calls, self.first_error = 0, None
        self.x64 = precision.real() == np.float64
        self.known: dict[bytes, Evaluation] = {}

        def first_given(name: str) -> Any:
            return next(filter(None, (getattr(f, name) for f in self.functions.values())), None)

        timeout, n_jobs = first_given("timeout"), first_given("n_jobs")
        self.run = functools.partial(calling.run_within, timeout) if timeout else calling.run
        self.batch, self.parallel = self.functions["objective"].batch, None
        if not self.batch and joblib.effective_n_jobs(n_jobs) > 1:
            parallel = joblib.Parallel(
                n_jobs,
                return_as="generator_unordered",
                batch_size=1,
                pre_dispatch="n_jobs",
                prefer="threads" if timeout else None,  # Each has a child process already.
            )
            self.parallel = resources.enter_context(parallel)
        if journal:
            self.known = {name: e for name, e in journal.read() if not _retried(e, timeout)}

    def advance(self, deadline: float, report: Callable[[float], None]) -> None:
        """One generation, or as much of it as is started before the deadline."""
        values, done = self.search.propose(), len(self.search.trials)
        keys = self._noise_keys(done, len(values))
        names = [row.tobytes() for row in (values if keys is None else np.hstack([values, keys]))]
        first_rows = dict(zip(reversed(names), reversed(range(len(names))), strict=True))
        fresh = sorted(row for name, row in first_rows.items() if name not in self.known)
        # A broken objective is to be mended and run again, so its failures are not kept.
        unrecorded: list[bytes] = []
        works = done > 0
        for count, (rows, reply) in enumerate(self._replies(values, keys, fresh, deadline), 1):
            unrecorded += (new := [names[row] for row in rows])
            self.known.update(zip(new, self._evaluations(reply, len(rows)), strict=True))
            self.calls += len(rows)
            works = works or not isinstance(reply.scores, Failure)
            if self.journal and works:
                self.journal.append([(name, self.known[name]) for name in unrecorded])
                unrecorded.clear()
            report(done + count * len(rows))
        reached = next((row for row in fresh if names[row] not in self.known), len(names))
        if reached == 0:  # The deadline passed while these were being proposed.
            return
        self._absorb([self.known[name] for name in names[:reached]], fresh)
        report(done + reached)

    def _absorb(self, evaluations: list[Evaluation], fresh: list[int]) -> None:
        value, inequality, equality, errors, seconds = zip(*evaluations, strict=True)
        earlier = self.search.trials.outcome
        if earlier is None and self.first_error and np.isnan(value).all():
            self.first_error.add_note("The whole first population failed; this was the first.")
            raise self.first_error
        constraints = {
            role: told_rows(role, rows, earlier)
            for role, rows in (("inequality", inequality), ("equality", equality))
            if role in self.functions
        }
        reused = np.ones(len(value), bool)
        reused[[row for row in fresh if row < len(value)]] = False
        self.search.absorb(
            Outcome(np.array(value), **constraints),
            error=np.array(errors, object),
            seconds=np.array(seconds),
            reused=reused,
        )

    def _replies(
        self, values: np.ndarray, keys: Any, fresh: list[int], deadline: float
    ) -> Iterable[tuple[list[int], Reply]]:
        def tasks() -> Iterator[tuple[Any, ...]]:
            for rows in filter(None, [fresh] if self.batch else ([row] for row in fresh)):
                # The very first candidate is always evaluated, so that there is a result.
                if time.monotonic() > deadline and (rows[0] or self.search.bests):
                    return
                yield rows, self.run, self._calls(values[rows], keys, rows)

        if self.parallel is None:
            return (calling.labelled(*task) for task in tasks())
        return self.parallel(joblib.delayed(calling.labelled)(*task) for task in tasks())

    def _calls(self, values: np.ndarray, keys: Any, rows: list[int]) -> list[Call]:
        space, args = self.problem.space, () if self.problem.args is None else (self.problem.args,)
        calls = []
        for role, f in self.functions.items():
            points = [space.candidate(values.copy())] if f.batch else candidates(space, values)
            keywords: list[dict[str, Any]] = [{}] * len(points)
            if keys is not None and role == "objective":
                words = [keys[rows]] if f.batch else keys[rows]
                keywords = [
                    {"key": jax.random.wrap_key_data(w, impl="threefry2x32")} for w in words
                ]
            inputs = [((point, *args), k) for point, k in zip(points, keywords, strict=True)]
            calls.append(Call(role, f.function, f.batch, inputs, self.x64))
        return calls

    def _evaluations(self, reply: Reply, count: int) -> list[Evaluation]:
        scores, seconds = reply.scores, reply.seconds / count
        if isinstance(scores, Failure):
            self.first_error = self.first_error or scores.error  # type: ignore[assignment]
            return [Evaluation(math.nan, None, None, scores.message, seconds)] * count
        constraints = (
            scores[role].tolist() if role in scores else [None] * count
            for role in ("inequality", "equality")
        )
        rows = zip(scores["objective"].ravel().tolist(), *constraints, strict=True)
        return [Evaluation(value, below, equal, None, seconds) for value, below, equal in rows]

    def _noise_keys(self, done: int, count: int) -> np.ndarray | None:
        """The words of a key for each evaluation of a noisy objective."""
        if not self.problem.noisy:
            return None
        numbers = np.arange(done, done + count, dtype=np.uint32)
        with np.errstate(over="ignore"):
            return np.stack(draws.threefry(self.search.key, (numbers, _NOISE_STREAM)), axis=1)
