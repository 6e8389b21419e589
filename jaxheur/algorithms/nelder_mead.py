"""The simplex method of Nelder and Mead (1965), with the coefficients of Gao and Han (2012).

The worst vertex w is tried at points c + t (c - w), where c is the centroid of the others:

    reflect    t = 1               always
    expand     t = 1 + 2/n         if the reflection is the new best
    contract   t = ±(3/4 - 1/2n)   if it is no better than the second worst

If a contraction fails too, the simplex shrinks toward its best vertex by 1 - 1/n.

A simplex evaluates one point at a time, so a population is that many simplices side by side.
"""

from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.algorithms import defaults
from jaxheur.core import ordering
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.domain import Domain
from jaxheur.core.layout import take
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import Struct, number, option
from jaxheur.core.types import Key

NARROWEST = 1e-6
"""The last simplex of a population starts at this share of the first one's size."""

_REFLECT, _EXPAND, _OUTSIDE, _INSIDE = range(-4, 0)


class Simplex(NamedTuple):
    """n + 1 vertices, and the move that is due."""

    x: jax.Array
    cost: jax.Array
    move: jax.Array
    """One of the four moves, or else the number of a vertex that is still to be evaluated."""
    reflected: jax.Array
    reflected_cost: jax.Array
    level: jax.Array
    """Its least cost when it last collapsed."""
    collapses: jax.Array


class NelderMeadState(Struct):
    """The simplices, stacked."""

    simplices: Simplex


class NelderMead(Algorithm[NelderMeadState]):
    """The Nelder-Mead simplex method. It starts at the best of its first population, such as `x0`.

    >>> NelderMead(step=0.01, restarts=False).step
    0.01
    """

    usual_population: ClassVar[int] = 1

    step: Coefficient = number(None, low=1e-15)
    """The length of the first simplex's edges, as a share of each gene's range or `scale`.

    By default 0.1, or 0.5 with discrete variables, which a short step would not change.
    """
    restarts: bool = option(True, False)
    """Whether a simplex that has collapsed at the same point twice starts again at a random one."""

    @property
    def needs_bounds(self) -> bool:
        return False

    def encoding(self, space: Domain) -> Domain:
        return space.relaxed()

    def configure(self, spec: RunSpec) -> Self:
        usual = 0.5 if defaults.has_steps(spec) else 0.1
        return super().configure(spec).replace(step=usual if self.step is None else self.step)

    def init(self, key: Key, x: jax.Array, cost: jax.Array, context: Context) -> NelderMeadState:
        best = ordering.argmin(cost)
        start, least = take(x, best), take(cost, best)

        def simplex(step: jax.Array) -> Simplex:
            vertices = _around(start, step, context.space)
            costs, unknown = jnp.full(len(vertices), least), jnp.full_like(least, jnp.inf)
            return Simplex(vertices, costs, jnp.int32(1), start, least, unknown, jnp.int32(0))

        shares = np.geomspace(1, NARROWEST, self.population, dtype=x.dtype)
        return NelderMeadState(simplices=jax.vmap(simplex)(self.step * shares))

    def ask(
        self, key: Key, state: NelderMeadState, context: Context
    ) -> tuple[jax.Array, NelderMeadState]:
        return jax.vmap(_trial)(state.simplices), state

    def tell(
        self, key: Key, state: NelderMeadState, x: jax.Array, cost: jax.Array, context: Context
    ) -> NelderMeadState:
        def told(simplex: Simplex, x: jax.Array, cost: jax.Array, fresh: jax.Array) -> Simplex:
            return self._rebuilt(_moved(simplex, x, cost), fresh, context.space)

        fresh = context.space.sample(key, self.population)
        return NelderMeadState(simplices=jax.vmap(told)(state.simplices, x, cost, fresh))

    def _rebuilt(self, simplex: Simplex, fresh: jax.Array, space: Domain) -> Simplex:
        """A simplex can collapse short of a minimum, as on a wall, so it is then built again."""
        least, most = simplex.cost.min(), simplex.cost.max()
        best, eps = simplex.x[simplex.cost.argmin()], np.finfo(least.dtype).eps
        rounding = 4 * eps * jnp.where(jnp.isfinite(least), jnp.abs(least), 0)
        is_point = (jnp.abs(simplex.x - best) <= 4 * eps * (jnp.abs(best) + eps * space.unit)).all()
        collapsed = (simplex.move == _REFLECT) & (is_point | (most <= least + rounding))
        gained = least + 16 * rounding < simplex.level
        leaves = ~gained & self.restarts
        vertices = _around(jnp.where(leaves, fresh, best), self.step, space)
        return simplex._replace(
            x=jnp.where(collapsed, vertices, simplex.x),
            move=jnp.where(collapsed, 0, simplex.move),
            level=jnp.where(collapsed, jnp.where(leaves, jnp.inf, least), simplex.level),
            collapses=simplex.collapses + (collapsed & ~gained),
        )

    def remembered(self, key: Key, state: NelderMeadState, context: Context) -> jax.Array:
        simplices = state.simplices
        return simplices.x[np.arange(self.population), simplices.cost.argmin(axis=1)]

    def converged(self, state: NelderMeadState) -> jax.Array | bool:
        return False if self.restarts else (state.simplices.collapses > 0).all()

    def counts(self, state: NelderMeadState) -> dict[str, jax.Array]:
        return {"restarts": state.simplices.collapses.sum(dtype=jnp.int32) * self.restarts}


