"""`Evaluation`, `metrics=` and `history=` at chosen counts, in every interface."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import jaxheur as jh

BOX = jh.Box(-5, 5, dim=3)
both = pytest.mark.parametrize("wrap", [lambda f: f, jh.PythonObjective], ids=["jax", "python"])


def bowl(x):
    return ((x - 1) ** 2).sum()


def simulate(x):
    info = {"drag": 2 * x[0], "profile": x[::-1], "stalls": x[1] > 0, "error": x[2]}
    return jh.Evaluation(bowl(x), inequality=2 - x[0], info=info)


def spread(now):
    return now.x.std(axis=0).mean()


@both
def test_one_call_gives_the_same_run_as_separate_functions(wrap):
    algorithm = jh.PSO(inertia=0.6, cognitive=1.5, social=1.5, max_velocity=0.4)
    options = {"algorithm": algorithm, "key": 1, "evaluations": 900}
    one = jh.minimize(wrap(simulate), BOX, **options)
    two = jh.minimize(wrap(bowl), BOX, inequality=lambda x: 2 - x[0], **options)
    np.testing.assert_allclose(one.history.value, two.history.value, rtol=1e-9)
    assert one.x == pytest.approx([2, 1, 1], abs=0.1)
    assert (one.info["drag"], one.info["stalls"]) == (2 * one.x[0], True)
    np.testing.assert_array_equal(one.info["profile"], one.x[::-1])


def test_returned_constraints_get_the_defaults_for_constraints():
    def on_a_circle(x):
        return jh.Evaluation(x[0] + x[1], equality=x @ x - 2)

    result = jh.minimize(on_a_circle, [(-5, 5)] * 2, key=0)
    assert isinstance(result.algorithm, jh.CMAES)
    assert result.x == pytest.approx([-1, -1], abs=1e-3)


def test_a_python_objective_is_called_once_a_point_and_its_outputs_outlive_a_restart(tmp_path):
    seen = []

    def logged(x):
        seen.append(x)
        return jh.Evaluation(bowl(x), 2 - x[0], info={"run": f"run {x[0]:.3f}", "drag": 2 * x[0]})

    def solved():
        problem = jh.Problem(jh.PythonObjective(logged, version="1"), BOX)
        return jh.solve(problem, jh.RandomSearch(), key=0, evaluations=30, out=tmp_path)

    first, again = solved(), solved()
    assert (len(seen), again.calls) == (30, 0)
    assert again.info == first.info == {"run": f"run {first.x[0]:.3f}", "drag": 2 * first.x[0]}
    assert again.trials["drag"].tolist() == [2 * x[0] for x in seen]


def test_a_returned_constraint_that_changed_is_noticed_on_resuming(tmp_path):
    least = [2.0]
    objective = jh.PythonObjective(lambda x: jh.Evaluation(bowl(x), least[0] - x[0]))
    options = {"algorithm": jh.RandomSearch(), "key": 0, "evaluations": 20, "out": tmp_path}
    jh.minimize(objective, BOX, **options)
    least[0] = 3.0
    with pytest.raises(ValueError, match="its inequality has changed"):
        jh.minimize(objective, BOX, **options)


def test_a_batch_gives_an_output_for_each_candidate():
    def batch(x):
        return jh.Evaluation((x**2).sum(axis=1), 2 - x[:, 0], info={"first": x[:, 0]})

    result = jh.minimize(jh.PythonObjective(batch, batch=True), BOX, algorithm=jh.DE(), key=0)
    assert result.info["first"] == result.x[0] >= 2


@both
def test_outputs_and_metrics_reach_the_table_and_the_store(wrap, tmp_path):
    problems = {"with": jh.Problem(wrap(simulate), BOX), "without": jh.Problem(wrap(bowl), BOX)}
    options = {"seeds": 2, "generations": 6, "metrics": {"spread": spread}, "out": tmp_path}
    swept = jh.sweep(problems, jh.PSO(population=8), history="populations", **options)
    for runs in swept, jh.load(tmp_path):
        np.testing.assert_array_equal(runs.table["drag"], [*2 * runs.x[:2, 0], np.nan, np.nan])
        np.testing.assert_array_equal(runs.table["error_info"][:2], runs.x[:2, 2])
        np.testing.assert_array_equal(runs.info["profile"][1], runs.x[1, ::-1])
        expected = runs.history.population.std(axis=2).mean(axis=2)
        np.testing.assert_allclose(runs.metrics["spread"], expected, rtol=1e-12)
    np.testing.assert_array_equal(
        swept.replay(1).history.metrics["spread"], swept.metrics["spread"][1]
    )
    with pytest.raises(ValueError, match="metrics was"):
        jh.sweep(problems, jh.PSO(population=8), history="populations", **options | {"metrics": {}})


def test_every_part_of_a_store_has_the_columns_of_all_outputs(tmp_path):
    problems = {"with": jh.Problem(simulate, BOX), "without": jh.Problem(bowl, BOX)}
    jh.sweep(problems, jh.RandomSearch(), seeds=2, generations=3, out=tmp_path)
    one, other = (pd.read_parquet(path) for path in (tmp_path / "runs").iterdir())
    assert list(one) == list(other)
    assert {"drag", "profile", "stalls"} <= set(one)


@both
def test_a_metric_sees_the_state_and_does_not_change_the_run(wrap):
    metrics = {"best": lambda now: now.state.best_cost.min(), "at": lambda now: now.generation}
    arguments = jh.Problem(wrap(bowl), BOX), jh.PSO(population=10)
    plain = jh.solve(*arguments, key=0, generations=40)
    history = jh.solve(*arguments, key=0, generations=40, metrics=metrics).history
    np.testing.assert_array_equal(history.value, plain.history.value)
    np.testing.assert_array_equal(history.metrics["best"], history.value)
    np.testing.assert_array_equal(history.metrics["at"], np.arange(1, 41))


def test_a_stopped_runs_metrics_stay_as_they_ended():
    metrics = {"speed": lambda now: jnp.abs(now.state.velocity).mean()}
    options = {"generations": 60, "stop": jh.Target(1e-2), "history": "full", "metrics": metrics}
    runs = jh.sweep(jh.Problem(bowl, BOX), jh.PSO(population=10), seeds=20, **options)
    assert runs.table["generations"].nunique() > 3
    for speed, end in zip(runs.metrics["speed"], runs.table["generations"], strict=True):
        assert (speed[end - 1 :] == speed[end - 1]).all()


def test_an_edited_metric_is_never_stale():
    scale = [1.0]
    options = {"key": 0, "generations": 2, "metrics": {"m": lambda now: scale[0] * now.generation}}
    jh.solve(jh.Problem(bowl, BOX), jh.RandomSearch(), **options)
    scale[0] = 3.0
    result = jh.solve(jh.Problem(bowl, BOX), jh.RandomSearch(), **options)
    assert result.history.metrics["m"].tolist() == [3, 6]


COUNTS = [1, 5, 6, 7, 50, 51, 333]


def running_best(history, counts):
    """The plain reference: the best feasible value among the first evaluations."""
    feasible = history.population[..., 0].ravel() >= 2
    best = np.fmin.accumulate(np.where(feasible, history.population_value.ravel(), np.nan))
    return best[np.minimum(counts, len(best)) - 1]


@both
def test_the_history_is_exact_at_counts_that_fall_inside_a_generation(wrap):
    arguments = jh.Problem(wrap(simulate), BOX), jh.PSO(population=7)
    whole = jh.solve(*arguments, key=2, evaluations=400, history="populations")
    result = jh.solve(*arguments, key=2, evaluations=400, history=np.array(COUNTS[::-1]))
    assert result.history.evaluations.tolist() == COUNTS
    np.testing.assert_array_equal(result.history.value, running_best(whole.history, COUNTS))
    assert result.value == whole.value


def test_counts_work_under_jit_and_vmap():
    def history(key, wanted):
        arguments = jh.Problem(simulate, BOX), jh.PSO(population=7)
        return jh.solve(*arguments, key=key, evaluations=400, history=wanted).history

    keys = jax.random.split(jax.random.key(0), 2)
    some, whole = (jax.vmap(lambda k, h=h: history(k, h))(keys) for h in (COUNTS, "populations"))
    expected = running_best(jax.tree.map(lambda rows: np.asarray(rows[1]), whole), COUNTS)
    np.testing.assert_array_equal(some.value[1], expected)


def test_counts_in_a_stored_sweep_whose_runs_stop(tmp_path):
    options = {"seeds": 12, "evaluations": 400, "stop": jh.Target(1.3), "out": tmp_path}
    counts = [*COUNTS, 1000]
    runs = jh.sweep(jh.Problem(simulate, BOX), jh.PSO(population=7), history=counts, **options)
    history, spent = jh.load(tmp_path).history, runs.table["evaluations"].to_numpy()
    assert spent.min() < 333
    np.testing.assert_array_equal(history.evaluations, np.minimum(counts, spent[:, None]))
    for row in range(12):
        whole = runs.replay(row, history="populations").history
        np.testing.assert_array_equal(
            history.value[row], running_best(whole, np.minimum(counts, 400))
        )


def test_a_metric_is_plotted_as_its_median():
    options = {"seeds": 5, "generations": 9, "metrics": {"$spread": spread}}
    runs = jh.sweep(jh.Problem(bowl, BOX), jh.PSO(population=8), **options)
    ax = runs.plot.metric("$spread", Figure().subplots())
    np.testing.assert_allclose(ax.lines[0].get_ydata(), np.median(runs.metrics["$spread"], axis=0))
    with pytest.raises(ValueError, match=r"Did you mean '\$spread'"):
        runs.plot.metric("spread")


@both
@pytest.mark.parametrize(
    ("objective", "options", "message"),
    [
        (simulate, {"inequality": bowl}, "returns an inequality, and the problem has inequality="),
        (lambda x: jh.Evaluation(x[0], x[0] > 1), {}, "a bool"),
        (lambda x: jh.Evaluation(x[0], info=[x]), {}, "info must be a dict"),
        (lambda x: jh.Evaluation(x[0], info={"a": {"b": 1}}), {}, r"info\['a'\] must be a real"),
        (bowl, {"metrics": spread}, "functions by name"),
        (bowl, {"metrics": {"m": spread}, "history": False}, "leave out history=False"),
        (bowl, {"metrics": {"m": lambda now: float(now.x[0, 0])}}, "cannot trace the metric 'm'"),
        (bowl, {"metrics": {"m": lambda now: "wide"}}, "'m' must return a real number"),
        (bowl, {"history": [10, 0]}, "A count in history"),
        (bowl, {"history": []}, "length of history"),
    ],
)
def test_refusals(wrap, objective, options, message):
    with pytest.raises(ValueError, match=message):
        jh.minimize(wrap(objective), BOX, algorithm=jh.RandomSearch(), key=0, **options)


def test_a_constraint_that_only_some_calls_return_is_refused():
    objective = jh.PythonObjective(lambda x: jh.Evaluation(x[0], x[1] if x[0] > 0 else None))
    with pytest.raises(ValueError, match="for some candidates and none for others"):
        jh.minimize(objective, BOX, algorithm=jh.RandomSearch(), key=0)


@pytest.mark.parametrize("counts", [[10, 50], [10, 5000]])
def test_a_sparse_history_does_not_claim_that_a_settled_run_was_improving(counts):
    options = {"key": 0, "evaluations": 5000, "history": counts}
    result = jh.solve(jh.Problem(bowl, BOX), jh.PSO(population=10), **options)
    assert result.message == jh.Status.BUDGET.advice


def test_outputs_with_awkward_names_keep_a_column_each(tmp_path):
    info = {"value": 1, "value_info": 2, "function": 3, "dim": 4, "instance": 5, "a.b": "=1+1"}
    problem = jh.Problem(jh.PythonObjective(lambda x: jh.Evaluation(bowl(x), info=info)), BOX)
    result = jh.solve(problem, jh.PSO(population=4), key=0, generations=2)
    assert result.trials.iloc[0, -6:].tolist() == list(info.values())
    assert "a.b==1+1, dim=4" in repr(result)
    jh.sweep(problem, jh.PSO(population=4), generations=2, out=tmp_path / "runs")
    runs = jh.load(tmp_path / "runs")
    assert {name: column[0] for name, column in runs.info.items()} == info
    assert "by function" not in repr(runs)
    assert "'=1+1" in runs.to_csv(tmp_path / "runs.csv").read_text()


def test_outputs_and_metrics_in_bfloat16_are_stored(tmp_path):
    problem = jh.Problem(lambda x: jh.Evaluation(bowl(x), info={"loss": jnp.bfloat16(1.5)}), BOX)
    metrics = {"rate": lambda now: jnp.bfloat16(0.5)}
    jh.sweep(problem, jh.PSO(population=4), generations=2, metrics=metrics, out=tmp_path)
    runs = jh.load(tmp_path)
    assert (runs.table["loss"].tolist(), runs.metrics["rate"].tolist()) == ([1.5], [[0.5, 0.5]])
