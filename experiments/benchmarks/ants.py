"""Tours per second of ACO beside scikit-opt's ACA_TSP, on uniformly random cities.

Both are timed over one whole run of the same number of ants, compilation excluded. scikit-opt runs
fewer generations, since each takes it the same time. The tours compared are those that both have
after that many. Pass --quick for a smoke run.
"""

import sys

import numpy as np
from sko.ACA import ACA_TSP
from timing import print_header, print_row, seconds, side_by_side, start

import jaxheur as jh

np.int = int  # scikit-opt still uses this name, which NumPy has dropped.

ANTS = 25
# Cities, then generations for jaxheur and for scikit-opt.
WORKLOADS = [(15, 2000, 100), (50, 1000, 30), (200, 200, 5), (1000, 20, 1)]
COLONIES = ("ant_system", "max_min")


def our_run(problem, colony, generations):
    ants = jh.ACO(population=ANTS, colony=colony)
    return lambda: float(
        jh.solve(problem, ants, key=0, generations=generations, history=False).value
    )


def peer_run(problem, generations):
    distances = problem.hints["distances"]

    def length(tour):
        return distances[tour, np.roll(tour, -1)].sum()

    def call():
        np.random.seed(0)
        return ACA_TSP(length, len(distances), ANTS, generations, distances).run()[1]

    return call


def compare(cities, generations, peer_generations, repeats):
    problem = jh.problems.tsp(np.random.default_rng(cities).random((cities, 2)))
    ours = [our_run(problem, colony, generations) for colony in COLONIES]
    first_calls = [seconds(call) for call in ours]
    peer = peer_run(problem, peer_generations)
    peer_length = peer()
    *times, peer_time = side_by_side(*ours, peer, repeats=repeats)
    peer_rate = ANTS * peer_generations / peer_time
    for colony, time, first in zip(COLONIES, times, first_calls, strict=True):
        rate, length = ANTS * generations / time, our_run(problem, colony, peer_generations)()
        print_row(
            *(cities, colony, f"{rate:,.0f}", f"{peer_rate:,.0f}", f"{rate / peer_rate:.0f}"),
            *(f"{first:.1f} s", f"{length:.2f} / {peer_length:.2f}"),
        )


if __name__ == "__main__":
    quick = "--quick" in sys.argv
    start()
    print_header(
        *("Cities", "Colony", "jaxheur, tours/s", "scikit-opt, tours/s", "Ratio", "First call"),
        "Shortest tour, jaxheur / scikit-opt",
    )
    for workload in [(15, 100, 5)] if quick else WORKLOADS:
        compare(*workload, repeats=1 if quick else 3)
