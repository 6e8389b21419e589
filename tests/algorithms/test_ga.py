import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxheur as jh
from experiments import one_plus_one
from jaxheur import operators as op
from jaxheur.algorithms.adaptive_ga import MultiParentGA
from jaxheur.algorithms.ga import GAState
from jaxheur.core import draws, precision
from jaxheur.core.algorithm import RunSpec

KEY = jax.random.key(5)
BOX = jh.Box(-5, 5, dim=4)
X = np.random.default_rng(0).uniform(-5, 5, (12, 4)).astype(np.float32)
COST = np.random.default_rng(1).permutation(12).astype(np.float32)


def context(generation=1):
    return jh.Context(space=precision.arrays(BOX), progress=0.0, generation=generation, hints={})


def configured(algorithm, space=BOX, **spec):
    return algorithm.configure(RunSpec(algorithm.encoding(space), **spec or {"generations": 100}))


def test_the_tutorials_generation_is_its_description():
    ga = jh.GA(
        population=12,
        selection="roulette",
        crossover={"type": "half", "rate": 0.6},
        mutation={"type": "reset", "rate": 0.3},
        survival={"type": "generational", "elites": 0},
    )

    @jax.jit
    def step():
        selecting, pairing, _, mutating = draws.split(KEY, 4)
        choosing, drawing = draws.split(mutating)
        return configured(ga).ask(KEY, GAState(jnp.array(X), jnp.array(COST)), context())[0], (
            draws.uniform(selecting, (13,)),
            draws.bernoulli(pairing, 0.6, (12,)),
            draws.bernoulli(choosing, 0.3, (12,)),
            context().space.sample(drawing, 12),
        )

    children, (spins, crossed, reset, fresh) = jax.device_get(step())
    wheel = np.cumsum(COST.max() - COST)
    parents = X[np.searchsorted(wheel / wheel[-1], spins)]
    expected = parents[:-1].copy()
    expected[crossed, 2:] = parents[1:][crossed, 2:]
    expected[reset] = fresh[reset]
    np.testing.assert_allclose(children, expected, atol=1e-6)


def test_the_theory_of_the_one_plus_one_ea_is_the_published_one():
    exact = [theory(n) for theory in one_plus_one.THEORIES.values() for n in (50, 100)]
    assert exact == pytest.approx([443.19, 1069.54, 2138.82, 8573.40], abs=0.006)


@pytest.mark.parametrize("name", one_plus_one.THEORIES)
def test_one_plus_one_run_times_agree_with_theory(name):
    assert abs(one_plus_one.compare(name, 16, 4096)["z"]) < 3


def test_the_best_ever_is_reported_with_no_elitism_and_heavy_mutation():
    ga = jh.GA(population=7, mutation=op.Gaussian(rate=1, scale=0.5), survival=op.Comma(3))
    result = jh.solve(jh.problems.sphere(3, 1.0), ga, key=0, generations=30, history="populations")
    values = result.history.population_value
    assert result.value == values.min() < values[-1].min()


@pytest.mark.parametrize("parents", [3, 12, 20])
def test_rescoring_keeps_distinct_parents_and_no_stale_cost(parents):
    ga = configured(jh.GA(population=12, survival=op.Plus(parents)))

    @jax.jit
    def rescored(x, cost):
        state = ga.init(KEY, x, cost, context())
        again = ga.remembered(KEY, state, context())
        return ga.rescore(KEY, state, again, 100 + again[:, 0], context())

    state = jax.device_get(rescored(X, COST))
    assert len(state.cost) == parents
    assert set(state.cost) - {np.inf} == set(100 + X[parents > COST, 0])


@pytest.mark.parametrize("algorithm", [jh.GA(), jh.Islands(), jh.GA.adaptive()], ids=repr)
@pytest.mark.parametrize(
    "space", [BOX, jh.Binary(1), jh.Permutation(5), jh.Space({"c": jh.Choice([1, 2])})], ids=repr
)
@pytest.mark.parametrize("evaluations", [4, 64, 10**6, None])
def test_defaults_are_filled_in_once(algorithm, space, evaluations):
    once = configured(algorithm, space, evaluations=evaluations)
    assert repr(configured(once, space, evaluations=evaluations)) == repr(once)
    assert once.population <= (evaluations or np.inf)


