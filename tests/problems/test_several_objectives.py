import jax
import numpy as np
import pytest
from pymoo.problems import get_problem

import jaxheur as jh
from jaxheur.problems import bnh, dtlz, osy, tnk, welded_beam, wfg, zdt
from jaxheur.problems.catalogue import build


def points_in(space, dtype):
    """Random points, points with some variables on a wall, corners and the centre."""
    rng = np.random.default_rng(0)
    inside = rng.random((120, space.dim))
    walls = rng.integers(0, 2, inside.shape)
    mixed = np.where(rng.random(inside.shape) < 0.3, walls, inside)
    shares = np.vstack([inside, mixed, walls[:20], np.outer([0, 0.5, 1], np.ones(space.dim))])
    return (space.lower + shares * np.subtract(space.upper, space.lower)).astype(dtype)


def assert_agree(ours, theirs, precision, float32=2e-5):
    np.testing.assert_allclose(ours.space.lower, theirs.xl, atol=1e-29)
    np.testing.assert_array_equal(ours.space.upper, theirs.xu)
    x = points_in(ours.space, precision)
    wanted = theirs.evaluate(np.maximum(x.astype(float), theirs.xl), return_as_dictionary=True)
    tolerance = float32 if precision == "float32" else 1e-10
    for function, name in [(ours.objective, "F"), (ours.inequality, "G")]:
        if function is None:
            assert not theirs.n_ieq_constr
            continue
        values = jax.jit(jax.vmap(function))(x)
        assert values.dtype == precision
        assert np.isfinite(values).all()
        np.testing.assert_allclose(values, wanted[name], rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 6])
def test_zdt_agrees_with_pymoo(n, precision):
    assert_agree(zdt(n), get_problem(f"zdt{n}"), precision)
    assert_agree(zdt(n, dim=2), get_problem(f"zdt{n}", n_var=2), precision)


@pytest.mark.parametrize("groups", [1, 10])
def test_zdt5_agrees_with_pymoo(groups, precision):
    ours, theirs = zdt(5, 30 + 5 * groups), get_problem("zdt5", m=groups + 1, normalize=False)
    x = np.random.default_rng(0).random((100, theirs.n_var)) < np.linspace(0, 1, 100)[:, None]
    values = jax.jit(jax.vmap(ours.objective))(x)
    assert isinstance(ours.space, jh.Binary)
    assert values.dtype == precision
    np.testing.assert_allclose(values, theirs.evaluate(x), rtol=1e-6)


@pytest.mark.parametrize(("count", "dim"), [(2, 2), (3, None), (10, None)])
@pytest.mark.parametrize("n", range(1, 8))
def test_dtlz_agrees_with_pymoo(n, count, dim, precision):
    ours = dtlz(n, count, dim)
    theirs = get_problem(f"dtlz{n}", n_var=ours.space.dim, n_obj=count)
    assert_agree(ours, theirs, precision, float32=1e-4)


@pytest.mark.parametrize(("count", "dim", "position"), [(2, 7, 5), (3, 24, 4), (8, 13, 7)])
@pytest.mark.parametrize("n", range(1, 10))
def test_wfg_agrees_with_pymoo(n, count, dim, position, precision):
    theirs = get_problem(f"wfg{n}", n_var=dim, n_obj=count, k=position)
    # The deceptive well magnifies rounding a thousand times.
    float32 = 2e-3 if n in (5, 9) else 1e-4
    assert_agree(wfg(n, count, dim, position), theirs, precision, float32)


def test_wfg_agrees_with_pymoo_inside_the_deceptive_well():
    x = np.linspace(0.348, 0.352, 24) * wfg(5).space.upper
    np.testing.assert_allclose(wfg(5)(x), get_problem("wfg5", n_var=24, n_obj=3).evaluate(x))


@pytest.mark.parametrize("name", ["bnh", "osy", "tnk", "welded_beam"])
def test_constrained_problems_agree_with_pymoo(name, precision):
    ours = welded_beam(objectives=2) if name == "welded_beam" else build({"type": name})
    assert_agree(ours, get_problem(name), precision)


def test_dtlz4_keeps_tiny_values_apart():
    x = np.full(10, 0.5)
    np.testing.assert_allclose(dtlz(4)(x), get_problem("dtlz4").evaluate(x), rtol=1e-12)


def test_default_sizes():
    assert [zdt(n).space.dim for n in range(1, 7)] == [30, 30, 30, 10, 80, 10]
    assert [dtlz(1, count).space.dim for count in (2, 3, 10)] == [6, 7, 14]
    assert [dtlz(2, count).space.dim for count in (2, 3, 5, 6, 10)] == [10, 10, 10, 11, 15]
    recipes = [wfg(4, count).origin.recipe for count in (2, 3, 4, 10)]
    assert [(r["dim"], r["position"]) for r in recipes] == [(24, 4), (24, 4), (26, 6), (38, 18)]


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("zdt3", zdt(n=3, dim=5)),
        ("dtlz2_5obj", dtlz(n=2, objectives=5)),
        ("dtlz7_30obj", dtlz(7, 30)),
        ("wfg9_3obj", wfg(n=9, dim=3, position=2)),
        ("bnh", bnh()),
        ("osy", osy()),
        ("tnk", tnk()),
        ("welded_beam_2obj", welded_beam(2)),
    ],
)
def test_a_recipe_makes_the_problem_again(name, problem):
    again, x = build(problem.origin.recipe), points_in(problem.space, float)[0]
    assert again.name == problem.name == name
    assert again.goals == problem.goals
    assert not problem.origin.columns
    assert problem(x).shape == (problem.objectives,)
    np.testing.assert_array_equal(again(x), problem(x))


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"type": "zdt"}, "zdt needs `n`"),
        ({"type": "zdt", "n": 7}, r"zdt: n must be in \[1, 6\]"),
        ({"type": "zdt", "n": "zdt1"}, "zdt: n must be a whole number"),
        ({"type": "zdt", "n": 1, "dim": 1}, "zdt: dim must be .* at least 2"),
        ({"type": "zdt", "n": 5, "dim": 30}, "dim must be 35, 40"),
        ({"type": "zdt", "n": 5, "dim": 42}, "dim must be 35, 40"),
        ({"type": "dtlz", "n": 0}, r"dtlz: n must be in \[1, 7\]"),
        ({"type": "dtlz", "n": 2, "objectives": 1}, r"objectives must be in \[2, 30\]"),
        ({"type": "dtlz", "n": 2, "objectives": 5, "dim": 4}, "for 5 objectives.* at least 5"),
        ({"type": "wfg", "n": 10}, r"wfg: n must be in \[1, 9\]"),
        ({"type": "wfg", "n": 1, "objectives": 31}, r"objectives must be in \[2, 30\]"),
        ({"type": "wfg", "n": 1, "position": 3}, "multiple of objectives - 1, which is 2"),
        ({"type": "wfg", "n": 1, "position": 0}, "position must be .* at least 1"),
        ({"type": "wfg", "n": 1, "dim": 4}, "with position=4.* at least 5"),
        ({"type": "wfg", "n": 2, "dim": 9}, "dim - position must be even"),
        ({"type": "welded_beam", "objectives": 3}, r"objectives must be in \[1, 2\]"),
    ],
)
def test_bad_arguments_are_named(recipe, message):
    with pytest.raises(ValueError, match=message):
        build(recipe)
