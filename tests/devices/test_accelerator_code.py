"""What a sweep does on an accelerator, checked on any machine by planning and tracing for one."""

import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.core import backend, draws
from jaxheur.sweeps import lower_block
from jaxheur.sweeps.block_program import BlockProgram
from jaxheur.sweeps.plan import plan
from jaxheur.sweeps.request import Request
from jaxheur.sweeps.tasks import cut

ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0]
ROTATED = jh.Problem(lambda x: jnp.sum((ROTATION @ x - 1) ** 2), jh.Box(-5, 5, dim=8))


def cuda_text(problem, algorithm, **options):
    options = {"seeds": 4, "generations": 10} | options
    return lower_block(problem, algorithm, device="cuda", **options).as_text()


def planned(algorithm, seeds, problem=ROTATED):
    with backend.targeting("gpu"):
        request = Request.of(problem, algorithm, seeds=seeds, generations=100)
        with request.working():
            [group] = plan(request)
            return group, cut([(group, group.rows(1, request.seeds))], workers=4)


@pytest.fixture
def blocks_advanced(monkeypatch):
    """Plans for a GPU in every thread, and lists the generations that each call advances."""
    spans, call = [], BlockProgram.__call__

    def watching(code, shared, inputs, state, done, window):
        spans.append(int(window.generations[-1] - done))
        return call(code, shared, inputs, state, done, window)

    monkeypatch.setattr(backend, "platform", lambda: "gpu")
    monkeypatch.setattr(BlockProgram, "__call__", watching)
    return spans


@pytest.mark.parametrize("algorithm", [jh.PSO(), jh.SurrogateSearch()], ids=repr)
def test_every_matrix_product_has_full_precision(algorithm):
    products = re.findall(r"dot_general.*", cuda_text(ROTATED, algorithm, precision="float32"))
    assert products
    assert all("[HIGHEST, HIGHEST]" in product for product in products)


def test_a_precision_that_the_user_chose_for_products_stands():
    with jax.default_matmul_precision("high"):
        assert "[HIGH, HIGH]" in cuda_text(ROTATED, jh.PSO(), precision="float32")


def test_ants_add_up_whole_numbers_whose_order_cannot_matter():
    cities = np.random.default_rng(0).uniform(size=(12, 2))
    text = cuda_text(jh.problems.tsp(cities), jh.ACO(colony="ant_system"))
    sums = re.findall(r'"stablehlo.scatter".*\n.*\n.*stablehlo.add.*: tensor<(\w+)>', text)
    assert set(sums) == {"i32"}


@pytest.mark.parametrize("shape", [(), (5,), (17,), (51, 3), (4, 100), (3, 7, 5)])
@pytest.mark.parametrize("width", [1, 16, 32])
def test_every_kind_of_device_draws_the_same_bits(shape, width):
    def drawn(kind):
        with backend.targeting(kind):
            return jax.jit(lambda: draws.bits(jax.random.key(3), shape, width))()

    np.testing.assert_array_equal(drawn("gpu"), drawn("cpu"))


def test_a_hundred_thousand_runs_give_work_to_four_devices():
    group, tasks = planned(jh.PSO(population=10), 100_000, jh.problems.sphere(dim=2))
    assert len(tasks) >= 4
    assert -100_000 % group.block < 20_000


def test_ranking_all_pairs_does_not_shrink_a_block():
    def block(survival):
        return planned(jh.GA(population=64, survival=survival), 100_000)[0].block

    # Parents and children together are twice the genes; all their pairs would be 32 times.
    assert block("plus") >= block("generational") // 2


def test_runs_that_stop_early_give_up_their_blocks(blocks_advanced, monkeypatch):
    monkeypatch.setattr("jaxheur.sweeps.blocks.LARGEST_ACCELERATOR_BLOCK", 64)
    problem = jh.Problem(lambda x, floor: floor + jnp.sum((x - 1) ** 2), [(-5, 5)] * 2, args=0.0)
    floors = (np.arange(512) % 16 == 0) * 1.0
    options = {"cases": floors, "generations": 2000, "stop": jh.Target(0.1), "executor": 1}
    runs = jh.sweep(problem, jh.PSO(population=10), **options)
    np.testing.assert_array_equal(runs.table["generations"] == 2000, floors == 1)
    # One of the eight blocks goes on to the end.
    assert sum(blocks_advanced) < 1.5 * 2000


