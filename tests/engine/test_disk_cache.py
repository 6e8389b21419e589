"""Programs are kept between processes, are never stale, and their loss costs only time."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.core import disk_cache, memory_cache

PROGRAM = """
import json, os
import jax, jax.numpy as jnp, numpy as np, jaxheur as jh
events = []
jax.monitoring.register_event_duration_secs_listener(
    lambda event, seconds, fun_name="": "program" in fun_name and events.append(event))
options = dict(jax.config.values)
exec(os.environ["BEFORE"])
problem = jh.Problem(lambda x: jnp.sum(jnp.linalg.solve(2 * jnp.eye(2), x - 1) ** 2), [(-5, 5)] * 2)
x = jh.sweep(problem, jh.RandomSearch(), seeds=2, generations=5).x.tolist()
assert options == jax.config.values
counts = [sum(name in event for event in events) for name in ("trace", "backend_compile")]
print(json.dumps({"x": x, "traced": counts[0], "compiled": counts[1]}))
"""


def started(home, before="", package=None, **variables):
    environment = os.environ | {"XDG_CACHE_HOME": str(home), "JAXHEUR_CACHE": "", "BEFORE": before}
    folder = package or Path(jh.__file__).parents[1]
    command = [sys.executable, "-c", PROGRAM]
    return subprocess.Popen(
        command, env=environment | variables, cwd=folder, stdout=-1, stderr=-1, text=True
    )


def ended(process):
    printed, errors = process.communicate()
    assert (process.returncode, errors) == (0, "")
    return json.loads(printed)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXHEUR_CACHE", str(tmp_path))
    return disk_cache.folder()


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME is Linux's")
def test_a_second_process_neither_traces_nor_compiles_unless_something_has_changed(tmp_path):
    package = tmp_path / "checkout"
    shutil.copytree(Path(jh.__file__).parent, package / "jaxheur")

    def run(before="", **variables):
        return ended(started(tmp_path, before, package, **variables))

    first, twin = map(ended, [started(tmp_path, package=package) for _ in range(2)])
    assert first["x"] == twin["x"] and first["compiled"] + twin["compiled"] >= 1
    assert run() == {"x": first["x"], "traced": 0, "compiled": 0}
    [kept] = (tmp_path / "jaxheur").iterdir()
    assert not any(path.stat().st_mode & 0o077 for path in [kept, *kept.iterdir()])

    assert run(JAXHEUR_CACHE="off") == {"x": first["x"], "traced": 1, "compiled": 1}
    assert run(XLA_FLAGS="--xla_cpu_max_isa=SSE4_2")["compiled"] == 1
    patch = "jh.RandomSearch.ask = lambda self, key, state, context: (jnp.ones((50, 2)), state)"
    assert run(patch)["x"] == [[1, 1]] * 2
    assert run("jh.draws.uniform = lambda key, shape: jnp.full(shape, 0.5)")["x"] == [[0, 0]] * 2
    assert run() == {"x": first["x"], "traced": 0, "compiled": 0}

    source = package / "jaxheur/core/domain.py"
    source.write_text(source.read_text() + "# A comment.\n")
    assert run() == {"x": first["x"], "traced": 1, "compiled": 0}
    source.write_text(source.read_text().replace("self.width * draws", "0 * draws"))
    assert run()["x"] == [[-5, -5]] * 2


def solved(algorithm=None):
    """As a new process would, with only the disk to go by."""
    memory_cache.cached.clear()
    problem = jh.Problem(lambda x: jnp.sum((x - 1) ** 2), [(-5, 5)] * 300)
    return jh.solve(problem, algorithm or jh.RandomSearch(population=2), key=0, generations=3).x


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:99] + b[100:]])
def test_a_damaged_entry_is_made_again(folder, damage):
    expected = solved()
    for path in folder.iterdir():
        path.write_bytes(damage(path.read_bytes()))
    damaged = {path.read_bytes() for path in folder.iterdir()}
    np.testing.assert_array_equal(solved(), expected)
    assert damaged and not damaged & {path.read_bytes() for path in folder.iterdir()}


def test_a_folder_that_cannot_be_made_costs_only_time(folder):
    folder.write_text("A file is in the way.")
    assert solved().shape == (300,)


def test_a_user_without_a_home_has_no_cache(monkeypatch):
    def homeless(*_):
        raise RuntimeError("Could not determine home directory.")

    monkeypatch.setenv("JAXHEUR_CACHE", "")
    monkeypatch.setattr(Path, "expanduser", homeless)
    assert disk_cache.folder() is None and solved().shape == (300,)


def test_a_failed_write_leaves_nothing(folder, monkeypatch):
    monkeypatch.setattr(Path, "replace", lambda *_: 1 / 0)
    disk_cache.write("one", 1)
    assert not list(folder.iterdir())


def test_the_arrays_in_a_users_class_are_part_of_its_key(folder):
    target = np.zeros((2, 300))

    class Fixed(jh.RandomSearch):
        def ask(self, key, state, context):
            return jnp.asarray(target), state

    for value in 0.5, 1.25:
        target = np.full((2, 300), value)
        np.testing.assert_array_equal(solved(Fixed(population=2)), value)


def test_an_entry_is_read_only_under_its_key_and_if_nobody_else_could_write_it(folder):
    disk_cache.write("one", 1)
    [one] = folder.iterdir()
    disk_cache.write("two", 2)
    [two] = set(folder.iterdir()) - {one}
    assert [disk_cache.read(key) for key in ("one", "two", "three")] == [1, 2, None]
    two.write_bytes(one.read_bytes())
    one.chmod(0o666)
    assert [disk_cache.read(key) for key in ("one", "two")] == [None, None]


def test_the_entries_that_were_used_longest_ago_make_room(folder, monkeypatch):
    monkeypatch.setattr(disk_cache, "MOST_BYTES", 7 * disk_cache.LEAST_CHARGE // 2)
    for key in "abc":
        disk_cache.write(key, key)
        for path in folder.iterdir():
            os.utime(path, (0, path.stat().st_mtime - 10))
    disk_cache.read("a")
    disk_cache.write("d", "d")
    assert [disk_cache.read(key) for key in "abcd"] == ["a", None, "c", "d"]


def test_a_program_may_be_traced_for_the_results_of_one_from_the_disk(folder):
    problem = jh.problems.sphere()
    first = jh.solve(problem, jh.PSO(), key=0, generations=5)
    memory_cache.cached.clear()
    # The start is the same program. The rounds are not, since they keep more.
    again = jh.solve(problem, jh.PSO(), key=0, generations=5, history="populations")
    assert again.value == pytest.approx(first.value)
