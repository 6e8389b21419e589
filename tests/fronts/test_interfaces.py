"""Several objectives through each way of calling jaxheur."""

from pathlib import Path

import jax
import jax.numpy as jnp
import moocore
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

import jaxheur as jh
from jaxheur.cli.main import app

BOX, SMALL = jh.Box(-5, 5, dim=2), jh.NSGA2(population=16)
CALLS = []


def bowls(x, centre=1.0):
    first, second = jnp.sum((x - centre) ** 2), -jnp.sum((x + 1) ** 2)
    return jh.Evaluation((first, second), info={"size": jnp.abs(x).sum()})


PROBLEM = jh.Problem(bowls, BOX, objectives=2, maximize=[False, True])


def tuned(p):
    CALLS.append(p)
    if p["n"] == 3:
        raise RuntimeError("No licence.")
    return jh.Evaluation(
        [p["rate"] * p["n"], 1 / p["rate"] + (p["kind"] == "b")], info={"of": p["kind"]}
    )


SPACE = jh.Space(
    {"rate": jh.Real(0.1, 9, log=True), "n": jh.Int(1, 4), "kind": jh.Choice(["a", "b"])}
)


def test_under_jit_and_vmap_a_front_keeps_its_size_and_has_a_mask():
    def solved(key):
        result = jh.solve(PROBLEM, SMALL, key=key, generations=2)
        return result, result.front.values[result.front.pick(jnp.array([1.0, 2.0]))]

    results, picked = jax.jit(jax.vmap(solved))(jax.random.split(jax.random.key(0), 3))
    fronts = results.front
    assert fronts.values.shape == fronts.x.shape == (3, 16, 2) and not fronts.mask.all()
    for row, volume in enumerate(fronts.hypervolume([50, -50])):
        values = np.asarray(fronts.values[row][fronts.mask[row]])
        assert moocore.is_nondominated(values, maximise=[False, True]).all()
        assert volume == pytest.approx(
            moocore.hypervolume(values, [50, -50], maximise=[False, True])
        )
        assert (values == np.asarray(picked[row])).all(axis=1).any()
        assert len(jax.tree.map(lambda leaf, row=row: leaf[row], fronts).table) == len(values)


def test_a_single_run_records_its_hypervolume_and_can_be_watched_and_resumed(tmp_path):
    problem, options = PROBLEM.replace(reference=(9, -9)), {"key": 0, "generations": 40}
    whole = jh.solve(problem, SMALL, **options)
    assert whole.history.value[-1] == pytest.approx(whole.front.hypervolume())
    assert whole.history.value[0] < whole.history.value[-1]
    early = jh.solve(problem, SMALL, out=tmp_path, callback=lambda r: len(r.front) == 16, **options)
    assert early.generations < 40
    np.testing.assert_array_equal(
        jh.solve(problem, SMALL, out=tmp_path, **options).front.x, whole.front.x
    )
    warm = jh.solve(problem, SMALL, key=1, generations=1, state=whole.state)
    np.testing.assert_array_equal(warm.front.x, whole.front.x)
    counted = jh.solve(problem, SMALL, history=[20, 100, 640], **options).history
    assert counted.evaluations.tolist() == [16, 96, 640]


def test_a_python_objective_resumes_and_its_front_has_what_it_returned(tmp_path):
    def solved():
        CALLS.clear()
        return jh.minimize(
            jh.PythonObjective(tuned), SPACE, objectives=2, key=0, evaluations=150, out=tmp_path
        )

    result = solved()
    front = result.front
    assert result.failures > 0 and len(front) > 5
    assert front.values.tolist() == [tuned(p).value for p in front.x]
    assert front.table["of"].tolist() == front.table["kind"].tolist()
    assert len(result.trials) == 150
    np.testing.assert_array_equal(solved().front.values, front.values)
    assert sum(p["n"] != 3 for p in CALLS) <= 4


