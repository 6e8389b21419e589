"""Which precision a run has, and what float32 refuses."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh

PSO = jh.PSO(population=20)
RUN = {"key": 0, "generations": 150}
SECONDS = 1.7e9 + np.arange(60.0)


def late(x, times):
    """Least at 29.5, the mean of the seconds past 1.7e9."""
    return jnp.mean((times - 1.7e9 - x[0]) ** 2)


def in_float32_only(x):
    def body(total, gene):
        return total + (gene - 1.5) ** 2, None

    return jax.lax.scan(body, jnp.float32(0), x)[0]


def test_timestamps_keep_their_precision_in_every_interface():
    problem = jh.Problem(late, [(0, 60)], args=SECONDS)
    result = jh.solve(problem, PSO, **RUN)
    assert (result.precision, type(result.x), result.x.dtype) == ("float64", np.ndarray, "f8")
    assert result.x[0] == pytest.approx(29.5, abs=1e-5)
    assert problem(result.x) == pytest.approx(result.value, rel=1e-14)
    assert problem(jnp.array([29.5])) == pytest.approx(np.var(np.arange(60.0)), rel=1e-14)
    assert all(type(leaf) is np.ndarray for leaf in jax.tree.leaves(result.state))
    assert jh.init(problem, PSO, key=0).search.x.dtype == np.float64
    runs = jh.sweep(problem, PSO, cases=np.stack([SECONDS, SECONDS + 3]), generations=150)
    np.testing.assert_allclose(runs.x.ravel(), [29.5, 32.5], atol=1e-5)
    assert not jax.config.jax_enable_x64


def test_integers_have_64_bits():
    space = {"n": jh.Int(0, 200_000)}
    result = jh.minimize(lambda p: (p["n"] - 70_000) ** 2, space, key=0)
    assert (result.x, result.value) == ({"n": 70_000}, 0)


def closures():
    times = SECONDS.copy()

    def body(total, _):
        return total + late(total[None] * 0 + 29.5, times), None

    yield "plain", lambda x: late(x, jnp.asarray(times))
    yield "added", lambda x: jnp.mean((-x[0] + times - 1.7e9) ** 2)
    yield "jitted", jax.jit(lambda x: jnp.mean((-x[0] + times - 1.7e9) ** 2))
    yield "scanned", lambda x: jax.lax.scan(body, (x[0] - 29.5) ** 2, length=1)[0]


@pytest.mark.parametrize("kind", dict(closures()))
def test_closed_over_data_outlasts_the_users_own_calls_in_float32(kind):
    """JAX reuses its conversion of an array, whatever the precision."""
    objective = dict(closures())[kind]
    own = jax.jit(objective)
    before = own(jnp.ones(1))
    problem = jh.Problem(objective, [(0, 60)])
    result = jh.solve(problem, PSO, **RUN)
    assert result.precision == "float64"
    assert result.value == pytest.approx(np.var(np.arange(60.0)), rel=1e-9)
    assert problem(result.x) == pytest.approx(result.value, rel=1e-9)
    after = jax.jit(lambda x: objective(x))(jnp.ones(1))
    assert (after.dtype, after) == (np.float32, before)


def test_a_jitted_objective_with_data_compiles_once(compilations):
    data = np.linspace(1, 2, 7, dtype=np.float32)
    problem = jh.Problem(jax.jit(lambda x: jnp.sum((x[0] - data) ** 2)), [(0, 3)])
    jh.solve(problem, PSO, **RUN)
    with compilations() as compiled:
        assert jh.solve(problem, PSO, **RUN).x[0] == pytest.approx(1.5)
    assert compiled == []


@pytest.mark.parametrize("declared", [None, np.float32])
def test_a_callback_gets_and_gives_64_bits(declared):
    def outside(x):
        return np.sum((np.asarray(x) - 1e9 - 7.25) ** 2, axis=-1)

    @jax.jit
    def objective(x):
        shape = jax.ShapeDtypeStruct((), declared or x.dtype)
        return jax.pure_callback(outside, shape, x, vmap_method="expand_dims")

    runs = jh.sweep(jh.Problem(objective, [(1e9, 1e9 + 20)] * 2), PSO, seeds=3, generations=100)
    np.testing.assert_allclose(runs.x - 1e9, 7.25, atol=1e-3)


def test_float32_is_used_where_it_is_asked_for_or_needed(monkeypatch):
    problem = jh.Problem(in_float32_only, [(-5, 5)] * 2)
    result = jh.solve(problem, PSO, **RUN)
    assert result.precision == problem(result.x).dtype == "float32"
    np.testing.assert_allclose(result.x, 1.5, atol=1e-3)
    assert jh.sweep(problem, PSO, generations=2).x.dtype == np.float32
    with pytest.raises(TypeError, match="carry"):
        jh.solve(problem, PSO, precision="float64", **RUN)

    sphere = jh.problems.sphere(shift=1.0)
    assert jh.solve(sphere, PSO, precision="float32", **RUN).precision == "float32"
    assert jh.init(sphere, PSO, key=0, precision="float32").search.x.dtype == np.float32
    monkeypatch.setattr("jaxheur.core.precision.SINGLE_PRECISION_DEVICES", ("cpu",))
    assert jh.solve(sphere, PSO, **RUN).precision == "float32"


def test_inside_jit_the_precision_is_jaxs(precision):
    def solved(key, **options):
        return jh.solve(jh.problems.sphere(shift=1.0), PSO, key=key, generations=3, **options)

    assert jax.jit(solved)(jax.random.key(0)).precision == precision
    other = {"float32": "float64", "float64": "float32"}[precision]
    with pytest.raises(ValueError, match="enable_x64"):
        jax.jit(lambda key: solved(key, precision=other))(jax.random.key(0))


def test_a_store_keeps_its_precision(tmp_path):
    def run(**options):
        return jh.sweep(jh.problems.sphere(shift=1.0), PSO, generations=2, out=tmp_path, **options)

    run(precision="float32")
    assert run(seeds=2).x.dtype == np.float32
    with pytest.raises(ValueError, match="precision was float32"):
        run(seeds=3, precision="float64")


TABLE = np.column_stack([SECONDS, np.linspace(0, 1, 60)])
SPOILT = {
    "round": SECONDS,
    "round by": TABLE,
    "in a range": SECONDS.astype(np.int64),
    "overflow": np.array([1.0, 1e50]),
    "flush to zero": np.array([1e-50, 3e-50]),
}


@pytest.mark.parametrize("harm", SPOILT)
def test_float32_refuses_data_that_it_would_spoil(harm):
    data = SPOILT[harm]
    as_args = jh.Problem(lambda x, data: jnp.sum(x[0] * data), [(0, 1)], args=data)
    closed = jh.Problem(lambda x: jnp.sum(x[0] * data), [(0, 1)])
    needs_32 = jh.Problem(lambda x: in_float32_only(x) + jnp.sum(x[0] * data), [(0, 1)])
    calls = [
        lambda: jh.solve(as_args, PSO, precision="float32", **RUN),
        lambda: jh.solve(closed, PSO, precision="float32", **RUN),
        lambda: jh.solve(needs_32, PSO, **RUN),
        lambda: jax.jit(lambda key: jh.solve(closed, PSO, key=key, generations=2))(
            jax.random.key(0)
        ),
        lambda: jh.sweep(as_args, PSO, cases=data, precision="float32", generations=2),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=f"float32.*{harm}"), np.errstate(over="ignore"):
            call()


def test_float32_takes_data_that_it_only_rounds_a_little():
    tails = np.exp(-(np.linspace(0, 20, 50) ** 2))
    table = np.column_stack([np.full(50, 1e9 + 1), np.linspace(1e3, 2e3, 50), np.full(50, np.nan)])

    def objective(x):
        return jnp.nan_to_num(x[0] * table).sum() + jnp.log(x[0] * tails + 1e-300)[0]

    options = {"key": 0, "generations": 2, "precision": "float32"}
    assert jh.solve(jh.Problem(objective, [(1, 2), (0.3, 0.1 + 0.2)]), PSO, **options).success


@pytest.mark.parametrize("space", [[(1e9 + 1, 1e9 + 20)], {"t": jh.Real(1e9, 1e9 + 64)}])
def test_narrow_bounds_far_from_zero_need_float64(space):
    problem = jh.Problem(lambda x: (jnp.sum(*jax.tree.leaves(x)) - 1e9 - 7) ** 2, space)
    assert jh.solve(problem, PSO, **RUN).value < 1e-9
    with pytest.raises(ValueError, match=r"float32.*bounds would round"):
        jh.solve(problem, PSO, precision="float32", **RUN)
