"""The manual's lines for reading a store without jaxheur."""

import re
from pathlib import Path

import duckdb
import jax
import numpy as np
import pandas as pd
import polars
import pytest

import jaxheur as jh

MANUAL = Path(__file__).parents[2] / "docs" / "store.md"
SPHERE = jh.problems.sphere(dim=2, shift=1.0)
NOISY = jh.Problem(lambda x, key: x @ x + jax.random.normal(key), SPHERE.space, noisy=True)
GRID = {"ga.mutation.rate": [0.1, 0.2], "pso.inertia": [0.4, 0.6]}


def sweep(problems, algorithms, out, grid=None):
    return jh.sweep(problems, algorithms, grid=grid, seeds=2, evaluations=600, out=out)


def as_pandas(table):
    if isinstance(table, duckdb.DuckDBPyRelation):
        return table.df()
    return table if isinstance(table, pd.DataFrame) else table.to_pandas()


def assert_whole(table, folder):
    expected, keys = jh.load(folder).table, ["problem", "algorithm", "configuration", "seed"]
    expected = expected.astype({"problem": str, "algorithm": str, "status": str}).sort_values(keys)
    table = as_pandas(table).sort_values(keys)
    assert {*table} == {*expected, "x", "history"}
    for name, column in expected.items():
        found = table[name]
        if name == "restarts":  # Parts written before a count existed lack it.
            found = found.fillna(0)
        if pd.api.types.is_numeric_dtype(column):
            np.testing.assert_array_equal(found.to_numpy(float, na_value=np.nan), column, name)
        else:
            assert found.fillna("").tolist() == column.fillna("").tolist(), name


def test_one_call_writes_one_schema(tmp_path):
    algorithms = [jh.GA(), jh.PSO(), jh.CMAES()]
    sweep([SPHERE, NOISY], algorithms, tmp_path, GRID)
    assert_whole(pd.read_parquet(tmp_path / "runs"), tmp_path)
    assert_whole(polars.scan_parquet(tmp_path / "runs/*.parquet").collect(), tmp_path)


@pytest.mark.parametrize("extended", [False, True])
def test_the_manuals_lines_give_every_row_and_column(tmp_path, extended):
    sweep(SPHERE, [jh.GA(), jh.PSO()], tmp_path, GRID)
    if extended:
        grid = GRID | {"pso.social": [1.0], "pso.boundary": ["reflect"]}
        sweep([SPHERE, NOISY], [jh.GA(), jh.PSO(), jh.CMAES()], tmp_path, grid)
    [lines] = re.findall(r"```py\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    names = {}
    exec(lines.replace("DIR", tmp_path.as_posix()), names)
    for reader in ("pandas", "polars", "duckdb"):
        assert_whole(names[f"in_{reader}"], tmp_path)
