"""Whole processes, as a user meets them: imports, compilation and runs.

Each workload is timed with an empty cache of programs, again in a second process, and with its
peer. pygmo uses every core, and has its functions in C++. --quick is a trial with few runs.
"""

import itertools
import multiprocessing
import os
import subprocess
import sys
import tempfile

DIM, EVALUATIONS = 10, 20_000
FUNCTIONS = ("ackley", "griewank", "rastrigin", "rosenbrock", "schwefel")
SWARMS = {"population": [20, 30, 50, 100], "topology": ["global", "ring", "von_neumann"]}
OPERATORS = {
    "selection": ["tournament", "truncation"],
    "crossover": ["uniform", "one_point", "sbx"],
    "mutation": ["gaussian", "polynomial"],
}
IN_PYGMO = {"global": 1, "ring": 2, "von_neumann": 3}
IN_PYGMO |= {"truncation": "truncated", "uniform": "binomial", "one_point": "single"}
STUDIES = {"PSO": SWARMS, "GA": OPERATORS}


def our_study(name, seeds):
    import jaxheur as jh

    problems = [getattr(jh.problems, function)(dim=DIM) for function in FUNCTIONS]
    algorithm = getattr(jh, name)()
    runs = jh.sweep(problems, algorithm, grid=STUDIES[name], seeds=seeds, evaluations=EVALUATIONS)
    return runs.table["value"]


def pygmo_run(name, function, values, seed):
    import pygmo

    settings = {key: IN_PYGMO.get(v, v) for key, v in zip(STUDIES[name], values, strict=True)}
    population = settings.pop("population", 50)
    generations = EVALUATIONS // population - 1
    if name == "PSO":
        search = pygmo.pso_gen(generations, neighb_type=settings["topology"], neighb_param=2)
    else:
        search = pygmo.sga(generations, **settings)
    members = pygmo.population(getattr(pygmo, function)(DIM), population, seed=seed)
    return pygmo.algorithm(search).evolve(members).champion_f


def pygmo_study(name, seeds):
    runs = itertools.product(
        [name], FUNCTIONS, itertools.product(*STUDIES[name].values()), range(seeds)
    )
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        pool.starmap(pygmo_run, runs)


def our_seeds(name, seeds):
    import jax
    from workloads import our_sweep, rosenbrock

    import jaxheur as jh

    with jax.enable_x64():
        our_sweep(getattr(jh, name), rosenbrock, seeds, 128, DIM)()


def evosax_seeds(name, seeds):
    import jax
    from evosax.algorithms import PSO, SimpleGA
    from workloads import peer_sweep, rosenbrock

    with jax.enable_x64():
        peer_sweep({"PSO": PSO, "GA": SimpleGA}[name], rosenbrock, seeds, 128, DIM)()


WORKLOADS = [
    ("5 functions, 4 populations, 3 topologies", our_study, pygmo_study, "PSO", (30, 300)),
    ("5 functions, 12 sets of operators", our_study, pygmo_study, "GA", (30, 300)),
    ("Rosenbrock, population 128", our_seeds, evosax_seeds, "PSO", (1024, 16_384)),
    ("Rosenbrock, population 128", our_seeds, evosax_seeds, "GA", (1024, 16_384)),
]


def main():
    from timing import print_header, print_row, seconds, start

    def process(cache, function, *arguments):
        command = [sys.executable, __file__, function.__name__, *map(str, arguments)]
        environment = os.environ | {"JAXHEUR_CACHE": cache}
        return seconds(lambda: subprocess.check_output(command, env=environment))

    start()
    print_header("Sweep", "Seeds", "Peer", "Empty cache", "Ratio", "Second process", "Ratio")
    for label, ours, theirs, name, counts in WORKLOADS:
        for seeds in [2] if "--quick" in sys.argv else counts:
            with tempfile.TemporaryDirectory() as cache:
                first, peer, again = (process(cache, f, name, seeds) for f in (ours, theirs, ours))
            print_row(
                *(f"{name}: {label}", f"{seeds:,}"),
                f"{theirs.__name__.split('_')[0]}, {peer:.1f} s",
                *(cell for own in (first, again) for cell in (f"{own:.1f} s", f"{peer / own:.1f}")),
            )


if __name__ == "__main__":
    if len(sys.argv) == 4:
        globals()[sys.argv[1]](sys.argv[2], int(sys.argv[3]))
    else:
        main()
