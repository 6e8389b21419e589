"""How the parts of a `Space` lie in its genome: a table for each property of the genes."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from jaxheur.core.arrays import library
from jaxheur.core.types import Array
from jaxheur.spaces.box import Box
from jaxheur.spaces.conditions import Conditions
from jaxheur.spaces.discrete import Binary, Permutation
from jaxheur.spaces.parameters import Choice, Int, Real
from jaxheur.spaces.parts import Part
from jaxheur.spaces.steps import Steps


class Genome:
    """The parts, one after another. Code works on all genes of a kind at once, by these tables."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = tuple(parts)
        self.sizes = [part.size for part in parts]
        self.starts: list[int] = np.cumsum([0, *self.sizes]).tolist()
        self.leaves = [pair for pair in zip(parts, self.starts, strict=False) if pair[0].size]
        """The parts that have genes, each with its first."""
        self.logarithmic = self.table(lambda part: bool(getattr(part.form, "log", False)))
        self.stepped = self.table(lambda part: bool(getattr(part.form, "step", None)))
        self.discrete: np.ndarray = self.stepped | ~self.of_kind(Real, Box)
        self.unordered = self.of_kind(Choice, Binary, Permutation)
        self.steps = self.conditions = None
        if self.stepped.any():
            each = [getattr(part.form, "steps", None) or Steps() for part in parts]
            self.steps = Steps(*np.repeat(np.array(each), self.sizes, axis=0).T)
        if any(part.clauses for part in parts):
            self.conditions = Conditions([part.clauses for part in parts], self.sizes)

    def table(self, of_part: Callable[[Part], object]) -> np.ndarray:
        """For each gene, a property of its part."""
        return np.repeat(np.array([of_part(part) for part in self.parts]), self.sizes)

    def of_kind(self, *kinds: type) -> np.ndarray:
        return self.table(lambda part: issubclass(part.kind or object, kinds))

    def name_at(self, gene: int | np.integer) -> str:
        return self.parts[int(np.searchsorted(self.starts, gene, side="right")) - 1].name

    @functools.cached_property
    def orders(self) -> list[np.ndarray]:
        """For each length of permutation, shortest first, their genes as (permutations, length)."""
        firsts: dict[int, list[int]] = {}
        for part, start in self.leaves:
            if part.kind and issubclass(part.kind, Permutation):
                firsts.setdefault(part.size, []).append(start)
        return [np.add.outer(firsts[n], np.arange(n)).astype(np.int32) for n in sorted(firsts)]

    @functools.cached_property
    def places(self) -> np.ndarray:
        """Each gene's place in its permutation, or 0."""
        places = np.zeros(self.starts[-1], np.int32)
        for genes in self.orders:
            places[genes] = np.arange(genes.shape[1])
        return places

    @functools.cached_property
    def parents(self) -> dict[int, range]:
        """The genes that conditions read, with all their levels. Each follows its own parents."""
        places = {parent for part in self.parts for parent, _ in part.clauses}
        found = {}
        for place in sorted(places, key=lambda place: (len(self.parts[place].clauses), place)):
            form = self.parts[place].form
            assert isinstance(form, Real | Int | Choice)
            found[self.starts[place]] = range(int(form.levels[0]), int(form.levels[1]) + 1)
        return found

    def branches(self, most: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Each distinct setting of the parents, as a row of levels, and its active genes.

        None if there are more than `most`.
        """
        levels = np.zeros((1, len(self.parents)), np.int64)
        columns = {gene: column for column, gene in enumerate(self.parents)}
        clauses = {start: part.clauses for part, start in self.leaves}
        for gene, own in self.parents.items():
            counts = np.full(len(levels), min(len(own), most + 1))
            for parent, allowed in clauses[gene]:
                counts[~np.isin(levels[:, columns[self.starts[parent]]], allowed)] = 1
            if counts.sum() > most:
                return None
            levels = np.repeat(levels, counts, axis=0)
            firsts = np.repeat(np.cumsum(counts) - counts, counts)
            levels[:, columns[gene]] = own.start + np.arange(len(levels)) - firsts
        rows = np.zeros((len(levels), self.starts[-1]))
        rows[:, list(columns)] = levels
        return rows, np.asarray(self.active(rows))

    def active(self, levels: Array) -> Array:
        """Which genes are active, given the level of each."""
        return self.conditions.active(levels) if self.conditions else np.ones(levels.shape, bool)

    def values(self, levels: Array) -> Array:
        return self.steps.values(levels) if self.steps else levels

    def levels(self, values: Array) -> Array:
        if not self.steps:
            return values
        xp, levels = library(values), self.steps.levels(values)
        return xp.where(self.stepped, xp.floor(levels + 0.5), values)

    def with_orders(self, x: Array, change: Callable[[Array], Array]) -> Array:
        """`x` with each permutation changed, by a function of (..., length) arrays."""
        return replaced(x, [(genes, change(x[..., genes])) for genes in self.orders])

    def only(self, *kinds: type) -> "Genome":
        """The genes of these kinds of part, which must include all parents."""
        sizes = (part.size * issubclass(part.kind or object, kinds) for part in self.parts)
        return Genome(
            [dataclasses.replace(p, size=n) for p, n in zip(self.parts, sizes, strict=True)]
        )

    def flattened(self, candidate: Mapping[str, object]) -> dict[str, object]:
        """The entries that a candidate has, under their parts' dotted names."""
        nodes: dict[tuple[str, ...], object] = {(): candidate}
        for part in self.parts:
            holder = nodes.get(part.path[:-1])
            if isinstance(holder, Mapping) and part.path[-1] in holder:
                nodes[part.path] = holder[part.path[-1]]
        return {part.name: nodes[part.path] for part, _ in self.leaves if part.path in nodes}

    def __hash__(self) -> int:
        return hash((len(self.parts), self.starts[-1]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Genome) and (self is other or self.parts == other.parts)

    def __repr__(self) -> str:
        return f"Genome({self.parts})"

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Genome, (self.parts,)


def replaced(x: Array, changes: Sequence[tuple[np.ndarray, Array]]) -> Array:
    """`x` with new values for some arrays of genes. One gather, as XLA's scatter is scalar code."""
    if not changes:
        return x
    columns, source = [x], np.arange(x.shape[-1], dtype=np.int32)
    for genes, new in changes:
        source[genes.ravel()] = sum(c.shape[-1] for c in columns) + np.arange(genes.size)
        columns.append(new.reshape(*x.shape[:-1], genes.size).astype(x.dtype))
    return library(columns).concatenate(columns, axis=-1)[..., source]
