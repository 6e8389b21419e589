"""Seed sweeps of SA, DE and CMA-ES beside evosax's, at equal populations and evaluations.

They are timed as in headline.py. Pass --quick for one small workload.
"""

import sys

import jax
import jax.numpy as jnp
from evosax import algorithms as evosax
from headline import compare
from timing import start
from workloads import rosenbrock

import jaxheur as jh

# The objective, then runs, population and dimension.
WORKLOADS = [
    (rosenbrock, 2048, 8, 2),
    (rosenbrock, 512, 12, 10),
    (rosenbrock, 64, 128, 10),
    (rosenbrock, 64, 50, 30),
    (rosenbrock, 16, 20, 100),
]


def from_best(kind):
    """One of evosax's distribution-based strategies, started at the best of a first population."""

    class Started(kind):
        def init(self, key, first, values, params):
            return super().init(key, first[jnp.argmin(values)], params)

    return Started


PAIRS = {
    "SA": (jh.SA, from_best(evosax.SimulatedAnnealing)),
    "DE": (jh.DE, evosax.DifferentialEvolution),
    "CMA-ES": (jh.CMAES, from_best(evosax.CMA_ES)),
}

if __name__ == "__main__":
    start(float32="--float32" in sys.argv)
    jax.jit(jnp.sin)(0.0)  # Starts the compiler, or whoever came first would pay for that.
    compare([(rosenbrock, 8, 8, 2)] if "--quick" in sys.argv else WORKLOADS, PAIRS)
