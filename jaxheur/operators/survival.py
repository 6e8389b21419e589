"""Survival: who makes up the next population."""

import abc
import numbers
from typing import ClassVar

import jax
import jax.numpy as jnp

from jaxheur.core import ordering
from jaxheur.core.checks import whole
from jaxheur.core.layout import materialize, take
from jaxheur.core.struct import Struct, static
from jaxheur.operators.base import Operator


class Population(Struct, kw_only=False):
    """Genomes with their costs."""

    x: jax.Array
    cost: jax.Array

    def best(self, count: int) -> "Population":
        """The `count` best, best first. Of equals, the earlier one wins."""
        chosen = ordering.order(self.cost, count)
        return Population(take(self.x, chosen), take(self.cost, chosen))

    def joined(self, others: "Population") -> "Population":
        """These individuals, then the others."""
        pairs = [self.x, others.x], [self.cost, others.cost]
        return Population(*(materialize(jnp.concatenate(pair)) for pair in pairs))

    def admitting(self, guests: "Population") -> "Population":
        """The best guest in place of the worst individual, the second in place of the second
        worst, and so on, where the guest is better. Guests come best first.
        """
        count = len(guests.x)
        if count == 1:
            place = jnp.arange(len(self.x), dtype=jnp.int32) != ordering.argmin(-self.cost)
        else:
            place = ordering.ranks(-self.cost)
            rival = jnp.minimum(place, count - 1)
            guests = Population(take(guests.x, rival), take(guests.cost, rival))
        replaced = (place < count) & (guests.cost < self.cost)
        return Population(
            jnp.where(replaced[:, None], guests.x, self.x),
            jnp.where(replaced, guests.cost, self.cost),
        )


class Survival(Operator):
    """Merges parents and their children into the next parents."""

    def check(self, population: int) -> None:
        """Raise unless it can work with this many children."""

    def first(self, population: Population) -> Population:
        """The first parents, from the first population.

        If there are more of them than that, only their number counts: the GA adds random points.
        """
        return population

    @abc.abstractmethod
    def __call__(self, parents: Population, children: Population) -> Population:
        """The next parents."""


class Generational(Survival, kw_only=False):
    """The children replace their parents, but the `elites` best parents replace the worst children
    where they are better. Elites are not evaluated again.
    """

    elites: float = static(1)
    """A count, or below 1 a share of the population."""

    def __post_init__(self) -> None:
        self._set(elites=checked_quota("Generational.elites", self.elites, least=0))

    def __call__(self, parents: Population, children: Population) -> Population:
        count = min(quota(self.elites, len(children.x)), len(children.x))
        return children.admitting(parents.best(count)) if count else children


class Plus(Survival, kw_only=False):
    """(μ+λ): the best `parents` of parents and children together survive. A child wins a tie."""

    aliases: ClassVar[tuple[str, ...]] = ("mu_plus_lambda",)

    parents: float | None = static(None)
    """μ: a count, or below 1 a share of the population, which is λ. By default μ = λ."""

    def __post_init__(self) -> None:
        if self.parents is not None:
            self._set(parents=checked_quota("Plus.parents", self.parents))

    def first(self, population: Population) -> Population:
        size, dim = population.x.shape
        count = quota(self.parents or size, size)
        if count <= size:
            return population.best(count)
        vacant = jnp.full(count - size, jnp.inf, population.cost.dtype)
        return population.joined(Population(jnp.resize(population.x, (count - size, dim)), vacant))

    def __call__(self, parents: Population, children: Population) -> Population:
        return children.joined(parents).best(len(parents.x))


class Comma(Survival, kw_only=False):
    """(μ,λ): the best `parents` of the children survive, and no parent does."""

    aliases: ClassVar[tuple[str, ...]] = ("mu_comma_lambda",)

    parents: float = static(0.5)
    """μ: a count, or below 1 a share of the population, which is λ."""

    def __post_init__(self) -> None:
        self._set(parents=checked_quota("Comma.parents", self.parents))

    def check(self, population: int) -> None:
        if self.parents > population:
            raise ValueError(
                f"Comma.parents={self.parents} is more than the population of {population} that "
                "they are chosen from. Lower it, raise population, or use Plus."
            )

    def first(self, population: Population) -> Population:
        return population.best(quota(self.parents, len(population.x)))

    def __call__(self, parents: Population, children: Population) -> Population:
        return self.first(children)


def checked_quota(name: str, value: object, least: int = 1) -> float:
    """`value` as a share between 0 and 1, or else as a count."""
    if isinstance(value, numbers.Real) and 0 < float(value) < 1:
        return float(value)
    return whole(f"{name}, unless a share below 1,", value, least)


def quota(value: float, total: int) -> int:
    """The count that `value` stands for. A share of `total` gives at least one."""
    return max(round(value * total), 1) if 0 < value < 1 else int(value)
