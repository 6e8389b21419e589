import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import jaxheur as jh
from jaxheur.operators import Clip, Reflect, Resample, Wrap

KEY = jax.random.key(0)
X = np.array([[0.5], [3.25], [6.5], [-6.0], [2.1]], np.float32)
FLOATS = st.floats(-(2.0**100), 2.0**100, width=32, allow_subnormal=False)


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
@settings(deadline=None, max_examples=50, derandomize=True, database=None)
@given(x=arrays(np.float32, X.shape, elements=st.floats(width=32)), ends=st.tuples(FLOATS, FLOATS))
def test_no_gene_stays_outside_however_far_it_flew(boundary, x, ends):
    for lower, upper in (sorted(ends), ends[:1] * 2):
        confined, _ = flown(boundary, x, jh.Box(lower, upper, dim=1).working())
        assert ((lower <= np.asarray(confined)) & (np.asarray(confined) <= upper)).all()
