import jax
import numpy as np
import pytest
from pymoo.problems import get_problem
from scipy.optimize import minimize

import jaxheur as jh
from jaxheur.problems.catalogue import build

# Each design's published solution, and the scale of each of its constraints.
DESIGNS = {
    "welded_beam": ([0.205730, 3.470489, 9.036624, 0.205730], [13600, 30000, 1, 5, 1, 1, 6000]),
    "pressure_vessel": ([13, 7, 42.098446, 176.636596], [1, 1, 1296000, 240]),
    "tension_spring": ([0.0516891, 0.3567177, 11.288966], [1, 1, 1, 1]),
}


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64(True):
        yield


@pytest.mark.parametrize("name", ["g01", "g04", "g06", "g08"])
def test_cec_problems_agree_with_pymoo(name):
    ours, theirs = build({"type": name}), get_problem(name.replace("g0", "g"))
    np.testing.assert_allclose(ours.space.lower, theirs.xl, atol=1e-5)
    np.testing.assert_array_equal(ours.space.upper, theirs.xu)
    x = np.random.default_rng(0).uniform(theirs.xl, theirs.xu, (200, theirs.n_var))
    value, constraints = jax.jit(jax.vmap(lambda point: (ours(point), ours.inequality(point))))(x)
    their_value, their_constraints = theirs.evaluate(x)
    np.testing.assert_allclose(value, their_value[:, 0], rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(np.sort(constraints), np.sort(their_constraints), atol=1e-9)
    assert ours.optimum == pytest.approx(theirs.pareto_front().item(), rel=1e-7)
    assert ours.origin.recipe == {"type": name}


@pytest.mark.parametrize("name", DESIGNS)
def test_a_designs_published_solution_is_a_constrained_minimum(name):
    problem, (best, scales) = getattr(jh.problems, name)(), DESIGNS[name]
    objective = jax.jit(lambda x: problem(problem.space.candidate(x)) / problem.optimum)
    slack = jax.jit(lambda x: -problem.inequality(problem.space.candidate(x)) / np.array(scales))
    best = np.array(best, float)
    assert objective(best) == pytest.approx(1, abs=1e-5)
    assert slack(best).min() > -1e-5

    fixed = problem.space.discrete
    bounds = np.where(fixed, best, [problem.space.lower, problem.space.upper]).T
    start = np.where(fixed, best, 1.02 * best)
    constraint = {"type": "ineq", "fun": slack}
    polished = minimize(objective, start, bounds=bounds, constraints=constraint, tol=1e-12)
    assert polished.fun == pytest.approx(1, abs=1e-6)
