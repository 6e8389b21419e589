"""Grids of algorithm settings, and their division into what can share a program."""

import dataclasses
import json
import math
import numbers
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Self, TypeAlias, TypeVar, cast

import jax
import numpy as np
import pandas as pd

from jaxheur.core.algorithm import Algorithm
from jaxheur.core.checks import unknown, whole
from jaxheur.core.struct import Struct
from jaxheur.engine.budget import Budget
from jaxheur.engine.problem import Problem
from jaxheur.engine.setup import spec_of
from jaxheur.store import codec
from jaxheur.store.catalogue import RESERVED, label_column

T = TypeVar("T")

GridLike: TypeAlias = (
    Mapping[str, Iterable[object]] | Sequence[Mapping[str, object]] | pd.DataFrame | None
)
"""A `grid=` argument: lists of values by setting, or one configuration an item or row."""
MOST_CONFIGURATIONS = 10_000_000
UNSET = -1


@dataclasses.dataclass(frozen=True)
class Axis:
    """A grid key with its distinct values."""

    key: str
    path: tuple[str, ...]
    values: list[object]

    @property
    def data(self) -> list[object]:
        return [(codec.to_data if _is_number(v) else codec.settings_data)(v) for v in self.values]


@dataclasses.dataclass(frozen=True)
class Variant:
    """Configurations that differ only in numbers."""

    algorithm: Algorithm
    """Configured, with the numbers of one of them."""
    shape: dict[str, object]
    """The grid values, as data, that set it apart: sizes and operators."""
    swept: list[str]
    """The grid keys of the numbers that its members give."""
    members: np.ndarray
    numbers: dict[tuple[str, ...], np.ndarray]
    """For the path of each swept number, its value in each member."""


@dataclasses.dataclass(frozen=True)
class Grid:
    """One algorithm's configurations: for each, the index of its value on each axis."""

    axes: list[Axis]
    codes: np.ndarray

    @classmethod
    def of(cls, grid: GridLike, name: str, names: Iterable[str]) -> Self:
        """The part of a `grid=` argument that applies to the algorithm called `name`."""
        if isinstance(grid, pd.DataFrame):
            grid = [
                {k: v for k, v in row.items() if isinstance(v, np.ndarray) or v == v}
                for row in grid.to_dict("records")
            ]
        if grid is None or isinstance(grid, Mapping):
            axes = list(_axes({k: _listed(k, v) for k, v in (grid or {}).items()}, name, names))
            sizes = [len(axis.values) for axis in axes]
            whole("The number of grid points", math.prod(sizes), most=MOST_CONFIGURATIONS)
            codes = np.indices(sizes).reshape(len(sizes), math.prod(sizes)).T
            return cls(axes, codes)
        if (
            not isinstance(grid, list | tuple)
            or not all(isinstance(c, Mapping) for c in grid)
            or not grid
        ):
            raise ValueError(
                'grid must be a dict of lists, as in {"inertia": [0.4, 0.7]}, or a list of dicts '
                "or a DataFrame with at least one configuration."
            )
        rows = (frozenset((k, _identity(_plain(v))) for k, v in c.items()) for c in grid)
        _require_distinct("grid", "configuration", rows)
        keys = dict.fromkeys(key for values in grid for key in values)
        axes = list(_axes({key: [c[key] for c in grid if key in c] for key in keys}, name, names))
        codes = np.full((len(grid), len(axes)), UNSET)
        for column, axis in enumerate(axes):
            place = {_identity(value): index for index, value in enumerate(axis.values)}
            codes[:, column] = [
                place[_identity(_plain(c[axis.key]))] if axis.key in c else UNSET for c in grid
            ]
        # Rows that differ only in another algorithm's keys are one configuration of this one.
        return cls(axes, codes[np.sort(np.unique(codes, axis=0, return_index=True)[1])])

    def __len__(self) -> int:
        return len(self.codes)

    def configuration(self, number: int) -> dict[str, object]:
        """The grid values of one configuration."""
        pairs = zip(self.axes, self.codes[number], strict=True)
        return {axis.key: axis.values[code] for axis, code in pairs if code != UNSET}

    def data(self) -> list[dict[str, object]]:
        """Every configuration as JSON data."""
        axes = [(axis.key, axis.data) for axis in self.axes]
        return [
            {key: data[code] for (key, data), code in zip(axes, row, strict=True) if code != UNSET}
            for row in self.codes.tolist()
        ]

    def labels(self) -> dict[str, np.ndarray]:
        """What the table shows for each key, in each configuration."""
        return {
            axis.key: label_column([*map(codec.label, axis.data), *[...] * (UNSET in codes)])[codes]
            for axis, codes in zip(self.axes, self.codes.T, strict=True)
        }

    def variants(self, algorithm: Algorithm, problem: Problem, budget: Budget) -> Iterator[Variant]:
        """The configurations, grouped by the program that they need. Checks every value."""
        spec = spec_of(problem, algorithm, budget)

        def built(values: dict[int, object]) -> Algorithm:
            # Defaults are filled in after the outer settings, which they may depend on, and
            # before the inner ones, which are settings of those defaults.
            result = algorithm
            for column in sorted(values, key=lambda column: len(self.axes[column].path)):
                axis = self.axes[column]
                result = result.configure(spec) if len(axis.path) > 1 else result
                result = assigned(result, axis.path, values[column], axis.key)
            return result.configure(spec_of(problem, result, budget))

        def split(members: np.ndarray, swept: list[int]) -> Iterator[Variant]:
            fixed = np.where(
                np.isin(np.arange(len(self.axes)), swept),
                np.minimum(self.codes[members], 0),
                self.codes[members],
            )
            if not (fixed == fixed[0]).all():
                group = np.unique(fixed, axis=0, return_inverse=True)[1].ravel()
                for index in range(group.max() + 1):
                    yield from split(members[group == index], swept)
                return
            first = {
                c: self.axes[c].values[code]
                for c, code in enumerate(self.codes[members[0]])
                if code != UNSET
            }
            template, columns = built(first), {}
            for column in filter(first.__contains__, swept):
                axis = self.axes[column]
                columns[axis.path] = np.array(axis.values)[self.codes[members, column]]
                ends = {columns[axis.path].min().item(), columns[axis.path].max().item()}
                if not all(
                    _only_moves(template, built(first | {column: e}), axis.path) for e in ends
                ):
                    yield from split(members, [other for other in swept if other != column])
                    return
            shape = {
                self.axes[c].key: codec.settings_data(first[c]) for c in first if c not in swept
            }
            keys = [self.axes[c].key for c in first if c in swept]
            yield Variant(template, shape, keys, members, columns)

        numeric = [c for c, axis in enumerate(self.axes) if all(map(_is_number, axis.values))]
        return split(np.arange(len(self)), numeric)


