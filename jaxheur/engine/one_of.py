"""One of several pytrees, chosen when a program runs, so that they can all share the program."""

import collections
from collections.abc import Callable, Iterator, Sequence
from typing import Self, TypeVar

import jax
import numpy as np
from jax import lax

from jaxheur.core.layout import laid_out
from jaxheur.core.struct import Struct, static
from jaxheur.core.types import Array, PyTree, Shape

T = TypeVar("T")

Kind = tuple[Shape, np.dtype[np.generic]]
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
        index = np.array(signatures.index(signature(chosen)), np.int32)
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
        """`function` of the chosen pytree, compiled apart from what surrounds it.

        So its rounding does not depend on which others share the program, or whether any do.
        """
        arrays = dict(zip(_all_slots(self.signatures), self.pool, strict=True))

        def branch(own: Signature) -> Callable[[], T]:
            chosen = own[0].unflatten(arrays[slot] for slot in _slots(own))
            chosen = chosen.replace(**self.changes) if self.changes else chosen
            # Under `vmap` a branch is rewritten twice, and a jitted function only once.
            return jax.jit(lambda: laid_out(function(chosen)))

        branches = [*map(branch, self.signatures)]
        returned: T = lax.switch(self.index, branches) if branches[1:] else _fenced(*branches)
        return laid_out(returned)


def _fenced(function: Callable[[], T]) -> T:
    """`function()` between barriers. They isolate it as a branch would, and need no copies."""
    closed, shapes = jax.make_jaxpr(function, return_shape=True)()
    outputs = jax.core.eval_jaxpr(closed.jaxpr, lax.optimization_barrier(closed.consts))
    returned: T = jax.tree.unflatten(jax.tree.structure(shapes), lax.optimization_barrier(outputs))
    return returned


def _slots(own: Signature) -> Iterator[tuple[Kind, int]]:
    """For each leaf, its kind and how many of that kind come before it."""
    counts: collections.Counter[Kind] = collections.Counter()
    for kind in own[1]:
        yield kind, counts[kind]
        counts[kind] += 1


def _all_slots(signatures: Sequence[Signature]) -> list[tuple[Kind, int]]:
    return list(dict.fromkeys(slot for own in signatures for slot in _slots(own)))
