"""Steps, shapes, nested parts and conditions, against plain Python. Nothing here runs a search."""

import collections
import copy
import json
import pickle
import random
from decimal import Decimal

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.core import precision as precisions
from jaxheur.store import codec

KIND = jh.Choice(["a", "b", "c"])
EVERYTHING = jh.Space(
    {
        "degree": jh.Int(2, 5, when={"kernel": "poly"}),
        "kernel": jh.Choice(["rbf", "poly"], index=True),
        "batch": jh.Int(16, 256, step=16),
        "gains": jh.Choice([0.5, 2, 4], shape=(2, 2)),
        "weights": jh.Box({"w": np.zeros(2), "b": -1}, 1, when={"degree": [3, 4]}),
        "order": jh.Permutation(3, when={"inner.on": True}),
        "inner": jh.Space(
            {
                "on": jh.Choice([False, True]),
                "deep": {"rate": jh.Real(1e-3, 1, log=True), "tour": jh.Permutation(3)},
                "mask": jh.Binary(4, when={"on": True}),
            },
            when={"kernel": "rbf"},
        ),
    }
)


def sampled(space, count):
    draw = jax.jit(lambda space: space.values(space.sample(jax.random.key(0), count)))
    return np.asarray(draw(precisions.arrays(space.working())))


