import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

import jaxheur as jh
from jaxheur.algorithms import gaussian_process, surrogate
from jaxheur.algorithms.defaults import SURROGATE_LENGTH, SURROGATE_NOISE
from jaxheur.core.fitness import Fitness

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
    np.testing.assert_allclose(
        jax.jit(gaussian_process.inverse_cholesky)(covariance, 6), expected, atol=1e-5
    )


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


def test_units_and_offsets_do_not_matter():
    expected = tuned(loss, 0, evaluations=32).x
    for changed in (lambda p: 1e200 * loss(p), lambda p: 1e-200 * loss(p) - 1e-198):
        assert tuned(changed, 0, evaluations=32).x == pytest.approx(expected)


def test_values_over_many_orders_of_magnitude_do_not_blind_it():
    def steep(p):
        return np.exp(20 * loss(p))

    assert np.median([loss(tuned(steep, seed).x) for seed in range(7)]) < 1e-2


@pytest.mark.parametrize("xp", [np, jnp])
@np.errstate(all="ignore")
def test_scores_keep_the_order_of_all_kinds_of_cost(xp):
    value = xp.array([-np.inf, -3, 0, 1, 1e20, 0, 0, np.nan, 0])
    cost = Fitness(value, xp.array([0, 0, 0, 0, 0, 1e-9, 5, 0, 0])).cost
    for first in (0, 1, 5):
        scores = surrogate.scores(cost[first:], np.arange(first, 9) < 8)[:-1]
        assert (np.diff(scores) > 0).all()
        assert (scores.mean(), scores.std()) == pytest.approx((0, 1), abs=1e-5)


@pytest.mark.parametrize("xp", [np, jnp])
@jax.enable_x64(True)
def test_the_process_and_its_slope_are_scikit_learns(xp):
    """The last two points are under way, so they have no say in the fit."""
    random, gene, known = np.random.default_rng(0), np.arange(3), np.arange(12) < 10
    points, targets, model = (random.normal(size=shape) for shape in ((12, 3), 12, 4))
    points, elsewhere = points / 10, random.normal(size=(5, 3)) / 10
    arrays = (xp.asarray(a) for a in (points, targets, known))
    process = gaussian_process.Process.of(xp.asarray(model), gene, *arrays)
    shape = Matern(1 / np.asarray(process.weights), nu=2.5) + WhiteKernel(float(process.noise))
    kernel = ConstantKernel(float(process.amplitude)) * shape
    peer = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(points[:10], targets[:10])
    mean = process.whitened @ process.explained(elsewhere * process.weights)
    np.testing.assert_allclose(mean, peer.predict(elsewhere), rtol=1e-6)
    _, by_logarithm = peer.log_marginal_likelihood(kernel.theta, eval_gradient=True)
    expected = by_logarithm[1:] * [*[SURROGATE_LENGTH.spread] * 3, -SURROGATE_NOISE.spread]
    np.testing.assert_allclose(process.slope(gene, xp.asarray(known)), expected, rtol=1e-5)


def test_compiled_it_is_as_good():
    def traced(p):
        return (jnp.log10(p["rate"]) + 4.3) ** 2 + (p["depth"] - 9) ** 2 / 9 + (p["kind"] != 1)

    problem = jh.Problem(traced, {**SPACE.parameters, "kind": jh.Choice(range(3))})
    runs = [jh.solve(problem, jh.SurrogateSearch(), key=seed, evaluations=64) for seed in range(7)]
    assert np.median([result.value for result in runs]) < 1e-3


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
