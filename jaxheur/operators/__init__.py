"""The parts that algorithms are made of, under their textbook names."""

from jaxheur.operators.boundary import Boundary, Clip
from jaxheur.operators.crossover import Blend, Crossover, Half, OddEven
from jaxheur.operators.mutation import Breeder, Gaussian, Mutation, Reset
from jaxheur.operators.selection import Roulette, Selection, Tournament
from jaxheur.operators.survival import Generational, Population, Survival
from jaxheur.operators.topology import Global, Topology

__all__ = [
    "Blend",
    "Boundary",
    "Breeder",
    "Clip",
    "Crossover",
    "Gaussian",
    "Generational",
    "Global",
    "Half",
    "Mutation",
    "OddEven",
    "Population",
    "Reset",
    "Roulette",
    "Selection",
    "Survival",
    "Topology",
    "Tournament",
]
