import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxheur as jh
from jaxheur.core import precision, progress_bar
from jaxheur.engine.objective import trace_all
from jaxheur.problems import bbob_formulas
from jaxheur.sweeps import job, plan, request

BOX = jh.Box(-5, 5, dim=2)
PROBLEM = jh.problems.rastrigin(shift=1.0)
PSO = jh.PSO(population=20)


def distance(x, centre):
    return jnp.sum((x - centre) ** 2)


def test_the_table_crosses_problems_algorithms_grid_and_seeds():
    problems = [PROBLEM, jh.problems.rastrigin(shift=-2.0)]
    algorithms = {"a": PSO, "b": PSO.replace(social=1)}
    grid = {"a.inertia": [0.4, 0.6], "population": [20, 8]}
    runs = jh.sweep(problems, algorithms, seeds=[5, 2], grid=grid, generations=40)
    table = runs.table
    assert list(table)[:6] == ["problem", "algorithm", "a.inertia", "population", "seed", "value"]
    assert table["algorithm"].tolist() == (["a"] * 8 + ["b"] * 4) * 2
    assert table["seed"].tolist() == [5, 2] * 12
    assert table["a.inertia"].fillna(0).tolist() == ([0.4] * 4 + [0.6] * 4 + [0] * 4) * 2
    assert (table["evaluations"] == 40 * table["population"]).all()
    assert (table["status"] == jh.Status.BUDGET).all()
    assert len(runs.summary()) == 12
    for row in range(len(runs)):
        assert problems[row // 12](runs.x[row]) == pytest.approx(table["value"][row], abs=1e-4)
    np.testing.assert_array_equal(runs.history.value[:, -1], table["value"])
    np.testing.assert_array_equal(runs.history.evaluations[:, -1], table["evaluations"])
    assert runs.best(by="problem")["value"].tolist() == [
        table["value"][:12].min(),
        table["value"][12:].min(),
    ]


def test_a_grid_row_is_the_run_with_those_settings_and_compiles_nothing(compilations):
    plain = jh.sweep(PROBLEM, PSO.replace(inertia=0.25, social=2), seeds=[3], generations=40)
    grid = {"inertia": np.linspace(0, 0.99, 100), "social": np.arange(100) / 25}
    listed = pd.DataFrame({"social": [1, 2], "inertia": [0.3, 0.25]})
    with compilations() as compiled:
        product = jh.sweep(PROBLEM, PSO, seeds=[3], generations=40, grid=grid)
        explicit = jh.sweep(PROBLEM, PSO, seeds=4, generations=40, grid=listed)
    assert compiled == []
    assert (len(product), len(explicit)) == (10_000, 8)
    np.testing.assert_array_equal(product.history.value[2550], plain.history.value[0])
    np.testing.assert_array_equal(explicit.history.value[7], plain.history.value[0])


def test_a_number_that_a_default_depends_on_is_not_swept_blindly():
    class Doubling(jh.RandomSearch):
        step: float = 1.0
        double: float = None

        def configure(self, spec):
            return super().configure(spec).replace(double=2 * self.step)

        def ask(self, key, state, context):
            return jnp.full((self.population, 2), self.double), state

    problem = jh.Problem(lambda x: jnp.abs(x - 1).min() * jnp.abs(x - 3).min(), BOX)
    runs = jh.sweep(problem, Doubling(), grid={"step": [0.5, 1.5]}, generations=2)
    assert runs.x.tolist() == [[1, 1], [3, 3]]


def test_each_case_has_its_own_data_and_start_and_a_failed_one_harms_no_other():
    centres = np.random.default_rng(0).uniform(-4, 4, (6, 2))

    def fit(cases, x0, generations):
        return jh.sweep(
            jh.Problem(distance, BOX), PSO, cases=cases, x0=x0, seeds=3, generations=generations
        )

    sound = fit(centres, 0 * centres, 90)
    np.testing.assert_allclose(sound.x[sound.best(by="case").index], centres, atol=1e-3)
    assert (fit(centres, centres, 90).history.value[:, 0] == 0).all()
    mixed = fit(np.where(np.arange(6)[:, None] == 2, np.nan, centres), 0 * centres, 90)
    failed = mixed.table["case"] == 2
    assert ((mixed.table["status"] == jh.Status.FAILED) == failed).all()
    pd.testing.assert_frame_equal(mixed.table[~failed], sound.table[~failed])
    assert mixed.summary()["worst"].item() == np.inf


def test_a_seed_draws_the_same_candidates_and_noise_alone_and_in_a_sweep():
    problem = jh.Problem(lambda x, key: x[0] + jax.random.normal(key), BOX, noisy=True)
    options = {"generations": 3, "history": "populations"}
    swept = jh.sweep(problem, PSO, seeds=8, **options).history
    alone = jh.solve(problem, PSO, key=jax.random.key(7), **options).history
    np.testing.assert_allclose(swept.population[7], alone.population, atol=1e-5)
    np.testing.assert_allclose(swept.population_value[7], alone.population_value, atol=1e-5)
    noise = (swept.population_value - swept.population[..., 0]).ravel()
    assert noise.std() == pytest.approx(1, abs=0.1)
    assert len(np.unique(noise)) == len(noise)


@pytest.mark.parametrize(
    "algorithm", [jh.PSO(population=50), jh.GA(population=50)], ids=["pso", "ga"]
)
def test_bits_depend_on_neither_threads_nor_slots_nor_recording(algorithm, precision):
    problem, options = (
        jh.problems.ackley(dim=10, shift=3),
        {"generations": 70, "precision": precision},
    )
    one = jh.sweep(problem, algorithm, seeds=150, executor=1, **options)
    two = jh.sweep(problem, algorithm, seeds=list(range(150))[::-1], executor=2, **options)
    assert one.x.dtype == precision
    np.testing.assert_array_equal(one.x, two.x[::-1])
    replayed = one.replay(77, history="populations" if precision == "float32" else "full")
    np.testing.assert_array_equal(replayed.x, one.x[77])
    np.testing.assert_array_equal(
        replayed.history.value[one.history.generations[77] - 1], one.history.value[77]
    )


def test_finished_runs_give_up_their_slots_and_change_nothing(monkeypatch):
    spent, call = [], job.BlockProgram.__call__

    def counting(code, shared, inputs, runs, done, window):
        spent.append(len(inputs.words) * (window.generations[-1] - done))
        return call(code, shared, inputs, runs, done, window)

    monkeypatch.setattr(job.BlockProgram, "__call__", counting)
    problem = jh.Problem(lambda x, floor: distance(x, 1.0) + floor, BOX)
    floors = 1.0 * (np.arange(10) == 0)
    options = {"cases": floors, "generations": 1000, "stop": jh.Target(1e-3), "executor": 2}
    runs = jh.sweep(problem, jh.PSO(population=50), seeds=400, **options)
    assert (runs.table["generations"] == 1000).mean() == 0.1
    assert sum(spent) < 0.3 * 4000 * 1000
    np.testing.assert_array_equal(runs.history.value[:, -1], runs.table["value"])
    for row in (5, 3999):
        assert runs.replay(row, history=True).generations == runs.table["generations"][row]


def test_a_heavy_objective_gets_small_blocks_and_is_evaluated_in_pieces():
    def heavy(x, data):
        return jnp.mean((data[:, None] - x) ** 2)

    problem = jh.Problem(heavy, BOX, args=np.full(2_000_000, 1.5))
    with precision.using("float64"):
        [group] = plan.plan(request.Request.of(problem, PSO, seeds=100, generations=2))
    assert group.block == 1
    assert group.job.cost_estimate.largest <= 2**23
    runs = jh.sweep(problem, PSO.replace(population=5), generations=2, x0=[1, 2])
    assert runs.table["value"][0] == pytest.approx(np.mean((runs.x[0] - 1.5) ** 2), rel=1e-4)


def test_the_budget_may_depend_on_the_problem_and_progress_is_shown(monkeypatch, capsys):
    monkeypatch.setattr(progress_bar, "DELAY_SECONDS", 0)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    runs = jh.sweep(PROBLEM, PSO, seeds=9, evaluations=lambda p: 401 * p.space.dim, progress=True)
    assert (runs.table["evaluations"] == 802).all()
    assert "9 of 9" in capsys.readouterr().err


def test_every_local_device_is_used_and_gives_the_same_bits():
    program = """
import jax, numpy as np
jax.config.update("jax_num_cpu_devices", 3)
import jaxheur as jh
from jaxheur.sweeps.block_program import BlockProgram
used, call = set(), BlockProgram.__call__
def watching(*arguments):
    result = call(*arguments)
    used.update(result[1].value.devices())
    return result
BlockProgram.__call__ = watching
arguments = jh.problems.sphere(shift=1), jh.PSO()
spread = jh.sweep(*arguments, seeds=3000, generations=30)
assert used == set(jax.devices()), used
assert np.array_equal(spread.x, jh.sweep(*arguments, seeds=3000, generations=30, executor=1).x)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"inertai": [1]}}, "Did you mean 'inertia'"),
        ({"grid": {"inertia": []}}, r"grid\['inertia'\] is empty"),
        ({"grid": {"inertia": 0.5}}, "must be a list"),
        ({"grid": {"social": [1, -1, 2]}}, "PSO.social"),
        ({"grid": {"social": [1, np.nan, 2]}}, "PSO.social"),
        ({"grid": dict.fromkeys(["inertia", "social", "cognitive"], range(999))}, "grid points"),
        ({"seeds": 0}, "seeds"),
        ({"seeds": [1, 1]}, "twice"),
        ({"seeds": [-1]}, "seeds must be"),
        ({"precision": "double"}, "Unknown precision"),
        ({"cases": [[1, 2], [3]]}, "Pad them"),
        ({"cases": {"a": np.ones(2), "b": np.ones(3)}}, "first axes"),
        ({"executor": "dask"}, "executor must be"),
        ({"seeds": 10**6, "generations": 10**6, "history": "full"}, r"[\d,.]+ GB.*Lower history"),
    ],
)
def test_mistakes_raise_before_any_work(options, message, compilations):
    with compilations() as compiled, pytest.raises(ValueError, match=message):
        jh.sweep(PROBLEM, PSO, **{"generations": 40} | options)
    assert compiled == []


def test_a_python_objective_is_swept_stored_resumed_and_replayed(tmp_path):
    calls = []

    def slow(x, centre):
        calls.append(x)
        if len(calls) == 50:
            raise KeyboardInterrupt
        return float(np.sum((x - centre) ** 2))

    problem, swarm = jh.Problem(jh.PythonObjective(slow), BOX), jh.PSO(population=8)
    options = {"cases": [1.0, 2.0], "grid": {"inertia": [0.2, 0.5]}, "evaluations": 30}
    with pytest.raises(KeyboardInterrupt):
        jh.sweep(problem, swarm, **options, out=tmp_path)
    runs = jh.sweep(problem, swarm, **options, out=tmp_path)
    assert len(calls) <= 4 * 30 + 1 + 4  # One is cut short, and four check the function.
    alone = jh.solve(problem.replace(args=2.0), swarm.replace(inertia=0.5), key=0, evaluations=30)
    assert jh.load(tmp_path).table["value"][3] == alone.value == runs.replay(3).value


@pytest.mark.parametrize(
    "algorithm", [jh.PSO(population=20), jh.GA(population=13)], ids=["pso", "ga"]
)
def test_small_runs_that_lie_side_by_side_are_those_that_solve_makes(algorithm):
    problem = jh.problems.sphere(dim=3, shift=1.5)
    with precision.using("float64"):
        [group] = plan.plan(request.Request.of(problem, algorithm, seeds=70, generations=5))
    assert group.job.loop.is_narrow and group.block >= 32
    runs = jh.sweep(problem, algorithm, seeds=70, generations=5)
    for seed in (0, 37, 69):
        alone = jh.solve(problem, algorithm, key=seed, generations=5)
        np.testing.assert_allclose(runs.x[seed], alone.x, atol=1e-4)
        assert runs.replay(seed).value == runs.table["value"][seed]


class Wanderer(jh.RandomSearch):
    """Draws from keys of its own, which it keeps in its state."""

    def init(self, key, x, cost, context):
        return jax.random.split(key)

    def ask(self, key, state, context):
        return context.space.sample(state[0], self.population), jax.random.split(state[1])


@pytest.mark.parametrize("wrap", [lambda f: f, jh.PythonObjective], ids=["traced", "python"])
def test_a_state_may_hold_keys(wrap):
    problem = jh.Problem(wrap(lambda x: x[0]), [(0, 1)])
    options = {"generations": 6, "stop": jh.Target(0.02)}
    runs = jh.sweep(problem, Wanderer(population=4), seeds=3, **options)
    alone = jh.solve(problem, Wanderer(population=4), key=2, **options)
    replayed = runs.replay(2)
    assert replayed.value == alone.value
    assert (replayed.state.search == alone.state.search).all()


class Counter(jh.RandomSearch):
    """Its state is the number of its generations."""

    def init(self, key, x, cost, context):
        return 1

    def tell(self, key, state, x, cost, context):
        return state + 1

    def counts(self, state):
        return {"told": state}


def test_the_counts_of_a_run_stop_with_it():
    problem = jh.Problem(lambda x: x[0], [(0, 1)])
    runs = jh.sweep(problem, Counter(population=2), seeds=40, generations=50, stop=jh.Target(0.05))
    assert runs.table["generations"].nunique() > 5
    assert runs.table["told"].tolist() == runs.table["generations"].tolist()


def test_a_helper_that_many_problems_share_is_traced_once(monkeypatch):
    traces, times = [], bbob_formulas._times
    monkeypatch.setattr(bbob_formulas, "_times", lambda *a: traces.append(1) or times(*a))

    def count(instances):
        jax.clear_caches()
        traces.clear()
        trace_all([jh.problems.bbob(3, 7, instance) for instance in instances], None)
        return len(traces)

    assert count([1, 2, 3, 4]) == count([1]) > 0
