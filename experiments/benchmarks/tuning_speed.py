"""The tuning interfaces beside Optuna, evosax, pymoo and scikit-learn.

python experiments/benchmarks/tuning_speed.py [--quick]
"""

import argparse
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
import optuna
from evosax import algorithms as evosax
from optuna.samplers import TPESampler
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.core.problem import Problem
from scipy.stats import loguniform
from sklearn.datasets import load_digits
from sklearn.model_selection import RandomizedSearchCV, cross_val_score
from sklearn.svm import SVC
from timing import print_header, print_row, seconds, start
from tuning_quality import study_of

import jaxheur as jh
from jaxheur.core import memory_cache
from jaxheur.integrations.optuna import Sampler
from jaxheur.integrations.sklearn import HeuristicSearchCV

ALGORITHMS = {"GA": (jh.GA, GA, evosax.SimpleGA), "PSO": (jh.PSO, PSO, evosax.PSO)}
NETWORK = runpy.run_path(Path(__file__).parents[1] / "examples" / "tune_network.py")


def rastrigin(x):
    return np.sum((x - 1) ** 2 + 10 - 10 * np.cos(2 * np.pi * (x - 1)), axis=-1)


def print_times(name, theirs, ours, scale=1):
    """Each is timed twice, since a first call may compile."""
    jax.clear_caches()
    memory_cache.cached.clear()
    their_first, first, peer, later = (seconds(call) * scale for call in (theirs, ours) * 2)
    ratios = f"{peer / later:.1f}", f"{their_first / first:.1f}"
    print_row(name, f"{peer:.3f}", f"{later:.3f}", f"{first:.3f}", *ratios)


def free_objective(settings):
    """It costs nothing, and takes the five parameters of the network example."""
    return sum(np.log(value + 1e-3) ** 2 for value in settings.values())


def overhead(trials):
    searches = free_searches(trials)
    label = f"Default tuner beside TPE, ms a candidate over {trials:,}"
    print_times(label, searches["TPE"], searches["`minimize`"], scale=1000 / trials)


NEW_PROCESS = """
import optuna, jaxheur.api.solve, jaxheur.api.ask_tell, tuning_speed as speed
optuna.logging.set_verbosity(optuna.logging.ERROR)
print(speed.seconds(speed.free_searches({trials})[{name!r}]))
"""


def free_searches(trials):
    space = NETWORK["SPACE"]

    def one_at_a_time():
        search = jh.AskTell(space, key=0, evaluations=trials)
        while not search.done:
            search.tell([free_objective(settings) for settings in search.ask(1)])
        search.result()

    objective = jh.PythonObjective(free_objective)
    return {
        "TPE": lambda: study_of(free_objective, space.parameters, trials, TPESampler(seed=0)),
        "`minimize`": lambda: jh.minimize(objective, space, key=0, evaluations=trials),
        "`AskTell`, one at a time": one_at_a_time,
        "`Sampler` in Optuna": lambda: study_of(
            free_objective, space.parameters, trials, Sampler(0)
        ),
    }


def new_processes(trials, repeats):
    """Imports apart: with an empty cache on disk, and the median of some processes after that."""

    def timed(name, cache):
        command = [sys.executable, "-c", NEW_PROCESS.format(trials=trials, name=name)]
        settings = os.environ | {"JAXHEUR_CACHE": cache}
        return float(subprocess.check_output(command, cwd=Path(__file__).parent, env=settings))

    print_header(f"Seconds for {trials} trials", "First process", "Later ones")
    for name in free_searches(trials):
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (timed(name, cache) for _ in range(1 + repeats))
        print_row(name, f"{first:.2f}", f"{statistics.median(later):.2f}")


def with_pymoo(kind, population, dim, generations):
    def call():
        search = kind(pop_size=population)
        search.setup(Problem(dim, 1, xl=-5.0, xu=5.0), termination=("n_gen", generations), seed=0)
        for _ in range(generations):
            candidates = search.ask()
            candidates.set("F", rastrigin(candidates.get("X"))[:, None])
            search.tell(infills=candidates)

    return call


