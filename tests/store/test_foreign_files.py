"""Files of another store or another writer, and folders that cannot be written."""

import errno
import functools
import json
import operator
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import jaxheur as jh
from jaxheur.cli.main import app
from jaxheur.store.manifest import _checksum
from jaxheur.sweeps import executors, resuming

BOX = [(-5, 5)] * 2
FIXTURE = Path(__file__).with_name("format_1")
ODD_VALUES = [None, -1, 10**30, "x", [], {}, [[]], 0.5, {"type": 3}]
SPACE_ERROR = "The stored space"


def test_a_checkpoint_of_another_store_is_not_taken_up(tmp_path, monkeypatch):
    def run(out, centre):
        problem = jh.Problem(lambda x, centre: ((x - centre) ** 2).sum(), BOX, args=centre)
        return jh.sweep(problem, jh.PSO(population=8), seeds=2, generations=60, out=out)

    def interrupting(*arguments, write=resuming.write_checkpoint):
        write(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(executors, "SLICE_SECONDS", 0)
        patch.setattr("jaxheur.engine.driver.ROUND_SECONDS", 1e-9)
        patch.setattr(resuming, "write_checkpoint", interrupting)
        for name, centre in (("ours", 1.0), ("theirs", -3.0)):
            with pytest.raises(KeyboardInterrupt):
                run(tmp_path / name, centre)
    [checkpoint] = (tmp_path / "theirs/checkpoints").iterdir()
    shutil.copy(checkpoint, tmp_path / "ours/checkpoints")
    resumed, fresh = run(tmp_path / "ours", 1.0), run(None, 1.0)
    np.testing.assert_array_equal(resumed.history.value, fresh.history.value)


@pytest.mark.parametrize("over_its_own", [False, True])
def test_a_journal_of_another_store_is_not_taken_up(tmp_path, over_its_own):
    def run(out, centre):
        objective = jh.PythonObjective(lambda x: np.sum((x - centre) ** 2), version="1")
        return jh.sweep(jh.Problem(objective, BOX), jh.PSO(population=8), evaluations=24, out=out)

    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    expected = run(ours, 1.0).table["value"][0]
    run(theirs, -3.0)
    shutil.rmtree(ours / "runs")
    if over_its_own:
        shutil.copy(*theirs.rglob("*.jsonl"), *ours.rglob("*.jsonl"))
    else:
        shutil.copytree(theirs / "evaluations", ours / "evaluations", dirs_exist_ok=True)
    table = run(ours, 1.0).table
    assert (table["value"][0], table["calls"][0]) == (expected, 24 * over_its_own)


def test_a_read_only_folder_loads_and_is_named_to_a_writer(tmp_path, monkeypatch):
    experiment, out = tmp_path / "e.toml", tmp_path / "out"
    experiment.write_text('problems = "sphere"\nalgorithms = "PSO"\ngenerations = 5\n')
    runs = jh.sweep(jh.problems.sphere(), jh.PSO(), generations=5, out=out)

    # Permissions do not bind root, so the system's refusal is simulated.
    def read_only(path, flags, *more, opening=os.open, **options):
        if str(path).startswith(str(out)) and flags & (os.O_WRONLY | os.O_RDWR):
            raise OSError(errno.EROFS, "Read-only file system")
        return opening(path, flags, *more, **options)

    monkeypatch.setattr(os, "open", read_only)
    np.testing.assert_array_equal(jh.load(out).history.value, runs.history.value)
    result = CliRunner().invoke(app, ["run", str(experiment), "--out", str(out)])
    assert result.exit_code == 1
    assert f"{out}: Cannot write to the folder (Read-only file system)" in result.output


def places(node, path=()):
    """The path of every value in JSON data."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield (*path, key)
        if isinstance(node[key], dict | list):
            yield from places(node[key], (*path, key))


def manifest_data():
    data = json.loads((FIXTURE / "manifest.json").read_text())
    del data["checksum"]
    return data


def load_edited(folder, path, value):
    """Load the fixture with one value of its manifest replaced, under a checksum that fits."""
    data = manifest_data()
    functools.reduce(operator.getitem, path[:-1], data)[path[-1]] = value
    (folder / "manifest.json").write_text(json.dumps(data | {"checksum": _checksum(data)}))
    runs = jh.load(folder)
    assert runs.settings
    assert repr(runs)
    return runs


def is_refused(folder, path, value):
    """Whether the edit is refused. The error has to name the file, or the faulty space."""
    try:
        load_edited(folder, path, value)
    except ValueError as refusal:
        names_space = "space" in path and re.match(SPACE_ERROR, str(refusal))
        assert names_space or "manifest.json" in str(refusal), (path, value)
        assert "damaged or has been edited" not in str(refusal), "It stopped at the checksum."
        return True
    return False


@pytest.mark.filterwarnings("ignore:Left out parts")
def test_a_mangled_manifest_with_a_sound_checksum_loads_or_is_refused_clearly(tmp_path):
    folder, data = shutil.copytree(FIXTURE, tmp_path / "copy"), manifest_data()
    assert load_edited(folder, ("requests", 0, "cores"), 64).complete
    edits = [(path, value) for path in places(data) for value in ODD_VALUES]
    refused = {edit[0] for edit in edits if is_refused(folder, *edit)}
    # These have types, so none of them takes every value.
    assert refused >= {(key,) for key in data} | set(places(data["requests"], ("requests",)))
