"""The configurations that a race tries: spread out at first, and then near its survivors."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxheur.core.algorithm import Algorithm, RunSpec
from jaxheur.engine.budget import Budget
from jaxheur.spaces import Choice, Int, Real, Space
from jaxheur.spaces.parts import Part
from jaxheur.sweeps.grid import assigned
from jaxheur.sweeps.sampling import sobol, values_at

MOST_SIZES = 7
"""Each size compiles a program of its own, so a wider `Int` takes this many values."""
FIRST_STEP, LAST_STEP = 0.15, 0.04
"""The deviation of a number from its parent's, in ranges, in the second round and in the last."""
REDRAWN_CHOICES = 0.25
TRIES = 8
"""For each candidate. A draw fails if it is a repeat, or a combination that is refused."""


class Candidate(NamedTuple):
    """An algorithm with some settings changed."""

    settings: dict[str, object]
    algorithm: Algorithm
    unit: np.ndarray
    """Where it lies in the unit cube of the space; NaN on an axis where it has no place."""


class Proposer:
    """Draws distinct candidates that fit every one of the `specs`."""

    def __init__(
        self, start: Algorithm, space: Space, specs: Sequence[RunSpec], rng: np.random.Generator
    ) -> None:
        self._space, self._specs, self._rng = space, specs, rng
        self._usual = start.configure(specs[0])
        self.names = [part.name for part, _ in space.genome.leaves]
        """The grid keys of the settings."""
        self.base = functools.reduce(self._with_owner, self.names, start)
        """The start, with a default named wherever a setting of that default is raced."""
        places = [np.full(part.size, self._place(part, at)) for part, at in space.genome.leaves]
        self.start = Candidate({}, start, np.concatenate(places))
        self._tried: set[bytes] = set()
        self._refusal: ValueError | None = None

    def spread(self, count: int) -> list[Candidate]:
        """Candidates that fill the space."""
        found = self._fresh(sobol(self._space.dim, TRIES * count, self._rng), count)
        if not found and self._refusal:
            raise self._refusal
        return found

    def near(self, elites: Sequence[Candidate], count: int, progress: float) -> list[Candidate]:
        """Candidates near these, which come best first. Steps shrink as `progress` goes to 1."""
        rng, shape = self._rng, (TRIES * count, self._space.dim)
        weights = np.arange(len(elites), 0, -1)
        parents = rng.choice([elite.unit for elite in elites], shape[0], p=weights / weights.sum())
        step = FIRST_STEP * (LAST_STEP / FIRST_STEP) ** progress
        # A whole number must be able to reach its neighbours.
        steps = np.maximum(step, 0.5 / self._levels) * ~self._space.unordered
        moved = parents + steps * rng.standard_normal(shape)
        mirrored = 1 - np.abs(1 - moved % 2)
        redrawn = np.isnan(parents) | self._space.unordered & (rng.random(shape) < REDRAWN_CHOICES)
        return self._fresh(np.where(redrawn, rng.random(shape), mirrored), count)

    @functools.cached_property
    def _levels(self) -> np.ndarray:
        """How many values each number takes."""
        space = self._space
        most = np.where(space.genome.of_kind(Int), MOST_SIZES, np.inf)
        counts = np.minimum(space.most - space.least + 1, most)
        return np.where(space.discrete & ~space.unordered, counts, np.inf)

    def _values(self, unit: np.ndarray) -> np.ndarray:
        space = self._space
        is_coarse = space.genome.of_kind(Int) & (space.most - space.least >= MOST_SIZES)
        is_coarse[list(space.genome.parents)] = False  # A condition may name any of their values.
        rungs = np.minimum(np.floor(unit * MOST_SIZES) / (MOST_SIZES - 1), 1)
        return values_at(space, np.where(is_coarse, rungs, unit))

    def _fresh(self, units: np.ndarray, count: int) -> list[Candidate]:
        def fitting() -> Iterator[Candidate]:
            for unit, values in zip(units, self._values(units), strict=True):
                if values.tobytes() not in self._tried:
                    self._tried.add(values.tobytes())
                    settings = self._space.genome.flattened(self._space.candidate(values))
                    try:
                        yield Candidate(settings, self._built(settings), unit)
                    except ValueError as refusal:
                        self._refusal = self._refusal or refusal

        return [candidate for _, candidate in zip(range(count), fitting(), strict=False)]

    def _built(self, settings: Mapping[str, object]) -> Algorithm:
        algorithm = self.base
        for name in sorted(settings, key=lambda name: name.count(".")):
            algorithm = assigned(algorithm, tuple(name.split(".")), settings[name], name)
        for spec in self._specs:
            Budget(evaluations=spec.evaluations).counts(algorithm.configure(spec).population)
        return algorithm

    def _with_owner(self, algorithm: Algorithm, name: str) -> Algorithm:
        path = tuple(name.split("."))
        for depth in range(1, len(path)):
            usual = _setting(self._usual, path[:depth])
            if usual is not None and _setting(algorithm, path[:depth]) is None:
                algorithm = assigned(algorithm, path[:depth], usual, name)
        return algorithm

    def _place(self, part: Part, gene: int) -> float:
        """Where the start's own setting lies on an axis."""
        name, parameter, space = part.name, part.form, self._space
        own = _setting(self._usual, path := tuple(name.split(".")))
        if isinstance(parameter, Choice):
            for position, option in enumerate(parameter.options):
                with contextlib.suppress(ValueError):
                    if repr(_setting(assigned(self._usual, path, option, name), path)) == repr(own):
                        return (position + 0.5) / len(parameter.options)
        elif isinstance(own, int | float) and isinstance(parameter, Real | Int):
            least, most = space.least[gene], space.most[gene]
            level = parameter.steps.levels(np.array(own)) if parameter.steps else own
            if least < most:
                genes = space.genes_at(np.clip(level, space.least, space.most))
                return float((genes - space.lower)[gene] / space.width[gene])
        return np.nan


def _setting(algorithm: object, path: tuple[str, ...]) -> object:
    return functools.reduce(lambda node, name: getattr(node, name, None), path, algorithm)
