"""A start range apart from the search range, and particles that leave the box."""

import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.store import codec

CORNER = jh.Box(-10, 10, dim=3, start=(5, [10, 9, 8]))


def bowl(x):
    return jnp.sum((x + 3) ** 2)


@pytest.mark.parametrize("algorithm", [jh.PSO, jh.DE, jh.CMAES], ids=lambda kind: kind.__name__)
def test_only_the_first_population_is_in_the_start_range(algorithm):
    options = {"key": 0, "generations": 150, "history": "populations"}
    result = jh.solve(jh.Problem(bowl, CORNER), algorithm(population=40), **options)
    first = result.history.population[0]
    assert (first >= 5).all() and (first <= [10, 9, 8]).all() and (np.ptp(first, axis=0) > 2).all()
    assert result.x == pytest.approx(-3, abs=1e-2)


def test_a_start_range_is_part_of_a_stored_problem_and_of_a_saved_search(tmp_path):
    assert repr(codec.space_from_data(codec.space_data(CORNER))) == repr(CORNER)
    assert repr(jh.Box(0, 4, dim=2, start=[1, 2])) == "Box(0, 4, dim=2, start=(1, 2))"
    options = {"generations": 1, "out": tmp_path / "runs"}
    assert (jh.sweep(jh.Problem(bowl, CORNER), jh.RandomSearch(), **options).x >= 5).all()
    with pytest.raises(ValueError, match="space"):
        jh.sweep(jh.Problem(bowl, jh.Box(-10, 10, dim=3)), jh.RandomSearch(), **options)
    jh.AskTell(CORNER, jh.RandomSearch(), key=0, generations=2).save(tmp_path / "search")
    assert (np.array(jh.AskTell.load(tmp_path / "search").ask()) >= 5).all()


@pytest.mark.parametrize(
    ("start", "cause"),
    [((5, 11), "outside"), ((6, 5), "start"), (5, "pair"), ((1, [2, 3]), "pair")],
)
def test_a_wrong_start_range_is_refused(start, cause):
    with pytest.raises(ValueError, match=cause):
        jh.Box(-10, 10, dim=3, start=start)


def test_particles_coast_through_an_invisible_wall_and_are_not_evaluated_there():
    swarm = jh.PSO(
        population=30, inertia=1, cognitive=0, social=0, start_velocity=0.2, boundary="invisible"
    )
    box, seen = jh.Box(0, 1, dim=2), []
    objective = jh.PythonObjective(lambda x: seen.append(x) or float(x.sum()))
    result = jh.solve(jh.Problem(objective, box), swarm, key=0, generations=12)
    velocity = np.asarray(result.state.search.velocity)
    paths = np.array(seen[:30]) + np.arange(12)[:, None, None] * velocity
    inside = ((paths >= 0) & (paths <= 1)).all(axis=2)
    assert 50 < (~inside).sum() == result.counts["skipped"]
    np.testing.assert_allclose(seen, paths[inside])
    np.testing.assert_allclose(result.state.search.x, paths[-1])
    best = np.where(inside, paths.sum(axis=2), np.inf).min(axis=0)
    np.testing.assert_allclose(result.state.search.best_cost, best)


@pytest.mark.parametrize("make", [jh.PSO, jh.CLPSO, jh.PSO.adaptive])
def test_swarms_come_back_through_an_invisible_wall(make):
    problem = jh.Problem(lambda x: jnp.sum((x - 0.97) ** 2), jh.Box(0, 1, dim=3))
    runs = jh.sweep(problem, make(boundary="invisible"), seeds=3, generations=400)
    assert (runs.table["value"] < 1e-6).all() and (runs.table["skipped"] > 0).all()


def test_a_grid_may_mix_an_invisible_wall_with_others():
    swarm = jh.PSO(inertia=3, max_velocity=float("inf"))
    grid = {"boundary": ["invisible", "clip"]}
    runs = jh.sweep(jh.Problem(bowl, CORNER), swarm, grid=grid, generations=900)
    assert runs.table["failures"].tolist() == [0, 0] and runs.table["skipped"][0] > 800 * 32
    with pytest.raises(ValueError, match="another boundary"):
        jh.solve(jh.problems.zdt(1), jh.SMPSO(boundary="invisible"), key=0, generations=2)
