"""Inputs that JAX would misread, and habits from other libraries."""

import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.optimize

import jaxheur as jh

BOX = [(-5, 5)] * 2
PSO = jh.PSO(population=20)
RUN = {"key": 0, "algorithm": PSO, "generations": 100}
MASKED = np.ma.masked_values([1.0, 1.0, -9999.0], -9999.0)


def bowl(x):
    return jnp.sum((x - 1) ** 2)


@pytest.mark.parametrize(
    ("objective", "options", "message"),
    [
        (lambda x: x[0] + x[2], {}, "index 2 out of bounds"),
        (jax.jit(lambda x: x[-3]), {}, "2 variables"),
        (lambda x: x[np.array([0, 2])].sum(), {}, "2 is out of bounds"),
        (lambda x: x[jnp.arange(3)].sum(), {}, "2 is out of bounds"),
        (bowl, {"inequality": lambda x: x[5]}, "inequality has a bad index"),
        (bowl, {"inequality": lambda x: x[0] > 1}, "inequality returned a bool"),
        (bowl, {"equality": lambda x: [x[0], x[1] == 1]}, "equality returned a bool"),
        (lambda x, y: bowl(x) + y.sum(), {"args": MASKED}, "args has masked"),
        (lambda x, y: bowl(x) + y["a"].sum(), {"args": {"a": MASKED}}, "args has masked"),
        (lambda x: bowl(x) + jnp.sum(x[0] - MASKED), {}, "masked"),
        (lambda x: bowl(x) + jnp.asarray(MASKED).sum(), {}, "masked"),
        (bowl, {"x0": MASKED[1:]}, "x0 has masked"),
        (lambda x: (bowl(x), {"x": x}), {}, r"\(loss, aux\)"),
        (lambda x, a, b: bowl(x), {"args": (1, 2)}, "a, b = args"),
        (jh.PythonObjective(lambda x, a, b: 0), {"args": (1, 2)}, "a, b = args"),
        (lambda x, n: sum(x[i] for i in range(n)), {"args": np.int64(2)}, "Python int"),
        (bowl, {"constraints": [{"type": "ineq", "fun": bowl}]}, "constraints=.*inequality="),
        (bowl, {"integrality": [True, False]}, "integrality=.*jh.Int"),
        (bowl, {"tolerance": 1e-8}, "tolerance=.*stop="),
        (bowl, {"evaluation": 100}, "Did you mean 'evaluations'"),
    ],
)
def test_what_would_be_misread_is_refused(objective, options, message):
    with pytest.raises(ValueError, match=message):
        jh.minimize(objective, BOX, **RUN, **options)


def test_masked_cases_and_a_bound_of_none_are_refused():
    with pytest.raises(ValueError, match="cases has masked"):
        jh.sweep(jh.Problem(lambda x, y: bowl(x) + y, BOX), PSO, cases=MASKED, generations=2)
    with pytest.raises(ValueError, match=r"upper bound is None.*finite"):
        jh.minimize(bowl, [(0, None)], key=0)


@pytest.mark.parametrize(
    ("objective", "bounds", "options"),
    [
        (bowl, BOX, {"args": ()}),
        (bowl, scipy.optimize.Bounds([-5, -5], [5, 5]), {}),
        (bowl, [(Fraction(-7, 2), Decimal("4.5"))] * 2, {"stop": jh.Target(Fraction(1, 10**12))}),
        (lambda x, n: sum((x[i] - 1) ** 2 for i in range(n)), BOX, {"args": 2}),
        (lambda x, a: bowl(x[: a["n"]] * a["w"]), BOX, {"args": {"n": 2, "w": np.ones(2)}}),
        (lambda x, w: bowl(x * w), BOX, {"args": Decimal(1)}),
        (lambda x: bowl(x[np.array([-1, 0])]), BOX, {}),
        (lambda x, y: bowl(x * y), BOX, {"args": MASKED[:2]}),
    ],
)
def test_habits_that_work(objective, bounds, options):
    np.testing.assert_allclose(jh.minimize(objective, bounds, **RUN, **options).x, 1, atol=1e-4)


