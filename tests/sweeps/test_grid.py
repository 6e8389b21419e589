import numpy as np
import pandas as pd
import pytest

import jaxheur as jh

SPHERE = jh.problems.sphere(shift=1.0)
TOUR = jh.problems.tsp(np.random.default_rng(0).random((12, 2)))


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ([{"inertia": 1, "social": 2}, {"social": 1}, {"social": 2.0, "inertia": 1}], "0 and 2"),
        (pd.DataFrame({"inertia": [0.1, 0.5, 0.5]}), "configuration at positions 1 and 2"),
        ([{"topology": jh.operators.Ring()}] * 2, "positions 0 and 1"),
        ({"inertia": np.array([0.1, 0.5, 0.1])}, r"grid\['inertia'\] .* positions 0 and 2"),
    ],
)
def test_a_configuration_that_is_listed_twice_is_refused(grid, message):
    with pytest.raises(ValueError, match=message):
        jh.sweep(SPHERE, jh.PSO(), grid=grid, generations=2)


def test_every_row_has_the_number_of_its_configuration(tmp_path):
    grid = [{"a.social": 1, "b.social": 1}, {"a.social": 1, "b.social": 2}]
    algorithms = {"a": jh.PSO(), "b": jh.PSO()}
    for out in (None, tmp_path):
        table = jh.sweep(SPHERE, algorithms, grid=grid, seeds=2, generations=2, out=out).table
        assert table["configuration"].tolist() == [0, 0, 0, 0, 1, 1]
    more = [{"b.social": 3}, {"b.social": 2}]
    runs = jh.sweep(SPHERE, {"b": jh.PSO()}, grid=more, generations=2, out=tmp_path)
    listed = runs.settings["algorithms"]["b"]["configurations"]
    assert [listed[number] for number in runs.table["configuration"]] == more


def test_none_is_a_value_and_a_count_leaves_its_grid_key_alone(tmp_path):
    grid = {"local_search": [None, "two_opt"]}
    runs = jh.sweep(TOUR, jh.ACO(), grid=grid, seeds=2, generations=3, out=tmp_path)
    plain = pd.read_parquet(tmp_path / "runs").sort_values("configuration")
    for table in (runs.table, jh.load(tmp_path).table, plain):
        assert table["local_search"].tolist() == ["None", "None", "two_opt", "two_opt"]
        assert (table["local_search_count"] > 0).tolist() == [False, False, True, True]
    assert runs.summary()["runs"].tolist() == [2, 2]


def test_none_is_told_from_a_key_that_is_left_out():
    grid = [{"inertia": None}, {}, {"inertia": 0.5}]
    runs = jh.sweep(SPHERE, jh.PSO(inertia=0.1), grid=grid, generations=5)
    assert runs.table["value"].nunique() == len(runs.summary()) == 3
    numbers = jh.sweep(SPHERE, jh.PSO(), grid={"inertia": [None, 0.5]}, generations=5)
    np.testing.assert_array_equal(numbers.table["inertia"], [np.nan, 0.5])


def test_a_key_under_a_part_that_is_none_is_refused_with_the_mend():
    with pytest.raises(ValueError, match=r"ACO.local_search is None.*Give the algorithm a local_s"):
        jh.sweep(TOUR, jh.ACO(), grid={"local_search.neighbours": [3, 5]}, generations=3)
