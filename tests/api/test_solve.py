import gc
import math

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jaxheur as jh
from jaxheur.core import memory_cache
from jaxheur.engine import compiling

BOX = jh.Box(-5, 5, dim=2)
CENTRE = 1.0


def bowl(x):
    return jnp.sum((x - CENTRE) ** 2)


class Scripted(jh.Algorithm):
    """Proposes, in each generation, the next row of a script."""

    script: jax.Array

    def start(self, key, context):
        return self.script[0, :, None]

    def init(self, key, x, cost, context):
        return x

    def ask(self, key, state, context):
        return self.script[context.generation, :, None], state

    def tell(self, key, state, x, cost, context):
        return x

    def remembered(self, key, state, context):
        return state


def follow(script, stop, **options):
    script = np.array(script, float).reshape(len(script), -1)
    problem = jh.Problem(lambda x: x[0], [(-9, 9)], optimum=1)
    algorithm = Scripted(population=script.shape[1], script=script)
    return jh.solve(problem, algorithm, key=0, generations=len(script), stop=stop, **options)


def test_minimize_in_one_line_and_a_changed_global_is_seen(monkeypatch):
    assert jh.minimize(bowl, [(-5, 5), (-5, 5)], key=jax.random.key(0)).x == pytest.approx(
        1, abs=1e-4
    )
    monkeypatch.setitem(globals(), "CENTRE", -2.0)
    assert jh.minimize(bowl, BOX, key=0).x == pytest.approx(-2, abs=1e-4)


def test_a_changed_global_in_a_users_algorithm_is_seen(monkeypatch):
    class Constant(jh.RandomSearch):
        def ask(self, key, state, context):
            return jnp.full((self.population, 2), CENTRE), state

    problem = jh.Problem(lambda x: jnp.abs(x - 3).sum(), BOX)
    for centre in (3.0, 3.001):
        monkeypatch.setitem(globals(), "CENTRE", centre)
        assert jh.solve(problem, Constant(), key=0, generations=2).x == pytest.approx(centre)


def test_it_works_inside_jit_and_vmap_and_traces_once():
    @jax.jit
    @jax.vmap
    @chex.assert_max_traces(1)
    def fit(key, centre):
        problem = jh.Problem(lambda x: jnp.sum((x - centre) ** 2), jh.Box(-5, centre + 1, dim=2))
        stop = jh.Target(1e-6)
        return jh.solve(
            problem, jh.PSO(), key=key, generations=300, stop=stop, x0=jnp.full(2, 9 + centre)
        )

    for seed in range(2):
        centres = jnp.arange(3.0) + seed
        result = fit(jax.random.split(jax.random.key(seed), 3), centres)
        np.testing.assert_allclose(result.x, np.tile(centres, (2, 1)).T, atol=1e-3)
        assert (result.status == jh.Status.TARGET).all()
        assert len(set(result.generations.tolist())) > 1


class Ageing(jh.RandomSearch):
    def init(self, key, x, cost, context):
        return 1

    def tell(self, key, state, x, cost, context):
        return state + 1


def test_under_vmap_each_state_stays_where_its_run_stopped():
    def run(key):
        problem = jh.Problem(lambda x: x[0], [(0, 1)])
        return jh.solve(
            problem, Ageing(population=2), key=key, generations=50, stop=jh.Target(0.05)
        )

    result = jax.vmap(run)(jax.random.split(jax.random.key(0), 8))
    assert len(set(result.generations.tolist())) > 2
    np.testing.assert_array_equal(result.state.search, result.generations)


def test_a_users_scan_tracks_a_drifting_optimum():
    def at(centre):
        return jh.Problem(lambda x, c: jnp.sum((x - c) ** 2), BOX, args=centre)

    def follow_drift(state, inputs):
        result = jh.solve(at(inputs[1]), jh.PSO(), key=inputs[0], generations=10, state=state)
        return result.state, result.value

    first = jh.init(at(0.0), jh.PSO(), key=jax.random.key(0))
    steps = jax.random.split(jax.random.key(1), 30), jnp.linspace(0, 3, 30)
    assert jax.lax.scan(follow_drift, first, steps)[1][10:].mean() < 0.005


