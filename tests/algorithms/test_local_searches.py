import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize

import jaxheur as jh
from jaxheur.algorithms.basins import Basins
from jaxheur.algorithms.quadratic import Quadratic, fitted

SHIFT = np.array([0.7, -1.3, 0.4])


def rosenbrock(x, ripples, xp=jnp):
    y = x - SHIFT + 1
    valley = xp.sum(100 * (y[1:] - y[:-1] ** 2) ** 2 + (1 - y[:-1]) ** 2)
    return valley + ripples * xp.sum(xp.sin(300 * y))


@pytest.mark.parametrize("ripples", [0.0, 30.0], ids=["smooth", "with shrinks"])
def test_nelder_mead_evaluates_the_points_that_scipys_does(ripples):
    x0, seen = np.array([-1.1, -2.3, -0.6]), []
    options = {"adaptive": True, "initial_simplex": x0 + np.eye(4, 3, k=-1), "maxfev": 120}
    optimize.minimize(
        lambda x: seen.append(x.copy()) or rosenbrock(x, ripples, np),
        x0,
        method="Nelder-Mead",
        options=options | {"xatol": 0, "fatol": 0},
    )
    problem = jh.Problem(rosenbrock, jh.Unbounded(x0), args=ripples)
    result = jh.solve(problem, jh.NelderMead(step=1), key=0, evaluations=130, history="populations")
    # After a shrink the two take the vertices in another order.
    gaps = np.abs(np.array(seen)[:, None] - result.history.population[:, 0]).max(axis=2)
    assert len(seen) >= 120
    assert gaps.min(axis=1).max() < 1e-9
    assert np.abs(gaps.argmin(axis=1) - np.arange(len(seen))).max() == (2 if ripples else 0)


def test_a_model_of_enough_points_is_the_quadratic_and_ignores_a_pole():
    random = np.random.default_rng(0)
    root, g, y = random.normal(size=(4, 4)), random.normal(size=4), random.normal(size=(30, 4))
    hessian = root @ np.diag([-1, 2, 30, 400]) @ root.T
    rise = y @ g + np.sum(y @ hessian * y, axis=1) / 2
    rise[:2] = 1e30, np.inf
    with jax.enable_x64(True):
        model, roughness = jax.jit(fitted)(y, rise, np.zeros(4), np.array([1e-2, 1e-8]))
    gradient, curvature, axes = map(np.asarray, model)
    assert float(roughness) == 1e-8
    np.testing.assert_allclose(axes * curvature @ axes.T, hessian, atol=1e-3)
    np.testing.assert_allclose(axes @ gradient, g, atol=1e-3)


def test_the_step_is_the_models_minimum_in_the_ball():
    random = np.random.default_rng(1)
    ball = optimize.NonlinearConstraint(np.linalg.norm, 0, 1)
    for _ in range(12):
        g, h = random.normal(size=3), random.normal(2, 3, size=3) * random.choice([1, 30], 3)
        with jax.enable_x64(True):
            step = np.asarray(jax.jit(Quadratic.step)(Quadratic(g, h, np.eye(3))))
        model = lambda s, g=g, h=h: s @ (g + h * s / 2)  # noqa: E731
        exact = optimize.minimize(model, -0.5 * np.sign(g), constraints=ball, tol=1e-12)
        assert np.linalg.norm(step) <= 1 + 1e-6
        assert model(step) <= exact.fun + 1e-5 * abs(exact.fun)


def test_a_restart_goes_to_the_bottom_of_the_bowl_through_the_minima():
    space, random = jh.Box(-5, 5, dim=3), np.random.default_rng(2)
    with jax.enable_x64(True):
        basins = Basins.none(jnp.zeros(3))
        for x in random.uniform(-5, 5, (6, 3)):
            basins = basins.including(x, jnp.asarray(7 + np.sum((x - SHIFT) ** 2)), space)
        starts, _ = basins.starts(jax.random.key(0), space, jnp.asarray(1e-4), 4)
    np.testing.assert_allclose(starts, np.tile(SHIFT, (4, 1)), atol=1e-3)


def test_a_trust_region_needs_at_most_twice_cobyqas_calls_also_beside_a_wall():
    for upper in 5.0, 0.2:
        bounds = [(-5, upper), (-5, 5), (-5, 5)]
        options = {"method": "COBYQA", "options": {"maxfev": 150}}
        peer = optimize.minimize(rosenbrock, np.zeros(3), (0, np), bounds=bounds, **options)
        problem = jh.Problem(rosenbrock, bounds, args=0.0)
        values = [
            jh.solve(problem, jh.TrustRegion(), key=k, evaluations=300).value for k in range(5)
        ]
        assert np.median(values) <= peer.fun + 1e-10


def test_a_trust_region_is_not_slowed_by_variables_that_do_nothing():
    problem = jh.Problem(lambda x: rosenbrock(x[:3], 0), [(-5, 5)] * 5 + [(1, 1)])
    values = [jh.solve(problem, jh.TrustRegion(), key=k, evaluations=600).value for k in range(5)]
    assert np.median(values) < 1e-10


def test_a_trust_region_converges_over_many_short_calls():
    problem, search = (
        jh.Problem(lambda x: jnp.abs(x - SHIFT).sum(), [(-5, 5)] * 3),
        jh.TrustRegion(),
    )
    result = jh.solve(problem, search, key=0, generations=6)
    for key in range(1, 30):
        result = jh.solve(problem, search, key=key, generations=6, state=result.state)
    assert result.value < 1e-6


def test_coordinate_search_solves_separate_variables_and_notices_others():
    def rastrigin(x, turn):
        y = turn @ (x - np.linspace(-3, 2, 6))
        return jnp.sum(y**2 + 10 - 10 * jnp.cos(2 * np.pi * y))

    search, rotation = (
        jh.CoordinateSearch(),
        np.linalg.qr(np.cos(np.arange(36.0) ** 2).reshape(6, 6))[0],
    )
    apart, turned = (
        jh.solve(jh.Problem(rastrigin, [(-5, 5)] * 6, args=turn), search, key=0, evaluations=budget)
        for turn, budget in [(np.eye(6), 3000), (rotation, 200)]
    )
    assert apart.value < 1e-8
    assert not search.converged(apart.state.search)
    assert search.converged(turned.state.search)
