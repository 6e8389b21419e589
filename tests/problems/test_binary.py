import itertools

import jax
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.problems import catalogue

STRINGS = np.array(list(itertools.product([False, True], repeat=10)))


def test_onemax_and_leading_ones_count_what_they_say():
    texts = ["".join(map(str, bits)) for bits in STRINGS.astype(int)]
    onemax, leading_ones = jh.problems.onemax(10), jh.problems.leading_ones(10)
    assert jax.vmap(onemax)(STRINGS).tolist() == [text.count("1") for text in texts]
    assert jax.vmap(leading_ones)(STRINGS).tolist() == [(text + "0").index("0") for text in texts]


@pytest.mark.parametrize("instance", range(4))
def test_the_knapsacks_optimum_is_that_of_brute_force(instance):
    problem = catalogue.build(jh.problems.knapsack(10, instance).origin.recipe)
    fits = np.asarray(jax.vmap(problem.inequality, (0, None))(STRINGS, problem.args)) <= 0
    assert 0.4 < fits.mean() < 0.6
    assert np.asarray(jax.vmap(problem)(STRINGS))[fits].max() == problem.optimum


def test_one_item_is_too_heavy():
    assert jh.problems.knapsack(1).optimum == 0
