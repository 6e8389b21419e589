"""A surrogate-assisted evolution strategy, for budgets of tens or hundreds of evaluations.

Each generation breeds a large pool of offspring from the best points so far. A Gaussian process,
fitted to the ranks of the costs, screens the pool (Emmerich et al. 2002), and only those with the
lowest `mean - exploration · deviation` are evaluated. Each pick lowers the deviation around it, so
that a generation spreads out (Desautels et al. 2014).
"""

import math
from collections.abc import Callable
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxheur.algorithms import defaults
from jaxheur.core import draws, ordering
from jaxheur.core.algorithm import Algorithm, Context, RunSpec, latin_hypercube
from jaxheur.core.domain import Domain
from jaxheur.core.precision import real
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number, size
from jaxheur.core.types import Key
from jaxheur.operators.survival import Population
from jaxheur.spaces import Space
from jaxheur.spaces.mixed import is_conditional

LEAST_NOISE = 1e-3
"""Keeps the covariance invertible where points coincide."""
SPARE_DRAWS = 128

_Picking = tuple[jax.Array, jax.Array, jax.Array]


class Archive(Population):
    """The best points so far, best first, of which `count` are real; and the model's settings."""

    count: jax.Array
    model: jax.Array
    """The logarithms of each gene's length scale and of the noise, relative to the usual ones."""


class SurrogateSearch(Algorithm[Archive]):
    """Screens candidates with a model. That takes milliseconds, so it suits slow objectives."""

    usual_population: ClassVar[int] = defaults.POPULATION["surrogate_search"]

    memory: int = size(128, least=2)
    """How many of the best points the model is fitted to."""
    pool: int = size(512)
    """How many offspring the model screens in a generation."""
    warmup: float = number(0.15, low=0, high=1)
    """The share of the budget, or of the memory if that is less, that is sampled with no model."""
    exploration: Coefficient = number(4.0, low=0)
    """The weight of the model's uncertainty. It falls to zero by the end of the budget."""
    pessimism: Coefficient = number(1.0)
    """How bad the model takes unexplored regions to be, in standard deviations of the ranks."""

    def encoding(self, space: Domain) -> Domain:
        return space.relaxed() if space.kind == "permutation" else space

    def configure(self, spec: RunSpec) -> Self:
        if self.population is not None or spec.evaluations is None:
            return super().configure(spec)
        fitting = defaults.surrogate_population(spec.evaluations)
        return self.replace(population=min(self.usual_population, fitting))

    def start(self, key: Key, context: Context) -> jax.Array:
        x = super().start(key, context)
        return _without_repeats(key, x, None, context.space)

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> Archive:
        empty = Archive(
            x=jnp.broadcast_to(x[0], (self.memory, x.shape[1])),
            cost=jnp.full(self.memory, jnp.inf, cost.dtype),
            count=jnp.int32(0),
            model=jnp.zeros(x.shape[1] + 1, real()),
        )
        return self.tell(key, empty, x, cost, context)

    def ask(self, key: Key, state: Archive, context: Context) -> tuple[jax.Array, Archive]:
        fit_key, breed_key, spread_key = draws.split(key, 3)
        space, known = context.space, jnp.arange(self.memory) < state.count
        pool = _offspring(breed_key, state, space, max(self.pool, 2 * self.population))
        features = _features(state.x, known, space)
        seen, unseen = features(state.x), features(pool)
        targets = jnp.where(known, _normal_scores(state.cost, known) - self.pessimism, 0)
        model, whitener, whitened = _refitted(fit_key, state.model, seen, known, targets, space)

        between = _kernel(model, seen, unseen, space) * known[:, None]
        explained, values = whitener @ between, space.values(pool)
        picks = self._picks(
            mean=whitened @ explained,
            weight=self.exploration * (1 - context.progress),
            explained=explained,
            repeats=_equal(space.values(state.x), values).any(axis=0, where=known[:, None]),
            values=values,
            kernel_with=lambda pick: _kernel(model, unseen[:, pick, None], unseen, space)[0],
        )
        early = (context.progress < self.warmup) & (state.count < self.warmup * self.memory)
        blind = latin_hypercube(spread_key, space, self.population)
        blind = _without_repeats(spread_key, blind, state.x, space)
        return jnp.where(early, blind, pool[picks]), state.replace(model=model)

    def _picks(
        self,
        mean: jax.Array,
        weight: jax.Array,
        explained: jax.Array,
        repeats: jax.Array,
        values: jax.Array,
        kernel_with: Callable[[jax.Array], jax.Array],
    ) -> jax.Array:
        """One offspring after another, each as if those before it had been evaluated."""

        def pick(carry: _Picking, slot: jax.Array) -> tuple[_Picking, jax.Array]:
            variance, repeats, updates = carry
            bound = jnp.nan_to_num(mean - weight * jnp.sqrt(jnp.maximum(variance, 0)))
            best = ordering.argmin(jnp.where(repeats, jnp.inf, bound))
            shared = kernel_with(best) - explained[:, best] @ explained - updates[:, best] @ updates
            update = shared / jnp.sqrt(jnp.maximum(variance[best], 0) + LEAST_NOISE)
            return (
                variance - update**2,
                repeats | _equal(values[best, None], values)[0],
                updates.at[slot].set(update),
            ), best

        updates = jnp.zeros((self.population, len(mean)), mean.dtype)
        start = 1 - (explained**2).sum(axis=0), repeats, updates
        return lax.scan(pick, start, jnp.arange(self.population))[1]

    def tell(
        self, key: Key, state: Archive, x: jax.Array, cost: jax.Array, context: Context
    ) -> Archive:
        # The newest come first, so that they win ties, also with the archive's empty places.
        kept = Population(x, cost).joined(state).best(self.memory)
        count = jnp.minimum(state.count + self.population, self.memory)
        return state.replace(x=kept.x, cost=kept.cost, count=count)

    def remembered(self, key: Key, state: Archive, context: Context) -> jax.Array:
        return jnp.resize(state.x, (self.population, context.space.dim))


