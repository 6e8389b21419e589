"""Median hypervolumes after 25,000 evaluations, with objectives scaled from ideal to nadir.

Pass --pymoo for pymoo's algorithms in place of jaxheur's, or --pymoo MOEAD for one of them.
"""

import sys

import joblib
import moocore
import numpy as np
from timing import print_header, print_row

import jaxheur as jh
from jaxheur.algorithms.defaults import directions

EVALUATIONS, SEEDS = 25_000, 5
ALGORITHMS = ("NSGA2", "NSGA3", "SMSEMOA", "MOEAD", "SMPSO")
P = jh.problems
# Each problem, its name and arguments in pymoo, its ideal and its nadir.
PROBLEMS = [
    (P.zdt(1), ("zdt1", {}), 0, 1),
    (P.zdt(2), ("zdt2", {}), 0, 1),
    (P.zdt(3), ("zdt3", {}), (0, -0.773369), (0.851833, 1)),
    (P.zdt(4), ("zdt4", {}), 0, 1),
    (P.zdt(6), ("zdt6", {}), (0.280775, 0), (1, 0.921165)),
    (P.dtlz(1), ("dtlz1", {}), 0, 0.5),
    (P.dtlz(2), ("dtlz2", {}), 0, 1),
    (P.dtlz(7), ("dtlz7", {}), (0, 0, 2.614009), (0.859401, 0.859401, 6)),
    (P.dtlz(2, objectives=5), ("dtlz2", {"n_obj": 5}), 0, 1),
    (P.wfg(4), ("wfg4", {"n_var": 24, "n_obj": 3, "k": 4}), 0, (2, 4, 6)),
    (P.wfg(9), ("wfg9", {"n_var": 24, "n_obj": 3, "k": 4}), 0, (2, 4, 6)),
    (P.bnh(), ("bnh", {}), (0, 4), (136, 50)),
    (P.osy(), ("osy", {}), (-274, 4), (-42, 76)),
    (P.tnk(), ("tnk", {}), 0.041664, 1.03845),
    (
        P.welded_beam(objectives=2),
        ("welded_beam", {}),
        (2.380956, 4.3904e-4),
        (36.420885, 0.01575916),
    ),
]


def our_fronts(name, problem, _):
    runs = jh.sweep(
        problem, getattr(jh, name)(), seeds=SEEDS, evaluations=EVALUATIONS, history=False
    )
    return [runs.front(row).values for row in range(SEEDS)]


def pymoo_front(name, objectives, recipe, seed):
    from pymoo.algorithms.moo import moead, nsga2, nsga3, sms
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem
    from pymoo.util.ref_dirs import get_reference_directions

    weights = get_reference_directions("das-dennis", objectives, n_points=directions(objectives))
    algorithm = {
        "NSGA2": nsga2.NSGA2,
        "NSGA3": lambda: nsga3.NSGA3(weights),
        "SMSEMOA": sms.SMSEMOA,
        "MOEAD": lambda: moead.MOEAD(weights),
    }[name]()
    return minimize(
        get_problem(recipe[0], **recipe[1]), algorithm, ("n_eval", EVALUATIONS), seed=seed
    ).F


def pymoo_fronts(name, problem, recipe):
    if (name == "MOEAD" and problem.constrained) or (name == "SMSEMOA" and problem.objectives > 3):
        return None
    run = joblib.delayed(pymoo_front)
    return joblib.Parallel(-1)(run(name, problem.objectives, recipe, seed) for seed in range(SEEDS))


def median_volume(fronts, ideal, nadir):
    scaled = [(front - np.array(ideal)) / np.subtract(nadir, ideal) for front in fronts]
    return np.median([moocore.hypervolume(unit, [1.1] * unit.shape[1]) for unit in scaled])


if __name__ == "__main__":
    is_peer = "--pymoo" in sys.argv
    names = [name for name in ALGORITHMS if name in sys.argv] or ALGORITHMS[: 4 if is_peer else 5]
    print_header("Problem", *names)
    for problem, recipe, *scale in PROBLEMS:
        found = ((pymoo_fronts if is_peer else our_fronts)(n, problem, recipe) for n in names)
        print_row(problem.name, *(f"{median_volume(f, *scale):.4f}" if f else "" for f in found))
