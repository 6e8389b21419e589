import os
import runpy
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import jaxheur as jh
from jaxheur.cli.main import app
from jaxheur.sweeps import tasks
from jaxheur.sweeps.cluster import Cluster

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def test_workers_give_the_same_bits_even_if_one_is_killed(client, monkeypatch, tmp_path):
    arguments = jh.problems.ackley(dim=10, shift=3), jh.PSO(population=50)
    options = {"seeds": 400, "generations": 70, "precision": "float64"}
    expected = jh.sweep(*arguments, **options)
    monkeypatch.setattr(tasks, "TASK_SECONDS", 0)
    victims, finished = [next(iter(client.run(os.getpid).values()))], Cluster.finished

    def killing(*arguments, **options):
        if (done := finished(*arguments, **options)) and victims:
            os.kill(victims.pop(), signal.SIGKILL)
        return done

    monkeypatch.setattr(Cluster, "finished", killing)
    runs = jh.sweep(*arguments, **options, executor=client, out=tmp_path)
    assert not victims
    pd.testing.assert_frame_equal(runs.table, expected.table, check_exact=True)
    np.testing.assert_array_equal(runs.history.value, expected.history.value)
    assert len(pd.read_parquet(tmp_path / "runs")) == 400

    def compiled_programs():
        from jaxheur.engine import compiling

        return len(compiling._loaded._values)

    assert max(client.run(compiled_programs).values()) == 1


def test_workers_give_the_same_fronts(client):
    arguments, options = (
        (jh.problems.bnh(), jh.NSGA2(population=16)),
        {"seeds": 2, "generations": 9},
    )
    there, here = jh.sweep(*arguments, **options, executor=client), jh.sweep(*arguments, **options)
    np.testing.assert_array_equal(there.front(1).values, here.front(1).values)
    np.testing.assert_array_equal(there.history.value, here.history.value)


def test_the_command_sends_the_users_code_to_a_scheduler(client, tmp_path):
    (tmp_path / "model.py").write_text("def loss(x):\n    return (x[0] - 2) ** 2\n")
    (tmp_path / "e.toml").write_text(
        'problems = { objective = "model.py:loss", space = [[0, 5]] }\n'
        'algorithms = "PSO"\ngenerations = 50\nhistory = false\n'
    )
    options = ["--out", tmp_path / "out", "--scheduler", client.scheduler.address]
    result = CliRunner().invoke(app, list(map(str, ["run", tmp_path / "e.toml", *options])))
    assert result.exit_code == 0, result.output
    assert jh.load(tmp_path / "out").x[0] == pytest.approx(2, abs=1e-2)


PROGRAM = """
import os, signal, sys, time
import distributed, numpy as np, jaxheur as jh

def sweep(folder, client):
    def loss(x):
        time.sleep(0.05)
        with open(f"{folder}/calls", "a") as calls:
            print(os.getpid(), file=calls)
        return np.sum((x - 1) ** 2)

    problem = jh.Problem(jh.PythonObjective(loss), [(-5, 5)] * 2)
    options = {"seeds": 2, "evaluations": 100, "out": f"{folder}/out", "executor": client}
    return jh.sweep(problem, jh.RandomSearch(population=10), **options)

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sweep(sys.argv[1], distributed.Client(sys.argv[2], set_as_default=False))
"""


def calls_in(folder):
    return (folder / "calls").read_text().split() if (folder / "calls").exists() else []


def wait_until(condition):
    for _ in range(12_000):
        if condition():
            return
        time.sleep(0.01)
    raise TimeoutError


@pytest.mark.parametrize("victim", ["killed", "interrupted", "worker"])
def test_finished_evaluations_are_kept_and_the_workers_stop(client, tmp_path, victim):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, program, tmp_path, client.scheduler.address]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
        wait_until(lambda: len(calls_in(tmp_path)) >= 50 or child.poll() is not None)
        finished = len(calls_in(tmp_path))
        if victim == "worker":
            os.kill(int(calls_in(tmp_path)[0]), signal.SIGKILL)
        else:
            child.send_signal(signal.SIGKILL if victim == "killed" else signal.SIGINT)
    assert (child.returncode == 0) == (victim == "worker")
    client.wait_for_workers(2)
    wait_until(
        lambda: not any(client.run(lambda dask_worker: len(dask_worker.active_keys)).values())
    )
    assert victim == "worker" or len(calls_in(tmp_path)) < 100
    # How many end before the workers hear of the signal depends on the machine's load.
    late = 0 if victim == "worker" else len(calls_in(tmp_path)) - finished
    runs = runpy.run_path(str(program), run_name="<program>")["sweep"](tmp_path, client)
    # Four are asked again, and each worker may have had a few under way.
    assert len(calls_in(tmp_path)) <= 200 + 4 + 15 + late
    assert str(os.getpid()) not in calls_in(tmp_path)
    distance = jh.Problem(lambda x: ((x - 1) ** 2).sum(), [(-5, 5)] * 2)
    expected = jh.sweep(distance, jh.RandomSearch(population=10), seeds=2, evaluations=100)
    np.testing.assert_allclose(runs.x, expected.x)
