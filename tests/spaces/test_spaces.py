import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.optimize

import jaxheur as jh
from jaxheur.core import precision as precisions


def sampled(space, count):
    working = precisions.arrays(space.working())
    draw = jax.jit(lambda space, key: space.values(space.sample(key, count)))
    return np.asarray(draw(working, jax.random.key(0)))


def test_bounds_in_any_form_give_the_same_box():
    boxes = [
        jh.Box(0, 2, dim=2),
        jh.Box([0, 0], (2, 2)),
        jh.Box(np.zeros(2, int), jnp.full(2, 2.0)),
        jh.Box.from_pairs([(0, 2), [0, 2.0]]),
        jh.Box.from_pairs(scipy.optimize.Bounds([0, 0], [2, 2])),
    ]
    for box in boxes:
        assert jax.tree.structure(box) == jax.tree.structure(boxes[0])
        np.testing.assert_array_equal(jax.tree.leaves(box), [[0.0, 0.0], [2.0, 2.0]], strict=True)


def test_whole_numbers_are_drawn_evenly_and_logs_by_decade():
    values = sampled(jh.Space({"n": jh.Int(0, 8), "r": jh.Real(1e-3, 1e3, log=True)}), 90_000)
    assert np.abs(np.bincount(values[:, 0].astype(int)) - 10_000).max() < 500
    assert np.abs(np.histogram(np.log10(values[:, 1]), 6, (-3, 3))[0] - 15_000).max() < 600


def test_equal_bounds_always_give_that_value(precision):
    parameters = {"r": jh.Real(0.1, 0.1), "l": jh.Real(0.3, 0.3, log=True), "n": jh.Int(7, 7)}
    values = sampled(jh.Space(parameters | {"m": jh.Int(3, 3, log=True)}), 100)
    assert (values == np.array([0.1, 0.3, 7, 3], precision)).all()


def test_the_ends_of_the_genome_decode_inside_the_bounds(precision):
    space = jh.Space(
        {"a": jh.Real(1e-3, 1e3, log=True), "b": jh.Real(-0.1, 0.1), "n": jh.Int(0, 1363)}
    )
    working = precisions.arrays(space.working())
    low, high = np.asarray(working.values(jnp.stack([working.lower, working.upper])), float)
    assert (low >= space.least).all()
    assert (high <= space.most).all()
    np.testing.assert_allclose([low, high], [space.least, space.most], rtol=1e-5)


def test_the_top_of_an_integer_range_is_reached():
    problem = jh.Problem(lambda p: p["n"], {"n": jh.Int(0, 1363)}, maximize=True)
    result = jh.solve(problem, jh.GA(), key=0, generations=100)
    assert result.x == {"n": 1363}
    assert type(result.x["n"]) is int


@pytest.mark.parametrize("sign", [1, -1])
def test_a_bound_that_only_just_excludes_zero_still_does(sign):
    ends = sorted([sign * 1e-300, sign])
    for space in jh.Box(*ends, dim=1), jh.Space({"a": jh.Real(*ends)}):
        divided = jax.jit(lambda s: 1 / s.values(s.repair(jnp.zeros((1, 1)))))(space.working())
        assert divided.item() == sign * 2.0**126


@pytest.mark.parametrize("log", [False, True])
def test_every_integer_is_reachable_or_the_range_is_refused(log):
    top = 2 ** (21 if log else 23) - 1
    space, wanted = jh.Space({"n": jh.Int(1, top, log=log)}), np.arange(1.0, top + 1)[:, None]
    genomes = jnp.asarray(space.genes(wanted))
    np.testing.assert_array_equal(precisions.arrays(space.working()).values(genomes), wanted)
    with pytest.raises(ValueError, match=r"'n' is too wide for float32.*float64"):
        jh.Space({"n": jh.Int(1, top + 1, log=log)}).working()


def test_a_choice_of_text_needs_an_index_and_shows_the_option():
    def run(choice):
        return jh.minimize(lambda p: -p["kernel"], {"kernel": choice}, key=0, generations=2)

    assert run(jh.Choice(["rbf", "poly"], index=True)).x == {"kernel": "poly"}
    with pytest.raises(ValueError, match=r"'kernel'.*index=True"):
        run(jh.Choice(["rbf", "poly"]))


