"""A surrogate-assisted evolution strategy, for budgets of tens or hundreds of evaluations.

A pool of offspring is bred from the best points so far. A Gaussian process screens it (Emmerich et
al. 2002), and only those with the lowest `mean - exploration · deviation` are evaluated. Each pick
lowers the deviation around it, so that picks spread out (Desautels et al. 2014). Most picks also
keep a random distance from all earlier points, which finds what the process has wrongly ruled out.

It is written for NumPy and JAX alike, so that a search of a Python objective need not compile it.
"""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.algorithms.gaussian_process import Features, Process, fitted, kernel, squared_distances
from jaxheur.algorithms.offspring import Sampler, offspring
from jaxheur.core import draws, ordering
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.arrays import library, repeated
from jaxheur.core.domain import Domain
from jaxheur.core.fitness import is_violation
from jaxheur.core.precision import real
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number, size
from jaxheur.core.types import Key
from jaxheur.operators.survival import Population
from jaxheur.spaces.mixed import is_conditional

SPARE_DRAWS = 128
FINALISTS = 32
"""The best of the pool's first half breed its second half."""
LAST = 1e4
"""A penalty that outweighs any bound."""


class Archive(Population):
    """The best points so far, best first, of which `count` are real; and the model's settings."""

    count: jax.Array
    model: jax.Array


class Evidence(NamedTuple):
    """Genomes: first those whose cost is `known`, best first, and then any that are under way."""

    x: Any
    cost: Any
    known: Any
    is_seen: Callable[[Any], Any]
    """Which of these rows of values have been proposed before."""


