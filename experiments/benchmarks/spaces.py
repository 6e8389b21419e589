"""Sweeps of the default GA on binary, permutation, mixed and constrained problems, beside pymoo.

Both get the same population and evaluations. jaxheur is timed over the whole `jh.sweep` call, table
included. pymoo runs its GA with the operators that its manual gives for each kind of variable, on
one core, and is credited with that speed on every core. It calls the same compiled objective, once
a generation. Pass --quick for a smoke test.
"""

import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core import variable
from pymoo.core.mixed import MixedVariableGA
from pymoo.core.problem import Problem
from pymoo.operators.crossover.ox import OrderCrossover
from pymoo.operators.crossover.pntx import TwoPointCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.mutation.inversion import InversionMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling, PermutationRandomSampling
from pymoo.optimize import minimize
from timing import print_header, print_row, side_by_side, start

import jaxheur as jh
from jaxheur.sweeps.cores import cores

QUICK = "--quick" in sys.argv
SEEDS, PEER_SEEDS, EVALUATIONS = (16, 1, 200) if QUICK else (1024, 11, 5000)
POPULATION = 50


def mixed():
    """Four reals, four integers and four choices. Each choice moves the best value of its real."""
    penalties, centres = np.array([2, 0, 3, 1, 4.0]), np.array([-3, 1.7, 4, -1, 2.5])

    def objective(x):
        return sum(
            (x[f"real{i}"] - jnp.asarray(centres)[x[f"choice{i}"]]) ** 2
            + jnp.asarray(penalties)[x[f"choice{i}"]]
            + jnp.abs(x[f"int{i}"] - 7 * i - 3) / 4
            for i in range(4)
        )

    kinds = {"real": jh.Real(-5, 5), "int": jh.Int(0, 30), "choice": jh.Choice(range(5))}
    space = jh.Space({f"{name}{i}": kind for name, kind in kinds.items() for i in range(4)})
    return jh.Problem(objective, space, optimum=0, name="mixed")


def peer_variable(parameter):
    if isinstance(parameter, jh.Choice):
        return variable.Choice(options=list(parameter.options))
    kind = variable.Integer if isinstance(parameter, jh.Int) else variable.Real
    return kind(bounds=(parameter.lower, parameter.upper))


class PeerProblem(Problem):
    """One of our problems, for pymoo."""

    def __init__(self, problem):
        space, sign = problem.space, -1 if problem.maximize else 1
        args = () if problem.args is None else (problem.args,)

        def outcome(x):
            found = {"F": sign * problem(x)}
            if problem.inequality:
                found["G"] = jnp.atleast_1d(problem.inequality(x, *args))
            return found

        self.space, self.outcomes = space, jax.jit(jax.vmap(outcome))
        constraints = outcome(space.candidate(space.lower))["G"].size if problem.inequality else 0
        if space.kind == "mixed":
            variables = {name: peer_variable(p) for name, p in space.parameters.items()}
            super().__init__(vars=variables, n_ieq_constr=constraints)
        else:
            super().__init__(space.dim, n_ieq_constr=constraints, xl=space.lower, xu=space.upper)

    def _evaluate(self, x, out, *args, **kwargs):
        if self.space.kind == "mixed":
            x = {name: np.array([point[name] for point in x]) for name in self.space.names}
        out.update({name: np.array(value, float) for name, value in self.outcomes(x).items()})


def peer_ga(kind):
    if kind == "mixed":
        return MixedVariableGA(POPULATION)
    operators = {
        "binary": (BinaryRandomSampling(), TwoPointCrossover(), BitflipMutation()),
        "permutation": (PermutationRandomSampling(), OrderCrossover(), InversionMutation()),
        "real": (),
    }
    names = ("sampling", "crossover", "mutation")
    return GA(POPULATION, **dict(zip(names, operators[kind], strict=False)))


def peer_sweep(problem):
    """pymoo's runs a second on all cores, and the value of each run; NaN if it is infeasible."""
    peer = PeerProblem(problem)

    def run(seed, evaluations):
        found = minimize(peer, peer_ga(problem.space.kind), ("n_eval", evaluations), seed=seed).F
        return np.nan if found is None else found[0] * (-1 if problem.maximize else 1)

    run(0, 2 * POPULATION)
    start = time.perf_counter()
    values = np.array([run(seed, EVALUATIONS) for seed in range(PEER_SEEDS)])
    return PEER_SEEDS / (time.perf_counter() - start) * cores(), values


def our_sweep(problem):
    """The same for jaxheur."""

    def call():
        algorithm = jh.GA(population=POPULATION)
        table = jh.sweep(problem, algorithm, seeds=SEEDS, evaluations=EVALUATIONS).table
        return table["value"].where(table.get("feasible", table["value"].notna())).to_numpy()

    values = call()
    return SEEDS / side_by_side(call, repeats=3)[0], values


def median(problem, values):
    return np.median(np.where(np.isnan(values), -np.inf if problem.maximize else np.inf, values))


if __name__ == "__main__":
    workloads = [
        ("Binary", jh.problems.leading_ones(100)),
        ("Binary", jh.problems.knapsack(100)),
        ("Permutation", jh.problems.tsp(np.random.RandomState(1).rand(50, 2))),
        ("Mixed", mixed()),
        ("Constrained", jh.problems.g01()),
        ("Constrained", jh.problems.welded_beam()),
    ]
    start()
    print_header(
        *("Kind", "Problem", "jaxheur, runs/s", "pymoo, runs/s", "Ratio"),
        *("Median, jaxheur", "Median, pymoo", "Better is"),
    )
    for kind, problem in workloads:
        (speed, values), (peer_speed, peer_values) = our_sweep(problem), peer_sweep(problem)
        print_row(
            *(kind, f"{problem.name}, {problem.space.dim} variables"),
            *(f"{speed:,.0f}", f"{peer_speed:.1f}", f"{speed / peer_speed:,.0f}"),
            *(f"{median(problem, found):.5g}" for found in (values, peer_values)),
            "higher" if problem.maximize else "lower",
        )
