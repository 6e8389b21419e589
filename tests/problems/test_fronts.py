import jax
import numpy as np
import pytest
from pymoo.problems import get_problem
from scipy.spatial import KDTree

from jaxheur.problems import bnh, dtlz, osy, tnk, welded_beam, wfg, zdt

EXTENTS = [
    (zdt(1), 0, 1),
    (zdt(2), 0, 1),
    (zdt(3), [0, -0.773369], [0.851833, 1]),
    (zdt(4), 0, 1),
    (zdt(5), [1, 10 / 31], [31, 10]),
    (zdt(6), [0.280775, 0], [1, 0.921165]),
    (dtlz(1), 0, 0.5),
    (dtlz(2, 5), 0, 1),
    (dtlz(3, 30), 0, 1),
    (dtlz(4, 10), 0, 1),
    (dtlz(5), 0, np.sqrt([0.5, 0.5, 1])),
    (dtlz(6, 2), 0, 1),
    (dtlz(7), [0, 0, 2.614009], [0.859401, 0.859401, 6]),
    (dtlz(7, 10), [0] * 9 + [4.763039], [0.859401] * 9 + [20]),
    *((wfg(n, m), 0, 2 * np.arange(1, m + 1)) for n in (1, 2, 4) for m in (2, 3, 10)),
    (wfg(3, 2), 0, [2, 4]),
    (bnh(), [0, 4], [136, 50]),
    (osy(), [-274, 4], [-42, 76]),
    (tnk(), 0.041664, 1.03845),
]


def assert_close_sets(front, others, within):
    """Each point of either set is near one of the other, in shares of the front's extent."""
    front, others = front / np.ptp(front, axis=0), others / np.ptp(front, axis=0)
    assert KDTree(front).query(others)[0].max() < within
    assert KDTree(others).query(front)[0].max() < within


@pytest.mark.parametrize(("problem", "ideal", "nadir"), EXTENTS, ids=[e[0].name for e in EXTENTS])
def test_a_front_is_distinct_non_dominated_and_spans_its_extent(problem, ideal, nadir):
    front, extent = problem.pareto_front, np.subtract(nadir, ideal)
    assert len(front) == 31 if problem.name == "zdt5" else 200 <= len(front) <= 700
    assert (front[:, None] <= front).all(axis=2).sum() == len(front)
    np.testing.assert_allclose((front.min(axis=0) - ideal) / extent, 0, atol=2e-4)
    np.testing.assert_allclose((front.max(axis=0) - ideal) / extent, 1, atol=2e-4)
    np.testing.assert_allclose(problem.reference, ideal + 1.1 * extent, rtol=2e-6)


@pytest.mark.parametrize("problem", [*map(zdt, [1, 2, 3, 4, 6]), bnh()], ids=lambda p: p.name)
def test_curves_are_pymoos(problem):
    assert_close_sets(problem.pareto_front, get_problem(problem.name).pareto_front(20_000), 0.008)


@pytest.mark.parametrize("count", [2, 3, 7, 30])
def test_planes_and_spheres(count):
    np.testing.assert_allclose(dtlz(1, count).pareto_front.sum(axis=1), 0.5)
    for front in (
        dtlz(2, count).pareto_front,
        wfg(9, count).pareto_front / np.arange(2, 61, 2)[:count],
    ):
        np.testing.assert_allclose(np.linalg.norm(front, axis=1), 1)
        assert front.min(axis=1).max() > 0


@pytest.mark.parametrize(("n", "best"), [(5, 0.5), (6, 0)])
def test_dtlz_curves_are_reached(n, best):
    x = np.full((2000, 10), float(best))
    x[:, 0] = np.linspace(0, 1, len(x))
    assert_close_sets(dtlz(n).pareto_front, get_problem(f"dtlz{n}").evaluate(x), 0.004)


@pytest.mark.parametrize("count", [2, 3, 8])
def test_dtlz7s_patches_are_reached(count):
    front = dtlz(7, count).pareto_front
    position = front[:, :-1]
    x = np.column_stack([position, np.zeros(len(front))])
    np.testing.assert_allclose(get_problem("dtlz7", n_var=count, n_obj=count).evaluate(x), front)
    assert not ((position > 0.2515) & (position < 0.6316)).any()


@pytest.mark.parametrize("count", [2, 3, 5])
@pytest.mark.parametrize("n", [1, 2])
def test_convex_wfg_fronts_lie_on_their_shape(n, count):
    shape = wfg(n, count).pareto_front / np.arange(2, 2 * count + 1, 2)
    # With a = r (1 - cos t) and b = r (1 - sin t), r is a + b + √(2ab).
    radius = shape[:, 0]
    for other in shape.T[1:-1]:
        radius = radius + other + np.sqrt(2 * radius * other)
    t = np.arccos(1 - radius) * 2 / np.pi
    mixed = 1 - t - np.cos(10 * np.pi * t + np.pi / 2) / (10 * np.pi)
    last = mixed if n == 1 else 1 - t * np.cos(5 * np.pi * t) ** 2
    np.testing.assert_allclose(shape[:, -1], last, atol=1e-6)


def test_tnks_front_is_on_the_feasible_boundary():
    _, constraints = get_problem("tnk").evaluate(tnk().pareto_front)
    np.testing.assert_allclose(constraints[:, 0], 0, atol=1e-12)
    assert constraints[:, 1].max() <= 0


@pytest.mark.parametrize(
    ("problem", "axes"),
    [
        (tnk(), [np.linspace(0, 1.1, 700)] * 2),
        (
            osy(),
            [np.linspace(0, 5, 151), np.linspace(0, 2, 61), np.linspace(1, 5, 41), 0, [1, 5], 0],
        ),
    ],
    ids=["tnk", "osy"],
)
def test_a_constrained_front_is_the_best_of_a_grid(problem, axes):
    x = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))
    with jax.enable_x64(True):
        feasible = np.asarray(jax.jit(jax.vmap(problem.inequality))(x)).max(axis=1) <= 1e-12
        values = np.asarray(jax.jit(jax.vmap(problem.objective))(x[feasible]))
    values = np.unique(values, axis=0)
    values = values[values[:, 1] <= np.minimum.accumulate(values[:, 1])]
    lead = (problem.pareto_front[:, None] - values) / np.ptp(problem.pareto_front, axis=0)
    assert lead.min(axis=2).max() < 1e-4  # No point of the grid beats the front,
    assert lead.max(axis=2).min(axis=0).max() < 0.005  # the front covers the grid,
    assert (-lead).max(axis=2).min(axis=1).max() < 0.02  # and the grid comes near all of it.


@pytest.mark.parametrize(
    ("problem", "reference"),
    [
        (dtlz(5, 4), [1.1] * 4),
        (dtlz(6, 4), [1.1] * 4),
        (wfg(3), [2.2, 4.4, 6.6]),
        (welded_beam(2), [39.824878, 0.01729117]),
    ],
)
def test_a_front_without_a_formula_is_left_out(problem, reference):
    assert problem.pareto_front is None
    np.testing.assert_allclose(problem.reference, reference, rtol=1e-6)
