import jax
import numpy as np
import pytest

import jaxheur as jh


def test_each_setting_is_spread_evenly_on_its_own_scale():
    space = {
        "rate": jh.Real(1e-4, 1, log=True),
        "size": jh.Int(3, 6),
        "part": jh.Choice([None, "ring", 1.5, jh.operators.Ring(2)]),
    }
    grid = jh.sample(space, 64, key=3)
    assert sorted((np.log10(grid["rate"]) / -4 * 64).astype(int)) == list(range(64))
    assert grid["size"].value_counts().to_dict() == dict.fromkeys(range(3, 7), 16)
    assert [grid["part"].tolist().count(option) for option in (None, "ring", 1.5)] == [16] * 3
    assert grid.equals(jh.sample(space, 64, key=jax.random.key(3)))
    assert not grid["rate"].equals(jh.sample(space, 64, key=4)["rate"])
    assert len(jh.sample(space, 50)) == 50


def test_a_small_space_gives_each_configuration_once():
    grid = jh.sample({"a": jh.Int(0, 2), "b": jh.Choice(["x", "y"])}, 100)
    assert sorted(grid.itertuples(False, None)) == [(a, b) for a in range(3) for b in "xy"]


@pytest.mark.parametrize(
    ("space", "count", "cause"),
    [({"a": [0, 1]}, 4, "jh.Real"), ({}, 4, "dict of"), ({"a": jh.Real(0, 1)}, 10**9, "count")],
)
def test_bad_arguments_are_refused(space, count, cause):
    with pytest.raises(ValueError, match=cause):
        jh.sample(space, count)


def test_a_sample_leaves_inactive_settings_unset_and_importance_names_the_cause():
    space = {
        "constriction": jh.Choice([False, True]),
        "inertia": jh.Real(0, 1, when={"constriction": False}),
        "boundary": {"velocity": jh.Int(-1, 0)},
        "subswarm": jh.Int(1, 1, when={"constriction": False}),
    }
    grid = jh.sample(space, 64)
    assert list(grid) == ["constriction", "inertia", "boundary.velocity", "subswarm"]
    assert grid["inertia"].isna().tolist() == grid["constriction"].tolist()
    assert len(grid) == 32 + 2
    assert {type(n) for n in grid["subswarm"].dropna()} == {int}

    grid = jh.sample(space | {"max_velocity": jh.Real(0.1, 1)}, 64).drop(columns="subswarm")
    runs = jh.sweep(jh.problems.sphere(dim=2), jh.PSO(), grid=grid, seeds=2, generations=3)
    with pytest.raises(ValueError, match="'inertia' is set only for some values of 'constriction'"):
        runs.importance()
    assert "inertia" in runs.where(constriction="False").importance().index
