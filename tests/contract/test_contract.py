"""What every algorithm must get right. Cases differ in data alone, so they share few programs."""

import functools
import itertools

import chex
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxheur as jh
from jaxheur.sweeps import lower_block

GENERATIONS, POPULATION = 80, 25
CENTRE = np.array([1.3, -2.1], np.float32)


def is_baseline(make):
    return type(make()).__name__ in ("RandomSearch", "GridSearch")


def bowl(x, args):
    value = jnp.sum(((x - args["centre"]) / args["scale"]) ** 2)
    return jnp.where(x[0] < args["fails_below"], args["failure"], value)


def run_bowl(make, box=None, x0=(4.0, 4.0), seed=0, budget=None, **changes):
    args = {"centre": CENTRE, "scale": np.ones(2), "fails_below": -np.inf, "failure": np.nan}
    problem = jh.Problem(bowl, box or jh.Box(-5, 5, dim=2), args=args | changes)
    budget = budget or GENERATIONS * POPULATION
    options = {"key": seed, "evaluations": budget, "x0": x0, "history": "populations"}
    return problem, jh.solve(problem, make(population=POPULATION), **options)


def test_the_value_is_the_objective_at_x_and_the_best_of_all(make):
    problem, result = run_bowl(make)
    assert result.value == pytest.approx(float(problem(result.x)), rel=1e-5, abs=1e-10)
    assert result.value == result.history.population_value.min()
    assert (np.diff(result.history.value) <= 0).all()
    assert result.history.population.shape == (GENERATIONS, POPULATION, 2)
    assert result.status is jh.Status.BUDGET


def test_a_start_at_the_optimum_is_never_lost(make):
    _, result = run_bowl(make, x0=CENTRE)
    assert (result.history.value == 0).all()


def test_failures_are_counted_and_avoided(make):
    _, result = run_bowl(make, fails_below=0.0)
    assert result.failures == np.isnan(result.history.population_value).sum() > 0
    assert result.value < (0.1 if is_baseline(make) else 1e-3)


@pytest.mark.parametrize("failure", [np.nan, np.inf])
def test_a_run_with_no_usable_value_says_so_and_stays_in_the_box(make, failure):
    _, result = run_bowl(make, fails_below=np.inf, failure=failure)
    assert result.status is jh.Status.FAILED
    assert not result.success
    assert (np.abs(result.history.population) <= 5).all()


def test_the_budget_is_exact(make):
    budget = GENERATIONS * POPULATION - 24
    _, result = run_bowl(make, budget=budget)
    assert (result.evaluations, result.generations) == (budget, GENERATIONS)
    assert result.value == result.history.population_value.ravel()[:budget].min()


def test_candidates_stay_inside_when_the_optimum_is_outside(make):
    _, result = run_bowl(make, jh.Box([0.001, 0.1], [0.3, 0.1]), x0=[0.2, 0.1])
    first, second = result.history.population.astype(float).reshape(-1, 2).T
    assert first.min() >= 0.001
    assert 0.29 < first.max() <= 0.3
    assert (second == np.array(0.1, result.precision)).all()


def test_ranges_of_very_different_widths(make):
    widths = np.array([1e-6, 1e6])
    _, result = run_bowl(make, jh.Box(0, widths), widths, centre=0.3 * widths, scale=widths)
    assert result.x / widths == pytest.approx(0.3, abs=0.03 if is_baseline(make) else 0.01)


def test_new_seeds_bounds_and_data_compile_nothing(make, compilations):
    _, first = run_bowl(make)
    with compilations() as compiled:
        _, again = run_bowl(make)
        _, other = run_bowl(make, jh.Box(-9, 9, dim=2), seed=1, centre=CENTRE + 1)
    assert compiled == []
    np.testing.assert_array_equal(first.history.population, again.history.population)
    assert other.x == pytest.approx(CENTRE + 1, abs=0.5)


def test_new_seeds_bounds_and_data_do_not_trace_the_algorithm_again(make, monkeypatch):
    """A step that is traced again costs seconds even if JAX then finds its compiled code."""
    run_bowl(make)
    kind = type(make())
    chex.clear_trace_counter()
    for method in ("init", "ask", "tell"):
        monkeypatch.setattr(kind, method, chex.assert_max_traces(getattr(kind, method), n=0))
    run_bowl(make, jh.Box(-9, 9, dim=2), seed=1, centre=CENTRE + 1)
    # The cap is in force: another dimension needs a new program.
    with pytest.raises(AssertionError, match="is traced > 0 times"):
        jh.solve(jh.problems.sphere(dim=11), make(), key=0, generations=3)


def test_three_individuals_in_one_dimension_maximise_to_a_target(make):
    problem = jh.Problem(lambda x: 3 - (x[0] - 1) ** 2, [(-5, 5)], maximize=True)
    result = jh.solve(problem, make(population=3), key=0, generations=900, stop=jh.Target(2.99))
    assert result.status is jh.Status.TARGET
    assert 2.99 <= result.value <= 3
    assert result.evaluations == 3 * result.generations < 2700
    assert (np.diff(result.history.value) >= 0).all()


