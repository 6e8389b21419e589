"""Default algorithms on the constrained problems: 30 runs of 100,000 evaluations each."""

import jax.numpy as jnp
import numpy as np

import jaxheur as jh

INEQUALITIES = ["g01", "g04", "g06", "g08", "welded_beam", "pressure_vessel", "tension_spring"]


def _g13_equalities(x):
    return jnp.sum(x**2) - 10, x[1] * x[2] - 5 * x[3] * x[4], x[0] ** 3 + x[1] ** 3 + 1


# From CEC 2006. The optima are those within the tolerance of 1e-4.
EQUALITIES = {
    "g03": jh.Problem(
        lambda x: -jnp.prod(10**0.5 * x),
        jh.Box(0, 1, dim=10),
        equality=lambda x: jnp.sum(x**2) - 1,
        optimum=-1.0005001,
    ),
    "g11": jh.Problem(
        lambda x: x[0] ** 2 + (x[1] - 1) ** 2,
        jh.Box(-1, 1, dim=2),
        equality=lambda x: x[1] - x[0] ** 2,
        optimum=0.7499,
    ),
    "g13": jh.Problem(
        lambda x: jnp.exp(jnp.prod(x)),
        [(-2.3, 2.3)] * 2 + [(-3.2, 3.2)] * 3,
        equality=_g13_equalities,
        optimum=0.0539415,
    ),
}


def problems():
    return {name: getattr(jh.problems, name)() for name in INEQUALITIES} | EQUALITIES


def excesses(problem, algorithm, seeds=30, evaluations=100_000):
    """How far each run ends above the optimum, as a share of it; infinite if it is infeasible."""
    table = jh.sweep(problem, algorithm, seeds=seeds, evaluations=evaluations, history=False).table
    return np.where(table["feasible"], table["error"] / abs(problem.optimum), np.inf)


def cell(excess):
    feasible, close = np.isfinite(excess).sum(), (excess < 0.01).sum()
    return f"{feasible}, {close}, {max(np.median(excess), 0):.2%}"


if __name__ == "__main__":
    algorithms = {
        "GA()": jh.GA(),
        "PSO()": jh.PSO(),
        "PSO.adaptive()": jh.PSO.adaptive(),
        "CMAES()": jh.CMAES(),
    }
    print("Feasible runs, runs within 1% of the optimum, and the median's excess over it.\n")
    print(f"| Problem | {' | '.join(f'`{name}`' for name in algorithms)} |")
    print("| --- " * (1 + len(algorithms)) + "|")
    for name, problem in problems().items():
        cells = (cell(excesses(problem, algorithm)) for algorithm in algorithms.values())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
