"""ES, SNES and diagonal CMA-ES, step by step beside evosax or NumPy."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from evosax import algorithms as evosax

import jaxheur as jh
from jaxheur.algorithms.es import centred_ranks
from jaxheur.core.algorithm import RunSpec

KEYS = [jax.random.key(seed) for seed in range(6)]


def started(algorithm, space):
    """Its compiled `ask` and `tell`, and its state at the space's start."""
    algorithm = algorithm.configure(RunSpec(space=space))
    context = jh.Context(space=space, progress=0.0, generation=1, hints={})
    x = np.tile(space.centre, (algorithm.population, 1))
    return (
        jax.jit(lambda key, state: algorithm.ask(key, state, context)),
        jax.jit(lambda state, x, cost: algorithm.tell(KEYS[0], state, x, cost, context)),
        algorithm.init(KEYS[0], jnp.asarray(x), jnp.zeros(len(x)), context),
    )


def cost_of(x):
    return (np.asarray(x) - 3) ** 2 @ np.logspace(0, 2, x.shape[1])


@pytest.mark.parametrize(("count", "dim"), [(7, 3), (70, 100)])
@jax.enable_x64(True)
def test_snes_follows_evosax_on_the_same_samples(count, dim):
    x0 = np.linspace(-1, 1, dim)
    ask, tell, state = started(jh.SNES(population=count), jh.Unbounded(x0))
    peer = evosax.SNES(count, x0)
    theirs = peer.init(KEYS[0], x0, params := peer.default_params)
    peer_tell = jax.jit(peer.tell)
    for key in KEYS:
        x, state = ask(key, state)
        state = tell(state, x, cost_of(x))
        theirs, _ = peer_tell(key, x, cost_of(x), theirs, params)
        np.testing.assert_allclose(state.mean, theirs.mean, atol=1e-9)
        np.testing.assert_allclose(state.sigma, theirs.std, atol=1e-9)


@pytest.mark.parametrize(
    ("given", "same"),
    [
        (optax.chain(optax.clip(0.05), optax.adamw(optax.linear_schedule(0.3, 0.1, 4))),) * 2,
        (
            {"type": "adam", "b1": 0.7, "weight_decay": 0.1},
            optax.adamw(0.05, 0.7, weight_decay=0.1),
        ),
        ({"type": "sgd", "momentum": 0.5}, optax.sgd(1.0, 0.5)),
    ],
)
@jax.enable_x64(True)
def test_es_follows_evosax_in_units_of_scale(given, same):
    x0, scale = np.linspace(-1, 1, 5), np.logspace(-2, 2, 5)
    algorithm = jh.ES(population=8, optimizer=given, sigma=1.0)
    ask, tell, state = started(algorithm, jh.Unbounded(x0 * scale, scale))
    peer = evosax.Open_ES(8, x0, optimizer=same)
    theirs = peer.init(KEYS[0], x0, params := peer.default_params)
    peer_tell = jax.jit(peer.tell)
    for key in KEYS:
        x, state = ask(key, state)
        np.testing.assert_allclose((x[::2] + x[1::2]) / 2 / scale, [theirs.mean] * 4, atol=1e-9)
        state = tell(state, x, cost := cost_of(x / scale))
        theirs, _ = peer_tell(key, x / scale, cost, theirs, params)
        np.testing.assert_allclose(state.mean / scale, theirs.mean, atol=1e-9)


def test_an_odd_population_evaluates_the_mean_and_pairs_of_the_given_spread():
    ask, _, state = started(jh.ES(population=5, sigma=0.5), jh.Unbounded(np.ones(2000), 4.0))
    steps = np.asarray(ask(KEYS[0], state)[0]) - 1
    assert not steps[0].any()
    np.testing.assert_allclose(steps[1::2], -steps[2::2], atol=1e-5)
    assert steps[1:].std(axis=1) == pytest.approx(2, rel=0.05)


def test_equal_costs_share_a_rank():
    ranks = centred_ranks(jnp.array([2.0, np.inf, 2.0, -1.0, np.inf]))
    np.testing.assert_allclose(ranks, np.array([1.5, 3.5, 1.5, 0, 3.5]) / 4 - 0.5)


