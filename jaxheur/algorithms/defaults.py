"""The tuned numbers of the algorithms, and the rules that fit them to a run.

They come from sweeps over test problems, unless a paper is named. A setting whose default is the
same in every run shows it in its algorithm's signature instead.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from jaxheur.core.algorithm import RunSpec
from jaxheur.core.optimizers import Adam, Optimizer
from jaxheur.core.schedules import Exponential, LateLinear, Linear, Schedule
from jaxheur.operators.crossover import Blend, Crossover, SimulatedBinary, Uniform
from jaxheur.operators.directions import lattice_size
from jaxheur.operators.mutation import BitFlip, Breeder, Mutation, Polynomial
from jaxheur.operators.permutation import Inversion, Order, OrOpt
from jaxheur.operators.selection import Selection, Tournament
from jaxheur.operators.survival import Comma, Generational, Plus, Survival
from jaxheur.operators.topology import Global, RandomInformants, Topology
from jaxheur.spaces.random_keys import RandomKeys

POPULATION = {
    "aco": 25,
    "clpso": 30,
    "de": 40,
    "ga": 50,
    "islands": 100,
    "multi_parent_ga": 200,
    "pareto": 100,
    "pso": 64,
    "sa": 4,
    "surrogate_search": 16,
}
"""The largest default population. A small budget lowers it to the root of the evaluations."""

# Particle swarms

PSO_LONG_RUN = 200
"""Runs of this many generations use a local topology, which converges later and better."""
PSO_MOST_ROTATED = 128
"""With more genes than this, the adaptive swarm's axes take too long to learn and to compute."""
PSO_SMOOTHING = 0.3
"""The weight of one generation in the adaptive swarm's success rate and centre."""
PSO_FIRST_SUCCESS = 0.3
PSO_WARM_PUSH = (0.3, 1e-5)
"""The strongest and the weakest push at a warm start, as shares of each gene's range."""


class Swarm(NamedTuple):
    """A row of defaults, under the names of PSO's fields."""

    inertia: float | Schedule
    cognitive: float
    social: float
    max_velocity: float
    topology: Topology


PSO_CONSTRICTED = {"inertia": None, "cognitive": 2.05, "social": 2.05}  # Clerc and Kennedy 2002
PSO_ROTATED = Swarm(0.45, 1.0, 1.66, 0.5, RandomInformants(3))
PSO_ROTATED_GAIN = 0.6
CLPSO = {"inertia": Linear(0.9, 0.4), "max_velocity": 0.2}  # Liang et al. 2006


def pso(spec: RunSpec, generations: float) -> Swarm:
    """The first row that fits the run."""
    space, dim, is_short = spec.space, spec.space.dim, generations < PSO_LONG_RUN
    # A limit that shrinks with the root of the dimension bounds the length of a step.
    limit = 0.5 if spec.constrained else 0.45 / math.sqrt(dim)
    # Random keys make plateaus, on which a swarm with a global topology stops too early.
    has_plateaus = isinstance(space, RandomKeys) and (
        space.base.kind != "permutation" or (is_short and generations >= 5 * dim)
    )
    if space.kind == "binary":  # At this limit a settled particle flips about one bit a generation.
        return Swarm(1.0, 4.0, 4.0, math.log(dim + 1), Global())
    if has_plateaus:
        return Swarm(0.5, 1.7, 1.7, 0.4, RandomInformants(3))
    if is_short:
        return Swarm(float(np.interp(dim, (10, 30), (0.42, 0.6))), 1.7, 1.7, limit, Global())
    if spec.constrained:  # Low inertia keeps up with the tightening tolerance of equalities.
        return Swarm(0.4, 0.9, 1.6, limit, RandomInformants(4))
    return Swarm(Linear(0.75, 0.25), 0.8, 1.6, limit, RandomInformants(3))


