"""Driving a search so that a free worker gets its next candidate at once."""

import contextlib
import itertools
import warnings
from collections.abc import Generator, Sequence

import numpy as np

from jaxheur.host.dispatch import Dispatch, Ticket
from jaxheur.host.evaluator import LOST, Evaluator, details_of
from jaxheur.host.replay import names_of
from jaxheur.host.search import Search
from jaxheur.host.trials import has_failed
from jaxheur.store.journal import Entry, Trial


class Stream:
    """The rest of an evaluator's search. Its results depend on the order in which calls finish."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator, self.search = evaluator, evaluator.search
        self.dispatch = Dispatch(self.search, details=_details)
        self.workers = evaluator.workers.free()
        self.numbers = itertools.count(len(self.search.trials))
        self.names: dict[int, bytes] = {}
        """The name of each running call, by its number."""
        self.waiting: dict[bytes, list[Ticket]] = {}
        self.failures: list[tuple[Ticket, Trial]] | None = None if self.search.state else []
        """Those before the first success. If none comes, the first error is raised."""
        self.success: Trial | None = None

    def generations(self) -> Generator[None, None, None]:
        """Yields at each generation but the last. Closing it keeps the calls that have finished."""
        search, dispatch = self.search, self.dispatch
        if self.workers.size > 1 and search.waits:
            warnings.warn(dispatch.awaited, stacklevel=2)
        with self.workers, contextlib.suppress(GeneratorExit):
            is_compiled = self.workers.size == 1
            while not dispatch.done:
                before = len(search.bests)
                if not self._hand_out():
                    if not is_compiled:
                        _rehearse(search)
                        is_compiled = True
                    if self.names:
                        self._collect()
                    elif self.failures:
                        self.evaluator.require_success([trial for _, trial in self.failures])
                        self._release()
                    else:
                        break
                dispatch.advance()
                self.evaluator.report(dispatch.told)
                if len(search.bests) > before and not search.done:
                    yield
        dispatch.close()

    def _hand_out(self) -> bool:
        """Start a call on each free worker. False if there was nothing to start."""
        evaluator, search, held = self.evaluator, self.search, self.dispatch.held
        free = self.workers.capacity - len(self.names)
        if self.failures is not None:
            free = min(free, max(search.setup.algorithm.population, self.workers.size) - held)
        # The very first candidate is always evaluated, so that there is a result.
        if evaluator.is_late():
            free = int(not held and not search.state)
        tickets = self.dispatch.hand_out(free)
        for ticket, number in zip(tickets, self.numbers, strict=False):
            keys = evaluator.noise_keys(number, 1)
            [name] = names_of(ticket.values[None], keys)
            if ticket.row >= 0 and search.lost[ticket.row]:
                self._take_back(ticket, LOST)
            elif name in self.waiting:
                ticket.reused = True
                self.waiting[name].append(ticket)
            elif name in evaluator.known:
                ticket.reused = True
                self._finish(name, [ticket], evaluator.known[name])
            else:
                self.names[number], self.waiting[name] = name, [ticket]
                self.workers.start(*evaluator.workers.task(ticket.values, keys, number))
        return bool(tickets)

    def _collect(self) -> None:
        evaluator, replies = self.evaluator, self.workers.replies()
        if evaluator.was_interrupted():
            raise KeyboardInterrupt
        for reply in replies:
            [(number, trial)] = evaluator.workers.trials(reply).items()
            name = self.names.pop(number)
            evaluator.known[name] = trial
            evaluator.calls += 1
            self._finish(name, self.waiting.pop(name), trial)

    def _finish(self, name: bytes, tickets: list[Ticket], trial: Trial) -> None:
        self.evaluator.write([Entry(name, trial, self.evaluator.tag)] * len(tickets))
        for ticket in tickets:
            self._take_back(ticket, trial)

    def _take_back(self, ticket: Ticket, trial: Trial) -> None:
        if not has_failed(trial):
            self.success = self.success or trial
            self.evaluator.require_constraints([self.success, trial])
            self._release()
        elif self.failures is not None:
            self.failures.append((ticket, trial))
            return
        self.dispatch.take_back(ticket, trial)

    def _release(self) -> None:
        failures, self.failures = self.failures, None
        for ticket, trial in failures or ():
            self._take_back(ticket, trial)


def _details(tickets: Sequence[Ticket]) -> dict[str, np.ndarray]:
    trials = [ticket.trial for ticket in tickets if ticket.trial]
    return details_of(trials, [ticket.reused for ticket in tickets])


def _rehearse(search: Search) -> None:
    """Compile the search's programs while the first calls run, on a copy with made-up values."""
    dispatch, count = Dispatch(search.afresh(search.setup)), search.goals and search.goals.count
    for _ in range(3):
        for ticket in dispatch.hand_out(2 * search.setup.algorithm.population):
            dispatch.take_back(ticket, Trial([0.0] * (count or 0) or 0.0, None, None, None, 0.0))
        dispatch.advance()
