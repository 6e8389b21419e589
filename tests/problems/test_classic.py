import jax
import numpy as np
import pytest
from pymoo.problems import get_problem

import jaxheur as jh


@pytest.mark.parametrize("name", ["rosenbrock", "rastrigin", "ackley", "griewank", "schwefel"])
def test_values_agree_with_pymoo(name, precision):
    problem = getattr(jh.problems, name)(dim=7)
    x = np.random.default_rng(0).uniform(problem.space.lower, problem.space.upper, (50, 7))
    expected = get_problem(name, n_var=7).evaluate(x)[:, 0]
    # pymoo rounds Schwefel's constant to seven digits.
    tolerance = 1e-5 if precision == "float32" else 1e-6 if name == "schwefel" else 1e-12
    np.testing.assert_allclose(jax.jit(jax.vmap(problem))(x), expected, rtol=tolerance)


@pytest.mark.parametrize(
    ("name", "best"),
    [
        ("sphere", 0),
        ("rosenbrock", 1),
        ("rastrigin", 0),
        ("ackley", 0),
        ("griewank", 0),
        ("schwefel", 420.968746),
    ],
)
def test_a_shift_moves_the_optimum(name, best):
    shift = np.array([1.5, -2.0])
    problem = getattr(jh.problems, name)(shift=shift)
    anywhere = np.random.default_rng(0).uniform(problem.space.lower, problem.space.upper, (999, 2))
    with jax.enable_x64(True):
        values = np.asarray(jax.jit(jax.vmap(problem))(np.vstack([best + shift, anywhere])))
    assert values[0] == pytest.approx(problem.optimum, abs=1e-9)
    assert values.argmin() == 0
    with pytest.raises(ValueError, match="keep the optimum in the box"):
        getattr(jh.problems, name)(shift=700)


def test_ridged_ackley_gives_the_tutorials_values():
    problem = jh.problems.ridged_ackley()
    points = np.array([[0, 0], [0.04385699, -0.01490619], [0.0004, -0.01153]])
    np.testing.assert_allclose(jax.vmap(problem)(points), [1.0640987, 1.2082310, 1.0987172], 3e-6)
    assert problem.optimum == pytest.approx(1.0640987)
