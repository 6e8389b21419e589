"""The parts of a `Space`: what each is, apart from its bounds, and when it exists."""

import dataclasses
import functools
import math
from collections.abc import Iterator, Mapping, Set
from typing import Any, TypeAlias

import jax
import numpy as np

from jaxheur.core.checks import is_traced, unknown, whole
from jaxheur.core.domain import MOST_GENES, Domain
from jaxheur.core.types import Array, PyTree, Shape
from jaxheur.spaces import conditions
from jaxheur.spaces.box import Box
from jaxheur.spaces.conditions import Clauses
from jaxheur.spaces.discrete import Binary, Permutation
from jaxheur.spaces.parameters import Choice, Int, Parameter, Real
from jaxheur.spaces.when import Levels, When

Member: TypeAlias = "Parameter | Domain | Mapping[str, Member]"
"""What a `Space` holds under a name."""
Path = tuple[str, ...]
DEEPEST = 64


@dataclasses.dataclass(frozen=True)
class Part:
    """A parameter, a vector or a nested space. It is static, so it lacks the bounds that may vary.

    A gene's *level* is its number, the count of its steps, or the position of its option.
    """

    path: Path
    kind: type | None
    """The class that it was given as. None for a nested space, whose own parts follow it."""
    form: "Parameter | jax.tree_util.PyTreeDef | None"
    size: int
    when: When | None
    own: tuple[tuple[str, Levels], ...] = ()
    """`when`, in levels."""
    clauses: Clauses = ()
    """All that must hold for it to be active. A parent is known by its place among the parts."""

    @functools.cached_property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def shape(self) -> Shape:
        return self.form.shape if isinstance(self.form, Parameter) else (self.size,)

    def bounded(self, least: Array, most: Array) -> Parameter | Domain:
        """What it was made from, given the range of its genes' levels."""
        form = self.form
        if isinstance(form, jax.tree_util.PyTreeDef):
            vector: Domain = form.unflatten([least, most])
            return vector
        assert form is not None
        if isinstance(form, Choice) or form.step:
            return form
        cast = int if isinstance(form, Int) else float
        return dataclasses.replace(form, lower=cast(least[0]), upper=cast(most[0]))

    def read(self, values: Array, start: int) -> PyTree:
        """Its entry in a candidate, from the values that begin at `start`."""
        if not self.shape:
            own = values[..., start]
        else:
            own = values[..., start : start + self.size].reshape(values.shape[:-1] + self.shape)
        if isinstance(self.form, Parameter):
            return self.form.candidate(self.name, own)
        return self._vector.candidate(own.copy())

    def values_of(self, label: str, given: object, least: Array, most: Array) -> Array:
        """The inverse of `read`, for a start point. Raises if it is outside."""
        if isinstance(self.form, Parameter):
            return self.form.values_of(label, given, least[0], most[0]).ravel()
        try:
            points = self._vector.replace(lower=least, upper=most).encode(given)
        except ValueError as error:
            raise ValueError(str(error).replace("x0", label, 1)) from None
        if len(points) > 1:
            raise ValueError(f"{label} must be one point; list several points as dicts.")
        return points[0]

    @property
    def _vector(self) -> Domain:
        vector = self.bounded(*np.broadcast_to(0.0, (2, self.size)))
        assert isinstance(vector, Domain)
        return vector


def parts_of(members: Mapping[str, Member]) -> tuple[list[Part], np.ndarray, np.ndarray]:
    """The parts in the order given, and the least and the most level of each gene."""
    parts, ranges, genes = [], [np.zeros((2, 0))], 0
    for part, levels in _walked(members, ()):
        if len(part.path) > DEEPEST:
            raise ValueError(f"Space: {part.path[0]!r} nests more than {DEEPEST} deep.")
        genes = whole("Space: the number of variables", genes + part.size, 0, MOST_GENES)
        parts.append(part)
        ranges.append(np.broadcast_to(np.array(levels, float).T, (part.size, 2)).T)
    parts = _with_conditions(parts)
    # Spaces that differ only in bounds share their programs. A parent's count for its conditions.
    parents = {parent for part in parts for parent, _ in part.clauses}
    for place, part in enumerate(parts):
        if isinstance(part.form, Real | Int) and not part.form.step and place not in parents:
            blank = dataclasses.replace(part.form, lower=1, upper=1)
            parts[place] = dataclasses.replace(part, form=blank)
    least, most = np.concatenate(ranges, axis=1)
    return parts, least, most


