"""Each stated limit, at it and past it, in a process that is killed if it outgrows its caps.

python experiments/limits.py [WORD]   runs the trials whose name holds the word.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import jaxheur as jh
from jaxheur.cli.experiment import read_experiment

MOST_SECONDS, MOST_BYTES = 90, 12e9
REFUSED = 3


def total(x):
    return x.sum()


def run(space, algorithm=None, **options):
    """Three generations on a problem, or on a space with an objective that costs little."""
    problem = space if isinstance(space, jh.Problem) else jh.Problem(total, space)
    jh.solve(problem, algorithm or jh.PSO(population=4), key=0, **{"generations": 3} | options)


def sweep(problems=None, **options):
    problems = problems or jh.problems.sphere()
    return jh.sweep(problems, jh.PSO(population=4), **{"generations": 2} | options)


def box(dim):
    return jh.Box(0, 1, dim=dim)


def cities(count):
    return jh.problems.tsp(np.random.default_rng(0).random((count, 2)))


def named(count, parameter):
    space = jh.Space({f"p{index}": parameter for index in range(count)})
    return jh.Problem(lambda point: point["p0"], space)


def written(text):
    (path := Path("input")).write_text(text)
    return path


def matrix_file(count):
    head = f"DIMENSION: {count}\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\n"
    return written(f"{head}EDGE_WEIGHT_SECTION\n" + ("1234 " * count + "\n") * count + "EOF\n")


def huge_file():
    with (path := Path("input")).open("wb") as file:
        file.truncate(10**9 + 1)
    return path


def experiment(seeds=1, values=1):
    each = f"each = {{ dim = {list(range(1, values + 1))}, shift = {[0.5] * 100} }}"
    text = f'algorithms = "pso"\nseeds = {list(range(seeds))}\n'
    return read_experiment(written(f'{text}problems = {{ type = "sphere", {each} }}'))


def inertias(count):
    return {"inertia": np.linspace(0, 1, count // 1000), "social": np.linspace(1, 2, 1000)}


FINISH = {
    "10,000,000 reals": lambda: run(box(10**7)),
    "10,000,000 bits": lambda: run(jh.Binary(10**7), jh.GA(population=4)),
    "10,000,000 items in order": lambda: run(jh.Permutation(10**7), jh.GA(population=2)),
    "10,000 named parameters": lambda: run(named(10**4, jh.Int(0, 9)), jh.GA()),
    "1,000 choices, by keys": lambda: run(named(1000, jh.Choice(range(5)))),
    "A choice of 100,000": lambda: run(named(1, jh.Choice(range(10**5)))),
    "A population of 1,000,000": lambda: run(box(10), jh.GA(population=10**6)),
    "A grid search in 100,000 dimensions": lambda: run(box(10**5), jh.GridSearch()),
    "Tournaments of 5,000": lambda: run(box(2), jh.GA(selection=jh.operators.Tournament(5000))),
    "A ring of radius 2,000": lambda: run(
        box(2), jh.PSO(population=5000, topology=jh.operators.Ring(2000))
    ),
    "5,000 informants": lambda: run(box(2), jh.PSO(topology=jh.operators.RandomInformants(5000))),
    "2,000 islands": lambda: run(box(2), jh.Islands(population=20_000, islands=2000)),
    "2,147,483,600 evaluations": lambda: run(
        box(1), jh.RandomSearch(population=40), generations=None, evaluations=2_147_483_600
    ),
    "1,000 targets": lambda: sweep(seeds=1000, targets=np.geomspace(1, 1e-9, 1000)).ert(),
    "10,000,000 grid points": lambda: sweep(grid=inertias(10**7)),
    "10,000,000 runs, stored": lambda: sweep(seeds=10**7, out="runs") and jh.load("runs").summary(),
    "1,000,000 cases": lambda: sweep(
        jh.Problem(lambda x, a: x @ a, box(2)), cases=np.ones((10**6, 2))
    ),
    "10,000 problems, stored": lambda: (
        sweep([jh.problems.sphere(shift=1)] * 10**4, out="runs") and jh.load("runs").summary()
    ),
    "4,096 threads": lambda: sweep(seeds=10**5, executor=4096),
    "10,000 cities, annealed": lambda: run(cities(10**4), jh.SA()),
    "10,000 cities, by ants": lambda: run(cities(10**4), jh.ACO(), generations=2),
    "A TSPLIB matrix of 10,000 cities": lambda: jh.problems.tsplib(matrix_file(10**4)),
    "A knapsack of 10,000": lambda: run(jh.problems.knapsack(10**4), jh.GA()),
    "BBOB in 1,000 dimensions": lambda: run(jh.problems.bbob(21, dim=1000)),
    "An experiment of 10 MB": lambda: experiment(seeds=1_200_000),
    "An experiment of 100,000 problems": lambda: experiment(values=1000),
}
REFUSE = {
    "10,000,001 variables": lambda: box(10**7 + 1),
    "A population of 1,000,000,000": lambda: run(box(100), jh.GA(population=10**9), generations=1),
    "CMA-ES in 200,000 dimensions": lambda: run(box(200_000), jh.CMAES()),
    "An archive of 1,000,000 for 1,000 ants": lambda: run(
        box(100), jh.ACO(population=1000, colony=jh.operators.Continuous(archive=10**6))
    ),
    "A surrogate of 100,000 points": lambda: run(box(5), jh.SurrogateSearch(memory=10**5)),
    "2,147,483,648 evaluations": lambda: run(box(1), generations=None, evaluations=2**31),
    "A full history of 500,000,000 populations": lambda: run(
        box(9), generations=5 * 10**8, history="populations"
    ),
    "1,001 targets": lambda: sweep(targets=np.ones(1001)),
    "10,001,000 grid points": lambda: sweep(grid=inertias(10**7 + 1000)),
    "268,435,456 runs on this machine": lambda: sweep(seeds=2**28),
    "268,435,457 runs": lambda: sweep(seeds=2**28 + 1),
    "124,750 paired tests": lambda: sweep(grid={"inertia": np.linspace(0, 1, 500)}).compare(),
    "10,001 cities": lambda: cities(10_001),
    "A TSPLIB file over 1 GB": lambda: jh.problems.tsplib(huge_file()),
    "An experiment over 10 MB": lambda: read_experiment(huge_file()),
    "An experiment of 100,100 problems": lambda: experiment(values=1001),
}


def watched(name):
    """How a trial ends in a process of its own, its seconds and its peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        began, peak = time.monotonic(), 0
        child = psutil.Popen(
            [sys.executable, Path(__file__).resolve(), "--trial", name], cwd=folder
        )
        while child.poll() is None:
            peak = max(peak, child.memory_info().rss)
            if peak > MOST_BYTES or time.monotonic() - began > MOST_SECONDS:
                child.kill()
            time.sleep(0.02)
        seconds = time.monotonic() - began
    return {0: "finishes", REFUSED: "refused"}.get(child.returncode, "FAILS"), seconds, peak


if __name__ == "__main__":
    if sys.argv[1:2] == ["--trial"]:
        try:
            (FINISH | REFUSE)[sys.argv[2]]()
        except ValueError:
            sys.exit(REFUSED)
        sys.exit()
    print("| Trial | Outcome | Seconds | Peak GB |\n| --- | --- | --- | --- |")
    surprises = 0
    for name in filter(lambda name: "".join(sys.argv[1:]) in name, FINISH | REFUSE):
        outcome, seconds, peak = watched(name)
        surprises += outcome != ("finishes" if name in FINISH else "refused")
        print(f"| {name} | {outcome} | {seconds:.1f} | {peak / 1e9:.1f} |", flush=True)
    sys.exit(surprises)
