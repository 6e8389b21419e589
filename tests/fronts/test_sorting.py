"""Sorting, crowding and thinning, beside plain references, with ties, repeats and infinities."""

import jax
import jax.numpy as jnp
import moocore
import numpy as np
import pytest

from jaxheur.core import pareto
from jaxheur.operators import directions, spacing

COUNT = 24


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64():
        yield


def cases(objectives, count=60):
    """Values on a coarse grid, so that many tie, and violations. Some rows have failed."""
    random = np.random.default_rng(objectives)
    value = random.choice([-np.inf, 0, 1, 2, 2.5, 3, 7, np.inf], (count, COUNT, objectives))
    value[count // 2 :] = random.normal(size=(count - count // 2, COUNT, objectives)).round(1)
    violation = random.choice([0, 0, 0, 0, 0.5, 2, np.inf], (count, COUNT))
    violation[::3], violation[1] = 0, np.maximum(violation[1], 0.5)
    return np.where(violation[..., None] < np.inf, value, np.inf), violation


def members(value, violation):
    return pareto.Members(value, value, violation, {})


def plain_fronts(value, violation):
    def beats(i, j):
        return (value[i] <= value[j]).all() and ((value[i] < value[j]).any() or i < j)

    left, fronts = [i for i in range(len(value)) if violation[i] == 0], []
    while left:
        fronts.append([j for j in left if not any(beats(i, j) for i in left)])
        left = [i for i in left if i not in fronts[-1]]
    return fronts


@pytest.mark.parametrize("objectives", [2, 3, 6])
@pytest.mark.parametrize("needed", [COUNT, 7])
def test_fronts_are_those_of_pairwise_comparison(objectives, needed):
    values, violations = cases(objectives)
    ranks = jax.jit(jax.vmap(lambda *m: pareto.front_ranks(members(*m), needed)))(
        values, violations
    )
    for value, violation, rank in zip(values, violations, np.asarray(ranks), strict=True):
        placed = 0
        for number, front in enumerate(plain_fronts(value, violation)):
            assert (rank[front] == (number if placed < needed else COUNT)).all()
            placed += len(front)
        assert (rank[violation > 0] > COUNT).all()
        by_rank = violation[np.argsort(rank, kind="stable")]
        assert (by_rank[:-1] <= by_rank[1:]).all()


@pytest.mark.parametrize("objectives", [2, 4])
def test_crowding_is_the_sum_of_the_gaps_between_neighbours(objectives):
    def crowded(value, violation):
        rank = pareto.front_ranks(members(value, violation), COUNT)
        unit = pareto.normalized(value, rank < COUNT)
        return spacing.crowding(unit, rank, pareto.places(value))

    values, violations = cases(objectives)
    values[-5:, :, -1] = 4.0
    found = np.asarray(jax.jit(jax.vmap(crowded))(values, violations))
    assert not np.isnan(found).any()
    for value, violation, distance in list(zip(values, violations, found, strict=True))[30:]:
        spans = np.ptp(value[violation == 0], axis=0)
        for front in map(np.array, plain_fronts(value, violation)):
            expected = np.zeros(len(front))
            for column, span in zip(value[front].T[spans > 0], spans[spans > 0], strict=True):
                order = np.argsort(column, kind="stable")
                expected[order[1:-1]] += (column[order[2:]] - column[order[:-2]]) / span
                expected[order[[0, -1]]] = np.inf
            np.testing.assert_allclose(distance[front], expected, atol=1e-12)


def on_a_sphere(count, objectives):
    points = np.abs(np.random.default_rng(0).normal(size=(count, objectives)))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def greedily(points, count, reference):
    rows = list(range(len(points)))
    while len(rows) > count:
        rows.pop(int(np.argmin(moocore.hv_contributions(points[rows], reference))))
    return rows


def thinned(points, count):
    def kept(unit):
        return spacing.thinned(jnp.ones(len(unit), bool), count, spacing.by_hypervolume(unit, 1.1))

    return np.flatnonzero(jax.jit(kept)(points)[0])


def test_two_objectives_lose_exactly_the_points_of_least_hypervolume():
    points = on_a_sphere(60, 2)
    assert thinned(points, 20).tolist() == greedily(points, 20, [1e6, 1e6])


@pytest.mark.parametrize("objectives", [3, 5])
def test_estimated_contributions_keep_nearly_the_volume_of_exact_ones(objectives):
    points, reference = on_a_sphere(60, objectives), [1.1] * objectives
    choices = thinned(points, 25), greedily(points, 25, reference), range(25)
    ours, exact, blind = (moocore.hypervolume(points[rows], reference) for rows in choices)
    assert ours - blind > 0.9 * (exact - blind)


@pytest.mark.parametrize(("count", "objectives"), [(1, 2), (2, 3), (100, 3), (105, 3), (275, 10)])
def test_directions_are_as_many_as_asked_for_and_distinct(count, objectives):
    weights = directions.on_simplex(count, objectives)
    assert len(np.unique(weights.round(9), axis=0)) == len(weights) == count
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    assert weights.min() >= 0


def test_a_full_lattice_is_das_and_dennis():
    from pymoo.util.ref_dirs import get_reference_directions

    theirs = get_reference_directions("das-dennis", 3, n_partitions=13)
    ours = directions.on_simplex(105, 3)
    np.testing.assert_allclose(*(np.unique(w.round(9), axis=0) for w in (ours, theirs)))
