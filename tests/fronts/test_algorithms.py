"""What every algorithm for several objectives must do."""

import jax.numpy as jnp
import moocore
import numpy as np
import pytest

import jaxheur as jh

KINDS = [jh.NSGA2, jh.NSGA3, jh.SMSEMOA, jh.MOEAD, jh.SMPSO]
every_kind = pytest.mark.parametrize("kind", KINDS)


def bowls(x, scale=1.0):
    """The optimal points are the line from (1.3, ...) to (2.3, ...)."""
    return jnp.array([jnp.mean((x - 1.3) ** 2), scale * jnp.mean((x - 2.3) ** 2)])


@every_kind
def test_it_finds_a_shifted_front_whatever_the_units_and_directions(kind):
    def swept(scale):
        directions = {"objectives": 2, "maximize": [False, scale < 0]}
        problem = jh.Problem(bowls, jh.Box(-5, 5, dim=4), args=scale, **directions)
        return jh.sweep(problem, kind(population=40), seeds=4, generations=150)

    plain, scaled = swept(1.0), swept(-1024.0)
    for row in range(4):
        front = plain.front(row)
        np.testing.assert_array_equal(scaled.front(row).x, front.x)
        np.testing.assert_allclose(front.values, [bowls(x) for x in front.x], rtol=1e-4, atol=1e-6)
        assert moocore.is_nondominated(front.values).all() and 30 <= len(front) <= 40
        # The front is f2 = (1 - sqrt(f1))², with the area 5/6 above it.
        assert 0.96 * 5 / 6 < front.hypervolume([1, 1]) < 5 / 6


@every_kind
def test_its_front_avoids_constraints_and_failures_and_carries_outputs(kind):
    def simulate(x):
        values = jnp.where(x[2] > 0.8, jnp.nan, jnp.array([x[0], x[1], 7.0]))
        inequality, equality = 1 - x[0] ** 2 - x[1] ** 2, x[2] - 0.25
        return jh.Evaluation(values, inequality, equality, info={"sum": x.sum()})

    problem = jh.Problem(simulate, jh.Box(0, 1, dim=3), objectives=3, tolerance=1e-2)
    result = jh.solve(problem, kind(population=30, archive=50), key=0, evaluations=5990)
    front = result.front
    assert result.success and result.failures > 0 and result.evaluations == 5990
    assert 30 < len(front) <= 50 and front.feasible.all()
    assert (np.abs(front.x[:, 2] - 0.25) <= 1e-2).all()
    radius = np.hypot(*front.values[:, :2].T)
    assert radius.min() >= 1 - 1e-12 and np.median(radius) < 1.03
    np.testing.assert_allclose(front.info["sum"], front.x.sum(axis=1))


SPACES = {
    "binary": (jh.Binary(8), lambda x: (x.sum(), (1 - x) @ 2.0 ** jnp.arange(8)), 9),
    "permutation": (
        jh.Permutation(5),
        lambda x: (x[0] + x[1], -x[0] - x[1] + 9 * (x[0] > x[1])),
        7,
    ),
    "mixed": (
        jh.Space({"n": jh.Int(0, 5), "c": jh.Choice([3, 1, 2])}),
        lambda p: (p["n"] + p["c"], p["c"] - p["n"]),
        6,
    ),
}


@every_kind
@pytest.mark.parametrize("name", SPACES)
def test_it_finds_each_point_of_a_small_discrete_front_once(kind, name):
    space, objective, count = SPACES[name]
    front = jh.minimize(objective, space, objectives=2, key=0, algorithm=kind(archive=20)).front
    assert len(front) == count
    np.testing.assert_array_equal(front.values, [objective(x) for x in front.x])


@pytest.mark.parametrize(
    ("kind", "problem", "theirs"),
    [
        (jh.NSGA2, jh.problems.zdt(1), 0.8698),
        (jh.SMPSO, jh.problems.zdt(4), 0.8715),
        (jh.NSGA3, jh.problems.dtlz(2, objectives=5), 1.2725),
        (jh.SMSEMOA, jh.problems.dtlz(2), 0.7567),
    ],
)
def test_it_reaches_the_hypervolume_of_its_namesake_in_pymoo_or_jmetalpy(kind, problem, theirs):
    runs = jh.sweep(problem, kind(), seeds=5, evaluations=25_000, history=False)
    assert runs.table["hypervolume"].median() > 0.995 * theirs


@pytest.mark.parametrize("kind", [jh.NSGA3, jh.SMSEMOA])
def test_it_converges_with_ten_objectives(kind):
    front = jh.solve(jh.problems.dtlz(2, objectives=10), kind(), key=0, evaluations=25_000).front
    assert np.median(np.linalg.norm(front.values, axis=1)) < 1.05
    assert front.values.max(axis=0).min() > 0.9
    assert 2.3 < front.hypervolume() < 1.1**10


@pytest.mark.parametrize("objectives", [3, 10])
def test_the_default_keeps_the_ends_of_a_convex_front(objectives):
    def distances(x):  # Each is from 0 to 2 on the front.
        return ((x - np.eye(objectives)) ** 2).sum(axis=1)

    front = jh.minimize(distances, [(-2, 2)] * objectives, objectives=objectives, key=0).front
    assert np.median(front.values.min(axis=0)) < 0.15 and front.values.max(axis=0).min() > 1.6


def test_a_point_that_meets_an_equality_is_never_lost():
    problem = jh.Problem(bowls, jh.Box(-5, 5, dim=2), objectives=2, equality=lambda x: x @ x - 16)
    options = {"key": 0, "generations": 60, "x0": np.array([4.0, 0])}
    for callback in None, lambda result: result.generations >= 20:
        result = jh.solve(problem, jh.NSGA2(population=8), callback=callback, **options)
        assert result.feasible and result.front.feasible.all()
        assert (np.abs((result.front.x**2).sum(axis=1) - 16) <= 1e-4).all()
