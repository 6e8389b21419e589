import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jaxheur as jh
from jaxheur.algorithms.sa import Calibration, SAState
from jaxheur.core import draws
from jaxheur.operators import BitFlip, Gaussian

KEY = jax.random.key(1)


@pytest.mark.parametrize("dim", [3, 30])
def test_a_generation_follows_the_reference_given_the_same_draws(dim):
    rng, chains, each = np.random.default_rng(0), 40, 3
    space = jh.Box(-5, 5, dim=dim).working()
    context = jh.Context(space=space, progress=0.0, generation=1, hints={})
    move, size = Gaussian(rate=0.5), chains * each
    sa = jh.SA(population=size, chains=chains, mutation=move, cooling=0.5, start_acceptance=0.2)
    state = SAState(
        x=rng.uniform(-1, 1, (chains, dim)).astype(np.float32),
        cost=np.zeros(chains),
        step=rng.uniform(0.1, 1, (chains, dim)),
        calibration=Calibration(moves=2, mean_log=np.log(7.0)),
    )
    cost = rng.choice([-2, -1, 0, 1, 2, 3, 4, 1e30, np.inf], size)
    current = np.repeat(state.x, each, axis=0)

    @jax.jit
    def generation(state):
        x, _ = sa.ask(KEY, state, context)
        told = sa.tell(KEY, state, x, jnp.asarray(cost), context)
        return x, told, move(KEY, current, space), draws.uniform(KEY, (size,))

    x, told, mutated, luck = jax.device_get(generation(state))
    steps = np.repeat(state.step, each, axis=0)
    np.testing.assert_allclose(x, current + steps * (mutated - current), atol=1e-6)

    changes = [7, 7, *np.abs(cost[(cost != 0) & (cost < 9)])]
    temperature = 0.5 * np.exp(np.log(changes).mean()) / -np.log(0.2)
    accepted = 1 - luck <= np.exp(-cost / temperature)
    for chain, own in enumerate(np.arange(size).reshape(chains, each)):
        best = min(own[accepted[own]], key=lambda i: (cost[i] == 0, cost[i]), default=None)
        np.testing.assert_array_equal(told.x[chain], state.x[chain] if best is None else x[best])
        assert told.cost[chain] == (0 if best is None else cost[best])
        moved = x[own] != current[own]
        excess = (accepted[own] - 0.25) @ moved / (moved.sum(axis=0) + 1)
        expected = np.minimum(state.step[chain] * np.exp(0.4 * excess), 1)
        np.testing.assert_allclose(told.step[chain], expected, rtol=1e-5)
    assert {-1, 0, 1} == set(np.sign(told.cost))


def test_chains_at_a_constant_temperature_sample_the_boltzmann_distribution():
    schedule = optax.piecewise_constant_schedule(0.01, {50: 50.0})
    settings = {"mutation": BitFlip(rate=0.2), "start_temperature": 2.0, "cooling": schedule}
    sa = jh.SA(population=2000, chains=2000, **settings)
    problem = jh.Problem(jnp.sum, jh.Binary(5))
    chains = jh.solve(problem, sa, key=0, generations=150, history=False).state.search
    assert np.mean(chains.x) == pytest.approx(1 / (1 + np.e), abs=0.015)


@pytest.mark.parametrize("space", [jh.Box(-5, 5, dim=6), jh.Permutation(6)], ids=repr)
def test_rescaling_the_objective_changes_nothing(space):
    def rugged(x, scale):
        return scale * jnp.sum(jnp.sin(3.0 * x + np.arange(6)) + 0.1 * (x - 1) ** 2)

    def proposals(scale):
        problem = jh.Problem(rugged, space, args=scale)
        result = jh.solve(problem, jh.SA(), key=0, generations=300, history="populations")
        return result.history.population

    for scale in (2.0**-40, 2.0**40):
        np.testing.assert_array_equal(proposals(scale), proposals(1.0))


def test_cooling_beats_quenching_on_tours():
    problem = jh.problems.tsp(np.random.default_rng(0).random((40, 2)))
    grid = {"start_acceptance": [0.0, 0.1]}
    runs = jh.sweep(problem, jh.SA(), grid=grid, seeds=8, evaluations=40_000, history=False)
    quenched, cooled = runs.table.groupby("start_acceptance")["value"].mean()
    assert cooled < 0.99 * quenched


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"population": 5, "chains": 2}, "multiple of chains=2"),
        ({"start_temperature": 1, "start_acceptance": 0.5}, "drop one"),
        ({"mutation": "swap"}, "Swap does not fit a real space"),
    ],
)
def test_mistakes(settings, message):
    with pytest.raises(ValueError, match=message):
        jh.solve(jh.problems.sphere(), jh.SA(**settings), key=0, generations=2)