def test_a_saved_search_goes_on_as_if_it_had_never_stopped(tmp_path):
    def finished(pause):
        search = jh.AskTell(
            BOX,
            SMALL,
            key=0,
            generations=70,
            objectives=2,
            maximize=[False, True],
            reference=(9, -9),
        )
        for generation in range(70):
            x = np.array(search.ask())
            search.tell(np.c_[((x - 1) ** 2).sum(axis=1), -((x + 1) ** 2).sum(axis=1)])
            if generation == pause:
                search.save(tmp_path / "search")
                search = jh.AskTell.load(tmp_path / "search")
        return search.result()

    paused, whole = finished(30), finished(None)
    np.testing.assert_array_equal(paused.front.x, whole.front.x)
    np.testing.assert_array_equal(paused.history.value, whole.history.value)


def test_a_stored_sweep_is_measured_from_one_point_and_is_plain_parquet(tmp_path):
    arguments = {"grid": {"mutation.rate": [0.1, 1.0]}, "cases": [1.0, 2.0], "generations": 20}
    jh.sweep(PROBLEM, SMALL, seeds=2, out=tmp_path, **arguments)
    runs = jh.sweep(PROBLEM, SMALL, seeds=3, out=tmp_path, **arguments)
    loaded, [reference] = jh.load(tmp_path), runs.reference.values()
    pd.testing.assert_frame_equal(loaded.table, runs.table)
    pd.testing.assert_frame_equal(jh.sweep(PROBLEM, SMALL, seeds=3, **arguments).table, runs.table)
    assert reference[0] > 17 and reference[1] < -17  # The second case's front is 18 across.
    for row, run in loaded.table.iterrows():
        front = loaded.front(row)
        volume = moocore.hypervolume(front.values, reference, maximise=[False, True])
        assert run["hypervolume"] == run["value"] == pytest.approx(volume) == front.hypervolume()
        assert run["points"] == len(front) and 0 <= run["igd_plus"] < 0.1
        np.testing.assert_allclose(front.info["size"], np.abs(front.x).sum(axis=1))
        np.testing.assert_array_equal(loaded.x[row], front.x[front.pick()])
    for name in "hypervolume", "igd_plus":
        np.testing.assert_allclose(loaded.metrics[name][:, -1], loaded.table[name])
    np.testing.assert_array_equal(runs.replay(7).front.values, runs.front(7).values)
    stored = pd.concat(map(pd.read_parquet, (tmp_path / "runs").iterdir()))
    [own] = stored.query("seed == 0 and case == 0 and configuration == 0")["front_values"]
    np.testing.assert_array_equal(own.reshape(-1, 2)[: len(runs.front(0))], runs.front(0).values)
    with pytest.raises(ValueError, match="maximize"):
        jh.sweep(PROBLEM.replace(maximize=False), SMALL, seeds=3, out=tmp_path, **arguments)


def test_a_sweep_of_a_python_objective_is_stored_with_its_outputs(tmp_path):
    problem = jh.Problem(jh.PythonObjective(tuned), SPACE, objectives=2)
    for seeds in 1, 2:
        runs = jh.sweep(problem, SMALL, seeds=seeds, generations=4, out=tmp_path)
    front = jh.load(tmp_path).front(1)
    assert (
        front.values.tolist() == runs.front(1).values.tolist() == [tuned(p).value for p in front.x]
    )
    assert front.table["of"].tolist() == front.table["kind"].tolist()


def test_a_store_keeps_its_reference_and_its_kind_of_problem(tmp_path):
    options = {"generations": 5, "out": tmp_path}
    jh.sweep(PROBLEM.replace(reference=(9, -9)), SMALL, seeds=1, **options)
    runs = jh.sweep(PROBLEM, SMALL, seeds=2, **options)
    with pytest.raises(ValueError, match="one objective"):
        jh.sweep(jh.problems.sphere(), jh.RandomSearch(), **options)
    for found in runs, jh.load(tmp_path):
        assert found.reference["bowls"].tolist() == [9, -9]
    assert runs.replay(1).history.value[-1] == pytest.approx(runs.table["hypervolume"][1])


def test_without_a_reference_even_poor_runs_have_a_hypervolume():
    problem = jh.problems.zdt(4).replace(reference=None)
    assert (jh.sweep(problem, SMALL, seeds=20, generations=5).table["hypervolume"] > 0).all()
    assert "which 20 of the runs do not" in repr(
        jh.sweep(jh.problems.zdt(4), SMALL, seeds=20, generations=5)
    )


