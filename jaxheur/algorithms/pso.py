"""Particle swarm optimisation (Kennedy and Eberhart 1995; Shi and Eberhart 1998).

    v = inertia · v + cognitive · r1 · (pbest - x) + social · r2 · (gbest - x)
    x = x + v

with r1 and r2 uniform on (0, 1) for each particle and dimension, and gbest the best pbest in the
particle's neighbourhood. On bits, x is 1 with probability sigmoid(v) (Kennedy and Eberhart 1997).
"""

from typing import ClassVar, Self

import jax
import jax.numpy as jnp

from jaxheur.algorithms import defaults
from jaxheur.algorithms.restarts import Restarts
from jaxheur.algorithms.swarm import Particles, PSOState, SwarmState
from jaxheur.core import draws, ordering
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.domain import Domain
from jaxheur.core.layout import take
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number, option, part, size
from jaxheur.core.types import ArrayLike, Key
from jaxheur.operators import Topology


class PSO(Particles[SwarmState]):
    """A particle swarm. Settings that are left out are chosen to suit the space and the budget.

    >>> PSO(population=30, topology="ring").topology
    Ring(radius=1)
    """

    usual_population: ClassVar[int] = defaults.POPULATION["pso"]

    cognitive: Coefficient = number(None, low=0)
    """The weight of the pull toward pbest."""
    social: Coefficient = number(None, low=0)
    """The weight of the pull toward gbest."""
    constriction: bool = option(False, True)
    """In place of inertia, scale the whole velocity by the factor of Clerc and Kennedy (2002)."""
    subswarm: int = size(1)
    """pbest is the best point of a particle's group of this many. 1 is the textbook rule."""
    topology: Topology = part(Topology, None)
    """Whose pbest is a particle's gbest."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.constriction and self.inertia is not None:
            raise ValueError("PSO: constriction=True takes the place of inertia. Leave one out.")

    @staticmethod
    def adaptive(**settings: object) -> Algorithm:
        """A swarm that learns the landscape's axes and restarts. See `AdaptivePSO`."""
        return Restarts.members()["adaptive_pso"].of(**settings)  # By name: it builds on PSO.

    def encoding(self, space: Domain) -> Domain:
        return space if space.kind == "binary" else space.relaxed()

    def configure(self, spec: RunSpec) -> Self:
        affordable = Algorithm.configure(self.replace(population=None), spec).population
        population = min(affordable, self._population(spec))
        # The budget is measured with the default population, so a given one changes nothing else.
        usual = self._defaults(spec, spec.generations_of(population))
        if self.constriction:
            usual |= defaults.PSO_CONSTRICTED
        return self._filled(population=population, **usual)

    def _population(self, spec: RunSpec) -> int:
        return defaults.pso_population(spec)

    def _defaults(self, spec: RunSpec, generations: float) -> dict[str, object]:
        return defaults.pso(spec, generations)._asdict()

    def ask(self, key: Key, state: SwarmState, context: Context) -> tuple[jax.Array, SwarmState]:
        weight_key, topology_key, move_key = draws.split(key, 3)
        pbest = self._pbest(state)
        leaders = self.topology(topology_key, state.best_cost)
        gbest = take(state.best_x, self.topology.checked(leaders, (1,), (self.population,)))
        pull = self._pull(weight_key, state, pbest - state.x, gbest - state.x, context.space)
        momentum = self._momentum(state, context.space)
        if self.constriction:
            velocity = constriction(self.cognitive + self.social) * (momentum + pull)
        else:
            velocity = self._inertia(state) * momentum + pull
        return self._fly(move_key, state, velocity, context.space)

    def _inertia(self, state: SwarmState) -> jax.Array:
        return self.inertia

    def _pull(
        self, key: Key, state: SwarmState, to_pbest: jax.Array, to_gbest: jax.Array, space: Domain
    ) -> jax.Array:
        # Random draws cost the most in a generation, and finer weights find no better points.
        r1, r2 = draws.coarse_pair(key, state.x.shape)
        return self.cognitive * r1 * to_pbest + self.social * r2 * to_gbest

    def _pbest(self, state: PSOState) -> jax.Array:
        if self.subswarm == 1:
            return state.best_x
        members = min(self.subswarm, self.population)
        groups = jnp.pad(state.best_cost, (0, -self.population % members), constant_values=jnp.inf)
        groups = groups.reshape(-1, members)
        leaders = ordering.argmin(groups) + jnp.arange(0, groups.size, members)
        return take(state.best_x, jnp.repeat(leaders, members)[: self.population])


def constriction(phi: ArrayLike) -> jax.Array:
    """Clerc and Kennedy's factor for cognitive + social = phi. Up to 4 it is 1."""
    phi = jnp.maximum(phi, 4)
    return 2 / (phi - 2 + jnp.sqrt(phi * (phi - 4)))
