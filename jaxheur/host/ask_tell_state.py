"""The state of a search that the user drives."""

import dataclasses
from typing import Any

from jaxheur.engine.budget import Budget
from jaxheur.engine.history import Recording
from jaxheur.engine.problem import Problem, SpaceLike, as_space
from jaxheur.host.dispatch import Dispatch
from jaxheur.host.python_objective import PythonObjective
from jaxheur.host.search import Search


@dataclasses.dataclass
class AskTellState:
    """A search, the settings that it does not hold itself, and what is out."""

    problem: Problem
    dispatch: Dispatch
    budget: Budget
    recording: Recording
    asked: bool = False
    """Whether just one whole generation is out. That is usual, so it is spared the tickets."""

    @property
    def search(self) -> Search:
        return self.dispatch.search

    def issue_tickets(self) -> None:
        """Let a generation that was `asked` for come back piece by piece."""
        if self.asked:
            self.dispatch.hand_out(len(self.search.propose()))
            self.asked = False

    def make_room(self, count: int) -> None:
        """Prepare for so many points that the search did not propose."""
        search = self.search
        if count and search.done:
            raise ValueError(
                "The search is over, and takes only pending candidates. Start another AskTell, and "
                "tell it these points."
            )
        if count and not search.setup.reviews:
            search.prolong(count)
            self.budget = Budget(evaluations=int(search.setup.evaluations))
        elif count and count > (room := self.dispatch.spare_room - search.starts_due):
            raise ValueError(
                f"In a noisy search, points that it did not propose count against the budget, "
                f"which has room for {max(room, 0)} and not {count}. Start with more evaluations."
            )


def told_problem(space: SpaceLike, constrained: bool, **facts: Any) -> Problem:
    """A problem whose values are told. Its functions are stand-ins, and are never called."""
    inequality = float if constrained else None
    return Problem(
        PythonObjective(float), as_space(space), inequality=inequality, name="AskTell", **facts
    )