def test_steps_are_the_decimals_that_were_meant_and_equally_likely(precision):
    typed = [("0", "1", "0.1"), ("-0.35", "0.4", "0.07"), ("1e-9", "6e-9", "1e-9"), ("3", "9", "4")]
    space = jh.Space({a: jh.Real(float(a), float(b), step=float(c)) for a, b, c in typed})
    values = sampled(space, 5500)
    for (lower, upper, step), traced in zip(typed, values.T, strict=True):
        count = int((Decimal(upper) - Decimal(lower)) // Decimal(step)) + 1
        wanted = [float(Decimal(lower) + n * Decimal(step)) for n in range(count)]
        seen = collections.Counter(space.candidate(values)[lower].tolist())
        assert sorted(seen) == wanted
        assert max(abs(n * count / 5500 - 1) for n in seen.values()) < 0.2
        np.testing.assert_array_equal(np.unique(traced), np.array(wanted, precision))


def test_steps_are_exact_where_the_space_is_a_constant_of_the_program():
    space = jh.Space({"a": jh.Real(0, 1, step=0.1), "third": jh.Real(0, 1, step=1 / 3)})
    with jax.enable_x64():
        values = jax.jit(space.values)(np.repeat(np.arange(11.0), 2).reshape(11, 2))
    assert values[:, 0].tolist() == [n / 10 for n in range(11)]
    assert values[:4, 1].tolist() == [0, 1 / 3, 2 / 3, 1]


def test_the_last_step_reaches_a_bound_that_is_rounded_and_stays_inside_it():
    given = [jh.Real(0, 0.7 - 0.4, step=0.1), jh.Real(0, 1, step=np.float32(0.1))]
    space = jh.Space(dict(zip("ab", given, strict=True)))
    assert space.values(space.upper).tolist() == [0.7 - 0.4, 1]


def test_random_conditions_in_any_order_agree_with_a_recursive_rule():
    chooser = random.Random(0)
    refused = 0
    for _ in range(60):
        rules = {}
        for name in "pqrstuv":
            parents = chooser.sample(list(rules), min(len(rules), chooser.randrange(3)))
            rules[name] = {p: chooser.sample(range(3), chooser.randrange(1, 3)) for p in parents}
        names = chooser.sample(list(rules), len(rules))
        every = np.indices([3] * 7).reshape(7, -1).T

        def active(name, rules=rules, names=names, every=every):
            holds = (
                active(p) & np.isin(every[:, names.index(p)], v) for p, v in rules[name].items()
            )
            return np.all([np.ones(len(every), bool), *holds], axis=0)

        wanted = np.transpose([active(name) for name in names])
        parts = {name: jh.Int(0, 2, when=rules[name]) for name in names}
        if not wanted.any(axis=0).all():
            refused += 1
            with pytest.raises(ValueError, match="can never be active"):
                jh.Space(parts)
            continue
        space = jh.Space(parts)
        values = space.values(every * 1.0)
        np.testing.assert_array_equal(values, every * wanted)
        for row in range(0, len(every), 97):
            assert list(space.candidate(values[row])) == list(np.array(names)[wanted[row]])
    assert 0 < refused < 40


@pytest.fixture(scope="module")
def points():
    return [EVERYTHING.candidate(row) for row in sampled(EVERYTHING, 200).astype(float)]


def test_each_part_has_its_own_form_and_exists_under_its_condition(points):
    for p in points:
        inner = p.get("inner", {})
        assert ("degree" in p, bool(inner)) == (p["kernel"] == "poly", p["kernel"] == "rbf")
        assert ("weights" in p) == (p.get("degree") in (3, 4))
        assert ("order" in p) == ("mask" in inner) == inner.get("on", False)
        assert p["gains"].shape == (2, 2)
        assert np.isin(p["gains"], [0.5, 2, 4]).all()
    assert {p["batch"] for p in points} == set(range(16, 257, 16))
    full = [p for p in points if "order" in p]
    assert len({tuple(p["order"]) for p in full}) == 6
    assert all(sorted(p["order"]) == sorted(p["inner"]["deep"]["tour"]) == [0, 1, 2] for p in full)
    assert (full[0]["inner"]["mask"].dtype, full[0]["order"].dtype) == (bool, np.int32)
    assert next(p["weights"]["w"].shape for p in points if "weights" in p) == (2,)


def test_a_traced_objective_gets_inactive_parts_at_fixed_values():
    rows = sampled(EVERYTHING, 200)
    p = jax.device_get(jax.jit(jax.vmap(EVERYTHING.candidate))(rows))
    poly = p["kernel"] == 1
    assert set(p["degree"][~poly]) == {2}
    assert set(p["weights"]["b"][~poly]) == {-1}
    assert (p["order"][poly] == [0, 1, 2]).all()
    assert not p["inner"]["mask"][poly].any()
    problem = jh.Problem(
        lambda p: p["a"] + p["b"], {"a": jh.Int(0, 1), "b": jh.Int(5, 9, when={"a": 1})}
    )
    assert problem({"a": 0}) == 5


def test_start_points_survive_the_trip_through_random_keys(points):
    keys = EVERYTHING.relaxed()
    with jax.enable_x64():
        again = np.asarray(jax.jit(keys.values)(keys.encode(points)))
    for point, row in zip(points, again, strict=True):
        back = EVERYTHING.candidate(row)
        assert jax.tree.structure(back) == jax.tree.structure(point)
        for a, b in zip(*map(jax.tree.leaves, (back, point)), strict=True):
            assert a == (b if isinstance(b, str) else pytest.approx(b))


def test_a_space_is_the_same_after_json_pickle_and_copying():
    data = json.loads(json.dumps(codec.space_data(EVERYTHING)))
    genomes = np.random.default_rng(0).uniform(
        EVERYTHING.lower, EVERYTHING.upper, (50, EVERYTHING.dim)
    )
    copies = [pickle.loads(pickle.dumps(EVERYTHING)), copy.deepcopy(EVERYTHING)]
    for other in codec.space_from_data(data), jh.Space(EVERYTHING.parameters), *copies:
        assert codec.space_data(other) == data
        np.testing.assert_array_equal(other.values(genomes), EVERYTHING.values(genomes))
    assert all(jax.tree.structure(other) == jax.tree.structure(EVERYTHING) for other in copies)


def test_a_stored_condition_tells_options_apart_that_are_saved_alike():
    one, other = object(), object()
    space = jh.Space({"model": jh.Choice([one, other]), "n": jh.Int(1, 2, when={"model": other})})
    loaded = codec.space_from_data(codec.space_data(space))
    assert [len(loaded.candidate(np.array([at, 1.0]))) for at in (0, 1)] == [1, 2]


@pytest.mark.parametrize(
    ("options", "wanted", "positions"),
    [
        ([(8,), (8, 8), 8], (8, 8), [1]),
        ([(8,), (8, 8), 8], [(8,), 8], [0, 2]),
        ([1, True, None], True, [1]),
        ([1, True, None], None, [2]),
        (["a", "b", "a"], "a", [0, 2]),
        (["a", "b", "c"], {"a", "c"}, [0, 2]),
        ([3, 4, 5], np.array([4, 5]), [1, 2]),
    ],
)
def test_a_condition_names_one_option_or_several(options, wanted, positions):
    space = jh.Space({"c": jh.Choice(options), "n": jh.Int(0, 1, when={"c": wanted})})
    assert [at for at in range(3) if "n" in space.candidate(np.array([at, 0.0]))] == positions


def test_the_program_does_not_grow_with_the_parts():
    def equations(count):
        parts = {"p0": jh.Choice([0, 1]), "many": jh.Real(0, 1, step=0.5, shape=100 * count)}
        for n in range(1, count):
            parts[f"p{n}"] = jh.Choice([0, 1], when={f"p{n - 1}": 1})
            parts[f"order{n}"] = jh.Permutation(4, when={f"p{n}": 0})
        keys = jh.Space(parts).relaxed()
        return len(jax.make_jaxpr(keys.values)(jnp.zeros((2, keys.dim))).eqns)

    assert equations(100) == equations(3)


def test_spaces_nest_deeply_up_to_a_limit():
    space = jh.Space({"leaf": jh.Int(7, 7)})
    for _ in range(63):
        space = jh.Space({"in": space})
    assert str(jh.Space(space.parameters).candidate(np.array([7.0]))).count("'in'") == 63
    with pytest.raises(ValueError, match="more than 64 deep"):
        jh.Space({"in": space})


def under(**when):
    return jh.Int(0, 1, when=when)


def start(**point):
    space = {
        "k": KIND,
        "n": under(k="b"),
        "s": jh.Real(0, 1, step=0.25),
        "in": {"o": jh.Permutation(2)},
    }
    return jh.Space(space).encode({"k": "a", "s": 0.5, "in": {"o": [1, 0]}} | point)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: jh.Space({"a": under(b=1), "b": under(a=1)}), "cycle: '.' needs '.' needs"),
        (lambda: jh.Space({"a": under(a=1)}), "cycle"),
        (lambda: jh.Space({"s": jh.Space({"k": KIND}, when={"s.k": "a"})}), "cycle"),
        (lambda: jh.Space({"kind": KIND, "n": under(knid="a")}), "'n'.*Did you mean 'kind'"),
        (lambda: jh.Space({"k": KIND, "s": {"n": under(k="a")}}), "give the nested Space a when="),
        (lambda: jh.Space({"k": KIND, "n": under(k=["a", "d"])}), "'k' is never 'd'"),
        (lambda: jh.Space({"k": KIND, "n": under(k=[])}), "number of options"),
        (lambda: jh.Space({"k": jh.Int(0, 8, step=2), "n": under(k=3)}), "'k' is never 3"),
        (lambda: jh.Space({"k": jh.Real(0, 1), "n": under(k=1)}), "must be one Choice, Int"),
        (lambda: jh.Space({"k": jh.Int(0, 1, shape=2), "n": under(k=1)}), "must be one Choice"),
        (lambda: jh.Space({"k": jh.Int(0, 10**9), "n": under(k=range(10**9))}), "of options"),
        (lambda: jh.Space({"a.b": KIND, "a": {"b": KIND}}), "column 'a.b'"),
        (lambda: jh.Space({"a": {}}), "'a' has none"),
        (lambda: jh.Space({"a": jh.Unbounded([0.0])}), "'a' is Unbounded"),
        (lambda: jh.Space({"a": jh.Box(0, 2, dim=1, start=(0, 1))}), "x0="),
        (lambda: jh.Space({"a": jh.Real(0, 1, step=1e-7)}).working(), "skip steps.*float64"),
        (lambda: jh.Space({"a": jh.Int(1, 2**25, step=2**20)}).working(), "skip whole numbers"),
        (lambda: jh.Problem(sum, jh.Binary(2, when={"a": 1})), "part of a jh.Space"),
        (lambda: jh.Int(0, 1, when="poly"), "when must be a dict"),
        (lambda: jh.Int(0, 9, step=1.5), "step must be a whole number"),
        (lambda: jh.Real(0, 1, step=0), "step must be positive"),
        (lambda: jh.Real(1, 2, log=True, step=0.5), "not both"),
        (lambda: jh.Real(0, 1, shape=0), "shape must be in"),
        (lambda: jh.Real(0, 1, shape=(10**5, 10**5)), "number of variables"),
        (lambda: start(k="b"), "x0 lacks 'n'"),
        (lambda: start(m=1), "exactly the keys"),
        (lambda: start(s=0.3), r"x0\['s'\] is outside the space"),
        (lambda: start(**{"in": {"o": [1, 1]}}), r"x0\['in'\]\['o'\] is outside"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
