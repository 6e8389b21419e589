"""Restarts, inside the compiled loop and within the one budget.

`Attempts` notices stalls and keeps the counts, for `Restarts` and for CMA-ES alike. `Regime` adds
a growing population, which needs an algorithm that can spread an update over several generations.
"""

from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.core import draws, ordering
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.batching import when
from jaxheur.core.domain import Domain
from jaxheur.core.layout import take
from jaxheur.core.precision import real
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import Struct, number, part
from jaxheur.core.types import Key, PyTree


class Attempts(Struct):
    """How the current attempt is doing, and what those before it have done."""

    level: jax.Array
    """The cost at its last gain."""
    record: jax.Array
    """The least cost of all attempts."""
    idle: jax.Array
    """The generations since its last gain."""
    flat: jax.Array | None
    """Under a `Regime`, for how many generations its costs have been too close to promise one."""
    earlier: dict[str, jax.Array]
    """The counts of the attempts before it."""

    @classmethod
    def first(cls, least: jax.Array, counts: dict[str, jax.Array]) -> Self:
        none = jnp.zeros((), jnp.int32)
        earlier = jax.tree.map(jnp.zeros_like, {"restarts": none, **counts})
        return cls(level=least, record=least, idle=none, flat=None, earlier=earlier)

    def gains(self, cost: jax.Array, level: jax.Array, tolerance: jax.Array | float) -> jax.Array:
        """Whether `cost` beats `level` by more than rounding and a share of its gap to `record`."""
        is_finite = jnp.isfinite(self.record) & jnp.isfinite(cost)
        own, best = jnp.where(is_finite, cost, 0), jnp.where(is_finite, self.record, 0)
        rounding: jax.Array = 2 * np.finfo(own.dtype).eps * jnp.abs(own)
        return cost + (tolerance * jnp.maximum(own - best, 0) + rounding) < level

    def after(self, least: jax.Array, tolerance: jax.Array | float) -> Self:
        """After a generation whose least cost is `least`."""
        gains = self.gains(least, self.level, tolerance)
        return self.replace(
            level=jnp.where(gains, least, self.level),
            record=jnp.minimum(self.record, least),
            idle=jnp.where(gains, 0, self.idle + 1),
        )

    def following(self, least: jax.Array, counts: dict[str, jax.Array]) -> Self:
        """The next attempt, which starts at the cost `least`, once this one has made `counts`."""
        earlier = self.total(counts)
        earlier["restarts"] += 1
        idle, flat = jax.tree.map(jnp.zeros_like, (self.idle, self.flat))
        return self.replace(level=least, idle=idle, flat=flat, earlier=earlier)

    def rescored(self, least: jax.Array, context: Context) -> Self:
        """With no stale costs. A warm start is a new run, with no attempts behind it."""
        earlier = jax.tree.map(lambda count: count * (context.generation > 0), self.earlier)
        return self.replace(level=least, record=least, idle=0 * self.idle, earlier=earlier)

    def total(self, counts: dict[str, jax.Array]) -> dict[str, jax.Array]:
        """The counts of all attempts, given those of the current one."""
        return {name: count + counts.get(name, 0) for name, count in self.earlier.items()}


