import itertools
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize

import jaxheur as jh
from experiments.benchmarks.nist import Fit
from jaxheur.api.defaults import usual_algorithm
from jaxheur.engine.budget import Budget
from jaxheur.engine.setup import spec_of

SQUARE = [(-5, 5)] * 2
NIST = Path(__file__).parents[3] / "shared" / "nist"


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


def test_a_stall_rule_does_not_end_the_default_between_two_stages():
    def valley(x):
        return jnp.sum((jnp.cumsum(x) - 1.3) ** 2)

    result = jh.minimize(valley, [(-5, 5)] * 6, key=0, stop=jh.Stall(20))
    assert result.status is jh.Status.STALLED
    assert result.value < 1e-12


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
    for budgets, name in [((300, 60), "TrustRegion"), ((60, 300), "Stages")]:
        first = jh.minimize(objective, SQUARE, key=0, evaluations=budgets[0])
        second = jh.minimize(objective, SQUARE, key=1, evaluations=budgets[1], state=first.state)
        assert (second.state.algorithm, second.evaluations) == (name, budgets[1])
        assert second.value < 1e-10


def test_a_budget_below_any_population_is_spent():
    assert jh.minimize(jnp.sum, SQUARE, key=0, evaluations=2).evaluations == 2


def test_a_fit_whose_parameters_differ_by_ten_orders_matches_least_squares():
    t = np.linspace(0, 4e6, 40)
    y = 3e4 * np.exp(-1.2e-6 * t) + 55 + 20 * np.sin(t)

    def residuals(p, xp=jnp):
        return p[0] * xp.exp(-p[1] * t) + p[2] - y

    guess, tight = np.array([3e4, 1.2e-6, 55]), {"xtol": 1e-15, "ftol": 1e-15, "jac": "3-point"}
    exact = guess * optimize.least_squares(lambda u: residuals(guess * u, np), [1] * 3, **tight).x
    # The second box hides the scales.
    for bounds in [(0, 1e5), (0, 1e-4), (-1e3, 1e3)], [(0, 1e5), (0, 1), (-1e5, 1e5)]:
        for key in range(3):
            result = jh.minimize(lambda p: jnp.sum(residuals(p) ** 2), bounds, key=key)
            np.testing.assert_allclose(result.x, exact, rtol=1e-6)
    assert "converged" in result.message


@pytest.mark.skipif(not NIST.is_dir(), reason="NIST's data is not in ../shared/nist.")
@pytest.mark.parametrize("name", ["MGH10", "Lanczos1"])
def test_nists_hard_fits_reach_their_certified_sums(name):
    fit = Fit.read(NIST / f"{name}.dat")
    solved = [fit.is_solved(jh.minimize(fit.squares, fit.bounds, key=key).x) for key in range(5)]
    assert sum(solved) >= 4


def test_few_calls_solve_a_smooth_function_and_still_look_beyond_a_local_minimum():
    def median(function, evaluations):
        objective = jh.PythonObjective(lambda x: function(x - [1.7, -0.9]))
        runs = (jh.minimize(objective, SQUARE, key=k, evaluations=evaluations) for k in range(7))
        return np.median([run.value for run in runs])

    assert median(lambda y: optimize.rosen(y + 1), 200) < 1e-10
    assert median(lambda y: np.sum(y**2 + 10 - 10 * np.cos(2 * np.pi * y)), 300) < 1e-3


def test_a_thousand_variables_end_below_evosaxs_snes():
    weights, optimum = np.logspace(0, 3, 1000), np.sin(1.7 * np.arange(1000))
    box, budget = jh.Box(-5, 5, dim=1000), {"key": 0, "evaluations": 200_000}
    assert jh.minimize(lambda x: weights @ (x - optimum) ** 2, box, **budget).value < 1.8


def test_no_bounds_are_needed():
    space = jh.Unbounded({"a": 0.0, "b": 0.0})
    result = jh.minimize(lambda p: (p["a"] - 4000) ** 2 + (p["b"] + p["a"]) ** 2, space, key=0)
    assert result.x == pytest.approx({"a": 4000, "b": -4000}, abs=1e-6)


@pytest.mark.parametrize("hosted", [False, True])
def test_every_budget_and_space_has_a_default_that_fits(hosted):
    spaces = [jh.Box(0, 1, dim=dim) for dim in (1, 2, 9, 25, 31, 250)]
    spaces += [jh.Unbounded(np.zeros(dim)) for dim in (2, 40, 250)]
    spaces += [jh.Binary(5), jh.Space({"a": jh.Real(0, 1)}), jh.Space({"a": jh.Int(0, 9)})]
    budgets = [Budget(evaluations=n) for n in (1, 2, 3, 4, 7, 30, 150, 700, 5000, 10**6)]
    budgets += [Budget(generations=n) for n in (1, 5, 1000)]
    traits = [{}, {"noisy": True}, {"inequality": jnp.sum}]
    for space, budget, trait in itertools.product(spaces, budgets, traits):
        problem = jh.Problem(jnp.sum, space, **trait)
        x0 = None if space.dim != 9 or budget.given != {"evaluations": 5000} else np.ones((17, 9))
        algorithm = usual_algorithm(problem, budget, hosted, x0)
        population = algorithm.configure(spec_of(problem, algorithm, budget)).population
        assert (1 if x0 is None else 17) <= population <= (budget.evaluations or np.inf)
