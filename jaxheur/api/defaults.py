"""The algorithm and the budget for those who name none."""

from typing import Any

from jaxheur.algorithms.de import DE
from jaxheur.algorithms.ga import GA
from jaxheur.algorithms.pso import PSO
from jaxheur.algorithms.restarts import Restarts
from jaxheur.algorithms.surrogate import SurrogateSearch
from jaxheur.core.algorithm import Algorithm, Brief
from jaxheur.core.domain import Domain
from jaxheur.engine.budget import Budget

LARGEST_MODELLED_BUDGET = 2000
LARGEST_MODELLED_DIM = 30


def usual_evaluations(space: Domain, hosted: bool) -> int:
    """A budget that grows with the space: small where each evaluation is a call into Python."""
    return min(max(50 * space.dim, 100), 1000) if hosted else 10_000 * min(space.dim, 100)


def usual_algorithm(space: Domain, constrained: bool = False) -> Algorithm:
    """For cheap evaluations: what measures best."""
    if space.kind != "real":
        return GA()
    return PSO.adaptive() if constrained else Restarts(algorithm=DE())


def tuning_algorithm(space: Domain, budget: Budget, x0: Any = None) -> Algorithm:
    """For evaluations in Python: guided by a model while they, and the variables, are few."""
    algorithm: Algorithm = SurrogateSearch()
    evaluations = budget.evaluations or (budget.generations or 0) * algorithm.usual_population
    few = evaluations <= LARGEST_MODELLED_BUDGET and space.dim <= LARGEST_MODELLED_DIM
    if not few or space.kind == "permutation":
        algorithm = usual_algorithm(space)
    starts = 0 if x0 is None else len(space.encode(x0))
    brief = Brief(algorithm.encoding(space), budget.evaluations, budget.generations)
    crowded = starts and starts > algorithm.configure(brief).population
    return algorithm.replace(population=starts) if crowded else algorithm