def _listed(key: str, values: object) -> list[object]:
    if isinstance(values, str | Mapping | Set | Struct) or not isinstance(values, Iterable):
        raise ValueError(f"grid[{key!r}] must be a list of values, got {values!r}.")
    if not (listed := values.tolist() if hasattr(values, "tolist") else list(values)):
        raise ValueError(f"grid[{key!r}] is empty. Give it at least one value, or leave it out.")
    _require_distinct(f"grid[{key!r}]", "value", (_identity(_plain(value)) for value in listed))
    return listed


def _require_distinct(name: str, kind: str, identities: Iterable[object]) -> None:
    seen: dict[object, int] = {}
    for position, identity in enumerate(identities):
        if (first := seen.setdefault(identity, position)) != position:
            raise ValueError(
                f"{name} has the same {kind} at positions {first} and {position}, which would be "
                "the same runs twice. Drop one; for more runs of it, raise seeds."
            )


def _axes(values: Mapping[str, list[object]], name: str, names: Iterable[str]) -> Iterator[Axis]:
    paths = set()
    for key, listed in values.items():
        if not isinstance(key, str):
            raise ValueError(f"Grid keys are names of settings, such as 'inertia'; got {key!r}.")
        # In "stages.0.share", a setting has the name that its algorithm has by default.
        owners = (n for n in names if re.match(rf"{re.escape(n)}\.(?!\d+(\.|$))", key))
        owner = max(owners, key=len, default=None)
        if owner not in (None, name):
            continue
        path = tuple(key.removeprefix(f"{owner}." if owner else "").split("."))
        if key in RESERVED or path in paths:
            raise ValueError(f"Grid key {key!r} clashes with another key or a column of the table.")
        paths.add(path)
        yield Axis(key, path, list({_identity(v): v for v in map(_plain, listed)}.values()))


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic | jax.Array) and value.ndim == 0 else value


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _identity(value: object) -> object:
    if isinstance(value, numbers.Real | str):
        return value
    return json.dumps(codec.settings_data(value), sort_keys=True)


def assigned(node: T, path: tuple[str, ...], value: object, key: str) -> T:
    """`node` with `value` at `path`."""
    if isinstance(node, tuple):
        if path[0] not in map(str, range(len(node))):
            raise ValueError(
                f"Grid key {key!r}: {path[0]!r} must be a place, 0 to {len(node) - 1}."
            )
        at = int(path[0])
        inner = assigned(node[at], path[1:], value, key) if path[1:] else value
        return cast(T, (*node[:at], inner, *node[at + 1 :]))
    fields = node._rules if isinstance(node, Struct) else {}
    if not isinstance(node, Struct) or path[0] not in fields:
        error = unknown(f"{type(node).__name__} setting", path[0], fields)
        raise ValueError(f"Grid key {key!r}: {error} A key for one algorithm starts with its name.")
    if path[1:] and getattr(node, path[0]) is None:
        raise ValueError(
            f"Grid key {key!r}: {type(node).__name__}.{path[0]} is None, so it has no settings. "
            f"Give the algorithm a {path[0]}=, or list whole values under the key "
            f"{key.removesuffix('.' + '.'.join(path[1:]))!r}."
        )
    inner = assigned(getattr(node, path[0]), path[1:], value, key) if path[1:] else value
    return node.replace(**{path[0]: inner})


def leaves_by_path(tree: Algorithm) -> dict[tuple[str, ...], np.ndarray]:
    """The leaves of an algorithm, under the paths that a grid uses."""
    return {
        tuple(jax.tree_util.keystr((step,), simple=True) for step in path): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def _only_moves(one: Algorithm, other: Algorithm, path: tuple[str, ...]) -> bool:
    """Whether `path` is a leaf, and all that differs between two algorithms."""
    ours, theirs = leaves_by_path(one), leaves_by_path(other)
    same = len({jax.tree.structure(one), jax.tree.structure(other)}) == 1 and path in ours
    return same and all(np.array_equal(ours[p], theirs[p]) for p in ours if p != path)