@jax.enable_x64(True)
def test_diagonal_cmaes_follows_a_plain_reference_given_the_same_draws():
    count, n, scale = 10, 100, 0.5
    algorithm = jh.CMAES(population=count, diagonal=True)
    ask, tell, state = started(algorithm, jh.Unbounded(np.zeros(n), scale))
    raw = np.log((count + 1) / 2) - np.log(np.arange(1, count + 1))
    better, worse = raw[:5] / raw[:5].sum(), raw[5:] / -raw[5:].sum()
    mu = 1 / np.sum(better**2)
    cs, c1 = (mu + 2) / (n + mu + 5), 1 / (4 * (n + 1) ** 0.75 + mu / 2)
    cmu, cc = c1 * (mu + 1 / mu - 1.75), np.sqrt(mu * c1) / 2
    mean, deviation, ps, pc = np.zeros(n), np.full(n, scale), 0, 0
    for key in KEYS:
        x, state = ask(key, state)
        state, z = tell(state, x, cost_of(x)), (np.asarray(x) - mean) / deviation
        good, bad = np.split(z[np.argsort(cost_of(x))], 2)
        mean = mean + deviation * (better @ good)
        ps = (1 - cs) * ps + np.sqrt(cs * (2 - cs) * mu) * better @ good
        pc = (1 - cc) * pc + np.sqrt(cc * (2 - cc) * mu) * better @ good
        bad = bad * np.sqrt(n) / np.linalg.norm(bad, axis=1, keepdims=True)
        rank_mu = better @ (good**2 - 1) + (1 + c1 / cmu) * worse @ (bad**2 - 1)
        drift = np.linalg.norm(ps) / np.sqrt(n) / (1 - 1 / (4 * n) + 1 / (21 * n**2)) - 1
        deviation = deviation * np.exp(
            (c1 * (pc**2 - 1) + cmu * rank_mu) / 2 + cs / (1 + cs) * drift
        )
        np.testing.assert_allclose(state.gaussian.mean, mean, atol=1e-10)
        np.testing.assert_allclose(scale * state.gaussian.factor, deviation, atol=1e-10)


@pytest.mark.parametrize("space", [jh.Box(-5, 5, dim=1000), jh.Unbounded(np.zeros(1000))], ids=repr)
def test_diagonal_cmaes_solves_an_ellipsoid_of_a_thousand_variables(space):
    index = np.arange(1000)
    problem = jh.Problem(lambda x: 10 ** (3 * index / 999) @ (x - np.sin(1.7 * index)) ** 2, space)
    algorithm = jh.CMAES(diagonal=True)
    result = jh.solve(problem, algorithm, key=0, evaluations=200_000, precision="float32")
    assert result.value < 1e-3
    assert max(leaf.size for leaf in jax.tree.leaves(result.state)) == 24 * 1000
    with pytest.raises(ValueError, match=r"does not come from CMAES\(diagonal=False\)"):
        jh.solve(problem, jh.CMAES(diagonal=False), key=0, generations=2, state=result.state)


def bowl(x):
    return jnp.sum((x - 1) ** 2)


BOWL = jh.Problem(bowl, jh.Unbounded(np.zeros(3)))


def mean_after(optimizer, **options):
    result = jh.solve(
        BOWL, jh.ES(population=8, optimizer=optimizer), key=0, generations=2, **options
    )
    return result.state.search.mean


def test_a_fresh_optimizer_is_never_stale_and_a_new_rate_compiles_nothing(compilations):
    first = mean_after(optax.sgd(0.1))
    with compilations() as compiled:
        again, faster = mean_after(optax.sgd(0.1)), mean_after(optax.sgd(0.3))
    assert compiled == []
    assert first.all()
    np.testing.assert_array_equal(first, again)
    np.testing.assert_allclose(faster, 3 * first)

    rates = [0.2]
    scheduled = optax.sgd(lambda step: rates[0])
    np.testing.assert_allclose(mean_after(scheduled), 2 * first)
    rates[0] = 0.4
    np.testing.assert_allclose(mean_after(scheduled), 4 * first)


def test_an_optimizer_that_gives_nan_makes_evaluations_fail():
    algorithm = jh.ES(population=8, optimizer=optax.sgd(lambda step: jnp.sqrt(-1.0 - step)))
    assert jh.solve(BOWL, algorithm, key=0, generations=5).failures == 3 * 8


def test_a_warm_start_may_change_the_optimizer():
    state = jh.solve(
        BOWL, jh.ES(population=8, optimizer=optax.sgd(0.1)), key=0, generations=2
    ).state
    np.testing.assert_array_equal(mean_after(optax.adam(0.0), state=state), state.search.mean)


def test_the_optimizer_sees_the_pytree():
    space = jh.Unbounded({"frozen": np.ones(2), "free": np.ones((2, 2))})
    problem = jh.Problem(lambda p: p["frozen"].sum() + p["free"].sum(), space)
    parts = {"frozen": optax.set_to_zero(), "free": optax.adam(0.1)}
    algorithm = jh.ES(optimizer=optax.multi_transform(parts, {name: name for name in parts}))
    mean = space.candidate(jh.solve(problem, algorithm, key=0, generations=9).state.search.mean)
    assert (mean["frozen"] == 1).all()
    assert (mean["free"] < 0.5).all()


@pytest.mark.parametrize(
    ("optimizer", "message"),
    [(optax.adam, "call it"), ("adma", "Did you mean 'adam'"), (0.05, "ES.optimizer must be")],
)
def test_a_wrong_optimizer_is_named(optimizer, message):
    with pytest.raises(ValueError, match=message):
        jh.ES(optimizer=optimizer)


def test_an_optimizer_with_a_line_search_is_refused():
    with pytest.raises(ValueError, match="needs more than a gradient"):
        mean_after(optax.lbfgs())


def test_other_algorithms_do_not_import_optax():
    code = (
        "import sys, jaxheur as jh; jh.SNES(), jh.CMAES(), jh.solve; print('optax' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
