import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.extend.random import threefry_2x32
from scipy import stats

from jaxheur.core import draws

KEY = jax.random.key(3)


def drawn(function, *arguments):
    return np.asarray(jax.jit(lambda key: function(key, *arguments))(KEY))


def test_threefry_at_20_rounds_is_jaxs_own():
    words = np.random.default_rng(0).integers(0, 2**32, 66, dtype=np.uint32)
    key, counter = words[:2], words[2:]
    ours = draws.threefry(key[:, None], counter.reshape(2, -1), rounds=20)
    np.testing.assert_array_equal(np.concatenate(ours), threefry_2x32(key, counter))


@pytest.mark.parametrize("shape", [(20_000,), (190, 91), (41, 500), (5000, 3)])
@pytest.mark.parametrize("width", [1, 16, 32])
def test_every_bit_is_fair_and_unrelated_to_its_neighbours(shape, width):
    words = drawn(draws.bits, shape, width)
    assert words.shape == shape
    signs = 2.0 * (words[..., None] >> np.arange(width, dtype=np.uint32) & 1) - 1
    bound = 5 / np.sqrt(words.size / 2)
    assert np.abs(signs.reshape(-1, width).mean(axis=0)).max() < bound
    for axis, lag in itertools.product(range(len(shape)), (1, 2)):
        products = signs * np.roll(signs, lag, axis)
        assert np.abs(products.reshape(-1, width).mean(axis=0)).max() < bound


def test_distributions(precision):
    uniform = drawn(draws.uniform, (50_000,))
    assert uniform.dtype == precision
    assert len(np.unique(uniform)) > (49_999 if precision == "float64" else 49_800)
    assert stats.kstest(uniform, "uniform").pvalue > 1e-3
    assert stats.kstest(drawn(draws.normal, (50_000,)), "norm").pvalue > 1e-3
    assert stats.kstest(drawn(draws.coefficient, (50_000,)), "uniform").pvalue > 1e-3
    for count in (7, 1000):
        assert stats.chisquare(np.bincount(drawn(draws.integers, count, (50_000,)))).pvalue > 1e-3


def test_rare_and_certain_events():
    chances = jnp.array([0, 4e-6, 1])[:, None]
    never, rare, always = drawn(draws.bernoulli, chances, (3, 5_000_000)).sum(axis=1)
    assert (never, always) == (0, 5_000_000)
    assert 5 <= rare <= 40


def test_streams_of_seeds_generations_and_operators_do_not_overlap():
    def leaf(seed, generation, purpose, operator):
        key = draws.root(jnp.array([0, seed], jnp.uint32))
        key = draws.fold(draws.fold(draws.fold(key, generation), purpose), operator)
        return jax.random.key_data(key), draws.uniform(key, (2,))

    paths = np.indices((8, 2000, 3, 5)).reshape(4, -1)
    keys, values = map(np.asarray, jax.jit(jax.vmap(leaf))(*paths))
    assert len(np.unique(keys.copy().view(np.uint64))) == len(keys)
    values = values.reshape(8, 2000, 3, 5, 2) - 0.5
    for axis in range(5):
        assert abs(12 * (values * np.roll(values, 1, axis)).mean()) < 5 / np.sqrt(values.size / 2)


def test_coarse_normals_are_the_quantiles_of_their_bits():
    exact = stats.norm.ppf((drawn(draws.bits, (9, 50_000), 16) + 0.5) / 2**16)
    assert np.abs(exact).max() > 4.3
    np.testing.assert_allclose(drawn(draws.coarse_normal, (9, 50_000)), exact, atol=3.1e-4)
