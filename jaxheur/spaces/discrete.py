"""Bit strings and permutations."""

from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core import draws, ordering
from jaxheur.core.arrays import library
from jaxheur.core.checks import is_traced, whole
from jaxheur.core.domain import MOST_GENES
from jaxheur.core.precision import real
from jaxheur.core.types import Array, Key
from jaxheur.spaces.bounds import start_points
from jaxheur.spaces.random_keys import Keyed, RandomKeys
from jaxheur.spaces.when import When, WhenLike, keywords


class _Finite(Keyed):
    @property
    def discrete(self) -> np.ndarray:
        return np.ones(self.dim, bool)

    @property
    def unordered(self) -> np.ndarray:
        return self.discrete

    def relaxed(self) -> RandomKeys:
        return RandomKeys(lower=np.zeros(self.dim), upper=np.ones(self.dim), base=self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.dim}{keywords(when=self.when)})"


class Binary(_Finite):
    """Strings of `n` bits. The objective gets a boolean vector; the genome holds 0.0 and 1.0."""

    kind: ClassVar[str] = "binary"

    def __init__(self, n: int, *, when: WhenLike = None) -> None:
        n = whole("Binary: n", n, most=MOST_GENES)
        self._set(lower=np.zeros(n), upper=np.ones(n), when=When.of("Binary", when))

    def sample(self, key: Key, count: int) -> jax.Array:
        return draws.coin(key, (count, self.dim)).astype(real())

    def repair(self, x: Array) -> jax.Array:
        return jnp.astype(x > 0.5, real())

    def candidate(self, values: Array) -> Array:
        return values > 0.5

    def encode(self, candidate: object) -> Array:
        points = start_points(candidate, (self.dim,))
        if not is_traced(points) and not np.isin(points, (0, 1)).all():
            raise ValueError("x0 is outside the space: it must hold only 0 and 1.")
        return points

    def from_keys(self, keys: jax.Array) -> jax.Array:
        return self.repair(keys)

    def to_keys(self, x: Array) -> Array:
        return 0.25 + x / 2


class Permutation(_Finite):
    """Orders of 0, ..., n - 1. The objective and the genome hold int32."""

    kind: ClassVar[str] = "permutation"

    def __init__(self, n: int, *, when: WhenLike = None) -> None:
        n = whole("Permutation: n", n, most=MOST_GENES)
        self._set(lower=np.zeros(n), upper=np.full(n, n - 1.0), when=When.of("Permutation", when))

    def sample(self, key: Key, count: int) -> jax.Array:
        return self.from_keys(draws.bits(key, (count, self.dim)))

    def repair(self, x: Array) -> jax.Array:
        """Integers are taken to be permutations already; reals become their ranks."""
        if jnp.issubdtype(x.dtype, jnp.integer):
            return jnp.astype(x, jnp.int32)
        return ordering.ranks(jnp.nan_to_num(x))

    def candidate(self, values: Array) -> Array:
        return values.astype(np.int32)

    def encode(self, candidate: object) -> Array:
        points = start_points(candidate, (self.dim,))
        if not is_traced(points) and (np.sort(points) != np.arange(self.dim)).any():
            raise ValueError(
                f"x0 is outside the space: it must hold 0 to {self.dim - 1} once each."
            )
        return points

    def from_keys(self, keys: jax.Array) -> jax.Array:
        return ordering.order(keys)

    def to_keys(self, x: Array) -> Array:
        return (library(x).argsort(x, axis=-1) + 0.5) / self.dim
