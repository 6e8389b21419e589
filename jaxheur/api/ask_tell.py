"""A search whose candidates the user evaluates."""

import os
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any, Self

import numpy as np

from jaxheur.api.defaults import usual_algorithm
from jaxheur.api.result import HISTORY_POINTS, Result, hosted_result
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.evaluation import Evaluation
from jaxheur.engine.budget import Budget
from jaxheur.engine.history import Recording
from jaxheur.engine.keys import key_words
from jaxheur.host.ask_tell_state import AskTellState, told_problem
from jaxheur.host.search import Search, prepare_hosted
from jaxheur.host.trials import candidates, told_rows


class AskTell:
    """Ask for candidates, evaluate them in any way, and tell what they scored.

    >>> search = AskTell([(-5, 5), (-5, 5)], jh.PSO(population=8), key=0, evaluations=400)
    >>> while not search.done:
    ...     search.tell([(x - 1) ** 2 + (y - 2) ** 2 for x, y in search.ask()])
    >>> search.result().x.round(1)
    array([1., 2.])

    The arguments are those of `Problem` and `solve`. The default algorithm is that of `minimize`
    for a `PythonObjective`. `constrained` says that constraint values will be told, so that an
    algorithm can choose its defaults to suit. With `noisy`, it asks for its leading points again.
    """

    def __init__(
        self,
        space: Any,
        algorithm: Algorithm | None = None,
        *,
        key: Any,
        generations: int | None = None,
        evaluations: int | None = None,
        maximize: bool = False,
        constrained: bool = False,
        noisy: bool = False,
        stop: Any = None,
        x0: Any = None,
        history: bool | int | str = True,
        optimum: float | None = None,
        tolerance: float = 1e-4,
        hints: Any = None,
    ) -> None:
        facts = {"maximize": maximize, "optimum": optimum, "tolerance": tolerance, "hints": hints}
        problem = told_problem(space, constrained, noisy=noisy, **facts)
        budget = Budget.of(generations, evaluations)
        recording = Recording.of(history, HISTORY_POINTS)
        if algorithm is None:
            algorithm = usual_algorithm(problem, budget, hosted=True, x0=x0)
        setup = prepare_hosted(problem, algorithm, budget, stop=stop, x0=x0)
        search = Search.start(problem.space, setup, key_words(key), x0)
        self._state = AskTellState(search, budget, recording, bool(constrained))

    @property
    def done(self) -> bool:
        """Whether the budget is spent or a stop rule is met."""
        return self._state.search.done

    def ask(self) -> list[Any]:
        """The next generation's candidates: the same ones, until they have been told."""
        if self.done:
            raise ValueError("The search is done, so there is nothing to ask. Call result().")
        values = self._state.search.propose()
        self._state.asked = True
        return candidates(self._state.search.space, values)

    def tell(self, values: Any, *, inequality: Any = None, equality: Any = None) -> None:
        """Report on the candidates that were asked for, in their order.

        Args:
            values: A number for each; None or NaN where the evaluation failed.
            inequality: For each, one value or a vector that is at most 0 if it is feasible.
            equality: For each, one value or a vector that is within `tolerance` of 0 if it is.
        """
        if not self._state.asked:
            raise ValueError(
                "tell() has no candidates to report on. Call ask() before each tell()."
            )
        count, earlier = len(self._state.search.proposed), self._state.search.trials.outcome
        told = {"value": _checked_values(values, count)}
        for role, rows in (("inequality", inequality), ("equality", equality)):
            if earlier is not None and (rows is None) != (getattr(earlier, role) is None):
                raise ValueError(f"Give {role}= to every tell() of a search, or to none.")
            if rows is not None:
                told[role] = told_rows(role, _one_each(role, rows, count), earlier)
        self._state.search.absorb(Evaluation(**told))
        self._state.asked = False

    def result(self) -> Result:
        """The result so far, with every evaluation in its `trials`."""
        if self._state.search.run is None:
            raise ValueError("There is no result yet. Call ask() and tell() first.")
        return hosted_result(self._state.search, self._state.recording)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the search to one file, at any moment, even between `ask` and `tell`."""
        from jaxheur.host import saving

        saving.save(Path(path).expanduser(), self._state)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        space: Any = None,
        algorithm: Algorithm | None = None,
        stop: Any = None,
    ) -> Self:
        """A saved search, which goes on as if it had never stopped. No stored code is run.

        `space`, `algorithm` and `stop` are needed only where they hold your own code or objects.
        """
        from jaxheur.host import saving

        loaded = object.__new__(cls)
        loaded._state = saving.load(Path(path).expanduser(), space, algorithm, stop)
        return loaded

    def __repr__(self) -> str:
        search = self._state.search
        spent = f"{len(search.trials):,} of {search.setup.evaluations:,} evaluations"
        return f"AskTell({type(search.setup.algorithm).__name__}, {spent})"


def _one_each(name: str, told: Any, count: int) -> Any:
    entries = np.atleast_1d(told) if hasattr(told, "__array__") else told
    in_order = isinstance(entries, Iterable) and not isinstance(entries, Mapping | Set | str)
    if not in_order or len(entries := list(entries)) != count:
        raise ValueError(
            f"{name} must list one entry for each of the {count} candidates that ask() gave; got "
            f"{len(entries) if in_order else repr(told)}. For a failed evaluation, give None."
        )
    return entries


def _checked_values(values: Any, count: int) -> np.ndarray:
    entries = _one_each("values", values, count)
    try:
        if not all(type(entry) in (float, np.float64) for entry in entries):
            entries = [None if np.ma.is_masked(entry) else entry for entry in entries]
        return np.array(entries, float).reshape(count)
    except (TypeError, ValueError):
        raise ValueError(
            f"values must be one number a candidate, or None for a failure; got {values!r}."
        ) from None
