"""Nested and conditional spaces in the algorithms and the interfaces."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxheur as jh
from jaxheur import operators as op
from jaxheur.core import precision
from jaxheur.core.algorithm import Context, RunSpec

ORDER, MASK = np.array([3, 1, 0, 4, 2]), np.arange(8) % 3 == 0
PARTS = jh.Space(
    {
        "kernel": jh.Choice(["rbf", "poly"], index=True),
        "degree": jh.Int(2, 5, when={"kernel": "poly"}),
        "inner": {"rate": jh.Real(0, 1, step=0.1), "order": jh.Permutation(5)},
        "mask": jh.Binary(8),
    }
)
MODEL = jh.Space(
    {
        "kind": jh.Choice(["plain", "tree", "net"]),
        "depth": jh.Int(1, 500, when={"kind": "tree"}),
        "net": jh.Space(
            {"rate": jh.Real(1e-4, 1, log=True), "widths": jh.Int(8, 64, step=8, shape=2)},
            when={"kind": "net"},
        ),
    }
)


def distance(p):
    degree = jnp.where(p["kernel"] == 1, abs(p["degree"] - 4), 1.5)
    order = abs(p["inner"]["order"] - ORDER).sum()
    return degree + abs(p["inner"]["rate"] - 0.3) + order + (p["mask"] != MASK).sum()


def loss(p):
    assert set(p) == {"kind", *{"plain": [], "tree": ["depth"], "net": ["net"]}[p["kind"]]}
    return abs(p["depth"] - 90) / 100 if "depth" in p else 1 + ("net" in p and p["net"]["rate"])


@pytest.mark.parametrize("algorithm", [jh.GA(), jh.SA(), jh.DE()], ids=["ga", "sa", "de"])
def test_a_stored_sweep_finds_the_best_of_millions(algorithm, tmp_path):
    # A uniform draw is the best with probability 1 / (8 · 11 · 120 · 256), or one in 2.7 million.
    jh.sweep(jh.Problem(distance, PARTS), algorithm, seeds=4, evaluations=4000, out=tmp_path)
    runs = jh.load(tmp_path)
    best = {"kernel": "poly", "degree": 4, "inner": {"rate": 0.3, "order": ORDER}, "mask": MASK}
    np.testing.assert_equal(runs.x[runs.best().index[0]], best)


def test_under_jit_and_vmap_a_result_has_every_part():
    problem = jh.Problem(lambda p: p["kernel"], PARTS)

    def run(key):
        result = jh.solve(problem, jh.RandomSearch(), key=key, evaluations=20, history=False)
        return result.x["degree"], result

    degrees, results = jax.jit(jax.vmap(run))(jax.random.split(jax.random.key(0), 3))
    assert degrees.tolist() == results.x["degree"].tolist() == [2, 2, 2]
    assert list(jax.tree.map(lambda a: a[0], results).x) == ["kernel", "inner", "mask"]


def test_a_front_has_a_column_for_each_part():
    problem = jh.Problem(lambda p: jnp.stack([distance(p), p["kernel"] * 1.0]), PARTS, objectives=2)
    table = jh.solve(problem, jh.NSGA2(population=20), key=0, evaluations=4000).front.table
    assert table[["f1", "f2"]].to_numpy().tolist() == [[0, 1], [1.5, 0]]
    assert table["degree"].isna().tolist() == [False, True]
    assert table["inner.rate"].tolist() == [0.3, 0.3]


def test_each_piece_gets_its_own_operator_and_a_mutant_changes_in_one():
    parts = {"on": jh.Choice([0, 1]), "a": jh.Permutation(9), "bits": jh.Binary(4)}
    space = jh.Space(parts | {"b": jh.Permutation(9, when={"on": 1})})
    mutation = op.MutationByPart(
        numbers=op.Gaussian(rate=1), bits=op.BitFlip(rate=1), orders="swap"
    )
    ga = jh.GA(mutation=mutation, crossover="half").configure(RunSpec(space))
    assert (type(ga.crossover.bits), type(ga.crossover.orders)) == (op.Half, op.Order)

    @jax.jit
    def varied(space, key):
        a, b = space.sample(key, 8000).reshape(2, 4000, -1)
        key = jax.random.fold_in(key, 1)
        return space.levels(
            jnp.stack([a, b, ga.mutation(key, a, space), ga.crossover(key, a, b, space)])
        )

    a, b, mutant, child = np.asarray(varied(precision.arrays(space.working()), jax.random.key(0)))
    changes = np.add.reduceat(mutant != a, [0, 1, 10, 14], axis=1, dtype=int)
    assert set(map(tuple, changes)) == {(1, 0, 0, 0), (0, 2, 0, 0), (0, 0, 4, 0), (0, 0, 0, 2)}
    for on, roots in enumerate([np.array([1, 3, 2, 0]), np.array([1, 3, 2, 3])]):
        shares = (changes[a[:, 0] == on] > 0).mean(axis=0)
        np.testing.assert_allclose(shares, roots / roots.sum(), atol=0.04)
    np.testing.assert_array_equal(child[:, 10:14], np.c_[a[:, 10:12], b[:, 12:14]])
    for own in slice(1, 10), slice(14, None):
        assert (np.sort(child[:, own]) == np.arange(9)).all()
        assert 0.2 < (child != a)[:, own].any(axis=1).mean() <= 0.4


def test_the_default_mutation_moves_each_active_gene_alike_and_no_other():
    space = jh.Space({"a": jh.Real(0, 1, shape=2, when={"on": 1}), "on": jh.Choice([0, 1])})
    x = np.repeat(np.float32([[0.5, 0.5, 0], [0.5, 0.5, 1]]), 2000, axis=0)
    moved = jax.jit(lambda: op.Breeder(rate=0.6)(jax.random.key(0), x, space.working()))()
    shares = (np.asarray(moved) != x).reshape(2, 2000, 3).mean(axis=1)
    np.testing.assert_allclose(shares, [[0, 0, 0.6], [0.2, 0.2, 0.2]], rtol=0.15)


def test_an_operator_that_fits_no_part_is_refused():
    with pytest.raises(ValueError, match="Swap does not fit"):
        jh.GA(mutation="swap").configure(
            RunSpec(jh.Space({"bits": jh.Binary(3), "n": jh.Int(0, 1)}))
        )


def grid_of(space, evaluations, count):
    grid = jh.GridSearch(population=count).configure(RunSpec(space, evaluations=evaluations))
    context = Context(space=space.working(), progress=0.0, generation=np.int32(0), hints={})
    values = jax.jit(lambda context: context.space.values(grid.start(None, context)))(context)
    return [space.candidate(row) for row in np.asarray(values)]


def test_a_grid_has_each_distinct_candidate_once():
    space = jh.Space(
        {
            "bits": jh.Binary(2, when={"n": [2, 4]}),
            "n": jh.Int(2, 6, step=2, when={"kind": "b"}),
            "kind": jh.Choice(["a", "b", "c"]),
            "order": jh.Permutation(3, when={"kind": "c"}),
        }
    )
    bits = list(itertools.product([False, True], repeat=2))
    wanted = [{"kind": "a"}, {"n": 6, "kind": "b"}]
    wanted += [{"bits": list(each), "n": n, "kind": "b"} for n in (2, 4) for each in bits]
    wanted += [{"kind": "c", "order": list(each)} for each in itertools.permutations(range(3))]
    found = [{k: np.array(v).tolist() for k, v in p.items()} for p in grid_of(space, 99, 16)]
    assert sorted(map(str, found)) == sorted(map(str, wanted))
    assert {p["kind"] for p in found[:5]} == {"a", "b", "c"}


def test_a_conditional_grid_is_the_finest_that_fits_the_budget():
    numbers = {name: jh.Real(0, 1, when={"kind": kind}) for name, kind in ("xa", "yb", "zb")}
    found = grid_of(jh.Space({"kind": jh.Choice(["a", "b", "c"])} | numbers), 31, 31)
    steps = [0, 0.25, 0.5, 0.75, 1]
    wanted = [("c",), *itertools.product("a", steps), *itertools.product("b", steps, steps)]
    assert sorted(tuple(p.values()) for p in found) == sorted(wanted)


def test_the_surrogate_proposes_no_candidate_twice_and_resumes(tmp_path):
    x0 = {"kind": "net", "net": {"rate": 0.1, "widths": [8, 64]}}
    search = jh.AskTell(MODEL, key=0, evaluations=100, x0=x0)
    np.testing.assert_equal(search.ask()[0], x0)
    for generation in range(20):
        if generation == 5:
            asked = search.ask()
            search.save(tmp_path / "search.zip")
            search = jh.AskTell.load(tmp_path / "search.zip")
            np.testing.assert_equal(search.ask(), asked)
        search.tell([loss(p) for p in search.ask()])
    result = search.result()
    trials = result.trials[["kind", "depth", "net.rate", "net.widths"]]
    assert len(trials.map(str).drop_duplicates()) == 100
    assert result.x == {"kind": "tree", "depth": 90}
    assert (trials["depth"].notna() == (trials["kind"] == "tree")).all()
    assert pd.api.types.is_integer_dtype(trials["depth"])


def test_candidates_that_differ_in_inactive_parts_are_called_once(tmp_path):
    def run(objective, **more):
        return jh.solve(
            jh.Problem(objective, MODEL), jh.RandomSearch(), key=0, evaluations=60, **more
        )

    first = run(jh.PythonObjective(loss, version="1"), out=tmp_path)
    plain = first.trials[first.trials["kind"] == "plain"]
    assert (len(plain) > 10, (~plain["reused"]).sum(), first.failures) == (True, 1, 0)
    assert run(jh.PythonObjective(loss, version="1"), out=tmp_path).calls == 0

    stacks = []
    run(jh.PythonObjective(lambda p: stacks.append(p) or p["depth"], batch=True))
    assert all(p["net"]["widths"].shape == (len(p["kind"]), 2) for p in stacks)
    assert {n for p in stacks for n in p["depth"][p["kind"] != "tree"]} == {1}
