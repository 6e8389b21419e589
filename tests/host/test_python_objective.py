import decimal
import fractions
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


@pytest.mark.filterwarnings("ignore:.*fork")
def test_joblibs_multiprocessing_backend():
    def noisy(x, key):
        return float(jax.random.normal(key))

    with joblib.parallel_config("multiprocessing", n_jobs=2):
        result, places = solved(bowl), solved(lambda x: os.getpid())
        assert solved(lambda x: x[0], {"timeout": 60}).failures == 0
        assert solved(noisy, problem={"noisy": True}).failures == 0
    assert list(result.trials["value"]) == list(solved(bowl).trials["value"])
    assert os.getpid() not in set(places.trials["value"])


@pytest.mark.parametrize(
    ("function", "batch"),
    [
        (lambda x: np.ma.sqrt(x[:, 0]) + 1, True),
        (lambda x: [np.ma.sqrt(v) + 1 for v in x[:, 0]], True),
        (lambda x: np.ma.sqrt(x[0]) + 1, False),
        (lambda x: np.ma.sqrt(x[:1]) + 1, False),
    ],
)
def test_a_masked_value_is_a_failure(function, batch):
    result = solved(function, {"batch": batch})
    first = np.stack(result.trials["x"])[:, 0]
    assert result.failures == (first < 0).sum() > 0
    assert result.value == np.sqrt(first[first >= 0].min()) + 1


def test_a_masked_constraint_is_a_failure():
    result = solved(bowl, problem={"inequality": lambda x: [-1, -np.ma.sqrt(x[0])]})
    assert result.failures == sum(x[0] < 0 for x in result.trials["x"]) > 0


@pytest.mark.parametrize("role", ["inequality", "equality"])
@pytest.mark.parametrize("constraint", [lambda x: x[0] > 1, lambda x: [0.5, bool(x[0])], np.isnan])
def test_a_constraint_that_gives_a_bool_is_refused(role, constraint):
    with pytest.raises(ValueError, match=f"The {role} gave a bool.* return"):
        solved(bowl, problem={role: constraint})
    search = jh.AskTell(BOX, SWARM, key=0, evaluations=8)
    with pytest.raises(ValueError, match=f"The {role} gave a bool"):
        search.tell(np.ones(8), **{role: [constraint(x) for x in search.ask()]})


@pytest.mark.parametrize(
    "number", [fractions.Fraction(1, 3), decimal.Decimal("0.1"), 10**30, True, np.float32(2)]
)
def test_any_real_number_is_a_value(number):
    result = solved(lambda x: number, problem={"inequality": lambda x: [-number, -1]})
    assert (result.value, result.feasible) == (float(number), True)
    assert solved(lambda x: [number] * len(x), {"batch": True}).value == float(number)


@pytest.mark.parametrize("aux", [{"accuracy": 0.5}, 0.5, np.ones(3), None])
@pytest.mark.parametrize("batch", [False, True])
def test_a_loss_with_aux_is_refused_at_the_first_call(aux, batch):
    seen = []
    with pytest.raises(ValueError, match=r"\(loss, aux\), return jh.Evaluation"):
        solved(noted(lambda x: (x.sum(axis=-1), aux), seen), {"batch": batch})
    assert len(seen) == 1


@pytest.mark.parametrize("interface", ["one by one", "batch", "ask and tell"])
def test_each_function_gets_its_own_copy_of_a_mutable_option(interface):
    def layers(option):
        option["sizes"].append(1)
        return len(option["sizes"]) - 1

    def function(p):
        return list(map(layers, p["net"])) if interface == "batch" else layers(p["net"])

    options = [{"sizes": [8]}, {"sizes": [8, 8]}]
    space = jh.Space({"net": jh.Choice(options), "rate": jh.Real(0, 1)})
    if interface == "ask and tell":
        search = jh.AskTell(space, SWARM, key=0, evaluations=8)
        search.tell(map(function, search.ask()), inequality=map(function, search.ask()))
        result = search.result()
    else:
        how = {"batch": interface == "batch"}
        result = solved(function, how, {"inequality": jh.PythonObjective(function, **how)}, space)
    sizes = [len(option["sizes"]) for option in result.trials["net"]]
    assert list(result.trials["value"]) == list(result.trials["inequality"]) == sizes
    assert options == [{"sizes": [8]}, {"sizes": [8, 8]}]
    assert result.x["net"] == {"sizes": [8]}
