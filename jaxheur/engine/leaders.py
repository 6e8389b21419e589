"""The leading points of a noisy run, and their readings in its reviews."""

from typing import Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core import ordering
from jaxheur.core.batching import choose
from jaxheur.core.fitness import Fitness
from jaxheur.core.struct import Struct
from jaxheur.engine.record import Scored
from jaxheur.engine.reviews import LEADERS
from jaxheur.engine.setup import Setup

T = TypeVar("T")


class Readings(Struct):
    """The count, mean and sum of squared deviations of each leader's readings."""

    count: jax.Array
    mean: jax.Array
    squares: jax.Array

    def including(self, value: jax.Array, own: jax.Array) -> Self:
        """With each leader's `own` values, by the pooled update of Chan, Golub and LeVeque."""
        own = own & ~jnp.isnan(value)
        added = own.sum(axis=1, dtype=value.dtype)
        mean = jnp.where(own, value, 0).sum(axis=1) / jnp.maximum(added, 1)
        squares = jnp.where(own, (value - mean[:, None]) ** 2, 0).sum(axis=1)
        count, gap = self.count + added, jnp.where(added > 0, mean - self.mean, 0)
        share = added / jnp.maximum(count, 1)
        return self.replace(
            count=count,
            mean=jnp.where(jnp.isinf(self.mean), self.mean, self.mean + share * gap),
            squares=self.squares + squares + self.count * share * gap**2,
        )


class Leaders(Struct):
    """The winner of the last review, and then the best single readings since, best first."""

    x: jax.Array
    scored: Scored
    readings: Readings
    standard_error: jax.Array
    """The standard error of the last measured mean."""

    @classmethod
    def none(cls, x: jax.Array, scored: Scored) -> Self:
        """Empty slots: copies of the first candidate, at infinite cost."""
        x, scored = jax.tree.map(lambda rows: rows[jnp.zeros(LEADERS, int)], (x, scored))
        zeros = jnp.zeros_like(scored.cost)
        return cls(
            x=x,
            scored=scored._replace(cost=zeros + jnp.inf),
            readings=Readings(count=zeros, mean=zeros, squares=zeros),
            standard_error=zeros[0] + jnp.nan,
        )

    def due(self, setup: Setup, generation: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Which slots of a generation read a leader again, and which leader."""
        assert setup.reviews is not None
        numbers = setup.numbers(generation)
        races, measures = setup.reviews.phases(numbers)
        present = (self.scored.cost < jnp.inf).sum(dtype=jnp.int32).clip(1)
        return races | measures, numbers % present * races

    def after(
        self, setup: Setup, generation: jax.Array, x: jax.Array, scored: Scored, best: Scored
    ) -> tuple[Self, Scored]:
        """The leaders after a generation, and the point that the run reports in place of `best`."""
        assert setup.reviews is not None
        reviews, numbers = setup.reviews, setup.numbers(generation)
        rereads, leader = self.due(setup, generation)
        own = rereads & (leader == jnp.arange(LEADERS)[:, None])
        read = self.replace(readings=self.readings.including(scored.value, own))
        now = choose(rereads.any(), read, self._admitting(x, scored))
        now = choose(reviews.ends_race(numbers), now._raced(setup), now)

        first = _rows(now.scored, 0)
        # Until the first measurement a point has no value, which is not the same as a failed one.
        waiting = jnp.where(first.cost < jnp.inf, np.finfo(first.cost.dtype).max, jnp.inf)
        unmeasured = first._replace(value=jnp.nan * waiting, cost=waiting)
        best = choose(jnp.isnan(best.value) | (generation == 0), unmeasured, best)

        ends = reviews.ends(numbers)
        measured = choose(now.readings.count[0] > 0, _rows(now._means(setup), 0), best)
        return choose(ends, now._measured(), now), choose(ends, measured, best)

    def _admitting(self, x: jax.Array, scored: Scored) -> Self:
        newcomer = _rows((x, scored), ordering.argmin(scored.cost)[None])
        both = jax.tree.map(lambda *rows: jnp.concatenate(rows), (self.x, self.scored), newcomer)
        x, scored = _rows(both, ordering.order(both[1].cost, LEADERS))
        return self.replace(x=x, scored=scored)

    def _means(self, setup: Setup) -> Scored:
        mean = jnp.where(self.readings.count > 0, self.readings.mean, jnp.nan)
        cost = Fitness(setup.sign * mean, self.scored.violation).cost
        return self.scored._replace(value=mean, cost=cost)

    def _raced(self, setup: Setup) -> Self:
        """The winner in front. The readings that chose it are forgotten."""
        x, scored = _rows((self.x, self.scored), ordering.order(self._means(setup).cost))
        return self.replace(
            x=x, scored=scored, readings=jax.tree.map(jnp.zeros_like, self.readings)
        )

    def _measured(self) -> Self:
        """Only the winner stays. Its readings count in the next race."""
        count, squares = self.readings.count[0], self.readings.squares[0]
        error = jnp.where(count > 1, jnp.sqrt(squares / (count - 1) / count), jnp.nan)
        cost = jnp.full_like(self.scored.cost, jnp.inf).at[0].set(-jnp.inf)
        return self.replace(
            scored=self.scored._replace(cost=cost),
            standard_error=jnp.where(count > 0, error, self.standard_error),
        )


def _rows(tree: T, index: int | jax.Array) -> T:
    picked: T = jax.tree.map(lambda rows: rows[index], tree)
    return picked