def test_stall_counts_generations_without_improvement():
    result = follow([5, 5, 5, 4, 4, 4, 4, 3, 3], jh.Stall(3))
    assert (result.generations, result.value, result.status) == (7, 4, jh.Status.STALLED)
    assert list(result.history) == [5, 5, 5, 4, 4, 4, 4]


@pytest.mark.parametrize(
    ("stop", "generations", "status"),
    [
        (jh.MeanChange(0.1), 3, jh.Status.CONVERGED),
        (jh.VarianceChange(0.1), 4, jh.Status.CONVERGED),
        (jh.Stall(9) | jh.Target(error=1.5) | jh.VarianceChange(0), 3, jh.Status.TARGET),
    ],
)
def test_stop_rules(stop, generations, status):
    result = follow([[8, 8], [3, 5], [2, 6], [4, 8], [1, 1], [1, 1]], stop)
    assert (result.generations, result.status) == (generations, status)


def test_first_hits_are_exact_evaluation_counts():
    result = follow([[8, 7, 8], [8, 3, 2], [1.5, 9, 1.25]], None, targets=[6, 2, 1, 0.3, 0.1])
    assert result.hits.tolist() == [2, 5, 6, 9, -1]


def test_schedules_span_the_budget_and_equal_ones_share_a_program(compilations):
    class Echo(jh.RandomSearch):
        own: float
        borrowed: float

        def ask(self, key, state, context):
            return jnp.array([[self.own, self.borrowed]]), state

    def proposed():
        own, borrowed = jh.schedules.Linear(1, 4), optax.linear_schedule(0, 2, 2)
        algorithm = Echo(population=1, own=own, borrowed=borrowed)
        result = jh.solve(
            jh.Problem(bowl, BOX), algorithm, key=0, generations=5, history="populations"
        )
        return result.history.population[1:, 0]

    np.testing.assert_allclose(proposed(), [[1, 0], [2, 1], [3, 2], [4, 2]], atol=1e-6)
    with compilations() as compiled:
        proposed()
    assert compiled == []


def test_without_history_memory_does_not_grow_with_the_budget():
    def bytes_needed(generations):
        def run(key):
            return jh.solve(
                jh.Problem(bowl, BOX),
                jh.PSO(inertia=0.5, topology="global"),
                key=key,
                generations=generations,
                history=False,
            )

        usage = jax.jit(run).lower(jax.random.key(0)).compile().memory_analysis()
        return usage.temp_size_in_bytes + usage.output_size_in_bytes

    assert bytes_needed(10_000) == pytest.approx(bytes_needed(10), rel=0.02)


def test_the_cache_of_programs_is_bounded(monkeypatch):
    monkeypatch.setattr(memory_cache.cached, "_values", type(memory_cache.cached._values)())
    for key in range(2 * memory_cache.MOST_KEPT):
        assert memory_cache.cached(key, lambda key=key: key) == key
    assert len(memory_cache.cached._values) == memory_cache.MOST_KEPT


def test_a_cache_keeps_what_was_used_last():
    cache, made = memory_cache.Cache(2), []
    for key in "abacab":
        assert cache(key, lambda key=key: made.append(key) or key) == key
    assert made == list("abcb")


def test_a_sweep_of_many_programs_frees_their_machine_code(monkeypatch):
    def executables():
        gc.collect()
        return len(jax.devices()[0].client.live_executables())

    monkeypatch.setattr(compiling, "_loaded", memory_cache.Cache(1))
    before = executables()
    runs = jh.sweep(
        jh.Problem(jnp.sum, BOX), jh.RandomSearch(), grid={"population": [2, 3]}, generations=2
    )
    assert executables() <= before + 1
    assert runs.table["evaluations"].tolist() == [4, 6]


def test_lambdas_that_differ_in_python_numbers_share_a_program(compilations):
    def solved(centre, floor):
        return jh.minimize(lambda x: jnp.sum((x - centre) ** 2) / 2 + floor, BOX, key=0)

    solved(0.0, 1)
    with compilations() as compiled:
        result = solved(-3.25, 0)
    assert compiled == []
    assert (result.x, result.value) == (pytest.approx(-3.25), pytest.approx(0, abs=1e-10))


