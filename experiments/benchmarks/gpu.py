"""Sweeps that fill a GPU, beside evosax on the same card, and what else matters on one.

They are timed as in headline.py, in float64 or with --float32 in that. --quick is a trial of this
script at sizes that any machine manages.
"""

import sys

import baselines
import jax
import jax.numpy as jnp
import numpy as np
from headline import compare
from timing import print_header, print_row, seconds, side_by_side, start
from workloads import HEADLINE, our_sweep, precision, rosenbrock

import jaxheur as jh

MANY = [
    (rosenbrock, 1_000_000, 50, 2),
    (rosenbrock, 100_000, 128, 10),
    (rosenbrock, 50_000, 50, 30),
]


def other_calls(runs):
    """Calls by name. Those that follow each other are meant to be compared."""
    problem, swarm = jh.Problem(rosenbrock, jh.Box(-5, 5, dim=2)), jh.PSO(population=50)
    options = {"generations": 1000, "precision": precision()}
    cities = jh.problems.tsp(np.random.default_rng(0).uniform(size=(100, 2)))
    swept = {}

    def sweep(stop=None):
        swept[stop is None] = jh.sweep(problem, swarm, seeds=runs, stop=stop, **options)

    return {
        f"{runs:,} runs of PSO, 1,000 generations": sweep,
        "The same, each stopped at 1e-20": lambda: sweep(jh.Target(1e-20)),
        "`replay` of one unstopped run": lambda: swept[True].replay(1),
        "`solve`, one such run": lambda: jh.solve(problem, swarm, key=1, **options),
        "ACO, 100 cities, 64 runs of 20 generations": lambda: jh.sweep(
            cities, jh.ACO(), seeds=64, generations=20, precision=precision()
        ),
    }


def on_the_cpu(workload):
    """A sweep on the default device and on this machine's cores."""
    call = our_sweep(jh.PSO, *workload)
    name = f"PSO, {', '.join(map(str, workload[1:]))}"
    return {name: call, "The same on the CPU": jax.default_device(jax.devices("cpu")[0])(call)}


if __name__ == "__main__":
    start(float32="--float32" in sys.argv)
    jax.jit(jnp.sin)(0.0)  # Starts the compiler, or whoever came first would pay for that.
    is_quick = "--quick" in sys.argv
    small = [(rosenbrock, 8, 8, 2)]
    compare(small if is_quick else HEADLINE + MANY)
    if "--float32" not in sys.argv:
        compare(small if is_quick else [(rosenbrock, 10_000, 32, 10)], baselines.PAIRS)
        print_header("Call", "First", "Warm")
        calls = other_calls(8 if is_quick else 100_000)
        for name, call in (calls | on_the_cpu(small[0] if is_quick else MANY[1])).items():
            first, [warm] = seconds(call), side_by_side(call, repeats=3)
            print_row(name, f"{first:.1f} s", f"{1000 * warm:,.0f} ms")
