"""One run."""

import functools
import os
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxheur.api import defaults
from jaxheur.api.result import HISTORY_POINTS, Result, State, hosted_result, result_of
from jaxheur.core import precision
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.checks import within
from jaxheur.core.progress_bar import progress_bar
from jaxheur.engine import compiling, generation, memory
from jaxheur.engine.budget import Budget
from jaxheur.engine.history import Recording
from jaxheur.engine.keys import key_words
from jaxheur.engine.loop import advance
from jaxheur.engine.objective import Objective
from jaxheur.engine.problem import Problem
from jaxheur.engine.setup import Setup, prepare
from jaxheur.host.python_objective import is_hosted
from jaxheur.host.search import PRECISION, Search, prepare_hosted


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
    out: str | os.PathLike[str] | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Result:
    """Run `algorithm` once on `problem`. With a JAX objective, works in `jit`, `vmap` and `scan`.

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
        out: For a `PythonObjective`, a folder that keeps each evaluation as it finishes. The same
            call then resumes an interrupted search.
        time_limit: For a `PythonObjective`, seconds after which no more evaluations are started.
        progress: For a `PythonObjective`, whether to show a bar. By default, on a terminal.
    """
    if not isinstance(problem, Problem):
        raise ValueError(f"problem must be a jh.Problem(objective, space), got {problem!r}.")
    budget, recording = Budget.of(generations, evaluations), Recording.of(history, HISTORY_POINTS)
    if isinstance(state, State) and getattr(algorithm, "population", 0) is None:
        algorithm = algorithm.replace(population=state.population)
    if is_hosted(problem):
        setup = prepare_hosted(problem, algorithm, budget, stop=stop, targets=targets, x0=x0)
        with precision.using(PRECISION):
            warm = _warm_search(state, setup)
        search = Search.start(problem.space, setup, key_words(key), x0, warm)
        calls = _evaluate_in_python(search, problem, out, time_limit, progress)
        return hosted_result(search, recording, calls=calls)
    if out is not None or time_limit is not None:
        raise ValueError(
            f"{'time_limit' if out is None else 'out'}= is for a jh.PythonObjective, since a JAX "
            "objective runs as one compiled call. Wrap it in one, or store runs with jh.sweep."
        )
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
        nested = not compiling.at_top_level()
        identity = "solve", compiling.program_key(setup, warm), len(marks), nested
        running = functools.partial(_run, nested)
        program = compiling.cached(identity, lambda: compiling.Program(running, setup))
        summary, search, snapshots = program(setup, key_words(key), warm, marks)
        return result_of(problem.space, setup, summary, search, snapshots, recording)


def _evaluate_in_python(
    search: Search, problem: Problem, out: Any, time_limit: float | None, progress: bool | None
) -> int:
    from jaxheur.host import evaluating  # Brings joblib, which a traced run does without.

    if time_limit is not None:
        within("time_limit", time_limit, low=0)
    journal = None if out is None else evaluating.journal_of(problem, out)
    with progress_bar(int(search.setup.evaluations), "evaluations", progress) as report:
        return evaluating.finish(
            search, problem, journal=journal, time_limit=time_limit, report=report
        )


def _run(
    nested: bool, setup: Setup, words: jax.Array, warm: Any, marks: jax.Array
) -> tuple[Any, ...]:
    started = generation.start(setup, words, warm)
    # Only under the user's `vmap` can the loop go on after a run has stopped.
    run, snapshots = advance(setup, started, np.int32(1), marks, keeps_search=nested)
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

    The default algorithm suits the problem, as docs/choosing.md sets out: mostly `DE()` with
    restarts on a small box, `CMAES()` on a larger one or under noise or constraints, `GA()` on
    other spaces, and `SurrogateSearch()` for few calls of a `PythonObjective`. The default budget
    is 10,000 evaluations a variable, up to a million; for a `PythonObjective`, 100 to 1,000.
    Other options are those of `solve`.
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
    hosted = is_hosted(problem)
    if options.get("generations") is None and options.get("evaluations") is None:
        options["evaluations"] = defaults.usual_evaluations(problem, hosted)
    if algorithm is None and isinstance(options.get("state"), State):
        algorithm = defaults.algorithm_named(options["state"].algorithm)
    if algorithm is None:
        budget = Budget.of(options.get("generations"), options.get("evaluations"))
        algorithm = defaults.usual_algorithm(problem, budget, hosted, options.get("x0"))
    return solve(problem, algorithm, key=key, **options)
