"""Races of 3,000 runs, scored by the share of BBOB's targets reached on unseen instances.

Each is set beside the best of a random sample that has as many runs. --quick shrinks everything.
"""

import sys

import numpy as np
from timing import print_header, print_row, seconds

import jaxheur as jh

QUICK = "--quick" in sys.argv
RUNS, EVALUATIONS, KEYS = (200, 300, 1) if QUICK else (3000, 10_000, 10)
SPACE = {"inertia": jh.Real(0, 1), "cognitive": jh.Real(0, 3), "social": jh.Real(0, 3)}
STARTS = {"poor": jh.PSO(inertia=0.95, cognitive=2, social=2), "default": jh.PSO()}
SUITES = {"Ellipsoid": ([2], 5), "Eight functions": ([2, 3, 6, 8, 10, 14, 17, 21], 1)}
"""The functions, and how many instances of each are for training."""


def problems(functions, instances):
    return [jh.problems.bbob(function, 10, n) for function in functions for n in instances]


def scores(functions, algorithms):
    named = {str(number): algorithm for number, algorithm in enumerate(algorithms)}
    runs = jh.sweep(problems(functions, range(6, 11)), named, seeds=8, evaluations=EVALUATIONS)
    reached = runs.table.assign(share=(runs.hits >= 0).mean(axis=1))
    return reached.groupby("algorithm", observed=True)["share"].mean()[list(named)].to_numpy()


def best_of_sample(training, key):
    """By mean rank, over about ten runs of each."""
    seeds = max(10 // len(training), 1)
    grid = jh.sample(SPACE, RUNS // (seeds * len(training)), key=key)
    seeds = range(key * seeds, (key + 1) * seeds)
    table = jh.sweep(training, jh.PSO(), grid=grid, seeds=seeds, evaluations=EVALUATIONS).table
    ranks = table.groupby(["problem", "seed"], observed=True)["value"].rank()
    return jh.PSO(**grid.iloc[ranks.groupby(table["configuration"]).mean().idxmin()])


def raced(training, start, key, times):
    found = []
    options = {"runs": RUNS, "evaluations": EVALUATIONS, "key": key}
    times.append(seconds(lambda: found.append(jh.race(training, start, SPACE, **options))))
    return found[0].algorithm


if __name__ == "__main__":
    print_header("Problems", "Start", "Its score", "Race: mean", "Least", "Sample: mean", "Seconds")
    for title, (functions, instances) in SUITES.items():
        training = problems(functions, range(1, instances + 1))
        sampled = scores(functions, [best_of_sample(training, key) for key in range(KEYS)])
        for name, start in STARTS.items():
            times = []
            winners = [raced(training, start, key, times) for key in range(KEYS)]
            before, *after = scores(functions, [start, *winners])
            figures = before, np.mean(after), min(after), sampled.mean()
            print_row(title, name, *(f"{each:.3f}" for each in figures), f"{max(times):.0f}")
