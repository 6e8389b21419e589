"""Sweeps at scale: a million runs, large grids, many cases, early stops and a cluster."""

import functools
import multiprocessing
import os
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor

import jax.numpy as jnp
import numpy as np
from distributed import Client, LocalCluster
from timing import print_header, print_row, seconds, side_by_side, start

import jaxheur as jh

PSO = jh.PSO(population=50)
sweep = functools.partial(jh.sweep, generations=100, progress=False)


def valley(x, centre):
    x = x - centre
    return jnp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def problem(dim):
    return jh.Problem(valley, jh.Box(-5, 5, dim=dim), args=np.zeros(dim))


def million():
    """Runs in a process of its own, so that the peak of memory is this sweep's."""
    with tempfile.TemporaryDirectory() as folder:
        times = {}
        for name, runs in enumerate((1000, 40_000, 40_000, 40_000, 1_000_000)):
            took = seconds(
                functools.partial(sweep, problem(2), PSO, seeds=runs, out=f"{folder}/{name}")
            )
            times.setdefault(runs, []).append(took / runs)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
            1e9 if sys.platform == "darwin" else 1e6
        )
        loading = seconds(lambda: jh.load(f"{folder}/4").summary())
    each = times[1_000_000][0]
    print_row("1,000,000 stored runs", f"{each * 1e6:.1f} s, peak memory {peak:.2f} GB")
    print_row("Their time a run, to that of 40,000", f"{each / np.median(times[40_000]):.2f}")
    print_row("`load` and `summary` on them", f"{loading:.1f} s")


def ratio(label, call, reference):
    call(), reference()
    ours, theirs = side_by_side(call, reference, repeats=7)
    print_row(label, f"{ours / theirs:.2f}")


def grids_and_cases():
    grid = {"inertia": np.linspace(0.3, 0.8, 100), "social": np.linspace(1, 2, 100)}
    centres = np.random.default_rng(0).uniform(-1, 1, (5000, 2))
    ratio(
        "A grid of 10,000, to 10,000 seeds",
        lambda: sweep(problem(2), PSO, grid=grid),
        lambda: sweep(problem(2), PSO, seeds=10_000),
    )
    ratio(
        "5,000 cases, to 5,000 seeds",
        lambda: sweep(problem(2), PSO, cases=centres),
        lambda: sweep(problem(2), PSO, seeds=5000),
    )


def early_stops():
    floored = jh.Problem(lambda x, floor: jnp.sum((x - 1) ** 2) + floor, jh.Box(-5, 5, dim=10))
    options = {"cases": 1.0 * (np.arange(4000) % 10 == 0), "generations": 1000}
    stopping = functools.partial(sweep, floored, PSO, stop=jh.Target(0.01), **options)
    early = (stopping().table["generations"] <= 100).mean()
    label = f"{early:.0%} of runs stop in the first tenth, to no stop rule"
    ratio(label, stopping, lambda: sweep(floored, PSO, **options))


def cluster():
    """Each worker is held to a core of its own, before JAX starts its threads."""
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    cores = sorted(os.sched_getaffinity(0))
    with (
        LocalCluster(n_workers=1, **options) as single,
        LocalCluster(n_workers=2, **options) as double,
        Client(single) as one,
        Client(double) as two,
    ):
        for client in (one, two):
            for core, worker in zip(cores, client.nthreads(), strict=False):
                client.run(hold_to, core, workers=[worker])
        large = functools.partial(sweep, problem(10), PSO, seeds=50_000)
        calls = [functools.partial(large, executor=client) for client in (one, two)]
        for call in calls:
            call()
        slow, fast = side_by_side(*calls, repeats=3)
        print_row("Speed of two single-core Dask workers, to one", f"{slow / fast:.2f}")
        equal = [
            same_bits(problem(dim), kind(population=size), runs, precision, two)
            for runs, size, dim in ((4096, 50, 2), (1024, 128, 10), (512, 50, 30))
            for kind in (jh.PSO, jh.GA)
            for precision in ("float32", "float64")
        ]
        label = "Headline sweeps with the same bits on one thread, two threads and two workers"
        print_row(label, f"{sum(equal)} of {len(equal)}")


def hold_to(core):
    for thread in os.listdir("/proc/self/task"):  # noqa: PTH208
        os.sched_setaffinity(int(thread), {core})


def same_bits(problem, algorithm, seeds, precision, client):
    options = {"seeds": seeds, "precision": precision}
    first, *others = (sweep(problem, algorithm, executor=e, **options) for e in (1, 2, client))
    return all(first.table.equals(o.table) and np.array_equal(first.x, o.x) for o in others)


if __name__ == "__main__":
    start()
    print_header("Measure", "Result")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(million).result()
    grids_and_cases()
    early_stops()
    cluster()
