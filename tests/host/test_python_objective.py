import functools
import math
import multiprocessing
import os
import threading
import time

import jax
import jax.numpy as jnp
import joblib
import numpy as np
import pytest

import jaxheur as jh

BOX, SWARM = jh.Box(-5, 5, dim=2), jh.PSO(population=8)
MIXED = jh.Space({"value": jh.Int(1, 4), "kind": jh.Choice(["a", None, 3])})


def bowl(x):
    return float(np.sum((x - 1) ** 2))


def solved(function, how=None, problem=None, space=BOX, algorithm=SWARM, **options):
    objective = jh.PythonObjective(function, **how or {})
    options = {"key": 0, "evaluations": 20} | options
    return jh.solve(jh.Problem(objective, space, **problem or {}), algorithm, **options)


def noted(function, seen):
    def noting(x):
        seen.append(x)
        return function(x)

    return noting


def test_it_makes_the_run_that_a_traced_objective_makes_in_float64():
    options = {"evaluations": 77, "history": "populations", "targets": [1.0]}
    hosted = solved(bowl, problem={"optimum": 0}, **options)
    with jax.enable_x64(True):
        problem = jh.Problem(lambda x: jnp.sum((x - 1) ** 2), BOX, optimum=0)
        traced = jh.solve(problem, SWARM, key=0, **options)
    for name in ("value", "evaluations", "generations"):
        np.testing.assert_allclose(getattr(hosted.history, name), getattr(traced.history, name))
    np.testing.assert_allclose(hosted.history.population[:-1], traced.history.population[:-1])
    assert hosted.hits == traced.hits > 0
    assert traced.trials is None


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e300), (0, 1e-200)])
def test_the_best_is_exact_where_float32_would_be_blind(offset, scale):
    seen = []
    result = solved(noted(lambda x: offset + scale * bowl(x), seen), evaluations=300)
    assert result.value == min(offset + scale * bowl(x) for x in seen)
    assert any((x == result.x).all() for x in seen)
    assert result.x == pytest.approx(1, abs=0.05)


def test_the_objective_keeps_its_own_jax_precision_and_cannot_corrupt_the_search():
    def spoiling(x):
        assert jnp.zeros(()).dtype == np.float32
        value, x[:] = bowl(x), 99
        return value

    assert list(solved(spoiling).trials["value"]) == list(solved(bowl).trials["value"])
    assert np.abs(solved(spoiling).x).max() <= 5


def test_twelve_configurations_take_twelve_calls():
    seen, algorithm = [], jh.RandomSearch(population=16)
    function = noted(lambda p: p["value"], seen)
    result = solved(function, space=MIXED, algorithm=algorithm, evaluations=100)
    assert len(seen) == result.calls == (~result.trials["reused"]).sum() == 12
    assert result.evaluations == len(result.trials) == 100
    assert set(result.trials["kind"]) == {"a", None, 3}
    assert (result.trials["x.value"] == result.trials["value"]).all()


def test_a_noisy_objective_gets_a_new_key_each_time_and_is_never_cached():
    def noisy(x, key):
        return int(jax.random.key_data(key)[0])

    run = functools.partial(solved, noisy, problem={"noisy": True}, space=jh.Box(0, 0, dim=2))
    assert run().trials["value"].nunique() == run().calls == 20
    assert run().value == run().value != run(key=1).value


def test_exceptions_are_failures_with_their_messages():
    result = solved(lambda x: math.sqrt(x[0]) * 0 + bowl(x), evaluations=200)
    failed = result.trials[[x[0] < 0 for x in result.trials["x"]]]
    assert result.failures == len(failed) == result.trials["error"].notna().sum() > 0
    assert failed["error"].str.startswith("ValueError: ").all()
    assert result.value < 0.01


def test_a_first_population_that_fails_whole_raises_its_first_error(tmp_path):
    seen, settings = [], {}
    function = noted(lambda x: settings[len(seen)], seen)
    with pytest.raises(KeyError) as raised:
        solved(function, out=tmp_path)
    assert raised.value.args == (1,)
    settings.update(dict.fromkeys(range(99), 0.0))
    assert solved(function, out=tmp_path).failures == 0
    assert solved(lambda x: np.nan).status is jh.Status.FAILED


