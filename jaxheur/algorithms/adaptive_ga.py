"""A real-coded GA with multi-parent crossover, after REX and AREX (Akimoto et al. 2009).

    child = centre + expansion · Σ ±(parent - centre) / √parents

with a random sign for each child and parent. The best children replace the oldest parents, and
`centre` is their mean, weighted by rank.

Children are spread as their parents are, whatever the axes, so there is no step size or direction
to tune. While the centre travels, old parents trail it and stretch the spread along its path; once
it rests, selection narrows the spread.
"""

from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.algorithms.ga import GA
from jaxheur.algorithms.restarts import Restarts
from jaxheur.core import draws
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.domain import Domain
from jaxheur.core.layout import materialize
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number, part, size
from jaxheur.core.types import Key
from jaxheur.operators.base import NUMERIC
from jaxheur.operators.by_part import pieces
from jaxheur.operators.survival import Population


class MultiParentGA(Algorithm[jax.Array]):
    """One attempt of `GA.adaptive()`. Its state is the parents, the youngest and best first."""

    usual_population: ClassVar[int] = defaults.POPULATION["multi_parent_ga"]

    survivors: int = size(None)
    """How many children become parents in each generation; by default a fifth."""
    parents: int = size(None, least=2)
    """How many parents each child has; by default at least 7 for each gene."""
    expansion: Coefficient = number(None, low=0)
    """Lower converges sooner, and higher follows curved valleys. The default suits the budget."""

    def encoding(self, space: Domain) -> Domain:
        return space.relaxed()

    def configure(self, spec: RunSpec) -> Self:
        dim = spec.space.dim
        usual = super().configure(spec).population
        population = self.population or min(defaults.multi_parent_population(dim), usual)
        fitting = defaults.multi_parent_survivors(dim, population)
        survivors = self.survivors or min(fitting, self.parents or fitting)
        parents = self.parents or defaults.multi_parent_parents(dim, survivors)
        if survivors > min(population, parents):
            raise ValueError(
                f"MultiParentGA.survivors={survivors} must not exceed population={population} or "
                f"parents={parents}. Lower it."
            )
        generations = spec.generations_of(population)
        expansion = defaults.multi_parent_expansion(generations, survivors, parents)
        return self.replace(
            population=population,
            survivors=survivors,
            parents=parents,
            expansion=expansion if self.expansion is None else self.expansion,
        )

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> jax.Array:
        # Random points fill the places of older parents. They are never evaluated.
        return self.tell(key, context.space.sample(key, self.parents), x, cost, context)

    def ask(self, key: Key, state: jax.Array, context: Context) -> tuple[jax.Array, jax.Array]:
        merits = np.arange(self.survivors, 0, -1)
        weights = jnp.asarray(merits / merits.sum(), state.dtype)
        # Measured from a parent, so that rounding is relative to the spread.
        offsets = state - state[0]
        shift = jnp.matmul(weights, offsets[: self.survivors], precision="highest")
        signs = jnp.where(draws.coin(key, (self.population, self.parents)), 1, -1)
        spread = jnp.matmul(
            materialize(signs.astype(state.dtype)), offsets - shift, precision="highest"
        )
        children = state[0] + (shift + self.expansion / self.parents**0.5 * spread)
        inside = context.space.repair(children)
        return inside + (inside - children), state

    def tell(
        self, key: Key, state: jax.Array, x: jax.Array, cost: jax.Array, context: Context
    ) -> jax.Array:
        youngest = Population(x, cost).best(self.survivors).x
        return jnp.concatenate([youngest, state[: self.parents - self.survivors]])

    def remembered(self, key: Key, state: jax.Array, context: Context) -> jax.Array:
        """No cost is kept, so none goes stale: this is a new generation, with the best parent."""
        return self.ask(key, state, context)[0].at[0].set(state[0])

    def rescore(
        self, key: Key, state: jax.Array, x: jax.Array, cost: jax.Array, context: Context
    ) -> jax.Array:
        return self.tell(key, state, x, cost, context)


class AdaptiveGA(Restarts):
    """A `MultiParentGA` that starts again whenever it stalls. `GA.adaptive` makes one.

    Bits and permutations have no axes to learn. There, and beyond 200 genes, it restarts the plain
    `GA` instead, unless a setting of `MultiParentGA` is given.

    >>> GA.adaptive(parents=40, stall=80)
    AdaptiveGA(algorithm=MultiParentGA(parents=40), stall=80.0, tolerance=0.05)
    """

    algorithm: Algorithm = part(Algorithm, MultiParentGA())

    def encoding(self, space: Domain) -> Domain:
        return self._suited(space).encoding(space)

    def configure(self, spec: RunSpec) -> Self:
        algorithm = self._suited(spec.space).configure(spec)
        stall = self.stall
        if stall is None and isinstance(algorithm, MultiParentGA):
            stall = defaults.multi_parent_stall(algorithm.survivors, algorithm.parents)
        return Restarts.configure(self.replace(algorithm=algorithm, stall=stall), spec)

    def _suited(self, space: Domain) -> Algorithm:
        given = self.algorithm.settings().keys() - {"population"}
        is_usual = type(self.algorithm) is MultiParentGA and not given
        learnable = (
            space.kind in NUMERIC
            and not pieces(space)
            and space.relaxed().dim <= defaults.MULTI_PARENT_MOST_GENES
        )
        return GA(population=self.population) if is_usual and not learnable else self.algorithm