def _offspring(key: Key, state: Archive, space: Domain, count: int) -> jax.Array:
    """Good points, moved by noise of any scale or along the line between two, or partly redrawn."""
    choose_key, step_key, redraw_key, sample_key = draws.split(key, 4)
    first, second, third, scale, kind = draws.coefficient(choose_key, (5, count, 1))
    parent, ahead, behind = (
        state.x[(share[:, 0] * state.count).astype(jnp.int32)]
        for share in (first**6, second**3, third**3)
    )
    widest, narrowest = defaults.SURROGATE_STEPS
    width = space.width * widest * (narrowest / widest) ** scale
    noise = width * draws.normal(step_key, parent.shape)
    step = jnp.where(kind < 0.25, (ahead - behind) * scale, noise)
    moved = parent + jnp.where(space.unordered, 0, step)
    rate = jnp.where(kind > 0.8, 1, 0.7 / (space.dim + 1))
    redrawn = draws.coefficient(redraw_key, parent.shape) < rate
    return space.repair(jnp.where(redrawn, space.sample(sample_key, count), moved))


def _without_repeats(key: Key, x: jax.Array, seen: jax.Array | None, space: Domain) -> jax.Array:
    """`x` with fresh draws for its repeats. An option with few parameters gets many of them."""
    if not is_conditional(space):
        return x
    drawn = jnp.concatenate([x, space.sample(draws.fold(key, 2), SPARE_DRAWS)])
    values = space.values(drawn)
    repeats = jnp.tril(_equal(values, values), -1).any(axis=1)
    if seen is not None:
        repeats |= _equal(values, space.values(seen)).any(axis=1)
    return drawn[ordering.order(repeats.astype(jnp.int32), len(x))]


def _equal(a: jax.Array, b: jax.Array) -> jax.Array:
    """Whether each row of `a` equals each row of `b`."""
    return (a.T[:, :, None] == b.T[:, None, :]).all(axis=0)


