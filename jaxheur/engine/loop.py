"""The loop over generations: a scan over segments, each of which ends in a snapshot.

Snapshots are taken between segments, outside the generation step, so recording cannot change how
the step is compiled. Their times are data, so neither can the budget, a pause or an early stop.
"""

from typing import Any

import jax
from jax import lax

from jaxheur.core.batching import any_run
from jaxheur.core.layout import laid_out
from jaxheur.core.status import Status
from jaxheur.engine.generation import RunState, step
from jaxheur.engine.history import Snapshot, Window
from jaxheur.engine.setup import Setup
from jaxheur.engine.snapshots import snapshot


def advance(
    setup: Setup, run: RunState, generation: Any, window: Window, keeps_search: bool
) -> tuple[RunState, Snapshot]:
    """Advance from `generation` through the `window`, or until all runs stop."""

    def next_generation(carry: tuple[jax.Array, RunState]) -> tuple[jax.Array, RunState]:
        done, carried = carry
        return done + 1, laid_out(step(setup, carried, done, keeps_search))

    def segment(carry: tuple[jax.Array, RunState], due: Window) -> tuple[Any, Snapshot]:
        def goes_on(carry: tuple[jax.Array, RunState]) -> jax.Array:
            done, carried = carry
            running = any_run(carried.record.status == Status.RUNNING) if setup.rules else True
            return (done < due.generations) & running

        carry = lax.while_loop(goes_on, next_generation, carry)
        return carry, snapshot(setup, carry[1], due.evaluations)

    (_, run), snapshots = lax.scan(segment, (generation, run), window)
    return run, snapshots
