import jax
import numpy as np
import pytest

from jaxheur.core import ordering


@pytest.mark.parametrize("length", [1, 50, ordering.LONGEST_COMPARED + 1])
def test_orders_agree_with_numpy_on_ties_signs_and_infinities(length, precision):
    options = [-np.inf, -2.5, -1e-30, 0.0, 1e-30, 3.0, np.inf]
    values = np.random.default_rng(length).choice(options, (20, length)).astype(precision)
    least, order, ranks = jax.jit(
        lambda v: (ordering.argmin(v), ordering.order(v), ordering.ranks(v))
    )(values)
    expected = np.argsort(values, kind="stable")
    np.testing.assert_array_equal(least, expected[:, 0])
    np.testing.assert_array_equal(order, expected)
    np.testing.assert_array_equal(ranks, np.argsort(expected))
