"""Seed sweeps of the default GA and PSO beside evosax's, on whichever device JAX has.

jaxheur is timed over the whole `jh.sweep` call, table included. evosax runs as its users batch it:
jit(vmap(scan(ask, tell))), clipped to the box. Both are in float64, or with --float32 in that.
Pass --headline for the first table alone.
"""

import statistics
import sys

import jax
import jax.numpy as jnp
import numpy as np
from evosax import algorithms as evosax
from timing import print_header, print_row, seconds, side_by_side, start
from workloads import HEADLINE, ackley, our_sweep, peer_sweep, rosenbrock

import jaxheur as jh

OTHERS = [
    (ackley, 4096, 50, 2),
    (ackley, 512, 50, 30),
    (rosenbrock, 10_000, 12, 3),
    (rosenbrock, 2000, 30, 10),
    (rosenbrock, 100, 333, 17),
    (rosenbrock, 64, 20, 500),
    (rosenbrock, 4, 1000, 100),
    (rosenbrock, 1, 4096, 256),
    (rosenbrock, 256, 50, 10, 1000),  # From 200 generations on, PSO's default topology is dearer.
]
PAIRS = {"PSO": (jh.PSO, evosax.PSO), "GA": (jh.GA, evosax.SimpleGA)}


def compare(workloads, pairs=PAIRS):
    print_header(
        *("Algorithm", "Objective", "Runs, population, dimension", "jaxheur", "evosax", "Ratio"),
        *("First call, jaxheur / evosax", "Median value, jaxheur / evosax"),
    )
    ratios = []
    for name, (ours, theirs) in pairs.items():
        for workload in workloads:
            calls = our_sweep(ours, *workload), peer_sweep(theirs, *workload)
            first = [seconds(call) for call in calls]
            warm = side_by_side(*calls)
            ratios.append(warm[1] / warm[0])
            print_row(
                *(name, workload[0].__name__, ", ".join(map(str, workload[1:]))),
                *(f"{1000 * time:,.0f} ms" for time in warm),
                f"{ratios[-1]:.1f}",
                " / ".join(f"{time:.1f} s" for time in first),
                " / ".join(f"{np.median(call()):.2g}" for call in calls),
            )
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}, least {min(ratios):.1f}")


if __name__ == "__main__":
    start(float32="--float32" in sys.argv)
    jax.jit(jnp.sin)(0.0)  # Starts the compiler, or whoever came first would pay for that.
    compare(HEADLINE)
    if "--headline" not in sys.argv:
        compare(OTHERS)