@pytest.mark.parametrize("stop", [None, jh.Target(1e-4)])
def test_generations_in_chunks_give_what_single_ones_do(stop, blocks_advanced, monkeypatch):
    def swept():
        options = {"seeds": 8, "evaluations": 735, "stop": stop, "targets": [0.1]}
        return jh.sweep(jh.problems.sphere(shift=1), jh.PSO(population=10), **options)

    chunked = swept()
    monkeypatch.setattr("jaxheur.sweeps.loop_form.MOST_CHUNKED_WORK", 0)
    single = swept()
    np.testing.assert_array_equal(chunked.hits, single.hits)
    np.testing.assert_array_equal(chunked.table["evaluations"], single.table["evaluations"])
    np.testing.assert_allclose(chunked.history.value, single.history.value, rtol=1e-4, atol=1e-14)


def test_the_inner_loop_has_a_known_length_unless_the_objective_calls_python():
    def is_chunked(problem):
        with backend.targeting("gpu"):
            return planned(jh.PSO(), 4, problem)[0].job.loop.is_chunked

    def prints(x):
        jax.debug.print("{}", x)
        return x.sum()

    counts_to_16 = r"cond \{\s+%\w+ = stablehlo.constant dense<16>"
    assert re.search(counts_to_16, cuda_text(ROTATED, jh.GA()))
    assert is_chunked(ROTATED)
    assert not is_chunked(jh.Problem(prints, ROTATED.space))


def test_a_store_of_another_device_is_not_mixed_with_and_says_why(tmp_path, monkeypatch):
    arguments = jh.problems.sphere(shift=1), jh.RandomSearch()
    stored = jh.sweep(*arguments, seeds=2, generations=5, out=tmp_path)
    here = backend.devices()[0]
    other = type("Device", (), {"device_kind": "Another card", "platform": here.platform})
    monkeypatch.setattr(backend, "devices", lambda: [other])
    monkeypatch.setattr(backend, "platform", lambda: "gpu" if here.platform == "cpu" else "cpu")
    with pytest.raises(ValueError, match=f"on {here.device_kind}, and this is .* on Another card"):
        jh.sweep(*arguments, seeds=4, generations=5, out=tmp_path)
    assert jh.load(tmp_path).table.equals(stored.table)


def run_alone(program, *arguments):
    subprocess.run([sys.executable, "-c", program, *map(str, arguments)], check=True)


def test_a_search_in_python_starts_none_of_jaxs_devices(tmp_path):
    program = """
import sys
import jax, jaxheur as jh
from jax._src import xla_bridge

def loss(p):
    assert jax.default_device.value is None and not jax.enable_x64.value
    return (p["a"] - 1) ** 2 + p["n"]

folder, space = sys.argv[1], jh.Space({"a": jh.Real(0.1, 5, log=True), "n": jh.Int(0, 3)})
search = jh.AskTell(space, jh.PSO(population=5), key=0, generations=3)
search.tell(list(map(loss, search.ask())))
search.save(f"{folder}/search")
search = jh.AskTell.load(f"{folder}/search")
search.tell(list(map(loss, search.ask())))
print(search.result())
problem = jh.Problem(jh.PythonObjective(loss), space)
jh.minimize(problem.objective, space, key=0, evaluations=12, out=f"{folder}/journal")
for out in None, f"{folder}/sweep", f"{folder}/sweep":
    runs = jh.sweep(problem, jh.PSO(population=5), seeds=2, generations=3, out=out)
runs.replay(1)
assert not xla_bridge.backends_are_initialized()
"""
    run_alone(program, tmp_path)


def test_a_search_in_python_takes_arrays_from_jaxs_own_device():
    centre = jnp.ones(2)

    class Pulled(jh.RandomSearch):
        def ask(self, key, state, context):
            x, state = super().ask(key, state, context)
            return (x + 9 * centre) / 10, state

    def bowl(x):
        return jnp.sum((x - centre) ** 2)

    box, placed = jh.Box(-5 * centre, 5 * centre), jax.device_put(centre, jax.devices()[0])
    state = jh.init(jh.Problem(bowl, box), Pulled(), key=0)
    options = {"key": jax.random.key(1), "generations": 3, "x0": 3 * placed, "state": state}
    problem = jh.Problem(jh.PythonObjective(bowl), box, hints={"centre": placed})
    assert jh.solve(problem, Pulled(), **options).value < 0.05


def test_the_default_device_is_obeyed():
    program = """
import jax
jax.config.update("jax_num_cpu_devices", 3)
import jaxheur as jh
from jaxheur.sweeps.block_program import BlockProgram
used, call = set(), BlockProgram.__call__
def watching(code, *arguments):
    result = call(code, *arguments)
    used.update(result[1].value.devices())
    assert code._form.loop.is_narrow and len(result[1].value) <= 256
    return result
BlockProgram.__call__ = watching
with jax.default_device(chosen := jax.devices("cpu")[2]):
    runs = jh.sweep(jh.problems.sphere(shift=1), jh.PSO(population=10), seeds=3000, generations=30)
    runs.replay(7)
assert used == {chosen}, used
"""
    run_alone(program)
