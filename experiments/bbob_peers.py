"""Other libraries' optimisers, at their default settings, on BBOB as `ioh` evaluates it."""

import functools
import math

import cma
import ioh
import numpy as np
import pygmo
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.core.problem import Problem
from pymoo.optimize import minimize

BOUND = 5.0


def final_error(peer, function, dim, instance, evaluations):
    """The least error among the first `evaluations` of one run."""
    problem, values = ioh.get_problem(function, instance, dim), []

    def objective(x):
        values.append(problem(x))
        return values[-1]

    PEERS[peer](objective, dim, evaluations, seed=100 * function + instance)
    return np.hstack(values)[:evaluations].min() - problem.optimum.y


def run_pymoo(kind, objective, dim, evaluations, seed):
    class Wrapped(Problem):
        def _evaluate(self, x, out, *args, **kwargs):
            out["F"] = np.array(objective(x))

    problem = Wrapped(n_var=dim, n_obj=1, xl=-BOUND, xu=BOUND)
    minimize(problem, kind(), ("n_eval", evaluations), seed=seed)


def evolve(algorithm, population, objective, dim, seed):
    class Wrapped:
        def fitness(self, x):
            return [objective(x)]

        def get_bounds(self):
            return [-BOUND] * dim, [BOUND] * dim

    pygmo.algorithm(algorithm).evolve(pygmo.population(Wrapped(), population, seed=seed))


def run_pygmo(kind, population, objective, dim, evaluations, seed, **settings):
    algorithm = kind(gen=evaluations // population, seed=seed, **settings)
    evolve(algorithm, population, objective, dim, seed)


def run_annealing(objective, dim, evaluations, seed):
    # Each temperature takes 10 adjustments of the range, of 10 moves in each variable.
    temperatures = math.ceil(evaluations / (100 * dim))
    algorithm = pygmo.simulated_annealing(10.0, 1e-6, temperatures, 10, 10, seed=seed)
    evolve(algorithm, 1, objective, dim, seed)


def run_bipop(objective, dim, evaluations, seed):
    start = functools.partial(np.random.default_rng(seed).uniform, -4, 4, dim)
    options = {"bounds": [-BOUND, BOUND], "maxfevals": evaluations, "seed": seed, "verbose": -9}
    cma.fmin2(objective, start, 2.0, options, restarts=9, bipop=True)


PEERS = {
    "pygmo GA": functools.partial(run_pygmo, pygmo.sga, 50),
    "pygmo PSO": functools.partial(run_pygmo, pygmo.pso, 40),
    "pygmo SA": run_annealing,
    # Its default tolerances would stop it short of the last targets.
    "pygmo self-adaptive DE": functools.partial(run_pygmo, pygmo.sade, 40, ftol=0, xtol=0),
    "pymoo GA": functools.partial(run_pymoo, GA),
    "pymoo PSO": functools.partial(run_pymoo, PSO),
    "pycma BIPOP": run_bipop,
}
