"""scikit-learn's dicts of lists and SciPy distributions, as a space."""

import dataclasses
import itertools
import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from jaxheur.core.domain import Domain
from jaxheur.spaces import Choice, Int, Real, Space
from jaxheur.spaces.genome import Genome
from jaxheur.spaces.parameters import Parameter
from jaxheur.spaces.parts import DEEPEST, Part, Path

BRANCH = "branch"
TAIL = 1e-4
"""The probability that is cut off each end of a distribution that may have no bounds."""
DRAWS = 4096

Pick = tuple[float, ...]
"""A candidate, as its settled values in the space."""


class _Axis(NamedTuple):
    """What is searched for one parameter, and how its value follows from that."""

    parameter: Parameter | Domain
    decode: Callable[[Any], object] = lambda value: value
    settle: Callable[[float], float] | None = None
    """Comes before `decode`, and maps points that give the same value to the same number."""
    is_sorted: bool = False
    """Whether it is a list of numbers, in which near options are alike."""


class Distributions:
    """One dict of parameters, or several, each of which exists under one option of a choice."""

    def __init__(self, given: object, random: np.random.RandomState) -> None:
        given = given.parameters if isinstance(given, Space) else given
        branches: Any = [given] if isinstance(given, Mapping) else given
        is_list = isinstance(branches, list | tuple) and len(branches) > 0
        if not is_list or not all(isinstance(branch, Mapping | Space) for branch in branches):
            raise ValueError(
                "space must be a jh.Space, a dict of lists and distributions, or a list of such "
                f"dicts; got {given!r}."
            )
        self._random, self._axes = random, dict[Path, _Axis]()
        members: dict[str, Parameter | Domain] = {}
        is_one = len(branches) == 1 and bool(branches[0])
        for number, branch in enumerate(branches):
            if branch:
                when = None if is_one else {BRANCH: number}
                members[str(number)] = Space(
                    self._nested(branch, (str(number),)).parameters, when=when
                )
        self._named = Space(members | ({} if is_one else {BRANCH: Choice(range(len(branches)))}))
        # The search sees positions. Options may be estimators, which no program should be keyed on.
        parts = [self._by_position(part) for part in self._named.genome.parts]
        self.space = self._named.replace(genome=Genome(parts))

    def _nested(self, given: Mapping[str, object] | Space, above: Path) -> Space:
        if isinstance(given, Space):
            return given
        members = {}
        for name, entry in given.items():
            if isinstance(entry, Mapping) and entry and len(above) < DEEPEST:
                axis = _Axis(self._nested(entry, (*above, name)))
            else:
                axis = self._axes[*above, name] = _axis(name, entry, self._random)
            members[name] = axis.parameter
        return Space(members)

    def _by_position(self, part: Part) -> Part:
        form, axis = part.form, self._axes.get(part.path)
        if isinstance(form, Choice) and axis and axis.is_sorted:
            form = Int(0, form.upper)
        elif isinstance(form, Choice):
            form = Choice(range(len(form.options)), shape=form.shape)
        kind = type(form) if isinstance(form, Parameter) else part.kind
        return dataclasses.replace(part, form=form, kind=kind, when=None)

    def every_pick(self, most: int) -> list[Pick] | None:
        """All candidates, if there are at most so many."""
        space, genome = self.space, self.space.genome
        if not space.discrete.all() or genome.orders or not (branches := genome.branches(most)):
            return None
        picks: list[Pick] = []
        for levels, active in zip(*branches, strict=True):
            least, greatest = space.least.copy(), np.where(active, space.most, space.least)
            parents = list(genome.parents)
            least[parents] = greatest[parents] = levels[parents]
            ranges = [range(int(a), int(b) + 1) for a, b in zip(least, greatest, strict=True)]
            if len(picks) + math.prod(map(len, ranges)) > most:
                return None
            rows = np.array(list(itertools.product(*ranges)), float)
            picks += map(tuple, genome.values(rows).tolist())
        return picks

    def pick(self, point: Mapping[str, object]) -> Pick:
        """The values of a point of the space, equal for points that give the same settings."""
        values = self.space.typed(point)[0][0].tolist()
        for part, start in self.space.genome.leaves:
            if (axis := self._axes.get(part.path)) and axis.settle:
                values[start] = axis.settle(values[start])
        return tuple(values)

    def settings(self, pick: Pick) -> dict[str, object]:
        """The estimator's parameters. Nested names are joined as in a pipeline."""
        genome = self._named.genome
        entries, settings = genome.flattened(self._named.candidate(np.array(pick, float))), {}
        for part, _ in genome.leaves:
            if part.name in entries and part.path != (BRANCH,):
                axis, entry = self._axes.get(part.path), entries[part.name]
                settings["__".join(part.path[1:])] = axis.decode(entry) if axis else entry
        return settings


def _axis(name: str, given: object, random: np.random.RandomState) -> _Axis:
    if isinstance(given, Parameter | Domain):
        return _Axis(given)
    if hasattr(given, "ppf") or hasattr(given, "icdf"):
        return _distribution(name, given)
    if hasattr(given, "rvs"):
        return _sampled(given, random)
    if not isinstance(given, list | tuple | range | np.ndarray) or not len(given):
        raise ValueError(
            f"space[{name!r}] must be a list of options, a SciPy distribution, or a part of a "
            f"jh.Space; got {given!r}."
        )
    are_numbers = all(isinstance(option, numbers.Real) for option in given)
    return _Axis(Choice(sorted(given) if are_numbers else list(given)), is_sorted=are_numbers)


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
    return _Axis(Real(TAIL, 1 - TAIL), cast, lambda share: cast(quantile(share)))


def _sampled(given: Any, random: np.random.RandomState) -> _Axis:
    """A distribution that can only be drawn from, searched by the quantiles of a sample."""
    draws = [given.rvs(random_state=random) for _ in range(DRAWS)]
    if all(isinstance(draw, numbers.Real) for draw in draws):
        draws.sort()
    # Equal draws lie side by side and count as one candidate.
    first: dict[str | int, int] = {}
    keys = (repr(d) if isinstance(d, numbers.Real | str | tuple) else id(d) for d in draws)
    places = sorted(first.setdefault(key, place) for place, key in enumerate(keys))
    return _Axis(
        Real(0, 1),
        lambda place: draws[int(place)],
        lambda share: places[round(share * (DRAWS - 1))],
    )
