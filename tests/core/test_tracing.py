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


def test_open_literals_change_the_fingerprint_and_the_result_but_not_the_graph(precision):
    def formula(x, a):
        return jnp.where(x > a, a - x, jnp.minimum(x * a, a)) / a + (x > 0).sum() * int(a)

    x = np.array([-1, 2, 3], precision)
    first, second = (
        Function.trace(lambda x, a=a: formula(x, a), x, open_literals=9) for a in (1.1, 2.1)
    )
    assert first.graph == second.graph
    assert first.fingerprint != second.fingerprint
    assert second(x).dtype == precision
    np.testing.assert_array_equal(second(x), formula(x, 2.1))


def test_exponents_constant_terms_and_literals_past_the_limit_stay_in_the_graph():
    def graphs(function):
        x = np.zeros(3, np.float32)
        return {
            Function.trace(lambda x, a=a: function(x, a), x, open_literals=2).graph for a in "23"
        }

    assert len(graphs(lambda x, a: (x + 1) * float(a))) == 1
    assert len(graphs(lambda x, a: x ** float(a))) == 2
    assert len(graphs(lambda x, a: x + jnp.exp(jnp.arange(3.0) * float(a)))) == 2
    assert len(graphs(lambda x, a: (x + 1) * 2 - float(a))) == 2
