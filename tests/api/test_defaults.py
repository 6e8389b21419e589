import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize

import jaxheur as jh

SQUARE = [(-5, 5)] * 2


def test_a_python_objective_meets_an_equality_within_its_default_budget():
    objective = jh.PythonObjective(lambda x: (x**2).sum())
    for key in range(3):
        result = jh.minimize(objective, SQUARE, equality=lambda x: x.sum() - 2, key=key)
        assert result.feasible
        np.testing.assert_allclose(result.x, 1, atol=0.02)


@pytest.mark.parametrize(("assets", "equalities"), [(30, 1), (12, 4)])
def test_a_portfolio_under_equalities_is_as_good_as_slsqps(assets, equalities):
    random = np.random.default_rng(1)
    factors, mean = random.normal(size=(assets, 5)) * 0.1, random.uniform(0.02, 0.15, assets)
    covariance = factors @ factors.T + np.diag(random.uniform(0.01, 0.05, assets))
    rows = np.vstack([np.ones(assets), random.uniform(0, 2, (equalities - 1, assets))])
    box, even = [(0, 1)] * assets, np.full(assets, 1 / assets)

    def risk(weights):
        return 2 * weights @ covariance @ weights - mean @ weights

    def gaps(weights):
        return rows @ (weights - even)

    constraints = {"type": "eq", "fun": gaps}
    exact = optimize.minimize(risk, even, bounds=box, constraints=constraints, tol=1e-12).fun
    for key in range(2):
        result = jh.minimize(risk, box, equality=gaps, key=key)
        assert np.abs(gaps(result.x)).max() <= 1.001e-4
        assert result.value == pytest.approx(exact, abs=2e-4)


def test_an_equality_with_large_terms_is_met_as_numpy_computes_it():
    def gap(x):
        return x[0] + 2 * x[1] - 1e5

    result = jh.minimize(lambda x: jnp.sum(x**2), [(0, 1e5)] * 2, equality=gap, key=0)
    assert result.feasible
    assert abs(gap(np.asarray(result.x, float))) <= 1.001e-4
    np.testing.assert_allclose(result.x, [2e4, 4e4], rtol=1e-5)


def test_a_stall_rule_does_not_end_a_run_while_its_equality_is_still_loose():
    problem = jh.Problem(lambda x: (x**2).sum(), SQUARE, equality=lambda x: x.sum() - 2)
    runs = jh.sweep(problem, jh.PSO(), seeds=20, generations=1500, stop=jh.Stall(15)).table
    assert (runs["status"] == jh.Status.STALLED).all()
    assert runs["generations"].max() < 1400
    np.testing.assert_allclose(runs["value"], 2, atol=0.005)


def test_many_variables_that_interact_are_solved():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(24, 24)))[0] * np.logspace(0, 2.5, 24)
    result = jh.minimize(lambda x: jnp.sum(((x - 1.5) @ turn) ** 2), [(-5, 5)] * 24, key=0)
    assert result.value < 1e-6


def test_under_noise_the_ga_keeps_no_lucky_parent():
    def noisy(x, key):
        return jnp.sum((x - 1.3) ** 2) + jax.random.normal(key)

    problem = jh.Problem(noisy, jh.Box(-5, 5, dim=10), noisy=True)
    algorithms = [jh.GA(), jh.GA(survival="generational"), jh.GA(survival="plus")]
    runs = jh.sweep(problem, algorithms, seeds=512, evaluations=20_000)
    usual, one_elite, all_elite = np.median(
        ((runs.x - 1.3) ** 2).sum(axis=1).reshape(3, -1), axis=1
    )
    assert usual < 0.9 * one_elite
    assert usual < 0.6 * all_elite


def test_a_state_goes_on_under_a_budget_that_has_another_default():
    objective = jh.PythonObjective(lambda x: (x**2).sum())
    first = jh.minimize(objective, SQUARE, key=0, evaluations=400)
    second = jh.minimize(objective, SQUARE, key=1, evaluations=60, state=first.state)
    assert (second.state.algorithm, second.evaluations) == ("CMAES", 60)


def test_a_budget_below_any_population_is_spent():
    assert jh.minimize(jnp.sum, SQUARE, key=0, evaluations=2).evaluations == 2
