"""The operators that a GA gets where none are given. Their numbers come from sweeps."""

import math
from typing import NamedTuple

from jaxheur.core.algorithm import Brief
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


def usual_operators(brief: Brief, population: int, as_a_set: bool) -> Operators:
    """What suits this run. Only `as_a_set` may selection, crossover and survival rely on each
    other; otherwise each has to suit any partner.
    """
    dim, generations = brief.space.dim, brief.generations_of(population)
    if brief.space.kind == "binary":
        # Crossover repairs what a higher rate breaks, but a lone individual has no mate.
        rate = min((1.6 if population > 1 else 1.0) / dim, 0.5)
        return Operators(Tournament(2), Uniform(), BitFlip(rate=rate), Plus())
    if brief.space.kind == "permutation":
        # Inversions gain fastest, but run out after some dim² tries.
        outlasts = generations * population >= 10 * dim**2
        move = OrOpt(rate=0.7, inversions=0.5) if outlasts else Inversion(rate=0.7)
        return Operators(Tournament(4), Order(share=0.4), move, Plus())

    is_short = generations * population < 100 * dim
    is_balanced = as_a_set and not (brief.constrained or brief.noisy)
    # Mutation keeps to long steps, unless it has to do the refining and has the time for it.
    blend_refines = is_balanced and population >= max(30, dim)
    mutation = Breeder(
        rate=round(min(max(12 / population, 0.25), 1.0), 2),
        scale=0.25,
        octaves=4.0 if blend_refines or is_short else 12.0,
    )
    if brief.space.unordered.any() and is_balanced and not is_short:
        # Random mating gives each option time to show its worth before the numbers settle.
        return Operators(Tournament(1), Blend(), mutation.replace(rate=0.8), Plus())

    # Selection narrows the population, and a wide blend can balance that. The fewer the genes and
    # the individuals, the more it takes; and the balance only pays over many generations.
    is_gentle = (brief.constrained or dim < 5) and not is_short
    widening = min(0.5 / math.sqrt(dim) + 9 / population, 0.3 if is_gentle else 0.4)
    alpha = 0.5 + is_balanced * widening * min(generations / (30 * dim), 1)
    blend = Blend(alpha=round(alpha, 2), line=round(min(2 / dim, 0.5), 2))
    # Survivors are not evaluated again, so under noise a lucky reading would stay for good.
    survival = Comma() if brief.noisy else Generational()
    return Operators(Tournament(3 if is_gentle else 4), blend, mutation, survival)