def _around(x: jax.Array, step: jax.Array, space: Domain) -> jax.Array:
    """`x`, and a step from it along each axis, away from the nearer wall."""
    edges = step * space.width * jnp.where(x > space.centre, -1, 1)
    return space.repair(x + edges * np.eye(space.dim + 1, space.dim, k=-1, dtype=x.dtype))


def _trial(simplex: Simplex) -> jax.Array:
    """The point that the simplex's move tries."""
    count = len(simplex.x)
    n, worst = max(count - 1, 2), simplex.x[simplex.cost.argmax()]
    lengths = np.array([1, 1 + 2 / n, 0.75 - 0.5 / n, 0.5 / n - 0.75], worst.dtype)
    toward_centroid = (simplex.x - worst).sum(axis=0) / (count - 1)
    moved = worst + (1 + jnp.asarray(lengths)[simplex.move]) * toward_centroid
    return jnp.where(simplex.move < 0, moved, simplex.x[simplex.move])


def _moved(simplex: Simplex, x: jax.Array, cost: jax.Array) -> Simplex:
    """The simplex after its trial point has been evaluated."""
    move, vertices = simplex.move, jnp.arange(len(simplex.x))
    best, worst = simplex.cost.argmin(), simplex.cost.argmax()
    least, most = simplex.cost.min(), simplex.cost.max()
    second_worst = jnp.where(vertices == worst, -jnp.inf, simplex.cost).max()

    contraction = jnp.where(cost < most, _OUTSIDE, _INSIDE)
    after_reflection = jnp.where(
        cost < least, _EXPAND, jnp.where(cost < second_worst, _REFLECT, contraction)
    )
    is_pending = (move == _REFLECT) & (after_reflection != _REFLECT)
    falls_back = (move == _EXPAND) & (cost >= simplex.reflected_cost)
    shrinks = ((move == _OUTSIDE) & (cost > simplex.reflected_cost)) | (
        (move == _INSIDE) & (cost >= most)
    )
    replaced = (vertices == jnp.where(move < 0, worst, move)) & ~is_pending & ~shrinks
    kept_x = jnp.where(replaced[:, None], jnp.where(falls_back, simplex.reflected, x), simplex.x)
    kept = jnp.where(replaced, jnp.where(falls_back, simplex.reflected_cost, cost), simplex.cost)

    # The best vertex changes places with the first, and the others are evaluated in turn.
    anchor, n = simplex.x[best], max(len(vertices) - 1, 2)
    others = jnp.where((vertices == best)[:, None], simplex.x[0], simplex.x)
    shrunk = anchor + (1 - 1 / n) * (vertices > 0)[:, None] * (others - anchor)
    following = jnp.where((move >= 0) & (move < len(vertices) - 1), move + 1, _REFLECT)
    return simplex._replace(
        x=jnp.where(shrinks, shrunk, kept_x),
        cost=jnp.where(shrinks, least, kept),
        move=jnp.where(shrinks, 1, jnp.where(is_pending, after_reflection, following)),
        reflected=x,
        reflected_cost=cost,
    )
