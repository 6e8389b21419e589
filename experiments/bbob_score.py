"""The BBOB score: the share of 51 targets, from 1e2 to 1e-8, that 20,000 evaluations reach.

Prints a Markdown table of jaxheur's algorithms, or with --peers, of other libraries' too.
"""

import argparse

import numpy as np
from benchmarks.timing import print_header, print_row

import jaxheur as jh
from jaxheur.api.defaults import usual_algorithm
from jaxheur.engine.budget import Budget
from jaxheur.problems.bbob_suite import TARGETS

FUNCTIONS = range(1, 25)
INSTANCES = (1, 2, 3)
EVALUATIONS = 20_000


def default_algorithm(dim):
    return usual_algorithm(jh.problems.bbob(1, dim), Budget(evaluations=EVALUATIONS), hosted=False)


ALGORITHMS = {
    "minimize": default_algorithm,
    "GA()": lambda dim: jh.GA(),
    "GA.adaptive()": lambda dim: jh.GA.adaptive(),
    "PSO()": lambda dim: jh.PSO(),
    "PSO.adaptive()": lambda dim: jh.PSO.adaptive(),
    "SA()": lambda dim: jh.SA(),
    "ACO()": lambda dim: jh.ACO(),
    "DE()": lambda dim: jh.DE(),
    "CMAES()": lambda dim: jh.CMAES(),
    "RandomSearch()": lambda dim: jh.RandomSearch(),
}


def share_reached(errors):
    """For each final error, the share of the targets that it meets."""
    return (np.asarray(errors)[:, None] <= np.array(TARGETS)).mean(axis=1)


def score(algorithms, grid=None, dim=10, instances=INSTANCES, seeds=1, functions=FUNCTIONS, by=()):
    """The score of each configuration, and of each group of the further columns `by`."""
    problems = [jh.problems.bbob(f, dim, instance) for f in functions for instance in instances]
    options = {"evaluations": EVALUATIONS, "history": False, "targets": False}
    runs = jh.sweep(problems, algorithms, grid=grid, seeds=seeds, **options)
    table = runs.table.assign(score=share_reached(runs.table["error"]))
    groups = table.groupby(["algorithm", *runs.grid_keys, *by], observed=True, dropna=False)
    return groups["score"].mean()


def peer_score(peer, dim):
    """The score of another library's algorithm."""
    from bbob_peers import final_error

    errors = [final_error(peer, f, dim, i, EVALUATIONS) for f in FUNCTIONS for i in INSTANCES]
    return share_reached(errors).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dims", type=int, nargs="+", default=[5, 10, 20])
    parser.add_argument("--seeds", type=int, default=1, help="jaxheur's runs on each instance")
    parser.add_argument("--only", nargs="+", default=[""], help="how the wanted rows' names start")
    parser.add_argument("--peers", action="store_true", help="takes about 15 minutes more")
    options = parser.parse_args()
    wanted = tuple(options.only)

    print_header("Algorithm", *(f"{dim}-D" for dim in options.dims))
    for name, make in ALGORITHMS.items():
        if name.startswith(wanted):
            scores = (score(make(dim), dim=dim, seeds=options.seeds).item() for dim in options.dims)
            print_row(f"`{name}`", *(f"{value:.3f}" for value in scores))
    if options.peers:
        from bbob_peers import PEERS

        for name in PEERS:
            if name.startswith(wanted):
                print_row(name, *(f"{peer_score(name, dim):.3f}" for dim in options.dims))


if __name__ == "__main__":
    main()
