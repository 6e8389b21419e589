"""How long it takes to load and analyse a million stored runs.

python experiments/benchmarks/analysis.py [--quick]
"""

import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from timing import machine, print_header, print_row, seconds

import jaxheur as jh


def with_pandas(folder, keys):
    """It reads two columns more than the keys, and checks no hash."""
    table = pd.read_parquet(folder / "runs", columns=[*keys, "value", "evaluations"])
    return table.groupby(keys).describe()


def bootstrapped(groups):
    """The medians' intervals alone, from 200 resamples where jaxheur takes 2,000."""
    options = {"n_resamples": 200, "batch": 50, "method": "percentile", "rng": 0}
    return [stats.bootstrap([values], np.median, **options) for values in groups]


def tested(groups):
    """Each pair's p-value, and the U statistic from which a12 follows."""
    pairs = itertools.combinations(groups, 2)
    return [(stats.wilcoxon(*pair), stats.mannwhitneyu(*pair)) for pair in pairs]


def main(seeds):
    grid = {"inertia": [0.1, 0.3, 0.5, 0.7, 0.9], "social": [1.0, 1.5]}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        runs = jh.sweep(
            jh.problems.rastrigin(dim=2, shift=1.0),
            jh.PSO(population=5),
            grid=grid,
            seeds=seeds,
            generations=32,
            targets=[1.0, 1e-1, 1e-2],
            out=folder / "runs",
        )
        groups = [group["value"].to_numpy() for _, group in runs.table.groupby(list(grid))]
        steps = {
            "`load` and `summary`": (
                lambda: jh.load(folder / "runs").summary(),
                lambda: with_pandas(folder / "runs", list(grid)),
            ),
            "`intervals`": (runs.intervals, lambda: bootstrapped(groups)),
            "`compare`, 45 pairs": (runs.compare, lambda: tested(groups)),
            "`ert`": (runs.ert,),
            "The convergence picture": (lambda: runs.plot.save_convergence(folder / "a.png"),),
            "The report and all exports": (lambda: runs.export(folder / "report"),),
        }
        print(f"{len(runs):,} runs in 10 configurations; {machine()}, float64")
        print_header("Step", "jaxheur", "By hand, with pandas or SciPy")
        for label, calls in steps.items():
            times = [f"{seconds(call):.2f} s" for call in calls]
            print_row(label, *times, *[""] * (2 - len(times)))


if __name__ == "__main__":
    main(100 if "--quick" in sys.argv else 100_000)
