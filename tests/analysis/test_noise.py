"""A noisy run's history is of means: NaN at first, and not monotone."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxheur as jh

NAN = np.nan


def noisy(history, **more):
    return {"history": [history], "standard_error": 0.1, **more}


def test_a_run_is_read_at_its_last_mean_and_not_at_its_lowest(made):
    small = noisy([NAN, NAN, NAN, NAN, 0.5, 2], hits=[[50]])
    large = noisy([NAN, 0.5, 3, 0.1], population=20, hits=[[40]])
    runs = made({("p", "small"): small, ("p", "large"): large}, optimum=0.0, targets=[1])
    assert runs.intervals()["median"].tolist() == [2, 3]
    assert runs.compare()["wins"].item() == 1
    assert runs.success_rate()["successes"].tolist() == [0, 0]
    assert runs.summary()["failed"].tolist() == [0, 0]


def test_a_run_that_is_not_measured_within_the_common_budget_has_not_failed(made):
    large = noisy([NAN, NAN, 1], population=20)
    with pytest.raises(ValueError, match="evaluations= in place of generations="):
        made({("p", "small"): noisy([NAN, NAN, 2]), ("p", "large"): large}).compare()


def test_curves_and_exports_start_at_the_first_mean_and_can_rise(made, tmp_path):
    runs = made({("p", "a"): noisy([NAN, NAN, 1, 2])})
    ax = runs.plot.convergence()
    assert ax.lines[0].get_ydata().tolist() == [np.inf, np.inf, 1, 2]
    assert min(band.get_paths()[0].vertices[:, 0].min() for band in ax.collections) == 30
    table = pd.read_csv(runs.to_iohanalyzer(tmp_path / "a.csv"))
    assert table[["evaluations", "value"]].to_numpy().tolist() == [[30, 1], [40, 2]]


def test_an_axis_does_not_magnify_errors_within_the_noise(made):
    ax = made({("p", "a"): noisy([90, 1e-6, -0.05])}, optimum=0.0).plot.convergence()
    assert ax.yaxis.get_transform().linthresh == pytest.approx(0.1)


def test_a_noisy_sweep_is_reported_by_its_final_means(tmp_path):
    def reading(x, key):
        return jnp.sum((x - 1) ** 2) + jax.random.normal(key)

    problem = jh.Problem(reading, jh.Box(-5, 5, dim=3), noisy=True, optimum=0.0)
    runs = jh.sweep(problem, jh.PSO(population=10), seeds=40, evaluations=3000, targets=[0.05])
    runs.export(tmp_path)
    errors = runs.table["error"]
    assert pd.read_csv(tmp_path / "intervals.csv")["median"][0] == pytest.approx(errors.median())
    assert pd.read_csv(tmp_path / "runtimes.csv")["success_rate"][0] == (errors <= 0.05).mean()
    assert (pd.read_csv(tmp_path / "runs.csv")["standard_error"] > 0).all()
