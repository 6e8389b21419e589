import errno
import json
import os
import random
import shutil
from pathlib import Path

import filelock
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxheur as jh
from jaxheur.store import files
from jaxheur.store.manifest import Manifest
from jaxheur.sweeps import executors, work

PROBLEM = jh.problems.rastrigin(shift=1.0)
PSO = jh.PSO(population=20)
FIXTURE = Path(__file__).with_name("format_1")


def run(out, problem=PROBLEM, algorithm=PSO, **options):
    return jh.sweep(problem, algorithm, **{"seeds": 600, "generations": 40, "out": out} | options)


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.table, other.table, check_exact=True)
    np.testing.assert_array_equal(one.x, other.x)
    np.testing.assert_array_equal(one.history.value, other.history.value)


@pytest.fixture
def computed(monkeypatch):
    """The number of runs in each task that starts from scratch."""
    counts = []

    def counting(job, block, inputs, progress, *more, **options):
        counts.extend([len(inputs.words)] * (progress is None))
        return work.work(job, block, inputs, progress, *more, **options)

    monkeypatch.setattr(executors, "work", counting)
    return counts


def test_a_stored_sweep_loads_replays_and_reads_without_jaxheur(tmp_path):
    options = {"grid": {"inertia": [0.5, jh.schedules.Linear(0.9, 0.4)]}, "seeds": [4, 1]}
    stored, loaded = run(tmp_path, **options), jh.load(tmp_path)
    assert_same(stored, run(None, **options))
    assert_same(stored, loaded)
    assert loaded.complete
    assert loaded.replay(3, history=True).value == stored.table["value"][3]
    plain = pd.read_parquet(tmp_path / "runs").sort_values(
        ["configuration", "seed"], ascending=[1, 0]
    )
    assert plain["inertia"].tolist() == ["0.5"] * 2 + ["Linear(start=0.9, end=0.4)"] * 2
    assert plain["status"].tolist() == ["budget"] * 4
    np.testing.assert_array_equal(np.stack(plain["x"]), stored.x)


def test_only_what_is_new_runs(tmp_path, computed):
    run(tmp_path, seeds=3, grid={"inertia": [0.5]})
    larger = {"seeds": 5, "grid": {"inertia": [0.7, 0.5]}}
    both = [jh.problems.rastrigin(shift=2.0).replace(name="moved"), PROBLEM], {"pso": PSO, "b": PSO}
    extended = run(tmp_path, *both, **larger)
    assert sum(computed) == 40
    run(tmp_path, *both, **larger)
    assert len(run(tmp_path, seeds=2, grid={"inertia": [0.7]})) == 2
    assert sum(computed) == len(jh.load(tmp_path)) == 40
    # A configuration keeps the number that the store first gave it.
    fresh = run(None, *both, **larger)
    fresh.table.loc[fresh.table["algorithm"] == "pso", "configuration"] ^= 1
    assert_same(extended, fresh)


def test_cases_extend_at_the_end_and_replay_needs_the_users_code(tmp_path, computed):
    problem = jh.Problem(lambda x, c: jnp.sum((x - c) ** 2), [(-5, 5)] * 2)
    for count in (2, 3):
        run(tmp_path, problem, cases=np.arange(count) * 1.0, seeds=2)
    assert sum(computed) == 6
    with pytest.raises(ValueError, match="cases"):
        run(tmp_path, problem, cases=[0.0, 1.5, 2.0], seeds=2)
    with pytest.raises(ValueError, match="needs problems="):
        jh.load(tmp_path).replay(5)
    loaded = jh.load(tmp_path, problems=problem, cases=[0.0, 1.0, 2.0])
    assert loaded.replay(5, history=True).value == loaded.table["value"][5]
    with pytest.warns(UserWarning, match="differs"):
        loaded.replay(5, history=True, cases=[0.0, 1.0, 2.5])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"generations": 41}, "generations was 40, and is now 41"),
        ({"algorithm": PSO.replace(social=0.25)}, "social was .*, and is now 0.25"),
        ({"problem": jh.problems.rastrigin(shift=1.01)}, "objective has changed"),
        ({"problem": PROBLEM.replace(space=[(-5, 5)] * 2)}, "space.lower was -5.12"),
        ({"x0": [0, 0]}, "x0 was None"),
        ({"precision": "float32"}, "precision was float64"),
    ],
)
def test_another_experiment_is_refused_and_nothing_changes(tmp_path, change, message):
    run(tmp_path, seeds=2)
    before = {path: path.read_bytes() for path in tmp_path.rglob("[!.]*.*")}
    with pytest.raises(ValueError, match=message):
        run(tmp_path, **change)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("[!.]*.*")}


def test_changed_args_and_algorithm_code_are_refused(tmp_path):
    def run_with(factor, data):
        class Own(jh.RandomSearch):
            def ask(self, key, state, context):
                return factor * context.space.sample(key, self.population), state

        run(tmp_path, jh.Problem(lambda x, a: a * x[0], [(0, 1)], args=data), Own(), seeds=1)

    run_with(0.5, 1.0)
    with pytest.raises(ValueError, match="algorithm code has changed"):
        run_with(0.6, 1.0)
    with pytest.raises(ValueError, match="args has changed"):
        run_with(0.5, 2.0)
    manifest = Manifest.read(tmp_path / "manifest.json")
    manifest.requests[0].jaxheur = "0.1.0"
    (tmp_path / "manifest.json").write_bytes(manifest.encoded())
    with pytest.raises(ValueError, match=r"(?s)algorithm code has changed.*by jaxheur 0\.1\.0"):
        run_with(0.6, 1.0)


