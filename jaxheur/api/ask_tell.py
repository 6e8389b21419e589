"""A search whose candidates the user evaluates."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from jaxheur.api.defaults import taking_spares, usual_algorithm
from jaxheur.api.result import Result, hosted_result, recording_of
from jaxheur.api.told import Told, one_each, told_outcome
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.checks import whole
from jaxheur.core.types import ArrayLike, Numbers, PyTree
from jaxheur.engine.budget import MOST_EVALUATIONS, Budget
from jaxheur.engine.history import HistoryLike
from jaxheur.engine.keys import KeyLike, key_words
from jaxheur.engine.problem import SpaceLike
from jaxheur.engine.setup import checked_algorithm, with_archive
from jaxheur.engine.stopping import Stops
from jaxheur.host import matching
from jaxheur.host.ask_tell_state import AskTellState, told_problem
from jaxheur.host.dispatch import FOREIGN, Dispatch, Ticket
from jaxheur.host.search import Search, prepare_hosted
from jaxheur.host.trials import candidates, trials_of
from jaxheur.store.files import File


class AskTell:
    """Ask for candidates, evaluate them in any way, and tell what they scored.

    >>> search = AskTell([(-5, 5), (-5, 5)], jh.PSO(population=8), key=0, evaluations=400)
    >>> while not search.done:
    ...     search.tell([(x - 1) ** 2 + (y - 2) ** 2 for x, y in search.ask()])
    >>> search.result().x.round(1)
    array([1., 2.])

    Args:
        space: As for `Problem`, and so are `objectives`, `maximize`, `reference`, `optimum`,
            `tolerance` and `hints`.
        algorithm: By default, the one that `minimize` takes for a `PythonObjective`.
        key: As for `solve`, and so are the budget, `stop`, `x0`, `history` and `archive`.
        constrained: Constraint values will be told, so the defaults should suit constraints.
        noisy: Values vary between readings, so the leading points are asked for again.
    """

    def __init__(
        self,
        space: SpaceLike,
        algorithm: Algorithm | None = None,
        *,
        key: KeyLike,
        generations: int | None = None,
        evaluations: int | None = None,
        objectives: int = 1,
        maximize: bool | Sequence[bool] = False,
        reference: Numbers | None = None,
        archive: int | None = None,
        constrained: bool = False,
        noisy: bool = False,
        stop: Stops = None,
        x0: PyTree = None,
        history: HistoryLike = True,
        optimum: float | None = None,
        tolerance: float = 1e-4,
        hints: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        facts: dict[str, object] = {
            "maximize": maximize,
            "optimum": optimum,
            "tolerance": tolerance,
            "hints": hints,
        }
        facts |= {"objectives": objectives, "reference": reference}
        problem = told_problem(space, constrained, noisy=noisy, **facts)
        budget = Budget.of(generations, evaluations)
        recording = recording_of(history, problem)
        if is_default := algorithm is None:
            algorithm = usual_algorithm(problem, budget, hosted=True, x0=x0, stop=stop)
        algorithm = with_archive(checked_algorithm(algorithm), archive)
        setup = prepare_hosted(problem, algorithm, budget, stop=stop, x0=x0)
        search = Search.start(problem, setup, key_words(key), x0)
        search.is_default = is_default
        self._state = AskTellState(problem, Dispatch(search), budget, recording)

    @property
    def done(self) -> bool:
        """Whether the budget is spent or a stop rule is met, and all candidates have been told."""
        return self._state.dispatch.done

    @property
    def pending(self) -> list[PyTree]:
        """The candidates that have been handed out and not told, oldest first."""
        state = self._state
        if state.asked:
            return candidates(state.search.space, state.search.propose())
        return self._candidates(state.dispatch.out)

    def ask(self, n: int | None = None) -> list[PyTree]:
        """Candidates to evaluate.

        Args:
            n: At most so many more, while others may be out; none once the budget is handed out.
                An algorithm that needs its whole generation back gives fewer, and warns if it has
                none. Without `n`, it gives the `pending` candidates, or else the next generation.
        """
        state, dispatch = self._state, self._state.dispatch
        if n is None:
            if self.done:
                raise ValueError("The search is done, so there is nothing to ask. Call result().")
            if not dispatch.held:
                state.asked = True
            elif not dispatch.out:
                size = len(state.search.planned())
                dispatch.hand_out(size if state.search.waits else max(size - dispatch.held, 1))
            return self.pending
        n = whole("n", n, least=0, most=MOST_EVALUATIONS)
        state.issue_tickets()
        tickets = []
        if state.search.is_default and dispatch.unspent and n > dispatch.open_rows:
            usual = state.search.setup.algorithm
            if (other := taking_spares(usual)) is not usual:
                tickets = dispatch.hand_out(dispatch.open_rows)
                stop = list(state.search.setup.rules)
                dispatch.move_to(prepare_hosted(state.problem, other, state.budget, stop=stop))
        tickets += dispatch.hand_out(n - len(tickets))
        if n and not tickets and dispatch.unspent:
            warnings.warn(dispatch.awaited, stacklevel=2)
        return self._candidates(tickets)

    def tell(
        self,
        values: Told,
        *,
        candidates: Iterable[PyTree] | None = None,
        inequality: Told | None = None,
        equality: Told | None = None,
    ) -> None:
        """Report on some candidates.

        Args:
            values: A number for each, or a row of them for several objectives; None
                or NaN where the evaluation failed.
            candidates: Which they are, in any order; by default all that are `pending`. Points
                that the search did not propose count too, and come on top of its budget.
            inequality: For each, one value or a vector that is at most 0 if it is feasible.
            equality: For each, one value or a vector that is within `tolerance` of 0 if it is.
        """
        state, dispatch = self._state, self._state.dispatch
        if candidates is None and state.asked:
            count = len(state.search.propose())
            state.search.absorb(told_outcome(dispatch, count, values, inequality, equality))
            state.asked = False
            return
        state.issue_tickets()
        if candidates is not None:
            tickets = matching.tickets_for(dispatch, candidates)
        elif not (tickets := list(dispatch.out)):
            raise ValueError(
                "tell() has no candidates to report on. Call ask() before each tell(), or give "
                "candidates=."
            )
        if not tickets:
            one_each("values", values, 0)
            return
        outcome = told_outcome(dispatch, len(tickets), values, inequality, equality, is_part=True)
        state.make_room(sum(ticket.row == FOREIGN for ticket in tickets))
        for ticket, trial in zip(tickets, trials_of(outcome), strict=True):
            dispatch.take_back(ticket, trial)
        dispatch.advance()

    def result(self) -> Result:
        """The result so far, with every evaluation in its `trials`."""
        if (search := self._state.dispatch.so_far()).run is None:
            raise ValueError("There is no result yet. Call ask() and tell() first.")
        return hosted_result(search, self._state.recording)

    def _candidates(self, tickets: Iterable[Ticket]) -> list[PyTree]:
        space, rows = self._state.search.space, [ticket.values for ticket in tickets]
        return candidates(space, np.stack(rows)) if rows else []

    def save(self, path: File) -> None:
        """Write the search to one file, at any moment, even between `ask` and `tell`."""
        from jaxheur.host import saving

        saving.save(Path(path).expanduser(), self._state)

    @classmethod
    def load(
        cls,
        path: File,
        *,
        space: SpaceLike | None = None,
        algorithm: Algorithm | None = None,
        stop: Stops = None,
    ) -> Self:
        """A saved search, which goes on as if it had never stopped. No stored code is run.

        Args:
            path: The file that `save` wrote.
            space: The search's own. Needed only if it holds your own objects.
            algorithm: The search's own. Needed only if it holds your own code.
            stop: The search's own rules. Needed only if they hold your own code.
        """
        from jaxheur.host import saving

        loaded = object.__new__(cls)
        loaded._state = saving.load(Path(path).expanduser(), space, algorithm, stop)
        return loaded

    def __repr__(self) -> str:
        search, told = self._state.search, self._state.dispatch.told
        spent = f"{told:,} of {search.setup.evaluations:,} evaluations"
        return f"AskTell({type(search.setup.algorithm).__name__}, {spent})"
