"""One run."""

import functools
import inspect
import os
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxheur.api import defaults, habits
from jaxheur.api.result import HISTORY_POINTS, Result, State, hosted_result, result_of
from jaxheur.core import precision as precisions
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.checks import at_top_level, within
from jaxheur.core.progress_bar import progress_bar
from jaxheur.core.tracing import digest
from jaxheur.engine import compiling, generation, memory
from jaxheur.engine.budget import Budget
from jaxheur.engine.history import Recording
from jaxheur.engine.keys import key_words
from jaxheur.engine.loop import advance
from jaxheur.engine.objective import trace_all
from jaxheur.engine.problem import Problem
from jaxheur.engine.setup import Setup, check_measurable, prepare
from jaxheur.host.search import Search, hosting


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
    precision: str | None = None,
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
        precision: "float64" or "float32". By default float64, unless the call is inside your own
            `jit`, or the objective or the device needs float32.
        out: For a `PythonObjective`, a folder that keeps each evaluation as it finishes. The same
            call then resumes an interrupted search.
        time_limit: For a `PythonObjective`, seconds after which no more evaluations are started.
        progress: For a `PythonObjective`, whether to show a bar. By default, on a terminal.
    """
    return _solve(**locals())


def _solve(
    problem: Problem,
    algorithm: Algorithm,
    key: Any,
    *,
    generations: int | None = None,
    evaluations: int | None = None,
    state: State | None = None,
    history: bool | int | str = True,
    precision: str | None = None,
    out: Any = None,
    time_limit: float | None = None,
    progress: bool | None = None,
    is_default: bool = False,
    needs_value: bool = True,
    **options: Any,
) -> Result:
    if not isinstance(problem, Problem):
        raise ValueError(f"problem must be a jh.Problem(objective, space), got {problem!r}.")
    if not problem.hosted and (out is not None or time_limit is not None):
        raise ValueError(
            f"{'time_limit' if out is None else 'out'}= is for a jh.PythonObjective, since a JAX "
            "objective runs as one compiled call. Wrap it in one, or store runs with jh.sweep."
        )
    budget, recording = Budget.of(generations, evaluations), Recording.of(history, HISTORY_POINTS)
    if isinstance(state, State) and getattr(algorithm, "population", 0) is None:
        algorithm = algorithm.replace(population=state.population)
    precision, [objective] = trace_all([problem], precision)
    with hosting() if problem.hosted else precisions.using(precision):
        options["keeps_population"] = recording.populations and not problem.hosted
        setup = prepare(problem, objective, algorithm, budget, **options)
        memory.require_run(setup)
        if needs_value:
            check_measurable(setup)
        warm = _warm_search(state, setup)
        if objective is not None:
            return _compiled(problem, setup, key_words(key), warm, recording)
    search = Search.start(problem.space, setup, key_words(key), options.get("x0"), warm)
    name = _search_name(search, None if is_default else algorithm, options.get("x0"))
    calls = _evaluate_in_python(search, problem, name, out, time_limit, progress)
    return hosted_result(search, recording, calls=calls)


def _compiled(
    problem: Problem, setup: Setup, words: Any, warm: Any, recording: Recording
) -> Result:
    memory.require(memory.history_bytes(setup, recording), "The history", "Lower history.")
    marks, nested = recording.marks(int(setup.generations)), not at_top_level()
    identity = "solve", compiling.program_key(setup, warm), len(marks), nested
    running = functools.partial(_run, nested)
    program = compiling.cached(identity, lambda: compiling.Program(running, setup))
    summary, search, snapshots = program(setup, words, warm, marks)
    return result_of(problem.space, setup, summary, search, snapshots, recording)


def _search_name(search: Search, algorithm: Algorithm | None, x0: Any) -> str:
    """What stays the same, with the seed, when a search is resumed, even with another budget."""
    from jaxheur.store.codec import settings_data

    with hosting():
        starts = None if x0 is None else search.space.encode(x0)
        settings = str(algorithm and settings_data(algorithm))
    return digest([search.setup.sign, settings, starts, search.warm])


def _evaluate_in_python(
    search: Search, problem: Problem, name: str, out: Any, time_limit: Any, progress: bool | None
) -> int:
    from jaxheur.host import evaluating  # Brings joblib, which a traced run does without.

    if time_limit is not None:
        within("time_limit", time_limit, low=0)
    journal = None if out is None else evaluating.journal_of(problem, out)
    with progress_bar(int(search.setup.evaluations), "evaluations", progress) as report:
        return evaluating.finish(
            search, problem, journal=journal, search_name=name, time_limit=time_limit, report=report
        )


def _run(
    nested: bool, setup: Setup, words: jax.Array, warm: Any, marks: jax.Array
) -> tuple[Any, ...]:
    started = generation.start(setup, words, warm)
    # Only under the user's `vmap` can the loop go on after a run has stopped.
    run, snapshots = advance(setup, started, np.int32(1), marks, keeps_search=nested)
    return generation.summary(setup, run), run.search, snapshots


def _warm_search(state: State | None, setup: Setup) -> Any:
    if state is None:
        return None
    wanted = State.of(setup, None)
    if not isinstance(state, State) or repr(state) != repr(wanted):
        raise ValueError(f"state must be an earlier result.state of {wanted}, got {state!r}.")
    return precisions.arrays(state.search)


def init(
    problem: Problem,
    algorithm: Algorithm,
    *,
    key: Any,
    x0: Any = None,
    precision: str | None = None,
) -> State:
    """A first state, for a loop of your own around `solve(..., state=state)`."""
    options: dict[str, Any] = {"generations": 1, "history": False, "x0": x0, "precision": precision}
    return _solve(problem, algorithm, key, needs_value=False, **options).state


def minimize(
    objective: Callable[..., Any],
    bounds: Any,
    *,
    key: Any,
    algorithm: Algorithm | None = None,
    args: Any = None,
    inequality: Callable[..., Any] | None = None,
    equality: Callable[..., Any] | None = None,
    tolerance: float | None = None,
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
    habits.check_options(options, _MINIMIZE_ARGUMENTS)
    if tolerance is not None:
        habits.check_tolerance(equality is not None)
    problem = Problem(
        objective,
        bounds,
        args=args,
        inequality=inequality,
        equality=equality,
        tolerance=Problem.tolerance if tolerance is None else tolerance,
        noisy=noisy,
        maximize=maximize,
    )
    hosted, is_default = problem.hosted, algorithm is None
    if options.get("generations") is None and options.get("evaluations") is None:
        options["evaluations"] = defaults.usual_evaluations(problem, hosted)
    if algorithm is None and isinstance(options.get("state"), State):
        algorithm = defaults.algorithm_named(options["state"].algorithm)
    if algorithm is None:
        budget = Budget.of(options.get("generations"), options.get("evaluations"))
        algorithm = defaults.usual_algorithm(problem, budget, hosted, options.get("x0"))
    return _solve(problem, algorithm, key, is_default=is_default, **options)


_MINIMIZE_ARGUMENTS = {
    name for function in (minimize, solve) for name in inspect.signature(function).parameters
} - {"problem", "options"}
