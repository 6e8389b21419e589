"""One of several pytrees, chosen when a program runs, so that they can all share the program."""

import collections
from collections.abc import Callable, Iterator, Sequence
from typing import Self, TypeVar

import jax
import numpy as np
from jax import lax
from numpy.typing import DTypeLike

from jaxheur.core.layout import laid_out
from jaxheur.core.struct import Struct, static
from jaxheur.core.types import Array, PyTree, Shape

T = TypeVar("T")

Kind = tuple[Shape, DTypeLike]
"""An array's shape and type."""
Signature = tuple[jax.tree_util.PyTreeDef, tuple[Kind, ...]]


def signature(tree: PyTree) -> Signature:
    """A pytree's structure and its leaves' shapes and types."""
    leaves, structure = jax.tree.flatten(tree)
    return structure, tuple((leaf.shape, leaf.dtype) for leaf in leaves)


class OneOf(Struct):
    """Only the chosen pytree is read, so all of them take their arrays from one pool."""

    signatures: tuple[Signature, ...] = static()
    pool: list[Array]
    index: Array
    changes: dict[str, PyTree]
    """Fields that are replaced in the chosen one."""

    @classmethod
    def of(cls, signatures: Sequence[Signature], chosen: PyTree) -> Self:
        """`chosen`, whose signature is one of these."""
        index = np.int32(signatures.index(signature(chosen)))
        empty = cls(signatures=tuple(signatures), pool=[], index=index, changes={})
        return empty.replace(pool=empty.pooled(jax.tree.leaves(chosen)))

    def pooled(self, leaves: Sequence[Array], batch: Shape = ()) -> list[Array]:
        """The pool for these leaves of the chosen pytree, which have leading `batch` axes."""
        given = dict(zip(_slots(self.signatures[self.index]), leaves, strict=True))
        return [
            given[slot] if slot in given else np.zeros((*batch, *slot[0][0]), slot[0][1])
            for slot in _all_slots(self.signatures)
        ]

    def apply(self, function: Callable[[PyTree], T]) -> T:
        """`function` of the chosen pytree.

        It is a branch even if there is no other. XLA compiles a branch apart from what surrounds
        it, so its rounding does not depend on which others share the program.
        """
        arrays = dict(zip(_all_slots(self.signatures), self.pool, strict=True))

        def branch(own: Signature) -> Callable[[], T]:
            chosen = own[0].unflatten(arrays[slot] for slot in _slots(own))
            chosen = chosen.replace(**self.changes) if self.changes else chosen
            # Under `vmap` a branch is rewritten twice, and a jitted function only once.
            return jax.jit(lambda: laid_out(function(chosen)))

        branches = [*map(branch, self.signatures)]
        returned: T = lax.switch(self.index, branches if branches[1:] else branches * 2)
        return laid_out(returned)


def _slots(own: Signature) -> Iterator[tuple[Kind, int]]:
    """For each leaf, its kind and how many of that kind come before it."""
    counts: collections.Counter[Kind] = collections.Counter()
    for kind in own[1]:
        yield kind, counts[kind]
        counts[kind] += 1


def _all_slots(signatures: Sequence[Signature]) -> list[tuple[Kind, int]]:
    return list(dict.fromkeys(slot for own in signatures for slot in _slots(own)))
