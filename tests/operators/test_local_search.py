import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.operators.local_search import MOST_WORK, TwoOpt, tally

CITIES = 14


@jax.jit
def improve(search, x, distances):
    space, hints = jh.Permutation(x.shape[1]), {"distances": distances}
    return search(None, x, jh.Context(space=space, progress=0.0, generation=0, hints=hints))


def length(tour, distances):
    return distances[tour, np.roll(tour, -1)].sum()


def best_gain(tour, distances, neighbours):
    """By brute force, among the reversals that lead from a city to one of its neighbours."""
    others = np.where(np.eye(len(tour)), np.inf, distances)
    near = np.argsort(others, kind="stable")[:, :neighbours]
    gains = [0]
    for turned in (np.roll(tour, shift) for shift in range(len(tour))):
        for end in range(2, len(tour)):
            new = np.concatenate([turned[:1], turned[end:0:-1], turned[end + 1 :]])
            if new[1] in near[new[0]] or new[(end + 1) % len(tour)] in near[new[end]]:
                gains.append(length(tour, distances) - length(new, distances))
    return max(gains)


@pytest.mark.parametrize("neighbours", [3, 99])
@pytest.mark.parametrize("kind", ["symmetric", "asymmetric", "ties"])
def test_tours_end_at_a_local_optimum_and_stay_there(kind, neighbours):
    rng = np.random.default_rng(0)
    distances = rng.integers(0, 3 if kind == "ties" else 1000, (CITIES, CITIES)).astype(float)
    distances += 0 if kind == "asymmetric" else distances.T
    x = np.array([rng.permutation(CITIES) for _ in range(30)], np.int32)
    search = TwoOpt(neighbours=neighbours)
    improved, work = map(np.asarray, improve(search, x, distances))
    assert (np.sort(improved) == np.arange(CITIES)).all()
    for before, after in zip(x, improved, strict=True):
        assert length(after, distances) <= length(before, distances)
        assert best_gain(after, distances, neighbours) == 0
    assert work.dtype == np.int32
    assert 1.5 * len(x) < work < CITIES * len(x)
    again, work = improve(search, improved, distances)
    np.testing.assert_array_equal(again, improved)
    assert work == len(x)


def test_work_never_wraps_around():
    assert tally(jnp.int32(5), jnp.int32(7)) == 12
    assert tally(jnp.int32(MOST_WORK - 5), jnp.int32(7)) == MOST_WORK


@pytest.mark.parametrize(
    ("space", "hints", "message"),
    [
        (jh.Permutation(4), None, "needs the problem's distances"),
        (jh.Permutation(4), {"distances": np.ones((3, 3))}, "4 by 4"),
        (jh.Box(0, 1, dim=4), None, "does not fit a real space"),
    ],
)
def test_mistakes(space, hints, message):
    problem = jh.Problem(jnp.sum, space, hints=hints)
    with pytest.raises(ValueError, match=message):
        jh.solve(problem, jh.ACO(local_search="2-opt"), key=0, generations=2)
