"""A grid over a space with conditions: one plain grid for each setting of the parents."""

import bisect
import math

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.spaces.genome import Genome

LAST_INDEX = 2**31 - 1
MOST_CELLS = 10_000_000
"""The most branches times variables."""


class Branches:
    """The branches take turns, so a budget that ends early has visited them all alike."""

    def __init__(self, genome: Genome) -> None:
        most = MOST_CELLS // genome.starts[-1]
        if (found := genome.branches(most)) is None:
            raise ValueError(
                f"GridSearch lists the combinations of the parameters that when= names, and this "
                f"space has over {most:,}. Use jh.RandomSearch()."
            )
        levels, active = found
        self.is_parent = np.isin(np.arange(genome.starts[-1]), list(genome.parents))
        self._free = active & ~self.is_parent
        self._digits = np.zeros(levels.shape, np.int32)
        for gene, own in genome.parents.items():
            self._digits[:, gene] = levels[:, gene] - own.start

    def filling(self, budget: int, fewest: np.ndarray, most: np.ndarray) -> np.ndarray:
        """The most even counts between these for which all branches together fit the budget."""
        dim = len(most)

        def points(total: int) -> np.ndarray:
            even = total // dim + (np.arange(dim) < total % dim)
            return np.asarray(np.clip(even, fewest, most))

        totals = range(dim, dim * (budget + 1))
        fitting = bisect.bisect(totals, budget, key=lambda total: self._sizes(points(total)).sum())
        return points(totals[max(fitting - 1, 0)])

    def at(self, index: jax.Array, points: np.ndarray) -> tuple[jax.Array, jax.Array]:
        """For indices in the whole grid: each one's index in its branch, and the branch."""
        sizes = self._sizes(points)
        scatter = np.arange(len(sizes)) * (math.sqrt(5) - 1) / 2 % 1
        by_size = np.lexsort([scatter, -sizes]).astype(np.int32)
        # In each stage the same branches take turns, until the smallest of them is used up.
        ends, counts = np.unique(sizes, return_counts=True)
        running, rounds = np.cumsum(counts[::-1])[::-1], np.diff(ends, prepend=0)
        starts = np.cumsum([0, *(running * rounds)]).clip(max=LAST_INDEX).astype(np.uint32)
        index = index % starts[-1]
        stage = jnp.searchsorted(starts, index, side="right") - 1
        start, first_round, count = (
            jnp.asarray(table.astype(np.uint32))[stage]
            for table in (starts, ends - rounds, running)
        )
        turn, place = jnp.divmod(index - start, count)
        return first_round + turn, jnp.asarray(by_size)[place]

    def bases(self, points: np.ndarray) -> np.ndarray:
        """How many values each gene takes in each branch."""
        return np.where(self._free, points, 1)

    def parents(self, branch: jax.Array) -> jax.Array:
        """The digits of the parents in these branches, and 0 for other genes."""
        return jnp.asarray(self._digits)[branch]

    def _sizes(self, points: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            sizes = self.bases(points).prod(axis=1, dtype=float)
        return np.asarray(sizes.clip(max=LAST_INDEX), np.int64)
