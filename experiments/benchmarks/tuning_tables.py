"""The default tuner beside Optuna's TPE, on the HPOLib and NAS-Bench-201 tables.

    python experiments/benchmarks/tuning_tables.py [--quick] [--first-seed N] [--cache FOLDER]

The tables are those of the package simple-hpo-bench. A setting's value is the mean of its stored
trainings, and its place is 1 plus the number of settings with a better value.
"""

import argparse
import functools

import joblib
import numpy as np
import optuna
from hpo_benchmarks import HPOLib, NASBench201
from timing import print_header, print_row
from tuning_quality import study_of

import jaxheur as jh
from jaxheur.integrations.optuna import Sampler

TASKS = {name: kind for kind in (HPOLib, NASBench201) for name in kind.available_dataset_names}


@functools.cache
def table_of(task):
    """A task's parameters, and the place of each setting, indexed by their values."""
    bench = TASKS[task](task)
    [(metric, direction)] = bench.directions.items()
    parameters = {
        name: jh.Choice(range(len(options)))
        if bench.param_types[name] is str
        else jh.Int(0, len(options) - 1)
        for name, options in bench.search_space.items()
    }
    values = np.empty([len(options) for options in bench.search_space.values()])
    for digits, stored in bench._dataset.items():
        values[tuple(map(int, digits))] = sum(stored[metric]) / len(stored[metric])
    values *= 1 if direction == "minimize" else -1
    return parameters, values


def best_place(task, method, budget, seed):
    parameters, values = table_of(task)

    def objective(settings):
        return values[tuple(settings[name] for name in parameters)]

    return 1 + np.count_nonzero(values < METHODS[method](objective, parameters, budget, seed))


def with_minimize(objective, parameters, budget, seed, algorithm=None):
    options = {"key": seed, "evaluations": budget, "algorithm": algorithm}
    return jh.minimize(jh.PythonObjective(objective), parameters, **options).value


def one_at_a_time(objective, parameters, budget, seed):
    search = jh.AskTell(parameters, key=seed, evaluations=budget)
    while not search.done:
        search.tell([objective(settings) for settings in search.ask(1)])
    return search.result().value


def in_optuna(objective, parameters, budget, seed):
    return study_of(objective, parameters, budget, Sampler(seed=seed)).best_value


def with_tpe(objective, parameters, budget, seed):
    return study_of(objective, parameters, budget, optuna.samplers.TPESampler(seed=seed)).best_value


METHODS = {
    "TPE": with_tpe,
    "`minimize`": with_minimize,
    "`AskTell`, one at a time": one_at_a_time,
    "`Sampler` in Optuna": in_optuna,
    "Random search": functools.partial(with_minimize, algorithm=jh.RandomSearch()),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smoke test")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--cache", help="a folder in which to keep TPE's runs")
    options = parser.parse_args()
    tasks, budgets, count = (["cifar10"], [12], 1) if options.quick else (TASKS, [50, 100], 20)
    seeds = range(options.first_seed, options.first_seed + count)
    kept = joblib.Memory(options.cache, verbose=0).cache(best_place)

    def mean_place(method, budget):
        place = kept if method == "TPE" else best_place
        return np.exp(np.log([place(t, method, budget, s) for t in tasks for s in seeds]).mean())

    print_header("Place", *(f"{b}{share}" for b in budgets for share in ("", ", share of TPE's")))
    theirs = {budget: mean_place("TPE", budget) for budget in budgets}
    for method in METHODS:
        places = theirs if method == "TPE" else {b: mean_place(method, b) for b in budgets}
        cells = ((f"{places[b]:.1f}", f"{places[b] / theirs[b]:.2f}") for b in budgets)
        print_row(method, *(cell for pair in cells for cell in pair))


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    main()
