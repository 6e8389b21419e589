"""The manifest of a stored sweep: what was asked for, and what later requests must agree with."""

import json
import uuid
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pydantic
from pydantic import Field

from jaxheur.core.goals import Goals
from jaxheur.store import codec, fingerprints
from jaxheur.store.catalogue import Catalogue, ProblemFacts, Scope, label_column
from jaxheur.store.hashing import sha256

FORMAT = 2
UNSTAMPED_VERSION = "0.1.0"
"""Its journals lack the store's id, and its parts lack a version."""

_Seed = Annotated[int, Field(ge=0, lt=2**32)]


class _Model(pydantic.BaseModel, extra="forbid", strict=True):
    pass


class Settings(_Model):
    """What all runs in a folder share."""

    precision: str
    jax: str
    stop: list[object]
    history: dict[str, object]
    metrics: list[str] = []
    targets: list[float] | None
    x0: object
    has_cases: bool


class Probe(_Model):
    """A point's values, and what the objective and then the constraints gave there."""

    x: list[float]
    scores: list[object]


class ProblemEntry(_Model):
    space: dict[str, object]
    maximize: bool | list[bool]
    """A list if there are several objectives."""
    reference: list[float] | None = None
    pareto_front: list[list[float]] | None = None
    optimum: float | None
    tolerance: float
    budget: dict[str, int]
    objective: fingerprints.Fingerprint
    args: str
    formerly: Callable[[], dict[str, str]] = Field(default=dict, exclude=True)
    """Gives a Python objective's fields as format 1 stored them. It is not stored itself."""
    hints: str
    recipe: dict[str, object] | None
    columns: dict[str, int | float | str]
    callback_version: str | None = None
    probes: list[Probe] = []
    """For a traced objective that calls back into Python."""

    def goals(self) -> Goals | None:
        """Refuses directions, a reference and a front that do not fit each other."""
        return Goals.of(np.size(self.maximize), self.maximize, self.reference, self.pareto_front)

    @property
    def facts(self) -> ProblemFacts:
        space = codec.space_from_data(self.space)
        return ProblemFacts(space, bool(self.maximize), self.optimum, self.columns, self.goals())

    def differences(self, asked: Self) -> Iterator[str]:
        skipped = {"recipe", "objective", "probes", "reference", "pareto_front"}
        if None in (self.callback_version, asked.callback_version):
            skipped.add("callback_version")
        if fingerprints.is_format_1(self.objective):
            asked = asked.model_copy(update=asked.formerly())
        old, new = (entry.model_dump(exclude=skipped) for entry in (self, asked))
        if change := fingerprints.change(self.objective, asked.objective):
            yield f"objective {change}"
        yield from _changes("", old, new)

    def merged(self, asked: Self) -> Self:
        """This entry with today's hashes, and with the request's version if it has none."""
        return self.model_copy(
            update={
                "objective": fingerprints.merged(self.objective, asked.objective),
                "args": asked.args,
                "reference": asked.reference or self.reference,
                "pareto_front": asked.pareto_front or self.pareto_front,
                "callback_version": self.callback_version or asked.callback_version,
            }
        )


class AlgorithmEntry(_Model):
    settings: dict[str, object]
    configurations: list[dict[str, object]] = Field(min_length=1)
    """Grid values by key. A configuration's number is its place here, and never changes."""


class GroupEntry(_Model):
    """The runs of a problem and an algorithm that share sizes, operators and grid keys."""

    settings: dict[str, object]
    code: str
    block: pydantic.PositiveInt

    def differences(self, asked: Self) -> Iterator[str]:
        old, new = _shared(self.settings, asked.settings), _shared(asked.settings, self.settings)
        yield from _changes("settings", old, new)
        yield from _changes("code", self.code, asked.code)


class RequestEntry(_Model):
    """One call that wrote to the folder, and where it ran."""

    problems: list[str] = Field(min_length=1)
    cases: int = Field(ge=1, lt=2**31)
    configurations: dict[str, list[int]] = Field(min_length=1)
    seeds: Annotated[int, Field(ge=1, le=2**28)] | Annotated[list[_Seed], Field(min_length=1)]
    """A list, or n for 0 to n - 1."""
    jaxheur: str
    device: str
    cores: int

    @property
    def scope(self) -> Scope:
        seeds = np.arange(self.seeds) if isinstance(self.seeds, int) else np.array(self.seeds)
        numbers = {name: np.array(listed) for name, listed in self.configurations.items()}
        return Scope(self.problems, self.cases, numbers, seeds)


