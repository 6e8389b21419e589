import jax
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.algorithms import surrogate

SPACE = jh.Space(
    {"rate": jh.Real(1e-6, 1, log=True), "depth": jh.Int(1, 12), "kind": jh.Choice(["a", "b", "c"])}
)


def loss(p):
    return (np.log10(p["rate"]) + 4.3) ** 2 + (p["depth"] - 9) ** 2 / 9 + (p["kind"] != "b")


def tuned(function, seed, **options):
    options = {"evaluations": 64} | options
    return jh.minimize(jh.PythonObjective(function), SPACE, key=seed, **options)


def test_the_whitener_inverts_the_cholesky_factor_of_the_known_rows(precision):
    root = np.random.default_rng(0).normal(size=(9, 9))
    covariance, expected = root @ root.T + np.eye(9), np.zeros((9, 9))
    expected[:6, :6] = np.linalg.inv(np.linalg.cholesky(covariance[:6, :6]))
    np.testing.assert_allclose(jax.jit(surrogate._whitener)(covariance, 6), expected, atol=1e-5)


def test_sixty_four_evaluations_find_what_random_search_would_need_thousands_for():
    # A uniform draw is below 0.001 with probability 2 * sqrt(0.001) / 6 / 36, or one in 3,400.
    results = [tuned(loss, seed) for seed in range(7)]
    assert np.median([result.value for result in results]) < 1e-3
    assert {result.calls for result in results} == {64}


@pytest.mark.parametrize("dim", [2, 6])
def test_no_whole_numbers_are_proposed_twice(dim, precision):
    space = jh.Space({f"n{index}": jh.Int(0, 300) for index in range(dim)})
    problem = jh.Problem(lambda p: sum((n - 117) ** 2 for n in p.values()), space)
    result = jh.solve(problem, jh.SurrogateSearch(), key=0, evaluations=100, history="populations")
    assert len(np.unique(result.history.population.reshape(-1, dim), axis=0)) == 100


def test_only_the_order_of_values_matters():
    assert tuned(loss, 0).x == tuned(lambda p: 1e200 * np.exp(loss(p)), 0).x


def test_it_leaves_a_plateau_and_avoids_failures():
    def patchy(p):
        return np.nan if p["depth"] < 6 else min(loss(p), 1.5)

    results = [tuned(patchy, seed) for seed in range(7)]
    assert np.median([result.value for result in results]) < 0.01
    assert np.median([result.failures for result in results]) < 64 * 5 / 12 * 0.7


@pytest.mark.parametrize(
    ("space", "options", "expected"),
    [
        (SPACE, {"evaluations": 50}, "SurrogateSearch"),
        (jh.Box(0, 1, dim=2), {"evaluations": 10**5}, "Stages"),
        (jh.Binary(200), {"evaluations": 500}, "GA"),
        (jh.Box(0, 1, dim=1), {"evaluations": 50, "x0": np.zeros((9, 1))}, "Stages"),
    ],
)
def test_it_is_the_default_while_evaluations_and_variables_are_few(space, options, expected):
    assert expected in repr(jh.AskTell(space, key=0, **options))
