import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.problems import catalogue

RECTANGLE = [(0, 0), (3, 0), (3, 4), (0, 4)]
ONE_WAY = [[np.inf, 1, 50], [60, np.nan, 2], [4, 70, 999]]


def test_lengths_from_coordinates_inside_and_outside_a_trace():
    problem = jh.problems.tsp(RECTANGLE)
    assert problem([0, 1, 2, 3]) == 14
    assert jax.jit(problem)(jnp.array([0, 2, 1, 3])) == 18
    assert jax.jit(lambda cities: jh.problems.tsp(cities)([0, 1, 2, 3]))(np.array(RECTANGLE)) == 14
    np.testing.assert_array_equal(problem.hints["coordinates"], RECTANGLE)


def test_a_matrix_runs_from_row_to_column_and_its_diagonal_is_ignored():
    problem = jh.problems.tsp(distances=ONE_WAY)
    assert (problem([0, 1, 2]), problem([2, 1, 0])) == (7, 180)
    assert problem.origin.precision is None
    assert set(problem.hints) == {"distances"}


def test_whole_lengths_too_large_for_float32_stay_exact():
    distances = 2**24 + np.random.default_rng(0).integers(0, 50, (5, 5))
    problem = jh.problems.tsp(distances=distances)
    result = jh.solve(problem, jh.RandomSearch(), key=0, evaluations=500, history=False)
    tours = map(np.array, itertools.permutations(range(5)))
    assert int(result.value) == min(distances[tour, np.roll(tour, -1)].sum() for tour in tours)


def test_small_problems_have_a_recipe():
    problem = jh.problems.tsp(RECTANGLE, optimum=14, name="yard")
    again = catalogue.build(problem.origin.recipe)
    assert (again.name, again.optimum, again([0, 2, 1, 3])) == ("yard", 14, 18)
    assert jh.problems.tsp(distances=np.ones((200, 200))).origin.recipe is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs coordinates"),
        ({"coordinates": 1 - np.eye(5)}, "as distances="),
        ({"coordinates": 1 - np.eye(3)}, "as distances="),
        ({"coordinates": [(0, 0), (1,)]}, "equal length"),
        ({"coordinates": [0, 1, 2]}, "a row for each city"),
        ({"coordinates": [(0, 1)]}, "number of rows"),
        ({"coordinates": np.ones((10_001, 2))}, "10,000"),
        ({"coordinates": [(1, 0), (1, np.nan)]}, r"coordinates\[1, 1\] is nan"),
        ({"distances": np.ones((2, 3))}, "square"),
        ({"distances": [[0, np.inf], [1, 0]]}, r"distances\[0, 1\] is inf"),
        ({"distances": [[0, 1], [-1, 0]]}, "negative"),
        ({"distances": np.ma.masked_equal([[0, 1], [2, 0]], 2)}, "masked entries"),
        ({"coordinates": RECTANGLE, "distances": ONE_WAY}, "disagree"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(ValueError, match=message):
        jh.problems.tsp(**arguments)


def test_a_tour_numbered_from_one_is_refused():
    with pytest.raises(ValueError, match="0 to 3"):
        jh.problems.tsp(RECTANGLE)([1, 2, 3, 4])


def test_hints_follow_new_distances_and_the_old_optimum_does_not():
    angles = np.random.default_rng(0).permuted(np.tile(np.arange(12), (3, 1)), axis=1) * np.pi / 6
    circles = [jh.problems.tsp(np.c_[np.cos(a), np.sin(a)], optimum=1.0) for a in angles]
    greedy, perimeter = jh.ACO(colony={"type": "max_min", "beta": 100}), 24 * np.sin(np.pi / 12)
    runs = jh.sweep(circles[0], greedy, cases=[c.args for c in circles], generations=1)
    np.testing.assert_allclose(runs.table["value"], perimeter, rtol=1e-5)
    assert "error" not in runs.table
    moved = circles[0].replace(args=circles[1].args)
    assert (moved.optimum, list(moved.hints)) == (None, ["distances"])
    assert moved.hints["distances"] is circles[1].args
    with pytest.raises(ValueError, match=r"shape \(12, 12\)"):
        circles[0].replace(args=np.ones((5, 5)))
