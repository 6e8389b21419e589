"""What only a GPU can show. `scripts/gpu` runs these."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh

pytestmark = pytest.mark.skipif(jax.default_backend() != "gpu", reason="JAX has no GPU")


def test_a_float32_product_in_an_objective_keeps_its_digits():
    matrix = np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)
    problem = jh.Problem(lambda x: jnp.sum((matrix @ x - 1) ** 2), jh.Box(-5, 5, dim=64))
    runs = jh.sweep(problem, jh.PSO(), seeds=64, generations=20, precision="float32")
    exact = ((runs.x.astype(float) @ matrix.T - 1) ** 2).sum(axis=1)
    np.testing.assert_allclose(runs.table["value"], exact, rtol=3e-6)


@pytest.mark.parametrize("algorithm", [jh.PSO(), jh.GA(), jh.DE()], ids=repr)
def test_a_seed_takes_the_same_first_steps_as_on_the_cpu(algorithm):
    def best():
        return jh.sweep(jh.problems.rastrigin(dim=5, shift=1), algorithm, seeds=64, generations=6).x

    with jax.default_device(jax.devices("cpu")[0]):
        expected = best()
    np.testing.assert_allclose(best(), expected, atol=1e-6)


def test_two_processes_give_the_same_bits():
    program = """
import jax, jax.numpy as jnp, numpy as np, jaxheur as jh
from jaxheur.core.tracing import digest
random = np.random.default_rng(0)
data, group = random.normal(size=(4000, 16)), random.integers(7, size=4000)
def loss(x):
    return jnp.sum((jax.ops.segment_sum(jnp.tanh(data @ x), group, 7) - 50) ** 2)
options = {"seeds": 64, "generations": 20, "precision": "float32"}
fitted = jh.sweep(jh.Problem(loss, jh.Box(-1, 1, dim=16)), jh.PSO(), **options)
toured = jh.sweep(jh.problems.tsp(data[:30, :2]), jh.ACO(colony="ant_system"), **options)
print(digest([fitted.history.value, toured.history.value, toured.replay(3).state.search]))
"""
    command = [sys.executable, "-c", program]
    started = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (process.communicate()[0] for process in started)
    assert first.strip()
    assert first == second
