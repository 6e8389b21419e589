import numpy as np
import pytest

import jaxheur as jh


@pytest.mark.parametrize(
    ("name", "missing"), [("finished_sweep", 0), ("python_sweep", 0), ("killed_sweep", 2)]
)
def test_a_sweep_opens_whole(stored, expected, name, missing):
    runs = jh.load(stored / name)
    assert (runs.missing, runs.damaged) == (missing, [])
    table = runs.table.astype({"status": str})
    for column, values in expected[name]["table"].items():
        np.testing.assert_array_equal(table[column].tolist(), values)
    assert [x.tolist() for x in runs.x] == expected[name]["x"]
    np.testing.assert_array_equal(runs.history.value, expected[name]["history"])
