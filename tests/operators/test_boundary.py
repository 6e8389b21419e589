import itertools

import jax
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.operators import Clip, Reflect, Resample, Wrap
from jaxheur.spaces.bounds import inward

KEY = jax.random.key(0)
X = np.array([[0.5], [3.25], [6.5], [-6.0], [2.1]], np.float32)


@jax.jit
def flown(boundary, x, space):
    """The confined positions, and the velocities with which they go on, given velocities of 1."""
    x, velocity = boundary.confine(KEY, x, np.ones(x.shape, x.dtype), space)
    return x, boundary.momentum(x, velocity, space)


@pytest.mark.parametrize(
    ("boundary", "positions", "velocity"),
    [
        (Clip(), [1, 3, 3, 1], 1),
        (Clip(velocity=-0.5), [1, 3, 3, 1], -0.5),
        (Reflect(), [1.5, 2.75, 2.5, 2], -1),
        (Wrap(), [2.5, 1.25, 2.5, 2], 1),
    ],
    ids=repr,
)
def test_genes_that_left_come_back_and_the_others_are_untouched(boundary, positions, velocity):
    x, momentum = flown(boundary, X, jh.Box(1, 3, dim=1).working())
    np.testing.assert_array_equal(x[:, 0], np.float32([*positions, 2.1]))
    np.testing.assert_array_equal(momentum[:, 0], [velocity] * 4 + [1])


def test_resampled_genes_are_uniform_and_at_rest():
    x, momentum = flown(Resample(), np.tile([9.0, 2.5], (4000, 1)), jh.Box(1, 3, dim=2).working())
    assert np.histogram(x[:, 0], 4, (1, 3))[0] == pytest.approx([1000] * 4, abs=100)
    assert (x[:, 1] == 2.5).all()
    assert (momentum == np.array([0, 1])).all()


@pytest.mark.parametrize("boundary", [Clip(), Reflect(), Wrap(), Resample()], ids=repr)
def test_no_gene_stays_outside_however_far_it_flew(boundary):
    rng = np.random.default_rng(0)
    sizes = [0, 1e-37, 0.1, 1, 2.0**100, *2 ** rng.uniform(-100, 100, 5)]
    ends = np.float32([*sizes, *np.negative(sizes)])
    pairs = np.sort(list(itertools.combinations_with_replacement(ends, 2)))
    neighbours = [np.nextafter(ends, np.float32(way)) for way in (np.inf, -np.inf)]
    odd = np.float32([np.nan, np.inf, -np.inf, 1e-40, -1e-40])
    any_bits = rng.integers(2**32, size=500, dtype=np.uint32).view(np.float32)
    x = np.concatenate([ends, *neighbours, odd, any_bits])[:, None].repeat(len(pairs), axis=1)
    box = jh.Box.from_pairs(pairs)
    lower, upper = inward(box.lower, box.upper)  # `working` would refuse the narrowest ranges.
    confined = np.asarray(flown(boundary, x, box.replace(lower=lower, upper=upper))[0])
    assert ((pairs[:, 0] <= confined) & (confined <= pairs[:, 1])).all()
