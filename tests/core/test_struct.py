import jax
import numpy as np
import optax
import pytest

import jaxheur as jh
from jaxheur.core import schedules


def test_look_alike_classes_never_run_each_others_program():
    def scaling(factor):
        class Scale(jh.Struct):
            rate: float = 1.0

            def __call__(self):
                return factor * self.rate

        return Scale()

    call = jax.jit(lambda operator: operator())
    operators = [scaling(factor) for factor in range(15)]
    assert [int(call(operator)) for operator in operators * 2] == list(range(15)) * 2


def test_numbers_are_leaves_and_sizes_are_static():
    class Own(jh.RandomSearch):
        population: int = 20
        step: float = 1

    assert jax.tree.leaves(Own()) == [1.0]
    assert jax.tree.structure(Own(step=0.3)) == jax.tree.structure(Own())
    assert jax.tree.structure(Own(population=3)) != jax.tree.structure(Own())


def test_an_algorithm_that_lacks_a_method_is_refused_by_its_name():
    class Unfinished(jh.Algorithm):
        init = ask = jh.RandomSearch.ask

    with pytest.raises(TypeError, match=r"Unfinished.*tell"):
        Unfinished()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: jh.operators.Gaussian(rate=1.5), r"Gaussian.rate must be in \[0, 1\]"),
        (lambda: jh.operators.Gaussian(rate=schedules.Linear(0.5, -1)), "Gaussian.rate"),
        (lambda: jh.PSO(inertia=float("nan")), "PSO.inertia must be finite"),
        (lambda: jh.PSO(inertia="high"), "PSO.inertia must be a number"),
        (lambda: jh.PSO(inertia=[0.1, 0.2]), "grid"),
        (lambda: jh.PSO(population=2.5), "population must be a whole number"),
        (lambda: jh.PSO(population=0), "population"),
        (lambda: jh.GA(selection="rulette"), "Did you mean 'roulette'"),
        (lambda: jh.GA(selection=jh.operators.Roulette), "call it"),
        (lambda: jh.GA(mutation={"type": "gaussian", "scael": 1}), "Did you mean 'scale'"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_schedules_run_from_start_to_end():
    tree = [schedules.Linear(1, 3), schedules.Exponential(1, 100), schedules.Cosine(1, 3)]
    tree = schedules.traced([*tree, optax.linear_schedule(0, 8, 4)])
    values = [schedules.at(tree, np.float32(step / 4), step) for step in (0, 1, 4)]
    expected = [[1, 1, 1, 0], [1.5, 10**0.5, 2 - 0.5**0.5, 2], [3, 100, 3, 8]]
    np.testing.assert_allclose(values, expected, rtol=1e-5)


@pytest.mark.parametrize("base", [jh.Algorithm, jh.Algorithm[jax.Array]], ids=["plain", "typed"])
def test_an_algorithm_may_name_the_type_of_its_state(base):
    class Resampling(base):
        def init(self, key, x, cost, context):
            return x

        def ask(self, key, state, context):
            return context.space.sample(key, self.population), state

        def tell(self, key, state, x, cost, context):
            return x

    result = jh.solve(jh.problems.sphere(), Resampling(population=8), key=0, generations=3)
    assert result.evaluations == 24
