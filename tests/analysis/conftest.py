import itertools

import matplotlib
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.api.sources.swept import Swept
from jaxheur.engine.history import BEST, SaveAt
from jaxheur.engine.record import Summary
from jaxheur.store.catalogue import Catalogue, Part, ProblemFacts, Rows, Scope, label_column

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")


@pytest.fixture(scope="session")
def made():
    return made_runs


def made_runs(
    results, *, maximize=False, optimum=None, grid=None, targets=None, cases=1, columns=None, **more
):
    """Runs with given results, so that a test needs no compilation.

    `results` maps (problem, algorithm) to final values, or to a dict of `value` or `history` and
    any of `x`, `dtype`, `population`, `hits`, `violation`, `status`, `generations`, `seed` and
    `standard_error`. Runs are in order of case, grid point and seed. `grid` has a list of labels,
    one a grid point, by key.
    """
    grid = {key: label_column(list(labels)) for key, labels in (grid or {}).items()}
    points = len(next(iter(grid.values()), [0]))
    parts = [
        _part(*names, given if isinstance(given, dict) else {"value": given}, cases, points)
        for names, given in results.items()
    ]
    problems, algorithms = (list(dict.fromkeys(key[i] for key in results)) for i in (0, 1))
    seeds = np.unique(np.concatenate([[0], *(part.rows.seed for part in parts)]))
    facts = {
        name: ProblemFacts(jh.Box(0, 1, dim=2), maximize, optimum, (columns or {}).get(name, {}))
        for name in problems
    }
    targets = None if targets is None else np.array(targets)
    catalogue = Catalogue(facts, dict.fromkeys(algorithms, grid), cases > 1, targets)
    scope = Scope(problems, cases, dict.fromkeys(algorithms, np.arange(points)), seeds)
    source = Swept(parts, scope, catalogue, None, **more)
    return jh.Runs(source, source.table())


def _part(problem, algorithm, given, cases, points):
    history = np.array(given["history"], float) if "history" in given else None
    value = (
        np.array(given["value"], given.get("dtype", float)) if history is None else history[:, -1]
    )
    count, population = len(value), given.get("population", 10)
    marks = np.arange(0 if history is None else history.shape[1]) + 1

    def column(name, usual):
        return np.broadcast_to(given.get(name, usual), count)

    generations, violation = column("generations", len(marks) or 10), column("violation", 0.0)
    status = np.where(violation > 0, jh.Status.INFEASIBLE, column("status", jh.Status.BUDGET))
    summary = Summary(
        values=np.array(given.get("x", np.zeros((count, 2)))),
        value=value,
        violation=violation,
        evaluations=generations * population,
        generations=generations,
        failures=np.zeros(count, int),
        status=np.where(np.isnan(value), jh.Status.FAILED, status),
        hits=np.array(given.get("hits")),
        entries={"standard_error": column("standard_error", 0)}
        if "standard_error" in given
        else {},
    )
    case, point, seed = np.indices((cases, points, count // cases // points)).reshape(3, -1)
    rows = Rows(problem, algorithm, point, case, column("seed", seed))
    save_at = SaveAt(marks, marks * population) or None
    return Part(rows, summary, 8, population, save_at, lambda: {BEST: history})


@pytest.fixture(scope="session")
def suite():
    return made_suite


def made_suite(functions, instances, algorithms, seeds=1, **more):
    """Runs shaped like BBOB's, in which each algorithm converges faster than the one before."""
    random, targets = np.random.default_rng(0), np.logspace(2, -8, 51)
    results, columns = {}, {}
    for function, instance in itertools.product(range(1, functions + 1), range(1, instances + 1)):
        name = f"f{function}_i{instance}"
        columns[name] = {"function": function, "dim": 2, "instance": instance}
        for place, algorithm in enumerate(algorithms):
            pace = (1 + place) / function * random.uniform(0.5, 1.5, (seeds, 1))
            history = 300 * np.exp(-pace * np.arange(32))
            met = history[:, :, None] <= targets
            hits = np.where(met.any(axis=1), met.argmax(axis=1) * 10 + 5, -1)
            results[name, algorithm] = {"history": history, "hits": hits}
    return made_runs(results, optimum=0.0, targets=targets, columns=columns, **more)
