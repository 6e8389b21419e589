"""scikit-learn's dicts of lists and SciPy distributions, as a space."""

import itertools
import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from jaxheur.spaces import Choice, Int, Real, Space
from jaxheur.spaces.parameters import Parameter

BRANCH = "branch"
TAIL = 1e-4
"""The probability that is cut off each end of a distribution that may have no bounds."""
DRAWS = 4096

Pick = tuple[int, tuple[float, ...]]
"""A candidate: the number of its dict, and a value on each of that one's axes."""


class _Axis(NamedTuple):
    """What is searched for one parameter, and how its value follows from that."""

    parameter: Parameter
    decode: Callable[[Any], object] = lambda value: value
    settle: Callable[[float], float] = lambda value: value
    """Comes before `decode`, and maps points that give the same value to the same number."""


class Distributions:
    """One dict of parameters, or several, of which each candidate uses one."""

    def __init__(self, given: object, random: np.random.RandomState) -> None:
        given = given.parameters if isinstance(given, Space) else given
        branches: Any = [given] if isinstance(given, Mapping) else given
        is_list = isinstance(branches, list | tuple) and len(branches) > 0
        if not is_list or not all(isinstance(branch, Mapping) for branch in branches):
            raise ValueError(
                "space must be a jh.Space, a dict of lists and distributions, or a list of such "
                f"dicts; got {given!r}."
            )
        self._branches = [{name: _axis(name, d, random) for name, d in b.items()} for b in branches]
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

    def pick(self, point: Mapping[str, float]) -> Pick:
        """The part of a point of the space that matters."""
        number = int(point.get(BRANCH, 0))
        axes = self._branches[number].items()
        return number, tuple(axis.settle(point[f"{name} ({number})"]) for name, axis in axes)

    def settings(self, pick: Pick) -> dict[str, object]:
        """The estimator's parameters."""
        number, values = pick
        axes = zip(self._branches[number].items(), values, strict=True)
        return {name: axis.decode(value) for (name, axis), value in axes}


def _axis(name: str, given: object, random: np.random.RandomState) -> _Axis:
    if isinstance(given, Real | Int):
        return _Axis(given)
    if hasattr(given, "ppf") or hasattr(given, "icdf"):
        return _distribution(name, given)
    if hasattr(given, "rvs"):
        return _sampled(given, random)
    options = given.options if isinstance(given, Choice) else given
    if not isinstance(options, list | tuple | range | np.ndarray) or not len(options):
        raise ValueError(
            f"space[{name!r}] must be a list of options, a SciPy distribution, or a jh.Real, "
            f"jh.Int or jh.Choice; got {given!r}."
        )
    are_numbers = all(isinstance(option, numbers.Real) for option in options)
    if are_numbers and not isinstance(given, Choice):  # Sorted, so that near options are alike.
        return _Axis(Int(0, len(options) - 1), sorted(options).__getitem__)
    return _Axis(Choice(range(len(options))), options.__getitem__)


def _distribution(name: str, given: Any) -> _Axis:
    """A distribution, searched by its quantiles unless a `Real` or an `Int` is the same."""
    quantile = given.ppf if hasattr(given, "ppf") else given.icdf
    try:
        middle = np.asarray(quantile(0.5), float).item()
    except (TypeError, ValueError):  # It lacks parameters, or has an array of them.
        middle = math.nan
    if not math.isfinite(middle):
        raise ValueError(
            f"space[{name!r}] must be a distribution of one number, with valid parameters, as in "
            f"stats.randint(1, 10); got {given!r}."
        )
    family = getattr(given, "dist", given)
    # The type matters: an estimator may read 1 as a count and 1.0 as a share.
    lists_floats = hasattr(family, "xk") and family.xk.dtype.kind == "f"
    is_whole = all(quantile(share) % 1 == 0 for share in (0.5, 1 / math.pi, 1 / math.sqrt(2)))
    kind, cast = type(family), int if is_whole and not lists_floats else float
    lower, upper = map(float, given.support()) if hasattr(given, "support") else (0.0, 0.0)
    if kind is type(stats.randint) and cast is int:
        return _Axis(Int(int(lower), int(upper)))
    if kind is type(stats.uniform):
        return _Axis(Real(lower, upper))
    # Shifted by `loc`, it is no longer uniform in the logarithm.
    if (
        kind is type(stats.loguniform)
        and lower > 0
        and math.isclose(middle / lower, upper / middle)
    ):
        return _Axis(Real(lower, upper, log=True))
    return _Axis(Real(TAIL, 1 - TAIL), settle=lambda share: cast(quantile(share)))


def _sampled(given: Any, random: np.random.RandomState) -> _Axis:
    """A distribution that can only be drawn from, searched by the quantiles of a sample."""
    draws = [given.rvs(random_state=random) for _ in range(DRAWS)]
    if all(isinstance(draw, numbers.Real) for draw in draws):
        draws.sort()
    # Equal draws lie side by side and count as one candidate.
    first: dict[str | int, int] = {}
    keys = (repr(d) if isinstance(d, numbers.Real | str | tuple) else id(d) for d in draws)
    places = sorted(first.setdefault(key, place) for place, key in enumerate(keys))
    return _Axis(Real(0, 1), draws.__getitem__, lambda share: places[round(share * (DRAWS - 1))])
