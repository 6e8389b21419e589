"""NSGA-II beside pygmo's and pymoo's: sweeps, whole processes, and large problems."""

import os
import subprocess
import sys
import tempfile

import numpy as np
from timing import print_header, print_row, seconds, side_by_side, start

import jaxheur as jh
from jaxheur.sweeps.cores import cores

EVALUATIONS, SEEDS = 25_000, 256
OURS = """
import jaxheur as jh
problem = jh.problems.{problem}
algorithm = jh.{algorithm}(population={population})
print(jh.solve(problem, algorithm, key=0, evaluations={evaluations}).front)
"""
PYMOO = """
from pymoo.algorithms.moo.{module} import {algorithm}
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.util.ref_dirs import get_reference_directions
def weights(divisions, **scale):
    return get_reference_directions("das-dennis", 10, n_partitions=divisions, **scale)
algorithm = {algorithm}({arguments})
print(minimize(get_problem({problem}), algorithm, ("n_eval", {evaluations}), seed=0).F)
"""
# `getrusage` would count the memory of the process that started this one.
PEAK = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
LAYERS = 'get_reference_directions("multi-layer", weights(3), weights(2, scaling=0.5))'
ZDT1, DTLZ2 = ("zdt(1)", '"zdt1"'), ("dtlz(2, objectives=10)", '"dtlz2", n_var=15, n_obj=10')
RUNS = [
    ("NSGA2", ZDT1, 100, "pop_size=100", EVALUATIONS),
    ("NSGA2", ZDT1, 1000, "pop_size=1000", 100_000),
    ("NSGA2", DTLZ2, 100, "pop_size=100", EVALUATIONS),
    ("NSGA3", DTLZ2, 275, LAYERS, 100_000),
]


def pygmo_run():
    import pygmo

    search = pygmo.nsga2(EVALUATIONS // 100 - 1, cr=0.9, eta_c=20, eta_m=20, m=1 / 30, seed=0)
    pygmo.algorithm(search).evolve(pygmo.population(pygmo.zdt(1, 30), 100, seed=0))


def pymoo_run():
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem

    minimize(get_problem("zdt1"), NSGA2(pop_size=100), ("n_eval", EVALUATIONS), seed=0)


def sweeps():
    """Each peer is timed on one core, and credited with all."""

    def ours():
        jh.sweep(jh.problems.zdt(1), jh.NSGA2(), seeds=SEEDS, evaluations=EVALUATIONS)

    calls = ours, pygmo_run, pymoo_run
    for call in calls:
        call()
    own, *theirs = side_by_side(*calls, repeats=3)
    print_header("Library", "Runs a second", "Ratio")
    print_row("jaxheur", f"{SEEDS / own:.0f}", "")
    for name, time in zip(("pygmo", "pymoo"), theirs, strict=True):
        print_row(name, f"{cores() / time:.3g}", f"{SEEDS / own / (cores() / time):.1f}")


def process(program, cache):
    """Its time and its peak memory."""
    printed, options = [], {"env": os.environ | {"JAXHEUR_CACHE": cache}}
    command = [sys.executable, "-c", program + PEAK]
    time = seconds(lambda: printed.append(subprocess.check_output(command, **options)))
    return time, int(printed[0].split()[-1]) / 1e3


def single_runs():
    print_header(
        "Algorithm", "Problem", "Population", "Evaluations", "Empty cache", "Again", "pymoo"
    )
    for name, problems, population, arguments, evaluations in RUNS:
        shared = {"algorithm": name, "evaluations": evaluations}
        ours = OURS.format(problem=problems[0], population=population, **shared)
        theirs = PYMOO.format(
            module=name.lower(), problem=problems[1], arguments=arguments, **shared
        )
        trials = []
        for _ in range(3):
            with tempfile.TemporaryDirectory() as cache:
                trials.append([process(program, cache) for program in (ours, ours, theirs)])
        costs = (f"{time:.1f} s, {peak:,.0f} MB" for time, peak in np.median(trials, axis=0))
        print_row(name, f"`{problems[0]}`", f"{population:,}", f"{evaluations:,}", *costs)


if __name__ == "__main__":
    start()
    sweeps()
    single_runs()
