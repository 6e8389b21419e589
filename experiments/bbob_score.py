"""The BBOB score: the share of 51 targets, from 1e2 to 1e-8, that 20,000 evaluations reach."""

import numpy as np

import jaxheur as jh
from jaxheur.problems.bbob_suite import TARGETS

FUNCTIONS = range(1, 25)
INSTANCES = (1, 2, 3)
EVALUATIONS = 20_000


def share_reached(errors):
    """For each final error, the share of the targets that it meets."""
    return (np.asarray(errors)[:, None] <= np.array(TARGETS)).mean(axis=1)


def score(algorithms, grid=None, dim=10, instances=INSTANCES, seeds=1, functions=FUNCTIONS, by=()):
    """The score of each configuration, and of each group of the further columns `by`."""
    problems = [jh.problems.bbob(f, dim, instance) for f in functions for instance in instances]
    options = {"evaluations": EVALUATIONS, "history": False, "targets": False}
    runs = jh.sweep(problems, algorithms, grid=grid, seeds=seeds, **options)
    table = runs.table.assign(score=share_reached(runs.table["error"]))
    groups = table.groupby(["algorithm", *runs.grid_keys, *by], observed=True, dropna=False)
    return groups["score"].mean()
