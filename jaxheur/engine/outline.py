"""What tracing shows of a run before it is compiled: its shapes, its cost and its identity.

The algorithm is traced with a stand-in for the objective, and the objective apart from the
algorithm, so that the costs of tracing them add and do not multiply.
"""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core import backend, disk_cache
from jaxheur.core.evaluation import Evaluation
from jaxheur.core.memory_cache import cached
from jaxheur.core.struct import all_built_in
from jaxheur.core.tracing import Function, Graph
from jaxheur.core.types import PyTree
from jaxheur.engine import disk_keys, generation
from jaxheur.engine.cost_estimate import CostEstimate
from jaxheur.engine.generation import RunState
from jaxheur.engine.history import Snapshot
from jaxheur.engine.keys import KEY_SHAPE, without_keys
from jaxheur.engine.objective import Objective
from jaxheur.engine.one_of import Signature, signature
from jaxheur.engine.record import Summary
from jaxheur.engine.setup import Setup
from jaxheur.engine.snapshots import snapshot

T = TypeVar("T")

_traces: contextvars.ContextVar[dict[Hashable, Function]] = contextvars.ContextVar("traces")


class Outline(NamedTuple):
    """A run, apart from what its objective computes."""

    fingerprint: str
    cost_estimate: CostEstimate
    typed_run: RunState
    run_shapes: RunState
    """A run outside the program, where any keys in its state are plain words."""
    summary_shapes: Summary
    snapshot_shapes: Snapshot


def outline_of(setup: Setup, warm: PyTree = None) -> Outline:
    """The outline of a run of `setup`."""
    setup = without_objective(setup)

    def traced() -> Outline:
        code = _code(setup, warm)
        run, *shapes = code.shapes
        return Outline(code.fingerprint, CostEstimate.of(code.graph), run, *shapes)

    return _kept(("outline", program_key(setup, warm)), setup, traced)


def evaluation_cost(objective: Objective, population: int) -> CostEstimate:
    """What evaluating one generation needs."""

    def traced() -> CostEstimate:
        points = jax.ShapeDtypeStruct((population, *objective.point.shape), objective.point.dtype)
        evaluation = Function.trace(Objective.__call__, objective, KEY_SHAPE, points)
        return CostEstimate.of(evaluation.graph)

    return _kept(("cost", backend.platform(), signature(objective), population), objective, traced)


def program_key(setup: Setup, warm: PyTree = None) -> Hashable:
    """What a program for `setup` depends on."""
    return backend.platform(), signature((setup, warm)), users_code(setup, warm)


def users_code(setup: Setup, warm: PyTree = None) -> tuple[Graph, str] | None:
    """The run as it is traced now, if it has classes of the user's, since those can change."""
    if all_built_in((setup.algorithm, setup.rules)):
        return None
    code = _code(without_objective(setup), warm)
    return code.graph, code.fingerprint


@contextlib.contextmanager
def unchanging_classes() -> Iterator[None]:
    """Trace the user's classes only once in this block."""
    token = _traces.set({})
    try:
        yield
    finally:
        _traces.reset(token)


def without_objective(setup: Setup) -> Setup:
    """The setup with an objective that returns zeros of the same shapes, and has no data."""
    if (objective := setup.objective) is None:
        return setup
    stand_in = _zeros(signature((objective.point, objective.function.shapes)), objective.noisy)
    return setup.replace(objective=stand_in)


def _code(setup: Setup, warm: PyTree) -> Function:
    """A start and a step: all the code that a run of `setup` executes."""
    known, key = _traces.get({}), (backend.platform(), signature((setup, warm)))
    if key not in known:
        known[key] = Function.trace(_two_generations, setup, np.zeros(2, np.uint32), warm)
    return known[key]


def _two_generations(
    setup: Setup, words: jax.Array, warm: PyTree
) -> tuple[RunState, RunState, Summary, Snapshot]:
    if setup.objective is None:
        x, _ = generation.propose_first(setup, words, warm)
        outcome = Evaluation(x[:, 0] * setup.tolerance)
        run = generation.absorb_first(setup, words, x, outcome, warm)
        (x, _), run = generation.propose(setup, run, setup.generations)
        run = generation.absorb(setup, run, setup.generations, x, outcome)
    else:
        run = generation.step(setup, generation.start(setup, words, warm), setup.generations)
    return run, without_keys(run), generation.summary(setup, run), snapshot(setup, run)


def _kept(key: Hashable, trees: PyTree, traced: Callable[[], T]) -> T:
    """What `traced()` gives, from memory or from the disk if it is there."""

    def loaded() -> T:
        sources = disk_cache.folder() and disk_keys.sources(trees)
        text = f"{sources}{key}" if sources else None
        if (found := disk_cache.read(text)) is None:
            disk_cache.write(text, found := traced())
        return cast(T, found)

    return cached(key, loaded)


@functools.lru_cache(maxsize=64)
def _zeros(forms: Signature, noisy: bool) -> Objective:
    point, returned = forms[0].unflatten(jax.ShapeDtypeStruct(*kind) for kind in forms[1])
    function = Function.trace(lambda *_: jax.tree.map(jnp.zeros_like, returned), point, KEY_SHAPE)
    estimate = CostEstimate.of(function.graph)
    return Objective(function=function, args=[], noisy=noisy, cost_estimate=estimate)