def bowl(p):
    return sum(jnp.sum((leaf - 1) ** 2) for leaf in jax.tree.leaves(p))


CHOICES = jh.Space({"c": jh.Choice(range(4))} | {f"r{i}": jh.Real(-5, 5) for i in range(9)})


@pytest.mark.parametrize(
    ("space", "named"),
    [
        (jh.Box(-5, 5, dim=10), {"selection": "tournament"}),
        (jh.Box(-5, 5, dim=10), {"crossover": "uniform"}),
        (CHOICES, {"survival": "generational"}),
    ],
    ids=["weak selection", "a crossover that does not refine", "no selection by survival"],
)
def test_the_other_defaults_work_beside_a_named_operator(space, named):
    runs = jh.sweep(jh.Problem(bowl, space), jh.GA(**named), seeds=9, evaluations=20_000)
    assert runs.table["value"].median() < 1e-2


def test_naming_the_default_selection_gives_the_same_bits():
    both = {"plain": jh.GA(), "named": jh.GA(selection=op.Tournament(4))}
    runs = jh.sweep(jh.problems.rosenbrock(10, 1.0), both, seeds=4, evaluations=2000)
    np.testing.assert_array_equal(runs.x[:4], runs.x[4:])


def test_the_number_of_islands_switches_no_operator():
    few, many = (configured(jh.Islands(islands=count), generations=9) for count in (2, 25))
    assert repr(few.selection) == repr(many.selection)
    assert few.mutation.octaves == many.mutation.octaves


class ReplaceWorst(op.Survival):
    def first(self, population):
        return jax.tree.map(lambda leaf: jnp.repeat(leaf, 48, axis=0), population)

    def __call__(self, parents, children):
        return parents.admitting(children)


@pytest.mark.parametrize(
    "steady",
    [
        jh.GA(population=1, survival=op.Plus(48)),
        jh.GA(population=5, survival=op.Plus(48)),
        jh.GA(population=1, survival=ReplaceWorst()),
        jh.Islands(population=4, islands=2, survival=op.Plus(24)),
    ],
    ids=["one child", "five children", "own survival", "islands"],
)
def test_a_steady_state_starts_from_all_its_parents_and_then_breeds(steady):
    def half_failing(x):
        return jnp.where(x[0] < 0, jnp.nan, bowl(x))

    problem = jh.Problem(half_failing, jh.Box(-5, 5, dim=10))
    result = jh.solve(problem, steady, key=0, evaluations=2000, history="populations")
    seen = result.history.population.reshape(-1, 10)
    assert len(np.unique(seen[:48])) == 480
    assert stats.kstest(seen[:48].ravel(), stats.uniform(-5, 10).cdf).pvalue > 1e-3
    assert result.value < 1


def test_a_steady_state_evaluates_all_its_parents_again_at_a_warm_start():
    problem, steady = jh.Problem(bowl, BOX), jh.GA(population=2, survival=op.Plus(10))
    first = jh.solve(problem, steady, key=0, generations=20)
    again = jh.solve(
        problem, steady, key=1, generations=5, state=first.state, history="populations"
    )
    seen = again.history.population.reshape(-1, 4)
    assert sorted(seen.tolist()) == sorted(first.state.search.x.tolist())


