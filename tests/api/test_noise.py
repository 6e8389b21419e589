"""Under noise, a run reports fresh means, and never one lucky reading."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.engine.reviews import Reviews

BOX = jh.Box(-5, 5, dim=5)


def noisy(x, key):
    return 100 + jnp.sum((x - 1) ** 2) + jax.random.normal(key)


def truth(x):
    return 100 + np.sum((x - 1) ** 2, axis=-1)


PROBLEM = jh.Problem(noisy, BOX, noisy=True, optimum=100.0)


def test_reviews_take_at_most_a_tenth_and_end_the_run():
    random = np.random.default_rng(0)
    for _ in range(2000):
        population = int(10 ** random.uniform(0, 3.5))
        evaluations = max(10, population + int(10 ** random.uniform(0, 7)))
        reviews = Reviews.of(evaluations, population)
        edges = np.stack([reviews.race, reviews.measure, reviews.end], axis=1)
        edges = edges[reviews.race < evaluations]
        assert edges[0, 0] >= population
        assert edges[-1, 2] == evaluations
        assert (np.diff(edges.ravel()) >= 0).all()
        assert (edges[:, 2] > edges[:, 1]).all()
        assert (edges[1:, 0] > edges[:-1, 2]).all()
        assert (edges[:, 2] - edges[:, 0]).sum() <= evaluations // 10
        assert (edges[:-1] % population == 0).all()
        if len(edges) > 1:
            assert (edges[:, 1] > edges[:, 0]).all()


@pytest.mark.parametrize(
    ("algorithm", "evaluations"),
    [(jh.PSO(), 5000), (jh.CMAES(), 3003), (jh.SA(), 500), (jh.RandomSearch(population=50), 170)],
    ids=lambda value: type(value).__name__,
)
def test_the_value_is_unbiased_and_its_standard_error_is_right(algorithm, evaluations):
    runs = jh.sweep(PROBLEM, algorithm, seeds=400, evaluations=evaluations)
    assert (runs.table["evaluations"] == evaluations).all()
    miss = runs.table["value"] - truth(runs.x)
    assert abs(miss.mean()) < 4 * miss.std() / 20
    assert np.sqrt((runs.table["standard_error"] ** 2).mean()) == pytest.approx(
        miss.std(), rel=0.15
    )
    np.testing.assert_array_equal(runs.history.value[:, -1], runs.table["value"])
    assert np.nanmin(runs.history.value) > 100 - 5 / np.sqrt(12)


def test_luck_reaches_no_target():
    """One reading in six is 1 below the truth, which is never below 100."""
    options = {"seeds": 100, "evaluations": 5000}
    lucky = jh.sweep(PROBLEM.replace(optimum=98.5), jh.PSO(), targets=[0.1, 2.5], **options)
    assert (lucky.hits[:, 0] == -1).all()
    assert (lucky.hits[:, 1] > 0).mean() > 0.9
    stopped = jh.sweep(PROBLEM, jh.PSO(), stop=jh.Target(98.6), **options)
    assert (stopped.table["status"] == jh.Status.BUDGET).all()
    stopped = jh.sweep(PROBLEM, jh.PSO(), stop=jh.Target(102.0), **options).table
    assert (stopped["status"] == jh.Status.TARGET).all()
    assert (stopped["value"] <= 102).all()


@pytest.mark.parametrize(
    "stop", [jh.Stall(10), jh.MeanChange(0.5), jh.VarianceChange(1e-2)], ids=repr
)
def test_a_run_that_stops_early_has_just_been_measured(stop):
    result = jh.solve(PROBLEM, jh.PSO(population=20), key=0, evaluations=20_000, stop=stop)
    assert result.evaluations - 20 in Reviews.of(20_000, 20).end
    assert abs(result.value - truth(result.x)) < 5 * result.standard_error


def test_the_mean_is_of_the_last_readings_of_the_reported_point():
    search = jh.AskTell(
        BOX, jh.PSO(population=10), key=0, evaluations=600, noisy=True, maximize=True
    )
    random = np.random.default_rng(0)
    while not search.done:
        search.tell([random.normal() - truth(x) for x in search.ask()])
    result, starts = search.result(), Reviews.of(600, 10).measure
    readings = result.trials[starts[starts < 600][-1] :]
    assert all(np.array_equal(x, result.x) for x in readings["x"])
    assert result.value == pytest.approx(readings["value"].mean(), rel=1e-14)
    assert result.standard_error == pytest.approx(readings["value"].sem(), rel=1e-12)
    assert "±" in repr(result)


def test_a_saved_noisy_search_goes_on_alike(tmp_path):
    def finished(saves):
        search = jh.AskTell(BOX, jh.PSO(population=10), key=0, evaluations=600, noisy=True)
        random = np.random.default_rng(0)
        for generation in range(60):
            values = [truth(x) + random.normal() for x in search.ask()]
            if saves and generation % 19 == 0:
                search.save(tmp_path / "search.zip")
                search = jh.AskTell.load(tmp_path / "search.zip")
            search.tell(values)
        return search.result()

    assert finished(True).value == finished(False).value


def test_reviews_do_not_disturb_the_algorithm():
    """A grid that skipped the generations of reviews would miss some of its points."""
    seen = []

    def flat(x, key):
        seen.append(float(x[0]))
        return 0.0

    problem = jh.Problem(jh.PythonObjective(flat), [(0, 539)], noisy=True)
    jh.solve(problem, jh.GridSearch(points=540, population=4), key=0, evaluations=600)
    assert len(seen) == 600
    assert set(np.round(seen)) == set(range(540))


def test_constraints_and_failed_readings():
    def flaky(x, key):
        return jnp.where(
            jax.random.uniform(jax.random.fold_in(key, 1)) < 0.2, jnp.nan, noisy(x, key)
        )

    options = {"inequality": lambda x: 2 - x[0], "equality": lambda x: x[1] - x[2], "noisy": True}
    result = jh.minimize(flaky, BOX, key=0, evaluations=20_000, **options)
    assert result.feasible
    assert truth(result.x) < 102
    assert abs(result.value - truth(result.x)) < 5 * result.standard_error
    assert result.failures == pytest.approx(4000, rel=0.1)


def test_a_budget_with_no_room_for_a_reading_is_refused():
    with pytest.raises(ValueError, match="2 generations"):
        jh.solve(PROBLEM, jh.PSO(), key=0, generations=1)
    assert jh.init(PROBLEM, jh.PSO(), key=0).dim == 5
