"""One run."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from jaxheur.api import defaults, foreign_arguments
from jaxheur.api.result import Result, State, recording_of, result_of
from jaxheur.api.watching import Watch
from jaxheur.core import precision as precisions
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.checks import at_top_level
from jaxheur.core.tracing import digest
from jaxheur.core.types import Numbers, PyTree
from jaxheur.engine import memory
from jaxheur.engine.budget import Budget
from jaxheur.engine.history import HistoryLike
from jaxheur.engine.keys import KeyLike, key_words
from jaxheur.engine.metrics import Metrics, checked_metrics, with_metrics
from jaxheur.engine.objective import trace_all
from jaxheur.engine.problem import Problem, SpaceLike, as_space
from jaxheur.engine.setup import Setup, check_measurable, checked_algorithm, prepare, with_archive
from jaxheur.engine.single import whole_run
from jaxheur.engine.stopping import Stops
from jaxheur.host.python_objective import is_asynchronous
from jaxheur.host.search import Search, hosting
from jaxheur.store.files import File


def solve(
    problem: Problem,
    algorithm: Algorithm,
    *,
    key: KeyLike,
    generations: int | None = None,
    evaluations: int | None = None,
    stop: Stops = None,
    x0: PyTree = None,
    state: State | None = None,
    history: HistoryLike = True,
    metrics: Metrics | None = None,
    targets: Numbers | None = None,
    archive: int | None = None,
    precision: str | None = None,
    callback: Callable[[Result], object] | None = None,
    time_limit: float | None = None,
    out: File | None = None,
    progress: bool | None = None,
) -> Result:
    """Run `algorithm` once on `problem`. With a JAX objective, works in `jit`, `vmap` and `scan`.

    Args:
        problem: What to optimise.
        algorithm: An algorithm object, such as `jh.PSO()`.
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
        archive: With several objectives, how many points the front may hold. It is the algorithm's
            setting of that name.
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
    algorithm: Algorithm | None,
    key: KeyLike,
    *,
    generations: int | None = None,
    evaluations: int | None = None,
    state: State | None = None,
    history: HistoryLike = True,
    metrics: Metrics | None = None,
    precision: str | None = None,
    archive: int | None = None,
    is_default: bool = False,
    needs_value: bool = True,
    **options: Any,
) -> Result:
    if not isinstance(problem, Problem):
        raise ValueError(f"problem must be a jh.Problem(objective, space), got {problem!r}.")
    watch = Watch(**{name: options.pop(name) for name in options.keys() & vars(Watch()).keys()})
    budget, recording = Budget.of(generations, evaluations), recording_of(history, problem)
    metrics, x0 = checked_metrics(metrics, recording.is_on), options.get("x0")
    precision, [objective] = trace_all([problem], precision)
    problem = objective.describing(problem) if objective else problem
    if is_default:
        algorithm = defaults.usual_algorithm(
            problem, budget, problem.hosted, x0, state, options.get("stop")
        )
        if problem.hosted and state is None and is_asynchronous(problem):
            algorithm = defaults.taking_spares(algorithm)
    algorithm = with_archive(checked_algorithm(algorithm), archive)
    if isinstance(state, State) and algorithm.population is None:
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
                return result_of(problem, setup, summary, run.search, snapshots, shown)
    if objective is not None:
        return watch.compiled(problem, setup, words, warm, recording)
    search = Search.start(problem, setup, words, x0, warm)
    search.is_default = is_default
    name = _search_name(search, None if is_default else algorithm, x0)
    return watch.hosted(problem, search, recording, name)


def _search_name(search: Search, algorithm: Algorithm | None, x0: PyTree) -> str:
    """What stays the same, with the seed, when a search is resumed, even with another budget."""
    from jaxheur.store.codec import settings_data

    with hosting():
        starts = None if x0 is None else search.space.encode(x0)
        settings = str(algorithm and settings_data(algorithm))
    return digest([search.setup.directions or search.setup.sign, settings, starts, search.warm])


def _warm_search(state: State | None, setup: Setup) -> PyTree:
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
    key: KeyLike,
    x0: PyTree = None,
    precision: str | None = None,
) -> State:
    """A first state, for a loop of your own around `solve(..., state=state)`.

    Args:
        problem: What to optimise. Its first population is evaluated.
        algorithm: The one that the loop will run.
        key: A JAX key, or a seed.
        x0: One candidate or several, placed in the first population.
        precision: As for `solve`.
    """
    return _solve(
        problem,
        algorithm,
        key,
        generations=1,
        history=False,
        x0=x0,
        precision=precision,
        needs_value=False,
    ).state


def minimize(
    objective: Callable[..., object],
    bounds: SpaceLike,
    *,
    key: KeyLike,
    algorithm: Algorithm | None = None,
    args: PyTree = None,
    inequality: Callable[..., object] | None = None,
    equality: Callable[..., object] | None = None,
    tolerance: float | None = None,
    noisy: bool = False,
    objectives: int = 1,
    maximize: bool | Sequence[bool] = False,
    reference: Numbers | None = None,
    **options: Any,
) -> Result:
    """Minimise `objective` within `bounds`: SciPy's (lower, upper) pairs, or a space.

    The default algorithm suits the problem and the budget, as docs/choosing.md sets out. On real
    variables it is `Stages` that explore, converge and polish; `result.algorithm` shows them. The
    default budget is 10,000 evaluations a variable, up to a million; for a `PythonObjective`, 100
    to 1,000; for several objectives, 1,000 a variable, and at least 25,000.

    Args:
        objective: Takes one candidate and returns a number for each objective, or an `Evaluation`.
        bounds: (lower, upper) pairs, a dict of parameters, or a space.
        key: A JAX key, or a seed.
        algorithm: An algorithm object, in place of the default.
        args: Data. The functions are then called as `f(x, args)`.
        inequality: Returns one value or a vector, all at most 0 at a feasible point.
        equality: Returns one value or a vector, all within `tolerance` of 0 at a feasible point.
        tolerance: How closely `equality` must hold; by default 1e-4.
        noisy: The objective also takes `key=`, a JAX key that is new for each evaluation.
        objectives: How many numbers `objective` returns. For several, see the result's `front`.
        maximize: Look for the highest value. With several objectives it may be a list.
        reference: With several objectives, the worst values that count toward a hypervolume.
        **options: Those of `solve`, such as `evaluations`, `x0`, `stop` and `callback`.
    """
    foreign_arguments.check_options(options, _MINIMIZE_ARGUMENTS)
    if tolerance is not None:
        foreign_arguments.check_tolerance(equality is not None)
    problem = Problem(
        objective,
        as_space(bounds),
        args=args,
        inequality=inequality,
        equality=equality,
        tolerance=Problem.tolerance if tolerance is None else tolerance,
        noisy=noisy,
        objectives=objectives,
        maximize=maximize,
        reference=reference,
    )
    hosted, is_default = problem.hosted, algorithm is None
    if options.get("generations") is None and options.get("evaluations") is None:
        options["evaluations"] = defaults.usual_evaluations(problem, hosted)
    return _solve(problem, algorithm, key, is_default=is_default, **options)


_MINIMIZE_ARGUMENTS = {
    name for function in (minimize, solve) for name in inspect.signature(function).parameters
} - {"problem", "options"}
