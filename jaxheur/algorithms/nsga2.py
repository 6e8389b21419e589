"""NSGA-II (Deb, Pratap, Agarwal and Meyarivan 2002).

Parents and children are sorted into fronts. Whole fronts survive while they fit, and of the next
one the points with the largest crowding distance. Tournaments compare in the same order.
"""

import jax.numpy as jnp

from jaxheur.algorithms.pareto import RankedState, Ranking, survivors
from jaxheur.core import pareto
from jaxheur.core.algorithm import Context
from jaxheur.core.pareto import Members
from jaxheur.core.types import Key
from jaxheur.operators.spacing import crowding


class NSGA2(Ranking[RankedState]):
    """The non-dominated sorting genetic algorithm: quick, and good for two objectives.

    >>> NSGA2(population=40, crossover="blend").population
    40
    """

    def first(self, key: Key, members: Members, context: Context) -> RankedState:
        return self._best(members)

    def survive(
        self, key: Key, state: RankedState, children: Members, context: Context
    ) -> RankedState:
        return self._best(state.members.joined(children))

    def _best(self, members: Members) -> RankedState:
        place = pareto.places(members.value)
        rank = pareto.front_ranks(members, self.population, place)
        distance = crowding(pareto.normalized(members.value, rank < len(rank)), rank, place)
        cost = (rank + 0.5 / (1 + distance)).astype(jnp.float32)
        return survivors(members, cost, cost, self.population)
