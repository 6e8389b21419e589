import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.algorithms.cmaes_bounds import folded, mirrored, unfolded

DIM = 6
CENTRE = np.linspace(-2, 3, DIM)
ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(DIM, DIM)))[0]
STRETCH = np.logspace(0, 3, DIM)[:, None] * ROTATION


def reference(old, z, cost):
    """One update, with the constants of Hansen's tutorial, for a box of width 1."""
    count, n = z.shape
    z = z[np.argsort(cost)]
    raw = np.log((count + 1) / 2) - np.log(np.arange(1, count + 1))
    parents = count // 2
    w = np.append(raw[:parents] / raw[:parents].sum(), raw[parents:] / -raw[parents:].sum())
    mu = 1 / np.sum(w[:parents] ** 2)
    cs, cc = (mu + 2) / (n + mu + 5), (4 + mu / n) / (n + 4 + 2 * mu / n)
    damping = 1 + 2 * max(0, np.sqrt((mu - 1) / (n + 1)) - 1) + cs
    c1 = 2 / ((n + 1.3) ** 2 + mu)
    cmu = min(1 - c1, 2 * (0.25 + mu + 1 / mu - 2) / ((n + 2) ** 2 + mu))
    w[parents:] *= min(1 + c1 / cmu, (1 - c1 - cmu) / (n * cmu), 2)

    drift = w[:parents] @ z[:parents]
    ps = (1 - cs) * old.step_path + np.sqrt(cs * (2 - cs) * mu) * drift
    steady = ps @ ps / n < 2 + 4 / (n + 1)
    pc = (1 - cc) * old.shape_path + steady * np.sqrt(cc * (2 - cc) * mu) * drift
    change = c1 * (np.outer(pc, pc) - np.eye(n))
    for weight, row in zip(w, z, strict=True):
        length = 1 if weight > 0 else n / (row @ row)
        change += cmu * weight * (length * np.outer(row, row) - np.eye(n))
    expected = np.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))
    sigma = np.exp(cs / damping * (np.linalg.norm(ps) / expected - 1))
    return [old.mean + old.factor @ drift, sigma * old.factor @ (np.eye(n) + change / 2), ps, pc]


@pytest.mark.parametrize(("count", "dim"), [(7, 4), (40, 25)])
@jax.enable_x64(True)
def test_it_follows_a_plain_reference_given_the_same_draws(count, dim):
    algorithm = jh.CMAES(population=count, step=0.002)
    context = jh.Context(space=jh.Box(0, 1, dim=dim), progress=0.0, generation=1, hints={})
    state = algorithm.init(None, jnp.full((count, dim), 0.5), jnp.zeros(count), context)
    ask, tell = jax.jit(algorithm.ask), jax.jit(algorithm.tell)
    for key in map(jax.random.key, range(25)):
        x, asked = jax.device_get(ask(key, state, context))
        old, cost = asked.gaussian, (x - 0.6) ** 2 @ np.logspace(0, 2, dim)
        np.testing.assert_allclose(x, old.mean + asked.z @ old.factor.T)
        state = tell(key, asked, x, cost, context)
        pairs = zip(jax.tree.leaves(state.gaussian), reference(old, asked.z, cost), strict=True)
        for ours, theirs in pairs:
            np.testing.assert_allclose(ours, theirs, atol=1e-12)


