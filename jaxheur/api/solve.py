"""One run."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxheur.algorithms.ga import GA
from jaxheur.algorithms.pso import PSO
from jaxheur.api.result import Result, State, result_of
from jaxheur.core import precision
from jaxheur.core.algorithm import Algorithm
from jaxheur.engine import compiling, generation, memory
from jaxheur.engine.budget import Budget
from jaxheur.engine.history import Recording
from jaxheur.engine.keys import key_words
from jaxheur.engine.loop import advance
from jaxheur.engine.objective import Objective
from jaxheur.engine.problem import Problem
from jaxheur.engine.setup import Setup, prepare

HISTORY_POINTS = 1000
EVALUATIONS_PER_VARIABLE = 10_000


def solve(
    problem: Problem,
    algorithm: Algorithm,
    *,
    key: Any,
    generations: int | None = None,
    evaluations: int | None = None,
    stop: Any = None,
    x0: Any = None,
    state: State | None = None,
    history: bool | int | str = True,
    targets: Any = None,
) -> Result:
    """Run `algorithm` once on `problem`. Works inside `jit`, `vmap` and `scan`.

    Args:
        key: A JAX key, or a seed.
        generations: The budget. The first population is generation one.
        evaluations: The budget, in place of `generations`. It is exact.
        stop: Rules that end the run sooner, as in `jh.Target(0.1) | jh.Stall(20)`.
        x0: One candidate or several, placed in the first population.
        state: An earlier `result.state` to go on from. Its points are evaluated again, as the
            first generation, since the problem may have changed.
        history: True for the best value at each generation, up to 1,000 of them; a number of
            points; "full"; "populations" for every candidate too; or False.
        targets: Errors for which `result.hits` gives the evaluation that first reached them.
    """
    if not isinstance(problem, Problem):
        raise ValueError(f"problem must be a jh.Problem(objective, space), got {problem!r}.")
    budget, recording = Budget.of(generations, evaluations), Recording.of(history, HISTORY_POINTS)
    if isinstance(state, State) and getattr(algorithm, "population", 0) is None:
        algorithm = algorithm.replace(population=state.population)
    with precision.using(_precision_for(problem)):
        setup = prepare(
            problem,
            Objective.trace(problem),
            algorithm,
            budget,
            stop=stop,
            targets=targets,
            x0=x0,
            keeps_population=recording.populations,
        )
        memory.require_run(setup)
        memory.require(memory.history_bytes(setup, recording), "The history", "Lower history.")
        warm = _warm_search(state, setup)
        marks = recording.marks(int(setup.generations))
        identity = (
            "solve",
            compiling.program_key(setup, warm),
            len(marks),
            compiling.at_top_level(),
        )
        program = compiling.cached(identity, lambda: compiling.jit(_run, setup))
        summary, search, snapshots = program(setup, key_words(key), warm, marks)
        return result_of(problem.space, setup, summary, search, snapshots, recording)


def _run(setup: Setup, words: jax.Array, warm: Any, marks: jax.Array) -> tuple[Any, ...]:
    run, snapshots = advance(setup, generation.start(setup, words, warm), np.int32(1), marks)
    return generation.summary(setup, run), run.search, snapshots


def _precision_for(problem: Problem) -> str:
    current, needed = precision.real().name, problem.origin.precision
    if needed not in (None, current) and not compiling.at_top_level():
        raise ValueError(f"{problem.name!r} needs {needed}: trace it under jax.enable_x64(True).")
    return needed or current


def _warm_search(state: State | None, setup: Setup) -> Any:
    if state is None:
        return None
    wanted = State.of(setup, None)
    if not isinstance(state, State) or repr(state) != repr(wanted):
        raise ValueError(f"state must be an earlier result.state of {wanted}, got {state!r}.")
    return precision.arrays(state.search)


def init(problem: Problem, algorithm: Algorithm, *, key: Any, x0: Any = None) -> State:
    """A first state, for a loop of your own around `solve(..., state=state)`."""
    return solve(problem, algorithm, key=key, generations=1, x0=x0, history=False).state


def minimize(
    objective: Callable[..., Any],
    bounds: Any,
    *,
    key: Any,
    algorithm: Algorithm | None = None,
    args: Any = None,
    inequality: Callable[..., Any] | None = None,
    equality: Callable[..., Any] | None = None,
    noisy: bool = False,
    maximize: bool = False,
    **options: Any,
) -> Result:
    """Minimise `objective` within `bounds`: SciPy's (lower, upper) pairs, or a space.

    The default algorithm is `PSO()` on a box and `GA()` elsewhere. The default budget is 10,000
    evaluations a variable, and at most a million. Other options are those of `solve`.
    """
    problem = Problem(
        objective,
        bounds,
        args=args,
        inequality=inequality,
        equality=equality,
        noisy=noisy,
        maximize=maximize,
    )
    if options.get("generations") is None and options.get("evaluations") is None:
        options["evaluations"] = EVALUATIONS_PER_VARIABLE * min(problem.space.dim, 100)
    if algorithm is None:
        algorithm = PSO() if problem.space.kind == "real" else GA()
    return solve(problem, algorithm, key=key, **options)