@pytest.mark.parametrize(
    ("space", "point"),
    [
        (jh.Binary(3), np.array([True, False, True])),
        (jh.Permutation(4), np.array([2, 0, 3, 1])),
        (
            jh.Space({"c": jh.Choice([1, True, None]), "n": jh.Int(1, 9, log=True)}),
            {"c": True, "n": 4},
        ),
    ],
)
def test_a_start_point_survives_the_trip_through_random_keys(space, point):
    keys = jnp.asarray(space.relaxed().encode(point))
    again = space.candidate(np.asarray(space.relaxed().values(keys))[0])
    assert repr(again).replace(", dtype=int32", "") == repr(point)


def test_a_box_over_a_pytree():
    best = {"w": np.array([[0.5, -1.0], [1.5, 0.0]]), "b": [np.array(-0.25)]}

    def distance(weights):
        return sum(jax.tree.leaves(jax.tree.map(lambda a, b: jnp.sum((a - b) ** 2), weights, best)))

    box = jh.Box.like(best, {"w": -2, "b": -1}, 2)
    result = jh.minimize(
        distance, box, key=0, generations=200, x0=jax.tree.map(np.zeros_like, best)
    )
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, atol=1e-3, strict=False), result.x, best
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: jh.Box([0, 3], [1, 2]), "lower 3.0 is above upper 2.0 at index 1; swap"),
        (lambda: jh.Box(0, np.inf, dim=1), "upper bound is inf"),
        (lambda: jh.Box.from_pairs([(None, 1)]), "lower bound is None or nan"),
        (lambda: jh.Box(0, 1), "dim=2"),
        (lambda: jh.Box([0, 0], 1, dim=3), "disagree"),
        (lambda: jh.Box(0, 1, dim=10**9), "dim must be in"),
        (lambda: jh.Box(0, 1e39, dim=1).working(), "too large for float32"),
        (lambda: jh.Box(1e-50, 1e-40, dim=1).working(), "too small for float32"),
        (lambda: jh.Space({"a": jh.Real(1e-50, 1e-20, log=True)}).working(), "ends at 1.2e-38"),
        (lambda: jh.Space({"a": jh.Real(1e-30, 1e30, log=True)}).working(), "ends at 1.2e-08"),
        (lambda: jh.Box.from_pairs([0, 1]), "pair for each variable"),
        (lambda: jh.Real(0, 1, log=True), "positive lower bound"),
        (lambda: jh.Real(0.01, []), "must be one number"),
        (lambda: jh.Int(0.5, 3), "whole number"),
        (lambda: jh.Choice("abc"), "list of options"),
        (lambda: jh.Space({"a": (0, 1)}), "jh.Real"),
        (lambda: jh.Box(0, 1, dim=2).encode([0.5, 2]), "x0 is outside the space: 2.0"),
        (lambda: jh.Box(0, 1, dim=2).encode([0.5]), "x0 has shape"),
        (lambda: jh.Permutation(3).encode([0, 1, 1]), "once each"),
        (lambda: jh.Space({"c": jh.Choice([1])}).encode({"c": 2}), "outside the space"),
    ],
)
def test_mistakes_name_the_argument(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_choices_of_any_sizes_are_the_lowest_of_their_own_keys():
    sizes = [3, 2, 0, 3, 1, 0, 5, 2]  # 0 stands for a real number.
    space = jh.Space(
        {f"p{i}": jh.Choice(range(n)) if n else jh.Real(0, 1) for i, n in enumerate(sizes)}
    )
    keys = np.random.default_rng(0).random((30, 18), np.float32)
    own = np.split(keys, np.cumsum(np.maximum(sizes, 1))[:-1], axis=1)
    expected = np.transpose(
        [k.argmin(1) if n else k[:, 0] for k, n in zip(own, sizes, strict=True)]
    )
    decoded = jax.jit(space.from_keys)
    np.testing.assert_array_equal(decoded(keys), expected)
    np.testing.assert_array_equal(decoded(space.to_keys(expected)), expected)
