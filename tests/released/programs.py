"""The calls that made the files in `62a4a9a/`. Running this with that commit writes them.

Journals know a function by its source, so do not edit the objectives.
"""

import json
import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np

import jaxheur as jh

CALLS = []
SPACE = {"rate": jh.Real(1e-6, 1, log=True), "depth": jh.Int(1, 12), "kind": jh.Choice(["a", "b"])}
BOX = [(-5, 5)] * 3


def bowl(x):
    return jnp.sum((x - 1.5) ** 2)


def loss(p):
    CALLS.append(p)
    return (np.log10(p["rate"]) + 3) ** 2 + abs(p["depth"] - 7) + (p["kind"] != "b")


def distance(x):
    CALLS.append(x)
    return float(np.sum((x - 1.5) ** 2))


def finished_sweep(out, seeds=3):
    problems = [jh.Problem(bowl, BOX, optimum=0.0), jh.problems.g06()]
    grid = {"pso.inertia": [0.4, 0.7], "ga.population": [10, 12]}
    algorithms = [jh.GA(), jh.PSO()]
    return jh.sweep(problems, algorithms, grid=grid, seeds=seeds, evaluations=300, out=out)


def killed_sweep(out):
    problem, algorithms = jh.Problem(bowl, BOX), [jh.DE(population=8), jh.PSO(population=8)]
    return jh.sweep(problem, algorithms, seeds=2, generations=400, out=out, executor=1)


def python_sweep(out):
    problem = jh.Problem(jh.PythonObjective(distance), BOX)
    return jh.sweep(problem, jh.PSO(), seeds=2, evaluations=30, out=out)


def journal(out, key=0, evaluations=40):
    return jh.minimize(jh.PythonObjective(loss), SPACE, key=key, evaluations=evaluations, out=out)


def versioned_journal(out, version="1"):
    objective = jh.PythonObjective(distance, version=version)
    return jh.minimize(objective, BOX, algorithm=jh.PSO(), key=0, evaluations=60, out=out)


SEARCHES = {
    "default": (SPACE, None, 40, loss),
    "ga": (BOX, jh.GA(), 100, distance),
    "steady_ga": (BOX, jh.GA(population=2, survival=jh.operators.Plus(6)), 40, distance),
    "long_pso": (BOX, jh.PSO(population=4), 1000, distance),
    "adaptive_pso": (BOX, jh.PSO.adaptive(), 100, distance),
    "cmaes": (BOX, jh.CMAES(), 100, distance),
}


def _save_searches(folder):
    """Each has been told three generations, and has asked for a fourth."""
    for name, (space, algorithm, evaluations, objective) in SEARCHES.items():
        search = jh.AskTell(space, algorithm, key=0, evaluations=evaluations)
        for _ in range(3):
            search.tell([objective(x) for x in search.ask()])
        asked = [objective(x) for x in search.ask()]
        search.save(folder / f"{name}.zip")
        yield name, {"told": search.result().trials["value"].tolist(), "asked": asked}


def _kill_sweep(out):
    """Ends the sweep once it has stored one part, and a checkpoint of other runs."""
    from jaxheur.sweeps import executors, resuming, work

    executors.SLICE_SECONDS, work.ROUND_SECONDS, save = 0, 1e-9, resuming._saved

    def saved(folder, store, task, catalogue):
        if task.rows.algorithm == "pso" and task.progress.done > 200:
            return []
        parts = save(folder, store, task, catalogue)
        if parts:
            raise KeyboardInterrupt
        return parts

    resuming._saved = saved
    try:
        killed_sweep(out)
    except KeyboardInterrupt:
        return jh.load(out)


def _contents(runs):
    table = runs.table.astype({"status": str}).to_dict("list")
    return {
        "table": table,
        "x": [x.tolist() for x in runs.x],
        "history": runs.history.value.tolist(),
    }


def _write(folder):
    (folder / "searches").mkdir(parents=True)
    expected = {
        "searches": dict(_save_searches(folder / "searches")),
        "journal": journal(folder / "journal").trials["value"].tolist(),
        "versioned_journal": versioned_journal(folder / "versioned_journal")
        .trials["value"]
        .tolist(),
        "finished_sweep": _contents(finished_sweep(folder / "finished_sweep")),
        "python_sweep": _contents(python_sweep(folder / "python_sweep")),
        "killed_sweep": _contents(_kill_sweep(folder / "killed_sweep")),
    }
    (folder / "expected.json").write_text(json.dumps(expected))
    for lock in folder.rglob("*.lock"):
        lock.unlink()


if __name__ == "__main__":
    _write(Path(sys.argv[1]))
