"""Many small sweeps of the same problems, as the steps of a race are.

Each has other operators, problems and numbers of runs, so left alone each would compile anew.
"""

import collections
import contextlib
import contextvars
import dataclasses
from collections.abc import Collection, Hashable, Iterator, Sequence

from jaxheur.engine.objective import Objective, trace_all
from jaxheur.engine.problem import Problem
from jaxheur.sweeps.sharing import MOST_BRANCHES, Member

USUAL_SIZE = 4, 64
"""The runs of a group and the number of groups for which every sweep's blocks are sized."""


@dataclasses.dataclass
class _Series:
    precision: str
    objectives: dict[Problem, Objective | None]
    members: dict[Hashable, dict[Hashable, Member]]


_series: contextvars.ContextVar[_Series | None] = contextvars.ContextVar("series", default=None)


@contextlib.contextmanager
def series(precision: str, objectives: dict[Problem, Objective | None]) -> Iterator[None]:
    """Sweeps in this block use these traces, and the same programs as far as they can."""
    token = _series.set(_Series(precision, objectives, collections.defaultdict(dict)))
    try:
        yield
    finally:
        _series.reset(token)


def traced(problems: Collection[Problem], asked: str | None) -> tuple[str, list[Objective | None]]:
    """`trace_all`, unless a series has done that."""
    if (current := _series.get()) and all(problem in current.objectives for problem in problems):
        return current.precision, [current.objectives[problem] for problem in problems]
    return trace_all(problems, asked)


def sized_for(runs: int, groups: int) -> tuple[int, int]:
    """What to size a block for, given a group's runs and the number of groups."""
    return USUAL_SIZE if _series.get() else (runs, groups)


def with_earlier(members: Sequence[Member]) -> Sequence[Member]:
    """The members of one program, after those that it had in earlier sweeps of the series."""
    if (current := _series.get()) is None:
        return members
    known = current.members[members[0].frame]
    for member in members:
        known.setdefault(("objective", member.objective), member)
        known.setdefault(("algorithm", member.algorithm), member)
    return list(known.values()) if len(known) <= MOST_BRANCHES else members
