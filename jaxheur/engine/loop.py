"""The loop over generations: a scan over segments, each of which ends in a snapshot.

Snapshots are taken between segments, outside the generation step, so recording cannot change how
the step is compiled. Their times are data, so neither can the budget, a pause or an early stop.
"""

import jax
import jax.numpy as jnp
from jax import lax

from jaxheur.core.batching import any_run
from jaxheur.core.layout import laid_out
from jaxheur.core.status import Status
from jaxheur.core.types import ArrayLike
from jaxheur.engine.generation import RunState, step
from jaxheur.engine.history import Snapshot, Window
from jaxheur.engine.setup import Setup
from jaxheur.engine.snapshots import snapshot

_Carry = tuple[jax.Array, RunState]
"""The generations so far, and the state."""


def advance(
    setup: Setup, run: RunState, generation: ArrayLike, window: Window, keeps_search: bool
) -> tuple[RunState, Snapshot]:
    """Advance from `generation` through the `window`, or until all runs stop."""

    def next_generation(carry: _Carry) -> _Carry:
        done, carried = carry
        return done + 1, laid_out(step(setup, carried, done, keeps_search))

    def segment(carry: _Carry, due: Window) -> tuple[_Carry, Snapshot]:
        def goes_on(carry: _Carry) -> jax.Array:
            done, carried = carry
            running = any_run(carried.record.status == Status.RUNNING) if setup.rules else True
            return jnp.logical_and(done < due.generations, running)

        carry = lax.while_loop(goes_on, next_generation, carry)
        return carry, snapshot(setup, carry[1], due.evaluations)

    (_, run), snapshots = lax.scan(segment, (jnp.asarray(generation), run), window)
    return run, snapshots