class Regime(Struct):
    """Two kinds of attempt that take turns, after BIPOP (Hansen 2009).

    Global ones have ever larger populations, which find the overall trend among many local minima.
    Local ones keep the first size and take smaller steps, which suits landscapes with no trend.
    """

    is_local: jax.Array
    global_span: jax.Array
    """The population of the latest global attempt, in generations."""
    owed: jax.Array
    """By how many generations local attempts are short of their share."""
    attempts: Attempts

    @classmethod
    def first(cls) -> Self:
        one = jnp.ones((), real())
        attempts = Attempts.first(_unknown(), {}).replace(flat=jnp.zeros((), jnp.int32))
        return cls(is_local=jnp.zeros((), bool), global_span=one, owed=0 * one, attempts=attempts)

    def span(self, context: Context) -> jax.Array:
        """How many generations make one update. It shrinks, to converge within the budget."""
        left = context.generation * (1 - context.progress) / jnp.maximum(context.progress, 1e-9)
        affordable = left / (defaults.CMAES_UPDATES_PER_GENE * context.space.dim)
        return jnp.clip(affordable, 1, jnp.where(self.is_local, 1, self.global_span))

    def after(self, cost: jax.Array, ranks: jax.Array, local_share: jax.Array, dim: int) -> Self:
        """The regime after one more generation."""
        least, poor = (jnp.where(ranks == r, cost, 0).sum() for r in (0, len(cost) * 3 // 4))
        attempts = self.attempts.after(least, defaults.RESTART_TOLERANCE)
        assert attempts.flat is not None
        # An attempt that can still catch up has costs spread over about 10 / dim of its gap.
        promises = (attempts.idle == 0) | attempts.gains(least, poor, 1 / (dim + 10))
        attempts = attempts.replace(flat=jnp.where(promises, 0, attempts.flat + 1))
        return self.replace(owed=self.owed + local_share - self.is_local, attempts=attempts)

    def is_spent(self, span: jax.Array, population: int, dim: int) -> jax.Array:
        """Whether the attempt has converged or stalled."""
        assert self.attempts.flat is not None
        converged = self.attempts.flat >= defaults.CMAES_FLAT_UPDATES * span
        return converged | (self.attempts.idle >= defaults.cmaes_patience(dim, population) * span)

    def following(self, key: Key, growth: jax.Array) -> tuple[Self, jax.Array]:
        """The next attempt's regime, and the share of the usual first step that it starts with."""
        is_local = self.owed > 0
        grown = self.global_span * jnp.where(is_local, 1, growth)
        regime = self.replace(
            is_local=is_local,
            global_span=jnp.minimum(grown, defaults.CMAES_MOST_SPAN),
            attempts=self.attempts.following(_unknown(), {}),
        )
        narrowed = defaults.CMAES_NARROWEST_RESTART ** draws.coefficient(key)
        return regime, jnp.where(is_local, narrowed, 1)

    def rescored(self, context: Context) -> "Regime":
        """With no stale costs. A warm start begins with the first population again."""
        kept = self.replace(attempts=self.attempts.rescored(_unknown(), context))
        return when(context.generation == 0, Regime.first, kept)


class RestartsState(Struct):
    """The wrapped algorithm's state since its last restart."""

    search: PyTree
    attempts: Attempts


class Restarts(Algorithm[RestartsState]):
    """Starts `algorithm` again from a new population whenever it stalls.

    The result is the best of all attempts. Schedules span the whole budget, and do not restart.

    >>> Restarts(algorithm={"type": "pso", "population": 20}, stall=30).population
    20
    """

    algorithm: Algorithm = part(Algorithm, "pso")
    """The algorithm that is started again."""
    stall: Coefficient = number(None, low=1)
    """Restart after this many generations without a gain. By default 40 + 20 dim / population."""
    tolerance: Coefficient = number(defaults.RESTART_TOLERANCE, low=0, high=1)
    """An attempt that trails an earlier one only gains by closing this share of the gap."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.algorithm is None:
            raise ValueError("Restarts needs an algorithm, as in Restarts(algorithm=jh.PSO()).")
        inner = self.algorithm.population
        if self.population and inner and self.population != inner:
            raise ValueError(
                f"Restarts.population is {self.population}, and its algorithm's is {inner}. "
                "They are one setting: give it once."
            )
        if population := self.population or inner:
            algorithm = self.algorithm.replace(population=population)
            self._set(population=population, algorithm=algorithm)

    @classmethod
    def of(cls, **settings: object) -> Self:
        """From the settings of the restarts and of the class's own algorithm, side by side."""
        outer = {name: settings.pop(name) for name in ("stall", "tolerance") if name in settings}
        return cls(algorithm=cls().algorithm.replace(**settings)).replace(**outer)

    def replace(self, **changes: object) -> Self:
        """A copy with some fields changed. A new population, at either level, goes to both."""
        algorithm = Algorithm.build(changes.get("algorithm", self.algorithm), "Restarts.algorithm")
        population = changes.get("population", algorithm.population or self.population)
        both = {"population": population, "algorithm": algorithm.replace(population=population)}
        return super().replace(**changes | both)

    @property
    def needs_bounds(self) -> bool:
        return self.algorithm.needs_bounds

    def encoding(self, space: Domain) -> Domain:
        return self.algorithm.encoding(space)

    def configure(self, spec: RunSpec) -> Self:
        algorithm = self.algorithm.configure(spec)
        usual = defaults.restart_stall(spec.space.dim, algorithm.population)
        return self.replace(algorithm=algorithm, stall=usual if self.stall is None else self.stall)

    def start(self, key: Key, context: Context) -> jax.Array:
        return self.algorithm.start(key, context)

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> RestartsState:
        search = jax.tree.map(jnp.asarray, self.algorithm.init(key, x, cost, context))
        attempts = Attempts.first(_least(cost), self.algorithm.counts(search))
        return RestartsState(search=search, attempts=attempts)

    def ask(
        self, key: Key, state: RestartsState, context: Context
    ) -> tuple[jax.Array, RestartsState]:
        x, search = self.algorithm.ask(key, state.search, context)

        def fresh() -> jax.Array:
            return self.start(_restart_key(key), context).astype(x.dtype)

        return when(self._stalled(state), fresh, x), state.replace(search=search)

    def tell(
        self, key: Key, state: RestartsState, x: jax.Array, cost: jax.Array, context: Context
    ) -> RestartsState:
        search = self.algorithm.tell(key, state.search, x, cost, context)
        return self._watched(key, state, search, x, cost, context)

    def adopt(
        self, key: Key, state: RestartsState, x: jax.Array, cost: jax.Array, context: Context
    ) -> RestartsState:
        search = self.algorithm.adopt(key, state.search, x, cost, context)
        return self._watched(key, state, search, x, cost, context)

    def _watched(
        self,
        key: Key,
        state: RestartsState,
        told: object,
        x: jax.Array,
        cost: jax.Array,
        context: Context,
    ) -> RestartsState:
        """The attempt with its algorithm's `told` state, or a new one if it had stalled."""
        least = _least(cost)
        watched = state.attempts.after(least, self.tolerance)

        def anew() -> tuple[object, Attempts]:
            search = self.algorithm.init(_restart_key(key), x, cost, context)
            return search, watched.following(least, self.algorithm.counts(state.search))

        search, attempts = when(self._stalled(state), anew, (told, watched))
        return RestartsState(search=search, attempts=attempts)

    def _stalled(self, state: RestartsState) -> jax.Array:
        # Both halves of a generation see the same state and schedule, so they agree.
        return state.attempts.idle >= self.stall

    def remembered(self, key: Key, state: RestartsState, context: Context) -> jax.Array:
        return self.algorithm.remembered(key, state.search, context)

    def rescore(
        self, key: Key, state: RestartsState, x: jax.Array, cost: jax.Array, context: Context
    ) -> RestartsState:
        search = self.algorithm.rescore(key, state.search, x, cost, context)
        return RestartsState(search=search, attempts=state.attempts.rescored(_least(cost), context))

    def counts(self, state: RestartsState) -> dict[str, jax.Array]:
        return state.attempts.total(self.algorithm.counts(state.search))


def _unknown() -> jax.Array:
    """The cost of an attempt that has evaluated nothing yet."""
    return jnp.full((), jnp.inf, real())


def _least(cost: jax.Array) -> jax.Array:
    return take(cost, ordering.argmin(cost))


def _restart_key(key: Key) -> jax.Array:
    """A stream apart from those into which the wrapped algorithm splits `key`."""
    return draws.fold(key, 2**30)
