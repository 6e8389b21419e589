"""How long it takes to load and analyse a million stored runs.

python experiments/benchmarks/analysis.py [--quick]
"""

import sys
import tempfile
from pathlib import Path

from timing import machine, print_header, print_row, seconds

import jaxheur as jh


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
        jobs = {
            "load and summary": lambda: jh.load(folder / "runs").summary(),
            "intervals": runs.intervals,
            "ert": runs.ert,
            "compare, 45 pairs": runs.compare,
            "convergence picture": lambda: runs.plot.save_convergence(folder / "convergence.png"),
            "report and exports": lambda: runs.export(folder / "report"),
        }
        print(f"{len(runs):,} runs in 10 configurations; {machine()}")
        print_header("Step", "Seconds")
        for label, job in jobs.items():
            print_row(label, f"{seconds(job):.2f}")


if __name__ == "__main__":
    main(100 if "--quick" in sys.argv else 100_000)
