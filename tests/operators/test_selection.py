"""Who becomes a parent, against theory, and who survives, against plain sorting."""

import jax
import numpy as np
import pytest

import jaxheur as jh
from jaxheur import operators as op

DRAWS = 20_000
COSTS = np.array([0.0, 5.0, -5.0, 2.0, 1.0])
RANKS = COSTS.argsort().argsort()
SELECTIONS = sorted(set(op.Selection.members().values()), key=repr)


def picks(selection, costs, count=DRAWS):
    choose = jax.jit(jax.vmap(lambda cost: selection(jax.random.key(1), cost, count)))
    return np.asarray(choose(np.atleast_2d(costs)))


@pytest.mark.parametrize(
    ("selection", "weights"),
    [
        (op.Tournament(1), np.ones(5)),
        (op.Tournament(4), (5 - RANKS) ** 4 - (4 - RANKS) ** 4),
        (op.Tournament(13), (5 - RANKS) ** 13 - (4 - RANKS) ** 13),
        (op.Rank(1.6), 1.6 - 1.2 * RANKS / 4),
        (op.Roulette(), 5 - COSTS),
        (op.StochasticUniversal(), 5 - COSTS),
        (op.Truncation(0.6), RANKS < 3),
        (op.Truncation(0.01), RANKS < 1),
    ],
    ids=lambda value: repr(value) if isinstance(value, op.Selection) else "",
)
def test_each_is_drawn_with_its_probability_and_mates_at_random(selection, weights):
    [chosen], expected = picks(selection, COSTS), weights / weights.sum()
    assert np.bincount(chosen, minlength=5) / DRAWS == pytest.approx(expected, abs=0.012)
    assert np.mean(chosen[1:] == chosen[:-1]) == pytest.approx(expected @ expected, abs=0.015)


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e9])
@pytest.mark.parametrize(
    ("violation", "weights"),
    [([0, 0, 0, 1, 4], [1.4, 0.9, 0.4, 0.3, 0]), ([1, 2, 3, 4, 5], [4, 3, 2, 1, 0])],
    ids=["some feasible", "none feasible"],
)
def test_roulette_weighs_values_and_violations_each_on_its_own_scale(violation, weights, unit):
    fitness = jh.Fitness(*np.array([[10, 20, 30, 0, 0], np.multiply(violation, unit)], np.float32))
    [chosen] = picks(op.Roulette(), np.asarray(fitness.cost))
    expected = np.divide(weights, sum(weights))
    assert np.bincount(chosen, minlength=5) / DRAWS == pytest.approx(expected, abs=0.012)


def test_universal_sampling_rounds_the_expected_counts():
    costs = np.random.default_rng(0).normal(size=(50, 12))
    margins = costs.max(axis=1, keepdims=True) - costs
    counts = [np.bincount(row, minlength=12) for row in picks(op.StochasticUniversal(), costs, 13)]
    assert np.abs(counts - 13 * margins / margins.sum(axis=1, keepdims=True)).max() < 1


@pytest.mark.parametrize("kind", SELECTIONS)
def test_equal_failed_and_extreme_costs(kind):
    costs = np.array([[7.0] * 4, [np.inf] * 4, [np.inf, 3e38, -3e38, np.inf]])
    equal, failed, extreme = (np.bincount(row, minlength=4) for row in picks(kind(), costs, 4000))
    drawn = 2 if kind is op.Truncation else 4
    assert np.sort(equal)[-drawn:] == pytest.approx(4000 / drawn, rel=0.12)
    assert np.sort(failed)[-drawn:] == pytest.approx(4000 / drawn, rel=0.12)
    assert len(extreme) == 4
    assert extreme[2] > 1.5 * max(extreme[0], extreme[3])


PARENTS = [(3.0, 0), (1.0, 1), (2.0, 2), (np.inf, 3)]
CHILDREN = [(2.0, 4), (9.0, 5), (0.0, 6), (2.5, 7)]


def population(pairs):
    cost, label = np.array(pairs).T
    return op.Population(label[:, None], cost)


@pytest.mark.parametrize(
    ("survival", "expected"),
    [
        (op.Generational(0), {4, 5, 6, 7}),
        (op.Generational(1), {1, 4, 6, 7}),
        (op.Generational(0.01), {1, 4, 6, 7}),
        (op.Generational(0.5), {1, 2, 4, 6}),
        (op.Generational(99), {1, 2, 4, 6}),
        (op.Plus(), {1, 2, 4, 6}),
        (op.Plus(3), {1, 4, 6}),  # The child 4 ties with the parent 2.
        (op.Plus(6), {0, 1, 2, 4, 6, 7}),
        (op.Plus(0.01), {6}),
        (op.Comma(), {4, 6}),
        (op.Comma(0.01), {6}),
    ],
    ids=repr,
)
def test_who_survives(survival, expected):
    step = jax.jit(lambda parents, children: survival(survival.first(parents), children))
    survivors = jax.device_get(step(population(PARENTS), population(CHILDREN)))
    found = sorted(zip(survivors.cost, survivors.x[:, 0], strict=True))
    assert found == sorted(pair for pair in PARENTS + CHILDREN if pair[1] in expected)
