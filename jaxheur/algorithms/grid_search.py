"""Grid search: every combination of evenly spaced values."""

import math
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxheur.algorithms.grid_branches import LAST_INDEX, Branches
from jaxheur.algorithms.random_search import BlindSearch
from jaxheur.core import draws
from jaxheur.core.algorithm import Context, RunSpec
from jaxheur.core.checks import is_traced, whole
from jaxheur.core.domain import Domain
from jaxheur.core.precision import real
from jaxheur.core.struct import static
from jaxheur.core.types import Array, Key
from jaxheur.spaces import Permutation, Space
from jaxheur.spaces.mixed import is_conditional


class GridSearch(BlindSearch):
    """The points of a grid that includes the bounds, and is geometric for log parameters.

    They come in a fixed, scattered order, so a budget that ends early still covers the space. One
    that outlasts the grid starts it again. The key plays no part. Points that differ only in
    inactive parameters are one point.
    """

    points: int | tuple[int, ...] = static(None)
    """How many values each number takes: one count for all, or one for each variable. By default,
    as many as the budget allows. Every option of a choice, bit or permutation is always taken,
    as is every value of a parameter that a `when=` names."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.ndim(self.points):
            self._set(points=tuple(map(_checked_count, self.points)))  # type: ignore[arg-type]
        elif self.points is not None:
            self._set(points=_checked_count(self.points))

    def configure(self, spec: RunSpec) -> Self:
        sized, space = super().configure(spec), spec.space
        if np.shape(self.points) not in ((), (space.dim,)):
            raise ValueError(
                f"GridSearch.points must be one count, or one for each of the {space.dim} "
                f"variables; got {self.points}."
            )
        distinct, branches = _distinct_values(space), _branches(space)
        is_listed = space.unordered | (branches.is_parent if branches else False)
        if self.points is None:
            budget = spec.evaluations or (spec.generations or 1) * sized.population
            filling = branches.filling if branches else _filling
            points = filling(budget, np.where(is_listed, distinct, 1), distinct)
        else:
            points = np.where(is_listed, distinct, np.minimum(self.points, distinct))
        return sized.replace(points=points)

    def start(self, key: Key, context: Context) -> jax.Array:
        space, points = context.space, np.array(self.points)
        first = context.generation.astype(jnp.uint32) * np.uint32(self.population)
        index = first + lax.iota(np.uint32, self.population)
        if branches := _branches(space):
            index, branch = branches.at(index, points)
            digits = _digits(index, branches.bases(points), branch) + branches.parents(branch)
        else:
            digits = _digits(index, points[None])
        if space.kind == "permutation":
            return _from_lehmer_code(digits)
        if isinstance(space, Space):
            digits = jnp.asarray(space.genome.with_orders(digits, _from_lehmer_codes))
        steps = digits.astype(real())
        share = jnp.where(points > 1, steps / np.maximum(points - 1, 1).astype(real()), 0.5)
        x = space.lower * (1 - share) + space.upper * share
        if not isinstance(space, Space):
            return x
        # Even steps in the logarithm would skip some whole numbers, though there is room for all.
        counted = space.discrete & space.genome.logarithmic
        counted &= points > space.most - space.least
        if space.genome.orders:
            counted |= space.genome.of_kind(Permutation)
        return jnp.where(counted, space.genes_at(space.least + steps), x)


def _branches(space: Domain) -> Branches | None:
    return Branches(space.genome) if is_conditional(space) else None


def _checked_count(count: object) -> int:
    return whole("GridSearch.points", count, most=LAST_INDEX)


def _distinct_values(space: Domain) -> np.ndarray:
    """How many values each gene can take; for a permutation, given those before it."""
    if space.kind == "permutation":
        return np.arange(space.dim, 0, -1)
    if space.kind == "binary":
        return np.full(space.dim, 2)
    if is_traced(space) and not space.discrete.any():
        return np.full(space.dim, LAST_INDEX)
    if is_traced(space):
        raise ValueError(
            "GridSearch counts whole numbers and choices; build the Space outside jit."
        )
    width = np.asarray(space.most - space.least if isinstance(space, Space) else space.width)
    counts = np.where(space.discrete | (width == 0), width + 1, LAST_INDEX)
    counts = counts - (space.genome.places if isinstance(space, Space) else 0)
    return counts.astype(float).clip(max=LAST_INDEX).astype(int)


def _filling(budget: int, fewest: np.ndarray, most: np.ndarray) -> np.ndarray:
    """The most even counts between these whose product fits the budget."""
    points, room = fewest.copy(), budget // math.prod(fewest.tolist())
    free = [gene for gene in np.argsort(most, kind="stable") if most[gene] > fewest[gene]]
    for done, gene in enumerate(free):
        even_share = int(room ** (1 / (len(free) - done)) * (1 + 1e-12))
        points[gene] = np.clip(even_share, 1, most[gene])
        room //= int(points[gene])
    return points


def _digits(index: jax.Array, bases: np.ndarray, row: jax.Array | None = None) -> jax.Array:
    """Indices in the mixed radix of their row of `bases`, or of its only one.

    A hash of the lower digits shifts each one, to scatter the points.
    """
    with np.errstate(over="ignore"):
        products = np.cumprod(np.insert(bases[:, :-1], 0, 1, axis=1), axis=1, dtype=float)
    tables = (table.clip(max=LAST_INDEX).astype(np.uint32) for table in (products, bases))
    strides, radix = (table if row is None else jnp.asarray(table)[row] for table in tables)
    higher, lower = jnp.divmod(index[:, None], strides)
    place = np.arange(bases.shape[1], dtype=np.uint32)[None]
    turn, _ = draws.threefry(np.zeros(2, np.uint32), (lower, place))
    return ((higher + turn % radix) % radix).astype(jnp.int32)


def _from_lehmer_codes(digits: Array) -> Array:
    return _from_lehmer_code(jnp.reshape(digits, (-1, digits.shape[-1]))).reshape(digits.shape)


def _from_lehmer_code(digits: jax.Array) -> jax.Array:
    """Permutations, from the rank of each entry among those after it."""
    places = jnp.arange(digits.shape[1])

    def insert(order: jax.Array, place: jax.Array) -> tuple[jax.Array, None]:
        return order + ((places > place) & (order >= order[:, place, None])), None

    return lax.scan(insert, digits, places, reverse=True)[0]
