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
