"""Each way of calling jaxheur beside the fastest peer that does the job, and the cold start."""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import psutil
import pygmo
import scipy.optimize
from headline import PAIRS
from timing import print_header, print_row, seconds, side_by_side, start
from workloads import BOUND, GENERATIONS, peer_sweep, rosenbrock

import jaxheur as jh


def show(label, peer, ours, theirs, repeats=5):
    first = seconds(ours), seconds(theirs)
    warm = side_by_side(ours, theirs, repeats=repeats)
    times = (f"{1000 * time:,.1f} ms" for time in warm)
    print_row(label, peer, *times, f"{warm[1] / warm[0]:.1f}", "{:.1f} s / {:.1f} s".format(*first))


def one_run(kind, population, dim):
    problem = jh.Problem(rosenbrock, jh.Box(-BOUND, BOUND, dim=dim))
    return lambda: jh.solve(problem, kind(population=population), key=0, generations=GENERATIONS)


def one_jitted_run(kind, population, dim):
    """As the peer is called: compiled beforehand, and blind to changes in the objective."""
    problem, key = jh.Problem(rosenbrock, jh.Box(-BOUND, BOUND, dim=dim)), jax.random.key(0)
    algorithm = kind(population=population)
    run = jax.jit(lambda key: jh.solve(problem, algorithm, key=key, generations=GENERATIONS).value)
    return lambda: np.asarray(run(key))


def single_runs():
    for name, (ours, theirs) in PAIRS.items():
        for size in ((50, 10), (500, 100), (16, 10_000)):
            label = "{}, population {}, {:,}-D".format(name, *size)
            for how, make in {"`solve`": one_run, "`jit(solve)`": one_jitted_run}.items():
                peer = peer_sweep(theirs, rosenbrock, 1, *size)
                show(f"{how}, {label}", "evosax", make(ours, *size), peer, repeats=21)


def minimizing():
    """The default algorithm, beside the peers' versions of the same."""

    def native(kind, population, dim, evaluations):
        members = pygmo.population(pygmo.rosenbrock(dim), population, seed=0)
        pygmo.algorithm(kind(evaluations // population - 1, ftol=0, xtol=0, seed=0)).evolve(members)

    def vectorised(dim, evaluations):
        first = np.random.default_rng(0).uniform(-5, 10, (40, dim))
        options = {"vectorized": True, "updating": "deferred", "polish": False, "tol": 0}
        options |= {"init": first, "maxiter": evaluations // 40 - 1}
        scipy.optimize.differential_evolution(scipy.optimize.rosen, [(-5, 10)] * dim, **options)

    for name, kind, population, *size in (
        ("DE", pygmo.sade, 40, 10, 10_000),
        ("DE", pygmo.sade, 40, 10, 100_000),
        ("CMA-ES", pygmo.cmaes, 17, 100, 100_000),
    ):
        name = "CMAES()" if size[0] > 10 else "Restarts(algorithm=DE())"
        algorithm = jh.CMAES() if size[0] > 10 else jh.Restarts(algorithm=jh.DE())
        label = "`minimize` by `{}`, {}-D, {:,} evaluations".format(name, *size)
        bounds = [(-5, 10)] * size[0]
        ours = functools.partial(
            jh.minimize, rosenbrock, bounds, algorithm=algorithm, key=0, evaluations=size[1]
        )
        peer = functools.partial(native, kind, population, *size)
        show(label, f"pygmo {name}, objective in C++", ours, peer, repeats=3)
        show(label, "SciPy DE, vectorised", ours, functools.partial(vectorised, *size), repeats=1)


def harder_sweeps():
    rng = np.random.default_rng(0)
    features = rng.standard_normal((20_000, 20))
    data = {"x": features, "y": np.tanh(features @ rng.standard_normal(20))}

    def regression(weights, data=data):
        return jnp.mean((jnp.tanh(data["x"] @ weights) - data["y"]) ** 2)

    problem = jh.Problem(regression, jh.Box(-BOUND, BOUND, dim=20), args=data)
    for name, (ours, theirs) in PAIRS.items():
        heavy = functools.partial(jh.sweep, problem, ours(population=32), seeds=8, generations=100)
        label = f"`sweep`, {name}, 8 runs on 20,000 rows of data"
        show(label, "evosax", heavy, peer_sweep(theirs, regression, 8, 32, 20), repeats=3)


def cold_start():
    def python(*arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        return lambda: subprocess.run(command, check=True, capture_output=True, **options)

    print_header("Cold start", "Result")
    programs = ("import jax", "import jaxheur", "import jaxheur as jh; jh.solve, jh.PSO")
    calls = [*(python("-c", program) for program in programs), python("-m", "jaxheur", "--help")]
    jax_alone, bare, in_use, helping = side_by_side(*calls)
    print_row("`import jaxheur`, to `import jax`", f"{bare / jax_alone:.2f}")
    print_row("The same, with `solve` and `PSO` loaded", f"{in_use / jax_alone:.2f}")
    print_row("`jaxheur --help`", f"{helping:.2f} s")
    experiment = Path(__file__).parents[1] / "ga_vs_pso.toml"
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"JAXHEUR_CACHE": folder}
        commands = [("run", experiment, "--out", f"{folder}/{out}") for out in "ab"]
        commands.append(("report", f"{folder}/a"))
        first, again, report = (seconds(python("-m", "jaxheur", *c, env=env)) for c in commands)
    print_row("`jaxheur run` of the worked example", f"{first:.1f} s")
    print_row("Again, into another folder, with its programs cached", f"{again:.1f} s")
    print_row("`jaxheur report` of it", f"{report:.1f} s")


def fresh_lambdas():
    def resident_after(calls):
        for _ in range(calls):
            centre = np.random.default_rng().uniform(-1, 1)
            jh.minimize(
                lambda x, c=centre: jnp.sum((x - c) ** 2), [(-5, 5)] * 3, key=0, generations=9
            )
        return psutil.Process().memory_info().rss

    before = resident_after(200)
    growth = (resident_after(2000) - before) / 1e6
    print_row("Memory gained over 2,000 calls of `minimize` with fresh lambdas", f"{growth:.0f} MB")


if __name__ == "__main__":
    start()
    print_header("Call", "Peer", "jaxheur", "Peer's time", "Ratio", "First call, jaxheur / peer")
    single_runs()
    minimizing()
    harder_sweeps()
    cold_start()
    fresh_lambdas()
