"""A callback, a time limit, Ctrl-C and `out=`, none of which changes a run."""

import signal
import subprocess
import sys
import time
import zipfile

import jax
import numpy as np
import pytest

import jaxheur as jh

BOX = jh.Box(-5, 5, dim=4)
both = pytest.mark.parametrize("wrap", [lambda f: f, jh.PythonObjective], ids=["jax", "python"])


def valley(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def solved(objective=valley, algorithm=None, space=BOX, **options):
    options = {"key": 3, "generations": 60} | options
    return jh.solve(jh.Problem(objective, space), algorithm or jh.PSO(population=10), **options)


def assert_same(one, other):
    assert one.status is other.status
    for a, b in zip(
        *(jax.tree.leaves((r.x, r.history, r.state)) for r in (one, other)), strict=True
    ):
        np.testing.assert_array_equal(a, b)


@both
@pytest.mark.parametrize("history", [True, 5, [25, 27, 300]])
def test_a_callback_gets_the_result_so_far_at_each_record(wrap, history):
    seen = []
    watched = solved(wrap(valley), history=history, callback=seen.append)
    assert_same(watched, solved(wrap(valley), history=history))
    assert [r.generations for r in seen] == sorted({*watched.history.generations, 60})
    assert [r.status for r in seen] == [jh.Status.RUNNING] * (len(seen) - 1) + [jh.Status.BUDGET]
    for so_far in seen:
        assert so_far.value == pytest.approx(valley(so_far.x))
        np.testing.assert_array_equal(so_far.history, watched.history[: len(so_far.history)])


@pytest.mark.parametrize("algorithm", [jh.GA(), jh.CMAES(), jh.SA()], ids=repr)
def test_watching_changes_no_bit(algorithm, precision, tmp_path):
    options = {
        "callback": lambda so_far: None,
        "time_limit": 1e6,
        "out": tmp_path,
        "progress": True,
    }
    assert_same(solved(algorithm=algorithm, **options), solved(algorithm=algorithm))


@both
def test_a_callback_stops_the_run_and_keeps_the_users_precision(wrap):
    def enough(so_far):
        assert not jax.enable_x64.value
        return so_far.generations >= 7

    result = solved(wrap(valley), callback=enough)
    assert (result.status, result.evaluations, result.success) == (jh.Status.STOPPED, 70, True)
    np.testing.assert_array_equal(result.history, solved(wrap(valley)).history[:7])


def test_a_time_limit_ends_a_compiled_run_with_its_best_so_far():
    result = solved(generations=10**8, time_limit=0.2)
    assert result.status is jh.Status.TIME_LIMIT
    assert result.value == pytest.approx(valley(result.x))
    assert (result.history.value[-1], result.history.evaluations[-1]) == (
        result.value,
        result.evaluations,
    )


def test_a_run_cut_short_with_no_feasible_point_says_so():
    result = solved(lambda x: jh.Evaluation(x[0], 9 - x[1]), time_limit=0)
    assert (result.status, result.generations) == (jh.Status.INFEASIBLE, 1)


@pytest.mark.parametrize("history", [True, "populations", [25, 27, 300]])
def test_a_folder_resumes_a_run_to_the_same_bits(history, tmp_path):
    def interrupt(so_far):
        if so_far.generations >= 30:
            raise KeyboardInterrupt

    options = {"history": history, "metrics": {"mean": lambda now: now.value.mean()}}
    assert solved(out=tmp_path, time_limit=0, **options).generations == 1
    with pytest.raises(KeyboardInterrupt):
        solved(out=tmp_path, callback=interrupt, **options)
    seen = []
    assert_same(solved(out=tmp_path, callback=seen.append, **options), solved(**options))
    assert seen[0].generations > 30
    assert_same(solved(out=tmp_path, time_limit=0, **options), solved(**options))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"objective": lambda x: valley(x) + 1}, "objective"),
        ({"key": 4}, "key"),
        ({"generations": 61}, "budget"),
        ({"space": jh.Box(-5, 6, dim=4)}, "space"),
        ({"algorithm": jh.PSO(population=10, social=1.0)}, "algorithm"),
        ({"algorithm": jh.PSO(population=10, topology="ring")}, "operators"),
        ({"precision": "float32"}, "precision"),
    ],
)
def test_a_folder_refuses_another_run_and_keeps_its_own(change, named, tmp_path):
    solved(out=tmp_path)
    content = (tmp_path / "run.zip").read_bytes()
    with pytest.raises(ValueError, match=f"another run, with a difference in its {named}"):
        solved(out=tmp_path, **change)
    assert (tmp_path / "run.zip").read_bytes() == content


def test_a_folder_notices_a_callback_whose_data_changed(tmp_path):
    centre = [1.0]

    def objective(x):
        def on_host(x):
            return ((np.asarray(x) - centre[0]) ** 2).sum()

        return jax.pure_callback(on_host, x[0], x, vmap_method="sequential")

    solved(objective, out=tmp_path, generations=3)
    centre[0] = 2.0
    with pytest.raises(ValueError, match="a function that it calls back has changed"):
        solved(objective, out=tmp_path, generations=3)


def test_a_folder_adopts_the_first_version_of_a_callback_and_refuses_another(tmp_path):
    def on_host(x):
        return (np.asarray(x) ** 2).sum()

    def run():
        return solved(
            lambda x: jax.pure_callback(on_host, x[0], x, vmap_method="sequential"),
            out=tmp_path,
            generations=3,
        )

    first, on_host.version = run(), "1"
    assert_same(run(), first)
    on_host.version = "2"
    with pytest.raises(ValueError, match="difference in its callback's version"):
        run()


@pytest.mark.parametrize("name", ["callback", "time_limit", "out"])
def test_none_of_them_works_under_jit(name):
    given = {name: {"callback": print, "time_limit": 0, "out": "folder"}[name]}
    with pytest.raises(ValueError, match=f"{name}= needs Python between generations"):
        jax.jit(lambda: solved(**given).value)()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill"])
def test_a_signal_ends_a_run_of_hours_and_the_folder_keeps_its_progress(how, tmp_path):
    program = """
import signal, sys, jaxheur as jh
signal.signal(signal.SIGINT, signal.default_int_handler)
arguments = jh.problems.rastrigin(dim=50), jh.PSO(population=200)
jh.solve(*arguments, key=0, generations=10**7, out=sys.argv[1])
"""
    child = subprocess.Popen([sys.executable, "-c", program, tmp_path], stderr=subprocess.DEVNULL)
    try:
        while not (tmp_path / "run.zip").exists() and child.poll() is None:
            time.sleep(0.1)
        child.send_signal(how)
        assert child.wait(60) == -how
    finally:
        child.kill()
    options = {"key": 0, "generations": 10**7, "out": tmp_path, "callback": lambda _: True}
    arguments = jh.problems.rastrigin(dim=50), jh.PSO(population=200)
    resumed = jh.solve(*arguments, **options)
    assert resumed.generations > 1
    options |= {"out": None, "callback": lambda so_far: so_far.generations == resumed.generations}
    assert_same(resumed, jh.solve(*arguments, **options))


@pytest.mark.parametrize("lost", ["header.json", "state/1.npy", "history/0.npy"])
def test_a_saved_run_that_lacks_a_member_is_called_damaged(lost, tmp_path):
    solved(out=tmp_path)
    with zipfile.ZipFile(tmp_path / "run.zip") as archive:
        members = {name: archive.read(name) for name in archive.namelist() if name != lost}
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    with pytest.raises(ValueError, match=r"run\.zip .* is damaged .* Restore it"):
        solved(out=tmp_path)
