"""The algorithm and the budget for those who name none. docs/choosing.md has them as a table."""

from jaxheur.algorithms.cmaes import CMAES
from jaxheur.algorithms.coordinate_search import CoordinateSearch
from jaxheur.algorithms.de import DE
from jaxheur.algorithms.defaults import gaussian_population
from jaxheur.algorithms.es import ES
from jaxheur.algorithms.ga import GA
from jaxheur.algorithms.nelder_mead import NelderMead
from jaxheur.algorithms.random_search import RandomSearch
from jaxheur.algorithms.restarts import Restarts
from jaxheur.algorithms.smsemoa import SMSEMOA
from jaxheur.algorithms.stages import Stages
from jaxheur.algorithms.surrogate import SurrogateSearch
from jaxheur.algorithms.trust_region import TrustRegion
from jaxheur.api.result import State
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.domain import Domain
from jaxheur.core.types import PyTree
from jaxheur.engine.budget import Budget
from jaxheur.engine.problem import Problem
from jaxheur.engine.setup import spec_of
from jaxheur.engine.stopping import Stops, rules_of

FEWEST_TO_LEARN = 3
LARGEST_MODELLED_DIM = 30
LARGEST_MODELLED_POPULATION = 200
LARGEST_COVARIANCE = 200
"""Beyond this many variables, a full covariance is slow to learn and expensive to run."""
MOST_GENES_DRAWN = 10**10
"""This keeps the default budget of a million variables to some minutes."""
ROUGH_RADIUS = 1e-3
"""With few calls, a trust region spends none on detail below this share of the ranges."""