def with_evosax(kind, population, dim, generations):
    """At its quickest: each half is one compiled call, with the splitting of keys inside."""
    strategy = kind(population, jax.numpy.zeros(dim))
    params = strategy.default_params

    @jax.jit
    def ask(key, state):
        key, ask_key = jax.random.split(key)
        x, state = strategy.ask(ask_key, state, params)
        return key, x.clip(-5, 5), state

    tell = jax.jit(lambda key, x, value, state: strategy.tell(key, x, value, state, params)[0])

    def call():
        key, x = jax.random.key(0), np.random.default_rng(0).uniform(-5, 5, (population, dim))
        state = strategy.init(key, x, rastrigin(x), params)
        for _ in range(generations - 1):
            key, x, state = ask(key, state)
            state = tell(key, x, rastrigin(np.asarray(x, float)), state)

    return call


def with_jaxheur(kind, population, dim, generations):
    def call():
        box, sized = jh.Box(-5, 5, dim=dim), kind(population=population)
        search = jh.AskTell(box, sized, key=0, generations=generations)
        while not search.done:
            search.tell(rastrigin(np.array(search.ask())))
        search.result()

    return call


def ask_tell(*sizes):
    for name, (ours, pymoos, evosaxs) in ALGORITHMS.items():
        peers = {"evosax": with_evosax(evosaxs, *sizes), "pymoo": with_pymoo(pymoos, *sizes)}
        for peer, theirs in peers.items():
            label = "population {}, {}-D, s for {:,} generations".format(*sizes)
            print_times(
                f"Ask/tell {name} beside {peer}, {label}", theirs, with_jaxheur(ours, *sizes)
            )


def search_cv(candidates):
    """An SVC on 600 digits. Random search spends no time on choosing, so it cannot be outrun."""
    data = [part[:600] for part in load_digits(return_X_y=True)]
    space = {"C": jh.Real(1e-2, 1e3, log=True), "gamma": jh.Real(1e-6, 1e-1, log=True)}
    laws = {name: loguniform(real.lower, real.upper) for name, real in space.items()}

    def fitted(kind):
        return lambda: kind(SVC(), laws, n_iter=candidates, cv=3, random_state=0).fit(*data)

    def loss(settings):
        return -cross_val_score(SVC(**settings), *data, cv=3).mean()

    peers = {
        "RandomizedSearchCV": fitted(RandomizedSearchCV),
        "TPE": lambda: study_of(loss, space, candidates, TPESampler(seed=0)),
    }
    for peer, theirs in peers.items():
        label = f"HeuristicSearchCV beside {peer}, s for {candidates} candidates"
        print_times(label, theirs, fitted(HeuristicSearchCV))


def network(seeds, trials):
    """Time to the loss that TPE's median run has after `trials`. Runs end at four times as many."""
    space, most = NETWORK["SPACE"].parameters, 4 * trials
    train = jax.jit(NETWORK["validation_loss"])

    def objective(settings):
        return float(train(settings))

    def theirs(seed):
        return len(study_of(objective, space, most, TPESampler(seed=seed), target=target).trials)

    def ours(seed):
        options = {"key": seed, "evaluations": most, "stop": jh.Target(target)}
        return jh.solve(NETWORK["PROBLEM"], jh.SurrogateSearch(population=8), **options).evaluations

    def measured(run):
        counts = []
        times = [seconds(lambda s=seed: counts.append(run(s))) for seed in range(seeds)]
        return statistics.median(times), statistics.median(counts)

    target = np.inf
    their_start = seconds(lambda: theirs(0))
    target = statistics.median(
        study_of(objective, space, trials, TPESampler(seed=seeds + seed)).best_value
        for seed in range(seeds)
    )
    our_first, our_again = seconds(lambda: ours(0)), seconds(lambda: ours(0))
    (peer, their_count), (later, our_count) = measured(theirs), measured(ours)
    first = later + our_first - our_again
    print_row(
        f"Network beside TPE, s to a loss of {target:.4f} ({our_count} trainings to {their_count})",
        *(f"{figure:.3f}" for figure in (peer, later, first)),
        *(f"{ratio:.1f}" for ratio in (peer / later, (peer + their_start) / first)),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smoke test")
    quick = parser.parse_args().quick
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    new_processes(*((12, 1) if quick else (100, 5)))
    start()
    print_header("Measure", "Peer", "jaxheur", "First call", "Ratio", "Ratio of first calls")
    overhead(30 if quick else 1000)
    for sizes in [(8, 2, 5)] if quick else [(50, 10, 1000), (500, 100, 100)]:
        ask_tell(*sizes)
    for candidates in [8] if quick else [50, 300]:
        search_cv(candidates)
    network(*((1, 10) if quick else (11, 100)))


if __name__ == "__main__":
    main()
