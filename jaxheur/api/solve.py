"""One run."""

import inspect
import os
from collections.abc import Callable, Sequence
from typing import Any

from jaxheur.api import defaults, foreign_arguments
from jaxheur.api.result import HISTORY_POINTS, Result, State, result_of
from jaxheur.api.watching import Watch
from jaxheur.core import precision as precisions
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.checks import at_top_level
from jaxheur.core.tracing import digest
from jaxheur.engine import memory
from jaxheur.engine.budget import Budget
from jaxheur.engine.history import Recording
from jaxheur.engine.keys import key_words
from jaxheur.engine.metrics import Metrics, checked_metrics, with_metrics
from jaxheur.engine.objective import trace_all
from jaxheur.engine.problem import Problem
from jaxheur.engine.setup import Setup, check_measurable, prepare
from jaxheur.engine.single import whole_run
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
    history: bool | int | str | Sequence[int] = True,
    metrics: Metrics | None = None,
    targets: Any = None,
    precision: str | None = None,
    callback: Callable[[Result], Any] | None = None,
    time_limit: float | None = None,
    out: str | os.PathLike[str] | None = None,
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
            points; a list of evaluation counts; "full"; "populations" for every candidate too; or
            False.
        metrics: JAX functions of a `Now`, by name, which the history records.
        targets: Errors for which `result.hits` gives the evaluation that first reached them.
        precision: "float64" or "float32". By default float64, unless the call is inside your own
            `jit`, or the objective or the device needs float32.
        callback: Gets the `Result` so far at each point of the history. True stops the run.
        time_limit: Seconds after which no more evaluations are started.
        out: A folder that keeps the run as it goes. The same call then resumes it.
        progress: Whether to show a progress bar. By default, on a terminal.
    """
    return _solve(**locals())


def _solve(
    problem: Problem,
    algorithm: Any,
    key: Any,
    *,
    generations: int | None = None,
    evaluations: int | None = None,
    state: State | None = None,
    history: bool | int | str | Sequence[int] = True,
    metrics: Metrics | None = None,
    precision: str | None = None,
    is_default: bool = False,
    needs_value: bool = True,
    **options: Any,
) -> Result:
    if not isinstance(problem, Problem):
        raise ValueError(f"problem must be a jh.Problem(objective, space), got {problem!r}.")
    watch = Watch(**{name: options.pop(name) for name in options.keys() & vars(Watch()).keys()})
    budget, recording = Budget.of(generations, evaluations), Recording.of(history, HISTORY_POINTS)
    metrics, x0 = checked_metrics(metrics, recording.is_on), options.get("x0")
    precision, [objective] = trace_all([problem], precision)
    problem = objective.describing(problem) if objective else problem
    if is_default:
        algorithm = algorithm or defaults.usual_algorithm(problem, budget, problem.hosted, x0)
    if isinstance(state, State) and getattr(algorithm, "population", 0) is None:
        algorithm = algorithm.replace(population=state.population)
    with hosting() if problem.hosted else precisions.using(precision):
        setup = prepare(problem, objective, algorithm, budget, recording=recording, **options)
        memory.require_run(setup)
        if needs_value:
            check_measurable(setup)
        setup, warm = with_metrics(setup, metrics), _warm_search(state, setup)
        words = key_words(key)
        if objective is not None:
            memory.require(memory.history_bytes(setup, recording), "The history", "Lower history.")
            if not at_top_level():
                watch.require_none()
                save_at = setup.save_at(recording)
                run, summary, snapshots = whole_run(setup, words, warm, save_at)
                shown = save_at if recording.is_on else None
                return result_of(problem.space, setup, summary, run.search, snapshots, shown)
    if objective is not None:
        return watch.compiled(problem, setup, words, warm, recording)
    search = Search.start(problem.space, setup, words, x0, warm)
    name = _search_name(search, None if is_default else algorithm, x0)
    return watch.hosted(problem, search, recording, name)


def _search_name(search: Search, algorithm: Algorithm | None, x0: Any) -> str:
    """What stays the same, with the seed, when a search is resumed, even with another budget."""
    from jaxheur.store.codec import settings_data

    with hosting():
        starts = None if x0 is None else search.space.encode(x0)
        settings = str(algorithm and settings_data(algorithm))
    return digest([search.setup.sign, settings, starts, search.warm])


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
    foreign_arguments.check_options(options, _MINIMIZE_ARGUMENTS)
    if tolerance is not None:
        foreign_arguments.check_tolerance(equality is not None)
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
    return _solve(problem, algorithm, key, is_default=is_default, **options)


_MINIMIZE_ARGUMENTS = {
    name for function in (minimize, solve) for name in inspect.signature(function).parameters
} - {"problem", "options"}
