"""ACO, SA and the GA on TSPLIB instances: how far the median of 10 seeds is above the optimum."""

import argparse
import time
from pathlib import Path

import jaxheur as jh

OPTIMA = {"berlin52": 7542, "eil51": 426, "kroA100": 21282, "d198": 15780, "a280": 2579}
SEEDS = 10

# Each algorithm, and its budget of evaluations for each city.
ENTRANTS = {
    "aco+2opt": (lambda: jh.ACO(local_search="two_opt"), 25),
    "aco": (lambda: jh.ACO(), 100),
    "ant_system": (lambda: jh.ACO(colony="ant_system"), 100),
    "sa": (lambda: jh.SA(), 4000),
    "ga+2opt": (lambda: jh.GA(local_search="two_opt"), 25),
    "ga": (lambda: jh.GA(), 4000),
}


def measure(problem, entrant):
    """The cells of one row of the table."""
    make, per_city = ENTRANTS[entrant]
    evaluations, start = per_city * problem.space.dim, time.perf_counter()
    table = jh.sweep(problem, make(), seeds=SEEDS, evaluations=evaluations, history=False).table
    seconds = time.perf_counter() - start
    excess = 100 * table["error"] / problem.optimum
    passes = table["local_search"].median() if "local_search" in table else 0
    return (
        *(problem.name, entrant, f"{evaluations:,}", f"{passes:,.0f}"),
        *(f"{excess.median():.2f}%", f"{excess.max():.2f}%", f"{seconds:.1f} s"),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where berlin52.tsp and the others lie")
    parser.add_argument("--instances", nargs="+", choices=OPTIMA, default=list(OPTIMA))
    parser.add_argument("--algorithms", nargs="+", choices=ENTRANTS, default=list(ENTRANTS))
    options = parser.parse_args()
    try:
        problems = [
            jh.problems.tsplib(options.folder / f"{name}.tsp", optimum=OPTIMA[name])
            for name in options.instances
        ]
    except ValueError as error:
        parser.error(str(error))
    print("| Instance | Algorithm | Evaluations | 2-opt passes | Median | Worst | With compiling |")
    print("| --- " * 7 + "|")
    for entrant in options.algorithms:
        for problem in problems:
            print(f"| {' | '.join(measure(problem, entrant))} |", flush=True)


if __name__ == "__main__":
    main()
