"""A search whose candidates the user evaluates."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import Self

import numpy as np

from jaxheur.api.defaults import usual_algorithm
from jaxheur.api.result import Result, hosted_result, recording_of
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.evaluation import Evaluation
from jaxheur.core.types import Array, ArrayLike, Numbers, PyTree
from jaxheur.engine.budget import Budget
from jaxheur.engine.history import HistoryLike
from jaxheur.engine.keys import KeyLike, key_words
from jaxheur.engine.problem import SpaceLike
from jaxheur.engine.setup import checked_algorithm, with_archive
from jaxheur.engine.stopping import Stops
from jaxheur.host.ask_tell_state import AskTellState, told_problem
from jaxheur.host.search import Search, prepare_hosted
from jaxheur.host.trials import candidates, told_rows
from jaxheur.store.files import File

Told = Iterable[Numbers | None] | Array
"""An entry for each candidate."""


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
        if algorithm is None:
            algorithm = usual_algorithm(problem, budget, hosted=True, x0=x0, stop=stop)
        algorithm = with_archive(checked_algorithm(algorithm), archive)
        setup = prepare_hosted(problem, algorithm, budget, stop=stop, x0=x0)
        search = Search.start(problem, setup, key_words(key), x0)
        self._state = AskTellState(search, budget, recording, bool(constrained))

    @property
    def done(self) -> bool:
        """Whether the budget is spent or a stop rule is met."""
        return self._state.search.done

    def ask(self) -> list[PyTree]:
        """The next generation's candidates: the same ones, until they have been told."""
        if self.done:
            raise ValueError("The search is done, so there is nothing to ask. Call result().")
        values = self._state.search.propose()
        self._state.asked = True
        return candidates(self._state.search.space, values)

    def tell(
        self, values: Told, *, inequality: Told | None = None, equality: Told | None = None
    ) -> None:
        """Report on the candidates that were asked for, in their order.

        Args:
            values: A number for each, or a row of them for several objectives; None
                or NaN where the evaluation failed.
            inequality: For each, one value or a vector that is at most 0 if it is feasible.
            equality: For each, one value or a vector that is within `tolerance` of 0 if it is.
        """
        if not self._state.asked:
            raise ValueError(
                "tell() has no candidates to report on. Call ask() before each tell()."
            )
        count, earlier = len(self._state.search.proposed), self._state.search.trials.outcome
        goals = self._state.search.goals
        told = {
            "value": _checked_rows(values, count, goals.count)
            if goals
            else _checked_values(values, count)
        }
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
        search = self._state.search
        spent = f"{len(search.trials):,} of {search.setup.evaluations:,} evaluations"
        return f"AskTell({type(search.setup.algorithm).__name__}, {spent})"


def _one_each(name: str, told: object, count: int) -> list[object]:
    entries = np.atleast_1d(np.asanyarray(told)) if hasattr(told, "__array__") else told
    if isinstance(entries, Iterable) and not isinstance(entries, Mapping | Set | str):
        if len(listed := list(entries)) == count:
            return listed
        told = len(listed)
    raise ValueError(
        f"{name} must list one entry for each of the {count} candidates that ask() gave; got "
        f"{told!r}. For a failed evaluation, give None."
    )


def _checked_values(values: Told, count: int) -> np.ndarray:
    if type(values) is np.ndarray and values.shape == (count,) and values.dtype.kind == "f":
        return values.astype(float)
    entries = _one_each("values", values, count)
    try:
        if not all(type(entry) in (float, np.float64) for entry in entries):
            entries = [None if np.ma.is_masked(entry) else entry for entry in entries]
        return np.array(entries, float).reshape(count)
    except (TypeError, ValueError):
        raise ValueError(
            f"values must be one number a candidate, or None for a failure; got {values!r}. "
            "For several, give AskTell objectives=."
        ) from None


def _checked_rows(values: Told, count: int, objectives: int) -> np.ndarray:
    rows = _one_each("values", values, count)
    with contextlib.suppress(ValueError):
        return told_rows("value", rows, Evaluation(np.zeros((0, objectives))))
    raise ValueError(
        f"values must be a row of {objectives} numbers a candidate, or None for a failure; got "
        f"{values!r}."
    )
