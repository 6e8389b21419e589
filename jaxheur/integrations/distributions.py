"""scikit-learn's dicts of lists and SciPy distributions, as a space."""

import itertools
import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxheur.spaces import Choice, Int, Real, Space
from jaxheur.spaces.parameters import Parameter

BRANCH = "branch"
TAIL = 1e-4
"""The probability that is cut off each end of a distribution that may have no bounds."""

Pick = tuple[int, tuple[Any, ...]]
"""A candidate: the number of its dict, and a value on each of that one's axes."""


class _Axis(NamedTuple):
    """What is searched for one parameter, and how its value follows from that."""

    parameter: Parameter
    decode: Callable[[Any], Any] = lambda value: value


class Distributions:
    """One dict of parameters, or several, of which each candidate uses one."""

    def __init__(self, given: Any) -> None:
        given = given.parameters if isinstance(given, Space) else given
        branches = [given] if isinstance(given, Mapping) else given
        is_list = isinstance(branches, list | tuple) and len(branches) > 0
        if not is_list or not all(isinstance(branch, Mapping) for branch in branches):
            raise ValueError(
                "space must be a jh.Space, a dict of lists and distributions, or a list of such "
                f"dicts; got {given!r}."
            )
        self._branches = [{name: _axis(name, d) for name, d in b.items()} for b in branches]
        parameters = {
            f"{name} ({number})": axis.parameter
            for number, branch in enumerate(self._branches)
            for name, axis in branch.items()
        }
        if len(branches) > 1 or not parameters:
            parameters[BRANCH] = Choice(range(len(branches)))
        self.space = Space(parameters)

    def every_pick(self, most: int) -> list[Pick] | None:
        """All candidates, if there are at most so many."""
        parameters = [[axis.parameter for axis in branch.values()] for branch in self._branches]
        if any(isinstance(p, Real) for branch in parameters for p in branch):
            return None
        ranges = [[range(int(p.lower), int(p.upper) + 1) for p in branch] for branch in parameters]
        if sum(math.prod(map(len, branch)) for branch in ranges) > most:
            return None
        return [(n, v) for n, branch in enumerate(ranges) for v in itertools.product(*branch)]

    def pick(self, point: dict[str, Any]) -> Pick:
        """The part of a point of the space that matters."""
        number = point.get(BRANCH, 0)
        return number, tuple(point[f"{name} ({number})"] for name in self._branches[number])

    def settings(self, pick: Pick) -> dict[str, Any]:
        """The estimator's parameters."""
        number, values = pick
        axes = zip(self._branches[number].items(), values, strict=True)
        return {name: axis.decode(value) for (name, axis), value in axes}


def _axis(name: str, given: Any) -> _Axis:
    if isinstance(given, Real | Int):
        return _Axis(given)
    if hasattr(given, "ppf"):
        return _distribution(given)
    options = given.options if isinstance(given, Choice) else given
    if not isinstance(options, list | tuple | range | np.ndarray) or not len(options):
        raise ValueError(
            f"space[{name!r}] must be a list of options, a SciPy distribution, or a jh.Real, "
            f"jh.Int or jh.Choice; got {given!r}."
        )
    are_numbers = all(isinstance(option, numbers.Real) for option in options)
    if are_numbers and not isinstance(given, Choice):  # Neighbours in size behave alike.
        return _Axis(Int(0, len(options) - 1), sorted(options).__getitem__)
    return _Axis(Choice(range(len(options))), options.__getitem__)


def _distribution(frozen: Any) -> _Axis:
    family = getattr(frozen, "dist", frozen).name
    lower, upper = map(float, frozen.support())
    if family == "randint":
        return _Axis(Int(int(lower), int(upper)))
    if family in ("uniform", "loguniform", "reciprocal") and (family == "uniform" or lower > 0):
        return _Axis(Real(lower, upper, log=family != "uniform"))
    cast = int if hasattr(frozen, "pmf") else float
    return _Axis(Real(TAIL, 1 - TAIL), lambda quantile: cast(frozen.ppf(quantile)))
