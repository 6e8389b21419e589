"""How long a run lasts."""

import dataclasses
from typing import Self

from jaxheur.core.checks import whole

MOST_EVALUATIONS = 2**31 - 1


@dataclasses.dataclass(frozen=True)
class Budget:
    """A number of generations or of evaluations."""

    generations: int | None = None
    evaluations: int | None = None

    @classmethod
    def of(cls, generations: object, evaluations: object) -> Self:
        if (generations is None) == (evaluations is None):
            raise ValueError("Give one budget: either generations= or evaluations=.")
        if evaluations is None:
            return cls(generations=whole("generations", generations, most=MOST_EVALUATIONS))
        return cls(evaluations=whole("evaluations", evaluations, most=MOST_EVALUATIONS))

    @property
    def given(self) -> dict[str, int]:
        """The one count that is set, by name."""
        return {name: count for name, count in vars(self).items() if count}

    def counts(self, population: int) -> tuple[int, int]:
        """The generations and evaluations that it allows a population of this size."""
        evaluations = self.evaluations or (self.generations or 0) * population
        if evaluations < population:
            raise ValueError(
                f"evaluations={evaluations} is less than one population of {population}. Raise "
                "evaluations, or lower population."
            )
        if evaluations + population > MOST_EVALUATIONS:
            raise ValueError(
                f"The budget comes to {evaluations:,} evaluations, and one run can count "
                f"{MOST_EVALUATIONS:,}. Lower generations or population."
            )
        return -(-evaluations // population), evaluations