@pytest.mark.parametrize(
    ("objective", "options", "message"),
    [
        (lambda x: x, {}, r"one number.*shape \(2,\).*jnp.sum"),
        (lambda x: None, {}, "must return real numbers"),
        (lambda x: np.sin(x).sum(), {}, "PythonObjective"),
        (lambda x: math.exp(x[0]), {}, "PythonObjective"),
        (lambda x: 1.0 if x[0] > 0 else 0.0, {}, "PythonObjective"),
        (bowl, {"x0": [9, 0]}, "x0 is outside"),
        (bowl, {"x0": np.zeros((17, 2))}, "x0 holds 17 points"),
        (bowl, {"evaluations": 15}, "evaluations=15 is less than one population of 16"),
        (bowl, {"generations": 3}, "one budget"),
        (bowl, {"evaluations": None, "generations": 10**9}, "Lower generations"),
        (bowl, {"stop": jh.Target(error=1)}, "optimum="),
        (bowl, {"stop": 0.1}, "stop must be"),
        (bowl, {"history": "all"}, "history must be"),
        (bowl, {"key": jax.random.split(jax.random.key(0))}, "key must be one JAX key"),
        (bowl, {"state": "old"}, "result.state"),
        (bowl, {"algorithm": jh.PSO}, r"jh.PSO\(\)"),
        (bowl, {"algorithm": jh.GA(mutation="bit_flip")}, "does not fit a real space"),
    ],
)
def test_mistakes_raise_before_any_work(objective, options, message, compilations):
    options = {"key": 0, "evaluations": 100, "algorithm": jh.GA(population=16)} | options
    with compilations() as compiled, pytest.raises(ValueError, match=message) as raised:
        jh.minimize(objective, BOX, **options)
    assert compiled == []
    assert raised.value.__context__ is None or raised.value.__suppress_context__


def test_a_run_that_cannot_fit_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"would take [\d,.]+ GB.*Lower population"):
        jh.minimize(
            bowl, jh.Box(0, 1, dim=10**6), key=0, generations=2, algorithm=jh.PSO(population=10**7)
        )


@pytest.mark.parametrize(
    "names",
    [
        "arctan",
        "sin cos tan arcsin arccos sinh cosh tanh arcsinh arctanh exp expm1 log log1p sqrt cbrt",
    ],
)
def test_compiler_options_leave_elementary_functions_right(names, precision):
    def total(library, x):
        return sum(getattr(library, name)(x) for name in names.split())

    problem = jh.Problem(lambda x: total(jnp, x[0]), [(0.1, 0.9)])
    options = {"key": 0, "generations": 2, "history": "populations"}
    seen = jh.solve(problem, jh.RandomSearch(population=160), **options).history
    np.testing.assert_allclose(
        seen.population_value, total(np, seen.population[..., 0]), 1e-5, 1e-5
    )


def test_a_state_that_cannot_fit_is_refused_too():
    class Greedy(jh.RandomSearch):
        def init(self, key, x, cost, context):
            return jnp.zeros((10**7, 10**6))

    with pytest.raises(ValueError, match=r"state of Greedy.* would take 160,000.0 GB"):
        jh.minimize(bowl, BOX, key=0, generations=2, algorithm=Greedy())


def test_a_generation_that_cannot_fit_is_refused_before_it_runs():
    with pytest.raises(ValueError, match=r"A generation of SurrogateSearch would take [\d,.]+ GB"):
        jh.solve(jh.problems.sphere(), jh.SurrogateSearch(memory=10**6), key=0, generations=2)


def test_a_result_shows_the_algorithm_as_it_ran():
    problem, options = jh.problems.rosenbrock(dim=4, shift=1.0), {"key": 0, "evaluations": 400}
    result = jh.solve(problem, jh.PSO(social=1.3), precision="float32", **options)
    assert (result.algorithm.social, result.algorithm.population) == (1.3, 20)
    assert None not in (result.algorithm.inertia, result.algorithm.topology)
    assert jh.solve(problem, result.algorithm, precision="float32", **options).value == result.value
    assert result.standard_error == 0


def test_a_run_that_still_improves_is_told_from_one_that_has_converged():
    problem, swarm = jh.problems.sphere(dim=5, shift=1.0), jh.PSO(population=30, inertia=0.5)
    short, long = (jh.solve(problem, swarm, key=0, generations=g) for g in (30, 2000))
    assert short.status == long.status == jh.Status.BUDGET
    assert "still improving" in repr(short)
    assert "converged" in repr(long)
