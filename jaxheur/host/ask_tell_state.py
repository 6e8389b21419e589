"""The state of a search that the user drives."""

import dataclasses
from typing import Any

from jaxheur.engine.budget import Budget
from jaxheur.engine.history import Recording
from jaxheur.engine.problem import Problem, SpaceLike, as_space
from jaxheur.host.python_objective import PythonObjective
from jaxheur.host.search import Search


@dataclasses.dataclass
class AskTellState:
    """A search, the settings that it does not hold itself, and whose turn it is."""

    search: Search
    budget: Budget
    recording: Recording
    constrained: bool
    asked: bool = False


def told_problem(space: SpaceLike, constrained: bool, **facts: Any) -> Problem:
    """A problem whose values are told. Its functions are stand-ins, and are never called."""
    inequality = float if constrained else None
    return Problem(
        PythonObjective(float), as_space(space), inequality=inequality, name="AskTell", **facts
    )