def test_a_batch_may_come_as_an_array_for_each_objective():
    objective = jh.PythonObjective(lambda x: (x[:, 0], -3 * x[:, 0]), batch=True)
    front = jh.minimize(objective, BOX, objectives=2, key=0, evaluations=18, algorithm=SMALL).front
    np.testing.assert_array_equal(front.values, front.x[:, :1] * [1, -3])


@pytest.fixture(scope="module")
def contest():
    algorithms = {
        "good": SMALL,
        "idle": SMALL.replace(crossover="none", mutation={"type": "gaussian", "rate": 0}),
    }
    problems = [jh.problems.zdt(1, dim=4), jh.problems.dtlz(2), jh.problems.dtlz(2, objectives=5)]
    return jh.sweep(problems, algorithms, seeds=12, generations=60)


@pytest.mark.parametrize("of", ["hypervolume", "igd_plus"])
def test_statistics_know_which_way_each_indicator_is_better(contest, of):
    assert contest.compare(of=of)["better"].tolist()[:2] == ["good"] * 2
    assert contest.ranks(of=of)["algorithm"][0] == "good"
    summary, values = contest.summary(of=of), contest.table[of][:12]
    assert summary["best"][0] == (values.min() if of == "igd_plus" else values.max())
    assert contest.intervals(of=of)["median"][0] == pytest.approx(values.median())
    assert "hypervolumes from (1.1, 1.1) on zdt1" in repr(contest)


def test_pictures_suit_the_number_of_objectives(contest):
    flat = contest.front(0).plot(Figure().add_subplot())
    np.testing.assert_array_equal(flat.lines[0].get_xydata(), contest.front(0).values)
    solid = contest.plot.front(Figure().add_subplot(projection="3d"), problem="dtlz2_3obj")
    assert len(solid.lines) == 2
    parallel = contest.front(-13).plot(Figure().add_subplot())
    assert len(parallel.collections[0].get_segments()) == len(contest.front(-13))
    median, _ = contest.plot.attainment(Figure().add_subplot(), problem="zdt1").lines
    for point in median.get_xydata()[np.isfinite(median.get_ydata())]:
        assert sum((contest.front(row).values <= point).all(axis=1).any() for row in range(12)) >= 6
        below = point - [0, 1e-9]
        assert sum((contest.front(row).values <= below).all(axis=1).any() for row in range(12)) < 6


def test_a_report_draws_fronts_of_any_number_of_objectives(contest, tmp_path):
    names = {path.name for path in contest.export(tmp_path)}
    assert {"fronts.svg", "fronts-3.svg", "attainment.svg", "igd_plus.csv"} <= names
    assert "attainment-2.svg" not in names


def test_runs_that_find_nothing_feasible_rank_last_and_can_be_reported(tmp_path):
    problem = jh.Problem(bowls, BOX, objectives=2, args=0.0, inequality=lambda x, gap: gap - x[0])
    runs = jh.sweep(problem, SMALL, cases=[0.0, 99.0], seeds=2, generations=5)
    assert runs.table["hypervolume"].isna().tolist() == [False, False, True, True]
    assert runs.summary()["worst"][0] == -np.inf and runs.front(3).violation[0] > 90
    hopeless = jh.sweep(problem, SMALL, cases=[99.0], seeds=2, generations=5)
    assert (
        runs.report(tmp_path / "a.html").exists() and hopeless.report(tmp_path / "b.html").exists()
    )


def test_the_engineering_example_goes_from_its_file_to_a_report(tmp_path):
    experiment = Path(__file__).parents[2] / "experiments/truss/truss.toml"
    ran = CliRunner().invoke(app, ["run", str(experiment), "--out", str(tmp_path)])
    assert ran.exit_code == 0 and "A compromise on it has" in ran.output, ran.output
    assert CliRunner().invoke(app, ["report", str(tmp_path)]).exit_code == 0
    page = (tmp_path / "report/report.html").read_text()
    assert all(word in page for word in ("Attainment", "IGD+", "measured from (0.06, 100000)"))
    # With both bars at the same stress and a depth of 2 m, volume times stress is 400 kN m.
    front = jh.load(tmp_path).front(0)
    assert 400 - 1e-6 < front.values.prod(axis=1).min() < 402
