import jax
import numpy as np
import pytest

from jaxheur.operators import Global, RandomInformants, Ring, VonNeumann

KEY = jax.random.key(0)


@pytest.mark.parametrize(
    ("topology", "count", "offsets"),
    [
        (Global(), 7, range(7)),
        (Ring(), 7, [-1, 0, 1]),
        (Ring(2), 25, [-2, -1, 0, 1, 2]),
        (Ring(9), 40, range(-9, 10)),
        (Ring(10**9), 4, range(4)),
        (VonNeumann(), 25, [-5, -1, 0, 1, 5]),
        (VonNeumann(), 7, [-3, -1, 0, 1, 3]),
        (VonNeumann(), 1, [0]),
    ],
    ids=repr,
)
def test_each_particle_follows_the_best_of_its_neighbours(topology, count, offsets):
    costs = np.random.default_rng(0).normal(size=(20, count)).astype(np.float32)
    costs[:, -1] = np.inf
    leaders = jax.jit(jax.vmap(lambda cost: topology(KEY, cost)))(costs)
    expected = [
        [min(((i + k) % count for k in offsets), key=cost.__getitem__) for i in range(count)]
        for cost in costs
    ]
    np.testing.assert_array_equal(np.broadcast_to(leaders, costs.shape), expected)


@pytest.mark.parametrize("informants", [3, 14])
def test_random_informants_are_uniform_and_never_worse_than_the_particle(informants):
    count, cost = 10, jax.numpy.arange(10.0)
    draw = jax.jit(jax.vmap(lambda key: RandomInformants(informants)(key, cost)))
    leaders = np.asarray(draw(jax.random.split(KEY, 20_000)))
    assert (leaders <= np.arange(count)).all()
    # The worst particle's leader is the least of so many uniform draws.
    at_least = (1 - np.arange(count + 1) / count) ** informants
    shares = np.bincount(leaders[:, -1], minlength=count) / len(leaders)
    np.testing.assert_allclose(shares, -np.diff(at_least), atol=0.012)
    assert abs(np.corrcoef(leaders[:, -1], leaders[:, -2])[0, 1]) < 0.03
