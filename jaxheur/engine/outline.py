"""What tracing shows of a run before it is compiled: its shapes, its cost and its identity.

The objective, the algorithm's `ask` and the rest are traced apart, so that the costs of tracing
several of each add and do not multiply.
"""

import contextlib
import contextvars
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

import jax
import numpy as np

from jaxheur.core import backend, disk_cache
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.evaluation import Evaluation
from jaxheur.core.memory_cache import cached
from jaxheur.core.struct import Struct, all_built_in, is_built_in
from jaxheur.core.tracing import Function, tracing_alone
from jaxheur.core.types import PyTree
from jaxheur.engine import disk_keys, generation
from jaxheur.engine.cost_estimate import CostEstimate
from jaxheur.engine.generation import RunState
from jaxheur.engine.history import Snapshot
from jaxheur.engine.keys import KEY_SHAPE, without_keys
from jaxheur.engine.objective import Objective
from jaxheur.engine.one_of import signature
from jaxheur.engine.record import Summary
from jaxheur.engine.setup import Setup
from jaxheur.engine.snapshots import snapshot
from jaxheur.operators import Boundary, Crossover, Invisible, Mutation, Selection, Topology

ASKING_OPERATORS = (Selection, Crossover, Mutation, Topology, Boundary)
"""The built-in algorithms use these in `ask` and nowhere else, except `Invisible`."""


class Code(NamedTuple):
    """What identifies traced code, and decides how it is compiled."""

    fingerprint: str
    callbacks: tuple[object, ...]
    primitives: frozenset[str]


class _Traced(NamedTuple):
    code: Code
    cost_estimate: CostEstimate
    shapes: PyTree


class Outline(NamedTuple):
    """A run, apart from what its objective computes."""

    code: tuple[Code, Code]
    """Of `ask`, and of the rest."""
    cost_estimate: CostEstimate
    """Of the first two generations."""
    typed_run: RunState
    run_shapes: RunState
    """A run outside the program, where any keys in its state are plain words."""
    summary_shapes: Summary
    snapshot_shapes: Snapshot

    @property
    def fingerprint(self) -> str:
        return "-".join(piece.fingerprint for piece in self.code)


_known: contextvars.ContextVar[dict[Hashable, _Traced]] = contextvars.ContextVar("known")


def outline_of(setup: Setup, warm: PyTree = None) -> Outline:
    """The outline of a run of `setup`."""
    outcome, setup = outcome_shapes(setup), setup.replace(objective=None)
    bare = setup.replace(algorithm=without_operators(setup.algorithm))
    rest = _traced(_all_but_asking, bare, np.zeros(2, np.uint32), outcome, warm)
    ask = _traced(generation.propose, setup, rest.shapes[0], setup.generations)
    cost_estimate = CostEstimate.in_turn([ask.cost_estimate, rest.cost_estimate])
    return Outline((ask.code, rest.code), cost_estimate, *rest.shapes)


def evaluation_cost(objective: Objective, population: int) -> CostEstimate:
    """What evaluating one generation needs."""
    points = _stacked(objective.point, population)
    return _traced(Objective.__call__, objective, KEY_SHAPE, points).cost_estimate


def outcome_shapes(setup: Setup) -> Evaluation:
    """What evaluating one generation gives. Without an objective, it is only the values."""
    told = np.zeros(len(setup.directions) if setup.directions else (), setup.tolerance.dtype)
    one = Evaluation(*setup.objective.function.shapes if setup.objective else [told])
    shapes: Evaluation = jax.tree.map(lambda a: _stacked(a, setup.algorithm.population), one)
    return shapes


def program_key(setup: Setup, warm: PyTree = None) -> Hashable:
    """What a program for `setup` depends on."""
    return backend.platform(), signature((setup, warm)), users_code(setup, warm)


def users_code(setup: Setup, warm: PyTree = None) -> tuple[Code, ...]:
    """The run as it is traced now, if it has classes of the user's, since those can change."""
    return () if all_built_in((setup.algorithm, setup.rules)) else outline_of(setup, warm).code


@contextlib.contextmanager
def unchanging_classes() -> Iterator[None]:
    """Trace the user's classes only once in this block."""
    token = _known.set({})
    try:
        yield
    finally:
        _known.reset(token)


def without_operators(algorithm: Algorithm) -> Algorithm:
    """The algorithm with None for each operator that only `ask` uses, or else itself."""

    def is_whole(node: object) -> bool:
        is_wrapper = isinstance(node, Algorithm) and is_built_in(type(node))
        return isinstance(node, Struct) and not is_wrapper

    nodes, structure = jax.tree.flatten(algorithm, is_leaf=is_whole)
    asking = [
        isinstance(node, ASKING_OPERATORS) and not isinstance(node, Invisible) for node in nodes
    ]
    if not any(asking):
        return algorithm
    kept = (None if asks else node for node, asks in zip(nodes, asking, strict=True))
    bare: Algorithm = jax.tree.unflatten(structure, kept)
    return bare


def _all_but_asking(
    setup: Setup, words: jax.Array, outcome: Evaluation, warm: PyTree
) -> tuple[RunState, RunState, Summary, Snapshot]:
    key = generation.run_key(words)
    x, _ = generation.propose_first(setup, key, warm)
    run = generation.absorb_first(setup, key, x, outcome, warm)
    run = generation.absorb(setup, run, setup.generations, x, outcome)
    return run, without_keys(run), generation.summary(setup, run), snapshot(setup, run)


def _traced(function: Callable[..., object], *arguments: PyTree) -> _Traced:
    key = function.__qualname__, backend.platform(), signature(arguments)

    def afresh() -> _Traced:
        with tracing_alone():
            traced = Function.trace(function, *arguments)
        code = Code(traced.fingerprint, traced.graph.callbacks, traced.graph.primitives)
        return _Traced(code, CostEstimate.of(traced.graph), traced.shapes)

    def from_disk() -> _Traced:
        sources = disk_cache.folder() and disk_keys.sources()
        text = f"{sources}{key}" if sources else None
        found: _Traced | None = disk_cache.read(text)
        if found is None:
            found = afresh()
            disk_cache.write(None if found.code.callbacks else text, found)
        return found

    if all_built_in(arguments):
        return cached(key, from_disk)
    if key not in (known := _known.get({})):
        known[key] = afresh()
    return known[key]


def _stacked(one: PyTree, count: int) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct((count, *one.shape), one.dtype)
