"""Named parts of mixed types, in one flat genome."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self, TypeGuard, cast

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core import ordering
from jaxheur.core.arrays import library
from jaxheur.core.checks import is_traced, whole
from jaxheur.core.domain import MOST_GENES, Domain, SameArray
from jaxheur.core.precision import real
from jaxheur.core.struct import static
from jaxheur.core.types import Array, PyTree
from jaxheur.spaces import start_points
from jaxheur.spaces.bounds import check_resolved, inward
from jaxheur.spaces.genome import Genome
from jaxheur.spaces.parameters import Choice, Int, Parameter
from jaxheur.spaces.parts import Member, Path, parts_of
from jaxheur.spaces.random_keys import Keyed, RandomKeys
from jaxheur.spaces.when import When, WhenLike, keywords


class Space(Keyed):
    """Named parts, each a `Real`, `Int`, `Choice`, `Box`, `Binary`, `Permutation` or `Space`.

    Candidates are dicts. A part with `when=` exists only under those options of the parts beside
    it. Otherwise Python objectives and results lack it, and a traced objective gets it fixed.

    Every gene is a real number. A whole number, a step or a choice owns the unit interval around
    its level, so that all are equally likely, and a log parameter's gene is log(value / upper).

    >>> degree = Int(2, 5, when={"kernel": "poly"})
    >>> Space({"kernel": Choice(["rbf", "poly"]), "degree": degree}).names
    ('kernel', 'degree')
    """

    kind: ClassVar[str] = "mixed"

    least: Array
    most: Array
    genome: Genome = static()

    def __init__(self, parameters: Mapping[str, Member], *, when: WhenLike = None) -> None:
        parts, least, most = parts_of(parameters)
        self._set(genome=Genome(parts), least=least, most=most, when=When.of("Space", when))
        margin = self.discrete / 2
        self._set(lower=self.genes_at(least - margin), upper=self.genes_at(most + margin))

    @property
    def names(self) -> tuple[str, ...]:
        """The keys of a candidate in which all are active."""
        return tuple(part.path[0] for part in self.genome.parts if len(part.path) == 1)

    @property
    def parameters(self) -> dict[str, Parameter | Domain]:
        """The parts, by name."""
        members: dict[Path, dict[str, Parameter | Domain]] = {}
        for part, start in zip(self.genome.parts[::-1], self.genome.starts[-2::-1], strict=True):
            own = slice(start, start + part.size)
            members.setdefault(part.path[:-1], {})[part.path[-1]] = (
                part.bounded(self.least[own], self.most[own])
                if part.size
                else Space(dict(reversed(members[part.path].items())), when=part.when)
            )
        return dict(reversed(members[()].items()))

    @property
    def discrete(self) -> np.ndarray:
        return self.genome.discrete.copy()

    @property
    def unordered(self) -> np.ndarray:
        return self.genome.unordered.copy()

    def levels(self, x: SameArray) -> SameArray:
        """Each gene's number, count of steps or position of an option, whether active or not."""
        xp, log = library(x), self.genome.logarithmic.copy()
        levels = xp.where(log, self.most * xp.exp(xp.where(log, x, 0)), x) if log.any() else x
        if self.discrete.any():
            levels = xp.where(self.discrete, xp.floor(levels + 0.5), levels)
        return cast(SameArray, xp.clip(levels, self.least, self.most))

    def genes_at(self, levels: SameArray) -> SameArray:
        """The inverse of `levels`."""
        xp, log = library(levels, self.most), self.genome.logarithmic.copy()
        shares = xp.where(log, levels, 1) / xp.where(log, self.most, 1)
        return cast(SameArray, xp.where(log, xp.log(shares), levels))

    def active(self, x: Array) -> Array:
        """Which genes of these genomes are active."""
        return self.genome.active(self.levels(x))

    def values(self, x: SameArray) -> SameArray:
        """Inactive genes get fixed values, so genomes that differ only in them are one point."""
        genome, levels = self.genome, cast(Array, self.levels(x))
        if genome.conditions:
            fixed = self.least + genome.places.astype(levels.dtype)
            levels = library(x).where(genome.active(levels), levels, fixed)
        return cast(SameArray, genome.values(levels))

    def genes(self, values: SameArray) -> SameArray:
        """The inverse of `values`."""
        return cast(SameArray, self.genes_at(self.genome.levels(values)))

    def repair(self, x: Array) -> jax.Array:
        return cast(jax.Array, self.genome.with_orders(super().repair(x), _ranks))

    def candidate(self, values: Array) -> dict[str, PyTree]:
        """One concrete point lacks its inactive parts. A stack or a traced one has them all."""
        genome, leaves = self.genome, self.genome.leaves
        if genome.conditions and values.ndim == 1 and not is_traced(values):
            active = genome.active(genome.levels(np.asarray(values)))
            leaves = [(part, start) for part, start in leaves if active[start]]
        point: dict[str, PyTree] = {}
        for part, start in leaves:
            _holder(point, part.path)[part.path[-1]] = part.read(values, start)
        return point

    def filled(self, candidate: Mapping[str, object]) -> dict[str, PyTree]:
        """A candidate with its inactive parts as a traced objective gets them."""
        genome, entries = self.genome, self.genome.flattened(candidate)
        fixed = genome.values(np.asarray(self.least) + genome.places)
        point: dict[str, PyTree] = {}
        for part, start in genome.leaves:
            if part.name in entries:
                _holder(point, part.path)[part.path[-1]] = entries[part.name]
            elif part.clauses:
                is_index = isinstance(part.form, Choice) and part.form.index
                entry = np.zeros(part.shape, int) if is_index else part.read(fixed, start)
                _holder(point, part.path)[part.path[-1]] = entry
        return point

    def encode(self, candidate: object) -> Array:
        values, given = self.typed(candidate)
        genes = self.genes(values)
        if given.all():
            return genes
        return library(genes, self.lower).where(given, genes, self.centre)

    def typed(self, candidate: object) -> tuple[Array, np.ndarray]:
        """The values of one candidate or several, unrounded, and which of them are given."""
        points = [candidate] if isinstance(candidate, Mapping) else candidate
        if not isinstance(points, list | tuple) or not points:
            raise ValueError(f"x0 must be a dict with the keys {self.names}, or a list of them.")
        rows = [start_points.values_of(self.genome, p, self.least, self.most) for p in points]
        values = library(rows).concatenate([values[None] for values, _ in rows])
        return values, np.stack([given for _, given in rows])

    def working(self) -> Self:
        if is_traced(self):
            return self
        genome, size = self.genome, np.maximum(-self.least, self.most)
        coarse = genome.logarithmic.copy()
        if genome.steps:  # Neighbouring steps must differ, and whole numbers must be exact.
            ends = np.abs(genome.values(np.stack([self.least, self.most]))).max(axis=0)
            step, is_whole = (
                np.divide(genome.steps.stride, genome.steps.divisor),
                genome.of_kind(Int),
            )
            inward(np.zeros(self.dim), np.where(genome.stepped, np.maximum(ends, step), 1))
            size = np.maximum(size, ends / np.where(is_whole, 1, step))
            coarse |= genome.stepped & ~is_whole
        # Half a unit must be exact, and for a log gene, exp() must not skip a whole number.
        limits = 2.0 ** (np.finfo(real()).nmant - np.where(coarse, 2, 0))
        for index in np.flatnonzero(self.discrete & (size >= limits)):
            skipped = "steps" if genome.stepped[index] and coarse[index] else "whole numbers"
            raise ValueError(
                f"{genome.name_at(index)!r} is too wide for {real()}, which would skip {skipped} "
                f"beyond {limits[index]:,.0f}. Narrow it, or work in float64."
            )
        reach = float(np.finfo(real()).tiny) * np.maximum(self.most, 1)
        for index in np.flatnonzero(genome.logarithmic & (self.least < reach)):
            raise ValueError(
                f"{genome.name_at(index)!r} is too wide for {real()}, in which its log scale ends "
                f"at {reach[index]:.2g}. Narrow it, or work in float64."
            )
        lower, upper = inward(self.lower, self.upper)
        least, most = inward(self.least, self.most)
        check_resolved(self.least[~self.discrete], self.most[~self.discrete])
        return self.replace(lower=lower, upper=upper, least=least, most=most)

    @property
    def _key_counts(self) -> np.ndarray:
        return self.genome.table(lambda p: len(p.form.options) if isinstance(p.form, Choice) else 1)

    @property
    def gene_of_key(self) -> np.ndarray:
        """Each gene, once for each of its options if it is a choice."""
        return np.repeat(np.arange(self.dim), self._key_counts)

    def relaxed(self) -> Domain:
        """A choice becomes one key for each option, and the option with the lowest key is taken.

        A bit is its key rounded, and a permutation is the order of its keys.
        """
        if not self.unordered.any():
            return self
        whole("Space: the number of random keys", self._key_counts.sum(), most=MOST_GENES)
        xp, is_choice = library(self.lower), self.genome.of_kind(Choice)
        lower = xp.where(is_choice, 0, self.lower)[self.gene_of_key]
        upper = xp.where(is_choice, 1, self.upper)[self.gene_of_key]
        return RandomKeys(lower=lower, upper=upper, base=self)

    def from_keys(self, keys: jax.Array) -> jax.Array:
        counts, is_choice = self._key_counts, self.genome.of_kind(Choice)
        firsts = np.cumsum(counts) - counts
        columns, source = [keys], firsts.copy()
        for count in np.unique(counts[is_choice]):  # All choices of one size at once.
            alike = np.flatnonzero(is_choice & (counts == count))
            source[alike] = sum(column.shape[-1] for column in columns) + np.arange(len(alike))
            rivals = keys[..., firsts[alike, None] + np.arange(count)]
            columns.append(ordering.argmin(rivals).astype(keys.dtype))
        x = jnp.concatenate(columns, axis=-1)[..., source]
        return cast(jax.Array, self.genome.with_orders(x, lambda k: ordering.order(jnp.asarray(k))))

    def to_keys(self, x: Array) -> Array:
        xp, gene = library(x), self.gene_of_key
        x = self.genome.with_orders(x, xp.argsort)
        option = np.arange(len(gene)) - np.searchsorted(gene, gene)
        chosen = xp.where(x[:, gene] == option, 0.25, 0.75)
        return xp.where(self.genome.of_kind(Choice)[gene], chosen, x[:, gene])

    def __repr__(self) -> str:
        is_plain = not is_traced(self) and np.ndim(self.least) == 1
        return f"Space({self.parameters if is_plain else self.names}{keywords(when=self.when)})"


def is_conditional(space: object) -> TypeGuard[Space]:
    """Whether it is a `Space` in which some part has a `when`."""
    return isinstance(space, Space) and space.genome.conditions is not None


def _ranks(genes: Array) -> Array:
    return ordering.ranks(jnp.asarray(genes))


def _holder(point: dict[str, Any], path: Path) -> dict[str, Any]:
    """The nested dict in which the part at `path` belongs."""
    for name in path[:-1]:
        point = point.setdefault(name, {})
    return point
