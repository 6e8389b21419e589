import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.algorithms.restarts import Attempts


def ripples(x, depth):
    y = x - np.array([1.3, -2.1, 0.4])
    return depth * jnp.sum(y**2 + 10 * (1 - jnp.cos(2 * jnp.pi * y)))


def problem(depth=1.0):
    return jh.Problem(ripples, jh.Box(-5, 5, dim=3), args=depth, optimum=0.0)


def sweep(grid, depth=1.0, generations=1000):
    algorithm = jh.Restarts(algorithm=jh.PSO(inertia=0.5), population=8)
    return jh.sweep(problem(depth), algorithm, grid=grid, seeds=32, generations=generations).table


def test_restarts_escape_local_minima_within_the_one_budget():
    table = sweep({"stall": [15, 10_000], "algorithm.social": [1.5]})
    restarting, never = (rows for _, rows in table.groupby("stall"))
    assert (table["evaluations"] == 8000).all()
    assert (never["restarts"] == 0).all()
    assert restarting["error"].mean() < 0.5 * never["error"].mean()


def test_on_a_plateau_each_attempt_has_its_first_generation_and_its_stall():
    table = sweep({"stall": [1, 4, 9]}, depth=0.0)
    assert (table["restarts"] == 999 // (table["stall"] + 1)).all()


class Tally(jh.Algorithm):
    """Asks for the same point again and again, and counts how often."""

    def init(self, key, x, cost, context):
        return 0

    def ask(self, key, state, context):
        return jnp.zeros((self.population, 3)), state

    def tell(self, key, state, x, cost, context):
        return state + 1

    def counts(self, state):
        return {"updates": state}


def test_a_restart_draws_a_new_population_and_counts_add_up_over_attempts():
    algorithm = jh.Restarts(algorithm=Tally(population=2), stall=2)
    result = jh.solve(problem(0.0), algorithm, key=0, generations=8, history="populations")
    first_genes = result.history.population[:, 0, 0]
    assert np.flatnonzero(first_genes).tolist() == [0, 3, 6]
    assert len(set(first_genes)) == 4
    assert result.counts == {"restarts": 2, "updates": 5}


@pytest.mark.parametrize(
    ("costs", "idle"),
    [
        ([5, 4.999, 4.998], 0),  # The leading attempt gains by any step.
        ([5, 5, 6], 2),
        ([1, "restart", 4.999, 4.998], 2),  # One that trails must close a share of the gap.
        ([1, "restart", 4.98, 4.95], 0),
        ([np.inf, np.inf, np.inf], 2),
        ([np.inf, np.inf, 1e37], 0),
        ([1, -np.inf, -np.inf], 1),
    ],
)
def test_what_counts_as_a_gain(costs, idle):
    attempts = Attempts.first(jnp.float32(costs[0]), {})
    for cost in costs[1:]:
        if cost == "restart":
            attempts = attempts.following(jnp.float32(5), {})
        else:
            attempts = attempts.after(jnp.float32(cost), 0.01)
    assert attempts.idle == idle


def test_the_population_is_one_setting_at_both_levels():
    wrapped = jh.Restarts(algorithm={"type": "pso", "population": 20})
    assert wrapped.population == 20
    assert wrapped.replace(population=30).algorithm.population == 30
    assert wrapped.replace(algorithm=jh.GA(population=7)).population == 7
    with pytest.raises(ValueError, match="give it once"):
        jh.Restarts(algorithm=jh.PSO(population=20), population=30)
