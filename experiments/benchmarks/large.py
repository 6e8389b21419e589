"""Many variables, beside evosax: the error on an ellipsoid, and the time for a generation.

Both libraries get the same population and precision, and keep the best point. Pass --float32 for
that precision, or --quick for one small workload.
"""

import functools
import math
import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax
from evosax import algorithms as evosax
from timing import print_header, print_row, side_by_side, start
from workloads import precision

import jaxheur as jh

# The dimension, the population and the generations that are timed.
WORKLOADS = [(1000, 32, 2000), (1000, 256, 250), (10_000, 64, 100), (100_000, 32, 20)]
PAIRS = {
    "ES": (
        lambda population: jh.ES(population=population, optimizer=optax.adam(0.05)),
        functools.partial(evosax.Open_ES, optimizer=optax.adam(0.05)),
    ),
    "SNES": (lambda population: jh.SNES(population=population), evosax.SNES),
}


def ellipsoid(dim):
    index = np.arange(dim)
    weights, optimum = 10 ** (3 * index / (dim - 1)), np.sin(1.7 * index)
    return lambda x: jnp.sum(weights * (x - optimum) ** 2)


def peer(kind, objective, dim, population, generations):
    """A compiled evosax run from 0, which takes a seed and gives the best value."""
    strategy = kind(population_size=population, solution=jnp.zeros(dim))
    params = strategy.default_params

    def generation(state, key):
        ask_key, tell_key = jax.random.split(key)
        x, state = strategy.ask(ask_key, state, params)
        return strategy.tell(tell_key, x, jax.vmap(objective)(x), state, params)[0], None

    @jax.jit
    def run(seed):
        first, rest = jax.random.split(jax.random.key(seed))
        state = strategy.init(first, jnp.zeros(dim), params)
        state, _ = jax.lax.scan(generation, state, jax.random.split(rest, generations))
        return state.best_fitness, state.best_solution

    return lambda seed: float(run(seed)[0])


def own(algorithm, objective, space, **budget):
    """The same from `minimize`, whose default algorithm stands in for None."""
    options = {"algorithm": algorithm, "precision": precision(), **budget}
    return lambda seed: float(jh.minimize(objective, space, key=seed, **options).value)


def errors(dim, evaluations, seeds):
    objective, population = ellipsoid(dim), 4 + int(3 * math.log(dim))
    print_header("Algorithm", "Space", f"Median error, {dim:,} variables, {evaluations:,} calls")

    def row(name, space, run):
        print_row(name, space, f"{np.median([run(seed) for seed in range(seeds)]):.2g}")

    ours = {"default": None, "diagonal CMA-ES": jh.CMAES(diagonal=True), "SNES": jh.SNES()}
    for name, algorithm in (ours | {"ES": jh.ES()}).items():
        for space in jh.Box(-5, 5, dim=dim), jh.Unbounded(np.zeros(dim)):
            row(
                name,
                type(space).__name__,
                own(algorithm, objective, space, evaluations=evaluations),
            )
    run = peer(evosax.SNES, objective, dim, population, evaluations // population)
    row("evosax's SNES", "from 0", run)


def speeds(workloads):
    print_header("Algorithm", "Variables", "Population", "jaxheur", "evosax", "Share")
    for dim, population, generations in workloads:
        objective, space = ellipsoid(dim), jh.Unbounded(np.zeros(dim))
        for name, (ours, theirs) in PAIRS.items():
            runs = (
                own(ours(population), objective, space, generations=generations),
                peer(theirs, objective, dim, population, generations),
            )
            calls = [functools.partial(run, 0) for run in runs]
            side_by_side(*calls, repeats=1)
            times = side_by_side(*calls, repeats=3)
            shown = (f"{1e3 * time / generations:.3g} ms" for time in times)
            print_row(name, f"{dim:,}", population, *shown, f"{times[0] / times[1]:.2f}")


if __name__ == "__main__":
    start(float32="--float32" in sys.argv)
    if "--quick" in sys.argv:
        speeds([(100, 8, 3)])
    else:
        speeds(WORKLOADS)
        errors(1000, 200_000, seeds=3)
