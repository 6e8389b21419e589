"""The operators that a GA gets where none are given. Their numbers come from sweeps."""

import math
from typing import NamedTuple

import numpy as np

from jaxheur.core.algorithm import RunSpec
from jaxheur.core.schedules import Coefficient, LateLinear
from jaxheur.operators.crossover import Blend, Crossover, Uniform
from jaxheur.operators.mutation import BitFlip, Breeder, Mutation
from jaxheur.operators.permutation import Inversion, Order, OrOpt
from jaxheur.operators.selection import Selection, Tournament
from jaxheur.operators.survival import Comma, Generational, Plus, Survival


class Operators(NamedTuple):
    """One of each, under the names of the GA's fields."""

    selection: Selection
    crossover: Crossover
    mutation: Mutation
    survival: Survival


def usual_operators(spec: RunSpec, population: int, default_population: int) -> Operators:
    """What suits this run. Each operator must also work beside any that the user names.

    The budget is measured with the default population, so `population` only scales numbers.
    """
    dim = spec.space.dim
    evaluations = spec.evaluations or (spec.generations or math.inf) * default_population
    if spec.space.kind == "binary":
        return Operators(Tournament(2), Uniform(), BitFlip(rate=min(1.6 / dim, 0.5)), Plus())
    if spec.space.kind == "permutation":
        # Inversions gain fastest, but run out after some dim² tries.
        outlasts = evaluations >= 10 * dim**2
        move = OrOpt(rate=0.7, inversions=0.5) if outlasts else Inversion(rate=0.7)
        return Operators(Tournament(4), Order(share=0.4), move, Plus())

    is_short = evaluations < 100 * dim
    is_balanced = not (spec.constrained or spec.noisy)
    octaves: Coefficient = 4.0 if is_short else 12.0
    enough = max(30, dim)
    if is_balanced and not is_short and default_population >= enough:
        # A blend refines if the population is large enough, so mutation keeps to long steps. The
        # short ones come at the end, for crossovers that do not refine.
        octaves = LateLinear(
            round(float(np.interp(population, (enough / 3, enough), (12, 4))), 2), 12.0
        )
    mutation = Breeder(
        rate=round(min(max(12 / population, 0.25), 1.0), 2), scale=0.25, octaves=octaves
    )
    if spec.space.unordered.any() and is_balanced and not is_short:
        # Weak selection gives each option time to show its worth before the numbers settle.
        return Operators(Tournament(2), Blend(), mutation.replace(rate=0.8), Plus())

    # Selection narrows the population, and a wide blend can balance that. The fewer the genes and
    # the individuals, the more it takes; and the balance only pays over many generations.
    is_gentle = (spec.constrained or dim < 5) and not is_short
    widening = min(0.5 / math.sqrt(dim) + 9 / population, 0.3 if is_gentle else 0.4)
    widening *= min(spec.generations_of(population) / (30 * dim), 1)
    # It narrows at the end, so that the population converges under weaker selection too.
    alpha = LateLinear(round(0.5 + widening, 2), round(0.5 - widening, 2)) if is_balanced else 0.5
    blend = Blend(alpha=alpha, line=round(min(2 / dim, 0.5), 2))
    # Survivors are not evaluated again, so under noise a lucky reading would stay for good.
    survival = Comma() if spec.noisy else Generational()
    return Operators(Tournament(3 if is_gentle else 4), blend, mutation, survival)
