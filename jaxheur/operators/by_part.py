"""Crossover and mutation for a `Space` that holds bits or permutations.

Its genome is cut into pieces, each of which is a plain space: all numbers and choices, all bits,
and each permutation. Ordinary operators then vary them.
"""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core import draws
from jaxheur.core.domain import Domain
from jaxheur.core.layout import materialize
from jaxheur.core.struct import part
from jaxheur.core.types import Array, Key
from jaxheur.operators.crossover import Crossover
from jaxheur.operators.mutation import Mutation
from jaxheur.spaces import Binary, Box, Choice, Int, Permutation, Real, Space
from jaxheur.spaces.genome import replaced

Family = TypeVar("Family", Crossover, Mutation)

ROLES = {"real": "numbers", "mixed": "numbers", "binary": "bits", "permutation": "orders"}
"""The field that holds the operator for each kind of space."""


class Pieces(NamedTuple):
    """Pieces of a genome that lie in equal spaces, and so are varied in one call."""

    space: Domain
    genes: np.ndarray
    """A row for each piece."""

    def of(self, x: jax.Array, whole: Space) -> jax.Array:
        """Their genomes, as (count · pieces, length)."""
        if self.space.kind != "mixed":
            x = whole.levels(x).astype(jnp.int32 if self.space.kind == "permutation" else x.dtype)
        return materialize(x[:, self.genes].reshape(-1, self.space.dim))


def pieces(space: Domain) -> list[Pieces]:
    """Numbers first, then bits, then permutations by length. Empty if one operator suits it all."""
    if not isinstance(space, Space) or not space.genome.of_kind(Binary, Permutation).any():
        return []
    genome, found = space.genome, []
    if (genes := np.flatnonzero(genome.of_kind(Real, Int, Choice, Box))).size:
        bounds = {name: getattr(space, name)[genes] for name in ("lower", "upper", "least", "most")}
        numbers = space.replace(genome=genome.only(Real, Int, Choice, Box), **bounds)
        found.append(Pieces(numbers, genes[None]))
    if (genes := np.flatnonzero(genome.of_kind(Binary))).size:
        found.append(Pieces(Binary(genes.size), genes[None]))
    return found + [Pieces(Permutation(genes.shape[1]), genes) for genes in genome.orders]


class CrossoverByPart(Crossover):
    """A crossover for each kind of part in a `Space`. Those left out are the algorithm's own."""

    kinds: ClassVar[tuple[str, ...]] = ()

    numbers: Crossover = part(Crossover, None)
    """For all numbers and choices together."""
    bits: Crossover = part(Crossover, None)
    """For all bits together."""
    orders: Crossover = part(Crossover, None)
    """For each permutation."""

    def __call__(self, key: Key, a: jax.Array, b: jax.Array, space: Domain) -> jax.Array:
        assert isinstance(space, Space)
        changes = []
        for number, alike in enumerate(pieces(space)):
            crossover: Crossover = getattr(self, ROLES[alike.space.kind])
            own_key, pair_key = draws.split(draws.fold(key, number))
            parents = alike.of(a, space), alike.of(b, space)
            changes.append((alike.genes, crossover.mated(own_key, pair_key, *parents, alike.space)))
        return jnp.asarray(replaced(a, changes))


class MutationByPart(Mutation):
    """A mutation for each kind of part in a `Space`. Those left out are the algorithm's own.

    Each individual gets one of them, or a gain in one piece would be lost to harm in another. The
    piece is an active one, drawn in proportion to the root of its length.
    """

    kinds: ClassVar[tuple[str, ...]] = ()

    numbers: Mutation = part(Mutation, None)
    """For all numbers and choices together."""
    bits: Mutation = part(Mutation, None)
    """For all bits together."""
    orders: Mutation = part(Mutation, None)
    """For each permutation."""

    def __call__(self, key: Key, x: jax.Array, space: Domain) -> jax.Array:
        assert isinstance(space, Space)
        choose_key, move_key = draws.split(key)
        active = space.active(x)
        lengths: list[Array] = []
        changes, piece_of_gene = [], np.zeros(space.dim, np.int32)
        for number, alike in enumerate(pieces(space)):
            mutation: Mutation = getattr(self, ROLES[alike.space.kind])
            own = alike.of(x, space)
            moved = mutation(draws.fold(move_key, number), own, alike.space)
            changes.append((alike.genes, mutation.checked(moved, own.shape)))
            earlier = sum(length.shape[1] for length in lengths)
            piece_of_gene[alike.genes] = earlier + np.arange(len(alike.genes))[:, None]
            lengths.append(active[:, alike.genes].sum(axis=-1, dtype=np.int32))
        ends = jnp.sqrt(jnp.concatenate(lengths, axis=1).astype(x.dtype)).cumsum(axis=1)
        drawn = draws.coefficient(choose_key, (len(x), 1)) * ends[:, -1:]
        chosen = materialize((ends < drawn).sum(axis=1, dtype=jnp.int32))
        return jnp.where(chosen[:, None] == piece_of_gene, replaced(x, changes), x)


def suited(given: Family | None, usual: Callable[[Domain], Family], space: Domain) -> Family:
    """The `given` operator where it fits, and elsewhere the `usual` one of a plain space."""
    family: Any
    by_part: Any
    is_crossover = isinstance(usual(space), Crossover)
    family, by_part = (Crossover, CrossoverByPart) if is_crossover else (Mutation, MutationByPart)
    # Of several permutations, the longest sets the defaults.
    plain = {ROLES[alike.space.kind]: alike.space for alike in pieces(space)}
    if not plain:
        own = getattr(given, ROLES[space.kind]) if isinstance(given, by_part) else given
        return cast(Family, family.fitted(own or usual(space), space))
    holder = given if isinstance(given, by_part) else by_part()
    if given is not None and given is not holder:
        fitting = [role for role, each in plain.items() if each.kind in given.kinds]
        holder = holder.replace(**dict.fromkeys(fitting or plain, given))  # None fits: it raises.
    chosen = {
        role: family.fitted(getattr(holder, role) or usual(each), each)
        for role, each in plain.items()
    }
    return cast(Family, holder.replace(**chosen))