def usual_evaluations(problem: Problem, hosted: bool) -> int:
    """A budget that grows with the space: small where each evaluation is a call into Python."""
    dim = problem.space.dim
    if problem.goals:
        return 1000 if hosted else max(25_000, 1000 * min(dim, 1000))
    if not hosted:
        return min(10_000 * min(dim, 100), MOST_GENES_DRAWN // dim)
    return 1000 if problem.constrained else min(max(50 * dim, 100), 1000)


def usual_algorithm(
    problem: Problem,
    budget: Budget,
    hosted: bool,
    x0: PyTree = None,
    state: State | None = None,
    stop: Stops = None,
) -> Algorithm:
    """What measures best on such a problem, with room in its population for the start points."""
    is_watched = any(rule.watches_progress for rule in rules_of(stop))

    def fitting(population: int | None) -> Algorithm:
        evaluations = budget.evaluations or (budget.generations or 0) * (population or 12)
        if problem.goals:
            return SMSEMOA().replace(population=population)
        if evaluations < FEWEST_TO_LEARN:
            blind = RandomSearch() if problem.space.bounded else NelderMead()
            return blind.replace(population=population)
        few = _for_few_calls(problem, evaluations, population) if hosted else None
        return few or _for_many_calls(problem, evaluations, population, is_watched)

    if isinstance(state, State):
        return _going_on(fitting(max(state.population, 2)), state)
    algorithm = fitting(None)
    starts = 0 if x0 is None else len(problem.space.encode(x0))
    if starts > 1 and starts > algorithm.configure(spec_of(problem, algorithm, budget)).population:
        return fitting(starts)
    return algorithm


def taking_spares(usual: Algorithm) -> Algorithm:
    """The default for results that come in any order. Some algorithms need theirs row by row."""
    parts = [stage.algorithm for stage in usual.stages] if isinstance(usual, Stages) else []
    are_models = all(isinstance(part, TrustRegion | SurrogateSearch) for part in parts)
    is_ready = are_models and not isinstance(usual, Restarts)
    return usual if is_ready else CMAES().replace(population=usual.population)


def _going_on(usual: Algorithm, state: State) -> Algorithm:
    """The default that left a state. Under another budget, that may not be the usual one."""
    if type(usual).__name__ == state.algorithm:
        return usual
    staged = Stages([(usual, 1.0)], population=state.population)
    others: list[Algorithm] = [SurrogateSearch(), TrustRegion(), CMAES(), ES(), GA()]
    others += [RandomSearch(), NelderMead(), Restarts(algorithm=DE()), staged]
    return next((other for other in others if type(other).__name__ == state.algorithm), usual)


def _for_few_calls(problem: Problem, evaluations: int, population: int | None) -> Algorithm | None:
    """A search by models, if the budget is small. They take milliseconds a generation."""
    space, dim = problem.space, problem.space.dim
    is_large = dim > LARGEST_MODELLED_DIM or (population or 0) > LARGEST_MODELLED_POPULATION
    if is_large or space.kind == "permutation":
        return None
    if space.kind == "real" and not (problem.constrained or problem.noisy):
        return _smooth_first(space, evaluations, population) if evaluations <= 300 * dim else None
    modelled = 2000
    if problem.constrained and not space.unordered.any():
        modelled = 200
    elif space.kind == "real":
        modelled = min(150 * dim, modelled)
    is_modelled = space.bounded and evaluations <= modelled
    return SurrogateSearch().replace(population=population) if is_modelled else None


def _smooth_first(space: Domain, evaluations: int, population: int | None) -> Algorithm:
    """A trust region solves a smooth function. If it ends early, a global search gets the rest."""
    size = population or min(max(4, space.dim // 2), evaluations)
    local = TrustRegion(population=size, tolerance=ROUGH_RADIUS)
    # Restarts find a trend once they have dim + 2 minima, and take some 30 calls a variable each.
    if evaluations >= 30 * space.dim * (space.dim + 2) or not space.bounded:
        return local
    explore, polish = SurrogateSearch(population=size), local.replace(step=0.02)
    stages = (local.replace(restarts=False), 0.85), (explore, 0.05), (polish, 0.1)
    return Stages(stages, population=size)


def _for_many_calls(
    problem: Problem, evaluations: int, population: int | None, is_watched: bool
) -> Algorithm:
    space, dim = problem.space, problem.space.dim
    is_small_design = problem.constrained and dim <= LARGEST_COVARIANCE
    if space.unordered.any() or (space.discrete.any() and not is_small_design):
        return GA().replace(population=population)
    if dim > LARGEST_COVARIANCE:
        if evaluations < 50 * dim:
            return ES().replace(population=population)
        return CMAES(diagonal=True, population=population or 64)
    if problem.noisy:
        return CMAES().replace(population=population)
    if is_watched and not problem.constrained:
        # A new stage gains nothing at first, so a rule such as `Stall` would end the run there.
        steady = Restarts(algorithm=DE()) if dim <= 10 and space.bounded else CMAES()
        return steady.replace(population=population)
    if not problem.constrained:
        return _explore_converge_polish(space, evaluations, population)
    if not (4 < dim <= 20 and evaluations >= 2000 * dim and space.bounded):
        return CMAES().replace(population=population)
    # A large population keeps several feasible regions in play while equalities tighten.
    size = population or min(max(evaluations // 1800, 20), 100)
    stages = (DE(population=size), 0.85), (CMAES(population=size, step=0.001), 0.15)
    return Stages(stages, population=size)


def _explore_converge_polish(space: Domain, evaluations: int, population: int | None) -> Algorithm:
    dim = space.dim
    size = population or min(max(gaussian_population(dim), 8), evaluations)
    is_modelled = dim <= LARGEST_MODELLED_DIM and size <= LARGEST_MODELLED_POPULATION
    if is_modelled and evaluations <= 100 * dim:
        return TrustRegion(population=size)
    # A large population sees through local minima, where the budget lets it converge.
    large = min(evaluations / (2.5 * dim**2), 0.6 * dim**2, 6 * dim)
    converge = CMAES(population=size * max(round(large / size), 1), step=0.22)
    # A trust region follows curved valleys best, but its cost grows fast with the dimension.
    affordable = max(16_000 * min(25 / dim**2, 1), 100 * dim)
    polish = min(affordable / evaluations, 0.5, max(2 / dim, 100 * dim / evaluations))
    polish *= is_modelled
    # Given this budget, restarts explore few variables well enough, and one stage less compiles.
    explores = space.bounded and size > 2 and (dim > 4 or evaluations < 2000 * dim)
    explore = min(600 * dim / evaluations, 0.5 * (1 - polish)) * explores
    stages = [
        (CoordinateSearch(population=max(size, 3)), explore),
        (converge, 1 - explore - polish),
        (TrustRegion(population=size), polish),
    ]
    return Stages([(own, round(share, 6)) for own, share in stages if share], population=size)
