"""Seeing one run through: its progress bar, callback, time limit and folder."""

import contextlib
import dataclasses
import math
import time
from collections.abc import Callable

from jaxheur.api.result import Result, hosted_result, result_of
from jaxheur.core.checks import within
from jaxheur.core.progress_bar import progress_bar
from jaxheur.core.status import Status
from jaxheur.core.types import Array, PyTree
from jaxheur.engine.driver import rounds
from jaxheur.engine.history import Recording, SaveAt
from jaxheur.engine.problem import Problem
from jaxheur.engine.setup import Setup
from jaxheur.engine.single import SingleRun
from jaxheur.host.search import Search
from jaxheur.store.files import File


@dataclasses.dataclass(frozen=True)
class Watch:
    """The arguments of `solve` that act between generations, and do not change them."""

    callback: Callable[[Result], object] | None = None
    time_limit: float | None = None
    out: File | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        if self.time_limit is not None:
            within("time_limit", self.time_limit, low=0)
        if self.callback is not None and not callable(self.callback):
            raise ValueError(f"callback must be a function of a Result, got {self.callback!r}.")

    def require_none(self) -> None:
        """Raise if any is given, as inside the user's own `jit`."""
        for name, given in vars(self).items():
            if given is not None and given is not False:
                raise ValueError(
                    f"{name}= needs Python between generations, so it cannot work inside jit, vmap "
                    "or scan. Call solve outside them."
                )

    def compiled(
        self, problem: Problem, setup: Setup, words: Array, warm: PyTree, recording: Recording
    ) -> Result:
        """Finish a run of a traced objective."""
        save_at = setup.save_at(recording)
        single = SingleRun(setup, words, warm, save_at, pauses=self.callback is not None)

        def result(cause: Status = Status.RUNNING) -> Result:
            if cause != Status.RUNNING and not single.finished:
                single.advance(0, cause)
            assert single.run is not None
            found = single.summary, single.run.search, single.history
            return result_of(problem, setup, *found, save_at if recording.is_on else None)

        with contextlib.ExitStack() as stack:
            report, save = stack.enter_context(self._bar(setup)), None
            if self.out is not None:
                from jaxheur.api.saved_run import saving  # Brings pydantic.

                with single.working():
                    save = stack.enter_context(saving(self.out, problem, single))
            limit = math.inf if self.time_limit is None else self.time_limit
            before = single.done
            for _ in rounds(single, single.pace, time.monotonic() + limit):
                report(int(single.summary.evaluations))
                if save:
                    save()
                if self._stops(save_at, before, single.done, single.finished, result):
                    return result(Status.STOPPED)
                before = single.done
            return result(Status.TIME_LIMIT)

    def hosted(self, problem: Problem, search: Search, recording: Recording, name: str) -> Result:
        """Finish a search of a Python objective. `name` tells it from others in its journal."""
        from jaxheur.host import evaluating  # A traced run does without its imports.

        journal = None if self.out is None else evaluating.journal_of(problem, self.out)
        save_at, calls, done, cause = search.setup.save_at(recording), 0, 0, Status.RUNNING

        def result(status: Status = Status.RUNNING) -> Result:
            return hosted_result(search, recording, status, calls=calls)

        with self._bar(search.setup) as report:
            generations = evaluating.generations(
                search,
                problem,
                journal=journal,
                search_name=name,
                time_limit=self.time_limit,
                report=report,
            )
            with contextlib.closing(generations):
                for calls in generations:  # noqa: B007
                    before, done = done, len(search.bests)
                    if self._stops(save_at, before, done, search.done, result):
                        cause = Status.STOPPED
                        break
        return result(cause)

    def _bar(self, setup: Setup) -> contextlib.AbstractContextManager[Callable[[float], None]]:
        return progress_bar(int(setup.evaluations), "evaluations", self.progress)

    def _stops(
        self, save_at: SaveAt, before: int, done: int, finished: bool, result: Callable[[], Result]
    ) -> bool:
        """Call back if a snapshot is new since generation `before`, and say whether to stop."""
        is_due = finished or save_at.taken(done) > save_at.taken(before)
        return bool(is_due and self.callback is not None and self.callback(result()))
