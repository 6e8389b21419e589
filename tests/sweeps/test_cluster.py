import os
import signal

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import jaxheur as jh
from jaxheur.cli.main import app
from jaxheur.sweeps import executors, tasks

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
    victims, finished = [next(iter(client.run(os.getpid).values()))], executors.Cluster.finished

    def killing(*arguments, **options):
        if (done := finished(*arguments, **options)) and victims:
            os.kill(victims.pop(), signal.SIGKILL)
        return done

    monkeypatch.setattr(executors.Cluster, "finished", killing)
    runs = jh.sweep(*arguments, **options, executor=client, out=tmp_path)
    assert not victims
    pd.testing.assert_frame_equal(runs.table, expected.table, check_exact=True)
    np.testing.assert_array_equal(runs.history.value, expected.history.value)
    assert len(pd.read_parquet(tmp_path / "runs")) == 400

    def compiled_programs():
        from jaxheur.engine import compiling

        return len(compiling._loaded._values)

    assert max(client.run(compiled_programs).values()) == 1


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
