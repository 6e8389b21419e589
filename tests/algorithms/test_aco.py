import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.core import backend, draws
from jaxheur.operators import Continuous, Population
from jaxheur.operators.trails import AntSystem, MaxMin, Pheromone

CITIES, ANTS = 9, 6
KEY = jax.random.key(3)


def context_of(space, **hints):
    return jh.Context(space=space.working(), progress=0.5, generation=5, hints=hints)


def colony_state(symmetric=True, best_cost=5.0, age=0, stalled=0):
    rng = np.random.default_rng(0)
    distances = rng.uniform(1, 9, (CITIES, CITIES))
    distances += distances.T if symmetric else 0
    trail, best = rng.uniform(0.1, 1, (CITIES, CITIES)), rng.permutation(CITIES)
    x = np.array([rng.permutation(CITIES) for _ in range(ANTS)])
    memory = Pheromone(trail, best, best_cost, age, stalled)
    return memory, x, context_of(jh.Permutation(CITIES), distances=distances)


construct = jax.jit(lambda colony, *given: colony.construct(KEY, *given), static_argnums=2)
learn = jax.jit(lambda colony, *given: colony.learn(KEY, *given))


def walked(kind, colony, memory, context):
    with backend.targeting(kind):
        return jax.jit(lambda: colony.construct(KEY, memory, ANTS, context))()


def used(tour, symmetric=True):
    edges = np.zeros((CITIES, CITIES))
    edges[tour, np.roll(tour, -1)] = 1
    return edges + edges.T if symmetric else edges


@pytest.mark.parametrize("kind", ["cpu", "gpu"])
def test_ants_walk_as_the_reference_does_given_the_same_draws(kind):
    memory, _, context = colony_state(symmetric=False)
    distances = context.hints["distances"]
    colony = MaxMin(alpha=2, beta=3, candidates=3, trails="edges")
    tours = walked(kind, colony, memory, context)
    weight = memory.trail**2 / distances**3
    near = np.argsort(distances + np.diag([np.inf] * CITIES))[:, :3]
    homes = draws.integers(draws.fold(KEY, 0), CITIES, (ANTS,))
    luck = jax.jit(jax.vmap(lambda step: draws.coefficient(draws.fold(KEY, step), (ANTS, 3))))
    luck, stranded = np.asarray(luck(np.arange(CITIES))), 0
    for ant, tour in enumerate([home] for home in homes.tolist()):
        for step in range(1, CITIES):
            here = tour[-1]
            scores = np.zeros(CITIES)
            scores[near[here]] = weight[here, near[here]] / -np.log(luck[step, ant])
            scores[tour] = 0
            if not scores.any():
                stranded += 1
                scores = weight[here] * ~np.isin(range(CITIES), tour)
            tour.append(scores.argmax())
        assert tours[ant].tolist() == tour
    assert stranded > 0


@pytest.mark.parametrize(
    "settings",
    [{}, {"candidates": 1}, {"alpha": 1000, "beta": 1000}, {"trails": "positions"}],
    ids=str,
)
def test_the_code_for_a_gpu_walks_the_same_tours(settings):
    rng = np.random.default_rng(0)
    distances = rng.uniform(0, 9, (40, 40))
    distances[3, 4], distances[5, 6:] = 0, np.inf
    memory = Pheromone(rng.uniform(0.1, 1, (40, 40)), None, None, None, None)
    context = context_of(jh.Permutation(40), distances=distances)
    colony = MaxMin(trails="edges").replace(**settings)
    on_gpu, on_cpu = (walked(kind, colony, memory, context) for kind in ("gpu", "cpu"))
    np.testing.assert_array_equal(on_gpu, on_cpu)
    assert (np.sort(on_gpu) == np.arange(40)).all()


def test_ants_on_a_gpu_take_no_branch_for_which_the_host_would_wait():
    memory, _, context = colony_state()
    colony = MaxMin(candidates=3, trails="edges")
    with backend.targeting("gpu"):
        traced = jax.make_jaxpr(lambda: colony.construct(KEY, memory, ANTS, context))()
    assert "cond[" not in str(traced)


