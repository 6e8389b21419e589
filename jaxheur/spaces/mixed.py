"""Named parameters of mixed types."""

from collections.abc import Mapping
from typing import ClassVar, Self, cast

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core import ordering
from jaxheur.core.checks import is_traced
from jaxheur.core.domain import Domain, SameArray
from jaxheur.core.precision import real
from jaxheur.core.struct import static
from jaxheur.core.types import Array, PyTree
from jaxheur.spaces.bounds import check_inside, check_resolved, floats, inward, library
from jaxheur.spaces.parameters import Choice, Int, Parameter, Real
from jaxheur.spaces.random_keys import Keyed, RandomKeys


class Space(Keyed):
    """Named parameters, each a `Real`, `Int` or `Choice`. Candidates are dicts.

    Every gene is a real number. A whole number or a choice owns the unit interval around it, so
    that all are equally likely, and a log parameter's gene is log(value / upper).

    >>> Space({"C": Real(1e-3, 1e3, log=True), "depth": Int(1, 12)}).names
    ('C', 'depth')
    """

    kind: ClassVar[str] = "mixed"

    least: Array
    most: Array
    names: tuple[str, ...] = static()
    types: tuple[type[Real] | type[Int] | Choice, ...] = static()
    logarithmic: tuple[bool, ...] = static()

    def __init__(self, parameters: Mapping[str, Parameter]) -> None:
        if not isinstance(parameters, Mapping) or not parameters:
            raise ValueError('Space takes a dict of parameters, as in {"C": jh.Real(0, 1)}.')
        for name, parameter in parameters.items():
            if not isinstance(name, str) or not isinstance(parameter, Parameter):
                raise ValueError(
                    f"Space: {name!r} must be a name with a jh.Real, jh.Int or jh.Choice, got "
                    f"{parameter!r}."
                )
        given = list(parameters.values())
        self._set(
            names=tuple(parameters),
            types=tuple(p if isinstance(p, Choice) else type(p) for p in given),
            logarithmic=tuple(bool(p.log) for p in given),
            least=np.array([p.lower for p in given], float),
            most=np.array([p.upper for p in given], float),
        )
        margin = np.array([0.0 if kind is Real else 0.5 for kind in self.types])
        self._set(lower=self.genes(self.least - margin), upper=self.genes(self.most + margin))

    @property
    def parameters(self) -> dict[str, Parameter]:
        """The parameters, by name."""

        def rebuilt(
            kind: type[Real] | type[Int] | Choice, least: float, most: float, log: bool
        ) -> Parameter:
            cast = int if kind is Int else float
            return kind if isinstance(kind, Choice) else kind(cast(least), cast(most), log)

        rebuilt_all = map(rebuilt, self.types, self.least, self.most, self.logarithmic)
        return dict(zip(self.names, rebuilt_all, strict=True))

    @property
    def discrete(self) -> np.ndarray:
        return np.array([kind is not Real for kind in self.types])

    @property
    def unordered(self) -> np.ndarray:
        return np.array([isinstance(kind, Choice) for kind in self.types])

    def genes(self, values: SameArray) -> SameArray:
        """The inverse of `values`."""
        xp, log = library(values, self.most), np.array(self.logarithmic)
        shares = xp.where(log, values, 1) / xp.where(log, self.most, 1)
        return cast(SameArray, xp.where(log, xp.log(shares), values))

    def values(self, x: SameArray) -> SameArray:
        xp, log = library(x), np.array(self.logarithmic)
        values = xp.where(log, self.most * xp.exp(xp.where(log, x, 0)), x) if log.any() else x
        if self.discrete.any():
            values = xp.where(self.discrete, xp.floor(values + 0.5), values)
        return cast(SameArray, xp.clip(values, self.least, self.most))

    def candidate(self, values: Array) -> dict[str, PyTree]:
        plain = isinstance(values, np.ndarray) and values.ndim == 1
        point = {}
        for index, (name, kind) in enumerate(zip(self.names, self.types, strict=True)):
            value = values[..., index]
            if kind is not Real:
                value = value.astype(int)
            if isinstance(kind, Choice):
                point[name] = kind.option(name, value)
            else:
                point[name] = value.item() if plain else value
        return point

    def encode(self, candidate: object) -> Array:
        points = [candidate] if isinstance(candidate, Mapping) else candidate
        if not isinstance(points, list | tuple) or not points:
            raise ValueError(f"x0 must be a dict with the keys {self.names}, or a list of them.")
        values = floats("x0", [self._values_of(point) for point in points])
        return self.genes(values)

    def _values_of(self, point: object) -> list[Array]:
        if not isinstance(point, Mapping) or point.keys() != set(self.names):
            raise ValueError(f"x0 must have exactly the keys {self.names}, got {point!r}.")
        values = []
        for name, kind, least, most in zip(
            self.names, self.types, self.least, self.most, strict=True
        ):
            given = kind.position(name, point[name]) if isinstance(kind, Choice) else point[name]
            value = floats(f"x0[{name!r}]", given)
            if value.ndim:
                raise ValueError(f"x0[{name!r}] must be one number; list several points as dicts.")
            check_inside(f"x0[{name!r}]", value[None], least, most)
            if kind is Int and not is_traced(value) and value % 1:
                raise ValueError(f"x0[{name!r}] must be a whole number, got {value}.")
            values.append(value)
        return values

    def working(self) -> Self:
        if is_traced(self):
            return self
        # Half a unit must be exact, and for a log gene, exp() must not skip a whole number.
        limits = 2.0 ** (np.finfo(real()).nmant - np.where(self.logarithmic, 2, 0))
        too_wide = self.discrete & (np.maximum(-self.least, self.most) >= limits)
        for index in np.flatnonzero(too_wide):
            raise ValueError(
                f"{self.names[index]!r} is too wide for {real()}, which would skip whole numbers "
                f"beyond {limits[index]:,.0f}. Narrow it, or work in float64."
            )
        reach = float(np.finfo(real()).tiny) * np.maximum(self.most, 1)
        for index in np.flatnonzero(np.array(self.logarithmic) & (self.least < reach)):
            raise ValueError(
                f"{self.names[index]!r} is too wide for {real()}, in which its log scale ends at "
                f"{reach[index]:.2g}. Narrow it, or work in float64."
            )
        lower, upper = inward(self.lower, self.upper)
        least, most = inward(self.least, self.most)
        check_resolved(self.least[~self.discrete], self.most[~self.discrete])
        return self.replace(lower=lower, upper=upper, least=least, most=most)

    @property
    def _key_counts(self) -> np.ndarray:
        return np.array([len(k.options) if isinstance(k, Choice) else 1 for k in self.types])

    @property
    def _gene_of_key(self) -> np.ndarray:
        return np.repeat(np.arange(self.dim), self._key_counts)

    def relaxed(self) -> Domain:
        """A choice becomes one key for each option, and the option with the lowest key is taken."""
        if not self.unordered.any():
            return self
        xp = library(self.lower)
        lower = xp.where(self.unordered, 0, self.lower)[self._gene_of_key]
        upper = xp.where(self.unordered, 1, self.upper)[self._gene_of_key]
        return RandomKeys(lower=lower, upper=upper, base=self)

    def from_keys(self, keys: jax.Array) -> jax.Array:
        counts = self._key_counts
        firsts = np.cumsum(counts) - counts
        columns, source = [keys], firsts.copy()
        for count in np.unique(counts[self.unordered]):  # All choices of one size at once.
            alike = np.flatnonzero(self.unordered & (counts == count))
            source[alike] = sum(column.shape[-1] for column in columns) + np.arange(len(alike))
            rivals = keys[..., firsts[alike, None] + np.arange(count)]
            columns.append(ordering.argmin(rivals).astype(keys.dtype))
        return jnp.concatenate(columns, axis=-1)[..., source]

    def to_keys(self, x: Array) -> Array:
        xp, gene = library(x), self._gene_of_key
        option = np.arange(len(gene)) - np.searchsorted(gene, gene)
        chosen = xp.where(x[:, gene] == option, 0.25, 0.75)
        return xp.where(self.unordered[gene], chosen, x[:, gene])

    def __repr__(self) -> str:
        return f"Space({self.names})" if is_traced(self) else f"Space({self.parameters})"
