"""Calling a user's functions, on whichever worker gets the task. No JAX, so it starts quickly."""

import concurrent.futures
import contextlib
import functools
import math
import multiprocessing
import queue
import reprlib
import sys
import time
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import cloudpickle
import numpy as np

from jaxheur.core.evaluation import CONSTRAINTS, as_evaluation, given_twice, wrong_count
from jaxheur.host.returned import plain_info, real_numbers

if TYPE_CHECKING:
    from joblib.externals import loky

IDLE_SECONDS = 30


class Call(NamedTuple):
    """One function, and the inputs of each call that it takes to cover some candidates."""

    role: str
    function: Callable[..., object]
    batch: bool
    inputs: list[tuple[tuple[object, ...], dict[str, object]]]
    x64: bool
    """The caller's JAX setting, which other threads and processes do not inherit."""
    objectives: int = 1

    def __call__(self) -> list[object]:
        jax = sys.modules.get("jax")
        with jax.enable_x64(self.x64) if jax else contextlib.nullcontext():
            return [self.function(*arguments, **keywords) for arguments, keywords in self.inputs]


class Failure(NamedTuple):
    """An exception. One that cannot be sent back from a worker arrives as a RuntimeError."""

    error: BaseException

    @property
    def message(self) -> str:
        return f"{type(self.error).__name__}: {self.error}"

    def __reduce__(self) -> tuple[object, ...]:
        try:
            error = cloudpickle.loads(cloudpickle.dumps(self.error))
        except Exception:
            error = RuntimeError(self.message)
        error.add_note(f"On the worker:\n{''.join(traceback.format_tb(self.error.__traceback__))}")
        return _failure_from, (cloudpickle.dumps(error),)


def _failure_from(parcel: bytes) -> Failure:
    return Failure(cloudpickle.loads(parcel))


class Reply(NamedTuple):
    """For each role, a row of numbers a candidate, and for "info" a dict; or why there are none."""

    rows: list[int]
    """The candidates that it is for, since replies come back in any order."""
    scores: dict[str, list[Any]] | Failure
    seconds: float


def run(calls: list[Call], rows: list[int]) -> Reply:
    """Evaluate some candidates. An exception is a failure, but a wrong return type is raised."""
    began = time.perf_counter()
    try:
        returned = [call() for call in calls]
    except Exception as error:
        return Reply(rows, Failure(error), time.perf_counter() - began)
    scores: dict[str, list[Any]] = {}
    for call, pieces in zip(calls, returned, strict=True):
        for role, found in _by_role(call, pieces, len(rows)).items():
            if role in scores:
                raise given_twice(role)
            scores[role] = found
    return Reply(rows, scores, time.perf_counter() - began)


def _by_role(call: Call, pieces: list[object], count: int) -> dict[str, list[Any]]:
    """A row for each candidate, of all that a function returned. An objective may give them all."""
    if call.role != "objective":
        return {call.role: _rows(call, pieces, count)}
    evaluations = list(map(as_evaluation, pieces))
    found: dict[str, list[Any]] = {
        "objective": _rows(call, [each.value for each in evaluations], count)
    }
    for role in CONSTRAINTS:
        if all(getattr(each, role) is not None for each in evaluations):
            given = [getattr(each, role) for each in evaluations]
            found[role] = _rows(call._replace(role=role), given, count)
    info = [plain_info(each.info or {}, count if call.batch else None) for each in evaluations]
    return found | {"info": [outputs for some in info for outputs in some]}


def _rows(call: Call, pieces: list[object], count: int) -> list[list[float]]:
    first, is_objective = pieces[0], call.role == "objective"
    mend = "Reduce it, as with np.sum."
    if is_pair := is_objective and isinstance(first, tuple) and len(first) > call.objectives:
        mend = 'In place of (loss, aux), return jh.Evaluation(loss, info={"aux": aux}).'
    try:
        rows = real_numbers(call.role, first if call.batch else pieces)
    except TypeError:
        raise ValueError(
            f"The {call.role} must return real numbers, or NaN for a failure, but returned "
            f"{reprlib.repr(first)}.{f' {mend}' if is_pair else ''}"
        ) from None
    if is_objective and call.objectives > 1:
        mend = f"Return shape ({count}, {call.objectives}), or a tuple of one array an objective."
        rows = rows.T if call.batch and isinstance(first, tuple) else rows
        if rows.shape == (count,) and not np.isfinite(rows).any():  # A failure, or a penalty.
            return [[math.nan] * call.objectives] * count
    if rows.shape[:1] != (count,):
        is_one = is_objective and call.objectives == 1
        raise ValueError(
            f"The {call.role} must return one {'number' if is_one else 'row'} for each of "
            f"its batch of {count}, but returned shape {rows.shape}. {mend}"
        )
    if is_objective and rows.size != count * call.objectives:
        error = wrong_count(call.objectives, rows.shape[1:], "np")
        raise ValueError(f"{error} {mend}") if is_pair else error
    return list(rows.reshape(count, -1).tolist())


_idle_children: queue.SimpleQueue["loky.ProcessPoolExecutor"] = queue.SimpleQueue()
_staged: list[Callable[[], Reply]] = []


def run_within(timeout: float, calls: list[Call], rows: list[int]) -> Reply:
    """`run`, in a child process that is killed after `timeout` seconds, whatever it is doing."""
    from joblib.externals import loky

    late = Reply(rows, Failure(TimeoutError(f"no result within {timeout:g} s")), timeout)
    if multiprocessing.current_process().daemon:  # As Dask's workers are. It may have no child.
        pool = concurrent.futures.ThreadPoolExecutor(1)
        running = pool.submit(run, calls, rows)
        pool.shutdown(wait=False)  # A thread cannot be killed, so a late one is left behind.
        return running.result() if concurrent.futures.wait([running], timeout).done else late
    try:
        child, was_idle = _idle_children.get_nowait(), True
    except queue.Empty:
        child, was_idle = loky.ProcessPoolExecutor(1, timeout=IDLE_SECONDS), False
    with contextlib.ExitStack() as unless_finished:
        unless_finished.callback(child.shutdown, kill_workers=True)
        try:
            # Starting the child and importing what the function needs do not count as its time.
            child.submit(_stage, cloudpickle.dumps((calls, rows))).result()
        except loky.BrokenProcessPool:
            if not was_idle:
                raise
            return run_within(timeout, calls, rows)  # Ctrl-C kills idle children too.
        began, future = time.perf_counter(), child.submit(_run_staged)
        try:
            reply: Reply = future.result(timeout)
        except TimeoutError:
            return late
        except loky.BrokenProcessPool as crash:
            return Reply(rows, Failure(crash), time.perf_counter() - began)
        unless_finished.pop_all()
    _idle_children.put(child)
    return reply


def _stage(parcel: bytes) -> None:
    _staged[:] = [functools.partial(run, *cloudpickle.loads(parcel))]


def _run_staged() -> Reply:
    return _staged[0]()
