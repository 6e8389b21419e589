"""What all spaces have in common.

A point has three forms. Its *genome* is the vector that algorithms vary. Its *values* are a flat
vector in the user's units, which is what is stored. The *candidate* is what the objective takes.
"""

from typing import ClassVar, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core import draws
from jaxheur.core.struct import Struct
from jaxheur.core.types import Array, Key, PyTree

SameArray = TypeVar("SameArray", bound=Array)

MOST_GENES = 10_000_000


class Domain(Struct):
    """A search space. `lower` and `upper` bound the genome."""

    kind: ClassVar[str]
    """What operators fit: "real", "mixed", "binary" or "permutation"."""
    bounded: ClassVar[bool] = True
    """If not, `lower` and `upper` confine nothing, and `width` is the size of a first step."""

    lower: Array
    """Each gene's lower bound."""
    upper: Array
    """Each gene's upper bound."""

    @property
    def dim(self) -> int:
        """The length of a genome."""
        return int(self.lower.shape[-1])

    @property
    def width(self) -> Array:
        """The range of each gene."""
        return self.upper - self.lower

    @property
    def centre(self) -> Array:
        """The middle of the space."""
        return self.lower + self.width / 2

    @property
    def limits(self) -> tuple[Array, Array]:
        """What genes must stay between: the bounds, or huge numbers where there are none."""
        return self.lower, self.upper

    @property
    def unit(self) -> jax.Array:
        """What to divide a gene by to measure it in ranges: its range, or 1 if it is fixed."""
        return jnp.where(self.width > 0, self.width, 1)

    @property
    def discrete(self) -> np.ndarray:
        """Which genes stand for one of finitely many values."""
        return np.zeros(self.dim, bool)

    @property
    def unordered(self) -> np.ndarray:
        """Which genes are choices, which must not be blended or nudged."""
        return np.zeros(self.dim, bool)

    def sample(self, key: Key, count: int) -> jax.Array:
        """`count` genomes, uniformly."""
        return self.repair(self.lower + self.width * draws.uniform(key, (count, self.dim)))

    def repair(self, x: Array) -> jax.Array:
        """The nearest valid genomes. NaN becomes the lower bound."""
        return jnp.where(x > self.lower, jnp.where(x < self.upper, x, self.upper), self.lower)

    def values(self, x: SameArray) -> SameArray:
        """Genomes in the user's units. NumPy arrays are decoded by NumPy, in their precision."""
        return x

    def candidate(self, values: Array) -> PyTree:
        """What the objective takes. Leading axes of `values` are kept."""
        return values

    def encode(self, candidate: object) -> Array:
        """The genomes of one candidate or several, as (count, dim).

        Raises if a concrete candidate is outside the space.
        """
        raise TypeError(f"{type(self).__name__} takes no start points.")

    def working(self) -> "Domain":
        """This space in the working precision, with its bounds rounded inward."""
        return self

    def starting(self) -> "Domain":
        """The part of this space from which the first population is drawn."""
        return self

    def relaxed(self) -> "Domain":
        """This space with a genome in which every point of a box is valid and can be blended."""
        return self

    def unrelaxed(self, x: jax.Array) -> jax.Array:
        """The genomes of the user's space that these genomes stand for."""
        return x
