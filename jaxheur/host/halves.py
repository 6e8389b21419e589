"""The programs of a search on the host. A call costs more than its work, and so does each array."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxheur.core.evaluation import Evaluation
from jaxheur.core.struct import Flat
from jaxheur.core.types import Array, PyTree
from jaxheur.engine import generation
from jaxheur.engine.generation import RunState
from jaxheur.engine.history import BEST, Snapshot
from jaxheur.engine.setup import Setup
from jaxheur.engine.snapshots import snapshot

Pending = tuple[tuple[Array, Array], Flat | None]
"""The genomes in the algorithm's encoding and in the user's, and the state after proposing them."""


Changes = dict[int, jax.Array | None]
"""The new leaves of a state, by position. None stands for the genomes that were evaluated."""


class Absorbed(NamedTuple):
    """A run after a generation."""

    state: Flat
    report: Array
    """Its best value and its status, and then which of the `pending` genomes are lost."""
    measured: Snapshot
    pending: Pending | None = None


class Ahead(NamedTuple):
    """The same with the next proposal, in as few arrays as possible."""

    told: Changes
    asked: Changes
    x: Array
    genomes: Array | None
    """None if they are `x`."""
    report: Array
    measured: Snapshot

    def after(self, state: Flat, x: Array) -> Absorbed:
        """What it stands for, given the arguments that it came from."""

        def changed(state: Flat, changes: Changes) -> Flat:
            leaves = state.leaves.copy()
            for index, leaf in changes.items():
                leaves[index] = x if leaf is None else leaf
            return state.with_leaves(leaves)

        told, genomes = changed(state, self.told), self.x if self.genomes is None else self.genomes
        pending = (self.x, genomes), changed(told, self.asked)
        return Absorbed(told, self.report, self.measured, pending)


def propose_first(setup: Setup, key: jax.Array, warm: PyTree) -> tuple[Pending, jax.Array]:
    x, lost = generation.propose_first(setup, key, warm)
    return ((x, setup.space.unrelaxed(x)), None), lost


def propose(flat: Flat, state: Flat) -> tuple[Pending, jax.Array]:
    setup, run = flat.tree, state.tree
    (x, lost), asked = generation.propose(setup, run, run.record.generations)
    return ((x, setup.space.unrelaxed(x)), Flat.of(asked)), lost


def draw_spares(flat: Flat, key: jax.Array, number: jax.Array) -> jax.Array:
    setup: Setup = flat.tree
    return setup.space.unrelaxed(generation.propose_spares(setup, key, None, number).x)


def ask_spares(flat: Flat, state: Flat, number: jax.Array) -> jax.Array:
    setup: Setup = flat.tree
    return setup.space.unrelaxed(
        generation.propose_spares(setup, state.tree.key, state.tree, number).x
    )


def absorb_first(
    flat: Flat, key: jax.Array, x: jax.Array, outcome: Evaluation, warm: PyTree
) -> Absorbed:
    return _reported(flat.tree, generation.absorb_first(flat.tree, key, x, outcome, warm))


def absorb(
    flat: Flat, state: Flat, x: jax.Array, outcome: Evaluation, adopted: bool = False
) -> Absorbed:
    setup, run = flat.tree, state.tree
    told = generation.absorb(setup, run, run.record.generations, x, outcome, adopted)
    return _reported(setup, told)


def adopt(flat: Flat, state: Flat, x: jax.Array, outcome: Evaluation) -> Absorbed:
    return absorb(flat, state, x, outcome, adopted=True)


def absorb_and_propose(flat: Flat, state: Flat, x: jax.Array, outcome: Evaluation) -> Ahead:
    """Both in one call. The barrier keeps the rounding that they have apart."""

    def changes(old: Flat, new: Flat | None) -> Changes:
        pairs = enumerate(zip(old.leaves, new.leaves if new else [], strict=True))
        return {index: None if b is x else b for index, (a, b) in pairs if b is not a}

    told, report, measured, _ = absorb(flat, state, x, outcome)
    flat, fenced = jax.lax.optimization_barrier((flat, told))
    ((after, genomes), asked), lost = propose(flat, fenced)
    proposed = after, None if genomes is after else genomes
    both = changes(state, told), changes(fenced, asked)
    return Ahead(*both, *proposed, jnp.append(report, lost), measured)


def _reported(setup: Setup, run: RunState) -> Absorbed:
    entries = snapshot(setup, run)
    best = entries.pop(BEST)
    return Absorbed(Flat.of(run), jnp.stack([best, run.record.status.astype(best.dtype)]), entries)


ALL = (
    *(propose_first, propose, draw_spares, ask_spares),
    *(absorb_first, absorb, adopt, absorb_and_propose, generation.summary),
)