def _features(
    archive: jax.Array, known: jax.Array, space: Domain
) -> Callable[[jax.Array], jax.Array]:
    """A function from genomes to (dim, count) coordinates, in units of the archive's spread."""

    def settled(x: jax.Array) -> jax.Array:
        """An inactive gene goes to the middle, which is nearest to all that it could be."""
        if is_conditional(space):
            return jnp.where(space.active(x), x, space.centre)
        return x

    unit, archive = space.unit, settled(archive)
    spread = unit * jnp.maximum(((archive - archive[0]) / unit).std(0, where=known[:, None]), 1e-6)

    def features(x: jax.Array) -> jax.Array:
        if isinstance(space, Space):  # All genes that stand for one whole number are one point.
            x = jnp.where(space.discrete, space.genes_at(space.levels(x)), x)
        return ((settled(x) - archive[0]) / spread).T

    return features


def _normal_scores(cost: jax.Array, known: jax.Array) -> jax.Array:
    """Ranks as quantiles of a normal distribution, so that no outlier or scale matters."""
    below = ((cost < cost[:, None]) & known).sum(axis=1)
    equal = ((cost == cost[:, None]) & known).sum(axis=1)
    return math.sqrt(2) * lax.erf_inv(((2 * below + equal) / known.sum() - 1).astype(real()))


def _kernel(model: jax.Array, a: jax.Array, b: jax.Array, space: Domain) -> jax.Array:
    """Matérn 5/2, with a length scale for each gene. Choices are all equally far apart."""
    gaps = (a[:, :, None] - b[:, None, :]) ** 2
    if space.unordered.any():
        gaps = jnp.where(space.unordered[:, None, None], 4 * (gaps > 1e-6), gaps)
    weights = jnp.exp(-2 * model[:-1]) * (5 * 4 / defaults.SURROGATE_LENGTH**2 / space.dim)
    distance = jnp.sqrt((gaps * weights[:, None, None]).sum(axis=0))
    return (1 + distance + distance**2 / 3) * jnp.exp(-distance)


def _whitener(covariance: jax.Array, count: jax.Array) -> jax.Array:
    """The inverse of the Cholesky factor of the first `count` rows, built row by row.

    LAPACK's threads spin against those of the objective, which made it twenty times slower.
    """

    def add_row(row: jax.Array, inverse: jax.Array) -> jax.Array:
        shared = inverse @ covariance[row]
        new = (jnp.arange(len(inverse)) == row) - shared @ inverse
        return inverse.at[row].set(new * lax.rsqrt(covariance[row, row] - shared @ shared))

    whitener: jax.Array = lax.fori_loop(0, count, add_row, jnp.zeros_like(covariance))
    return whitener


def _refitted(
    key: Key,
    model: jax.Array,
    seen: jax.Array,
    known: jax.Array,
    targets: jax.Array,
    space: Domain,
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The most probable of `model` and some random variants, with its whitener and targets."""

    def fit(model: jax.Array) -> tuple[jax.Array, ...]:
        noise = LEAST_NOISE + defaults.SURROGATE_NOISE * jnp.exp(2 * model[-1])
        covariance = _kernel(model, seen, seen, space) + noise * jnp.eye(len(known), dtype=real())
        whitener = _whitener(covariance, known.sum())
        whitened = whitener @ targets
        misfit = known.sum() * jnp.log(whitened @ whitened + 1e-3) / 2
        loss = misfit - jnp.log(jnp.diag(whitener)).sum(where=known) + model @ model / 2
        return jnp.where(jnp.isnan(loss), jnp.inf, loss), model, whitener, whitened

    tried = defaults.SURROGATE_MODELS_TRIED
    steps = draws.normal(key, (tried, len(model))) * (np.arange(tried) > 0)[:, None]
    loss, *fitted = lax.map(fit, model + steps * (0.8 / math.sqrt(len(model))))
    best = ordering.argmin(loss)
    return fitted[0][best], fitted[1][best], fitted[2][best]
