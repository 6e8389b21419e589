"""Discrete spaces as boxes, so that a swarm can move through them (Bean 1994)."""

import abc
from typing import Any, ClassVar

import jax

from jaxheur.core.domain import Domain


class Keyed(Domain, abc.ABC):
    """A space that can be searched through real keys."""

    @abc.abstractmethod
    def from_keys(self, keys: jax.Array) -> jax.Array:
        """The genomes that these keys stand for."""

    @abc.abstractmethod
    def to_keys(self, x: Any) -> Any:
        """Keys that stand for these genomes."""


class RandomKeys(Domain):
    """A box of keys, each point of which stands for a point of `base`."""

    kind: ClassVar[str] = "real"

    base: Keyed

    def unrelaxed(self, x: jax.Array) -> jax.Array:
        return self.base.from_keys(x)

    def values(self, x: Any) -> Any:
        return self.base.values(self.unrelaxed(x))

    def candidate(self, values: Any) -> Any:
        return self.base.candidate(values)

    def encode(self, candidate: Any) -> Any:
        return self.base.to_keys(self.base.encode(candidate))
