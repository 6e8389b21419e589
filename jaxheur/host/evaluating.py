"""Driving a search with a problem's Python functions: each candidate once, in parallel, on time."""

import contextlib
import math
import time
from collections.abc import Callable, Generator

from jaxheur.engine.problem import Problem
from jaxheur.host.evaluator import Evaluator
from jaxheur.host.identity import content_hash, fingerprint, in_format_1, pickle_hash
from jaxheur.host.python_objective import is_asynchronous
from jaxheur.host.search import Search
from jaxheur.host.streaming import Stream
from jaxheur.store import codec
from jaxheur.store.files import File
from jaxheur.store.fingerprints import Fingerprint
from jaxheur.store.journal import Journal


def generations(
    search: Search,
    problem: Problem,
    *,
    journal: Journal | None = None,
    search_name: str = "",
    recheck: bool = True,
    time_limit: float | None = None,
    report: Callable[[float], None] = lambda done: None,
) -> Generator[int, None, None]:
    """Run the search. Yields after each generation how many candidates have been called for.

    The journal's evaluations with the same seed and `search_name` count against the budget.
    Without `recheck`, the caller has checked that the functions still give them. `report` is told
    how many are done.
    """
    deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
    with contextlib.ExitStack() as resources:
        evaluator = Evaluator(search, problem, deadline, report)
        if journal is not None:
            evaluator.resume(journal, search_name, recheck, resources)
        resources.enter_context(evaluator.workers)
        while not search.done and (evaluator.replay.remains or not is_asynchronous(problem)):
            evaluator.advance()
            yield evaluator.calls
        if not search.done:
            for _ in resources.enter_context(contextlib.closing(Stream(evaluator).generations())):
                yield evaluator.calls
            yield evaluator.calls


def journal_of(problem: Problem, folder: File) -> Journal:
    """The journal in a folder, which opens only if it is new or of this problem."""
    identity: dict[str, Fingerprint] = {
        "objective": fingerprint(problem),
        "args": content_hash(problem.args),
        "number of objectives": str(problem.objectives),
        "space": pickle_hash(str(codec.space_data(problem.space))),
    }
    return Journal(folder, identity, formerly=lambda: in_format_1(problem))
