"""The loop over generations: a scan over segments, each of which ends in a snapshot.

Snapshots are taken between segments, outside the generation step, so recording cannot change how
the step is compiled. Their times are data, so neither can the budget, a pause or an early stop.
"""

import functools

import jax
import jax.numpy as jnp
from jax import lax

from jaxheur.core.batching import any_run, choose
from jaxheur.core.layout import laid_out
from jaxheur.core.status import Status
from jaxheur.core.types import ArrayLike
from jaxheur.engine.generation import RunState, step
from jaxheur.engine.history import BEST, Snapshot, Window
from jaxheur.engine.record import reported
from jaxheur.engine.setup import Setup
from jaxheur.engine.snapshots import snapshot

CHUNK = 16

_Carry = tuple[jax.Array, RunState]
"""The generations so far, and the state."""
_Recording = tuple[jax.Array, RunState, jax.Array]
"""The same, and the best value at each snapshot."""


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
            return (done < due.generations) & _any_running(setup, carried)

        carry = lax.while_loop(goes_on, next_generation, carry)
        return carry, snapshot(setup, carry[1], due.evaluations)

    (_, run), snapshots = lax.scan(segment, (jnp.asarray(generation), run), window)
    return run, snapshots


def advance_in_chunks(
    setup: Setup, run: RunState, generation: ArrayLike, window: Window, keeps_search: bool
) -> tuple[RunState, Snapshot]:
    """The same for an accelerator, if only the best value is recorded.

    The host waits for the device to test a loop's condition, unless the loop's length is known.
    So generations come in chunks, and those past the window's end change nothing.
    """
    until = window.generations[-1]

    def next_generation(_: int, carry: _Recording) -> _Recording:
        done, before, history = carry
        after = choose(done < until, step(setup, before, done, keeps_search), before)
        is_due = done < window.generations
        return done + 1, after, jnp.where(is_due, reported(after.record.best), history)

    def goes_on(carry: _Recording) -> jax.Array:
        return (carry[0] < until) & _any_running(setup, carry[1])

    history = jnp.full(len(window.generations), reported(run.record.best))
    chunk = functools.partial(lax.fori_loop, 0, CHUNK, next_generation)
    _, run, history = lax.while_loop(goes_on, chunk, (jnp.asarray(generation), run, history))
    return run, {BEST: history}


def _any_running(setup: Setup, run: RunState) -> jax.Array | bool:
    return any_run(run.record.status == Status.RUNNING) if setup.rules else True
