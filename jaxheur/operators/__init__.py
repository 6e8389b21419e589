"""The parts that algorithms are made of, under their textbook names."""

from jaxheur.operators.boundary import Boundary, Clip, Invisible, Reflect, Resample, Wrap
from jaxheur.operators.by_part import CrossoverByPart, MutationByPart
from jaxheur.operators.colonies import Colony, Continuous
from jaxheur.operators.crossover import (
    Blend,
    Crossover,
    Half,
    NoCrossover,
    OddEven,
    OnePoint,
    SimulatedBinary,
    TwoPoint,
    Uniform,
)
from jaxheur.operators.local_search import LocalSearch, TwoOpt
from jaxheur.operators.mutation import BitFlip, Breeder, Gaussian, Mutation, Polynomial, Reset
from jaxheur.operators.permutation import Insertion, Inversion, Order, OrOpt, PartiallyMapped, Swap
from jaxheur.operators.selection import (
    Rank,
    Roulette,
    Selection,
    StochasticUniversal,
    Tournament,
    Truncation,
)
from jaxheur.operators.survival import Comma, Generational, Plus, Population, Survival
from jaxheur.operators.topology import Global, RandomInformants, Ring, Topology, VonNeumann
from jaxheur.operators.trails import AntSystem, MaxMin

__all__ = [
    "AntSystem",
    "BitFlip",
    "Blend",
    "Boundary",
    "Breeder",
    "Clip",
    "Colony",
    "Comma",
    "Continuous",
    "Crossover",
    "CrossoverByPart",
    "Gaussian",
    "Generational",
    "Global",
    "Half",
    "Insertion",
    "Inversion",
    "Invisible",
    "LocalSearch",
    "MaxMin",
    "Mutation",
    "MutationByPart",
    "NoCrossover",
    "OddEven",
    "OnePoint",
    "OrOpt",
    "Order",
    "PartiallyMapped",
    "Plus",
    "Polynomial",
    "Population",
    "RandomInformants",
    "Rank",
    "Reflect",
    "Resample",
    "Reset",
    "Ring",
    "Roulette",
    "Selection",
    "SimulatedBinary",
    "StochasticUniversal",
    "Survival",
    "Swap",
    "Topology",
    "Tournament",
    "Truncation",
    "TwoOpt",
    "TwoPoint",
    "Uniform",
    "VonNeumann",
    "Wrap",
]
