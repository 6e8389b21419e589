"""`PythonObjective(asynchronous=True)`."""

import itertools
import threading
import time

import jax
import joblib
import numpy as np
import pytest

import jaxheur as jh

SPACE = {"rate": jh.Real(1e-6, 1, log=True), "depth": jh.Int(1, 12)}


def loss(p):
    return (np.log10(p["rate"]) + 4.3) ** 2 + (p["depth"] - 9) ** 2 / 9


def tuned(function, space=SPACE, n_jobs=4, backend="threading", **options):
    objective = jh.PythonObjective(function, n_jobs=n_jobs, asynchronous=True)
    with joblib.parallel_config(backend):
        return jh.minimize(objective, space, **{"key": 0, "evaluations": 50} | options)


def test_no_worker_waits_for_the_slowest():
    """The first call ends only when all the others have begun, and eight run at once."""
    numbers, last_began, all_busy = itertools.count(), threading.Event(), threading.Barrier(8)

    def objective(p):
        number = next(numbers)
        if number < 8:
            all_busy.wait(60)
        if number == 49:
            last_began.set()
        assert number > 0 or last_began.wait(60)
        return loss(p)

    result = tuned(objective, n_jobs=8)
    assert (result.calls, result.failures, result.status) == (50, 0, jh.Status.BUDGET)
    assert result.value == loss(result.x) < 0.05


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
@pytest.mark.filterwarnings("ignore:os.fork")
def test_other_backends_work(backend):
    result = tuned(lambda p: (p["depth"] - 9) ** 2 + p["rate"], n_jobs=2, backend=backend)
    assert (result.evaluations, result.x["depth"]) == (50, 9)
    assert list(result.trials["value"]) == list(result.trials.eval("(depth - 9) ** 2 + rate"))


def test_one_worker_gives_what_asking_for_one_at_a_time_gives():
    search = jh.AskTell(SPACE, key=0, evaluations=50)
    while not search.done:
        search.tell([loss(p) for p in search.ask(1)])
    assert list(tuned(loss, n_jobs=1).trials["value"]) == list(search.result().trials["value"])


def test_a_candidate_is_called_for_once_even_while_it_runs():
    calls = []

    def objective(p):
        calls.append(p["n"])
        time.sleep(0.01)
        return p["n"]

    result = tuned(objective, {"n": jh.Int(0, 2)}, evaluations=20)
    assert (sorted(calls), result.calls, result.evaluations) == ([0, 1, 2], 3, 20)
    assert result.trials["reused"].sum() == 17


def test_quick_failures_do_not_end_it_or_hide_the_constraints():
    numbers = itertools.count()

    def objective(p):
        if 0 < next(numbers) < 8:
            raise ZeroDivisionError
        time.sleep(0.02)
        return jh.Evaluation(loss(p), inequality=[p["depth"] - 5, -1], info={"depth": p["depth"]})

    result = tuned(objective, n_jobs=8)
    assert (result.failures, result.feasible) == (7, True)
    assert result.x["depth"] == result.info["depth"] <= 5
    with pytest.raises(KeyError, match="missing"):
        tuned(lambda p: p["missing"])


def test_a_stopped_search_keeps_its_calls_and_resumes(tmp_path):
    first = tuned(loss, out=tmp_path, callback=lambda result: result.evaluations >= 20)
    assert (first.status, first.evaluations) == (jh.Status.STOPPED, first.calls)
    second = tuned(loss, out=tmp_path)
    assert set(first.trials["value"]) <= set(second.trials["value"])
    assert (second.evaluations, second.calls) == (50, 50 - first.calls + 4)
    assert (tuned(loss, out=tmp_path).calls, second.value <= first.value) == (4, True)


def test_after_the_time_limit_nothing_more_starts():
    result = tuned(loss, time_limit=0)
    assert (result.evaluations, result.status) == (1, jh.Status.TIME_LIMIT)


def test_each_noisy_call_has_its_own_key():
    keys = []

    def objective(p, key):
        keys.append(words := tuple(np.asarray(jax.random.key_data(key)).tolist()))
        return loss(p) + np.random.default_rng(words).normal(0, 0.1)

    result = tuned(objective, noisy=True, evaluations=100)
    assert len(set(keys)) == result.calls == 100
    assert result.value == pytest.approx(loss(result.x), abs=0.25)


def test_an_algorithm_that_waits_says_so_and_gives_its_usual_result():
    options = {"algorithm": jh.PSO(population=8), "key": 0, "evaluations": 44}
    with pytest.warns(UserWarning, match="PSO waits for all 8"):
        result = tuned(loss, **options)
    usual = jh.minimize(jh.PythonObjective(loss), SPACE, **options)
    assert list(result.trials["value"]) == list(usual.trials["value"])
    with pytest.raises(ValueError, match="leave out asynchronous"):
        jh.PythonObjective(loss, batch=True, asynchronous=True)
