import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core.tracing import Function


def fingerprint(function):
    return Function.trace(function, np.zeros(3, np.float32)).fingerprint


def test_equal_functions_have_equal_fingerprints():
    assert fingerprint(lambda x: jax.nn.relu(x).sum()) == fingerprint(
        lambda y: jax.nn.relu(y).sum()
    )


def test_literals_constants_and_inner_constants_all_count():
    def variants(value):
        data = np.r_[np.zeros(5000), value].astype(np.float32)
        yield lambda x: x * value
        yield lambda x: x[0] * data
        yield jax.jit(lambda x: jnp.sum(x[0] * data))
        yield lambda x: jax.lax.scan(lambda c, _: (c + value, None), x, length=2)[0]

    prints = [fingerprint(function) for value in (1.5, 1.5000002) for function in variants(value)]
    assert len(set(prints)) == 8


def test_an_array_changed_in_place_or_used_in_another_precision_is_read_again():
    data = np.ones(3)
    kept = Function.trace(lambda x: x + data, np.zeros(3))
    data[:] = 0.1
    np.testing.assert_array_equal(kept(np.zeros(3)), 1)
    np.testing.assert_allclose(Function.trace(lambda x: x + data, np.zeros(3))(np.zeros(3)), 0.1)
    with jax.enable_x64(True):
        np.testing.assert_array_equal(Function.trace(lambda x: x + data, data)(0 * data), 0.1)
