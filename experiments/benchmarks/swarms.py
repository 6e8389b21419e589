"""What each PSO operator and variant costs for an evaluation, against the plain global swarm."""

import functools
import sys

from timing import machine, print_header, print_row, side_by_side

import jaxheur as jh

POPULATION, GENERATIONS = 50, 100
VARIANTS = {
    "PSO()": jh.PSO(),
    **{f'topology="{name}"': jh.PSO(topology=name) for name in ("ring", "von_neumann", "random")},
    **{f'boundary="{name}"': jh.PSO(boundary=name) for name in ("reflect", "wrap", "resample")},
    "constriction=True": jh.PSO(constriction=True),
    "subswarm=5": jh.PSO(subswarm=5),
    "CLPSO()": jh.CLPSO(),
    "PSO.adaptive()": jh.PSO.adaptive(),
}


def compare(variants, dim, seeds):
    problem = jh.problems.rosenbrock(dim=dim)
    run = functools.partial(jh.sweep, problem, seeds=seeds, generations=GENERATIONS, history=False)
    calls = [functools.partial(run, v.replace(population=POPULATION)) for v in variants.values()]
    for call in calls:
        call()
    times = side_by_side(*calls, repeats=3)
    print_header(f"Rosenbrock, {dim}-D", "An evaluation", "Against `PSO()`")
    for name, time in zip(variants, times, strict=True):
        each = time / (seeds * POPULATION * GENERATIONS)
        print_row(f"`{name}`", f"{1e9 * each:.1f} ns", f"{time / times[0]:.1f}")


if __name__ == "__main__":
    print(machine())
    if "--quick" in sys.argv:
        compare(dict(list(VARIANTS.items())[:2]), dim=10, seeds=16)
    else:
        compare(VARIANTS, dim=10, seeds=2048)
