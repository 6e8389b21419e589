"""Discrete spaces as boxes, so that a swarm can move through them (Bean 1994)."""

import abc
from typing import ClassVar, cast

import jax

from jaxheur.core.domain import Domain, SameArray
from jaxheur.core.struct import static
from jaxheur.core.types import Array, PyTree
from jaxheur.spaces.when import When


class Keyed(Domain, abc.ABC):
    """A space that can be searched through real keys."""

    when: When | None = static(None)
    """As a part of a `Space`, the options of other parts under which it exists."""

    @abc.abstractmethod
    def from_keys(self, keys: jax.Array) -> jax.Array:
        """The genomes that these keys stand for."""

    @abc.abstractmethod
    def to_keys(self, x: Array) -> Array:
        """Keys that stand for these genomes."""


class RandomKeys(Domain):
    """A box of keys, each point of which stands for a point of `base`."""

    kind: ClassVar[str] = "real"

    base: Keyed

    def unrelaxed(self, x: jax.Array) -> jax.Array:
        return self.base.from_keys(x)

    def values(self, x: SameArray) -> SameArray:
        return cast(SameArray, self.base.values(self.unrelaxed(cast(jax.Array, x))))

    def candidate(self, values: Array) -> PyTree:
        return self.base.candidate(values)

    def encode(self, candidate: object) -> Array:
        return self.base.to_keys(self.base.encode(candidate))
