"""Programs that are compiled ahead of time must behave as `jit` would."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh

BOX = jh.Box(-5, 5, dim=5)


def bowl(x):
    return ((x - 1.3) ** 2).sum(axis=-1)


def finished(search):
    while not search.done:
        search.tell(bowl(np.array(search.ask())))
    return search.result()


@pytest.mark.parametrize("generations", [30, 70])
@pytest.mark.parametrize("make", [jh.CMAES, jh.PSO.adaptive, jh.GA.adaptive])
def test_a_square_matrix_in_a_state_passes_between_programs_unchanged(make, generations, tmp_path):
    algorithm, options = make(population=8), {"key": 0, "generations": generations}
    search = jh.AskTell(BOX, algorithm, **options)
    for _ in range(12):
        search.tell(bowl(np.array(search.ask())))
    search.save(tmp_path / "search")
    copies = jh.AskTell.load(tmp_path / "search"), pickle.loads(pickle.dumps(search))
    told = finished(search)
    for copy in copies:
        np.testing.assert_array_equal(finished(copy).x, told.x)
    compiled = jh.solve(jh.Problem(bowl, BOX), algorithm, **options)
    np.testing.assert_allclose(told.history.value[:30], compiled.history.value[:30], rtol=1e-4)


def test_a_change_of_jaxs_settings_is_followed():
    problem = jh.Problem(lambda x, key: bowl(x) + jax.random.normal(key), BOX, noisy=True)

    def solved(setting):
        with setting:
            return jh.solve(problem, jh.RandomSearch(), key=0, generations=9).value

    usual = solved(jax.threefry_partitionable(True))
    assert solved(jax.threefry_partitionable(False)) != usual
    assert solved(jax.disable_jit()) == usual


def test_objectives_may_hold_keys():
    def shifted(x, key):
        return bowl(x - jax.random.uniform(key, (5,), jnp.float32))

    problems = [jh.Problem(shifted, BOX, args=jax.random.key(0)), jh.Problem(bowl, BOX)]
    assert (jh.sweep(problems, jh.PSO(), generations=99).table["value"] < 1e-6).all()


def test_a_users_operator_may_use_another_outside_ask():
    class Selecting(jh.operators.Survival):
        selection: jh.operators.Selection = jh.operators.Tournament(3)

        def __call__(self, parents, children):
            rows = self.selection(jax.random.key(0), children.cost, len(parents.x))
            return type(children)(children.x[rows], children.cost[rows])

    runs = jh.sweep(jh.Problem(bowl, BOX), jh.GA(survival=Selecting()), generations=30)
    assert runs.table["value"][0] < 1