@pytest.mark.parametrize("restarting", [False, True])
@jax.enable_x64(True)
def test_foreign_points_count_as_samples_of_limited_length(restarting):
    algorithm = jh.CMAES(population=7, step=0.01)
    algorithm = jh.Restarts(algorithm=algorithm, stall=9) if restarting else algorithm
    context = jh.Context(space=jh.Box(0, 1, dim=4), progress=0.0, generation=1, hints={})
    key, cost = jax.random.key(0), jnp.arange(7.0)
    state = algorithm.init(key, jnp.full((7, 4), 0.5), cost, context)
    x, state = jax.jit(algorithm.ask)(key, state, context)
    x, state = jax.jit(algorithm.ask)(
        key, jax.jit(algorithm.tell)(key, state, x, cost, context), context
    )
    asked = jax.device_get(state.search if restarting else state)
    old, z, x = asked.gaussian, np.array(asked.z), np.array(x)
    z[0], z[2] = [0.5, -1, 0, 0.2], np.array([0, 0.6, 0, -0.8]) * (2 + 8 / 6)
    x[0], x[2] = old.mean + old.factor @ z[0], old.mean + old.factor @ (7 * z[2])
    adopt = jax.jit(algorithm.adopt)
    told = adopt(key, state, x, cost, context)
    ours = jax.tree.leaves((told.search if restarting else told).gaussian)
    for own, theirs in zip(ours, reference(old, z, cost), strict=True):
        np.testing.assert_allclose(own, theirs, atol=1e-12)
    at_the_mean = adopt(key, state, np.tile(old.mean, (7, 1)), cost, context)
    assert not any(np.isnan(leaf).any() for leaf in jax.tree.leaves(at_the_mean))


def ellipsoid(units, generations):
    def objective(x, units):
        return jnp.sum((STRETCH @ (x / units - CENTRE)) ** 2)

    problem = jh.Problem(objective, jh.Box(-5 * units, 5 * units), args=units)
    return jh.solve(problem, jh.CMAES(restarts=False), key=0, generations=generations, history=0)


@pytest.mark.parametrize("units", [np.ones(DIM), np.logspace(-20, 20, DIM)])
def test_the_covariance_becomes_the_inverse_hessian_in_any_units(units, precision):
    result = ellipsoid(units, 240)
    assert np.linalg.cond(STRETCH @ result.state.search.gaussian.factor) < 5
    ended = ellipsoid(units, 5000)
    assert ended.value < (1e-6 if precision == "float32" else 1e-22)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(ended.state.search.gaussian))


def test_a_larger_effective_population_sees_through_ripples():
    problem, grid = jh.problems.rastrigin(dim=DIM, shift=CENTRE), {"growth": [1, 4]}
    table = jh.sweep(problem, jh.CMAES(), grid=grid, seeds=16, evaluations=60_000).table
    same_size, growing = (rows for _, rows in table.groupby("growth"))
    assert same_size["restarts"].min() > growing["restarts"].max() > 1
    assert (growing["error"] < 1e-3).mean() > (same_size["error"] < 1e-3).mean() + 0.3


def test_it_converges_where_most_genes_end_on_a_wall_or_close_to_one():
    centre = np.resize([-9, 5, 4.9, 1, 30], 30)
    problem = jh.Problem(lambda x: jnp.sum((x - centre) ** 2), jh.Box(-5, 5, dim=30))
    result = jh.solve(problem, jh.CMAES(), key=0, evaluations=8000, history=False)
    assert result.x == pytest.approx(np.clip(centre, -5, 5), abs=0.05)


@jax.enable_x64(True)
def test_the_fold_is_smooth_covers_the_box_and_leaves_its_middle_alone():
    box, line = jh.Box([2.0], [12.0]), np.linspace(-40, 40, 8001)[:, None]
    x = np.asarray(jax.jit(folded)(line, box))
    assert (x.min(), x.max()) == pytest.approx((2, 12))
    assert np.abs(np.diff(x, 2, axis=0)).max() < 2 * 0.01**2
    images, is_reversed = jax.jit(mirrored)(line, box)
    nudge = np.where(is_reversed, -1e-3, 1e-3)
    assert (np.abs(images - 7) <= 5.5 + 1e-9).all()
    np.testing.assert_allclose(
        jax.jit(folded)(images + nudge, box), jax.jit(folded)(line + 1e-3, box)
    )
    middle = np.abs(line - 7) < 4.5
    np.testing.assert_array_equal(x[middle], line[middle])
    np.testing.assert_allclose(jax.jit(folded)(jax.jit(unfolded)(x, box), box), x)


@pytest.mark.parametrize("settings", [{"population": 1}, {"step": 2.0}, {"restarts": 9}])
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=f"CMAES.{min(settings)} must be"):
        jh.CMAES(**settings)