def test_unusual_numbers_are_bounds_and_values():
    space = {
        "a": jh.Real(Fraction(1, 2), 10**30, log=True),
        "n": jh.Int(Decimal(1), Fraction(8, 2)),
    }
    result = jh.minimize(lambda p: p["n"] - jnp.log10(p["a"]), space, **RUN)
    assert result.x == {"a": pytest.approx(1e30), "n": 1}
    search = jh.AskTell([(0, 10**30)], jh.PSO(population=4), key=0, generations=1)
    search.ask()
    search.tell([10**30, Decimal("0.75"), Fraction(1, 2), np.ma.masked])
    assert (search.result().value, search.result().failures) == (0.5, 1)


def test_tolerance_reaches_the_equalities():
    result = jh.minimize(bowl, BOX, equality=lambda x: x[0], tolerance=0.25, key=0)
    assert result.x[0] == pytest.approx(0.25, abs=1e-4)


class Broken(jh.RandomSearch):
    """After its first generation, every other proposal has a NaN in it."""

    def ask(self, key, state, context):
        x, state = super().ask(key, state, context)
        return x.astype(float).at[::2, 1].set(jnp.nan), state


@pytest.mark.parametrize("hosted", [False, True])
@pytest.mark.parametrize("space", [jh.Box(-5, 5, dim=3), jh.Binary(3), jh.Permutation(3)], ids=repr)
def test_a_proposal_of_nan_is_a_failure(space, hosted):
    objective = jh.PythonObjective(lambda x: x[1]) if hosted else lambda x: x[1]
    result = jh.solve(jh.Problem(objective, space), Broken(population=10), key=0, generations=5)
    assert result.failures == 20
    assert result.value > -5


def spoilt_later(step):
    return jnp.where(step < 2, 0.5, jnp.nan)


class Spoiling(jh.operators.Mutation):
    def __call__(self, key, x, space):
        return x.at[::2].set(jnp.nan)


@pytest.mark.parametrize(
    "algorithm",
    [
        jh.PSO(population=10, inertia=spoilt_later),
        jh.GA(population=10, crossover=jh.operators.Blend(alpha=spoilt_later)),
        jh.DE(population=10, weight=spoilt_later),
        jh.PSO.adaptive(population=10, social=spoilt_later),
        jh.GA(population=10, mutation=Spoiling()),
    ],
    ids=["inertia", "alpha", "de", "restarts", "operator"],
)
def test_nan_from_a_schedule_or_an_operator_of_a_built_in_algorithm_is_a_failure(algorithm):
    result = jh.solve(jh.problems.sphere(shift=1), algorithm, key=0, generations=5)
    assert result.failures == 20


def test_an_option_that_is_edited_stays_as_it_was():
    options = [{"layers": [8]}, {"layers": [8, 8]}]
    search = jh.AskTell({"net": jh.Choice(options)}, jh.RandomSearch(), key=0, evaluations=12)
    while not search.done:
        asked = search.ask()
        for candidate in asked:
            candidate["net"]["layers"].append(1)
        search.tell([len(candidate["net"]["layers"]) for candidate in asked])
    assert (search.result().x, search.result().value) == ({"net": {"layers": [8]}}, 2)
    assert options == [{"layers": [8]}, {"layers": [8, 8]}]


@pytest.mark.parametrize("kind", ["scan", "jit", "cond", "fori_loop"])
def test_a_global_that_a_loop_or_helper_reads_is_never_stale(kind):
    centre = [1.0]

    def distance(x):
        return jnp.sum((x - centre[0]) ** 2)

    def body(total, gene):
        return total + distance(gene), None

    def step(_, pair):
        return distance(pair[1]), pair[1]

    objective = {
        "scan": lambda x: jax.lax.scan(body, 0.0, x)[0],
        "jit": jax.jit(distance),
        "cond": lambda x: jax.lax.cond(x[0] > 0, distance, distance, x),
        "fori_loop": lambda x: jax.lax.fori_loop(0, 2, step, (0.0, x))[0],
    }[kind]
    for centre[0] in (1.0, -2.0):
        np.testing.assert_allclose(jh.minimize(objective, BOX, **RUN).x, centre[0], atol=1e-4)


@pytest.mark.parametrize("name", ["draws", "schedules", "operators", "problems", "plots"])
def test_a_public_module_loads_before_anything_else(name):
    code = f"import jaxheur; print(jaxheur.{name}.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip().endswith(name)