def shifted(x, ripples, xp=jnp):
    """The sphere for `ripples` of 0 and Rastrigin's function for 1, off the box's centre."""
    y = x - np.linspace(-3, 2, 5)
    return xp.sum(y**2 + 10 * ripples * (1 - xp.cos(2 * np.pi * y)), axis=-1)


def best_of_shifted(algorithm, seeds):
    """The best values of 4,000 evaluations in float64, with a row for each function."""
    problem = jh.Problem(shifted, jh.Box(-5.12, 5.12, dim=5))
    options = {"cases": [0.0, 1.0], "seeds": seeds, "evaluations": 4000, "precision": "float64"}
    runs = jh.sweep(problem, algorithm, **options)
    assert runs.table["value"].dtype == runs.x.dtype == np.float64
    assert (runs.x != runs.x.astype(np.float32)).any()
    return runs.table.pivot(index="case", columns="seed", values="value").to_numpy()


@functools.cache
def best_of_numpy_random_search():
    """The same for 400 random searches that share no code with jaxheur."""
    generator = np.random.default_rng(0)
    searches = (generator.uniform(-5.12, 5.12, (4000, 5)) for _ in range(400))
    return np.transpose([[shifted(x, case, np).min() for case in (0, 1)] for x in searches])


def test_it_beats_random_search_on_shifted_functions_in_float64(make):
    """The baselines need not. They have to match the same search in NumPy."""
    algorithm, chance = make(), best_of_numpy_random_search()
    if isinstance(algorithm, jh.RandomSearch):
        assert (stats.ks_2samp(best_of_shifted(algorithm, 400), chance, axis=1).pvalue > 1e-3).all()
    elif isinstance(algorithm, jh.GridSearch):
        # 3,750 points, the most even grid that fits the budget.
        axes = [np.linspace(-5.12, 5.12, count) for count in (5, 5, 5, 5, 6)]
        grid = np.array(list(itertools.product(*axes)))
        expected = [[shifted(grid, case, np).min()] * 9 for case in (0, 1)]
        np.testing.assert_allclose(best_of_shifted(algorithm, 9), expected, rtol=1e-12)
    else:
        ratios = np.median(best_of_shifted(algorithm, 9), axis=1) / np.median(chance, axis=1)
        assert (ratios < [0.01, 0.6]).all()


def test_a_warm_start_forgets_stale_costs(make):
    def drifting(x, centre):
        return jnp.sum((x - centre) ** 2) + 100 * centre[0]

    state = run_bowl(make, centre=CENTRE - 1, budget=8 * POPULATION)[1].state
    problem = jh.Problem(drifting, jh.Box(-5, 5, dim=2), args=CENTRE)
    result = jh.solve(problem, make(), key=1, evaluations=2800, state=state, history=False)
    assert result.x == pytest.approx(CENTRE, abs=0.3 if is_baseline(make) else 0.05)


SPACES = {
    "binary": (jh.Binary(12), lambda x: jnp.sum(x != (np.arange(12) % 3 == 0))),
    "permutation": (jh.Permutation(6), lambda x: jnp.abs(x - np.array([2, 0, 5, 1, 4, 3])).sum()),
    "mixed": (
        jh.Space({"n": jh.Int(0, 9), "c": jh.Choice([5, 0, 9]), "r": jh.Real(1e-3, 1e3, log=True)}),
        lambda p: jnp.abs(p["n"] - 9) + p["c"] + jnp.abs(jnp.log10(p["r"]) - 1),
    ),
}


@pytest.mark.parametrize("kind", SPACES)
def test_it_searches_every_kind_of_space_and_never_leaves_it(make, kind):
    space, objective = SPACES[kind]
    problem = jh.Problem(objective, space)
    result = jh.solve(problem, make(population=25), key=0, generations=120, history="populations")
    seen = result.history.population.reshape(-1, space.dim).astype(float)
    if kind == "permutation":
        assert (np.sort(seen) == np.arange(6)).all()
    elif kind == "binary":
        assert set(seen.ravel()) == {0, 1}
    else:
        assert set(seen[:, 0]) <= set(range(10))
        assert set(seen[:, 1]) == {0, 1, 2}
        assert 1e-3 <= seen[:, 2].min() <= seen[:, 2].max() <= 1e3
    assert result.value == pytest.approx(float(objective(result.x)), abs=1e-5)
    assert result.value <= (2 if is_baseline(make) else 0.05)


def test_a_feasible_point_beats_any_infeasible_one(make):
    def run(least):
        functions = {"objective": lambda x, _: 1e9 * x[0], "inequality": lambda x, a: a - x[0]}
        problem = jh.Problem(space=[(0, 1)], args=least, **functions)
        return jh.solve(problem, make(), key=0, evaluations=3000, history=False)

    possible, impossible = run(0.5), run(2.0)
    assert possible.feasible
    assert 0.5 <= possible.x[0] < 0.505
    assert impossible.status is jh.Status.INFEASIBLE
    assert not impossible.feasible
    assert impossible.violation == pytest.approx(1, abs=0.005)


def test_its_sweep_lowers_for_cuda_with_no_host_callback(make):
    options = {"seeds": 4, "generations": 10, "stop": jh.Stall(5), "targets": [1.0]}
    program = lower_block(jh.problems.rastrigin(dim=7), make(), device="cuda", **options).as_text()
    assert "stablehlo.while" in program
    assert "callback" not in program
