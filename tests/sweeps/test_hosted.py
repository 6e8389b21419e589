import jax
import numpy as np

import jaxheur as jh
from jaxheur.engine.budget import Budget
from jaxheur.engine.history import Recording
from jaxheur.engine.keys import seed_words
from jaxheur.host.search import prepare_hosted
from jaxheur.store.journal import Journal
from jaxheur.sweeps.block_program import Inputs
from jaxheur.sweeps.grid import leaves_by_path
from jaxheur.sweeps.hosted import run_hosted
from jaxheur.sweeps.job import Job


def test_each_run_equals_a_solve_with_its_seed_numbers_and_data(tmp_path):
    objective = jh.PythonObjective(lambda x, centre: np.sum((x - centre) ** 2))
    problem, swarm = (
        jh.Problem(objective, jh.Box(-5, 5, dim=2), args=0.0),
        jh.PSO(population=8, inertia=0.5),
    )
    budget, inertias, centres = Budget(evaluations=30), np.array([0.2, 0.9]), np.array([1.0, 2.0])
    job = Job(problem, swarm, budget, (), None, None, Recording(None), "float64")
    leaves = leaves_by_path(prepare_hosted(problem, swarm, budget).algorithm)
    numbers = [inertias if path == ("inertia",) else np.stack([v, v]) for path, v in leaves.items()]
    inputs = Inputs(seed_words(np.arange(2)), numbers, [centres], {}, None)
    summary, history, _ = run_hosted(job, inputs)
    for seed in range(2):
        own = problem.replace(args=centres[seed]), swarm.replace(inertia=inertias[seed])
        alone = jh.solve(*own, key=seed, evaluations=30)
        np.testing.assert_array_equal(history["history"][seed], alone.history)
        assert (summary.value[seed], summary.entries["calls"][seed]) == (alone.value, alone.calls)
    first = jax.tree.map(lambda column: column[:1], inputs)
    calls = [run_hosted(job, first, Journal(tmp_path, {})).summary.entries["calls"] for _ in "12"]
    assert calls == [summary.entries["calls"][0], 0]
