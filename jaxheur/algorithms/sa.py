"""Simulated annealing (Kirkpatrick, Gelatt and Vecchi 1983).

    accept a proposal if  cost(proposal) - cost(x) ≤ -T · log(u),  with u uniform on (0, 1)
    T = start temperature · cooling(progress)

Each real gene has a step size, which follows the share of its moves that are accepted (after
Corana et al. 1987).
"""

from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.core import draws, ordering
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.batching import choose, when
from jaxheur.core.domain import Domain
from jaxheur.core.fitness import Fitness
from jaxheur.core.layout import LONG_ROW, by_gene, materialize, take
from jaxheur.core.precision import real
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import Struct, number, part, size
from jaxheur.core.types import Key
from jaxheur.operators import Mutation
from jaxheur.operators.base import NUMERIC
from jaxheur.operators.by_part import pieces, suited

SMALLEST_STEP = 1e-30


class Calibration(Struct):
    """The typical change in cost among the first moves: a geometric mean, to tame outliers."""

    moves: jax.Array
    mean_log: jax.Array

    def including(self, old: jax.Array, new: jax.Array) -> "Calibration":
        change = jnp.abs(new - old)
        counts = Fitness.of(jnp.maximum(jnp.abs(old), jnp.abs(new))).feasible & (change > 0)
        moves = self.moves + counts.sum(dtype=jnp.int32)
        surprise = jnp.where(counts, jnp.log(jnp.where(counts, change, 1)) - self.mean_log, 0)
        return Calibration(
            moves=moves, mean_log=self.mean_log + surprise.sum() / jnp.maximum(moves, 1)
        )


class SAState(Struct):
    """Where each chain stands."""

    x: jax.Array
    cost: jax.Array
    step: jax.Array | None
    """Each gene's step, as a share of the mutation's own. None where genes have no size."""
    calibration: Calibration


