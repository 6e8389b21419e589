"""SMS-EMOA (Beume, Naujoks and Emmerich 2007), with a whole generation of children at a time.

As NSGA-II, but the front that does not fit loses, one by one, the point that adds least to its
hypervolume.
"""

from typing import Self

import jax.numpy as jnp

from jaxheur.algorithms import defaults
from jaxheur.algorithms.pareto import RankedState, Ranking, survivors
from jaxheur.core import ordering, pareto
from jaxheur.core.algorithm import Context, RunSpec
from jaxheur.core.pareto import Members
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number
from jaxheur.core.types import Key
from jaxheur.operators import spacing


class SMSEMOA(Ranking[RankedState]):
    """Selection by hypervolume: the best fronts for a given number of evaluations."""

    aliases = ("sms_emoa",)

    margin: Coefficient = number(None, low=1e-3)
    """With three or more objectives, how far beyond a front's worst values its volume is measured,
    as a share of its span. By default about the gap between its points, and at least 0.1.
    """

    def configure(self, spec: RunSpec) -> Self:
        usual = defaults.hypervolume_margin(spec.objectives)
        return super().configure(spec).replace(margin=usual if self.margin is None else self.margin)

    def first(self, key: Key, members: Members, context: Context) -> RankedState:
        rank = pareto.front_ranks(members, self.population)
        return RankedState(members=members, cost=rank.astype(jnp.float32))

    def survive(
        self, key: Key, state: RankedState, children: Members, context: Context
    ) -> RankedState:
        both = state.members.joined(children)
        rank = pareto.front_ranks(both, self.population)
        last = pareto.last_front(rank)
        worth = spacing.by_hypervolume(pareto.normalized(both.value, rank <= last), 1 + self.margin)
        room = self.population - (rank < last).sum(dtype=jnp.int32)
        kept, known = spacing.thinned(rank == last, room, worth)
        order_by = 2 * rank + ((rank == last) & ~kept)
        # Within a front, a tournament prefers the point that adds more.
        cost = (2 * rank + 1) * len(rank) - jnp.where(kept, ordering.ranks(known), 0)
        return survivors(both, order_by, cost.astype(jnp.float32), self.population)
