"""Each swarm's update against plain NumPy with the same draws, and what each is good for."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh
from experiments import pso_stability
from jaxheur.algorithms import clpso, pso
from jaxheur.algorithms.adaptive_pso import EigenPSO
from jaxheur.core import draws, schedules
from jaxheur.core.algorithm import RunSpec

COUNT, LOWER, UPPER = 7, np.array([-1.0, 0, 10]), np.array([2.0, 0.5, 90])
WIDTH, SHAPE = UPPER - LOWER, (COUNT, 3)
BOX = jh.Box(LOWER, UPPER)
COEFFICIENTS = {"cognitive": 1.9, "social": 2.3, "max_velocity": 0.4}


def costs(x):
    return (((x - LOWER) / WIDTH - [0.05, 0.6, 0.9]) ** 2).sum(axis=1)


def steps(algorithm, space=BOX, count=12):
    """Each generation in float64: the state before, the key, the new points, the state after."""
    with jax.enable_x64(True):
        space = space.working()
        algorithm = algorithm.replace(population=COUNT).configure(RunSpec(space, generations=count))
        algorithm = schedules.at(algorithm, 0.5, 0)
        ask, tell, init = map(jax.jit, (algorithm.ask, algorithm.tell, algorithm.init))
        context = jh.Context(space=space, progress=0.5, generation=0, hints={})
        x = np.asarray(jax.jit(algorithm.start)(jax.random.key(0), context))
        state = jax.device_get(init(jax.random.key(1), x, costs(x), context))
        for generation in range(1, count):
            key, context = jax.random.key(1 + generation), context.replace(generation=generation)
            x, asked = jax.device_get(ask(key, state, context))
            told = jax.device_get(tell(key, asked, x, costs(x), context))
            improved = costs(x) < state.best_cost
            np.testing.assert_array_equal(told.best_x, np.where(improved[:, None], x, state.best_x))
            np.testing.assert_array_equal(told.best_cost, costs(told.best_x))
            yield state, key, x, told
            state = told


@jax.jit
def weights(key):
    return draws.coarse_pair(draws.fold(key, 0), SHAPE)


def best_of(state, neighbours):
    chosen = [min(neighbours(i), key=state.best_cost.__getitem__) for i in range(COUNT)]
    return state.best_x[chosen]


def pull(state, key, own=lambda i: [i], informants=lambda i: range(COUNT)):
    r1, r2 = np.asarray(weights(key))
    pbest, gbest = best_of(state, own), best_of(state, informants)
    return 1.9 * r1 * (pbest - state.x) + 2.3 * r2 * (gbest - state.x)


def limited(velocity):
    return np.clip(velocity, -0.4 * WIDTH, 0.4 * WIDTH)


def test_the_textbook_rule_with_the_default_boundary():
    walls = 0
    for state, key, x, told in steps(jh.PSO(inertia=0.8, **COEFFICIENTS)):
        at_wall = (state.x == LOWER) | (state.x == UPPER)
        velocity = limited(0.8 * np.where(at_wall, -0.5, 1) * state.velocity + pull(state, key))
        np.testing.assert_allclose(told.velocity, velocity, atol=1e-12)
        np.testing.assert_allclose(x, np.clip(state.x + velocity, LOWER, UPPER), atol=1e-12)
        walls += at_wall.sum()
    assert walls > 0


def test_constriction_on_a_ring_of_subswarms_between_mirrors():
    def group(i):
        return range(i - i % 3, min(i - i % 3 + 3, COUNT))

    def ring(i):
        return np.arange(i - 1, i + 2) % COUNT

    chi = 2 / abs(2 - 4.2 - math.sqrt(4.2**2 - 4 * 4.2))
    parts = {"topology": "ring", "boundary": "reflect", "subswarm": 3}
    reflections = 0
    for state, key, x, told in steps(jh.PSO(constriction=True, **parts, **COEFFICIENTS)):
        velocity = limited(chi * (state.velocity + pull(state, key, group, ring)))
        flown = state.x + velocity
        past = flown - np.clip(flown, LOWER, UPPER)
        np.testing.assert_allclose(x, flown - 2 * past, atol=1e-12)
        np.testing.assert_allclose(told.velocity, np.where(past, -velocity, velocity), atol=1e-12)
        reflections += np.count_nonzero(past)
    assert reflections > 0
    assert pso.constriction(4.1) == pytest.approx(0.72984, abs=1e-5)


def test_the_binary_form():
    for state, key, x, told in steps(jh.PSO(**COEFFICIENTS | {"max_velocity": 2}), jh.Binary(3)):
        velocity = np.clip(state.velocity + pull(state, key), -2, 2)
        np.testing.assert_allclose(told.velocity, velocity, atol=1e-12)
        uniform = np.asarray(jax.jit(draws.bits, static_argnums=1)(draws.fold(key, 2), SHAPE))
        np.testing.assert_array_equal(x, uniform / 2**32 < 1 / (1 + np.exp(-velocity)))


def test_the_adaptive_rule():
    swarm = EigenPSO(topology="global", boundary="clip", learning_rate=0.2, **COEFFICIENTS)
    for generation, (state, key, x, told) in enumerate(steps(swarm), start=1):
        (r1, r2), basis = np.asarray(weights(key)), state.axes.basis
        gbest = state.best_x[state.best_cost.argmin()]
        along = 1.9 * r1 * ((state.best_x - state.x) / WIDTH @ basis)
        along += 2.3 * r2 * ((gbest - state.x) / WIDTH @ basis)
        velocity = (0.45 + 0.6 * state.success) * state.velocity + along @ basis.T * WIDTH
        np.testing.assert_allclose(told.velocity, limited(velocity), atol=1e-12)

        success = 0.7 * state.success + 0.3 * np.mean(costs(x) < state.best_cost)
        offsets = ((told.best_x - state.axes.centre) / WIDTH)[told.best_cost.argsort()]
        news = offsets.T * np.arange(COUNT, 0, -1) @ offsets
        covariance = 0.8 * state.axes.covariance + 0.2 * news / news.trace()
        assert told.success == pytest.approx(success)
        np.testing.assert_allclose(told.axes.covariance, covariance, atol=1e-12)
        if generation % 4 == 0:
            rotated = told.axes.basis.T @ covariance @ told.axes.basis
            np.testing.assert_allclose(rotated, np.diag(np.linalg.eigvalsh(covariance)), atol=1e-12)


def test_comprehensive_learning():
    refreshed = 0
    for state, key, x, told in steps(jh.CLPSO(refreshing_gap=2, boundary="clip")):
        r = np.asarray(jax.jit(draws.coefficient, static_argnums=1)(draws.fold(key, 0), SHAPE))
        exemplar = state.best_x[state.teachers, np.arange(3)]
        velocity = 0.65 * state.velocity + 1.49445 * r * (exemplar - state.x)
        velocity = np.clip(velocity, -0.2 * WIDTH, 0.2 * WIDTH)
        np.testing.assert_allclose(x, np.clip(state.x + velocity, LOWER, UPPER), atol=1e-12)
        failures = np.where(costs(x) < state.best_cost, 0, state.failures + 1)
        np.testing.assert_array_equal(told.failures, failures % 2)
        changed = (told.teachers != state.teachers).any(axis=1)
        assert not changed[failures < 2].any()
        refreshed += changed.sum()
    assert refreshed > 0


def test_teachers_win_a_tournament_of_two_at_the_papers_rates():
    choose, own = jax.jit(clpso.teachers, static_argnums=2), np.arange(5)[:, None]
    teachers = np.asarray(choose(jax.random.key(0), np.arange(5.0), 20_000))
    assert (teachers != own).mean(axis=1) == pytest.approx(
        [0.05, 0.05, 0.053, 0.087, 0.5], abs=0.01
    )
    shares = np.bincount(teachers[4])[:4] / (teachers[4] != 4).sum()
    assert shares == pytest.approx(np.array([7, 5, 3, 1]) / 16, abs=0.015)
    assert (choose(jax.random.key(0), np.arange(5.0), 1) != own).all()


def test_the_weights_are_uniform_and_independent_between_genes():
    r1, r2 = np.asarray(
        jax.jit(draws.coarse_pair, static_argnums=1)(jax.random.key(0), (40_000, 3))
    )
    columns = np.hstack([r1, r2])
    assert columns.mean(axis=0) == pytest.approx(0.5, abs=0.006)
    assert columns.var(axis=0) == pytest.approx(1 / 12, abs=0.002)
    np.testing.assert_allclose(np.corrcoef(columns.T), np.eye(6), atol=0.02)


@pytest.mark.parametrize("boundary", ["clip", "wrap"])
def test_an_exploding_swarm_stays_finite_and_inside(boundary):
    problem = jh.Problem(lambda x: jnp.sum((x - 0.2) ** 2), [(0.001, 0.5), (0.25, 0.25)])
    for limit in (None, math.inf):
        swarm = jh.PSO(population=5, inertia=2, max_velocity=limit, boundary=boundary)
        result = jh.solve(problem, swarm, key=0, generations=2000, history="populations")
        seen, speed = result.history.population, np.abs(result.state.search.velocity).max()
        assert ((seen.astype(float) >= [0.001, 0.25]) & (seen <= [0.5, 0.25])).all()
        assert 1e30 < speed < np.inf if limit else speed < 0.5


def test_the_variance_is_bounded_where_poli_says():
    inertias = np.tile([-0.5, 0.1, 0.4, 0.7, 0.85], 2)
    accelerations = pso_stability.boundary(inertias) * np.repeat([0.8, 1.25], 5)
    inside, outside = pso_stability.growth(inertias, accelerations).reshape(2, -1)
    assert inside.max() < 1 < outside.min()


def test_a_swarm_at_rest_follows_a_drifting_optimum_and_is_left_alone_otherwise():
    def solve(centre, generations, state):
        problem = jh.Problem(lambda x, c: jnp.sum((x - c) ** 2), [(-5, 5)] * 5, args=centre)
        return jh.solve(
            problem, jh.PSO(), key=1, generations=generations, state=state, history=False
        )

    settled = solve(np.ones(5), 199, None).state
    assert np.abs(settled.search.velocity).max() < 1e-4
    assert np.abs(solve(np.ones(5), 1, settled).state.search.velocity).max() < 1e-4
    for drift in (0.002, 0.5):
        state = settled
        for step in range(1, 5):
            result = solve(np.full(5, 1 + step * drift), 20, state)
            state = result.state
            assert result.value < 0.02 * 5 * drift**2


def medians(problem, algorithms, evaluations):
    runs = jh.sweep(problem, algorithms, seeds=5, evaluations=evaluations, history=False)
    return runs.table.groupby("algorithm", observed=True).median(numeric_only=True)


def test_the_default_copes_with_a_hundred_dimensions():
    problem = jh.problems.sphere(100, shift=np.linspace(-4, 4, 100))
    assert medians(problem, jh.PSO(), 50_000)["error"].item() < 1e-3


def test_comprehensive_learning_solves_rastrigin():
    problem = jh.problems.rastrigin(10, shift=np.linspace(-4, 4, 10))
    assert medians(problem, jh.CLPSO(), 60_000)["error"].item() < 1e-3


def test_the_adaptive_swarm_solves_a_rotated_ellipsoid_and_restarts():
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0]
    stretched = np.logspace(0, 3, 8)[:, None] * rotation
    problem = jh.Problem(lambda x: jnp.sum((stretched @ (x - 1.5)) ** 2), [(-5, 5)] * 8)
    found = medians(problem, jh.PSO.adaptive(), 30_000)
    assert found["value"].item() < 1e-6
    assert found["restarts"].item() >= 1


@pytest.mark.parametrize(
    "swarm", [jh.PSO(), jh.PSO(constriction=True), jh.PSO.adaptive()], ids=repr
)
@pytest.mark.parametrize(
    "space", [BOX, jh.Binary(9), jh.Box(0, 1, dim=500)], ids=["3", "bits", "500"]
)
def test_defaults_are_settled_once_and_fit_the_budget(swarm, space):
    for evaluations in (3, 1000, 10**6):
        spec = RunSpec(space, evaluations=evaluations)
        configured = swarm.configure(spec)
        assert repr(configured.configure(spec)) == repr(configured)
        assert configured.population <= min(evaluations, 64)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: jh.PSO(constriction=True, inertia=0.7), "takes the place of inertia"),
        (lambda: jh.PSO(constriction=0.73), "True or False"),
        (lambda: jh.PSO(max_velocity=-math.inf), "PSO.max_velocity"),
        (lambda: jh.PSO(topology="rign"), "Did you mean 'ring'"),
        (lambda: jh.PSO(boundary={"type": "clip", "velocity": 2}), "Clip.velocity"),
        (lambda: jh.PSO.adaptive(inertai=0.5), "Did you mean 'inertia'"),
    ],
)
def test_mistakes_name_the_setting(make, message):
    with pytest.raises(ValueError, match=message):
        make()