def _walked(members: object, above: Path) -> Iterator[tuple[Part, object]]:
    if not isinstance(members, Mapping) or not members:
        lacking = f" {'.'.join(above)!r} has none." if above else ""
        raise ValueError(
            f'Space takes a dict of parameters, as in {{"C": jh.Real(0, 1)}}.{lacking}'
        )
    for name, member in members.items():
        path, when = (*above, name), getattr(member, "when", None)
        is_nested = isinstance(member, Domain) and member.kind == "mixed"
        is_known = is_nested or isinstance(member, Mapping | Parameter | Box | Binary | Permutation)
        if not isinstance(name, str) or not is_known:
            raise ValueError(
                f"Space: {name!r} must be a name with a jh.Real, jh.Int, jh.Choice, jh.Box, "
                f"jh.Binary, jh.Permutation or jh.Space, got {member!r}."
            )
        if is_nested or isinstance(member, Mapping):
            yield Part(path, None, None, 0, when), (0, 0)
            yield from _adopted(member, path) if is_nested else _walked(member, path)
        elif isinstance(member, Parameter):
            yield Part(path, type(member), member, math.prod(member.shape), when), member.levels
        else:
            _check_vector(".".join(path), member)
            part = Part(path, type(member), jax.tree.structure(member), member.dim, when)
            yield part, (member.lower, member.upper)


def _adopted(space: Any, above: Path) -> Iterator[tuple[Part, object]]:
    """The parts of a `Space` that is already built. That class imports this module."""
    for part, start in zip(space.genome.parts, space.genome.starts, strict=False):
        levels = space.least[start : start + part.size], space.most[start : start + part.size]
        form = part.bounded(*levels) if isinstance(part.form, Parameter) else part.form
        yield Part(above + part.path, part.kind, form, part.size, part.when), levels


def _check_vector(name: str, vector: Domain) -> None:
    if not vector.bounded:
        raise ValueError(f"Space: {name!r} is Unbounded, but every part needs bounds. Use a Box.")
    if getattr(vector, "start", None) is not None:
        raise ValueError(f"Space: the Box {name!r} cannot have start= here. Give the run an x0=.")
    if is_traced(vector):
        raise ValueError(f"Space: the bounds of {name!r} are traced. Build the Space outside jit.")


def _with_conditions(parts: list[Part]) -> list[Part]:
    places = {part.path: place for place, part in enumerate(parts)}
    named: dict[str, int] = {}
    for place, part in enumerate(parts):
        if part.size and named.setdefault(part.name, place) != place:
            raise ValueError(f"Space: two parts would have the column {part.name!r}. Rename one.")
    own: list[Clauses] = []
    for part in parts:
        scope, clauses = part.path[:-1], []
        for name, wanted in (part.when or {}).items():
            parent = named.get(".".join([*scope, name]))
            if parent is None or parts[parent].path[: len(scope)] != scope:
                beside = (p.path for p in parts if p.size and p.path[: len(scope)] == scope)
                error = unknown("name", name, (".".join(path[len(scope) :]) for path in beside))
                outer = " For an outer choice, give the nested Space a when=." * bool(scope)
                raise ValueError(f"Space: when= of {part.name!r}: {error}{outer}")
            clauses.append((parent, _levels(part, parts[parent], wanted)))
        own.append(tuple(clauses))
    holder = {place: places[path[:-1]] for path, place in places.items() if len(path) > 1}
    closed = conditions.closed(own, holder, [part.name for part in parts])
    return [
        dataclasses.replace(
            part,
            own=tuple(zip(part.when or (), (Levels(levels) for _, levels in its), strict=True)),
            clauses=clauses,
        )
        for part, its, clauses in zip(parts, own, closed, strict=True)
    ]


def _levels(part: Part, parent: Part, wanted: Any) -> tuple[int, ...]:
    """The levels of a parent that one entry of `when=` names."""
    label, form = f"Space: when= of {part.name!r}", parent.form
    if not isinstance(form, Parameter) or form.shape or (type(form) is Real and not form.step):
        raise ValueError(
            f"{label} names {parent.name!r}, which must be one Choice, Int, or Real with a step."
        )
    if isinstance(wanted, Levels):
        return tuple(wanted)
    itself = form.levels_of(wanted)
    is_several = isinstance(wanted, list | tuple | range | Set) or getattr(wanted, "ndim", 0) > 0
    if itself or not is_several:  # An option may be a list itself.
        options, found = [wanted], [itself]
    else:
        whole(f"{label}: the number of options", len(wanted), most=conditions.MOST_TERMS)
        options = wanted.tolist() if hasattr(wanted, "tolist") else list(wanted)
        found = [form.levels_of(option) for option in options]
    for option, levels in zip(options, found, strict=True):
        if not levels:
            raise ValueError(f"{label}: {parent.name!r} is never {option!r}. It is {form!r}.")
    return tuple(sorted({level for levels in found for level in levels}))
