"""A stored sweep asks its functions whether they still give what it holds."""

import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import jaxheur as jh
from jaxheur.cli.main import app
from jaxheur.sweeps import executors, resuming

BOX, SWARM = [(-5, 5)] * 2, jh.PSO(population=8)
CALL_BACK = """def outside(x):
    return np.sum((x - read()) ** 2, axis=-1)
def loss(x):
    shape = jax.ShapeDtypeStruct((), x.dtype)
    return jax.pure_callback(outside, shape, x, vmap_method="expand_dims")"""


@pytest.mark.parametrize(
    "code",
    [
        "loss = jh.PythonObjective(lambda x: np.sum((x - read()) ** 2))",
        "loss = lambda x: ((x - read()) ** 2).sum()",
        CALL_BACK,
    ],
    ids=["python", "traced", "callback"],
)
def test_an_edited_csv_file_never_lets_old_rows_pass_as_new(tmp_path, code):
    data = tmp_path / "data.csv"
    (tmp_path / "model.py").write_text(
        "import jax, numpy as np, jaxheur as jh\n"
        f"def read():\n    return np.loadtxt({str(data)!r}, delimiter=',')\n{code}\n"
    )
    (tmp_path / "e.toml").write_text(
        'problems = { objective = "model.py:loss", space = [[-5, 5], [-5, 5]] }\n'
        'algorithms = "PSO"\nevaluations = 60\nseeds = 2\nhistory = false\n'
    )

    def run(row):
        data.write_text(row)
        return CliRunner().invoke(app, ["run", f"{tmp_path}/e.toml", "--out", f"{tmp_path}/out"])

    assert [run("1,2").exit_code for _ in range(2)] == [0, 0]
    refused = run("1,2.01")
    assert refused.exit_code == 1
    assert "has changed" in refused.output
    assert run("1,2").exit_code == 0


class Simulator:
    """Its data is out of sight of any fingerprint."""

    def __init__(self):
        self.centres, self.limit, self.calls, self.down_from = [1.0, 2.0, 3.0], 4.0, 0, np.inf

    def sweep(self, out, version=None, noisy=False, **options):
        def loss(x, case=0, key=None):
            self.calls += 1
            if self.calls > self.down_from:
                raise ConnectionError("no licence")
            noise = 0 if key is None else float(jax.random.key_data(key)[0]) / 2**32
            return np.sum((x - self.centres[int(case)]) ** 2) + noise

        objective = jh.PythonObjective(loss, version=version)
        below = jh.PythonObjective(lambda x, case=0: x[0] - self.limit, version=version)
        problem, self.calls = jh.Problem(objective, BOX, inequality=below, noisy=noisy), 0
        return jh.sweep(problem, SWARM, **{"seeds": 2, "evaluations": 40, "out": out} | options)


@pytest.mark.parametrize("lost", [None, "runs", "evaluations"])
@pytest.mark.parametrize("cases", [None, [0, 1], [0, 1, 2]], ids=["none", "two", "three"])
def test_four_points_are_asked_again_each_with_its_own_case(tmp_path, lost, cases):
    simulator = Simulator()
    first = simulator.sweep(tmp_path, cases=cases)
    if lost:
        shutil.rmtree(tmp_path / lost)
    for case in cases or [0]:
        simulator.centres[case] += 1e-3
        with pytest.raises(ValueError, match="objective has changed"):
            simulator.sweep(tmp_path, cases=cases, seeds=[7])
        simulator.centres[case] = case + 1.0
    again = simulator.sweep(tmp_path, cases=cases)
    assert 1 <= simulator.calls <= 4
    assert again.table["value"].tolist() == first.table["value"].tolist()


def test_constraints_and_noisy_readings_are_asked_too(tmp_path):
    simulator = Simulator()
    for _ in range(2):
        simulator.sweep(tmp_path, noisy=True)
    simulator.limit = 4.5
    with pytest.raises(ValueError, match="inequality has changed"):
        simulator.sweep(tmp_path, noisy=True)
    simulator.limit, simulator.centres = 4.0, [1.1]
    with pytest.raises(ValueError, match="objective has changed"):
        simulator.sweep(tmp_path, noisy=True)


