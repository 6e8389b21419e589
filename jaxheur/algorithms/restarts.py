"""Restarts for any algorithm, inside the compiled loop and within the one budget."""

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
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import Struct, number, part
from jaxheur.core.types import Key, PyTree


class Watch(Struct):
    """How long an attempt has gone without a gain."""

    level: jax.Array
    """The cost at its last gain."""
    record: jax.Array
    """The least cost of all attempts."""
    idle: jax.Array

    @classmethod
    def first(cls, least: jax.Array) -> Self:
        return cls(level=least, record=least, idle=jnp.zeros((), jnp.int32))

    def anew(self) -> Self:
        """The watch before another attempt's first generation."""
        return self.first(jnp.full_like(self.level, jnp.inf)).replace(record=self.record)

    def gains(self, cost: jax.Array, level: jax.Array, tolerance: jax.Array | float) -> jax.Array:
        """Whether `cost` beats `level` by more than rounding and a share of its gap to `record`."""
        is_finite = jnp.isfinite(self.record) & jnp.isfinite(cost)
        own, best = jnp.where(is_finite, cost, 0), jnp.where(is_finite, self.record, 0)
        rounding: jax.Array = 2 * np.finfo(own.dtype).eps * jnp.abs(own)
        return cost + (tolerance * jnp.maximum(own - best, 0) + rounding) < level

    def after(
        self, least: jax.Array, tolerance: jax.Array | float, begins: jax.Array | bool = False
    ) -> Self:
        """The watch after a generation whose least cost is `least`, and which may begin anew."""
        gains = begins | self.gains(least, self.level, tolerance)
        return self.replace(
            level=jnp.where(gains, least, self.level),
            record=jnp.minimum(self.record, least),
            idle=jnp.where(gains, 0, self.idle + 1),
        )


class RestartsState(Struct):
    """The wrapped algorithm's state since its last restart."""

    search: PyTree
    watch: Watch
    earlier: dict[str, jax.Array]
    """The counts of the attempts before it."""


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
        counts = {"restarts": jnp.zeros((), jnp.int32), **self.algorithm.counts(search)}
        earlier = jax.tree.map(jnp.zeros_like, counts)
        return RestartsState(search=search, watch=Watch.first(_least(cost)), earlier=earlier)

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

        def anew() -> tuple[object, dict[str, jax.Array]]:
            counts = self.counts(state)
            search = self.algorithm.init(_restart_key(key), x, cost, context)
            return search, counts | {"restarts": counts["restarts"] + 1}

        stalled = self._stalled(state)
        search, earlier = when(stalled, anew, (told, state.earlier))
        watch = state.watch.after(_least(cost), self.tolerance, begins=stalled)
        return RestartsState(search=search, watch=watch, earlier=earlier)

    def _stalled(self, state: RestartsState) -> jax.Array:
        # Both halves of a generation see the same state and schedule, so they agree.
        return state.watch.idle >= self.stall

    def remembered(self, key: Key, state: RestartsState, context: Context) -> jax.Array:
        return self.algorithm.remembered(key, state.search, context)

    def rescore(
        self, key: Key, state: RestartsState, x: jax.Array, cost: jax.Array, context: Context
    ) -> RestartsState:
        search = self.algorithm.rescore(key, state.search, x, cost, context)
        same_run = context.generation > 0
        earlier = jax.tree.map(lambda count: count * same_run, state.earlier)
        return RestartsState(search=search, watch=Watch.first(_least(cost)), earlier=earlier)

    def counts(self, state: RestartsState) -> dict[str, jax.Array]:
        now = self.algorithm.counts(state.search)
        return {name: count + now.get(name, 0) for name, count in state.earlier.items()}


def _least(cost: jax.Array) -> jax.Array:
    return take(cost, ordering.argmin(cost))


def _restart_key(key: Key) -> jax.Array:
    """A stream apart from those into which the wrapped algorithm splits `key`."""
    return draws.fold(key, 2**30)
