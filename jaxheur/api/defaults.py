"""The algorithm and the budget for those who name none."""

from jaxheur.algorithms.cmaes import CMAES
from jaxheur.algorithms.de import DE
from jaxheur.algorithms.ga import GA
from jaxheur.algorithms.pso import PSO
from jaxheur.algorithms.random_search import RandomSearch
from jaxheur.algorithms.restarts import Restarts
from jaxheur.algorithms.smsemoa import SMSEMOA
from jaxheur.algorithms.surrogate import SurrogateSearch
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.domain import Domain
from jaxheur.core.types import PyTree
from jaxheur.engine.budget import Budget
from jaxheur.engine.problem import Problem
from jaxheur.engine.setup import spec_of

FEWEST_TO_LEARN = 3
LARGEST_MODELLED_DIM = 30
LARGEST_COVARIANCE = 200
"""Beyond this many variables, CMA-ES is slow to learn and expensive to run."""


def usual_evaluations(problem: Problem, hosted: bool) -> int:
    """A budget that grows with the space: small where each evaluation is a call into Python."""
    if problem.goals:
        return 1000 if hosted else max(25_000, 1000 * min(problem.space.dim, 1000))
    if not hosted:
        return 10_000 * min(problem.space.dim, 100)
    return 1000 if problem.constrained else min(max(50 * problem.space.dim, 100), 1000)


def usual_algorithm(problem: Problem, budget: Budget, hosted: bool, x0: PyTree = None) -> Algorithm:
    """What measures best on such a problem, with room in its population for the start points."""
    algorithm = _for_slow(problem, budget) if hosted else _for_quick(problem)
    if problem.goals:
        algorithm = SMSEMOA()
    elif (budget.evaluations or FEWEST_TO_LEARN) < FEWEST_TO_LEARN:
        algorithm = RandomSearch()
    starts = 0 if x0 is None else len(problem.space.encode(x0))
    if starts > 1 and starts > algorithm.configure(spec_of(problem, algorithm, budget)).population:
        return algorithm.replace(population=starts)
    return algorithm


def algorithm_named(name: str) -> Algorithm | None:
    """The default algorithm with this class name, to go on from a state that it left."""
    usual = SurrogateSearch(), CMAES(), GA(), PSO.adaptive(), Restarts(algorithm=DE()), SMSEMOA()
    return next((algorithm for algorithm in usual if type(algorithm).__name__ == name), None)


def _for_quick(problem: Problem) -> Algorithm:
    space = problem.space
    is_hard = problem.constrained or (space.kind == "real" and (problem.noisy or space.dim > 10))
    if is_hard and _suits_covariance(space):
        return CMAES()
    if space.kind != "real":
        return GA()
    return PSO.adaptive() if problem.constrained else Restarts(algorithm=DE())


def _for_slow(problem: Problem, budget: Budget) -> Algorithm:
    """Surrogate search on small budgets: it finds a good region quickly, but refines slowly."""
    space, modelled = problem.space, 2000
    overtaken = _suits_covariance(space) and (problem.constrained or space.kind == "real")
    if overtaken:
        modelled = 200 if problem.constrained else min(150 * space.dim, modelled)
    evaluations = budget.evaluations or (budget.generations or 0) * SurrogateSearch.usual_population
    if (
        evaluations <= modelled
        and space.dim <= LARGEST_MODELLED_DIM
        and space.kind != "permutation"
    ):
        return SurrogateSearch()
    return CMAES() if overtaken else _for_quick(problem)


def _suits_covariance(space: Domain) -> bool:
    return space.dim <= LARGEST_COVARIANCE and not space.unordered.any()