def test_the_first_version_is_adopted_and_nothing_is_asked_under_it(tmp_path):
    simulator = Simulator()
    simulator.sweep(tmp_path)
    simulator.centres = [1.5]
    simulator.sweep(tmp_path, version="1")
    assert simulator.calls == 0
    with pytest.raises(ValueError, match="changed in its version"):
        simulator.sweep(tmp_path, version="2")


def test_the_failures_of_a_finished_run_are_tried_again(tmp_path):
    simulator = Simulator()
    simulator.down_from = 60
    assert simulator.sweep(tmp_path).table["failures"].tolist()[1] > 0
    simulator.down_from = np.inf
    mended = simulator.sweep(tmp_path)
    assert simulator.calls <= 20 + 4
    assert mended.table["failures"].tolist() == [0, 0]
    pd.testing.assert_frame_equal(jh.load(tmp_path).table, mended.table)
    assert len(pd.read_parquet(tmp_path / "runs")) == 2


def test_namesakes_keep_their_own_journals(tmp_path):
    def problem(centre):
        return jh.Problem(jh.PythonObjective(lambda x: np.sum((x - centre) ** 2)), BOX)

    problems = [problem(1.0), problem(-3.0)]
    runs = jh.sweep(problems, SWARM, evaluations=24, out=tmp_path)
    assert [p(x) for p, x in zip(problems, runs.x, strict=True)] == runs.table["value"].tolist()


def called_back(function, x):
    shape = jax.ShapeDtypeStruct((), x.dtype)
    return jax.pure_callback(function, shape, x, vmap_method="expand_dims")


@pytest.mark.parametrize("stored", ["parts", "checkpoints", "noisy", "constraint"])
def test_a_callback_that_has_changed_is_refused(tmp_path, monkeypatch, stored, precision):
    def run(centre):
        def outside(x):
            return np.abs(x - centre) @ np.array([1, 2], x.dtype)

        def objective(x, case, key=None):
            noise = 0 if key is None else jax.random.normal(key)
            return called_back(outside, jnp.sinh(x) - case) + noise

        problem = jh.Problem(objective, BOX, noisy=stored == "noisy")
        if stored == "constraint":
            problem = jh.Problem(lambda x, _: x @ x, BOX, inequality=lambda *a: objective(*a) - 9)
        options = {"cases": [0.0, 1.0], "seeds": 2, "generations": 200, "precision": precision}
        return jh.sweep(problem, SWARM, **options, out=tmp_path)

    def interrupting(*arguments, write=resuming.write_checkpoint):
        write(*arguments)
        raise KeyboardInterrupt

    if stored == "checkpoints":
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(executors, "SLICE_SECONDS", 0)
            patch.setattr("jaxheur.engine.driver.ROUND_SECONDS", 1e-9)
            patch.setattr(resuming, "write_checkpoint", interrupting)
            run(1.0)
    else:
        run(1.0)
    with pytest.raises(ValueError, match="calls back has changed"):
        run(1.05)
    assert len(run(1.0)) == len(run(1.0)) == 4


def test_a_callback_that_is_not_repeatable_goes_on_under_a_version(tmp_path):
    random = np.random.default_rng(0)

    def measure(x):
        return (x[..., 0] + random.random(x.shape[:-1])).astype(x.dtype)

    def run():
        problem = jh.Problem(lambda x: called_back(measure, x), BOX)
        return jh.sweep(problem, SWARM, generations=3, out=tmp_path).table["value"][0]

    first = run()
    with pytest.raises(ValueError, match=r'callback\.version = "1"'):
        run()
    measure.version = "1"
    assert run() == first
    measure.version = "2"
    with pytest.raises(ValueError, match="version was 1, and is now 2"):
        run()


def test_a_callback_that_only_watches_is_not_called_again(tmp_path):
    seen = []

    def objective(x):
        jax.debug.callback(lambda: seen.append(1))
        return x @ x

    for is_first in (True, False):
        seen.clear()
        jh.sweep(jh.Problem(objective, BOX), SWARM, generations=1, out=tmp_path)
        assert bool(seen) == is_first