class SurrogateSearch(Algorithm[Archive]):
    """Screens candidates with a model. That takes milliseconds, so it suits slow objectives."""

    usual_population: ClassVar[int] = defaults.POPULATION["surrogate_search"]
    _waits: ClassVar[bool] = False
    _compiles_slowly: ClassVar[bool] = True

    memory: int = size(128, least=2)
    """How many of the best points the model is fitted to."""
    pool: int = size(512)
    """How many offspring the model screens in a generation, or fewer for under 4 candidates."""
    warmup: float = number(0.06, low=0, high=1)
    """The share of the budget, or of the memory if that is less, that is sampled with no model."""
    exploration: Coefficient = number(4.0, low=0)
    """The weight of the model's uncertainty. It falls to zero by the end of the budget."""
    pessimism: Coefficient = number(1.0)
    """How bad the model takes unexplored regions to be, in standard deviations of the scores."""

    def encoding(self, space: Domain) -> Domain:
        return space.relaxed() if space.kind == "permutation" else space

    def configure(self, spec: RunSpec) -> Self:
        if self.population is not None or spec.evaluations is None:
            return super().configure(spec)
        fitting = defaults.surrogate_population(spec.evaluations)
        return self.replace(population=min(self.usual_population, fitting))

    def start(self, key: Key, context: Context) -> jax.Array:
        x, space = super().start(key, context), context.space
        if not is_conditional(space):
            return x
        # An option with few parameters gets many repeats, so fresh draws take their places.
        drawn = jnp.concatenate([x, space.sample(draws.fold(key, 2), SPARE_DRAWS)])
        values = space.values(drawn)
        repeats = jnp.tril(_equal(values, values), -1).any(axis=1)
        return drawn[ordering.order(repeats.astype(jnp.int32), len(x))]

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> Archive:
        empty = Archive(
            x=jnp.broadcast_to(x[0], (self.memory, x.shape[1])),
            cost=jnp.full(self.memory, jnp.inf, cost.dtype),
            count=jnp.int32(0),
            model=jnp.zeros(x.shape[1] + 1, real()),
        )
        return self.tell(key, empty, x, cost, context)

    def ask(self, key: Key, state: Archive, context: Context) -> tuple[jax.Array, Archive]:
        space, known = context.space, jnp.arange(self.memory) < state.count

        def is_seen(values: jax.Array) -> jax.Array:
            return _equal(space.values(state.x), values).any(axis=0, where=known[:, None])

        x, model = self._screened(
            Sampler.of(key),
            Features(space),
            Evidence(state.x, state.cost, known, is_seen),
            state.model,
            news=self.population,
            count=self.population,
            progress=context.progress,
        )
        return x, state.replace(model=model)

    def _screened(
        self,
        sampler: Sampler,
        features: Features,
        evidence: Evidence,
        model: Any,
        *,
        news: int,
        count: int,
        progress: Any,
    ) -> tuple[Any, Any]:
        """The next `count` genomes, and the model refitted after `news` evaluations."""
        space, xp, told = features.space, library(model), evidence.known.sum()
        # Distances come from products, which round least near the origin.
        seen = features(evidence.x)
        origin, seen = seen[0], seen - seen[0]
        targets = scores(evidence.cost, evidence.known) - self.pessimism
        steps = min(news, defaults.SURROGATE_FIT_STEPS)
        model, process = fitted(model, steps, features.gene, seen, targets, evidence.known)
        blind = xp.asarray((progress < self.warmup) & (told < self.warmup * self.memory))
        weight = self.exploration * (1 - progress) * xp.sqrt(process.amplitude)

        def screening(x: Any) -> _Pool:
            points, values = features(x) - origin, space.values(x)
            explained = process.explained(points * process.weights)
            mean = process.whitened @ explained * ~blind + 2 * LAST * evidence.is_seen(values)
            variance = 1 - (explained**2).sum(axis=0)
            return _Pool(points, values, explained, mean, variance, weight * ~blind)

        half = max(self.pool * min(count + 1, 5) // 10, 2 * count)
        x = offspring(sampler, space, evidence.x, told, half, blind)
        finalists = x[xp.argsort(screening(x).bound, stable=True)[: min(FINALISTS, half // 2)]]
        more = offspring(sampler, space, finalists, len(finalists), half - len(finalists), blind)
        x = xp.concatenate([finalists, more])
        pool = screening(x)
        nearest = squared_distances(seen, pool.points).min(axis=0)
        return x[_picks(pool, process, nearest, _spacings(sampler, count))], model

    def tell(
        self, key: Key, state: Archive, x: jax.Array, cost: jax.Array, context: Context
    ) -> Archive:
        # The newest come first, so that they win ties, also with the archive's empty places.
        kept = Population(x, cost).joined(state).best(self.memory)
        count = jnp.minimum(state.count + self.population, self.memory)
        return state.replace(x=kept.x, cost=kept.cost, count=count)

    def remembered(self, key: Key, state: Archive, context: Context) -> jax.Array:
        return jnp.resize(state.x, (self.population, context.space.dim))


class _Pool(NamedTuple):
    """What the process makes of some offspring."""

    points: Any
    values: Any
    explained: Any
    mean: Any
    variance: Any
    weight: Any

    @property
    def bound(self) -> Any:
        xp = library(self.mean)
        return xp.nan_to_num(self.mean - self.weight * xp.sqrt(xp.maximum(self.variance, 0)))


def scores(cost: Any, known: Any) -> Any:
    """Costs, standardised. They level off past the median, so that no outlier or unit matters.

    A little of their ranks keeps the order of those far out, and of infeasible points.
    """
    xp, count = library(cost), known.sum(dtype=cost.dtype)
    gap = xp.where(cost > cost[0], cost - cost[0], 0)
    below = ((cost < cost[:, None]) & known).sum(axis=1)
    above = ((cost > cost[:, None]) & known).sum(axis=1)
    comparable = known & (gap < np.inf) & (is_violation(cost) == is_violation(cost[0]))
    middle = xp.where(comparable & (2 * below <= comparable.sum()), gap, 0).max()
    levelled = xp.where(gap > 0, 1 - 1 / (1 + gap / middle), 0)
    mixed = (levelled + 0.1 * (below - above).astype(cost.dtype) / count) * known
    centred = (mixed - mixed.sum() / count) * known
    return centred / (xp.sqrt(centred @ centred / count) + 1e-12)


def _spacings(sampler: Sampler, count: int) -> Any:
    """For each pick, the squared distance that it keeps from all other points."""
    widest, narrowest = defaults.SURROGATE_SPACINGS
    is_spaced, scale = sampler.uniform((2, count))
    return (is_spaced < defaults.SURROGATE_SPACED) * (widest * (narrowest / widest) ** scale) ** 2


def _picks(pool: _Pool, process: Process, nearest: Any, spacings: Any) -> Any:
    """One offspring after another, each as if those before it had been evaluated."""
    xp, slots, weighted = library(nearest), np.arange(len(spacings)), pool.points * process.weights

    def pick(slot: Any, carry: tuple[Any, ...]) -> tuple[Any, ...]:
        picks, mean, variance, nearest, updates = carry
        bound = pool._replace(mean=mean, variance=variance).bound
        best = xp.argmin(bound + LAST * (nearest < spacings[slot]))
        shared = kernel(weighted[best, None], weighted)[0]
        shared -= pool.explained[:, best] @ pool.explained + updates[:, best] @ updates
        update = shared / xp.sqrt(xp.maximum(variance[best], 0) + process.noise)
        return (
            xp.where(slots == slot, best, picks).astype(np.int32),
            mean + 2 * LAST * (pool.values == pool.values[best]).all(axis=1),
            variance - update**2,
            xp.minimum(nearest, squared_distances(pool.points[best, None], pool.points)[0]),
            xp.where(slots[:, None] == slot, update, updates),
        )

    updates = xp.zeros((len(slots), len(nearest)), nearest.dtype)
    start = xp.zeros(len(slots), np.int32), pool.mean, pool.variance, nearest, updates
    return repeated(len(slots), pick, start)[0]


def _equal(a: jax.Array, b: jax.Array) -> jax.Array:
    """Whether each row of `a` equals each row of `b`."""
    return (a.T[:, :, None] == b.T[:, None, :]).all(axis=0)