def test_batches_and_constraints_and_args():
    sizes = []

    def batched(points, centre):
        sizes.append(len(points))
        return ((points - centre) ** 2).sum(axis=1)

    problem = {"args": 1.0, "inequality": lambda x, centre: [2 - x[0], x[1] - 9]}
    result = solved(batched, {"batch": True}, problem, evaluations=403)
    assert (sizes[0], sum(sizes)) == (8, result.calls)
    assert result.feasible
    assert result.x == pytest.approx([2, 1], abs=0.1)


def test_a_python_constraint_alone_puts_a_problem_on_the_host():
    constraint = jh.PythonObjective(lambda x: 1.0 if x[0] < 9 else 0.0)
    result = jh.solve(jh.Problem(bowl, BOX, inequality=constraint), SWARM, key=0, generations=2)
    assert (result.status, result.violation) == (jh.Status.INFEASIBLE, 1)


def test_parallel_evaluations_overlap_and_change_nothing():
    pair = threading.Barrier(2, timeout=20)
    with joblib.parallel_config("threading"), jax.enable_x64(True):
        assert solved(lambda x: jnp.zeros(()).itemsize, {"n_jobs": 2}).value == 8
        result = solved(
            lambda x: 0 * pair.wait() + bowl(x), {"n_jobs": 2}, generations=1, evaluations=None
        )
        longer = solved(bowl, {"n_jobs": 2})
    assert result.failures == 0
    assert list(longer.trials["value"]) == list(solved(bowl).trials["value"])


def test_an_error_that_cannot_be_pickled_comes_back_from_a_process():
    def broken(x):
        raise OSError(threading.Lock(), os.getpid())

    with pytest.raises(RuntimeError, match="OSError") as raised:
        solved(broken, {"n_jobs": 2})
    assert str(os.getpid()) not in str(raised.value)


@pytest.mark.filterwarnings("ignore")
def test_joblibs_dask_backend():
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "threads_per_worker": 2, "dashboard_address": None}
    with distributed.Client(n_workers=1, **options), joblib.parallel_config("dask"):
        result = solved(lambda x: bowl(x) + 0 * len(distributed.get_worker().address))
    assert list(result.trials["value"]) == list(solved(bowl).trials["value"])


def test_a_call_that_hangs_in_c_or_crashes_is_a_failure():
    def troubled(x):
        if x[0] == 0:
            return sum(range(10**15))
        return os._exit(1) if x[0] == 1 else x[0]

    result = solved(troubled, {"timeout": 1.5}, x0=[[0, 0], [1, 1]], evaluations=8)
    assert result.failures == 2
    assert result.trials["error"][0] == "TimeoutError: no result within 1.5 s"


def test_a_time_limit_ends_a_generation_early(monkeypatch):
    seen = []
    monkeypatch.setattr(time, "monotonic", lambda: len(seen))
    result = solved(noted(bowl, seen), time_limit=10.5)
    assert result.status is jh.Status.TIME_LIMIT
    assert result.evaluations == result.history.evaluations[-1] == len(seen) == 11
    assert (result.value, result.failures) == (min(map(bowl, seen)), 0)


def test_an_interrupted_search_resumes_without_repeating_an_evaluation(tmp_path):
    seen, limit = [], [11]

    def interrupted(x):
        if len(seen) == limit[0]:
            raise KeyboardInterrupt
        seen.append(x)
        return math.log(x[0] + 4)

    with pytest.raises(KeyboardInterrupt):
        solved(interrupted, out=tmp_path)
    with (tmp_path / "evaluations.jsonl").open("a") as journal:
        journal.write('[123, ["a write that was cut sh')
    limit[0] = None
    resumed, again = solved(interrupted, out=tmp_path), solved(interrupted, out=tmp_path)
    assert (resumed.calls, again.calls) == (len(seen) - 11, 0)
    whole = solved(interrupted)
    assert whole.calls == resumed.calls + 11
    assert resumed.trials[["value", "error"]].equals(whole.trials[["value", "error"]])


