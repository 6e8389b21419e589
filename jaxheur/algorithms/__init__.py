"""The optimisers, one file each. They minimise, and never call the objective."""

from jaxheur.algorithms.ga import GA
from jaxheur.algorithms.pso import PSO
from jaxheur.algorithms.random_search import RandomSearch

__all__ = ["GA", "PSO", "RandomSearch"]
