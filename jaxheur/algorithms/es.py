"""The evolution strategy of Salimans et al. (2017), with mirrored samples and any optimiser.

    x = mean ± σ z,   z ~ N(0, I)
    g = Σ r z / population          r: the ranks, spread from -1/2 (best) to 1/2
    mean ← mean + optimizer(g)

Ranks have no unit, so g is not divided by σ: a learning rate then holds while σ shrinks.
"""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.algorithms.search_gradients import (
    SearchGradients,
    first_mean,
    first_step,
    standardizer,
)
from jaxheur.core import draws, ordering
from jaxheur.core.algorithm import Context, RunSpec
from jaxheur.core.domain import Domain
from jaxheur.core.layout import materialize, weighted_sum
from jaxheur.core.optimizers import Optimizer
from jaxheur.core.precision import real
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import Struct, number, part, size
from jaxheur.core.types import Key, PyTree
from jaxheur.spaces.box import Box


class ESState(Struct):
    """The centre of the samples, and the optimiser's state."""

    mean: jax.Array
    optimizer: PyTree


class ES(SearchGradients[ESState]):
    """An evolution strategy for policies and networks. It starts at `x0`, or a box's middle.

    Lengths are in units of `scale`, or of 0.18 of each gene's range. The optimiser sees the
    variables in those units, and in the shape in which the objective does.

    >>> ES(optimizer={"type": "sgd", "learning_rate": 0.5}).optimizer
    SGD(learning_rate=0.5, momentum=0.0)
    """

    population: int = size(None, least=2)
    """The samples come in pairs. An odd population, as by default, evaluates the mean too."""
    optimizer: Any = part(Optimizer, None)
    """Any optax optimiser, or "adam" or "sgd". By default Adam, with a shrinking learning rate."""
    sigma: Coefficient = number(None, low=1e-15)
    """The standard deviation of the samples. By default it shrinks from 1 over the budget."""

    def configure(self, spec: RunSpec) -> Self:
        usual = defaults.es(spec)._asdict()
        filled = self.replace(**usual | self.settings())
        params = jax.eval_shape(
            lambda mean: _shaped(mean, spec.space), jax.ShapeDtypeStruct((spec.space.dim,), real())
        )
        return filled.replace(optimizer=filled.optimizer.fitted(params))

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> ESState:
        mean, space = first_mean(x, cost), context.space
        params = _shaped(mean / first_step(space), space)
        return ESState(mean=mean, optimizer=self.optimizer.init(params))

    def ask(self, key: Key, state: ESState, context: Context) -> tuple[jax.Array, ESState]:
        spare, dim = self.population % 2, context.space.dim
        z = materialize(draws.coarse_normal(key, (self.population // 2 + spare, dim)))
        # In an odd population the first pair is the mean twice over, and one of it is dropped.
        signs = np.outer(np.arange(len(z)) >= spare, [1, -1]).astype(z.dtype)
        steps = signs[:, :, None] * (self.sigma * first_step(context.space) * z)[:, None]
        return state.mean + steps.reshape(-1, dim)[spare:], state

    def tell(
        self, key: Key, state: ESState, x: jax.Array, cost: jax.Array, context: Context
    ) -> ESState:
        space, unit = context.space, first_step(context.space)
        z = standardizer(state.mean, self.sigma * unit)
        gradient = materialize(weighted_sum(centred_ranks(cost) / self.population, x, z))
        step, optimizer = self.optimizer.update(
            _shaped(gradient, space), state.optimizer, _shaped(state.mean / unit, space)
        )
        step = jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(step)])
        return ESState(mean=jnp.clip(state.mean + unit * step, *space.limits), optimizer=optimizer)

    def rescore(
        self, key: Key, state: ESState, x: jax.Array, cost: jax.Array, context: Context
    ) -> ESState:
        # A warm start may come from another optimiser, whose state this one cannot read.
        fresh = self.init(key, x, cost, context).replace(mean=state.mean)
        is_same = len({jax.tree.structure(state), jax.tree.structure(fresh)}) == 1
        return state if is_same else fresh

    def _is_spoilt(self, state: ESState) -> jax.Array:
        return jnp.isnan(state.mean.sum())


def centred_ranks(cost: jax.Array) -> jax.Array:
    """From -1/2 for the best to 1/2 for the worst. Ties share a rank, so a plateau has no slope."""
    spread = ordering.ranks(cost) - ordering.ranks(-cost)
    return materialize(spread.astype(cost.dtype) / (2 * (len(cost) - 1)))


def _shaped(genes: jax.Array, space: Domain) -> PyTree:
    """Real genes as the user's pytree, which masks and layer-wise optimisers rely on."""
    return space.candidate(genes) if isinstance(space, Box) else genes
