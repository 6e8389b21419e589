"""Test problems. Each function returns a `Problem`."""

from jaxheur.problems.classic import (
    ackley,
    griewank,
    rastrigin,
    ridged_ackley,
    rosenbrock,
    schwefel,
    sphere,
)

__all__ = ["ackley", "griewank", "rastrigin", "ridged_ackley", "rosenbrock", "schwefel", "sphere"]
