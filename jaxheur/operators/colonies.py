"""The forms of ant colony optimisation. Ants that build permutations are in `trails.py`."""

import abc
from typing import ClassVar, Generic, Self

import jax
import jax.numpy as jnp

from jaxheur.core import draws
from jaxheur.core.algorithm import Context, RunSpec, State
from jaxheur.core.layout import materialize, take
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number, size
from jaxheur.core.types import Key
from jaxheur.operators.base import NUMERIC, Operator
from jaxheur.operators.survival import Population


class Colony(Operator, Generic[State]):
    """What a colony remembers, how its ants build candidates from that, and how it learns."""

    def suited(self, spec: RunSpec, generations: float) -> Self:
        """This colony with its defaults filled in."""
        return self

    def scout(self, key: Key, ants: int, context: Context) -> jax.Array | None:
        """The first genomes, or None for uniform ones."""
        return None

    @abc.abstractmethod
    def first(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> State:
        """The memory after the first generation."""

    @abc.abstractmethod
    def construct(self, key: Key, memory: State, ants: int, context: Context) -> jax.Array:
        """A genome from each ant."""

    @abc.abstractmethod
    def learn(
        self, key: Key, memory: State, x: jax.Array, cost: jax.Array, context: Context
    ) -> State:
        """The memory after the ants' genomes have been evaluated."""

    def recalled(self, key: Key, memory: State, ants: int, context: Context) -> jax.Array:
        """As many genomes as ants, among them those whose costs the memory relies on."""
        return self.construct(key, memory, ants, context)

    def rescored(
        self, key: Key, memory: State, x: jax.Array, cost: jax.Array, context: Context
    ) -> State:
        """The memory with the fresh costs of the `recalled` genomes, and no stale ones."""
        return self.first(key, x, cost, context)


class Continuous(Colony[Population]):
    """ACO-R (Socha and Dorigo 2008). An ant picks a guide from an archive of the k best points,

        rank r = 0, ..., k - 1  with weight  exp(-r² / (2 · locality² · k²))

    and draws each gene from a normal distribution around the guide's, whose deviation is `spread`
    times that gene's mean distance from the guide to the other points.
    """

    kinds: ClassVar[tuple[str, ...]] = NUMERIC
    aliases: ClassVar[tuple[str, ...]] = ("aco_r",)

    archive: int = size(50, least=2)
    locality: Coefficient = number(0.1, low=1e-9)
    spread: Coefficient = number(0.85, low=0)

    def first(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> Population:
        return self._refilled(context.space.sample(key, self.archive), x, cost)

    def construct(self, key: Key, memory: Population, ants: int, context: Context) -> jax.Array:
        choose_key, step_key = draws.split(key)
        rank = jnp.arange(self.archive, dtype=memory.x.dtype)
        weight = materialize(jnp.exp(-0.5 * (rank / (self.locality * self.archive)) ** 2))
        ahead = materialize(jnp.where(rank[:, None] < rank, weight[:, None], 0).sum(axis=0))
        spin = materialize(draws.uniform(choose_key, (ants,)) * (ahead[-1] + weight[-1]))
        guide = take(memory.x, (ahead[1:] < spin[:, None]).sum(axis=1, dtype=jnp.int32))
        distance = materialize(
            (jnp.abs(memory.x[:, None] - guide) / (self.archive - 1)).sum(axis=0)
        )
        return guide + self.spread * distance * draws.normal(step_key, guide.shape)

    def learn(
        self, key: Key, memory: Population, x: jax.Array, cost: jax.Array, context: Context
    ) -> Population:
        # Newcomers win ties, so that the archive drifts across plateaus.
        return Population(x, cost).joined(memory).best(self.archive)

    def recalled(self, key: Key, memory: Population, ants: int, context: Context) -> jax.Array:
        return jnp.resize(memory.x, (ants, context.space.dim))

    def rescored(
        self, key: Key, memory: Population, x: jax.Array, cost: jax.Array, context: Context
    ) -> Population:
        # A warm start refills the archive at random, since it may have shrunk to a point.
        anew = context.space.sample(key, self.archive)
        others = jnp.roll(memory.x, -len(x), axis=0)
        return self._refilled(jnp.where(context.generation == 0, anew, others), x, cost)

    def _refilled(self, spare: jax.Array, x: jax.Array, cost: jax.Array) -> Population:
        unscored = Population(spare, jnp.full(self.archive, jnp.inf, cost.dtype))
        return Population(x, cost).joined(unscored).best(self.archive)
