"""A global search along one gene at a time, for variables that do not interact.

Each generation moves one gene of the best point, by steps whose lengths cover every scale evenly.
Its first candidate repeats a move from that gene's last turn. If the cost then changes by another
amount than it did before, other genes have a say in this one, and the search has little to offer.
"""

import math
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.core import draws, ordering
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.domain import Domain
from jaxheur.core.layout import take
from jaxheur.core.struct import Struct, number, size
from jaxheur.core.types import Key

GOLDEN = (math.sqrt(5) - 1) / 2
FIRST_REACH = 0.1


class CoordinateSearchState(Struct):
    """The best point, and for each gene what its last turn found."""

    x: jax.Array
    cost: jax.Array
    """+inf while there is no usable point, and the next candidates are then drawn anywhere."""
    phase: jax.Array
    """Where each gene stands in its low-discrepancy sequence of long steps."""
    reach: jax.Array
    """The longest of its short steps, as a share of its range."""
    probe: jax.Array
    rise: jax.Array
    """By how much the cost rose with the gene at `probe`; NaN if that is not known."""
    interactions: jax.Array
    """How many repeated moves had another effect."""
    idle: jax.Array
    """The generations since the last gain."""


class CoordinateSearch(Algorithm[CoordinateSearchState]):
    """Finds the best of many minima in each variable. It starts at its first population's best.

    As one of `Stages`, it hands over as soon as it finds that the variables interact. Alone, it
    then starts again elsewhere whenever it is stuck.
    """

    usual_population: ClassVar[int] = 12

    population: int = size(None, least=3)
    shortest: float = number(None, low=1e-15, high=1)
    """The shortest of the long steps, as a share of a gene's range.

    By default 0.003, or 0.1 with discrete variables, which a short step would not change.
    """

    def encoding(self, space: Domain) -> Domain:
        return space.relaxed()

    def configure(self, spec: RunSpec) -> Self:
        usual = 0.1 if defaults.has_steps(spec) else 0.003
        return super().configure(spec).replace(shortest=self.shortest or usual)

    def init(
        self, key: Key, x: jax.Array, cost: jax.Array, context: Context
    ) -> CoordinateSearchState:
        best, shape = ordering.argmin(cost), (context.space.dim,)
        return CoordinateSearchState(
            x=take(x, best),
            cost=take(cost, best),
            phase=draws.coefficient(key, shape),
            reach=jnp.full(shape, FIRST_REACH, x.dtype),
            probe=x[-1],
            rise=jnp.full(shape, jnp.nan, cost.dtype),
            interactions=jnp.int32(0),
            idle=jnp.int32(0),
        )

    @property
    def _long(self) -> int:
        """How many candidates take long steps. The others repeat a move, or refine."""
        return 2 * (self.population - 1) // 3

    def ask(
        self, key: Key, state: CoordinateSearchState, context: Context
    ) -> tuple[jax.Array, CoordinateSearchState]:
        space, gene = context.space, context.generation % context.space.dim
        slots = np.arange(self.population, dtype=state.x.dtype)
        # Each kind of step is spread evenly over both directions and the logarithm of its length.
        is_long = slots <= self._long
        counts = np.where(is_long, self._long, self.population - 1 - self._long).astype(slots.dtype)
        places = 2 * ((slots + state.phase[gene]) / counts % 1)
        longest = jnp.where(is_long, 1, state.reach[gene])
        lengths = longest * jnp.where(is_long, self.shortest, 0.1) ** (places % 1)
        steps = jnp.where(places < 1, lengths, -lengths)[:, None] * space.width
        # A long step comes back in at the other wall, or many would be the same point on this one.
        moved = state.x + steps
        turns = jnp.floor((moved - space.lower) / space.unit) * is_long[:, None]
        moved = jnp.where(slots[:, None] == 0, state.probe, moved - turns * space.width)
        x = jnp.where(jnp.arange(space.dim) == gene, moved, state.x)
        anywhere = space.lower + space.width * draws.coefficient(key, x.shape)
        return space.repair(jnp.where(state.cost < jnp.inf, x, anywhere)), state

    def tell(
        self,
        key: Key,
        state: CoordinateSearchState,
        x: jax.Array,
        cost: jax.Array,
        context: Context,
    ) -> CoordinateSearchState:
        space, best = context.space, ordering.argmin(cost)
        is_turn = (jnp.arange(space.dim) == context.generation % space.dim) & (state.cost < jnp.inf)
        # A tie is taken too, so that the search drifts across plateaus.
        is_taken, least = take(cost, best) <= state.cost, jnp.minimum(take(cost, best), state.cost)
        leader = jnp.where(is_taken, take(x, best), state.x)

        rounding = 1000 * np.finfo(cost.dtype).eps * jnp.abs(state.cost)
        allowed = defaults.INTERACTION_TOLERANCE * jnp.abs(state.rise) + rounding
        differs = jnp.abs(cost[0] - state.cost - state.rise) > allowed
        reach = jnp.maximum(1.5 * jnp.abs(leader - state.x) / space.unit, state.reach / 4)
        # Where genes interact, no move of one alone may be left that gains.
        idle = jnp.where(least < state.cost, 0, state.idle + 1)
        restarts = self.converged(state) & (idle > defaults.COORDINATE_PATIENCE * space.dim)
        return CoordinateSearchState(
            x=leader,
            cost=jnp.where(restarts, jnp.inf, least),
            phase=jnp.where(is_turn, (state.phase + GOLDEN) % 1, state.phase),
            reach=jnp.where(restarts, FIRST_REACH, jnp.where(is_turn, reach, state.reach)),
            probe=jnp.where(is_turn, x[1], state.probe),
            rise=jnp.where(is_turn, cost[1] - least, state.rise),
            interactions=state.interactions + (is_turn & differs).any(),
            idle=idle,
        )

    def remembered(self, key: Key, state: CoordinateSearchState, context: Context) -> jax.Array:
        return self.ask(key, state, context)[0].at[0].set(state.x)

    def converged(self, state: CoordinateSearchState) -> jax.Array | bool:
        return 2 * state.interactions >= len(state.x)
