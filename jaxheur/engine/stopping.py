"""Rules that end a run before its budget does. Combine them with `|`."""

import abc
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, TypeAlias

import jax
import jax.numpy as jnp

from jaxheur.core.fitness import Fitness
from jaxheur.core.precision import real
from jaxheur.core.status import Status
from jaxheur.core.struct import Named, number
from jaxheur.core.types import PyTree


@dataclasses.dataclass(frozen=True)
class Observation:
    """What a rule sees after a generation. Costs are values times `sign`, so lower is better."""

    best: jax.Array
    """The lowest cost so far. It is huge while no point is feasible."""
    fitness: Fitness
    """That of this generation's candidates."""
    remembered: Callable[[], jax.Array]
    """The genomes that the algorithm holds on to: a swarm's pbests, a GA's population."""
    sign: int
    optimum: jax.Array

    @property
    def cost(self) -> jax.Array:
        """This generation's costs; +inf for failures."""
        return self.fitness.cost


class Stop(Named):
    """A stop rule. It may remember any pytree of arrays from one generation to the next."""

    status: ClassVar[Status] = Status.CONVERGED
    watches_progress: ClassVar[bool] = False
    """If so, it waits until the tolerance of equalities is final, as progress pauses before."""
    reads_value: ClassVar[bool] = True
    """If so, it cannot serve a run of several objectives."""

    def init(self) -> PyTree:
        """What it remembers before the first generation."""
        return ()

    @abc.abstractmethod
    def update(self, memory: PyTree, seen: Observation) -> tuple[PyTree, jax.Array]:
        """What it remembers now, and whether the run ends."""

    def __or__(self, other: "Stops") -> "AnyOf":
        return AnyOf(rules_of([self, other]))


Stops: TypeAlias = Stop | str | Mapping[str, object] | Sequence["Stops"] | None
"""A `stop=` argument. A rule may be given by name, or as a dict with a `type`."""


class AnyOf(tuple[Stop, ...]):
    """Several rules. The first that is met gives the status."""

    def __or__(self, other: "Stops") -> "AnyOf":
        return AnyOf(rules_of([self, other]))


def rules_of(stop: object) -> tuple[Stop, ...]:
    """The rules in a `stop=` argument: None, one rule, or several."""
    if isinstance(stop, list | tuple):
        return tuple(rule for member in stop for rule in rules_of(member))
    return () if stop is None else (Stop.build(stop, "stop"),)


class Target(Stop, kw_only=False):
    """A feasible point is at least as good as `value`, or within `error` of the optimum."""

    status: ClassVar[Status] = Status.TARGET

    value: float | None = number(None)
    error: float | None = number(None, low=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.value is None) == (self.error is None):
            raise ValueError("Target takes either a value or error=, as in Target(error=1e-8).")

    def update(self, memory: PyTree, seen: Observation) -> tuple[PyTree, jax.Array]:
        if self.value is not None:
            return memory, seen.best <= seen.sign * self.value
        assert self.error is not None
        return memory, seen.best - seen.sign * seen.optimum <= self.error


class Stall(Stop, kw_only=False):
    """The best value has not improved by more than `tolerance` for this many generations."""

    status: ClassVar[Status] = Status.STALLED
    watches_progress: ClassVar[bool] = True

    generations: int = number(low=1)
    tolerance: float = number(0.0, low=0)

    def init(self) -> PyTree:
        return jnp.array(jnp.inf, real()), jnp.array(-1, jnp.int32)

    def update(self, memory: PyTree, seen: Observation) -> tuple[PyTree, jax.Array]:
        mark, idle = memory
        improved = seen.best < mark - self.tolerance
        idle = jnp.where(improved, 0, idle + 1)
        return (jnp.where(improved, seen.best, mark), idle), idle >= self.generations


class _Settled(Stop, kw_only=False):
    watches_progress: ClassVar[bool] = True

    threshold: float = number(low=0)

    @abc.abstractmethod
    def measure(self, seen: Observation) -> jax.Array:
        """The number that has to settle."""

    def init(self) -> PyTree:
        return jnp.array(jnp.nan, real())

    def update(self, memory: PyTree, seen: Observation) -> tuple[PyTree, jax.Array]:
        now = self.measure(seen).astype(real())
        return now, jnp.abs(now - memory) < self.threshold


class MeanChange(_Settled):
    """The mean value of a generation's feasible points changes by less than `threshold`."""

    def measure(self, seen: Observation) -> jax.Array:
        value = seen.fitness.value
        return jnp.mean(value, where=seen.fitness.feasible & jnp.isfinite(value))


class VarianceChange(_Settled):
    """The variance of the remembered points, such as a swarm's pbests, changes by less than
    `threshold` in a generation. The variance is averaged over the dimensions.
    """

    reads_value: ClassVar[bool] = False

    def measure(self, seen: Observation) -> jax.Array:
        return seen.remembered().var(axis=0).mean()
