import ioh
import jax
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.problems import catalogue

FUNCTIONS = range(1, 25)


@pytest.mark.parametrize("dim", [2, 3, 10, 40])
def test_values_agree_with_ioh_far_from_the_optimum_near_it_and_outside_the_box(dim):
    random = np.random.default_rng(dim)
    for function in FUNCTIONS:
        for instance in (1, 2, 15, 77):
            ours = jh.problems.bbob(function, dim=dim, instance=instance)
            theirs = ioh.get_problem(function, instance, dim)
            assert ours.optimum == theirs.optimum.y
            np.testing.assert_allclose(ours.args.centre, theirs.optimum.x, atol=1e-9)
            near = ours.args.centre + random.normal(size=(9, dim)) * np.logspace(-8, 0, 9)[:, None]
            points = [*random.uniform(-5, 5, (9, dim)), *random.uniform(-7, 7, (3, dim)), *near]
            errors = np.array([[ours(x), theirs(x)] for x in points]).T - ours.optimum
            # ioh 0.4 leaves out the tilt of f7's lowest step, which the paper and COCO have.
            tilt = (function == 7) * (errors[1] == 0) * 5e-7
            assert np.allclose(*errors, rtol=1e-9, atol=1e-11 + tilt), ours.name
            assert abs(ours(ours.args.centre) - ours.optimum) < 1e-12


def test_the_lowest_step_of_f7_is_tilted_as_in_the_paper():
    problem = jh.problems.bbob(7, dim=3)
    x = problem.args.centre + np.linalg.solve(problem.args.inner, [0.04, 0.01, -0.03])
    assert problem(x) - problem.optimum == pytest.approx(0.1 * 0.04 / 1e4, rel=1e-6)


def test_a_sweep_of_the_suite_is_one_float64_program_with_its_columns_and_targets(compilations):
    def sweep(functions, instance):
        problems = [jh.problems.bbob(f, dim=3, instance=instance) for f in functions]
        return jh.sweep(problems, jh.RandomSearch(), evaluations=200)

    sweep([1], 1)
    with compilations() as compiled:
        runs = sweep(FUNCTIONS, 4)
    assert compiled == []
    assert not jax.config.jax_enable_x64
    np.testing.assert_allclose(runs.targets, np.logspace(2, -8, 51))
    assert runs.table["function"].tolist() == list(FUNCTIONS)
    for row, x, hits in zip(runs.table.itertuples(), runs.x, runs.hits, strict=True):
        theirs = ioh.get_problem(row.function, row.instance, row.dim)
        assert row.error == pytest.approx(theirs(x) - theirs.optimum.y, rel=1e-9)
        np.testing.assert_array_equal(hits > 0, row.error <= runs.targets)


def test_float32_is_refused():
    with pytest.raises(ValueError, match="runs in float64"):
        jh.sweep(jh.problems.bbob(1), jh.RandomSearch(), evaluations=100, precision="float32")


def test_the_recipe_makes_the_same_problem():
    problem = jh.problems.bbob(21, dim=3, instance=9)
    again = catalogue.build(problem.origin.recipe)
    assert (again.name, again(np.ones(3))) == (problem.name, problem(np.ones(3)))


@pytest.mark.parametrize(
    ("argument", "value"),
    [("function", 0), ("function", 25), ("function", "f1"), ("dim", 1), ("instance", 0)],
)
def test_a_bad_argument_is_named(argument, value):
    with pytest.raises(ValueError, match=f"bbob: {argument} must be"):
        jh.problems.bbob(**{"function": 1, argument: value})