def pso_population(spec: RunSpec) -> int:
    """32, or more if that leaves 64 generations for each gene."""
    return max(32, (spec.evaluations or 0) // (64 * max(spec.space.dim, 10)))


def adaptive_pso_population(dim: int) -> int:
    return 16 + 4 * dim // 5


def adaptive_pso_learning_rate(dim: int) -> float:
    return 1 / max(dim, 4)


def adaptive_pso_interval(dim: int) -> int:
    """The generations between two eigendecompositions."""
    return max(4, dim // 4)


# Genetic algorithms

ISLANDS = 4
MULTI_PARENT_MOST_GENES = 200
"""Beyond this, the adaptive GA would need too many parents to span the space."""


class Operators(NamedTuple):
    """A row of defaults, under the names of the GA's fields."""

    selection: Selection
    crossover: Crossover
    mutation: Mutation
    survival: Survival


def ga(spec: RunSpec, population: int, default_population: int) -> Operators:
    """The first row that fits the run. Each operator must also work beside any of the user's.

    The budget is measured with the default population, so `population` only scales numbers.
    """
    dim = spec.space.dim
    evaluations = spec.evaluations or (spec.generations or math.inf) * default_population
    if spec.space.kind == "binary":
        return Operators(Tournament(2), Uniform(), BitFlip(rate=min(1.6 / dim, 0.5)), Plus())
    if spec.space.kind == "permutation":
        # Inversions gain fastest, but stop finding improvements after some dim² tries.
        is_long = evaluations >= 10 * dim**2
        move = OrOpt(rate=0.7, inversions=0.5) if is_long else Inversion(rate=0.7)
        return Operators(Tournament(4), Order(share=0.4), move, Plus())

    is_short = evaluations < 100 * dim
    is_long_and_plain = not (is_short or spec.constrained or spec.noisy)
    mutation = Breeder(
        rate=round(min(max(12 / population, 0.25), 1.0), 2),
        scale=0.25,
        octaves=4.0 if is_short else 12.0,
    )
    if is_long_and_plain and default_population >= (enough := max(30, dim)):
        # A blend refines if the population is large enough, so mutation keeps to long steps. The
        # short ones come at the end, for crossovers that do not refine.
        octaves = round(float(np.interp(population, (enough / 3, enough), (12, 4))), 2)
        mutation = mutation.replace(octaves=LateLinear(octaves, 12.0))
    if is_long_and_plain and spec.space.unordered.any():
        # Weak selection keeps every option of a choice alive while the numbers are tuned for it.
        return Operators(Tournament(2), Blend(), mutation.replace(rate=0.8), Plus())

    entrants, widest = (3, 0.3) if (spec.constrained or dim < 5) and not is_short else (4, 0.4)
    # Survivors are not evaluated again, so under noise a lucky reading would stay for good.
    survival = Comma() if spec.noisy else Generational()
    return Operators(Tournament(entrants), _blend(spec, population, widest), mutation, survival)


def _blend(spec: RunSpec, population: int, widest: float) -> Blend:
    """A wide blend restores the spread that selection removes, which pays over many generations.

    Few genes and few individuals need a wider one. It narrows at the end, so that the population
    converges under weak selection too.
    """
    dim = spec.space.dim
    widening = min(0.5 / math.sqrt(dim) + 9 / population, widest)
    widening *= min(spec.generations_of(population) / (30 * dim), 1)
    alpha = LateLinear(round(0.5 + widening, 2), round(0.5 - widening, 2))
    line = round(min(2 / dim, 0.5), 2)
    return Blend(alpha=0.5 if spec.constrained or spec.noisy else alpha, line=line)


def multi_parent_population(dim: int) -> int:
    return 10 + 2 * dim


def multi_parent_survivors(dim: int, population: int) -> int:
    return max(round(min(population / 5, 50 + dim)), 1)


def multi_parent_parents(dim: int, survivors: int) -> int:
    return max(round(dim * min(max(2.2 * math.sqrt(dim), 7), 12)), 6 * survivors)


def multi_parent_expansion(generations: float, survivors: int, parents: int) -> float:
    """Lower on a short run, since the spread shrinks only once each time all parents are replaced.

    Lower with few survivors too: their centre is noisy, which already widens the spread.
    """
    turnovers = generations * survivors / parents
    return round(min(0.4 + 0.08 * math.sqrt(turnovers), 0.7 + 0.1 * survivors, 1.0), 2)


def multi_parent_stall(survivors: int, parents: int) -> int:
    return 10 + 3 * parents // survivors


# Several objectives

PARETO_CROSSOVERS = {
    "moead": SimulatedBinary(eta=50.0, genes=0.5),
    # Crossing most genes at first suits variables that interact, and few later those that do not.
    "nsga3": SimulatedBinary(eta=Exponential(30.0, 200.0), genes=Linear(0.9, 0.3)),
}
PARETO_MUTATION = Polynomial(eta=Exponential(1.0, 400.0), walls=Linear(0.0, 0.2))
"""Long steps first find the ends of a front, and short ones later refine it. The papers have 20."""
MOEAD_SMOOTHING = 0.05
"""The weight of one generation in the objectives' units."""


def variation(spec: RunSpec, algorithm: str) -> tuple[Crossover, Mutation]:
    """SBX and polynomial mutation, and the GA's operators on spaces that those do not fit."""
    if spec.space.kind == "binary":
        return Uniform(), BitFlip()
    if spec.space.kind == "permutation":
        return Order(share=0.4), Inversion(rate=0.7)
    return PARETO_CROSSOVERS.get(algorithm, SimulatedBinary(eta=15.0, genes=0.5)), PARETO_MUTATION


def hypervolume_margin(objectives: int) -> float:
    """One step of the finest lattice that the usual population fills (Ishibuchi et al. 2018)."""
    fits = (d for d in range(1, 11) if lattice_size(d, objectives) <= POPULATION["pareto"])
    return round(1 / max(fits), 2)


def directions(objectives: int) -> int:
    """The coarsest lattice of at least 100, with an inner one where it needs that."""
    sizes = ((d, lattice_size(d, objectives)) for d in itertools.count(1))
    divisions, size = next(pair for pair in sizes if pair[1] >= POPULATION["pareto"])
    return size + (lattice_size(divisions - 1, objectives) if divisions < objectives else 0)


# Simulated annealing

SA_CALIBRATION_MOVES = 100
"""How many changes in cost set the start temperature."""


class Annealing(NamedTuple):
    """A row of defaults, under the names of SA's fields."""

    mutation: Mutation
    start_acceptance: float
    cooling: Schedule


SA = {
    "real": Annealing(Breeder(rate=1.0, scale=1.0, octaves=8.0), 0.01, Exponential(1.0, 1e-12)),
    "mixed": Annealing(Breeder(rate=1.0, scale=1.0, octaves=8.0), 0.01, Exponential(1.0, 1e-12)),
    "binary": Annealing(BitFlip(), 0.1, Exponential(1.0, 0.05)),
    "permutation": Annealing(Inversion(), 0.1, Exponential(1.0, 0.08)),
}

# Restarts

RESTART_TOLERANCE = 0.05


def restart_stall(dim: int, population: int) -> int:
    return 40 + 20 * dim // population


# CMA-ES. Its learning rates are Hansen's, and stand in its own files.

CMAES_STEP = 0.18
"""The first standard deviation of a gene, as a share of its range."""
CMAES_WIDEST_STEP = 1 / 3
"""The largest standard deviation of a gene, as a share of its range."""
CMAES_OVERSHOOT_PENALTY = 60
"""A sample that overshoots by 1 / sqrt(this) of a gene's range drops from first rank to last."""
CMAES_MOST_SPAN = 1024
"""The most generations over which one update is spread."""
CMAES_NARROWEST_RESTART = 0.05
"""The least share of the usual first step with which a local attempt starts."""
CMAES_FLAT_UPDATES = 5
"""An attempt has converged after this many updates whose costs promise no gain."""
CMAES_UPDATES_PER_GENE = 10
"""About how many updates an attempt needs to converge."""


def gaussian_population(dim: int) -> int:
    """Hansen's, for the strategies that sample one normal distribution."""
    return 4 + int(3 * math.log(dim))


def cmaes_patience(dim: int, population: int) -> float:
    """The updates without a gain after which an attempt has stalled."""
    return 40 + 7 * math.pow(dim, 1.5) / population


# Local searches

INTERACTION_TOLERANCE = 1e-4
"""Variables interact if a repeated move changes the cost by this share more or less."""
COORDINATE_PATIENCE = 1
"""It is stuck after this many turns of each gene without a gain."""
TRUST_REGION_ROUGHNESS = (1e-6, 1e-2, 10.0)
"""The lowest, the first and the highest weight of the model's cubic term."""
TRUST_REGION_SPREAD = 0.4
"""How far the other candidates lie from the model's minimum, as a share of the step to it."""
TRUST_REGION_RESHAPING = 0.06
TRUST_REGION_WIDEST = 0.5
TRUST_REGION_HOPELESS = 0.05
"""An attempt ends once its costs differ by less than this share of its gap to the best one."""


def has_steps(spec: RunSpec) -> bool:
    """Whether some genes stand for discrete values."""
    return isinstance(spec.space, RandomKeys) or bool(spec.space.discrete.any())


def trust_region_memory(dim: int, population: int) -> int:
    """A third more than a quadratic has terms, if LAPACK solves that without its threads."""
    least = 2 * (dim + population)
    return max(min(2 * (dim + 1) * (dim + 2) // 3 + 2 * population, 120), least)


# Evolution strategies

ES_POPULATION = 33
SNES_FLAT, SNES_ESCAPE = 0.25, 4.0
"""When more than this share of a generation ties for the best cost, steps grow by this factor."""


class Strategy(NamedTuple):
    """A row of defaults, under the names of ES's fields."""

    population: int
    optimizer: Optimizer
    sigma: Schedule


def es(spec: RunSpec) -> Strategy:
    """Steps shrink over the budget, but under noise short ones would measure only the noise."""
    fitting = math.isqrt(spec.evaluations or ES_POPULATION**2) | 1  # Odd, to evaluate the mean.
    return Strategy(
        population=max(min(ES_POPULATION, fitting), 2),
        optimizer=Adam(learning_rate=Exponential(0.3, 0.003), b1=0.5),
        sigma=Exponential(1.0, 0.1 if spec.noisy else 0.003),
    )


# Surrogate search


class Prior(NamedTuple):
    """A log-normal distribution."""

    usual: float
    spread: float


SURROGATE_LENGTH = Prior(0.09, 0.65)
"""A length scale, as a root mean square over the genes in shares of their ranges."""
SURROGATE_NOISE = Prior(0.0003, 2.2)
"""The noise's variance, as a share of the signal's."""
SURROGATE_COARSE = 0.24
"""How fast the cost varies along a choice or a range of few levels, beside a real number."""
SURROGATE_FIT_STEP, SURROGATE_FIT_STEPS = 0.25, 4
"""The longest step of the model's fit, and the most steps before a pick."""
SURROGATE_SPACED, SURROGATE_SPACINGS = 0.75, (0.09, 0.02)
"""The share of picks that keep a distance from other points, and the widest and narrowest."""
SURROGATE_STEPS = (0.3, 0.003)
"""The widest and the narrowest mutation, as shares of each gene's range."""


def surrogate_population(evaluations: int) -> int:
    """Half the root of the budget, so that the model is fitted more often."""
    return max(math.isqrt(evaluations) // 2, min(4, evaluations))
