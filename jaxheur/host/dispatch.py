"""Handing a search's candidates out in any number, and taking their results back in any order.

The engine works by generations. Its own candidates go out first. Once they are all out, a search
that does not wait proposes spares, and the algorithm adopts whatever comes back, a population
at a time.
"""

import collections
import dataclasses
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from jaxheur.algorithms.grid_search import GridSearch
from jaxheur.core.evaluation import Evaluation
from jaxheur.engine.setup import Setup
from jaxheur.host.observed import UnderWay
from jaxheur.host.search import Search
from jaxheur.host.trials import has_failed, outcome_of
from jaxheur.store.journal import Trial

SPARE, FOREIGN = -1, -2


@dataclasses.dataclass(eq=False)
class Ticket:
    """A candidate that the engine has not absorbed yet."""

    values: np.ndarray
    row: int
    """Its place in the current generation; else `SPARE`, or `FOREIGN` if it was not proposed."""
    trial: Trial | None = None
    reused: bool = False


Columns = Callable[[Sequence[Ticket]], dict[str, np.ndarray]]


class Dispatch:
    """The candidates of `search` that are out, and the results that wait for a generation."""

    def __init__(
        self, search: Search, tickets: Iterable[Ticket] = (), details: Columns | None = None
    ) -> None:
        self.search, self.details = search, details
        self.out: dict[Ticket, None] = {}
        self._named = collections.defaultdict[bytes, list[Ticket]](list)
        self._own: dict[int, Ticket] = {}
        self._spare, self._foreign = collections.deque[Ticket](), collections.deque[Ticket]()
        self._own_told = 0
        for ticket in tickets:
            self._enter(ticket)

    @property
    def inbox(self) -> list[Ticket]:
        """The results that the engine has not absorbed."""
        own = (ticket for ticket in self._own.values() if ticket.trial)
        return [*own, *self._foreign, *self._spare]

    @property
    def earlier(self) -> Evaluation | None:
        """The outcome that fixes how many constraints there are. A failure need not show that."""
        if (outcome := self.search.trials.outcome) is not None:
            return outcome
        trials = (ticket.trial for ticket in self.inbox)
        first = next((trial for trial in trials if trial and not has_failed(trial)), None)
        return first and outcome_of([first], self._objectives)

    @property
    def _objectives(self) -> int:
        return self.search.goals.count if self.search.goals else 1

    @property
    def held(self) -> int:
        """How many candidates are out or in the inbox."""
        return len(self.out) + self._own_told + len(self._spare) + len(self._foreign)

    @property
    def told(self) -> int:
        """How many results there are, absorbed or not."""
        return len(self.search.trials) + self.held - len(self.out)

    @property
    def unspent(self) -> int:
        """How much of the budget has not been handed out."""
        return 0 if self.search.done else self.search.left - self.held

    @property
    def done(self) -> bool:
        return self.search.done and not self.held

    @property
    def spare_room(self) -> int:
        """How many more candidates may go out that are not readings of a noisy search's leaders."""
        if not (reserved := self.search.rereadings_left):
            return self.unspent
        self.search.planned()
        return max(self.unspent - reserved + int(self.search.rereading[list(self._own)].sum()), 0)

    @property
    def open_rows(self) -> int:
        """How many of this generation's places have no candidate yet."""
        return len(self.search.planned()) - len(self._own)

    @property
    def awaited(self) -> str:
        """Why no more candidates can go out, although there is budget for them."""
        if self.search.waits:
            algorithm = self.search.setup.algorithm
            name, count = type(algorithm).__name__, algorithm.population
            return (
                f"{name} waits for all {count} candidates of a generation before it proposes more. "
                "A larger population keeps more workers busy, and the default does not wait."
            )
        return "A noisy search waits for the pending candidates before it reads the best again."

    def hand_out(self, count: int) -> list[Ticket]:
        """At most `count` more candidates."""
        if (count := min(count, self.unspent)) <= 0:
            return []
        search, tickets = self.search, list[Ticket]()
        planned, rereading, room = search.planned(), search.rereading, self.spare_room
        for row in np.flatnonzero(search.chosen).tolist():
            if len(tickets) < count and row not in self._own and (rereading[row] or room):
                tickets.append(Ticket(planned[row], row))
                self._enter(tickets[-1])
                room -= not rereading[row]
        if not search.waits and (lacking := min(count - len(tickets), room)):
            for values in search.spares(lacking, self._under_way()):
                tickets.append(Ticket(values, SPARE))
                self._enter(tickets[-1])
        return tickets

    def out_at(self, values: np.ndarray) -> Sequence[Ticket]:
        """Those that are out with just these values."""
        return self._named.get(_name(values), ())

    def take_back(self, ticket: Ticket, trial: Trial) -> None:
        """Note a result. `advance` passes it on."""
        if ticket in self.out:
            del self.out[ticket]
            self._named[name := _name(ticket.values)].remove(ticket)
            if not self._named[name]:
                del self._named[name]
        ticket.trial = trial
        self._enter(ticket)

    def advance(self) -> None:
        """Give the engine each generation that is complete, and at the end all that is left."""
        while not self.search.done and self.held and (tickets := self._generation()):
            self._absorb(tickets)
        if self.held and not (self.out or self.unspent):
            self.close()

    def close(self) -> None:
        """End the search with the results so far."""
        search, tickets = self.search, self.inbox
        for start in range(0, len(tickets), size := search.setup.algorithm.population):
            some = tickets[start : start + size]
            search.planned()
            if search.rereading[: len(some)].any():  # Those places are for the leaders alone.
                rest = tickets[start:]
                search.trials.add(_values(rest), self.outcome(rest), **self._details(rest))
                break
            self._absorb(some)
        self.out, self._own, self._own_told, search.done = {}, {}, 0, True
        for kept in (self._named, self._spare, self._foreign):
            kept.clear()

    def so_far(self) -> Search:
        """A copy of the search that has all the results."""
        if not (tickets := self.inbox):
            return self.search
        copy = Dispatch(self.search.copy(), map(dataclasses.replace, tickets), self.details)
        copy.close()
        copy.search.done = self.search.done
        return copy.search

    def move_to(self, setup: Setup) -> None:
        """Go on with another algorithm of the same population, which adopts all trials so far."""
        old, self.search = self.search, self.search.afresh(setup)
        if not old.state:
            self.search.pending, self.search.lost = old.pending, old.lost
            return
        for values, outcome in old.trials.since(0):
            self.search.planned()
            self.search.substitute(np.arange(len(values)), values)
            self.search.absorb(outcome)
        self._disown()

    def _disown(self) -> None:
        """The current generation is over, so those of its candidates that remain are spares."""
        for ticket in self._own.values():
            ticket.row = SPARE
            self._spare += [ticket] if ticket.trial else []
        self._own, self._own_told = {}, 0

    def _enter(self, ticket: Ticket) -> None:
        if ticket.row >= 0:
            self._own[ticket.row] = ticket
        if ticket.trial is None:
            self.out[ticket] = None
            self._named[_name(ticket.values)].append(ticket)
        elif ticket.row >= 0:
            self._own_told += 1
        else:
            (self._spare if ticket.row == SPARE else self._foreign).append(ticket)

    def _generation(self) -> list[Ticket] | None:
        """A result for each row, taken from the inbox, if it is time for that."""
        search, size = self.search, len(self.search.planned())
        rereading, starts = search.rereading, range(search.starts_due)
        if not (search.waits or search.state or self.earlier):
            return None
        claimed = 0
        # They take the places of candidates that are not out yet, but a grid must skip no cell.
        if self._foreign and not isinstance(search.setup.algorithm, GridSearch):
            for row in range(size - 1, len(starts) - 1, -1):
                if self._foreign and row not in self._own and not rereading[row]:
                    self._foreign[0].row, claimed = row, claimed + 1
                    self._enter(self._foreign.popleft())
        if claimed == size:
            search.forgive_stalls()
        if self._own_told < size:
            if search.waits or self.held - len(self.out) < size:
                return None
            if any(row not in self._own for row in starts):
                return None
        told = {row: ticket for row, ticket in self._own.items() if ticket.trial}
        if any(row not in told for row in np.flatnonzero(rereading).tolist()):
            return None
        self._own = {row: ticket for row, ticket in self._own.items() if row not in told}
        self._disown()
        return [told.get(row) or (self._foreign or self._spare).popleft() for row in range(size)]

    def _absorb(self, tickets: Sequence[Ticket]) -> None:
        search, values = self.search, _values(tickets)
        is_own = search.chosen[: len(values)] & (values == search.planned()[: len(values)]).all(1)
        if len(rows := np.flatnonzero(~is_own)):
            search.substitute(rows, values[rows])
        search.absorb(self.outcome(tickets), **self._details(tickets))

    def _under_way(self) -> UnderWay:
        told, width = self.inbox, self.search.space.dim
        pending = np.reshape([ticket.values for ticket in self.out], (-1, width))
        return UnderWay(pending, (_values(told), self.outcome(told)) if told else None)

    def outcome(self, tickets: Sequence[Ticket]) -> Evaluation:
        """What these scored, as arrays."""
        trials = [ticket.trial for ticket in tickets if ticket.trial]
        return outcome_of(trials, self._objectives, self.earlier)

    def _details(self, tickets: Sequence[Ticket]) -> dict[str, np.ndarray]:
        return self.details(tickets) if self.details else {}


def _name(values: np.ndarray) -> bytes:
    return np.asarray(values + 0.0).tobytes()  # The sum makes -0.0 a plain zero.


def _values(tickets: Sequence[Ticket]) -> np.ndarray:
    return np.stack([ticket.values for ticket in tickets])