class Manifest(_Model):
    format: int = FORMAT
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    """Every part carries it, so that one from another folder is never taken for its own."""
    settings: Settings
    cases: str
    """A hash of the data of all cases so far."""
    problems: dict[str, ProblemEntry]
    algorithms: dict[str, AlgorithmEntry]
    groups: dict[str, GroupEntry]
    requests: list[RequestEntry] = Field(min_length=1)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            data = json.loads(path.read_bytes())
            if not isinstance(data, dict) or not isinstance(data.get("format"), int):
                raise ValueError("it is not a jaxheur manifest")
            if data["format"] > FORMAT:
                raise ValueError(f"its format, {data['format']}, needs a newer jaxheur")
            if data.pop("checksum", None) != _checksum(data):
                raise ValueError("it is damaged or has been edited. Restore it")
            manifest = cls.model_validate(data)
            if not all(map(manifest._describes, manifest.requests)):
                raise ValueError("a request names runs that it does not describe. Restore it")
            for entry in manifest.problems.values():
                entry.goals()
            return manifest
        except (ValueError, RecursionError) as error:
            raise ValueError(f"Cannot read {path}: {error}.") from None

    def _describes(self, request: RequestEntry) -> bool:
        sizes = {name: len(entry.configurations) for name, entry in self.algorithms.items()}
        return self.problems.keys() >= set(request.problems) and all(
            numbers and min(numbers) >= 0 and max(numbers) < sizes.get(name, 0)
            for name, numbers in request.configurations.items()
        )

    def encoded(self) -> bytes:
        """The content of `manifest.json`."""
        data = self.model_dump()
        return json.dumps(data | {"checksum": _checksum(data)}, allow_nan=False).encode()

    @property
    def scope(self) -> Scope:
        """The smallest product that holds every request."""
        seeds = np.concatenate([request.scope.seeds for request in self.requests])
        return Scope(
            problems=list(self.problems),
            cases=max(request.cases for request in self.requests),
            configurations={
                n: np.arange(len(a.configurations)) for n, a in self.algorithms.items()
            },
            seeds=seeds[np.sort(np.unique(seeds, return_index=True)[1])],
        )

    @property
    def catalogue(self) -> Catalogue:
        def columns(configurations: list[dict[str, object]]) -> dict[str, np.ndarray]:
            keys = dict.fromkeys(key for values in configurations for key in values)
            return {
                key: label_column([codec.label(values.get(key, ...)) for values in configurations])
                for key in keys
            }

        targets = self.settings.targets
        return Catalogue(
            problems={name: entry.facts for name, entry in self.problems.items()},
            grid={name: columns(entry.configurations) for name, entry in self.algorithms.items()},
            has_cases=self.settings.has_cases,
            targets=None if targets is None else np.array(targets),
        )

    def extended(self, asked: Self) -> Self:
        """This manifest with a further request, whose configurations get their numbers here.

        What is stored stays as it is. Check `differences` first.
        """
        algorithms, numbers = dict(self.algorithms), {}
        for name, entry in asked.algorithms.items():
            stored = algorithms[name].configurations if name in algorithms else []
            known = {_identity(values): values for values in stored}
            wanted = [_identity(values) for values in entry.configurations]
            known = known | dict(zip(wanted, entry.configurations, strict=True)) | known
            place = {identity: number for number, identity in enumerate(known)}
            numbers[name] = [place[identity] for identity in wanted]
            algorithms[name] = entry.model_copy(update={"configurations": list(known.values())})
        request = asked.requests[0].model_copy(update={"configurations": numbers})
        problems = {
            name: self.problems[name].merged(entry) if name in self.problems else entry
            for name, entry in asked.problems.items()
        }
        return self.model_copy(
            update={
                "format": FORMAT,
                "cases": asked.cases,
                "problems": self.problems | problems,
                "algorithms": algorithms,
                "groups": asked.groups | self.groups,
                "requests": [*(r for r in self.requests if r != request), request],
            }
        )

    def differences(self, asked: Self) -> Iterator[str]:
        """What the request changes in the settings, and in stored problems and algorithms."""
        yield from _changes("", self.settings.model_dump(), asked.settings.model_dump())
        entries = [*self.problems.values(), *asked.problems.values()]
        if len({isinstance(entry.maximize, list) for entry in entries}) > 1:
            yield "problems of one objective cannot be stored with those of several"
        for name in sorted(self.problems.keys() & asked.problems.keys()):
            for change in self.problems[name].differences(asked.problems[name]):
                yield f"problem {name!r}: {change}"
        for name in sorted(self.algorithms.keys() & asked.algorithms.keys()):
            old, new = (m.algorithms[name].settings for m in (self, asked))
            yield from _changes(f"algorithm {name!r}: ", old, new)


def _checksum(data: dict[str, object]) -> str:
    return sha256(json.dumps(data, separators=(",", ":")))


def _identity(configuration: dict[str, object]) -> Hashable:
    return frozenset(
        (key, json.dumps(value, sort_keys=True) if isinstance(value, dict | list) else value)
        for key, value in configuration.items()
    )


def _shared(settings: object, other: object) -> object:
    """The settings that both have. A group lists none that its grid sweeps, and grids may grow."""
    if not (isinstance(settings, dict) and isinstance(other, dict)):
        return settings
    return {key: _shared(value, other[key]) for key, value in settings.items() if key in other}


def _changes(where: str, old: object, new: object) -> Iterator[str]:
    if isinstance(old, dict) and "$opaque" in old and old != new:
        yield f"{where} has changed"
    elif isinstance(old, dict) and isinstance(new, dict) and old.get("type") == new.get("type"):
        for key in old | new:
            separator = "" if where.endswith(" ") or not where else "."
            yield from _changes(f"{where}{separator}{key}", old.get(key), new.get(key))
    elif old != new:
        is_hash = where in ("args", "hints", "code")
        shown = [str(codec.label(value))[:80] for value in (old, new)]
        yield (
            f"{where} has changed" if is_hash else f"{where} was {shown[0]}, and is now {shown[1]}"
        )
