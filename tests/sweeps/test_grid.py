import numpy as np
import pandas as pd
import pytest

import jaxheur as jh
from jaxheur.store import codec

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


def test_settings_give_each_configuration_as_it_ran_whether_stored_or_not(tmp_path):
    grid = [
        {"pso.inertia": 0.4, "ga.mutation.rate": 0.5},
        {"pso.social": 1.0, "ga.population": 6},
        {"pso.inertia": 0.5, "pso.population": 4},
        {"pso.inertia": 0.6},
    ]
    options = {"grid": grid, "evaluations": 100}
    algorithms = {"pso": jh.PSO(), "ga": jh.GA()}
    runs = jh.sweep(SPHERE, algorithms, **options)
    stored = jh.sweep(SPHERE, algorithms, out=tmp_path, **options)
    assert runs.settings == stored.settings == jh.load(tmp_path).settings
    ran = runs.settings["configurations"]
    keys = ["problem", "algorithm", "configuration"]
    assert [[each[key] for key in keys] for each in ran] == runs.table[keys].to_numpy().tolist()
    assert ran[2]["grid"] == grid[2]
    for row in (0, 1, 2, 3, 4):
        assert ran[row]["settings"] == codec.settings_data(runs.replay(row).algorithm)


def test_settings_list_only_what_was_asked_of_each_problem(tmp_path):
    for name, inertia in {"a": 0.4, "b": 0.5}.items():
        jh.sweep({name: SPHERE}, jh.PSO(), grid={"inertia": [inertia]}, generations=2, out=tmp_path)
    ran = jh.load(tmp_path).settings["configurations"]
    assert [(c["problem"], c["settings"]["inertia"]) for c in ran] == [("a", 0.4), ("b", 0.5)]