def test_local_search_does_not_hide_a_mutations_nan():
    class Broken(op.Mutation):
        def __call__(self, key, x, space):
            return x * jnp.nan

    class Idle(op.LocalSearch):
        def __call__(self, key, x, context):
            return x, jnp.int32(0)

    ga = jh.GA(population=4, mutation=Broken(), local_search=Idle())
    assert jh.solve(jh.Problem(bowl, BOX), ga, key=0, generations=3).failures == 8


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: jh.GA(crossover="ox"), "crossover=Order does not fit a real space.*Blend"),
        (lambda: jh.GA(mutation="bit_flip"), "mutation=BitFlip does not fit"),
        (lambda: jh.GA(local_search="two_opt"), "TwoOpt does not fit"),
        (lambda: jh.GA(crossover={"type": "sbx", "rate": 1.5}), r"rate must be in \[0, 1\]"),
        (lambda: jh.GA(crossover=op.Order(share=2)), "Order.share"),
        (lambda: jh.GA(selection=op.Rank(3)), "Rank.pressure"),
        (lambda: jh.GA(survival=op.Generational(1.5)), "Generational.elites"),
        (lambda: jh.GA(survival=op.Plus(0)), "Plus.parents"),
        (lambda: jh.GA(population=5, survival=op.Comma(6)), "Comma.parents=6 is more"),
        (lambda: jh.Islands(population=12, survival=op.Comma(6)), "population of 3"),
        (lambda: jh.Islands(population=10), "multiple of islands=4"),
        (jh.Islands.adaptive, "has no islands"),
        (lambda: jh.Islands(migrants=-1), "Islands.migrants"),
        (lambda: jh.GA.adaptive(population=5, survivors=6), "survivors=6"),
        (lambda: jh.GA.adaptive(parent=6), "Did you mean 'parents'"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        configured(make())


def test_the_best_migrate_around_the_ring_on_time():
    islands = jh.Islands(population=12, islands=3, interval=5, migrants=2)
    islands = configured(islands.replace(survival=op.Generational(0)))
    cost = np.array([[1, 2, 30, 40], [5, 6, 7, 8], [3, 50, 60, 70]], np.float32)
    x = np.repeat(cost.reshape(12, 1), 4, axis=1)

    @jax.jit
    def told(x, generation):
        state = islands.init(KEY, x, x[:, 0], context())
        return islands.tell(KEY, state, x, x[:, 0], context(generation))

    np.testing.assert_array_equal(told(x, 9).cost, cost)
    migrated = jax.device_get(told(x, 10))
    np.testing.assert_array_equal(migrated.cost, [[1, 2, 30, 3], [5, 6, 2, 1], [3, 50, 6, 5]])
    np.testing.assert_array_equal(migrated.x[..., 0], migrated.cost)


def test_small_islands_gain_by_migration():
    algorithm, grid = jh.Islands(population=40, islands=8), {"interval": [2, 1000]}
    runs = jh.sweep(jh.problems.onemax(80), algorithm, grid=grid, seeds=8, generations=50)
    often, never = runs.summary()["median"]
    assert often > never + 2


def test_local_search_improves_children_and_is_counted_over_islands():
    angles = np.random.default_rng(0).permutation(14) * 2 * np.pi / 14
    problem = jh.problems.tsp(np.column_stack([np.cos(angles), np.sin(angles)]))
    algorithm = jh.Islands(population=6, islands=2, local_search="two_opt")
    table = jh.sweep(problem, algorithm, seeds=2, generations=3).table
    assert table["value"].to_numpy() == pytest.approx(28 * np.sin(np.pi / 14))
    assert (table["local_search"] >= 2 * 6).all()


def test_multi_parent_crossover_is_its_formula():
    ga = configured(MultiParentGA(population=7, parents=12, survivors=3, expansion=0.9))
    children, _ = jax.jit(ga.ask)(KEY, X, context())
    signs = np.where(draws.coin(KEY, (7, 12)), 1, -1)
    centre = np.average(X[:3], axis=0, weights=[3, 2, 1])
    free = centre + 0.9 * signs @ (X - centre) / np.sqrt(12)
    assert (np.abs(free) > 5).any()
    reflected = np.where(np.abs(free) > 5, np.sign(free) * 10 - free, free)
    np.testing.assert_allclose(children, reflected, atol=1e-5)
    parents = jax.jit(ga.tell)(KEY, X, children, COST[:7], context())
    np.testing.assert_array_equal(parents, [*np.asarray(children)[COST[:7].argsort()[:3]], *X[:9]])


def test_the_adaptive_ga_solves_rotated_ill_conditioned_functions_and_restarts():
    problems = [jh.problems.bbob(function, 5, 7) for function in (9, 10, 11, 13)]
    table = jh.sweep(problems, jh.GA.adaptive(), seeds=3, evaluations=20_000).table
    assert table.groupby("function")["error"].median().max() < 1e-8
    assert table["restarts"].max() > 0


@pytest.mark.parametrize("space", [jh.Binary(9), jh.Permutation(9), jh.Box(0, 1, dim=201)])
def test_the_adaptive_ga_is_plain_where_it_cannot_learn_unless_told(space):
    assert type(configured(jh.GA.adaptive(population=9), space).algorithm) is jh.GA
    assert configured(jh.GA.adaptive(parents=30), space).algorithm.parents == 30
