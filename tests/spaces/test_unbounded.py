"""`Unbounded`, by itself and through every interface."""

import collections

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jaxheur as jh
from jaxheur.cli.experiment import read_experiment

Layer = collections.namedtuple("Layer", "w b")
W, B = np.arange(6.0).reshape(2, 3), np.array([7, 8])
TREES = [
    W,
    {"params": {"Dense_0": {"kernel": jnp.asarray(W), "bias": B}}},
    [(W, B), (W.T, None)],
    Layer(W, 2.0),
    [Layer(1.0, 2.0), None],
    3.0,
]


@pytest.mark.parametrize("x0", TREES)
def test_candidates_are_shaped_like_x0(x0):
    space = jh.Unbounded(x0)
    np.testing.assert_array_equal(space.encode(x0), [space.centre])
    jax.tree.map(np.testing.assert_array_equal, space.candidate(space.centre), x0)


def test_listed_numbers_are_an_array_unless_they_scale_the_parts_of_a_list():
    space = jh.Unbounded([[1, 2], [3, 4]], scale=[5, 6])
    assert space.candidate(space.scale).tolist() == [[5, 6], [5, 6]]
    assert jh.Unbounded([B, B], scale=[5, 6]).scale.tolist() == [5, 5, 6, 6]


@pytest.mark.parametrize(
    ("x0", "scale", "message"),
    [
        ([0, np.nan], 1, "x0 must be finite"),
        ({"name": "net"}, 1, "x0 must be numbers"),
        ([[1], [2, 3]], 1, "x0 must be numbers"),
        (np.array([1j]), 1, "x0 must be real"),
        ({}, 1, "the number of variables"),
        (None, 1, "the number of variables"),
        (B, -1, "scale must be finite and positive"),
        (B, np.inf, "scale must be finite and positive"),
        (B, None, "scale must be one number"),
        (B, [1, 2, 3], "scale must be one number"),
        ({"w": W}, {"b": 1}, "scale must be one number"),
    ],
)
def test_bad_input_is_named(x0, scale, message):
    with pytest.raises(ValueError, match=f"Unbounded: {message}"):
        jh.Unbounded(x0, scale)


@pytest.mark.parametrize(("x0", "precision"), [(1e8, "float32"), (1e20, "float64")])
def test_a_scale_that_rounding_would_swallow_is_refused(x0, precision):
    with pytest.raises(ValueError, match="cannot resolve steps of 1 from"):
        jh.minimize(jnp.sum, jh.Unbounded([x0]), key=0, algorithm=jh.SNES(), precision=precision)


def test_what_needs_bounds_says_so():
    problem = jh.Problem(jnp.sum, jh.Unbounded([0, 0]))
    for algorithm in jh.PSO(), jh.Restarts(algorithm=jh.DE()):
        with pytest.raises(ValueError, match="needs bounds"):
            jh.solve(problem, algorithm, key=0, generations=2)
    with pytest.raises(ValueError, match="A landscape needs bounds"):
        jh.plots.top_view(problem)


@pytest.mark.parametrize(
    ("algorithm", "distance"), [(jh.CMAES(), 1e4), (jh.SNES(), 1e4), (jh.ES(), 10)], ids=repr
)
def test_a_search_starts_at_x0_goes_far_in_any_units_and_keeps_fixed_variables(algorithm, distance):
    x0, scale = np.array([1e-6, -3e6, 5]), np.array([1e-6, 1e6, 0])
    optimum = x0 + distance * scale
    problem = jh.Problem(
        lambda x: jnp.sum(((x - optimum)[:2] / scale[:2]) ** 2), jh.Unbounded(x0, scale)
    )
    algorithm = algorithm.replace(population=41)
    result = jh.solve(problem, algorithm, key=0, generations=500, history="populations")
    seen = result.history.population
    np.testing.assert_array_equal(seen[0, 0], x0)
    assert seen[1, :, :2].std(axis=0) == pytest.approx(scale[:2], rel=0.35)
    assert (seen[..., 2] == 5).all()
    assert result.value < 1e-5
    assert result.counts.get("restarts", 1) > 0


@pytest.mark.parametrize("algorithm", [jh.SNES(), jh.ES()], ids=repr)
def test_the_mean_starts_at_the_given_x0_even_if_chance_finds_better(algorithm):
    problem = jh.Problem(jnp.sum, jh.Box(-5, 5, dim=4))
    assert (jh.init(problem, algorithm, key=0, x0=np.full(4, 3.0)).search.mean == 3).all()
    assert (jh.init(problem, algorithm, key=0).search.mean == 0).all()


def distance(layer, xp=jnp):
    return xp.sum((layer["w"] - 1) ** 2) + xp.sum((layer["b"] + 1) ** 2)