class SA(Algorithm[SAState]):
    """Simulated annealing. `population` is the number of proposals a generation, over all chains.

    Each proposal takes its own Metropolis test, and a chain goes to the best that passes.
    `SA(population=1)` is the textbook algorithm, and `SA(population=8, chains=8)` is eight of it.
    """

    usual_population: ClassVar[int] = defaults.POPULATION["sa"]

    chains: int = size(1)
    """How many independent chains share the proposals of a generation."""
    mutation: Mutation = part(Mutation, None)
    """The move. On real genes it is the longest, and shrinks as it must."""
    cooling: Coefficient = number(None, low=0)
    """The temperature as a share of the start temperature: a schedule, ours or optax's."""
    start_temperature: Coefficient = number(None, low=0)
    """In the objective's units. By default it follows from `start_acceptance`."""
    start_acceptance: Coefficient = number(None, 0, 0.999)
    """The probability, at the start, of accepting an uphill move of typical size."""
    step_acceptance: Coefficient = number(0.25, 0, 1)
    """A real gene's step grows while more than this share of its moves is accepted."""
    step_rate: Coefficient = number(0.4, 0, 10)
    """How quickly steps change. 0 leaves the mutation as it is."""

    def configure(self, spec: RunSpec) -> Self:
        if self.start_temperature is not None and self.start_acceptance is not None:
            raise ValueError("SA takes start_temperature or start_acceptance; drop one of them.")
        first = next((alike.space for alike in pieces(spec.space)), spec.space)
        _, acceptance, cooling = defaults.SA[first.kind]
        population = self.population or self.chains * super().configure(spec).population
        if population % self.chains:
            raise ValueError(
                f"SA.population must be a multiple of chains={self.chains}, got {population}."
            )
        unset = self.start_temperature is None and self.start_acceptance is None
        return self.replace(
            population=population,
            mutation=suited(self.mutation, lambda s: defaults.SA[s.kind].mutation, spec.space),
            cooling=cooling if self.cooling is None else self.cooling,
            start_acceptance=acceptance if unset else self.start_acceptance,
        )

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> SAState:
        best = self._best_of_each(cost)
        steps = jnp.ones((self.chains, context.space.dim), cost.dtype)
        return SAState(
            x=take(x, best),
            cost=take(cost, best),
            step=steps if context.space.kind in NUMERIC else None,
            calibration=Calibration(moves=jnp.int32(0), mean_log=jnp.zeros((), cost.dtype)),
        )

    def ask(self, key: Key, state: SAState, context: Context) -> tuple[jax.Array, SAState]:
        x = self._for_proposals(state.x)
        moved = self.mutation.checked(self.mutation(key, x, context.space), x.shape)
        if state.step is None:
            return moved, state
        shortened = x + self._for_proposals(state.step) * (moved - x)
        return jnp.where(context.space.unordered, moved, shortened), state

    def tell(
        self, key: Key, state: SAState, x: jax.Array, cost: jax.Array, context: Context
    ) -> SAState:
        current, calibration = self._for_proposals(state.cost), state.calibration
        if self.start_temperature is None:
            unsettled = calibration.moves < defaults.SA_CALIBRATION_MOVES
            calibration = when(
                unsettled, lambda: state.calibration.including(current, cost), calibration
            )
        allowance = -self._temperature(calibration) * jnp.log1p(-draws.uniform(key, cost.shape))
        accepted = materialize((cost <= current) | (cost - current < allowance))
        # A move of equal cost ranks last, or moves that change nothing would displace uphill ones.
        merit = jnp.where(cost == current, np.finfo(cost.dtype).max, cost)
        merit = materialize(jnp.where(accepted, merit, jnp.inf))
        best = self._best_of_each(merit)
        goes = take(accepted, best)
        return SAState(
            x=jnp.where(goes[:, None], take(x, best), state.x),
            cost=jnp.where(goes, take(cost, best), state.cost),
            step=self._adapted(state, x, accepted, context.space),
            calibration=calibration,
        )

    def _temperature(self, calibration: Calibration) -> jax.Array:
        start = self.start_temperature
        if start is None:
            start = jnp.exp(calibration.mean_log) / -jnp.log(self.start_acceptance)
        return materialize(start * self.cooling)

    def _adapted(
        self, state: SAState, x: jax.Array, accepted: jax.Array, space: Domain
    ) -> jax.Array | None:
        """The steps, each changed by how the proposals that moved its gene have fared."""
        if state.step is None:
            return None
        moved = self._by_chain(x != self._for_proposals(state.x))
        accepted = self._by_chain(accepted)
        tried, passed = _count(moved, jnp.ones_like(accepted)), _count(moved, accepted)
        excess = (passed - self.step_acceptance * tried) / (tried + 1)
        # A step too short to change its gene would never be tried again.
        resolution = 8 * np.finfo(x.dtype).eps * jnp.abs(state.x)
        least = jnp.maximum(resolution / space.unit, SMALLEST_STEP)
        return jnp.clip(state.step * jnp.exp(self.step_rate * excess), least, 1)

    def _for_proposals(self, of_chains: jax.Array) -> jax.Array:
        return jnp.repeat(of_chains, self.population // self.chains, axis=0)

    def _by_chain(self, of_proposals: jax.Array) -> jax.Array:
        return of_proposals.reshape(self.chains, -1, *of_proposals.shape[1:])

    def _best_of_each(self, cost: jax.Array) -> jax.Array:
        firsts = jnp.arange(0, self.population, self.population // self.chains, dtype=jnp.int32)
        return firsts + ordering.argmin(self._by_chain(cost))

    def remembered(self, key: Key, state: SAState, context: Context) -> jax.Array:
        """Each chain's point, with proposals in the spare places."""
        own = jnp.arange(self.population) % (self.population // self.chains) == 0
        proposals, _ = self.ask(key, state, context)
        return jnp.where(own[:, None], self._for_proposals(state.x), proposals)

    def rescore(
        self, key: Key, state: SAState, x: jax.Array, cost: jax.Array, context: Context
    ) -> SAState:
        fresh = self.init(key, x, cost, context)
        # A warm start may face another landscape, so it calibrates anew.
        return choose(context.generation == 0, fresh, state.replace(x=fresh.x, cost=fresh.cost))


def _count(moved: jax.Array, among: jax.Array) -> jax.Array:
    """For each chain and gene, how many of the proposals `among` moved it."""
    if moved.shape[1] < LONG_ROW or by_gene(moved.shape[1:]):
        return (moved & among[..., None]).sum(axis=1, dtype=jnp.int32)
    # XLA would sum down many long rows one number at a time.
    return jnp.einsum("cp,cpg->cg", among.astype(real()), moved.astype(real()))
