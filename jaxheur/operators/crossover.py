"""Crossover: one child from two parents. That of permutations is in `permutation.py`."""

import abc
from typing import ClassVar

import jax
import jax.numpy as jnp

from jaxheur.core import draws
from jaxheur.core.domain import Domain
from jaxheur.core.layout import materialize
from jaxheur.core.schedules import Coefficient
from jaxheur.core.struct import number
from jaxheur.core.types import Key
from jaxheur.operators.base import NUMERIC, POSITIONAL, Operator, power, two_positions


class Crossover(Operator):
    """Makes one child of each pair of parents."""

    rate: Coefficient = number(None, 0, 1)
    """The probability that a pair crosses; otherwise the child copies `a`. By default all do."""

    @abc.abstractmethod
    def __call__(self, key: Key, a: jax.Array, b: jax.Array, space: Domain) -> jax.Array:
        """The child of each row of `a` with the same row of `b`."""

    def mated(
        self, key: Key, pair_key: Key, a: jax.Array, b: jax.Array, space: Domain
    ) -> jax.Array:
        """The same for the share `rate` of the pairs, and copies of `a` for the rest."""
        children = self.checked(self(key, a, b, space), a.shape)
        if self.rate is None:
            return children
        return jnp.where(draws.bernoulli(pair_key, self.rate, (len(a),))[:, None], children, a)


class NoCrossover(Crossover):
    """Each child copies one parent, so that only mutation makes new points."""

    aliases: ClassVar[tuple[str, ...]] = ("none",)

    def __call__(self, key: Key, a: jax.Array, b: jax.Array, space: Domain) -> jax.Array:
        return a


class _Exchange(Crossover):
    kinds: ClassVar[tuple[str, ...]] = POSITIONAL

    @abc.abstractmethod
    def from_second(self, key: Key, count: int, gene: jax.Array) -> jax.Array:
        """Which of the genes, numbered by `gene`, each of `count` children takes from `b`."""

    def __call__(self, key: Key, a: jax.Array, b: jax.Array, space: Domain) -> jax.Array:
        gene = jnp.arange(space.dim, dtype=jnp.int32)
        return jnp.where(self.from_second(key, len(a), gene), b, a)


class Half(_Exchange):
    """The first half of the genes from one parent, and the second half from the other."""

    def from_second(self, key: Key, count: int, gene: jax.Array) -> jax.Array:
        return 2 * gene >= len(gene)


class OddEven(_Exchange):
    """Genes from the two parents in turn."""

    def from_second(self, key: Key, count: int, gene: jax.Array) -> jax.Array:
        return gene % 2 == 1


class OnePoint(_Exchange):
    """The genes before a random cut from one parent, and the rest from the other."""

    def from_second(self, key: Key, count: int, gene: jax.Array) -> jax.Array:
        return gene > materialize(draws.integers(key, len(gene) - 1, (count,)))[:, None]


class TwoPoint(_Exchange):
    """The genes between two random cuts from the other parent. A cut may follow the last gene."""

    def from_second(self, key: Key, count: int, gene: jax.Array) -> jax.Array:
        i, j = two_positions(key, count, len(gene))
        return (gene > i) != (gene > j)


class Uniform(_Exchange):
    """Each gene from either parent, evenly (Syswerda 1989)."""

    def from_second(self, key: Key, count: int, gene: jax.Array) -> jax.Array:
        return draws.coin(key, (count, len(gene)))


class Blend(Crossover):
    """BLX-α (Eshelman and Schaffer 1993): each gene is uniform on the parents' interval, widened
    on both sides by `alpha` times its length.
    """

    kinds: ClassVar[tuple[str, ...]] = NUMERIC
    aliases: ClassVar[tuple[str, ...]] = ("blx",)

    alpha: Coefficient = number(0.5, low=0)
    """How far past each parent a gene may land, as a share of their distance."""
    line: Coefficient = number(0.0, 0, 1)
    """The share of the children that lie on the line through their parents instead (Mühlenbein
    and Schlierkamp-Voosen 1993). They can follow a valley or a constraint that runs aslant.
    """
    line_alpha: Coefficient = number(1.5, low=0)
    """`alpha` for those children."""

    def __call__(self, key: Key, a: jax.Array, b: jax.Array, space: Domain) -> jax.Array:
        drawn = draws.coefficient(key, a.shape)
        on_line = jnp.arange(len(a), dtype=jnp.int32) + 0.5 < self.line * len(a)
        shared = (1 + 2 * self.line_alpha) * drawn[:, 0] - self.line_alpha
        shared = materialize(jnp.where(on_line, shared, jnp.inf))[:, None]
        own = (1 + 2 * self.alpha) * drawn - self.alpha
        return blend(a, b, jnp.where(shared < jnp.inf, shared, own), space)


class SimulatedBinary(Crossover):
    """SBX (Deb and Agrawal 1995): each gene lands near one parent's, the nearer the larger `eta`.

    Its distance from the parents' middle is β times theirs, where β has the density
    (eta + 1) / 2 · β^eta below 1, and 1 / β has the same. As in Deb's bounded form, the density
    is cut off at the wall and scaled up, so no child leaves the box.
    """

    kinds: ClassVar[tuple[str, ...]] = NUMERIC
    aliases: ClassVar[tuple[str, ...]] = ("sbx",)

    eta: Coefficient = number(2.0, low=0)
    """The distribution index: the larger, the nearer a child is to a parent."""
    genes: Coefficient = number(None, 0, 1)
    """The probability that a gene crosses; otherwise it is that of `a`. By default all do."""

    def __call__(self, key: Key, a: jax.Array, b: jax.Array, space: Domain) -> jax.Array:
        spread_key, side_key = draws.split(key)
        side = draws.bits(side_key, a.shape, 1 if self.genes is None else 8)
        near_b, gap = side % 2 == 1, jnp.abs(b - a)
        wall = jnp.where(near_b == (b > a), space.upper, space.lower)
        inverse_limit = jnp.where(gap == 0, 0, gap / jnp.abs((wall - a) + (wall - b)))
        inverse_limit = materialize(inverse_limit.astype(jnp.float32))
        drawn = draws.coefficient(spread_key, a.shape).astype(jnp.float32)
        drawn = materialize(drawn * (2 - power(inverse_limit, self.eta + 1)))
        root = jnp.where(drawn <= 1, 1, -1).astype(jnp.float32) / jnp.asarray(
            self.eta + 1, jnp.float32
        )
        beta = materialize(power(jnp.minimum(drawn, 2 - drawn), root)).astype(a.dtype)
        child = blend(a, b, (1 + jnp.where(near_b, beta, -beta)) / 2, space)
        return child if self.genes is None else jnp.where(side // 2 < 128 * self.genes, child, a)


def blend(a: jax.Array, b: jax.Array, weight: jax.Array, space: Domain) -> jax.Array:
    """The point `weight` of the way from `a` to `b`. A choice is the nearer parent's."""
    between = a + weight * (b - a)
    if not space.unordered.any():
        return between
    return jnp.where(space.unordered, jnp.where(weight < 0.5, a, b), between)