def test_a_journal_of_another_problem_or_a_damaged_one_is_refused(tmp_path):
    solved(bowl, out=tmp_path)
    for changed, change in [
        ("objective", {"function": lambda x: 0.0}),
        ("objective", {"function": bowl, "how": {"version": 2}}),
        ("args", {"function": bowl, "problem": {"args": 1}}),
    ]:
        with pytest.raises(ValueError, match=f"its {changed} has changed"):
            solved(**change, out=tmp_path)
    journal = tmp_path / "evaluations.jsonl"
    journal.write_text(journal.read_text().replace("null", "0", 1))
    with pytest.raises(ValueError, match="Line 2 "):
        solved(bowl, out=tmp_path)
    journal.write_bytes(b"\xff\x00 something else")
    with pytest.raises(ValueError, match="not a journal"):
        solved(bowl, out=tmp_path)


def test_a_warm_start_goes_on_from_a_state():
    first = solved(bowl, evaluations=200)
    assert solved(bowl, evaluations=8, key=1, state=first.state).value == first.value


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: solved(lambda x: x), "one number for one candidate"),
        (lambda: solved(lambda x: None), "must return real numbers"),
        (lambda: solved(lambda x: 1.0, {"batch": True}), "each of its batch of 8"),
        (lambda: solved(bowl, {"n_jobs": 0}), "n_jobs"),
        (lambda: solved(bowl, {"timeout": -1}), "timeout"),
        (lambda: solved(bowl, time_limit=-1), "time_limit"),
        (lambda: solved(3), "takes a function"),
        (lambda: jax.jit(lambda: solved(bowl).value)(), "inside jit"),
        (lambda: jh.minimize(jnp.sum, BOX, key=0, time_limit=1), "PythonObjective"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def test_a_daemon_process_times_out_on_a_thread(monkeypatch):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    release = threading.Event()
    result = solved(lambda x: x[0] or release.wait(), {"timeout": 1}, x0=[0, 0], evaluations=8)
    release.set()
    assert result.failures == 1


def solved_into(out, problem):
    return jh.solve(problem, jh.RandomSearch(), key=0, evaluations=16, out=out)


def swept_into(out, problem):
    return jh.sweep(problem, jh.RandomSearch(), seeds=1, evaluations=16, out=out)


@pytest.mark.parametrize("into", [solved_into, swept_into])
def test_stored_evaluations_are_reused_on_other_data_only_if_the_user_vouches(tmp_path, into):
    def calls(centre, out, **version):
        seen = []
        objective = jh.PythonObjective(lambda x: seen.append(x) or x[0] - centre, **version)
        into(tmp_path / out, jh.Problem(objective, jh.Box(-5, 5, dim=2)))
        return len(seen)

    assert [calls(1.0, "plain"), calls(1.0, "plain")] == [16, 0]
    with pytest.raises(ValueError, match="objective has changed in 'centre'") as refusal:
        calls(2.0, "plain")
    offered = str(refusal.value).split('"')[1]
    assert calls(2.0, "plain", version=offered) == 0
    edited = jh.PythonObjective(lambda x: x[0] - 3.0, version=offered)
    with pytest.raises(ValueError, match="in its source or version"):
        into(tmp_path / "plain", jh.Problem(edited, jh.Box(-5, 5, dim=2)))
    assert calls(1.0, "plain") == 0
    assert [calls(centre, "versioned", version=1) for centre in (1.0, 2.0)] == [16, 0]
    with pytest.raises(ValueError, match="in its source or version"):
        calls(1.0, "versioned", version=2)


@pytest.mark.parametrize("into", [solved_into, swept_into])
def test_an_objective_that_failed_at_once_may_be_mended(tmp_path, into):
    def problem(index):
        return jh.Problem(jh.PythonObjective(lambda x: x[index]), jh.Box(-5, 5, dim=2))

    with pytest.raises(IndexError):
        into(tmp_path, problem(2))
    into(tmp_path, problem(1))
    with pytest.raises(ValueError, match="changed in 'index'"):
        into(tmp_path, problem(0))


def test_an_interrupted_sweep_keeps_its_evaluations_for_the_same_objective(tmp_path):
    seen = []

    def problem(index, limit):
        def objective(x):
            if len(seen) == limit:
                raise KeyboardInterrupt
            seen.append(x)
            return x[index]

        return jh.Problem(jh.PythonObjective(objective), jh.Box(-5, 5, dim=2))

    with pytest.raises(KeyboardInterrupt):
        swept_into(tmp_path, problem(0, 5))
    with pytest.raises(ValueError, match="changed in 'index'"):
        swept_into(tmp_path, problem(1, None))
    assert swept_into(tmp_path, problem(0, None)).table.calls.tolist() == [11]
