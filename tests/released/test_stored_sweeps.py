import shutil

import jax
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.store.manifest import Manifest
from tests.released import programs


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


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("[!.]*")}


def as_if_changed(folder):
    """Whatever the engine does today, the stored algorithms' code is not it."""
    manifest = Manifest.read(folder / "manifest.json")
    for group in manifest.groups.values():
        group.code += "-old"
    (folder / "manifest.json").write_bytes(manifest.encoded())
    return folder


# A store is refused by any other version of JAX than its own.
same_jax = pytest.mark.skipif(jax.__version__ != "0.10.2", reason="stored with JAX 0.10.2")


@same_jax
@pytest.mark.parametrize("name", ["finished_sweep", "python_sweep"])
def test_the_call_of_a_finished_sweep_returns_its_runs(stored, expected, name):
    path = as_if_changed(stored / name) / "manifest.json"
    before, identity = jh.load(stored / name).settings, Manifest.read(path).id
    programs.CALLS.clear()
    runs = getattr(programs, name)(stored / name)
    assert len(programs.CALLS) <= 4
    assert runs.table["value"].tolist() == expected[name]["table"]["value"]
    after = jh.load(stored / name).settings
    for key in ("settings", "groups", "algorithms", "configurations"):
        assert before[key] == after[key] == runs.settings[key]
    assert Manifest.read(path).id == identity


def test_a_sweep_gives_the_settings_of_each_configuration(stored):
    ran = jh.load(stored / "finished_sweep").settings["configurations"]
    assert [c["problem"] for c in ran] == ["bowl"] * 4 + ["g06"] * 4
    assert [c["settings"]["population"] for c in ran if c["algorithm"] == "ga"] == [10, 12] * 2
    assert [c["settings"]["inertia"] for c in ran if c["algorithm"] == "pso"] == [0.4, 0.7] * 2


@same_jax
@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("killed_sweep", programs.killed_sweep),
        ("finished_sweep", lambda out: programs.finished_sweep(out, seeds=4)),
        ("finished_sweep", lambda out: sweep_bowl(jh.GA(), out, grid={"ga.population": [14]})),
    ],
    ids=["killed", "more seeds", "another size"],
)
def test_no_new_run_joins_those_of_an_algorithm_that_has_changed(stored, name, call):
    before = contents(as_if_changed(stored / name))
    message = r"has changed since jaxheur 0\.1\.0 stored it.*jh\.load still opens.*another folder"
    with pytest.raises(ValueError, match=message):
        call(stored / name)
    assert contents(stored / name) == before


def sweep_bowl(algorithms, out, objective=programs.bowl, **options):
    problem = jh.Problem(objective, programs.BOX, optimum=0.0, name="bowl")
    return jh.sweep(problem, algorithms, seeds=3, evaluations=300, out=out, **options)


@same_jax
def test_a_finished_sweep_takes_a_new_algorithm_and_refuses_another_objective(stored, expected):
    out = as_if_changed(stored / "finished_sweep")
    with pytest.raises(ValueError, match="objective has changed"):
        sweep_bowl(jh.GA(), out, lambda x: x.sum(), grid={"ga.population": [10]})
    for _ in range(2):
        sweep_bowl([jh.GA(), jh.RandomSearch()], out, grid={"ga.population": [10]})
    table = jh.load(out).table
    old = table["algorithm"] != "random_search"
    assert table["value"][old].tolist() == expected["finished_sweep"]["table"]["value"]
    assert (~old).sum() == 3
    with pytest.raises(ValueError, match="has changed since"):
        programs.finished_sweep(out, seeds=4)


@same_jax
def test_a_python_sweep_with_no_finished_run_goes_on_from_its_journals(stored, expected):
    out = as_if_changed(stored / "python_sweep")
    shutil.rmtree(out / "runs")
    programs.CALLS.clear()
    runs = programs.python_sweep(out)
    assert len(programs.CALLS) == 4
    assert runs.table["value"].tolist() == expected["python_sweep"]["table"]["value"]


@same_jax
def test_a_refused_python_sweep_leaves_its_journals_as_they_were(stored, monkeypatch):
    shutil.rmtree(stored / "python_sweep/runs")
    before = contents(stored / "python_sweep")
    monkeypatch.setattr(programs, "float", np.sqrt, raising=False)
    with pytest.raises(ValueError, match="now gives"):
        programs.python_sweep(stored / "python_sweep")
    assert contents(stored / "python_sweep") == before


def test_a_replay_that_differs_names_the_version_that_stored_the_row(stored):
    # Another setting stands in for whatever an upgrade changes.
    runs = jh.load(stored / "finished_sweep", algorithms=jh.PSO(social=0.1))
    with pytest.warns(UserWarning, match=r"changed since jaxheur 0\.1\.0 stored the row"):
        runs.replay(-1)
