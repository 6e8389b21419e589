import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh
from experiments.constrained import excesses, problems
from jaxheur.core.evaluation import Evaluation
from jaxheur.engine import ranking

both = pytest.mark.parametrize("algorithm", [jh.GA(), jh.PSO()], ids=["ga", "pso"])


def test_costs_follow_the_feasibility_rules(precision):
    feasible = [(value, 0) for value in (-1e28, -1, 0, 1e-20, 1, 1e28)]
    violations = (1e-15, 1e-4, 1, 1.00001, 1e30, np.inf)
    infeasible = list(zip(itertools.cycle((1e9, -1e9)), violations))
    unusable = [(np.nan, 0), (np.inf, 0), (0, np.nan)]
    cost = jax.jit(lambda *fields: jh.Fitness(*fields).cost)(
        *np.array(feasible + infeasible + unusable, precision).T
    )
    assert (np.diff(np.asarray(cost)[:-2]) > 0).all()
    assert np.isposinf(cost[-3:]).all()


def test_a_cost_gives_back_the_value_or_the_violation(precision):
    value, violation = np.array([[-3e9, 7, 5, 5, np.nan], [0, 0, 1e-9, 4e12, 0]], precision)
    found = jh.Fitness.of(jh.Fitness(value, violation).cost)
    assert found.value.tolist() == [-3e9, 7, np.inf, np.inf, np.inf]
    assert np.asarray(found.violation) == pytest.approx(violation, rel=1e-5)
    assert found.feasible.tolist() == [True, True, False, False, False]


def test_mean_change_reads_the_values_of_feasible_points():
    problem = jh.Problem(lambda x: x[0] + x[1], [(0, 1)] * 2, inequality=lambda x: 0.5 - x[0])
    options = {"key": 0, "generations": 300, "history": "populations"}
    result = jh.solve(problem, jh.RandomSearch(population=40), stop=jh.MeanChange(0.003), **options)
    history = result.history
    means = history.population_value.mean(axis=1, where=history.population[..., 0] >= 0.5)
    assert result.status is jh.Status.CONVERGED
    assert np.flatnonzero(np.abs(np.diff(means)) < 0.003).tolist() == [result.generations - 2]


def test_the_violation_sums_what_each_constraint_misses_by():
    outcome = Evaluation(None, np.array([[-3, 0.5], [0, -1]]), np.array([[-1.25, 0], [0.25, -0.1]]))
    assert ranking.violation(outcome, 0.25).tolist() == [1.5, 0]


def test_the_tolerance_falls_to_the_final_one_and_every_change_is_announced():
    generation = np.arange(3000)
    for budget in (20, 100, 3000):
        slack = jax.jit(ranking.tolerance_at)(generation, budget, 2.0, 1e-4)
        slack = np.asarray(slack)[:budget]
        assert slack[0] == pytest.approx(2)
        assert (slack[budget * 4 // 5 :] == np.float32(1e-4)).all()
        assert (np.diff(slack) <= 0).all()
        announced = np.asarray(jax.jit(ranking.tightens)(generation, budget))[1:budget]
        np.testing.assert_array_equal(np.diff(slack) < 0, announced)


@both
def test_an_equality_is_solved_and_an_impossible_one_is_never_a_good_value(algorithm):
    functions = {"objective": lambda x, _: jnp.sum(x**2), "equality": lambda x, s: x.sum() - s}
    problem = jh.Problem(space=[(-5, 5)] * 2, args=2.0, **functions)
    runs = jh.sweep(problem, algorithm, cases=[2.0, 11.0], seeds=8, evaluations=20_000)
    possible, impossible = runs.table[:8], runs.table[8:]
    assert possible["feasible"].all()
    np.testing.assert_allclose(runs.x[:8], 1, atol=0.02)
    assert not impossible["feasible"].any()
    np.testing.assert_allclose(impossible["violation"], 1, atol=0.01)
    assert np.isfinite(runs.summary(by="case")["median"]).tolist() == [True, False]


@both
def test_an_equality_on_a_sphere_in_ten_dimensions_is_solved(algorithm):
    assert excesses(problems()["g03"], algorithm, seeds=8).max() < 0.01


def test_three_curved_equalities_are_solved_together():
    excess = excesses(problems()["g13"], jh.PSO(), seeds=16)
    assert np.isfinite(excess).mean() > 0.8
    assert excess.min() < 0.01  # Another local minimum takes most runs.


@pytest.mark.parametrize("name", ["g01", "pressure_vessel"])
def test_the_default_swarm_comes_within_one_percent_on_the_hardest_problems(name):
    excess = excesses(problems()[name], jh.PSO())
    assert np.isfinite(excess).all()
    assert np.median(excess) < 0.01