def test_configurations_with_other_keys_are_other_groups(tmp_path):
    # A long run's default inertia is a schedule, so these two need different programs.
    grid = [{"inertia": 0.4}, {"social": 1.0}]
    for asked in (grid[:1], grid[1:], grid, grid[::-1]):
        run(tmp_path, seeds=1, generations=1000, grid=asked)
    settings = jh.load(tmp_path).settings
    assert len(settings["groups"]) == 2
    first, second = (each["settings"] for each in settings["configurations"])
    assert (first["inertia"], first["social"]) == (0.4, 1.6)
    assert (second["inertia"]["type"], second["social"]) == ("Linear", 1.0)


def test_a_new_grid_key_does_not_let_an_edited_algorithm_in(tmp_path):
    def run_with(factor, **options):
        class Own(jh.RandomSearch):
            reach: float = 1.0

            def ask(self, key, state, context):
                return factor * self.reach * context.space.sample(key, self.population), state

        return run(tmp_path, algorithm=Own(), seeds=1, **options)

    run_with(0.5)
    with pytest.raises(ValueError, match="algorithm code has changed"):
        run_with(0.6, grid={"reach": [0.1, 0.2]})
    assert len(run_with(0.5, grid={"reach": [0.1, 0.2]})) == 2


def test_a_python_objectives_args_are_known_by_their_content(tmp_path):
    def run_with(args):
        objective = jh.PythonObjective(lambda x, data: float(x[0]), version="1")
        problem = jh.Problem(objective, [(0, 1)], args=args)
        return run(tmp_path, problem, jh.RandomSearch(population=2), seeds=1, generations=2)

    table = np.arange(6.0).reshape(2, 3)
    assert_same(run_with(table), run_with(np.asfortranarray(table)))
    with pytest.raises(ValueError, match="args has changed"):
        run_with(table + 1)


def test_a_damaged_part_is_named_and_recomputed(tmp_path):
    whole = run(tmp_path, executor=2)
    assert whole.history
    foreign = shutil.copy(min((FIXTURE / "runs").iterdir()), tmp_path / "runs")
    with pytest.warns(UserWarning, match="another sweep"):
        assert_same(jh.load(tmp_path), whole)
    Path(foreign).unlink()
    victim = min((tmp_path / "runs").iterdir())
    content = bytearray(victim.read_bytes())
    content[len(content) // 2] ^= 1
    victim.write_bytes(content)
    with pytest.warns(UserWarning, match=victim.name):
        partial = jh.load(tmp_path)
    assert len(partial) + partial.missing == 600 > len(partial)
    assert "partial" in repr(partial)
    assert_same(run(tmp_path), whole)


@pytest.mark.parametrize("mishap", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
@pytest.mark.parametrize("stop", [None, jh.Stall(5)])
def test_an_interrupted_sweep_goes_on_from_its_checkpoints(
    tmp_path, monkeypatch, computed, mishap, stop
):
    expected, syncs, sync = run(None, stop=stop), iter(range(8)), os.fsync

    def failing(descriptor):
        if next(syncs, None) is None:
            raise mishap
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(executors, "SLICE_SECONDS", 0)
        patch.setattr("jaxheur.engine.driver.ROUND_SECONDS", 1e-9)
        patch.setattr(files.os, "fsync", failing)
        with pytest.raises(type(mishap)):
            run(tmp_path, stop=stop, executor=1)
    assert not jh.load(tmp_path).complete
    computed.clear()
    assert_same(run(tmp_path, stop=stop, executor=2), expected)
    assert sum(computed) < 600
    assert not list((tmp_path / "checkpoints").iterdir())


def test_a_second_writer_and_a_folder_of_other_files_are_refused(tmp_path):
    with filelock.FileLock(tmp_path / ".lock"), pytest.raises(ValueError, match="Another sweep"):
        run(tmp_path)
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(ValueError, match="holds other files"):
        run(tmp_path)
    with pytest.raises(FileNotFoundError, match="holds no sweep"):
        jh.load(tmp_path)


def test_format_1_keeps_opening():
    runs = jh.load(FIXTURE)
    expected = json.loads(FIXTURE.with_suffix(".json").read_text())
    assert runs.complete
    table = runs.table.drop(columns="configuration")
    assert table.astype(str).fillna("").to_dict("list") == expected["table"]
    assert [repr(runs.x[row]) for row in (0, len(runs) - 1)] == expected["x"]
    assert runs.hits.tolist() == expected["hits"]
    assert runs.history.value.tolist() == expected["history"]


def test_a_mangled_manifest_gives_a_clear_error(tmp_path):
    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    folder, chooser = shutil.copytree(FIXTURE, tmp_path / "copy"), random.Random(0)
    text = (folder / "manifest.json").read_text()
    resaved = "\ufeff" + json.dumps(json.loads(text), indent=2).replace("\n", "\r\n")
    (folder / "manifest.json").write_bytes(resaved.encode())
    assert jh.load(folder).complete
    mangled = [text[: chooser.randrange(len(text))] for _ in range(10)]
    for _ in range(200):
        data = json.loads(text)
        node, key = chooser.choice(list(places(data)))
        node[key] = chooser.choice([None, -1, 10**30, "x", [], {}, [[]], 0.5, {"type": 3}])
        mangled.append(json.dumps(data))
    for content in set(mangled) - {text}:
        (folder / "manifest.json").write_text(content)
        with pytest.raises(ValueError, match=r"manifest\.json"):
            jh.load(folder)