def test_choices_are_in_proportion_to_the_weights():
    memory, _, _ = colony_state()
    colony, context = AntSystem(alpha=2, trails="positions"), context_of(jh.Permutation(CITIES))
    firsts = construct(colony, memory, 20_000, context)[:, 0]
    expected = memory.trail[0] ** 2 / (memory.trail[0] ** 2).sum()
    assert np.bincount(firsts) / 20_000 == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("symmetric", "cost", "merit"),
    [
        (True, [2, 4, 5, 8, 10, np.inf], [1 / 2, 1 / 4, 1 / 5, 1 / 8, 1 / 10, 0]),
        (False, [-2, 0, 1, 4, 6, 1e30], [1 / 2, 1 / 4, 1 / 5, 1 / 8, 1 / 10, 0]),
        (True, [0, 0, 1, 2, 3, 4], [1, 1, 0, 0, 0, 0]),
        (True, [np.inf] * 6, [1] * 6),
    ],
)
def test_ant_system_deposits_inversely_to_cost(symmetric, cost, merit):
    memory, x, context = colony_state(symmetric)
    colony = AntSystem(evaporation=0.3, trails="edges")
    learnt = learn(colony, memory, x, np.array(cost, float), context)
    deposit = np.average([used(tour, symmetric) for tour in x], axis=0, weights=merit)
    np.testing.assert_allclose(learnt.trail, 0.7 * memory.trail + 0.3 * deposit, rtol=1e-5)


def test_max_min_deposits_one_tour_within_bounds_and_restarts():
    colony = MaxMin(evaporation=0.25, floor=0.2, trails="edges")
    cost = np.array([9.0, 8, 6, 7, np.inf, 9])
    for age in (0, 200):
        memory, x, context = colony_state(age=age)
        learnt = learn(colony.replace(elitism=0.02 if age else 0), memory, x, cost, context)
        expected = 0.75 * memory.trail + 0.25 * used(memory.best_x if age else x[2])
        np.testing.assert_allclose(learnt.trail, np.maximum(expected, 0.2), rtol=1e-6)
        assert (learnt.best_cost, learnt.stalled) == (5, 1)
    stuck = memory._replace(stalled=80)
    levelled, improved = (learn(colony, stuck, x, c, context) for c in (cost, cost - 2))
    assert (levelled.trail == 1).all()
    assert (levelled.best_cost, levelled.age) == (np.inf, 0)
    assert (improved.best_cost, improved.stalled, improved.age) == (4, 0, 201)


def test_continuous_ants_follow_the_reference_given_the_same_draws():
    rng, context = np.random.default_rng(0), context_of(jh.Box(-5, 5, dim=3))
    colony = Continuous(archive=5, locality=0.4, spread=0.7)
    archive = Population(rng.uniform(-5, 5, (5, 3)), np.arange(5.0))
    x = construct(colony, archive, 40, context)
    choosing, stepping = draws.split(KEY)
    spins, steps = jax.jit(
        lambda: (draws.uniform(choosing, (40,)), draws.normal(stepping, (40, 3)))
    )()
    weights = np.exp(-(np.arange(5) ** 2) / (2 * 0.4**2 * 5**2))
    guides = archive.x[np.searchsorted(np.cumsum(weights) / weights.sum(), spins)]
    deviations = [0.7 * np.abs(archive.x - guide).sum(axis=0) / 4 for guide in guides]
    np.testing.assert_allclose(x, guides + deviations * np.asarray(steps), atol=1e-5)
    learnt = learn(colony, archive, x[:3], np.array([9, 1, -1.0]), context)
    np.testing.assert_allclose(learnt.x, [x[2], archive.x[0], x[1], *archive.x[1:3]], rtol=1e-6)
    assert learnt.cost.tolist() == [-1, 0, 1, 1, 2]


def test_two_opt_finds_a_lattice_tour_with_twin_cities_and_is_counted_apart():
    lattice = np.array([*itertools.product(range(6), range(7)), (2, 2)], float)
    problem = jh.problems.tsp(np.random.default_rng(0).permutation(lattice))
    result = jh.solve(problem, jh.ACO(local_search="two_opt"), key=0, generations=20)
    assert result.value == pytest.approx(42)
    assert result.evaluations == 500
    assert 2 * 475 < result.counts["local_search"] < 10 * 475


def test_trails_alone_learn_a_one_way_ring_in_float64():
    def missed(tour):
        return jnp.sum((jnp.roll(tour, -1) - tour) % 12 != 5) - 100.0

    colony = {"type": "max_min", "trails": "edges"}
    problem, options = jh.Problem(missed, jh.Permutation(12)), {"seeds": 4, "generations": 60}
    grid = {"colony.alpha": [0.0, 1.0]}
    runs = jh.sweep(problem, jh.ACO(colony=colony), grid=grid, precision="float64", **options)
    blind, guided = runs.table.groupby("colony.alpha")["value"].median()
    assert guided == -100 < blind - 4


def test_mistakes():
    with pytest.raises(ValueError, match="Did you mean 'edges'"):
        MaxMin(trails="edge")
    with pytest.raises(ValueError, match=r"MaxMin does not fit a real space.*Continuous"):
        jh.solve(jh.problems.sphere(), jh.ACO(colony="mmas"), key=0, generations=2)
    with pytest.raises(ValueError, match="up to 10,000 items"):
        jh.solve(jh.Problem(jnp.sum, jh.Permutation(10_001)), jh.ACO(), key=0, generations=2)