SPACE = jh.Unbounded({"w": W / 6, "b": np.zeros(2)}, scale={"w": 0.5, "b": 1.0})


def test_x0_may_be_traced_in_float32():
    def trained(start):
        space = jh.Unbounded({"w": jnp.full((2, 3), start), "b": np.zeros(2)}, scale=start)
        algorithm = jh.ES(optimizer=optax.adam(0.05))
        return jh.minimize(distance, space, key=0, algorithm=algorithm, generations=300).x

    x = jax.jit(jax.vmap(trained))(jnp.array([0.5, 2.0], jnp.float32))
    assert x["w"].shape == (2, 2, 3)
    assert (jax.vmap(distance)(x) < 0.02).all()


def test_a_store_tells_optimizers_apart_and_replays_them(tmp_path):
    problem = jh.Problem(distance, SPACE)

    def grid():
        return {"optimizer": [optax.adam(0.05), optax.adam(0.1)]}

    runs = jh.sweep(problem, jh.ES(), grid=grid(), seeds=2, generations=30, out=tmp_path)
    again = jh.sweep(problem, jh.ES(), grid=grid(), seeds=2, generations=30, out=tmp_path)
    assert runs.table["value"].nunique() == 4
    assert again.table["value"].tolist() == runs.table["value"].tolist()
    loaded = jh.load(tmp_path)
    assert "scale_by_adam(b1=0.9, " in loaded.table["optimizer"][3]
    assert "scale(step_size=-0.1)" in loaded.table["optimizer"][3]
    assert len(loaded.where(optimizer=optax.adam(0.1)).table) == 2
    assert loaded.replay(3, problems=problem, grid=grid()).value == runs.table["value"][3]


def test_a_store_keeps_a_long_x0(tmp_path):
    x0 = np.sin(np.arange(120_000))
    problem = jh.Problem(lambda x: jnp.sum(x**2), jh.Unbounded(x0, 0.001))
    runs = jh.sweep(problem, jh.SNES(population=4), seeds=2, generations=3, out=tmp_path)
    np.testing.assert_array_equal(jh.load(tmp_path).x, runs.x)
    assert 0 < np.abs(runs.x - x0).max() < 0.02
    with pytest.raises(ValueError, match="space") as refusal:
        moved = problem.replace(space=jh.Unbounded(-x0, 0.001))
        jh.sweep(moved, jh.SNES(population=4), seeds=2, generations=3, out=tmp_path)
    assert len(str(refusal.value)) < 2000


@pytest.mark.parametrize("rate", [None, 0.05])
def test_a_saved_search_goes_on_and_needs_only_an_optax_object_again(tmp_path, rate):
    def algorithm(rate):
        return jh.ES(population=5, optimizer=rate and optax.adam(rate))

    def advanced(search):
        search.tell([distance(x, np) for x in search.ask()])
        return search

    search = advanced(advanced(jh.AskTell(SPACE, algorithm(rate), key=0, evaluations=50)))
    search.save(path := tmp_path / "search.zip")
    loaded = jh.AskTell.load(path, algorithm=rate and algorithm(rate))
    jax.tree.map(np.testing.assert_array_equal, advanced(loaded).ask(), advanced(search).ask())
    if rate:
        with pytest.raises(ValueError, match="needs algorithm="):
            jh.AskTell.load(path)
        with pytest.raises(ValueError, match="algorithm differs"):
            jh.AskTell.load(path, algorithm=algorithm(0.1))


def test_a_python_objective_resumes_with_a_larger_budget(tmp_path):
    objective = jh.PythonObjective(lambda layer: distance(layer, np))
    options = {"key": 0, "algorithm": jh.CMAES(diagonal=True), "out": tmp_path}
    short = jh.minimize(objective, SPACE, evaluations=95, **options)
    longer = jh.minimize(objective, SPACE, evaluations=600, **options)
    assert longer.value < 0.01 * short.value
    assert longer.calls < 600


def test_an_experiment_file_names_the_space_and_the_optimizer(tmp_path):
    (tmp_path / "own.py").write_text("import optax\nlion = optax.lion(0.1)\nf = lambda x: x @ x\n")
    (path := tmp_path / "e.toml").write_text("""
        generations = 40
        grid = { "named.optimizer.learning_rate" = [0.0, 0.1] }
        [problems]
        objective = "own.py:f"
        space = { type = "unbounded", x0 = [3, 3], scale = 2 }
        [algorithms]
        named = { type = "ES", sigma = 0.01, optimizer = "adam" }
        own = { type = "ES", sigma = 0.01, optimizer = "own.py:lion" }
    """)
    still, adam, lion = jh.sweep(**read_experiment(path)).table["value"]
    assert still > 1
    assert max(adam, lion) < 0.1
