import itertools

import jax
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.core.algorithm import Context, RunSpec


def drawn(algorithm, space, evaluations, generations=1):
    algorithm = algorithm.configure(RunSpec(space.working(), evaluations=evaluations))

    def generation(number):
        context = Context(space=space.working(), progress=0.0, generation=number, hints={})
        return space.values(algorithm.start(jax.random.key(0), context))

    batches = jax.jit(jax.vmap(generation))(np.arange(generations))
    return np.concatenate(np.asarray(batches, float))


def rows(points):
    return sorted(map(tuple, np.round(points, 4)))


def test_the_grid_is_the_product_of_even_steps_that_fills_the_budget():
    parameters = [
        jh.Real(1e-2, 10, log=True),
        jh.Int(1, 3),
        jh.Choice(["a", "b"]),
        jh.Real(0, 3),
    ]
    space = jh.Space(dict(zip("wxyz", parameters, strict=True)))
    expected = itertools.product([0.01, 0.1, 1, 10], [1, 2, 3], [0, 1], [0, 1, 2, 3])
    assert rows(drawn(jh.GridSearch(population=8), space, 100, 12)) == rows(list(expected))


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (jh.Permutation(4), itertools.permutations(range(4))),
        (jh.Binary(3), itertools.product([0, 1], repeat=3)),
        (jh.Space({"n": jh.Int(1, 24, log=True)}), [[n] for n in range(1, 25)]),
    ],
)
def test_a_finite_space_is_enumerated(space, expected):
    expected = rows(list(expected))
    assert rows(drawn(jh.GridSearch(population=len(expected)), space, 1000)) == expected


def test_part_of_a_huge_grid_varies_every_gene():
    points = drawn(jh.GridSearch(population=64), jh.Binary(2000), 64)
    assert np.abs(points.mean(axis=0) - 0.5).max() < 0.3


def test_points_sets_the_steps():
    points = drawn(jh.GridSearch(population=3, points=[3, 1]), jh.Box(0, 2, dim=2), 99)
    assert rows(points) == [(0, 1), (1, 1), (2, 1)]
    with pytest.raises(ValueError, match="each of the 3 variables"):
        drawn(jh.GridSearch(points=[3, 1]), jh.Box(0, 2, dim=3), 99)


def test_a_budget_of_fifty_starts_from_a_latin_hypercube_of_seven():
    parts = np.floor(drawn(jh.GA(), jh.Box(0, 7, dim=5), 50))
    assert (np.arange(7) == np.sort(parts, axis=0).T).all()
    assert len(set(map(tuple, parts.T))) == 5
