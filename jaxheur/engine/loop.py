"""The loop over generations: a scan over segments, each of which ends at a mark.

The history is taken between segments, outside the generation step, so recording cannot change how
the step is compiled. Marks are data, so neither can the budget, a checkpoint or an early stop.
"""

from typing import Any, NamedTuple

import jax
from jax import lax

from jaxheur.core.batching import any_run
from jaxheur.core.layout import laid_out
from jaxheur.core.status import Status
from jaxheur.engine.generation import Run, step
from jaxheur.engine.record import reported_best
from jaxheur.engine.setup import Setup


class Snapshot(NamedTuple):
    """A run at a mark."""

    best: Any
    population: Any


def advance(
    setup: Setup, run: Run, generation: Any, marks: jax.Array, keeps_search: bool
) -> tuple[Run, Snapshot]:
    """Advance from `generation` through each of the ascending `marks`, or until all runs stop."""

    def next_generation(carry: tuple[jax.Array, Run]) -> tuple[jax.Array, Run]:
        done, carried = carry
        return done + 1, laid_out(step(setup, carried, done, keeps_search))

    def segment(carry: tuple[jax.Array, Run], mark: jax.Array) -> tuple[Any, Snapshot]:
        def goes_on(carry: tuple[jax.Array, Run]) -> jax.Array:
            done, carried = carry
            running = any_run(carried.record.status == Status.RUNNING) if setup.rules else True
            return (done < mark) & running

        carry = lax.while_loop(goes_on, next_generation, carry)
        now = carry[1]
        return carry, Snapshot(reported_best(now.record), now.population)

    (_, run), snapshots = lax.scan(segment, (generation, run), marks)
    return run, snapshots
