"""What a generation costs with each operator, relative to the default for its space.

The objectives are nearly free, so that the operators' share is as large as it can be. Each operator
is timed on the first of the spaces that it fits, or with --all on every one. Pass --quick for a
smoke test.
"""

import sys

import jax.numpy as jnp
import numpy as np
from timing import print_header, print_row, side_by_side, start

import jaxheur as jh
from jaxheur import operators

QUICK = "--quick" in sys.argv
SEEDS, GENERATIONS, POPULATION = (16, 5, 50) if QUICK else (512, 100, 50)

SPACE = jh.Space(
    {f"real{i}": jh.Real(1e-3, 1e3, log=True) for i in range(4)}
    | {f"int{i}": jh.Int(0, 30) for i in range(3)}
    | {f"choice{i}": jh.Choice(range(5)) for i in range(3)}
)
PROBLEMS = [
    jh.problems.rosenbrock(10),
    jh.problems.onemax(100),
    jh.Problem(lambda x: jnp.abs(x - np.arange(50)).sum(), jh.Permutation(50)),
    jh.Problem(lambda x: sum(jnp.abs(value - 2) for value in x.values()), SPACE),
]
FAMILIES = {
    jh.GA: ("Selection", "Crossover", "Mutation", "Survival"),
    jh.PSO: ("Topology", "Boundary"),
}


def sweep_of(problem, algorithm):
    """A call that runs the sweep, compiled already."""

    def call():
        jh.sweep(problem, algorithm, seeds=SEEDS, generations=GENERATIONS, history=False)

    call()
    return call


def variants(kind):
    """The family and name of each variant of an algorithm, with the kinds of space that it fits."""
    for family in FAMILIES[kind]:
        members = list(dict.fromkeys(getattr(operators, family).members().values()))
        for member in members[:1] if QUICK else members:
            algorithm = kind(population=POPULATION, **{family.lower(): member()})
            yield family, member.__name__, algorithm, member.kinds
    if kind is jh.GA:
        yield "Islands", "5 islands", jh.Islands(population=POPULATION, islands=5), ["real"]


if __name__ == "__main__":
    start()
    print_header("Algorithm", "Family", "Operator", "Space", "ns an evaluation", "Relative cost")
    for kind in FAMILIES:
        for family, name, algorithm, kinds in variants(kind):
            fitting = [problem for problem in PROBLEMS if problem.space.kind in kinds]
            for problem in fitting if "--all" in sys.argv else fitting[:1]:
                calls = sweep_of(problem, kind(population=POPULATION)), sweep_of(problem, algorithm)
                usual, own = side_by_side(*calls)
                print_row(
                    *(kind.__name__, family, name, problem.space.kind),
                    f"{own / (SEEDS * GENERATIONS * POPULATION) * 1e9:.1f}",
                    f"{own / usual:.2f}",
                )
