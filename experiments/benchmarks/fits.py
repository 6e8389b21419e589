"""`minimize` at its defaults on curve fits, designs and smooth functions with few calls.

Name the parts to run: fits (with --nist, a folder of NIST's .dat files), designs, calls or first.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import jax.numpy as jnp
import numpy as np
from nist import Fit
from scipy import optimize
from timing import machine, print_header, print_row, seconds

import jaxheur as jh


def fits(options):
    print_header("Set", "Parameters", f"Solved, of {options.seeds}")
    for fit in map(Fit.read, sorted(options.nist.glob("*.dat"))):
        results = (jh.minimize(fit.squares, fit.bounds, key=key) for key in range(options.seeds))
        print_row(fit.name, len(fit.bounds), sum(fit.is_solved(result.x) for result in results))


def traced(design):
    """One of pymoo's problems as a JAX objective."""
    from pymoo import gradient
    from pymoo.problems.single import g

    def objective(x):
        out = {}
        with mock.patch.object(gradient, "active_backend", "jax"), mock.patch.object(g, "np", jnp):
            design._evaluate(x[None], out)
        value, *limits = (jnp.ravel(jnp.asarray(out[n])) if n in out else None for n in "FGH")
        return jh.Evaluation(value[0], *limits)

    return objective


def designs(options):
    from pymoo.problems import get_problem

    print_header("Problem", "Variables", f"Feasible and within 1e-4, of {options.seeds}")
    for number in options.designs:
        design, solved = get_problem(f"g{number}"), 0
        for key in range(options.seeds):
            x = jh.minimize(traced(design), jh.Box(*design.bounds()), key=key, evaluations=1e5).x
            value, below, equal = design.evaluate(x, return_values_of=["F", "G", "H"])
            is_feasible = (below <= 1e-9).all() and (np.abs(equal) <= 1e-4 + 1e-9).all()
            solved += bool(is_feasible and value[0] <= np.min(design.pareto_front()) + 1e-4)
        print_row(f"g{number:02}", design.n_var, solved)


def rosenbrock(y):
    return optimize.rosen(y + 1)


def ellipsoid(y):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(len(y), len(y))))[0]
    return np.geomspace(1, 1e4, len(y)) @ (rotation @ y) ** 2


def rastrigin(y):
    return np.sum(y**2 + 10 - 10 * np.cos(2 * np.pi * y))


def levy(y):
    w = y / 2
    middle = np.sum(w[:-1] ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2))
    return np.sin(np.pi * w[0]) ** 2 + middle + w[-1] ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)


FEW_CALLS = [
    ("Sphere", lambda y: y @ y, 3),
    ("Rosenbrock", rosenbrock, 2),
    ("Rosenbrock", rosenbrock, 5),
    ("Rotated ellipsoid", ellipsoid, 8),
    ("Rastrigin", rastrigin, 2),
    ("Levy", levy, 4),
]


def errors(function, dim, key):
    """COBYQA's error after 100 and 300 calls, and `minimize`'s with 200, 300 and 600."""
    shift, bounds, seen = np.random.default_rng(key).uniform(-2, 2, dim), [(-5, 5)] * dim, []

    def shifted(x):
        seen.append(function(x - shift))
        return seen[-1]

    settings = {"maxfev": 300, "final_tr_radius": 1e-12}
    optimize.minimize(shifted, np.zeros(dim), method="COBYQA", bounds=bounds, options=settings)
    peer, objective = [min(seen[:100]), min(seen)], jh.PythonObjective(shifted)
    ours = (jh.minimize(objective, bounds, key=key, evaluations=n) for n in (200, 300, 600))
    return [*peer, *(result.value for result in ours)]


def calls(options):
    columns = ["COBYQA, 100", "COBYQA, 300", *(f"`minimize`, {n}" for n in (200, 300, 600))]
    print_header("Median error, by calls", *columns)
    for name, function, dim in FEW_CALLS:
        medians = np.median([errors(function, dim, key) for key in range(options.shifts)], axis=0)
        print_row(f"{name}, {dim}", *(f"{median:.2g}" for median in medians))


def small_fit(library):
    """The seconds that one call takes on a decay with three parameters."""
    t, bounds = np.linspace(0, 10, 40), [(0, 10), (0, 5), (-2, 2)]
    y = 2.5 * np.exp(-0.7 * t) + 0.3 + 0.01 * np.sin(37 * t)

    def squares(xp):
        return lambda p: xp.sum((p[0] * xp.exp(-p[1] * t) + p[2] - y) ** 2)

    if library == "scipy":
        evolve = optimize.differential_evolution
        return seconds(lambda: evolve(squares(np), bounds, tol=1e-12, rng=0))
    minimize = jh.minimize
    return seconds(lambda: minimize(squares(jnp), bounds, key=0))


def first(options):
    def in_new_process(library, cache):
        command = [sys.executable, "-c", f"import fits; print(fits.small_fit({library!r}))"]
        environment = os.environ | {"JAXHEUR_CACHE": cache}
        here = Path(__file__).parent
        return float(subprocess.check_output(command, cwd=here, env=environment))

    def trial():
        with tempfile.TemporaryDirectory() as cache:
            return [in_new_process(library, cache) for library in ("jaxheur", "jaxheur", "scipy")]

    print_header("First process", "Second process", "SciPy's differential_evolution")
    print_row(*(f"{time:.2f} s" for time in np.median([trial() for _ in range(3)], axis=0)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fits, designs, calls, first)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--nist", type=Path, default=Path("nist"))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--shifts", type=int, default=11)
    parser.add_argument("--designs", type=int, nargs="+", default=range(1, 25))
    options = parser.parse_args()
    print(machine())
    for name in options.parts:
        parts[name](options)
