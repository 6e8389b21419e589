"""When a noisy run evaluates its leading points again.

A review first races the leaders, and then measures the winner with readings that did not choose
it. Reviews take at most a tenth of the budget, and the last one ends the run.
"""

from typing import Any, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core.struct import Struct

A = TypeVar("A", jax.Array, np.ndarray)

LEADERS = 4
MOST_REVIEWS = 64
FEWEST_READINGS = 12
"""In each half of a review, where the budget allows."""
EARLY_SHARE = 2 / 3
"""The share of all readings that the reviews before the last may take."""


class Reviews(Struct):
    """For each review, the evaluations done before its race, its measurement and its end."""

    race: Any
    measure: Any
    end: Any
    """All three are NumPy arrays on the host, and traced inside a program."""

    @classmethod
    def of(cls, evaluations: int, population: int) -> Self:
        """All but the last take whole generations, and are closer together early."""
        allowed = evaluations // 10
        kept = 3 * population + 4 * LEADERS  # Enough for the last review at any alignment.
        early = max(min(int(allowed * EARLY_SHARE), allowed - kept), 0) // population
        count = min(early // (2 * -(-FEWEST_READINGS // population)), MOST_REVIEWS - 1)
        half = early // max(2 * count, 1) * (count > 0)
        left = allowed - 2 * half * count * population
        race, measure = _last_review(evaluations, population, left)

        number = np.arange(1, count + 1)
        searching = race // population - 2 * half * count
        searched = number + (searching - count - 1) * (number / (count + 1)) ** 2
        starts = searched.astype(int) + 2 * half * (number - 1)
        table = np.full((3, MOST_REVIEWS), evaluations, np.int32)
        table[:, :count] = (starts + half * np.arange(3)[:, None]) * population
        table[:2, count] = race, measure
        return cls(race=table[0], measure=table[1], end=table[2])

    def phases(self, numbers: A) -> tuple[A, A]:
        """Which of the evaluations with these numbers are in a race, and which measure."""
        numbers = numbers[:, None]
        races = (self.race <= numbers) & (numbers < self.measure)
        return races.any(axis=1), ((self.measure <= numbers) & (numbers < self.end)).any(axis=1)

    def ends_race(self, numbers: jax.Array) -> jax.Array:
        """Whether a race ends with the generation that has these evaluations."""
        return jnp.any((self.race < self.measure) & (self.measure == numbers[-1] + 1))

    def ends(self, numbers: jax.Array) -> jax.Array:
        """Whether a review ends with the generation that has these evaluations."""
        return jnp.any((numbers[0] < self.end) & (self.end <= numbers[-1] + 1))

    def searched(self, generation: jax.Array, population: int) -> jax.Array:
        """How many of the first so many generations the algorithm took part in."""
        first, after = -(-self.race // population), -(-self.end // population)
        reviewed: jax.Array = (generation - first).clip(0, after - first).sum(dtype=np.int32)
        return generation - reviewed


def _last_review(evaluations: int, population: int, readings: int) -> tuple[int, int]:
    """Where its race and its measurement begin."""
    earliest = min(max(evaluations - readings, population), evaluations)
    race = -(-earliest // population) * population
    measure = race + (evaluations - race) // 2 // population * population
    # With too few readings for a race it only measures, and may start inside a generation.
    return (race, measure) if measure - race >= 2 * LEADERS else (earliest, earliest)
