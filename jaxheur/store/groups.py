"""The groups of a manifest: their names, and which configurations ran in each."""

import collections
import functools
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple, Self

from jaxheur.store.catalogue import places_of

if TYPE_CHECKING:  # It brings pydantic, which a sweep in memory does without.
    from jaxheur.store.manifest import Manifest

Selected = Mapping[tuple[str, str], set[int]] | None
"""For each problem and algorithm, the numbers of some configurations. None stands for all."""


class GroupName(NamedTuple):
    """As text, `'pso'{"population": 4}["inertia"] on 'sphere'`, without what is empty."""

    algorithm: str
    shape: dict[str, object]
    """The grid values, as data, that all its configurations share: sizes and operators."""
    swept: list[str]
    """The grid keys of the numbers that its settings lack. Version 0.1.0 lists none."""
    problem: str

    def __str__(self) -> str:
        parts = (json.dumps(p, sort_keys=True) for p in (self.shape, sorted(self.swept)) if p)
        return f"{self.algorithm!r}{''.join(parts)} on {self.problem!r}"

    @classmethod
    def all(
        cls, texts: Iterable[str], algorithms: Iterable[str], problems: Iterable[str]
    ) -> Iterator[Self]:
        """The names that these texts spell, given the names that they can hold."""
        endings, read = {f" on {name!r}": name for name in problems}, json.JSONDecoder().raw_decode
        for text in texts:
            algorithm = next(name for name in algorithms if text.startswith(repr(name)))
            rest = text.removeprefix(repr(algorithm))
            shape, end = read(rest) if rest.startswith("{") else ({}, 0)
            swept, end = read(rest, end) if rest.startswith("[", end) else ([], end)
            yield cls(algorithm, shape, swept, endings[rest[end:]])

    def filled(
        self, settings: dict[str, object], values: Mapping[str, object]
    ) -> dict[str, object]:
        """The group's settings, with those of these grid values that it does not fix."""
        for key, value in values.items():
            if key not in self.shape:
                path = key.removeprefix(f"{self.algorithm}.").split(".")
                settings = _assigned(settings, path, value)
        return settings


def members(
    manifest: "Manifest", selected: Selected = None
) -> Iterator[tuple[GroupName, dict[str, object], list[int]]]:
    """For each group that has any: its name, its settings, and its configurations' numbers."""
    pairs, requests = collections.defaultdict(list), collections.defaultdict(list)
    names = GroupName.all(manifest.groups, manifest.algorithms, manifest.problems)
    for name, entry in zip(names, manifest.groups.values(), strict=True):
        pairs[name.problem, name.algorithm].append((name, entry.settings))
    for place, request in enumerate(manifest.requests):
        for problem in request.problems:
            requests[problem].append(place)

    @functools.cache  # Most problems divide a grid alike.
    def divided(algorithm: str, kinds: str, places: tuple[int, ...]) -> list[list[int]]:
        listed = (manifest.requests[p].configurations.get(algorithm, ()) for p in places)
        grid = manifest.algorithms[algorithm].configurations
        return _divided({n: grid[n] for n in sorted(set().union(*listed))}, json.loads(kinds))

    for (problem, algorithm), groups in pairs.items():
        kinds = json.dumps([(name.shape, name.swept) for name, _ in groups])
        numbers = divided(algorithm, kinds, tuple(requests[problem]))
        if selected is not None:
            kept = selected.get((problem, algorithm), set())
            numbers = [[number for number in own if number in kept] for own in numbers]
        yield from ((*group, own) for group, own in zip(groups, numbers, strict=True) if own)


def configurations(manifest: "Manifest", selected: Selected = None) -> list[dict[str, object]]:
    """Each configuration on each problem, in the table's order, with every setting as it ran."""
    problem, algorithm = places_of(manifest.problems), places_of(manifest.algorithms)
    found: dict[tuple[int, int, int], dict[str, object]] = {
        (problem[name.problem], algorithm[name.algorithm], number): {
            "problem": name.problem,
            "algorithm": name.algorithm,
            "configuration": number,
            "grid": (values := manifest.algorithms[name.algorithm].configurations[number]),
            "settings": name.filled(settings, values),
        }
        for name, settings, numbers in members(manifest, selected)
        for number in numbers
    }
    return [found[place] for place in sorted(found)]


def _divided(
    grid: dict[int, dict[str, object]], kinds: list[tuple[dict[str, object], list[str]]]
) -> list[list[int]]:
    """For each pair of a shape and swept keys, the configurations that it describes best."""
    numbers: list[list[int]] = [[] for _ in kinds]
    # Only in a store of 0.1.0 may no group name all of a configuration's keys.
    named = [{*shape, *swept} for shape, swept in kinds]
    order = sorted(range(len(kinds)), key=lambda i: (-len(named[i]), -len(kinds[i][0])))
    for number, values in grid.items():
        fits = (i for i in order if kinds[i][0].items() <= values.items() and named[i] <= {*values})
        if (best := next(fits, None)) is not None:
            numbers[best].append(number)
    return numbers


def _assigned(data: dict[str, object], path: list[str], value: object) -> dict[str, object]:
    """A copy of `data` with `value` at `path`."""
    if path[1:]:
        inner = data.get(path[0])
        value = _assigned(inner, path[1:], value) if isinstance(inner, dict) else None
    return data if value is None else data | {path[0]: value}
